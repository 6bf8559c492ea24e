//! Markdown for a job summary or a pull-request comment.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use super::incident::Cause;
use super::picture::{Picture, Syntax};
use super::{Page, Report, StateReport, Triage, hcl, remedy, repair_section, summary, verdict};
use crate::finding::{Action, Basis, Severity};
use crate::grouping::group_by;
use crate::store::DEFAULT_WORKSPACE;
use crate::wording::{count, hex, list, printable};

/// In bytes. A comment holds 65,536 characters, and the end of the report needs some.
const ROOM: usize = 60_000;
/// How many findings of one cause are listed, and how many errors get an entry each.
const MOST_LISTED: usize = 20;
const MOST_ROWS: usize = 60;

fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let text = printable(text);
    let is_joined = |at: usize| {
        let rest = &text[at + 1..];
        let after_name =
            rest.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || "_+-".contains(next));
        rest.starts_with("//") || (after_name.starts_with(':') && after_name.len() < rest.len())
    };
    for (at, character) in text.char_indices() {
        match character {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            // An invisible joiner keeps GitHub from mentioning a user or drawing an emoji or a link.
            '@' => out.push_str("@&#8288;"),
            ':' if is_joined(at) => out.push_str("&#8288;:&#8288;"),
            '.' if text
                .get(at.saturating_sub(3)..at)
                .is_some_and(|before| before.eq_ignore_ascii_case("www")) =>
            {
                out.push_str("&#8288;.")
            }
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
    out
}

/// A fence that nothing inside can close.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n\n", text.trim_end())
}

/// Starts every report.
pub const TITLE: &str = "## tfdoctor: ";

/// A report that takes only what fits.
struct Comment {
    out: String,
    room: usize,
    is_cut: bool,
}

impl Comment {
    /// Once a part is left out, so are the milder ones after it.
    fn add(&mut self, part: &str) {
        self.is_cut |= self.out.len() + part.len() > self.room;
        if !self.is_cut {
            self.out += part;
        }
    }

    fn add_folded(&mut self, summary: &str, parts: impl IntoIterator<Item = String>) {
        let mut parts = parts.into_iter().peekable();
        if parts.peek().is_some() && !self.is_cut {
            self.out += &format!("<details><summary>{summary}</summary>\n\n");
            parts
                .take_while(|part| {
                    self.add(part);
                    !self.is_cut
                })
                .for_each(drop);
            self.out += "</details>\n\n";
        }
    }
}

pub fn render(report: &Report) -> String {
    let room = if report.verbose { usize::MAX } else { ROOM };
    let mut comment =
        Comment { out: format!("{TITLE}{}\n\n", verdict::headline(report)), room, is_cut: false };
    for (state, _) in report.failures() {
        comment.add(&failure(state));
    }
    verdict::scope(report).iter().for_each(|line| comment.add(&(escaped(line) + "\n\n")));
    report
        .warnings
        .iter()
        .take(MOST_LISTED)
        .for_each(|warning| comment.add(&format!("> {}\n\n", escaped(warning))));
    if report.states.len() > 1 {
        comment.add(&overview(report));
    }
    let examined = summary::worst_first(report).into_iter().filter(|state| state.error.is_none());
    let (sections, quiet): (Vec<_>, Vec<_>) =
        examined.partition(|state| report.states.len() == 1 || !state.findings().is_empty());
    for state in sections {
        section(&mut comment, state, report.verbose);
    }
    let Comment { mut out, is_cut, .. } = comment;
    if is_cut {
        out += "The rest does not fit in a comment; `--verbose` tells all.\n\n";
    }
    if !quiet.is_empty() {
        let _ = write!(out, "No findings in {}.\n\n", count(quiet.len(), "state"));
    }
    out + &marker(report)
}

/// It leaves most of the comment to the findings.
fn overview(report: &Report) -> String {
    let line = |cells: [String; 5]| format!("| {} |\n", cells.join(" | "));
    let rows = summary::rows(report);
    let shown = if report.verbose { rows.len() } else { rows.len().min(MOST_ROWS) };
    let head =
        line(summary::HEADINGS.map(str::to_owned)) + &line(summary::HEADINGS.map(|_| "---".to_owned()));
    let body: String =
        rows[..shown].iter().map(|row| line(row.each_ref().map(|cell| escaped(cell)))).collect();
    let more = (shown < rows.len())
        .then(|| format!("The table has {} more rows; `--verbose` shows them.\n\n", rows.len() - shown));
    format!("{head}{body}\n{}", more.unwrap_or_default())
}

/// The same for every run on the same sources, so that a job can find its comment and update it.
fn marker(report: &Report) -> String {
    // What was typed is known even if a run fails before it has found any state.
    let workspace = match &*report.states {
        [only] => only.identity.workspace.as_deref().unwrap_or(DEFAULT_WORKSPACE),
        _ => DEFAULT_WORKSPACE,
    };
    let sources = report.sources.iter().map(|source| report.in_checkout(source));
    let names = sources.chain([workspace.to_owned()]).collect::<Vec<_>>().join("\0");
    format!("<!-- tfdoctor:{} -->\n", hex(&Sha256::digest(names)[..6]))
}

fn failure(state: &StateReport) -> String {
    let mut out = format!("**{}**\n\n", escaped(&state.titled_failure()));
    out.extend(state.fix.iter().flat_map(|fix| &fix.log.remarks).map(|remark| escaped(remark) + "\n\n"));
    out.extend(
        state.fix.iter().flat_map(|fix| &fix.by_force).map(|command| fenced("sh", &command.to_string())),
    );
    out
}

