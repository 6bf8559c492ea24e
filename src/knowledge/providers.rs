//! Questions about particular providers, answered from `providers.toml`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::address::Glob;
use crate::json::Raw;
use crate::state::{Version, Writer};

static KNOWN: LazyLock<Known> =
    LazyLock::new(|| toml::from_str(include_str!("providers.toml")).expect("every test reads this file"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Known {
    ids: Ids,
    types: Types,
    providers: Providers,
    attributes: Attributes,
    identity: Identity,
    servers: BTreeMap<String, Patterns>,
    unmarked_secrets: BTreeMap<String, String>,
    successors: Vec<Successor>,
    natural_keys: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Ids {
    constant: Vec<String>,
    global: Patterns,
}

#[derive(Deserialize)]
struct Types {
    no_remote_object: Patterns,
    on_this_machine: Patterns,
    always_found: Patterns,
    found_anywhere: Patterns,
    secret_id: Patterns,
    generated_id: Patterns,
    shared_on_purpose: Patterns,
    dns_records: Patterns,
    generated_text: Patterns,
    globally_named: Patterns,
    holds_data: Patterns,
    reviewed: Patterns,
    named_like_data: Patterns,
}

#[derive(Deserialize)]
struct Providers {
    need_no_settings: Patterns,
}

#[derive(Deserialize)]
struct Attributes {
    secret_endings: Vec<String>,
    locating: Patterns,
    not_locating: Patterns,
    fingerprinting: Vec<String>,
    placing: Patterns,
    naming: Patterns,
    name_generating: Patterns,
    labelling: Patterns,
    cosmetic: Patterns,
    triggering: Patterns,
    keeping: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Identity {
    implied: Patterns,
    prefixes: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Successor {
    from: String,
    to: String,
    moved: Option<[String; 2]>,
    #[serde(default)]
    renamed: BTreeMap<String, String>,
}

/// Names in which `*` is a wildcard.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Patterns(pub Vec<String>);

impl Patterns {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| Glob::test(pattern, name))
    }
}

/// Whether an equal id says nothing about a remote object.
pub fn id_is_meaningless(type_name: &str, id: &str) -> bool {
    !has_remote_object(type_name) || id_is_constant(id)
}

pub fn id_is_constant(id: &str) -> bool {
    KNOWN.ids.constant.iter().any(|constant| constant == id)
}

pub fn id_is_secret(type_name: &str) -> bool {
    KNOWN.types.secret_id.has(type_name)
}

pub fn id_is_generated(type_name: &str) -> bool {
    KNOWN.types.generated_id.has(type_name)
}

pub fn is_global_id(id: &str) -> bool {
    KNOWN.ids.global.has(id)
}

pub fn has_remote_object(type_name: &str) -> bool {
    !KNOWN.types.no_remote_object.has(type_name)
}

pub fn is_always_found(type_name: &str) -> bool {
    !has_remote_object(type_name) || KNOWN.types.always_found.has(type_name)
}

pub fn is_found_anywhere(type_name: &str) -> bool {
    KNOWN.types.found_anywhere.has(type_name)
}

/// Dotted paths.
pub fn fingerprints() -> &'static [String] {
    &KNOWN.attributes.fingerprinting
}

/// Whether other credentials would not see its objects.
pub fn lives_in_an_account(type_name: &str) -> bool {
    has_remote_object(type_name) && !lies_on_this_machine(type_name)
}

pub fn lies_on_this_machine(type_name: &str) -> bool {
    KNOWN.types.on_this_machine.has(type_name)
}

/// The kind of cluster or server that its objects lie in, if they do.
pub fn server_kind(type_name: &str) -> Option<&'static str> {
    KNOWN.servers.iter().find(|(_, types)| types.has(type_name)).map(|(kind, _)| &**kind)
}

pub fn holds_data(type_name: &str) -> bool {
    let types = &KNOWN.types;
    types.holds_data.has(&family(type_name))
        || (!types.reviewed.has(type_name) && types.named_like_data.has(type_name))
}

pub fn is_globally_named(type_name: &str) -> bool {
    KNOWN.types.globally_named.has(type_name)
}

pub fn generates_text(type_name: &str) -> bool {
    KNOWN.types.generated_text.has(type_name)
}

pub fn is_shared_on_purpose(type_name: &str, name: impl FnOnce() -> String) -> bool {
    let types = &KNOWN.types;
    types.shared_on_purpose.has(type_name) || (types.dns_records.has(type_name) && name().starts_with('_'))
}

pub fn needs_settings(provider: &str) -> bool {
    !KNOWN.providers.need_no_settings.has(provider)
}

pub fn unmarked_secret(type_name: &str) -> Option<&'static str> {
    KNOWN.unmarked_secrets.get(type_name).map(String::as_str)
}

