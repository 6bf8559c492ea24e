//! The attributes that name a remote object.

use super::providers;
use crate::json::{Raw, overlaps};

#[derive(Clone, Debug)]
pub struct NaturalKey(Vec<Part>);

#[derive(Clone, Debug)]
struct Part {
    path: String,
    is_optional: bool,
}

impl NaturalKey {
    /// From dotted paths, of which those that end in `?` may be absent.
    pub fn new<'p>(paths: impl IntoIterator<Item = &'p str>) -> Self {
        let part = |path: &str| Part {
            path: path.trim_end_matches('?').to_owned(),
            is_optional: path.ends_with('?'),
        };
        Self(paths.into_iter().chain(["region?"]).map(part).collect())
    }

    pub fn listed(type_name: &str) -> Option<Self> {
        providers::listed_key(type_name).map(|paths| Self::new(paths.iter().map(String::as_str)))
    }

    pub fn listed_or_name(type_name: &str) -> Self {
        Self::listed(type_name).unwrap_or_else(|| Self::new(["name"]))
    }

    /// From the names of an identity's parts and any object's attributes. None if a part is no
    /// attribute, or is one that only the provider can choose.
    pub fn derived(parts: &[impl AsRef<str>], attributes: Raw<'_>) -> Option<Self> {
        let own = parts.iter().map(AsRef::as_ref).filter(|part| !providers::is_implied_part(part));
        let path = |part| providers::attribute_of_part(part, attributes).filter(|_| part != "id");
        let paths: Vec<_> = own.map(|part| Some(path(part)? + "?")).collect::<Option<_>>()?;
        (!paths.is_empty()).then(|| Self::new(paths.iter().map(String::as_str)))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|part| &*part.path)
    }

    /// The parts that name an object with these attributes, without its region.
    pub fn paths_in(&self, attributes: Raw<'_>) -> impl Iterator<Item = &str> {
        self.paths().filter(move |path| *path != "region" && !attributes.at(path).is_blank())
    }

    /// An object's key in one spelling, if every part of it is known.
    pub fn value(&self, attributes: Raw<'_>, unknown: &[String]) -> Option<Vec<String>> {
        let members = attributes.members();
        let part = |Part { path, is_optional }: &Part| {
            let (name, below) = path.split_once('.').unwrap_or((path, ""));
            let value =
                members.iter().rfind(|member| member.0 == name).map_or(Raw::NULL, |(_, top)| top.at(below));
            (!overlaps(path, unknown) && (*is_optional || !value.is_blank()))
                .then(|| if value.is_blank() { String::new() } else { value.canonical() })
        };
        let parts: Vec<_> = self.0.iter().map(part).collect::<Option<_>>()?;
        parts[..parts.len() - 1].iter().any(|part| !part.is_empty()).then_some(parts)
    }
}
