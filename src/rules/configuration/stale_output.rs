use std::cell::OnceCell;
use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::address::{Address, ModulePath, ResourceAddress};
use crate::analysis::declared;
use crate::edit::{DropField, Record};
use crate::evidence::{Configuration, Need};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::json::{Kind, Raw, Span};
use crate::rules::{Rule, Scope, Subject};
use crate::state::{Format, State};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "stale-output",
    severity: Severity::Note,
    summary: "An output still holds a value of a resource that the state lacks",
    explanation: "\
After a `destroy -target`, a `state rm` or a failed run, an output can keep the id of an object that is
no longer tracked. `output` prints it, and other states read it through `terraform_remote_state`.

It is reported if the output reads a resource that must exist and is missing, and holds a string that
no object has. The next apply sets it again; dropping it makes its readers fail instead of using a dead
id.",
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
    let (present, orphans) = (OnceCell::new(), OnceCell::new());
    let is_missing = |resource: &ResourceAddress| {
        let is_stored =
            state.names.find_resource(resource).is_some_and(|stored| !state.instances(stored).is_empty());
        !is_stored
            && declared::must_exist(configuration, resource, &ModulePath::default())
            && !present.get_or_init(|| declared::blocks_after_moves(configuration, state)).contains(resource)
    };
    let outputs = state.outputs.iter().filter(|output| state.names[output.module].is_root());
    let findings = outputs.filter_map(|output| {
        let declaration = configuration.root()?.outputs.get(&*output.name)?;
        let missing: Vec<_> = read_by(configuration, &output.name).into_iter().filter(is_missing).collect();
        // Otherwise the output may only have been pointed at a resource that is yet to be made.
        let is_orphaned = |value| orphans.get_or_init(|| held_by_no_object(state)).contains(&value);
        if missing.is_empty() || !output.value.leaves().into_values().any(is_orphaned) {
            return None;
        }
        let message =
            format!("It reads {}, which the state lacks, and still holds its old value.", list(&missing));
        let finding = Finding::new(
            Severity::Note,
            message,
            "Other states that read this output get a dead id, until the next apply sets it again.",
        );
        let drop = DropField { record: Record::State, field: format!("outputs.{}", output.name) };
        let address = format!("output.{}", output.name).parse::<Address>().ok()?;
        let finding = finding
            .about(address)
            .related(missing)
            .at(Span::of(state.text, output.value.0).start)
            .declared_at(Some(declaration));
        let is_used = Condition::fixed(
            "other states read it before the next apply",
            "Search their configurations for terraform_remote_state and this output's name.",
        );
        Some(match state.format {
            Format::V4 => {
                finding.offer_if(is_used, "Drop the output, so that they fail instead.", Action::edit(drop))
            }
            Format::V3 => finding,
        })
    });
    findings.collect()
}

/// The resources that an output reads: directly, through local values, or through the outputs of calls.
fn read_by(configuration: &Configuration, output: &str) -> BTreeSet<ResourceAddress> {
    let (mut found, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut pending = vec![(ModulePath::default(), format!("output.{output}"))];
    while let Some((path, output)) = pending.pop() {
        let Some(module) = configuration.module(&path).found() else { continue };
        for name in module.read_through(&output, |name| name.starts_with("local.")) {
            match name.strip_prefix("module.").and_then(|rest| rest.split_once('.')) {
                Some((call, output)) => {
                    let further = (path.join(&ModulePath::from_names([call]).0), format!("output.{output}"));
                    pending.extend(seen.insert(further.clone()).then_some(further));
                }
                None => {
                    let local = name.parse::<Address>().ok().and_then(|address| address.resource().cloned());
                    found.extend(
                        local
                            .filter(|local| module.resources.contains_key(local))
                            .map(|local| local.in_module(path.clone())),
                    );
                }
            }
        }
    }
    found
}

/// Of the strings in the outputs.
fn held_by_no_object<'a>(state: &State<'a>) -> HashSet<Raw<'a>> {
    let values = state.outputs.iter().flat_map(|output| output.value.leaves().into_values());
    let mut strings: HashSet<_> =
        values.filter(|value| value.kind() == Kind::String && !value.is_blank()).collect();
    for object in state.object_ids() {
        state.attributes(object).each_leaf(|_, value| _ = strings.remove(&value));
    }
    strings
}
