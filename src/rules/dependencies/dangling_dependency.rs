use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::address::{Address, InstanceAddress, Key, Mode, ResourceAddress};
use crate::analysis::dependencies::{of_all, target_address};
use crate::analysis::{declared, runs, tracking};
use crate::edit::{PruneDependencies, Restore};
use crate::evidence::{Log, Snapshot};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::rules::advice::IS_GONE;
use crate::rules::provenance::LOG_IS_OWN;
use crate::rules::{Rule, Scope, Subject, Symptom};
use crate::wording::list;

pub const RULE: Rule = Rule {
    name: "dangling-dependency",
    severity: Severity::Note,
    summary: "A stored dependency names something that the state lacks",
    explanation: "\
Healthy states have these: any reference to a resource with `count = 0` leaves one. Where the
configuration explains it by `count`, `for_each` or `enabled`, and for ephemeral resources,
nothing is reported. It is a warning only when the configuration, or the error of a run, shows that
the target must exist, as it must if it has the same `count` as its dependent. Then a `count`, `for_each` or destroy-time provisioner that reads the target can fail
every plan and destroy.

Where a backup holds the target, `--restore` brings it back. `--prune-dependencies` cures
nothing and erases the clue, so it is never automatic.",
    needs: &[],
    scope: Scope::Whole,
    explains: &[],
    symptoms: &[Symptom::hint(
        &[
            "for variable '",
            "Invalid for_each argument",
            "Invalid count argument",
            "value of 'count' cannot be computed",
        ],
        "`tfdoctor fix --restore BACKUP ADDRESS`",
    )],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let (state, targets, configuration) =
        (subject.state, subject.targets(), subject.evidence.configuration.known());
    if !targets.any_dangling(state) {
        return Vec::new();
    }
    let (lost, arriving, missed) = (lost_objects(subject), arriving(subject), missed_by_a_run(subject));
    let findings = state.resources().filter_map(|(resource, objects)| {
        let module = &state.names[state.names[resource].module];
        let is_implied = |target: &ResourceAddress| {
            let is_live =
                objects.iter().any(|object| state[*object].is_current() && state.is_managed(*object));
            is_live
                && configuration.is_some_and(|configuration| {
                    declared::is_implied_by(configuration, target, &state.names.address(resource))
                })
        };
        let is_explained = |target: &ResourceAddress| {
            let is_off = configuration
                .is_some_and(|configuration| declared::may_be_off(configuration, target, module));
            target.mode == Mode::Ephemeral
                || (is_off && !lost.contains_key(target) && !missed.contains(target) && !is_implied(target))
        };
        let edges = of_all(state, objects.iter().copied())
            .filter(|edge| targets.is_dangling(state, &state.names[*edge]));
        let missing = edges.filter_map(|edge| target_address(state, edge));
        let missing: BTreeSet<_> =
            missing.filter(|target| !target.resource().is_some_and(is_explained)).collect();
        missing.first()?;

        let named: Vec<_> = missing.iter().filter_map(Address::instance).collect();
        let must_exist = |target: &InstanceAddress| {
            configuration.is_some_and(|configuration| {
                configuration.is_read_down_to(&target.resource.module)
                    && (declared::must_exist(configuration, &target.resource, module)
                        || is_implied(&target.resource))
            })
        };
        let is_required = |target: &&InstanceAddress| {
            target.key == Key::None
                && !arriving.contains(&target.resource)
                && (missed.contains(&target.resource) || must_exist(target))
        };
        let required: Vec<_> = named.iter().filter(is_required).collect();
        let finding = if required.is_empty() {
            note(&missing, restoring(&named, &lost))
        } else {
            let mut finding = warning(&required, &lost);
            let is_log_verified = subject.evidence.log.known().is_none_or(Log::is_verified);
            if !is_log_verified && !required.iter().all(|target| must_exist(target)) {
                finding.remedies[0].add_condition(LOG_IS_OWN);
            }
            finding
        };
        let prune = subject.selectors(resource).into_iter().map(|address| PruneDependencies { address });
        let finding = finding.offer(
            "Drop those dependencies. That only tidies up, and erases the clue.",
            Action::edits(prune),
        );
        Some(subject.on_resource(objects, finding).related(missing))
    });
    findings.collect()
}

