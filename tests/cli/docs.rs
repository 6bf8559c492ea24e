//! The docs agree with the product.

use crate::support::{Sandbox, repository};
use crate::transcript::{Reader, page};

/// The README, the changelog and every page under `docs/`.
fn pages() -> Vec<String> {
    let names = std::fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let docs = names.map(|name| format!("docs/{}", name.display())).filter(|path| path.ends_with(".md"));
    docs.chain(["README.md", "CHANGELOG.md"].map(str::to_owned)).collect()
}

#[test]
fn the_rule_reference_is_fresh() {
    let generated = Sandbox::new().run(&["explain", "--markdown"]).exits(0).out;
    assert!(generated == page("docs/rules.md"), "run: cargo run -- explain --markdown > docs/rules.md");
}

#[test]
fn the_table_of_errors_is_fresh() {
    let generated = Sandbox::new().run(&["explain", "--errors"]).exits(0).out;
    assert!(generated == page("docs/recovery.md"), "run: cargo run -- explain --errors > docs/recovery.md");
}

#[test]
fn explain_finds_the_rule_for_an_error() {
    let explain = |text: &str| Sandbox::new().run(&["explain", text]);
    for clue in tfdoctor::rules::clues() {
        assert!(
            tfdoctor::report::reference::about(clue.phrase).unwrap().contains(&format!("{} (", clue.rule)),
            "{clue:?}"
        );
    }
    explain("│ Error: creating IAM Role (app): EntityAlready\n│ Exists: Role with name app")
        .exits(0)
        .says("already-exists (error)");
    explain("newer provider").exits(0).says("rejected-record (error)").says("schema-mismatch (error)");
    explain("Error acquiring the state lock").exits(0).says("force-unlock");
    explain("the moon is down").exits(2).says("no rule knows this error");
    explain("deposed-objet").exits(2).says("did you mean `deposed-object`?");
}

#[test]
fn every_edit_is_documented() {
    let repairs = page("docs/repairs.md");
    for flag in tfdoctor::edit::FLAGS {
        assert!(
            repairs.contains(&format!(
                "`{}`",
                [&[&*format!("--{}", flag.name)], flag.values].concat().join(" ")
            )),
            "{}",
            flag.name
        );
    }
}

#[test]
fn the_documented_settings_file_is_valid() {
    let sandbox = Sandbox::of("broken/failed-apply");
    sandbox.write(
        "tfdoctor.toml",
        page("docs/usage.md").split("```toml\n").nth(1).unwrap().split("```").next().unwrap(),
    );
    sandbox.run(&["check"]).exits(1);
}

/// Each block starts by going into a fixture, or a copy of one. `tests/engines/manual.rs` has the pages that need an engine.
#[cfg(unix)]
#[test]
fn the_examples_run_as_shown() {
    use crate::transcript::{blocks, examples};

    let mut followed = 0;
    for path in pages() {
        if ["docs/incidents.md", "docs/live.md", "docs/backends.md"].contains(&&*path) {
            continue;
        }
        for block in blocks(&page(&path), "console") {
            let examples = examples(block);
            let fixture = examples[0].command.split(' ').find_map(|word| word.strip_prefix("fixtures/"));
            let sandbox = Sandbox::of(fixture.unwrap_or_else(|| panic!("{path} names no fixture:\n{block}")));
            let mut reader = Reader::new(&sandbox);
            examples[1..].iter().for_each(|example| drop(reader.follow(example)));
            followed += 1;
        }
    }
    assert!(followed >= 10, "{followed}");
}

#[test]
fn an_example_may_differ_only_in_ids_times_and_marked_gaps() {
    let accepts = |shown: &str| {
        Reader::new(&Sandbox::new()).accepts(shown, "serial 3, id 0000000a\n  after 2s\nlock 0000000b\n")
    };
    assert!(accepts("serial 3, id 11111111 after 9s\nlock 22222222"));
    assert!(accepts("serial 3,\n...\nlock 22222222") && accepts("...\nafter 0s\n..."));
    assert!(!accepts("serial 4, id 11111111 after 9s lock 22222222"));
    assert!(!accepts("serial 3, id 11111111 after 9s lock 11111111"));
    assert!(!accepts("serial 3,") && !accepts("lock 22222222") && !accepts(""));
    assert!(!accepts("...\nlock 22222222\n...\nafter 0s\n..."));
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = regex::Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        let is_kept = |character: &char| character.is_alphanumeric() || " -_".contains(*character);
        heading.chars().filter(is_kept).collect::<String>().trim().to_lowercase().replace(' ', "-")
    };
    for path in pages() {
        for found in link.captures_iter(&page(&path)) {
            let own = repository(&path);
            let target = if found[1].is_empty() { own } else { own.with_file_name(&found[1]) };
            assert!(target.exists(), "{path}: {}", &found[0]);
            if let Some(name) = found.get(2) {
                let text = std::fs::read_to_string(target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|heading| anchor(heading) == name.as_str()), "{path}: {}", &found[0]);
            }
        }
    }
}

#[test]
fn completions_and_manual_pages_are_generated() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        sandbox.run(&["completions", shell]).exits(0).says("forget-deposed");
    }
    sandbox.run(&["man"]).exits(0).says(".TH tfdoctor 1");
    sandbox.run(&["man", "pages"]).exits(0);
    assert!(sandbox.text("pages/tfdoctor-fix.1").contains("forget\\-deposed"));
}
