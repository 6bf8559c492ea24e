//! Printed commands as they are on Windows, pasted into PowerShell.

use serde_json::json;

use crate::engine::{Engine, Project, tool};
use crate::remote::after_failed_apply;
use crate::servers::HttpBackend;
use crate::support::{Run, Sandbox, resource, v4};

fn on_windows(sandbox: Sandbox) -> Sandbox {
    let quiet = [
        ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
        ("POWERSHELL_UPDATECHECK", "Off"),
        ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
    ];
    let sandbox = quiet.into_iter().fold(sandbox, |sandbox, (name, value)| sandbox.with(name, value));
    sandbox.write_program("bin/pwsh", &format!("exec '{}' \"$@\"", tool("envs/powershell/bin/pwsh")));
    sandbox.with("TFDOCTOR_SHELL", "powershell")
}

/// Pastes the first command that has `part` in it, as the text report breaks it into lines.
fn paste(sandbox: &Sandbox, report: &Run, part: &str) -> Run {
    let joined = report.out.replace(" `\n", " `\r");
    let command = joined.lines().find(|line| line.starts_with("      ") && line.contains(part));
    sandbox.write(
        "pasted.ps1",
        command.unwrap_or_else(|| panic!("{report:?}")).replace('\r', "\n") + "\nexit $LASTEXITCODE",
    );
    sandbox.shell("pwsh -NoProfile -File pasted.ps1")
}

#[test]
#[ignore = "needs the engines"]
fn any_key_reaches_the_edit() {
    for key in ["it's $HOME; `x` \"q\"", "\u{2019}; touch owned; \u{2019}", "line\nbreak,@a"] {
        let instance = json!([{"id": "a", "index_key": key, "status": "tainted"}]);
        let sandbox = on_windows(Sandbox::with_state(&v4([resource("", "t.a", instance)])));
        paste(&sandbox, &sandbox.run(&["check"]).exits(1), "--untaint").exits(0);
        assert!(sandbox.findings().is_empty() && !sandbox.path("owned").exists(), "{key}");
    }
}

#[test]
#[ignore = "needs the engines"]
fn an_engine_runs_in_its_directory_and_workspace_with_a_hidden_variable() {
    let project = Project::new(Engine::Terraform, on_windows(Sandbox::new()));
    project.write(
        "my [stack]/main.tf",
        "variable \"token\" {}\nresource \"terraform_data\" \"a\" { input = var.token }",
    );
    let steps = [
        "init",
        "workspace new blue",
        "apply -auto-approve -var token=x",
        "taint terraform_data.a",
        "workspace select default",
    ];
    steps.iter().for_each(|step| drop(project.tf(&format!("-chdir='my [stack]' {step}")).exits(0)));
    let report = project
        .run(&["check", "my [stack]", "--workspace", "blue", "--var", "token=PLANTED"])
        .hides("PLANTED");
    assert_ne!(paste(&project, &report, "plan").code, 0);
    let project = project.sandbox.with("TF_VAR_token", "x y");
    paste(&project, &report, "plan").says("1 to replace");
}

#[test]
#[ignore = "needs the engines"]
fn a_forced_push_is_pasted() {
    let (backend, other) = (HttpBackend::start(), HttpBackend::start());
    let mut project = after_failed_apply(Engine::Terraform, &backend.block());
    project.sandbox = on_windows(project.sandbox);
    let foreign = after_failed_apply(Engine::Terraform, &other.block()).pulled();
    project.write("foreign.json", foreign.to_string());
    let refused = project.run(&[
        "fix",
        "--adopt",
        "foreign.json",
        "--accept-lineage",
        foreign["lineage"].as_str().unwrap(),
    ]);
    paste(&project, &refused.exits(2), "-force").exits(0);
    assert_eq!(project.pulled()["lineage"], foreign["lineage"]);
}
