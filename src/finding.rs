//! What a rule reports: plain data that every output format and `fix` work from.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::address::{Address, InstanceAddress};
use crate::edit::{Edit, Mend, Request};
use crate::evidence::config::Declaration;
use crate::state::ObjectId;

pub type Text = Cow<'static, str>;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

#[derive(Clone, Debug)]
pub struct Finding {
    /// Set by the runner, so that a rule cannot misname itself.
    pub rule: &'static str,
    pub severity: Severity,
    /// None for a finding about the whole file.
    pub address: Option<Address>,
    pub deposed_key: Option<String>,
    pub related: Vec<Address>,
    pub location: Location,
    /// Its first sentence says which defect this is, and the rest gives details.
    pub message: String,
    /// What the next apply or destroy will do.
    pub consequence: Text,
    /// At most one is recommended, and that comes first.
    pub remedies: Vec<Remedy>,
    pub basis: Basis,
    /// The rules that may have found its cause, at its address or at a related one.
    pub explained_by: Vec<&'static str>,
    /// Whether no other finding's edit can be written until this one is settled.
    pub goes_first: bool,
    /// Whether its object exists, where a provider said so. Set by the runner.
    pub exists: Option<bool>,
}

#[derive(Clone, Debug, Default)]
pub struct Location {
    /// Where in the state's text; the runner turns it into `line`.
    pub offset: Option<u32>,
    pub line: Option<usize>,
    /// The block in the configuration; unless a rule sets it, that of the address.
    pub declaration: Option<Declaration>,
}

/// What a finding rests on that an unrelated write would take away.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Basis {
    State,
    Plan,
    /// The state's serial is below `until`, as compared with this snapshot's.
    Serial {
        snapshot: String,
        until: u64,
    },
}

#[derive(Clone, Debug)]
pub struct Remedy {
    /// What to do and what comes of it, in whole sentences.
    pub summary: Text,
    pub standing: Standing,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Standing {
    /// It loses nothing, whatever the facts that tfdoctor lacks.
    Recommended,
    /// An edit that does what the recommended blocks do.
    Equivalent,
    /// It works too.
    Alternative,
    Conditional(Condition),
    /// It is right once other findings are settled.
    Later,
}

/// A fact that tfdoctor lacks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    /// Completes "If …".
    pub fact: Text,
    /// How to learn it, as a sentence.
    pub test: Text,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// What plain `fix` does: nothing can be lost and nothing is guessed.
    Mend(Vec<Mend>),
    Edit(Request),
    Blocks(Blocks),
    /// The arguments of an engine command that changes no object.
    Engine(Vec<String>),
    /// Save a plan, and check the state with it.
    CheckPlan,
    Apply,
    /// Rename this file, so that it is no longer taken for a snapshot.
    SetAside(String),
    /// Append an `[[ignore]]` entry for this rule and address to the settings file.
    Ignore {
        rule: &'static str,
        address: String,
    },
    /// The summary says it all.
    ByHand,
}

/// Configuration to add to the root module.
#[derive(Clone, Debug)]
pub struct Blocks {
    /// Lines of comment may come first.
    pub text: String,
    pub claim: Claim,
}

/// What a plan with some blocks must show.
#[derive(Clone, Debug)]
pub enum Claim {
    Imports {
        to: InstanceAddress,
        /// The id that the object must have, if that is known.
        id: Option<String>,
        /// What the block names the object by.
        by: Vec<String>,
    },
    /// These objects are no longer destroyed.
    Keeps(Vec<ObjectId>),
}

impl Blocks {
    pub fn keeping(text: String, objects: impl IntoIterator<Item = ObjectId>) -> Self {
        Self { text, claim: Claim::Keeps(objects.into_iter().collect()) }
    }

    /// Without the comments.
    pub fn code(&self) -> &str {
        let comments = self.text.split_inclusive('\n').take_while(|line| line.starts_with('#'));
        &self.text[comments.map(str::len).sum()..]
    }
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl Condition {
    pub const fn fixed(fact: &'static str, test: &'static str) -> Self {
        Self { fact: Cow::Borrowed(fact), test: Cow::Borrowed(test) }
    }

    pub fn new(fact: impl Into<Text>, test: impl Into<Text>) -> Self {
        Self { fact: fact.into(), test: test.into() }
    }
}

impl Action {
    pub fn edits(edits: impl IntoIterator<Item = impl Into<Edit>>) -> Self {
        Self::Edit(Request::of(edits))
    }

    pub fn edit(edit: impl Into<Edit>) -> Self {
        Self::edits([edit])
    }

    pub fn engine(args: &[&str]) -> Self {
        Self::Engine(args.iter().map(|arg| (*arg).to_owned()).collect())
    }

    /// What `fix` is to be asked for, if `fix` does it.
    pub fn request(&self) -> Option<Cow<'_, Request>> {
        match self {
            Self::Mend(_) => Some(Cow::Owned(Request::default())),
            Self::Edit(request) => Some(Cow::Borrowed(request)),
            _ => None,
        }
    }

    pub fn blocks(&self) -> Option<&str> {
        if let Self::Blocks(blocks) = self { Some(&blocks.text) } else { None }
    }

