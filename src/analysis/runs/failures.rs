//! The errors of a log that neither a later run nor the state shows to be past.

use foldhash::{HashMap, HashSet};

use super::Records;
use crate::address::{Address, InstanceAddress, ModulePath, ResourceAddress};
use crate::evidence::log::{Diagnostic, Doings, Run, Step, Weight};
use crate::evidence::{Log, Plan};
use crate::state::{ObjectId, State};

pub struct Failure<'l> {
    pub run: &'l Run,
    pub error: &'l Diagnostic,
    /// A resource, if the error names only a block.
    pub address: Option<Address>,
    /// The record that it is about.
    pub object: Option<ObjectId>,
    /// The other resources that it names, if it has words that a rule knows.
    pub mentions: Vec<ResourceAddress>,
}

/// What the runs after one have got through.
#[derive(Default)]
struct Later<'l> {
    has_planned: bool,
    has_succeeded: bool,
    refreshed: HashSet<&'l InstanceAddress>,
    changed: HashSet<&'l InstanceAddress>,
    /// The summaries of their errors that name no object.
    said: HashSet<&'l str>,
    failed: HashSet<&'l InstanceAddress>,
}

pub fn failures<'l>(log: &'l Log, records: &Records<'_>, plan: Option<&Plan>) -> Vec<Failure<'l>> {
    let state = records.state;
    // A plan of the state as it is now has got through all that planning does.
    let mut later = Later { has_planned: plan.is_some_and(|plan| !plan.errored), ..Later::default() };
    let is_plan_whole = later.has_planned;
    let mut by_block = HashMap::<_, Vec<_>>::default();
    if log
        .runs
        .iter()
        .flat_map(|run| &run.errors)
        .any(|error| error.address.is_none() && error.block.is_some())
    {
        state.resources().for_each(|(resource, _)| {
            by_block.entry(state.names.address(resource).local()).or_default().push(resource)
        });
    }
    let mut found = Vec::new();
    let mut runs: Vec<_> = log.runs.iter().skip_while(|run| run.errors.is_empty()).collect();
    while let Some(run) = runs.pop() {
        let open = run
            .errors
            .iter()
            .filter(|error| run.is_rehearsal || !(is_plan_whole && error.step == Step::Plan))
            .filter(|error| !later.settles(run, error));
        // Each member of a large resource may have an error that names the same other one.
        let mut memberships = HashMap::default();
        found.extend(open.filter_map(|error| {
            let only_resource =
                error.block.as_ref().and_then(|block| match by_block.get(block).map(Vec::as_slice) {
                    Some([resource]) => Some(state.names.address(*resource)),
                    _ => None,
                });
            Some(Failure::of(run, error, only_resource, records))
                .filter(|failure| run.is_rehearsal || !failure.is_past(records, &mut memberships))
        }));
        if !runs.is_empty() {
            later.add(run);
        }
    }
    found
}

impl<'l> Later<'l> {
    fn add(&mut self, run: &'l Run) {
        self.has_planned |= run.has_planned || run.has_applied;
        self.has_succeeded |= run.has_succeeded;
        for (address, doings) in &run.objects {
            self.refreshed.extend(
                (!doings.refreshed.is_empty() && (run.has_planned || run.has_applied)).then_some(address),
            );
            self.changed.extend(doings.changes().next().map(|_| address));
        }
        for error in &run.errors {
            match &error.address {
                Some(address) => _ = self.failed.insert(address),
                None => _ = self.said.insert(&error.summary),
            }
        }
    }

    fn settles(&self, run: &Run, error: &Diagnostic) -> bool {
        let Some(address) = &error.address else {
            return self.said.contains(&*error.summary)
                || self.has_succeeded
                || (self.has_planned && error.step == Step::Plan);
        };
        // `-target` and `-refresh=false` go round an object, and prove nothing of it.
        let was_refreshed = run.objects.get(address).is_some_and(|doings| !doings.refreshed.is_empty());
        self.failed.contains(address)
            || match error.step {
                Step::Plan => self.has_planned && (!was_refreshed || self.refreshed.contains(address)),
                Step::Create => self.changed.contains(address),
                _ => {
                    self.changed.contains(address) || (self.has_succeeded && self.refreshed.contains(address))
                }
            }
    }
}

impl<'l> Failure<'l> {
    fn of(
        run: &'l Run,
        error: &'l Diagnostic,
        only_resource: Option<ResourceAddress>,
        records: &Records<'_>,
    ) -> Self {
        let state = records.state;
        let object = match &error.address {
            Some(address) => at_address(error, address, records).or_else(|| {
                // A run knows an object by the address that a `moved` block gives it.
                let mut ids = run.objects.get(address).filter(|_| error.step == Step::Plan)?.stored_ids();
                ids.find_map(|id| records.find(run, address, id))
            }),
            // The run has been searched for the id, but a pasted error has none.
            None if run.objects.is_empty() && error.step != Step::Create => by_id(error, records),
            None => None,
        };
        let block = || only_resource.or_else(|| error.block.clone()).map(Address::from);
        let address = error
            .address
            .clone()
            .or(object.map(|object| state.address(object)))
            .map(Address::from)
            .or_else(block);
        let module = address.as_ref().map_or_else(ModulePath::default, |address| address.module().clone());
        let is_known = |resource: &ResourceAddress| {
            let is_interned = |resource| state.names.find_resource(resource).is_some();
            (is_interned(resource) || is_interned(&resource.without_keys()))
                && address.as_ref().and_then(Address::resource) != Some(resource)
        };
        let mentioned =
            error.mentions.iter().filter(|_| error.clues.iter().any(|clue| clue.weight == Weight::Hint));
        let mentions =
            mentioned.map(|resource| resource.in_module(module.clone())).filter(is_known).collect();
        Self { run, error, address, object, mentions }
    }

