use std::hash::BuildHasher;

use foldhash::HashMap;

use crate::address::Address;
use crate::analysis::sameness::global_name;
use crate::analysis::shared_dependents::{Dependent, ParentKeys, SharingState, find_shared_dependents};
use crate::analysis::twins::is_shared_on_purpose;
use crate::edit::Forget;
use crate::evidence::Need;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::grouping::group_by;
use crate::knowledge::providers;
use crate::rules::{Rule, Scope, Subject};
use crate::state::State;
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "shared-across-states",
    severity: Severity::Warning,
    summary: "Several states manage one remote object",
    explanation: "\
No single run can see this: a destroy in one state deletes what another still manages. It is
found when one `check` covers several states, and only by a globally unique name (an ARN, a
`self_link` or an Azure id). Types that are shared on purpose are a note. The `--forget` also covers the
object's dependents that both states hold, such as a user's access keys.

Two states of one lineage are taken for copies, and do not count, if they hold the same objects
or lie in one directory with different serials. Otherwise they have diverged, and count.",
    needs: &[Need::OtherStates],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[],
    check,
};

/// One state alone has nothing to report; see [`find_across`].
fn check(_: &Subject<'_>) -> Vec<Finding> {
    Vec::new()
}

/// What is kept of a state once it is checked: a hash and an address for each global name.
#[derive(Default)]
pub struct Claims {
    title: String,
    /// Where the state lives: a directory, or a remote state's location.
    place: String,
    lineage: Option<String>,
    serial: Option<u64>,
    /// Of all its claims, in any order.
    digest: u64,
    claims: Vec<Claim>,
    dependents: Vec<Dependent>,
    addresses: String,
}

struct Claim {
    name: [u64; 2],
    address: std::ops::Range<u32>,
    on_purpose: bool,
    parent_keys: ParentKeys,
}

impl Claims {
    pub fn of(state: &State<'_>, title: String, place: String) -> Self {
        let (lineage, serial) = (state.header.lineage.clone(), state.header.serial);
        let mut claims = Self { title, place, lineage, serial, ..Self::default() };
        let mut resource = (None, String::new(), false);
        let mut locating_names = HashMap::<String, bool>::default();
        let mut is_locating = |name: &str| match locating_names.get(name) {
            Some(is_locating) => *is_locating,
            None => *locating_names.entry(name.to_owned()).or_insert(providers::is_locating(name)),
        };
        for object in state.managed().filter(|object| state[*object].is_current()) {
            let Some(name) = global_name(state, object) else {
                claims.dependents.extend(Dependent::new(state, object, &mut is_locating));
                continue;
            };
            if resource.0 != Some(state[object].resource) {
                resource = (
                    Some(state[object].resource),
                    state.resource_address(object).to_string(),
                    is_shared_on_purpose(state, object),
                );
            }
            let start = claims.addresses.len() as u32;
            claims.addresses.extend([&resource.1, &state.key(object).to_string()].map(String::as_str));
            let hash = |seed| {
                foldhash::quality::FixedState::with_seed(seed).hash_one((
                    state.type_name(object),
                    state.id(object),
                    &name,
                ))
            };
            claims.claims.push(Claim {
                name: [hash(1), hash(2)],
                address: start..claims.addresses.len() as u32,
                on_purpose: resource.2,
                parent_keys: ParentKeys::new(state, object, &name),
            });
        }
        let hasher = foldhash::quality::FixedState::default();
        let hashes = claims.claims.iter().map(|claim| hasher.hash_one((claim.name, claims.address(claim))));
        claims.digest = hashes.fold(0, u64::wrapping_add);
        if claims.claims.is_empty() {
            claims.dependents = Vec::new();
        }
        claims.addresses.shrink_to_fit();
        claims.claims.shrink_to_fit();
        claims
    }

    fn is_copy_of(&self, other: &Self) -> bool {
        let is_backup = self.place == other.place && self.serial != other.serial;
        self.lineage == other.lineage && (self.digest == other.digest || is_backup)
    }

