//! Finds the objects that are one remote object. Hashing picks the candidates, so that a thousand
//! objects with one id cost a thousand comparisons, and [`Profile::sameness`] decides.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::sameness::{Profile, Sameness, handle, has_meaningless_id};
use crate::grouping::group_by;
use crate::knowledge::providers;
use crate::state::{Document, IdDigest, ObjectId, State};

const BUCKETS_PER_TASK: usize = 500;

#[derive(Clone, Default)]
pub struct Twins {
    /// For each deposed object with the handle of the current one at its address: how they compare.
    pub with_current: HashMap<ObjectId, Sameness>,
    /// For each deposed object that is a current one at another address: that one.
    pub elsewhere: HashMap<ObjectId, Survivor>,
    /// Current objects at different addresses that are one remote object.
    pub shared: Vec<Shared>,
}

/// The current object that a deposed one is.
#[derive(Clone, Copy)]
pub struct Survivor {
    pub object: ObjectId,
    pub proven: bool,
}

#[derive(Clone)]
pub struct Shared {
    /// By address.
    pub owners: Vec<ObjectId>,
    pub proven: bool,
    pub on_purpose: bool,
}

pub fn is_shared_on_purpose(state: &State<'_>, object: ObjectId) -> bool {
    providers::is_shared_on_purpose(state.type_name(object), || {
        state.attributes(object).get("name").text().into_owned()
    })
}

impl Twins {
    pub fn find<'s>(state: &'s State<'s>) -> Self {
        // The reader has hashed the ids, and most objects need nothing else.
        let mut has_generated_id = HashMap::default();
        let hashed = |object: ObjectId| {
            let type_name = state.names[state[object].resource].type_name;
            let is_generated = *has_generated_id
                .entry(type_name)
                .or_insert_with(|| providers::id_is_generated(&state.names[type_name]));
            let hash = match state[object].id_digest {
                IdDigest::Hash(id) if !is_generated => id,
                IdDigest::Blank => return None,
                _ => FixedState::default().hash_one(handle(state, object)?) as u32,
            };
            Some(((hash, type_name), object))
        };
        let mut hashes: Vec<_> = state.managed().filter_map(hashed).collect();
        hashes.sort_unstable();

