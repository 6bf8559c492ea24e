//! An object's values as hashes, each with the part that it plays in telling objects apart.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash};
use std::sync::{PoisonError, RwLock};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use serde::de::IgnoredAny;

use crate::json::{Raw, attribute_of, enclosing, from_document, is_within, overlaps};
use crate::knowledge::{NaturalKey, providers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Part of the natural key.
    Key,
    /// Chosen to tell this object from others.
    Naming,
    /// A name that an update can change.
    Label,
    /// A change of it replaces an object of this type in this plan.
    Forcing,
    /// Says where the object is.
    Locating,
    Other,
    Cosmetic,
}

#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub path: u64,
    pub value: u64,
    /// Of the first step of the path.
    pub attribute: u64,
    pub role: Role,
}

#[derive(Clone, Default)]
pub struct Values {
    /// By path.
    pub leaves: Vec<Leaf>,
    /// The attributes of which some part is not yet known.
    pub unknown: Vec<u64>,
    /// Whether the whole natural key is known.
    pub has_key: bool,
}

/// Most objects are paired by the few values that tell them apart, so the others are decoded on demand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Telling,
    Whole,
}

/// What is known of the attributes of one type.
pub struct Traits<'p> {
    pub type_name: &'p str,
    pub key: Option<&'p NaturalKey>,
    /// The paths that force a replacement in this plan, and their first steps.
    forcing: HashSet<&'p str>,
    forcing_attributes: HashSet<&'p str>,
    known: RwLock<Known>,
}

/// By their hashes, since looking them up is slow.
#[derive(Default)]
struct Known {
    paths: HashMap<u64, Leaf>,
    /// Whether each has a telling value in it.
    attributes: HashMap<u64, bool>,
}

pub fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// Providers store a policy in a layout of their own, and plan 0 for some numbers that are not set.
fn as_compared(value: Raw<'_>) -> Option<String> {
    if value.0 == "0" {
        return Some(String::new());
    }
    let text = value.0.starts_with("\"{").then(|| value.text())?;
    from_document::<IgnoredAny>(&text).ok().map(|_| Raw(&text).canonical())
}

impl Role {
    fn tells(self) -> bool {
        !matches!(self, Self::Other | Self::Cosmetic)
    }

    pub fn names(self) -> bool {
        matches!(self, Self::Key | Self::Naming)
    }
}

impl Leaf {
    /// Objects under different provider configurations may lie in different accounts.
    pub fn provider(alias: Option<&str>) -> Self {
        Self { path: 0, value: hash(alias), attribute: 0, role: Role::Locating }
    }
}

impl<'p> Traits<'p> {
    pub fn new(type_name: &'p str, key: Option<&'p NaturalKey>) -> Self {
        let (forcing, forcing_attributes, known) = Default::default();
        Self { type_name, key, forcing, forcing_attributes, known }
    }

    pub fn note_forcing(&mut self, path: &'p str) {
        self.forcing.insert(path);
        self.forcing_attributes.insert(attribute_of(path));
    }

    fn may_tell(&self, attribute: &str) -> bool {
        let mut paths = self.key.into_iter().flat_map(NaturalKey::paths);
        self.describe(attribute).role.tells()
            || providers::has_name_inside(attribute)
            || self.forcing_attributes.contains(attribute)
            || paths.any(|path| attribute_of(path) == attribute)
    }

    fn describe(&self, path: &str) -> Leaf {
        let own = attribute_of(path);
        let attribute = providers::attribute_in_family(self.type_name, own);
        let is_in_key =
            self.key.is_some_and(|key| key.paths().any(|part| part != "region" && is_within(path, part)));
        let role = if is_in_key {
            Role::Key
        } else if providers::is_labelling(path) {
            Role::Label
        } else if providers::is_naming(attribute) || providers::is_naming(path) {
            Role::Naming
        } else if enclosing(path).any(|outer| self.forcing.contains(outer)) {
            Role::Forcing
        } else if providers::is_cosmetic(path) {
            Role::Cosmetic
        } else if attribute == path && providers::is_locating(path) {
            Role::Locating
        } else {
            Role::Other
        };
        Leaf { path: hash((attribute, &path[own.len()..])), value: 0, attribute: hash(attribute), role }
    }

