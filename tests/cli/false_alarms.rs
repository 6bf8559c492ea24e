//! Healthy inputs that look broken, and their broken look-alikes.

use serde_json::{Value, json};

use crate::support::{Sandbox, lines, object, resource, v4};

fn list_findings(state: &Value, files: &[(&str, &str)]) -> Vec<String> {
    let sandbox = Sandbox::with_state(state);
    for (name, text) in files {
        sandbox.write(name, text);
    }
    lines(&sandbox.findings())
}

fn build_state_with_provider(version: &str, provider: &str) -> Value {
    let mut state = v4([object("vault_door.a", "a")]);
    state["terraform_version"] = json!(version);
    state["resources"][0]["provider"] = json!(provider);
    state
}

#[test]
fn an_underscore_in_a_namespace_needs_terraform_1_16() {
    let provider = r#"provider["tfe.example.test/bank_ops/vault"]"#;
    assert_eq!(list_findings(&build_state_with_provider("1.17.3", provider), &[]), [""; 0]);
    let expected = ["error invalid-provider vault_door.a"];
    assert_eq!(list_findings(&build_state_with_provider("1.15.5", provider), &[]), expected);
    let in_name = r#"provider["tfe.example.test/bank/va_ult"]"#;
    assert_eq!(list_findings(&build_state_with_provider("1.17.3", in_name), &[]), expected);
}

#[test]
fn a_provider_source_that_is_an_expression_may_be_any_provider() {
    let state = build_state_with_provider("1.17.3", r#"provider["registry.terraform.io/bank/vault"].east"#);
    let build_configuration = |source: &str, resource: &str| {
        format!(
            "terraform {{\n required_providers {{\n safe = {{ source = {source} }}\n }}\n}}\nprovider \"safe\" {{ alias = \"east\" }}\n{resource}"
        )
    };
    let declared = "resource \"vault_door\" \"a\" { provider = safe.east }";
    for source in ["local.source", "\"${var.namespace}/vault\""] {
        for resource in [declared, ""] {
            assert_eq!(
                list_findings(&state, &[("main.tf", &build_configuration(source, resource))]),
                [""; 0]
            );
        }
    }
    let literal = build_configuration("\"other/vault\"", declared);
    assert_eq!(list_findings(&state, &[("main.tf", &literal)]), ["warning stale-provider vault_door.a"]);
}

#[test]
fn a_module_source_that_is_an_expression_is_found_in_the_manifest() {
    let sandbox = Sandbox::with_state(&v4([resource("module.app", "null_resource.a", json!([{"id": "1"}]))]));
    sandbox.write("main.tf", "module \"app\" { source = \"./${var.flavor}\" }");
    sandbox.write("small/main.tf", "resource \"null_resource\" \"a\" { for_each = var.keys }");
    assert_eq!(sandbox.report(&["check"])["evidence"]["configuration"], "unreadable");
    assert_eq!(lines(&sandbox.findings()), [""; 0]);

    let manifest = json!({"Modules": [{"Key": "app", "Source": "./small", "Dir": "small"}]});
    sandbox.write(".terraform/modules/modules.json", manifest.to_string());
    assert_eq!(sandbox.report(&["check"])["evidence"]["configuration"], "used");
    assert_eq!(lines(&sandbox.findings()), ["warning key-mismatch module.app.null_resource.a"]);
}

#[test]
fn an_entry_without_instances_is_a_warning_only_if_it_is_undeclared() {
    let state = v4([resource("", "null_resource.off", json!([]))]);
    let declared = "resource \"null_resource\" \"off\" { for_each = var.none }";
    assert_eq!(list_findings(&state, &[("main.tf", declared)]), [""; 0]);
    assert_eq!(list_findings(&state, &[]), ["note empty-resource null_resource.off"]);
    assert_eq!(list_findings(&state, &[("main.tf", "")]), ["warning empty-resource null_resource.off"]);
}

#[test]
fn a_missing_target_is_a_warning_if_its_dependent_shows_that_it_has_instances() {
    let instances = json!([{"id": "1", "index_key": 0, "dependencies": ["null_resource.target"]}]);
    let state = v4([resource("", "null_resource.user", instances)]);
    for (target_count, user_count, is_reported) in [
        ("var.on ? 1 : 0", "var.on?1:0", true),
        ("var.size", "length(null_resource.target)", true),
        ("var.size", "var.other_size", false),
        ("0", "0", false),
    ] {
        let configuration = format!(
            "resource \"null_resource\" \"target\" {{ count = {target_count} }}\nresource \"null_resource\" \"user\" {{ count = {user_count} }}"
        );
        let findings = list_findings(&state, &[("main.tf", &configuration)]);
        let expected =
            Vec::from_iter(is_reported.then_some("warning dangling-dependency null_resource.user[0]"));
        assert_eq!(findings, expected, "{configuration}");
    }
}

#[test]
fn the_prior_state_of_a_0_12_plan_has_keys_and_modules_apart_from_its_addresses() {
    let instances = json!([{"id": "1", "index_key": "a"}, {"id": "2", "index_key": "b"}]);
    let sandbox =
        Sandbox::with_state(&v4([resource("module.outer.module.inner", "null_resource.a", instances)]));
    let write_plan = |[first_id, second_id]: [&str; 2]| {
        let prior = |key, id| json!({"address": "null_resource.a", "index": key, "values": {"id": id}});
        let inner = json!({"address": "module.outer.module.inner", "resources": [prior("a", first_id), prior("b", second_id)]});
        let root = json!({"child_modules": [{"address": "module.outer", "child_modules": [inner]}]});
        let change = json!({"address": "null_resource.new", "change": {"actions": ["create"]}});
        let plan = json!({"format_version": "0.1", "resource_changes": [change], "prior_state": {"values": {"root_module": root}}});
        sandbox.write("plan.json", plan.to_string());
    };
    write_plan(["1", "2"]);
    sandbox.run(&["check", "--plan", "plan.json"]).exits(0);
    write_plan(["2", "1"]);
    sandbox.run(&["check", "--plan", "plan.json"]).exits(2).says("stale");
}
