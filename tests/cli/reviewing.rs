//! What a pull request gets: blocks, a comment, annotations, and a baseline.

use serde_json::{Value, json};

use crate::support::{STATE, Sandbox, lines, list, pretty, resource, v4};

const GATE: [&str; 3] = ["check", "--plan", "plan.json"];
const BLOCK: &str = "moved {\n  from = module.shop\n  to   = module.books\n}\n";

fn gate(sandbox: &Sandbox, more: &[&str]) -> crate::support::Run {
    sandbox.run(&[&GATE, more].concat())
}

fn tainted(keys: impl IntoIterator<Item = String>) -> Sandbox {
    let instance = |key: String| json!({"id": key.len().to_string() + &key.replace(' ', ""), "index_key": key, "status": "tainted"});
    Sandbox::with_state(&v4([resource("", "t.a", keys.into_iter().map(instance).collect())]))
}

#[test]
fn hcl_has_only_the_blocks_and_says_what_they_leave() {
    let sandbox = Sandbox::of("broken/call-renamed");
    let run = gate(&sandbox, &["--format", "hcl"]).exits(1);
    assert_eq!((&*run.out, &*run.err), (BLOCK, ""));
    gate(&sandbox, &["--report", "hcl=moved.tf"]).exits(1);
    gate(&sandbox, &["--report", "hcl=moved.tf"]).exits(2).says("would overwrite");
    assert_eq!(sandbox.text("moved.tf"), BLOCK);
    let shift = gate(&Sandbox::of("broken/call-list-shifted"), &["--format", "hcl"]).exits(1);
    assert_eq!(shift.says("no block cures 1 finding").out, "");
}

#[test]
fn a_comment_opens_with_the_verdict_and_ends_with_a_marker_that_stays() {
    let comment = |fixture| gate(&Sandbox::of(fixture), &["--format", "markdown"]).out;
    let (failing, passing) =
        (comment("broken/call-renamed"), comment("healthy/missing-move-one-tenant-for-another"));
    insta::assert_snapshot!(failing);
    assert!(failing.lines().last().unwrap().starts_with("<!-- tfdoctor:"));
    assert_eq!(failing.lines().last(), passing.lines().last());
}

#[test]
fn the_marker_follows_the_sources_that_were_named_whatever_becomes_of_them() {
    let sandbox = Sandbox::new();
    for place in ["a/1", "a/2", "b/1", "b/2"] {
        sandbox.write(format!("{place}/terraform.tfstate"), v4([]).to_string());
    }
    let marker = |args: &[&str]| {
        sandbox
            .run(&[&["check", "--format", "markdown"], args].concat())
            .out
            .lines()
            .last()
            .unwrap()
            .to_owned()
    };
    let sound = [marker(&["-r", "a"]), marker(&["-r", "b"]), marker(&["a/1"])];
    assert!(sound[0] != sound[1] && sound[0] != sound[2]);
    sandbox.write("tfdoctor.toml", "broken");
    assert_eq!([marker(&["-r", "a"]), marker(&["-r", "b"]), marker(&["a/1"])], sound);
}

#[cfg(unix)]
#[test]
fn a_failure_is_told_once_in_a_log_that_has_both_streams() {
    let run = Sandbox::new().shell("tfdoctor check missing.tfstate 2>&1").exits(2);
    assert_eq!(run.out.matches("could not be examined").count(), 1, "{}", run.out);
}

#[test]
fn a_comment_and_a_sarif_log_keep_within_githubs_limits() {
    let sandbox = tainted((0..25_010).map(|number| format!("{number:0>60}")));
    let log = sandbox
        .run(&["check", "--format", "sarif", "--report", "markdown=r.md"])
        .says("The 10 mildest")
        .json();
    assert_eq!(list(&log["runs"][0]["results"]).len(), 25_000);
    assert!(sandbox.text("r.md").len() < 65_536 && sandbox.text("r.md").contains("too long to show"));

    let many = Sandbox::new();
    for number in 0..100 {
        many.write(format!("{number}/{STATE}"), Sandbox::of("broken/ten-defects").read(STATE));
    }
    let comment = many.run(&["check", "-r", "--format", "markdown"]).says("does not fit in a comment").out;
    assert!(comment.len() < 65_536 && comment.ends_with("-->\n"));
    assert_eq!(comment.matches("<details>").count(), comment.matches("</details>").count());
}

