//! Remote and encrypted states, through `state pull` and `state push`.

use std::time::Duration;

use crate::engine::{CURRENT, Engine, Project, SUPPORTED};
use crate::servers::{HttpBackend, Message, Server};
use crate::support::report::steps;
use crate::support::{STATE, Sandbox, strings};

pub const REPAIR: [&str; 5] = ["fix", "--forget-deposed", "null_resource.a", "--untaint", "null_resource.a"];

pub const RESOURCES: &str = r#"
variable "release" { default = "PLAIN-TEXT-2" }
variable "check" { default = "true" }
resource "null_resource" "a" {
  triggers = { release = "${var.release}" }
  provisioner "local-exec" { command = "${var.check}" }
  lifecycle { create_before_destroy = true }
}
"#;

/// While it has no instance, `fix` cannot rule out that `state pull` hides one.
pub const OPTIONAL_RESOURCE: &str = r#"
variable "more" { default = 0 }
resource "null_resource" "more" { count = "${var.more}" }
"#;

/// A project whose last apply failed, and left a tainted and a deposed object.
pub fn after_failed_apply(engine: Engine, settings: &str) -> Project {
    let project = Project::with_configuration(engine, &format!("terraform {{\n{settings}\n}}\n{RESOURCES}"));
    project.tf("apply -auto-approve -var release=PLAIN-TEXT-1").exits(0);
    project.tf("apply -auto-approve -var check=false").exits(1);
    project
}

/// Repairs with one command, and has the engine confirm it.
pub fn repair_and_plan(project: &Project, flags: &[&str]) -> serde_json::Value {
    project.run(&[&["check"], flags].concat()).exits(1).says("deposed-object").hides("PLANTED");
    let before = project.pulled();
    let report = project.report(&[&REPAIR, flags].concat());
    let after = project.pulled();
    assert_eq!(after["lineage"], before["lineage"]);
    assert!(report["new_serial"].as_u64() > before["serial"].as_u64(), "{report}");
    project.tf("plan -detailed-exitcode").exits(0);
    project.run(&[&["check"], flags].concat()).exits(0);
    report
}

#[test]
#[ignore = "needs the engines"]
fn a_deposed_object_leaves_an_http_backend_and_the_undo_brings_it_back() {
    for engine in SUPPORTED {
        let backend = HttpBackend::start();
        let project = after_failed_apply(engine, &backend.block());
        project.write(STATE, "a leftover");
        project.run(&["check"]).says("Only the engine's rendering");
        let report = repair_and_plan(&project, &[]);
        assert_eq!(
            report["new_serial"],
            serde_json::from_str::<serde_json::Value>(&backend.text()).unwrap()["serial"],
            "{engine:?}"
        );
        project.run(&[vec!["fix"], strings(&report["undo"])].concat()).exits(1).says("deposed-object");
        project.run(&["check", "--workspace", "other"]).exits(2).says("does not exist");
    }
}

