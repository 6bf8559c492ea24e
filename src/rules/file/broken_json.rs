use crate::edit::{Base, Request};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, Symptom, recovery};
use crate::state::Damage;
use crate::wording::count;

pub const RULE: Rule = Rule {
    name: "broken-json",
    severity: Severity::Error,
    summary: "The file is truncated, holds conflict markers or is not JSON",
    explanation: "\
Engines refuse the file and say at most a byte offset; for a local state they announce it as
\"Error acquiring the state lock\". The records before the damage are still checked.

Correct a small slip at the line and column given. Resolve a Git conflict by taking one whole
side and copying the other's new objects with `--restore`. Otherwise adopt a backup. From a
truncated file with no backup, `--salvage` keeps every whole record.",
    needs: &[],
    scope: Scope::File,
    explains: &[],
    symptoms: &[Symptom::proof(
        &["could not be parsed as JSON", "Decoding state file version failed"],
        "`tfdoctor fix` for a wrong encoding, surrounding text or an interrupted write; else `--adopt BACKUP`, or `--salvage` if it is truncated and there is none",
    )],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let finding = |offset: u32, what: &str| {
        let (line, column) = state.document.position(offset);
        let message = format!("At line {line}, column {column}, {what}.");
        Finding::new(Severity::Error, message, "Every engine refuses to load the state.").at(offset).first()
    };
    let by_hand = |offset, what: &str, summary: &'static str| {
        recovery::offer_best_snapshot(subject, finding(offset, what).recommend(summary, Action::ByHand))
    };
    vec![match &state.damage {
        Some(Damage::Conflict { offset }) => by_hand(
            *offset,
            "a Git conflict marker starts",
            "Do not merge by hand. With this file as FILE, save one side with `git show :3:./FILE > theirs.json`, and \
             take the other with `git checkout --ours FILE`. Then copy what that lacks with `tfdoctor fix FILE \
             --restore theirs.json '*'`, delete theirs.json, which holds secrets, and plan.",
        ),
        Some(Damage::Syntax { offset, message }) if state.text[*offset as usize..].starts_with('\0') => {
            let finding = finding(*offset, &format!("a NUL byte breaks the JSON ({message})"));
            recovery::offer_best_snapshot(subject, finding).offer_if(
                Condition::fixed(
                    "the file is UTF-16 without a byte order mark",
                    "Look at it with a hex viewer. In UTF-16 every second byte is NUL; a crash leaves them in runs.",
                ),
                "Convert it to UTF-8, for example with iconv.",
                Action::ByHand,
            )
        }
        Some(Damage::Syntax { offset, message }) => by_hand(
            *offset,
            &format!("the JSON is broken: {message}"),
            "Open the file at that place. If it is a slip such as a missing comma, correct it and check again.",
        ),
        Some(Damage::Truncated) => {
            let end = state.text.trim_end_matches(['\0', ' ', '\t', '\r', '\n']).len() as u32;
            with_salvage(
                subject,
                recovery::offer_best_snapshot(subject, finding(end, "the file is truncated")),
            )
        }
        _ => return Vec::new(),
    }]
}

fn with_salvage(subject: &Subject<'_>, finding: Finding) -> Finding {
    let state = subject.state;
    let Some(last) = state.last_whole_object() else {
        return finding;
    };
    let summary = format!(
        "Keep the {} before the cut. The loss starts after {} at line {}; import what came later.",
        count(last.position(), "whole object"),
        state.label(last),
        state.document.position(state[last].span.end).0,
    );
    let no_copy = Condition::fixed(
        "there is no whole snapshot",
        "Look for one in the backend's versions, in Git, and wherever the file came from.",
    );
    finding.offer_if(no_copy, summary, Action::Edit(Request::starting_from(Base::Salvaged)))
}