    pub fn writes_state(&self) -> bool {
        matches!(self, Self::Mend(_) | Self::Edit(_))
    }
}

impl Remedy {
    pub fn is_recommended(&self) -> bool {
        self.standing == Standing::Recommended
    }

    /// Makes this step depend on `condition` too. A step that waits for another finding stays as it is.
    pub fn add_condition(&mut self, condition: Condition) {
        self.standing = match &self.standing {
            Standing::Later => return,
            Standing::Conditional(own) => Standing::Conditional(Condition::new(
                format!("{}, and {}", own.fact, condition.fact),
                format!("{} {}", own.test, condition.test),
            )),
            Standing::Recommended | Standing::Equivalent | Standing::Alternative => {
                Standing::Conditional(condition)
            }
        };
    }

    pub fn condition(&self) -> Option<&Condition> {
        if let Standing::Conditional(condition) = &self.standing { Some(condition) } else { None }
    }
}

impl Finding {
    pub fn new(severity: Severity, message: impl Into<String>, consequence: impl Into<Text>) -> Self {
        Self {
            rule: "",
            severity,
            address: None,
            deposed_key: None,
            related: Vec::new(),
            location: Location::default(),
            message: message.into(),
            consequence: consequence.into(),
            remedies: Vec::new(),
            basis: Basis::State,
            explained_by: Vec::new(),
            goes_first: false,
            exists: None,
        }
    }

    pub fn at(mut self, offset: impl Into<Option<u32>>) -> Self {
        self.location.offset = offset.into();
        self
    }

    pub fn declared_at(mut self, declaration: Option<&Declaration>) -> Self {
        self.location.declaration = declaration.cloned();
        self
    }

    pub fn about(self, address: impl Into<Address>) -> Self {
        Self { address: Some(address.into()), ..self }
    }

    pub fn related(self, addresses: impl IntoIterator<Item = impl Into<Address>>) -> Self {
        let mut related: Vec<_> = addresses.into_iter().map(Into::into).collect();
        related.shrink_to_fit();
        Self { related, ..self }
    }

    pub fn resting_on(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    pub fn first(self) -> Self {
        Self { goes_first: true, ..self }
    }

    /// The first step that is recommended stays so; later ones are alternatives.
    pub fn recommend(mut self, summary: impl Into<Text>, action: Action) -> Self {
        if self.recommended().is_some() {
            return self.offer(summary, action);
        }
        self = self.with(Standing::Recommended, summary, action);
        self.remedies.rotate_right(1);
        self
    }

    pub fn automatic(self, summary: impl Into<Text>, mends: impl IntoIterator<Item = Mend>) -> Self {
        self.recommend(summary, Action::Mend(mends.into_iter().collect()))
    }

    pub fn offer(self, summary: impl Into<Text>, action: Action) -> Self {
        self.with(Standing::Alternative, summary, action)
    }

    pub fn offer_if(self, condition: Condition, summary: impl Into<Text>, action: Action) -> Self {
        self.with(Standing::Conditional(condition), summary, action)
    }

    /// For a condition that may be `known`. If it holds, this step takes the place of the recommended one.
    pub fn given(
        mut self,
        known: Option<bool>,
        condition: Condition,
        summary: impl Into<Text>,
        action: Action,
    ) -> Self {
        match known {
            None => self.offer_if(condition, summary, action),
            Some(false) => self,
            Some(true) => {
                let earlier = self.remedies.first_mut().filter(|remedy| remedy.is_recommended());
                earlier.into_iter().for_each(|remedy| remedy.standing = Standing::Alternative);
                self.recommend(summary, action)
            }
        }
    }

    pub fn with(mut self, standing: Standing, summary: impl Into<Text>, action: Action) -> Self {
        // Most have one or two, and a state can have tens of thousands of findings.
        self.remedies.reserve_exact(1);
        self.remedies.push(Remedy { summary: summary.into(), standing, action });
        self
    }

    /// The address with any deposed key.
    pub fn label(&self) -> Option<String> {
        let address = self.address.as_ref()?;
        Some(self.deposed_key.as_ref().map_or_else(|| address.to_string(), |key| format!("{address}#{key}")))
    }

    /// The message, after the label if there is one.
    pub fn headline(&self) -> String {
        self.label().map_or_else(|| self.message.clone(), |label| format!("{label}: {}", self.message))
    }

    pub fn recommended(&self) -> Option<&Remedy> {
        self.remedies.first().filter(|remedy| remedy.is_recommended())
    }

    /// What to add to the root module.
    pub fn blocks(&self) -> Option<&str> {
        self.remedies.iter().find_map(|remedy| remedy.action.blocks())
    }

    /// The remedies that `fix` carries out.
    pub fn repairs(&self) -> impl Iterator<Item = &Remedy> {
        self.remedies.iter().filter(|remedy| remedy.action.writes_state())
    }

    /// What plain `fix` does about it.
    pub fn automatic_repair(&self) -> Option<(&Remedy, &[Mend])> {
        self.remedies.iter().find_map(|remedy| match &remedy.action {
            Action::Mend(mends) => Some((remedy, &**mends)),
            _ => None,
        })
    }
}
