//! What the rules make of a log.

use serde_json::{Value, json};

use crate::support::report::steps;
use crate::support::{STATE, Sandbox, object, resource, stamped, v4};

fn error(summary: &str, address: &str) -> String {
    format!("\nError: {summary}\n\n  with {address},\n\n")
}

fn refreshing(address: &str, id: &str) -> String {
    format!("{address}: Refreshing state... [id={id}]\n")
}

fn check(sandbox: &Sandbox) -> crate::support::Run {
    sandbox.run(&[&["check"], &sandbox.evidence()[..]].concat())
}

fn blocks(sandbox: &Sandbox) -> String {
    sandbox.run(&[&["check", "--format", "hcl"], &sandbox.evidence()[..]].concat()).out
}

/// A plan of an empty state, from each address with its change.
fn plan(changes: &[(&str, Value)]) -> String {
    let changes = changes.iter().map(|(address, change)| json!({"address": address, "change": change}));
    json!({"format_version": "1.2", "terraform_version": "1.15.5", "applyable": true, "resource_changes": Vec::from_iter(changes)}).to_string()
}

#[test]
fn gone_is_told_from_unreachable_and_forbidden() {
    let objects = [("aws_iam_role.a", "a"), ("aws_iam_role.b", "b"), ("aws_iam_role.c", "c")];
    let sandbox = Sandbox::with_state(&v4(objects.map(|(address, id)| object(address, id))));
    for (answer, verdict, forgotten) in [
        ("StatusCode: 404, NoSuchEntity", "says that it is gone", 2),
        ("dial tcp: lookup iam: no such host", "unreachable", 0),
        ("StatusCode: 403, AccessDenied: not found, or you may not see it", "forbidden", 0),
    ] {
        let refreshes = objects.map(|(address, id)| refreshing(address, id)).concat();
        let errors: String = objects[..2]
            .iter()
            .map(|(address, id)| error(&format!("reading IAM Role ({id}): {answer}"), address))
            .collect();
        assert_eq!(sandbox.told_by(refreshes + &errors), ["failed-refresh aws_iam_role.a"]);
        assert_eq!(
            check(&sandbox)
                .says(verdict)
                .says("So did that of aws_iam_role.b")
                .out
                .matches("--forget")
                .count(),
            forgotten
        );
    }
    let own_fault = refreshing("aws_iam_role.a", "a")
        + &error("Invalid function argument: the file does not exist", "aws_iam_role.a");
    assert_eq!(sandbox.told_by(own_fault), ["run-error aws_iam_role.a"]);
}

#[test]
fn one_command_forgets_all_that_lived_in_a_cluster_and_nothing_else() {
    let under = |provider: &str, address: &str, needs: &[&str]| {
        let mut entry = resource("", address, json!([{"id": address, "dependencies": needs}]));
        entry["provider"] = json!(format!("provider[\"registry.terraform.io/hashicorp/{provider}\"]"));
        entry
    };
    let state = v4([
        under("aws", "aws_eks_cluster.main", &[]),
        under("aws", "aws_route53_record.app", &["aws_eks_cluster.main"]),
        under("helm", "helm_release.app", &["aws_eks_cluster.main", "kubernetes_namespace.app"]),
        under("kubernetes", "kubernetes_namespace.app", &["aws_eks_cluster.main"]),
        under("kubernetes", "kubernetes_secret.app", &["aws_eks_cluster.main", "kubernetes_namespace.app"]),
    ]);
    let refreshes = ["aws_eks_cluster.main", "kubernetes_namespace.app"]
        .map(|address| refreshing(address, address))
        .concat();
    let failure =
        "Get \"http://localhost/api/v1/namespaces/app\": dial tcp [::1]:80: connect: connection refused";
    for failure in [error(failure, "kubernetes_namespace.app"), format!("\nError: {failure}\n")] {
        let sandbox = Sandbox::with_state(&state);
        let told = sandbox.told_by(format!("{refreshes}  # aws_eks_cluster.main will be created\n{failure}"));
        assert_eq!(told, ["failed-refresh kubernetes_namespace.app"]);
        let forget = &steps(&check(&sandbox).out)[0];
        assert!(forget.text.starts_with("If aws_eks_cluster.main is gone"), "{forget:?}");
        sandbox.shell(&forget.commands[0]).exits(0);
        assert_eq!(sandbox.objects().len(), 2);
        check(&sandbox).exits(0);
    }
}

#[test]
fn a_failed_refresh_is_found_under_the_address_before_a_pending_move() {
    let sandbox = Sandbox::with_state(&v4([object("aws_iam_role.old", "app")]));
    let log = refreshing("aws_iam_role.new", "app")
        + &error("reading IAM Role (app): AccessDenied", "aws_iam_role.new");
    assert_eq!(sandbox.told_by(log), ["failed-refresh aws_iam_role.old"]);
}