pub fn secret_endings() -> &'static [String] {
    &KNOWN.attributes.secret_endings
}

pub fn is_locating(attribute: &str) -> bool {
    KNOWN.attributes.locating.has(attribute) && !KNOWN.attributes.not_locating.has(attribute)
}

pub fn is_placing(locator: &str) -> bool {
    KNOWN.attributes.placing.has(locator)
}

pub fn is_naming(attribute: &str) -> bool {
    KNOWN.attributes.naming.has(attribute)
}

pub fn generates_name(path: &str) -> bool {
    KNOWN.attributes.name_generating.has(path)
}

pub fn has_name_inside(attribute: &str) -> bool {
    let mut paths = KNOWN.attributes.naming.0.iter().chain(&KNOWN.attributes.labelling.0);
    paths.any(|path| path.split_once('.').is_some_and(|(outer, _)| outer == attribute))
}

pub fn is_labelling(path: &str) -> bool {
    KNOWN.attributes.labelling.has(path)
}

pub fn is_cosmetic(path: &str) -> bool {
    KNOWN.attributes.cosmetic.has(path)
}

pub fn is_triggering(attribute: &str) -> bool {
    KNOWN.attributes.triggering.has(attribute)
}

/// Whether an object's own arguments tell its provider to leave it in place on a destroy.
pub fn outlives_destroy(attributes: Raw<'_>) -> bool {
    KNOWN.attributes.keeping.iter().any(|(name, value)| attributes.get(name).text() == **value)
}

pub fn is_implied_part(part: &str) -> bool {
    KNOWN.identity.implied.has(part)
}

/// The dotted path of the attribute that holds a part of an identity, if there is one.
pub fn attribute_of_part(part: &str, attributes: Raw<'_>) -> Option<String> {
    let holds = |prefix: &&String| {
        let holder = attributes.at(prefix.trim_end_matches('.'));
        holder.members().iter().any(|(name, _)| name == part)
    };
    KNOWN.identity.prefixes.iter().find(holds).map(|prefix| format!("{prefix}{part}"))
}

pub(super) fn listed_key(type_name: &str) -> Option<&'static [String]> {
    KNOWN.natural_keys.get(&*family(type_name)).map(Vec::as_slice)
}

/// One name for all the types that manage the same objects.
pub fn family(type_name: &str) -> Cow<'_, str> {
    let renamed = KNOWN.successors.iter().find_map(|successor| {
        let Some((start, end)) = successor.from.split_once('*') else {
            return (successor.from == type_name).then(|| successor.to.clone());
        };
        Some(successor.to.replace('*', type_name.strip_prefix(start)?.strip_suffix(end)?))
    });
    renamed.map_or(Cow::Borrowed(type_name), Cow::Owned)
}

/// What the type's family calls one of its attributes.
pub fn attribute_in_family<'a>(type_name: &str, attribute: &'a str) -> &'a str {
    let successor = KNOWN.successors.iter().find(|successor| successor.from == type_name);
    successor.and_then(|successor| successor.renamed.get(attribute)).map_or(attribute, String::as_str)
}

/// Whether a `moved` block can take an object from one type to another.
pub fn moves_across(from: &str, to: &str, engine: Writer) -> bool {
    let successor = KNOWN.successors.iter().find(|successor| successor.from == from && successor.to == to);
    let first = successor.and_then(|successor| successor.moved.as_ref());
    first
        .and_then(|first| Version::parse(&first[usize::from(engine.opentofu)]))
        .is_some_and(|first| engine.version >= first)
}
