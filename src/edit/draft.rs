//! A state on its way to new bytes: changes to fields go straight into splices, while changes to
//! where objects live and what they depend on are collected, and laid out afterwards.

use std::cell::OnceCell;

use anyhow::{Context, Result, ensure};

use super::select::Selection;
use super::{Edges, Placement, Splices};
use crate::address::Selector;
use crate::analysis::dependencies::Targets;
use crate::analysis::tracking::Tracker;
use crate::analysis::twins::Twins;
use crate::evidence::Snapshot;
use crate::json::quote;
use crate::state::{State, header_fields};

pub struct Draft<'d> {
    pub state: &'d State<'d>,
    pub placement: Placement<'d>,
    pub splices: Splices<'d>,
    pub edges: Edges<'d>,
    material: Material<'d>,
    selection: Selection<'d>,
    lineage: Option<String>,
    targets: OnceCell<Targets>,
    twins: OnceCell<Twins>,
    /// Of these there is one for each source.
    trackers: Vec<OnceCell<Tracker>>,
    source_selections: Vec<Selection<'d>>,
}

/// What edits may draw on besides the state.
#[derive(Clone, Copy, Default)]
pub struct Material<'m> {
    pub sources: &'m [Source<'m>],
    pub unused_lineage: &'m str,
    /// Those of the edits to come, so that they can be matched all at once.
    pub selectors: &'m [&'m Selector],
}

/// A snapshot that an edit reads.
pub struct Source<'s> {
    pub state: State<'s>,
    pub summary: Snapshot,
}

impl<'d> Draft<'d> {
    pub fn new(state: &'d State<'d>, material: Material<'d>) -> Self {
        Self {
            state,
            placement: Placement::new(state),
            splices: Splices::new(state),
            edges: Edges::new(state),
            material,
            selection: Selection::new(state, material.selectors),
            lineage: state.header.lineage.clone(),
            targets: OnceCell::new(),
            twins: OnceCell::new(),
            trackers: material.sources.iter().map(|_| OnceCell::new()).collect(),
            source_selections: material
                .sources
                .iter()
                .map(|source| Selection::new(&source.state, material.selectors))
                .collect(),
        }
    }

    pub fn is_changed(&self) -> bool {
        !(self.splices.patch.is_empty() && self.placement.is_empty() && self.edges.is_empty())
    }

    pub fn lineage(&self) -> Option<&str> {
        self.lineage.as_deref()
    }

    pub(super) fn select(&self) -> &Selection<'d> {
        &self.selection
    }

    pub(super) fn targets(&self) -> &Targets {
        self.targets.get_or_init(|| Targets::of(self.state))
    }

    pub(super) fn twins(&self) -> &Twins {
        self.twins.get_or_init(|| Twins::find(self.state))
    }

    /// A snapshot, what finds its records, and what tells which of its objects the state has.
    pub(super) fn source(&self, name: &str) -> Result<(&'d State<'d>, &Selection<'d>, &Tracker)> {
        let sources = self.material.sources;
        let index = sources
            .iter()
            .position(|source| source.summary.name == name)
            .context("the snapshot was not read")?;
        let tracker = self.trackers[index].get_or_init(|| Tracker::new(self.state, &sources[index].summary));
        Ok((&sources[index].state, &self.source_selections[index], tracker))
    }

    /// Without one, it is made up.
    pub(super) fn set_lineage(&mut self, lineage: Option<&str>) -> Result<()> {
        let lineage = lineage.unwrap_or(self.material.unused_lineage);
        ensure!(self.lineage.is_none(), "the state has a lineage, and no edit changes that");
        ensure!(!lineage.is_empty(), "a lineage cannot be empty");
        self.splices.patch.set_field(
            self.state.root.start,
            "lineage",
            Some(&quote(lineage)),
            &header_fields(),
        );
        self.lineage = Some(lineage.to_owned());
        Ok(())
    }
}
