//! The steps that bring an existing object into the state.

use foldhash::HashMap;

use super::import_block::{best, block};
use super::telling::may_show;
use crate::address::InstanceAddress;
use crate::analysis::import_id::{ImportId, Leads};
use crate::analysis::runs;
use crate::evidence::config::{Argument, Fate};
use crate::evidence::live::{Objection, Trials};
use crate::evidence::log::is_masked;
use crate::evidence::plan::{Action as Planned, Change};
use crate::finding::{Action, Blocks, Claim, Finding, Severity, Text};
use crate::knowledge::imports::Importing;
use crate::knowledge::providers;
use crate::rules::advice::{self, CHECK_A_PLAN};
use crate::rules::{Subject, tried};
use crate::state::Version;
use crate::wording::list;

pub struct Importer<'i> {
    subject: &'i Subject<'i>,
    changes: HashMap<&'i InstanceAddress, &'i Change>,
    /// Whether there is no plan, or none with all the imports that are declared.
    wants_plan: bool,
    /// None without `--live`.
    trials: Option<&'i Trials>,
}

/// What the log has of the id.
#[derive(Clone, Copy, Default)]
pub struct Ids<'i> {
    pub logged: Option<&'i str>,
    /// False where the log gives a name, for a type that has no id.
    pub is_id: bool,
    pub in_error: Option<&'i str>,
}

