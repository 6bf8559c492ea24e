//! When two records are one remote object, line by line of the rule.

use serde_json::{Value, json};

use crate::support::{NULL_PROVIDER, Sandbox, lines, resource, v4};

/// What is reported for two addresses, and for a current and a deposed object, with these attributes.
fn verdicts(type_name: &str, a: &Value, b: &Value) -> (String, String) {
    let instance = |attributes: &Value| json!({"id": attributes.get("id").unwrap_or(&json!("x")), "attributes": attributes});
    let mut deposed = instance(b);
    deposed["deposed"] = json!("0000000a");
    let at = |name, instances| resource("", &format!("{type_name}.{name}"), instances);
    let verdict = |state: Value| {
        let findings = Sandbox::with_state(&state).findings();
        let automatic = findings.iter().any(|finding| finding["repairs"][0]["automatic"] == true);
        lines(&findings).iter().map(|line| line.split(' ').next().unwrap()).collect::<String>()
            + if automatic { ", automatic" } else { "" }
    };
    (
        verdict(v4([at("a", json!([instance(a)])), at("b", json!([instance(b)]))])),
        verdict(v4([at("a", json!([instance(a), deposed]))])),
    )
}

#[test]
fn the_first_test_that_fits_decides() {
    const PROVEN: (&str, &str) = ("warning", "error, automatic");
    const PROBABLE: (&str, &str) = ("note", "error");
    const DIFFERENT: (&str, &str) = ("", "warning");
    let arn = |text: &str, size: u32| json!({"arn": format!("arn:aws:s:{text}"), "size": size});
    // Some types hold the ARN of their target.
    let target = |name: &str, value: &str| json!({"arn": "arn:aws:s:r:1:bus/x", name: value});
    let without_id = |text: &str, size: u32| json!({"id": null, "name": "a", "arn": format!("arn:aws:s:{text}"), "size": size});
    let member = |id: &str, group: &str| json!({"id": id, "user": "u", "groups": [group]});
    let scaled = |dimension: &str| json!({"resource_id": "t", "scalable_dimension": dimension, "service_namespace": "d"});
    const MEMBERSHIP: &str = "aws_iam_user_group_membership";
    const GROUP: &str = "/providers/Microsoft.Management/managementGroups/x";
    for (type_name, a, b, expected) in [
        ("t", arn("r:1:thing/x", 1), arn("r:1:thing/x", 2), PROVEN),
        (
            "t",
            json!({"self_link": "https://g/x", "name": "a"}),
            json!({"self_link": "https://g/x", "name": "b"}),
            PROVEN,
        ),
        (
            "t",
            json!({"id": "/subscriptions/1/x", "size": 1}),
            json!({"id": "/subscriptions/1/x", "size": 2}),
            PROVEN,
        ),
        ("t", json!({"id": GROUP, "size": 1}), json!({"id": GROUP, "size": 2}), PROBABLE),
        ("t", target("region", "a"), target("region", "b"), DIFFERENT),
        ("t", target("region", "r"), target("region", "b"), DIFFERENT),
        ("t", target("rule", "a"), target("rule", "b"), PROBABLE),
        (
            "t",
            json!({"self_link": "https://g/x", "region": "a"}),
            json!({"self_link": "https://g/x", "region": "b"}),
            DIFFERENT,
        ),
        ("t", arn("r:1:box", 1), arn("r:1:box", 2), PROBABLE),
        ("t", arn("r:1:box-1", 1), arn("r:1:box-2", 1), ("", "error")),
        ("t", without_id("r:1:sink:a", 1), without_id("r:1:sink:a", 2), PROVEN),
        ("t", without_id("r:1:sink:a", 1), without_id("r:1:other:a", 2), DIFFERENT),
        (MEMBERSHIP, member("1", "g"), member("2", "g"), PROVEN),
        (MEMBERSHIP, member("1", "g"), member("2", "h"), DIFFERENT),
        ("aws_appautoscaling_target", scaled("Read"), scaled("Write"), DIFFERENT),
        ("t", arn("r:1:thing/x", 1), arn("r:2:thing/x", 1), DIFFERENT),
        ("t", json!({"region": "a"}), json!({"region": "b"}), DIFFERENT),
        ("t", json!({"rest_api_id": "a"}), json!({"rest_api_id": "b"}), DIFFERENT),
        ("t", json!({"region": "a"}), json!({"region": null}), PROBABLE),
        ("t", json!({"size": 1}), json!({"size": 1}), PROVEN),
        ("t", json!({"size": 1}), json!({"size": 2}), PROBABLE),
        ("t", json!({"id": "-"}), json!({"id": "-"}), ("", "error, automatic")),
        ("null_resource", json!({"n": 1}), json!({"n": 2}), DIFFERENT),
        ("t_attachment", json!({}), json!({}), ("note", "error, automatic")),
    ] {
        let found = verdicts(type_name, &a, &b);
        assert_eq!((&*found.0, &*found.1), expected, "{type_name} {a} {b}");
    }
}

