//! The formats of a report: writing one, and knowing one again.

use super::{Report, github, hcl, json, junit, markdown, sarif, text, verdict};
use crate::json::Raw;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Github,
    Sarif,
    Junit,
    Hcl,
}

impl Format {
    pub fn render(self, report: &Report, colour: bool) -> anyhow::Result<String> {
        Ok(match self {
            Self::Text => text::render(report, colour),
            Self::Json => json::render(report)?,
            Self::Markdown => markdown::render(report),
            Self::Github => github::render(report),
            Self::Sarif => sarif::render(report)?,
            Self::Junit => junit::render(report)?,
            Self::Hcl => hcl::render(report),
        })
    }
}

/// Whether tfdoctor wrote this text as a report, in any format.
pub fn is_report(text: &str) -> bool {
    let (text, document) = (text.trim(), Raw(text.trim()));
    let is_annotation =
        |line: &str| ["::error ", "::warning ", "::notice "].iter().any(|start| line.starts_with(start));
    if text.starts_with('{') {
        let tool = ["runs", "0", "tool", "driver", "name"].into_iter().fold(document, Raw::get);
        return tool.text() == "tfdoctor"
            || ["format_version", "states", "summary"].iter().all(|name| !document.get(name).is_null());
    }
    text.starts_with(markdown::TITLE)
        || (text.starts_with("<?xml") && text.contains("<testsuites name=\"tfdoctor\""))
        || text.lines().all(is_annotation)
        || hcl::is_report(text)
        || is_text_report(text)
}

/// It opens with a state, and closes with a verdict.
fn is_text_report(text: &str) -> bool {
    let words = |paragraph: Option<&str>| {
        paragraph.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let (first, last) = (words(text.split("\n\n").next()), words(text.rsplit("\n\n").next()));
    let has_any = |text: &str, signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    let failures = [" could not be examined", " could not be repaired"];
    let is_prose = !first.starts_with(['#', '/', '"']);
    is_prose
        && (has_any(&first, &failures)
            || has_any(&first, &[": v3, ", ": v4, ", ": serial ", ": 0 objects", ": no state yet"]))
        && (has_any(&last, &failures)
            || has_any(&last, &[verdict::EXAMINED, "No problems found", " warnings, ", " warning, "]))
}
