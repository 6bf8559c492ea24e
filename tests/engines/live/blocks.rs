//! Blocks are rehearsed before they are recommended.

use crate::aws::Aws;
use crate::engine::{Engine, Project, RECENT, tool};
use crate::support::{Sandbox, list};

#[test]
#[ignore = "needs the engines"]
fn moved_blocks_are_tried_beside_modules_that_lie_outside() {
    for engine in RECENT {
        let root = |name: &str| format!("module \"{name}\" {{ source = \"../module\" }}\n");
        let module = "resource \"local_file\" \"a\" {\nfilename = \"${path.root}/a\"\ncontent = file(\"${path.module}/text\")\n}";
        let project = Project::new(engine, Sandbox::new());
        [("module/main.tf", module), ("module/text", "text"), ("root/main.tf", &root("old"))]
            .iter()
            .for_each(|(name, text)| project.write(name, text));
        let init = || project.tf(&format!("-chdir=root init -plugin-dir={}", tool("plugins"))).exits(0);
        init();
        project.tf("-chdir=root apply -auto-approve").exits(0);
        project.write("root/main.tf", root("new"));
        init();
        project.run(&["check", "root", "--live"]).exits(1).says("A rehearsal shows that this works.");

        // With this block there, another to the same address is ambiguous.
        let other = "moved {\nfrom = module.older\nto = module.new\n}\n";
        project.write("root/main.tf", root("new") + other);
        let run = project.run(&["check", "root", "--live"]).exits(1);
        run.says("failed in a rehearsal").says("Ambiguous move statements").hides("moved {");
    }
}

const STACK: &str = r#"
provider "aws" {
  region                      = "us-east-1"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  max_retries                 = 1
}
resource "aws_iam_user" "kept" { name = "kept" }
resource "aws_iam_user" "again" { name = "kept" }
resource "aws_iam_user" "never" { name = "never" }
resource "aws_iam_group" "deleted" { name = "deleted" }
resource "aws_cloudwatch_log_group" "renamed" { name = "new" }
resource "aws_iam_user_policy" "unknown" {
  name   = "list"
  user   = aws_iam_user.kept.name
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:ListBucket", Resource = "*" }] })
}
resource "aws_athena_workgroup" "other" { name = "primary" }
resource "aws_api_gateway_rest_api" "api" { name = "api" }
resource "aws_api_gateway_method" "get" {
  rest_api_id   = aws_api_gateway_rest_api.api.id
  resource_id   = aws_api_gateway_rest_api.api.root_resource_id
  http_method   = "GET"
  authorization = "NONE"
}
resource "aws_api_gateway_method_response" "ok" {
  rest_api_id = aws_api_gateway_method.get.rest_api_id
  resource_id = aws_api_gateway_method.get.resource_id
  http_method = "GET"
  status_code = "200"
}
"#;

const LOG: &str = "\
aws_iam_user.kept: Creating...
aws_iam_user.kept: Creation complete after 0s [id=kept]
aws_iam_user.again: Creating...
aws_iam_user.never: Creating...
aws_iam_group.deleted: Creating...
aws_iam_group.deleted: Creation complete after 0s [id=deleted]
aws_cloudwatch_log_group.renamed: Creating...
aws_cloudwatch_log_group.renamed: Creation complete after 0s [id=old]
aws_iam_user_policy.unknown: Creating...
aws_iam_user_policy.unknown: Creation complete after 0s [id=terraform-2027]
aws_athena_workgroup.other: Creating...
aws_athena_workgroup.other: Creation complete after 0s [id=stale]
";

#[test]
#[ignore = "needs the engines"]
fn an_import_that_fails_is_tried_in_another_way_or_dropped_with_the_reason() {
    let aws = Aws::start();
    let project = Project::new(Engine::Terraform, Sandbox::new().with("AWS_ENDPOINT_URL", &aws.proxy.url));
    let first = STACK
        .lines()
        .filter(|line| !["again", "never", "deleted", "other"].iter().any(|name| line.contains(name)));
    project.write("main.tf", first.collect::<Vec<_>>().join("\n").replace("\"new\"", "\"old\""));
    project.init_with_aws();
    let applied = project.tf("apply -auto-approve -state=lost.json").exits(0).out;
    let of_gateway = applied.split_inclusive('\n').filter(|line| line.starts_with("aws_api_gateway"));
    project.write("main.tf", STACK);
    project.write("run.log", of_gateway.chain([LOG]).collect::<String>());

    let report = project.report(&["check", "--live", "--log", "run.log"]);
    let says = |address: &str, text: &str| {
        let finding = list(&report["findings"]).iter().find(|finding| finding["address"] == address).unwrap();
        assert!(finding.to_string().contains(text), "{finding:#}");
        !finding["blocks"].is_null()
    };
    assert!(!says("aws_iam_user.never", "finds no object of its name"));
    assert!(!says("aws_iam_group.deleted", "found no such object"));
    assert!(!says("aws_cloudwatch_log_group.renamed", "would replace the object, because of `name`"));
    assert!(!says("aws_athena_workgroup.other", "another id than the log's"));
    assert!(!says("aws_iam_user_policy.unknown", "expected USER-NAME:POLICY-NAME"));
    // Its logged id is refused, and its identity is known once its two parents are imported.
    assert!(says("aws_api_gateway_method_response.ok", "identity = {"));
    assert!(says("aws_api_gateway_method_response.ok", "shows that this works"));
    assert!(says("aws_iam_user.kept", "shows that this works"));
    assert!(!says("aws_iam_user.again", "is at aws_iam_user.kept already"));
}
