use super::{
    already_exists, failed_delete, failed_refresh, failed_save, locked_out, rejected_record, telling,
    unfinished_change,
};
use crate::address::Mode;
use crate::analysis::runs::Failure;
use crate::evidence::Need;
use crate::evidence::log::Step;
use crate::finding::{Action, Finding, Severity};
use crate::pattern::pattern;
use crate::rules::providers::stale_provider;
use crate::rules::{Rule, Scope, Subject, rollback};

pub const RULE: Rule = Rule {
    name: "run-error",
    severity: Severity::Warning,
    summary: "The log has an error that no other rule explains",
    explanation: "\
Most errors of a run are about the configuration or the cloud, and leave the state sound. They are listed
at their address all the same, so that silence never hides one. If another rule knows the error's words and
finds their cause, the error is told as part of that finding. One that stops the plan of `--live` is an error.",
    needs: &[Need::Log],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[],
    check,
};

fn is_unclaimed(failure: &Failure<'_>) -> bool {
    let is_data = failure.instance().is_some_and(|address| address.resource.mode != Mode::Managed);
    let claims = [
        already_exists::claims,
        failed_delete::claims,
        failed_save::claims,
        locked_out::claims,
        rejected_record::claims,
        unfinished_change::claims,
    ];
    !claims.iter().any(|claims| claims(failure)) && (is_data || !failed_refresh::claims(failure))
}

/// Whether it only says that the run was stopped, or repeats what the errors of objects say.
fn is_echo(failure: &Failure<'_>) -> bool {
    let summary = &failure.error.summary;
    let has_object_error = || failure.run.errors.iter().any(|error| error.address.is_some());
    failure.address.is_none()
        && (pattern!(r"^(?:execution halted|operation canceled|Apply cancelled|Destroy cancelled)")
            .is_match(summary)
            || (summary.ends_with(" plugin crashed!") && has_object_error()))
}

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let failures = telling::failures(subject, |failure| {
        is_unclaimed(failure) && !is_echo(failure) && !stale_provider::is_dropped(subject, failure.error)
    });
    let findings = failures.iter().map(|failure| {
        let step = match failure.error.step {
            Step::Create if failure.address.is_some() => "Its create",
            Step::Update if failure.address.is_some() => "Its update",
            _ if failure.run.is_rehearsal => "The plan",
            _ => "The run",
        };
        let message = format!("{step} failed: {}.", telling::said(subject, failure));
        let mut finding = if failure.run.is_rehearsal {
            Finding::new(Severity::Error, message, "Every plan fails, and so does every apply.").recommend(
                "Read the whole error, mend its cause, and check again.",
                Action::engine(&["plan"]),
            )
        } else {
            Finding::new(
                Severity::Warning,
                message,
                "This error is not understood. It may stop the next run too.",
            )
            .recommend(
                "Read the whole error in the log, mend its cause, and check the next run's log.",
                Action::ByHand,
            )
        };
        match failure.object {
            Some(object) if failure.error.step == Step::Create && subject.state[object].tainted => {
                finding.explained_by.push("tainted-object")
            }
            Some(object)
                if failure.error.step == Step::Plan
                    && failure.doings().is_some()
                    && !rollback::is_rolled_back(subject, object) =>
            {
                finding = rollback::offer(subject, finding, object, "Read the whole error in the log.")
            }
            _ => {}
        }
        telling::on_failure(subject, failure, finding)
    });
    findings.collect()
}
