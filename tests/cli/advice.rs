//! What the report tells a person to do.

use serde_json::{Value, json};

use crate::support::report::steps;
use crate::support::{STATE, Sandbox, fixtures, lines, list, resource, single, stamped, twins, v4};

fn tainted(name: &str, mut fields: Value) -> Value {
    (fields["id"], fields["status"]) = (json!("x"), json!("tainted"));
    resource("", name, json!([fields]))
}

fn fix_commands(report: &str) -> Vec<String> {
    steps(report)
        .into_iter()
        .flat_map(|step| step.commands)
        .filter(|command| command.starts_with("tfdoctor fix"))
        .collect()
}

#[test]
fn at_most_one_step_is_recommended_it_comes_first_and_each_condition_has_a_test() {
    for fixture in fixtures("broken") {
        let sandbox = Sandbox::of(&fixture);
        let report = sandbox.run(&[&["check", "--verbose"], &sandbox.evidence()[..]].concat()).out;
        for cause in report.split("\n\n") {
            let labels: Vec<_> = steps(cause).into_iter().map(|step| step.text).collect();
            assert!(!labels.iter().skip(1).any(|text| text.starts_with("Do this:")), "{fixture}: {cause}");
            assert!(
                !labels.iter().any(|text| text.starts_with("If "))
                    || cause.to_lowercase().contains("find out:"),
                "{fixture}: {cause}"
            );
        }
        for finding in sandbox.findings() {
            for repair in list(&finding["repairs"]).iter().filter(|repair| repair["recommended"] == true) {
                assert_eq!(repair, &finding["repairs"][0], "{fixture}");
                let may_leak = ["tainted-object", "deposed-object", "count-gap"]
                    .contains(&finding["rule"].as_str().unwrap());
                assert!(!may_leak, "{fixture}: {repair}");
            }
        }
    }
}

#[test]
fn one_incident_is_told_once_and_half_its_repair_is_never_offered() {
    let sandbox = Sandbox::of("broken/deposed-same-id-v4");
    let report = sandbox.run(&["check"]).out;
    assert_eq!(steps(&report).len(), 1, "{report}");
    for repair in sandbox.findings().iter().flat_map(|finding| list(&finding["repairs"])) {
        let command = repair["command"].as_str().unwrap();
        assert_eq!(command.contains("--untaint"), command.contains("#8c75a7c5"), "{command}");
    }
}

#[test]
fn one_command_covers_a_cause_and_another_all_that_is_recommended() {
    let with_null_identity = |name| resource("", name, json!([{"id": name, "identity": {"id": null}}]));
    let sandbox = Sandbox::with_state(&v4([twins(), with_null_identity("t.a"), with_null_identity("t.b")]));
    let commands = fix_commands(&sandbox.run(&["check"]).says("2 times").out);
    assert_eq!(commands.len(), 3, "{commands:?}");
    sandbox.shell(&commands[2]).exits(0);
}

#[test]
fn the_commands_of_one_report_do_not_spoil_each_other() {
    let gapped = |name| resource("", name, json!([{"id": format!("{name}1"), "index_key": 1}]));
    let sandbox = Sandbox::with_state(&v4([gapped("t.a"), gapped("t.b")]));
    for finding in sandbox.findings() {
        sandbox.apply(&finding["repairs"][0]);
    }
    assert_eq!(sandbox.objects(), ["t.a[0] t.a1", "t.b[0] t.b1"]);
}

#[test]
fn one_printed_command_cures_every_schema_version_that_is_ahead() {
    let sandbox = Sandbox::of("broken/schema-version-ahead");
    assert!(sandbox.findings().len() > 1);
    let commands = fix_commands(&sandbox.run(&["check", "--schemas", "schemas.json"]).out);
    assert_eq!(commands.len(), 1);
    sandbox.shell(&commands[0]).exits(0);
    assert_eq!(lines(&sandbox.findings()), [""; 0]);
}

#[test]
fn a_list_of_one_is_unwrapped_and_not_dropped() {
    let sandbox = Sandbox::of("broken/schema-version-ahead");
    let mut pet = resource("", "random_pet.a", json!([{"id": "a", "attributes": {"keepers": [{"k": "v"}]}}]));
    pet["provider"] = sandbox.state()["resources"][0]["provider"].clone();
    sandbox.write(STATE, v4([pet]).to_string());
    let repairs = sandbox.findings()[0]["repairs"].clone();
    assert_eq!((list(&repairs).len(), &repairs[0]["recommended"]), (1, &json!(true)));
    sandbox.apply(&repairs[0]);
    assert_eq!(sandbox.state()["resources"][0]["instances"][0]["attributes"]["keepers"], json!({"k": "v"}));
}

#[test]
fn a_consequence_is_told_only_where_it_holds() {
    let first = json!({"create_before_destroy": true});
    Sandbox::with_state(&v4([tainted("aws_iam_role.a", first.clone())])).run(&["check"]).says("fixed name");
    Sandbox::with_state(&v4([tainted("terraform_data.a", first)])).run(&["check"]).hides("name");

    let protected = Sandbox::with_state(&v4([tainted("t.a", json!({}))]));
    protected.write("main.tf", "\nresource \"t\" \"a\" {\n lifecycle { prevent_destroy = true }\n}");
    protected
        .run(&["check"])
        .says("Every plan fails")
        .says("(main.tf:2, terraform.tfstate:")
        .hides("apply")
        .hides("Do this");

    let kept =
        resource("", "t.a", json!([{"id": "a"}, {"id": "a", "deposed": "0000000a", "skip_destroy": true}]));
    Sandbox::with_state(&v4([kept]))
        .run(&["check"])
        .says("warning[duplicate-id]")
        .says("only forgets")
        .hides("deletes");
}

