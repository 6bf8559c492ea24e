//! The report for a person at a terminal: what failed, then each cause with what to do about it,
//! then the verdict.

use std::cmp::Reverse;

use super::incident::Cause;
use super::page::{BOLD, PLAIN, style_of};
use super::{Incident, Page, Report, StateReport, Triage, remedy, repair_section, summary, verdict};
use crate::analysis::bulk;
use crate::finding::{Action, Finding, Remedy, Severity, Standing};
use crate::grouping::group_by;
use crate::wording::count;

/// How many notes of one rule are shown without `--verbose`.
const NOTES_SHOWN: usize = 2;

/// In bytes. Nobody copies more from a terminal.
const LONGEST_BLOCKS: usize = 100_000;
/// Fewer kinds of finding need no table.
const FEWEST_IN_TABLE: usize = 4;

pub fn render(report: &Report, colour: bool) -> String {
    let mut page = Page::new(colour);
    for (state, _) in report.failures() {
        failure(&mut page, state);
    }
    // Among many, the table is enough for a state that needs nothing.
    let is_few = report.verbose || report.states.len() <= summary::MOST_QUIET;
    let is_told = |state: &&StateReport| {
        let has_something = !state.findings().is_empty() || !state.survey.remarks.is_empty();
        let is_large = state.survey.facts.as_ref().is_some_and(|facts| facts.bytes >= bulk::LARGE);
        state.error.is_none()
            && (report.states.len() == 1
                || !summary::is_quiet(state)
                || is_large
                || (is_few && has_something))
    };
    for state in summary::worst_first(report).into_iter().filter(is_told) {
        let facts = state.survey.facts.as_ref().map(|facts| facts.summary()).unwrap_or_default();
        page.paragraph(BOLD, "", "  ", &format!("{}: {facts}", state.title()));
        state.survey.remarks.iter().for_each(|remark| page.prose(remark));
        page.gap();
        repair_section(&mut page, state);
        findings(&mut page, state, report.verbose);
    }
    if report.states.len() > 1 || report.examined().next().is_some() {
        closing(&mut page, report);
    }
    page.out
}

fn failure(page: &mut Page, state: &StateReport) {
    page.paragraph(style_of(Severity::Error), "", "  ", &state.titled_failure());
    if let Some(fix) = &state.fix {
        fix.log.remarks.iter().for_each(|remark| page.paragraph(PLAIN, "  ", "  ", remark));
        if let Some(command) = &fix.by_force {
            page.paragraph(
                BOLD,
                "  ",
                "  ",
                "Do this: Make sure that no run is under way, and push it yourself.",
            );
            page.command(command);
        }
    }
    page.gap();
}

fn findings(page: &mut Page, state: &StateReport, verbose: bool) {
    let is_brief = |incident: &Incident<'_>| {
        incident.severity() == Severity::Note && !incident.lead.goes_first && !verbose
    };
    let (brief, full): (Vec<_>, Vec<_>) = state.triage.incidents().into_iter().partition(is_brief);
    let causes = Cause::group(full);
    causes.iter().for_each(|each| cause(page, state, each, false));
    if let Some(request) = Triage::all_recommended(&causes) {
        page.line(BOLD, "All the recommended edits, as one command:");
        page.command(&state.commands.fix(&request));
        page.gap();
    }
    for same in group_by(brief.iter().map(|incident| incident.lead), |note| note.rule) {
        notes(page, state, same);
    }
}

/// One incident, with a number before each remedy.
pub fn choices(page: &mut Page, state: &StateReport, incident: Incident<'_>) {
    cause(page, state, &Cause(vec![incident]), true);
}

