//! Has providers read objects. A whole plan of a recent engine has read them all already.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::Stage;
use super::candidate::Candidate;
use super::rehearsal::Rehearsal;
use super::stream::Stream;
use crate::address::InstanceAddress;
use crate::analysis::liveness::Reading;
use crate::evidence::Plan;
use crate::evidence::plan::Action;
use crate::files;
use crate::json::Raw;
use crate::state::{Document, ObjectId, State};

/// What the refresh of a plan shows. One that failed has left some objects out.
pub fn in_plan(plan: &Plan, stream: &Stream, state: &State<'_>) -> Vec<Reading> {
    let reading = |object: ObjectId, address: &InstanceAddress, values: Option<Raw<'_>>| {
        let reader = plan
            .blocks
            .provider_key(&address.resource)
            .filter(|key| Some(*key) != stored_key(state, object).as_deref());
        (stream.seen(address).answered > 0).then(|| Reading {
            object,
            reader: reader.map(str::to_owned),
            is_found: values.is_some(),
            values: values.map(|values| values.0.into()),
        })
    };
    let (mut readings, mut seen, mut unplaced) = (Vec::new(), HashSet::default(), HashSet::default());
    for change in plan.changes.iter().filter(|change| !change.before().is_null() && !change.imports) {
        let Some(object) = change.object(state) else {
            unplaced.insert(change.type_name());
            continue;
        };
        seen.insert(object);
        // Engines do not read what they only forget.
        readings.extend(
            reading(object, &change.address, Some(change.before()))
                .filter(|_| change.action != Action::Forget),
        );
    }
    for lost in &plan.lost {
        let object = lost.object(state).filter(|object| seen.insert(*object));
        readings.extend(object.and_then(|object| reading(object, &lost.address, None)));
    }
    // Only its absence tells that a deposed object is gone. That says nothing if the plan has it under another
    // address or key, as after the upgrade of a v3 state.
    let absent = state.managed().filter(|object| {
        !state[*object].is_current()
            && !seen.contains(object)
            && !unplaced.contains(state.type_name(*object))
            && (!plan.errored || stream.has_planned(state, *object))
    });
    readings.extend(absent.filter_map(|object| reading(object, &state.address(object), None)));
    readings
}

/// An object's provider configuration as a plan spells it, if that is in the root module.
fn stored_key(state: &State<'_>, object: ObjectId) -> Option<String> {
    let stored =
        state.names[state[object].provider].address.as_ref().filter(|stored| stored.module.is_root())?;
    Some([stored.source.name()].into_iter().chain(stored.alias.as_deref()).collect::<Vec<_>>().join("."))
}

/// Asks about these objects in one run, each through the provider configuration that the state names.
pub fn probe(
    stage: &Stage,
    state: &State<'_>,
    objects: &[ObjectId],
    is_recent: bool,
    needs_values: bool,
) -> Result<Vec<Reading>> {
    let candidate = Candidate::of(state, objects)?;
    let rehearsal = Rehearsal::of(stage, &candidate)?;
    if is_recent { by_plan(&rehearsal, &candidate, needs_values) } else { by_refresh(&rehearsal, &candidate) }
}

/// A command line has room for only so many targets, and an engine's time for them grows with their square.
const MOST_TARGETS: usize = 500;

fn targets<'c>(clones: impl IntoIterator<Item = &'c (ObjectId, InstanceAddress)>) -> Vec<String> {
    clones.into_iter().map(|(_, clone)| clone.to_string()).collect()
}

fn by_plan(rehearsal: &Rehearsal<'_>, candidate: &Candidate, needs_values: bool) -> Result<Vec<Reading>> {
    let targets = if candidate.clones.len() > MOST_TARGETS { Vec::new() } else { targets(&candidate.clones) };
    let mut stream = rehearsal.plan(&targets)?.stream.unwrap_or_default();
    if stream.errors.iter().any(|error| error.summary.contains("excluded by targeting")) {
        stream = rehearsal.plan(&[])?.stream.unwrap_or_default();
    }
    let plan = needs_values.then(|| rehearsal.saved_plan().ok()?).flatten();
    let changes = plan.iter().flat_map(|plan| &plan.changes);
    // A `moved` block may take a clone along with its module, so only its name is certain.
    let values: HashMap<_, _> =
        changes.map(|change| (&change.address.resource.name, change.before().0)).collect();
    let seen: HashMap<_, _> =
        stream.objects.iter().map(|(address, seen)| (&address.resource.name, seen)).collect();
    let readings = candidate.clones.iter().filter_map(|(object, clone)| {
        let seen = seen
            .get(&clone.resource.name)
            .filter(|seen| seen.answered > 0 && (seen.is_lost || seen.is_changed))?;
        let values =
            values.get(&clone.resource.name).filter(|_| !seen.is_lost).map(|values| (*values).into());
        Some(Reading { object: *object, reader: None, is_found: !seen.is_lost, values })
    });
    Ok(readings.collect())
}

/// One read that fails keeps all from being stored, so the clones that an error names are left out in turn.
fn by_refresh(rehearsal: &Rehearsal<'_>, candidate: &Candidate) -> Result<Vec<Reading>> {
    let mut clones: Vec<_> = candidate.clones.iter().collect();
    let named = |printed: &[u8]| -> HashSet<String> {
        let text = files::text(printed);
        let words = text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
        words.filter(|word| word.starts_with(&candidate.mark)).map(str::to_owned).collect()
    };
    while !clones.is_empty() {
        let (output, bytes) = rehearsal.refresh(&targets(clones.iter().copied()))?;
        if !output.status.success() {
            let (failed, before) = (named(&output.stderr), clones.len());
            clones.retain(|(_, clone)| !failed.contains(&clone.resource.name));
            if clones.len() == before { break } else { continue }
        }
        let (asked, document) = (named(&output.stdout), Document::decode(&bytes));
        let refreshed = State::read(&document)?;
        let readings =
            clones.iter().filter(|(_, clone)| asked.contains(&clone.resource.name)).map(|(object, clone)| {
                let found = refreshed.find_object(clone, None);
                let values = found.map(|found| refreshed.attributes(found).0.into());
                Reading { object: *object, reader: None, is_found: found.is_some(), values }
            });
        return Ok(readings.collect());
    }
    Ok(Vec::new())
}
