//! Each edit's exact result, and the edits that must fail.

use serde_json::{Value, json};

use crate::support::{STATE, Sandbox, V3Entry, field, lines, list, resource, v3, v4};

fn fleet() -> Sandbox {
    Sandbox::with_state(&v4([
        resource(
            "",
            "t.a",
            json!([{"index_key": 0, "id": "a0"}, {"index_key": 2, "id": "a2", "status": "tainted"}, {"index_key": 2, "id": "old", "deposed": "0000000a"}]),
        ),
        resource("", "t.b", json!([{"id": "b", "dependencies": ["module.m.t.c", "t.a", "t.gone"]}])),
        resource("module.m[\"x.y\"]", "t.c", json!([{"id": "c"}])),
    ]))
}

fn old_fleet() -> Sandbox {
    let root: &[V3Entry<'_>] = &[
        ("t.a.0", "a0", &[]),
        ("t.a.2", "a2", &[]),
        ("t.b", "b", &["local.x", "module.m", "t.a.*", "t.a.2"]),
    ];
    Sandbox::with_state(&v3(&[("", root), ("m", &[("t.c", "c", &["t.d"]), ("t.d", "d", &[])])]))
}

/// The objects that an edit takes away, with `-`, and those that it brings, with `+`.
#[track_caller]
fn effect(sandbox: &Sandbox, edits: &str) -> String {
    let before = sandbox.objects();
    sandbox.report(&[vec!["fix"], edits.split(' ').collect()].concat());
    let after = sandbox.objects();
    let only = |sign, these: &[String], others: &[String]| {
        these
            .iter()
            .filter(|line| !others.contains(line))
            .map(|line| format!("{sign}{line}"))
            .collect::<Vec<_>>()
    };
    [only('-', &before, &after), only('+', &after, &before)].concat().join("; ")
}

#[test]
fn v4_edits_do_exactly_what_they_say() {
    const B: &str = "-t.b b <- module.m.t.c t.a t.gone";
    for (edits, expected) in [
        ("--forget t.a[2]", "-t.a[2] a2 tainted".to_owned()),
        ("--forget t.a.0", "-t.a[0] a0".to_owned()),
        ("--forget t.a", "-t.a[0] a0; -t.a[2] a2 tainted".to_owned()),
        ("--forget module.*.t.c", "-module.m[\"x.y\"].t.c c".to_owned()),
        ("--forget-deposed t.a[2]", "-t.a[2]# old".to_owned()),
        (
            "--promote t.a[2]#0000000a",
            "-t.a[2] a2 tainted; -t.a[2]# old; +t.a[2] old; +t.a[2]# a2 tainted".to_owned(),
        ),
        (
            "--promote t.a[2]#0000000a --forget t.a[2]",
            "-t.a[2] a2 tainted; -t.a[2]# old; +t.a[2] old".to_owned(),
        ),
        ("--untaint *", "-t.a[2] a2 tainted; +t.a[2] a2".to_owned()),
        ("--renumber t.a", "-t.a[2] a2 tainted; -t.a[2]# old; +t.a[1] a2 tainted; +t.a[1]# old".to_owned()),
        ("--move t.a[0] t.z", format!("-t.a[0] a0; {B}; +t.b b <- module.m.t.c t.a t.z t.gone; +t.z a0")),
        (
            "--move module.m module.n",
            format!(
                "-module.m[\"x.y\"].t.c c; {B}; +module.n[\"x.y\"].t.c c; +t.b b <- module.n.t.c t.a t.gone"
            ),
        ),
        ("--move t.b t.a[1]", format!("{B}; +t.a[1] b <- module.m.t.c t.gone")),
        ("--prune-dependencies t.b", format!("{B}; +t.b b <- module.m.t.c t.a")),
        ("--drop-dependency t.b t.a", format!("{B}; +t.b b <- module.m.t.c t.gone")),
    ] {
        assert_eq!(effect(&fleet(), edits), expected, "{edits}");
    }
}

