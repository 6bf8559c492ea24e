use crate::address::Selector;
use crate::analysis::cycles::{self, Cycle, Step};
use crate::edit::{DropDependency, Mend};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::{Rule, Scope, Subject, Symptom};
use crate::state::ResourceId;

pub const RULE: Rule = Rule {
    name: "dependency-cycle",
    severity: Severity::Warning,
    summary: "Stored dependencies form a loop",
    explanation: "\
Reversing a dependency and then running `apply -refresh-only` stores both directions. Plans pass
until the members are destroyed or replaced together, and then fail with \"Cycle\". On current
engines a full apply rewrites the dependencies. Those of deposed objects and data sources,
and those between instances of one module, do not count.

Plain `fix` drops a v4 resource's dependency on itself. In a longer loop the state cannot tell which
one is stale, so `--drop-dependency` is offered for each, or only for those that the
configuration does not have.",
    needs: &[],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[Symptom::hint(
        &["Cycle: ", "Self reference"],
        "`tfdoctor fix --drop-dependency ADDRESS TARGET`",
    )],
    check,
};

/// A longer loop is shown, and gets commands, only this far.
const MOST_STEPS: usize = 12;

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let loops = cycles::find(subject.state);
    let self_edges = loops.self_edges.into_iter().map(|resource| self_edge(subject, resource));
    self_edges.chain(loops.cycles.iter().map(|cycle| report(subject, cycle))).collect()
}

fn self_edge(subject: &Subject<'_>, resource: ResourceId) -> Finding {
    let (state, names) = (subject.state, &subject.state.names);
    let finding = Finding::new(
        Severity::Warning,
        "It depends on itself.",
        "Destroying or replacing it fails with \"Self reference\".",
    );
    let (own, objects) = (names.block(resource), state.instances(resource));
    let edges = objects
        .iter()
        .flat_map(|object| state.dependencies(*object).iter().map(move |dependency| (*object, *dependency)));
    let to_itself = edges.filter(|(_, dependency)| names[*dependency].referent.block() == Some(own));
    let mends =
        to_itself.map(|(object, dependency)| Mend::Respell { object, dependency, spellings: Vec::new() });
    subject.on_resource(objects, finding).automatic("Drop that dependency.", mends)
}

fn report(subject: &Subject<'_>, cycle: &Cycle) -> Finding {
    let (state, steps) = (subject.state, &cycle.steps);
    let mut shown: Vec<_> = steps.iter().take(MOST_STEPS).map(|step| step.address.to_string()).collect();
    shown.extend((steps.len() > MOST_STEPS).then(|| format!("({} more)", steps.len() - MOST_STEPS)));
    let mut message =
        format!("Stored dependencies form a loop: {} -> {}.", shown.join(" -> "), steps[0].address);
    if cycle.entangled > steps.len() {
        message += &format!(" In all, {} resources can reach each other.", cycle.entangled);
    }
    let finding = Finding::new(
        Severity::Warning,
        message,
        "A run that destroys or replaces these together may fail with \"Cycle\".",
    )
    .about(steps[0].address.clone())
    .at(state[steps[0].object].span.start)
    .related(steps[1..].iter().map(|step| step.address.clone()));

    let edges: Vec<_> = steps.iter().zip(steps.iter().cycle().skip(1)).take(MOST_STEPS).collect();
    let stale: Vec<_> =
        edges.iter().filter(|(from, to)| is_declared(subject, from, to) == Some(false)).collect();
    let rewrite = "While they are all in the configuration, a full apply with Terraform 1.x or OpenTofu rewrites the dependencies.";
    let finding = if stale.is_empty() {
        edges.iter().fold(finding, |finding, (from, to)| {
            let fact = format!("{} no longer refers to {}", from.address, to.address);
            let condition = Condition::new(fact, "Read the references and depends_on in their blocks.");
            finding.offer_if(condition, "Drop that dependency.", drop_edge(subject, from, to))
        })
    } else {
        stale.into_iter().fold(finding, |finding, (from, to)| {
            let summary = format!(
                "Drop the dependency of {} on {}, which the configuration does not have.",
                from.address, to.address
            );
            finding.recommend(summary, drop_edge(subject, from, to))
        })
    };
    finding.offer(rewrite, Action::ByHand)
}

fn drop_edge(subject: &Subject<'_>, from: &Step, to: &Step) -> Action {
    let (state, block) = (subject.state, to.address.resource.without_keys());
    let (selectors, target): (_, Selector) = if state.format.has_entry_per_instance() {
        (vec![subject.selector(from.object)], block.instance(to.address.key.clone()).into())
    } else {
        (subject.selectors(state[from.object].resource), block.into())
    };
    Action::edits(selectors.into_iter().map(|address| DropDependency { address, target: target.clone() }))
}

/// Whether the configuration has an edge. Only one within a module can be ruled out.
fn is_declared(subject: &Subject<'_>, from: &Step, to: &Step) -> Option<bool> {
    let (from, to) = (&from.address.resource, &to.address.resource);
    let module = subject.evidence.configuration.known()?.module(&from.module).found()?;
    let can_tell =
        from.module == to.module && module.unread.is_empty() && module.resources.contains_key(&from.local());
    can_tell.then(|| module.reaches(&from.local().to_string(), &to.local().to_string()))
}
