//! First the edits that were asked for, then automatic repairs until none is left, so that those
//! are judged on what the user's edits leave. Each round is read back and verified, and all share
//! one serial.

use std::borrow::Cow;
use std::cmp::Reverse;

use anyhow::{Context, Result, bail, ensure};
use typed_arena::Arena;

use super::verify::Baseline;
use super::whole::{self, Replacement};
use super::{Case, Log, Step, Summary, diff, layout, lingering, untracked};
use crate::analysis::secrets::Secrets;
use crate::buffer::Buffer;
use crate::edit::{Base, Draft, Material, Request, Stage};
use crate::finding::Finding;
use crate::parallel::beside;
use crate::rules;
use crate::shell::shell_words;
use crate::state::{Document, State};

/// One repair can reveal another, but never this many in a row.
const MOST_ROUNDS: usize = 12;

pub struct Rounds<'r> {
    pub case: &'r Case<'r, 'r>,
    pub request: &'r Request,
    pub material: Material<'r>,
    pub secrets: Secrets<'r>,
    pub log: &'r mut Log,
}

impl Rounds<'_> {
    /// `start` stands in for a file that is not whole. None if nothing changes.
    pub fn run(mut self, base: Base, start: Option<Buffer>) -> Result<Option<Replacement>> {
        let buffers = Arena::new();
        let after = self.settle(base, start, &buffers)?;
        Ok(after.zip(buffers.into_vec().pop()).map(|(after, bytes)| Replacement { bytes, after }))
    }

    /// Leaves the result last in `buffers`.
    fn settle(
        &mut self,
        base: Base,
        start: Option<Buffer>,
        buffers: &Arena<Buffer>,
    ) -> Result<Option<Summary>> {
        let (case, secrets) = (self.case, self.secrets.clone());
        let documents = Arena::new();
        let states = Arena::new();
        let read_back = |bytes: Buffer| -> Result<_> {
            Ok(&*states.alloc(Case::read_back(documents.alloc(Document::decode(buffers.alloc(bytes))))?))
        };
        let examine = |state| {
            let subject = case.subject_for(state, &secrets);
            let findings = rules::run(&subject);
            (subject, Cow::Owned(findings))
        };

        let mut must_write = start.is_some() || base != Base::Stored || self.request.serial.is_some();
        let (mut subject, mut findings) = match start {
            Some(bytes) => examine(read_back(bytes)?),
            None => (case.subject.hiding(secrets.clone()), Cow::Borrowed(case.findings)),
        };
        let serial = whole::next_serial(
            subject.state,
            self.material.sources.iter().map(|source| &source.state),
            self.request,
        )?;
        let mut baseline = None;
        for round in 0..MOST_ROUNDS {
            let mut draft = Draft::new(subject.state, self.material);
            if round == 0 {
                self.apply_edits(&mut draft)?;
            }
            let baseline =
                baseline.get_or_insert_with(|| Baseline::of(&subject, &findings, &draft.placement));
            must_write |= self.apply_automatic(&mut draft, &findings)?;
            if !std::mem::take(&mut must_write) && !draft.is_changed() {
                if round == 0 {
                    return Ok(None);
                }
                baseline.ensure_no_worse(&subject, &findings)?;
                return lingering::conclude(
                    case,
                    self.request,
                    subject.state,
                    findings.into_owned(),
                    self.log,
                )
                .map(Some);
            }

            ensure_rewritable(subject.state, base)?;
            let (bytes, expected) = layout::finish(&mut draft, serial.context(whole::SERIAL_IS_STUCK)?)?;
            self.log.untracked.extend(untracked::of(&subject, &draft.placement));
            self.log.hunks.extend(diff::of_draft(&draft, &subject.secrets));
            drop(findings);
            let (old, new) = (subject.state, read_back(bytes)?);
            let verified;
            ((subject, findings), verified) = beside(|| examine(new), || expected.verify(old, new));
            verified?;
        }
        bail!("the automatic repairs do not settle")
    }

    fn apply_edits(&mut self, draft: &mut Draft<'_>) -> Result<()> {
        let (copies, others): (Vec<_>, Vec<_>) =
            self.request.edits().iter().partition(|edit| edit.effect().snapshot().is_some());
        for edit in others.into_iter().chain(copies) {
            let args = edit.shown_args(self.secrets.show_values);
            let reason = edit.effect().apply(draft).with_context(|| shell_words(&args))?;
            self.log.steps.extend(reason.map(|reason| Step::asked(args, reason)));
        }
        Ok(())
    }

    /// Makes the repairs of the earliest stage, and says whether there were any. Beside the user's
    /// edits it makes only those that concern the file as a whole.
    fn apply_automatic(&mut self, draft: &mut Draft<'_>, findings: &[Finding]) -> Result<bool> {
        let reported = findings.iter().filter_map(|finding| Some((finding, finding.automatic_repair()?.1)));
        let reported = reported.filter(|(finding, _)| (self.case.is_reported)(finding));
        let mut due: Vec<_> = reported
            .map(|(finding, mends)| (finding, mends, mends.first().and_then(|mend| mend.stage())))
            .collect();
        let earliest = due.iter().filter_map(|(.., stage)| *stage).min().filter(|_| !draft.is_changed());
        due.retain(|(.., stage)| stage.is_none() || *stage == earliest);
        if earliest == Some(Stage::Lists) {
            // An inner list is merged before the outer one carries it off.
            due.sort_by_key(|(finding, ..)| Reverse(finding.location.offset));
        }
        for (finding, mends, _) in &due {
            let mended = mends.iter().rev().try_for_each(|mend| mend.apply(draft));
            mended.with_context(|| format!("the automatic repair of {} failed", finding.rule))?;
            self.log.steps.push(Step::automatic(finding));
        }
        Ok(!due.is_empty())
    }
}

fn ensure_rewritable(state: &State<'_>, base: Base) -> Result<()> {
    ensure!(
        base == Base::Unwrapped || !state.wrapper.is_some_and(|wrapper| wrapper.holds_records),
        "a write strips the text around the state, which looks like records; read it, then add --unwrap"
    );
    whole::ensure_convertible(state)
}
