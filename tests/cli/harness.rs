//! Holds every repair that is offered for any fixture against the promises.

use rayon::prelude::*;
use serde_json::Value;
use tfdoctor::state::{Document, State};

use crate::support::report::steps;
use crate::support::{STATE, Sandbox, fixtures, line, lines, list, strings};

const SECRET: &str = "PLANTED-SECRET";

#[test]
fn every_repair_of_every_fixture_keeps_the_promises() {
    let tried: usize = [fixtures("broken"), fixtures("healthy")]
        .concat()
        .par_iter()
        .map(|name| try_repairs(name, &Sandbox::of(name)))
        .sum();
    assert!(tried > 100, "{tried}");
}

#[test]
fn every_repair_of_every_kind_of_damage_keeps_the_promises() {
    crate::fixtures::damaged_states().par_iter().for_each(|damage| {
        let sandbox = Sandbox::new();
        sandbox.write(STATE, &damage.bytes);
        assert!(
            try_repairs(&damage.name, &sandbox) > 0 || damage.rule.is_none(),
            "{} has no repair",
            damage.name
        );
    });
}

/// Puts a secret into the attributes of every object, in every copy of the state.
fn plant_secret(sandbox: &Sandbox) {
    // Against a schema the secret would be a finding of its own.
    for name in sandbox
        .files()
        .iter()
        .filter(|name| name.contains(".tfstate") && !sandbox.path("schemas.json").exists())
    {
        if let Ok(text) = String::from_utf8(sandbox.read(name)) {
            let planted = ["\"attributes\": {", "\"attributes\":{"]
                .iter()
                .fold(text, |text, start| text.replace(start, &format!("{start}\"planted\":\"{SECRET}\",")));
            sandbox.write(name, planted);
        }
    }
}

fn try_repairs(name: &str, sandbox: &Sandbox) -> usize {
    plant_secret(sandbox);
    for format in ["text", "json", "markdown", "github", "sarif", "junit", "hcl"] {
        sandbox
            .run(&[&["check", "--verbose", "--format", format], &sandbox.evidence()[..]].concat())
            .hides(SECRET);
    }
    sandbox.run(&["graph"]).exits(0).hides(SECRET);
    let findings = sandbox.findings();
    try_merged_commands(name, sandbox, &findings);
    let repairs = findings
        .iter()
        .flat_map(|finding| list(&finding["repairs"]).iter().map(move |repair| (finding, repair)));
    repairs
        .map(|(finding, repair)| {
            try_repair(&format!("{name}: {}", repair["command"]), sandbox.copy(), &findings, finding, repair)
        })
        .count()
}

/// The text report joins the repairs of several findings into commands that JSON does not have.
fn try_merged_commands(name: &str, sandbox: &Sandbox, findings: &[Value]) {
    let repairs = findings.iter().flat_map(|finding| list(&finding["repairs"]));
    let single: Vec<_> = repairs.map(|repair| repair["command"].as_str().unwrap()).collect();
    let report = sandbox.run(&[&["check", "--verbose"], &sandbox.evidence()[..]].concat()).out;
    let commands = steps(&report).into_iter().flat_map(|step| step.commands);
    for command in
        commands.filter(|command| command.starts_with("tfdoctor fix") && !single.contains(&&**command))
    {
        let copy = sandbox.copy();
        let run = copy.shell(&command);
        let new = copy.read_if_there(STATE);
        assert!(run.code < 2 && new != sandbox.read_if_there(STATE), "{name}: {command}: {run:?}");
        copy.shell(&command);
        assert_eq!(copy.read_if_there(STATE), new, "{name}: {command}: pasted again, it does more");
    }
}

