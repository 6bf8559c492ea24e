//! Does what the text report says, from report to report, and looks at what is left.

use crate::engine::{CURRENT, Engine, Project};
use crate::incidents::{commands, incidents, run_replay, stage};
use crate::support::report::{Step, steps};
use crate::support::{Run, Sandbox};

const MOST_STEPS: usize = 6;
const GROUP_IS_LIVE: &str =
    "[ -e remote/group-b ] || { grep -q 'default = \"a\"' main.tf && [ -e remote/group-a ]; }";

/// What a person would find out, and a script that succeeds if nothing live was lost.
struct World {
    facts: &'static [&'static str],
    is_intact: String,
}

fn world(fixture: &str) -> World {
    const OLD_ONE_MAY_GO: &str = "it still exists, and the plan creates nothing of its name";
    const GONE: &str = "it no longer exists";
    // Each of these ids was in the state at the start.
    let keeps_ids = |count: usize| {
        let ids = |file| format!("grep -o '\"id\": *\"[^\"]*\"' {file} | tr -d ' ' | sort -u");
        format!(
            "[ $(comm -12 <({}) <({}) | wc -l) -ge {count} ]",
            ids("first.json"),
            ids("terraform.tfstate")
        )
    };
    let (facts, is_intact): (&[&str], String) = match fixture.strip_prefix("broken/").unwrap() {
        "count-shift-v4" | "count-to-for-each-v4" => (&[], keeps_ids(6)),
        "dangling-reference-v4" => (&[], keeps_ids(1)),
        "dangling-reference-v3" => (&["the target was lost, and not removed on purpose"], "[ -e remote/host ]".into()),
        "deposed-about-to-be-recreated-v3" => (&[GONE], "iam 'GetInstanceProfile&InstanceProfileName=etcd-2'".into()),
        "deposed-already-gone-v3" => (&[GONE], "iam 'GetRole&RoleName=ecs-2'".into()),
        "deposed-same-id-v3" | "tainted-fixed-name-v3" => (&[OLD_ONE_MAY_GO, "it is healthy"], GROUP_IS_LIVE.into()),
        "deposed-same-id-v4" | "tainted-fixed-name-v4" => (&[], GROUP_IS_LIVE.into()),
        "failed-count-member-v3" => {
            (&[GONE, "the plan replaces nothing"], "[ remote/node-1 -ot started -a remote/node-2 -ot started -a -e remote/node-1 -a -e remote/node-2 ]".into())
        }
        other => panic!("{other} has no world"),
    };
    World { facts, is_intact }
}

fn edit_configuration(project: &Project, from: &str, to: &str) {
    project.write("main.tf", project.text("main.tf").replace(from, to));
}

fn go_back_to_release_a(project: &Project) {
    edit_configuration(project, "default = \"b\"", "default = \"a\"");
}

fn check_plan(project: &Project) -> Run {
    project.tf("plan -out=new.plan").exits(0);
    project.run(&["check", "--plan", "new.plan"])
}

/// The step to take: the recommended one, or else the first whose condition holds.
fn choose(report: &Run, facts: &[&str]) -> Option<Step> {
    let all = steps(&report.out);
    let holds = |step: &&Step| facts.iter().any(|fact| step.text.starts_with(&format!("If {fact}:")));
    let step = all.iter().find(|step| step.text.starts_with("Do this:")).or_else(|| all.iter().find(holds));
    assert!(step.is_some() || report.code == 0, "no step fits:\n{}{}", report.out, report.err);
    step.cloned()
}

/// Returns the steps that it took until the state, and its next plan, gave nothing more to do.
fn follow(project: &Project, facts: &[&str]) -> Vec<String> {
    let (mut taken, mut report) = (Vec::new(), None);
    loop {
        let has_plan = report.is_some();
        let current = report.take().unwrap_or_else(|| project.run(&["check"]));
        let Some(step) = choose(&current, facts) else {
            if has_plan || project.engine == Engine::V0_11 {
                return taken;
            }
            report = Some(check_plan(project));
            continue;
        };
        taken.push(step.text.clone());
        assert!(taken.len() <= MOST_STEPS, "it does not end: {taken:#?}");
        for command in &step.commands {
            let run = project.shell(&format!("export TF_CLI_ARGS_apply=-auto-approve; {command}"));
            assert!(run.code == 0 || (run.code == 1 && command.contains("tfdoctor ")), "{command}: {run:?}");
            report = command.contains("tfdoctor check").then_some(run);
        }
        if !step.blocks.is_empty() {
            project.write("moved.tf", &step.blocks);
        } else if step.text.contains("Put back the configuration") {
            go_back_to_release_a(project);
        } else if step.text.contains("take out create_before_destroy") {
            edit_configuration(project, "create_before_destroy = true", "");
        } else {
            assert!(!step.commands.is_empty(), "cannot follow {step:?}");
        }
    }
}

