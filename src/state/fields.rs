//! The fields of each kind of record, in the order in which engines write them.

use super::{Engines, Format, Version};
use crate::json::{Kind, Raw};

pub(super) struct Field {
    pub name: &'static str,
    pub shape: Shape,
    /// The engines that read the field; others ignore it.
    pub read_by: Engines,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// The reader judges the value, null included.
    Any,
    /// Null counts as absent.
    Is(Kind),
    /// A whole number that is not negative.
    Count,
    /// A container of records, which must never be dropped.
    Records(Kind),
}

const fn field(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, read_by: Engines::All }
}

const STRING: Shape = Shape::Is(Kind::String);
const LIST: Shape = Shape::Is(Kind::Array);
const MAP: Shape = Shape::Is(Kind::Object);
const BOOL: Shape = Shape::Is(Kind::Bool);

pub(super) const HEADER: &[Field] = &[
    field("version", Shape::Any),
    field("terraform_version", Shape::Any),
    field("serial", Shape::Any),
    field("lineage", Shape::Any),
    field("outputs", Shape::Any),
    field("resources", Shape::Records(Kind::Array)),
    field("modules", Shape::Records(Kind::Array)),
    Field { read_by: Engines::Since(Version::V1_3), ..field("check_results", LIST) },
    // These tell what a file is instead of a state.
    field("backend", Shape::Any),
    field("state_store", Shape::Any),
    field("encrypted_data", Shape::Any),
    field("format_version", Shape::Any),
    field("planned_values", Shape::Any),
];

pub(super) const V4_ENTRY: &[Field] = &[
    field("module", Shape::Any),
    field("mode", Shape::Any),
    field("type", Shape::Any),
    field("name", Shape::Any),
    field("each", STRING),
    field("provider", Shape::Any),
    field("instances", Shape::Records(Kind::Array)),
];

pub(super) const V4_OBJECT: &[Field] = &[
    field("index_key", Shape::Any),
    field("status", Shape::Any),
    field("deposed", Shape::Any),
    field("provider", Shape::Any),
    field("schema_version", Shape::Count),
    field("attributes", Shape::Any),
    field("attributes_flat", MAP),
    field("sensitive_attributes", Shape::Any),
    Field {
        read_by: Engines::TerraformSince(Version::V1_12),
        ..field("identity_schema_version", Shape::Count)
    },
    field("identity", Shape::Any),
    field("private", STRING),
    field("dependencies", LIST),
    Field { read_by: Engines::Before(Version::V0_13), ..field("depends_on", LIST) },
    Field { read_by: Engines::Since(Version::V0_13), ..field("create_before_destroy", BOOL) },
    field("skip_destroy", Shape::Any),
];

pub(super) const V3_MODULE: &[Field] = &[
    field("path", Shape::Any),
    field("outputs", MAP),
    field("resources", Shape::Records(Kind::Object)),
    field("depends_on", LIST),
];

pub(super) const V3_ENTRY: &[Field] = &[
    field("type", STRING),
    field("depends_on", LIST),
    field("primary", Shape::Records(Kind::Object)),
    field("deposed", Shape::Records(Kind::Array)),
    field("provider", STRING),
];

pub(super) const V3_OBJECT: &[Field] =
    &[field("id", Shape::Any), field("attributes", MAP), field("meta", MAP), field("tainted", Shape::Any)];

fn names(fields: &[Field]) -> Vec<&'static str> {
    fields.iter().map(|field| field.name).collect()
}

pub fn header_fields() -> Vec<&'static str> {
    names(HEADER)
}

pub fn entry_fields(format: Format) -> Vec<&'static str> {
    names(if format == Format::V3 { V3_ENTRY } else { V4_ENTRY })
}

pub fn object_fields(format: Format) -> Vec<&'static str> {
    names(if format == Format::V3 { V3_OBJECT } else { V4_OBJECT })
}

/// The fields that hold none of the user's values.
const PLAIN_FIELDS: &[&str] = &[
    "version",
    "terraform_version",
    "path",
    "module",
    "mode",
    "type",
    "name",
    "each",
    "provider",
    "index_key",
    "status",
    "tainted",
    "deposed",
    "schema_version",
    "identity_schema_version",
    "create_before_destroy",
    "dependencies",
    "depends_on",
];

/// Whether the value at a dotted path may be printed.
pub fn is_plain_field(path: &str, value: Raw<'_>) -> bool {
    let path = path.to_ascii_lowercase();
    let mut steps = path.split('.').map(|step| step.split('#').next().unwrap_or(step));
    steps.next_back().is_some_and(|name| PLAIN_FIELDS.contains(&name))
        && !steps.any(|step| ["outputs", "attributes", "attributes_flat", "identity"].contains(&step))
        && value.kind() != Kind::Object
        && value.items().into_iter().all(|item| !item.kind().is_container())
}
