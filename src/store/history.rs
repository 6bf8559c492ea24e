//! Reads those copies of a state that a rule could need.

use std::cmp::Reverse;
use std::path::Path;

use super::copies::{LocalCopy, local_copies};
use super::versions::Versions;
use super::{Source, backup, encryption};
use crate::analysis::dependencies::Targets;
use crate::analysis::dropping::{Awaited, Search};
use crate::evidence::{
    Configuration, Dropped, HEADER_SIZE, History, Origin, Plan, Snapshot, Storage, Unreadable,
};
use crate::files;
use crate::state::{Damage, Document, State};

/// How many copies are read for a state that is damaged or has no objects.
const READ_FOR_RECOVERY: usize = 10;

/// How many are searched for the target of a dangling edge, which healthy states have too.
const READ_FOR_TARGETS: usize = 2;

/// How many are read after a failed run: enough to see what it changed, and a repair since.
const READ_AFTER_FAILURE: usize = 3;

/// What is known of a state before its copies are read.
#[derive(Clone, Copy)]
pub struct Inquiry<'i> {
    pub state: &'i State<'i>,
    pub storage: &'i Storage,
    pub configuration: Option<&'i Configuration>,
    pub plan: Option<&'i Plan>,
    /// After a failed run, the latest copies are kept whole.
    pub has_failed: bool,
    pub has_unsaved_snapshot: bool,
}

impl Inquiry<'_> {
    /// How many of the latest copies a rule could need.
    fn wanted(&self) -> usize {
        let state = self.state;
        let wanted = if state.damage.is_some() || state.managed().next().is_none() {
            READ_FOR_RECOVERY
        } else if Targets::of(state).any_dangling(state) {
            READ_FOR_TARGETS
        } else {
            0
        };
        if self.has_failed || self.has_unsaved_snapshot { wanted.max(READ_AFTER_FAILURE) } else { wanted }
    }

    fn search(&self) -> Option<Search> {
        let has_objects = self.state.damage.is_none() && self.state.managed().next().is_some();
        let configuration = self.configuration.filter(|_| has_objects)?;
        Search::new(self.state, Awaited::of(self.state, configuration, self.plan))
    }
}

/// None for a source that has no place for copies.
pub fn history(source: &Source, inquiry: Inquiry<'_>) -> Option<History> {
    let home = source.home.as_ref()?;
    let copies = source.directory.as_ref().map(|directory| local_copies(source, directory, home));
    let (errored, backups): (Vec<_>, Vec<_>) =
        copies.into_iter().flatten().partition(|copy| copy.origin == Origin::Errored);
    let mut history = History {
        has_copies: !errored.is_empty() || !backups.is_empty(),
        is_of_local_state: source.file.is_some(),
        ..History::default()
    };
    if let Some((directory, reason)) =
        source.directory.as_ref().and_then(|directory| Some((directory, directory.why_unlisted()?)))
    {
        history.unreadable.push(unreadable(&files::argument(&directory.path), Origin::Older, reason));
    }

    errored.iter().for_each(|copy| add_file(&mut history, source, copy, false));
    // The latest copies show whether `errored.tfstate` holds objects that were removed on purpose.
    let inquiry = Inquiry { has_unsaved_snapshot: !errored.is_empty(), ..inquiry };
    match Versions::list(&*source.backend, inquiry.storage) {
        Some(Ok(versions)) => add_versions(&mut history, source, &versions, inquiry),
        Some(Err(error)) => {
            history.unreadable.push(unreadable("the list of versions", Origin::Older, error.root_cause()));
        }
        None => {}
    }

    let wanted = if backups.is_empty() { 0 } else { inquiry.wanted() };
    for (rank, copy) in backups.iter().enumerate() {
        if rank < wanted || (copy.origin == Origin::LastRun && !plainly_precedes(&copy.path, inquiry.state)) {
            add_file(&mut history, source, copy, inquiry.has_failed);
        } else {
            tracing::debug!("{} was not read whole: no rule needs it", copy.path.display());
        }
    }
    if source.file.is_some() {
        search_backups(&mut history, source, backups, inquiry);
    }
    Some(history)
}

