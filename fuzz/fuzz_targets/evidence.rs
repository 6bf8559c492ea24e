//! Any state, with any plan, configuration, schemas, log and copies, gives findings whose blocks are HCL.
//!
//! An input is the files of a fixture: each is a byte 0x1c, its name, a line break and its content.

#![no_main]

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use tfdoctor::analysis::runs::{Exclusions, Owner, Records};
use tfdoctor::evidence::config::{LockFile, Module, SourceFile};
use tfdoctor::evidence::live::Forecast;
use tfdoctor::evidence::log::Clue;
use tfdoctor::evidence::{Configuration, Dossier, History, Log, Origin, Plan, Schemas, Snapshot};
use tfdoctor::report::Triage;
use tfdoctor::rules::{self, Subject};
use tfdoctor::state::{Document, State};

static CLUES: LazyLock<Vec<Clue>> = LazyLock::new(rules::clues);

type Files<'f> = BTreeMap<&'f str, &'f str>;

fn module(files: &Files<'_>, is_root: bool) -> Arc<Module> {
    let is_own = |name: &str| {
        [".tf", ".tofu", ".tf.json"].iter().any(|end| name.ends_with(end)) && name.contains('/') != is_root
    };
    let sources = files.iter().filter(|(name, _)| is_own(name)).map(|(name, text)| SourceFile {
        name: name.to_string(),
        path: (*name).into(),
        text: Ok(text.to_string()),
    });
    Arc::new(Module::parse(sources.collect()))
}

/// The files in folders make one module, to which every call of the root leads.
fn configuration(files: &Files<'_>) -> Configuration {
    let (root, child) = (module(files, true), module(files, false));
    let children = root.calls.keys().map(|name| (vec![name.clone()], child.clone()));
    Configuration {
        modules: children.chain([(Vec::new(), root.clone())]).collect(),
        lock_file: LockFile::parse(files.get(".terraform.lock.hcl").unwrap_or(&"")),
        gaps: root.unread.clone(),
    }
}

fn history(files: &Files<'_>) -> History {
    let copies = [
        ("errored.tfstate", Origin::Errored),
        ("terraform.tfstate.backup", Origin::LastRun),
        ("terraform.tfstate.tfdoctor-1.backup", Origin::Older),
    ];
    let snapshots = copies.into_iter().filter_map(|(name, origin)| {
        let document = Document::decode(files.get(name)?.as_bytes());
        let copy = State::read(&document).ok()?;
        let mut snapshot = Snapshot::of(name.to_owned(), origin, &copy);
        snapshot.keep_records(&copy);
        (copy.damage.is_none() && copy.usable_serial().is_some()).then_some(snapshot)
    });
    History { snapshots: snapshots.collect(), ..History::default() }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let files: Files<'_> = text.split('\x1c').filter_map(|file| file.split_once('\n')).collect();
    let (configuration, history) = (configuration(&files), history(&files));
    let plan = files.get("plan.json").and_then(|text| Plan::parse(text, None).ok());
    let schemas = files.get("schemas.json").and_then(|text| Schemas::parse(text).ok());
    let log =
        files.get("run.log").and_then(|text| Log::read("log", text.as_bytes(), &CLUES, &str::to_owned).ok());

    let document = Document::decode(files.get("terraform.tfstate").unwrap_or(&"").as_bytes());
    let Ok(state) = State::read(&document) else { return };
    // A saved plan is taken on its lineage and serial alone, so the rules get one whose objects do not fit, too.
    if let Some(plan) = &plan {
        let _ = (plan.ensure_belongs_to(&state, None), Forecast::of(plan, &state));
    }
    let owner = Owner {
        records: Records::new(&state, &history.snapshots),
        configuration: Some(&configuration),
        directory: None,
        is_damaged: state.damage.is_some(),
        is_among_others: false,
        exclusions: &Exclusions::default(),
    };
    let log = log.and_then(|log| owner.part_of(&log).ok()).map(|own| own.log);
    let evidence = Dossier {
        configuration: Some(&configuration).into(),
        plan: plan.as_ref().filter(|_| state.is_whole_or_empty()).into(),
        schemas: schemas.as_ref().into(),
        log: log.as_ref().into(),
        history: Some(&history).into(),
        plan_secrets: plan.as_ref().map(|plan| &plan.secrets),
        ..Dossier::NONE
    };
    let findings = rules::run(&Subject::new(&state, evidence, false));
    for blocks in
        findings.iter().flat_map(|finding| &finding.remedies).filter_map(|remedy| remedy.action.blocks())
    {
        hcl_edit::parser::parse_body(blocks).unwrap_or_else(|error| panic!("{blocks}\n{error}"));
    }
    Triage::of(findings).incidents();
});
