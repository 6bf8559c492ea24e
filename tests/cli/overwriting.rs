//! What a write may replace, and what it must leave as it is.

use serde_json::json;

use crate::support::{STATE, Sandbox, resource, single, stamped, twins, v4};

#[test]
fn a_report_replaces_only_nothing_an_empty_file_or_a_report() {
    let sandbox = Sandbox::with_state(&v4([single("t.a")]));
    let late_header = format!("{{\"padding\": \"{}\",{}", "x".repeat(9000), &sandbox.text(STATE)[1..]);
    for text in [&*late_header, "resource \"t\" \"a\" {}\n", "{\"encrypted_data\": \"x\"}", "notes"] {
        sandbox.write("target", text);
        sandbox.run(&["check", "--report", "json=target"]).exits(2);
        assert_eq!(sandbox.text("target"), text);
    }
    sandbox.write("target", "");
    for format in ["text", "json", "markdown", "sarif", "junit", "github", "text"] {
        sandbox.run(&["check", "--report", &format!("{format}=target")]).exits(0);
    }
}

#[test]
fn a_report_that_cannot_be_written_stops_a_fix_before_its_write() {
    let sandbox = Sandbox::with_state(&v4([twins()]));
    let before = sandbox.read(STATE);
    sandbox.run(&["fix", "--report", "json=missing/report.json"]).exits(2);
    assert_eq!(sandbox.read(STATE), before);
}

#[cfg(target_os = "linux")]
#[test]
fn the_undo_reaches_standard_error_if_standard_output_is_full() {
    let sandbox = Sandbox::with_state(&v4([twins()]));
    sandbox.shell("tfdoctor fix >/dev/full").exits(1).says("--adopt terraform.tfstate.tfdoctor-1.backup");
    assert_eq!(sandbox.objects(), ["t.twin t-1"]);
}

#[test]
fn output_replaces_only_a_copy_of_the_same_state() {
    let sandbox = Sandbox::with_state(&v4([twins()]));
    let encrypted =
        json!({"serial": 7, "lineage": "test", "encrypted_data": "x", "encryption_version": "v0"})
            .to_string();
    for text in [stamped(32, "prod", [single("t.db")]), encrypted] {
        sandbox.write("other.tfstate", &text);
        sandbox.run(&["fix", "--output", "other.tfstate"]).exits(2);
        assert_eq!(sandbox.text("other.tfstate"), text);
    }
    let earlier = stamped(3, "test", [single("t.a")]);
    sandbox.write("other.tfstate", &earlier);
    sandbox.run(&["fix", "--output", "other.tfstate"]).exits(0);
    assert_eq!(sandbox.text("other.tfstate.tfdoctor-1.backup"), earlier);
}

#[test]
fn an_interrupted_write_is_not_rescued_from_another_states_backup() {
    for (serial, lineage) in [(32, "prod"), (32, "test"), (8, "prod")] {
        let sandbox = Sandbox::with_state(&v4([twins()]));
        sandbox.run(&["fix"]).exits(0);
        let spoiled = format!("\x18{}", &stamped(serial, lineage, [single("t.db")])[1..]);
        sandbox.write(STATE, &spoiled);
        sandbox.run(&["fix"]).exits(1).says("interrupted-write");
        assert_eq!(sandbox.text(STATE), spoiled);
    }
}

#[test]
fn undoing_a_foreign_push_brings_the_lineage_back_and_spares_the_other_states_objects() {
    let sandbox = Sandbox::new();
    sandbox.write(STATE, stamped(2, "staging", [single("t.staging")]));
    sandbox.write("good.tfstate", stamped(7, "prod", [single("t.prod")]));
    sandbox.run(&["fix", "--adopt", "good.tfstate", "--accept-lineage", "prod"]).exits(0).hides("import");
    assert_eq!((&sandbox.state()["lineage"], &sandbox.state()["serial"]), (&json!("prod"), &json!(8)));
}

#[test]
fn a_salvage_with_sorted_keys_takes_its_header_from_the_backup() {
    let sandbox = Sandbox::new();
    sandbox.write("terraform.tfstate.backup", stamped(32, "test", [single("t.a")]));
    let entry = |name| {
        format!(
            r#"{{"instances":[{{"attributes":{{"id":"{name}"}}}}],"mode":"managed","name":"{name}","provider":"provider[\"a/b/t\"]","type":"t"}}"#
        )
    };
    sandbox.write(
        STATE,
        format!(
            r#"{{"lineage":"test","outputs":{{}},"resources":[{},{},{}"#,
            entry("a"),
            entry("b"),
            &entry("c")[..50]
        ),
    );
    sandbox.run(&["fix", "--salvage"]);
    assert_eq!((&sandbox.state()["version"], &sandbox.state()["serial"]), (&json!(4), &json!(33)));
    assert_eq!(sandbox.objects(), ["t.a a", "t.b b"]);
}

#[test]
fn a_restore_never_gives_an_object_a_second_owner() {
    let policy = |name: &str, text| {
        let attributes = json!({"role": "role", "name": "app", "policy": text});
        resource(
            "",
            &format!("aws_iam_role_policy.{name}"),
            json!([{"id": "role:app", "attributes": attributes}]),
        )
    };
    let sandbox = Sandbox::with_state(&v4([policy("new", "write")]));
    sandbox.write("terraform.tfstate.backup", stamped(9, "test", [policy("old", "read")]));
    sandbox.run(&["check"]).exits(0).hides("--restore");
    sandbox.write("terraform.tfstate.backup", stamped(9, "test", [policy("old", "read"), single("t.lost")]));
    let (offered, named) = (sandbox.copy(), sandbox.copy());
    offered.apply(&offered.findings()[0]["repairs"][0]);
    sandbox.run(&["fix", "--restore", "terraform.tfstate.backup", "*"]).exits(0);
    for restored in [offered, sandbox] {
        assert_eq!(restored.objects(), ["aws_iam_role_policy.new role:app", "t.lost lost"]);
    }
    named
        .run(&["fix", "--restore", "terraform.tfstate.backup", "aws_iam_role_policy.old"])
        .exits(2)
        .says("aws_iam_role_policy.new");
}

#[test]
fn curing_one_defect_buys_no_other() {
    let sandbox =
        Sandbox::with_state(&v4([resource("", "t.a", json!([{"id": "a", "status": "odd"}])), single("t.b")]));
    sandbox
        .run(&["fix", "--drop-field", "t.a", "status", "--set-field", "t.b", "status", "\"odd\""])
        .exits(2)
        .says("t.b");
}

#[test]
fn a_record_that_moves_keeps_bytes_that_are_not_utf8() {
    let member = |index: u8, text| {
        resource(
            "",
            "t.a",
            json!([{"id": index.to_string(), "index_key": index, "attributes": {"text": text}}]),
        )
    };
    for edit in [&[][..], &["--move", "t.a[1]", "t.b"]] {
        let sandbox = Sandbox::new();
        let text = stamped(7, "test", [member(0, ""), member(1, "caf~")]);
        sandbox.write(
            STATE,
            text.bytes().map(|byte| if byte == b'~' { 0xe9 } else { byte }).collect::<Vec<_>>(),
        );
        assert_eq!(sandbox.report(&[&["fix"], edit].concat())["outcome"], "written");
        assert!(sandbox.read(STATE).windows(5).any(|bytes| bytes == b"caf\xe9\""));
    }
}