fn note(missing: &BTreeSet<Address>, restore: Option<(&str, Action)>) -> Finding {
    let finding = Finding::new(
        Severity::Note,
        format!("It depends on {}, which the state lacks.", list(missing)),
        "Nothing, if the target has count = 0 or was removed on purpose; engines ignore the dependency.",
    );
    let Some((file, restore)) = restore else { return finding };
    let is_lost = Condition::new(
        "the target was lost, and not removed on purpose",
        "Run `plan`: it would create the target again.",
    );
    finding.offer_if(is_lost, format!("Copy it back from {file}."), restore)
}

fn warning(required: &[&InstanceAddress], lost: &Lost<'_>) -> Finding {
    let finding = Finding::new(
        Severity::Warning,
        format!("It depends on {}, which the configuration declares and the state lacks.", list(required)),
        "The next apply creates the target again. If a count, for_each or provisioner reads it, plans and destroys fail.",
    );
    if let Some((file, restore)) = restoring(required.iter().copied(), lost) {
        let summary = format!(
            "Copy the target back from {file}. If its object is gone, the next plan notices and creates it; to \
             destroy everything instead, use `destroy -refresh=false`."
        );
        return finding.recommend(summary, restore);
    }
    let test = "Look for the target's object in the provider's console or with its command line.";
    finding.offer_if(Condition::fixed("it still exists", test), "Import it.", Action::ByHand).offer_if(
        Condition::new(IS_GONE.fact, test),
        "Create it alone, with `apply -target=ADDRESS`. To destroy everything instead, try `destroy -refresh=false`.",
        Action::ByHand,
    )
}

/// By resource block: the most trusted snapshot that has objects of it which the state lacks.
type Lost<'s> = HashMap<ResourceAddress, (&'s Snapshot, Vec<&'s InstanceAddress>)>;

fn lost_objects<'s>(subject: &Subject<'s>) -> Lost<'s> {
    let (state, mut lost) = (subject.state, Lost::default());
    for snapshot in subject.evidence.snapshots() {
        if snapshot.lineage != state.header.lineage || snapshot.format != state.format {
            continue;
        }
        let lacking = tracking::lacking(state, snapshot).into_iter();
        for held in lacking.filter(|held| held.deposed.is_none() && state.find(&held.address).is_empty()) {
            let (holder, addresses) =
                lost.entry(held.address.resource.without_keys()).or_insert((snapshot, Vec::new()));
            if holder.name == snapshot.name {
                addresses.push(&held.address);
            }
        }
    }
    lost
}

/// The edits that copy back those targets that a snapshot has, and the first file that they read.
fn restoring<'t, 's>(
    targets: impl IntoIterator<Item = &'t InstanceAddress>,
    lost: &Lost<'s>,
) -> Option<(&'s str, Action)> {
    let mut copies = BTreeSet::new();
    for target in targets {
        let Some((snapshot, addresses)) = lost.get(&target.resource) else { continue };
        let named = addresses.iter().filter(|address| target.key == Key::None || target.key == address.key);
        copies.extend(named.map(|address| (&*snapshot.name, *address)));
    }
    let restores = copies.iter().map(|(file, address)| Restore::new(file, (*address).clone()));
    Some((copies.first()?.0, Action::edits(restores)))
}

/// The blocks for lack of which a run has failed.
fn missed_by_a_run(subject: &Subject<'_>) -> BTreeSet<ResourceAddress> {
    let records = subject.records();
    let failures = subject
        .evidence
        .log
        .known()
        .into_iter()
        .flat_map(|log| runs::failures(log, &records, subject.evidence.plan.known()));
    let missing = failures.filter(|failure| failure.error.clues.iter().any(|clue| clue.rule == RULE.name));
    missing.flat_map(|failure| failure.mentions).map(|resource| resource.without_keys()).collect()
}

/// The blocks that have objects once `moved` blocks are applied.
fn arriving(subject: &Subject<'_>) -> BTreeSet<ResourceAddress> {
    let moving = subject.evidence.configuration.known().filter(|configuration| configuration.has_moves());
    moving.map(|configuration| declared::blocks_after_moves(configuration, subject.state)).unwrap_or_default()
}
