//! The two formats, and the ways in which they differ.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    V3,
    V4,
}

impl Format {
    pub fn number(self) -> u64 {
        match self {
            Self::V3 => 3,
            Self::V4 => 4,
        }
    }

    /// Whether an entry holds the objects of one address, with their dependencies, and not those
    /// of a whole resource.
    pub fn has_entry_per_instance(self) -> bool {
        self == Self::V3
    }

    /// Whether attributes are a flat map of strings, which no schema's types apply to.
    pub fn has_flat_attributes(self) -> bool {
        self == Self::V3
    }

    /// Without stored keys, an engine's messages count the deposed objects from 0.
    pub fn stores_deposed_keys(self) -> bool {
        self == Self::V4
    }

    /// Whether a provider must be named by a full address.
    pub fn requires_provider(self) -> bool {
        self == Self::V4
    }

    /// The dotted path in an object's record.
    pub fn schema_version_field(self) -> &'static str {
        match self {
            Self::V3 => "meta.schema_version",
            Self::V4 => "schema_version",
        }
    }

    pub fn schema_version_json(self, version: u64) -> String {
        match self {
            Self::V3 => format!("\"{version}\""),
            Self::V4 => version.to_string(),
        }
    }
}
