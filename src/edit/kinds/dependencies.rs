//! Edits that drop dependencies.

use anyhow::{Result, ensure};

use crate::address::{Address, Key, ResourceAddress, Selector, Target};
use crate::analysis::dependencies::target_address;
use crate::edit::Draft;
use crate::edit::definition::{Effect, did, edit};
use crate::state::{DependencyId, Referent, Spelling, State};

edit! {
    /// Drop its dependencies on things that the state lacks
    PruneDependencies = "prune-dependencies" in ADDRESSES { address: Selector = "ADDRESS" }
}

impl Effect for PruneDependencies {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        let is_dangling =
            |draft: &Draft<'_>, id| draft.targets().is_dangling(draft.state, &draft.state.names[id]);
        drop_where(draft, &self.address, is_dangling, "everything that it depends on is in the state")
    }
}

edit! {
    /// Drop one dependency
    DropDependency = "drop-dependency" in ADDRESSES { address: Selector = "ADDRESS", target: Selector = "TARGET" }
}

impl Effect for DropDependency {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<Option<String>> {
        const LACK: &str = "it has no such dependency; give the target's full address, modules included";
        drop_where(draft, &self.address, |draft, id| self.names(draft.state, id), LACK)
    }
}

impl DropDependency {
    fn names(&self, state: &State<'_>, id: DependencyId) -> bool {
        let dependency = &state.names[id];
        match (&self.target.target, target_address(state, id)) {
            (Target::Wildcard(glob), Some(named)) => glob.matches(&named.to_string()),
            (Target::Address(Address::Module(wanted)), Some(Address::Module(named))) => *wanted == named,
            (Target::Address(wanted), Some(named)) => {
                let reaches_key = match (dependency.referent, dependency.spelling) {
                    (Referent::Member(..), _) => named.key() == wanted.key(),
                    (Referent::Resource(_), Spelling::Dotted(_)) => *wanted.key() == Key::Index(0),
                    _ => true,
                };
                let is_block = |wanted: &ResourceAddress| Some(&wanted.without_keys()) == named.resource();
                wanted.resource().is_some_and(is_block) && (*wanted.key() == Key::None || reaches_key)
            }
            _ => false,
        }
    }
}

fn drop_where(
    draft: &mut Draft<'_>,
    selector: &Selector,
    is_meant: impl Fn(&Draft<'_>, DependencyId) -> bool,
    lack: &str,
) -> Result<Option<String>> {
    let state = draft.state;
    let objects = draft.select().objects(selector)?.into_iter();
    let edges = objects.flat_map(|object| state.dependencies(object).iter().map(move |id| (object, *id)));
    let meant: Vec<_> = edges.filter(|(_, id)| is_meant(draft, *id)).collect();
    ensure!(!meant.is_empty(), "{lack}");
    let dropped = meant.into_iter().filter(|(object, id)| draft.edges.replace(*object, *id, Vec::new()));
    Ok(did("Drops", dropped.count(), "dependency"))
}
