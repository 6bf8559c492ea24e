//! Assigns each run of a log to at most one of several states.

use foldhash::HashMap;

use crate::evidence::log::Provenance;

/// How well a run fits a state. Fields compare in order, and the greater value fits better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    pub provenance: Provenance,
    pub shared_id_count: usize,
    /// Whether its Terragrunt unit, or another run of its job, is this state's.
    pub is_of_own_job: bool,
    /// False if it creates an object where the state has another one.
    pub creates_at_free_addresses: bool,
}

/// A run that a state would use.
#[derive(Clone, Copy, Debug)]
pub struct RunClaim {
    pub run_index: usize,
    pub fit: Fit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclusion {
    /// Another state fits the run better.
    Foreign,
    /// So many states, this one among them, fit the run equally well.
    Ambiguous(usize),
}

/// The runs that one state must not use, by index.
pub type Exclusions = HashMap<usize, Exclusion>;

/// Returns the exclusions of each state, in the order of `claims_by_state`.
pub fn assign_runs(claims_by_state: &[&[RunClaim]]) -> Vec<Exclusions> {
    let mut best_fits = HashMap::<usize, (Fit, usize)>::default();
    for claim in claims_by_state.iter().copied().flatten() {
        let (best_fit, state_count) = best_fits.entry(claim.run_index).or_insert((claim.fit, 0));
        if claim.fit > *best_fit {
            *best_fit = claim.fit;
            *state_count = 1;
        } else if claim.fit == *best_fit {
            *state_count += 1;
        }
    }
    let mut exclusions_by_state = Vec::new();
    for claims in claims_by_state {
        let mut exclusions = Exclusions::default();
        for claim in *claims {
            let (best_fit, state_count) = best_fits[&claim.run_index];
            if claim.fit < best_fit {
                exclusions.insert(claim.run_index, Exclusion::Foreign);
            } else if state_count > 1 {
                exclusions.insert(claim.run_index, Exclusion::Ambiguous(state_count));
            }
        }
        exclusions_by_state.push(exclusions);
    }
    exclusions_by_state
}
