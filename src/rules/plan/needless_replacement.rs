use foldhash::HashMap;

use crate::address::InstanceAddress;
use crate::analysis::secrets::sensitive_paths;
use crate::edit::{Json, Record, SetField};
use crate::evidence::plan::{Change, Reason};
use crate::evidence::{Need, Plan};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::json::{Kind, Raw, attribute_of, is_within};
use crate::knowledge::providers;
use crate::rules::refactors::Explained;
use crate::rules::{Rule, Scope, Subject};
use crate::state::{ObjectId, ResourceId, State};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "needless-replacement",
    severity: Severity::Warning,
    summary: "An import or an upgrade alone forces a replacement",
    explanation: "\
An import cannot read every argument, and stores nothing or a default for those. A new provider release
may add an argument. Either way the stored value differs from the configuration's although nothing has
changed, and the plan replaces the object, with all that reads it.

It is found where the plan replaces what it imports, where every forcing argument has no stored value,
and where a generated string already satisfies the arguments that force its replacement. The cure is
`ignore_changes`, or storing the configured value with `--set-field`.",
    needs: &[Need::Plan],
    scope: Scope::Whole,
    explains: &[],
    symptoms: &[],
    check,
};

const IGNORE_CHANGES: &str = "List those arguments under ignore_changes in its block, and plan again.";
const HAS_THEM: Condition = Condition::fixed(
    "the object already is as the configuration says",
    "See whether it was imported or its provider upgraded, or whether someone changed those arguments.",
);

/// Every member of a large resource would otherwise list every reader.
const MOST_RELATED: usize = 16;

/// The objects that are replaced because they read one block, as each of its findings names them.
struct Readers {
    listed: String,
    related: Vec<InstanceAddress>,
}

impl Readers {
    fn of(state: &State<'_>, objects: &[ObjectId]) -> Self {
        Self {
            listed: list(objects.iter().map(|object| state.label(*object))),
            related: objects.iter().take(MOST_RELATED).map(|object| state.address(*object)).collect(),
        }
    }
}

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(plan) = subject.evidence.plan.known() else { return Vec::new() };
    let (state, explained) = (subject.state, Explained::of(subject));
    let is_forced = |change: &&Change| change.reason == Reason::Other && !change.replace_paths.is_empty();
    let replaced = explained.other_deletes().filter(is_forced).map(|change| (change, change.object(state)));
    let (needless, others): (Vec<_>, Vec<_>) = replaced
        .partition(|(change, _)| change.imports || is_satisfied(change) || was_never_stored(plan, change));
    let mut readers = HashMap::<ResourceId, Vec<ObjectId>>::default();
    let knock_on = others.iter().filter(|(change, _)| !needless.is_empty() && change.is_knock_on());
    for reader in knock_on.filter_map(|(_, object)| *object) {
        state.needed_blocks(reader).for_each(|block| readers.entry(block).or_default().push(reader));
    }
    let readers: HashMap<_, _> =
        readers.into_iter().map(|(block, objects)| (block, Readers::of(state, &objects))).collect();
    let findings = needless.iter().map(|(change, object)| {
        let readers = object.and_then(|object| readers.get(&state.block(object)));
        subject.on_change(change, report(subject, change, *object, readers))
    });
    findings.collect()
}

/// Whether every forcing argument is set now and was not, other than one that is meant to force. A
/// refresh stores an empty value for one that is not set, so that counts only against a default.
fn was_never_stored(plan: &Plan, change: &Change) -> bool {
    change.replace_paths.iter().all(|path| {
        let (argument, stored) = (attribute_of(path), change.before().at(path));
        let is_default = || {
            plan.blocks
                .block(&change.address.resource)
                .is_some_and(|block| block.argument(argument).is_null())
        };
        (stored.is_null() || (stored.is_blank() && is_default()))
            && !change.after().at(path).is_blank()
            && !providers::is_triggering(argument)
            && !providers::is_cosmetic(path)
    })
}