        let repeated = hashes.chunk_by(|a, b| a.0 == b.0).filter(|candidates| candidates.len() > 1);
        let by_id = repeated.flat_map(|candidates| {
            group_by(candidates.iter().map(|(_, object)| *object), |object| handle(state, *object))
        });
        let buckets: Vec<_> = by_id.filter(|bucket| bucket.len() > 1).collect();
        let of = |buckets: &[Vec<ObjectId>]| {
            let mut twins = Self::default();
            buckets.iter().for_each(|bucket| twins.add_bucket(state, bucket));
            twins
        };
        if buckets.len() <= BUCKETS_PER_TASK {
            return of(&buckets);
        }
        buckets.par_chunks(BUCKETS_PER_TASK).map(of).reduce(Self::default, |mut all, more| {
            all.with_current.extend(more.with_current);
            all.elsewhere.extend(more.elsewhere);
            all.shared.extend(more.shared);
            all
        })
    }

    /// The same, going by what providers read. Equal values show that two records now lead to one object. Stored
    /// values stay the last word where they are proof, and where a side was not read.
    pub fn settled(&self, state: &State<'_>, refreshed: &HashMap<ObjectId, Box<str>>) -> Self {
        let mut patch = state.patch();
        for (object, values) in refreshed {
            state
                .field(state[*object].span.start, "attributes")
                .into_iter()
                .for_each(|slot| patch.replace(slot, values));
        }
        let text = patch.render(state.root);
        let document = Document::decode(text.as_bytes());
        let fresh = State::read(&document).ok().filter(|fresh| fresh.objects.len() == state.objects.len());
        let Some(mut settled) = fresh.map(|fresh| Self::find(&fresh)) else { return self.clone() };

        let are_read = |objects: &[ObjectId]| objects.iter().all(|object| refreshed.contains_key(object));
        let with_current = self.with_current.iter().filter(|(deposed, sameness)| {
            **sameness == Sameness::Proven
                || !state.current(**deposed).is_some_and(|current| are_read(&[**deposed, current]))
        });
        settled.with_current.extend(with_current.map(|(deposed, sameness)| (*deposed, sameness.clone())));
        let elsewhere = self.elsewhere.iter();
        settled
            .elsewhere
            .extend(elsewhere.filter(|(deposed, twin)| twin.proven || !are_read(&[**deposed, twin.object])));
        let stored = self.shared.iter().filter(|shared| shared.proven || !are_read(&shared.owners));
        let is_grouped: HashSet<_> = settled
            .shared
            .iter()
            .flat_map(|shared| shared.owners.iter().map(|owner| (*owner, shared.proven)))
            .collect();
        let is_told = |shared: &&Shared| {
            shared.owners.iter().all(|owner| is_grouped.contains(&(*owner, shared.proven)))
        };
        settled.shared.extend(stored.filter(|shared| !is_told(shared)).cloned());
        settled
    }

    pub fn survivor(&self, state: &State<'_>, deposed: ObjectId) -> Option<Survivor> {
        let here = match self.with_current.get(&deposed) {
            None | Some(Sameness::Different(_)) => None,
            Some(sameness) => state
                .current(deposed)
                .map(|object| Survivor { object, proven: *sameness == Sameness::Proven }),
        };
        // Of equals, the last is taken.
        self.elsewhere.get(&deposed).copied().into_iter().chain(here).max_by_key(|survivor| survivor.proven)
    }

    /// How many addresses claim an object that another one owns.
    pub fn extra_owners(&self) -> usize {
        self.shared
            .iter()
            .filter(|shared| shared.proven && !shared.on_purpose)
            .map(|shared| shared.owners.len() - 1)
            .sum()
    }

    fn add_bucket<'s>(&mut self, state: &'s State<'s>, bucket: &[ObjectId]) {
        let meaningless = has_meaningless_id(state, bucket[0]);
        if meaningless && bucket.iter().all(|object| state[*object].is_current()) {
            return;
        }
        let profiles: BTreeMap<_, _> =
            bucket.iter().map(|object| (*object, Profile::of(state, *object))).collect();
        for deposed in profiles.values().filter(|profile| !state[profile.object].is_current()) {
            if let Some(current) = state.current(deposed.object).and_then(|current| profiles.get(&current)) {
                self.with_current.insert(deposed.object, deposed.sameness(current, true));
            }
        }
        let is_one_pair =
            bucket.len() == 2 && bucket.iter().any(|object| self.with_current.contains_key(object));
        if meaningless || is_one_pair {
            return;
        }

        let mut ordered: Vec<_> = profiles.values().collect();
        ordered.sort_by_cached_key(|profile| state.address(profile.object));
        let mut remote_objects = Vec::new();
        for cluster in proven_clusters(ordered) {
            let (mut owners, deposed): (Vec<_>, Vec<_>) =
                cluster.iter().map(|profile| profile.object).partition(|object| state[*object].is_current());
            // Two records at one address are a different defect.
            owners.dedup_by_key(|owner| (state[*owner].resource, state[*owner].key));
            for deposed in deposed {
                let other = owners.iter().find(|owner| Some(**owner) != state.current(deposed));
                self.elsewhere
                    .extend(other.map(|owner| (deposed, Survivor { object: *owner, proven: true })));
            }
            remote_objects.extend(owners.first().map(|owner| &profiles[owner]));
            self.add_shared(state, owners, true);
        }
        // A global name makes two objects candidates even under different providers.
        let (named, unnamed): (Vec<_>, Vec<_>) =
            remote_objects.iter().copied().partition(|profile| profile.global_name.is_some());
        let by_name = group_by(named, |profile| &profile.global_name);
        self.add_probable_twins(state, &by_name, profiles.values());
        let (repeated, unique): (Vec<_>, Vec<_>) = by_name.into_iter().partition(|group| group.len() > 1);
        let mut rest: Vec<_> = unique.into_iter().flatten().chain(unnamed).collect();
        rest.sort_by_cached_key(|profile| state.address(profile.object));
        let by_place = repeated.into_iter().flat_map(|group| unseparated(group, providers::is_placing));
        let by_provider = group_by(rest, |profile| profile.provider());
        let by_locators = by_provider.into_iter().flat_map(|group| unseparated(group, |_| true));
        for candidates in by_place.chain(by_locators).filter(|candidates| candidates.len() > 1) {
            let is_probable = |other: &&&Profile<'_>| {
                !matches!(candidates[0].sameness(other, false), Sameness::Different(_))
            };
            let mut owners: Vec<_> =
                candidates.iter().filter(is_probable).map(|profile| profile.object).collect();
            owners.dedup_by_key(|owner| (state[*owner].resource, state[*owner].key));
            self.add_shared(state, owners, false);
        }
    }

    /// Pairs the deposed objects that share only a global name with a current one elsewhere.
    fn add_probable_twins<'p, 'a: 'p>(
        &mut self,
        state: &State<'_>,
        by_name: &[Vec<&Profile<'a>>],
        all: impl Iterator<Item = &'p Profile<'a>>,
    ) {
        let owners: HashMap<_, _> = by_name.iter().map(|group| (&group[0].global_name, group)).collect();
        for deposed in all.filter(|profile| !state[profile.object].is_current()) {
            let is_it = |owner: &&&Profile<'a>| {
                Some(owner.object) != state.current(deposed.object)
                    && deposed.sameness(owner, false) == Sameness::Probable
            };
            if let Some(owner) = owners.get(&deposed.global_name).and_then(|group| group.iter().find(is_it)) {
                self.elsewhere
                    .entry(deposed.object)
                    .or_insert(Survivor { object: owner.object, proven: false });
            }
        }
    }

    fn add_shared(&mut self, state: &State<'_>, owners: Vec<ObjectId>, proven: bool) {
        if owners.len() > 1 {
            self.shared.push(Shared { on_purpose: is_shared_on_purpose(state, owners[0]), owners, proven });
        }
    }
}

