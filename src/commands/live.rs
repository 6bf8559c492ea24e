//! `--live`: where a source is rehearsed, and the second rehearsal that `fix` makes before it writes.

use std::sync::Arc;

use anyhow::{Context, Result};

use crate::edit::Request;
use crate::evidence::live::Rehearsed;
use crate::evidence::{Evidence, Need};
use crate::finding::Finding;
use crate::live::harm::{self, Side};
use crate::live::{Consultation, Stage};
use crate::repair::{Case, Proposal, propose};
use crate::rules::{self, Subject};
use crate::state::Document;
use crate::store::{Directory, Source};

/// The directory whose configuration a state is planned with. `named` is that of `--root-module`.
pub fn directory<'d>(
    source: &'d Source,
    named: Option<&'d Arc<Directory>>,
    subject: &Subject<'_>,
) -> Result<&'d Arc<Directory>> {
    let is_foreign = matches!(subject.evidence.configuration, Evidence::Stale(_));
    named
        .or(source.directory.as_ref())
        .filter(|directory| !is_foreign && (directory.has_configuration() || directory.is_terragrunt_unit()))
        .context("--live needs the working directory of this state; name that as the source, or with --root-module")
}

#[derive(Debug, thiserror::Error)]
#[error("the rehearsal shows that {harm}. The plan {rehearsed}. Without --live this is not checked")]
pub struct Refusal {
    harm: String,
    pub rehearsed: Rehearsed,
}

pub struct Repairer<'c, 'r> {
    pub case: &'c Case<'c, 'r>,
    /// None without `--live`.
    pub stage: Option<&'c Stage>,
}

impl<'r> Repairer<'_, 'r> {
    /// A proposal that may be written.
    pub fn propose(&self, request: &Request) -> Result<Proposal<'r>> {
        let mut proposal = propose(self.case, request)?;
        if let Some((stage, bytes)) = self.stage.zip(proposal.bytes()) {
            let (findings, rehearsed) = rehearse(stage, self.case, request, bytes)?;
            (proposal.after.findings, proposal.log.rehearsed) = (findings, Some(rehearsed));
        }
        Ok(proposal)
    }
}

/// The findings that the plan of the repaired state gives, and both plans' totals.
fn rehearse(
    stage: &Stage,
    case: &Case<'_, '_>,
    request: &Request,
    bytes: &[u8],
) -> Result<(Vec<Finding>, Rehearsed)> {
    let document = Document::decode(bytes);
    let state = Case::read_back(&document)?;
    let secrets = case.subject.secrets.clone().hiding(request.secrets());
    let unconsulted = case.subject_for(&state, &secrets);
    let consultation = Consultation::of(stage, &unconsulted, "the repaired state")
        .context("the repair could not be rehearsed")?;
    let subject = consultation.inform(&unconsulted);
    let findings = rules::run(&subject);

    let [before, after] = [case.findings, &findings].map(|findings| {
        findings.iter().filter(|finding| (case.is_reported)(finding)).collect::<Vec<&Finding>>()
    });
    let (old, new) =
        (Side { subject: case.subject, findings: &before }, Side { subject: &subject, findings: &after });
    let [before, after] = [old, new].map(|side| side.forecast().map(|forecast| forecast.totals));
    let rehearsed = Rehearsed { before, after, is_examined: subject.evidence.has(Need::Plan) };
    harm::ensure_harmless(old, new, request).map_err(|harm| Refusal { harm: harm.to_string(), rehearsed })?;
    Ok((findings, rehearsed))
}
