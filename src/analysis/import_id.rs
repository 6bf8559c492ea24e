//! Works out by what an object that the state lacks can be imported.

use crate::evidence::IdentityPart;
use crate::evidence::plan::Change;
use crate::json::{Kind, Raw, attribute_of};
use crate::knowledge::imports::{Form, Importing};
use crate::knowledge::providers::is_implied_part;

/// All that is known of the object.
pub struct Leads<'l> {
    pub logged_id: Option<&'l str>,
    pub id_in_error: Option<&'l str>,
    /// The plan's create at its address.
    pub change: Option<&'l Change>,
    /// The parts of its type's identity, if the engine takes one.
    pub identity: Option<Vec<IdentityPart>>,
    /// Whether its block may set an argument.
    pub is_set: &'l dyn Fn(&str) -> bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ImportId {
    Id(String),
    /// The logged id, for a type of which nothing is known.
    Guess(String),
    /// Each part with its value.
    Identity(Vec<(String, String)>),
    Unknown {
        /// What its import id is made of, if that is known.
        form: Option<&'static str>,
        /// Whether a plan would tell, once the objects that this one depends on are imported.
        awaits_plan: bool,
    },
}

impl ImportId {
    /// The same object in `region`, which is `None` if only a plan would tell it.
    pub fn in_region(self, region: Option<&str>) -> Self {
        let add_suffix =
            |id: String, region: &str| format!("{}@{region}", id.trim_end_matches(&format!("@{region}")));
        match (self, region) {
            (unknown @ Self::Unknown { .. }, _) => unknown,
            (Self::Id(id), Some(region)) => Self::Id(add_suffix(id, region)),
            (Self::Guess(id), Some(region)) => Self::Guess(add_suffix(id, region)),
            (Self::Identity(parts), Some(_)) if parts.iter().any(|(name, _)| name == "region") => {
                Self::Identity(parts)
            }
            _ => Self::Unknown { form: Some("id followed by @REGION"), awaits_plan: true },
        }
    }

    /// What it names the object by.
    pub fn values(&self) -> Vec<String> {
        match self {
            Self::Id(id) | Self::Guess(id) => vec![id.clone()],
            Self::Identity(parts) => parts.iter().map(|(_, value)| value.clone()).collect(),
            Self::Unknown { .. } => Vec::new(),
        }
    }
}

impl Leads<'_> {
    pub fn import_id(&self, importing: Importing) -> ImportId {
        let known = |id: Option<&str>| id.map(|id| ImportId::Id(id.to_owned()));
        let identity = || self.identity().map(ImportId::Identity);
        let found = match importing {
            Importing::ByLoggedId => known(self.logged_id.or(self.id_in_error)),
            Importing::ByName(argument) => {
                known(self.logged_id.or(self.id_in_error)).or_else(|| self.value(argument).map(ImportId::Id))
            }
            Importing::Spelled(spelling) => {
                let filled = |must_take_id: bool| {
                    let forms = spelling
                        .forms
                        .iter()
                        .filter(|form| !must_take_id || form.arguments().any(|name| name == "id"));
                    self.first_filled(forms).map(ImportId::Id)
                };
                // The log has what was made, and the plan only what is wanted now.
                match self.logged_id.and_then(|id| spelling.within(id)).or(self.id_in_error) {
                    Some(logged) => filled(true).or(known(Some(logged))),
                    None => identity().or_else(|| filled(false)),
                }
            }
            _ => known(self.id_in_error)
                .or_else(identity)
                .or_else(|| self.logged_id.map(|id| ImportId::Guess(id.to_owned()))),
        };
        found.unwrap_or_else(|| match importing {
            Importing::ByName(argument) => {
                ImportId::Unknown { form: Some(argument), awaits_plan: self.may_learn(argument) }
            }
            Importing::Spelled(spelling) => {
                let likely = spelling.forms.iter().find(|form| self.may_fill(form));
                ImportId::Unknown {
                    form: likely.or(spelling.forms.first()).map(|form| &*form.0),
                    awaits_plan: likely.is_some(),
                }
            }
            _ => ImportId::Unknown { form: None, awaits_plan: false },
        })
    }

    /// All that is worth a try where a provider is asked, the likeliest first.
    pub fn import_ids(&self, importing: Importing) -> Vec<ImportId> {
        let spelled = match importing {
            Importing::Spelled(spelling) => self.first_filled(spelling.forms.iter()),
            Importing::ByName(argument) => self.value(argument),
            _ => None,
        };
        let guesses = [self.logged_id.map(str::to_owned), self.value("name")]
            .into_iter()
            .flatten()
            .map(ImportId::Guess);
        let others = self.identity().map(ImportId::Identity).into_iter().chain(spelled.map(ImportId::Id));
        let likeliest = self.import_id(importing);
        // A type with an import id of its own may take another id for another object.
        let guesses = guesses.filter(|_| matches!(importing, Importing::Unknown));
        [likeliest].into_iter().chain(others).chain(guesses).collect()
    }

    /// An earlier form must be out of the question, and not only wait for a value.
    fn first_filled<'f>(&self, mut forms: impl Iterator<Item = &'f Form>) -> Option<String> {
        forms.find(|form| self.may_fill(form))?.filled(|name| self.value(name))
    }

    fn may_fill(&self, form: &Form) -> bool {
        form.arguments().all(|name| self.value(name).is_some() || self.may_learn(name))
    }

    /// Whether a later plan could know an argument. No plan knows what only the provider chooses.
    fn may_learn(&self, argument: &str) -> bool {
        !["id", "arn"].contains(&argument)
            && self.change.is_none_or(|change| is_unknown(change, argument) && (self.is_set)(argument))
    }

    fn value(&self, argument: &str) -> Option<String> {
        if argument == "id" {
            return self.logged_id.map(str::to_owned);
        }
        let value = self.change.filter(|change| !is_unknown(change, argument))?.after().get(argument);
        let text = match value.kind() {
            Kind::Array => value.items().into_iter().map(Raw::text).collect::<Vec<_>>().join("_"),
            _ if value.is_null() => String::new(),
            _ => value.text().into_owned(),
        };
        Some(text).filter(|text| !text.is_empty())
    }

    fn identity(&self) -> Option<Vec<(String, String)>> {
        let mut values = Vec::new();
        for IdentityPart { name, is_required } in self.identity.as_ref()? {
            match self.value(name) {
                Some(value) => values.push((name.clone(), value)),
                None if *is_required || (self.may_learn(name) && !is_implied_part(name)) => return None,
                None => {}
            }
        }
        Some(values).filter(|values| values.iter().any(|(name, _)| !is_implied_part(name)))
    }
}

fn is_unknown(change: &Change, argument: &str) -> bool {
    change.unknown_paths().iter().any(|path| attribute_of(path) == argument)
}
