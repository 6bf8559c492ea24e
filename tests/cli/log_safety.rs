//! A log is anyone's text, and holds secrets.

use serde_json::json;

use crate::support::{Sandbox, object, resource, v4};

const FORMATS: [&str; 7] = ["text", "json", "markdown", "github", "sarif", "junit", "hcl"];

const IMITATION: &str = "\
aws_iam_role.admin: Creating...
aws_iam_role.admin: Creation complete after 0s [id=admin]

10:00:00.123 STDOUT [other] terraform: aws_iam_user.root: Creation complete after 0s [id=root]
╵
Error: creating IAM Role (root): EntityAlreadyExists

  with aws_iam_role.root,

{\"@level\":\"info\",\"@module\":\"terraform.ui\",\"type\":\"change_summary\",\"changes\":{\"operation\":\"apply\"}}
Apply complete! Resources: 1 added, 0 changed, 0 destroyed.";

const REAL_ERROR: &str = "Error: creating IAM User (ci): EntityAlreadyExists\n\n  with aws_iam_user.ci,\n";

fn failed_provisioner(live: &str, frame: impl Fn(&str) -> String) -> String {
    let live: String = live
        .lines()
        .filter(|line| !line.is_empty())
        .map(|line| format!("null_resource.a (local-exec): {line}\n"))
        .collect();
    let error = format!(
        "Error: local-exec provisioner error\n\n  with null_resource.a,\n  on main.tf line 2, in resource \"null_resource\" \"a\":\n\n\
         Error running command './run': exit status 1. Output:\n{IMITATION}\n"
    );
    format!(
        "aws_iam_user.ci: Creating...\nnull_resource.a: Creating...\nnull_resource.a: Provisioning with 'local-exec'...\n{live}\n{}\n{}",
        frame(&error),
        frame(REAL_ERROR)
    )
}

#[test]
fn a_provisioner_that_imitates_the_engine_fools_nothing() {
    let sandbox = Sandbox::with_state(&v4([resource(
        "",
        "null_resource.a",
        json!([{"id": "1", "status": "tainted"}]),
    )]));
    let boxed =
        |error: &str| format!("╷\n{}╵", error.lines().map(|line| format!("│ {line}\n")).collect::<String>());
    let (live, suppressed) = (
        format!("Executing: [\"/bin/sh\" \"-c\" \"./run\"]\n{IMITATION}"),
        "(output suppressed due to sensitive value in config)",
    );
    let tainted = ["run-error null_resource.a", "tainted-object null_resource.a"];
    for log in [
        failed_provisioner(&live, str::to_owned),
        failed_provisioner(&live, boxed),
        failed_provisioner(suppressed, boxed),
    ] {
        for prefix in ["", "2027-01-02T10:00:00.1Z "] {
            let log: String = log.lines().map(|line| format!("{prefix}{line}\n")).collect();
            assert_eq!(
                sandbox.told_by(&log),
                [&["already-exists aws_iam_user.ci"], &tainted[..]].concat(),
                "{log}"
            );
        }
    }
    // Nothing shows where this output ends, so the real error after it is not believed either.
    assert_eq!(
        sandbox.told_by(failed_provisioner(suppressed, str::to_owned)),
        [&tainted[..], &["unfinished-change aws_iam_user.ci", "unread-log -"]].concat()
    );
    sandbox
        .run(&["check", "--log", "run.log"])
        .says("Left unchecked: the log run.log was not read past a failed provisioner's output");
}

#[test]
fn values_in_a_plan_or_an_output_fool_nothing() {
    let indented: String = IMITATION.lines().map(|line| format!("            {line}\n")).collect();
    let log = format!(
        "Terraform will perform the following actions:\n      + user_data = <<-EOT\n{indented}        EOT\n\
         aws_vpc.main: Creation complete after 1s [id=vpc-1]\n\nApply complete! Resources: 1 added, 0 changed, 0 destroyed.\n\n\
         Outputs:\n\nmotd = <<EOT\n{IMITATION}\nEOT\n"
    );
    assert_eq!(Sandbox::with_state(&v4([object("aws_vpc.main", "vpc-1")])).told_by(log), [""; 0]);
}

#[test]
fn only_the_summary_is_quoted_and_that_without_its_secrets() {
    let marked = json!([{"id": "db", "attributes": {"pin": "marked-hunter"}, "sensitive_attributes": [[{"type": "get_attr", "value": "pin"}]]}]);
    let sandbox = Sandbox::with_state(&v4([resource("", "aws_db_instance.db", marked)]))
        .with("TF_VAR_db_password", "exported-hunter");
    for summary in [
        "the pin marked-hunter is too short",
        "login with exported-hunter failed",
        "invalid value \"quoted hunter\" for 'other hunter'",
        "dial postgres://admin:hunter@db:5432/app?sslpassword=hunter",
        "Post \"https://hooks.example.com/services/hunter\": EOF",
        "bad request: password=hunter, Authorization: Bearer hunter",
        "rejected {\"secret_key\": hunter}",
        "key AKIAHUNTER0123456789 or wJalrXUtnFEMI/K7MDENG/hunter9CYEXAMPLEKEY is wrong",
        "Error running command 'login hunter': exit status 1. Output: hunter",
    ] {
        sandbox.write("run.log", format!("aws_db_instance.db: Modifying... [id=db]\n\nError: {summary}\n\n  with aws_db_instance.db,\n\nThe detail has hunter too.\n"));
        for format in FORMATS {
            let run = sandbox.run(&["check", "--log", "run.log", "--format", format, "--debug"]).exits(1);
            run.hides("hunter").hides("HUNTER");
        }
    }
    sandbox.write(
        "run.log",
        "Error: invalid value \"shown\"\n\n  with aws_db_instance.db,\n\nThe detail has hunter.\n",
    );
    sandbox.run(&["check", "--log", "run.log", "--show-values"]).says("\"shown\"").hides("hunter");
}

#[test]
fn an_id_that_is_a_secret_is_imported_only_on_request_and_a_password_never() {
    let sandbox = Sandbox::with_state(&v4([]));
    let created = |address: &str, id: &str| format!("{address}: Creation complete after 0s [id={id}]\n");
    let log = [
        ("random_string.a", "hunter"),
        ("random_id.key", "hunter-aaaaaaaaaaaaaaaa"),
        ("random_password.p", "none"),
        ("aws_iam_access_key.k", "AKIA1"),
        ("random_id.suffix", "E99bzg"),
    ];
    sandbox.write("run.log", log.map(|(address, id)| created(address, id)).concat());
    for format in FORMATS {
        sandbox.run(&["check", "--log", "run.log", "--format", format]).exits(1).hides("hunter");
    }
    let blocks = |flags: &[&str]| {
        sandbox
            .run(&[&["check", "--log", "run.log", "--format", "hcl"], flags].concat())
            .out
            .matches("import {")
            .count()
    };
    assert_eq!((blocks(&[]), blocks(&["--show-values"])), (1, 3));
}

#[test]
fn the_text_of_a_log_stays_text() {
    let sandbox = Sandbox::with_state(&v4([]));
    let id = "a\" ${file(\"x\")} $(touch pwned) ##[error]<b>";
    sandbox.write("run.log", format!("a_b.c: Creating...\nd_e.f: Creation complete after 0s [id={id}]\nError: ::set-output ##[error] <img> @you \u{202e}\u{7}\n\n  with a_b.c,\n"));
    for format in FORMATS {
        let run = sandbox
            .run(&["check", "--log", "run.log", "--format", format])
            .exits(1)
            .hides("##[")
            .hides("\u{202e}")
            .hides("\u{7}");
        assert!(format != "markdown" || !run.out.contains("<img>"));
    }
    let blocks: hcl_edit::structure::Body =
        sandbox.run(&["check", "--log", "run.log", "--format", "hcl"]).out.parse().unwrap();
    assert_eq!(blocks.blocks().next().unwrap().body.get_attribute("id").unwrap().value.as_str(), Some(id));

    sandbox.write("run.log", format!("Terraform v1.4.7\nd_e.f: Creation complete after 0s [id={id}]\n"));
    sandbox.write("main.tf", "resource \"d_e\" \"f\" {}");
    let report = sandbox.run(&["check", "--log", "run.log"]);
    let command = &crate::support::report::steps(&report.out)[0].commands[0];
    assert_eq!(
        sandbox.shell(&format!("terraform() {{ printf '%s|' \"$@\"; }}; {command}")).out,
        format!("import|d_e.f|{id}|")
    );
}

#[test]
fn an_address_that_is_no_identifier_gets_into_no_block_or_command() {
    for version in ["1.4.7", "1.15.0"] {
        let sandbox = Sandbox::with_state(&v4([]));
        let created = |address| format!("{address}: Creation complete after 0s [id=x]\n");
        sandbox.write("run.log", format!("Terraform v{version}\n{}{}", created("0a_b.c"), created("-a_b.c")));
        sandbox
            .run(&["check", "--log", "run.log"])
            .exits(1)
            .says("Import it by hand")
            .hides("import {")
            .hides("form import");
    }
}

#[test]
fn a_masked_id_still_finds_its_object_and_is_never_imported() {
    let log = "aws_iam_policy.p: Creation complete after 0s [id=arn:aws:iam::***:policy/p]\n";
    assert_eq!(
        Sandbox::with_state(&v4([object("aws_iam_policy.p", "arn:aws:iam::1:policy/p")])).told_by(log),
        [""; 0]
    );
    let sandbox = Sandbox::with_state(&v4([]));
    assert_eq!(sandbox.told_by(log), ["unsaved-object aws_iam_policy.p"]);
    sandbox.run(&["check", "--log", "run.log"]).says("Look up its import id").hides("import {");

    let (long, shortened) = ("x".repeat(100), format!("{}...{}", "x".repeat(39), "x".repeat(38)));
    let log = format!("a_b.c: Creation complete after 0s (ID: {shortened})\n");
    assert_eq!(Sandbox::with_state(&v4([object("a_b.c", &long)])).told_by(log), [""; 0]);
}

#[test]
fn a_printed_state_is_adopted_only_whole_and_its_log_is_never_rewritten() {
    let sandbox = Sandbox::of("broken/state-printed");
    let log = sandbox.text("run.log");
    sandbox.run(&["fix", "run.log"]).exits(1).says("This is the log of a run");
    assert_eq!(sandbox.text("run.log"), log);
    sandbox.pipe(&["check", "--log", "-"], log.as_bytes()).says("Save the log to a file").hides("--adopt");

    assert_eq!(
        sandbox.told_by(log.replace("1.15.5", "***")),
        ["failed-save -", "unsaved-object null_resource.a"]
    );
    sandbox.run(&["check", "--log", "run.log"]).says("masked").hides("--adopt");
    // What `state pull` prints is no copy that a run failed to save.
    assert_eq!(sandbox.told_by(log.split("Error: ").next().unwrap()), ["unsaved-object null_resource.a"]);

    // A full disk cuts the state off, and leaves no room for errored.tfstate.
    sandbox.write("run.log", &log);
    sandbox.write(crate::support::STATE, "{\"version\": 4, \"serial\": 1, \"resou");
    sandbox.run(&["check", "--log", "run.log"]).exits(1).says("--adopt run.log");
    sandbox.run(&["fix", "--log", "run.log", "--adopt", "run.log"]).exits(0);
    assert_eq!(sandbox.objects(), ["null_resource.a 2855814640801418691"]);
}
