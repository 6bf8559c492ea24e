use foldhash::HashSet;

use crate::address::{Address, InstanceAddress, Key};
use crate::evidence::Need;
use crate::evidence::config::{Configuration, Fate, Repetition};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::refactors::Explained;
use crate::rules::{Rule, Scope, Subject};

pub const RULE: Rule = Rule {
    name: "key-mismatch",
    severity: Severity::Warning,
    summary: "The keys in the state are not the kind that the block has",
    explanation: "\
A resource or module call has `for_each` while the state has indexes,
or `count` while it has names, or neither. Unless a `moved` block covers them, the next apply
destroys those instances and creates others. Engines move a resource between no key and `[0]` by
themselves, but only OpenTofu does so for a module call.

With `--plan`, `key-switch` or `missing-move` works out the `moved` blocks. Once those fill every new
key, the members that they leave out are taken to be meant to go.",
    needs: &[Need::Configuration],
    scope: Scope::Whole,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let (state, Some(configuration)) = (subject.state, subject.evidence.configuration.known()) else {
        return Vec::new();
    };
    let explained = Explained::of(subject);
    let misfits = state.managed().filter(|object| state[*object].is_current());
    let misfits: Vec<_> = misfits
        .filter_map(|object| Some((object, misfit(subject, configuration, &state.address(object))?)))
        .collect();
    let mut reported: HashSet<_> = misfits
        .iter()
        .filter(|(object, _)| explained.has(*object))
        .map(|(_, (block, ..))| block.clone())
        .collect();
    reported.extend(fully_moved(subject));
    let mut findings = Vec::new();
    for (object, (block, key, repetition)) in misfits {
        if !reported.insert(block.clone()) {
            continue;
        }
        let has = match repetition {
            Repetition::Count(_) => "count",
            Repetition::ForEach => "for_each",
            Repetition::Single | Repetition::Optional => "neither count nor for_each",
        };
        let stored =
            if key == Key::None { "an instance without a key".to_owned() } else { format!("the key {key}") };
        let finding = Finding::new(
            Severity::Warning,
            format!("Its block has {has}, but the state has {stored}."),
            "The next apply destroys the instances with such keys, and creates those \
             that the block asks for.",
        );
        findings.push(with_remedies(subject, finding.about(block).at(state[object].span.start)));
    }
    findings
}

fn with_remedies(subject: &Subject<'_>, finding: Finding) -> Finding {
    if subject.state.writer.shows_plans() && subject.evidence.plan.known().is_none() {
        let summary = "Save a plan and have it checked, which changes nothing and works out the moved blocks that keep them.";
        return finding.recommend(summary, Action::CheckPlan);
    }
    let test = "Read what the plan destroys, and what it creates in their place.";
    finding
        .offer_if(
            Condition::fixed("they are to stay", test),
            "Write a moved block from each old key to its new one.",
            Action::ByHand,
        )
        .offer_if(Condition::fixed("they are to go", test), "Apply, which destroys them.", Action::Apply)
}

/// The resources and calls whose members are moved and in which the plan creates nothing, so that the
/// rest has nowhere to go.
fn fully_moved(subject: &Subject<'_>) -> Vec<Address> {
    let Some(plan) = subject.evidence.plan.known().filter(|plan| plan.totals.moved > 0) else {
        return Vec::new();
    };
    let created = plan.creates();
    let filled: HashSet<_> = created.flat_map(|change| collections(&change.address)).collect();
    let moved = plan.current().filter(|change| change.previous.is_some());
    moved
        .flat_map(|change| collections(&change.address))
        .filter(|collection| !filled.contains(collection))
        .collect()
}

/// The calls on the way to an instance, and its resource.
fn collections(instance: &InstanceAddress) -> impl Iterator<Item = Address> {
    let path = &instance.resource.module;
    (0..path.0.len())
        .map(|depth| Address::Module(path.call_at(depth)))
        .chain([instance.resource.clone().into()])
}

/// `is_moved` says whether the engine moves between no key and `[0]`.
fn fits(key: &Key, repetition: Repetition, is_moved: bool) -> bool {
    match (key, repetition) {
        (Key::Name(_), Repetition::ForEach)
        | (Key::Index(_), Repetition::Count(_))
        | (Key::None, Repetition::Single | Repetition::Optional) => true,
        (Key::None, Repetition::Count(_)) | (Key::Index(0), Repetition::Single | Repetition::Optional) => {
            is_moved
        }
        _ => false,
    }
}

/// The outermost block whose key does not fit, once `moved` blocks are applied.
fn misfit(
    subject: &Subject<'_>,
    configuration: &Configuration,
    stored: &InstanceAddress,
) -> Option<(Address, Key, Repetition)> {
    let Fate::Kept(address, block) = subject.fate(stored) else {
        return None;
    };
    let path = &address.resource.module;
    let mut steps = path.0.iter().zip(configuration.calls(path)).enumerate();
    let found = match steps.find(|(_, (step, call))| !fits(&step.key, call.repetition, subject.is_opentofu()))
    {
        Some((depth, (step, call))) => {
            (Address::Module(path.call_at(depth)), step.key.clone(), call.repetition)
        }
        None if fits(&address.key, block.repetition, true) => return None,
        None => (address.resource.clone().into(), address.key.clone(), block.repetition),
    };
    configuration.is_read_down_to(path).then_some(found)
}
