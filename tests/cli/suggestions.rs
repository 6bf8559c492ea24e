//! Suggestions that must not do harm: imports, forgets across states, lock releases and "not found".

use serde_json::{Value, json};

use crate::support::{Sandbox, lines, list, object, resource, stamped, strings, v4};

const REFRESH: &str = "aws_vpc.main: Refreshing state... [id=vpc-1111aaaa]\n";

fn build_sandbox(configuration: &str) -> Sandbox {
    let sandbox = Sandbox::with_state(&v4([object("aws_vpc.main", "vpc-1111aaaa")]));
    sandbox.write("main.tf", format!("resource \"aws_vpc\" \"main\" {{}}\n{configuration}"));
    sandbox
}

fn format_create(address: &str, id: &str) -> String {
    format!("{REFRESH}{address}: Creating...\n{address}: Creation complete after 1s [id={id}]\n")
}

fn get_blocks(sandbox: &Sandbox) -> String {
    sandbox.run(&[&["check", "--format", "hcl"], &sandbox.evidence()[..]].concat()).out
}

#[test]
fn an_import_carries_the_region_of_its_block() {
    let prior = json!({"values": {"root_module": {"resources": [{"address": "aws_vpc.main", "values": {"id": "vpc-1111aaaa"}}]}}});
    let create = json!({"address": "aws_ssm_parameter.a", "change": {"actions": ["create"], "after": {"region": "eu-north-1"}}});
    let plan = json!({"format_version": "1.2", "resource_changes": [create], "prior_state": prior});
    for (argument, has_plan, expected_id) in [
        ("", true, Some("/app/url")),
        ("region = \"eu-north-1\"", false, Some("/app/url@eu-north-1")),
        ("region = var.region", true, Some("/app/url@eu-north-1")),
        ("region = var.region", false, None),
    ] {
        let sandbox = build_sandbox(&format!("resource \"aws_ssm_parameter\" \"a\" {{ {argument} }}"));
        sandbox.write("run.log", format_create("aws_ssm_parameter.a", "/app/url"));
        if has_plan {
            sandbox.write("plan.json", plan.to_string());
        }
        assert_eq!(get_blocks(&sandbox).split('"').nth(1), expected_id, "{argument}");
    }
}

#[test]
fn an_address_gets_one_import_and_the_latest_object_has_it() {
    let sandbox = build_sandbox("resource \"aws_subnet\" \"a\" {}");
    let runs =
        ["subnet-aaaa1111", "subnet-cccc3333", "subnet-bbbb2222"].map(|id| format_create("aws_subnet.a", id));
    sandbox.write("run.log", runs.concat());
    assert_eq!(lines(&sandbox.findings()), ["error unsaved-object aws_subnet.a"; 3]);
    assert_eq!(get_blocks(&sandbox), "import {\n  to = aws_subnet.a\n  id = \"subnet-bbbb2222\"\n}\n");
}

#[test]
fn no_import_is_added_beside_one_in_a_module_or_with_for_each() {
    let in_module = build_sandbox("module \"net\" { source = \"./net\" }");
    in_module.write(
        "net/main.tf",
        "resource \"aws_subnet\" \"a\" {}\nimport {\n to = aws_subnet.a\n id = var.id\n}",
    );
    in_module.write("run.log", format_create("module.net.aws_subnet.a", "subnet-aaaa1111"));
    let repeated = build_sandbox(
        "resource \"aws_subnet\" \"a\" { for_each = var.ids }\nimport {\n for_each = var.ids\n to = aws_subnet.a[each.key]\n id = each.value\n}",
    );
    repeated.write("run.log", format_create("aws_subnet.a[\"x\"]", "subnet-aaaa1111"));
    for sandbox in [in_module, repeated] {
        assert_eq!(sandbox.findings()[0]["rule"], "unsaved-object");
        assert_eq!(get_blocks(&sandbox), "");
    }
}

fn build_user_and_key(name: &str, key_id: &str) -> [Value; 2] {
    let user = json!([{"id": name, "attributes": {"arn": format!("arn:aws:iam::123456789012:user/{name}")}}]);
    [
        resource("", &format!("aws_iam_user.{name}"), user),
        resource(
            "",
            &format!("aws_iam_access_key.{name}"),
            json!([{"id": key_id, "attributes": {"user": name}}]),
        ),
    ]
}

#[test]
fn a_forget_across_states_covers_the_dependents_that_both_hold() {
    let sandbox = Sandbox::new();
    let build_policy = |user: &str| {
        let instances =
            json!([{"id": "inline", "attributes": {"user": user}, "dependencies": ["aws_iam_user.ann"]}]);
        resource("", "aws_iam_user_policy.p", instances)
    };
    let grant =
        || resource("", "acme_grant.g", json!([{"id": "g-0a1b2c3d", "dependencies": ["aws_iam_user.ann"]}]));
    let old = [
        build_user_and_key("ann", "KEY1"),
        build_user_and_key("bob", "KEY2"),
        [build_policy("ann"), grant()],
    ];
    let new = [
        build_user_and_key("ann", "KEY1"),
        build_user_and_key("bob", "KEY3"),
        [build_policy("eve"), grant()],
    ];
    sandbox.write("old/terraform.tfstate", stamped(1, "old", old.concat()));
    sandbox.write("new/terraform.tfstate", stamped(1, "new", new.concat()));
    let report = sandbox.report(&["check", "old", "new"]);
    let forgets: Vec<_> = list(&report["findings"])
        .iter()
        .map(|finding| strings(&finding["repairs"][0]["args"]).join(" "))
        .collect();
    let expected = [
        "--forget aws_iam_user.ann --forget acme_grant.g --forget aws_iam_access_key.ann",
        "--forget aws_iam_user.bob",
    ];
    assert_eq!(forgets, expected);
}

