//! From a request to a proposal.

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;

use super::rounds::Rounds;
use super::whole::{self, Replacement};
use super::{Case, Log, Proposal, Step, Summary, Write};
use crate::edit::{Base, Edit, Guard, Material, Mend, Request, Source, Work};
use crate::evidence::{Origin, Snapshot, Storage};
use crate::rules;
use crate::state::{Damage, Document, State};

pub fn propose<'r>(case: &Case<'_, 'r>, request: &Request) -> Result<Proposal<'r>> {
    let (state, storage) = (case.subject.state, &case.revision.storage);
    request.guards.iter().try_for_each(|guard| ensure_holds(guard, state))?;
    let accepts_stored = request.guards.contains(&Guard::AcceptStored);
    match &storage.checksum_mismatch {
        None => ensure!(!accepts_stored, "--update-digest: no digest disagrees with this state"),
        Some(mismatch) => ensure!(
            accepts_stored || request.is_plain(),
            "the digest in {} does not match, and a write replaces it; add --update-digest",
            mismatch.kept_in
        ),
    }

    let mut log = Log::default();
    let replacement = match &request.work {
        Work::Adopt(name) => whole::adopt(case, request, name, &mut log)?,
        Work::Edit { .. } if request.is_plain() && storage.checksum_mismatch.is_some() && !accepts_stored => {
            None
        }
        Work::Edit { .. } if request.is_plain() && state.damage.is_some() => rescue(case, request, &mut log)?,
        Work::Edit { base, edits } => edit(case, request, *base, edits, &mut log)?,
    };
    if let Some(mismatch) = storage.checksum_mismatch.as_ref().filter(|_| accepts_stored) {
        log.steps.push(Step::asked(
            Guard::AcceptStored.args(),
            format!("Records the state's digest in {}.", mismatch.kept_in),
        ));
    }
    let (write, after) = match replacement {
        Some(Replacement { bytes, after }) => (Write::State(bytes), after),
        None if accepts_stored => {
            let mended = Storage { checksum_mismatch: None, ..storage.clone() };
            let subject = case.subject.stored_in(&mended);
            (Write::Checksum, Summary::of(state, rules::run(&subject)))
        }
        None => return Ok(Proposal::nothing(case)),
    };
    Ok(Proposal { from: case.revision, undo: undo_guards(state, &after), write, after, log })
}

fn ensure_holds(guard: &Guard, state: &State<'_>) -> Result<()> {
    let serial = state.header.serial.unwrap_or(0);
    match guard {
        Guard::IfSerial(expected) if *expected != serial => {
            bail!("the state has serial {serial}, not {expected}: it has changed since it was reviewed")
        }
        Guard::IfSame(resource, _) if Guard::same_members(state, resource) != *guard => {
            bail!(
                "the members of {resource} have changed since this command was printed; run `tfdoctor check` again"
            )
        }
        _ => Ok(()),
    }
}

fn undo_guards(before: &State<'_>, after: &Summary) -> Option<Vec<Guard>> {
    let old = &before.header.lineage;
    let changes_lineage = before.damage.is_none() && *old != after.lineage;
    let lineage = changes_lineage.then(|| Guard::AcceptLineage(old.clone().unwrap_or_default()));

    (before.damage != Some(Damage::Interrupted)).then(|| Vec::from_iter(lineage))
}

/// The one automatic repair of a file that is not whole.
fn rescue(case: &Case<'_, '_>, request: &Request, log: &mut Log) -> Result<Option<Replacement>> {
    let mut reported = case.findings.iter().filter(|finding| (case.is_reported)(finding));
    let rescue = reported.find_map(|finding| match finding.automatic_repair()? {
        (_, [Mend::Rescue(backup)]) => Some((finding, backup)),
        _ => None,
    });
    let Some((finding, backup)) = rescue else { return Ok(None) };
    // The interrupted write never became visible, so the backup returns with its own serial.
    let replacement = whole::install(case, request, (case.snapshot)(backup)?.bytes, log)?;
    log.steps.push(Step::automatic(finding));
    log.hunks.clear();
    Ok(Some(replacement))
}

fn edit(
    case: &Case<'_, '_>,
    request: &Request,
    base: Base,
    edits: &[Edit],
    log: &mut Log,
) -> Result<Option<Replacement>> {
    let state = case.subject.state;
    let names: IndexSet<_> = request.snapshots().collect();
    let files: Vec<_> = names.iter().map(|name| (case.snapshot)(name)).collect::<Result<_>>()?;
    let documents: Vec<_> = files.iter().map(|file| Document::decode(&file.bytes)).collect();
    let sources = names.iter().zip(&documents).map(|(name, document)| {
        let other = whole::read_snapshot(state, document, request).with_context(|| (*name).to_owned())?;
        Ok(Source { summary: Snapshot::of((*name).to_owned(), Origin::Older, &other), state: other })
    });
    let sources: Vec<_> = sources.collect::<Result<_>>()?;
    let selectors: Vec<_> = edits.iter().filter_map(Edit::selector).collect();
    let material = Material { sources: &sources, unused_lineage: case.unused_lineage, selectors: &selectors };

    let start = match (&state.damage, base) {
        (None, Base::Stored) => None,
        (None, Base::Unwrapped) if state.wrapper.is_some() => {
            log.steps.push(Step::asked(base.flag(), "Strips the text around the state."));
            None
        }
        (Some(Damage::Truncated), Base::Salvaged) => Some(whole::salvage(case.subject, log)?),
        (Some(Damage::Empty), Base::Stored) if !sources.is_empty() => {
            Some(whole::skeleton(case.subject, edits, material)?)
        }
        (_, Base::Salvaged) => bail!("--salvage: the file is not truncated"),
        (None, Base::Unwrapped) => bail!("--unwrap: no text surrounds the state"),
        (Some(Damage::Truncated), _) => {
            bail!("the file is truncated; use --adopt with a backup, or add --salvage")
        }
        (Some(_), _) => {
            bail!("the file is not a readable state, so its records cannot be edited; see `tfdoctor check`")
        }
    };
    if let Some(serial) = request.serial {
        log.steps
            .push(Step::asked(["--set-serial".to_owned(), serial.to_string()], "Starts the serial again."));
    }

    let secrets = case.subject.secrets.clone().hiding(request.secrets());
    let secrets = sources.iter().fold(secrets, |secrets, source| secrets.knowing(&source.state));
    Rounds { case, request, material, secrets, log }.run(base, start)
}
