//! The finding of a refactor, under whichever rule.

use std::fmt;

use indexmap::IndexSet;

use crate::address::Address;
use crate::analysis::import_id::ImportId;
use crate::analysis::pairing::{Kind, Refactor};
use crate::edit::{Guard, Move, Request};
use crate::evidence::config::Argument;
use crate::finding::{Action, Basis, Blocks, Condition, Finding, Severity, Standing};
use crate::knowledge::imports::Importing;
use crate::knowledge::providers::has_remote_object;
use crate::rules::{Subject, advice};
use crate::state::{ObjectId, Version, Writer};
use crate::wording::{count, list};

pub const COUNT_SHIFT: &str = "count-shift";
pub const KEY_SWITCH: &str = "key-switch";
pub const MISSING_MOVE: &str = "missing-move";

const ARE_TO_BE_NEW: Condition = Condition::fixed(
    "you want new objects in their place",
    "Ask whoever made the change whether the old ones, and what they hold, may go.",
);

pub fn rule_of(kind: Kind) -> &'static str {
    match kind {
        Kind::Shift => COUNT_SHIFT,
        Kind::Switch => KEY_SWITCH,
        _ => MISSING_MOVE,
    }
}

pub fn findings(subject: &Subject<'_>, rule: &str) -> Vec<Finding> {
    let Some(plan) = subject.evidence.plan.known() else { return Vec::new() };
    let (state, engine) = (subject.state, plan.engine(subject.state));
    let own = subject.pairing().refactors.iter().filter(|refactor| rule_of(refactor.kind) == rule);
    let findings = own.map(|refactor| {
        let is_precious = |object: &ObjectId| subject.holds_data(state.type_name(*object));
        let unsure = refactor.unsure.iter().flat_map(|(objects, _)| objects);
        let at_stake: Vec<_> =
            refactor.saved.iter().chain(unsure).chain(&refactor.knock_on).copied().collect();
        let precious: Vec<_> = at_stake.iter().copied().filter(is_precious).collect();
        let declaration =
            subject.evidence.configuration.known().and_then(|known| known.declaration(&refactor.to));
        let finding =
            Finding::new(Severity::Error, message(subject, refactor, &precious), consequence(&precious))
                .about(refactor.from.clone())
                .related(refactor.others.iter().cloned())
                .at(at_stake.first().map(|object| state[*object].span.start))
                .declared_at(declaration)
                .resting_on(Basis::Plan);
        with_cure(subject, finding, refactor, engine).offer_if(
            ARE_TO_BE_NEW,
            "Ignore this finding in tfdoctor.toml, with a date on which that expires.",
            Action::ByHand,
        )
    });
    findings.collect()
}

fn consequence(precious: &[ObjectId]) -> &'static str {
    match precious {
        [] => "The apply destroys healthy objects and creates them again.",
        _ => "The apply destroys healthy objects and creates them again, without their data.",
    }
}

fn message(subject: &Subject<'_>, refactor: &Refactor, precious: &[ObjectId]) -> String {
    let (state, Refactor { from, to, .. }) = (subject.state, refactor);
    // A label is made only if the list shows it.
    let label = |object| fmt::from_fn(move |f| f.write_str(&state.label(object)));
    let labels = |objects: &[ObjectId]| list(objects.iter().copied().map(label));
    let all = || list([from].into_iter().chain(&refactor.others));
    let mut message = match refactor.kind {
        _ if refactor.saved.is_empty() && refactor.kind == Kind::Renamed => {
            "The plan recreates objects only because their addresses changed.".to_owned()
        }
        Kind::Shift => format!(
            "The plan recreates members of {} only because their values moved to other indexes of the list.",
            all()
        ),
        Kind::Switch => {
            format!("The plan recreates members of {} only because the kind of key changed.", all())
        }
        Kind::Counted => format!("The plan recreates {} only because count was added or removed.", all()),
        Kind::KeyRenamed => {
            format!("The plan recreates members of {} only because their keys changed.", all())
        }
        Kind::Renamed if refactor.others.is_empty() => {
            format!("The plan recreates it only because it is now {to}.")
        }
        Kind::Retyped if refactor.others.is_empty() => {
            format!("The plan recreates it only because its type changed, to that of {to}.")
        }
        Kind::Renamed | Kind::Retyped => {
            format!("The plan recreates {} only because of a new name or type, such as {to}.", all())
        }
        Kind::Wrapped => format!("The plan recreates {} only because of a move into {to}.", all()),
        Kind::Unwrapped => {
            format!("The plan recreates objects only because they moved out of it, as to {to}.")
        }
    };
    if !refactor.saved.is_empty() && (refactor.cure.edits.is_some() || refactor.cure.blocks.is_some()) {
        message += &format!(" Moving avoids {}.", count(refactor.saved.len(), "replacement"));
    }
    for (objects, slots) in refactor.unsure.iter().take(MOST_UNSURE) {
        message +=
            &format!(" It is ambiguous which of {} is meant for which of {}.", labels(objects), list(slots));
    }
    if refactor.unsure.len() > MOST_UNSURE {
        message += &format!(" So it is for {}.", count(refactor.unsure.len() - MOST_UNSURE, "more group"));
    }
    if !precious.is_empty() {
        message += &format!(" There is data in {}.", labels(precious));
    }
    if !refactor.knock_on.is_empty() {
        message += &format!(" That also replaces {}.", labels(&refactor.knock_on));
    }
    if !refactor.displaced.is_empty() && refactor.cure.edits.is_some() {
        message +=
            &format!(" The change really removes only what is now at {}.", labels(&refactor.displaced));
    }
    message
}

