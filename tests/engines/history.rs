//! Incidents that only the versions in a bucket show, and the way back from each.

use serde_json::Value;

use crate::aws::{Aws, OBJECT};
use crate::engine::{CURRENT, Engine, Project, SUPPORTED, tool};
use crate::support::report::steps;
use crate::support::{lines, list, strings};

const RESOURCES: &str = r#"
variable "release" { default = "0" }
variable "workers" { default = 1 }
resource "null_resource" "database" {}
resource "null_resource" "worker" { count = "${var.workers}" }
resource "null_resource" "app" {
  triggers = { release = "${var.release}" }
}
"#;

pub fn configuration(aws: &Aws, engine: Engine, key: &str) -> String {
    format!("terraform {{\n{}\n}}\n{RESOURCES}", aws.backend(engine, "").replace("app.tfstate", key))
}

pub fn applied(aws: &Aws, engine: Engine, key: &str) -> Project {
    let project = Project::with_configuration(engine, &configuration(aws, engine, key));
    project.tf("apply -auto-approve").exits(0);
    project
}

/// Runs the first command that `check` prints under a heading.
pub fn follow(project: &Project, args: &[&str], heading: &str) {
    let report = project.run(&[&["check"], args].concat()).exits(1);
    let step = steps(&report.out)
        .into_iter()
        .find(|step| step.heading.starts_with(heading) && !step.commands.is_empty());
    project.shell(&step.unwrap_or_else(|| panic!("{}", report.out)).commands[0]).exits(0);
}

fn assert_quiet(project: &Project, variables: &str) {
    assert_eq!(lines(&project.findings()), [""; 0], "{:?}", project.engine);
    project.tf(&format!("plan -detailed-exitcode {variables}")).exits(0);
}

fn versions(project: &Project, args: &[&str]) -> Vec<Value> {
    list(&project.run(&[&["history", "--format", "json"], args].concat()).exits(0).json()["versions"])
        .to_vec()
}