    /// Leaves the strings in `erased` out of every value. One engine wrote both sides, so they need not
    /// be unescaped.
    pub fn decode(&self, values: Raw<'_>, detail: Detail, unknown: &[String], erased: &[String]) -> Values {
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        let (mut leaves, mut new) = (Vec::with_capacity(2), Known::default());
        let is_wanted = |name: &str| {
            let tells = known.attributes.get(&hash(name)).copied();
            detail == Detail::Whole
                || tells.unwrap_or_else(|| *new.attributes.entry(hash(name)).or_insert(self.may_tell(name)))
        };
        values.each_leaf_of(is_wanted, |path, value| {
            let leaf = known
                .paths
                .get(&hash(path))
                .copied()
                .unwrap_or_else(|| *new.paths.entry(hash(path)).or_insert(self.describe(path)));
            let mut text = Cow::Borrowed(value.0.trim_matches('"'));
            for held in erased {
                text = if text.contains(held) { text.replace(held, "").into() } else { text };
            }
            if leaf.role == Role::Other && detail == Detail::Whole {
                text = as_compared(value).map_or(text, Cow::Owned);
            }
            if !text.is_empty() && (detail == Detail::Whole || leaf.role.tells()) {
                leaves.push(Leaf { value: hash(&*text), ..leaf });
            }
        });
        drop(known);
        if !new.paths.is_empty() || !new.attributes.is_empty() {
            let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
            known.paths.extend(new.paths);
            known.attributes.extend(new.attributes);
        }
        leaves.sort_unstable_by_key(|leaf| leaf.path);
        let has_key = self.key.is_some_and(|key| !key.paths().any(|part| overlaps(part, unknown)))
            && leaves.iter().any(|leaf| leaf.role == Role::Key);
        let attribute =
            |path: &String| hash(providers::attribute_in_family(self.type_name, attribute_of(path)));
        let mut unknown: Vec<_> = unknown.iter().map(attribute).collect();
        unknown.dedup();
        Values { leaves, unknown, has_key }
    }
}

impl Values {
    pub fn get(&self, path: u64) -> Option<u64> {
        let index = self.leaves.binary_search_by_key(&path, |leaf| leaf.path).ok()?;
        Some(self.leaves[index].value)
    }

    pub fn has(&self, leaf: &Leaf) -> bool {
        self.get(leaf.path) == Some(leaf.value)
    }

    pub fn is_named(&self) -> bool {
        self.names().next().is_some()
    }

    /// Its names and labels.
    pub fn names(&self) -> impl Iterator<Item = &Leaf> {
        self.leaves.iter().filter(|leaf| leaf.role.names() || leaf.role == Role::Label)
    }

    /// Whether `old` has a name where these values are known to have none.
    pub fn lack_a_name_of(&self, old: &Self) -> bool {
        let lacks = |leaf: &Leaf| self.get(leaf.path).is_none() && !self.unknown.contains(&leaf.attribute);
        old.leaves.iter().any(|leaf| leaf.role.names() && lacks(leaf))
    }

    /// Whether these values, which the plan wants, are those of another object than `old`. The `excused`
    /// attributes are not compared.
    pub fn contradict(&self, old: &Self, excused: &[u64]) -> bool {
        let is_key_equal =
            self.has_key && self.leaves.iter().all(|leaf| leaf.role != Role::Key || old.has(leaf));
        let contradicts = |leaf: &Leaf| match (leaf.role, old.get(leaf.path)) {
            (_, Some(value)) if value == leaf.value => false,
            (Role::Locating, Some(_)) | (Role::Key, _) => true,
            (Role::Naming, _) | (Role::Forcing, Some(_)) => !is_key_equal,
            _ => false,
        };
        (!is_key_equal && self.lack_a_name_of(old))
            || self.leaves.iter().filter(|leaf| !excused.contains(&leaf.attribute)).any(contradicts)
    }

    /// Whether a value that both have differs. Newer releases of a module or a provider set more.
    pub fn differ(&self, old: &Self) -> bool {
        self.leaves.iter().any(|leaf| old.get(leaf.path).is_some_and(|value| value != leaf.value))
    }
}