/// Equal attributes imply an equal global name, so one key finds both kinds of proof.
fn proven_clusters<'p, 'a>(profiles: Vec<&'p Profile<'a>>) -> Vec<Vec<&'p Profile<'a>>> {
    let are_all_named =
        profiles.iter().all(|profile| profile.global_name.is_some() || profile.full_name().is_some());
    let proof = |profile: &&'p Profile<'a>| {
        let name = match (&profile.global_name, profile.full_name().filter(|_| are_all_named)) {
            (Some(name), _) => return (profile.provider(), name.to_string(), None),
            (None, Some(name)) => name,
            (None, None) => profile.content().to_owned(),
        };
        (profile.provider(), name, Some(shared_locators(profile)))
    };
    let split = |group: Vec<&'p Profile<'a>>| {
        let first = group[0];
        unseparated(group, |locator| locator == "arn" || first.outweighs_name(locator))
    };
    group_by(profiles, proof).into_iter().flat_map(split).collect()
}

/// The locators that a current and a deposed record of one object both have.
fn shared_locators<'p>(profile: &'p Profile<'_>) -> Vec<(&'p String, &'p String)> {
    profile.locators().iter().filter(|(name, _)| *name != "arn").collect()
}

/// Splits by each locating attribute that counts and has several values.
fn unseparated<'p, 'a>(
    profiles: Vec<&'p Profile<'a>>,
    counts: impl Fn(&str) -> bool,
) -> Vec<Vec<&'p Profile<'a>>> {
    if profiles.len() < 2 {
        return vec![profiles];
    }
    let (mut first_values, mut names) = (HashMap::default(), BTreeSet::new());
    for (name, value) in profiles.iter().flat_map(|profile| profile.locators()) {
        if *first_values.entry(name).or_insert(value) != value && counts(name) {
            names.insert(name);
        }
    }
    let mut groups = vec![profiles];
    for name in names {
        let split = groups.into_iter().flat_map(|group| {
            let mut values = group.iter().filter_map(|profile| profile.locators().get(name));
            let first = values.next();
            if values.all(|value| Some(value) == first) {
                vec![group]
            } else {
                group_by(group, |profile| profile.locators().get(name))
            }
        });
        groups = split.collect();
    }
    groups
}
