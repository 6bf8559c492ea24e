//! The objects that a plan imports at one address and has at another too.

use foldhash::HashMap;

use crate::address::InstanceAddress;
use crate::evidence::plan::{Change, Plan};
use crate::json::Raw;
use crate::knowledge::providers;
use crate::state::{ObjectId, State};

/// Bounds the work when many objects share one id.
const MOST_COMPARED: usize = 16;

/// For each such record, the position of its import among the plan's changes.
pub fn deleted_elsewhere(state: &State<'_>, plan: &Plan) -> HashMap<ObjectId, usize> {
    let mut imports = HashMap::<_, Vec<usize>>::default();
    for (position, import) in plan.changes.iter().enumerate().filter(|(_, change)| change.imports) {
        handle(import).into_iter().for_each(|handle| imports.entry(handle).or_default().push(position));
    }
    let deletes = plan
        .changes
        .iter()
        .filter(|change| !imports.is_empty() && change.action.deletes() && !change.imports);
    let found = deletes.filter_map(|delete| {
        let mut candidates = imports.get(&handle(delete)?)?.iter().take(MOST_COMPARED);
        let import =
            candidates.find(|import| lie_in_one_place(delete.before(), plan.changes[**import].before()))?;
        Some((delete.object(state)?, *import))
    });
    found.collect()
}

/// For the address of each import, one with a better claim to the same object: the state's, or an import of lower `rank`.
pub fn repeated(
    plan: &Plan,
    rank: impl Fn(&InstanceAddress) -> usize,
) -> HashMap<&InstanceAddress, &InstanceAddress> {
    let mut changes: Vec<_> = plan.changes.iter().collect();
    changes.sort_by_cached_key(|change| (change.imports, rank(&change.address)));
    let (mut holders, mut found) = (HashMap::<_, Vec<&Change>>::default(), HashMap::default());
    for (change, handle) in changes.into_iter().filter_map(|change| Some((change, handle(change)?))) {
        let earlier = holders.entry(handle).or_default();
        let mut candidates = earlier.iter().take(if change.imports { MOST_COMPARED } else { 0 });
        let holder = candidates.find(|holder| lie_in_one_place(holder.before(), change.before()));
        found.extend(holder.map(|holder| (&change.address, &holder.address)));
        earlier.push(change);
    }
    found
}

fn handle(change: &Change) -> Option<(String, String)> {
    let mut names = ["id", "arn", "self_link", "name"].into_iter().map(|name| change.before().get(name));
    let name = names.find(|name| !name.is_blank())?.text();
    (!providers::id_is_constant(&name))
        .then(|| (providers::family(change.type_name()).into_owned(), name.into_owned()))
}

/// An import often leaves arguments out, so only those that both have can differ.
fn lie_in_one_place(stored: Raw<'_>, imported: Raw<'_>) -> bool {
    let mut locators =
        stored.members().into_iter().filter(|(name, _)| name == "arn" || providers::is_locating(name));
    locators.all(|(name, value)| {
        let other = imported.get(&name);
        value.is_blank() || other.is_blank() || value.equivalent(other)
    })
}
