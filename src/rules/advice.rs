//! Steps and questions that several rules share.

use std::fmt::Display;

use super::Subject;
use crate::address::{InstanceAddress, Quoted, ResourceAddress};
use crate::edit::{DropField, Record};
use crate::evidence::Holder;
use crate::evidence::config::Argument;
use crate::finding::{Action, Condition, Finding};
use crate::json::Raw;
use crate::knowledge::imports::takes_region_suffix;
use crate::state::{ObjectId, Version, Writer};

const READ_THE_ERROR: &str = "Read the error of the run that failed. If only a provisioner or a wait failed, see whether the object does its job.";

pub const IS_GONE: Condition = Condition::fixed(
    "it no longer exists",
    "Look the object up by its id, in the provider's console or with its command line.",
);
pub const IS_HARMLESS: Condition =
    Condition::fixed("the plan destroys nothing that you need", "Run `plan`, and read it.");
pub const IS_HEALTHY: Condition = Condition::fixed("it is healthy", READ_THE_ERROR);
pub const IS_BROKEN: Condition = Condition::fixed("it is broken", READ_THE_ERROR);
pub const SAME_ACCOUNT: &str =
    "Compare the account and region in that provider block with those of the object.";

pub const CHECK_A_PLAN: &str = "Save a plan and have it checked, which changes nothing.";

/// A sentence with a space before it, for the lock of an apply.
pub const IF_APPLY_DIED: &str = " If that apply was killed, it may have created objects that the state lacks: before the next \
    apply, check again with its output, as --log FILE.";

pub fn drop_identity(subject: &Subject<'_>, object: ObjectId, finding: Finding) -> Finding {
    let drop = DropField { record: Record::Objects(subject.selector(object)), field: "identity".to_owned() };
    finding.recommend("Drop the identity. The provider writes it again on refresh.", Action::edit(drop))
}

/// For a lock that outlives its holder.
pub fn offer_unlocking(finding: Finding, holder: &Holder) -> Finding {
    let test = "Ask whoever holds the lock, or look at that job in CI.";
    let wait = "Wait for it to end, and check again.";
    let finding = finding.offer_if(Condition::fixed("that run is still going", test), wait, Action::ByHand);
    let is_dead = Condition::fixed("it is dead", test);
    match &holder.id {
        _ if holder.ends_with_session => finding.offer_if(
            is_dead,
            "Run again: the lock ends with its holder's database session. If it stays, find that session in `pg_locks`, \
             and end it with `pg_terminate_backend`.",
            Action::ByHand,
        ),
        Some(id) => finding.offer_if(is_dead, "Release the lock.", Action::engine(&["force-unlock", id])),
        None => finding.offer_if(
            is_dead,
            "Delete the lock in the backend: it has no id for `force-unlock`.",
            Action::ByHand,
        ),
    }
}

/// For a finding that an ordinary apply settles. The state cannot tell what else that apply does, so it
/// is recommended only once its plan was examined.
pub fn recommend_apply(subject: &Subject<'_>, finding: Finding, does: &str) -> Finding {
    if subject.evidence.plan.known().is_some() {
        let summary =
            "Read the plan, in which no danger was found. If it is what you want, apply it and check again.";
        finding.recommend(summary, Action::Apply)
    } else if subject.engine().shows_plans() {
        let summary = format!("{CHECK_A_PLAN} If that finds no danger, an apply {does}.");
        finding.recommend(summary, Action::CheckPlan)
    } else {
        finding.offer_if(IS_HARMLESS, format!("Apply, which {does}."), Action::Apply)
    }
}

/// Whether there is no plan, and the engine could give one to check.
pub fn wants_plan(subject: &Subject<'_>) -> bool {
    subject.evidence.plan.known().is_none() && subject.engine().shows_plans()
}

/// The text of `moved` blocks.
pub fn moved_blocks(moves: impl IntoIterator<Item = (impl Display, impl Display)>) -> String {
    moves.into_iter().map(|(from, to)| format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n")).collect()
}

/// The text of a block that lets go of a resource. None if the engine has no such block.
pub fn removed_block(resource: &ResourceAddress, engine: Writer) -> Option<String> {
    // OpenTofu always forgets, and at first took no lifecycle block.
    let takes_lifecycle = !engine.opentofu || engine.version >= Version::V1_10;
    let lifecycle = if takes_lifecycle { "  lifecycle {\n    destroy = false\n  }\n" } else { "" };
    (engine.version >= Version::V1_7)
        .then(|| format!("removed {{\n  from = {}\n{lifecycle}}}\n", resource.without_keys()))
}

/// The `region` argument of the block of `target`, if an import id must repeat it. `planned` holds the values that a
/// plan has for `target`. Returns `None` if the block is unknown.
pub fn get_import_region(
    subject: &Subject<'_>,
    target: &InstanceAddress,
    planned: Option<Raw<'_>>,
) -> Option<Argument> {
    // The suffix came with release 6 of the AWS provider, which no Terraform 0.x can run.
    if !takes_region_suffix(&target.resource.type_name) || subject.engine().version < Version(1, 0) {
        return Some(Argument::Unset);
    }
    let planned_region =
        planned.and_then(|values| values.get("region").as_str()).filter(|region| !region.is_empty());
    let planned_region = planned_region.map(|region| Argument::Literal(region.into_owned()));
    let configuration = subject.evidence.configuration.known();
    let in_configuration = configuration
        .and_then(|known| known.block(&target.resource).found())
        .map(|block| block.region.clone());
    let in_plan = subject.evidence.plan.known().and_then(|plan| plan.blocks.block(&target.resource));
    let in_plan = in_plan
        .map(|block| if block.argument("region").is_null() { Argument::Unset } else { Argument::Dynamic });
    match in_configuration.or(in_plan) {
        Some(Argument::Unset) => Some(Argument::Unset),
        declared => planned_region.or(declared),
    }
}

pub fn import_block(to: &InstanceAddress, id: &str) -> String {
    format!("import {{\n  to = {to}\n  id = {}\n}}\n", Quoted(id))
}

pub const ADD_BLOCKS: &str = "Add this to the root module, and plan again.";
pub const INSTEAD_OF_BLOCKS: &str = "Do the same in the state. That fits only the configuration that was \
    planned, so do it once that is merged, and plan again.";
