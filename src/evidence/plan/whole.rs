//! All that is kept of a plan.

use anyhow::{Result, anyhow, ensure};
use foldhash::{HashMap, HashSet};

use serde_json::value::RawValue;

use super::belonging::Start;
use super::wire::Wire;
use super::{Action, Blocks, Change, Misfit, Stamp};
use crate::grouping::map_many;
use crate::json::{Raw, enclosing, from_document};
use crate::state::{State, Version, Writer};

pub struct Plan {
    /// One for each managed object that the plan reached.
    pub changes: Vec<Change>,
    /// The objects that the refresh did not find.
    pub lost: Vec<Change>,
    /// Whether planning failed, so that this is only a part.
    pub errored: bool,
    pub totals: Totals,
    pub blocks: Blocks,
    /// The strings that the plan marks as sensitive.
    pub secrets: HashSet<String>,
    /// Whether it is known to be made without `-target`.
    pub is_complete: bool,
    version: Version,
    /// None for a plan that was trimmed of the fields that would tell.
    is_terraforms: Option<bool>,
    variables: HashMap<String, String>,
    start: Start,
    stamp: Option<Stamp>,
}

/// How many managed objects the plan does each thing to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub create: usize,
    pub update: usize,
    pub replace: usize,
    pub destroy: usize,
    pub import: usize,
    pub moved: usize,
}

impl Totals {
    pub fn add(&mut self, action: Action) {
        match action {
            Action::Create => self.create += 1,
            Action::Update => self.update += 1,
            Action::DeleteThenCreate | Action::CreateThenDelete => self.replace += 1,
            Action::Delete => self.destroy += 1,
            Action::Keep | Action::Forget => {}
        }
    }

    /// Each number with its verb.
    pub fn parts(self) -> [(usize, &'static str); 6] {
        [
            (self.create, "create"),
            (self.update, "update"),
            (self.replace, "replace"),
            (self.destroy, "destroy"),
            (self.import, "import"),
            (self.moved, "move"),
        ]
    }
}

/// From here on, each engine's plans can be told from the other's.
const ENGINES_DIFFER: Version = Version(1, 8);

impl Plan {
    /// `stamp` comes from the saved plan that the text shows.
    pub fn parse(text: &str, stamp: Option<Stamp>) -> Result<Self> {
        const EXPECTED: &str = "this is neither a saved plan nor the output of `terraform show -json PLAN`";
        let mut wire: Wire<'_> = from_document(text).map_err(|place| anyhow!("{EXPECTED} ({place})"))?;
        ensure!(
            wire.format_version.is_some()
                && (wire.planned_values.is_some() || wire.resource_changes.is_some()),
            EXPECTED
        );
        let changes = map_many(wire.resource_changes.as_deref().unwrap_or_default(), Change::of);
        let mut drift: Vec<_> = wire.resource_drift.iter().filter_map(Change::of).collect();
        let (start, blocks) =
            (Start::of(&wire, &changes, &drift), wire.configuration.take().unwrap_or_default());
        drift.retain(|drift| drift.action == Action::Delete && drift.deposed.is_none());
        let import = changes.iter().filter(|change| change.imports).count();
        let mut totals = Totals { import, moved: start.moves(), ..Totals::default() };
        changes.iter().for_each(|change| totals.add(change.action));
        let value = |variable: &&RawValue| Raw(variable.get()).get("value").0.to_owned();
        Ok(Self {
            totals,
            secrets: secrets(&wire, &blocks),
            version: wire.terraform_version.as_deref().and_then(Version::parse).unwrap_or(Version::LATEST),
            is_terraforms: wire.applyable.is_some().then_some(true).or(wire.errored.map(|_| false)),
            variables: wire
                .variables
                .iter()
                .map(|(name, variable)| (name.clone(), value(variable)))
                .collect(),
            errored: wire.errored == Some(true),
            is_complete: wire.complete == Some(true),
            lost: drift,
            changes,
            blocks,
            start,
            stamp,
        })
    }

    /// The changes of objects that are not deposed.
    pub fn current(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.deposed.is_none())
    }

    /// Whether it has a change for every declared instance, which a targeted, destroy or refresh-only plan has not.
    pub fn covers_configuration(&self) -> bool {
        self.is_complete && !self.errored && self.current().any(|change| change.action != Action::Delete)
    }

    /// The changes that create an object, and replace none.
    pub fn creates(&self) -> impl Iterator<Item = &Change> {
        self.current().filter(|change| change.action == Action::Create)
    }

    /// The value of an input variable of the root module, or null.
    pub fn variable(&self, name: &str) -> Raw<'_> {
        self.variables.get(name).map_or(Raw::NULL, |value| Raw(value))
    }

    /// The engine that made the plan.
    pub fn engine(&self, state: &State<'_>) -> Writer {
        let can_tell = (ENGINES_DIFFER..Version::LATEST).contains(&self.version);
        Writer {
            version: self.version,
            opentofu: self.is_terraforms.filter(|_| can_tell).map_or(state.writer.opentofu, |is_so| !is_so),
        }
    }

    /// `workspace` is None for a state whose own is not known.
    pub fn ensure_belongs_to(&self, state: &State<'_>, workspace: Option<&str>) -> Result<(), Misfit> {
        let Some(stamp) = &self.stamp else { return self.start.ensure_fits(state) };
        stamp.ensure_made_in(workspace)?;
        // Backends make up a header for a state that is not yet stored, so there only objects tell.
        if stamp.lineage.is_none() || state.objects.is_empty() {
            return self.start.ensure_fits(state);
        }
        stamp.ensure_made_from(state)
    }
}

fn secrets(wire: &Wire<'_>, blocks: &Blocks) -> HashSet<String> {
    let changes =
        wire.resource_changes.iter().flatten().chain(&wire.resource_drift).map(|resource| &resource.change);
    let sides = changes.flat_map(|change| {
        [(change.before, change.before_sensitive), (change.after, change.after_sensitive)]
    });
    let variables = blocks
        .sensitive_variables()
        .map(|name| (Raw::of(wire.variables.get(name).copied()).get("value"), Raw("true")));
    let mut secrets = HashSet::default();
    for (values, marks) in sides.map(|(values, marks)| (Raw::of(values), Raw::of(marks))).chain(variables) {
        if marks.0.contains("true") {
            let marked: HashSet<_> = marks.marked_paths().into_iter().collect();
            let leaves = values
                .leaves()
                .into_iter()
                .filter(|(path, _)| enclosing(path).any(|outer| marked.contains(outer)));
            secrets.extend(leaves.map(|(_, value)| value.text().into_owned()));
        }
    }
    secrets
}
