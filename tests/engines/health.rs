//! Whatever a complete, successful run leaves gives no error and no warning.

use crate::engine::{CURRENT, Engine, Project};

const OLD_ROOT: &str = r#"
variable "n" { default = 3 }
provider "null" { alias = "other" }
resource "null_resource" "list" {
  count = "${var.n}"
  lifecycle { create_before_destroy = true }
}
resource "null_resource" "off" { count = 0 }
resource "null_resource" "user" {
  count = "${var.n}"
  provider = "null.other"
  triggers = { id = "${null_resource.list.*.id[count.index]}", off = "${join("", null_resource.off.*.id)}", m = "${module.m.id}" }
}
resource "local_file" "same" {
  count    = 2
  filename = "remote/${count.index}"
  content  = "one id for both"
}
module "m" {
  source    = "./m"
  providers = { null = "null.other" }
}
"#;

const NEW_ROOT: &str = r#"
variable "n" { default = 3 }
provider "null" { alias = "other" }
module "m" {
  source    = "./m"
  count     = var.n
  providers = { null = null.other }
}
module "keyed" {
  source     = "./m"
  for_each   = toset([for i in range(var.n) : "k.${i}]"])
  depends_on = [module.m]
}
resource "random_integer" "coin" {
  count = 4
  min   = 0
  max   = 1
}
resource "local_file" "same" {
  count      = var.n
  filename   = "remote/${count.index}"
  content    = "one id for all"
  depends_on = [module.keyed]
  lifecycle { create_before_destroy = true }
}
data "local_file" "read" {
  count    = var.n
  filename = local_file.same[count.index].filename
}
resource "terraform_data" "user" { input = [module.m[*].id, data.local_file.read[*].content] }
output "secret" {
  value     = { list = [1, "a", null], set = toset([true]) }
  sensitive = true
}
check "always" {
  assert {
    condition     = var.n >= 0
    error_message = "never"
  }
}
"#;

const CHILD: &str = r#"
resource "null_resource" "first" {}
resource "null_resource" "second" { triggers = { id = "${null_resource.first.id}" } }
output "id" { value = "${null_resource.second.id}" }
"#;

fn stays_quiet(engine: Engine, root: &str) {
    let project = Project::initialised(engine, &[("main.tf", root), ("m/main.tf", CHILD)]);
    for run in [
        "apply",
        "apply",
        "apply -var n=1",
        "apply -var n=0",
        "apply -var n=4",
        "destroy -var n=4",
        "destroy",
        "apply",
    ] {
        project.tf(&format!("{run} -auto-approve")).exits(0);
        let check = project.run(&["check"]);
        assert_eq!(check.code, 0, "{engine:?} after {run}: {}", check.out);
    }
}

#[test]
#[ignore = "needs the engines"]
fn terraform_0_11_leaves_nothing_to_report() {
    stays_quiet(Engine::V0_11, OLD_ROOT);
}

#[test]
#[ignore = "needs the engines"]
fn current_engines_leave_nothing_to_report() {
    CURRENT.into_iter().for_each(|engine| stays_quiet(engine, NEW_ROOT));
}
