//! How the time grows when one thing in the input is there ten times as often.

mod edits;
mod findings;
mod plans;

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::generate::PROVIDER;
use crate::measure;

/// The smaller of the two sizes. Ten times as many edits still fit on a command line.
pub const FEW: usize = 1500;

/// Set it to a part of a name to time only those shapes.
const ONLY: &str = "SHAPE";

pub struct Shape {
    pub name: &'static str,
    input: fn(usize) -> Input,
    works: &'static [Work],
}

#[derive(Clone, Copy)]
pub enum Work {
    /// The input's own arguments.
    Run(&'static str),
    /// `fix` with the first edit of every finding that offers one.
    Printed,
    /// `fix --interactive` in a terminal, with the second step as every answer.
    Interactive,
}

const CHECK: Work = Work::Run("check");
const FIX: Work = Work::Run("fix --dry-run");

#[derive(Default)]
struct Input {
    files: Vec<(String, String)>,
    args: Vec<String>,
}

pub fn shapes() -> impl Iterator<Item = &'static Shape> {
    let only = std::env::var(ONLY).unwrap_or_default();
    [findings::SHAPES, edits::SHAPES, plans::SHAPES]
        .into_iter()
        .flatten()
        .filter(move |shape| shape.name.contains(&only))
}

impl Shape {
    const fn new(name: &'static str, works: &'static [Work], input: fn(usize) -> Input) -> Self {
        Self { name, input, works }
    }

    /// The CPU seconds of each work, so that threads hide nothing.
    pub fn time(&self, size: usize, tfdoctor: &str, directory: &Path) -> Result<Vec<(Work, f64)>> {
        let Input { files, args } = (self.input)(size);
        let _ = std::fs::remove_dir_all(directory);
        for (name, text) in files {
            let path = directory.join(name);
            std::fs::create_dir_all(path.parent().context("a file has a folder")?)?;
            std::fs::write(path, text)?;
        }
        let timed = self.works.iter().map(|work| {
            let command = work.command(tfdoctor, &args, directory, size)?;
            let command: Vec<_> = command.iter().map(String::as_str).collect();
            Ok((*work, measure::least_cpu_seconds(directory, &command)?))
        });
        timed.collect()
    }
}

impl Work {
    pub fn title(self) -> String {
        match self {
            Self::Run(words) => format!("`{words}`"),
            Self::Printed => "the printed edits".to_owned(),
            Self::Interactive => "`fix -i`".to_owned(),
        }
    }

    fn command(self, tfdoctor: &str, args: &[String], directory: &Path, size: usize) -> Result<Vec<String>> {
        let running = |words: &str, args: &[String]| {
            [tfdoctor]
                .into_iter()
                .chain(words.split(' '))
                .map(str::to_owned)
                .chain(args.iter().cloned())
                .collect::<Vec<_>>()
        };
        Ok(match self {
            Self::Run(words) => running(words, args),
            Self::Printed => {
                let check = running("check --format json", args);
                let report = Command::new(tfdoctor).args(&check[1..]).current_dir(directory).output()?;
                running(
                    "fix --dry-run",
                    &[args, &first_edits(&serde_json::from_slice(&report.stdout)?)?].concat(),
                )
            }
            Self::Interactive => {
                [vec![measure::TYPING.to_owned(), "2\n".repeat(size)], running("fix -i --dry-run", args)]
                    .concat()
            }
        })
    }
}

fn first_edits(report: &Value) -> Result<Vec<String>> {
    let findings = report["states"][0]["findings"].as_array().context("the report has no findings")?;
    let mut edits = indexmap::IndexSet::new();
    for repair in findings.iter().filter_map(|finding| finding["repairs"].get(0)) {
        edits.insert(serde_json::from_value::<Vec<String>>(repair["args"].clone())?);
    }
    ensure!(edits.iter().any(|args| !args.is_empty()), "no finding offers an edit");
    Ok(edits.into_iter().flatten().collect())
}

impl Input {
    fn of(state: Value) -> Self {
        Self::default().with("terraform.tfstate", format!("{state:#}"))
    }

    fn with(mut self, name: &str, text: impl ToString) -> Self {
        self.files.push((name.to_owned(), text.to_string()));
        self
    }

    /// Each text is split at its spaces.
    fn given(mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        texts.into_iter().for_each(|text| self.args.extend(text.as_ref().split(' ').map(str::to_owned)));
        self
    }
}

fn state(resources: impl IntoIterator<Item = Value>) -> Value {
    json!({"version": 4, "terraform_version": "1.15.5", "serial": 9, "lineage": "l", "resources": Vec::from_iter(resources)})
}

/// Of the type `aws_instance`, unless `name` has one.
fn resource(module: &str, name: &str, instances: impl IntoIterator<Item = Value>) -> Value {
    let (type_name, name) = name.split_once('.').unwrap_or(("aws_instance", name));
    json!({"module": module, "mode": "managed", "type": type_name, "name": name, "provider": PROVIDER, "instances": Vec::from_iter(instances)})
}

fn object(number: usize) -> Value {
    json!({"schema_version": 0, "attributes": {"id": format!("i-{number:017x}"), "name": format!("name-{number}")}})
}

fn member(number: usize) -> Value {
    having(object(number), "index_key", number)
}

fn having(mut record: Value, field: &str, value: impl Into<Value>) -> Value {
    record[field] = value.into();
    record
}

/// `aws_instance.rN`, each with the instance that is made for its number.
fn singles(size: usize, instance: impl Fn(usize) -> Value) -> Value {
    state((0..size).map(|number| resource("", &format!("r{number}"), [instance(number)])))
}

/// `module.mN.aws_instance.rN`.
fn in_modules(size: usize, instance: impl Fn(usize) -> Value) -> Value {
    state(
        (0..size)
            .map(|number| resource(&format!("module.m{number}"), &format!("r{number}"), [instance(number)])),
    )
}

/// All in `aws_instance.r`.
fn counted(instances: impl IntoIterator<Item = Value>) -> Value {
    state([resource("", "r", instances)])
}

fn tainted(number: usize) -> Value {
    having(object(number), "status", "tainted")
}

fn deposed(number: usize) -> Value {
    having(object(number), "deposed", format!("{number:08x}"))
}

fn lines(size: usize, line: impl Fn(usize) -> String) -> String {
    (0..size).map(|number| line(number) + "\n").collect()
}
