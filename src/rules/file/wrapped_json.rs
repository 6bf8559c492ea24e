use crate::edit::{Base, Mend, Request};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject};

pub const RULE: Rule = Rule {
    name: "wrapped-json",
    severity: Severity::Error,
    summary: "Log lines or upload framing surround an intact state",
    explanation: "\
A wrapper that logs to standard output, or a store that keeps the chunk framing of an upload,
leaves text around the JSON. Engines refuse the file.

Plain `fix` strips that text. If it looks like part of another state, stripping could lose
records, so `--unwrap` is only offered. The log of a run that printed its state is never rewritten; pass
it with `--log`.",
    needs: &[],
    scope: Scope::File,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(wrapper) = subject.state.wrapper else {
        return Vec::new();
    };
    let finding = Finding::new(
        Severity::Error,
        "Other text stands before or after the state's JSON.",
        "Every engine refuses to load the state.",
    )
    .at(wrapper.offset);
    vec![if wrapper.is_log {
        let summary = "This is the log of a run that printed its state. Leave it as it is: run `tfdoctor check --log FILE` \
                       in the working directory, which adopts the state from it.";
        finding.first().recommend(summary, Action::ByHand)
    } else if wrapper.holds_records {
        let is_spare = Condition::fixed(
            "that text holds nothing that the state lacks",
            "Read it. It looks like records: it may be a second state, or follow a stray brace.",
        );
        finding.first().offer_if(is_spare, "Strip it.", Action::Edit(Request::starting_from(Base::Unwrapped)))
    } else {
        finding.automatic("Strip the text around the state.", [Mend::Rewrite])
    }]
}
