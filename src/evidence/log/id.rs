//! How a log names an object.

use crate::address::Glob;
use crate::pattern::pattern;
use crate::state::{ObjectId, State};

/// Terraform 0.11 shortens an id to this many characters, with dots in the middle.
const SHORTENED_TO: usize = 80;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LoggedId {
    /// With `***` where a part is missing.
    pub text: String,
    /// For a type that has no `id`, engines log the `name`.
    pub is_name: bool,
}

/// One of the objects at an address.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Named {
    pub id: Option<LoggedId>,
    /// False also where the log does not tell, as JSON never does.
    pub is_deposed: bool,
    pub deposed_key: Option<String>,
}

/// Whether a CI system has hidden a part of it.
pub fn is_masked(text: &str) -> bool {
    text.contains("***") || text.contains("[MASKED]")
}

impl LoggedId {
    pub(super) fn new(attribute: &str, text: &str) -> Option<Self> {
        let is_shortened = attribute == "ID" && text.chars().count() == SHORTENED_TO;
        let text = if is_shortened { &text.replacen("...", "***", 1) } else { text };
        (["id", "ID", "name"].contains(&attribute) && !text.is_empty())
            .then(|| Self { text: text.to_owned(), is_name: attribute == "name" })
    }

    /// The id, unless the log has only a part of it or a name in its place.
    pub fn whole(&self) -> Option<&str> {
        (!self.is_name && !is_masked(&self.text)).then_some(&self.text)
    }

    pub fn matches(&self, text: &str) -> bool {
        self.text == text
            || (is_masked(&self.text)
                && Glob::test(&pattern!(r"\*{3,}|\[MASKED\]").replace_all(&self.text, "*"), text))
    }

    pub fn names(&self, state: &State<'_>, object: ObjectId) -> bool {
        let stored =
            if self.is_name { state.attributes(object).get("name").as_str() } else { state.id(object) };
        stored.is_some_and(|stored| self.matches(&stored))
    }
}

impl Named {
    /// The record that it is, of those at its address.
    pub fn among(&self, state: &State<'_>, objects: &[ObjectId]) -> Option<ObjectId> {
        let fitting = objects.iter().copied().filter(|object| match &self.id {
            Some(id) => id.names(state, *object),
            None if self.deposed_key.is_some() => state.deposed_key(*object) == self.deposed_key.as_deref(),
            None => state[*object].is_current() != self.is_deposed,
        });
        let unlikeness = |object: &ObjectId| {
            let has_other_key = state.deposed_key(*object) != self.deposed_key.as_deref();
            (state[*object].is_current() == self.is_deposed, has_other_key)
        };
        fitting.min_by_key(unlikeness)
    }
}