    pub fn instance(&self) -> Option<&InstanceAddress> {
        if let Some(Address::Instance(instance)) = &self.address { Some(instance) } else { None }
    }

    pub fn doings(&self) -> Option<&'l Doings> {
        self.run.objects.get(self.instance()?)
    }

    /// Whether the state has changed since, where the error is about.
    fn is_past(&self, records: &Records<'_>, memberships: &mut HashMap<ResourceAddress, Membership>) -> bool {
        let has_changed = |resource: &ResourceAddress| {
            let compare = || Membership::of(resource, self.run, records.state);
            match memberships.entry(resource.clone()).or_insert_with(compare) {
                Membership::Same => false,
                Membership::Other => true,
                // Only some errors say that it was absent.
                Membership::Unseen => self.error.clues.iter().any(|clue| clue.rule == "dangling-dependency"),
            }
        };
        if self.error.clues.iter().any(|clue| clue.weight == Weight::Proof)
            || self.mentions.iter().any(has_changed)
        {
            return true;
        }
        let (state, Some(address)) = (records.state, self.instance()) else { return false };
        let stored: Vec<_> = self.doings().into_iter().flat_map(Doings::stored_ids).collect();
        let is_as_it_was =
            |object: ObjectId| stored.is_empty() || stored.iter().any(|id| id.names(state, object));
        match (&self.error.step, self.object) {
            (Step::Create, object) => object.is_some_and(|object| {
                !state[object].tainted
                    && !self.doings().is_some_and(|doings| records.may_precede(object, self.run, doings))
            }),
            (Step::Update | Step::Delete(_), None) => true,
            (_, None) => !stored.is_empty() || records.once_held(address, None),
            (_, Some(object)) => !is_as_it_was(object),
        }
    }
}

/// How the members of a resource compare with those that a run had.
#[derive(Clone, Copy)]
enum Membership {
    Same,
    Other,
    /// It has some, and the run refreshed none.
    Unseen,
}

impl Membership {
    fn of(resource: &ResourceAddress, run: &Run, state: &State<'_>) -> Self {
        let now = state.names.find_resource(resource).map_or(&[][..], |resource| state.instances(resource));
        let start = resource.instance(Default::default());
        let seen = run.objects.range(start..).take_while(|(address, _)| address.resource == *resource);
        let seen: Vec<_> = seen.filter(|(_, doings)| !doings.refreshed.is_empty()).collect();
        if seen.is_empty() {
            return if now.is_empty() { Self::Same } else { Self::Unseen };
        }
        let is_unchanged = |doings: &Doings| doings.changes().next().is_none();
        let differs = seen.iter().all(|(_, doings)| is_unchanged(doings))
            && (now.iter().filter(|object| state[**object].is_current()).count() != seen.len()
                || seen.iter().any(|(address, doings)| {
                    doings.refreshed.iter().any(|named| named.among(state, state.find(address)).is_none())
                }));
        if differs { Self::Other } else { Self::Same }
    }
}

/// An error's address has no deposed key, so its text must tell which object there it is about.
fn at_address(error: &Diagnostic, address: &InstanceAddress, records: &Records<'_>) -> Option<ObjectId> {
    let (state, there) = (records.state, records.state.find(address));
    let is_named = |object: &ObjectId| state.id(*object).is_some_and(|id| error.has_word(&id));
    let named = || there.iter().copied().find(is_named);
    match &error.step {
        Step::Delete(object) if object.id.is_some() => object.among(state, there),
        Step::Delete(object) if object.is_deposed => {
            let deposed: Vec<_> =
                there.iter().copied().filter(|object| !state[*object].is_current()).collect();
            deposed.iter().copied().find(is_named).or(deposed.first().copied())
        }
        Step::Create | Step::Update => records.current(address),
        _ => named().or(there.first().copied()),
    }
}

fn by_id(error: &Diagnostic, records: &Records<'_>) -> Option<ObjectId> {
    let state = records.state;
    // Any word of any error could be a name, so only a provider's "deleting KIND (ID)" counts.
    let words = error.words().take_while(|_| error.block.is_some() || error.names_step());
    words.map(|word| records.with_id(word)).find_map(|objects| {
        let is_in_block = |object: &ObjectId| {
            error.block.as_ref().is_none_or(|block| *block == state.resource_address(*object).local())
        };
        let (deposed, current): (Vec<_>, Vec<_>) =
            objects.iter().copied().filter(is_in_block).partition(|object| !state[*object].is_current());
        match (&*deposed, &*current) {
            ([only], _) | ([], [only]) => Some(*only),
            _ => None,
        }
    })
}
