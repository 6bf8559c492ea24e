//! Backups, `errored.tfstate`, `--adopt`, `--restore` and `--salvage`.

use serde_json::{Value, json};

use crate::support::{STATE, Sandbox, lines, pretty, resource, v3, v4};

fn snapshot(serial: u64, lineage: &str, names: &[&str]) -> String {
    let mut state = v4(names.iter().map(|name| resource("", &format!("t.{name}"), json!([{"id": name}]))));
    (state["serial"], state["lineage"]) = (json!(serial), json!(lineage));
    pretty(&state)
}

fn header(sandbox: &Sandbox) -> (Value, Value) {
    (sandbox.state()["serial"].clone(), sandbox.state()["lineage"].clone())
}

#[test]
fn the_best_snapshot_is_the_newest_whole_one_of_the_lineage() {
    let sandbox = Sandbox::new();
    sandbox.write(STATE, "");
    sandbox.write("terraform.tfstate.backup", snapshot(3, "l", &["a"]));
    sandbox.write("terraform.tfstate.1700000000.backup", snapshot(5, "l", &["a", "b"]));
    sandbox.write("terraform.tfstate.1600000000.backup", snapshot(9, "other", &["z"]));
    sandbox.write("terraform.tfstate.tfdoctor-1.backup", &snapshot(8, "l", &["a", "b", "c"])[..400]);
    sandbox.apply(&sandbox.findings()[0]["repairs"][0]);
    assert_eq!(
        (sandbox.objects(), header(&sandbox)),
        (vec!["t.a a".to_owned(), "t.b b".to_owned()], (json!(6), json!("l")))
    );
}

#[test]
fn a_deleted_state_comes_back_from_its_backup() {
    let sandbox = Sandbox::new();
    sandbox.write("terraform.tfstate.backup", snapshot(3, "l", &["a"]));
    let findings = sandbox.findings();
    assert_eq!(lines(&findings), ["warning empty-state -"]);
    sandbox.apply(&findings[0]["repairs"][0]);
    assert_eq!(sandbox.objects(), ["t.a a"]);
}

#[test]
fn restore_copies_only_what_is_missing_above_both_serials() {
    let sandbox = Sandbox::new();
    sandbox.write(STATE, snapshot(4, "l", &["a"]));
    sandbox.write(
        "other.json",
        snapshot(9, "l", &["a", "b", "c"]).replace("\"id\": \"a\"", "\"id\": \"stale\""),
    );
    sandbox.run(&["fix", "--restore", "other.json", "t.a"]).exits(2).says("already has");
    sandbox.run(&["fix", "--restore", "other.json", "*"]).exits(0);

    assert_eq!(
        (sandbox.objects().join(", "), header(&sandbox).0),
        ("t.a a, t.b b, t.c c".to_owned(), json!(10))
    );
}

#[test]
fn restore_fills_an_empty_file_in_either_format() {
    for other in [
        snapshot(7, "test", &["a"]).replace("\"module\": \"\"", "\"module\": \"module.m\""),
        pretty(&v3(&[("m", &[("t.a", "a", &[])])])),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(STATE, "");
        sandbox.write("other.json", other);
        sandbox.run(&["fix", "--restore", "other.json", "module.m"]).exits(0);
        assert_eq!(
            (sandbox.objects(), header(&sandbox)),
            (vec!["module.m.t.a a".to_owned()], (json!(8), json!("test")))
        );
    }
}

#[test]
fn another_lineage_must_be_asked_for_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write(STATE, snapshot(4, "ours", &["a"]));
    sandbox.write("other.json", snapshot(90, "theirs", &["b"]));
    for edit in [&["--adopt", "other.json"][..], &["--restore", "other.json", "t.b"]] {
        sandbox.run(&[&["fix"], edit].concat()).exits(2).says("--accept-lineage theirs");
        sandbox.run(&[&["fix", "--accept-lineage", "wrong"], edit].concat()).exits(2);
    }
    let report = sandbox.report(&["fix", "--adopt", "other.json", "--accept-lineage", "theirs"]);
    assert_eq!((&report["untracked"], header(&sandbox)), (&json!(["t.a"]), (json!(91), json!("theirs"))));
}

#[test]
fn adopt_stands_alone_and_refuses_a_damaged_snapshot() {
    let sandbox = Sandbox::of("broken/truncated-with-backup");
    sandbox
        .run(&["fix", "--adopt", "terraform.tfstate.backup", "--forget", "null_resource.a"])
        .exits(2)
        .says("cannot be combined");
    sandbox.run(&["fix", "terraform.tfstate.backup", "--adopt", STATE]).exits(2).says("damaged too");
}

#[test]
fn salvage_keeps_every_whole_record_and_only_on_request() {
    let sandbox = Sandbox::of("broken/truncated");
    sandbox.run(&["fix"]).exits(1).says("The loss starts after null_resource.c[0]");
    sandbox.run(&["fix", "--forget", "null_resource.a"]).exits(2).says("--salvage");
    sandbox.run(&["fix", "--salvage"]).exits(0);
    assert_eq!(
        sandbox.objects(),
        ["null_resource.a 101", "null_resource.b 102 <- null_resource.a", "null_resource.c[0] 103"]
    );
}

#[test]
fn an_interrupted_write_is_restored_exactly_and_never_salvaged() {
    let sandbox = Sandbox::of("broken/interrupted-write");
    // As if a first rescue had been interrupted too.
    sandbox.write("terraform.tfstate.tfdoctor-2.backup", sandbox.read(STATE));
    sandbox.run(&["fix", "--salvage"]).exits(2);
    sandbox.run(&["check"]).exits(1).says("terraform.tfstate.tfdoctor-1.backup");
    sandbox.run(&["fix"]).exits(0);
    assert_eq!(sandbox.read(STATE), sandbox.read("terraform.tfstate.tfdoctor-1.backup"));
}

#[test]
fn a_target_that_only_moved_is_not_offered_for_restoring() {
    let state = |target| {
        v4([
            resource("", target, json!([{"id": "a"}])),
            resource("", "t.b", json!([{"id": "b", "dependencies": ["t.a"]}])),
        ])
    };
    let sandbox = Sandbox::with_state(&state("t.renamed"));
    sandbox.write("terraform.tfstate.backup", pretty(&state("t.a")));
    sandbox.run(&["check", "--verbose"]).exits(0).says("dangling-dependency").hides("--restore");
}
