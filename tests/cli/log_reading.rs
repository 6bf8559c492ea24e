//! One incident gives the same findings, however its log is spelled.

use rayon::prelude::*;
use serde_json::json;

use crate::support::{STATE, Sandbox, fixtures, object, repository, utf16, v4};

/// A sandbox with the state that a run left, its log, and the findings that are expected.
fn spellings() -> Vec<(String, Sandbox, String, String)> {
    let mut all = Vec::new();
    for fixture in fixtures("logs") {
        let folder = Sandbox::of(&fixture);
        for stem in folder.files().iter().filter_map(|name| name.strip_suffix(".log")) {
            let sandbox = Sandbox::new();
            sandbox.write("main.tf", "# It cannot be read whole.\nmodule {");
            for (ending, name) in [("tfstate", STATE), ("errored.tfstate", "errored.tfstate")] {
                folder.read_if_there(&format!("{stem}.{ending}")).inspect(|state| sandbox.write(name, state));
            }
            let own = folder.read_if_there(&format!("{stem}.expected.txt"));
            let expected = String::from_utf8(own.unwrap_or_else(|| folder.read("expected.txt"))).unwrap();
            all.push((format!("{fixture}/{stem}"), sandbox, folder.text(&format!("{stem}.log")), expected));
        }
    }
    all
}

fn each_line(log: &str, respell: impl Fn(&str) -> String) -> String {
    log.lines().map(|line| respell(line) + "\n").collect()
}

fn prefixed(log: &str, prefix: &str) -> String {
    each_line(log, |line| format!("{prefix}{line}"))
}

/// The same log, as other systems and people would hand it over.
fn respellings(log: &str) -> Vec<(&'static str, Vec<u8>)> {
    let split = |line: &str| {
        let (start, end) = line.split_at(line.floor_char_boundary(line.len() / 2));
        format!("2027-01-02T10:00:00.123456Z 01O {start}\n2027-01-02T10:00:00.123457Z 01O+{end}")
    };
    let trace = "2027-01-02T10:00:00.123Z [ERROR] vertex \"a_b.c\" error: Error: a_b.c: Creating...\n";
    let garbled = |boxes: [&str; 3]| log.replace('╷', boxes[0]).replace('│', boxes[1]).replace('╵', boxes[2]);
    let texts = [
        ("CRLF", log.replace('\n', "\r\n")),
        (
            "GitHub",
            format!(
                "\u{feff}{}",
                prefixed(
                    &format!("##[group]Run apply\n{log}\nError: Process completed with exit code 1."),
                    "2027-01-02T10:00:00.1234567Z "
                )
            ),
        ),
        (
            "gh run view",
            prefixed(&log.replace('\x1b', "^["), "deploy (prod)\tRun apply\t2027-01-02T10:00:00.1234567Z "),
        ),
        (
            "GitLab",
            format!(
                "section_start:1:step_script\r\x1b[0K$ terraform apply\n{log}\n\x1b[31;1mERROR: Job failed: exit code 1\n"
            ),
        ),
        ("GitLab with times", each_line(log, split)),
        (
            "Jenkins",
            prefixed(
                &format!("\x1b[8mha:////4Kq=\x1b[0m[Pipeline] sh\n{}", garbled(["â•·", "â”‚", "â•µ"])),
                "[2027-01-02T10:00:00.123Z] ",
            ),
        ),
        ("Jenkins in parallel", prefixed(log, "10:00:00  [network] ")),
        ("a browser", log.replace('\x1b', "")),
        (
            "TF_LOG",
            each_line(
                log,
                |line| if line.contains("ing...") { format!("{trace}{line}") } else { line.to_owned() },
            ),
        ),
        (
            "a web page",
            each_line(log, |line| {
                let (prose, rest) = line.split_at(line.find(['"', '=']).unwrap_or(line.len()));
                prose.replace(' ', "\u{a0}") + rest
            }),
        ),
        ("twice", log.repeat(2)),
    ];
    let powershell = garbled(["Γò╖", "Γöé", "Γò╡"]).replace('\n', "\r\n");
    let encoded =
        [("PowerShell", utf16(&powershell, u16::to_le_bytes)), ("UTF-16BE", utf16(log, u16::to_be_bytes))];
    texts.into_iter().map(|(name, text)| (name, text.into_bytes())).chain(encoded).collect()
}

#[test]
fn each_real_log_names_its_objects_and_no_other_in_every_spelling() {
    let all = spellings();
    assert!(all.len() > 60);
    all.par_iter().for_each(|(name, sandbox, log, expected)| {
        let respelled = if name.contains("1.5") { Vec::new() } else { respellings(log) };
        for (how, bytes) in [("as it is", log.clone().into_bytes())].into_iter().chain(respelled) {
            let mut told = sandbox.told_by(bytes);
            told.retain(|finding| !finding.starts_with("empty-resource"));
            assert_eq!(told, Vec::from_iter(expected.lines()), "{name}, {how}");
        }
    });
}

fn real(name: &str) -> String {
    std::fs::read_to_string(repository("fixtures/logs").join(name)).unwrap()
}

