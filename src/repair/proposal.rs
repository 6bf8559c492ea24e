//! What a repair starts from, and a repair that is not yet written.

use anyhow::{Context, Result};

use super::Hunk;
use crate::analysis::secrets::Secrets;
use crate::buffer::Buffer;
use crate::edit::Guard;
use crate::evidence::Revision;
use crate::evidence::live::Rehearsed;
use crate::finding::Finding;
use crate::rules::Subject;
use crate::state::{Document, State};

pub struct Case<'c, 'r> {
    pub revision: &'r Revision,
    /// That revision, as a state with its evidence.
    pub subject: &'c Subject<'c>,
    pub findings: &'c [Finding],
    /// A finding that the user ignores is never repaired automatically.
    pub is_reported: &'c dyn Fn(&Finding) -> bool,
    /// Gives the FILE of `--adopt` or `--restore`, or the backup that a rescue needs.
    pub snapshot: &'c dyn Fn(&str) -> Result<SnapshotFile>,
    /// A lineage that no state has.
    pub unused_lineage: &'c str,
}

pub struct SnapshotFile {
    pub bytes: Buffer,
    /// Whether tfdoctor made it of this state. Only such a file is adopted even if it is damaged.
    pub own_backup: bool,
}

pub struct Proposal<'r> {
    /// It may be written only over this.
    pub from: &'r Revision,
    pub write: Write,
    pub after: Summary,
    pub log: Log,
    /// What `--adopt` of the backup will need besides the serial. None if that is no state to want back.
    pub undo: Option<Vec<Guard>>,
}

pub enum Write {
    Nothing,
    /// The state stays, and the backend's checksum is made to agree with it.
    Checksum,
    State(Buffer),
}

/// The state after the repair.
#[derive(Clone)]
pub struct Summary {
    pub serial: Option<u64>,
    pub lineage: Option<String>,
    pub objects: usize,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Default)]
pub struct Log {
    pub steps: Vec<Step>,
    /// The objects that the state no longer tracks.
    pub untracked: Vec<Untracked>,
    /// Whether those belong to a lineage that the state gives up, and so to another state.
    pub leaves_lineage: bool,
    pub hunks: Vec<Hunk>,
    pub remarks: Vec<String>,
    pub rehearsed: Option<Rehearsed>,
}

#[derive(Clone)]
pub struct Step {
    /// The rule whose automatic repair this is; None for what was asked for.
    pub rule: Option<&'static str>,
    pub address: Option<String>,
    /// With any secret masked.
    pub args: Vec<String>,
    pub reason: String,
}

#[derive(Clone)]
pub struct Untracked {
    pub label: String,
    /// In quotes, or masked.
    pub id: Option<String>,
}

impl<'r> Proposal<'r> {
    /// Leaves the state as it is.
    pub fn nothing(case: &Case<'_, 'r>) -> Self {
        let after = Summary::of(case.subject.state, case.findings.to_vec());
        Self { from: case.revision, write: Write::Nothing, after, log: Log::default(), undo: None }
    }

    /// The same result, to be written over something else.
    pub fn onto(self, other: &Revision) -> Proposal<'_> {
        let bytes =
            if let Write::State(bytes) = self.write { bytes } else { self.from.bytes.to_vec().into() };
        let write = if *bytes == *other.bytes { Write::Nothing } else { Write::State(bytes) };
        Proposal { from: other, write, after: self.after, log: self.log, undo: None }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        if let Write::State(bytes) = &self.write { Some(bytes) } else { None }
    }
}

impl Summary {
    pub(super) fn of(state: &State<'_>, findings: Vec<Finding>) -> Self {
        let header = &state.header;
        Self {
            serial: header.serial,
            lineage: header.lineage.clone(),
            objects: state.objects.len(),
            findings,
        }
    }
}

impl Step {
    pub(super) fn asked(
        args: impl IntoIterator<Item = impl Into<String>>,
        reason: impl Into<String>,
    ) -> Self {
        Self {
            rule: None,
            address: None,
            args: args.into_iter().map(Into::into).collect(),
            reason: reason.into(),
        }
    }

    pub(super) fn automatic(finding: &Finding) -> Self {
        let summary = finding.automatic_repair().map_or("", |(remedy, _)| &remedy.summary);
        let reason = format!("{} {summary}", finding.message);
        Self { rule: Some(finding.rule), address: finding.label(), args: Vec::new(), reason }
    }
}

impl<'c> Case<'c, '_> {
    /// Reads new bytes back as a state.
    pub fn read_back<'n>(document: &'n Document<'n>) -> Result<State<'n>> {
        State::read(document).context("the edits would leave no state")
    }

    /// A new state, with the evidence that still holds for it.
    pub fn subject_for<'n>(&self, state: &'n State<'n>, secrets: &Secrets<'n>) -> Subject<'n>
    where
        'c: 'n,
    {
        Subject::with_secrets(state, self.subject.evidence.after_write(), secrets.for_state(state))
            .under(self.subject.policy)
            .replacing(self.subject.state)
    }
}
