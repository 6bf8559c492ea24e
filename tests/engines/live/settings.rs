//! A rehearsal plans as the user would: in the workspace, with the variables, through Terragrunt, encrypted.

use crate::engine::{CURRENT, Engine, Project, RECENT, tool};
use crate::remote::{ENCRYPTION, REPAIR, after_failed_apply};
use crate::servers::HttpBackend;
use crate::support::Sandbox;
use crate::support::report::steps;

const QUIET: &str = "0 to create, 0 to update, 0 to replace, 0 to destroy";

const PLACED: &str = r#"
variable "size" {}
resource "null_resource" "a" {
  triggers = { size = "${var.size}", workspace = "${terraform.workspace}", here = "${path.cwd} ${path.module}" }
}
"#;

#[test]
#[ignore = "needs the engines"]
fn the_workspace_and_the_variables_are_the_users() {
    for engine in RECENT.into_iter().chain([Engine::V0_11]) {
        for backend in ["", "terraform {\nbackend \"local\" {}\n}"] {
            let project = Project::initialised(
                engine,
                &[("main.tf", PLACED), ("backend.tf", backend), ("big.tfvars", "size = \"big\"")],
            );
            project.tf("workspace new staging").exits(0);
            project.tf("apply -auto-approve -var size=big").exits(0);
            project.tf("workspace select default").exits(0);
            let check = |settings: &str, flags: &str| {
                project.shell(&format!("{settings} tfdoctor check --live --workspace staging {flags}"))
            };
            if engine == Engine::V0_11 && backend.is_empty() {
                check("", "--var size=big").exits(2).says("did not read the state");
                continue;
            }
            check("", "").exits(2).says("size");
            check("", "--var size=small --var-file big.tfvars").exits(0).says(QUIET);
            check("", "--var-file big.tfvars --var size=small").says("1 to replace");
            check("TF_CLI_ARGS_plan='-destroy -var-file big.tfvars'", "").exits(0).says(QUIET);
            project.run(&["check", "--live", "--var", "size=big"]).exits(0).says("1 to create");
            project.tf("apply -auto-approve -var size=big").exits(0);
            let both = project.run(&["check", "--recursive", "--live", "--var", "size=small"]);
            both.says("The 2 plans: 0 to create, 0 to update, 2 to replace");
        }
    }
}

#[test]
#[ignore = "needs the engines"]
fn printed_commands_carry_the_variables() {
    for engine in CURRENT {
        let project = Project::with_configuration(engine, PLACED);
        project.tf("apply -auto-approve -var size=big").exits(0);
        project.tf("taint null_resource.a").exits(0);
        let apply = steps(&project.run(&["check", "--live", "--var", "size=big"]).exits(1).out).remove(0);
        project
            .shell(&format!("export TF_VAR_size=big TF_CLI_ARGS_apply=-auto-approve; {}", apply.commands[0]))
            .exits(0)
            .says("1 destroyed");
    }
}

#[test]
#[ignore = "needs the engines"]
fn a_terragrunt_unit_is_rehearsed_with_its_inputs_and_its_dependencies() {
    for engine in RECENT {
        let (backend, project) = (HttpBackend::start(), Project::new(engine, Sandbox::new()));
        std::os::unix::fs::symlink(tool("bin/terragrunt"), project.path("bin/terragrunt")).unwrap();
        let common = |module: &str, more: &str| {
            let init = format!("commands = [\"init\"]\narguments = [\"-plugin-dir={}\"]", tool("plugins"));
            format!(
                "terraform_binary = {:?}\nterraform {{\nsource = \"../{module}\"\nextra_arguments \"a\" {{\n{init}\n}}\n{more}\n}}\n",
                engine.program()
            )
        };
        project.write("sizes/main.tf", "output \"size\" { value = \"big\" }");
        project.write("base/terragrunt.hcl", common("sizes", ""));
        project.write(
            "module/main.tf",
            format!("terraform {{\n{}\n}}\nvariable \"extra\" {{}}\n{PLACED}", backend.block()),
        );
        let more = "extra_arguments \"b\" {\ncommands = [\"plan\", \"apply\"]\narguments = [\"-var\", \"extra=1\", \"-refresh=false\"]\n}\n\
            before_hook \"spy\" {\ncommands = [\"plan\"]\nexecute = [\"sh\", \"-c\", \"test -z \\\"$TF_DATA_DIR\\\"\"]\n}";
        let inputs = "dependency \"base\" { config_path = \"../base\" }\ninputs = { size = dependency.base.outputs.size }";
        project.write("unit/terragrunt.hcl", common("module", more) + inputs);
        project
            .shell(
                "cd base && terragrunt apply -auto-approve && cd ../unit && terragrunt apply -auto-approve",
            )
            .exits(0);

        let before = backend.text();
        project.run(&["check", "unit", "--live"]).exits(0).says(QUIET);
        project.run(&["check", "unit", "--live", "--var", "size=small"]).says("1 to replace");
        project
            .run(&["fix", "unit", "--live", "--move", "null_resource.a", "null_resource.b"])
            .exits(2)
            .says("destroy or replace");
        assert_eq!(backend.text(), before);
    }
}

#[test]
#[ignore = "needs the engines"]
fn an_encrypted_state_is_never_on_disk_in_the_clear() {
    let (block, variable) = ENCRYPTION.split_once("}\nvariable").unwrap();
    let inside = block
        .trim()
        .trim_start_matches("encryption {")
        .trim_end_matches('}')
        .replace("state {", "state {\nenforced = true\n");
    let inside = inside
        .replace("aes_gcm.m }\n", "aes_gcm.m\n}\n")
        .replace("var.passphrase", "\"example-passphrase-for-tests\"");
    let json = r#"{"key_provider": {"pbkdf2": {"k": {"passphrase": "example-passphrase-for-tests", "iterations": 200000}}},
        "method": {"aes_gcm": {"m": {"keys": "${key_provider.pbkdf2.k}"}}}, "state": {"method": "method.aes_gcm.m"}}"#;
    assert!(variable.contains("example-passphrase-for-tests"));
    let backend = HttpBackend::start();
    for (settings, environment) in [
        (ENCRYPTION.to_owned(), ""),
        (backend.block() + ENCRYPTION, ""),
        (ENCRYPTION.to_owned(), &*inside),
        (ENCRYPTION.to_owned(), json),
    ] {
        let (project, outside) = (after_failed_apply(Engine::Tofu, &settings), Sandbox::new());
        if !environment.is_empty() {
            project.write("main.tf", project.text("main.tf").replace(block, ""));
        }
        // After each command, the wrapper keeps all that lies in the scratch directories.
        let keep = "find \"$TMPDIR\" -type f -path '*/tfdoctor-scratch*' -exec cp --backup=numbered {} \"$TMPDIR/kept\" \\; 2>/dev/null";
        outside.write_program("tofu", &format!("tofu \"$@\"; code=$?\n{keep}\nexit $code"));
        outside.shell("mkdir kept").exits(0);
        let mut command = project.command(crate::support::BINARY);
        command.args(REPAIR).args(["--live", "--engine"]).arg(outside.path("tofu"));
        command.env("TMPDIR", outside.path("")).env("TF_ENCRYPTION", environment);
        crate::support::Run::of(&mut command, b"").exits(0).says("after: no changes").hides("Left unchecked");
        assert!(outside.text("kept/plan").contains("encrypted_data"));
        assert!(outside.text("kept/terraform.tfstate").len() > 100);
        // A plan in the clear is a zip archive.
        assert_eq!(outside.shell("grep -rlE 'PLAIN-TEXT-1|instances|^PK' kept").out, "");
    }
}
