//! Which engine wrote a state, and which engines a defect stops.

use std::fmt::{self, Display, Formatter};

/// A major and minor release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u64, pub u64);

#[derive(Clone, Copy, Debug)]
pub struct Writer {
    pub version: Version,
    /// Known only from provider addresses: both engines use the same header.
    pub opentofu: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engines {
    None,
    All,
    Since(Version),
    Before(Version),
    TerraformSince(Version),
}

impl Version {
    pub const V0_11: Self = Self(0, 11);
    pub const V0_12: Self = Self(0, 12);
    pub const V0_13: Self = Self(0, 13);
    pub const V0_14: Self = Self(0, 14);
    pub const V1_1: Self = Self(1, 1);
    pub const V1_3: Self = Self(1, 3);
    pub const V1_5: Self = Self(1, 5);
    pub const V1_7: Self = Self(1, 7);
    pub const V1_9: Self = Self(1, 9);
    pub const V1_10: Self = Self(1, 10);
    pub const V1_12: Self = Self(1, 12);
    /// Stands in for a writer that is not recorded.
    pub const LATEST: Self = Self(u64::MAX, 0);

    /// Accepts what the engines' version library does: dotted numbers and an optional suffix.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let end = text.find(|character: char| !character.is_ascii_digit() && character != '.');
        let (numbers, suffix) = text.split_at(end.unwrap_or(text.len()));
        let numbers: Vec<u64> =
            numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let valid = suffix.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-+.~".contains(&byte));
        (valid && !suffix.ends_with(['.', '+']))
            .then(|| Self(numbers[0], numbers.get(1).copied().unwrap_or(0)))
    }
}

impl Writer {
    /// What Terraform did up to 0.11, and no longer does.
    fn is_first_generation(self) -> bool {
        self.version < Version::V0_12
    }

    /// Whether its saved plans can be shown as JSON, and so be checked.
    pub fn shows_plans(self) -> bool {
        !self.is_first_generation()
    }

    /// Whether a plan notices that a deposed object is gone.
    pub fn refreshes_deposed(self) -> bool {
        !self.is_first_generation()
    }

    /// Whether a list of members closes up when one is missing, and is unknown while one is new.
    pub fn has_fragile_lists(self) -> bool {
        self.is_first_generation()
    }

    /// Whether it takes a record without an id for no object.
    pub fn drops_blank_ids(self) -> bool {
        self.is_first_generation()
    }

    pub fn loads_negative_serial(self) -> bool {
        self.is_first_generation()
    }

    pub fn stores_create_before_destroy(self) -> bool {
        self.version >= Version::V0_13
    }
}

impl Engines {
    pub fn include(self, writer: Writer) -> bool {
        match self {
            Self::None => false,
            Self::All => true,
            Self::Since(version) => writer.version >= version,
            Self::Before(version) => writer.version < version,
            Self::TerraformSince(version) => writer.version >= version && !writer.opentofu,
        }
    }
}

impl Display for Version {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// A plural subject for a sentence.
impl Display for Engines {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("No engines"),
            Self::All => f.write_str("Terraform and OpenTofu"),
            Self::Since(version) => write!(f, "Terraform {version} and later, and OpenTofu,"),
            Self::Before(version) => write!(f, "Releases before {version}"),
            Self::TerraformSince(version) => write!(f, "Terraform {version} and later"),
        }
    }
}
