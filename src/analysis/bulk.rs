//! Where the bytes of a large state are.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::state::State;
use crate::wording::{size, whole_list};

/// In bytes. Every run reads and writes all of it, and from here on that is felt.
pub const LARGE: usize = 5_000_000;

const MOST_NAMED: usize = 3;

/// As sentences. None for a state that is not large.
pub fn breakdown(state: &State<'_>) -> Option<String> {
    let total = Some(state.text.len()).filter(|total| *total >= LARGE && state.damage.is_none())?;
    let mut blocks = HashMap::<_, usize>::default();
    for (entry, first) in state.entries.iter().filter_map(|entry| Some((entry, entry.objects().next()?))) {
        *blocks.entry(state.block(first)).or_default() += (entry.span.end - entry.span.start) as usize;
    }
    let mut types = HashMap::<_, usize>::default();
    blocks.iter().for_each(|(block, bytes)| {
        *types.entry(&state.names[state.names[*block].type_name]).or_default() += bytes
    });
    let rest = total - blocks.values().sum::<usize>();
    let mut parts: Vec<_> = types.into_iter().chain([("outputs and all else", rest)]).collect();
    parts.sort_by_key(|(name, bytes)| (Reverse(*bytes), *name));
    let percent = |bytes: usize| bytes * 100 / total;
    let shown = parts
        .iter()
        .take(MOST_NAMED)
        .enumerate()
        .filter(|(rank, (_, bytes))| *rank == 0 || percent(*bytes) > 0);
    let parts = whole_list(shown.map(|(_, (name, bytes))| format!("{}% in {name}", percent(*bytes))));
    let largest = blocks
        .iter()
        .max_by_key(|(block, bytes)| (**bytes, **block))
        .filter(|(_, bytes)| percent(**bytes) >= 5);
    let largest = largest
        .map(|(block, bytes)| format!(" {} alone takes {}.", state.names.address(*block), size(*bytes)));
    Some(format!("The state is large, at {}: {parts}.{}", size(total), largest.unwrap_or_default()))
}
