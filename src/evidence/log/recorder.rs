//! Folds the events of one channel into runs. Nothing but the order of its phases shows where a run ends.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::event::{Change, Event, Happening};
use super::{Deletion, Diagnostic, Doings, Named, Progress, Run, Step, Weight, blame};
use crate::address::InstanceAddress;
use crate::pattern::pattern;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// Nothing of an engine has been seen.
    #[default]
    None,
    Starting,
    Refreshing,
    Planned,
    Applying,
    Ended,
}

#[derive(Default)]
pub struct Recorder {
    run: Run,
    phase: Phase,
    errors: BTreeSet<Diagnostic>,
    /// How many deletes have finished at each address. The line does not say of which object.
    deleted: HashMap<InstanceAddress, usize>,
    imported: Vec<InstanceAddress>,
}

impl Recorder {
    /// Gives the run before, if the event starts another.
    pub fn record(&mut self, event: Event) -> Option<Run> {
        if matches!(&event, Event::Error(error) if !self.is_engines(error)) {
            return None;
        }
        let ended = self.starts_run(&event).then(|| self.finish()).flatten();
        let phase = match event {
            Event::Began => Phase::Starting,
            Event::Engine { opentofu, version } => {
                (self.run.is_opentofus, self.run.version) = (opentofu, version.or(self.run.version));
                Phase::Starting
            }
            Event::Planned => {
                self.run.has_planned = true;
                Phase::Planned
            }
            Event::Succeeded => {
                self.run.has_succeeded = true;
                Phase::Ended
            }
            Event::Object(address, happening) => self.record_object(address, happening),
            Event::Error(error) => {
                self.errors.insert(*error);
                Phase::Ended
            }
            Event::Dump(dump) => {
                self.run.dump = Some(dump);
                Phase::None
            }
        };
        self.phase = self.phase.max(phase);
        ended
    }

    /// Other programs of a CI job print `Error:` too, and wrappers report the engine's exit code.
    fn is_engines(&self, error: &Diagnostic) -> bool {
        let is_within_run = self.phase > Phase::None && !self.run.has_succeeded;
        !super::diagnostic::is_exit_report(&error.summary)
            && (error.is_engines
                || is_within_run
                || error.clues.iter().any(|clue| clue.weight > Weight::Common))
    }

    fn starts_run(&self, event: &Event) -> bool {
        match event {
            // The apply of a saved plan has only that plan's refresh to show whose it is.
            Event::Began => self.phase > Phase::Starting && self.phase != Phase::Planned,
            Event::Planned => self.phase > Phase::Planned,
            Event::Object(_, Happening::Refreshing(_) | Happening::Importing) => {
                self.phase > Phase::Refreshing
            }
            Event::Object(address, Happening::Started(change, _)) => {
                let doings = self.run.objects.get(address);
                let is_repeated = doings.is_some_and(|doings| match change {
                    Change::Create => doings.create.is_some(),
                    Change::Update => doings.update.is_some(),
                    Change::Delete => false,
                });
                self.phase == Phase::Ended || is_repeated
            }
            Event::Error(error) => {
                self.run.has_succeeded
                    || (self.run.has_applied && error.summary.contains("acquiring the state lock"))
            }
            Event::Succeeded => self.phase == Phase::Ended,
            _ => false,
        }
    }

    fn record_object(&mut self, address: InstanceAddress, happening: Happening) -> Phase {
        if let Happening::Wanted = happening {
            self.run.objects.entry(address).and_modify(|doings| doings.is_lost = true);
            return Phase::None;
        }
        if let Happening::Importing = happening {
            self.imported.push(address);
            return Phase::Starting;
        }
        if let Happening::Finished(Change::Delete, _) = happening {
            *self.deleted.entry(address.clone()).or_default() += 1;
        }
        let doings = self.run.objects.entry(address).or_default();
        match happening {
            Happening::Refreshing(named) => {
                doings.refreshed.extend(Some(named).filter(|named| !doings.refreshed.contains(named)));
                self.run.has_refreshed = true;
                return Phase::Refreshing;
            }
            Happening::Started(change, named) => start(doings, change, named),
            Happening::Continuing(Change::Delete) | Happening::Finished(Change::Delete, _)
                if !doings.deletions.is_empty() => {}
            Happening::Continuing(change) | Happening::Finished(change @ Change::Delete, _) => {
                start(doings, change, Named::default())
            }
            // A provisioner can also run before a delete.
            Happening::Provisioning if doings.create.is_none() && !doings.deletions.is_empty() => {}
            Happening::Provisioning if doings.create != Some(Progress::Done) => {
                doings.create = Some(Progress::Provisioning)
            }
            Happening::Finished(Change::Create, id) => {
                (doings.create, doings.created) = (Some(Progress::Done), id)
            }
            Happening::Finished(Change::Update, _) => doings.update = Some(Progress::Done),
            Happening::Provisioning | Happening::Wanted | Happening::Importing => {}
        }
        self.run.has_applied = true;
        Phase::Applying
    }

    /// None if it has seen nothing of an engine.
    pub fn finish(&mut self) -> Option<Run> {
        let Self { mut run, phase, errors, deleted, imported } = std::mem::take(self);
        (self.run.version, self.run.is_opentofus) = (run.version, run.is_opentofus);
        for address in imported {
            run.objects
                .entry(address)
                .and_modify(|doings| (doings.refreshed, doings.updated) = Default::default());
        }
        run.errors = errors.into_iter().collect();
        end_deletions(&mut run, &deleted);
        blame::assign(&mut run);
        end_deletions(&mut run, &deleted);

        run.has_planned &= run.errors.iter().all(|error| error.step != Step::Plan);
        // Errors are printed after the state is stored, unless they are about that.
        let is_about_saving = |error: &Diagnostic| {
            error.address.is_none() && pattern!(r"(?i)state|cancell?ed").is_match(&error.summary)
        };
        let is_orderly =
            run.errors.iter().any(|error| error.is_engines) && !run.errors.iter().any(is_about_saving);
        let has_open_change = run.objects.values().flat_map(Doings::changes).any(Progress::is_open);
        run.has_saved = (run.has_succeeded || is_orderly) && !has_open_change;
        // `state pull` prints a state too.
        run.dump.take_if(|_| !run.errors.iter().any(|error| error.summary.starts_with("Failed to")));
        (phase > Phase::None).then_some(run)
    }
}

fn start(doings: &mut Doings, change: Change, object: Named) {
    match change {
        Change::Create => _ = doings.create.get_or_insert(Progress::Started),
        Change::Update => {
            doings.update.get_or_insert(Progress::Started);
            doings.updated = object.id.or(doings.updated.take());
        }
        Change::Delete => doings.deletions.push(Deletion {
            object,
            progress: Progress::Started,
            follows_create: doings.create == Some(Progress::Done),
        }),
    }
}

/// The deletes at an address are done once as many have finished as have not failed. Engines lose the
/// last line of one that runs beside another, so success tells too.
fn end_deletions(run: &mut Run, deleted: &HashMap<InstanceAddress, usize>) {
    for (address, doings) in run.objects.iter_mut().filter(|(_, doings)| !doings.deletions.is_empty()) {
        let unfailed: Vec<_> =
            doings.deletions.iter_mut().filter(|deletion| deletion.progress != Progress::Failed).collect();
        if deleted.get(address).is_some_and(|finished| run.has_succeeded || *finished >= unfailed.len()) {
            unfailed.into_iter().for_each(|deletion| deletion.progress = Progress::Done);
        }
    }
}
