use std::collections::BTreeSet;

use crate::address::{Address, ModulePath};
use crate::finding::{Finding, Severity};
use crate::rules::{Rule, Scope, Subject};

pub const RULE: Rule = Rule {
    name: "unread-configuration",
    severity: Severity::Note,
    summary: "Part of the configuration could not be read",
    explanation: "\
Rules that use the configuration say nothing about a module with a file that does not parse.
Some syntax of 0.11, such as quoted names in a block, is not valid in the later language that
tfdoctor reads.",
    needs: &[],
    scope: Scope::Object,
    explains: &[],
    symptoms: &[],
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Finding> {
    let mut seen = BTreeSet::new();
    let modules =
        subject.evidence.configuration.known().into_iter().flat_map(|configuration| &configuration.modules);
    let distinct = modules.filter(|(_, module)| seen.insert(std::sync::Arc::as_ptr(module)));
    let findings = distinct.flat_map(|(names, module)| {
        module.unread.iter().map(move |file| {
            let finding = Finding::new(
                Severity::Note,
                format!("{file} could not be read."),
                "Checks that need this module's configuration were skipped.",
            );
            Finding {
                address: (!names.is_empty()).then(|| Address::Module(ModulePath::from_names(names))),
                ..finding
            }
        })
    });
    findings.collect()
}
