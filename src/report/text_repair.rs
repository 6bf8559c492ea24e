//! What a repair did, or would do, as text.

use anstyle::AnsiColor;

use super::page::{BOLD, PLAIN, style_of};
use super::{Ending, FixReport, Page, StateReport};
use crate::analysis::secrets::id_remark;
use crate::finding::{Severity, Standing};
use crate::shell::shell_words;

/// Nothing, unless this is a report of `fix`.
pub fn repair_section(page: &mut Page, state: &StateReport) {
    let Some(fix) = &state.fix else { return };
    page.paragraph(BOLD, "", "", &headline(state, fix));
    if fix.changes_anything() {
        let before = state.survey.facts.as_ref().and_then(|facts| facts.lineage.as_ref());
        let [old, new] =
            [before, fix.lineage.as_ref()].map(|lineage| lineage.map_or("(none)", String::as_str));
        page.line(
            PLAIN,
            &if old == new { format!("  lineage {old}") } else { format!("  lineage {old} -> {new}") },
        );
        let old = state.serial().map_or_else(|| "(none)".to_owned(), |serial| serial.to_string());
        page.line(
            PLAIN,
            &fix.new_serial.map_or_else(
                || format!("  serial {old}, unchanged"),
                |new| format!("  serial {old} -> {new}"),
            ),
        );
    }
    for step in &fix.log.steps {
        let what = step.rule.map_or_else(
            || shell_words(&step.args),
            |rule| format!("{rule} {}", step.address.as_deref().unwrap_or_default()),
        );
        page.paragraph(PLAIN, "  * ", "    ", &format!("{}: {}", what.trim_end(), step.reason));
    }
    page.gap();
    for line in state.diff().lines() {
        let colours = [('-', AnsiColor::Red), ('+', AnsiColor::Green), ('@', AnsiColor::Cyan)];
        let colour = colours.into_iter().find(|(mark, _)| line.starts_with(*mark));
        page.line(colour.map_or(PLAIN, |(_, colour)| colour.on_default()), line);
    }
    page.gap();
    fix.rehearsal().iter().for_each(|sentence| page.paragraph(BOLD, "", "", sentence));
    untracked(page, fix);
    aftermath(page, state, fix);
}

fn headline(state: &StateReport, fix: &FixReport) -> String {
    let waits = || {
        state.findings().iter().any(|finding| finding.goes_first)
            && state
                .findings()
                .iter()
                .any(|finding| finding.remedies.iter().any(|remedy| remedy.standing == Standing::Later))
    };
    match (&fix.output, fix.changes_anything()) {
        (_, true) if fix.dry_run => "Dry run; nothing was written.".to_owned(),
        (Some(output), _) if !fix.dry_run => {
            format!(
                "Written to {}; the source is unchanged.",
                if output == "-" { "standard output" } else { output }
            )
        }
        (_, true) => "Repaired.".to_owned(),
        (_, false) if state.findings().is_empty() => "Nothing to change.".to_owned(),
        (_, false) if waits() => {
            "Nothing was changed: all repairs wait until the first finding is settled.".to_owned()
        }
        (_, false) => "Nothing was changed.".to_owned(),
    }
}

fn untracked(page: &mut Page, fix: &FixReport) {
    if fix.log.untracked.is_empty() {
        return;
    }
    let heading = if fix.log.leaves_lineage {
        "These came with the other lineage. Leave them alone: their own state should still track them."
    } else {
        "No longer tracked. Any that still exists stays until you delete or import it:"
    };
    page.paragraph(style_of(Severity::Warning), "", "", heading);
    for object in &fix.log.untracked {
        let id = id_remark(object.id.as_deref());
        page.paragraph(PLAIN, "  ", "    ", &format!("{}{id}", object.label));
    }
    page.gap();
}

fn aftermath(page: &mut Page, state: &StateReport, fix: &FixReport) {
    fix.log.remarks.iter().for_each(|remark| page.prose(remark));
    fix.backup.iter().for_each(|backup| page.prose(&format!("Backup: {backup}")));
    if let Some(undo) = &fix.undo {
        page.line(PLAIN, "To undo:");
        page.command(&state.commands.without_evidence().fix(undo));
    }
    if fix.new_serial.is_some() && fix.output.is_none() {
        let is_done = fix.ending == Ending::Written;
        page.line(
            PLAIN,
            if is_done {
                "Saved plans are now stale; plan again."
            } else {
                "Saved plans would be stale; plan again afterwards."
            },
        );
    }
    page.gap();
}
