//! Every rule.

use super::{
    Rule, configuration, dependencies, file, history, keys, log, objects, plan, providers, records,
    refactors, storage,
};
use crate::evidence::log::Clue;
use crate::wording::suggestion;

/// In the order of a report: the file first, then what stops a load, then what a run would do.
pub const RULES: &[&Rule] = &[
    &storage::state_locked::RULE,
    &log::locked_out::RULE,
    &file::interrupted_write::RULE,
    &history::deleted_state::RULE,
    &history::lineage_changed::RULE,
    &history::rolled_back::RULE,
    &file::empty_state::RULE,
    &file::broken_json::RULE,
    &file::text_encoding::RULE,
    &file::wrapped_json::RULE,
    &storage::unsaved_snapshot::RULE,
    &log::failed_save::RULE,
    &storage::digest_mismatch::RULE,
    &file::invalid_header::RULE,
    &records::duplicate_address::RULE,
    &records::split_resource::RULE,
    &records::duplicate_key::RULE,
    &records::null_record::RULE,
    &records::invalid_address::RULE,
    &providers::invalid_provider::RULE,
    &dependencies::invalid_dependency::RULE,
    &records::invalid_field::RULE,
    &objects::duplicate_id::RULE,
    &log::deleted_after_create::RULE,
    &log::unsaved_object::RULE,
    &log::already_exists::RULE,
    &history::dropped_object::RULE,
    &log::destroyed_object::RULE,
    &log::unfinished_change::RULE,
    &log::unfinished_provisioner::RULE,
    &log::failed_delete::RULE,
    &log::rejected_record::RULE,
    &log::failed_refresh::RULE,
    &plan::failed_plan::RULE,
    &plan::lost_by_refresh::RULE,
    &plan::import_then_delete::RULE,
    &plan::import_loses_secret::RULE,
    &refactors::blocked_move::RULE,
    &refactors::missing_move::RULE,
    &refactors::count_shift::RULE,
    &refactors::key_switch::RULE,
    &objects::create_then_delete::RULE,
    &plan::data_loss::RULE,
    &plan::needless_replacement::RULE,
    &plan::stale_create_before_destroy::RULE,
    &plan::deleted_outside::RULE,
    &objects::shared_object::RULE,
    &history::copied_state::RULE,
    &objects::shared_across_states::RULE,
    &providers::missing_provider::RULE,
    &providers::stale_provider::RULE,
    &providers::schema_mismatch::RULE,
    &objects::deposed_object::RULE,
    &objects::tainted_object::RULE,
    &records::phantom_object::RULE,
    &records::null_identity::RULE,
    &records::identity_mismatch::RULE,
    &keys::mixed_keys::RULE,
    &keys::key_mismatch::RULE,
    &keys::count_gap::RULE,
    &dependencies::dependency_cycle::RULE,
    &dependencies::dangling_dependency::RULE,
    &log::run_error::RULE,
    &log::unread_log::RULE,
    &configuration::element_splat::RULE,
    &configuration::stale_output::RULE,
    &refactors::pending_move::RULE,
    &records::empty_resource::RULE,
    &providers::legacy_provider::RULE,
    &configuration::unread_configuration::RULE,
];

/// Every phrase that a rule knows.
pub fn clues() -> Vec<Clue> {
    let symptoms = RULES.iter().flat_map(|rule| rule.symptoms.iter().map(|symptom| (rule.name, symptom)));
    let clues = symptoms.flat_map(|(rule, symptom)| {
        symptom.says.iter().map(move |phrase| Clue { phrase, rule, weight: symptom.weight })
    });
    clues.collect()
}

pub fn named(name: &str) -> Result<&'static Rule, String> {
    RULES.iter().copied().find(|rule| rule.name == name).ok_or_else(|| {
        let suggestion = suggestion(name, RULES.iter().map(|rule| rule.name));
        format!("there is no rule `{name}`{suggestion} (`tfdoctor explain` lists them)")
    })
}
