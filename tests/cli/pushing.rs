//! What `fix` refuses to push through Terraform, and what it reports about a push.

use serde_json::{Value, json};

use crate::stand_in::remote;
use crate::support::{Sandbox, list, object, resource, stamped, strings, v4};

const STORE: &str =
    "echo \"$TF_WORKSPACE $*\" >>calls; case $2 in pull) cat remote.json;; push) cat >remote.json;; esac";
const UNTAINT: [&str; 3] = ["fix", "--untaint", "t.a"];

fn build_tainted_object(dependencies: &[&str]) -> Value {
    resource("", "t.a", json!([{"id": "a", "status": "tainted", "dependencies": dependencies}]))
}

fn build_sandbox(configuration: &str, others: &[Value]) -> Sandbox {
    let sandbox = remote(STORE);
    sandbox.write("remote.json", v4([&[build_tainted_object(&[])], others].concat()).to_string());
    sandbox.write("main.tf", format!("resource \"t\" \"a\" {{}}\n{configuration}"));
    sandbox.write("child/main.tf", "resource \"t\" \"inner\" {}");
    sandbox
}

#[test]
fn a_push_is_refused_unless_a_hidden_resource_is_ruled_out() {
    let inner = |key: &str| resource(&format!("module.m[\"{key}\"]"), "t.inner", json!([{"id": key}]));
    let call = |keys: &str| format!("module \"m\" {{\n source = \"./child\"\n for_each = {keys}\n}}");
    let merge = "resource \"t\" \"b\" { for_each = var.names }\nmoved {\n from = t.old\n to = t.b[\"y\"]\n}";
    let build_merged = |keys: &[&str]| {
        resource("", "t.b", keys.iter().map(|key| json!({"id": key, "index_key": key})).collect())
    };
    let of_opentofu = json!({
        "mode": "managed", "type": "t", "name": "c", "instances": [],
        "provider": "provider[\"registry.opentofu.org/acme/t\"]",
    });
    for (configuration, others, is_refused) in [
        ("resource \"t\" \"b\" { for_each = var.names }", &[][..], true),
        ("resource \"t\" \"b\" { for_each = var.names }", &[resource("", "t.b", json!([]))], false),
        ("resource \"t\" \"b\" { for_each = {} }", &[], false),
        ("resource \"t\" \"b\" { count = 0 }", &[], false),
        ("resource \"t\" \"b\" {}", &[of_opentofu], true),
        (merge, &[build_merged(&["x"])], true),
        (merge, &[build_merged(&["x", "y"])], false),
        ("removed { from = t.old }", &[], true),
        ("removed { from = t.old }", &[object("t.old", "old")], false),
        ("data \"t\" \"b\" {}", &[], false),
        ("resource \"t\" \"b\" { not valid", &[], true),
        ("module \"m\" { source = \"acme/uninstalled/t\" }", &[], true),
        (&call("var.names"), &[inner("x")], true),
        (&call("toset([\"x\", \"y\"])"), &[inner("x")], true),
        (&call("toset([\"x\", \"y\"])"), &[inner("x"), inner("y")], false),
    ] {
        let sandbox = build_sandbox(configuration, others);
        let stored = sandbox.read("remote.json");
        sandbox.run(&[&UNTAINT[..], &["--no-root-module", "--exit-zero"]].concat()).exits(if is_refused {
            2
        } else {
            0
        });
        assert_eq!(sandbox.read("remote.json") == stored, is_refused, "{configuration}");
    }
}

#[test]
fn a_dependency_shows_an_undeclared_hidden_resource() {
    let sandbox = build_sandbox("", &[]);
    sandbox.write("remote.json", v4([build_tainted_object(&["t.retired"])]).to_string());
    sandbox.run(&UNTAINT).exits(2).says("t.retired");
    sandbox.run(&[&UNTAINT[..], &["--engine", "tofu"]].concat()).exits(0);
}

#[test]
fn a_whole_plan_rules_out_a_resource_without_instances() {
    let prior =
        json!({"values": {"root_module": {"resources": [{"address": "t.a", "values": {"id": "a"}}]}}});
    let replace = json!({"address": "t.a", "change": {"actions": ["delete", "create"]}});
    let create = json!({"address": "t.b[0]", "change": {"actions": ["create"]}});
    for (changes, is_complete, exit_code) in
        [(json!([replace]), true, 0), (json!([replace]), false, 2), (json!([replace, create]), true, 2)]
    {
        let sandbox = build_sandbox("resource \"t\" \"b\" { count = var.size }", &[]);
        let plan = json!({"format_version": "1.2", "complete": is_complete, "resource_changes": changes, "prior_state": prior});
        sandbox.write("plan.json", plan.to_string());
        let run = sandbox
            .run(&[&UNTAINT[..], &["--plan", "plan.json", "--format", "json"]].concat())
            .exits(exit_code);
        if exit_code == 0 {
            let undone = sandbox.report(&[vec!["fix"], strings(&run.json()["states"][0]["undo"])].concat());
            assert_eq!(undone["outcome"], "written");
        }
    }
}

