//! Logs and snapshots that may belong to another state, and inputs that are only partly readable.

use serde_json::{Value, json};

use crate::support::{STATE, Sandbox, lines, list, object, resource, stamped, utf16, v4};

const CREATE_SUBNET: &str =
    "aws_subnet.a: Creating...\naws_subnet.a: Creation complete after 1s [id=subnet-0123456789abcdef0]\n";
const CONFIGURATION: &str = "resource \"aws_vpc\" \"main\" {}\nresource \"aws_subnet\" \"a\" {}\nresource \"aws_iam_role\" \"ci\" { name = \"builder\" }\n";

fn write_environment(sandbox: &Sandbox, directory: &str, vpc_id: &str) {
    sandbox.write(format!("{directory}/main.tf"), CONFIGURATION);
    let objects = [object("aws_vpc.main", vpc_id), object("aws_iam_role.ci", "builder")];
    sandbox.write(format!("{directory}/{STATE}"), stamped(7, vpc_id, objects));
}

fn format_refresh(address: &str, id: &str) -> String {
    format!("{address}: Refreshing state... [id={id}]\n")
}

fn is_import_unconditional(finding: &Value) -> bool {
    finding["blocks"].as_str().unwrap().starts_with("import")
        && !finding["advice"].as_str().unwrap().starts_with("If ")
}

fn has_recommended_repair(findings: &[Value]) -> bool {
    findings.iter().flat_map(|finding| list(&finding["repairs"])).any(|repair| repair["recommended"] == true)
}

#[test]
fn an_import_is_recommended_only_if_a_stored_id_verifies_the_log() {
    let sandbox = Sandbox::new();
    write_environment(&sandbox, ".", "vpc-1111aaaa");
    let shared_name = format_refresh("aws_iam_role.ci", "builder");
    for (refreshes, is_verified) in [
        (format_refresh("aws_vpc.main", "vpc-1111aaaa"), true),
        (String::new(), false),
        (format_refresh("aws_vpc.main", "vpc-***"), false),
        (shared_name.clone(), false),
        (shared_name + &format_refresh("aws_vpc.main", "vpc-2222bbbb"), false),
    ] {
        sandbox.write("run.log", refreshes.clone() + CREATE_SUBNET);
        let findings = sandbox.findings();
        assert_eq!(lines(&findings), ["error unsaved-object aws_subnet.a"], "{refreshes}");
        assert_eq!(is_import_unconditional(&findings[0]), is_verified, "{refreshes}");
    }
}

#[test]
fn an_id_that_is_a_name_verifies_nothing() {
    for (address, id, attributes, is_verified) in [
        ("aws_iam_role.ci", "shop-20270101", json!({"name": "shop-20270101"}), false),
        (
            "kubernetes_service.ci",
            "k8s/web2",
            json!({"metadata": [{"name": "web2", "namespace": "k8s"}]}),
            false,
        ),
        ("aws_elasticache_cluster.ci", "cache-1", json!({"cluster_id": "cache-1"}), false),
        ("aws_iam_account_password_policy.ci", "iam-account-password-policy", json!({}), false),
        ("aws_route53_zone.ci", "Z0123ABCDEF", json!({"zone_id": "Z0123ABCDEF", "name": "a.test"}), true),
        ("aws_s3_bucket.ci", "shop-logs", json!({"bucket": "shop-logs"}), true),
    ] {
        let sandbox =
            Sandbox::with_state(&v4([resource("", address, json!([{"id": id, "attributes": attributes}]))]));
        sandbox.write("run.log", format_refresh(address, id) + CREATE_SUBNET);
        assert_eq!(is_import_unconditional(&sandbox.findings()[0]), is_verified, "{address}");
    }
}

#[test]
fn a_created_name_does_not_assign_a_run_to_a_state() {
    let sandbox = Sandbox::new();
    write_environment(&sandbox, "blue", "vpc-1111aaaa");
    sandbox.write("green/main.tf", CONFIGURATION);
    sandbox.write(format!("green/{STATE}"), stamped(1, "green", []));
    let create_role =
        "aws_iam_role.ci: Creating...\naws_iam_role.ci: Creation complete after 1s [id=builder]\n";
    sandbox.write("run.log", create_role.to_owned() + CREATE_SUBNET);
    let report = sandbox.run(&["check", "blue", "green", "--log", "run.log", "--format", "json"]).json();
    for state in list(&report["states"]) {
        assert!(lines(list(&state["findings"])).contains(&"warning unread-log -".to_owned()), "{state}");
    }
}