fn cause(page: &mut Page, state: &StateReport, cause: &Cause<'_>, numbered: bool) {
    let lead = cause.lead();
    let kind = |finding: &Finding| format!("{}[{}]", finding.severity.as_str(), finding.rule);
    let subject = |finding: &Finding| {
        [finding.label(), places(state, finding)].into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    let heading = if cause.0.len() == 1 { subject(lead) } else { format!("{} times", cause.0.len()) };
    page.paragraph(style_of(lead.severity), "", "  ", format!("{} {heading}", kind(lead)).trim_end());
    page.each(&cause.0, |page, incident| {
        let (finding, indent) = (incident.lead, if cause.0.len() == 1 { "  " } else { "    " });
        match subject(finding) {
            subject if cause.0.len() > 1 && !subject.is_empty() => {
                page.paragraph(PLAIN, "  - ", indent, &format!("{subject}: {}", finding.message))
            }
            _ => page.paragraph(
                PLAIN,
                if cause.0.len() == 1 { indent } else { "  - " },
                indent,
                &finding.message,
            ),
        }
        for folded in &incident.folded {
            page.paragraph(
                PLAIN,
                indent,
                &format!("{indent}  "),
                &format!("Also {} {}", kind(folded), folded.headline()),
            );
        }
    });
    page.paragraph(PLAIN, "  Then: ", "    ", &lead.consequence);

    // Without a step to recommend, finding out is the step, if one answer decides.
    let mut conditions = lead.remedies.iter().filter_map(Remedy::condition);
    let first = lead.remedies.first().and_then(Remedy::condition).map(|condition| &condition.test);
    let mut tests =
        Vec::from_iter(first.filter(|first| conditions.all(|condition| condition.test == **first)));
    tests.iter().for_each(|test| page.paragraph(BOLD, "  Find out: ", "    ", test));
    for (index, (remedy, actions)) in cause.remedies().enumerate() {
        let number = if numbered { format!("  [{}] ", index + 1) } else { "  ".to_owned() };
        let test = remedy.condition().map(|condition| &condition.test).filter(|test| !tests.contains(test));
        introduce(page, state, remedy, &number, index > 0, cause.0.len() > 1);
        test.iter().for_each(|test| page.paragraph(PLAIN, "    To find out: ", "    ", test));
        tests.extend(test);
        let has_stand_in = matches!(actions[0], Action::Blocks(_)) || remedy.standing == Standing::Equivalent;
        match has_stand_in.then(|| remedy::instead_of_long(&actions, LONGEST_BLOCKS)).flatten() {
            Some(instead) => page.paragraph(PLAIN, "    ", "    ", instead),
            None => actions.iter().for_each(|each| action(page, state, each)),
        }
    }
    page.gap();
}

fn introduce(
    page: &mut Page,
    state: &StateReport,
    remedy: &Remedy,
    start: &str,
    follows: bool,
    for_several: bool,
) {
    let is_selective = for_several && remedy.condition().is_some() && remedy.action.writes_state();
    let caution = if is_selective { " Take out of the command those for which that is not so." } else { "" };
    let text =
        format!("{} {}{caution}", remedy::label(remedy, follows), remedy::body(remedy, &state.commands));
    page.paragraph(if remedy.is_recommended() { BOLD } else { PLAIN }, start, "    ", &text);
}

fn action(page: &mut Page, state: &StateReport, action: &Action) {
    state.commands.of(action).iter().for_each(|command| page.command(command));
    let entry = state.commands.render_ignore_entry(action);
    if let Some(blocks) = action.blocks().or(entry.as_deref()) {
        blocks.lines().for_each(|line| page.line(PLAIN, &format!("      {line}")));
    }
}

/// `(main.tf:3, terraform.tfstate:24)`. In a state on one line, a line tells nothing.
fn places(state: &StateReport, finding: &Finding) -> Option<String> {
    let declared = finding.location.declaration.as_ref().map(ToString::to_string);
    let has_lines = state.identity.is_file
        && state
            .fix
            .as_ref()
            .is_none_or(|fix| !fix.changes_anything() || !fix.dry_run && fix.output.is_none());
    let stored = finding
        .location
        .line
        .filter(|line| *line > 1 && has_lines)
        .map(|line| format!("{}:{line}", state.identity.source));
    let places: Vec<_> = declared.into_iter().chain(stored).collect();
    (!places.is_empty()).then(|| format!("({})", places.join(", ")))
}

fn notes(page: &mut Page, state: &StateReport, mut notes: Vec<&Finding>) {
    // A note that comes with a question, such as whether to restore from a backup, is the better clue.
    let worth_showing = |note: &'_ Finding| {
        note.remedies
            .first()
            .filter(|remedy| remedy.action.writes_state() && remedy.standing != Standing::Alternative)
            .cloned()
    };
    notes.sort_by_key(|note| note.remedies.len() < 2);
    page.line(style_of(Severity::Note), &format!("note[{}] {}", notes[0].rule, count(notes.len(), "note")));
    for note in notes.iter().take(NOTES_SHOWN) {
        page.paragraph(PLAIN, "  ", "  ", &note.headline());
        if let Some(remedy) = worth_showing(note) {
            introduce(page, state, &remedy, "  ", false, false);
            remedy
                .condition()
                .iter()
                .for_each(|condition| page.paragraph(PLAIN, "    To find out: ", "    ", &condition.test));
            action(page, state, &remedy.action);
        }
    }
    if notes.len() > NOTES_SHOWN {
        page.line(PLAIN, &format!("  ... and {} more; --verbose shows them all.", notes.len() - NOTES_SHOWN));
    }
    page.gap();
}

fn kinds(page: &mut Page, report: &Report) {
    let mut groups = group_by(report.findings(), |finding| (finding.severity, finding.rule));
    groups.sort_by_key(|group| Reverse(group[0].severity));
    let rows = groups.iter().map(|group| {
        let automatic = group.iter().filter(|finding| finding.automatic_repair().is_some()).count();
        let (level, rule) = (group[0].severity.as_str(), group[0].rule);
        (PLAIN, [level.to_owned(), rule.to_owned(), group.len().to_string(), automatic.to_string()])
    });
    if groups.len() >= FEWEST_IN_TABLE {
        page.table(["level", "rule", "found", "automatic"], rows);
    }
}

fn closing(page: &mut Page, report: &Report) {
    page.gap();
    if report.states.len() > 1 || !report.skipped.is_empty() {
        page.table(summary::HEADINGS, summary::rows(report).into_iter().map(|row| (PLAIN, row)));
    } else {
        kinds(page, report);
    }
    page.paragraph(BOLD, "", "", &(verdict::headline(report) + "."));
    verdict::scope(report).iter().for_each(|line| page.prose(line));
    if report
        .findings()
        .any(|finding| finding.severity > Severity::Note && finding.repairs().next().is_some())
    {
        let is_piped = report.states.iter().any(|state| state.commands.source == "-");
        let input = if is_piped { " Pipe the state into it." } else { "" };
        page.prose(&format!(
            "Add --dry-run to a `fix` to preview it.{input} `tfdoctor explain RULE` says more."
        ));
    }
}