#[test]
fn json_is_read_where_github_has_masked_its_braces() {
    let log = real("sigkill/terraform-1.15.json.log").replace(['{', '}'], "***");
    assert_eq!(Sandbox::with_state(&v4([])).told_by(log).len(), 2);
}

#[test]
fn json_that_cannot_be_read_is_said_to_be_so() {
    let (sandbox, log) = (Sandbox::with_state(&v4([])), real("sigkill/terraform-1.15.json.log"));
    sandbox.write("run.log", &log[..log.len() - 20]);
    sandbox
        .run(&["check", "--log", "run.log"])
        .says("Left unchecked: the log run.log has lines of JSON that are cut off");
}

#[test]
fn a_pasted_error_is_enough() {
    let deposed = crate::support::resource(
        "",
        "aws_s3_bucket.b",
        json!([{"id": "new"}, {"id": "old", "deposed": "0000000a"}]),
    );
    let sandbox = Sandbox::with_state(&v4([deposed]));
    let taken = "Error: creating IAM Role (app): operation error IAM: CreateRole, EntityAlreadyExists: Role with name app";
    for (pasted, expected) in [
        (
            format!(
                "{taken}\n\n  with aws_iam_role.x,\n  on main.tf line 1, in resource \"aws_iam_role\" \"x\":"
            ),
            "already-exists aws_iam_role.x",
        ),
        (
            format!("{taken}\n│ \n│   with module.m[\"a\"].aws_iam_role.x,\n╵"),
            "already-exists module.m[\"a\"].aws_iam_role.x",
        ),
        (format!("    │ {taken}\n    │\n    │   with aws_iam_role.x,"), "already-exists aws_iam_role.x"),
        (
            format!("{}\n\nwith aws_iam_role.x,", taken.replace("AlreadyEx", "AlreadyEx\n")),
            "already-exists aws_iam_role.x",
        ),
        (taken.to_owned(), "already-exists -"),
        (
            "* aws_iam_role.x.1: Error creating IAM Role app: EntityAlreadyExists: Role".to_owned(),
            "already-exists aws_iam_role.x[1]",
        ),
        ("Error: deleting S3 Bucket (old): BucketNotEmpty".to_owned(), "failed-delete aws_s3_bucket.b"),
    ] {
        let mut told = sandbox.told_by(&pasted);
        told.retain(|finding| !finding.starts_with("deposed-object"));
        assert_eq!(told, [expected], "{pasted}");
    }
}

#[test]
fn errors_before_0_15_are_placed_by_their_block_or_their_outer_item() {
    let sandbox = Sandbox::with_state(&v4([]));
    let by_block = "module.m.aws_iam_role.x[0]: Creating...\nmodule.m.aws_iam_role.x[1]: Creating...\n\
        module.m.aws_iam_role.x[0]: Creation complete after 1s [id=a]\n\n\
        Error: Error creating IAM Role b: EntityAlreadyExists: Role with name b already exists.\n\tstatus code: 409\n\n\
        \x20 on m/main.tf line 1, in resource \"aws_iam_role\" \"x\":\n   1: resource \"aws_iam_role\" \"x\" {\n";
    assert_eq!(
        sandbox.told_by(by_block),
        ["already-exists module.m.aws_iam_role.x[1]", "unsaved-object module.m.aws_iam_role.x[0]"]
    );
    let of_provisioner = "aws_vpc.a: Creating...\nnull_resource.b: Creating...\nnull_resource.b: Provisioning with 'local-exec'...\n\n\
        Error: Error running command 'false': exit status 1. Output: \n";
    assert_eq!(sandbox.told_by(of_provisioner), ["run-error null_resource.b", "unfinished-change aws_vpc.a"]);
    let nested = "module.m.local_file.f: Creating...\n  content: \"\" => \"x\"\n\nError: Error applying plan:\n\n1 error(s) occurred:\n\n\
        * module.m.local_file.f: 1 error(s) occurred:\n\n* local_file.f: mkdir /nope: no such file or directory\n";
    assert_eq!(sandbox.told_by(nested), ["run-error module.m.local_file.f"]);
}

#[test]
fn an_item_of_an_old_list_of_errors_is_read_whatever_stands_before_it() {
    let log = "The apply said:\n\n\n2 errors occurred:\n\n* aws_vpc.a: first\n\n\nsome\nmore\n\n* aws_vpc.b: second\n";
    assert_eq!(Sandbox::with_state(&v4([])).told_by(log), ["run-error aws_vpc.a", "run-error aws_vpc.b"]);
}

#[test]
fn a_no_break_space_in_a_key_or_an_id_is_kept() {
    let sandbox = Sandbox::with_state(&v4([]));
    sandbox.write("run.log", "aws_vpc.a[\"x\u{a0}y\"]:\u{a0}Creation complete after 0s [id=v\u{a0}w]\n");
    let blocks = sandbox.run(&["check", "--log", "run.log", "--format", "hcl"]).out;
    assert!(
        blocks.contains("to = aws_vpc.a") && !blocks.contains("x y") && !blocks.contains("v w"),
        "{blocks}"
    );
}

