//! Which records an edit names. All the selectors of a request are matched in one pass over the state.

use std::cell::OnceCell;

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;
use indexmap::IndexMap;

use crate::address::{Address, InstanceAddress, Key, ProviderAddress, Selector, Sieve, Target};
use crate::state::{EntryId, ObjectId, State};
use crate::wording::{list, suggestion};

/// Bounds the search for a similar address.
const MOST_COMPARED: usize = 20_000;

type Matches<'s, T> = HashMap<&'s Selector, Vec<T>>;

/// A provider configuration, however it is spelled.
pub type Identity<'i> = Result<&'i ProviderAddress, &'i str>;

/// The records that name a provider configuration.
#[derive(Clone, Default)]
pub struct Users {
    pub entries: Vec<EntryId>,
    pub objects: Vec<ObjectId>,
}

pub struct Selection<'s> {
    state: &'s State<'s>,
    /// Those that will be asked for.
    selectors: &'s [&'s Selector],
    tags: OnceCell<HashMap<String, ObjectId>>,
    broad: OnceCell<Matches<'s, ObjectId>>,
    hollow: OnceCell<Matches<'s, EntryId>>,
    users: OnceCell<HashMap<Identity<'s>, Users>>,
}

impl<'s> Selection<'s> {
    pub fn new(state: &'s State<'s>, selectors: &'s [&'s Selector]) -> Self {
        let (tags, broad, hollow, users) = Default::default();
        Self { state, selectors, tags, broad, hollow, users }
    }

    /// The current and deposed objects that a selector names, in file order; never none.
    pub fn objects(&self, selector: &Selector) -> Result<Vec<ObjectId>> {
        let state = self.state;
        if let (Target::Address(address), Some(key)) = (&selector.target, &selector.deposed)
            && let Some(found @ [_, ..]) = address.instance().map(|at| state.find_objects(&at, Some(key)))
        {
            return Ok(found.to_vec());
        }
        let mut found = self.covered(selector);
        if found.is_empty() {
            ensure!(
                !matches!(selector.target, Target::Tag(_)),
                "no record has this tag any more; run `tfdoctor check` again"
            );
            let addresses: Vec<_> = state
                .object_ids()
                .take(MOST_COMPARED)
                .map(|object| state.address(object).to_string())
                .collect();
            bail!(
                "the state has no such object{}",
                suggestion(&selector.to_string(), addresses.iter().map(String::as_str))
            );
        }
        if let Some(key) = &selector.deposed {
            let keys: Vec<_> = found.iter().filter_map(|object| state.deposed_key(*object)).collect();
            found.retain(|object| state.deposed_key(*object) == Some(key));
            ensure!(!keys.is_empty(), "that address has no deposed object");
            ensure!(
                !found.is_empty(),
                "that address has no deposed object with this key, only {}",
                list(keys)
            );
        }
        found.sort();
        Ok(found)
    }

    /// Those of the named objects that an edit can work on; never none.
    pub fn objects_where(
        &self,
        selector: &Selector,
        lack: &str,
        keep: impl Fn(ObjectId) -> bool,
    ) -> Result<Vec<ObjectId>> {
        let mut found = self.objects(selector)?;
        found.retain(|object| keep(*object));
        ensure!(!found.is_empty(), "{lack}");
        Ok(found)
    }

    fn covered(&self, selector: &Selector) -> Vec<ObjectId> {
        let state = self.state;
        match &selector.target {
            Target::Position(position) => state.object_at_position(*position).into_iter().collect(),
            Target::Tag(tag) => self.tags.get_or_init(|| tags(state)).get(tag).copied().into_iter().collect(),
            Target::Address(Address::Instance(instance)) => state.find(instance).to_vec(),
            // That is its instance without a key if there is one, and otherwise all of them.
            Target::Address(Address::Resource(resource)) => match state.find(&resource.instance(Key::None)) {
                [] => {
                    state.names.find_resource(resource).map_or(&[][..], |resource| state.instances(resource))
                }
                objects => objects,
            }
            .to_vec(),
            Target::Address(Address::Module(_)) | Target::Wildcard(_) => {
                let objects = || state.object_ids().map(|object| (object, state.address(object)));
                self.matching(&self.broad, selector, is_broad, objects)
            }
        }
    }

    /// The entries that hold nothing but names.
    pub fn hollow_entries(&self, selector: &Selector) -> Vec<EntryId> {
        let state = self.state;
        let entries = || {
            let hollow = state
                .entry_ids()
                .filter(|entry| state[*entry].objects().len() == 0 && state.is_hollow(*entry));
            hollow.map(|entry| (entry, state.names.address(state[entry].resource).instance(Key::None)))
        };
        self.matching(&self.hollow, selector, |_| true, entries)
    }

    pub fn users(&self, provider: Identity<'_>) -> Users {
        let (state, names) = (self.state, &self.state.names);
        let all: &HashMap<_, _> = self.users.get_or_init(|| {
            let mut all = HashMap::<_, Users>::default();
            for entry in state.entry_ids() {
                all.entry(names[state[entry].provider].identity()).or_default().entries.push(entry);
            }
            for object in state.object_ids().filter(|object| state[*object].own_provider) {
                all.entry(names[state[object].provider].identity()).or_default().objects.push(object);
            }
            all
        });
        all.get(&provider).cloned().unwrap_or_default()
    }

    /// A selector that was not announced takes a pass of its own.
    fn matching<T: Copy, I: Iterator<Item = (T, InstanceAddress)>>(
        &self,
        announced: &OnceCell<Matches<'s, T>>,
        selector: &Selector,
        is_of_this_kind: fn(&Selector) -> bool,
        records: impl Fn() -> I,
    ) -> Vec<T> {
        let selectors = self.selectors.iter().copied().filter(|selector| is_of_this_kind(selector));
        let found = announced.get_or_init(|| matches(selectors, records())).get(selector).cloned();
        found.or_else(|| matches([selector], records()).remove(selector)).unwrap_or_default()
    }
}

fn is_broad(selector: &Selector) -> bool {
    matches!(selector.target, Target::Address(Address::Module(_)) | Target::Wildcard(_))
}

fn matches<'s, T: Copy>(
    selectors: impl IntoIterator<Item = &'s Selector>,
    records: impl Iterator<Item = (T, InstanceAddress)>,
) -> Matches<'s, T> {
    let mut found: IndexMap<_, _> = selectors.into_iter().map(|selector| (selector, Vec::new())).collect();
    let (sieve, has_any) = (Sieve::new(found.keys().copied().map(Some)), !found.is_empty());
    for (record, address) in records.take_while(|_| has_any) {
        for position in sieve.candidates(|| address.to_string()) {
            if let Some((_, records)) =
                found.get_index_mut(position).filter(|(selector, _)| selector.covers(&address))
            {
                records.push(record);
            }
        }
    }
    found.into_iter().collect()
}

fn tags(state: &State<'_>) -> HashMap<String, ObjectId> {
    let addresses =
        state.resources().flat_map(|(_, objects)| objects.chunk_by(|a, b| state[*a].key == state[*b].key));
    addresses.flat_map(|objects| state.tags_beside(objects[0])).map(|(object, tag)| (tag, object)).collect()
}
