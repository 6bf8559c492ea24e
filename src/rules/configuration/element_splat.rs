use crate::address::Address;
use crate::evidence::Need;
use crate::evidence::config::Repetition;
use crate::finding::{Action, Finding, Severity};
use crate::rules::{Rule, Scope, Subject};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "element-splat",
    severity: Severity::Warning,
    summary: "On 0.11, changing a count replaces every dependent that uses element()",
    explanation: "\
Needs the configuration, and concerns only 0.11 and earlier. When a list gains a member,
`element(a.b.*.id, count.index)` becomes unknown for every index, so the plan replaces all
members of the resource that reads it.

No edit of the state cures this. Write `a.b.*.id[count.index]`, or apply the list alone first
with `-target`.",
    needs: &[Need::Configuration],
    scope: Scope::Whole,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let (state, Some(configuration)) = (
        subject.state,
        subject.evidence.configuration.known().filter(|_| subject.state.writer.has_fragile_lists()),
    ) else {
        return Vec::new();
    };
    let findings = state.resources().filter(|(_, objects)| state.is_managed(objects[0])).filter_map(
        |(resource, objects)| {
            let address = state.names.address(resource);
            let block = configuration
                .block(&address)
                .found()
                .filter(|block| matches!(block.repetition, Repetition::Count(_)))?;
            let lists = block.element_splats.iter().filter_map(|name| match name.parse() {
                Ok(Address::Resource(local)) => Some(local.in_module(address.module.clone())),
                _ => None,
            });
            let is_counted = |list: &_| {
                configuration
                    .block(list)
                    .found()
                    .is_some_and(|list| matches!(list.repetition, Repetition::Count(_)))
            };
            let lists: Vec<_> = lists.filter(is_counted).collect();
            let first = lists.first()?.local();
            let finding = Finding::new(
                Severity::Warning,
                format!(
                    "In {}, it reads {} through element(…, count.index).",
                    block.declaration.file,
                    list(&lists)
                ),
                "When that count grows, 0.11 takes every index for unknown and replaces all \
                 members of this resource.",
            )
            .recommend(
                format!(
                    "Write {first}.*.ATTRIBUTE[count.index] instead, or apply the list first \
                 with -target={}.",
                    lists[0]
                ),
                Action::ByHand,
            );
            Some(subject.on_resource(objects, finding).about(address).related(lists))
        },
    );
    findings.collect()
}
