//! The step that the gate recommends, taken on real engines.

use crate::engine::{CURRENT, Engine, Project};
use crate::support::report::steps;
use crate::support::{Run, Sandbox, lines};

const NO_CHANGES: &str = "0 to add, 0 to change, 0 to destroy";

fn changed(engine: Engine, before: &str, after: &str) -> Project {
    let project = Project::with_configuration(engine, before);
    project.tf("apply -auto-approve").exits(0);
    project.write("main.tf", after);
    project.init().exits(0);
    project
}

fn gate(project: &Project, flags: &str) -> Run {
    project.plan(flags);
    project.run(&["check", "--plan", "saved.plan", "--fail-on", "error"])
}

/// Takes the first recommended step of a report, and has the gate judge the next plan.
fn follow(project: &Project, report: &Run) -> Run {
    let all = steps(&report.out);
    let step = all.iter().find(|step| step.text.starts_with("Do this:")).unwrap();
    project.write("moved.tf", &step.blocks);
    step.commands.iter().for_each(|command| _ = project.shell(command).says("Repaired."));
    project.init().exits(0);
    gate(project, "").exits(0)
}

#[test]
#[ignore = "needs the engines"]
fn each_of_these_refactors_is_one_error_and_its_blocks_destroy_nothing() {
    let secrets = |a: &str, b: &str| {
        format!(
            "resource \"random_password\" \"{a}\" {{ length = 9 }}\nresource \"random_password\" \"{b}\" {{ length = 9 }}\n\
             resource \"terraform_data\" \"user\" {{\n input = random_password.{a}.result\n triggers_replace = random_password.{b}.result\n}}"
        )
    };
    let buckets = |repetition: &str, key: &str, name: &str| {
        format!(
            "locals {{ teams = [\"red\", \"blue\"] }}\nresource \"random_id\" \"suffix\" {{\n {repetition}\n byte_length = 4\n}}\n\
             resource \"terraform_data\" \"bucket\" {{\n {repetition}\n triggers_replace = \"${{{name}}}-${{random_id.suffix[{key}].hex}}\"\n}}"
        )
    };
    let retyped = |type_name: &str, argument: &str| {
        format!(
            "resource \"{type_name}\" \"a\" {{\n count = 2\n {argument} = {{ n = \"n${{count.index}}\" }}\n}}"
        )
    };
    for engine in CURRENT {
        for (before, after, errors) in [
            (secrets("north", "south"), secrets("second", "first"), 2),
            (
                buckets("count = 2", "count.index", "local.teams[count.index]"),
                buckets("for_each = toset(local.teams)", "each.key", "each.key"),
                1,
            ),
            (retyped("null_resource", "triggers"), retyped("terraform_data", "triggers_replace"), 1),
        ] {
            let project = changed(engine, &before, &after);
            gate(&project, "").exits(1).says(&format!("{errors} error"));
            project.shell("tfdoctor check --plan saved.plan --format hcl >> moved.tf").exits(1);
            project.tf("fmt -check moved.tf").exits(0);
            project.plan("").says(NO_CHANGES);
            project.run(&["check", "--plan", "saved.plan"]).exits(0);
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn the_recommended_step_of_each_fixture_leaves_a_plan_that_destroys_nothing() {
    for fixture in [
        "call-renamed",
        "move-blocked",
        "imported-and-deleted",
        "import-forces-replacement",
        "provider-in-old-namespace",
        "data-source-of-retired-provider",
    ] {
        let project = Project::new(Engine::Terraform, Sandbox::of(&format!("broken/{fixture}")));
        assert_eq!(project.init().code, i32::from(fixture == "provider-in-old-namespace"), "{fixture}");
        let report = project.run(&[&["check"], &project.evidence()[..]].concat());
        follow(&project, &report).says("0 to replace, 0 to destroy");
    }
}

#[test]
#[ignore = "needs the engines"]
fn two_calls_that_trade_names_trade_their_secrets_too() {
    const SHOP: &str = "variable \"name\" {}\nresource \"random_id\" \"token\" { byte_length = 4 }\n\
        resource \"local_file\" \"page\" {\n filename = var.name\n content = random_id.token.hex\n}";
    let calls = |a: &str, b: &str| {
        [("a", a), ("b", b)]
            .map(|(call, name)| {
                format!("module \"{call}\" {{\n source = \"./shop\"\n name = \"{name}\"\n}}\n")
            })
            .concat()
    };
    let project =
        Project::initialised(Engine::Terraform, &[("main.tf", &calls("x", "y")), ("shop/main.tf", SHOP)]);
    project.tf("apply -auto-approve").exits(0);
    project.write("main.tf", calls("y", "x"));
    follow(&project, &gate(&project, "").exits(1).says("1 error"))
        .says("0 to create, 0 to update, 0 to replace, 0 to destroy");
}

#[test]
#[ignore = "needs the engines"]
fn a_replacement_of_data_passes_only_on_request() {
    let database =
        |zone: &str| format!("resource \"terraform_data\" \"db\" {{ triggers_replace = \"{zone}\" }}");
    for engine in CURRENT {
        let project = changed(engine, &database("a"), &database("b"));
        project.write("tfdoctor.toml", "holds-data = [\"terraform_data\"]");
        gate(&project, "").exits(1).says("because of `triggers_replace`");
        gate(&project, "-replace=terraform_data.db").exits(0).says("replaces it on request");
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_removed_block_is_taken_at_its_word() {
    for engine in CURRENT {
        let project = changed(engine, "resource \"random_pet\" \"a\" {}", "resource \"random_pet\" \"b\" {}");
        gate(&project, "").exits(1);
        project.write("removed.tf", "removed {\n from = random_pet.a\n lifecycle { destroy = true }\n}");
        gate(&project, "").exits(0).says("1 to destroy");
    }
}

#[test]
#[ignore = "needs the engines"]
fn opentofu_cannot_plan_without_the_provider_instance_that_is_reported() {
    for (fixture, code) in
        [("broken/provider-instance-removed", 1), ("healthy/missing-provider-instance-added", 0)]
    {
        let project = Project::new(Engine::Tofu, Sandbox::of(fixture));
        project.init().exits(0);
        assert_eq!((project.tf("plan").code, lines(&project.findings()).len()), (code, code as usize));
    }
}
