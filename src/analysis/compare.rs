//! Pairs the objects of two snapshots, and says how each pair differs.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use foldhash::HashMap;

use super::sameness::{has_meaningless_id, locators};
use super::secrets::sensitive_paths;
use crate::json::{Raw, attribute_of};
use crate::state::{Format, ObjectId, ResourceId, State};

#[derive(Default)]
pub struct Pairing {
    /// Old and new, except those that are plainly untouched.
    pub pairs: Vec<(ObjectId, ObjectId)>,
    pub removed: Vec<ObjectId>,
    pub added: Vec<ObjectId>,
}

/// An attribute, or a field of the record in parentheses, with its values where it has any.
pub struct ChangedValue<'a> {
    pub path: String,
    pub old: Option<Raw<'a>>,
    pub new: Option<Raw<'a>>,
}

pub fn pair(old: &State<'_>, new: &State<'_>) -> Pairing {
    let mut pairing = Pairing::default();
    let mut taken = vec![false; old.objects.len()];
    let mut resource: (Option<ResourceId>, Option<ResourceId>) = (None, None);
    for object in new.object_ids() {
        if resource.0 != Some(new[object].resource) {
            resource = (Some(new[object].resource), old.names.find_resource(&new.resource_address(object)));
        }
        let at_address = resource
            .1
            .zip(old.names.find_key(&new.key(object)))
            .map(|(resource, key)| old.objects_at(resource, key));
        let same = at_address.unwrap_or_default().iter().copied().find(|earlier| {
            !taken[earlier.position() - 1]
                && old.deposed_key(*earlier) == new.deposed_key(object)
                && old.id(*earlier) == new.id(object)
        });
        let Some(earlier) = same else {
            pairing.added.push(object);
            continue;
        };
        taken[earlier.position() - 1] = true;
        let same_entry = old.names[old[earlier].provider].text == new.names[new[object].provider].text
            && (old.format == Format::V4 || dependencies(old, earlier).eq(dependencies(new, object)));
        if old.record(earlier) != new.record(object) || !same_entry {
            pairing.pairs.push((earlier, object));
        }
    }
    pairing.removed = old.object_ids().filter(|object| !taken[object.position() - 1]).collect();

    // What is left has moved, been deposed or been replaced; the strongest likeness goes first.
    let content = |state: &State<'_>, object| {
        Some((state.type_name(object).to_owned(), state.attributes(object).canonical()))
    };
    pairing.pair_by(old, new, |state, object| Some((state.address(object), content(state, object)?)));
    pairing.pair_by(old, new, |state, object| content(state, object).filter(|_| state.is_managed(object)));
    pairing.pair_by(old, new, |state, object| {
        let id = state.id(object)?;
        (state.is_managed(object) && !has_meaningless_id(state, object))
            .then(|| (state.type_name(object).to_owned(), id.into_owned(), locators(state, object)))
    });
    pairing.pair_by(old, new, |state, object| Some(state.label(object)));
    pairing
}