#[test]
fn a_failed_import_is_no_sign_of_another_state() {
    let sandbox = Sandbox::with_state(&v4([]));
    let log = "a_b.c: Preparing import... [id=x]\na_b.c: Refreshing state... [id=x]\n\nError: Cannot import non-existent remote object\n\n\
               While attempting to import an existing object to \"a_b.c\", the provider\ndetected that no object exists.\n";
    assert_eq!(sandbox.told_by(log), ["run-error a_b.c"]);
}

#[test]
fn only_a_later_run_that_got_past_an_error_settles_it() {
    let sandbox = Sandbox::with_state(&v4([object("a_b.c", "1"), object("a_b.d", "2")]));
    let update = refreshing("a_b.c", "1") + "a_b.c: Modifying... [id=1]\n";
    let (failed, done) = (
        update.clone() + &error("quota", "a_b.c"),
        "\nApply complete! Resources: 0 added, 1 changed, 0 destroyed.\n",
    );
    assert_eq!(
        sandbox.told_by(format!("{failed}{update}a_b.c: Modifications complete after 1s [id=1]\n{done}")),
        [""; 0]
    );
    for round_about in [
        refreshing("a_b.d", "2") + done,
        refreshing("a_b.c", "1") + "Terraform will perform the following actions:\n",
    ] {
        assert_eq!(sandbox.told_by(format!("{failed}{round_about}")), ["run-error a_b.c"]);
    }
}

#[test]
fn an_object_that_a_backup_has_was_saved_and_has_been_removed_since() {
    let sandbox = Sandbox::with_state(&v4([object("a_b.other", "2")]));
    let log = refreshing("a_b.other", "2") + "a_b.c: Creation complete after 1s [id=1]\n";
    assert_eq!(sandbox.told_by(&log), ["unsaved-object a_b.c"]);
    sandbox.write(
        "terraform.tfstate.backup",
        stamped(6, "test", [object("a_b.c", "1"), object("a_b.other", "2")]),
    );
    assert_eq!(sandbox.told_by(&log), [""; 0]);
}

#[test]
fn a_create_that_was_to_replace_an_object_is_not_settled_by_that_object() {
    let sandbox = Sandbox::with_state(&v4([resource(
        "",
        "aws_instance.a",
        json!([{"id": "i-1", "create_before_destroy": true}]),
    )]));
    for start in [refreshing("aws_instance.a", "i-1"), String::new()] {
        assert_eq!(
            sandbox.told_by(format!("{start}aws_instance.a: Creating...\n")),
            ["unfinished-change aws_instance.a"]
        );
        sandbox.told_by(format!("{start}aws_instance.a: Creation complete after 9s [id=i-2]\n"));
        check(&sandbox).says("error[unsaved-object]").says("the one that it was to replace");
    }
}

#[test]
fn the_id_in_an_error_is_used_only_where_it_is_the_import_id() {
    let sandbox = Sandbox::with_state(&v4([]));
    let group = "/subscriptions/0/resourceGroups/app";
    for (address, summary, id) in [
        ("aws_iam_role.a", "creating IAM Role (app): EntityAlreadyExists".to_owned(), Some("app")),
        ("aws_iam_policy.a", "creating IAM Policy (app): EntityAlreadyExists".to_owned(), None),
        ("aws_security_group.a", "creating Security Group (web): InvalidGroup.Duplicate".to_owned(), None),
        ("azurerm_resource_group.a", format!("a resource with the ID \"{group}\" already exists - to be managed"), Some(group)),
        ("google_compute_network.a", "Error creating Network: googleapi: Error 409: The resource 'projects/p/global/networks/n' already exists".to_owned(), Some("projects/p/global/networks/n")),
        ("google_bigquery_dataset.a", "Error creating Dataset: googleapi: Error 409: Already Exists: Dataset my-project:sales, duplicate".to_owned(), Some("projects/my-project/datasets/sales")),
    ] {
        assert_eq!(sandbox.told_by(format!("{address}: Creating...\n{}", error(&summary, address))), [format!("already-exists {address}")]);
        let block = id.map(|id| format!("# Only if the log is of this state and workspace.\n# Only if this object is yours. It may be someone else's.\nimport {{\n  to = {address}\n  id = \"{id}\"\n}}\n"));
        assert_eq!(blocks(&sandbox), block.unwrap_or_default());
        check(&sandbox).hides("Do this:");
    }
}

