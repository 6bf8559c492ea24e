//! What exists is told from what is gone, and one step is recommended.

use serde_json::Value;

use crate::engine::{Engine, Project, RECENT};
use crate::incidents::{run_replay, stage};
use crate::support::report::steps;
use crate::support::{STATE, list, pretty};

const FILES: &str = r#"
variable "release" { default = "2" }
variable "check" { default = "true" }
resource "local_file" "app" {
  count    = 2
  filename = "remote/${count.index}-${var.release}"
  content  = "${count.index}-${var.release}"
  lifecycle { create_before_destroy = true }
}
resource "null_resource" "rollout" {
  triggers = { files = "${join(",", local_file.app.*.id)}" }
  provisioner "local-exec" { command = "${var.check}" }
  lifecycle { create_before_destroy = true }
}
"#;

/// Two deposed files in a module, of which the first is gone.
fn with_deposed_files(engine: Engine) -> Project {
    let root = "variable \"release\" { default = \"2\" }\nvariable \"check\" { default = \"true\" }\n\
        module \"m\" {\nsource = \"./m\"\nrelease = \"${var.release}\"\ncheck = \"${var.check}\"\n}";
    let project =
        Project::initialised(engine, &[("main.tf", root), ("m/main.tf", FILES), ("remote/.keep", "")]);
    project.tf("apply -auto-approve -var release=1").exits(0);
    project.tf("apply -auto-approve -var check=false").exits(1);
    std::fs::remove_file(project.path("remote/0-1")).unwrap();
    project
}

/// `exists` for each deposed object, by address.
pub fn deposed(report: &Value) -> Vec<(&str, Option<bool>)> {
    let findings = list(&report["findings"]).iter().filter(|finding| finding["rule"] == "deposed-object");
    findings.map(|finding| (finding["address"].as_str().unwrap(), finding["exists"].as_bool())).collect()
}

const TOLD_APART: [(&str, Option<bool>); 3] = [
    ("module.m.local_file.app[0]", Some(false)),
    ("module.m.local_file.app[1]", Some(true)),
    ("module.m.null_resource.rollout", None),
];

#[test]
#[ignore = "needs the engines"]
fn a_deposed_object_that_is_gone_and_one_that_lives_are_told_apart() {
    for engine in RECENT.into_iter().chain([Engine::V0_11, Engine::V0_12]) {
        let project = with_deposed_files(engine);
        assert!(deposed(&project.report(&["check"])).iter().all(|(_, exists)| exists.is_none()));
        let report = project.report(&["check", "--live"]);
        assert_eq!(
            (deposed(&report), &report["evidence"]["live"]),
            (TOLD_APART.to_vec(), &"used".into()),
            "{engine:?}"
        );
        assert!(project.report(&["fix", "--live"])["new_serial"].is_null());

        let offered = steps(&project.run(&["check", "--live"]).out);
        let of =
            |address: &str| offered.iter().filter(|step| step.heading.contains(address)).collect::<Vec<_>>();
        let ([forget], [_]) = (&*of("app[0]"), &*of("app[1]")) else { panic!("{engine:?}: {offered:#?}") };
        assert!(forget.text.starts_with("Do this:"), "{forget:?}");
        project.shell(&forget.commands[0]).says("Repaired.");
        project.tf("apply -auto-approve").exits(0);
        assert_eq!(project.shell("ls remote").out, "0-2\n1-2\n");
        project.run(&["check", "--live"]).exits(0);
    }
}

#[test]
#[ignore = "needs the engines"]
fn on_0_11_an_apply_is_recommended_only_if_its_plan_destroys_no_healthy_object() {
    let project = with_deposed_files(Engine::V0_11);
    project.write("more.tf", "resource \"null_resource\" \"other\" {}");
    project.tf("apply -auto-approve -target=null_resource.other").exits(0);
    let check = || project.run(&["check", "--live", "--ignore", "tainted-object", "--format", "json"]).out;
    assert!(!check().contains("destroys nothing that you need"));
    project.write("more.tf", "");
    assert!(check().contains("destroys nothing that you need"));
}

