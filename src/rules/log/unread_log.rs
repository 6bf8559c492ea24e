use super::telling;
use crate::evidence::Need;
use crate::finding::{Action, Finding, Severity};
use crate::rules::{Rule, Scope, Subject};

pub const RULE: Rule = Rule {
    name: "unread-log",
    severity: Severity::Warning,
    summary: "Part of the log could not be read, or could not be assigned to a state",
    explanation: "\
The rest of the log is used, but a create or an error in the unread part is missing from the report. The finding
names the cause, such as an unknown line prefix, two text encodings in one file, or a run that fits several of the
checked states equally well.",
    needs: &[Need::Log],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some((log, _)) = telling::evidence(subject) else { return Vec::new() };
    let mut findings = Vec::new();
    for gap in &log.gaps {
        let finding = Finding::new(
            Severity::Warning,
            format!("Part of the log was not used: {gap}."),
            "What the run did in that part is unknown. It may have created objects that the state lacks.",
        );
        let summary = "Check this state alone, with only its own run's output, saved as UTF-8 without line prefixes. If \
                       that is not possible, read that part of the log yourself.";
        findings.push(finding.recommend(summary, Action::ByHand));
    }
    findings
}
