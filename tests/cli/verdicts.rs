//! A verdict says what was examined, and no write makes a finding vanish while its hazard stays.

use serde_json::json;

use crate::support::report::steps;
use crate::support::{STATE, Sandbox, field, lines, list, resource, single, stamped, twins, v4};

#[test]
fn the_verdict_names_what_was_and_was_not_examined() {
    let sandbox = Sandbox::with_state(&v4([single("t.a")]));
    sandbox
        .run(&["check"])
        .exits(0)
        .says("The state is sound.")
        .says("Not examined: the configuration (--root-module), a plan (--plan)");
    let absent = json!({"configuration": "absent", "plan": "absent", "schemas": "absent", "log": "absent", "history": "absent", "live": "absent"});
    assert_eq!(sandbox.report(&["check"])["evidence"], absent);

    let planned = Sandbox::of("broken/count-to-for-each-v4");
    planned
        .run(&["check", "--plan", "plan.json"])
        .says("The plan: 6 to create, 0 to update, 0 to replace, 8 to destroy");
    let report = planned.report(&["check", "--plan", "plan.json"]);
    assert_eq!((&report["evidence"]["plan"], &report["plan"]["destroy"]), (&json!("used"), &json!(8)));
    assert!(field(&report["findings"][0], "blocks").as_str().unwrap().starts_with("moved {"));
    assert_eq!(report["findings"][0]["repairs"][0]["recommended"], true);
}

#[test]
fn a_selected_rule_that_cannot_run_is_no_pass() {
    let sandbox = Sandbox::with_state(&v4([single("t.a")]));
    sandbox.run(&["check", "--select", "count-shift"]).exits(2).says("a plan (--plan)");
    sandbox.run(&["check", "--select", "tainted-object"]).exits(0);
    sandbox.run(&["explain", "count-shift"]).says("a plan (--plan)");
}

#[test]
fn an_unrelated_write_never_uses_up_the_lead_of_a_snapshot() {
    for (file, finding) in [
        ("errored.tfstate", "error unsaved-snapshot t.db"),
        ("terraform.tfstate.backup", "warning empty-state -"),
    ] {
        let sandbox = Sandbox::with_state(&v4([twins(), single("t.a")]));
        sandbox.write(file, stamped(8, "test", [twins(), single("t.a"), single("t.db")]));
        let before = sandbox.read(STATE);
        sandbox.run(&["fix"]).exits(1);
        sandbox.run(&["fix", "--forget", "t.a"]).exits(2).says(&format!("behind {file}"));
        assert_eq!(sandbox.read(STATE), before);
        let findings = sandbox.findings();
        let index = lines(&findings).iter().position(|line| line == finding).unwrap();
        sandbox.apply(&findings[index]["repairs"][0]);
        sandbox.run(&["fix"]).exits(0);
        assert_eq!(sandbox.objects(), ["t.a a", "t.db db", "t.twin t-1"]);
    }
}

#[test]
fn an_edit_keeps_the_plans_findings_unless_it_answers_them() {
    for fixture in ["count-shift-v4", "count-to-for-each-v4", "fatal-plan-rollback", "fatal-plan-tainted"] {
        let sandbox = Sandbox::of(&format!("broken/{fixture}"));
        let (finding, answered) = (sandbox.findings().remove(0), sandbox.copy());
        let errors = |report: serde_json::Value| {
            list(&report["findings"]).iter().filter(|other| other["rule"] == finding["rule"]).count()
        };
        let unrelated =
            ["fix", "--plan", "plan.json", "--fail-on", "error", "--set-field", ".", "comment", "1"];
        sandbox.copy().run(&unrelated).exits(1);
        assert_eq!(errors(sandbox.report(&unrelated)), 1, "{fixture}");
        assert_eq!(errors(answered.apply(&finding["repairs"][0])), 0, "{fixture}");
    }
}