#[test]
fn v3_dependencies_follow_moves_in_their_own_spelling() {
    const B: &str = "-t.b b <- local.x module.m t.a.* t.a.2";
    for (edits, expected) in [
        ("--renumber t.a", format!("-t.a[2] a2; {B}; +t.a[1] a2; +t.b b <- local.x module.m t.a.* t.a.1")),
        (
            "--move t.a t.z",
            format!(
                "-t.a[0] a0; -t.a[2] a2; {B}; +t.b b <- local.x module.m t.z.* t.z.2; +t.z[0] a0; +t.z[2] a2"
            ),
        ),
        (
            "--move t.a module.m.t.a",
            format!(
                "-t.a[0] a0; -t.a[2] a2; {B}; +module.m.t.a[0] a0; +module.m.t.a[2] a2; +t.b b <- local.x module.m"
            ),
        ),
        (
            "--move module.m module.n",
            format!(
                "-module.m.t.c c <- t.d; -module.m.t.d d; {B}; +module.n.t.c c <- t.d; +module.n.t.d d; +t.b b <- local.x module.n t.a.* t.a.2"
            ),
        ),
    ] {
        assert_eq!(effect(&old_fleet(), edits), expected, "{edits}");
    }
}

#[test]
fn moves_can_swap_in_one_write() {
    let sandbox = old_fleet();
    let swapped = effect(&sandbox, "--move t.a[0] t.a[2] --move t.a[2] t.a[0]");
    assert!(swapped.contains("+t.a[0] a2; +t.a[2] a0"), "{swapped}");
    assert_eq!(sandbox.state()["serial"], 8);
    assert_eq!(sandbox.files(), [STATE, "terraform.tfstate.tfdoctor-1.backup"]);
}

#[test]
fn an_edit_that_does_not_apply_fails_the_whole_run() {
    let cases: [(fn() -> Sandbox, _, _); 15] = [
        (fleet, "--untaint t.a[2] --forget t.bb", "did you mean `t.b`"),
        (fleet, "--untaint t.b", "no tainted object"),
        (fleet, "--forget-deposed t.a[2]#ffffffff", "only 0000000a"),
        (fleet, "--move t.a[0] t.a[2]", "another object is or would be there"),
        (fleet, "--move t.a[0] t.z --move t.b t.z", "another object is or would be there"),
        (fleet, "--move t.a t.z[0]", "several instances"),
        (fleet, "--move t.b u.b", "cannot change the type"),
        (fleet, "--move t.b t.z --forget t.b", "another edit"),
        (fleet, "--renumber t.b", "no gap"),
        (fleet, "--set-field t.b status \"odd\"", "a defect that engines refuse"),
        (fleet, "--drop-field . resources", "would lose"),
        (fleet, "--forget t.b --if-serial 6", "has serial 7, not 6"),
        (fleet, "--forget t.a[x]", "double quotes"),
        (fleet, "--set-lineage other", "no edit changes that"),
        (old_fleet, "--move t.b t.b[\"k\"]", "v3 cannot hold"),
    ];
    for (state, edits, reason) in cases {
        let sandbox = state();
        let before = sandbox.read(STATE);
        sandbox.run(&[vec!["fix"], edits.split(' ').collect()].concat()).exits(2).says(reason);
        assert_eq!((sandbox.read(STATE), sandbox.files()), (before, vec![STATE.to_owned()]), "{edits}");
    }
}

#[test]
fn no_edit_gives_an_object_a_second_owner() {
    Sandbox::of("broken/twin-elsewhere")
        .run(&["fix", "--promote", "aws_iam_role.old#0a0b0c0d"])
        .exits(2)
        .says("second owner");
}

#[test]
fn forgetting_the_current_twin_keeps_the_deposed_one_tracked() {
    let sandbox = Sandbox::of("broken/failed-apply");
    assert_eq!(effect(&sandbox, "--forget aws_iam_role.deploy"), "-aws_iam_role.deploy deploy");
}

#[test]
fn a_forgotten_v3_primary_is_written_as_0_11_writes_it() {
    let sandbox = Sandbox::of("broken/deposed-already-gone-v3");
    let report = sandbox.report(&["fix", "--forget", "aws_iam_role.ecs"]);
    assert_eq!(report["untracked"], json!(["aws_iam_role.ecs"]));
    let entry = &sandbox.state()["modules"][0]["resources"]["aws_iam_role.ecs"];
    assert_eq!((&entry["primary"]["id"], list(&entry["deposed"]).len()), (&json!(""), 1));
}