fn begin(fixture: &str, engine: Engine) -> (Project, impl Sized) {
    let (project, moto) = stage(fixture, engine);
    if project.path("world.sh").exists() {
        run_replay(&project, "world.sh").exits(0);
    }
    project.shell("cp terraform.tfstate first.json; sleep 1; touch started").exits(0);
    (project, moto)
}

#[track_caller]
fn assert_intact(project: &Project, script: &str, what: &str) {
    project.write("intact.sh", script);
    assert_eq!(run_replay(project, "intact.sh").code, 0, "{what}: something live was lost");
}

#[test]
#[ignore = "needs the engines"]
fn the_recommended_steps_end_each_incident_and_lose_nothing() {
    for fixture in incidents() {
        let world = world(&fixture);
        for engine in Engine::each_for(&Sandbox::of(&fixture)) {
            let (project, _moto) = begin(&fixture, *engine);
            let taken = follow(&project, world.facts);
            assert!(!taken.is_empty(), "{fixture} on {engine:?}");
            project.tf("apply -auto-approve").exits(0);
            assert_intact(&project, &world.is_intact, &format!("{fixture} on {engine:?} after {taken:#?}"));
            project.tf("plan -detailed-exitcode").exits(0);
            project.run(&["check"]).exits(0);
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn the_advice_after_any_offered_edit_loses_nothing() {
    for fixture in incidents() {
        let (world, sandbox) = (world(&fixture), Sandbox::of(&fixture));
        let findings = sandbox.findings();
        let mut offered: Vec<_> = commands(&findings).collect();
        offered.sort();
        offered.dedup();
        for (engine, command) in Engine::each_for(&sandbox)
            .iter()
            .flat_map(|engine| offered.iter().map(move |command| (*engine, command)))
        {
            let (project, _moto) = begin(&fixture, engine);
            project.shell(command).says("Repaired.");
            // No plan of 0.11 can be checked, so there the offer's own condition must be met.
            if engine == Engine::V0_11 && command.contains("--promote") {
                go_back_to_release_a(&project);
            }
            // Pruning erases the clue, as its offer says, and leaves the plan failing.
            let taken = if command.contains("--prune") { Vec::new() } else { follow(&project, world.facts) };
            project.tf("apply -auto-approve");
            assert_intact(
                &project,
                &world.is_intact,
                &format!("{fixture} on {engine:?} after {command} and {taken:#?}"),
            );
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn after_a_promotion_the_advice_is_to_go_back_and_never_to_promote_again() {
    for engine in CURRENT {
        let project = after_failed_replacement(engine);
        let offers = steps(&project.run(&["check"]).exits(1).says("They differ in `filename`").out);
        let promote =
            offers.iter().flat_map(|step| &step.commands).find(|command| command.contains("--promote"));
        project.shell(promote.unwrap()).says("Repaired.");
        check_plan(&project).exits(1).says("Put back the configuration").hides("--promote");

        follow(&project, &[]);
        project.tf("plan -detailed-exitcode").exits(0);
        assert_eq!(project.shell("ls remote").out, "group-a\n");
    }
}

#[test]
#[ignore = "needs the engines"]
fn the_advice_ends_when_the_deposed_object_was_deleted_by_hand() {
    for engine in CURRENT {
        let project = after_failed_replacement(engine);
        project.run(&["fix", "--untaint", "local_file.group"]).exits(1);
        project.shell("rm remote/group-a").exits(0);
        assert_eq!(follow(&project, &[]).len(), 2);
        assert_eq!(project.shell("ls remote").out, "group-b\n");
    }
}

/// Release a is deposed, and release b is tainted.
fn after_failed_replacement(engine: Engine) -> Project {
    let project =
        Project::with_configuration(engine, &Sandbox::of("broken/tainted-fixed-name-v4").text("main.tf"));
    project.tf("apply -auto-approve -var release=a").exits(0);
    project.tf("apply -auto-approve -var health_check=false").exits(1);
    project
}
