//! `fix --live` refuses the plausible repairs that do harm, and takes the cures.

use rexpect::session::spawn_command;

use crate::engine::{Engine, Project, RECENT};
use crate::incidents::{run_replay, stage};
use crate::servers::Moto;
use crate::support::report::steps;
use crate::support::{BINARY, STATE};

fn staged(fixture: &str, engine: Engine) -> (Project, Option<Moto>) {
    let (project, moto) = stage(&format!("broken/{fixture}"), engine);
    project.path("world.sh").exists().then(|| run_replay(&project, "world.sh").exits(0));
    (project, moto)
}

/// Refused as edits and as a whole state, with and without `--dry-run`.
fn refuses(project: &Project, edits: &str, reason: &str) {
    project
        .shell(&format!("rm -f tried.json; tfdoctor fix --ignore duplicate-id {edits} --output tried.json"));
    let before = (project.read(STATE), project.files());
    for request in [&format!("--ignore duplicate-id {edits} --dry-run"), "--adopt tried.json"] {
        if request.contains("--adopt") || !reason.contains("duplicate-id") {
            project
                .shell(&format!("tfdoctor fix --live {request}"))
                .exits(2)
                .says(reason)
                .says("was not written");
        }
    }
    assert_eq!((project.read(STATE), project.files()), before);
}

#[test]
#[ignore = "needs the engines"]
fn half_a_cure_for_a_deposed_twin_is_refused() {
    for engine in RECENT.into_iter().chain([Engine::V0_11]) {
        let (project, _) =
            staged(if engine == Engine::V0_11 { "deposed-same-id-v3" } else { "deposed-same-id-v4" }, engine);
        let findings = project.findings();
        let key = |rule: &str| {
            findings.iter().find(|finding| finding["rule"] == rule).unwrap()["deposed_key"].as_str().unwrap()
        };
        let [twin, older] = ["duplicate-id", "deposed-object"]
            .map(|rule| format!("--forget-deposed 'local_file.group#{}'", key(rule)));
        refuses(&project, "--untaint local_file.group", "(duplicate-id:");
        refuses(
            &project,
            &format!("--untaint local_file.group {twin} {older}"),
            "still exists, and nothing would then track",
        );
        // 0.11's plan does not show which comes first, the create or the delete.
        if engine != Engine::V0_11 {
            refuses(&project, &twin, "only a part of the repair");
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn moves_that_replace_healthy_objects_are_refused() {
    for engine in RECENT {
        let (project, _) = staged("count-shift-v4", engine);
        let moves = [(2, 1), (3, 2), (1, 3)]
            .map(|(from, to)| format!("--move 'terraform_data.node[{from}]' 'terraform_data.node[{to}]'"));
        refuses(
            &project,
            &moves.join(" "),
            "it does not save terraform_data.dns[2] and terraform_data.dns[3]",
        );
        refuses(&project, "--move 'terraform_data.node[0]' terraform_data.typo", "which it now leaves alone");
        refuses(&project, "--forget 'terraform_data.dns[0]'", "create terraform_data.dns[0] again");
        refuses(
            &project,
            "--set-field 'terraform_data.dns[0]' schema_version 9",
            "the repaired state cannot be planned",
        );
        project
            .run(&["fix", "--live", "--taint", "terraform_data.node[0]"])
            .says("before: 4 to replace, 2 to destroy; after: 6 to replace");
    }
}

#[test]
#[ignore = "needs the engines"]
fn the_harmful_repairs_of_0_11_are_refused() {
    for (fixture, edits, reason) in [
        (
            "count-gap-output-v3",
            "--renumber null_resource.node",
            "destroy or replace null_resource.dns[1] and",
        ),
        ("count-gap-output-v3", "--forget 'null_resource.dns[2]'", "create null_resource.dns[2] again"),
        ("dangling-reference-v3", "--forget local_file.host", "create local_file.host again"),
        ("deposed-already-gone-v3", "--forget aws_iam_role.ecs", "destroy or replace null_resource.rollout"),
        (
            "failed-count-member-v3",
            "--forget 'local_file.node[0]' --renumber local_file.node",
            "which the repair moves",
        ),
    ] {
        refuses(&staged(fixture, Engine::V0_11).0, edits, reason);
    }
}

#[test]
#[ignore = "needs the engines"]
fn each_cure_is_accepted() {
    for fixture in crate::incidents::incidents() {
        let fixture = fixture.trim_start_matches("broken/");
        for engine in if fixture.ends_with("v3") { &[Engine::V0_11][..] } else { &RECENT } {
            let (project, _moto) = staged(fixture, *engine);
            let offered = steps(&project.run(&["check", "--live", "--verbose"]).out);
            let cure = offered
                .iter()
                .flat_map(|step| &step.commands)
                .find(|command| command.starts_with("tfdoctor fix"));
            let cure = cure.unwrap_or_else(|| panic!("{fixture} on {engine:?}: {offered:#?}"));
            project.shell(cure).says("Repaired.").says("The plan before:");
            run_replay(&project, "outcome.sh").exits(0);
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_repair_is_rehearsed_before_the_question_whether_to_write_it() {
    let (project, _) = staged("deposed-same-id-v4", Engine::Terraform);
    let mut command = project.command(BINARY);
    command.args(["fix", "--interactive", "--live"]).env("NO_COLOR", "1");
    let mut session = spawn_command(command, Some(120_000)).unwrap();
    session.exp_string("? for help: ").unwrap();
    session.send_line("1").unwrap();
    let review = session.exp_string("Write this?").unwrap();
    assert!(review.contains("before: 1 to replace, 2 to destroy; after: 1 to destroy."), "{review}");
    session.send_line("y").unwrap();
    assert!(session.exp_eof().unwrap().contains("Repaired."));
}