#[test]
fn a_dependent_is_shared_although_its_id_or_its_reference_is_spelled_differently() {
    let sandbox = Sandbox::new();
    for (name, suffix) in [("old", "20270101000000000001"), ("new", "policy")] {
        let attachment =
            json!([{"id": format!("ann-{suffix}"), "attributes": {"user": "ann", "policy_arn": "arn:p"}}]);
        let member = json!([{"id": "u/ann/reader", "attributes": {"user": "u/ann"}}]);
        let dependents = [
            resource("", "aws_iam_user_policy_attachment.a", attachment),
            resource("", "acme_member.m", member),
        ];
        sandbox.write(
            format!("{name}/terraform.tfstate"),
            stamped(1, name, [build_user_and_key("ann", name), dependents].concat()),
        );
    }
    let expected =
        "--forget aws_iam_user.ann --forget acme_member.m --forget aws_iam_user_policy_attachment.a";
    let report = sandbox.report(&["check", "old", "new"]);
    assert_eq!(strings(&report["findings"][0]["repairs"][0]["args"]).join(" "), expected);
}

fn format_lock_error(message: &str, path: &str, who: &str) -> String {
    format!(
        "Error: Error acquiring the state lock\n\nError message: {message}\nLock Info:\n  ID:        aaaa-1\n  Path:      {path}\n  \
         Operation: OperationTypePlan\n  Who:       {who}\n  Version:   1.9.5\n  Created:   2027-01-01 00:00:00 +0000 UTC\n  Info:\n"
    )
}

#[test]
fn a_holder_is_named_only_where_the_backend_reports_it() {
    for (message, path, is_holder, unlock_id) in [
        ("ConditionalCheckFailedException", "states/app", true, Some("aaaa-1")),
        ("the state is already locked by another terraform client", "", true, Some("aaaa-1")),
        ("HTTP remote state already locked:\nID=aaaa-1", "", true, Some("aaaa-1")),
        ("HTTP remote state already locked:\nID=bbbb-2", "", false, Some("bbbb-2")),
        ("workspace already locked (lock ID: \"acme/app\")", "", false, Some("acme/app")),
        ("Cannot lock workspace; already locked for workspace creation: blue", "", false, None),
        ("a backend that nobody has listed", "", false, None),
    ] {
        let sandbox = build_sandbox("");
        sandbox.write("run.log", format_lock_error(message, path, "kim@desk"));
        let finding = &sandbox.findings()[0];
        assert_eq!(finding["rule"], "locked-out");
        assert_eq!(finding.to_string().contains("kim@desk"), is_holder, "{message}");
        let advice = finding["advice"].as_str().unwrap();
        assert_eq!(advice.split_once("terraform force-unlock ").map(|(_, id)| id), unlock_id, "{message}");
    }
}

#[test]
fn an_absence_without_a_status_is_not_attributed_to_the_service() {
    let sandbox = build_sandbox("");
    sandbox.write(
        "run.log",
        format!("{REFRESH}\nError: reading VPC: tunnel not found\n\n  with aws_vpc.main,\n\n\n"),
    );
    sandbox
        .run(&["check", "--log", "run.log"])
        .exits(1)
        .says("need not be this object")
        .hides("the service says");
}

#[test]
fn a_local_failure_is_not_taken_for_a_missing_object() {
    for (error, is_gone) in [
        ("reading VPC (vpc-1111aaaa): StatusCode: 404, InvalidVpcID.NotFound", true),
        ("reading Instance Profile (vpc-1111aaaa): StatusCode: 404, NoSuchEntity: profile not found", true),
        ("reading VPC (vpc-1111aaaa): profile staging not found", false),
        (
            "reading VPC (vpc-1111aaaa): failed to refresh cached credentials, no EC2 IMDS role found, StatusCode: 404",
            false,
        ),
        ("retrieving VPC: exec: \"az\": executable file not found in $PATH", false),
        ("Get \"https://api.example.test/vpcs/vpc-1111aaaa\": proxy script not found", false),
        ("reading VPC: context \"prod\" does not exist", false),
        ("reading VPC: sh: 1: vault-helper: not found", false),
        ("retrieving VPC: running CLI: exit status 1: ERROR: User does not exist in the cache", false),
        ("reading VPC: file ./bundle.zip does not exist", false),
        ("reading VPC: operation error EC2: DescribeVpcs, not found, ResolveEndpointV2", false),
        (
            "Kubernetes cluster unreachable: getting credentials: exec: fork/exec /bin/helper: permission problem",
            false,
        ),
    ] {
        let sandbox = build_sandbox("");
        sandbox.write("run.log", format!("{REFRESH}\nError: {error}\n\n  with aws_vpc.main,\n\n\n"));
        let findings = sandbox.findings();
        assert_eq!(lines(&findings), ["error failed-refresh aws_vpc.main"], "{error}");
        assert_eq!(!list(&findings[0]["repairs"]).is_empty(), is_gone, "{error}");
    }
}
