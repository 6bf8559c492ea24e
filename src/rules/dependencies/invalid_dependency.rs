use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::address::{Mode, ModuleStep};
use crate::analysis::dependencies::blocks_needed_by;
use crate::edit::Mend;
use crate::finding::{Finding, Severity};
use crate::grouping::group_by;
use crate::json::quote;
use crate::rules::{Rule, Scope, Subject, Symptom};
use crate::state::{DependencyId, Engines, ObjectId, Referent, ResourceId, Spelling, State};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "invalid-dependency",
    severity: Severity::Error,
    summary: "A stored dependency is malformed",
    explanation: "\
Engines refuse a v4 state whose `dependencies` hold anything but resource addresses without
keys, and do not say where. One that only a later engine refuses, such as `var.x`, is a note.

Plain `fix` keeps the destroy order: `t.n[0]` and `t.n.*` become `t.n`, and `module.m` becomes
the resources in it. Only what names no resource or module is dropped.",
    needs: &[],
    scope: Scope::Load,
    explains: &[],
    symptoms: &[Symptom::hint(
        &["A resource address is required", "Splat expressions (.*) may not be used here"],
        "`tfdoctor fix`",
    )],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    // What only 0.12 reads is no defect once a later engine has written the state.
    let matters = |engines: Engines| {
        engines != Engines::None && (engines.include(state.writer) || !matches!(engines, Engines::Before(_)))
    };
    if !state.names.dependencies().any(|dependency| matters(dependency.refused_by)) {
        return Vec::new();
    }
    let (mut findings, contents) = (Vec::new(), contents(state));
    for object in state.object_ids().filter(|object| {
        !state.format.has_entry_per_instance()
            || state[state[*object].entry].objects().next() == Some(*object)
    }) {
        let mut malformed: Vec<_> = state
            .dependencies(object)
            .iter()
            .copied()
            .filter(|id| matters(state.names[*id].refused_by))
            .collect();
        malformed.sort();
        malformed.dedup();
        findings
            .extend(malformed.into_iter().map(|dependency| report(subject, &contents, object, dependency)));
    }
    findings
}

/// For each module of the configuration, the managed blocks in and below it, each with the blocks that it needs
/// in every instance of its module.
type Contents<'s> = HashMap<&'s [ModuleStep], Vec<(ResourceId, Rc<HashSet<ResourceId>>)>>;

fn contents<'s>(state: &'s State<'_>) -> Contents<'s> {
    let (names, mut contents) = (&state.names, Contents::default());
    let managed = state
        .resources()
        .map(|(resource, _)| resource)
        .filter(|resource| names[*resource].mode == Mode::Managed);
    for resources in group_by(managed, |resource| names.block(*resource)) {
        let needs = resources.iter().map(|resource| blocks_needed_by(state, *resource));
        let (block, needs) =
            (names.block(resources[0]), Rc::new(needs.reduce(|a, b| &a & &b).unwrap_or_default()));
        let path = &names[names[block].module].0;
        (1..=path.len())
            .for_each(|depth| contents.entry(&path[..depth]).or_default().push((block, needs.clone())));
    }
    contents
}

fn report(subject: &Subject<'_>, contents: &Contents<'_>, object: ObjectId, id: DependencyId) -> Finding {
    let dependency = &subject.state.names[id];
    let shown = dependency.json.as_str().map_or_else(|| "that is no string".to_owned(), |text| quote(&text));
    let finding = Finding::new(
        subject.severity_for(dependency.refused_by),
        format!("Its dependency {shown} is not the address of a stored resource block."),
        format!("{} refuse to load the state.", dependency.refused_by),
    );
    let spellings = respell(subject.state, contents, object, id);
    let summary = match &*spellings {
        [] => "Drop it; it names nothing whose order matters.".to_owned(),
        spellings => format!("Write it as {}.", list(spellings)),
    };
    subject
        .on_object(object, finding)
        .automatic(summary, [Mend::Respell { object, dependency: id, spellings }])
}

fn respell(state: &State<'_>, contents: &Contents<'_>, object: ObjectId, id: DependencyId) -> Vec<String> {
    let (names, dependency) = (&state.names, &state.names[id]);
    let own = state.block(object);
    let blocks = match dependency.referent {
        Referent::Module(module) => {
            let inside = contents.get(&*names[module].0).into_iter().flatten();
            // An edge to what already depends on this object would close a loop.
            inside.filter(|(_, needs)| !needs.contains(&own)).map(|(block, _)| *block).collect()
        }
        referent => Vec::from_iter(referent.block()),
    };
    let addresses = blocks.into_iter().filter(|block| *block != own).map(|block| names.address(block));
    let storable = addresses.filter(|address| address.has_valid_names() && address.mode != Mode::Ephemeral);
    let mut spellings: Vec<_> = storable
        .map(|address| {
            if dependency.spelling == Spelling::Absolute { address } else { address.local() }.to_string()
        })
        .collect();
    spellings.sort();
    spellings.dedup();
    spellings
}
