//! GitHub Actions annotations. Only ten of a level are shown for a step, so the worst come first.

use std::cmp::Reverse;

use super::{Report, remedy};
use crate::finding::Severity;
use crate::wording::printable;

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&printable(text)).replace(':', "%3A").replace(',', "%2C")
}

pub fn render(report: &Report) -> String {
    let failures = report.failures().map(|(state, _)| state.titled_failure());
    let mut out: String =
        failures.map(|failure| format!("::error title=tfdoctor::{}\n", data(&printable(&failure)))).collect();
    let mut findings: Vec<_> = report
        .states
        .iter()
        .flat_map(|state| state.findings().iter().map(move |finding| (state, finding)))
        .collect();
    findings.sort_by_key(|(_, finding)| Reverse(finding.severity));
    for (state, finding) in findings {
        let level = if finding.severity == Severity::Note { "notice" } else { finding.severity.as_str() };
        let place = report
            .locate(state, finding)
            .map(|(file, line)| format!("file={},line={line},", property(&file)));
        let is_plain = report.states.len() == 1 && place.is_some();
        let title =
            if is_plain { finding.rule.to_owned() } else { format!("{} in {}", finding.rule, state.title()) };
        let place = place.unwrap_or_default();
        out += &format!(
            "::{level} {place}title={}::{}\n",
            property(&title),
            data(&remedy::describe(finding, &state.commands))
        );
    }
    let gaps = report
        .examined()
        .flat_map(|state| state.survey.coverage.gaps.iter().map(|gap| format!("{}: {gap}", state.title())));
    out.extend(
        report
            .warnings
            .iter()
            .cloned()
            .chain(gaps)
            .map(|warning| format!("::warning title=tfdoctor::{}\n", data(&printable(&warning)))),
    );
    out
}