/// Whether a generated string is replaced for limits that an import leaves open, and that it keeps.
fn is_satisfied(change: &Change) -> bool {
    let (before, after) = (change.before(), change.after());
    let Some(result) =
        before.get("result").as_str().filter(|_| providers::generates_text(change.type_name()))
    else {
        return false;
    };
    let of_class = |class: &str| {
        result
            .chars()
            .filter(move |character| match class {
                "lower" => character.is_ascii_lowercase(),
                "upper" => character.is_ascii_uppercase(),
                "numeric" | "number" => character.is_ascii_digit(),
                _ => !character.is_ascii_alphanumeric(),
            })
            .collect::<String>()
    };
    change.replace_paths.iter().all(|path| {
        let (old, new) = (before.get(path), after.get(path));
        match (&**path, path.strip_prefix("min_")) {
            ("lower" | "upper" | "numeric" | "number" | "special", _) => {
                new.0 == "false" && of_class(path).is_empty()
            }
            ("override_special", _) => {
                old.is_null()
                    && new.as_str().is_some_and(|allowed| {
                        of_class("special").chars().all(|found| allowed.contains(found))
                    })
            }
            (_, Some(class)) => {
                old.as_u64().unwrap_or(0) == 0
                    && new.as_u64().is_some_and(|least| of_class(class).len() as u64 >= least)
            }
            _ => false,
        }
    })
}

fn report(
    subject: &Subject<'_>,
    change: &Change,
    object: Option<ObjectId>,
    readers: Option<&Readers>,
) -> Finding {
    let forcing = list(subject.forcing(change));
    let mut message = if change.imports {
        format!("The plan imports this object and replaces it at once, because of {forcing}.")
    } else if is_satisfied(change) {
        format!(
            "The plan replaces this generated value because of {forcing} alone, which the value already satisfies, as after an import."
        )
    } else {
        format!(
            "The plan replaces this object because of {forcing} alone, for which the state has no value, as after an import or an upgrade."
        )
    };
    message.extend(readers.map(|readers| format!(" That also replaces {}.", readers.listed)));
    let finding = Finding::new(Severity::Warning, message, "The apply destroys it and creates another.");
    let finding = finding.related(readers.into_iter().flat_map(|readers| readers.related.iter().cloned()));
    let store = object.and_then(|object| store_values(subject, change, object));
    const STORE: &str = "Store the configured values, and plan again.";
    match (store, is_satisfied(change)) {
        (Some(store), true) => finding.recommend(STORE, store).offer(IGNORE_CHANGES, Action::ByHand),
        (None, true) => finding.recommend(IGNORE_CHANGES, Action::ByHand),
        (store, false) => {
            let finding = finding.offer_if(HAS_THEM, IGNORE_CHANGES, Action::ByHand);
            let finding =
                store.into_iter().fold(finding, |finding, store| finding.offer_if(HAS_THEM, STORE, store));
            finding.offer_if(
                Condition::new("it is to change", HAS_THEM.test),
                "Apply the plan.",
                Action::Apply,
            )
        }
    }
}

/// None if a value is more than a switch or a number, since commands show no other.
fn store_values(subject: &Subject<'_>, change: &Change, object: ObjectId) -> Option<Action> {
    let is_plain = |value: &Raw<'_>| matches!(value.kind(), Kind::Bool | Kind::Number);
    let marked = sensitive_paths(subject.state, object);
    let edits = change.replace_paths.iter().map(|path| {
        let is_secret = marked.iter().any(|marked| is_within(path, marked));
        let value = Some(change.after().at(path))
            .filter(|value| is_plain(value) && !is_secret && !path.contains('.'))?;
        let is_marked_in_plan = subject
            .evidence
            .plan_secrets
            .is_some_and(|secrets| value.kind() == Kind::Number && secrets.contains(value.0));
        (!is_marked_in_plan).then(|| SetField {
            record: Record::Objects(subject.selector(object)),
            field: format!("attributes.{path}"),
            value: Json(value.0.to_owned()),
        })
    });
    let edits = edits.collect::<Option<Vec<_>>>()?;
    (!subject.state.format.has_flat_attributes()).then(|| Action::edits(edits))
}
