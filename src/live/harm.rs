//! Holds the plan of a repaired state against that of the old one.

use anyhow::{Result, bail, ensure};
use foldhash::{HashMap, HashSet};

use crate::address::{Address, ResourceAddress};
use crate::analysis::compare;
use crate::edit::{Edit, Request, Work};
use crate::evidence::live::Forecast;
use crate::finding::{Basis, Finding, Severity};
use crate::knowledge::providers;
use crate::rules::Subject;
use crate::state::{ObjectId, State};
use crate::wording::list;

const HALF_A_CURE: &str = "this is only a part of the repair, which `tfdoctor check --live` prints whole";

/// A state with what `--live` has learned of it, and the findings that are reported.
#[derive(Clone, Copy)]
pub struct Side<'s> {
    pub subject: &'s Subject<'s>,
    pub findings: &'s [&'s Finding],
}

impl<'s> Side<'s> {
    /// None if it could not be planned.
    pub fn forecast(self) -> Option<&'s Forecast> {
        self.subject.evidence.live.known()?.forecast.as_ref()
    }

    fn labels(self, objects: impl IntoIterator<Item = ObjectId>) -> String {
        let mut objects = Vec::from_iter(objects);
        objects.sort();
        list(objects.into_iter().map(|object| self.subject.state.label(object)))
    }
}

struct Comparison<'c> {
    old: Side<'c>,
    new: Side<'c>,
    forecast: &'c Forecast,
    /// For each new record that differs from an old one: that one, or None if it is of another object.
    origins: HashMap<ObjectId, Option<ObjectId>>,
    /// The old records whose objects have no new one.
    removed: Vec<ObjectId>,
    /// Whether the report on the old state offers all that was asked for.
    is_offered: bool,
    /// Whether a replacement was asked for.
    taints: bool,
}

/// The error completes "the rehearsal shows that …".
pub fn ensure_harmless(old: Side<'_>, new: Side<'_>, request: &Request) -> Result<()> {
    let Some(forecast) = new.forecast() else {
        let error = new.findings.iter().find(|finding| finding.severity == Severity::Error);
        let error = error.map(|finding| format!(" ({})", finding.headline().trim_end_matches('.')));
        ensure!(
            old.forecast().is_none(),
            "the repaired state cannot be planned{}",
            error.unwrap_or_default()
        );
        return Ok(());
    };
    let (before, after) = (old.subject.state, new.subject.state);
    let pairing = compare::pair(before, after);
    let (same, swapped): (Vec<_>, Vec<_>) =
        pairing.pairs.into_iter().partition(|(earlier, later)| before.id(*earlier) == after.id(*later));
    let added = pairing.added.into_iter().chain(swapped.iter().map(|(_, later)| *later));
    let removed = pairing.removed.into_iter().chain(swapped.iter().map(|(earlier, _)| *earlier));
    let comparison = Comparison {
        origins: same
            .into_iter()
            .map(|(earlier, later)| (later, Some(earlier)))
            .chain(added.map(|later| (later, None)))
            .collect(),
        removed: removed.filter(|object| before.is_managed(*object)).collect(),
        is_offered: is_offered(request, old.findings),
        taints: request.edits().iter().any(|edit| matches!(edit, Edit::Taint(_))),
        old,
        new,
        forecast,
    };
    comparison.ensure_nothing_more_is_destroyed()?;
    // The report has weighed these, and has said what they cost.
    if !comparison.is_offered {
        comparison.ensure_nothing_leaks()?;
        comparison.ensure_moves_are_whole()?;
        comparison.ensure_cure_is_whole()?;
    }
    Ok(())
}

fn is_offered(request: &Request, findings: &[&Finding]) -> bool {
    let asked: HashSet<_> = request.edits().iter().collect();
    let remedies = findings.iter().flat_map(|finding| &finding.remedies);
    let mut offers = remedies.filter_map(|remedy| remedy.action.request());
    if matches!(request.work, Work::Adopt(_)) {
        return offers.any(|offer| offer.work == request.work);
    }
    let taken: Vec<_> =
        offers.filter(|offer| offer.edits().iter().all(|edit| asked.contains(edit))).collect();
    taken.iter().flat_map(|offer| offer.edits()).collect::<HashSet<_>>().len() == asked.len()
}

