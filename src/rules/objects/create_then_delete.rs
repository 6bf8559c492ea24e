use foldhash::HashMap;

use super::replacement::{KEEP_TAINTED, keep, promote};
use crate::address::InstanceAddress;
use crate::analysis::natural_keys::NaturalKeys;
use crate::evidence::plan::{Action as Planned, Change};
use crate::evidence::{Need, Plan};
use crate::finding::{Action, Basis, Condition, Finding, Severity};
use crate::json::Raw;
use crate::knowledge::NaturalKey;
use crate::rules::advice::{IS_GONE, IS_HEALTHY};
use crate::rules::refactors::Explained;
use crate::rules::{Rule, Scope, Subject, existence};
use crate::state::State;
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "create-then-delete",
    severity: Severity::Error,
    summary: "The plan creates an object and then deletes the same one",
    explanation: "\
A create and a later delete that agree on a type's whole natural key (a file's
name, a role and its policy) concern one remote object. Where the provider's create overwrites,
the apply succeeds and the object is gone; elsewhere the create fails. The delete may be the
resource's own predecessor under `create_before_destroy`, a deposed object, or another address.
What a reported refactor explains is left to that finding.

A type's key is listed in tfdoctor, or comes from its identity in the plan, the state or
`--schemas`. For other types an equal `name` is only a note. An ordinary delete followed by
a create is no collision.",
    needs: &[Need::Plan],
    scope: Scope::Whole,
    explains: &["deposed-object", "tainted-object"],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(plan) = subject.evidence.plan.known() else {
        return Vec::new();
    };
    let keys = subject.natural_keys();
    let mut deletes = HashMap::<_, Deletes<'_>>::default();
    let explained = Explained::of(subject);
    let is_spared = |change: &Change| {
        change.object(subject.state).is_some_and(|object| subject.is_never_destroyed(object))
    };
    for (order, delete) in explained.other_deletes().filter(|change| !is_spared(change)).enumerate() {
        if let Some(key) = key(keys, delete, delete.before(), &[]) {
            deletes.entry(key).or_default().add(subject.state, order, delete);
        }
    }
    let creates = plan.changes.iter().filter(|change| !deletes.is_empty() && change.action.creates());
    let collisions = creates.filter_map(|create| {
        let candidates = deletes.get(&key(keys, create, create.after(), &create.unknown_paths())?)?;
        let later = candidates.that_may_follow(plan, create);
        (!later.is_empty()).then(|| report(subject, create, &later))
    });
    collisions.collect()
}

/// Bounds the work when many objects share one name.
const MOST_DELETES: usize = 16;

/// The type and natural key of an object, if every part of it is known.
fn key<'c>(
    keys: &NaturalKeys,
    change: &'c Change,
    values: Raw<'_>,
    unknown: &[String],
) -> Option<(&'c str, Vec<String>)> {
    let type_name = &*change.address.resource.type_name;
    let value = match keys.get(type_name) {
        Some(key) => key.value(values, unknown),
        None => NaturalKey::new(["name"]).value(values, unknown),
    };
    Some((type_name, value?))
}

/// The deletes of objects with one name, each with its place in the plan.
#[derive(Default)]
struct Deletes<'p> {
    /// Those that come after a create at their own address.
    late: HashMap<&'p InstanceAddress, Vec<(usize, &'p Change)>>,
    /// Nothing orders two addresses, but another provider configuration may reach another account.
    by_alias: HashMap<Option<&'p str>, Vec<(usize, &'p Change)>>,
}

impl<'p> Deletes<'p> {
    fn add(&mut self, state: &'p State<'_>, order: usize, delete: &'p Change) {
        if delete.deposed.is_some() || delete.action == Planned::CreateThenDelete {
            self.late.entry(&delete.address).or_default().push((order, delete));
        }
        let provider =
            delete.object(state).and_then(|object| state.names[state[object].provider].address.as_ref());
        if let Some(provider) = provider {
            self.by_alias.entry(provider.alias.as_deref()).or_default().push((order, delete));
        }
    }