#[derive(Clone, Copy)]
pub enum Caution {
    /// An import that works in a rehearsal settles this.
    MayBeGone(&'static str),
    MayBeForeign(&'static str),
}

pub struct Step {
    pub summary: Text,
    pub action: Action,
    /// Whether the import id is still to be found.
    pub lacks_id: bool,
    /// Whether the import has worked in a rehearsal, so that the object exists.
    pub is_proven: bool,
    /// Whether the provider found nothing under the right id.
    pub is_absent: bool,
}

impl Step {
    pub fn by_hand(summary: impl Into<Text>) -> Self {
        Self {
            summary: summary.into(),
            action: Action::ByHand,
            lacks_id: false,
            is_proven: false,
            is_absent: false,
        }
    }
}

impl<'i> Importer<'i> {
    pub fn new(subject: &'i Subject<'i>) -> Self {
        let changes = subject.evidence.plan.known().into_iter().flat_map(|plan| plan.current());
        let changes: HashMap<_, _> = changes.map(|change| (&change.address, change)).collect();
        let configuration = subject.evidence.configuration.known();
        let is_left_out = |change: &&Change| {
            change.action == Planned::Create
                && configuration.is_some_and(|known| known.imports(&change.address))
        };
        let lacks_plan = subject.evidence.plan.known().is_none() || changes.values().any(is_left_out);
        let trials = subject.evidence.live.known().map(|live| &live.trials);
        Self { subject, wants_plan: lacks_plan && subject.engine().shows_plans(), changes, trials }
    }

    /// Where `moved` blocks have taken an address since. None if the configuration has no such resource.
    fn target(&self, address: &InstanceAddress) -> Option<InstanceAddress> {
        match self.subject.fate(address) {
            Fate::Kept(target, _) => Some(target),
            Fate::Unknown => Some(address.clone()),
            Fate::Destroyed | Fate::Forgotten => None,
        }
    }

    /// The finding for an object that an `import` block is already bringing in.
    pub fn under_way(&self, address: &InstanceAddress, story: &str) -> Option<Finding> {
        let (subject, target) = (self.subject, self.target(address)?);
        Some(match self.changes.get(&target).filter(|change| change.imports) {
            Some(change) if change.action.deletes() => {
                let forcing = list(subject.forcing(change));
                let message =
                    format!("{story} The plan imports it, and then replaces it because of {forcing}.");
                let summary = "Make the block agree with the object, or put those arguments under ignore_changes, and plan again.";
                Finding::new(Severity::Error, message, "The apply destroys the object.")
                    .recommend(summary, Action::ByHand)
            }
            Some(_) => {
                let finding = Finding::new(
                    Severity::Warning,
                    format!("{story} The plan imports it."),
                    "The apply starts tracking it.",
                );
                advice::recommend_apply(subject, finding, "imports it")
            }
            None if subject.evidence.configuration.known().is_some_and(|known| known.imports(&target)) => {
                let message = format!("{story} An import block is in place.");
                let finding = match self.changes.get(&target) {
                    Some(_) => Finding::new(
                        Severity::Error,
                        message,
                        "This plan was made without that block, and creates the object again.",
                    ),
                    None => Finding::new(
                        Severity::Warning,
                        message,
                        "The next apply imports it, if the provider takes that block.",
                    ),
                };
                finding.recommend(CHECK_A_PLAN, Action::CheckPlan)
            }
            None => return None,
        })
    }

    /// The next step towards an import. `caution` goes above a block, since `--format hcl` prints no more.
    pub fn step(&self, address: &InstanceAddress, ids: Ids<'_>, caution: Option<Caution>) -> Step {
        let Some(target) = self.target(address) else {
            return Step::by_hand(
                "The configuration no longer declares it. Delete it by hand, or declare it and check again.",
            );
        };
        let type_name = &*target.resource.type_name;
        let candidates = match Importing::of(type_name) {
            Importing::LosesSecret => {
                return Step::by_hand(
                    "Delete it by hand: an import would lose its secret. An apply then makes a new one.",
                );
            }
            Importing::Impossible => {
                return Step::by_hand(
                    "Delete it by hand: its type cannot be imported. An apply then makes a new one.",
                );
            }
            _ if is_masked(&target.to_string()) => {
                return Step::by_hand("Import it by hand: the log hides a part of its address.");
            }
            _ if !target.resource.has_valid_names() => {
                return Step::by_hand("Import it by hand: an import block cannot name its address.");
            }
            _ if self.wants_plan
                && self
                    .subject
                    .evidence
                    .configuration
                    .known()
                    .is_some_and(|known| known.may_import_dynamically(&target)) =>
            {
                let summary = format!(
                    "{CHECK_A_PLAN} It shows whether the import block with for_each covers this object."
                );
                return Step { action: Action::CheckPlan, ..Step::by_hand(summary) };
            }
            importing => self.candidates(&target, ids, importing),
        };
        let id = match self.trials.map_or(Ok(&candidates[0]), |trials| best(trials, &target, &candidates)) {
            Ok(id) => id,
            Err(objections) => return self.dropped(&objections),
        };
        match id {
            ImportId::Unknown { awaits_plan: true, .. } if self.wants_plan && self.trials.is_none() => {
                let summary = format!("{CHECK_A_PLAN} Its import id is made of arguments that a plan knows.");
                Step { action: Action::CheckPlan, lacks_id: true, ..Step::by_hand(summary) }
            }
            ImportId::Unknown { form, .. } => {
                let form = form.map_or_else(
                    || "the provider's documentation describes it".to_owned(),
                    |form| format!("it is its {form}"),
                );
                Step {
                    lacks_id: true,
                    ..Step::by_hand(format!(
                        "Look up its import id, which is not in the log ({form}), and import it."
                    ))
                }
            }
            _ if !id.values().iter().all(|value| may_show(self.subject, type_name, value)) => Step::by_hand(
                "Its import id may be a secret. Check again with --show-values, which prints the import.",
            ),
            _ => self.written(&target, id, ids, caution),
        }
    }

    fn candidates(&self, target: &InstanceAddress, ids: Ids<'_>, importing: Importing) -> Vec<ImportId> {
        let (evidence, engine) = (self.subject.evidence, self.subject.engine());
        let block = evidence.plan.known().and_then(|plan| plan.blocks.block(&target.resource));
        let schemas =
            evidence.schemas.known().filter(|_| !engine.opentofu && engine.version >= Version::V1_12);
        let leads = Leads {
            logged_id: ids.logged,
            id_in_error: ids.in_error.filter(|id| !is_masked(id)),
            change: self.get_planned_create(target),
            identity: schemas.and_then(|schemas| schemas.identity_parts(&target.resource.type_name)),
            is_set: &|argument| block.is_none_or(|block| !block.argument(argument).is_null()),
        };
        let candidates = if self.trials.is_some() {
            leads.import_ids(importing)
        } else {
            vec![leads.import_id(importing)]
        };
        match self.get_region(target) {
            None | Some(Argument::Unset) => candidates,
            Some(region) => candidates.into_iter().map(|id| id.in_region(region.as_literal())).collect(),
        }
    }

    fn get_planned_create(&self, target: &InstanceAddress) -> Option<&'i Change> {
        let rehearsed = self.trials.and_then(|trials| trials.wanted.get(target));
        rehearsed.or(self.changes.get(target).copied()).filter(|change| change.action.creates())
    }

    fn get_region(&self, target: &InstanceAddress) -> Option<Argument> {
        advice::get_import_region(self.subject, target, self.get_planned_create(target).map(Change::after))
    }

    /// Every way to import it has failed in a rehearsal.
    fn dropped(&self, objections: &[(&ImportId, &Objection)]) -> Step {
        let is_absent = objections.iter().all(|(_, objection)| matches!(objection, Objection::NotFound))
            && objections.iter().any(|(id, _)| !matches!(id, ImportId::Guess(_)));
        // An import that went through tells more than one that did not.
        let telling = objections
            .iter()
            .find(|(_, objection)| !matches!(objection, Objection::Error(_) | Objection::NotFound));
        let objection = telling.unwrap_or(&objections[0]).1;
        let next = match objection {
            Objection::Replaces(_) => {
                "Make its block agree with the object, or put those arguments under ignore_changes, and check again."
            }
            Objection::Tracked(_) => {
                "Take one of the two out of the configuration, or give it an object of its own."
            }
            _ if is_absent => {
                "If it was deleted since, check without this log. If not, mend the provider's credentials or region."
            }
            _ => "Look up its import id in the provider's documentation, and import it.",
        };
        let summary = format!(
            "Its import was dropped, because in a rehearsal {}. {next}",
            tried::reason(self.subject, objection)
        );
        Step { is_absent, ..Step::by_hand(summary) }
    }

    fn written(
        &self,
        target: &InstanceAddress,
        id: &ImportId,
        ids: Ids<'_>,
        caution: Option<Caution>,
    ) -> Step {
        const UNCHECKED: &str = "Unchecked: this type may be imported by another id than the logged one.";
        let code = block(target, id);
        let is_proven = self.trials.is_some_and(|trials| trials.is_proven(&code));
        let doubt = (matches!(id, ImportId::Guess(_)) && !is_proven).then_some(UNCHECKED);
        const REGION_UNKNOWN: &str = "If its resource block sets `region`, append @REGION to the id.";
        let region_warning = (self.get_region(target).is_none() && !is_proven).then_some(REGION_UNKNOWN);
        let step = |summary: &str, action| {
            let summary =
                [summary].into_iter().chain(doubt).chain(region_warning).collect::<Vec<_>>().join(" ");
            Step { action, is_proven, ..Step::by_hand(summary) }
        };
        if let (ImportId::Id(id) | ImportId::Guess(id), true) =
            (id, self.subject.engine().version < Version::V1_5)
        {
            return step(
                "Import it, and then read the next plan.",
                Action::engine(&["import", &target.to_string(), id]),
            );
        }
        let caution = caution.and_then(|caution| match caution {
            Caution::MayBeGone(text) => (!is_proven).then_some(text),
            Caution::MayBeForeign(text) => Some(text),
        });
        let comments: String =
            caution.into_iter().chain(doubt).map(|comment| format!("# {comment}\n")).collect();
        let type_name = &*target.resource.type_name;
        // An id that is spelled from the parts of an identity names the same object, however an import spells it.
        let is_respelled = |logged: &str| match id {
            ImportId::Identity(parts) => {
                let own: Vec<_> =
                    parts.iter().filter(|(name, _)| !providers::is_implied_part(name)).collect();
                own.len() > 1 && own.iter().all(|(_, value)| logged.contains(value))
            }
            _ => false,
        };
        let logged =
            ids.logged.filter(|id| ids.is_id && !runs::is_made_up(type_name, Some(id)) && !is_respelled(id));
        let claim = Claim::Imports { to: target.clone(), id: logged.map(str::to_owned), by: id.values() };
        let summary = match self.trials {
            Some(_) => "Add this to the root module, as `--format hcl` prints it, and check again.",
            None => {
                "Add this to the root module, as `--format hcl` prints it, and check again. No provider has been asked; --live does that."
            }
        };
        step(summary, Action::Blocks(Blocks { text: comments + &code, claim }))
    }
}