fn add_versions(history: &mut History, source: &Source, versions: &Versions<'_>, inquiry: Inquiry<'_>) {
    versions.examine(inquiry.state, inquiry.storage, history);
    let wanted = if versions.earlier().is_empty() { 0 } else { inquiry.wanted() };
    let is_empty = inquiry.state.damage.is_none() && inquiry.state.managed().next().is_none();
    for version in versions.earlier().iter().take(wanted) {
        add(history, source, Origin::Older, &version.name, inquiry.has_failed);
        // A bucket is full of states that were destroyed or deleted, and one version tells which.
        let is_telling = history.snapshots.last().is_some_and(|last| {
            last.name == version.name
                && (history.deletion.is_some() || (is_empty && !last.objects.is_empty()))
        });
        if is_telling && !inquiry.has_failed {
            break;
        }
    }
    if history.rupture.is_none()
        && let Some(search) = inquiry.search()
    {
        versions.search(inquiry.state, search, history);
    }
    for reason in versions.list_read_errors() {
        history.unreadable.push(unreadable("some earlier versions", Origin::Older, reason));
    }
}

/// Only a `state` command's backup tells that an object was taken out by hand, and only if no later copy has it.
fn search_backups(history: &mut History, source: &Source, mut backups: Vec<LocalCopy>, inquiry: Inquiry<'_>) {
    backups.sort_by_key(|copy| Reverse(copy.modified));
    backups.truncate(READ_FOR_RECOVERY);
    let Some(oldest) = backups.iter().rposition(|copy| copy.by_state_command) else { return };
    let Some(mut search) = inquiry.search() else { return };
    for copy in &backups[..=oldest] {
        let mut read = History::default();
        add_file(&mut read, source, copy, false);
        let Some(snapshot) = read.snapshots.pop() else { continue };
        if snapshot.objects.is_empty() || snapshot.lineage != inquiry.state.header.lineage {
            return;
        }
        let dropped = search.last_held_by(snapshot).filter(|_| copy.by_state_command);
        history.dropped.extend(dropped.map(|snapshot| Dropped { snapshot, event: None }));
    }
}

fn unreadable(name: &str, origin: Origin, reason: impl ToString) -> Unreadable {
    Unreadable { name: name.to_owned(), origin, reason: reason.to_string(), remains: None }
}

fn add_file(history: &mut History, source: &Source, copy: &LocalCopy, is_whole: bool) {
    let (origin, path) = (copy.origin, &copy.path);
    match files::open_found(path) {
        Ok(_) => add(history, source, origin, &files::argument(path), is_whole),
        Err(error) => history.unreadable.push(unreadable(&files::argument(path), origin, error)),
    }
}

fn add(history: &mut History, source: &Source, origin: Origin, name: &str, is_whole: bool) {
    history.has_copies = true;
    let bytes = match source.backend.fetch(name) {
        Ok(bytes) => bytes,
        Err(error) => return history.unreadable.push(unreadable(name, origin, error.root_cause())),
    };
    let document = Document::decode(&bytes);
    let copy = match State::read(&document) {
        Ok(copy) => copy,
        Err(kind) => return history.unreadable.push(unreadable(name, origin, kind)),
    };
    let mut snapshot = Snapshot::of(name.to_owned(), origin, &copy);
    if is_whole {
        snapshot.keep_records(&copy);
    }
    let reason = match copy.damage {
        None if copy.usable_serial().is_some() => return history.snapshots.push(snapshot),
        // A repair backs up the damage too, and an engine backs up a state that is still empty.
        _ if is_own_backup(source, name) => {
            return tracing::debug!("{name} is the backup of a damaged state");
        }
        Some(Damage::Empty) if origin != Origin::Errored => return tracing::debug!("{name} is empty"),
        None => "its serial is unreadable",
        Some(Damage::Empty) => "it is empty",
        Some(Damage::Truncated) => "it is cut off",
        Some(_) => "it is not valid JSON",
    };
    history.unreadable.push(Unreadable { remains: Some(snapshot), ..unreadable(name, origin, reason) });
}

/// Whether both ends of a backup show it to be an earlier form of the state, as it should be.
fn plainly_precedes(backup: &Path, state: &State<'_>) -> bool {
    let head = files::head(backup, HEADER_SIZE);
    let is_earlier = State::read(&Document::decode(&head)).map_or_else(
        |_| encryption::is_envelope(&head),
        |backup| {
            backup.header.serial.is_some()
                && backup.header.lineage == state.header.lineage
                && backup.header.serial <= state.header.serial
        },
    );
    is_earlier && files::tail(backup, HEADER_SIZE).trim_ascii_end().ends_with(b"}")
}

pub(super) fn is_own_backup(source: &Source, name: &str) -> bool {
    let name = files::file_name(name.as_ref());
    source.home.as_ref().is_some_and(|home| backup::number(&files::file_name(home), &name).is_some())
}
