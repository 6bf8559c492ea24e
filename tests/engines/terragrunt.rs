//! Trees of Terragrunt units.

use crate::aws::Aws;
use crate::engine::{CURRENT, Engine, Project, tool};
use crate::history::follow;
use crate::remote::{OPTIONAL_RESOURCE, REPAIR, RESOURCES};
use crate::servers::HttpBackend;
use crate::support::{Run, Sandbox, lines, list};

const INCLUDE: &str = "include \"root\" {\n path = find_in_parent_folders(\"root.hcl\")\n}\n";
const SOURCE: &str = "terraform {\n source = \"${get_parent_terragrunt_dir()}/modules//app\"\n}\n";
const ENCRYPTION: &str = r#"key_provider "pbkdf2" "k" { passphrase = "PLANTED-long-enough-passphrase" }
method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
state { method = method.aes_gcm.m }"#;

/// A tree whose root file generates this backend, and has hooks that print.
fn tree(engine: Engine, backend: &str) -> Project {
    let tree = Project::new(
        engine,
        Sandbox::new().with("TF_CLI_ARGS_init", &format!("-plugin-dir={}", tool("plugins"))),
    );
    std::os::unix::fs::symlink(tool("bin/terragrunt"), tree.path("bin/terragrunt")).unwrap();
    let hook = |kind: &str| {
        format!(
            "{kind}_hook \"{kind}\" {{\n commands = [\"state\", \"workspace\", \"show\"]\n execute = [\"printf\", \"hello {{\"]\n}}\n"
        )
    };
    let generated = format!(
        "generate \"backend\" {{\n path = \"backend.tf\"\n if_exists = \"overwrite\"\n contents = <<E\nterraform {{\n{backend}\n}}\nE\n}}"
    );
    tree.write("root.hcl", format!("terraform {{\n{}{}}}\n{generated}\n", hook("before"), hook("after")));
    tree.write("modules/app/main.tf", RESOURCES);
    tree
}

fn in_s3(aws: &Aws, engine: Engine) -> Project {
    tree(engine, &aws.backend(engine, "").replace("app.tfstate", "${path_relative_to_include()}.tfstate"))
}

impl Project {
    fn terragrunt(&self, unit: &str, args: &str) -> Run {
        self.shell(&format!("cd {unit} && terragrunt run -- {args}"))
    }

