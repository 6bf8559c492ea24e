//! Whether a plan that was made with some blocks shows what each of them claims.

use foldhash::HashMap;

use crate::address::InstanceAddress;
use crate::analysis::imports;
use crate::evidence::Plan;
use crate::evidence::live::{Forecast, Objection, Verdict};
use crate::evidence::plan::Change;
use crate::finding::{Blocks, Claim};
use crate::state::{ObjectId, State};

pub struct Judge<'j> {
    state: &'j State<'j>,
    changes: HashMap<&'j InstanceAddress, &'j Change>,
    repeated: HashMap<&'j InstanceAddress, &'j InstanceAddress>,
    /// None if the blocks have caused an error, which any move may be to blame for.
    forecast: Option<Forecast>,
}

impl<'j> Judge<'j> {
    pub fn new(plan: &'j Plan, state: &'j State<'j>, blocks: &[Blocks], is_clean: bool) -> Self {
        // The user's own imports come first, and then those whose object the log names.
        let ranks = blocks.iter().filter_map(|blocks| match &blocks.claim {
            Claim::Imports { to, id, .. } => Some((to, if id.is_some() { 1 } else { 2 })),
            Claim::Keeps(_) => None,
        });
        let ranks: HashMap<_, _> = ranks.collect();
        Self {
            state,
            changes: plan.current().map(|change| (&change.address, change)).collect(),
            repeated: imports::repeated(plan, |address| ranks.get(address).copied().unwrap_or(0)),
            forecast: is_clean.then(|| Forecast::of(plan, state)),
        }
    }

    /// None if the plan did not get as far.
    pub fn verdict(&self, claim: &Claim) -> Option<Verdict> {
        match claim {
            Claim::Imports { to, id, .. } => Some(self.of_import(self.changes.get(to)?, id.as_deref())),
            Claim::Keeps(objects) => self.of_moves(self.forecast.as_ref()?, objects),
        }
    }

    fn of_import(&self, change: &Change, id: Option<&str>) -> Verdict {
        let found = change.before().get("id");
        match self.repeated.get(&change.address) {
            _ if !change.imports => Verdict::Untried,
            _ if id.is_some_and(|id| !found.is_null() && found.text() != id) => {
                Verdict::Fails(Objection::OtherId)
            }
            Some(holder) => Verdict::Fails(Objection::Tracked((*holder).clone())),
            None if change.is_knock_on() => Verdict::Waits(change.clone()),
            None if change.action.deletes() => Verdict::Fails(Objection::Replaces(change.clone())),
            None => Verdict::Works,
        }
    }

    fn of_moves(&self, forecast: &Forecast, objects: &[ObjectId]) -> Option<Verdict> {
        let lost: Vec<_> = objects.iter().filter(|object| forecast.destroyed.contains_key(object)).collect();
        let keeps_any = objects.iter().any(|object| forecast.kept.contains(object));
        match (keeps_any, lost.is_empty()) {
            (true, true) => Some(Verdict::Works),
            (true, false) => Some(Verdict::WorksInPart(
                lost.into_iter().map(|object| self.state.address(*object)).collect(),
            )),
            (false, false) => Some(Verdict::Fails(Objection::KeepsNothing)),
            (false, true) => None,
        }
    }
}
