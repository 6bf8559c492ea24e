//! The gate on plans that destroy data or lose a secret.

use serde_json::{Value, json};

use crate::support::{Sandbox, lines, list, object, resource, v4};

const GATE: [&str; 5] = ["check", "--plan", "plan.json", "--fail-on", "error"];
const BUCKET: &str = "google_storage_bucket.logs";
const DECLARED: &str = "resource \"google_storage_bucket\" \"logs\" {}";

fn build_change(address: &str, id: &str, actions: &[&str], reason: Option<&str>) -> Value {
    json!({"address": address, "action_reason": reason, "change": {"actions": actions, "before": {"id": id}}})
}

fn write_plan(sandbox: &Sandbox, name: &str, changes: &[Value]) {
    let prior = changes.iter().filter(|change| change["change"]["importing"].is_null());
    let prior: Vec<_> = prior
        .map(|change| json!({"address": change["address"], "values": change["change"]["before"]}))
        .collect();
    let plan = json!({
        "format_version": "1.2", "terraform_version": "1.9.5", "resource_changes": changes,
        "prior_state": {"values": {"root_module": {"resources": prior}}},
    });
    sandbox.write(name, plan.to_string());
}

fn get_ignore_entry(finding: &Value) -> &str {
    let advice = finding["advice"].as_str().unwrap();
    &advice[advice.find("[[ignore]]").unwrap()..]
}

#[test]
fn a_delete_is_an_error_unless_the_plan_shows_intent() {
    let removed =
        |destroy: bool| format!("removed {{\n from = {BUCKET}\n lifecycle {{ destroy = {destroy} }}\n}}");
    let undeclared = Some("delete_because_no_resource_config");
    for (configuration, actions, reason, severity) in [
        ("", &["delete"][..], undeclared, "error"),
        ("", &["delete"], None, "error"),
        (DECLARED, &["delete"], Some("delete_because_wrong_repetition"), "error"),
        (DECLARED, &["delete", "create"], Some("replace_because_tainted"), "error"),
        (DECLARED, &["create", "delete"], Some("replace_by_triggers"), "error"),
        (&removed(false), &["delete"], undeclared, "error"),
        (&removed(true), &["delete"], undeclared, "warning"),
        (DECLARED, &["delete"], None, "warning"),
        (DECLARED, &["delete", "create"], Some("replace_by_request"), "warning"),
    ] {
        let sandbox = Sandbox::with_state(&v4([object(BUCKET, "logs")]));
        sandbox.write("main.tf", configuration);
        write_plan(&sandbox, "plan.json", &[build_change(BUCKET, "logs", actions, reason)]);
        let expected = format!("{severity} data-loss {BUCKET}");
        assert!(lines(&sandbox.findings()).contains(&expected), "{configuration} {actions:?} {reason:?}");
        sandbox.run(&GATE).exits((severity == "error").into());
    }
}

#[test]
fn the_name_of_a_type_of_an_unlisted_provider_shows_that_it_holds_data() {
    for (address, exit_code) in [("acme_database.a", 1), ("acme_r2_bucket.a", 1), ("acme_bucket_policy.a", 0)]
    {
        let sandbox = Sandbox::with_state(&v4([object(address, "a")]));
        write_plan(&sandbox, "plan.json", &[build_change(address, "a", &["delete"], None)]);
        sandbox.run(&GATE).exits(exit_code);
    }
}

#[test]
fn the_printed_entry_acknowledges_one_object_of_one_state() {
    let key = "it's \"a\" *";
    let address = format!("{BUCKET}[{}]", json!(key));
    let state = v4([resource("", BUCKET, json!([{"id": "logs", "index_key": key}]))]).to_string();
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", "");
    sandbox.write("terraform.tfstate", &state);
    sandbox.write("terraform.tfstate.d/blue/terraform.tfstate", &state);
    write_plan(
        &sandbox,
        "plan.json",
        &[build_change(&address, "logs", &["delete"], Some("delete_because_each_key"))],
    );
    for format in ["text", "markdown", "github", "junit"] {
        sandbox
            .run(&[&GATE[..], &["--format", format]].concat())
            .exits(1)
            .says("[[ignore]]")
            .says("expires = ");
    }
    sandbox.run(&[&GATE[..], &["--format", "hcl"]].concat()).hides("[[ignore]]");

    sandbox.write("tfdoctor.toml", get_ignore_entry(&sandbox.findings()[0]));
    sandbox.run(&GATE).exits(0);
    sandbox.run(&[&GATE[..], &["--workspace", "blue"]].concat()).exits(1);
}

