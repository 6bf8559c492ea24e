use std::cell::LazyCell;

use foldhash::HashSet;

use crate::address::InstanceAddress;
use crate::evidence::{Dropped, Held, Need};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, recovery};

pub const RULE: Rule = Rule {
    name: "dropped-object",
    severity: Severity::Warning,
    summary: "A declared object is missing that an earlier version held",
    explanation: "\
After `state rm` the object lives on, and the next apply creates a second one or fails on its name.
`--restore` copies its record back. But it may have been destroyed on purpose, and then the apply is right.
If the lock file shows that an apply took it out, or `tfdoctor fix` did, this is only a note.

The last 100 versions in a bucket are searched, and the backups that `state` commands leave beside a
local state. The keys of a `for_each`, and the end of a `count` that is no literal, are known only from
a plan. `tfdoctor history --address` has none of these limits.",
    needs: &[Need::History, Need::Configuration],
    scope: Scope::Whole,
    explains: &["dangling-dependency", "count-gap"],
    symptoms: &[],
    check,
};

const LOOK_IT_UP: &str = "`tfdoctor history` on this state, with --address, shows its id. Look that up in the provider's console or with its command line.";

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let all = subject.evidence.history.known().into_iter().flat_map(|history| &history.dropped);
    let objects = all.flat_map(|dropped| dropped.snapshot.objects.iter().map(move |held| (dropped, held)));
    let destroyed = LazyCell::new(|| destroyed(subject));
    let missing = objects.filter(|(_, held)| {
        subject.state.find(&held.address).is_empty() && !destroyed.contains(&held.address)
    });
    missing.map(|(dropped, held)| report(subject, dropped, held)).collect()
}

/// Where the log has a delete that went through.
fn destroyed<'s>(subject: &Subject<'s>) -> HashSet<&'s InstanceAddress> {
    let runs = subject.evidence.log.known().into_iter().flat_map(|log| &log.runs);
    let objects = runs.flat_map(|run| &run.objects);
    objects.filter(|(_, doings)| doings.destroyed().next().is_some()).map(|(address, _)| address).collect()
}

fn report(subject: &Subject<'_>, dropped: &Dropped, held: &Held) -> Finding {
    let author = dropped.event.as_ref().and_then(|event| event.author.as_ref());
    let is_explained = author.is_some_and(|author| author.is_apply() || author.is_tfdoctor());
    let name = &dropped.snapshot.name;
    let message = match &dropped.event {
        Some(event) => {
            format!("It is declared and missing. It left the state at {event}, and {name} has it.")
        }
        None => format!("It is declared and missing. {name}, which a `state` command left, has it."),
    };
    let finding = Finding::new(
        if is_explained { Severity::Note } else { Severity::Warning },
        message,
        "The next apply creates it again. That is right if it was destroyed on purpose; otherwise there will be two, or the apply fails on its name.",
    );
    let finding = Finding { explained_by: vec!["already-exists", "unsaved-object"], ..finding }
        .about(held.address.clone());
    let finding = match recovery::restore(subject, &dropped.snapshot, [held]) {
        Some(restore) => finding.offer_if(
            Condition::fixed("it still exists", LOOK_IT_UP),
            "Copy its record back.",
            restore,
        ),
        None => {
            finding.offer_if(Condition::fixed("it still exists", LOOK_IT_UP), "Import it.", Action::ByHand)
        }
    };
    finding.offer_if(
        Condition::fixed("it was destroyed", LOOK_IT_UP),
        "Let the next apply create it.",
        Action::ByHand,
    )
}
