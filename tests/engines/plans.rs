//! Rules that read a plan, on plans that the engines make here and now.

use crate::engine::{CURRENT, Engine, Project};
use crate::support::{STATE, Sandbox, lines, list};

fn applied(engine: Engine, files: &[(&str, &str)]) -> Project {
    let project = Project::initialised(engine, files);
    project.tf("apply -auto-approve").exits(0);
    project
}

fn edit(project: &Project, file: &str, from: &str, to: &str) {
    project.write(file, project.text(file).replace(from, to));
}

const ROOT: &str = r#"
module "zone" {
  source   = "./zone"
  for_each = { "a.1" = ["x", "y", "z"], "b" = ["x", "y", "z", "w"] }
  names    = each.value
}
"#;

const ZONE: &str = r#"
variable "names" {}
resource "terraform_data" "node" {
  count            = length(var.names)
  triggers_replace = var.names[count.index]
}
resource "terraform_data" "dns" {
  count            = length(var.names)
  triggers_replace = terraform_data.node[count.index].id
}
"#;

#[test]
#[ignore = "needs the engines"]
fn an_insertion_inside_a_keyed_module_is_saved_by_the_printed_moves() {
    for engine in CURRENT {
        let project = applied(engine, &[("main.tf", ROOT), ("zone/main.tf", ZONE)]);
        edit(&project, "main.tf", r#"["x", "y", "z"]"#, r#"["x", "new", "y", "z"]"#);
        project.plan("").says("6 to add, 0 to change, 4 to destroy");
        // The saved plan, which the engine converts.
        let finding = project.report(&["check", "--plan", "saved.plan"])["findings"][0].clone();
        assert_eq!(finding["address"], "module.zone[\"a.1\"].terraform_data.node");
        assert!(finding["message"].as_str().unwrap().contains("avoids 4 replacements."));
        project.shell(finding["repairs"][0]["command"].as_str().unwrap()).says("Repaired.");
        project.tf("apply -auto-approve").exits(0).says("2 added, 0 changed, 0 destroyed");
        project.run(&["check"]).exits(0);
    }
}

#[test]
#[ignore = "needs the engines"]
fn the_printed_moved_blocks_give_the_same_plan_as_the_printed_moves() {
    for engine in CURRENT {
        let in_module = applied(engine, &[("main.tf", ROOT), ("zone/main.tf", ZONE)]);
        for (from, to) in [
            ("count            = length(var.names)", "for_each = toset(var.names)"),
            ("var.names[count.index]", "each.key"),
            ("count.index", "each.key"),
        ] {
            edit(&in_module, "zone/main.tf", from, to);
        }
        edit(&in_module, "main.tf", r#"["x", "y", "z"]"#, r#"["x", "z"]"#);
        for project in [Project::new(engine, Sandbox::of("broken/count-to-for-each-v4")), in_module] {
            const OUTCOME: &str = "0 to add, 0 to change, 2 to destroy";
            project.init().exits(0);
            project.plan("").hides(OUTCOME);
            let findings = project.findings();
            project.write(
                "moved.tf",
                findings
                    .iter()
                    .map(|finding| finding["advice"].as_str().unwrap().split_once('\n').unwrap().1)
                    .collect::<String>(),
            );
            project.plan("").says(OUTCOME);
            assert_eq!(lines(&project.findings()).iter().filter(|line| line.starts_with("error")).count(), 0);
            std::fs::remove_file(project.path("moved.tf")).unwrap();
            let moves = findings
                .iter()
                .flat_map(|finding| list(&finding["repairs"][0]["args"]))
                .map(|word| word.as_str().unwrap());
            project.report(&["fix"].into_iter().chain(moves).collect::<Vec<_>>());
            project.plan("").says(OUTCOME);
        }
    }
}

const FILES: &str = r#"
variable "names" {
  type    = list(string)
  default = ["a", "b"]
}
variable "content" { default = "one" }
variable "release" { default = "r1" }
variable "secret" {
  default   = "PLANTED-SECRET"
  sensitive = true
}
resource "local_file" "counted" {
  count    = length(var.names)
  filename = "remote/${var.names[count.index]}"
  content  = var.content
}
resource "local_file" "renamed" {
  filename = "remote/${var.secret}-${var.release}"
  content  = "fixed"
  lifecycle { create_before_destroy = true }
}
"#;

#[test]
#[ignore = "needs the engines"]
fn harmless_plans_pass_and_a_fatal_one_fails_without_its_secret() {
    for engine in CURRENT {
        let project = applied(engine, &[("main.tf", FILES)]);
        for change in [r#"-var 'names=["a","b","c"]'"#, "-var content=two", "-var release=r2", "-destroy"] {
            project.plan(change);
            assert_eq!(lines(&project.findings()), [""; 0], "{engine:?} {change}");
        }
        std::fs::remove_file(project.path("remote/b")).unwrap();
        project.plan("");
        assert_eq!(lines(&project.findings()), ["warning deleted-outside local_file.counted[1]"]);
        project.tf("apply saved.plan").exits(0);
        edit(&project, "main.tf", "\"fixed\"", "\"changed\"");
        project.plan("");
        assert_eq!(lines(&project.findings()), ["error create-then-delete local_file.renamed"]);
        project.run(&["check", "--plan", "plan.json", "--fail-on", "error"]).exits(1).hides("PLANTED");
        project.tf("apply -auto-approve").exits(0);
        assert!(!project.path("remote/PLANTED-SECRET-r1").exists(), "the finding was a false alarm");
    }
}

#[test]
#[ignore = "needs the engines"]
fn equal_values_make_a_shift_ambiguous() {
    let project = applied(
        Engine::Terraform,
        &[("main.tf", &ROOT.replace(r#""z", "w""#, r#""x", "y""#)), ("zone/main.tf", ZONE)],
    );
    edit(&project, "main.tf", r#"["x", "y", "x", "y"]"#, r#"["y", "x", "y"]"#);
    project.plan("");
    project.run(&["check", "--plan", "plan.json"]).exits(1).says("ambiguous").hides("--move '");
}

#[test]
#[ignore = "needs the engines"]
fn deleting_one_owner_of_a_shared_object_is_an_error() {
    let project = Project::new(Engine::Terraform, Sandbox::of("broken/one-object-two-names"));
    project.init().exits(0);
    project.plan("-refresh=false");
    assert_eq!(lines(&project.findings()), ["error shared-object local_file.almanac"]);
}

#[test]
#[ignore = "needs the engines"]
fn real_schemas_pass_a_healthy_state_and_catch_a_retyped_attribute() {
    for engine in CURRENT {
        let project = applied(
            engine,
            &[(
                "main.tf",
                &format!("{FILES}\nresource \"terraform_data\" \"d\" {{ input = [1, {{ a = true }}] }}"),
            )],
        );
        project.write("schemas.json", project.tf("providers schema -json").exits(0).out);
        assert_eq!(lines(&project.findings()), [""; 0]);
        project.run(&["fix", "--set-field", "local_file.renamed", "attributes.source", "[1, 2]"]).exits(0);
        project.tf("plan").exits(1);
        let findings = project.findings();
        assert_eq!(lines(&findings), ["error schema-mismatch local_file.renamed"]);
        project.apply(&findings[0]["repairs"][0]);
        project.tf("plan -detailed-exitcode").exits(0);
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_plan_with_imports_moves_and_drift_still_belongs_to_its_state() {
    const FILE: &str = "resource \"local_file\" \"f\" {\n count = 3\n filename = \"f${count.index}\"\n content = count.index\n}\n";
    for engine in CURRENT {
        let project =
            applied(engine, &[("main.tf", &format!("{FILE}resource \"terraform_data\" \"old\" {{}}"))]);
        project.shell("rm f0 f1 f2").exits(0);
        let import = |number| {
            format!(
                "import {{\n to = terraform_data.i{number}\n id = \"i{number}\"\n}}\nresource \"terraform_data\" \"i{number}\" {{}}\n"
            )
        };
        edit(&project, "main.tf", "\"old\"", "\"new\"");
        project.write(
            "more.tf",
            (0..9).map(import).collect::<String>()
                + "moved {\n from = terraform_data.old\n to = terraform_data.new\n}",
        );
        project.plan("").says("9 to import");
        project
            .run(&["check", "--plan", "plan.json", "--fail-on", "error"])
            .exits(0)
            .says("9 to import, 1 to move");
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_saved_plan_of_another_workspace_lineage_or_serial_is_refused() {
    for engine in CURRENT {
        let project = Project::with_configuration(engine, "resource \"terraform_data\" \"a\" {}");
        let check = |more: &[&str]| project.run(&[&["check", "--plan", "saved.plan"], more].concat());
        project.tf("workspace new trial").exits(0);
        project.plan("");
        check(&[]).exits(0);
        project.tf("workspace select default").exits(0);
        check(&[]).exits(2).says("made in the workspace \"trial\"");

        project.tf("apply -auto-approve").exits(0);
        project.plan("");
        check(&[]).exits(0);
        let lineage = project.state()["lineage"].as_str().unwrap().to_owned();
        project.write("copy.json", project.text(STATE).replace(&lineage, "other"));
        check(&["copy.json"]).exits(2).says("another lineage");
        project.tf("taint terraform_data.a").exits(0);
        check(&[]).exits(2).says("the plan is stale: it was made at serial");
        project.tf("apply saved.plan").exits(1).says("stale");
        project.shell("head -c 300 saved.plan > cut.plan").exits(0);
        project.run(&["check", "--plan", "cut.plan"]).exits(2).says("this saved plan is damaged");
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_refresh_or_a_destroy_belongs_to_a_state_whose_move_is_pending() {
    for engine in CURRENT {
        let project = applied(engine, &[("main.tf", "resource \"terraform_data\" \"old\" {}")]);
        edit(&project, "main.tf", "old", "new");
        project.write("moved.tf", "moved {\n from = terraform_data.old\n to = terraform_data.new\n}");
        for mode in ["-refresh-only", "-destroy"] {
            project.plan(mode);
            for plan in ["plan.json", "saved.plan"] {
                project.run(&["check", "--plan", plan]).exits(0);
            }
        }
    }
}
