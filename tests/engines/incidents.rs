//! Real incidents and damaged states: the engine fails on the fixture, and not after a printed command.

use serde_json::Value;

use crate::engine::{Engine, Project};
use crate::servers::Moto;
use crate::support::report::steps;
use crate::support::{Run, Sandbox, fixtures, list, repository};

/// An initialised copy of a fixture, with the mock that it needs.
pub fn stage(fixture: &str, engine: Engine) -> (Project, Option<Moto>) {
    let mut sandbox = Sandbox::of(fixture);
    let configuration = sandbox.text("main.tf");
    let moto = configuration.contains("127.0.0.1:5000").then(Moto::start);
    if let Some(moto) = &moto {
        sandbox.write("main.tf", configuration.replace("http://127.0.0.1:5000", &moto.url));
        sandbox = sandbox.with("MOTO_URL", &moto.url);
    }
    let project = Project::new(engine, sandbox);
    project.init().exits(0);
    (project, moto)
}

pub fn run_replay(project: &Project, script: &str) -> Run {
    let replay = repository("fixtures/replay.sh");
    project.shell(&format!("bash '{}' '{}' {script}", replay.display(), project.engine.program()))
}

/// The exit code of the fixture's replay, after a printed command if one is given.
fn replay(fixture: &str, engine: Engine, command: Option<&str>) -> i32 {
    let (project, _moto) = stage(fixture, engine);
    command.map(|command| project.shell(command).says("Repaired."));
    run_replay(&project, "").code
}

pub fn incidents() -> Vec<String> {
    let mut all = fixtures("broken");
    all.retain(|fixture| repository("fixtures").join(fixture).join("outcome.sh").exists());
    assert_eq!(all.len(), 11);
    all
}

pub fn commands(findings: &[Value]) -> impl Iterator<Item = &str> {
    findings
        .iter()
        .flat_map(|finding| list(&finding["repairs"]))
        .map(|repair| repair["command"].as_str().unwrap())
}

#[test]
#[ignore = "needs the engines"]
fn each_incident_occurs_and_a_printed_command_prevents_it() {
    for fixture in incidents() {
        let sandbox = Sandbox::of(&fixture);
        for engine in Engine::each_for(&sandbox) {
            assert_eq!(replay(&fixture, *engine, None), 1, "{fixture} on {engine:?}");
            assert!(
                commands(&sandbox.findings()).any(|command| replay(&fixture, *engine, Some(command)) == 0),
                "{fixture} on {engine:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn each_damaged_state_stops_the_engine_until_one_printed_command_repairs_it() {
    // With -detailed-exitcode, a plan that would create or destroy something fails.
    const QUIET_PLAN: &str = "plan -detailed-exitcode -refresh=false";
    for (fixture, command) in [
        ("attribute-dropped-by-provider", "show -json"),
        ("errored-snapshot-newer", QUIET_PLAN),
        ("identity-unknown-to-provider", "show -json"),
        ("legacy-provider-unqualified", QUIET_PLAN),
        ("merged-states-repeat-address", "state list"),
        ("one-object-two-names", QUIET_PLAN),
        ("provider-block-left-with-module", "plan"),
        ("resource-without-instances", QUIET_PLAN),
        ("schema-version-ahead", QUIET_PLAN),
        ("stored-dependency-loop", "plan"),
        ("upload-chunk-framing", "state list"),
        ("utf16-shell-redirect", "state list"),
        ("v3-alias-with-interpolation", "state list"),
        ("v3-key-disagrees-with-type", QUIET_PLAN),
        ("zero-byte-with-backup", QUIET_PLAN),
    ] {
        let engine = if fixture == "v3-key-disagrees-with-type" { Engine::V0_11 } else { Engine::Terraform };
        let works = |repair: Option<&str>| {
            let project = Project::new(engine, Sandbox::of(&format!("broken/{fixture}")));
            repair.map(|repair| project.shell(repair));
            (!project.path("main.tf").exists() || project.init().code == 0) && project.tf(command).code == 0
        };
        assert!(!works(None), "{fixture} is not damaged");
        let sandbox = Sandbox::of(&format!("broken/{fixture}"));
        let report = sandbox.run(&[&["check", "--verbose"], &sandbox.evidence()[..]].concat()).out;
        let mut printed = steps(&report).into_iter().flat_map(|step| step.commands);
        let first = printed.find(|command| command.starts_with("tfdoctor fix")).unwrap();
        assert!(works(Some(&first)), "{fixture}: {first}");
    }
}

#[test]
#[ignore = "needs the engines"]
fn the_engine_loads_the_result_of_every_offered_repair() {
    for fixture in fixtures("broken") {
        let sandbox = Sandbox::of(&fixture);
        // 0.11 and 1.15 are asked only where tfdoctor claims that they load it.
        for command in commands(&sandbox.findings()) {
            let repaired = sandbox.copy();
            repaired.shell(command).says("Repaired.");
            if list(&repaired.report(&["check"])["findings"])
                .iter()
                .all(|finding| finding["severity"] != "error" || finding["rule"] == "duplicate-id")
            {
                let alone = Project::new(Engine::each_for(&repaired)[0], Sandbox::new());
                alone.write(crate::support::STATE, repaired.read(crate::support::STATE));
                let pulled = Sandbox::with_state(&alone.pulled());
                assert_eq!(pulled.objects().len(), repaired.objects().len(), "{fixture}: {command}");
            }
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn element_replaces_every_member_on_0_11_and_indexing_does_not() {
    for (fixture, outcome) in [
        ("broken/count-element-replaces-all-v3", "3 to destroy"),
        ("healthy/element-splat-indexed", "0 to destroy"),
    ] {
        let project = Project::new(Engine::V0_11, Sandbox::of(fixture));
        project.init().exits(0);
        project.tf("plan").says(outcome);
    }
}