    /// Leaves a tainted and a deposed object.
    fn fail_an_apply(&self, unit: &str) {
        self.terragrunt(unit, "apply -auto-approve -var release=PLAIN-TEXT-1").exits(0);
        self.terragrunt(unit, "apply -auto-approve -var check=false").exits(1);
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_tree_is_checked_whole_or_names_what_it_could_not_check() {
    let aws = Aws::start();
    let tree = in_s3(&aws, Engine::Tofu);
    let in_environment = format!(
        "extra_arguments \"key\" {{\n commands = [\"init\", \"apply\", \"plan\", \"state\"]\n env_vars = {{ TF_ENCRYPTION = <<E\n{ENCRYPTION}\nE\n}}\n}}\n source ="
    );
    let in_block = format!(
        "generate \"key\" {{\n path = \"key.tf\"\n if_exists = \"overwrite\"\n contents = <<E\nterraform {{\nencryption {{\n{ENCRYPTION}\n}}\n}}\nE\n}}\n"
    );
    for (unit, text) in [
        ("fresh", SOURCE.to_owned()),
        ("own-files", String::new()),
        ("sealed-by-block", SOURCE.to_owned() + &in_block),
        ("sealed-by-environment", SOURCE.replace("source =", &in_environment)),
        ("stack/.terragrunt-stack/web", SOURCE.to_owned()),
    ] {
        tree.write(format!("live/{unit}/terragrunt.hcl"), INCLUDE.to_owned() + &text);
        tree.write("live/own-files/main.tf", RESOURCES);
        tree.fail_an_apply(&format!("live/{unit}"));
    }
    tree.terragrunt("live/own-files", "workspace new blue").exits(0);
    tree.terragrunt("live/own-files", "apply -auto-approve").exits(0);
    std::fs::remove_dir_all(tree.path("live/fresh/.terragrunt-cache")).unwrap();
    tree.write("live/terragrunt.hcl", "inputs = {}");
    tree.write("modules/old/main.tf", "terraform {\n backend \"s3\" {}\n}");

    let check = |code| {
        let report =
            tree.run(&["check", "--recursive", "--format", "json"]).exits(code).hides("PLANTED").json();
        let told = list(&report["states"]).iter().map(|state| {
            let worst = if state["error"].is_null() {
                lines(list(&state["findings"])).into_iter().next()
            } else {
                Some("failed".to_owned())
            };
            let is_direct = !state["remarks"].to_string().contains("state pull");
            format!("{} {} {is_direct} {}", state["source"], state["workspace"], worst.unwrap_or_default())
                .replace('"', "")
        });
        told.collect::<Vec<_>>()
    };
    let whole = [
        "./live/fresh default true warning deposed-object null_resource.a",
        "./live/own-files default true warning deposed-object null_resource.a",
        "./live/own-files blue true ",
        "./live/sealed-by-block default false warning deposed-object null_resource.a",
        "./live/sealed-by-environment default false warning deposed-object null_resource.a",
        "./live/stack/.terragrunt-stack/web default true warning deposed-object null_resource.a",
    ];
    assert_eq!(check(1).iter().map(|line| line.split('#').next().unwrap()).collect::<Vec<_>>(), whole);

    for unit in ["live/sealed-by-block", "live/sealed-by-environment"] {
        let report = tree.report(&[&REPAIR[..], &[unit]].concat());
        assert!(tree.text(report["backup"].as_str().unwrap()).contains("encrypted_data"), "{report}");
        tree.terragrunt(unit, "plan -detailed-exitcode").exits(0);
    }
    tree.write("live/broken/terragrunt.hcl", INCLUDE.to_owned() + &SOURCE.replace("//app", "//none"));
    tree.write("live/ungenerated/terragrunt.stack.hcl", "");
    let failed: Vec<_> = check(2).into_iter().filter(|line| line.ends_with("failed")).collect();
    assert_eq!(failed, ["live/broken null true failed", "live/ungenerated null true failed"]);
}

#[test]
#[ignore = "needs the engines"]
fn a_unit_has_its_selected_workspace_its_history_and_its_relative_plan() {
    for engine in CURRENT {
        let aws = Aws::start();
        let tree = in_s3(&aws, engine);
        tree.write("unit/terragrunt.hcl", INCLUDE.to_owned() + SOURCE);
        tree.terragrunt("unit", "workspace new prod").exits(0);
        tree.fail_an_apply("unit");
        let report = tree.report(&[&REPAIR[..], &["unit"]].concat());
        assert_eq!(
            [&report["workspace"], &report["location"]],
            ["prod", "s3://states/env:/prod/unit.tfstate"]
        );
        assert!(report["backup"].as_str().unwrap().starts_with("unit/prod.remote.tfstate"), "{report}");

        tree.write("modules/app/more.tf", OPTIONAL_RESOURCE);
        tree.terragrunt("unit", "apply -auto-approve -var more=1").exits(0);
        std::thread::sleep(std::time::Duration::from_secs(1));
        tree.terragrunt("unit", "state rm null_resource.more").exits(0);
        tree.terragrunt("unit", "plan -var more=1 -out=saved.plan").exits(0);
        tree.shell("cd unit && tfdoctor check --plan saved.plan")
            .exits(1)
            .says("1 to create")
            .says("state-rm");
        follow(&tree, &["unit", "--plan", "saved.plan"], "warning[dropped-object]");
        tree.terragrunt("unit", "plan -var more=1 -detailed-exitcode").exits(0);
        tree.run(&["history", "unit"]).exits(0).says("unit/s3-version:").says("@prod");
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_unit_with_another_backend_or_none_is_repaired() {
    let backend = HttpBackend::start();
    for block in [backend.block(), String::new()] {
        let tree = tree(Engine::Terraform, &block);
        tree.write("unit/terragrunt.hcl", INCLUDE.to_owned() + SOURCE);
        tree.fail_an_apply("unit");
        tree.run(&["check", "unit", "--engine", "terraform"])
            .exits(1)
            .says("tfdoctor fix unit")
            .hides("wrapped-json");
        tree.run(&[&REPAIR[..], &["unit"]].concat()).exits(0);
        tree.terragrunt("unit", "plan -detailed-exitcode").exits(0);
    }
}
