//! What a run found, and what it looked at in order to say so.

use indexmap::IndexSet;

use super::coverage::Status;
use super::{Coverage, Ending, Report};
use crate::finding::Severity;
use crate::grouping::group_by;
use crate::wording::{count, list, whole_list};

/// Starts a line of every verdict about a state.
pub const EXAMINED: &str = "Examined: ";

/// A kind of evidence, as a verdict speaks of it.
struct Kind {
    is_used: fn(&Coverage) -> bool,
    name: &'static str,
    /// What was not examined without it, and the flag that gives it.
    lack: Option<(&'static str, &'static str)>,
}

const LOG_FLAG: &str = "--log";

const KINDS: [Kind; 7] = [
    Kind {
        is_used: |coverage| matches!(coverage.configuration, Status::Used | Status::Unreadable),
        name: "the configuration",
        lack: Some(("the configuration", "--root-module")),
    },
    Kind {
        is_used: |coverage| coverage.history == Status::Used && !coverage.has_versions,
        name: "the backups",
        lack: None,
    },
    Kind {
        is_used: |coverage| coverage.history == Status::Used && coverage.has_versions,
        name: "the recent versions",
        lack: None,
    },
    Kind {
        is_used: |coverage| coverage.totals.is_some() && coverage.plan != Status::Absent,
        name: "the plan",
        lack: Some(("a plan", "--plan")),
    },
    Kind {
        is_used: |coverage| matches!(coverage.log, Status::Used | Status::Unreadable),
        name: "the log",
        lack: Some(("a run's log", LOG_FLAG)),
    },
    Kind {
        is_used: |coverage| coverage.schemas == Status::Used,
        name: "provider schemas",
        lack: Some(("provider schemas", "--schemas")),
    },
    Kind {
        is_used: |coverage| coverage.live == Status::Used,
        name: "the real objects",
        lack: Some(("the real objects", "--live")),
    },
];

/// One or two sentences, without the last full stop.
pub fn headline(report: &Report) -> String {
    let (failed, examined) = (report.failures().count(), report.examined().count());
    let job = if report.states.iter().any(|state| state.fix.is_some()) { "repaired" } else { "examined" };
    let failures = format!("{} could not be {job}", count(failed, "state"));
    match (failed, examined) {
        (_, 0) => failures,
        (0, _) => findings(report, examined),
        _ => format!("{failures}. {}", findings(report, examined)),
    }
}

fn findings(report: &Report, examined: usize) -> String {
    let counts = [Severity::Error, Severity::Warning, Severity::Note]
        .map(|severity| (report.count(severity), severity));
    let ignored: usize = report.states.iter().map(|state| state.ignored).sum();
    let baselined: usize = report.states.iter().map(|state| state.baselined.len()).sum();
    let is_partial = ignored + baselined > 0
        || !report.selected.is_empty()
        || report.examined().any(|state| !state.survey.coverage.gaps.is_empty());
    let is_absent = report.examined().all(|state| {
        state.survey.facts.as_ref().is_some_and(|facts| facts.absent)
            && state.fix.as_ref().is_none_or(|fix| !fix.changes_anything())
    });
    let others = if examined < report.states.len() { "other " } else { "" };
    let among = if report.states.len() > 1 {
        format!(" in {}", count(examined, &format!("{others}state")))
    } else {
        String::new()
    };
    let mut verdict = match counts {
        [(0, _), (0, _), (notes, _)] => {
            let state = match (is_partial, report.states.len()) {
                (true, _) => {
                    format!("No errors or warnings in what was checked{}", among.replacen("in", "of", 1))
                }
                (false, 1) if is_absent => "There is no state yet".to_owned(),
                (false, 1) => "The state is sound".to_owned(),
                (false, _) => format!("No errors or warnings{among}"),
            };
            if notes > 0 { format!("{state}; {}", count(notes, "note")) } else { state }
        }
        _ => counts.map(|(number, severity)| count(number, severity.as_str())).join(", ") + &among,
    };
    if ignored > 0 {
        verdict += &format!("; {ignored} ignored");
    }
    if baselined > 0 {
        verdict += &format!("; {baselined} in the baseline");
    }
    let pending = report
        .states
        .iter()
        .filter_map(|state| state.fix.as_ref())
        .find(|fix| fix.ending == Ending::NotWritten);
    match pending {
        Some(fix) if fix.dry_run => format!("Not written yet. With this repair: {verdict}"),
        Some(_) => format!("The source is unchanged. The repaired copy: {verdict}"),
        None => verdict,
    }
}

/// The totals of the plan, or of those that `--live` has made for several states.
fn plans(report: &Report) -> Option<String> {
    let coverages = report.examined().map(|state| &state.survey.coverage);
    let plans: Vec<_> =
        coverages.filter_map(|coverage| Some((coverage.totals?.parts(), coverage.plan))).collect();
    let (first, status) = plans.first()?;
    let sums = first
        .iter()
        .enumerate()
        .map(|(index, (_, verb))| (plans.iter().map(|(parts, _)| parts[index].0).sum::<usize>(), verb));
    // Most plans import and move nothing.
    let shown = sums.filter(|(number, verb)| *number > 0 || !["import", "move"].contains(verb));
    let shown: Vec<_> = shown.map(|(number, verb)| format!("{number} to {verb}")).collect();
    let name = match (plans.len(), status) {
        (1, Status::Stale) => "The plan, now stale".to_owned(),
        (1, _) => "The plan".to_owned(),
        (number, _) => format!("The {number} plans"),
    };
    Some(format!("{name}: {}.", shown.join(", ")))
}

/// The sentences that say how far the headline reaches.
pub fn scope(report: &Report) -> Vec<String> {
    let coverages = || report.examined().map(|state| &state.survey.coverage);
    let total = coverages().count();
    let mut lines = Vec::from_iter(plans(report));

    let was_live = coverages().any(|coverage| coverage.live != Status::Absent);
    let (mut used, mut unused) =
        (vec![if total == 1 { "the state".to_owned() } else { count(total, "state") }], Vec::new());
    for Kind { is_used, name, lack } in KINDS {
        match coverages().filter(|coverage| is_used(coverage)).count() {
            // With --live, the other flags would not have helped.
            0 => unused.extend(lack.map(|(what, flag)| match was_live && flag != LOG_FLAG {
                true => what.to_owned(),
                false => format!("{what} ({flag})"),
            })),
            number if number == total => used.push(name.to_owned()),
            number => used.push(format!("{name} of {number}")),
        }
    }
    let unused =
        if unused.is_empty() { String::new() } else { format!(" Not examined: {}.", whole_list(unused)) };
    lines.extend((total > 0).then(|| format!("{EXAMINED}{}.{unused}", whole_list(used))));

    let gaps: IndexSet<_> = coverages().flat_map(|coverage| &coverage.gaps).collect();
    lines.extend((!gaps.is_empty()).then(|| format!("Left unchecked: {}.", list(gaps))));
    lines.extend(
        (!report.selected.is_empty())
            .then(|| format!("Only these rules were reported: {}.", whole_list(&report.selected))),
    );
    let skipped = group_by(&report.skipped, |skipped| skipped.kind)
        .into_iter()
        .map(|same| count(same.len(), same[0].kind));
    lines.extend(
        (!report.skipped.is_empty())
            .then(|| format!("Left out: {}; --verbose names them.", whole_list(skipped))),
    );
    lines
}