#[test]
fn a_deposed_object_is_compared_with_the_current_one() {
    let objects = json!([{"id": "new", "attributes": {"name": "NEW", "size": 1}}, {"id": "old", "deposed": "0000000a", "attributes": {"name": "OLD", "size": 1}}]);
    let sandbox = Sandbox::with_state(&v4([resource("", "t.a", objects)]));
    sandbox.run(&["check"]).says("They differ in `name`.").hides("OLD");
    sandbox.run(&["check", "--show-values"]).says("`name` (\"OLD\" and \"NEW\")");
}

#[test]
fn a_line_number_names_its_file_and_is_left_out_of_a_state_on_one_line() {
    let sandbox = Sandbox::with_state(&v4([twins()]));
    sandbox.run(&["check"]).says("(terraform.tfstate:");
    sandbox.write(STATE, v4([twins()]).to_string());
    sandbox.run(&["check"]).hides("(terraform.tfstate:").hides("(line");
}

#[cfg(unix)]
#[test]
fn a_command_that_names_a_stray_never_takes_its_neighbours() {
    let members = json!([{"id": "stray", "status": "tainted"}, {"id": "0", "index_key": 0}, {"id": "1", "index_key": 1}]);
    let sandbox = Sandbox::with_state(&v4([resource("", "t.a", members)]));
    let forget = fix_commands(&sandbox.run(&["check"]).out)
        .into_iter()
        .find(|command| command.contains("--forget"))
        .unwrap();
    sandbox.shell(&forget).exits(0);
    sandbox.shell(&forget).exits(2);
    assert_eq!(sandbox.objects(), ["t.a[0] 0", "t.a[1] 1"]);
}

#[cfg(unix)]
#[test]
fn a_printed_command_keeps_the_settings_of_its_run() {
    let sandbox = Sandbox::with_state(&v4([twins(), tainted("t.a", json!({}))]));
    sandbox.write("ci.toml", "[[ignore]]\nrule = \"duplicate-id\"\nreason = \"known\"\n");
    for flags in [["--config", "ci.toml"], ["--ignore", "duplicate-id"], ["--select", "tainted-object"]] {
        let copy = sandbox.copy();
        copy.shell(&fix_commands(&copy.run(&[&["check"][..], &flags].concat()).out)[0]).exits(0);
        assert_eq!(copy.objects(), ["t.a x", "t.twin t-1", "t.twin# t-1"], "{flags:?}");
    }
}

#[test]
fn a_rollback_of_one_object_is_not_told_as_forgetting_its_address() {
    let sandbox =
        Sandbox::with_state(&v4([resource("", "t.a", json!([{"id": "a", "attributes": {"size": 2}}]))]));
    sandbox.write("old.json", stamped(5, "test", [single("t.a")]));
    let report = sandbox.report(&["fix", "--forget", "t.a", "--restore", "old.json", "t.a"]);
    assert_eq!((&report["outcome"], &report["untracked"]), (&json!("written"), &json!([])));
}

#[test]
fn an_object_that_is_added_whole_takes_one_line_of_the_diff() {
    let sandbox = Sandbox::with_state(&v4([single("t.a")]));
    sandbox.write("old.json", stamped(5, "test", (0..8).map(|number| single(&format!("t.r{number}")))));
    let report = sandbox.report(&["fix", "--restore", "old.json", "*"]);
    let added = report["diff"].as_str().unwrap().lines().filter(|line| line.starts_with("+t."));
    assert_eq!(added.count(), 8);
    assert!(!report["diff"].as_str().unwrap().contains("schema_version"));
}

#[test]
fn diff_says_that_a_new_object_is_tainted() {
    let sandbox = Sandbox::with_state(&v4([single("t.a"), tainted("t.b", json!({}))]));
    sandbox.write("old.json", stamped(5, "test", [single("t.a")]));
    sandbox.run(&["diff", "old.json", STATE]).says("added").says("tainted");
}

#[test]
fn help_has_examples_and_groups_the_edits() {
    let sandbox = Sandbox::new();
    for command in [&["--help"][..], &["check", "--help"], &["fix", "--help"]] {
        sandbox.run(command).exits(0).says("Examples:");
    }
    let help = sandbox.run(&["fix", "--help"]).out;
    assert!(help.lines().filter(|line| line.ends_with(':') && !line.starts_with(' ')).count() > 6, "{help}");
}

#[test]
fn no_apply_is_recommended_where_only_the_id_tells_two_objects_apart() {
    for (old_user, is_recommended) in [("ci", false), ("other", true)] {
        let objects = json!([{"id": "2", "attributes": {"user": "ci"}}, {"id": "1", "deposed": "0000000a", "attributes": {"user": old_user}}]);
        let report = Sandbox::with_state(&v4([resource("", "t.a", objects)])).run(&["check"]).exits(1).out;
        assert_eq!(report.contains("Do this:"), is_recommended, "{report}");
    }
}
