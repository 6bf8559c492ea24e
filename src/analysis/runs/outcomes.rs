//! The changes of a log that the state does not show.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{Records, may_recur};
use crate::address::InstanceAddress;
use crate::evidence::Log;
use crate::evidence::log::{Doings, LoggedId, Progress, Run, Step};
use crate::knowledge::providers;
use crate::state::ObjectId;

/// An object that a run created, and that the state has never had.
pub struct Unsaved<'l> {
    pub run: &'l Run,
    pub address: &'l InstanceAddress,
    pub id: Option<&'l LoggedId>,
    pub holder: Holder,
}

/// What the state has at that address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    None,
    /// The object that the run replaced, and that is gone.
    Gone(ObjectId),
    /// The object that the run was about to replace.
    Earlier(ObjectId),
    /// One that the run did not know.
    Other(ObjectId),
}

/// The record of an object that a run destroyed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Destroyed {
    pub object: ObjectId,
    /// Whether the run stored its state, and so left no such record.
    pub was_stored: bool,
}

/// A change of which the log has no end, and which the state does not show to be over.
pub struct Unfinished<'l> {
    pub address: &'l InstanceAddress,
    pub step: Step,
    pub was_provisioning: bool,
    /// The record that it changes. For a create, one that the run stored before its provisioners ran.
    pub object: Option<ObjectId>,
}

type Turn<'l> = (&'l Run, &'l Doings);

/// What each run did at each address, in order.
fn timelines(log: &Log) -> BTreeMap<&InstanceAddress, Vec<Turn<'_>>> {
    let mut timelines = BTreeMap::<_, Vec<_>>::new();
    for run in &log.runs {
        run.objects
            .iter()
            .for_each(|(address, doings)| timelines.entry(address).or_default().push((&**run, doings)));
    }
    timelines
}

/// What the runs after one did at its address.
#[derive(Default)]
struct Later<'l> {
    known: HashSet<&'l LoggedId>,
    /// What they made, or may have. None stands for an object without an id.
    made: HashSet<Option<&'l LoggedId>>,
    has_refreshed: bool,
    has_changed: bool,
    has_succeeded: bool,
}

impl<'l> Later<'l> {
    fn add(&mut self, (run, doings): Turn<'l>) {
        self.known.extend(doings.stored_ids().chain(&doings.created));
        self.made.extend(made(doings));
        self.has_refreshed |= !doings.refreshed.is_empty();
        self.has_changed |= doings.changes().next().is_some();
        self.has_succeeded |= run.has_succeeded;
    }
}

/// The id, if it has one, of what a create has made or may have.
fn made(doings: &Doings) -> impl Iterator<Item = Option<&LoggedId>> {
    doings.create.filter(|create| *create != Progress::Started).map(|_| doings.created.as_ref()).into_iter()
}

/// Each turn at each address, with what came after it.
fn turns<'l, T>(
    log: &'l Log,
    mut find: impl FnMut(&'l InstanceAddress, Turn<'l>, &Later<'l>) -> Vec<T>,
) -> Vec<T> {
    let mut found = Vec::new();
    for (address, mut timeline) in timelines(log) {
        let (mut later, mut by_turn) = (Later::default(), Vec::new());
        while let Some(turn) = timeline.pop() {
            by_turn.push(find(address, turn, &later));
            if !timeline.is_empty() {
                later.add(turn);
            }
        }
        found.extend(by_turn.into_iter().rev().flatten());
    }
    found
}

