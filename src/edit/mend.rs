//! The steps of automatic repairs. They have no flags, and refer to the state as it was read.

use anyhow::{Context, Result};

use super::Draft;
use crate::json::{Kind, Raw, Slot, quote};
use crate::state::{DependencyId, EntryId, Module, ObjectId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mend {
    /// Write the state as bare UTF-8, which every write does.
    Rewrite,
    /// Put back this backup, which an interrupted write left.
    Rescue(String),
    Remove(Slot),
    Quote(Slot),
    /// Remove a record of an object that another record tracks.
    DropCopy(ObjectId),
    /// Move a list's children into another, and remove it.
    MergeList {
        from: Slot,
        into: u32,
    },
    MergeEntry {
        from: EntryId,
        into: EntryId,
    },
    MergeModule {
        from: usize,
        into: usize,
    },
    /// Replace one of an object's dependencies by these, which may be none.
    Respell {
        object: ObjectId,
        dependency: DependencyId,
        spellings: Vec<String>,
    },
}

/// Merges move text that other mends point into, so each stage has a round to itself, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Lists,
    Modules,
    Records,
}

impl Mend {
    /// None for what concerns the file as a whole.
    pub fn stage(&self) -> Option<Stage> {
        match self {
            Self::Rewrite | Self::Rescue(_) => None,
            Self::MergeList { .. } => Some(Stage::Lists),
            Self::MergeModule { .. } => Some(Stage::Modules),
            _ => Some(Stage::Records),
        }
    }

    pub fn apply(&self, draft: &mut Draft<'_>) -> Result<()> {
        let state = draft.state;
        match self {
            Self::Rewrite | Self::Rescue(_) => {}
            Self::Remove(slot) => draft.splices.edit(*slot, None),
            Self::Quote(slot) => draft.splices.edit(*slot, Some(&quote(state.value(*slot).0))),
            Self::DropCopy(object) => draft.placement.forget(*object)?,
            Self::MergeList { from, into } => merge_list(draft, *from, *into)?,
            Self::MergeModule { from, into } => {
                merge_module(draft, &state.modules[*from], &state.modules[*into])?
            }
            Self::MergeEntry { from, into } => {
                state[*from].objects().for_each(|object| draft.placement.merge(object, *into))
            }
            Self::Respell { object, dependency, spellings } => {
                draft.edges.replace(*object, *dependency, spellings.clone());
            }
        }
        Ok(())
    }
}

/// Moves the children of a list or map, as patched so far, into another.
fn merge_list(draft: &mut Draft<'_>, from: Slot, into: u32) -> Result<()> {
    let span = draft.state.member(from).context("the list is not where it was found")?.value;
    let (list, patch) = (draft.splices.lift(span), &mut draft.splices.patch);
    match Raw(&list) {
        map if map.kind() == Kind::Object => {
            map.members().into_iter().for_each(|(key, value)| patch.append(into, Some(&key), value.0))
        }
        items => items.items().into_iter().for_each(|item| patch.append(into, None, item.0)),
    }
    patch.remove(from);
    draft.splices.note_carried(span);
    Ok(())
}

fn merge_module(draft: &mut Draft<'_>, from: &Module, into: &Module) -> Result<()> {
    let state = draft.state;
    let list = |module: &Module, name| {
        state.field(module.span.start, name).filter(|slot| state.value(*slot).kind().is_container())
    };
    let names = ["outputs", "resources", "depends_on"];
    let lacking: Vec<_> =
        names.into_iter().filter(|name| list(into, name).is_none() && list(from, name).is_some()).collect();
    for name in &lacking {
        // The next round finds the list in place, and merges.
        let empty = if *name == "depends_on" { "[]" } else { "{}" };
        draft.splices.patch.set_field(into.span.start, name, Some(empty), &names);
    }
    if lacking.is_empty() {
        for (source, target) in names.into_iter().filter_map(|name| list(from, name).zip(list(into, name))) {
            merge_list(draft, source, target.value)?;
        }
        draft.splices.patch.remove(from.slot);
    }
    Ok(())
}