#[test]
fn an_edit_that_changes_nothing_keeps_the_serial() {
    let sandbox = fleet();
    let report = sandbox.report(&["fix", "--set-provider", "t.a", "hashicorp/null", "--move", "t.b", "t.b"]);
    assert_eq!((field(&report, "new_serial"), sandbox.files().len()), (&Value::Null, 1));
}

#[test]
fn bytes_outside_the_edit_stay() {
    let number = "1".repeat(150);
    let state = |serial, status| {
        format!(
            "{{\r\n\t\"Version\" : 4, \"odd\": [{number}, -0, \"\\u003c\\/\"],\r\n\t\"serial\":{serial},\"lineage\":\"l\",\r\n\t\"resources\": [ \
             {{\"mode\":\"managed\",\"type\":\"t\",\"name\":\"a\",\"provider\":\"provider.t\",\"instances\":[{{{status}\"attributes\":{{\"n\":{number}.50}}}}]}} ]\r\n}}\r\n\r\n"
        )
    };
    let sandbox = Sandbox::new();
    sandbox.write(STATE, state(99, "\"status\":\"tainted\", "));
    sandbox.run(&["fix", "--untaint", "t.a"]).exits(0).says("serial 99 -> 100");
    assert_eq!(sandbox.text(STATE), state(100, ""));
}

#[test]
fn malformed_dependencies_keep_the_destroy_order() {
    let edges = json!(["t.a[0]", "t.a.*", "module.m", "nonsense"]);
    let sandbox = Sandbox::with_state(&v4([
        resource("", "t.a", json!([{"index_key": 0, "id": "a"}])),
        resource("", "t.b", json!([{"id": "b", "dependencies": edges}])),
        resource("module.m[0]", "t.c", json!([{"id": "c"}])),
        resource("module.m[0]", "t.d", json!([{"id": "d", "dependencies": ["t.b"]}])),
    ]));
    sandbox.run(&["fix"]).exits(0);
    assert_eq!(
        sandbox.state()["resources"][1]["instances"][0]["dependencies"],
        json!(["t.a", "module.m.t.c"])
    );
}

#[test]
fn output_leaves_the_source_alone() {
    let sandbox = Sandbox::of("broken/failed-apply");
    let before = sandbox.read(STATE);
    sandbox.run(&["fix", "--output", "out.tfstate"]).exits(0);
    let piped = sandbox.pipe(&["fix", "-", "--output", "-"], &before).exits(0);
    assert!(piped.err.contains("serial 12 -> 13"));
    assert_eq!((piped.out, sandbox.read(STATE)), (sandbox.text("out.tfstate"), before.clone()));
    assert_eq!(lines(list(&sandbox.report(&["check", "out.tfstate"])["findings"])), [""; 0]);

    sandbox.pipe(&["fix", "-"], &before).exits(2).says("--output FILE or --dry-run");
    sandbox.run(&["fix", "--output", "./terraform.tfstate"]).exits(2).says("names the source");
    sandbox.write("other.tfstate", "precious");
    sandbox.run(&["fix", "--output", "other.tfstate"]).exits(2).says("not known to be this state");
    assert_eq!(sandbox.text("other.tfstate"), "precious");
}

#[test]
fn a_serial_at_its_maximum_gets_a_clear_answer() {
    Sandbox::of("broken/serial-at-maximum")
        .run(&["fix", "--forget", "null_resource.a"])
        .exits(2)
        .says("--set-serial");
}

#[test]
fn a_missing_lineage_is_never_made_up_unasked() {
    let sandbox = Sandbox::of("broken/no-lineage");
    sandbox.run(&["fix", "--forget", "null_resource.a"]).exits(0);
    assert_eq!(sandbox.state().get("lineage"), None);
}

#[test]
fn a_verdict_says_when_the_source_still_needs_the_repair() {
    const PENDING: &str = "Not written yet";
    for format in ["text", "markdown"] {
        let sandbox = Sandbox::of("broken/failed-apply");
        let fix = |flags: &[&str]| sandbox.run(&[&["fix", "--format", format], flags].concat());
        fix(&["--dry-run"]).exits(1).says(PENDING);
        fix(&["--output", "copy.tfstate"]).says("source is unchanged");
        fix(&[]).exits(0).hides(PENDING);
        fix(&["--dry-run"]).exits(0).hides(PENDING);
    }
}
