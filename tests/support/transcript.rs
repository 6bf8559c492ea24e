//! The `console` blocks of a page, held against what their commands really print.
//!
//! `$ ` starts a command, and the lines up to the next one are its output, from both streams. A line
//! of `...` stands for any lines. Line breaks and indentation do not count, because they move with the
//! length of an id. Ids, times and users may differ, but one id on the page must be one id in the run, and
//! later commands get the real one.

// Each suite uses its own part of this.
#![allow(dead_code)]

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::support::{Sandbox, repository};

const ID: &str = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{8,}\b";
/// A time, a duration, or the user and host that held a lock.
const PASSING: &str = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|\b\d+ ?(?:s|min)\b|\b[\w.-]+@[\w.-]+\b";

static VARYING: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("({ID})|{PASSING}")).unwrap());

pub struct Example {
    pub command: String,
    shown: String,
}

pub fn page(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

/// What stands under a heading of the second level.
pub fn section(path: &str, heading: &str) -> String {
    let page = page(path);
    let found = page.split("\n## ").find(|section| section.lines().next() == Some(heading));
    found.unwrap_or_else(|| panic!("{path} has no section {heading:?}")).to_owned()
}

/// The contents of the fenced blocks in one language.
pub fn blocks<'t>(text: &'t str, language: &str) -> Vec<&'t str> {
    let fenced = text.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

pub fn examples(block: &str) -> Vec<Example> {
    assert!(block.starts_with("$ "), "no command starts\n{block}");
    let mut examples = Vec::<Example>::new();
    for line in block.lines() {
        match (line.strip_prefix("$ "), examples.last_mut()) {
            (None, Some(last)) if last.command.ends_with('\\') => last.command += &format!("\n{line}"),
            (None, Some(last)) => last.shown += &format!("{line}\n"),
            (command, _) => {
                examples.push(Example { command: command.unwrap().to_owned(), shown: String::new() });
            }
        }
    }
    examples
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().filter(|word| *word != "\\").map(|word| format!("{word} ")).collect()
}

/// A shell in which a reader types one example after the other.
pub struct Reader<'s> {
    sandbox: &'s Sandbox,
    /// The real id for each one on the page.
    ids: HashMap<String, String>,
    last_code: i32,
}

impl<'s> Reader<'s> {
    pub fn new(sandbox: &'s Sandbox) -> Self {
        Self { sandbox, ids: HashMap::new(), last_code: 0 }
    }

    /// Follows every `console` block of a text, and gives what the last command printed.
    pub fn follow_all(&mut self, text: &str) -> String {
        let all = blocks(text, "console").into_iter().flat_map(examples);
        all.fold(None, |_, example| Some(self.follow(&example))).expect("there is no example")
    }

    pub fn follow(&mut self, example: &Example) -> String {
        let command = VARYING.replace_all(&example.command, |found: &Captures<'_>| {
            self.ids.get(&found[0]).cloned().unwrap_or_else(|| found[0].to_owned())
        });
        let run = self.sandbox.shell(&format!("exec 2>&1; (exit {}); {command}", self.last_code));
        let real = anstream::adapter::strip_str(&run.out).to_string();
        assert!(
            run.code < 2 && self.accepts(&example.shown, &real),
            "$ {command}\nexits {} and prints\n{real}\nbut the page shows\n{}",
            run.code,
            example.shown
        );
        self.last_code = run.code;
        real
    }

    pub fn accepts(&mut self, shown: &str, real: &str) -> bool {
        let lines: Vec<_> = shown.lines().collect();
        let (mut parts, mut ids) = (Vec::new(), Vec::new());
        for part in lines.split(|line| line.trim() == "...") {
            let (text, mut pattern, mut end) = (on_one_line(&part.join("\n")), String::new(), 0);
            for found in VARYING.captures_iter(&text) {
                pattern += &regex::escape(&text[end..found.get_match().start()]);
                pattern += &if found.get(1).is_some() { format!("({ID})") } else { format!("(?:{PASSING})") };
                ids.extend(found.get(1).map(|id| id.as_str().to_owned()));
                end = found.get_match().end();
            }
            parts.push(pattern + &regex::escape(&text[end..]));
        }
        let (whole, real) =
            (Regex::new(&format!("^{}$", parts.join("(?:.*? )??"))).unwrap(), on_one_line(real));
        whole.captures(&real).is_some_and(|found| {
            let mut pairs = ids.into_iter().zip(found.iter().skip(1).flatten());
            pairs
                .all(|(id, real)| self.ids.entry(id).or_insert_with(|| real.as_str().into()) == real.as_str())
        })
    }
}
