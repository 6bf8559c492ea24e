use crate::address::ResourceAddress;
use crate::edit::{Edit, Json, Mend, Move, Record, SetField};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::grouping::group_by;
use crate::json::quote;
use crate::rules::{Rule, Scope, Subject, Symptom};
use crate::state::{ObjectId, State};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "duplicate-address",
    severity: Severity::Error,
    summary: "Two records have one address",
    explanation: "\
Merging states by hand or with a script leaves this. From 0.12 on, engines refuse a v4 state
with \"appears multiple times in the state file\"; in v3 the last record silently wins.

Plain `fix` drops identical copies. Between different ones you choose: keep one, or give one a
new address. They are named by a tag, as `@x1a2b3c4d5e`.",
    needs: &[],
    scope: Scope::Load,
    explains: &[],
    symptoms: &[Symptom::proof(
        &["appears multiple times in the state file"],
        "`tfdoctor fix`, or the printed `--forget` if the copies differ",
    )],
    check,
};

/// More copies than this are not worth a command each.
const MOST_CHOICES: usize = 4;

const SEVERAL: &str = "The state has several records at this address.";
const TEST: &str = "Look each id up in the provider's console or with its command line.";

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    // A v3 entry holds all the objects of its address, so there the entry is what repeats.
    let by_entry = state.format.has_entry_per_instance();
    let place = |object: &ObjectId| (state[*object].key, state[*object].deposed.filter(|_| !by_entry));
    let record = |object: &ObjectId| (state[*object].entry, (!by_entry).then_some(*object));
    let mut findings = Vec::new();
    for (_, objects) in state.resources() {
        for same in objects.chunk_by(|a, b| place(a) == place(b)).filter(|same| same.len() > 1) {
            let mut copies =
                group_by(same.iter().copied().filter(|object| state[*object].well_formed), record);
            copies.sort();
            findings.extend((copies.len() > 1).then(|| report(subject, copies)));
        }
    }
    findings
}

fn content(state: &State<'_>, object: ObjectId) -> (String, String) {
    let span = if state.format.has_entry_per_instance() {
        state[state[object].entry].span
    } else {
        state[object].span
    };
    (span.raw(state.text).canonical(), state.names[state[object].provider].text.to_string())
}

fn report(subject: &Subject<'_>, copies: Vec<Vec<ObjectId>>) -> Finding {
    let state = subject.state;
    let key_of = |copy: &Vec<ObjectId>| {
        state.member(state[state[copy[0]].entry].slot)?.key(state.text).map(|key| key.text())
    };
    let (severity, consequence) = match state.format.has_entry_per_instance() {
        false => (Severity::Error, "Engines refuse to load the state."),
        true if group_by(&copies, |copy| key_of(copy)).len() < copies.len() => {
            (Severity::Error, "Engines keep the last record and silently drop the others.")
        }
        true => {
            (Severity::Warning, "0.11 loads both spellings of the index; later engines refuse the state.")
        }
    };
    let (number, place) = (copies.len(), copies[1][0]);
    let versions = group_by(copies, |copy| content(state, copy[0]));
    if let [identical] = &*versions {
        let extra = identical[1..].iter().flatten().map(|object| Mend::DropCopy(*object));
        let finding = Finding::new(severity, format!("{SEVERAL} All {number} are identical."), consequence);
        return subject.on_object(place, finding).automatic("Drop the extra copies.", extra);
    }

    let name = |copy: &Vec<ObjectId>| format!("{}{}", subject.tag(copy[0]), subject.id_remark(copy[0]));
    let message = format!("{SEVERAL} They differ: {}.", list(versions.iter().flatten().map(name)));
    let mut finding = subject.on_object(place, Finding::new(severity, message, consequence));
    for kept in versions.iter().map(|copies| &copies[0]).take(MOST_CHOICES) {
        let others = versions.iter().flatten().filter(|copy| *copy != kept).flatten();
        let is_the_one =
            Condition::new(format!("{} is right, and the others are stale or gone", name(kept)), TEST);
        finding = finding.offer_if(
            is_the_one,
            "Keep only that one.",
            Action::edits(others.map(|object| subject.forget(*object))),
        );
    }
    let apart = versions[1..]
        .iter()
        .zip(2..)
        .flat_map(|(copies, number)| copies.iter().map(move |copy| set_apart(subject, copy[0], number)));
    let mut ids: Vec<_> = versions.iter().map(|copies| state.id(copies[0][0])).collect();
    ids.sort();
    if ids.windows(2).any(|pair| pair[0] == pair[1]) {
        return finding;
    }
    finding.offer_if(
        Condition::fixed("they all exist", TEST),
        "Give each its own address. An apply destroys those that the configuration does not name.",
        Action::edits(apart),
    )
}

fn set_apart(subject: &Subject<'_>, object: ObjectId, number: usize) -> Edit {
    let (state, selector) = (subject.state, subject.tag(object));
    if !state[object].is_current() && state.format.stores_deposed_keys() {
        return Edit::from(SetField {
            record: Record::Objects(selector),
            field: "deposed".to_owned(),
            value: Json(quote(&format!("{:08x}", object.position()))),
        });
    }
    let mut address = state.address(object);
    let name = address.resource.name.clone();
    let renamed = |copy: usize| ResourceAddress {
        name: format!("{name}_copy{number}{}", "_".repeat(copy)),
        ..address.resource.clone()
    };
    let is_free = |resource: &ResourceAddress| state.find(&resource.instance(address.key.clone())).is_empty();
    address.resource = (0..).map(renamed).find(is_free).unwrap_or_else(|| renamed(0));
    Edit::from(Move { from: selector, to: address.into() })
}