#[cfg(unix)]
#[test]
fn the_printed_entry_names_the_workspace_of_a_remote_state() {
    let sandbox = crate::stand_in::remote(
        "case $1 in state) cat remote.json;; *) printf '* default\\n  blue\\n';; esac",
    );
    sandbox.write("remote.json", v4([object(BUCKET, "logs")]).to_string());
    write_plan(&sandbox, "plan.json", &[build_change(BUCKET, "logs", &["delete"], None)]);
    sandbox.write("tfdoctor.toml", get_ignore_entry(&sandbox.findings()[0]));
    sandbox.run(&GATE).exits(0);
    sandbox.run(&[&GATE[..], &["--workspace", "blue"]].concat()).exits(1);
}

#[test]
fn a_deposed_object_holds_data_too() {
    let sandbox = Sandbox::with_state(&v4([resource(
        "",
        BUCKET,
        json!([{"id": "new"}, {"id": "old", "deposed": "0000000a"}]),
    )]));
    let mut delete = build_change(BUCKET, "old", &["delete"], None);
    delete["deposed"] = json!("0000000a");
    write_plan(&sandbox, "plan.json", &[build_change(BUCKET, "new", &["no-op"], None), delete]);
    let findings = sandbox.findings();
    assert_eq!(lines(&findings)[0], format!("error data-loss {BUCKET}#0000000a"));
    sandbox.write("tfdoctor.toml", get_ignore_entry(&findings[0]));
    sandbox.run(&GATE).exits(0);
}

#[test]
fn untainting_answers_the_replacement_of_a_tainted_object() {
    let sandbox =
        Sandbox::with_state(&v4([resource("", BUCKET, json!([{"id": "logs", "status": "tainted"}]))]));
    write_plan(
        &sandbox,
        "plan.json",
        &[build_change(BUCKET, "logs", &["delete", "create"], Some("replace_because_tainted"))],
    );
    sandbox.run(&GATE).exits(1).says("--untaint").hides("on request");
    let report = sandbox.apply(&sandbox.findings()[0]["repairs"][0]);
    assert_eq!(lines(list(&report["findings"])), [""; 0]);
}

#[test]
fn a_baseline_does_not_hide_what_its_finding_explains() {
    let sandbox = Sandbox::of("broken/call-renamed");
    sandbox.write("baseline.json", sandbox.run(&["check", "--plan", "plan.json", "--format", "json"]).out);
    let args = ["check", "--plan", "plan.json", "--baseline", "baseline.json"];
    sandbox.run(&args).exits(0);
    sandbox.write("tfdoctor.toml", "holds-data = [\"*\"]");
    let report = sandbox.report(&args);
    assert_eq!(list(&report["baselined"]).len(), 1);
    let rules: Vec<_> = list(&report["findings"]).iter().map(|finding| &finding["rule"]).collect();
    assert_eq!(rules, ["data-loss", "data-loss"]);
}

fn build_import(address: &str, stored_id: &str, import_id: &str, actions: &[&str]) -> Value {
    let mut change = build_change(address, stored_id, actions, None);
    change["change"]["importing"] = json!({"id": import_id});
    change
}

#[test]
fn an_absent_state_runs_the_same_plan_rules_as_an_empty_one() {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", DECLARED);
    let changes = [
        build_import(BUCKET, "logs", "logs", &["delete", "create"]),
        build_import("random_bytes.seed", "none", "none", &["no-op"]),
    ];
    write_plan(&sandbox, "plan.json", &changes);
    let expected =
        ["error import-loses-secret random_bytes.seed".to_owned(), format!("error data-loss {BUCKET}")];
    assert_eq!(lines(&sandbox.findings()), expected);
    sandbox.write("terraform.tfstate", v4([]).to_string());
    assert_eq!(lines(&sandbox.findings()), expected);
}

#[test]
fn forgetting_and_importing_an_access_key_loses_its_secret() {
    let sandbox = Sandbox::with_state(&v4([object("aws_iam_access_key.old", "KEY1")]));
    let forget = build_change("aws_iam_access_key.old", "KEY1", &["forget"], None);
    for (imported_id, exit_code) in [("KEY1", 1), ("KEY2", 0)] {
        let import = build_import("aws_iam_access_key.new", imported_id, imported_id, &["no-op"]);
        write_plan(&sandbox, "plan.json", &[forget.clone(), import]);
        sandbox.run(&GATE).exits(exit_code);
    }
}