#[test]
fn a_printed_repair_states_the_condition_for_pushing_and_works() {
    let sandbox = build_sandbox(
        "resource \"t\" \"b\" { count = var.size }\nresource \"t\" \"twin\" {}",
        &[crate::support::twins()],
    );
    assert_eq!(sandbox.report(&["fix"])["outcome"], "unchanged");
    let stored = sandbox.read("remote.json");
    let findings = sandbox.findings();
    assert_eq!(findings.len(), 2);
    for finding in findings {
        sandbox.write("remote.json", &stored);
        let repair = &finding["repairs"][0];
        assert_eq!(repair["recommended"], false);
        assert_eq!(sandbox.apply(repair)["outcome"], "written", "{repair}");
    }
}

#[test]
fn a_failed_push_is_unknown_unless_the_backend_rejected_it() {
    for (error, outcome, remark) in [
        ("Failed to persist state: HTTP error: 403", "not-written", "403"),
        ("Failed to persist state: HTTP error: 409", "unknown", "may be under way"),
        ("Error acquiring the state lock: invalid auth", "not-written", "force-unlock"),
        ("Failed to persist state: HTTP error: 502", "unknown", "may be under way"),
        ("Failed to persist state: POST giving up after 3 attempt(s): EOF", "unknown", "may be under way"),
        ("Failed to persist state: something new", "unknown", "may be under way"),
        ("Error acquiring the state lock: context deadline exceeded", "not-written", "force-unlock"),
    ] {
        let sandbox =
            remote(&format!("case $2 in pull) cat remote.json;; push) echo '{error}' >&2; exit 1;; esac"));
        let run = sandbox.run(&["fix", "--format", "json"]).exits(2).says(remark);
        assert_eq!(run.json()["states"][0]["outcome"], outcome, "{error}");
    }
}

#[test]
fn a_lock_that_a_successful_push_leaves_is_reported() {
    let push = "cat >remote.json; echo 'Error: Error releasing the state lock' >&2";
    remote(&format!("case $2 in pull) cat remote.json;; push) {push};; esac"))
        .run(&["fix"])
        .exits(0)
        .says("force-unlock");
}

#[test]
fn the_report_has_the_lineage_and_the_findings_of_the_stored_state() {
    let push = "sed 's/\"own\"/\"assigned\"/' >remote.json";
    let sandbox = remote(&format!("case $2 in pull) cat remote.json;; push) {push};; esac"));
    sandbox.write("remote.json", "");
    sandbox.write("errored.tfstate", stamped(3, "own", [object("t.a", "a")]));
    let report = sandbox.report(&["fix", "--adopt", "errored.tfstate"]);
    let next_check = sandbox.report(&["check"]);
    assert_eq!(report["lineage"], "assigned");
    assert_eq!(list(&report["findings"]).len(), 1);
    assert_eq!(report["findings"], next_check["findings"]);
}

#[test]
fn a_command_for_the_default_workspace_stays_there() {
    let sandbox = build_sandbox("", &[]);
    let finding = &sandbox.findings()[0];
    assert!(finding["advice"].as_str().unwrap().contains("TF_WORKSPACE=default terraform plan"), "{finding}");
    sandbox.write(".terraform/environment", "blue");
    sandbox.write("calls", "");
    sandbox.shell(finding["repairs"][0]["command"].as_str().unwrap()).exits(0);
    let calls = sandbox.text("calls");
    assert!(calls.contains("push") && calls.lines().all(|call| call.starts_with("default state")), "{calls}");
}

#[test]
fn no_engine_is_run_on_a_kubernetes_backend_unless_asked() {
    let sandbox = build_sandbox("", &[]);
    let pointer = json!({"version": 3, "terraform_version": "1.15.5", "backend": {"type": "kubernetes", "config": {"secret_suffix": "app"}}});
    sandbox.write(".terraform/terraform.tfstate", pointer.to_string());
    for args in [
        &["check"][..],
        &["check", "--recursive"],
        &["fix", "--dry-run"],
        &["history"],
        &["graph"],
        &["diff", ".", "remote.json"],
    ] {
        sandbox.run(args).exits(2).says("--through-engine");
    }
    assert_eq!(sandbox.read_if_there("calls"), None);
    sandbox.run(&["check", "--through-engine"]).exits(1).says("tainted-object");
}

#[test]
fn output_writes_a_decrypted_state_to_a_file_only_on_request() {
    let sandbox = build_sandbox("terraform {\n encryption {}\n}", &[]);
    let args = [&UNTAINT[..], &["--output", "plain.tfstate"]].concat();
    sandbox.run(&args).exits(2).says("--plaintext-backup");
    assert_eq!(sandbox.read_if_there("plain.tfstate"), None);
    sandbox.run(&[&args[..], &["--plaintext-backup"]].concat()).exits(0);
}