const MOST_UNSURE: usize = 2;

fn with_cure(subject: &Subject<'_>, finding: Finding, refactor: &Refactor, engine: Writer) -> Finding {
    let is_partial = !refactor.unsure.is_empty();
    match (blocks(subject, refactor, engine), edits(subject, refactor)) {
        (Some(blocks), edits) => {
            let summary = match (is_partial, refactor.cure.imports.is_empty()) {
                (true, _) => "Add this to the root module, and plan again. It leaves out what is ambiguous.",
                (false, false) => "No moved block can make this change of type. Add this to the root module, and plan again.",
                (false, true) => advice::ADD_BLOCKS,
            };
            let finding = finding.recommend(summary, Action::Blocks(Blocks::keeping(blocks, refactor.saved.iter().copied())));
            edits.into_iter().fold(finding, |finding, edits| finding.with(Standing::Equivalent, advice::INSTEAD_OF_BLOCKS, edits))
        }
        (None, Some(edits)) => finding.recommend(
            "No moved block can say this, so move the objects in the state, and plan again. That fits only the \
             configuration that was planned, so do it once that is merged.",
            edits,
        ),
        (None, None) => finding.recommend(by_hand(refactor), Action::ByHand),
    }
}

fn by_hand(refactor: &Refactor) -> &'static str {
    match refactor.kind {
        Kind::Shift if !refactor.unsure.is_empty() => {
            "Put the list back in its old order, or move each member to its new index with \
             `tfdoctor fix --move FROM TO`. Then plan again."
        }
        _ if !refactor.unsure.is_empty() => {
            "Find out from the change which is which, write a moved block for each, and plan again."
        }
        _ if refactor.cure.is_pending => {
            "These objects have another move pending. Store that with `apply -refresh-only`, which changes no \
             object. Then plan and check again, for the moves that keep them."
        }
        _ => "Stop tracking each object under its old type, import it under the new one, and plan again.",
    }
}

fn blocks(subject: &Subject<'_>, refactor: &Refactor, engine: Writer) -> Option<String> {
    let (state, cure) = (subject.state, &refactor.cure);
    let is_inside_module =
        |address: &Address| address.module().0.len() > usize::from(address.resource().is_none());
    let moves = cure.blocks.as_ref()?;
    // At first a block could not reach into a module from a registry.
    let reaches_inside = || moves.iter().any(|(from, to)| is_inside_module(from) || is_inside_module(to));
    if engine.version < Version::V1_1 || (engine.version < Version::V1_3 && reaches_inside()) {
        return None;
    }
    let mut text = advice::moved_blocks(moves.iter().map(|(from, to)| (from, to)));
    let retyped: IndexSet<_> =
        cure.imports.iter().map(|(object, _)| state.resource_address(*object).without_keys()).collect();
    for resource in retyped {
        text += &advice::removed_block(&resource, engine)?;
    }
    for (object, to) in &cure.imports {
        let id = state.id(*object).filter(|id| subject.secrets.may_show(*object, id))?;
        // A type whose objects exist only in the state has nothing to import.
        let type_name = state.type_name(*object);
        if !has_remote_object(type_name) || matches!(Importing::of(type_name), Importing::LosesSecret) {
            return None;
        }
        let mut import_id = ImportId::Id(id.into_owned());
        if let Some(region) = advice::get_import_region(subject, to, Some(state.attributes(*object)))
            && region != Argument::Unset
        {
            import_id = import_id.in_region(region.as_literal());
        }
        text += &advice::import_block(to, import_id.values().first()?);
    }
    Some(text)
}

fn edits(subject: &Subject<'_>, refactor: &Refactor) -> Option<Action> {
    let moves = refactor.cure.edits.as_ref()?;
    let edit = |(from, to): &(Address, Address)| Move { from: from.clone().into(), to: to.clone() };
    // Pasted twice, a swap would undo itself.
    let witness = refactor.saved.first().filter(|_| refactor.cure.swaps);
    let guard =
        witness.map(|object| Guard::same_members(subject.state, &subject.state.resource_address(*object)));
    Some(Action::Edit(Request::of(moves.iter().map(edit)).guarded(guard)))
}