impl Pairing {
    fn pair_by<K: Hash + Eq>(
        &mut self,
        old: &State<'_>,
        new: &State<'_>,
        key: impl Fn(&State<'_>, ObjectId) -> Option<K>,
    ) {
        if self.added.is_empty() || self.removed.is_empty() {
            return;
        }
        let mut waiting = HashMap::<Option<K>, Vec<ObjectId>>::default();
        for object in self.removed.drain(..).rev() {
            waiting.entry(key(old, object)).or_default().push(object);
        }
        self.added.retain(|object| {
            let earlier = key(new, *object).and_then(|key| waiting.get_mut(&Some(key))?.pop());
            self.pairs.extend(earlier.map(|earlier| (earlier, *object)));
            earlier.is_none()
        });
        self.removed.extend(waiting.into_values().flatten());
        self.removed.sort();
    }
}

fn dependencies<'s, 'a>(state: &'s State<'a>, object: ObjectId) -> impl Iterator<Item = Raw<'a>> + 's {
    state.dependencies(object).iter().map(|dependency| state.names[*dependency].json)
}

/// The values that differ between a pair. Unless `exact`, a path stops where a sensitive value
/// starts, because the keys inside one are secret too.
pub fn changed_values<'a>(
    (old, earlier): (&State<'a>, ObjectId),
    (new, object): (&State<'a>, ObjectId),
    exact: bool,
) -> Vec<ChangedValue<'a>> {
    let values = |state: &State<'a>, object| {
        let mut values = state.attributes(object).leaves();
        // Flat maps count their elements, which nested JSON does not.
        values.retain(|path, _| !path.ends_with(".#") && !path.ends_with(".%"));
        if old.format == new.format {
            let record = state.record(object).members().into_iter().filter(|(name, value)| {
                let elsewhere = [
                    "attributes",
                    "attributes_flat",
                    "id",
                    "index_key",
                    "status",
                    "tainted",
                    "deposed",
                    "provider",
                    "dependencies",
                ];
                let is_default =
                    value.is_null() || value.is_empty_container() || ["0", "false"].contains(&value.0);
                !elsewhere.contains(&&**name) && !is_default
            });
            values.extend(record.map(|(name, value)| (format!("({name})"), value)));
        }
        values
    };
    let (before, after) = (values(old, earlier), values(new, object));
    let marked: Vec<_> = [sensitive_paths(old, earlier), sensitive_paths(new, object)].concat();
    let mut changed = BTreeMap::new();
    for path in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let (was, is) = (before.get(path).copied(), after.get(path).copied());
        let across_formats = |was: Raw<'_>, is: Raw<'_>| old.format != new.format && was.text() == is.text();
        if was.zip(is).is_some_and(|(was, is)| was.equivalent(is) || across_formats(was, is)) {
            continue;
        }
        let attribute = attribute_of(path);
        let is_secret = !exact && marked.iter().any(|marked| attribute_of(marked) == attribute);
        changed.insert(if is_secret { attribute } else { path }, (was, is));
    }
    let mut changed: Vec<_> = changed
        .into_iter()
        .map(|(path, (old, new))| ChangedValue { path: path.to_owned(), old, new })
        .collect();

    let provider = |state: &State<'a>, object: ObjectId| state.names[state[object].provider].text.clone();
    let needs =
        |state: &State<'a>, object| dependencies(state, object).map(Raw::text).collect::<BTreeSet<_>>();
    for (path, differs) in [
        ("(provider)", provider(old, earlier) != provider(new, object)),
        ("(dependencies)", needs(old, earlier) != needs(new, object)),
    ] {
        changed.extend(differs.then(|| ChangedValue { path: path.to_owned(), old: None, new: None }));
    }
    changed
}

/// The names of the root module's outputs that were added, removed or changed.
pub fn changed_outputs(old: &State<'_>, new: &State<'_>) -> Vec<String> {
    let outputs = |state: &State<'_>| -> BTreeMap<String, (String, bool)> {
        let root = state.outputs.iter().filter(|output| state.names[output.module].is_root());
        root.map(|output| (output.name.to_string(), (output.value.canonical(), output.sensitive))).collect()
    };
    let (before, after) = (outputs(old), outputs(new));
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    names.into_iter().filter(|name| before.get(*name) != after.get(*name)).cloned().collect()
}

/// Whether two states have the same outputs, and the same objects in the same places.
/// `counts` says which paths of [`changed_values`] must agree.
pub fn is_same(a: &State<'_>, b: &State<'_>, counts: impl Fn(&str) -> bool) -> bool {
    let pairing = pair(a, b);
    let agree = |(x, y): &(ObjectId, ObjectId)| {
        a.label(*x) == b.label(*y)
            && a[*x].tainted == b[*y].tainted
            && a.attributes(*x).equivalent(b.attributes(*y))
            && a.names[a[*x].provider].is_respelling_of(&b.names[b[*y].provider])
            && !changed_values((a, *x), (b, *y), true)
                .iter()
                .any(|changed| changed.path != "(provider)" && counts(&changed.path))
    };
    pairing.added.is_empty()
        && pairing.removed.is_empty()
        && pairing.pairs.iter().all(agree)
        && changed_outputs(a, b).is_empty()
}
