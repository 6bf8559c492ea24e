//! Writes a proposal: lock, compare, back up, write, verify. Every backend is written through here.

use anyhow::{Result, anyhow};

use crate::analysis::compare;
use crate::engine::interrupt::{self, Deferral};
use crate::evidence::Revision;
use crate::repair::{Proposal, Write};
use crate::state::{Document, State};
use crate::store::{Backend, Backups, Locked, WriteError};

/// The fields of a record that every engine's rendering keeps.
const RENDERED_FIELDS: [&str; 3] = ["(dependencies)", "(schema_version)", "(create_before_destroy)"];

pub struct Receipt {
    pub outcome: Outcome,
    pub backup: Option<String>,
    /// What else the user must know, such as a lock that stays.
    pub remarks: Vec<String>,
}

#[derive(Debug)]
pub enum Outcome {
    /// There was nothing to write.
    Unchanged,
    /// With the serial and the lineage that are stored, which an engine may have changed.
    Written {
        serial: Option<u64>,
        lineage: Option<String>,
    },
    NotWritten(WriteError),
    Unknown(WriteError),
}

pub fn commit(proposal: &Proposal<'_>, backend: &dyn Backend, backups: &dyn Backups) -> Receipt {
    let mut attempt = Attempt { proposal, backup: None, remarks: Vec::new() };
    let outcome = match proposal.write {
        Write::Nothing => Outcome::Unchanged,
        _ => attempt.run(backend, backups).unwrap_or_else(Outcome::NotWritten),
    };
    Receipt { outcome, backup: attempt.backup, remarks: attempt.remarks }
}

struct Attempt<'a> {
    proposal: &'a Proposal<'a>,
    backup: Option<String>,
    remarks: Vec<String>,
}

/// What a look after the write shows.
enum Found {
    New { serial: Option<u64>, lineage: Option<String> },
    Old,
    Other,
}

impl Attempt<'_> {
    /// An error means that nothing was written.
    fn run(&mut self, backend: &dyn Backend, backups: &dyn Backups) -> Result<Outcome, WriteError> {
        let from = self.proposal.from;
        let _deferral = Deferral::begin().map_err(|error| WriteError::Refused(error.into()))?;
        let needs_backup = self.proposal.bytes().is_some() && !from.storage.absent;
        // Sealing takes seconds, which must not lie between the comparison and the write.
        let sealed =
            if needs_backup { backend.seal(&from.bytes).map_err(WriteError::Refused)? } else { None };
        ensure_not_interrupted()?;
        let mut locked = backend.lock()?;
        let outcome = self.while_locked(
            &mut *locked,
            backups,
            needs_backup.then(|| sealed.as_deref().unwrap_or(&from.bytes)),
        );
        self.remarks.extend(locked.unlock().err().map(|error| format!("{error:#}")));
        outcome
    }

    fn while_locked(
        &mut self,
        locked: &mut dyn Locked,
        backups: &dyn Backups,
        to_keep: Option<&[u8]>,
    ) -> Result<Outcome, WriteError> {
        let from = self.proposal.from;
        let is_unmoved = |locked: &mut dyn Locked| -> Result<bool> {
            Ok((!from.storage.absent && locked.is_known_to_hold(&from.bytes)?)
                || is_same_revision(from, &locked.read()?))
        };
        if !is_unmoved(locked).map_err(WriteError::Refused)? {
            return Err(WriteError::Conflict);
        }
        self.backup = to_keep.map(|bytes| backups.keep(bytes)).transpose().map_err(WriteError::Refused)?;
        ensure_not_interrupted()?;
        let Some(new) = self.proposal.bytes() else {
            return Ok(match locked.put_checksum(from) {
                Ok(()) => Outcome::Written { serial: None, lineage: None },
                Err(error @ WriteError::Unanswered(_)) => Outcome::Unknown(error),
                Err(error) => Outcome::NotWritten(error),
            });
        };

        let failure = match locked.put(from, new) {
            Ok(remarks) => {
                self.remarks.extend(remarks);
                None
            }
            Err(error @ (WriteError::Failed(_) | WriteError::Unanswered(_))) => Some(error),
            Err(error) => return Err(error),
        };
        // Whoever pressed Ctrl-C still needs to know how it ended.
        interrupt::dismiss();
        Ok(match (self.look(locked, new, failure.is_none()), failure) {
            (Ok(Found::New { serial, lineage }), failure) => {
                self.remarks.extend(failure.map(|error| format!("The write landed, although {error}.")));
                Outcome::Written { serial, lineage }
            }
            (Ok(Found::Old), Some(error @ WriteError::Failed(_))) => Outcome::NotWritten(error),
            (Ok(Found::Old), Some(error)) => {
                self.remarks.push(
                    "Just now the backend still held the old state, but a request may be under way."
                        .to_owned(),
                );
                Outcome::Unknown(error)
            }
            (_, Some(error)) => Outcome::Unknown(error),
            (Ok(Found::Old), None) => {
                Outcome::Unknown(WriteError::Unverified(anyhow!("the backend still gives the old state")))
            }
            (Ok(Found::Other), None) => Outcome::Unknown(WriteError::Unverified(anyhow!(
                "what is stored now differs from it; another run may have followed"
            ))),
            (Err(error), None) => Outcome::Unknown(WriteError::Unverified(error)),
        })
    }

    fn look(&self, locked: &mut dyn Locked, new: &[u8], was_accepted: bool) -> Result<Found> {
        let (from, after) = (self.proposal.from, &self.proposal.after);
        if locked.is_known_to_hold(new)? {
            return Ok(Found::New { serial: after.serial, lineage: after.lineage.clone() });
        }
        let now = locked.read()?;
        if !now.storage.is_rendering {
            let is_old = now.storage.absent == from.storage.absent && *now.bytes == *from.bytes;
            return Ok(match *now.bytes == *new {
                true => Found::New { serial: after.serial, lineage: after.lineage.clone() },
                false if is_old => Found::Old,
                false => Found::Other,
            });
        }
        let documents = [Document::decode(new), Document::decode(&now.bytes)];
        let (sent, stored) = (State::read(&documents[0])?, State::read(&documents[1])?);
        let is_sent = (from.storage.absent || sent.header.lineage == stored.header.lineage)
            && compare::is_same(&sent, &stored, |path| RENDERED_FIELDS.contains(&path));
        // An edit that the rendering does not show leaves only the serial to go by.
        Ok(match is_same_revision(from, &now) {
            true if !(is_sent && was_accepted) => Found::Old,
            _ if is_sent => {
                Found::New { serial: stored.header.serial, lineage: stored.header.lineage.clone() }
            }
            _ => Found::Other,
        })
    }
}

fn ensure_not_interrupted() -> Result<(), WriteError> {
    if interrupt::is_requested() { Err(WriteError::Interrupted) } else { Ok(()) }
}

fn is_same_revision(a: &Revision, b: &Revision) -> bool {
    // Two renderings of one state may order its check results differently.
    let is_same_state = || {
        let documents = [Document::decode(&a.bytes), Document::decode(&b.bytes)];
        let [Ok(a), Ok(b)] = documents.each_ref().map(State::read) else { return false };
        (a.header.serial, &a.header.lineage) == (b.header.serial, &b.header.lineage)
            && compare::is_same(&a, &b, |_| true)
    };
    (a.storage.absent, &a.storage.checksum_mismatch) == (b.storage.absent, &b.storage.checksum_mismatch)
        && (*a.bytes == *b.bytes || (a.storage.is_rendering && is_same_state()))
}