    fn address(&self, claim: &Claim) -> &str {
        &self.addresses[claim.address.start as usize..claim.address.end as usize]
    }
}

/// The findings, each with the index of its state.
pub fn find_across(states: &[&Claims]) -> Vec<(usize, Finding)> {
    let originals = originals(states);
    let claims = states
        .iter()
        .enumerate()
        .flat_map(|(index, state)| state.claims.iter().map(move |claim| (claim, index)));
    let mut all: Vec<_> = claims.collect();
    all.sort_unstable_by_key(|(claim, index)| (claim.name, *index, claim.address.start));
    let has_several_owners =
        |same: &&[(&Claim, usize)]| same.iter().any(|(_, index)| originals[*index] != originals[same[0].1]);
    let shared: Vec<_> = all.chunk_by(|a, b| a.0.name == b.0.name).filter(has_several_owners).collect();
    let mut sharing_states = Vec::new();
    for (state, owner) in states.iter().zip(&originals) {
        sharing_states.push(SharingState {
            owner: *owner,
            shared_parents: Vec::new(),
            dependents: &state.dependents,
        });
    }
    for (claim, index) in shared.iter().copied().flatten() {
        sharing_states[*index].shared_parents.push((claim.name, claim.parent_keys));
    }
    let mut shared_dependents = find_shared_dependents(&sharing_states);

    let mut findings = Vec::new();
    for same in shared {
        let owners = group_by(same, |(_, index)| originals[*index]);
        for (claim, index) in same {
            let dependents = shared_dependents[*index].remove(&claim.name).unwrap_or_default();
            let others = owners
                .iter()
                .map(|claims| claims[0])
                .filter(|(_, other)| originals[*other] != originals[*index]);
            let named = others
                .take(MOST_NAMED)
                .map(|(claim, other)| (states[*other].address(claim), &*states[*other].title));
            if let Ok(address) = states[*index].address(claim).parse() {
                findings.push((
                    *index,
                    report(address, claim.on_purpose, &named.collect::<Vec<_>>(), &dependents),
                ));
            }
        }
    }
    findings.sort_by(|a, b| (a.0, &a.1.address).cmp(&(b.0, &b.1.address)));
    findings
}

/// For each state, the first of those that it is a copy of.
fn originals(states: &[&Claims]) -> Vec<usize> {
    let mut originals: Vec<_> = (0..states.len()).collect();
    for family in group_by(0..states.len(), |index| &states[*index].lineage) {
        for (position, index) in family.iter().enumerate() {
            let earlier =
                family[..position].iter().find(|earlier| states[*index].is_copy_of(states[**earlier]));
            originals[*index] = earlier.map_or(*index, |earlier| originals[*earlier]);
        }
    }
    originals
}

const MOST_NAMED: usize = 4;

fn report(address: Address, on_purpose: bool, others: &[(&str, &str)], dependents: &[&str]) -> Finding {
    let mut finding = Finding::new(
        if on_purpose { Severity::Note } else { Severity::Warning },
        format!(
            "The same remote object is managed by {}.",
            list(others.iter().map(|(address, source)| format!("{address} in {source}")))
        ),
        "Destroying or replacing it in one state deletes it under the other, and \
         each apply may undo the other's changes.",
    );
    if !dependents.is_empty() {
        finding.message += &format!(" Both states also hold its dependents {}.", list(dependents));
    }
    let mut forgotten = vec![address.clone()];
    forgotten.extend(dependents.iter().filter_map(|dependent| dependent.parse::<Address>().ok()));
    let is_guest = Condition::fixed(
        "the other state is to own it",
        "Decide which one does. Forget it in only one of them.",
    );
    Finding { rule: RULE.name, ..finding }
        .about(address.clone())
        .related(others.iter().filter_map(|(address, _)| address.parse::<Address>().ok()))
        .offer_if(
            is_guest,
            "Take it and any such dependents out of this configuration, and forget them here.",
            Action::edits(forgotten.into_iter().map(|address| Forget { address: address.into() })),
        )
}
