//! Holds tfdoctor against the engine that wrote a state, both ways, for each kind of damage.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::engine::{CURRENT, Engine, Project};
use crate::support::damage::{self, Damage};
use crate::support::{NULL_PROVIDER, STATE, Sandbox, lines, pretty, resource, v4};

const ADDRESSES: usize = 4;

const CONFIGURATION_V3: &str = r#"
provider "local" {}
resource "null_resource" "a" {}
resource "null_resource" "b" { count = 2 }
module "m" { source = "./m" }
"#;

fn ids(text: &str) -> BTreeSet<&str> {
    let values = text
        .split("\"id\":")
        .skip(1)
        .filter_map(|rest| rest.trim_start().strip_prefix('"')?.split('"').next());
    values.filter(|id| !id.is_empty()).collect()
}

/// The listed addresses, or None if the engine refuses the state or loses one of its objects.
/// Exit code 0 alone proves nothing.
fn loaded(project: &Project) -> Option<Vec<String>> {
    let stored = project.read(STATE);
    let (listed, pulled) = (project.tf("state list"), project.tf("state pull"));
    // 0.11 judges keys and paths only when it plans.
    let plans = project.engine != Engine::V0_11 || project.tf("plan").code == 0;
    project.write(STATE, &stored);
    let is_whole = ids(&String::from_utf8_lossy(&stored)).is_subset(&ids(&pulled.out));
    (listed.code == 0 && plans && is_whole).then(|| listed.out.lines().map(str::to_owned).collect())
}

fn errors(project: &Project) -> Vec<Value> {
    let report = project.report(&["check", "--no-root-module"]);
    crate::support::list(&report["findings"])
        .iter()
        .filter(|finding| finding["severity"] == "error")
        .cloned()
        .collect()
}

fn disagreement(project: &Project, damage: &Damage) -> Option<String> {
    project
        .files()
        .iter()
        .filter(|name| name.ends_with(".backup"))
        .for_each(|name| std::fs::remove_file(project.path(name)).unwrap());
    project.write(STATE, &damage.bytes);
    // 0.11 lists a module whose path does not start at the root under an address that no plan looks at.
    let is_listed_whole = |listed: Vec<String>| {
        listed.len() >= ADDRESSES
            && (damage.name != "/modules/1/path = [\"m\"]"
                || listed.contains(&"module.m.null_resource.c".to_owned()))
    };
    let (loads, found) = (loaded(project).is_some_and(is_listed_whole), errors(project));
    if loads != found.is_empty() {
        return Some(format!("{}: the engine loads it: {loads}; errors: {:?}", damage.name, lines(&found)));
    }
    for _ in 0..3 {
        errors(project).first().map(|error| project.apply(&error["repairs"][0]));
    }
    let tracked = project.objects().iter().filter(|object| !object.contains("# ")).count();
    let listed = loaded(project).map(|listed| listed.len());
    (!found.is_empty() && listed != Some(tracked))
        .then(|| format!("{}: after the repair it lists {listed:?} of {tracked}", damage.name))
}

fn compare(project: &Project, healthy: &Value, damages: Vec<Damage>) {
    project.write(STATE, pretty(healthy));
    assert_eq!((loaded(project).map(|listed| listed.len()), errors(project).len()), (Some(ADDRESSES), 0));
    let disagreements: Vec<_> = damages.iter().filter_map(|damage| disagreement(project, damage)).collect();
    assert!(disagreements.is_empty(), "{:?}:\n{}", project.engine, disagreements.join("\n"));
}

fn compare_v4(engine: Engine, version: &str, provider: &str) {
    let healthy = damage::healthy_v4(version, provider);
    compare(&Project::new(engine, Sandbox::new()), &healthy, damage::of_v4(&healthy));
}

#[test]
#[ignore = "needs the engines"]
fn agrees_with_terraform_0_11() {
    let files = [("main.tf", CONFIGURATION_V3), ("m/main.tf", r#"resource "null_resource" "c" {}"#)];
    let project = Project::initialised(Engine::V0_11, &files);
    compare(&project, &damage::healthy_v3(), damage::of_v3(&damage::healthy_v3()));
}

#[test]
#[ignore = "needs the engines"]
fn agrees_with_terraform_0_12() {
    compare_v4(Engine::V0_12, "0.12.31", "provider.null");
}

#[test]
#[ignore = "needs the engines"]
fn agrees_with_terraform_1_15() {
    compare_v4(Engine::Terraform, "1.15.5", NULL_PROVIDER);
}

#[test]
#[ignore = "needs the engines"]
fn agrees_with_opentofu() {
    compare_v4(Engine::Tofu, "1.11.5", &NULL_PROVIDER.replace("terraform.io", "opentofu.org"));
}

#[test]
#[ignore = "needs the engines"]
fn diff_predicts_whether_a_push_is_accepted() {
    let state = |serial: u64, lineage: &str, id: &str| {
        let mut state = v4([resource("", "null_resource.a", json!([{"id": id}]))]);
        (state["serial"], state["lineage"]) = (json!(serial), json!(lineage));
        state
    };
    for engine in CURRENT {
        for new in [
            state(8, "l", "b"),
            state(7, "l", "b"),
            state(7, "l", "a"),
            state(6, "l", "a"),
            state(9, "other", "a"),
            state(3, "", "b"),
        ] {
            let project = Project::new(engine, Sandbox::with_state(&state(7, "l", "a")));
            project.write("new.json", pretty(&new));
            let predicted = project.run(&["diff", STATE, "new.json", "--format", "json"]).json()["push"]["accepted"]
                == true;
            assert_eq!(predicted, project.tf("state push new.json").code == 0, "{engine:?} {new}");
        }
    }
}
