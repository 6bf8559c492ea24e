//! Remedies in words, as every format tells them.

use super::Commands;
use crate::edit::Edit;
use crate::finding::{Action, Finding, Remedy, Standing};
use crate::shell::shell_words;
use crate::wording::printable;

/// The most bytes of blocks, or of a command, that one entry in a comment or an annotation shows.
pub const LONGEST_IN_CI: usize = 16_000;

/// About how many bytes an `[[ignore]]` entry has besides its address.
const IGNORE_ENTRY_OVERHEAD: usize = 100;

/// What introduces a remedy. `follows` says whether another stands before it.
pub fn label(remedy: &Remedy, follows: bool) -> String {
    match (&remedy.standing, follows) {
        (Standing::Recommended, _) => "Do this:".to_owned(),
        (Standing::Conditional(condition), _) => format!("If {}:", condition.fact),
        (Standing::Later, _) => "Not yet:".to_owned(),
        (Standing::Equivalent | Standing::Alternative, true) => "Or:".to_owned(),
        (Standing::Equivalent | Standing::Alternative, false) => "You can:".to_owned(),
    }
}

/// The summary and, where no command can be printed, what to run in its place.
pub fn body(remedy: &Remedy, commands: &Commands) -> String {
    let instead = match &remedy.action {
        Action::Ignore { .. } => format!(" The entry goes into {}.", commands.ignore_scope.file),
        _ if commands.engine.is_some() => String::new(),
        Action::CheckPlan => {
            " In its working directory, run `plan -out=FILE` and then `tfdoctor check --plan FILE`."
                .to_owned()
        }
        Action::Engine(args) => {
            format!(" In its working directory, run the engine's `{}`.", shell_words(args))
        }
        _ => String::new(),
    };
    format!("{}{instead}", remedy.summary)
}

/// With its condition, but not its command.
pub fn sentence(remedy: &Remedy, commands: &Commands) -> String {
    match remedy.condition() {
        Some(condition) => {
            format!("If {}: {} To find out: {}", condition.fact, body(remedy, commands), condition.test)
        }
        None => body(remedy, commands),
    }
}

/// A finding as plain lines, for formats that have only one text field.
pub fn describe(finding: &Finding, commands: &Commands) -> String {
    let mut lines = vec![finding.headline(), finding.consequence.to_string()];
    for (index, remedy) in finding.remedies.iter().enumerate() {
        let sentence = sentence(remedy, commands);
        lines.push(if remedy.condition().is_some() {
            sentence
        } else {
            format!("{} {sentence}", label(remedy, index > 0))
        });
        if let Some(instead) = instead_of_long(std::slice::from_ref(&remedy.action), LONGEST_IN_CI) {
            lines.push(instead.to_owned());
            continue;
        }
        lines.extend(commands.of(&remedy.action).map(|command| command.to_string()));
        let entry = commands.render_ignore_entry(&remedy.action);
        if let Some(blocks) = remedy.action.blocks().or(entry.as_deref()) {
            lines.extend(blocks.lines().map(str::to_owned));
        }
    }
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

/// What stands in for blocks, or for a command, of more than `most` bytes. A part of either would do harm.
pub fn instead_of_long(actions: &[Action], most: usize) -> Option<&'static str> {
    let mut size = 0;
    let is_long = actions.iter().any(|action| {
        size += match action {
            Action::Blocks(blocks) => blocks.text.len(),
            Action::Ignore { address, .. } => address.len() + IGNORE_ENTRY_OVERHEAD,
            Action::Edit(request) => {
                request.edits().iter().take(most).flat_map(Edit::args).map(|arg| arg.len() + 3).sum()
            }
            _ => 0,
        };
        size > most
    });
    is_long.then(|| match actions[0] {
        Action::Blocks(_) => "There are too many blocks to show here; `--format hcl` prints them all.",
        Action::Ignore { .. } => {
            "There are too many entries to show here; `--format json` has them under `advice`."
        }
        _ => "The command is too long to show here; `--format json` has it.",
    })
}
