use crate::edit::{Mend, Request, SetLineage};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, recovery};

pub const RULE: Rule = Rule {
    name: "invalid-header",
    severity: Severity::Error,
    summary: "The serial is unreadable or at its maximum, or the lineage is missing",
    explanation: "\
Engines refuse a serial that is negative, quoted or has a fraction (0.11 accepts a negative
one). Plain `fix` rewrites `\"5\"` and `5.0`; anything else needs `--set-serial`. A serial at its
maximum is a warning: the next write wraps it to 0, and `fix` cannot raise it.

A missing lineage is a note. Engines load such a state, but nothing stops an unrelated one from
being pushed over it. `fix` never makes one up unless asked with `--set-lineage`.",
    needs: &[],
    scope: Scope::Load,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    if subject.state.damage.is_some() {
        return Vec::new();
    }
    serial(subject).into_iter().chain(lineage(subject)).collect()
}

fn serial(subject: &Subject<'_>) -> Option<Finding> {
    let state = subject.state;
    let finding = match state.header.bad_serial {
        Some(span) => {
            let loads = state.writer.loads_negative_serial() && span.raw(state.text).0.parse::<i64>().is_ok();
            let (severity, consequence) = if loads {
                (Severity::Warning, "0.11 loads it; every later engine refuses the state.")
            } else {
                (Severity::Error, "Every engine refuses to load the state.")
            };
            Finding::new(severity, "The serial is not a plain whole number from 0 up.", consequence)
                .at(span.start)
        }
        None if state.usable_serial().is_some() => return None,
        None => Finding::new(
            Severity::Warning,
            "The serial is at its maximum.",
            "The next write wraps it around, so older snapshots look newer. `fix` changes \
             nothing without --set-serial.",
        ),
    };
    if state.usable_serial().is_some() {
        return Some(finding.automatic("Write the serial as a plain number.", [Mend::Rewrite]));
    }
    let restart = Request { serial: Some(recovery::fresh_serial(subject)), ..Request::default() };
    let summary = "Start the serial again. A remote state must then be replaced with `state push -force`.";
    Some(finding.first().recommend(summary, Action::Edit(restart)))
}

fn lineage(subject: &Subject<'_>) -> Option<Finding> {
    if subject.state.header.lineage.is_some() {
        return None;
    }
    let finding = Finding::new(
        Severity::Note,
        "The state has no lineage, the random name that tells it from other states.",
        "Engines load it, but let an unrelated state be pushed over it; 0.11 makes one up on each read.",
    );
    let snapshot = recovery::best_snapshot(subject);
    let (condition, summary, lineage) = match snapshot
        .and_then(|snapshot| Some((&snapshot.name, snapshot.lineage.clone()?)))
    {
        Some((name, lineage)) => {
            let condition = Condition::new(
                format!("this state follows from {name}"),
                "`tfdoctor diff` compares the two.",
            );
            (condition, "Take that one's lineage.", lineage)
        }
        None => {
            let test = "Look at the top of its backups and earlier versions.";
            (Condition::fixed("no snapshot of this state has one", test), "Make one up.", "random".to_owned())
        }
    };
    Some(finding.offer_if(condition, summary, Action::edit(SetLineage { lineage })))
}