    fn that_may_follow(&self, plan: &'p Plan, create: &'p Change) -> Vec<&'p Change> {
        let alias = plan.blocks.block(&create.address.resource).and_then(|block| plan.blocks.alias(block));
        let here = self.late.get(&create.address).into_iter().flatten().take(MOST_DELETES);
        let elsewhere = self
            .by_alias
            .get(&alias)
            .into_iter()
            .flatten()
            .filter(|(_, delete)| delete.address != create.address);
        let mut all: Vec<_> = here.chain(elsewhere.take(MOST_DELETES)).collect();
        all.sort_by_key(|(order, _)| *order);
        all.into_iter().take(MOST_DELETES).map(|(_, delete)| *delete).collect()
    }
}

fn report(subject: &Subject<'_>, create: &Change, deletes: &[&Change]) -> Finding {
    let state = subject.state;
    let name = |delete: &&Change| match &delete.deposed {
        Some(key) => format!("{}#{key}", delete.address),
        None if delete.address == create.address => "its own predecessor".to_owned(),
        None => delete.address.to_string(),
    };
    let parts = subject.natural_keys().get(&create.address.resource.type_name);
    let shared =
        parts.as_ref().map_or_else(|| "name".to_owned(), |parts| list(parts.paths_in(create.after())));
    let message = format!(
        "The plan creates this object with the same {shared} as {}, which it may delete afterwards.",
        list(deletes.iter().map(name))
    );
    let current = create.object(subject.state);
    let others =
        deletes.iter().filter(|delete| delete.address != create.address).map(|delete| delete.address.clone());
    let (severity, consequence) = match parts {
        Some(_) => (
            Severity::Error,
            "The create fails because the name is taken, or it overwrites the object and the apply then deletes it.",
        ),
        None => (
            Severity::Note,
            "If that name identifies the object, the create fails or the new object is deleted.",
        ),
    };
    let finding = Finding::new(severity, message, consequence)
        .about(create.address.clone())
        .related(others)
        .at(current.map(|object| state[object].span.start))
        .resting_on(Basis::Plan);
    if parts.is_some() {
        return with_remedies(subject, finding, create, deletes);
    }
    let test = "The provider's documentation of this type says whether its name must be unique.";
    finding
        .offer_if(
            Condition::fixed("two objects of this type can have one name", test),
            "Apply the plan.",
            Action::Apply,
        )
        .offer_if(
            Condition::fixed("they cannot", test),
            "Give the new object another name, and plan again.",
            Action::ByHand,
        )
}

fn with_remedies(subject: &Subject<'_>, finding: Finding, create: &Change, deletes: &[&Change]) -> Finding {
    let (state, current) = (subject.state, create.object(subject.state));
    let own = || deletes.iter().filter(|delete| delete.address == create.address);
    let deposed: Vec<_> = own()
        .filter(|delete| delete.deposed.is_some())
        .filter_map(|delete| delete.object(subject.state))
        .collect();
    if own().any(|delete| delete.deposed.is_none()) {
        let summary = "Give the new object another name in the configuration, and plan again. Or take out \
                       create_before_destroy, so that the old object is deleted first and is missing for a moment.";
        let finding = finding.recommend(summary, Action::ByHand);
        return match current.filter(|object| state[*object].tainted) {
            Some(tainted) => finding.offer_if(IS_HEALTHY, KEEP_TAINTED, keep(subject, tainted, deposed)),
            None => finding,
        };
    }
    match (&*deposed, deletes) {
        ([first, others @ ..], _) => {
            let finding = if state[*first].tainted {
                let summary = "The configuration still asks for the object that failed. Put back the configuration that \
                               the current object was made from, or give the new object another name, and plan again.";
                finding.recommend(summary, Action::ByHand)
            } else {
                let summary = "The configuration asks for the object that was set aside. Make that current again, and plan again.";
                let forget = others.iter().map(|object| subject.forget(*object));
                finding
                    .recommend(summary, Action::edits([promote(subject, *first)].into_iter().chain(forget)))
            };
            // A plan deletes only what its refresh has found.
            finding.given(
                existence::is_gone(subject, *first),
                IS_GONE,
                "Forget the deposed object.",
                Action::edits(deposed.iter().map(|object| subject.forget(*object))),
            )
        }
        ([], [delete]) if current.is_none() && delete.action == Planned::Delete => finding.recommend(
            "If it is the same object, keep it with a moved block. Otherwise give the new one another name. Then plan again.",
            Action::ByHand,
        ),
        _ => finding.recommend(
            "Give the new object another name in the configuration, and plan again.",
            Action::ByHand,
        ),
    }
}