#[test]
#[ignore = "needs the engines"]
fn objects_are_probed_where_the_plan_fails_before_it_gets_to_them() {
    for engine in RECENT {
        let project = with_deposed_files(engine);
        // The module waits for a data source that fails, and a pending move fails any targeted plan.
        let moved =
            "resource \"null_resource\" \"b\" {}\nmoved {\nfrom = null_resource.a\nto = null_resource.b\n}\n";
        project.write("more.tf", "resource \"null_resource\" \"a\" {}");
        project.tf("apply -auto-approve -target=null_resource.a").exits(0);
        project.write(
            "main.tf",
            project.text("main.tf").replace("source =", "depends_on = [data.local_file.absent]\nsource ="),
        );
        for more in ["resource \"null_resource\" \"a\" {}\n", moved] {
            project.write(
                "more.tf",
                format!("{more}data \"local_file\" \"absent\" {{ filename = \"absent\" }}"),
            );
            let report = project.report(&["check", "--live"]);
            assert_eq!(deposed(&report), TOLD_APART, "{engine:?}");
            project.run(&["check", "--live", "--fail-on", "error"]).exits(1).says("data.local_file.absent");
        }
    }
}

/// The benchmark has the times.
#[test]
#[ignore = "needs the engines"]
fn one_plan_answers_for_any_number_of_suspects() {
    for engine in RECENT {
        let project = Project::with_configuration(engine, &FILES.replace("count    = 2", "count = 200"));
        project.tf("apply -auto-approve -var release=1").exits(0);
        project.tf("apply -auto-approve -var check=false").exits(1);
        project.shell("rm remote/?-1").exits(0);
        let run = project.run(&["check", "--live", "--debug", "--format", "json"]).exits(1);
        let answers = deposed(&run.json()["states"][0])
            .into_iter()
            .filter_map(|(_, exists)| exists)
            .collect::<Vec<_>>();
        assert_eq!((answers.len(), answers.iter().filter(|exists| !**exists).count()), (200, 10));
        let mut commands: Vec<_> =
            run.err.split("running `").skip(1).filter_map(|line| line.split(' ').nth(1)).collect();
        commands.sort();
        assert_eq!(commands, ["plan", "providers", "show"], "{engine:?}");
    }
}

#[test]
#[ignore = "needs the engines"]
fn without_a_control_nothing_is_gone() {
    for engine in RECENT.into_iter().chain([Engine::V0_11]) {
        let project = with_deposed_files(engine);
        project.shell("rm remote/*").exits(0);
        let report = project.report(&["check", "--live"]);
        assert!(list(&report["findings"]).iter().all(|finding| finding["exists"].is_null()), "{report:#}");
        project.run(&["check", "--live"]).says("found nothing else in its place either");
    }
}

#[test]
#[ignore = "needs the engines"]
fn the_deposed_role_that_failed_every_apply_is_cured_with_no_guess() {
    let (project, _moto) = stage("broken/deposed-already-gone-v3", Engine::V0_11);
    run_replay(&project, "world.sh").exits(0);
    let offered = steps(&project.run(&["check", "--live"]).exits(1).out);
    let [step] = &*offered else { panic!("{offered:#?}") };
    assert!(step.text.starts_with("Do this:"));
    project.shell(&step.commands[0]).exits(0).says("before: 1 to destroy; after: no changes");
    run_replay(&project, "outcome.sh").exits(0);
}

#[test]
#[ignore = "needs the engines"]
fn a_plan_that_fails_is_told_once_with_its_cause() {
    for engine in RECENT {
        let (project, _) = stage("broken/dangling-reference-v4", engine);
        let run = project
            .run(&["check", "--live", "--fail-on", "error"])
            .exits(1)
            .says("Invalid for_each argument");
        let offered = steps(&run.out);
        assert!(offered.iter().all(|step| step.heading.contains("dangling-dependency")), "{}", run.out);
        project.shell(&offered[0].commands[0]).exits(0).says("before: fails; after: no changes");
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_record_that_the_provider_cannot_read_spoils_no_other_answer() {
    for engine in RECENT {
        let project = with_deposed_files(engine);
        let mut state = project.state();
        let mut newer = state["resources"][0].clone();
        (newer["name"], newer["instances"][0]["schema_version"]) = ("newer".into(), 9.into());
        newer["instances"].as_array_mut().unwrap().truncate(1);
        newer["instances"][0]["attributes"]["id"] = "other".into();
        state["resources"].as_array_mut().unwrap().push(newer);
        project.write(STATE, pretty(&state));
        let report = project.report(&["check", "--live"]);
        assert_eq!(deposed(&report), TOLD_APART, "{engine:?}");
        assert!(list(&report["findings"]).iter().any(|finding| finding["rule"] == "schema-mismatch"));
    }
}
