//! The examples of the manual that need an engine. Each test causes an incident, and then does only
//! what the page says.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::aws::{Aws, forbidden};
use crate::engine::{Engine, Project, wait_until};
use crate::servers::HttpBackend;
use crate::support::{STATE, Sandbox};
use crate::transcript::{Reader, page, section};

const INCIDENTS: &str = "docs/incidents.md";

/// A file stands in for an object whose name is its identity.
const CONFIG_FILE: &str = r#"resource "local_file" "config" {
  filename = "app.conf"
  content  = "port = 80"

  provisioner "local-exec" {
    command = "./health-check"
  }

  lifecycle {
    create_before_destroy = true
  }
}
"#;

const SERVICE: &str = r#"resource "random_password" "database" {
  length = 16
}

resource "random_uuid" "tenant" {}
"#;

fn applied(files: &[(&str, &str)]) -> Project {
    let project = Project::initialised(Engine::Terraform, files);
    // One object at a time, so that a local state's serial is always the same.
    project.tf("apply -auto-approve -parallelism=1").exits(0);
    project
}

fn with_backend(block: &str) -> String {
    format!("terraform {{\n{block}\n}}\n")
}

/// Locked by a file alone, since the engine warns of DynamoDB at the start of every run.
fn in_bucket(aws: &Aws) -> String {
    with_backend(&aws.backend(Engine::Terraform, "").replace("dynamodb_table = \"locks\"", ""))
}

fn recover(project: &Project, incident: &str) {
    let last = Reader::new(project).follow_all(&section(INCIDENTS, incident));
    assert!(last.contains("No changes. Your infrastructure matches the configuration."), "{last}");
    project.run(&["check"]).exits(0);
}

#[test]
#[ignore = "needs the engines"]
fn a_killed_runner() {
    let aws = Aws::start();
    let sandbox =
        Sandbox::new().with("AWS_ENDPOINT_URL", &aws.proxy.url).with("TF_STATE_PERSIST_INTERVAL", "3600");
    let project = Project::new(Engine::Terraform, sandbox);
    project.write("main.tf", "resource \"aws_vpc\" \"main\" {\n  cidr_block = \"10.0.0.0/16\"\n}\n");
    project.write(
        "provider.tf",
        "provider \"aws\" {\n  region = \"us-east-1\"\n  skip_metadata_api_check = true\n}\n",
    );
    project.write("backend.tf", in_bucket(&aws));
    project.init_with_aws();

    // The runner dies while the state is on its way to the bucket.
    let (is_storing, is_killed) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let (storing, killed) = (is_storing.clone(), is_killed.clone());
    aws.intercept(move |request, pass| {
        if request.line.split('?').next() != Some("PUT /states/app.tfstate") {
            return pass();
        }
        storing.store(true, Ordering::SeqCst);
        wait_until("the apply is killed", || killed.load(Ordering::SeqCst));
        forbidden()
    });
    project.kill_apply("", |log| log.contains("Creation complete") && is_storing.load(Ordering::SeqCst));
    is_killed.store(true, Ordering::SeqCst);
    aws.stop_intercepting();
    project.shell("mv run.log apply.log").exits(0);

    recover(&project, "A killed runner");
    let vpcs = aws.call("ec2", "POST /", None, "Version=2016-11-15&Action=DescribeVpcs").body;
    assert_eq!(String::from_utf8(vpcs).unwrap().matches("<isDefault>false").count(), 1);
}

#[test]
#[ignore = "needs the engines"]
fn a_deposed_twin() {
    let project = Project::with_configuration(Engine::Terraform, CONFIG_FILE);
    // It passes only once.
    project.write_program("health-check", "mkdir checked 2>/dev/null");
    project.tf("apply -auto-approve").exits(0);
    recover(&project, "A deposed twin");
    assert_eq!(project.text("app.conf"), "port = 80");
}

#[test]
#[ignore = "needs the engines"]
fn a_renamed_module() {
    let call = |name: &str| format!("module \"{name}\" {{\n  source = \"./service\"\n}}\n");
    let project = applied(&[("main.tf", &call("shop")), ("service/main.tf", SERVICE)]);
    let objects = |project: &Project| project.objects().join("\n");
    let before = objects(&project);
    project.write("main.tf", call("store"));
    project.init().exits(0);
    recover(&project, "A renamed module");
    assert_eq!(objects(&project), before.replace("module.shop", "module.store"));
}

#[test]
#[ignore = "needs the engines"]
fn a_wrong_push() {
    let aws = Aws::start();
    let backend = in_bucket(&aws);
    let production = applied(&[("main.tf", SERVICE), ("backend.tf", &backend)]);
    let staging = applied(&[("main.tf", "resource \"random_pet\" \"preview\" {}\n")]);
    let before = production.pulled();
    production.write("staging.json", staging.read(STATE));
    // Locks within one second do not tell who wrote what.
    std::thread::sleep(std::time::Duration::from_secs(1));
    production.tf("state push -force staging.json").exits(0);
    recover(&production, "A wrong push");
    let after = production.pulled();
    assert_eq!((&after["lineage"], &after["resources"]), (&before["lineage"], &before["resources"]));
}

#[test]
#[ignore = "needs the engines"]
fn a_corrupt_file() {
    let project = applied(&[("main.tf", SERVICE)]);
    project.write("outputs.tf", "output \"tenant\" {\n  value = random_uuid.tenant.id\n}\n");
    project.tf("apply -auto-approve").exits(0);
    let (before, whole) = (project.objects(), project.read(STATE));
    project.write(STATE, &whole[..600]);
    recover(&project, "A corrupt file");
    assert_eq!(project.objects(), before);
}

#[test]
#[ignore = "needs the engines"]
fn the_example_of_a_rehearsal() {
    let project = applied(&[("main.tf", SERVICE)]);
    let before = project.read(STATE);
    Reader::new(&project).follow_all(&page("docs/live.md"));
    assert_eq!(project.read(STATE), before);
}

#[test]
#[ignore = "needs the engines"]
fn the_example_of_a_remote_state() {
    let backend = HttpBackend::start();
    let project = applied(&[("main.tf", SERVICE), ("backend.tf", &with_backend(&backend.block()))]);
    project.tf("taint random_password.database").exits(0);
    Reader::new(&project).follow_all(&page("docs/backends.md"));
    project.tf("plan -detailed-exitcode").exits(0);
}
