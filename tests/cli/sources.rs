//! Working directories, workspaces and `--recursive`.

use serde_json::{Value, json};

use crate::support::{STATE, Sandbox, field, lines, list, pretty, resource, v4};

fn state(lineage: &str) -> String {
    let mut state = v4([resource(
        "",
        "t.a",
        json!([{"id": "x", "attributes": {"arn": format!("arn:aws:s:r:1:{}/x", &lineage[..1])}}]),
    )]);
    state["lineage"] = json!(lineage);
    pretty(&state)
}

fn pointer(kind: &str, config: Value) -> String {
    json!({"version": 3, "terraform_version": "1.15.5", "backend": {"type": kind, "config": config}})
        .to_string()
}

#[test]
fn the_workspace_is_chosen_as_the_engine_chooses_it() {
    let sandbox = Sandbox::new();
    sandbox.write(STATE, state("default"));
    for name in ["selected", "variable", "flag"] {
        sandbox.write(format!("terraform.tfstate.d/{name}/{STATE}"), state(name));
    }
    assert_eq!(sandbox.report(&["check"])["lineage"], "default");
    sandbox.write("data/environment", "selected\n");
    let sandbox = sandbox.with("TF_DATA_DIR", "data");
    assert_eq!(sandbox.report(&["check"])["lineage"], "selected");
    let sandbox = sandbox.with("TF_WORKSPACE", "variable");
    assert_eq!(sandbox.report(&["check"])["lineage"], "variable");
    assert_eq!(sandbox.report(&["check", "--workspace", "flag"])["lineage"], "flag");
    sandbox.run(&["check", "--workspace", "typo"]).exits(2).says("`typo` does not exist");
}

#[test]
fn a_local_backend_may_have_its_own_paths() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".terraform/terraform.tfstate",
        pointer("local", json!({"path": "s/my.json", "workspace_dir": "spaces"})),
    );
    for (path, lineage) in
        [(STATE, "leftover"), ("s/my.json", "default"), ("spaces/w/terraform.tfstate", "w")]
    {
        sandbox.write(path, state(lineage));
    }
    assert_eq!(sandbox.report(&["check"])["lineage"], "default");
    assert_eq!(sandbox.report(&["check", "--workspace", "w"])["lineage"], "w");
}

#[test]
fn no_state_yet_is_healthy_and_an_empty_directory_is_a_mistake() {
    let sandbox = Sandbox::new();
    sandbox.run(&["check"]).exits(2).says("neither a state nor a configuration");
    sandbox.run(&["check", "missing.tfstate"]).exits(2).says("cannot open");
    sandbox.write("main.tf", "");
    sandbox.run(&["check"]).exits(0).says("no state yet");
    sandbox.run(&["fix"]).exits(0);
    assert_eq!(sandbox.files(), ["main.tf"]);
}

#[test]
fn a_remote_backend_never_falls_back_to_a_leftover_file() {
    let sandbox = Sandbox::new();
    sandbox.write(STATE, state("leftover"));
    for block in ["backend \"http\" {}", "cloud {}", "backend \"http\" {\n not valid"] {
        sandbox.write("main.tf", format!("terraform {{\n  {block}\n}}\n"));
        sandbox.run(&["check"]).exits(2).says("terraform init");
    }
    sandbox.write(".terraform/terraform.tfstate", pointer("http", json!({})));
    sandbox
        .run(&["check", "--engine", "no-such-engine"])
        .exits(2)
        .says("cannot run `no-such-engine state pull`");
}

#[test]
fn recursive_finds_each_state_once_in_a_stable_order_and_goes_on_past_failures() {
    let sandbox = Sandbox::new();
    let wanted = [
        "a/terraform.tfstate",
        "a/terraform.tfstate.d/w/terraform.tfstate",
        "b/bad.tfstate",
        "b/prod.tfstate",
    ];
    let unwanted = [
        "a/terraform.tfstate.backup",
        "a/.terraform/modules/m/terraform.tfstate",
        "c/.terragrunt-cache/x/terraform.tfstate",
        "d/terraform.tfstate",
    ];
    for (path, lineage) in wanted.iter().chain(&unwanted).zip('e'..) {
        sandbox.write(path, state(&lineage.to_string()));
    }
    sandbox.write("a/terraform.tfstate.backup", sandbox.read("a/terraform.tfstate"));
    sandbox.write(".gitignore", "*.tfstate");
    sandbox.write("a/main.tf", "");
    sandbox.write("b/bad.tfstate", r#"{"version": 5}"#);
    sandbox.write("b/pointer.tfstate", pointer("s3", json!({})));
    sandbox.write("d/main.tf", "terraform {\n backend \"http\" {}\n}");
    sandbox.write("modules/child/main.tf", "");

    let report = sandbox.run(&["check", "--recursive", "--format", "json"]).exits(2).json();
    let found = list(&report["states"])
        .iter()
        .map(|state| (state["source"].as_str().unwrap().replace('\\', "/"), field(state, "error").is_null()));
    let expected =
        wanted.into_iter().chain(["d"]).map(|path| (path.to_owned(), !path.contains("bad") && path != "d"));
    assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    sandbox.run(&["check", "--recursive", "modules"]).exits(2).says("no state");
}

#[test]
fn one_object_in_two_states_is_found_but_not_in_copies_of_one() {
    let sandbox = Sandbox::new();
    for (path, lineage) in [("a.tfstate", "same"), ("copy.tfstate", "same"), ("other.tfstate", "different")] {
        sandbox.write(path, state(lineage));
    }
    sandbox.run(&["check", "--recursive"]).exits(0);
    sandbox.write("z.tfstate", state("second"));
    let report =
        sandbox.run(&["check", "--recursive", "--format", "json"]).exits(1).says("t.a in z.tfstate").json();
    let found: Vec<_> =
        list(&report["states"]).iter().map(|state| lines(list(&state["findings"])).concat()).collect();
    const SHARED: &str = "warning shared-across-states t.a";
    assert_eq!(found, [SHARED, SHARED, "", SHARED]);
}

/// A stand-in is enough here: the point is what tfdoctor adds to the engine's error.
#[cfg(all(unix, not(feature = "s3")))]
#[test]
fn a_build_without_s3_names_the_feature_when_only_that_would_help() {
    let sandbox = Sandbox::new();
    sandbox.write(".terraform/terraform.tfstate", pointer("s3", json!({"secret_key": "PLANTED"})));
    for (error, helps) in
        [("state data in S3 does not have the expected content", true), ("no access for PLANTED", false)]
    {
        sandbox
            .shell(&format!("printf '#!/bin/sh\\necho {error} >&2; exit 1' >engine; chmod +x engine"))
            .exits(0);
        let run = sandbox.run(&["check", "--engine", "./engine"]).exits(2).hides("PLANTED");
        assert_eq!(run.err.contains("--features s3"), helps);
    }
}
