//! What a report says of blocks that `--live` has rehearsed.

use super::Subject;
use crate::evidence::live::{Objection, Trials, Verdict};
use crate::finding::{Action, Claim, Finding, Remedy, Standing};
use crate::wording::list;

/// Only blocks that have worked stay recommended.
pub fn apply_verdict(subject: &Subject<'_>, trials: &Trials, finding: &mut Finding) {
    let Some(position) = finding.remedies.iter().position(|remedy| remedy.action.blocks().is_some()) else {
        return;
    };
    let remedy = &mut finding.remedies[position];
    let Action::Blocks(blocks) = &mut remedy.action else { return };
    let remark = match trials.verdicts.get(blocks.code()) {
        Some(Verdict::Works) => {
            let imports = matches!(blocks.claim, Claim::Imports { .. });
            finding.exists = finding.exists.or(imports.then_some(true));
            "A rehearsal shows that this works.".to_owned()
        }
        Some(Verdict::WorksInPart(replaced)) => {
            finding.message +=
                &format!(" For other reasons, the plan then still replaces {}.", list(replaced));
            "A rehearsal shows that this works.".to_owned()
        }
        Some(Verdict::Fails(objection)) => {
            finding.message += &format!(
                " The blocks that should cure this failed in a rehearsal: {}.",
                reason(subject, objection)
            );
            let summary = "Put the configuration back as it was, or find out from that reason what else must change. Then check again.";
            *remedy = Remedy { summary: summary.into(), action: Action::ByHand, ..remedy.clone() };
            return demote_equivalents(finding);
        }
        _ if remedy.standing == Standing::Later => return,
        _ => {
            blocks.text.insert_str(0, "# This could not be rehearsed.\n");
            if remedy.is_recommended() {
                remedy.standing = Standing::Alternative;
            }
            remedy.summary =
                format!("{} It could not be rehearsed, so read that plan closely.", remedy.summary).into();
            return demote_equivalents(finding);
        }
    };
    remedy.summary = format!("{} {remark}", remedy.summary).into();
}

fn demote_equivalents(finding: &mut Finding) {
    let equivalents = finding.remedies.iter_mut().filter(|remedy| remedy.standing == Standing::Equivalent);
    equivalents.for_each(|remedy| remedy.standing = Standing::Alternative);
}

/// As a clause.
pub fn reason(subject: &Subject<'_>, objection: &Objection) -> String {
    match objection {
        Objection::Error(summary) => {
            format!(
                "the plan failed with \"{}\"",
                subject.secrets.redact_summary(None, summary.trim_end_matches('.'), |_| false)
            )
        }
        Objection::NotFound => "the provider found no such object".to_owned(),
        Objection::Replaces(change) => {
            format!("the plan would replace the object, because of {}", list(subject.forcing(change)))
        }
        Objection::OtherId => "the provider returned an object with another id than the log's".to_owned(),
        Objection::Tracked(address) => format!("that object is at {address} already"),
        Objection::KeepsNothing => "the plan destroys the objects all the same".to_owned(),
    }
}
