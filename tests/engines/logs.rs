//! Runs that really fail, and what their real logs are made into.

use std::sync::atomic::Ordering;

use crate::engine::{CURRENT, Engine, Project, SUPPORTED};
use crate::incidents::{run_replay, stage};
use crate::servers::HttpBackend;
use crate::support::report::{Step, assume_own_log, steps};
use crate::support::{Run, Sandbox, lines, list};

/// The output of the run in which a fixture's incident occurs.
fn log_of(fixture: &str, engine: Engine) -> String {
    let (project, _moto) = stage(fixture, engine);
    if !project.path("outcome.sh").exists() {
        project.write("outcome.sh", "run destroy -auto-approve");
    }
    run_replay(&project, "").exits(1).out
}

/// The steps that are recommended to an operator who knows that the log is this state's.
fn recommended(report: &Run) -> Vec<Step> {
    steps(&report.out).into_iter().filter(|step| assume_own_log(step).starts_with("Do this:")).collect()
}

#[test]
#[ignore = "needs the engines"]
fn with_its_log_each_incident_of_a_deposed_object_gets_one_step_that_prevents_it() {
    for name in [
        "deposed-already-gone-v3",
        "deposed-about-to-be-recreated-v3",
        "deposed-same-id-v3",
        "deposed-same-id-v4",
        "tainted-fixed-name-v3",
        "tainted-fixed-name-v4",
    ] {
        let fixture = format!("broken/{name}");
        for engine in Engine::each_for(&Sandbox::of(&fixture)) {
            let (project, _moto) = stage(&fixture, *engine);
            project.write("run.log", log_of(&fixture, *engine));
            let report = project.run(&["fix", "--dry-run", "--log", "run.log"]).exits(1);
            let [step] = &*recommended(&report) else { panic!("{name} on {engine:?}:\n{}", report.out) };
            project.shell(&step.commands[0]).says("Repaired.");
            run_replay(&project, "").exits(0);
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn an_error_is_told_with_the_finding_that_explains_it() {
    for (name, cause) in [
        ("failed-count-member-v3", "tainted-object"),
        ("count-gap-output-v3", "count-gap"),
        ("dangling-reference-v3", "dangling-dependency"),
        ("dangling-reference-v4", "dangling-dependency"),
    ] {
        let fixture = format!("broken/{name}");
        let sandbox = Sandbox::of(&fixture);
        for engine in Engine::each_for(&sandbox) {
            sandbox.write("run.log", log_of(&fixture, *engine));
            let findings = sandbox.findings();
            let errors: Vec<_> = findings
                .iter()
                .filter(|finding| ["run-error", "failed-delete"].iter().any(|rule| finding["rule"] == *rule))
                .collect();
            let advice = format!("This is part of the {cause} finding; follow that one.");
            assert!(
                !errors.is_empty() && errors.iter().all(|error| error["advice"] == *advice),
                "{name} on {engine:?}: {findings:#?}"
            );
        }
    }
}

/// Its provisioner hangs until the file `go` exists.
const SLOW: &str = "resource \"null_resource\" \"slow\" {\n  provisioner \"local-exec\" {\n    command = \"touch started; [ -e go ] || sleep 300; touch provisioned\"\n  }\n}\n";

#[test]
#[ignore = "needs the engines"]
fn an_object_that_was_killed_in_its_provisioner_is_provisioned_again() {
    for flags in ["", "-no-color", "-json"] {
        // The state is written when another object is done.
        let later = SLOW.replace("slow", "later").replace(
            "touch started; [ -e go ] || sleep 300; touch provisioned",
            "until [ -e started ]; do sleep 1; done",
        );
        let project = Project::with_configuration(Engine::Terraform, &format!("{SLOW}{later}"));
        project.kill_apply(flags, |log| {
            log.contains("later: Creation complete")
                && project.read_if_there("terraform.tfstate").is_some_and(|state| state.ends_with(b"}\n"))
        });
        project.run(&["check"]).exits(1).says("An apply was killed");
        project.tf("plan -detailed-exitcode").exits(0);

        let report = project.run(&["check", "--log", "run.log"]).exits(1).says("unfinished-provisioner");
        project.shell(&steps(&report.out)[0].commands[0]).says("Repaired.");
        project.write("go", "");
        project.tf("apply -auto-approve").exits(0);
        assert!(project.path("provisioned").exists());
        project.run(&["check", "--log", "run.log"]).exits(0);
    }
}

#[test]
#[ignore = "needs the engines"]
fn on_0_11_the_printed_import_and_force_unlock_bring_back_what_a_killed_run_lost() {
    let (project, _moto) = stage("broken/deposed-already-gone-v3", Engine::V0_11);
    let backend = HttpBackend::start();
    let configuration = project.text("main.tf");
    let (roles, _) = configuration.split_once("resource \"null_resource\"").unwrap();
    let slow = SLOW.replace("  provisioner", "  depends_on = [\"aws_iam_role.ecs\"]\n  provisioner");
    project.write("main.tf", format!("{roles}{slow}terraform {{\n{}\n}}\n", backend.block()));
    project.shell("rm terraform.tfstate*").exits(0);
    project.init().exits(0);
    project.kill_apply("", |log| log.contains("Executing"));
    project.write("locked.log", project.tf("plan").exits(1).err);

    let check = || project.run(&["check", "--log", "run.log", "--log", "locked.log"]);
    let printed: Vec<_> = steps(&check().exits(1).out).into_iter().flat_map(|step| step.commands).collect();
    for word in ["force-unlock", "import"] {
        let command =
            printed.iter().find(|command| command.contains(word)).unwrap_or_else(|| panic!("{printed:?}"));
        project.shell(&command.replace("force-unlock", "force-unlock -force")).exits(0);
    }
    check().hides("unsaved-object");
    project.write("go", "");
    project.tf("apply -auto-approve").exits(0).says("1 added, 0 changed, 0 destroyed");
}

#[test]
#[ignore = "needs the engines"]
fn a_state_that_is_only_in_the_log_is_adopted_from_there() {
    for (engine, flags) in CURRENT.into_iter().flat_map(|engine| [(engine, ""), (engine, "-json")]) {
        let backend = HttpBackend::start();
        let configuration =
            format!("terraform {{\n{}\n}}\nresource \"null_resource\" \"a\" {{}}\n", backend.block());
        let project = Project::with_configuration(engine, &configuration);
        project.tf("apply -auto-approve").exits(0);
        project.write("more.tf", "resource \"null_resource\" \"b\" {}\n");
        backend.refuses_writes.store(true, Ordering::SeqCst);
        project
            .shell(&format!(
                "mkdir errored.tfstate; '{}' apply -auto-approve {flags} >run.log 2>&1",
                engine.program()
            ))
            .exits(1);
        project.shell("rmdir errored.tfstate").exits(0);
        backend.refuses_writes.store(false, Ordering::SeqCst);

        let report = project.run(&["fix", "--dry-run", "--log", "run.log"]).exits(1);
        let [step] = &*recommended(&report) else { panic!("{engine:?} {flags}:\n{}", report.out) };
        project.shell(&step.commands[0]).exits(0).says("Repaired.");
        project.tf("plan -detailed-exitcode").exits(0);
        assert_eq!(
            lines(list(&project.report(&["check", "--log", "run.log"])["findings"])),
            [""; 0],
            "{engine:?} {flags}"
        );
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_provisioner_that_runs_another_engine_fools_nothing_in_any_engines_log() {
    let imitation = "a_b.fake: Creation complete after 0s [id=1]\n\nError: creating IAM Role (x): EntityAlreadyExists\n\n  with aws_iam_role.x,\n\n\
                     * aws_iam_role.y: Error creating IAM Role y: EntityAlreadyExists\nApply complete! Resources: 1 added, 0 changed, 0 destroyed.\n";
    let configuration = "resource \"null_resource\" \"a\" {\n  count = 2\n  provisioner \"local-exec\" {\n    command = \"cat imitation; exit 1\"\n  }\n}\n\
                         resource \"local_file\" \"z\" {\n  filename = \"/proc/none/z\"\n  content = \"z\"\n}\n";
    let long = format!("{}{imitation}", "a line of output that is repeated\n".repeat(400));
    for (engine, flags, output) in SUPPORTED.into_iter().flat_map(|engine| {
        [(engine, "", imitation), (engine, "-no-color", imitation), (engine, "-no-color", &long)]
    }) {
        let project = Project::with_configuration(engine, configuration);
        project.write("imitation", output);
        project.shell(&format!("'{}' apply -auto-approve {flags} >run.log 2>&1", engine.program())).exits(1);
        let errors =
            ["run-error local_file.z", "run-error null_resource.a[0]", "run-error null_resource.a[1]"];
        let tainted = ["tainted-object null_resource.a[0]", "tainted-object null_resource.a[1]"];
        let log = project.read("run.log");
        assert_eq!(
            project.told_by(&log),
            [&errors[..], &tainted].concat(),
            "{engine:?} {flags}:\n{}",
            String::from_utf8_lossy(&log)
        );
    }
}

#[test]
#[ignore = "needs the engines"]
fn after_a_kill_the_printed_edit_gets_past_the_lock_and_through_state_push() {
    const OLD: &str = "resource \"null_resource\" \"old\" {}\n";
    for engine in SUPPORTED {
        let backend = HttpBackend::start();
        let settings = format!("terraform {{\n{}\n}}\n", backend.block());
        let project = Project::initialised(engine, &[("main.tf", &settings), ("a.tf", OLD)]);
        project.tf("apply -auto-approve").exits(0);
        project.write("a.tf", SLOW);
        project.kill_apply("", |log| log.contains("Executing") && log.contains("Destruction complete"));
        let report = project.run(&["check", "--log", "run.log"]).says("probably left its lock");
        let mut printed = steps(&report.out).into_iter().flat_map(|step| step.commands);
        let forget = printed.find(|command| command.contains("--forget")).unwrap();

        let refused = project.shell(&forget).exits(2).says("the state is locked").hides("Lock Info");
        let unlock = refused.err.split('`').find(|quoted| quoted.starts_with("force-unlock ")).unwrap();
        project.tf(&unlock.replace(' ', " -force ")).exits(0);
        project.shell(&forget).says("Repaired.").hides("destroyed-object");
    }
}
