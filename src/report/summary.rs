//! One table for a check of many states: the worst first, and last what was skipped.

use std::cmp::Reverse;

use super::{Report, StateReport};
use crate::finding::Severity;
use crate::grouping::group_by;
use crate::wording::{count, list, size};

/// How many states without errors or warnings are named, without `--verbose`.
pub const MOST_QUIET: usize = 20;

/// In characters. The whole reason stands before the table.
const LONGEST_REASON: usize = 60;

pub const HEADINGS: Row<&str> = ["result", "state", "objects", "size", "why"];

pub type Row<T = String> = [T; 5];

fn worst(state: &StateReport) -> Option<Severity> {
    state.findings().first().map(|finding| finding.severity)
}

pub fn is_quiet(state: &StateReport) -> bool {
    state.error.is_none() && worst(state) <= Some(Severity::Note)
}

pub fn worst_first(report: &Report) -> Vec<&StateReport> {
    let mut states: Vec<_> = report.states.iter().collect();
    states.sort_by_cached_key(|state| {
        let as_bad = state.findings().iter().take_while(|finding| Some(finding.severity) == worst(state));
        Reverse((state.error.is_some(), worst(state), as_bad.count()))
    });
    states
}

pub fn rows(report: &Report) -> Vec<Row> {
    let states = worst_first(report);
    let shown = if report.verbose {
        states.len()
    } else {
        states.partition_point(|state| !is_quiet(state)) + MOST_QUIET
    };
    let (named, rest) = states.split_at(shown.min(states.len()));
    let remark = |result: &str, what: String, why: String| {
        [result.to_owned(), what, String::new(), String::new(), why]
    };
    let unnamed = group_by(rest, |state| result(state)).into_iter().map(|same| {
        remark(result(same[0]), format!("{} more", same.len()), "--verbose names them".to_owned())
    });
    let skipped = group_by(&report.skipped, |skipped| skipped.kind).into_iter().flat_map(|same| {
        match report.verbose || same.len() == 1 {
            true => {
                same.iter().map(|each| remark("skipped", each.path.clone(), each.kind.to_owned())).collect()
            }
            false => vec![remark(
                "skipped",
                format!("{} and {} more", same[0].path, same.len() - 1),
                count(same.len(), same[0].kind),
            )],
        }
    });
    named.iter().map(|state| row(state)).chain(unnamed).chain(skipped).collect()
}

fn result(state: &StateReport) -> &'static str {
    match worst(state) {
        _ if state.error.is_some() => "unchecked",
        Some(severity) => severity.as_str(),
        None if state.survey.facts.as_ref().is_some_and(|facts| facts.absent) => "no state",
        None if state.ignored + state.baselined.len() + state.survey.coverage.gaps.len() > 0 => "no finding",
        None => "sound",
    }
}

fn row(state: &StateReport) -> Row {
    let facts = state.survey.facts.as_ref().filter(|facts| !facts.absent);
    let rules = group_by(state.findings(), |finding| finding.rule).into_iter().map(|same| match same.len() {
        1 => same[0].rule.to_owned(),
        number => format!("{} ({number})", same[0].rule),
    });
    let reason = state.error.as_ref().map(|error| match error.char_indices().nth(LONGEST_REASON) {
        Some((end, _)) => format!("{}...", &error[..end]),
        None => error.clone(),
    });
    [
        result(state).to_owned(),
        state.title(),
        facts.map(|facts| facts.objects.to_string()).unwrap_or_default(),
        facts.map(|facts| size(facts.bytes)).unwrap_or_default(),
        reason.unwrap_or_else(|| list(rules)),
    ]
}
