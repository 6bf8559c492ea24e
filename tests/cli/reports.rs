//! Each format is valid, and keeps users' text as text.

use serde_json::{Value, json};

use crate::support::report::steps;
use crate::support::{STATE, Sandbox, fixtures, list, repository, resource, v4};

fn validator(path: &str) -> jsonschema::Validator {
    // The OASIS schema's pattern for languages has a stray bracket, which strict engines refuse.
    let text = std::fs::read_to_string(repository(path)).unwrap().replace("{2}]?$", "{2}$");
    jsonschema::validator_for(&serde_json::from_str(&text).unwrap()).unwrap()
}

#[track_caller]
fn validate(validator: &jsonschema::Validator, document: &Value, what: &str) {
    let errors: Vec<_> =
        validator.iter_errors(document).map(|error| format!("{}: {error}", error.instance_path())).collect();
    assert_eq!(errors, [""; 0], "{what}");
}

#[test]
fn every_fixture_gives_valid_json_sarif_and_junit() {
    let (report, sarif) =
        (validator("docs/report.schema.json"), validator("fixtures/other/sarif-2.1.0.schema.json"));
    assert!(!report.is_valid(&json!({"format_version": 1, "states": [{}], "warnings": [], "summary": {}})));
    for fixture in [fixtures("broken"), fixtures("healthy"), vec!["other".to_owned()]].concat() {
        let sandbox = Sandbox::of(&fixture);
        let args = [
            &["check", "--format", "json", "--report", "sarif=r.sarif", "--report", "junit=r.xml"],
            &sandbox.evidence()[..],
        ]
        .concat();
        let document = sandbox.run(&args).json();
        validate(&report, &document, &fixture);
        validate(&report, &sandbox.run(&["fix", "--format", "json"]).json(), &fixture);

        let findings = list(&document["states"][0]["findings"]);
        let log: Value = serde_json::from_slice(&sandbox.read("r.sarif")).unwrap();
        validate(&sarif, &log, &fixture);
        assert_eq!(list(&log["runs"][0]["results"]).len(), findings.len());
        let xml = sandbox.text("r.xml");
        let failures = roxmltree::Document::parse(&xml)
            .unwrap()
            .descendants()
            .filter(|node| node.has_tag_name("failure"))
            .count();
        assert_eq!(
            failures,
            findings.iter().filter(|finding| finding["severity"] != "note").count(),
            "{fixture}"
        );
    }
}

#[test]
fn sarif_has_what_github_requires() {
    let log = Sandbox::of("broken/ten-defects").run(&["check", "--format", "sarif"]).json();
    for rule in list(&log["runs"][0]["tool"]["driver"]["rules"]) {
        for part in ["shortDescription", "fullDescription"] {
            assert!((1..=1024).contains(&rule[part]["text"].as_str().unwrap().len()), "{rule}");
        }
    }
    let result = &log["runs"][0]["results"][0];
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": STATE}, "region": {"startLine": 22, "startColumn": 1, "endLine": 22, "endColumn": 2}})
    );
    assert_eq!(result["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap().len(), 32);
}

#[test]
fn hostile_keys_stay_text_in_every_format() {
    let sandbox = Sandbox::of("broken/hostile-keys");
    let print = |args: &[&str]| sandbox.run(args).hides("\u{1b}").hides("\u{202e}").out;
    for format in ["text", "json", "sarif"] {
        assert!(print(&["check", "--format", format]).contains("<script>alert(1)"), "{format}");
    }
    let annotations = print(&["check", "--format", "github"]);
    assert!(
        annotations.lines().all(|line| line.starts_with("::warning file=terraform.tfstate,line="))
            && annotations.contains("50%25")
    );
    assert_eq!(annotations.lines().count(), sandbox.findings().len());

    let xml = print(&["check", "--format", "junit"]);
    let junit = roxmltree::Document::parse(&xml).unwrap();
    assert!(
        junit
            .descendants()
            .any(|node| node.attribute("name").is_some_and(|name| name.contains("</script>|]]>")))
    );

    let markdown = print(&["check", "--format", "markdown"]);
    let prose: String = markdown.split("\n```").step_by(2).collect();
    assert!(!prose.contains("<script") && !prose.contains(" `id`") && prose.contains("&lt;script&gt;"));
    assert!(
        prose.lines().filter(|line| line.starts_with('|')).all(|row| row
            .replace("\\|", "")
            .matches('|')
            .count()
            == 5)
    );
    assert!(!markdown.split("```mermaid").nth(1).unwrap().split("```").next().unwrap().contains("<script"));
    for format in ["mermaid", "dot"] {
        assert!(print(&["graph", "--format", format]).contains("module.k"));
    }
}

#[cfg(unix)]
#[test]
fn every_printed_command_works_in_a_shell() {
    let original = Sandbox::of("broken/hostile-keys");
    let name = "-it's a\u{1b} $dir/x.tfstate";
    original.write(name, original.read(STATE));
    let text = original.run(&["check", "--", name]).hides("\u{1b}").out;
    let commands = steps(&text).into_iter().flat_map(|step| step.commands);
    let commands: Vec<_> = commands.filter(|command| command.starts_with("tfdoctor fix")).collect();
    assert!(commands.len() > 1, "{text}");
    for command in commands {
        let sandbox = original.copy();
        sandbox.shell(&command).says("serial 7 -> 8");
        assert!(!sandbox.path("pwned").exists());
    }
}

#[test]
fn text_fits_80_columns_and_hundreds_of_notes_take_a_few_lines() {
    let sandbox = Sandbox::of("broken/ten-defects");
    for args in [&["check"][..], &["fix", "--dry-run"], &["explain"], &["explain", "duplicate-id"]] {
        let run = sandbox.run(args).hides("\u{1b}");
        // A word is never broken, since that would spoil an address.
        let could_wrap =
            |line: &&str| line.chars().count() > 80 && line.trim().trim_end_matches(" \\").contains(' ');
        assert_eq!(run.out.lines().filter(|line| !line.starts_with(['-', '+'])).find(could_wrap), None);
    }
    let dependent = |number: usize| {
        resource("", &format!("t.r{number}"), json!([{"id": number.to_string(), "dependencies": ["t.off"]}]))
    };
    let sandbox = Sandbox::with_state(&v4((0..500).map(dependent)));
    assert!(sandbox.run(&["check"]).exits(0).says("500 notes").out.lines().count() < 16);
    assert!(sandbox.run(&["check", "--verbose"]).out.lines().count() > 500);
}

#[test]
fn fingerprints_are_unique_and_survive_a_new_layout() {
    let sandbox = Sandbox::of("broken/repeated-keys");
    let fingerprints =
        || sandbox.findings().iter().map(|finding| finding["fingerprint"].to_string()).collect::<Vec<_>>();
    let before = fingerprints();
    sandbox.write(STATE, sandbox.text(STATE).replace('\n', "\n\n"));
    assert!(before[0] != before[1] && fingerprints() == before);
}

#[test]
fn a_report_never_overwrites_a_state() {
    let sandbox = Sandbox::of("broken/failed-apply");
    let before = sandbox.read(STATE);
    sandbox.run(&["check", "--report", "json=terraform.tfstate"]).exits(2).says("would overwrite");
    assert_eq!(sandbox.read(STATE), before);
}
