//! The objects that lived in one that is gone, as those of a cluster do.

use foldhash::HashSet;

use crate::address::ModulePath;
use crate::knowledge::providers;
use crate::state::{ObjectId, ProviderId, State};

/// What a provider is pointed at.
#[derive(PartialEq, Eq, Hash)]
pub enum Site<'s> {
    /// Several providers reach one cluster, and configurations give theirs one alias in one module.
    Server {
        kind: &'static str,
        module: &'s ModulePath,
        alias: Option<&'s str>,
    },
    Service(ProviderId),
}

impl<'s> Site<'s> {
    pub fn of(state: &'s State<'_>, object: ObjectId) -> Self {
        let provider = state[object].provider;
        match providers::server_kind(state.type_name(object)).zip(state.names[provider].address.as_ref()) {
            Some((kind, address)) => {
                Self::Server { kind, module: &address.module, alias: address.alias.as_deref() }
            }
            None => Self::Service(provider),
        }
    }
}

#[derive(Default)]
pub struct Stranded {
    pub parents: Vec<ObjectId>,
    pub objects: Vec<ObjectId>,
}

impl Stranded {
    /// Of the `lost` objects, those on which the `failed` ones depend, with their dependents among the
    /// `candidates` at the same sites. Other dependents were only skipped, and may well exist.
    pub fn find(
        state: &State<'_>,
        mut lost: Vec<ObjectId>,
        failed: &[ObjectId],
        candidates: &[ObjectId],
    ) -> Self {
        let blocks: HashSet<_> = lost.iter().map(|parent| state.block(*parent)).collect();
        let needs_one =
            |object: &ObjectId| state.needed_blocks(*object).any(|needed| blocks.contains(&needed));
        let sites: HashSet<_> =
            failed.iter().copied().filter(needs_one).map(|object| Site::of(state, object)).collect();
        let is_stranded = |object: &ObjectId| needs_one(object) && sites.contains(&Site::of(state, *object));
        let objects: Vec<_> = candidates.iter().copied().filter(is_stranded).collect();
        let wanted: HashSet<_> = objects.iter().flat_map(|object| state.needed_blocks(*object)).collect();
        lost.retain(|parent| wanted.contains(&state.block(*parent)));
        Self { parents: lost, objects }
    }
}