#[test]
fn keys_make_no_link_emoji_or_runner_command() {
    let spaced = (60..80).map(|width| format!("{} ::error::x", "a".repeat(width)));
    let sandbox = tainted(spaced.chain(["www.example.com :tada: ##[error]x".to_owned()]));
    let markdown = sandbox.run(&["check", "--format", "markdown", "--verbose"]).out;
    let prose: String = markdown.split("\n```").step_by(2).collect();
    assert!(prose.contains("example.com") && !prose.contains("www.") && !prose.contains(":tada:"));
    for format in ["text", "json", "markdown"] {
        let report = sandbox.run(&["check", "--format", format]).hides("##[").out;
        assert!(!report.lines().any(|line| line.trim_start().starts_with("::")), "{report}");
    }
}

#[test]
fn annotations_point_at_the_configuration_from_the_root_of_the_checkout() {
    let (fixture, checkout) = (Sandbox::of("broken/call-list-shifted"), Sandbox::new());
    for name in [STATE, "plan.json"] {
        checkout.write(
            format!("envs/prod/{name}"),
            fixture
                .text(name)
                .replace("\"sensitive_attributes\"", "\"status\": \"tainted\", \"x\"")
                .replacen("\"status\": \"tainted\", ", "", 5),
        );
    }
    checkout
        .write("envs/prod/main.tf", format!("\n{}", fixture.text("main.tf").replace("./shop", "../../shop")));
    checkout.write("shop/main.tf", fixture.read("shop/main.tf"));
    let run = |format| {
        checkout.shell(&format!(
            "export GITHUB_WORKSPACE=$PWD; cd envs/prod; tfdoctor check --plan plan.json --format {format}"
        ))
    };
    run("github")
        .says("::error file=envs/prod/main.tf,line=2,title=count-shift::")
        .says("::warning file=shop/main.tf,line=7,");
    let place = &run("sarif").json()["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&json!("envs/prod/main.tf"), &json!(2))
    );
}

#[test]
fn a_baseline_lets_through_only_what_it_has() {
    let sandbox = tainted(["a".to_owned()]);
    sandbox.run(&["check", "--report", "json=base.json"]).exits(1);
    for _ in 0..2 {
        sandbox
            .run(&["check", "--baseline", "base.json", "--report", "json=base.json"])
            .exits(0)
            .says("1 in the baseline");
    }
    sandbox.shell("mkdir other; cd other; tfdoctor check .. --baseline ../base.json").exits(0);
    sandbox.write(STATE, tainted(["a", "b"].map(str::to_owned)).read(STATE));
    let report = sandbox.report(&["check", "--baseline", "base.json"]);
    assert_eq!(lines(list(&report["findings"])), ["warning tainted-object t.a[\"b\"]"]);
    sandbox.run(&["check", "--baseline", STATE]).exits(2).says("no report of `--format json`");
}

#[test]
fn a_baseline_of_the_first_release_is_read_and_hides_nothing_worse() {
    let sandbox = Sandbox::of("broken/failed-apply");
    let first =
        std::fs::read_to_string(crate::support::repository("fixtures/other/report-0.1.0.json")).unwrap();
    sandbox.write("base.json", &first);
    sandbox.run(&["check", "--baseline", "base.json"]).exits(0);
    let mut milder: Value = serde_json::from_str(&first).unwrap();
    milder["states"][0]["findings"][0]["severity"] = json!("warning");
    sandbox.write("base.json", pretty(&milder));
    sandbox.run(&["check", "--baseline", "base.json"]).exits(1);
}

#[test]
fn an_ignore_ends_on_its_date() {
    let sandbox = Sandbox::of("broken/call-renamed");
    for (date, code, said) in [
        ("2999-01-01", 0, "1 ignored"),
        ("\"2999-01-01\"", 0, "1 ignored"),
        ("2020-02-29", 1, "the ignore of missing-move expired after 2020-02-29"),
        ("\"soon\"", 2, "`expires` takes a date"),
    ] {
        sandbox.write(
            "tfdoctor.toml",
            format!("[[ignore]]\nrule = \"missing-move\"\nreason = \"r\"\nexpires = {date}\n"),
        );
        gate(&sandbox, &[]).exits(code).says(said);
    }
}