pub fn unsaved<'l>(log: &'l Log, records: &Records<'_>) -> Vec<Unsaved<'l>> {
    turns(log, |address, (run, doings), later| {
        let id = doings.created.as_ref();
        let is_known_later =
            id.map_or(later.has_refreshed || later.has_changed, |id| later.known.contains(id));
        let is_recorded = || {
            let is_tracked =
                id.map_or(records.current(address).is_some(), |id| records.find(run, address, id).is_some());
            is_tracked || records.once_held(address, id)
        };
        if doings.create != Some(Progress::Done) || is_known_later || is_recorded() {
            return Vec::new();
        }
        let is_destroyed =
            |object| doings.destroyed().any(|named| named.among(records.state, &[object]).is_some());
        let holder = match records.current(address) {
            None => Holder::None,
            Some(object)
                if is_destroyed(object) || (doings.is_lost && records.may_precede(object, run, doings)) =>
            {
                Holder::Gone(object)
            }
            Some(object) if records.may_precede(object, run, doings) => Holder::Earlier(object),
            // It was stored, and has been replaced since.
            Some(_) if run.has_saved => return Vec::new(),
            Some(object) => Holder::Other(object),
        };
        vec![Unsaved { run, address, id, holder }]
    })
}

pub fn destroyed(log: &Log, records: &Records<'_>) -> Vec<Destroyed> {
    let state = records.state;
    let mut found = turns(log, |address, (run, doings), later| {
        let is_back = |object: ObjectId| {
            let mut ids = made(doings).chain(later.made.iter().copied());
            may_recur(state, object)
                && (later.has_succeeded || ids.any(|id| id.is_none_or(|id| id.names(state, object))))
        };
        let listed = doings.destroyed().filter_map(|named| named.among(state, state.find(address)));
        listed
            .filter(|object| !is_back(*object))
            .map(|object| Destroyed { object, was_stored: run.has_saved })
            .collect()
    });
    found.sort();
    found.dedup_by_key(|destroyed| destroyed.object);
    found
}

pub fn unfinished<'l>(log: &'l Log, records: &Records<'_>) -> Vec<Unfinished<'l>> {
    let state = records.state;
    turns(log, |address, (run, doings), later| {
        if !doings.changes().any(Progress::is_open) || later.has_changed {
            return Vec::new();
        }
        let open = |step, object| Unfinished { address, step, was_provisioning: false, object };
        let current = records.current(address);
        let create = doings.create.filter(|create| create.is_open()).and_then(|create| {
            let was_provisioning = create == Progress::Provisioning;
            let stored = current.filter(|object| {
                !records.may_precede(*object, run, doings)
                    || (was_provisioning && doings.destroyed().next().is_some())
            });
            let is_unmarked = |object: ObjectId| {
                was_provisioning && !state[object].tainted && !is_successor(records, address, doings, object)
            };
            stored
                .is_none_or(is_unmarked)
                .then(|| Unfinished { was_provisioning, ..open(Step::Create, stored) })
        });
        // A later run that refreshed the object and succeeded had nothing left to do.
        let is_updating = doings.update.is_some_and(Progress::is_open) && !later.has_succeeded;
        let updated = current.filter(|object| {
            is_updating && doings.updated.as_ref().is_none_or(|id| id.names(state, *object))
        });
        let deleting = doings.deletions.iter().filter(|deletion| deletion.progress.is_open());
        let deletes = deleting.filter_map(|deletion| {
            Some(open(
                Step::Delete(deletion.object.clone()),
                Some(deletion.object.among(state, state.find(address))?),
            ))
        });
        create
            .into_iter()
            .chain(updated.map(|object| open(Step::Update, Some(object))))
            .chain(deletes)
            .collect()
    })
}

/// Whether a snapshot has the object that the run made, so that this one has replaced it.
fn is_successor(records: &Records<'_>, address: &InstanceAddress, doings: &Doings, object: ObjectId) -> bool {
    let own = records.state.id(object);
    let mut earlier = records.earlier(address).filter_map(|held| held.id.as_deref());
    // Without a refresh in the log, an older object cannot be told from the run's.
    let knows_predecessor = |id: &str| doings.stored_ids().any(|stored| stored.matches(id));
    earlier.any(|id| Some(id) != own.as_deref() && !providers::id_is_constant(id) && !knows_predecessor(id))
        && !records.state[object].create_before_destroy
}