#[test]
fn a_namesake_in_another_account_does_not_verify_errored_tfstate() {
    let build_role = |account: &str| {
        let attributes = json!({"arn": format!("arn:aws:iam::{account}:role/builder")});
        resource("", "aws_iam_role.ci", json!([{"id": "builder", "attributes": attributes}]))
    };
    for (account, is_recommended) in [("111111111111", true), ("222222222222", false)] {
        let sandbox = Sandbox::new();
        sandbox.write("main.tf", CONFIGURATION);
        sandbox.write(STATE, stamped(7, "copied", [build_role("111111111111")]));
        sandbox.write(
            "errored.tfstate",
            stamped(8, "copied", [build_role(account), object("aws_vpc.main", "vpc-1")]),
        );
        assert_eq!(has_recommended_repair(&sandbox.findings()), is_recommended, "{account}");
    }
}

#[test]
fn a_verified_run_does_not_verify_the_next_one() {
    let sandbox = Sandbox::new();
    write_environment(&sandbox, ".", "vpc-1111aaaa");
    let finished = format_refresh("aws_vpc.main", "vpc-1111aaaa")
        + "Apply complete! Resources: 0 added, 0 changed, 0 destroyed.\n";
    sandbox.write("run.log", finished + CREATE_SUBNET);
    assert!(!is_import_unconditional(&sandbox.findings()[0]));
}

#[test]
fn an_unverified_log_recommends_no_edit() {
    let sandbox = Sandbox::with_state(&v4([object("null_resource.a", "8812731287361287")]));
    sandbox
        .write("run.log", "null_resource.a: Destroying...\nnull_resource.a: Destruction complete after 0s\n");
    let findings = sandbox.findings();
    assert_eq!(lines(&findings), ["warning destroyed-object null_resource.a"]);
    assert!(!has_recommended_repair(&findings));
}

#[test]
fn a_run_belongs_to_at_most_one_of_several_states() {
    let sandbox = Sandbox::new();
    write_environment(&sandbox, "blue", "vpc-1111aaaa");
    write_environment(&sandbox, "green", "vpc-2222bbbb");
    let list_rules = |log: String| -> Vec<_> {
        sandbox.write("run.log", log);
        let report =
            sandbox.run(&["check", "blue", "green", "--log", "run.log", "--format", "json"]).exits(1).json();
        list(&report["states"]).iter().map(|state| lines(list(&state["findings"])).join(", ")).collect()
    };
    let expected = ["", "error unsaved-object aws_subnet.a"];
    assert_eq!(list_rules(format_refresh("aws_vpc.main", "vpc-2222bbbb") + CREATE_SUBNET), expected);
    assert_eq!(list_rules(CREATE_SUBNET.to_owned()), ["warning unread-log -"; 2]);
    assert_eq!(
        list_rules(format_refresh("aws_iam_role.ci", "builder") + CREATE_SUBNET),
        ["warning unread-log -"; 2]
    );

    // Only one of the two has no object at the address of the create.
    sandbox.write(format!("blue/{STATE}"), stamped(7, "blue", [object("aws_subnet.a", "subnet-3333cccc")]));
    assert_eq!(list_rules(CREATE_SUBNET.to_owned()), expected);
}

#[test]
fn a_state_on_standard_input_can_be_checked_again_without_a_run() {
    let sandbox = Sandbox::new();
    let state =
        stamped(7, "one", [resource("", "aws_subnet.a", json!([{"id": "subnet-3333cccc", "index_key": 0}]))]);
    sandbox.write("other.tfstate", state.replace("\"one\"", "\"two\""));
    sandbox.write("run.log", CREATE_SUBNET);
    let run = sandbox
        .pipe(&["check", "-", "other.tfstate", "--log", "run.log", "--format", "json"], state.as_bytes());
    assert_eq!(lines(list(&run.json()["states"][0]["findings"])), ["warning unread-log -"]);
}

