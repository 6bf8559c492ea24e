//! One command, in the syntax of the user's shell.

use std::fmt::{self, Display, Formatter};

use crate::shell::{Shell, shell_word};

/// Groups of quoted words that belong on one line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Command(pub Vec<Vec<String>>);

impl Command {
    pub(super) fn words(mut self, words: &[impl AsRef<str>]) -> Self {
        self.0.push(words.iter().map(|word| shell_word(word.as_ref()).into_owned()).collect());
        self
    }

    pub(super) fn groups<'g>(self, groups: impl IntoIterator<Item = &'g Vec<String>>) -> Self {
        groups.into_iter().fold(self, |command, group| command.words(group))
    }

    /// Puts shell syntax before and after it.
    pub(super) fn within(mut self, before: &str, after: &str) -> Self {
        self.0
            .first_mut()
            .and_then(|group| group.first_mut())
            .into_iter()
            .for_each(|word| word.insert_str(0, before));
        self.0
            .last_mut()
            .and_then(|group| group.last_mut())
            .into_iter()
            .for_each(|word| word.push_str(after));
        self
    }

    pub(super) fn then(mut self, operator: &str, next: Self) -> Self {
        self.0.extend(next.within(&format!("{operator} "), "").0);
        self
    }

    /// Starts a command. In PowerShell a quoted word is only text, unless `&` comes first.
    pub(super) fn running(words: &[impl AsRef<str>]) -> Self {
        let command = Self::default().words(words);
        let is_quoted =
            command.0.iter().flatten().next().is_some_and(|program| program.starts_with(['\'', '"']));
        if is_quoted && Shell::current() == Shell::PowerShell { command.within("& ", "") } else { command }
    }

    /// Adds a word that ends in the value of a variable of the environment, and fails if that is not set.
    pub(super) fn ending_in(self, flag: &str, start: &str, variable: &str) -> Self {
        match Shell::current() {
            Shell::Posix => self.words(&[flag, start]).within("", &format!("\"${{{variable}:?}}\"")),
            Shell::PowerShell => {
                let value = format!("($env:{variable} ?? $(throw 'set {variable}'))");
                self.words(&[flag]).within("", &format!(" ({} + {value})", shell_word(start)))
            }
        }
    }

    /// Runs it in a directory and a workspace, and leaves the shell as it was.
    pub(super) fn placed(self, directory: Option<&str>, workspace: Option<&str>) -> Self {
        match Shell::current() {
            Shell::Posix => {
                let variable = workspace.map(|workspace| format!("TF_WORKSPACE={} ", shell_word(workspace)));
                let command = self.within(&variable.unwrap_or_default(), "");
                match directory {
                    Some(directory) => Self::running(&["cd", directory]).then("&&", command).within("(", ")"),
                    None => command,
                }
            }
            Shell::PowerShell if directory.is_none() && workspace.is_none() => self,
            // PowerShell has no subshell, so another one is started.
            Shell::PowerShell => {
                let enter =
                    directory.map(|directory| Self::running(&["Set-Location", "-LiteralPath", directory]));
                let select =
                    workspace.map(|workspace| Self::running(&["Set-Item", "env:TF_WORKSPACE", workspace]));
                let steps = enter.into_iter().chain(select).rev();
                steps
                    .fold(self, |command, step| step.then("&&", command))
                    .within("pwsh -NoProfile -Command { ", " }")
            }
        }
    }

    /// Gives its output to `next`, only once it has succeeded.
    pub(super) fn feeding(self, next: Self) -> Self {
        let syntax = |text: &str| Self(vec![vec![text.to_owned()]]);
        match Shell::current() {
            Shell::Posix => self
                .within("(state=$(", ")")
                .then("&&", syntax("printf '%s\\n' \"$state\""))
                .then("|", next)
                .within("", ")"),
            Shell::PowerShell => self
                .within("$state = ", ";")
                .then("if ($?) {", syntax("$state"))
                .then("|", next)
                .within("", " }"),
        }
    }

    /// It never replaces another file unasked.
    pub(super) fn renaming(from: &str, to: &str) -> Self {
        match Shell::current() {
            Shell::Posix => Self::running(&["mv", "-i", from]),
            Shell::PowerShell => Self::running(&["Move-Item", "-LiteralPath", from]),
        }
        .words(&[to])
    }
}

impl Display for Command {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.concat().join(" "))
    }
}
