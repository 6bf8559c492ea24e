//! Only the blocks that findings ask for, ready to append to a file of the root module.

use super::Report;
use crate::finding::{Finding, Severity};
use crate::wording::{count, printable};

pub fn render(report: &Report) -> String {
    let mut parts = Vec::new();
    for state in report.examined() {
        let blocks: Vec<_> = state.findings().iter().filter_map(Finding::blocks).map(safe_to_print).collect();
        let needs_title = report.states.len() > 1 && !blocks.is_empty();
        parts.extend(
            needs_title.then(|| format!("# {}\n", printable(&state.title()))).into_iter().chain(blocks),
        );
    }
    parts.join("\n")
}

/// An escape means the same inside an HCL string, and users' text stands nowhere else.
pub fn safe_to_print(blocks: &str) -> String {
    blocks.lines().flat_map(|line| [printable(line), "\n".into()]).collect()
}

/// For standard error, since the blocks alone look like the whole cure.
pub fn omission(report: &Report) -> Option<String> {
    let others = report.findings().filter(|finding| {
        finding.severity >= report.threshold.max(Severity::Warning) && finding.blocks().is_none()
    });
    Some(others.count())
        .filter(|number| *number > 0)
        .map(|number| format!("no block cures {}; the text report says what does", count(number, "finding")))
}

pub fn is_report(text: &str) -> bool {
    let is_own = |line: &str| {
        ["", "moved {", "removed {", "import {", "}"].contains(&line)
            || line.starts_with("  ")
            || line.starts_with("# ")
    };
    text.ends_with('}') && text.lines().all(is_own)
}
