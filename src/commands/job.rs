//! One run of `fix` on one source, and the reports that it can end in.

use anyhow::Result;

use super::live::{Refusal, Repairer};
use super::printed;
use super::recheck::update_history_findings;
use super::session::{Examined, Purpose, Session};
use crate::cli::Fix;
use crate::commit::{Outcome, Receipt};
use crate::edit::{Guard, Request, Work};
use crate::evidence::Revision;
use crate::files;
use crate::finding::Finding;
use crate::repair::{Case, Log, Proposal, SnapshotFile, Summary, Write};
use crate::report::{Commands, Ending, FixReport, Identity, StateReport, Survey};
use crate::store::{self, Source, WriteError};

pub struct Job<'j> {
    pub args: &'j Fix,
    pub session: &'j Session<'j>,
    pub source: &'j Source,
}

impl Job<'_> {
    pub fn examine<'r, T>(
        &self,
        revision: &'r Revision,
        then: impl FnOnce(&Repairer<'_, 'r>, &Survey) -> Result<T>,
    ) -> (Survey, Result<T>) {
        let purpose =
            if matches!(self.args.asked.0.work, Work::Adopt(_)) { Purpose::Adopt } else { Purpose::Edit };
        self.session.examine(
            self.source,
            revision,
            purpose,
            |Examined { subject, findings, survey, stage }| {
                let case = Case {
                    revision,
                    subject,
                    findings: &findings,
                    is_reported: &self
                        .session
                        .settings
                        .filter(&self.source.name, self.source.workspace.as_deref()),
                    snapshot: &|name| match subject.evidence.log.known().and_then(|log| log.dump()) {
                        Some((file, dump))
                            if file == name || files::is_same(file.as_ref(), name.as_ref()) =>
                        {
                            Ok(SnapshotFile { bytes: dump.as_bytes().to_vec().into(), own_backup: false })
                        }
                        _ => store::snapshot_file(self.source, name, &self.session.access),
                    },
                    unused_lineage: &uuid::Uuid::new_v4().to_string(),
                };
                then(&Repairer { case: &case, stage }, survey)
            },
        )
    }

    pub fn commands(&self, survey: &Survey, findings: &[Finding]) -> Commands {
        printed::commands(self.session, self.source, survey, printed::needs_engine(findings))
    }

    pub fn report(
        &self,
        survey: Survey,
        findings: Vec<Finding>,
        commands: Commands,
        fix: Option<FixReport>,
    ) -> StateReport {
        printed::state_report(self.session, Identity::of(self.source), survey, findings, commands, fix)
    }

    /// Nothing was written.
    pub fn failed(&self, survey: Survey, error: &anyhow::Error) -> StateReport {
        let log = Log {
            rehearsed: error.downcast_ref().map(|refusal: &Refusal| refusal.rehearsed),
            ..Log::default()
        };
        let fix = FixReport { dry_run: self.args.dry_run, log, ..FixReport::default() };
        printed::failed(Identity::of(self.source), survey, error, Some(fix))
    }

    /// The findings that would remain, and what the proposal would do to the source.
    pub fn unwritten(proposal: Proposal<'_>) -> (Vec<Finding>, FixReport) {
        Self::summed_up(&proposal.write, proposal.after, proposal.log)
    }

    fn summed_up(write: &Write, after: Summary, log: Log) -> (Vec<Finding>, FixReport) {
        let ending = if log.steps.is_empty() { Ending::Unchanged } else { Ending::NotWritten };
        let new_serial =
            (matches!(write, Write::State(_)) && !log.steps.is_empty()).then(|| after.serial.unwrap_or(0));
        (
            after.findings,
            FixReport { ending, new_serial, lineage: after.lineage, log, ..FixReport::default() },
        )
    }

    pub fn preview(&self, survey: Survey, proposal: Proposal<'_>) -> StateReport {
        self.dry_report(survey, Self::unwritten(proposal))
    }

    /// For a proposal that may yet be written.
    pub fn preview_of(&self, survey: Survey, proposal: &Proposal<'_>) -> StateReport {
        self.dry_report(
            survey,
            Self::summed_up(&proposal.write, proposal.after.clone(), proposal.log.clone()),
        )
    }

    fn dry_report(&self, survey: Survey, (findings, fix): (Vec<Finding>, FixReport)) -> StateReport {
        let commands = self.commands(&survey, &findings);
        let output = self.args.output.as_deref().map(files::source_name);
        self.report(survey, findings, commands, Some(FixReport { dry_run: true, output, ..fix }))
    }

    pub fn committed(&self, survey: Survey, mut proposal: Proposal<'_>, receipt: Receipt) -> StateReport {
        let (Receipt { outcome, backup, remarks }, guards) = (receipt, proposal.undo.take());
        let was_absent = proposal.from.storage.absent;
        let may_omit_resources = proposal.from.storage.may_omit_resources;
        let (mut findings, mut fix) = Self::unwritten(proposal);
        fix.log.remarks.extend(remarks.iter().cloned());
        let (error, fix) = match outcome {
            Outcome::Unchanged => {
                let commands = self.commands(&survey, &findings);
                return self.report(survey, findings, commands, Some(fix));
            }
            Outcome::Written { serial, lineage } => {
                fix.lineage = lineage.or(fix.lineage);
                let new_serial = fix.new_serial.map(|proposed| serial.unwrap_or(proposed));
                let undo = backup.as_deref().zip(guards).map(|(backup, guards)| {
                    // The push has left nothing for a pull to hide, and the undo has no plan to show that.
                    let accepts_missing = may_omit_resources
                        && !self.session.accepts_missing
                        && survey.coverage.totals.is_some();
                    Request::adopt(backup)
                        .guarded(guards)
                        .guarded(accepts_missing.then_some(Guard::AcceptMissing))
                        .guarded(new_serial.map(Guard::IfSerial))
                });
                let mut survey = Survey { coverage: survey.coverage.after_write(), ..survey };
                if self.source.file.is_none() && (survey.coverage.has_versions || was_absent) {
                    match update_history_findings(self.session, &self.args.source, &findings) {
                        Ok(updated) => findings = updated,
                        Err(error) => survey
                            .coverage
                            .gaps
                            .push(format!("the history could not be read again ({error:#})")),
                    }
                }
                let commands = self.commands(&survey, &findings);
                return self.report(
                    survey,
                    findings,
                    commands,
                    Some(FixReport { ending: Ending::Written, new_serial, backup, undo, ..fix }),
                );
            }
            Outcome::Unknown(error) => (error, FixReport { ending: Ending::Unknown, backup, ..fix }),
            Outcome::NotWritten(error) => {
                let by_force = matches!(error, WriteError::NeedsForce).then(|| {
                    let serial = survey.facts.as_ref().and_then(|facts| facts.serial).unwrap_or(0);
                    let request = self.args.asked.0.clone().guarded([Guard::IfSerial(serial)]);
                    printed::commands(self.session, self.source, &survey, true)
                        .forced_push(&Request::merged([&request])?)
                });
                (
                    error,
                    FixReport {
                        backup,
                        by_force: by_force.flatten(),
                        log: Log { remarks, ..Log::default() },
                        ..FixReport::default()
                    },
                )
            }
        };
        printed::failed(Identity::of(self.source), survey, &error.into(), Some(fix))
    }
}
