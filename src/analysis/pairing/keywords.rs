//! Where a name is made from the key and a generated value, the plan does not know it yet. But the old
//! name has the new key in it as a word.

use super::groups::Group;
use super::pairs::Pair;
use super::turnover::{MemberId, Turnover};
use crate::address::Key;
use crate::json::attribute_of;
use crate::knowledge::providers;

/// A larger group would take long to compare.
const MOST_SEARCHED: usize = 200;

pub fn named_after_keys(turnover: &Turnover<'_>, group: &Group) -> Vec<Pair> {
    let is_large = group.slots.len() > MOST_SEARCHED;
    let parts = group.split(|member, _| Some(is_large.then(|| turnover.module(member))));
    let mut proposals = Vec::new();
    for part in parts.iter().filter(|part| part.slots.len() <= MOST_SEARCHED) {
        let wanted: Vec<_> = part.slots.iter().map(|slot| (*slot, keys(turnover, *slot))).collect();
        for old in &part.olds {
            let (values, own) = (turnover[*old].change.before().leaves(), keys(turnover, *old));
            let names = values.iter().filter(|(path, _)| providers::is_naming(attribute_of(path)));
            let names: Vec<_> = names.map(|(_, name)| name.text()).collect();
            let is_named_after = |keys: &[&str]| {
                keys.iter().any(|key| !own.contains(key))
                    && keys
                        .iter()
                        .all(|key| own.contains(key) || names.iter().any(|name| has_word(name, key)))
            };
            proposals.extend(
                wanted
                    .iter()
                    .filter(|(_, keys)| is_named_after(keys))
                    .map(|(slot, _)| Pair::new(*old, *slot)),
            );
        }
    }
    proposals
}

/// The keys of `for_each` on the way to a member.
fn keys<'t>(turnover: &'t Turnover<'_>, member: MemberId) -> Vec<&'t str> {
    let keys = turnover.tree.ancestors(turnover[member].node).filter_map(|node| turnover.tree.key(node));
    keys.filter_map(|key| if let Key::Name(name) = key { Some(&**name) } else { None }).collect()
}

fn has_word(text: &str, word: &str) -> bool {
    let is_apart = |beside: Option<char>| !beside.is_some_and(char::is_alphanumeric);
    word.contains(char::is_alphabetic)
        && text.match_indices(word).any(|(at, _)| {
            is_apart(text[..at].chars().next_back()) && is_apart(text[at + word.len()..].chars().next())
        })
}
