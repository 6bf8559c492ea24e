//! The text of an `import` block, and which of several to print.

use crate::address::{InstanceAddress, Quoted};
use crate::analysis::import_id::ImportId;
use crate::evidence::live::{Objection, Trials};
use crate::rules::advice;

/// The candidate that has worked, or else the first that has not failed. The error has the objection to each.
pub fn best<'c>(
    trials: &'c Trials,
    target: &InstanceAddress,
    candidates: &'c [ImportId],
) -> Result<&'c ImportId, Vec<(&'c ImportId, &'c Objection)>> {
    let known = || candidates.iter().filter(|id| !matches!(id, ImportId::Unknown { .. }));
    let objections: Vec<_> =
        known().filter_map(|id| Some((id, trials.objection(&block(target, id))?))).collect();
    // The object that would be replaced, or is tracked already, is the same under any name.
    let is_settled = objections
        .iter()
        .any(|(_, objection)| matches!(objection, Objection::Replaces(_) | Objection::Tracked(_)));
    let proven = known().find(|id| trials.is_proven(&block(target, id)));
    let open = || known().find(|id| !is_settled && trials.objection(&block(target, id)).is_none());
    let unknown = candidates.first().filter(|_| objections.is_empty());
    proven.or_else(open).or(unknown).ok_or(objections)
}

pub fn block(target: &InstanceAddress, id: &ImportId) -> String {
    match id {
        ImportId::Id(id) | ImportId::Guess(id) => advice::import_block(target, id),
        ImportId::Identity(parts) => identity_block(target, parts),
        ImportId::Unknown { .. } => String::new(),
    }
}

fn identity_block(to: &InstanceAddress, parts: &[(String, String)]) -> String {
    let width = parts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let parts: String =
        parts.iter().map(|(name, value)| format!("    {name:width$} = {}\n", Quoted(value))).collect();
    format!("import {{\n  to = {to}\n  identity = {{\n{parts}  }}\n}}\n")
}
