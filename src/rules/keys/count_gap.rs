use foldhash::{HashMap, HashSet};

use crate::analysis::dependencies::blocks_needed_by;
use crate::edit::Renumber;
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, Symptom, advice};
use crate::state::{ModuleId, ObjectId, ResourceId, State, StoredKey};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "count-gap",
    severity: Severity::Warning,
    summary: "A counted resource lacks some indexes",
    explanation: "\
A failed apply, `-target` or `state rm` leaves gaps. A plain apply fills them and touches
nothing else. On 0.11, an expression that indexes the short list fails with \"index out of
range\", even in a destroy.

`--renumber` is right only if the configuration's list was shortened to match. Otherwise each
member gets its neighbour's arguments, and the next apply replaces healthy objects.",
    needs: &[],
    scope: Scope::Whole,
    explains: &[],
    symptoms: &[Symptom::hint(&["out of range for list"], "An apply, which fills the gap")],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let managed = state.resources().filter(|(_, objects)| state.is_managed(objects[0]));
    let gapped: Vec<_> = managed
        .map(|(resource, objects)| (resource, objects, gaps(state, objects)))
        .filter(|(.., gaps)| !gaps.is_empty())
        .collect();
    let dependents = counted_dependents(
        state,
        &gapped.iter().map(|(resource, ..)| state.names.block(*resource)).collect(),
    );
    let findings = gapped.into_iter().map(|(resource, objects, gaps)| {
        let (own, block) = (state.names[resource].module, state.names.block(resource));
        let in_reach = |module| dependents.get(&(block, module)).into_iter().flatten();
        let mut related: Vec<_> = in_reach(Some(own))
            .chain(in_reach(None))
            .map(|dependent| state.names.address(*dependent))
            .collect();
        related.sort();
        let mut message = format!("It lacks index {}.", list(gaps));
        if !related.is_empty() {
            message += &format!(" Counted resources depend on the list: {}.", list(&related));
        }
        let mut consequence =
            "The next apply creates what is missing and leaves the other members alone.".to_owned();
        if state.writer.has_fragile_lists() {
            consequence += " On 0.11, an output that indexes the list can fail a destroy with \"index out of \
                            range\"; TF_WARN_OUTPUT_ERRORS=1 gets past that.";
        }
        let finding = subject.on_resource(objects, Finding::new(Severity::Warning, message, consequence));
        with_remedies(subject, finding.about(state.names.address(resource)).related(related), objects)
    });
    findings.collect()
}

fn with_remedies(subject: &Subject<'_>, finding: Finding, objects: &[ObjectId]) -> Finding {
    let (state, address) = (subject.state, subject.state.resource_address(objects[0]));
    let test = "Run `plan`. If it only creates the missing members, the list is as it was.";
    let finding = if state.writer.shows_plans() {
        advice::recommend_apply(subject, finding, "fills the gap")
    } else {
        finding.offer_if(
            Condition::fixed("the plan replaces nothing", test),
            "Apply, which fills the gap.",
            Action::Apply,
        )
    };
    // Two records at one address must be sorted out first.
    let place = |object: ObjectId| (state[object].key, state[object].deposed);
    if objects.windows(2).any(|pair| place(pair[0]) == place(pair[1])) {
        return finding;
    }
    finding.offer_if(
        Condition::fixed("the configuration's list was shortened to match", test),
        "Close the gap. With the list as it was, that would replace healthy members.",
        Action::edit(Renumber { resource: address.into() }),
    )
}

/// The missing indexes, as ranges. A member that is only deposed is another rule's concern.
fn gaps(state: &State<'_>, objects: &[ObjectId]) -> Vec<String> {
    let (mut gaps, mut next) = (Vec::new(), 0);
    for object in objects.iter().map(|object| &state[*object]) {
        let index = match object.key {
            StoredKey::None => 0,
            StoredKey::Index(index @ 0..) => index as u64,
            _ => continue,
        };
        match index.saturating_sub(next) {
            0 => {}
            1 => gaps.push(next.to_string()),
            _ => gaps.push(format!("{next} to {}", index - 1)),
        }
        next = index + 1;
    }
    gaps
}

/// By the block that they depend on and, if they share its module, by their instance of that.
fn counted_dependents(
    state: &State<'_>,
    blocks: &HashSet<ResourceId>,
) -> HashMap<(ResourceId, Option<ModuleId>), Vec<ResourceId>> {
    let (names, mut dependents) = (&state.names, HashMap::<_, Vec<_>>::default());
    for (resource, objects) in state.resources().take_while(|_| !blocks.is_empty()) {
        if matches!(state[objects[0]].key, StoredKey::Index(_)) {
            let own = names.block(resource);
            for block in blocks_needed_by(state, resource)
                .into_iter()
                .filter(|block| blocks.contains(block) && *block != own)
            {
                let module = (names[block].module == names[own].module).then_some(names[resource].module);
                dependents.entry((block, module)).or_default().push(resource);
            }
        }
    }
    dependents
}
