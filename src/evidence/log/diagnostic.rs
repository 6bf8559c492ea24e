//! One error of a run.

use super::Named;
use crate::address::{Address, InstanceAddress, ResourceAddress};
use crate::pattern::pattern;

/// How much of an error is kept, in bytes.
pub(super) const LONGEST_TEXT: usize = 8 << 10;

/// Starts what a failed `local-exec` reports: its command, and then its output.
pub(super) const COMMAND_FAILED: &str = "Error running command";

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Diagnostic {
    /// Its first line. Only this is ever quoted.
    pub summary: String,
    /// The summary and the detail, on one line. For a provisioner, whose output is anyone's, only the summary.
    pub text: String,
    pub clues: Vec<Clue>,
    pub address: Option<InstanceAddress>,
    /// The block that it points at, without its module.
    pub block: Option<ResourceAddress>,
    /// What looks like a resource in its text or its code, without a module.
    pub mentions: Vec<ResourceAddress>,
    pub step: Step,
    /// Whether its form shows that an engine printed it.
    pub(super) is_engines: bool,
}

/// What the run was doing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// Anything before the first change.
    #[default]
    Plan,
    Create,
    Update,
    Delete(Named),
    /// Applying, but no change is known to have failed.
    Apply,
}

/// Words that a rule knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Clue {
    pub phrase: &'static str,
    pub rule: &'static str,
    pub weight: Weight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Weight {
    /// Any program may say it.
    Common,
    /// An engine or a provider says it, for this rule's reason or for another.
    Hint,
    /// Only what the rule finds can cause it. If the rule finds nothing, the error is past.
    Proof,
}

/// Text in the form in which phrases are looked for, so that no way of wrapping it matters.
pub(super) fn squeezed(text: &str) -> String {
    text.chars().filter(|character| !character.is_whitespace()).map(|own| own.to_ascii_lowercase()).collect()
}

impl Clue {
    /// Those of `known` whose phrase a text holds.
    pub fn finder(known: &[Self]) -> impl Fn(&str) -> Vec<Self> {
        let phrases: Vec<_> = known.iter().map(|clue| (squeezed(clue.phrase), *clue)).collect();
        move |text| {
            let text = squeezed(text);
            phrases.iter().filter(|(phrase, _)| text.contains(phrase)).map(|(_, clue)| *clue).collect()
        }
    }
}

impl Diagnostic {
    /// `code` is the part of the configuration that it shows.
    pub(super) fn new(summary: &str, detail: &str, code: &str) -> Self {
        let (summary, rest) = summary.trim().split_once('\n').unwrap_or((summary.trim(), ""));
        let summary = if summary.starts_with(COMMAND_FAILED) { COMMAND_FAILED } else { summary };
        let mut error = Self { summary: cut(summary).to_owned(), ..Self::default() };
        if error.is_provisioners() {
            return Self { text: error.summary.clone(), is_engines: true, ..error };
        }
        let words = [summary, rest, detail].into_iter().flat_map(|part| cut(part).split_whitespace());
        error.text = words.collect::<Vec<_>>().join(" ");
        // Errors about a stored record or an import name it only in their detail.
        let stored = pattern!(
            r#"The current state of (.+?) was created by|Instance (\S+) data could not be|import an existing object to "(\S+?)", the"#
        );
        error.address = stored.captures(&error.text).and_then(|found| found.extract::<1>().1[0].parse().ok());
        let resources = pattern!(r"(?-u:\b)[a-z][a-z0-9]*_[a-z0-9_]+\.[A-Za-z_][A-Za-z0-9_-]*");
        let mentioned = resources.find_iter(&error.text).chain(resources.find_iter(code));
        error.mentions =
            mentioned.filter_map(|name| name.as_str().parse::<Address>().ok()?.resource().cloned()).collect();
        error.mentions.sort();
        error.mentions.dedup();
        error.is_engines = error.names_step()
            || pattern!(r"operation error \w|googleapi: |resource with the ID ").is_match(&error.text);
        error
    }

    /// From `resource "TYPE" "NAME"`.
    pub(super) fn set_block(&mut self, context: &str) {
        let names =
            pattern!(r#"resource "([^"]+)" "([^"]+)""#).captures(context).map(|found| found.extract::<2>().1);
        let address = names.and_then(|names| names.join(".").parse::<Address>().ok());
        self.block = address.and_then(|address| address.resource().cloned());
    }

    pub fn is_provisioners(&self) -> bool {
        self.summary == COMMAND_FAILED || self.summary.ends_with(" provisioner error")
    }

    /// Whether it tells of a request to a service, as opposed to a fault of the configuration.
    pub fn is_of_request(&self) -> bool {
        let signs = pattern!(
            r"(?i:reading|retrieving|describing|fetching|getting|refreshing|status ?code|the server)|404|NotFound|NoSuch|https?://"
        );
        signs.is_match(&self.text)
    }

    pub fn names_step(&self) -> bool {
        self.verb().is_some()
    }

    /// The step that providers name at the start of their errors.
    pub(super) fn verb(&self) -> Option<Step> {
        let verbs = pattern!(
            r"^(?:(?i:error):? )?(?i:(?<create>creating)|(?<update>updating|modifying)|(?<delete>deleting|destroying)|reading|retrieving) [A-Z]"
        );
        let found = verbs.captures(&self.summary)?;
        let steps =
            [("create", Step::Create), ("update", Step::Update), ("delete", Step::Delete(Named::default()))];
        Some(
            steps
                .into_iter()
                .find(|(name, _)| found.name(name).is_some())
                .map_or(Step::Plan, |(_, step)| step),
        )
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.words().any(|own| own == word)
    }

    /// The words of its text, any of which may be an id.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let words = self.text.split([' ', '(', ')', '"', '\'', ',', '`']);
        words.map(|word| word.trim_end_matches([':', '.', ';'])).filter(|word| word.len() > 1)
    }
}

fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_TEXT)]
}

/// Whether `summary` is a CI system's or a wrapper's report of an exit code.
pub(super) fn is_exit_report(summary: &str) -> bool {
    pattern!(
        r"^(?:Process completed with exit code|\w+ exited with code|The operation was canceled|exit status)"
    )
    .is_match(summary)
}
