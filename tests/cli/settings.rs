//! `tfdoctor.toml`, and the flags that choose findings.

use crate::support::{STATE, Sandbox, lines};

#[test]
fn flags_choose_rules_and_the_threshold() {
    let sandbox = Sandbox::of("broken/deposed-same-id-v4");
    sandbox.run(&["check", "--ignore", "duplicate-id", "--fail-on", "error"]).exits(0).says("1 ignored");
    sandbox.run(&["check", "--select", "tainted-object,count-gap"]).exits(1).hides("duplicate-id");
    sandbox.run(&["check", "--exit-zero"]).exits(0);
    sandbox.run(&["check", "--exit-zero", "missing"]).exits(2);
    sandbox.run(&["check", "--select", "duplicate-ids"]).exits(2).says("did you mean `duplicate-id`");
    Sandbox::of("broken/no-lineage").run(&["check", "--fail-on", "note"]).exits(1);
}

#[test]
fn the_file_is_found_above_the_source_and_flags_outrank_it() {
    let sandbox = Sandbox::new();
    sandbox.write("envs/prod/terraform.tfstate", Sandbox::of("broken/gap").read(STATE));
    sandbox.write("envs/tfdoctor.toml", "\u{feff}fail-on = \"error\"\r\nselect = [\"count-gap\"]\r\n");
    sandbox.run(&["check", "envs/prod"]).exits(0).says("count-gap").hides("deposed-object");
    sandbox.run(&["check", "envs/prod", "--fail-on", "warning"]).exits(1);
}

#[test]
fn an_ignored_finding_is_neither_reported_nor_repaired() {
    let sandbox = Sandbox::of("broken/failed-apply");
    let ignore = |scope: &str| {
        sandbox.write(
            "tfdoctor.toml",
            format!("[[ignore]]\nrule = \"duplicate-id\"\n{scope}\nreason = \"known\"\n"),
        )
    };
    for scope in
        ["", "address = 'aws_iam_role.*'", "address = 'aws_iam_role.deploy#5f2a9c1e'", "source = '*.tfstate'"]
    {
        ignore(scope);
        sandbox.run(&["check"]).exits(0).hides("matches nothing");
        assert!(sandbox.is_settled());
    }
    ignore("source = 'prod/*'");
    sandbox.run(&["check"]).exits(1).hides("matches nothing");
    ignore("address = 'aws_iam_role.reader'");
    sandbox
        .run(&["check"])
        .exits(1)
        .says("the ignore of duplicate-id at aws_iam_role.reader matches nothing");
    assert_eq!(lines(&sandbox.findings()).len(), 1);
}

#[test]
fn a_mistake_in_the_file_is_an_error_with_a_suggestion() {
    let sandbox = Sandbox::of("broken/failed-apply");
    for (text, message) in [
        ("fail_on = \"error\"", "did you mean `fail-on`"),
        ("select = [\"count-gaps\"]", "did you mean `count-gap`"),
        ("[[ignore]]\nrule = \"count-gap\"\nadress = \"t.a\"", "did you mean `address`"),
        ("[[ignore]]\nrule = \"count-gap\"", "missing field `reason`"),
        ("\nfail-on = \"fatal\"", "line 2"),
    ] {
        sandbox.write("tfdoctor.toml", text);
        sandbox.run(&["check"]).exits(2).says(message);
    }
}