fn try_repair(what: &str, sandbox: Sandbox, all: &[Value], finding: &Value, repair: &Value) {
    let (old, files) = (sandbox.read_if_there(STATE), sandbox.files());
    let preview = sandbox.run(&[vec!["fix", "--dry-run"], strings(&repair["args"])].concat()).hides(SECRET);
    assert_eq!(preview.code, 1, "{what}: {}", preview.err);
    assert_eq!((&sandbox.read_if_there(STATE), sandbox.files()), (&old, files), "{what}: the dry run wrote");

    let command = repair["command"].as_str().unwrap();
    let report = list(&sandbox.shell(&format!("{command} --format json")).json()["states"])[0].clone();
    assert_eq!(report["outcome"], "written", "{what}");
    assert!(!report.to_string().contains(SECRET), "{what}");
    let new = sandbox.read(STATE);
    assert!(serde_json::from_slice::<serde::de::IgnoredAny>(&new).is_ok(), "{what}: the result is no JSON");

    sandbox.shell(command);
    assert_eq!(sandbox.read(STATE), new, "{what}: pasted again, it does more");

    // The report of a fix keeps each finding of the plan that the fix did not answer.
    let after = list(&report["findings"]);
    let message = finding["message"].as_str().unwrap();
    let is_it = |other: &&Value| {
        line(other) == line(finding) && other["message"].as_str().unwrap().starts_with(message)
    };
    let count = |findings: &[Value]| findings.iter().filter(is_it).count();
    assert!(count(after) < count(all), "{what}: the finding stays: {:?}", lines(after));
    if !sandbox.path("plan.json").exists() {
        // The new backup may give a note.
        let serious = |findings: &[Value]| -> Vec<_> {
            lines(findings).into_iter().filter(|line| !line.starts_with("note")).collect()
        };
        assert_eq!(serious(after), serious(&sandbox.findings()), "{what}: a check disagrees with the fix");
    }
    assert!(sandbox.is_settled(), "{what}: a second fix changes more");
    if repair["automatic"] == true {
        assert_eq!(list(&report["untracked"]).len(), 0, "{what}");
    }
    let Some(old) = old else { return };
    check_bytes(what, &old, &new, &report);

    if finding["rule"] != "interrupted-write" {
        sandbox.shell("rm -f plan.json schemas.json").exits(0);
        sandbox.report(&[vec!["fix"], strings(&report["undo"])].concat());
        assert_eq!(content(&sandbox.read(STATE)), content(&old), "{what}: the undo differs");
    }
}

/// The lineage stays, the serial rises, and each object keeps its bytes unless the diff shows it.
fn check_bytes(what: &str, old: &[u8], new: &[u8], report: &Value) {
    let (old, new) = (Document::decode(old), Document::decode(new));
    let (old, new) = (State::read(&old).unwrap(), State::read(&new).unwrap());
    assert!(
        old.header.lineage.is_none()
            || old.header.lineage == new.header.lineage
            || what.contains("--accept-lineage"),
        "{what}"
    );
    assert_eq!(new.header.serial, report["new_serial"].as_u64(), "{what}");
    if let (Some(serial), None, false) =
        (old.usable_serial(), &old.damage, what.contains("--adopt") || what.contains("--restore"))
    {
        assert_eq!(new.header.serial, Some(serial + 1), "{what}");
    }
    let diff = report["diff"].as_str().unwrap();
    for object in old.object_ids().filter(|object| !diff.contains(&format!("@@ {}\n", old.label(*object)))) {
        let kept = new.object_ids().any(|other| new.record(other) == old.record(object));
        assert!(kept || what.contains("--adopt"), "{what}: {} changed", old.label(object));
    }
}

/// All but the header, for a state that loads; otherwise the very bytes.
fn content(bytes: &[u8]) -> String {
    let document = Document::decode(bytes);
    let state = State::read(&document).unwrap();
    if state.damage.is_some() {
        return document.text.to_string();
    }
    let fields = state
        .root
        .raw(state.text)
        .members()
        .into_iter()
        .filter(|(key, _)| !["serial", "lineage"].contains(&&*key.to_lowercase()));
    fields.map(|(key, value)| format!("{key}: {}\n", value.0)).collect()
}
