//! Whether a plan was made from a state as it is now.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::change::{Action, Change};
use super::saved::Stamp;
use super::wire::Wire;
use crate::address::InstanceAddress;
use crate::json::Raw;
use crate::knowledge::providers::family;
use crate::state::State;

#[derive(Debug, thiserror::Error)]
pub enum Misfit {
    #[error("the plan is stale: what it has at {0} is at another address in this state; plan again")]
    Moved(InstanceAddress),
    #[error("the plan is stale: it was made at serial {planned}, and the state has {stored}; plan again")]
    Serial { planned: u64, stored: u64 },
    #[error(
        "the plan was made in the workspace {planned:?}, and this state is that of {own:?}; select the right \
         workspace, or plan again"
    )]
    Workspace { planned: String, own: String },
    #[error(
        "the plan belongs to a state of another lineage; check the backend and the workspace, and plan again"
    )]
    Lineage,
    #[error(
        "the plan belongs to another state: it starts from {prior} managed objects, this state has {stored}, and they \
         have {shared} in common; check the workspace, and plan again"
    )]
    Foreign { prior: usize, stored: usize, shared: usize },
}

/// The managed objects that a plan started from.
pub(super) struct Start {
    objects: Vec<Prior>,
    /// The addresses in the state, by those that `moved` blocks give.
    moved_from: HashMap<InstanceAddress, InstanceAddress>,
    /// A plan of `-destroy` or `-refresh-only` makes pending moves without always listing them.
    may_hide_moves: bool,
}

struct Prior {
    address: InstanceAddress,
    id: Option<String>,
}

impl Misfit {
    /// Whether the plan is of this state, at an earlier time.
    pub fn is_staleness(&self) -> bool {
        matches!(self, Self::Moved(_) | Self::Serial { .. })
    }
}

impl Stamp {
    pub(super) fn ensure_made_in(&self, workspace: Option<&str>) -> Result<(), Misfit> {
        match self.workspace.as_deref().zip(workspace).filter(|(planned, own)| planned != own) {
            Some((planned, own)) => {
                Err(Misfit::Workspace { planned: planned.to_owned(), own: own.to_owned() })
            }
            None => Ok(()),
        }
    }

    pub(super) fn ensure_made_from(&self, state: &State<'_>) -> Result<(), Misfit> {
        let stored = state.header.serial.unwrap_or(0);
        if self.lineage != state.header.lineage {
            Err(Misfit::Lineage)
        } else if self.serial != stored {
            Err(Misfit::Serial { planned: self.serial, stored })
        } else {
            Ok(())
        }
    }
}

impl Prior {
    fn new(address: InstanceAddress, id: Raw<'_>) -> Self {
        Self { address, id: (!id.is_null()).then(|| id.text().into_owned()) }
    }
}

impl Start {
    pub fn of(wire: &Wire<'_>, changes: &[Change], drift: &[Change]) -> Self {
        // `prior_state` comes after the refresh, and already lists what `import` blocks are about to add.
        let drift = || drift.iter().filter(|drift| drift.deposed.is_none());
        let not_as_stored: HashSet<_> = drift()
            .chain(changes.iter().filter(|change| change.imports))
            .map(|change| &change.address)
            .collect();
        let mut objects: Vec<_> =
            drift().map(|drift| Prior::new(drift.address.clone(), drift.before().get("id"))).collect();
        let mut modules = vec![&wire.prior_state.values.root_module];
        while let Some(module) = modules.pop() {
            modules.extend(&module.child_modules);
            objects.extend(module.resources.iter().filter_map(|resource| {
                let address =
                    resource.parse_address(module).filter(|address| !not_as_stored.contains(address))?;
                Some(Prior::new(address, Raw::of(resource.values.as_ref().and_then(|values| values.id))))
            }));
        }
        let moves = changes.iter().chain(drift());
        Self {
            objects,
            moved_from: moves
                .filter_map(|change| Some((*change.previous.clone()?, change)))
                .map(|(from, change)| (change.address.clone(), from))
                .collect(),
            may_hide_moves: changes.iter().all(|change| change.action == Action::Delete),
        }
    }

    pub fn moves(&self) -> usize {
        self.moved_from.len()
    }

    /// Plan JSON has no lineage or serial, so this goes by the objects that both know.
    pub fn ensure_fits(&self, state: &State<'_>) -> Result<(), Misfit> {
        let is_in_place = |prior: &Prior| {
            let mut addresses = self.moved_from.get(&prior.address).into_iter().chain([&prior.address]);
            addresses.any(|address| {
                state.find(address).iter().any(|object| state.id(*object).as_deref() == prior.id.as_deref())
            })
        };
        let mut astray: Vec<_> = self.objects.iter().filter(|prior| !is_in_place(prior)).collect();
        if !astray.is_empty() {
            let elsewhere: HashSet<_> = state
                .managed()
                .filter_map(|object| Some((family(state.type_name(object)), state.id(object)?)))
                .collect();
            let has_moved = |prior: &Prior| {
                let id = prior.id.as_deref().map(Cow::Borrowed);
                id.is_some_and(|id| elsewhere.contains(&(family(&prior.address.resource.type_name), id)))
            };
            match astray.iter().find(|prior| has_moved(prior)) {
                Some(prior) if !self.may_hide_moves => return Err(Misfit::Moved(prior.address.clone())),
                _ => astray.retain(|prior| !has_moved(prior)),
            }
        }
        let (prior, stored) = (self.objects.len(), state.managed().count());
        let shared = prior - astray.len();
        if shared * 2 < prior.max(stored) { Err(Misfit::Foreign { prior, stored, shared }) } else { Ok(()) }
    }
}
