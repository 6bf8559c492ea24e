//! JUnit XML: a suite for each state and a case for each finding. Only findings that fail the run fail.

use foldhash::HashSet;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Report, remedy, verdict};
use crate::wording::printable;

pub fn render(report: &Report) -> anyhow::Result<String> {
    let mut junit = quick_junit::Report::new("tfdoctor");
    let scope = verdict::scope(report).join(" ");
    for state in report.failures().map(|(state, _)| state).chain(report.examined()) {
        let title = printable(&state.title()).into_owned();
        let mut suite = TestSuite::new(&title);
        let mut add = |name: String, status, output: Option<String>| {
            let mut case = TestCase::new(name, status);
            case.set_classname(&title);
            if let Some(output) = output {
                case.set_system_out(output);
            }
            suite.add_test_case(case);
        };
        // GitLab keeps only the first case of a name.
        let mut names = HashSet::default();
        for (finding, fingerprint) in state.fingerprinted() {
            let name =
                printable(format!("{} {}", finding.rule, finding.label().unwrap_or_default()).trim_end())
                    .into_owned();
            let name =
                if names.insert(name.clone()) { name } else { format!("{name} ({})", &fingerprint[..8]) };
            if finding.severity < report.threshold {
                add(name, TestCaseStatus::success(), Some(remedy::describe(finding, &state.commands)));
                continue;
            }
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status
                .set_type(finding.severity.as_str())
                .set_message(&*printable(&finding.message))
                .set_description(remedy::describe(finding, &state.commands));
            add(name, status, None);
        }
        if let Some(error) = &state.failure() {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
            status.set_message(&*printable(error));
            add("state can be examined".to_owned(), status, None);
        } else if state.findings().is_empty() {
            add("no findings".to_owned(), TestCaseStatus::success(), Some(printable(&scope).into_owned()));
        }
        junit.add_test_suite(suite);
    }
    Ok(junit.to_string()?)
}
