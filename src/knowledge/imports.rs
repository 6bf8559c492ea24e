//! What an import of each type takes, from `imports.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer};

use super::providers::Patterns;
use crate::pattern::pattern;

/// Apart from `providers.toml`, so that only a run with a log pays for reading it.
static KNOWN: LazyLock<Known> = LazyLock::new(|| {
    toml::from_str(include_str!("imports.toml")).expect("every test of logs reads this file")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Known {
    loses_secret: Patterns,
    impossible: Patterns,
    by_logged_id: Patterns,
    region_suffix: Patterns,
    by_name: BTreeMap<String, String>,
    spellings: BTreeMap<String, Spelling>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spelling {
    pub forms: Vec<Form>,
    #[serde(default, deserialize_with = "compiled")]
    logged: Option<Regex>,
}

/// Text with arguments in braces.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Form(pub String);

#[derive(Clone, Copy)]
pub enum Importing {
    LosesSecret,
    Impossible,
    ByLoggedId,
    /// By the logged id, which is this argument.
    ByName(&'static str),
    Spelled(&'static Spelling),
    Unknown,
}

fn compiled<'d, D: Deserializer<'d>>(deserializer: D) -> Result<Option<Regex>, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map(Some).map_err(serde::de::Error::custom)
}

impl Importing {
    pub fn of(type_name: &str) -> Self {
        let known = &*KNOWN;
        let listed = [
            (&known.loses_secret, Self::LosesSecret),
            (&known.impossible, Self::Impossible),
            (&known.by_logged_id, Self::ByLoggedId),
        ];
        (listed.into_iter().find(|(types, _)| types.has(type_name)).map(|(_, importing)| importing))
            .or_else(|| known.by_name.get(type_name).map(|argument| Self::ByName(argument)))
            .or_else(|| known.spellings.get(type_name).map(Self::Spelled))
            .unwrap_or(Self::Unknown)
    }
}

/// Whether an import of `type_name` looks in the provider's region, unless its id ends in `@REGION`.
pub fn takes_region_suffix(type_name: &str) -> bool {
    KNOWN.region_suffix.has(type_name)
}

impl Spelling {
    /// The import id, if it can be read off the logged one.
    pub fn within<'i>(&self, logged: &'i str) -> Option<&'i str> {
        Some(self.logged.as_ref()?.captures(logged)?.get(1)?.as_str())
    }
}

impl Form {
    /// Text and arguments by turns.
    fn parts(&self) -> impl Iterator<Item = &str> {
        self.0.split(['{', '}'])
    }

    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.parts().skip(1).step_by(2)
    }

    /// None if an argument has no value.
    pub fn filled(&self, value: impl Fn(&str) -> Option<String>) -> Option<String> {
        self.parts().enumerate().try_fold(String::new(), |text, (index, part)| {
            Some(text + &if index % 2 == 0 { part.to_owned() } else { value(part)? })
        })
    }
}

/// The import id that an error about an existing object gives.
pub fn id_in_error(type_name: &str, text: &str) -> Option<String> {
    let group = |pattern: &Regex| Some(pattern.captures(text)?[1].to_owned());
    let name = || {
        group(pattern!(r"^(?:(?i:error):? )?(?i:creating) [\w ]+? \(([^()\s]+)\):"))
            .or_else(|| group(pattern!(r"^Error creating [A-Za-z ]+ ([^\s:]+): [A-Z]")))
    };
    match Importing::of(type_name) {
        _ if type_name.starts_with("azure") || type_name.starts_with("azapi_") => {
            group(pattern!(r#"resource with the ID "([^"]+)" already exists"#))
        }
        _ if type_name == "google_bigquery_dataset" => {
            let [project, dataset] =
                pattern!(r"Already Exists: Dataset ([\w-]+):(\w+)").captures(text)?.extract().1;
            Some(format!("projects/{project}/datasets/{dataset}"))
        }
        _ if type_name.starts_with("google_") => group(pattern!(r"'(projects/[^'\s]+)' already exists")),
        Importing::ByName(_) => name(),
        Importing::Spelled(spelling)
            if spelling.forms.iter().any(|form| ["{name}", "{identifier}"].contains(&&*form.0)) =>
        {
            name()
        }
        _ => None,
    }
}
