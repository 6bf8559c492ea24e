//! `diff` and `graph`.

use serde_json::{Value, json};

use crate::support::{STATE, Sandbox, list, resource, v3, v4};

fn diff(old: &Value, new: &Value, flags: &[&str]) -> crate::support::Run {
    let sandbox = Sandbox::with_state(old);
    sandbox.pipe(&[&["diff", STATE, "-"], flags].concat(), new.to_string().as_bytes())
}

#[test]
fn diff_tells_what_happened_to_each_object_without_values() {
    let marks = json!([[{"type": "get_attr", "value": "env"}]]);
    let settings = |value: &str| json!([{"id": "c", "attributes": {"tags": {"a": value}, "env": {value: 1}}, "sensitive_attributes": marks}]);
    let one = |name, id| resource("", name, json!([{"id": id}]));
    let old = v4([
        one("t.gone", "g"),
        one("t.from", "m"),
        one("t.same", "s"),
        one("t.replaced", "r"),
        resource("", "t.changed", settings("SECRET-1")),
    ]);
    let replaced = json!([{"id": "r2", "status": "tainted"}, {"id": "r", "deposed": "0000000a"}]);
    let new = v4([
        one("t.to", "m"),
        one("t.same", "s"),
        resource("", "t.replaced", replaced),
        resource("", "t.changed", settings("SECRET-2")),
    ]);

    let report = diff(&old, &new, &["--format", "json"]).exits(1).hides("SECRET").json();
    let summary = |object: &Value| {
        format!(
            "{} {} {}",
            object["address"].as_str().unwrap(),
            object["kinds"][0].as_str().unwrap(),
            object["attributes"]
        )
    };
    assert_eq!(
        list(&report["objects"]).iter().map(summary).collect::<Vec<_>>(),
        [
            r#"t.changed changed [{"path":"env"},{"path":"tags.a"}]"#,
            "t.gone removed []",
            "t.replaced added []",
            "t.replaced deposed []",
            "t.to moved []"
        ],
    );
    diff(&old, &new, &[]).exits(1).says("moved t.to (was t.from)").hides("SECRET");
    diff(&old, &new, &["--show-values"]).says(r#"tags.a: "SECRET-1" -> "SECRET-2""#);
    diff(&old, &old, &[]).exits(0).says("the same");
}

#[test]
fn diff_pairs_objects_across_formats() {
    let report = diff(
        &v3(&[("", &[("t.a", "a", &[])])]),
        &v4([resource("", "t.a", json!([{"id": "a"}]))]),
        &["--format", "json"],
    )
    .json();
    assert_eq!(report["objects"][0]["attributes"], json!([{"path": "(provider)"}]));
}

#[test]
fn the_graph_marks_loops_missing_targets_and_unhealthy_objects() {
    let a = json!([{"id": "a", "status": "tainted", "dependencies": ["t.b", "t.gone"]}, {"id": "old", "deposed": "0000000a"}]);
    let sandbox = Sandbox::with_state(&v4([
        resource("", "t.a", a),
        resource("", "t.b", json!([{"id": "b", "dependencies": ["t.a"]}])),
        resource("", "t.far", json!([{"id": "f"}])),
    ]));
    let mermaid =
        sandbox.run(&["graph"]).exits(0).says("n0 ==>|loop| n1").says("n1 ==>|loop| n0").says("n0 -.-> n2");
    mermaid.says("(1 tainted)<br/>(1 deposed)").says("t.gone<br/>(missing)").hides("t.far");
    sandbox.run(&["graph", "--format", "dot"]).exits(0).says("n0 -> n2 [style=dashed]");
    sandbox.run(&["check", "--format", "markdown"]).says("```mermaid flowchart LR");
}

#[test]
fn the_graph_of_a_large_state_stays_readable() {
    let node = |number: usize| {
        resource(
            "",
            &format!("t.r{number}"),
            json!([{"id": number.to_string(), "status": "tainted", "dependencies": ["t.r0"]}]),
        )
    };
    let sandbox = Sandbox::with_state(&v4((0..10_000).map(node)));
    let run = sandbox.run(&["graph"]).exits(0).says("findings not shown");
    assert!(run.out.matches(":::").count() <= 48);
}
