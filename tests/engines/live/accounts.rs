//! The AWS provider calls every object gone when it looks in the wrong place. tfdoctor does not.

use serde_json::json;

use super::existence::deposed;
use crate::aws::Aws;
use crate::engine::{Engine, Project};
use crate::servers::Message;
use crate::support::{STATE, Sandbox, list, pretty};

const ROLES: &str = r#"
variable "release" { default = "2" }
variable "check" { default = "true" }
variable "account" { default = null }
provider "aws" {
  region                      = "us-east-1"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  max_retries                 = 1
  dynamic "assume_role" {
    for_each = compact([var.account])
    content { role_arn = "arn:aws:iam::${var.account}:role/deploy" }
  }
}
resource "aws_iam_role" "app" {
  count              = 2
  name               = "app-${count.index}-${var.release}"
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }] })
  lifecycle { create_before_destroy = true }
}
resource "aws_iam_user" "ci" { name = "ci" }
resource "null_resource" "rollout" {
  triggers = { roles = join(",", aws_iam_role.app[*].id) }
  provisioner "local-exec" { command = var.check }
  lifecycle { create_before_destroy = true }
}
"#;

const OTHER_ACCOUNT: &str = "account=999999999999";

fn only_the_right_account_says_gone(engine: Engine) {
    let aws = Aws::start();
    let project = Project::new(engine, Sandbox::new().with("AWS_ENDPOINT_URL", &aws.proxy.url));
    project.write("main.tf", ROLES);
    project.init_with_aws();
    project.tf("apply -auto-approve -var release=1").exits(0);
    project.tf("apply -auto-approve -var check=false").exits(1);
    aws.call("iam", "POST /", None, "Version=2010-05-08&Action=DeleteRole&RoleName=app-0-1");
    let report = project.report(&["check", "--live"]);
    assert_eq!(
        deposed(&report)[..2],
        [("aws_iam_role.app[0]", Some(false)), ("aws_iam_role.app[1]", Some(true))]
    );

    let nothing_is_known = |flags: &[&str]| {
        let report = project.report(&[&["check", "--live"], flags].concat());
        assert_eq!(deposed(&report).len(), 3);
        for finding in list(&report["findings"]) {
            assert!(finding["exists"].is_null(), "{finding:#}");
            assert!(
                list(&finding["repairs"]).iter().all(|repair| repair["recommended"] == false),
                "{finding:#}"
            );
        }
        report.to_string()
    };
    assert!(nothing_is_known(&["--var", OTHER_ACCOUNT]).contains("found nothing else in its place"));
    // Only the roles go to the other account, so the user is found and is no control for them.
    let (provider, _) = ROLES[ROLES.find("provider").unwrap()..].split_once("resource").unwrap();
    let other =
        provider.replace("region ", "alias = \"other\"\nregion").replace("var.account", "999999999999");
    project.write("main.tf", ROLES.replace("count  ", "provider = aws.other\ncount") + &other);
    nothing_is_known(&[]);
    project.write("main.tf", ROLES);
    // The other account gets namesakes of the current roles, as a second environment has.
    project.tf(&format!("apply -auto-approve -state=other.json -var {OTHER_ACCOUNT}")).exits(0);
    nothing_is_known(&["--var", OTHER_ACCOUNT]);
    aws.intercept(
        |request, pass| {
            if request.body.starts_with(b"Action=GetRole") { Message::reply(503, "") } else { pass() }
        },
    );
    assert!(nothing_is_known(&[]).contains("failed-refresh"));
    aws.stop_intercepting();

    // A record that has only a role's name, and old values, is probably the current role.
    let mut state = project.state();
    let instances = state["resources"][0]["instances"].as_array_mut().unwrap();
    instances.retain(|instance| instance["deposed"].is_null());
    let stale = json!({"id": "app-0-2", "name": "app-0-2", "unique_id": "AROAOLD", "description": "old"});
    instances.push(json!({"index_key": 0, "deposed": "0000000a", "schema_version": 0, "attributes": stale}));
    project.write(STATE, pretty(&state));
    project.run(&["check"]).says("probably the same remote object");
    project
        .run(&["fix", "--live"])
        .exits(1)
        .says("Nothing was changed")
        .says("reads one object for both")
        .says("Do this: Forget the deposed");

    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let run = project.shell(&format!("AWS_ENDPOINT_URL=http://{closed} tfdoctor check --live --format json"));
    run.exits(1).hides("\"exists\": false");
}

#[test]
#[ignore = "needs the engines"]
fn terraform_1_5_says_gone_only_in_the_right_account() {
    only_the_right_account_says_gone(Engine::V1_5);
}

#[test]
#[ignore = "needs the engines"]
fn terraform_says_gone_only_in_the_right_account() {
    only_the_right_account_says_gone(Engine::Terraform);
}

#[test]
#[ignore = "needs the engines"]
fn opentofu_says_gone_only_in_the_right_account() {
    only_the_right_account_says_gone(Engine::Tofu);
}
