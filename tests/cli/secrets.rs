//! What may be printed, and what never is.

use serde_json::{Value, json};

use crate::support::{STATE, Sandbox, pretty, resource, v4};

fn tainted(name: &str, id: &str, extra: Value) -> Value {
    let mut instance = extra;
    (instance["id"], instance["status"]) = (json!(id), json!("tainted"));
    resource("", name, json!([instance]))
}

#[test]
fn an_id_is_shown_unless_it_is_or_holds_a_secret() {
    let marked = json!({"attributes": {"password": "hunter2"}, "sensitive_attributes": [[{"type": "get_attr", "value": "password"}]]});
    let mut state = v4([
        tainted(
            "t.plain",
            "i-12345",
            json!({"private": "UFJJVkFURQ==", "attributes": {"tags": {"SECRET-KEY": "SECRET-VALUE"}}}),
        ),
        tainted("t.own", "user:hunter2", marked),
        tainted("t.other", "copy-of-hunter2", json!({})),
        tainted("t.output", "with-s3cr3t", json!({})),
        tainted("random_string.r", "r4nd0m", json!({})),
    ]);
    state["outputs"]["o"] = json!({"value": "s3cr3t", "type": "string", "sensitive": true});
    let sandbox = Sandbox::with_state(&state);
    for args in [&["check"][..], &["fix", "--dry-run", "--forget", "*", "--drop-field", ".", "outputs.o"]] {
        let run = sandbox.run(args).says("i-12345");
        ["hunter2", "s3cr3t", "r4nd0m", "SECRET-", "UFJJ"]
            .into_iter()
            .fold(run, |run, secret| run.hides(secret));
        sandbox.run(&[args, &["--show-values"]].concat()).says("user:hunter2");
    }
}

#[test]
fn errors_quote_no_value() {
    let sandbox = Sandbox::with_state(&v4([]));
    sandbox.write(
        "bad.json",
        r#"{"format_version": "1.2", "resource_changes": "SECRET", "provider_schemas": "SECRET"}"#,
    );
    for flag in ["--plan", "--schemas"] {
        sandbox.run(&["check", flag, "bad.json"]).exits(2).says("line 1").hides("SECRET");
    }
    sandbox.write("main.tf", "password = SECRET SECRET\n");
    sandbox.run(&["check", "--verbose"]).says("main.tf (line 1)").hides("SECRET");
    sandbox.write(".terraform/terraform.tfstate", r#"{"backend": {"type": "http", "config": "SECRET"}}"#);
    sandbox.run(&["check"]).exits(2).hides("SECRET");
    sandbox.write(
        STATE,
        pretty(&v4([tainted("t.a", "a", json!({"attributes": {"p": "SECRET"}}))]))
            .replace("\"SECRET\"", "SECRET"),
    );
    sandbox.run(&["check", STATE]).exits(1).hides("SECRET");
}

#[test]
fn what_only_a_plan_marks_sensitive_is_masked_too() {
    let sandbox = Sandbox::of("broken/fatal-plan-tainted");
    let id = "644a4caf4dc5a59f39007d26d01ce9cbacffc1e3";
    sandbox.run(&["check", "--plan", "plan.json"]).says(id).hides("group-b");
    let mut plan: Value = serde_json::from_slice(&sandbox.read("plan.json")).unwrap();
    plan["resource_changes"][0]["change"]["before_sensitive"]["content_sha1"] = json!(true);
    sandbox.write("plan.json", plan.to_string());
    sandbox.run(&["check", "--plan", "plan.json"]).exits(1).hides(id);
    sandbox.run(&["fix", "--plan", "plan.json", "--untaint", "local_file.group"]).exits(0).hides(id);
}

#[test]
fn an_edit_unmasks_nothing() {
    let marked = json!([{"id": "none", "attributes": {"result": "PLANTED"}, "sensitive_attributes": [[{"type": "get_attr", "value": "result"}]]}]);
    let sandbox = Sandbox::with_state(&v4([
        resource("", "t.p", marked),
        tainted("t.hook", "https://h/?t=PLANTED", json!({})),
    ]));
    for edit in [
        &["--forget", "t.p"][..],
        &["--drop-field", "t.p", "sensitive_attributes"],
        &["--set-field", "t.p", "attributes.result", "\"PLANTED-2\""],
    ] {
        for format in ["text", "json", "markdown"] {
            sandbox
                .run(&[&["fix", "--dry-run", "--format", format], edit].concat())
                .exits(1)
                .hides("PLANTED");
        }
    }
}

#[test]
fn an_id_that_holds_an_unmarked_secret_is_masked() {
    let key = tainted("aws_appsync_api_key.k", "api:PLANTED", json!({"attributes": {"key": "PLANTED"}}));
    Sandbox::with_state(&v4([key])).run(&["check"]).exits(1).hides("PLANTED");

    let sandbox = Sandbox::with_state(&v4([tainted(
        "null_thing.a",
        "a:PLANTED",
        json!({"attributes": {"blob": "PLANTED"}}),
    )]));
    let attributes = json!({"id": {"type": "string"}, "blob": {"type": "string", "sensitive": true}});
    let types =
        json!({"resource_schemas": {"null_thing": {"version": 0, "block": {"attributes": attributes}}}});
    sandbox.write(
        "schemas.json",
        json!({"format_version": "1.0", "provider_schemas": {"registry.terraform.io/hashicorp/null": types}})
            .to_string(),
    );
    sandbox.run(&["check"]).says("PLANTED");
    sandbox.run(&["check", "--schemas", "schemas.json"]).exits(1).hides("PLANTED");
}
