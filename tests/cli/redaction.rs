//! Secrets in the errors of Terraform, providers and backends.

use serde_json::json;

use crate::stand_in::remote;
use crate::support::{Sandbox, resource, v4};

const FORMATS: [&str; 6] = ["text", "json", "markdown", "github", "sarif", "junit"];

fn build_error_log(summary: &str) -> String {
    format!(
        "t.holder: Refreshing state... [id=holder]\nt.new: Creating...\n\nError: {summary}\n\n  with t.new,\n\n\n"
    )
}

#[test]
fn a_secret_of_the_state_or_of_a_variable_is_masked_in_an_error_summary() {
    let certificate = format!("PLANTED line one\n{}", "line of a certificate\n".repeat(40));
    let attributes = json!({"marked": {"pem": certificate, "phrase": "PLANTED <a> & b"}, "db_password": "PLANTED unmarked"});
    let marks = json!([[{"type": "get_attr", "value": "marked"}]]);
    let holder = json!([{"id": "holder", "attributes": attributes, "sensitive_attributes": marks}]);
    let sandbox = Sandbox::with_state(&v4([resource("", "t.holder", holder)]));
    for printed in [
        "PLANTED line one",
        r"PLANTED line one\nline of a cert...",
        r"PLANTED \u003ca\u003e \u0026 b",
        "PLANTED+%3Ca%3E+%26+b",
        "PLANTED unmarked",
        "PLANTED variable",
        "amqp://app:PLANTED/x@broker",
        "with seed, got PLANTED",
    ] {
        sandbox.write("run.log", build_error_log(&format!("rejected {printed}")));
        for format in FORMATS {
            let args = ["check", "--log", "run.log", "--var", "motto=PLANTED variable", "--format", format];
            sandbox.run(&args).exits(1).says("rejected").hides("PLANTED");
        }
    }
}

#[test]
fn a_sensitive_variable_is_masked_however_it_is_given() {
    let state = v4([resource("", "t.a", json!([{"id": "user-PLANTED", "status": "tainted"}]))]);
    let sandbox = Sandbox::with_state(&state);
    sandbox.write("main.tf", "variable \"login\" { sensitive = true }");
    sandbox.write("a.tfvars", "login = { phrase = \"PLANTED\" }\n");
    sandbox.write("b.tfvars.json", r#"{"login": ["PLANTED"]}"#);
    sandbox.run(&["check"]).says("PLANTED");
    for args in
        [["--var", "login={phrase=\"PLANTED\"}"], ["--var-file", "a.tfvars"], ["--var-file", "b.tfvars.json"]]
    {
        sandbox.run(&[&["check"], &args[..]].concat()).exits(1).hides("PLANTED");
    }
    sandbox.with("TF_VAR_login", "PLANTED").run(&["check"]).exits(1).hides("PLANTED");
}

#[test]
fn a_password_in_a_source_is_masked() {
    for command in ["check", "fix", "history"] {
        for source in ["postgres://app:PLANTED@127.0.0.1:1/db", "https://app:PLANTED@127.0.0.1:1/state"] {
            Sandbox::new().run(&[command, source]).exits(2).hides("PLANTED");
        }
    }
}

#[test]
fn an_id_is_masked_if_it_holds_a_credential() {
    let ids =
        ["mysql://app:PLANTED@db/app", "https://h/blob?sv=1&sig=PLANTED", "user-PLANTED1", "app-staging"];
    let instances =
        ids.iter().enumerate().map(|(index, id)| json!({"id": id, "index_key": index, "status": "tainted"}));
    let sandbox = Sandbox::with_state(&v4([resource("", "t.a", instances.collect())]));
    let args = ["check", "--var", "dbPass=PLANTED1", "--var", "environment=staging"];
    sandbox.run(&args).exits(1).hides("PLANTED").says("app-staging");
}

#[test]
fn a_credential_of_the_backend_is_masked_in_any_spelling() {
    for (name, value, printed) in [
        ("PG_CONN_STR", "postgres://u:PLANTED?x@h/db", "invalid host u:PLANTED"),
        ("PG_CONN_STR", "host=h password='PLANTED a' user=u", "near PLANTED a"),
        ("ARM_SAS_TOKEN", "sv=1&sig=PLANTED%2B1%3D", "signature PLANTED+1= did not match"),
        ("TF_HTTP_ADDRESS", "https://h/state?code=PLANTED", "no route for PLANTED"),
        ("UNRELATED", "x", "GET https://ci:PLANTED@h/state"),
    ] {
        let sandbox = remote(&format!("echo 'refused: {printed}' >&2; exit 1")).with(name, value);
        sandbox.run(&["check"]).exits(2).says("refused").hides("PLANTED");
    }
}

#[test]
fn a_setting_that_only_names_a_secret_stays_readable() {
    let sandbox = remote("echo 'cannot open /run/creds/oidc for billing' >&2; exit 1")
        .with("ARM_OIDC_TOKEN_FILE_PATH", "/run/creds/oidc")
        .with("VAULT_SECRET_NAME", "billing");
    sandbox.run(&["check"]).exits(2).says("cannot open /run/creds/oidc for billing");
}

#[test]
fn the_wrapper_of_a_setup_action_is_bypassed() {
    for (name, variable) in [("terraform", "TERRAFORM_CLI_PATH"), ("tofu", "TOFU_CLI_PATH")] {
        let sandbox = remote(&format!("{name}-bin \"$@\" </dev/null | tee -a outputs"));
        sandbox.write_program(
            &format!("bin/{name}-bin"),
            "case $2 in pull) cat remote.json;; push) cat >remote.json;; esac",
        );
        let directory = sandbox.path("bin").display().to_string();
        let sandbox = sandbox.with(variable, &directory);
        assert_eq!(sandbox.report(&["fix", "--engine", name])["outcome"], "written");
        assert_eq!(sandbox.read_if_there("outputs"), None);
    }
}

#[test]
fn no_program_that_tfdoctor_starts_can_write_step_outputs() {
    let sandbox = remote("tee -a \"$GITHUB_OUTPUT\" <remote.json").with("GITHUB_OUTPUT", "outputs");
    sandbox.run(&["check"]).exits(1).says("duplicate-id");
    assert_eq!(sandbox.read_if_there("outputs"), None);
}