/// The causes of the worst level stand open, and the rest is folded.
fn section(comment: &mut Comment, state: &StateReport, verbose: bool) {
    if comment.is_cut {
        return;
    }
    let facts = state.survey.facts.as_ref().map(|facts| facts.summary()).unwrap_or_default();
    comment.add(&format!("### {}\n\n{}.\n\n", escaped(&state.title()), escaped(&facts)));
    state.survey.remarks.iter().for_each(|remark| comment.add(&format!("{}\n\n", escaped(remark))));
    comment.add(&repair(state, verbose));
    let worst =
        state.findings().first().map_or(Severity::Error, |finding| finding.severity.max(Severity::Warning));
    let (open, folded): (Vec<_>, Vec<_>) = state
        .triage
        .incidents()
        .into_iter()
        .partition(|incident| incident.severity() >= worst || incident.lead.goes_first);
    let is_few = open.len() <= MOST_LISTED;
    // Each change of the configuration is reviewed on its own.
    let (alone, alike): (Vec<_>, Vec<_>) = open.into_iter().partition(|incident| {
        is_few && incident.lead.basis == Basis::Plan && incident.severity() == Severity::Error
    });
    let mut causes: Vec<_> =
        alone.into_iter().map(|incident| Cause(vec![incident])).chain(Cause::group(alike)).collect();
    causes.sort_by_key(|cause| !cause.lead().goes_first);
    causes.iter().for_each(|cause| comment.add(&entry(state, cause, verbose)));
    let all = Triage::all_recommended(&causes).map(|request| [Action::Edit(request)]);
    if let Some(all) = all {
        comment.add(&format!("All the recommended edits, as one command:\n\n{}", code(state, &all, verbose)));
    }
    let summary = count(folded.len(), "milder finding");
    comment.add_folded(&summary, Cause::group(folded).iter().map(|cause| entry(state, cause, verbose)));
    comment.add_folded("All findings, by rule", (!state.findings().is_empty()).then(|| table(state)));
}

fn table(state: &StateReport) -> String {
    let mut out = "| Level | Rule | Found | Where |\n|---|---|--:|---|\n".to_owned();
    for group in group_by(state.findings(), |finding| (finding.severity, finding.rule)) {
        let places = escaped(&list(
            group.iter().map(|finding| finding.label().unwrap_or_else(|| "the whole state".to_owned())),
        ));
        let _ = writeln!(
            out,
            "| {} | `{}` | {} | {places} |",
            group[0].severity.as_str(),
            group[0].rule,
            group.len()
        );
    }
    out + "\n"
}

fn entry(state: &StateReport, cause: &Cause<'_>, verbose: bool) -> String {
    let (lead, most) = (cause.lead(), if verbose { usize::MAX } else { MOST_LISTED });
    let mut out = format!("#### {}: `{}`\n\n", lead.severity.as_str(), lead.rule);
    for incident in cause.0.iter().take(most) {
        let place =
            incident.lead.location.declaration.as_ref().map(|declaration| format!(" ({declaration})"));
        let _ = writeln!(out, "- {}", escaped(&(incident.lead.headline() + &place.unwrap_or_default())));
        for folded in incident.folded.iter().take(most) {
            let _ = writeln!(out, "  - Also `{}`: {}", folded.rule, escaped(&folded.headline()));
        }
    }
    out.extend((cause.0.len() > most).then(|| format!("- And {} more.\n", cause.0.len() - most)));
    let _ = write!(out, "\n**{}**\n\n", escaped(&lead.consequence));
    let loops = cause.0.iter().take(most).filter_map(|incident| Picture::of_loop(incident.lead));
    out.extend(loops.map(|picture| fenced("mermaid", &picture.render(Syntax::Mermaid))));

    let mut remedies = cause.remedies().enumerate().map(|(index, (remedy, actions))| {
        let test = remedy.condition().map(|condition| format!(" To find out: {}", condition.test));
        let text = remedy::body(remedy, &state.commands) + &test.unwrap_or_default();
        format!(
            "*{}* {}\n\n{}",
            escaped(&remedy::label(remedy, index > 0)),
            escaped(&text),
            code(state, &actions, verbose)
        )
    });
    if lead.recommended().is_some() && lead.remedies.len() > 1 {
        out.extend(remedies.next());
        return out
            + &format!(
                "<details><summary>Other ways</summary>\n\n{}</details>\n\n",
                remedies.collect::<String>()
            );
    }
    out + &remedies.collect::<String>()
}

fn code(state: &StateReport, actions: &[Action], verbose: bool) -> String {
    if let Some(instead) = remedy::instead_of_long(actions, remedy::LONGEST_IN_CI).filter(|_| !verbose) {
        return format!("{instead}\n\n");
    }
    let blocks: String = actions.iter().filter_map(Action::blocks).collect();
    let commands = actions.iter().filter_map(|action| state.commands.of(action));
    let entries: String =
        actions.iter().filter_map(|action| state.commands.render_ignore_entry(action)).collect();
    commands
        .map(|command| fenced("sh", &command.to_string()))
        .chain((!entries.is_empty()).then(|| fenced("toml", &entries)))
        .chain((!blocks.is_empty()).then(|| fenced("hcl", &hcl::safe_to_print(&blocks))))
        .collect()
}

/// A long diff loses its middle, since the backup and the undo come last.
fn repair(state: &StateReport, verbose: bool) -> String {
    let mut page = Page::new(false);
    repair_section(&mut page, state);
    let (mut text, kept) = (page.out, remedy::LONGEST_IN_CI / 2);
    if text.len() > 2 * kept && !verbose {
        let line_end =
            |from: usize| from + text.as_bytes()[from..].iter().position(|byte| *byte == b'\n').unwrap_or(0);
        text.replace_range(
            line_end(kept)..line_end(text.len() - kept),
            "\n... `--verbose` shows the rest ...",
        );
    }
    if text.is_empty() { text } else { fenced("diff", &text) }
}
