//! Grouping and mapping, in an order that depends on neither the hasher nor the threads.

use rayon::prelude::*;

/// Groups in order of first appearance.
pub fn group_by<T, K: std::hash::Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut groups = indexmap::IndexMap::<K, Vec<T>, foldhash::fast::RandomState>::default();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups.into_values().collect()
}

/// Starting threads costs more than this many items do.
const FEWEST_FOR_THREADS: usize = 1000;

/// Keeps what `convert` gives, in order. Many items are converted on every core.
pub fn map_many<'i, T: Sync, U: Send>(
    items: &'i [T],
    convert: impl Fn(&'i T) -> Option<U> + Sync + Send,
) -> Vec<U> {
    if items.len() < FEWEST_FOR_THREADS {
        return items.iter().filter_map(convert).collect();
    }
    // Both steps fill one allocation, where filtering on the threads would copy every item again.
    let all: Vec<_> = items.par_iter().with_min_len(FEWEST_FOR_THREADS / 4).map(convert).collect();
    #[allow(clippy::filter_map_identity)]
    all.into_iter().filter_map(std::convert::identity).collect()
}