#[test]
fn errored_tfstate_is_adopted_on_recommendation_only_if_it_is_verified_and_ahead() {
    let vpc = || object("aws_vpc.main", "vpc-1111aaaa");
    let errored = stamped(8, "own", [vpc(), object("aws_subnet.a", "subnet-3333cccc")]);
    for (name, state, backup, is_recommended) in [
        ("ahead", Some(stamped(7, "own", [vpc()])), None, true),
        ("equal serial", Some(stamped(8, "own", [vpc()])), None, false),
        ("absent", None, None, false),
        ("zero bytes", Some(String::new()), None, false),
        ("copied workspace", Some(stamped(7, "own", [object("aws_iam_role.ci", "x")])), None, false),
        (
            "removed by hand",
            Some(stamped(7, "own", [vpc()])),
            Some(errored.replace("\"serial\": 8", "\"serial\": 6")),
            false,
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("main.tf", CONFIGURATION);
        sandbox.write("errored.tfstate", &errored);
        for (file, text) in [(STATE, state), ("terraform.tfstate.1700000000.backup", backup)] {
            if let Some(text) = text {
                sandbox.write(file, text);
            }
        }
        sandbox.run(&["check"]).exits(1).says("--adopt errored.tfstate");
        assert_eq!(has_recommended_repair(&sandbox.findings()), is_recommended, "{name}");
    }
}

#[test]
fn an_undeclared_object_in_errored_tfstate_makes_adopting_conditional() {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", CONFIGURATION);
    sandbox.write(STATE, stamped(7, "own", [object("aws_vpc.main", "vpc-1")]));
    sandbox.write(
        "errored.tfstate",
        stamped(9, "own", [object("aws_vpc.main", "vpc-1"), object("aws_ebs_volume.old", "vol-1")]),
    );
    assert!(!has_recommended_repair(&sandbox.findings()));
}

#[cfg(unix)]
#[test]
fn the_backup_of_a_remote_state_is_verified_only_by_its_lineage() {
    let sandbox = crate::stand_in::remote("cat remote.json");
    sandbox.write(
        "default.remote.tfstate.tfdoctor-1.backup",
        stamped(9, "test", [object("aws_vpc.main", "vpc-1")]),
    );
    let mut state = v4([]);
    sandbox.write("remote.json", state.to_string());
    assert!(has_recommended_repair(&sandbox.findings()));
    state["lineage"] = json!("");
    sandbox.write("remote.json", state.to_string());
    assert!(!has_recommended_repair(&sandbox.findings()));
}

#[test]
fn an_unreadable_part_of_a_log_is_a_finding_and_the_rest_is_used() {
    let sandbox = Sandbox::new();
    write_environment(&sandbox, ".", "vpc-1111aaaa");
    let role = "aws_iam_role.x[\"a b\"]: Creating...\n";
    let event = r#"{"@level":"info","@module":"terraform.ui","hook":{},"type":"apply_start"}"#;
    let append = |first: &[u8], second: &[u8]| [first, second].concat();
    let readable = CREATE_SUBNET.as_bytes();
    for (log, cause) in [
        (append(readable, format!("web.1 | {role}").as_bytes()), "unknown prefix"),
        (append(readable, format!("pod/tf-0 {event}\n").as_bytes()), "unknown prefix"),
        (append(readable, br#"{"log":"aws_eip.a: Creating...\n","stream":"stdout"}"#), "unknown prefix"),
        (append(readable, "(job 7) │ Error: creating a role\n".as_bytes()), "unknown prefix"),
        (append(readable, br#"{"log":"\u001b[1maws_eip.a: Creating...\u001b[0m\n"}"#), "unknown prefix"),
        (append(readable, b"level=info msg=\"aws_eip.a: Creating...\"\n"), "unknown prefix"),
        (append(readable, b"1700000000000,aws_eip.a: Creating...\n"), "unknown prefix"),
        (append(readable, b"        \"aws_eip.a: Creating...\",\n"), "unknown prefix"),
        (append(readable, b"tf-1  | Error: creating EIP\ntf-1  |   with aws_eip.a,\n"), "unknown prefix"),
        (append(readable, format!("Plan saved.\r{role}").as_bytes()), "carriage return"),
        (append(readable, &utf16(role, u16::to_le_bytes)[2..]), "second encoding"),
        (append(&utf16(CREATE_SUBNET, u16::to_le_bytes), role.as_bytes()), "second encoding"),
        (append(&utf16(CREATE_SUBNET, u16::to_be_bytes), format!(" {role}").as_bytes()), "second encoding"),
    ] {
        assert_eq!(sandbox.told_by(log), ["unread-log -", "unsaved-object aws_subnet.a"], "{cause}");
        sandbox.run(&["check", "--log", "run.log"]).says(cause);
    }
}