#[test]
fn an_import_goes_by_identity_where_the_engine_takes_one_and_else_by_its_arguments() {
    let sandbox = Sandbox::with_state(&v4([]));
    sandbox.told_by("aws_route.a: Creation complete after 0s [id=r-1]\nacme_thing.a: Creation complete after 0s [id=t-1]\n");
    assert!(blocks(&sandbox).contains("# Unchecked: ") && !blocks(&sandbox).contains("aws_route"));

    let after = json!({"route_table_id": "rtb-1", "destination_cidr_block": "0.0.0.0/0"});
    let plan = plan(&[("aws_route.a", json!({"actions": ["create"], "after": after}))]);
    sandbox.write("plan.json", &plan);
    assert!(blocks(&sandbox).contains("  id = \"rtb-1_0.0.0.0/0\"\n"));

    let parts = json!({"route_table_id": {"required_for_import": true}, "destination_cidr_block": {}, "account_id": {}});
    let aws = json!({"resource_identity_schemas": {"aws_route": {"attributes": parts}}});
    sandbox.write(
        "schemas.json",
        json!({"format_version": "1.0", "provider_schemas": {"aws": aws}}).to_string(),
    );
    assert!(blocks(&sandbox).contains("  identity = {\n    destination_cidr_block = \"0.0.0.0/0\"\n    route_table_id         = \"rtb-1\"\n  }\n"));
    sandbox.write("plan.json", plan.replace("1.15.5", "1.11.4"));
    assert!(!blocks(&sandbox).contains("identity"));
}

#[test]
fn an_import_is_followed_from_its_block_to_its_plan() {
    let sandbox = Sandbox::with_state(&v4([]));
    sandbox.write("main.tf", "resource \"aws_vpc\" \"a\" {}\n");
    sandbox.told_by("aws_vpc.a: Creation complete after 0s [id=vpc-1]\n");
    sandbox.write("imports.tf", blocks(&sandbox));
    assert_eq!(blocks(&sandbox), "");
    check(&sandbox).says("An import block is in place").says("plan -out=");
    for (change, verdict) in [
        (json!({"actions": ["create"]}), "error[unsaved-object]"),
        (
            json!({"actions": ["delete", "create"], "importing": {}, "replace_paths": [["cidr_block"]]}),
            "replaces it because of `cidr_block`",
        ),
        (json!({"actions": ["no-op"], "importing": {}}), "Do this: Read the plan"),
    ] {
        sandbox.write("plan.json", plan(&[("aws_vpc.a", change)]));
        check(&sandbox).exits(1).says(verdict);
    }
}

#[test]
fn a_delete_that_finds_nothing_is_forgotten_unasked_only_where_no_refresh_would_do_it() {
    let failure = |address: &str, id: &str, answer: &str| {
        format!(
            "{address}: Destroying... (ID: {id})\n\nError: Error applying plan:\n\n\t* aws_iam_role.ecs (deposed #0): Error deleting IAM Role {id}: {answer}\n"
        )
    };
    let recommended = |sandbox: &Sandbox| {
        // The id of a role is its name, which verifies no log.
        let expected = "If the log is of this state and workspace: Forget";
        steps(&check(sandbox).out).into_iter().any(|step| step.text.starts_with(expected))
    };
    let sandbox = Sandbox::of("broken/deposed-already-gone-v3");
    sandbox.told_by(failure("aws_iam_role.ecs.deposed", "ecs-1", "NoSuchEntity"));
    assert!(recommended(&sandbox));
    for answer in ["DeleteConflict: policy not found", "AccessDenied: does not exist, or you may not see it"]
    {
        sandbox.told_by(failure("aws_iam_role.ecs.deposed", "ecs-1", answer));
        assert!(!recommended(&sandbox), "{answer}");
    }
    sandbox.write(STATE, sandbox.text(STATE).replace("ecs-1", "not-found-page"));
    sandbox.told_by(failure("aws_iam_role.ecs.deposed", "not-found-page", "LimitExceeded"));
    assert!(!recommended(&sandbox));
}

#[test]
fn the_record_of_a_dead_applys_lock_asks_for_the_log() {
    let sandbox = Sandbox::with_state(&v4([object("a_b.c", "1")]));
    let record = |operation: &str| json!({"ID": "1", "Operation": operation, "Who": "ci@runner"}).to_string();
    sandbox.write(".terraform.tfstate.lock.info", record("OperationTypePlan"));
    check(&sandbox).exits(0);
    sandbox.write(".terraform.tfstate.lock.info", record("OperationTypeApply"));
    check(&sandbox).exits(1).says("An apply was killed").says("--log FILE");
    assert_eq!(sandbox.told_by(refreshing("a_b.c", "1")), [""; 0]);
}
