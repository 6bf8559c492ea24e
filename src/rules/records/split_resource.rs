use crate::address::Address;
use crate::edit::{Mend, SetProvider};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::grouping::group_by;
use crate::rules::advice::SAME_ACCOUNT;
use crate::rules::{Rule, Scope, Subject, Symptom};
use crate::state::{EntryId, ResourceId};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "split-resource",
    severity: Severity::Warning,
    summary: "One resource or v3 module is spread over several entries",
    explanation: "\
Engines merge the entries of a v4 resource, and give every instance the provider of the last.
Under one provider, plain `fix` merges them too; under several, you choose.

0.11 refuses a state in which two modules have one path, so that is an error. Plain `fix` merges
them.",
    needs: &[],
    scope: Scope::Load,
    explains: &[],
    symptoms: &[Symptom::proof(&["Multiple modules with the same path"], "`tfdoctor fix`")],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    if subject.state.format.has_entry_per_instance() { modules(subject) } else { entries(subject) }
}

fn modules(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let well_formed = state.modules.iter().enumerate().filter(|(_, module)| module.well_formed);
    let repeated = group_by(well_formed, |(_, module)| module.path).into_iter().filter(|same| same.len() > 1);
    let findings = repeated.map(|same| {
        let path = &state.names[same[0].1.path];
        let message = format!(
            "{} modules have the path of {}.",
            same.len(),
            if path.is_root() { "the root" } else { "this one" }
        );
        let finding = Finding::new(
            Severity::Error,
            message,
            "0.11 refuses the state: \"Multiple modules with the same path\".",
        );
        let merges = same[1..].iter().map(|(from, _)| Mend::MergeModule { from: *from, into: same[0].0 });
        Finding { address: (!path.is_root()).then(|| Address::Module(path.clone())), ..finding }
            .at(same[1].1.span.start)
            .automatic("Merge them.", merges)
    });
    findings.collect()
}

fn entries(subject: &Subject<'_>) -> Vec<Finding> {
    let state = subject.state;
    let mut findings = Vec::new();
    for (resource, objects) in state.resources() {
        let first = state[objects[0]].entry;
        if objects.iter().all(|object| state[*object].entry == first) {
            continue;
        }
        // An entry that only repeats addresses is a different defect.
        let places =
            objects.chunk_by(|a, b| (state[*a].key, state[*a].deposed) == (state[*b].key, state[*b].deposed));
        let mut entries: Vec<_> =
            places.filter(|same| state[same[0]].well_formed).map(|same| state[same[0]].entry).collect();
        entries.sort();
        entries.dedup();
        findings.extend(
            (entries.len() > 1).then(|| subject.on_resource(objects, report(subject, resource, &entries))),
        );
    }
    findings
}

fn report(subject: &Subject<'_>, resource: ResourceId, entries: &[EntryId]) -> Finding {
    let (state, names) = (subject.state, &subject.state.names);
    let message = format!("This resource is spread over {} entries", entries.len());
    if entries
        .iter()
        .all(|entry| names[state[*entry].provider].identity() == names[state[entries[0]].provider].identity())
    {
        let merges = entries[1..].iter().map(|from| Mend::MergeEntry { from: *from, into: entries[0] });
        let consequence = "Engines merge them; other tools may see only one. No engine writes this, \
                           so check how it came about.";
        return Finding::new(Severity::Warning, message + ".", consequence).automatic("Merge them.", merges);
    }
    let mut providers: Vec<_> =
        entries.iter().filter_map(|entry| names[state[*entry].provider].address.as_ref()).collect();
    providers.sort();
    providers.dedup();
    let finding = Finding::new(
        Severity::Warning,
        format!("{message} that name different providers: {}.", list(&providers)),
        "Engines give every instance the last one, which may look for it in the wrong account or region.",
    );
    providers.into_iter().fold(finding, |finding, provider| {
        let edits = subject
            .selectors(resource)
            .into_iter()
            .map(|selector| SetProvider { address: selector, provider: provider.to_string() });
        finding.offer_if(
            Condition::new(format!("{provider} reaches every instance"), SAME_ACCOUNT),
            "Use it for all.",
            Action::edits(edits),
        )
    })
}