#[test]
fn one_group_is_one_finding_whatever_else_shares_the_id() {
    let at = |name, region| resource("", name, json!([{"id": "x", "attributes": {"region": region}}]));
    let findings = Sandbox::with_state(&v4([
        at("t.c", "east"),
        at("t.d", "west"),
        at("t.a", "east"),
        at("t.b", "east"),
    ]))
    .findings();
    assert_eq!(
        (lines(&findings), &findings[0]["related"]),
        (vec!["warning shared-object t.a".to_owned()], &json!(["t.b", "t.c"]))
    );
}

#[test]
fn an_equal_global_name_under_another_provider_is_no_proof() {
    let role = |extra: Value| {
        let mut instance = extra;
        (instance["id"], instance["attributes"]) = (json!("x"), json!({"arn": "arn:aws:iam::1:role/x"}));
        instance
    };
    for (extra, expected) in [
        (json!({}), "note shared-object t.a"),
        (json!({"deposed": "0000000a"}), "error duplicate-id t.b#0000000a"),
    ] {
        let mut other = resource("", "t.b", json!([role(extra)]));
        other["provider"] = json!(format!("{NULL_PROVIDER}.other"));
        let sandbox = Sandbox::with_state(&v4([resource("", "t.a", json!([role(json!({}))])), other]));
        assert_eq!(lines(&sandbox.findings()), [expected]);
        assert!(sandbox.is_settled());
    }
}

#[test]
fn thousands_of_twins_and_shared_objects_are_all_found() {
    let entry = |number: usize| {
        let deposed = (number < 1200).then(|| json!({"id": number.to_string(), "deposed": "0000000a"}));
        let id = if number < 1200 { number } else { 1200 + number / 2 };
        resource(
            "",
            &format!("t.r{number}"),
            [json!({"id": id.to_string()})].into_iter().chain(deposed).collect(),
        )
    };
    let findings = Sandbox::with_state(&v4((0..2400).map(entry))).findings();
    let count = |rule: &str| findings.iter().filter(|finding| finding["rule"] == rule).count();
    assert_eq!((count("duplicate-id"), count("shared-object"), findings.len()), (1200, 600, 1800));
}

#[test]
fn identities_prove_sameness_and_a_null_part_differs_from_a_value() {
    for (id, qualifier, expected) in [
        (json!("x"), json!("1"), &["warning shared-object t.a"][..]),
        (json!(null), json!("1"), &["warning shared-object t.a"]),
        (json!("x"), json!(null), &[]),
    ] {
        let at = |name, size: u32, qualifier: Value| {
            let identity = json!({"statement": "s", "qualifier": qualifier});
            resource("", name, json!([{"id": id, "attributes": {"size": size}, "identity": identity}]))
        };
        let state = v4([at("t.a", 1, json!("1")), at("t.b", 2, qualifier)]);
        assert_eq!(lines(&Sandbox::with_state(&state).findings()), expected);
    }
}
