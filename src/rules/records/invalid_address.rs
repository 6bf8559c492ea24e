use crate::address::{InstanceAddress, ResourceAddress};
use crate::edit::{Json, Move, Record, SetField};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, Symptom};
use crate::state::{Engines, Flaw, ObjectId, path_json};

pub const RULE: Rule = Rule {
    name: "invalid-address",
    severity: Severity::Error,
    summary: "A module, mode, type, name or key is malformed",
    explanation: "\
Engines refuse a bad `module`, `mode` or `index_key`. 0.11 drops a module whose path does not
start at `root`, and crashes on a key that disagrees with the entry's `type`.

What engines load but no configuration can name is a warning. What only blocks the upgrade from
0.11, such as a name that starts with a digit, is a note.

The finding shows the most likely address, and offers the `--move` there. Check it against the
configuration: an address that is not declared is destroyed by the next apply.",
    needs: &[],
    scope: Scope::Load,
    explains: &[],
    symptoms: &[Symptom::hint(
        &["Invalid module instance address", "Invalid resource mode in state", "invalid instance key"],
        "The printed `--move`",
    )],
    check,
};

const IS_DECLARED: &str =
    "Search the .tf files for the name. The next apply destroys what they do not declare.";

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let findings = subject.state.defects.iter().filter_map(|defect| {
        let offset = defect.slot.value;
        let finding = match &defect.flaw {
            Flaw::Address { problem, breaks, meant } => {
                address(subject, offset, problem, *breaks, meant.as_deref())
            }
            Flaw::ModulePath => module_path(subject, offset)?,
            _ => return None,
        };
        Some(subject.on_place(offset, finding))
    });
    findings.collect()
}

fn address(
    subject: &Subject<'_>,
    offset: u32,
    problem: &str,
    breaks: Engines,
    meant: Option<&ResourceAddress>,
) -> Finding {
    let state = subject.state;
    let consequence = match breaks {
        Engines::None => "Engines load it under an address that was not meant, and destroy it if the \
                          configuration lacks that."
            .to_owned(),
        Engines::All if state.format.has_entry_per_instance() => {
            "0.11 fails or crashes when it plans.".to_owned()
        }
        _ => format!("{breaks} refuse the state or misread the address."),
    };
    let finding = Finding::new(subject.severity_for(breaks), format!("{problem}."), consequence);
    let objects: Vec<ObjectId> = match (state.object_holding(offset), state.entry_holding(offset)) {
        (Some(object), _) => vec![object],
        (None, Some(entry)) => state[entry].objects().collect(),
        (None, None) => Vec::new(),
    };
    let Some(first) = objects.first() else {
        return finding;
    };
    let resource = meant.cloned().unwrap_or_else(|| state.resource_address(*first)).with_valid_names();
    let target = |object: &ObjectId| resource.instance(state.key(*object));
    let is_taken = |address: &InstanceAddress, own: &ObjectId| {
        state.find(address).iter().any(|other| other != own && state[*other].deposed == state[*own].deposed)
    };
    if objects.iter().any(|object| is_taken(&target(object), object)) {
        let test = "Compare its id with that of the record whose address it would take.";
        return finding
            .offer_if(
                Condition::fixed("it is an object of its own", test),
                format!(
                    "{resource} is taken, so move it to a free address: `tfdoctor fix --move {} ADDRESS`.",
                    subject.tag(*first)
                ),
                Action::ByHand,
            )
            .offer_if(
                Condition::fixed("it is a stale copy", test),
                "Forget it.",
                Action::edits(objects.iter().map(|object| subject.forget(*object))),
            );
    }
    // A v3 entry moves as one.
    let moved = objects.iter().take(if state.format.has_entry_per_instance() { 1 } else { usize::MAX });
    let moves = moved.map(|object| Move { from: subject.tag(*object), to: target(object).into() });
    let meant = if objects.len() == 1 { target(first).to_string() } else { resource.to_string() };
    finding.offer_if(
        Condition::new(format!("the configuration calls it {meant}"), IS_DECLARED),
        "Store it under that address.",
        Action::edits(moves),
    )
}

fn module_path(subject: &Subject<'_>, offset: u32) -> Option<Finding> {
    let state = subject.state;
    let path = &state.names[state.module_holding(offset)?.path];
    let finding = Finding::new(
        Severity::Error,
        "A module's path is not a list of names that starts with \"root\".",
        "0.11 silently drops or ignores its resources; later engines refuse the state.",
    );
    let Some(field) = state.path_to(state.root.start, offset) else {
        return Some(finding);
    };
    let json = path_json(path);
    let condition = Condition::fixed("the configuration has these resources in that module", IS_DECLARED);
    Some(finding.offer_if(
        condition,
        format!("Set the path to {json}."),
        Action::edit(SetField { record: Record::State, field: field + ".path", value: Json(json) }),
    ))
}