impl Comparison<'_> {
    fn states(&self) -> (&State<'_>, &State<'_>) {
        (self.old.subject.state, self.new.subject.state)
    }

    fn origin(&self, object: ObjectId) -> Option<ObjectId> {
        let (before, after) = self.states();
        let in_place = || before.find_object(&after.address(object), after.deposed_key(object));
        self.origins.get(&object).copied().unwrap_or_else(in_place)
    }

    fn ensure_nothing_more_is_destroyed(&self) -> Result<()> {
        let (before, after) = self.states();
        // Where a list has lost a member, the old plan destroys the last one in its place.
        let refactors = &self.old.subject.pairing().refactors;
        let displaced: HashSet<_> = refactors.iter().flat_map(|refactor| &refactor.displaced).collect();
        let is_harm = |(object, is_knock_on): &(&ObjectId, &bool)| {
            let Some(earlier) = self.origin(**object) else {
                return !self.is_offered && self.new.subject.exists(**object) == Some(true);
            };
            let is_newly_tainted = after[**object].tainted && !before[earlier].tainted;
            match self.old.forecast() {
                _ if displaced.contains(&earlier) || (self.taints && (is_newly_tainted || **is_knock_on)) => {
                    false
                }
                Some(forecast) => forecast.kept.contains(&earlier),
                // With nothing to compare, only what the repair has moved is laid at its door.
                None => !self.is_offered && before.label(earlier) != after.label(**object),
            }
        };
        let harmed: Vec<_> =
            self.forecast.destroyed.iter().filter(is_harm).map(|(object, _)| *object).collect();
        match self.old.forecast() {
            _ if harmed.is_empty() => Ok(()),
            Some(_) => bail!(
                "the next apply would then destroy or replace {}, which it now leaves alone",
                self.new.labels(harmed)
            ),
            None => bail!(
                "the next apply would then destroy or replace {}, which the repair moves or adds",
                self.new.labels(harmed)
            ),
        }
    }

    /// Letting go of an object that the configuration no longer wants is what forgetting is for.
    fn ensure_nothing_leaks(&self) -> Result<()> {
        let (subject, (before, _)) = (self.old.subject, self.states());
        let removed: HashSet<_> = self.removed.iter().collect();
        let groups = subject
            .twins()
            .shared
            .iter()
            .filter(|shared| shared.owners.iter().any(|owner| !removed.contains(owner)));
        let has_co_owner: HashSet<_> = groups.flat_map(|shared| &shared.owners).collect();
        let is_tracked = |object: &ObjectId| {
            has_co_owner.contains(object)
                || subject
                    .twins()
                    .survivor(before, *object)
                    .is_some_and(|twin| !removed.contains(&twin.object))
        };
        let is_leaked = |object: &ObjectId| {
            let exists = subject.exists(*object) == Some(true);
            // A plan replaces only what its refresh has found.
            let is_real = !providers::is_always_found(before.type_name(*object));
            let was_found = self.old.forecast().is_some_and(|forecast| {
                forecast.kept.contains(object) || (is_real && forecast.destroyed.contains_key(object))
            });
            match before[*object].is_current() {
                true => (exists || was_found) && self.forecast.created.contains(&before.address(*object)),
                false => exists,
            }
        };
        let leaked = self.removed.iter().copied().filter(|object| is_leaked(object) && !is_tracked(object));
        let (current, deposed): (Vec<_>, Vec<_>) = leaked.partition(|object| before[*object].is_current());
        ensure!(
            current.is_empty(),
            "the next apply would then create {} again, although it still exists",
            self.old.labels(current)
        );
        ensure!(
            deposed.is_empty(),
            "{} still exists, and nothing would then track or delete it",
            self.old.labels(deposed)
        );
        Ok(())
    }

    /// Half a refactor may no longer look like one.
    fn ensure_moves_are_whole(&self) -> Result<()> {
        let touched: HashSet<_> = self.origins.values().flatten().collect();
        let destroyed: HashSet<_> =
            self.forecast.destroyed.keys().filter_map(|object| self.origin(*object)).collect();
        let refactors = self.old.subject.pairing().refactors.iter();
        let begun = refactors.filter(|refactor| refactor.saved.iter().any(|object| touched.contains(object)));
        let left: Vec<_> =
            begun.flat_map(|refactor| &refactor.saved).filter(|object| destroyed.contains(object)).collect();
        ensure!(
            left.is_empty(),
            "{HALF_A_CURE} (it does not save {})",
            self.old.labels(left.into_iter().copied())
        );
        Ok(())
    }

    /// An edit within an incident must not leave that incident destroying objects.
    fn ensure_cure_is_whole(&self) -> Result<()> {
        let (before, _) = self.states();
        let touched = self.origins.values().flatten().chain(&self.removed);
        let touched: HashSet<_> =
            touched.flat_map(|object| scopes(&before.resource_address(*object))).collect();
        let incidents = self.old.findings.iter().filter(|finding| is_destructive(finding));
        let incidents = incidents.filter(|finding| places(finding).any(|place| touched.contains(&place)));
        let concerned: HashSet<_> = incidents.flat_map(|finding| places(finding)).collect();
        let is_concerned = |place: Address| {
            concerned.contains(&place)
                || place.resource().into_iter().flat_map(scopes).any(|scope| concerned.contains(&scope))
        };
        match self
            .new
            .findings
            .iter()
            .find(|finding| is_destructive(finding) && places(finding).any(is_concerned))
        {
            Some(left) => bail!("{HALF_A_CURE} ({}: {})", left.rule, left.headline().trim_end_matches('.')),
            None => Ok(()),
        }
    }
}

fn is_destructive(finding: &Finding) -> bool {
    finding.severity == Severity::Error && (finding.basis == Basis::Plan || finding.deposed_key.is_some())
}

/// The resource blocks and module calls that a finding names.
fn places(finding: &Finding) -> impl Iterator<Item = Address> {
    finding.address.iter().chain(&finding.related).map(Address::without_keys)
}

/// A resource's block, and the calls that it lies in.
fn scopes(resource: &ResourceAddress) -> Vec<Address> {
    let block = resource.without_keys();
    let calls = (0..block.module.0.len()).map(|depth| Address::Module(block.module.call_at(depth)));
    calls.chain([block.clone().into()]).collect()
}