#[test]
#[ignore = "needs the engines"]
fn an_apply_between_the_first_read_and_the_push_is_never_lost() {
    for engine in SUPPORTED {
        // Before the last pull, tfdoctor notices. After it, the engine refuses the serial.
        for (command, call, reason) in [("pull", 2, "has changed since it was read"), ("push", 1, "serial")] {
            let backend = HttpBackend::start();
            let project = after_failed_apply(engine, &backend.block());
            project.write("more.tf", OPTIONAL_RESOURCE);
            let program = engine.program();
            let apply = format!(
                "'{program}' apply -auto-approve -var more=1 -target=null_resource.more </dev/null >apply.log 2>&1"
            );
            let script = format!(
                "#!/bin/sh\necho \"$2\" >>calls\n[ \"$2 $(grep -c {command} calls)\" = '{command} {call}' ] && {apply}\nexec '{program}' \"$@\"\n"
            );
            project.write("racing.txt", script);
            project.shell("cp racing.txt racing && chmod +x racing").exits(0);
            project
                .run(&[&REPAIR[..], &["--accept-missing", "--engine", "./racing"]].concat())
                .exits(2)
                .says(reason);
            project.tf("state list").says("null_resource.more");
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_later_engine_never_converts_a_v3_state_and_0_11_never_empties_a_v4_one() {
    for (writer, other, reason) in [
        (Engine::V0_11, Engine::Terraform, "format v3"),
        (Engine::Terraform, Engine::V0_11, "a later engine wrote"),
    ] {
        let backend = HttpBackend::start();
        let project = Project::with_configuration(other, &format!("terraform {{\n{}\n}}", backend.block()));
        let written = after_failed_apply(writer, &backend.block());
        let stored = backend.text();
        project.run(&REPAIR).exits(2).says(reason);
        if writer == Engine::V0_11 {
            written
                .run(&[&REPAIR[..], &["--engine", &other.program()]].concat())
                .exits(2)
                .says("would convert");
        }
        assert_eq!(backend.text(), stored);
    }
}

pub const ENCRYPTION: &str = r#"
encryption {
  key_provider "pbkdf2" "k" {
    passphrase = var.passphrase
    iterations = 200000
  }
  method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
  state { method = method.aes_gcm.m }
}
}
variable "passphrase" {
  default = "example-passphrase-for-tests"
"#;

#[test]
#[ignore = "needs the engines"]
fn an_encrypted_state_is_repaired_and_nothing_is_written_in_the_clear() {
    let backend = HttpBackend::start();
    for block in [String::new(), backend.block()] {
        let project = after_failed_apply(Engine::Tofu, &(block.clone() + ENCRYPTION));
        let report = repair_and_plan(&project, &[]);
        let stored = if block.is_empty() { project.text(STATE) } else { backend.text() };
        assert!(
            stored.contains("encrypted_data")
                && project.text(report["backup"].as_str().unwrap()).contains("encrypted_data")
        );
        assert_eq!(project.shell("grep -rl PLAIN-TEXT .").out, "./main.tf\n");
        project.run(&[vec!["fix"], strings(&report["undo"])].concat()).exits(1).says("deposed-object");
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_passphrase_from_a_file_or_a_variable_seals_the_backup() {
    let backend = HttpBackend::start();
    let project = after_failed_apply(Engine::Tofu, &(backend.block() + ENCRYPTION));
    project.write("keys/start", "example-passphrase");
    let read = r#""${file("${path.module}/keys/start")}${var.end}""#;
    project.write("main.tf", project.text("main.tf").replace("var.passphrase", read) + "variable \"end\" {}");
    let variable = "end=-for-tests";
    let findings = project.report(&["check", "--var", variable])["findings"].clone();
    let repair = strings(&findings[0]["repairs"][0]["args"]);
    let report = project.report(&[&["fix", "--var", variable], &repair[..]].concat());
    assert!(project.text(report["backup"].as_str().unwrap()).contains("encrypted_data"));
}

#[test]
#[ignore = "needs the engines"]
fn errored_tfstate_is_compared_with_the_remote_state() {
    let backend = HttpBackend::start();
    let project = after_failed_apply(Engine::Terraform, &backend.block());
    let earlier = backend.text();
    project.write("more.tf", OPTIONAL_RESOURCE);
    project.tf("apply -auto-approve -var more=1").exits(0);
    project.write("errored.tfstate", backend.text());
    *backend.stored.lock().unwrap() = Some(earlier.into_bytes());
    let finding = project.findings().remove(0);
    assert_eq!(finding["rule"], "unsaved-snapshot");
    project.apply(&finding["repairs"][0]);
    project.tf("plan -detailed-exitcode -var more=1").exits(0);
    project.run(&["check"]).exits(0);
}

#[test]
#[ignore = "needs the engines"]
fn a_backend_that_fails_exits_2_with_the_cause_and_no_credential() {
    let backend = HttpBackend::start();
    let project = after_failed_apply(Engine::Terraform, &backend.block());
    *backend.stored.lock().unwrap() = Some(br#"{"version": 4, "seri"#.to_vec());
    project.run(&["check"]).exits(2).says("could not be parsed as JSON").says("download the raw file");

    let refusing = Server::start(|_| Message::reply(403, ""));
    let silent = Server::start(|_| {
        std::thread::sleep(Duration::from_secs(20));
        Message::reply(500, "")
    });
    for (server, cause) in [(&refusing, "auth"), (&silent, "did not finish within 5 s")] {
        let moved = Project::new(Engine::Terraform, Sandbox::new());
        let url = server.url.replace("//", "//user:PLANTED-IN-URL@");
        moved.write("main.tf", "terraform {\n backend \"http\" {}\n}");
        let empty = HttpBackend::start();
        moved.tf(&format!("init -reconfigure -backend-config=address={}/app", empty.server.url)).exits(0);
        moved.write(
            ".terraform/terraform.tfstate",
            moved.text(".terraform/terraform.tfstate").replace(&empty.server.url, &url),
        );
        moved.run(&["check", "--timeout", "5"]).exits(2).says(cause).hides("PLANTED");
    }
}

#[test]
#[ignore = "needs the engines"]
fn the_printed_command_undoes_the_push_of_a_foreign_state() {
    for engine in CURRENT {
        let (backend, other) = (HttpBackend::start(), HttpBackend::start());
        let project = after_failed_apply(engine, &backend.block());
        let own = project.pulled();
        project.write("good.tfstate", backend.text());
        after_failed_apply(engine, &other.block());
        *backend.stored.lock().unwrap() = Some(other.text().into_bytes());

        let lineage = own["lineage"].as_str().unwrap();
        let refused = project
            .run(&["fix", "--adopt", "good.tfstate", "--accept-lineage", lineage])
            .exits(2)
            .hides("import");
        assert_eq!(backend.text(), other.text());
        project.shell(&steps(&refused.out)[0].commands[0]).exits(0);
        let now = project.pulled();
        assert_eq!((&now["lineage"], &now["resources"]), (&own["lineage"], &own["resources"]), "{engine:?}");
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_resource_that_the_pull_leaves_out_is_not_erased() {
    let backend = HttpBackend::start();
    let project = after_failed_apply(Engine::Terraform, &backend.block());
    project.write("db.tf", "resource \"terraform_data\" \"db\" {}");
    project.tf("apply -auto-approve -target=terraform_data.db").exits(0);
    let damaged = backend.text().replace(r#"provider[\"terraform.io/builtin/terraform\"]"#, "not a provider");
    *backend.stored.lock().unwrap() = Some(damaged.clone().into_bytes());
    project.run(&REPAIR).exits(2).says("may have terraform_data.db").says("--accept-missing");
    assert_eq!(backend.text(), damaged);
    project.run(&[&REPAIR[..], &["--accept-missing"]].concat()).exits(0);
}

#[test]
#[ignore = "needs the engines"]
fn a_push_that_times_out_releases_its_lock_and_says_what_is_known() {
    let backend = HttpBackend::start();
    let project = after_failed_apply(Engine::Terraform, &backend.block());
    *backend.write_delay.lock().unwrap() = Duration::from_secs(12);
    let run =
        project.run(&[&REPAIR[..], &["--timeout", "10", "--format", "json"]].concat()).hides("reachable");
    let report = &run.json()["states"][0];
    assert!(report["outcome"] == "written" && report["backup"].is_string(), "{report}");
    project.tf("plan -detailed-exitcode").exits(0);
}