#[test]
fn a_snapshot_that_cannot_be_read_is_said() {
    let resources = json!([single("t.a"), single("t.lost"), single("t.cut")]);
    let ahead = format!(r#"{{"version": 4, "serial": 8, "lineage": "test", "resources": {resources}}}"#);
    let cut = &ahead[..ahead.len() - 60];
    for (file, text, finding) in [
        ("errored.tfstate", cut, "error unsaved-snapshot -"),
        ("errored.tfstate", "", "error unsaved-snapshot -"),
        ("terraform.tfstate.backup", cut, "warning unsaved-snapshot -"),
    ] {
        let sandbox = Sandbox::with_state(&v4([single("t.a")]));
        sandbox.write(file, text);
        assert_eq!(lines(&sandbox.findings()), [finding], "{file}");
        assert_eq!(sandbox.report(&["check"])["evidence"]["history"], "unreadable");
        let report = sandbox.run(&["check"]).exits(1).out;
        assert_eq!(report.contains("t.lost"), !text.is_empty());
        sandbox.shell(&steps(&report)[1].commands[0]).exits(0);
        sandbox.run(&["check"]).exits(0);
    }
}

#[test]
fn every_format_opens_with_a_plan_that_cannot_be_read() {
    let sandbox = Sandbox::with_state(&v4([single("t.a")]));
    sandbox.write("plan.json", "{\"format_version\": ");
    for format in ["text", "markdown", "github", "junit", "sarif", "json"] {
        let out = sandbox.run(&["check", "--plan", "plan.json", "--format", format]).exits(2).out;
        assert!(out.contains("plan.json") && !out.contains("is sound"), "{out}");
        let opening: String = out.lines().take(3).collect();
        assert!(
            !["text", "markdown"].contains(&format)
                || (opening.contains("could not") && !opening.contains("0 errors")),
            "{out}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_recursive_check_says_what_it_passed_over() {
    let sandbox = Sandbox::new();
    for name in ["a/terraform.tfstate", "a/terraform.tfstate.backup", "b/terraform.tfstate"] {
        sandbox.write(name, stamped(7, name, [single("t.a")]));
    }
    assert!(
        !field(&sandbox.run(&["check", "--recursive", "--format", "json"]).exits(0).json(), "skipped")
            .is_null()
    );
    sandbox.run(&["check", "--recursive"]).says("Left out: 1 backup");
    sandbox.shell("chmod 644 b").exits(0);
    // Permissions do not stop root.
    let is_closed = sandbox.shell("cat b/terraform.tfstate").code != 0;
    let run = sandbox.run(&["check", "--recursive"]);
    sandbox.shell("chmod 755 b").exits(0);
    run.exits(if is_closed { 2 } else { 0 });
}

#[cfg(unix)]
#[test]
fn a_fifo_beside_the_state_is_never_opened() {
    for name in [
        "terraform.tfstate.backup",
        "errored.tfstate",
        "main.tf",
        ".terraform.lock.hcl",
        ".terraform.tfstate.lock.info",
    ] {
        let sandbox = Sandbox::with_state(&v4([twins()]));
        sandbox.shell(&format!("mkfifo {name}")).exits(0);
        sandbox.run(&["check"]).exits(1).says("duplicate-id");
    }
}

#[test]
fn diverged_states_of_one_lineage_share_objects_and_copies_do_not() {
    let role = |name: &str| {
        resource(
            "",
            &format!("aws_iam_role.{name}"),
            json!([{"id": name, "attributes": {"arn": format!("arn:aws:iam::1:role/{name}")}}]),
        )
    };
    let sandbox = Sandbox::new();
    sandbox.write("a/terraform.tfstate", stamped(7, "one", [role("x"), role("y")]));
    sandbox.write("b/terraform.tfstate", stamped(7, "one", [role("x"), role("y")]));
    sandbox.run(&["check", "a", "b"]).exits(0);
    sandbox.write("b/terraform.tfstate", stamped(9, "one", [role("x"), role("z")]));
    sandbox.run(&["check", "a", "b"]).exits(1).says("shared-across-states");

    sandbox.write("c/main.tf", "");
    sandbox.run(&["fix", "c", "--restore", "a/terraform.tfstate", "aws_iam_role.x"]).exits(0);
    assert!(!sandbox.text("c/terraform.tfstate").contains("\"one\""));
    sandbox.run(&["check", "a", "c"]).exits(1).says("shared-across-states");
}

#[test]
fn debug_says_what_did_not_run() {
    let sandbox = Sandbox::with_state(&v4([single("t.a")]));
    assert!(sandbox.run(&["check", "--debug"]).exits(0).err.contains("count-shift did not run"));
    assert_eq!(sandbox.run(&["check"]).err, "");
}
