//! Defaults that must not lose data, judged by real engines.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::aws::{Aws, OBJECT, forbidden};
use crate::engine::{CURRENT, Engine, Project, RECENT, tool};
use crate::history::applied;
use crate::remote::REPAIR;
use crate::servers::{HttpBackend, Message};
use crate::support::{Sandbox, lines, list, single, stamped};

const GATE: [&str; 5] = ["check", "--plan", "saved.plan", "--fail-on", "error"];

#[test]
#[ignore = "needs the engines"]
fn a_real_plan_that_deletes_data_fails_the_gate_unless_it_shows_intent() {
    const DATABASE: &str =
        "variable \"size\" { default = 1 }\nresource \"null_resource\" \"database\" { count = var.size }";
    for engine in RECENT {
        let project = Project::with_configuration(engine, DATABASE);
        project.write("tfdoctor.toml", "holds-data = [\"null_resource\"]\n");
        project.tf("apply -auto-approve").exits(0);
        for (flags, exit_code) in
            [("-destroy", 0), ("-replace='null_resource.database[0]'", 0), ("-var size=0", 1)]
        {
            project.plan(flags);
            project.run(&GATE).exits(exit_code).says("data-loss");
        }
        project.tf("taint 'null_resource.database[0]'").exits(0);
        project.plan("");
        project.run(&GATE).exits(1);
        project.apply(&project.findings()[0]["repairs"][0]);
        project.tf("plan -detailed-exitcode").exits(0);

        project.write("main.tf", "");
        project.plan("");
        project.run(&GATE).exits(1);
        if engine != Engine::V1_5 {
            project.write(
                "main.tf",
                "removed {\n from = null_resource.database\n lifecycle { destroy = true }\n}",
            );
            project.plan("");
            project.run(&GATE).exits(0).says("data-loss");
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn the_json_of_a_0_12_plan_fits_its_state() {
    let files = [
        ("main.tf", "module \"outer\" { source = \"./outer\" }"),
        (
            "outer/main.tf",
            "module \"inner\" { source = \"./inner\" }\nresource \"null_resource\" \"a\" { count = 2 }",
        ),
        ("outer/inner/main.tf", "resource \"null_resource\" \"a\" { for_each = toset([\"x\", \"1\"]) }"),
    ];
    let project = Project::initialised(Engine::V0_12, &files);
    project.tf("apply -auto-approve").exits(0);
    project.write("new.tf", "resource \"null_resource\" \"new\" {}");
    project.plan("");
    project.run(&["check", "--plan", "plan.json"]).exits(0).says("1 to create");
}

#[test]
#[ignore = "needs the engines"]
fn a_live_plan_tells_a_hidden_resource_from_one_without_instances() {
    const CONFIGURATION: &str = r#"
variable "names" { default = ["a"] }
resource "null_resource" "job" {}
resource "null_resource" "off" { count = length(var.names) - 1 }
resource "terraform_data" "database" { for_each = toset(var.names) }
"#;
    for engine in [Engine::V1_5, Engine::Terraform] {
        let backend = HttpBackend::start();
        let project = Project::with_configuration(
            engine,
            &format!("terraform {{\n{}\n}}\n{CONFIGURATION}", backend.block()),
        );
        project.tf("apply -auto-approve").exits(0);
        project.tf("taint null_resource.job").exits(0);
        let healthy = backend.text();
        let damaged = healthy.replace(r#"provider[\"terraform.io/builtin/terraform\"]"#, "not a provider");
        *backend.stored.lock().unwrap() = Some(damaged.clone().into_bytes());
        let untaint = ["fix", "--untaint", "null_resource.job", "--live"];
        project.run(&untaint[..3]).exits(2).says("null_resource.off and terraform_data.database");
        project.run(&untaint).exits(2).says("may have terraform_data.database,");
        assert_eq!(backend.text(), damaged);

        *backend.stored.lock().unwrap() = Some(healthy.into_bytes());
        project.run(&untaint).exits(0);
        project.tf("plan -detailed-exitcode").exits(0);
    }
}

#[test]
#[ignore = "needs the engines"]
fn imports_bring_back_the_objects_of_another_region() {
    const CONFIGURATION: &str = r#"
provider "aws" { region = "us-east-1" }
variable "region" { default = "eu-west-1" }
resource "aws_ssm_parameter" "home" {
  name  = "/app/url"
  type  = "String"
  value = "home"
}
"#;
    const REGIONAL: &str = r#"
resource "aws_ssm_parameter" "away" {
  name   = "/app/url"
  type   = "String"
  value  = "away"
  region = "eu-west-1"
}
resource "aws_sns_topic" "away" {
  name   = "alerts"
  region = var.region
}
"#;
    let aws = Aws::start();
    let project = Project::new(Engine::Terraform, Sandbox::new().with("AWS_ENDPOINT_URL", &aws.proxy.url));
    project.write("main.tf", CONFIGURATION);
    project.init_with_aws();
    project.tf("apply -auto-approve").exits(0);
    let before = project.read("terraform.tfstate");
    project.write("regional.tf", REGIONAL);
    let log = project.tf("apply -auto-approve").exits(0).out;
    // As if the run had been killed before it stored its state.
    project.write("run.log", log.split("Apply complete").next().unwrap());
    project.write("terraform.tfstate", before);
    project.plan("");
    let blocks = project.run(&["check", "--log", "run.log", "--plan", "plan.json", "--format", "hcl"]).out;
    project.write("imports.tf", blocks);
    project.tf("apply -auto-approve").exits(0).says("2 imported, 0 added, 0 changed, 0 destroyed");
    project.tf("plan -detailed-exitcode").exits(0);
}

#[test]
#[ignore = "needs the engines"]
fn a_request_that_was_sent_twice_may_have_been_applied() {
    let aws = Aws::start();
    let project = aws.project(Engine::Terraform, "");
    for (request_line, outcome, remark) in [
        (format!("PUT {OBJECT}?"), "unknown", "may be under way"),
        (format!("PUT {OBJECT}.tflock"), "not-written", "force-unlock"),
    ] {
        let attempt_count = AtomicUsize::new(0);
        aws.intercept(move |request, pass| {
            if !request.line.starts_with(&request_line) {
                return pass();
            }
            if attempt_count.fetch_add(1, Ordering::SeqCst) == 0 {
                Message::reply(504, "")
            } else {
                forbidden()
            }
        });
        let run = project.run(&[&REPAIR[..], &["--format", "json"]].concat()).exits(2).says(remark);
        assert_eq!(run.json()["states"][0]["outcome"], outcome);
    }
    aws.stop_intercepting();
    project.run(&REPAIR).exits(0);
}

#[test]
#[ignore = "needs the engines"]
fn the_history_is_used_around_unreadable_versions_and_again_after_a_fix() {
    let aws = Aws::start();
    let project = applied(&aws, Engine::Terraform, "other.tfstate");
    let sandbox = project.sandbox.with("AWS_ENDPOINT_URL", &aws.proxy.url);
    let upload = |text: String| {
        aws.call("s3", &format!("PUT {OBJECT}"), None, &text).header("x-amz-version-id").unwrap().to_owned()
    };
    let build_state = |serial, names: &[&str]| stamped(serial, "own", names.iter().map(|name| single(name)));
    let archived: Vec<_> = (1..=40).map(|serial| upload(build_state(serial, &["t.a"]))).collect();
    upload(build_state(41, &["t.a", "t.b"]));
    upload(build_state(40, &["t.a"]));
    upload(stamped(3, "foreign", [single("t.c")]));
    aws.intercept(move |request, pass| {
        if archived.iter().any(|version| request.line.contains(version)) {
            return Message::reply(403, "<Error><Code>InvalidObjectState</Code></Error>");
        }
        pass()
    });

    let check = ["check", "s3://states/app.tfstate", "--lock", "none"];
    let report = sandbox.report(&check);
    assert_eq!(lines(list(&report["findings"])), ["error lineage-changed -"]);
    assert_eq!(report["evidence"]["history"], "unreadable");
    let command = report["findings"][0]["repairs"][0]["command"].as_str().unwrap();
    let fixed = sandbox.shell(&format!("{command} --format json")).exits(1).json();
    assert_eq!(lines(list(&fixed["states"][0]["findings"])), ["error rolled-back -"]);
    assert_eq!(fixed["states"][0]["findings"], sandbox.report(&check)["findings"]);
}

fn build_terragrunt_unit(engine: Engine, files: &[(&str, &str)]) -> Project {
    let project = Project::new(engine, Sandbox::new().with("TG_TF_PATH", &engine.program()));
    std::os::unix::fs::symlink(tool("bin/terragrunt"), project.path("bin/terragrunt")).unwrap();
    for (name, text) in files {
        project.write(format!("unit/{name}"), text);
    }
    project
}

#[test]
#[ignore = "needs the engines"]
fn a_live_plan_has_terragrunts_null_inputs_at_their_own_precedence() {
    const CONFIGURATION: &str = r#"
variable "nulled" { default = "default" }
variable "overridden" { default = "default" }
resource "terraform_data" "a" { triggers_replace = [var.nulled, var.overridden] }
"#;
    for engine in CURRENT {
        let files = [
            ("main.tf", CONFIGURATION),
            ("terragrunt.hcl", "inputs = { nulled = null, overridden = null }"),
            ("site.auto.tfvars", "overridden = \"file\""),
        ];
        let project = build_terragrunt_unit(engine, &files);
        project.shell("cd unit && terragrunt apply -auto-approve").exits(0);
        project
            .run(&["check", "unit", "--live"])
            .exits(0)
            .says("0 to create, 0 to update, 0 to replace, 0 to destroy");
    }
}

#[test]
#[ignore = "needs the engines"]
fn terragrunt_does_not_initialize_a_kubernetes_backend() {
    let api_server = HttpBackend::start();
    let backend = format!(
        "terraform {{\n backend \"kubernetes\" {{\n secret_suffix = \"app\"\n host = \"{}\"\n }}\n}}",
        api_server.server.url
    );
    let project = build_terragrunt_unit(Engine::Terraform, &[("main.tf", &backend), ("terragrunt.hcl", "")]);
    project.run(&["check", "unit"]).exits(2).says("--through-engine");
}
