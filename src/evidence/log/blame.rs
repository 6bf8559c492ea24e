//! Finds the object and the step of each error. Engines name no address for a deposed or an undeclared
//! object, and before 0.15 only a block.

use std::mem::discriminant;

use foldhash::HashMap;

use super::{Diagnostic, Doings, Progress, Run, Step, Weight};
use crate::address::{InstanceAddress, ResourceAddress};
use crate::knowledge::providers;
use crate::pattern::pattern;

/// The addresses that an error may be about.
#[derive(Default)]
struct Suspects {
    all: Vec<InstanceAddress>,
    /// Those whose provisioners may have been running.
    provisioned: Vec<usize>,
    by_id: HashMap<String, Vec<usize>>,
    by_block: HashMap<ResourceAddress, Vec<usize>>,
}

pub fn assign(run: &mut Run) {
    let mut errors = std::mem::take(&mut run.errors);
    // An address is certain, and so takes its change before any guess can.
    errors.sort_by_key(|error| error.address.is_none());
    let (mut suspects, mut in_cluster) = (None, None);
    for error in &mut errors {
        if error.address.is_none() {
            error.address =
                suspects.get_or_insert_with(|| Suspects::of(run)).only_one(run, error).or_else(|| {
                    is_from_cluster(run, error)
                        .then(|| in_cluster.get_or_insert_with(|| first_in_cluster(run)).clone())?
                });
        }
        let doings = error.address.as_ref().and_then(|address| run.objects.get_mut(address));
        error.step = match doings.and_then(|doings| fail(doings, error)) {
            Some(step) => step,
            None if run.has_applied => Step::Apply,
            // A pasted error has only its own words.
            None if run.has_refreshed || error.step != Step::Plan => error.step.clone(),
            None if error.is_provisioners() => Step::Create,
            None => error.verb().unwrap_or_default(),
        };
    }
    run.errors = errors;
}

/// Before 0.15 the error of a refresh names no object, but one from Kubernetes shows where it came from.
fn is_from_cluster(run: &Run, error: &Diagnostic) -> bool {
    !run.has_applied
        && error.block.is_none()
        && pattern!(r"/api/v1/|/apis/|Kubernetes cluster").is_match(&error.text)
}

fn first_in_cluster(run: &Run) -> Option<InstanceAddress> {
    let mut refreshed = run.objects.keys();
    refreshed
        .find(|address| providers::server_kind(&address.resource.type_name) == Some("kubernetes"))
        .cloned()
}

/// Marks the change that the error ended.
fn fail(doings: &mut Doings, error: &Diagnostic) -> Option<Step> {
    let is_over = |progress: Progress| progress == Progress::Done;
    let deletions = doings.deletions.iter_mut().filter(|deletion| !is_over(deletion.progress));
    let deletion = deletions.min_by_key(|deletion| {
        let is_named =
            deletion.object.id.as_ref().is_some_and(|id| error.words().any(|word| id.matches(word)));
        (!is_named, deletion.progress == Progress::Failed)
    });
    let is_delete = matches!(error.step, Step::Delete(_)) || matches!(error.verb(), Some(Step::Delete(_)));
    let create = doings.create.as_mut().filter(|progress| !is_over(**progress));
    let update = doings.update.as_mut().filter(|progress| !is_over(**progress));
    let (progress, step) = match (
        create.map(|create| (create, Step::Create)).or(update.map(|update| (update, Step::Update))),
        deletion,
    ) {
        (Some(change), None) => change,
        (Some(change), Some(_)) if !is_delete => change,
        (_, deletion) => {
            deletion.map(|deletion| (&mut deletion.progress, Step::Delete(deletion.object.clone())))?
        }
    };
    *progress = Progress::Failed;
    Some(step)
}

impl Suspects {
    /// The changes that did not finish or, if there was no apply, the refreshed objects.
    fn of(run: &Run) -> Self {
        let mut suspects = Self::default();
        let is_suspect = |doings: &Doings| !run.has_applied || doings.changes().any(Progress::is_open);
        for (index, (address, doings)) in
            run.objects.iter().filter(|(_, doings)| is_suspect(doings)).enumerate()
        {
            suspects.all.push(address.clone());
            suspects.provisioned.extend(
                (is_deleting(doings) || doings.create == Some(Progress::Provisioning)).then_some(index),
            );
            suspects.by_block.entry(address.resource.local()).or_default().push(index);
            for id in doings.stored_ids() {
                let holders = suspects.by_id.entry(id.text.clone()).or_default();
                holders.extend(Some(index).filter(|index| holders.last() != Some(index)));
            }
        }
        suspects
    }

    fn only_one(&self, run: &Run, error: &Diagnostic) -> Option<InstanceAddress> {
        let only = |indexes: &Vec<usize>| (indexes.len() == 1).then(|| &self.all[indexes[0]]);
        let is_in_block = |address: &&InstanceAddress| {
            error.block.as_ref().is_none_or(|block| *block == address.resource.local())
        };
        // What the engine says of itself, as of its lock, is about no object.
        let is_general = error.clues.iter().any(|clue| clue.weight == Weight::Proof);
        let by_id = || error.words().filter_map(|word| only(self.by_id.get(word)?)).find(is_in_block);
        let by_block = || only(self.by_block.get(error.block.as_ref()?)?);
        let by_step = || match &*self.all {
            _ if error.is_provisioners() => only(&self.provisioned).filter(|_| error.block.is_none()),
            [address] if error.block.is_none() && fits_step(&run.objects[address], error) => Some(address),
            _ => None,
        };
        by_block().or_else(by_id).or_else(by_step).filter(|_| !is_general).cloned()
    }
}

/// Whether an error that names nothing is of the kind that an open change gives.
fn fits_step(doings: &Doings, error: &Diagnostic) -> bool {
    let is = |step: Step| error.verb().is_some_and(|verb| discriminant(&verb) == discriminant(&step));
    (doings.create.is_some_and(Progress::is_open) && is(Step::Create))
        || (doings.update.is_some_and(Progress::is_open) && is(Step::Update))
        || (is_deleting(doings) && error.clues.iter().all(|clue| clue.weight == Weight::Common))
}

fn is_deleting(doings: &Doings) -> bool {
    doings.deletions.iter().any(|deletion| deletion.progress.is_open())
}