#[test]
#[ignore = "needs the engines"]
fn a_foreign_push_is_undone_and_then_refused_again() {
    for engine in SUPPORTED {
        let aws = Aws::start();
        let (production, staging) = (applied(&aws, engine, "app.tfstate"), applied(&aws, engine, "staging"));
        // The provider of 0.11 gives both the same ids, as a cloud does whose ids are names.
        staging.write(
            "main.tf",
            staging
                .text("main.tf")
                .replace("\"database\" {}", "\"database\" { triggers = { size = \"small\" } }"),
        );
        staging.tf("apply -auto-approve -var release=9").exits(0);
        production.write("staging.json", staging.tf("state pull").out);
        let own = production.pulled();
        for _ in 0..2 {
            production.tf("state push -force staging.json").exits(0);
            assert!(
                strings(&versions(&production, &[])[0]["breaks"]).contains(&"lineage-changed"),
                "{engine:?}"
            );
            follow(&production, &[], "error[lineage-changed]");
            assert_eq!(production.pulled()["lineage"], own["lineage"]);
            assert_quiet(&production, "");
            production.tf("state push staging.json").exits(1).says("lineage");
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_rollback_is_undone_and_stays_so_when_the_object_is_destroyed_later() {
    for engine in SUPPORTED {
        let aws = Aws::start();
        let project = applied(&aws, engine, "app.tfstate");
        let old = aws.object();
        project.write("old.json", &old);
        project.tf("apply -auto-approve -var workers=2").exits(0);
        let ways: [&dyn Fn(); 3] =
            [&|| drop(project.tf("state push -force old.json").exits(0)), &|| aws.overwrite(&old), &|| {
                aws.upload(&old)
            }];
        // 0.11 gives whatever is pushed the next serial, so nothing falls.
        for roll_back in &ways[usize::from(engine == Engine::V0_11)..] {
            roll_back();
            project.run(&["check"]).says("null_resource.worker[1]").hides("empty-state");
            follow(&project, &[], "error[rolled-back]");
            assert_quiet(&project, "-var workers=2");
        }
        project.tf("apply -auto-approve").exits(0);
        assert_quiet(&project, "");
    }
}

#[test]
#[ignore = "needs the engines"]
fn what_was_applied_on_top_of_a_rollback_is_kept() {
    let aws = Aws::start();
    let project = applied(&aws, Engine::Terraform, "app.tfstate");
    let old = aws.object();
    project.tf("apply -auto-approve -var workers=2").exits(0);
    aws.upload(&old);
    project.tf("apply -auto-approve -var release=2").exits(0);
    follow(&project, &[], "error[rolled-back]");
    assert_quiet(&project, "-var workers=2 -var release=2");
}

#[test]
#[ignore = "needs the engines"]
fn a_doubled_record_is_no_rollback_and_a_rollback_that_was_meant_holds_up_no_repair() {
    let aws = Aws::start();
    let project = applied(&aws, Engine::Terraform, "app.tfstate");
    let mut edited = project.pulled();
    let records = edited["resources"].as_array_mut().unwrap();
    records.push(records[0].clone());

    aws.upload(&edited.to_string());
    project.run(&["check"]).hides("rolled-back");
    follow(&project, &[], "error[duplicate-address]");
    assert_quiet(&project, "");

    project.tf("apply -auto-approve -var workers=2").exits(0);
    aws.upload(&edited.to_string());
    project.run(&["check"]).says("error[rolled-back]").says("Settle rolled-back first");
    follow(&project, &["--ignore", "rolled-back"], "error[duplicate-address]");
    project.tf("plan -detailed-exitcode").exits(0);
}

#[test]
#[ignore = "needs the engines"]
fn a_deleted_state_is_brought_back_with_or_without_its_digest() {
    for engine in SUPPORTED {
        let aws = Aws::start();
        let project = applied(&aws, engine, "app.tfstate");
        let own = project.pulled();
        for keeps_digest in [true, false] {
            aws.call("s3", &format!("DELETE {OBJECT}"), None, "");
            (!keeps_digest).then(|| aws.clear_digest());
            assert_eq!(versions(&project, &[])[0]["breaks"][0], "deleted");
            follow(&project, &[], "error[deleted-state]");
            assert_eq!(project.pulled()["lineage"], own["lineage"]);
            assert_quiet(&project, "");
        }
        aws.call("s3", &format!("DELETE {OBJECT}"), None, "");
        aws.clear_digest();
        project.tf("apply -auto-approve").exits(0);
        project.run(&["check"]).exits(1).says("The state was deleted, and a new one took its place");
    }
}

#[test]
#[ignore = "needs the engines"]
fn the_version_that_has_the_recorded_digest_is_offered_first() {
    let aws = Aws::start();
    let project = applied(&aws, Engine::Terraform, "app.tfstate");
    let mut edited: Value = serde_json::from_str(&aws.object()).unwrap();
    edited["serial"] = 50.into();
    edited["resources"][0]["instances"][0]["status"] = "tainted".into();
    aws.overwrite(&edited.to_string());
    project
        .run(&["check"])
        .says(&format!("The digest is that of {}", versions(&project, &[])[1]["name"].as_str().unwrap()));
    follow(&project, &[], "error[digest-mismatch]");
    assert_quiet(&project, "");
}

#[test]
#[ignore = "needs the engines"]
fn a_state_rm_thirty_versions_back_is_found_and_fifty_applies_cost_one_header() {
    let aws = Aws::start();
    let project = applied(&aws, Engine::Terraform, "app.tfstate");
    let apply = |release: usize, flags: &str| {
        project.tf(&format!("apply -auto-approve -var release={release} {flags}")).exits(0)
    };
    (1..=20).for_each(|release| drop(apply(release, "")));
    let database = project.pulled()["resources"][1].clone();
    project.tf("state rm null_resource.database").exits(0);
    (21..=50).for_each(|release| drop(apply(release, "-target=null_resource.app")));

    assert_eq!(versions(&project, &[]).len(), 20);
    let life = versions(&project, &["--address", "null_resource.database"]);
    assert_eq!(
        life.iter().map(|line| strings(&line["changes"][0]["kinds"])).collect::<Vec<_>>(),
        [["removed"], ["added"]]
    );
    project
        .run(&["history", "--address", "null_resource.database"])
        .says(database["instances"][0]["attributes"]["id"].as_str().unwrap());
    follow(&project, &[], "warning[dropped-object]");
    assert_eq!(project.pulled()["resources"][1], database);

    let requests = aws.record(|| {
        drop(project.run(&["check"]).exits(0).says("The state is sound").says("the recent versions"))
    });
    let of_versions: Vec<_> = requests.iter().filter(|request| request.line.contains("versionId=")).collect();
    assert!(of_versions.len() == 1 && of_versions[0].header("range").is_some(), "{}", of_versions.len());
    assert_quiet(&project, "-var release=50");
}

#[test]
#[ignore = "needs the engines"]
fn destroys_and_migrations_raise_no_error_or_warning() {
    for engine in SUPPORTED {
        let aws = Aws::start();
        let project = Project::with_configuration(engine, RESOURCES);
        let plugins = tool(if engine == Engine::V0_11 { "plugins-0.11" } else { "plugins" });
        let quiet_after = |command: &str| {
            project.tf(command).exits(0);
            project.run(&["check"]).exits(0);
        };
        let migrate_to = |key: &str| {
            project.write("main.tf", configuration(&aws, engine, key));
            quiet_after(&format!("init -force-copy -plugin-dir={plugins}"));
        };
        quiet_after("apply -auto-approve");
        migrate_to("app.tfstate");
        migrate_to("other.tfstate");
        quiet_after("apply -auto-approve -var release=1");
        migrate_to("app.tfstate");
        // Only a lock file tells a destroy of one object from a `state rm`.
        if engine != Engine::V0_11 {
            std::thread::sleep(std::time::Duration::from_secs(1));
            quiet_after("destroy -auto-approve -target=null_resource.database");
        }
        quiet_after("destroy -auto-approve");
        quiet_after("apply -auto-approve -target=null_resource.app");
        for command in [
            "workspace new short",
            "apply -auto-approve",
            "destroy -auto-approve",
            "workspace select default",
            "workspace delete short",
            "workspace new short",
        ] {
            quiet_after(command);
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn every_name_in_a_history_works_in_every_command() {
    for engine in CURRENT {
        let aws = Aws::start();
        let mut project = applied(&aws, engine, "app.tfstate");
        project.sandbox = project.sandbox.with("AWS_ENDPOINT_URL", &aws.proxy.url);
        project.tf("workspace new blue").exits(0);
        project.tf("apply -auto-approve").exits(0);
        project.tf("apply -auto-approve -var release=1").exits(0);
        project.tf("workspace select default").exits(0);
        project.tf("apply -auto-approve -var release=1").exits(0);
        let absolute = project.path("");
        let url = ["s3://states/app.tfstate", "--lock", "file,dynamodb:locks"];
        for source in [&["."][..], &[absolute.to_str().unwrap(), "--workspace", "blue"], &url] {
            let (name, run) = (versions(&project, source)[1]["name"].clone(), |args: &[&str]| {
                project.run(&[args, source].concat())
            });
            let name = name.as_str().unwrap();
            project.run(&["check", name]).exits(0).says("3 objects");
            project.run(&["graph", name]).exits(0);
            project.run(&["fix", name]).exits(2).says("cannot be repaired in place");
            run(&["diff", name]).exits(1).says("null_resource.app");
            run(&["diff", &name[name.find("s3-version:").unwrap()..]]).exits(1).says("null_resource.app");
            run(&[
                "fix",
                "--dry-run",
                "--forget",
                "null_resource.app",
                "--restore",
                name,
                "null_resource.app",
            ])
            .exits(1)
            .says("Not written yet");
            run(&["fix", "--adopt", name]).exits(0);
            run(&["diff", name]).exits(0);
            assert_eq!(versions(&project, source)[0]["command"], "tfdoctor fix");
        }
        project.tf("plan -detailed-exitcode -var release=1").exits(0);
    }
}

#[test]
#[ignore = "needs the engines"]
fn an_encrypted_state_has_a_history_too() {
    let aws = Aws::start();
    let method = "key_provider \"pbkdf2\" \"k\" { passphrase = \"PLANTED-long-enough-passphrase\" }\nmethod \"aes_gcm\" \"m\" { keys = key_provider.pbkdf2.k }";
    let encryption =
        format!("terraform {{\nencryption {{\n{method}\nstate {{ method = method.aes_gcm.m }}\n}}\n}}\n");
    for backend in [configuration(&aws, Engine::Tofu, "app.tfstate"), RESOURCES.to_owned()] {
        let project = Project::with_configuration(Engine::Tofu, &(backend.clone() + &encryption));
        project.tf("apply -auto-approve").exits(0);
        project.tf("apply -auto-approve -var workers=2").exits(0);
        project.run(&["history"]).exits(0).says("added null_resource.worker[1]");
        project
            .run(&["check", versions(&project, &[])[1]["name"].as_str().unwrap()])
            .exits(0)
            .says("3 objects");
        project.tf("state rm null_resource.database").exits(0);
        follow(&project, &[], "warning[dropped-object]");
        assert_quiet(&project, "-var workers=2");
    }
    assert!(aws.object().contains("encrypted_data"));
}

#[test]
#[ignore = "needs the engines"]
fn a_copy_of_what_tfdoctor_wrote_elsewhere_is_no_choice_of_tfdoctors() {
    let aws = Aws::start();
    let (production, staging) =
        (applied(&aws, Engine::Terraform, "app.tfstate"), applied(&aws, Engine::Terraform, "staging"));
    staging.run(&["fix", "--set-field", ".", "mark", "1"]).exits(0);
    let copy = format!(
        "curl -sf -X PUT -H 'x-amz-copy-source: /states/staging' --aws-sigv4 aws:amz:us-east-1:s3 -u a:b {}{OBJECT}",
        aws.proxy.url
    );
    production.shell(&copy).exits(0);
    assert!(aws.call("s3", &format!("GET {OBJECT}"), None, "").header("x-amz-meta-written-by").is_some());
    follow(&production, &[], "error[lineage-changed]");
    assert_quiet(&production, "");
}
