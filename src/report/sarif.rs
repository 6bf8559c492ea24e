//! SARIF 2.1.0, with the fields that GitHub's code scanning requires.

use std::cmp::Reverse;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Report, StateReport, remedy, verdict};
use crate::finding::Finding;
use crate::rules::{RULES, Rule};

/// GitHub refuses a run with more.
const MOST_RESULTS: usize = 25_000;
const PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Serialize)]
struct Log<'r> {
    #[serde(rename = "$schema")]
    schema: &'r str,
    version: &'r str,
    runs: [Run<'r>; 1],
}

#[derive(Serialize)]
struct Run<'r> {
    tool: Value,
    invocations: Value,
    #[serde(serialize_with = "results")]
    results: &'r Report,
}

pub fn render(report: &Report) -> serde_json::Result<String> {
    let failures = report.failures().map(|(state, _)| ("error", state.titled_failure()));
    let cut = report.findings().count().checked_sub(MOST_RESULTS).filter(|more| *more > 0);
    let cut = cut.map(|more| format!("The {more} mildest findings are left out; the JSON report has all."));
    let warnings = report.warnings.iter().cloned().chain(cut).map(|warning| ("warning", warning));
    let notifications =
        failures.chain(warnings).chain(verdict::scope(report).into_iter().map(|line| ("note", line)));
    let notifications = notifications.map(|(level, text)| json!({"level": level, "message": {"text": text}}));
    let run = Run {
        tool: json!({"driver": {
            "name": "tfdoctor",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": RULES.iter().copied().map(rule).collect::<Vec<_>>(),
        }}),
        invocations: json!([{
            "executionSuccessful": report.states.iter().all(|state| state.error.is_none()),
            "toolExecutionNotifications": notifications.collect::<Vec<_>>(),
        }]),
        results: report,
    };
    super::json::to_text(&Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: [run],
    })
}

fn rule(rule: &Rule) -> Value {
    let first_paragraph = rule.explanation.split("\n\n").next().unwrap_or_default();
    json!({
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": first_paragraph.replace('\n', " ")},
        "help": {"text": rule.explanation, "markdown": rule.explanation},
        "defaultConfiguration": {"level": rule.severity.as_str()},
    })
}

/// One result at a time, so that thousands need no tree in memory.
fn results<S: serde::Serializer>(report: &&Report, serializer: S) -> Result<S::Ok, S::Error> {
    let all = report.states.iter().flat_map(|state| {
        state.fingerprinted().map(move |(finding, fingerprint)| (state, finding, fingerprint))
    });
    let mut all: Vec<_> = all.collect();
    all.sort_by_key(|(_, finding, _)| Reverse(finding.severity));
    serializer.collect_seq(
        all.iter()
            .take(MOST_RESULTS)
            .map(|(state, finding, fingerprint)| result(report, state, finding, fingerprint)),
    )
}

fn result(report: &Report, state: &StateReport, finding: &Finding, fingerprint: &str) -> Value {
    let source = if state.identity.source == "-" { "stdin" } else { &state.identity.source };
    let (path, line) = report.locate(state, finding).unwrap_or_else(|| (report.in_checkout(source), 1));
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(&path, PATH));
    // In a message, brackets make a link and braces a placeholder.
    let text = remedy::describe(finding, &state.commands)
        .replace("](", "\\](")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({
        "ruleId": finding.rule,
        "level": finding.severity.as_str(),
        "message": {"text": text},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri},
            "region": {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2},
        }}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    })
}