const KILLED: &str = "aws_vpc.main: Refreshing state... [id=vpc-ENV]\naws_subnet.ENV: Creating...\n\
                      aws_subnet.ENV: Creation complete after 1s [id=subnet-ENV]\n";

fn of_both(prefix: &str) -> String {
    let [dev, prod] = ["dev", "prod"].map(|name| prefixed(KILLED, prefix).replace("ENV", name));
    dev.lines().zip(prod.lines()).flat_map(|(dev, prod)| [dev, "\n", prod, "\n"]).collect()
}

#[test]
fn of_several_units_or_jobs_only_the_states_own_counts() {
    let sandbox = Sandbox::with_state(&v4([object("aws_vpc.main", "vpc-prod")]));
    let wrapped = |name: &str| json!({"time": "", "working-dir": name, "tf-path": "tofu", "msg": KILLED.replace("ENV", name)});
    for log in [
        of_both("10:00:00.123 STDOUT [envs/ENV] tofu: "),
        of_both("time=2027-01-02UTC10:00:00Z level=stdout prefix=envs/ENV tf-path=tofu msg="),
        of_both("[/builds/infra/ENV] "),
        of_both("apply (ENV)\tApply\t2027-01-02T10:00:00.1Z "),
        format!("{}\n{}\n", wrapped("dev"), wrapped("prod")),
        KILLED.replace("ENV", "prod") + &KILLED.replace("ENV", "dev"),
    ] {
        assert_eq!(sandbox.told_by(&log), ["unsaved-object aws_subnet.prod"], "{log}");
    }
    sandbox.run(&["check", "--log", "run.log"]).says("Left out of the log, as of other states: 1 run.");
}

#[test]
fn first_applies_of_two_units_are_told_apart_by_their_paths_or_not_at_all() {
    let sandbox = Sandbox::new();
    let log = of_both("10:00:00.123 STDOUT [envs/ENV] tofu: ");
    sandbox.write("run.log", log.lines().skip(2).collect::<Vec<_>>().join("\n"));
    for unit in ["envs/dev", "envs/prod", "elsewhere"] {
        sandbox.write(format!("{unit}/{STATE}"), v4([]).to_string());
    }
    sandbox.run(&["check", "envs/dev", "--log", "run.log"]).exits(1).says("subnet-dev").hides("subnet-prod");
    sandbox.run(&["check", "elsewhere", "--log", "run.log"]).exits(2).says("runs of envs/dev and envs/prod");
    let report = sandbox.run(&["check", "-r", ".", "--log", "run.log", "--format", "json"]).exits(1).json();
    let told = crate::support::list(&report["states"])
        .iter()
        .map(|state| (state["evidence"]["log"].clone(), state["findings"][0]["address"].clone()));
    assert_eq!(
        json!(told.collect::<Vec<_>>()),
        json!([["stale", null], ["used", "aws_subnet.dev"], ["used", "aws_subnet.prod"]])
    );
}

#[test]
fn a_log_of_no_engine_or_of_another_state_is_said_to_be_so() {
    let sandbox = Sandbox::with_state(&v4([object("aws_vpc.main", "vpc-prod")]));
    sandbox.write("main.tf", "resource \"aws_vpc\" \"main\" {}");
    for (log, reason) in [
        ("", "no progress or error of Terraform"),
        ("npm ERR! 404\nError: module not found\n* read.me: first\n", "no progress or error of Terraform"),
        ("2027-01-02T10:00:00.1Z [TRACE] a_b.c: Creating...\n", "TF_LOG_PATH"),
        (&KILLED.replace("ENV", "dev"), "the log is of another state: this one lacks 1 of the 1 object"),
        ("aws_eip.a: Creating...\n", "neither the state nor its configuration has"),
    ] {
        sandbox.write("run.log", log);
        for command in ["check", "fix"] {
            sandbox.run(&[command, "--log", "run.log"]).exits(2).says(reason);
        }
    }
    sandbox.run(&["check", "--log", "none.log"]).exits(2).says("--log none.log: No such file");
    sandbox.run(&["check", "-", "--log", "-"]).exits(2).says("only once");
    sandbox.run(&["check", "--select", "unsaved-object"]).exits(2).says("--log");
}

#[test]
fn a_log_may_come_through_a_pipe_and_have_lines_of_any_length() {
    let sandbox = Sandbox::with_state(&v4([object("aws_vpc.main", "vpc-prod")]));
    let log = format!("{}\n{}", "Error ".repeat(1 << 19), KILLED.replace("ENV", "prod"));
    sandbox
        .pipe(&["check", "--log", "-", "--format", "hcl"], log.as_bytes())
        .exits(1)
        .says("id = \"subnet-prod\"");
}

#[test]
fn a_line_of_countless_prefixes_takes_no_longer_than_another() {
    let sandbox = Sandbox::with_state(&v4([object("aws_vpc.main", "vpc-prod")]));
    let log = format!("{}Error\n{}", "[a] ".repeat(250_000), KILLED.replace("ENV", "prod"));
    assert_eq!(sandbox.told_by(&log), ["unsaved-object aws_subnet.prod"]);
}
