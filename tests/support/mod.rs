//! What both test suites share: a scratch directory in which to run the real binary.

// Each suite uses its own part of this.
#![allow(dead_code)]

pub mod damage;
pub mod report;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tfdoctor::edit::Request;
use tfdoctor::evidence::{Dossier, Revision};
use tfdoctor::repair::{Case, Proposal, propose};
use tfdoctor::rules::{self, Subject};
use tfdoctor::state::{Document, State};

pub const BINARY: &str = env!("CARGO_BIN_EXE_tfdoctor");
pub const STATE: &str = "terraform.tfstate";
pub const NULL_PROVIDER: &str = r#"provider["registry.terraform.io/hashicorp/null"]"#;

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The names of the fixtures of a kind, as `broken/NAME`.
pub fn fixtures(kind: &str) -> Vec<String> {
    let entries = std::fs::read_dir(repository("fixtures").join(kind)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| format!("{kind}/{}", entry.unwrap().file_name().to_str().unwrap())).collect();
    names.sort();
    assert!(!names.is_empty());
    names
}

pub struct Sandbox {
    directory: tempfile::TempDir,
    pub environment: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        // A command may exit without reading.
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code().unwrap_or(-1), out, err }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.out, self.err);
        self
    }

    /// Looks in both streams, whatever the line breaks.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let all = format!("{} {}", self.out, self.err);
        assert!(
            all.split_whitespace().collect::<Vec<_>>().join(" ").contains(text),
            "no {text:?} in:\n{all}"
        );
        self
    }

    #[track_caller]
    pub fn hides(self, text: &str) -> Self {
        assert!(
            !self.out.contains(text) && !self.err.contains(text),
            "{text:?} in:\n{}\n{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no JSON: {self:?}"))
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self { directory: tempfile::tempdir().unwrap(), environment: Vec::new() }
    }

    pub fn with_state(state: &Value) -> Self {
        let sandbox = Self::new();
        sandbox.write(STATE, pretty(state));
        sandbox
    }

    pub fn of(fixture: &str) -> Self {
        let sandbox = Self::new();
        sandbox.copy_from(&repository("fixtures").join(fixture));
        sandbox
    }

    pub fn copy(&self) -> Self {
        let copy = Self { environment: self.environment.clone(), ..Self::new() };
        copy.copy_from(self.directory.path());
        copy
    }

    fn copy_from(&self, root: &Path) {
        for entry in walkdir::WalkDir::new(root)
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file())
        {
            self.write(entry.path().strip_prefix(root).unwrap(), std::fs::read(entry.path()).unwrap());
        }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    /// Another process puts it in place, so that no thread of this one holds the program open for writing.
    pub fn write_program(&self, name: &str, script: &str) {
        self.write("script", format!("#!/bin/sh\n{script}\n"));
        self.shell(&format!("mkdir -p $(dirname {name}); cp script {name}; chmod +x {name}")).exits(0);
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        self.read_if_there(name).unwrap_or_else(|| panic!("there is no {name}"))
    }

    pub fn read_if_there(&self, name: &str) -> Option<Vec<u8>> {
        self.path(name).exists().then(|| std::fs::read(self.path(name)).unwrap())
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn state(&self) -> Value {
        serde_json::from_slice(&self.read(STATE)).unwrap()
    }

    pub fn files(&self) -> Vec<String> {
        let mut names: Vec<_> = std::fs::read_dir(self.path(""))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// A command here, with `tfdoctor` on the path and none of the user's engine or AWS settings.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let is_users = |name: &str| {
            ["TF_", "AWS_", "CLICOLOR"].iter().any(|prefix| name.starts_with(prefix))
                || name.to_lowercase().ends_with("_proxy")
        };
        for (name, _) in std::env::vars().filter(|(name, _)| is_users(name)) {
            command.env_remove(name);
        }
        let path = std::env::var_os("PATH").unwrap_or_default();
        let directories = [Path::new(BINARY).parent().unwrap().to_owned(), self.path("bin")]
            .into_iter()
            .chain(std::env::split_paths(&path));
        command
            .current_dir(self.path(""))
            .env("PATH", std::env::join_paths(directories).unwrap())
            .envs(self.environment.iter().cloned());
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        self.pipe(args, b"")
    }

    pub fn pipe(&self, args: &[&str], input: &[u8]) -> Run {
        Run::of(self.command(BINARY).args(args), input)
    }

    pub fn shell(&self, script: &str) -> Run {
        Run::of(self.command("sh").args(["-c", script]), b"")
    }

    /// The flags for the plan, schemas or log that lie here.
    pub fn evidence(&self) -> Vec<&'static str> {
        let flags = [["--plan", "plan.json"], ["--schemas", "schemas.json"], ["--log", "run.log"]];
        flags.into_iter().filter(|[_, file]| self.path(file).exists()).flatten().collect()
    }

    /// The first state of the JSON report.
    #[track_caller]
    pub fn report(&self, args: &[&str]) -> Value {
        let run = self.run(&[args, &["--format", "json"]].concat());
        assert!(run.code == 0 || run.code == 1, "{args:?}: {}", run.err);
        list(&run.json()["states"])[0].clone()
    }

    /// Whether plain `fix` finds nothing to change.
    #[track_caller]
    pub fn is_settled(&self) -> bool {
        field(&self.report(&["fix"]), "new_serial").is_null()
    }

    #[track_caller]
    pub fn findings(&self) -> Vec<Value> {
        list(&self.report(&[&["check"], &self.evidence()[..]].concat())["findings"]).to_vec()
    }

    /// Runs a repair from a JSON report, and returns the report of that.
    #[track_caller]
    pub fn apply(&self, repair: &Value) -> Value {
        self.report(&[vec!["fix"], strings(&repair["args"])].concat())
    }

    /// Each object as `ADDRESS[#] ID[ tainted][ <- DEPENDENCIES]`, sorted.
    pub fn objects(&self) -> Vec<String> {
        let bytes = self.read(STATE);
        let document = Document::decode(&bytes);
        let state = State::read(&document).unwrap();
        assert_eq!(state.damage, None);
        describe(&state)
    }
}

/// What `fix` would write over a state that has no other evidence.
pub fn proposal<'r>(revision: &'r Revision, request: &Request) -> anyhow::Result<Proposal<'r>> {
    let document = Document::decode(&revision.bytes);
    let state = State::read(&document).unwrap();
    let subject = Subject::new(&state, Dossier::NONE, false);
    let case = Case {
        revision,
        subject: &subject,
        findings: &rules::run(&subject),
        is_reported: &|_| true,
        snapshot: &|name| panic!("{name} was asked for"),
        unused_lineage: "unused",
    };
    propose(&case, request)
}

pub fn describe(state: &State<'_>) -> Vec<String> {
    let describe = |object| {
        let edges: Vec<_> =
            state.dependencies(object).iter().map(|edge| state.names[*edge].json.text()).collect();
        let edges = if edges.is_empty() { String::new() } else { format!(" <- {}", edges.join(" ")) };
        let (deposed, tainted) = (
            if state[object].is_current() { "" } else { "#" },
            if state[object].tainted { " tainted" } else { "" },
        );
        format!("{}{deposed} {}{tainted}{edges}", state.address(object), state.id(object).unwrap_or_default())
    };
    let mut objects: Vec<_> = state.object_ids().map(describe).collect();
    objects.sort();
    objects
}

/// A member that must be there. Indexing gives null for one that is not.
#[track_caller]
pub fn field<'v>(value: &'v Value, name: &str) -> &'v Value {
    value.get(name).unwrap_or_else(|| panic!("there is no `{name}` in {value}"))
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

pub fn strings(value: &Value) -> Vec<&str> {
    list(value).iter().map(|item| item.as_str().unwrap()).collect()
}

pub fn pretty(value: &Value) -> String {
    serde_json::to_string_pretty(value).unwrap() + "\n"
}

/// A finding as it stands in `expected.txt`.
pub fn line(finding: &Value) -> String {
    let text = |name: &str| field(finding, name).as_str();
    let key = text("deposed_key").map(|key| format!("#{key}")).unwrap_or_default();
    format!("{} {} {}{key}", text("severity").unwrap(), text("rule").unwrap(), text("address").unwrap_or("-"))
}

pub fn lines(findings: &[Value]) -> Vec<String> {
    findings.iter().map(line).collect()
}

pub fn v4(resources: impl IntoIterator<Item = Value>) -> Value {
    json!({"version": 4, "terraform_version": "1.9.5", "serial": 7, "lineage": "test", "outputs": {}, "resources": Vec::from_iter(resources)})
}

/// A v4 entry. Each instance is given by its fields, with `id` standing for the attributes.
pub fn resource(module: &str, name: &str, instances: Value) -> Value {
    let instances = list(&instances).iter().cloned().map(|mut instance| {
        let id = instance.as_object_mut().unwrap().remove("id");
        instance["schema_version"] = json!(0);
        instance["attributes"]["id"] = id.unwrap();
        instance
    });
    let (type_name, name) = name.split_once('.').unwrap();
    json!({"module": module, "mode": "managed", "type": type_name, "name": name, "provider": NULL_PROVIDER, "instances": Vec::from_iter(instances)})
}

/// A v4 entry in the root module with one instance, whose id is the resource's name.
pub fn single(name: &str) -> Value {
    resource("", name, json!([{"id": name.split_once('.').unwrap().1}]))
}

pub fn stamped(serial: u64, lineage: &str, resources: impl IntoIterator<Item = Value>) -> String {
    let mut state = v4(resources);
    (state["serial"], state["lineage"]) = (json!(serial), json!(lineage));
    pretty(&state)
}

/// What plain `fix` repairs by itself.
pub fn twins() -> Value {
    resource("", "t.twin", json!([{"id": "t-1"}, {"id": "t-1", "deposed": "0000000a"}]))
}

pub fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

/// A key, an id and the edges.
pub type V3Entry<'e> = (&'e str, &'e str, &'e [&'e str]);

/// A v3 state from each module's dotted path below the root, and its entries.
pub fn v3(modules: &[(&str, &[V3Entry<'_>])]) -> Value {
    let modules = modules.iter().map(|(path, entries)| {
        let entry = |(key, id, edges): &(&str, &str, &[&str])| {
            let primary = json!({"id": id, "attributes": {"id": id}, "meta": {}, "tainted": false});
            let entry = json!({"type": key.split('.').next(), "depends_on": edges, "primary": primary, "deposed": [], "provider": "provider.null"});
            ((*key).to_owned(), entry)
        };
        let path: Vec<_> = ["root"].into_iter().chain(path.split('.').filter(|name| !name.is_empty())).collect();
        json!({"path": path, "outputs": {}, "resources": Value::Object(entries.iter().map(entry).collect()), "depends_on": []})
    });
    json!({"version": 3, "terraform_version": "0.11.14", "serial": 7, "lineage": "test", "modules": Vec::from_iter(modules)})
}

/// A v4 entry in the root module with one instance.
pub fn object(address: &str, id: &str) -> Value {
    resource("", address, json!([{"id": id}]))
}

impl Sandbox {
    /// Checks with this log, and gives each finding above a note as `RULE ADDRESS`, sorted.
    #[track_caller]
    pub fn told_by(&self, log: impl AsRef<[u8]>) -> Vec<String> {
        self.write("run.log", log);
        let findings = self.findings().into_iter().filter(|finding| finding["severity"] != "note");
        let mut told: Vec<_> = findings
            .map(|finding| {
                format!(
                    "{} {}",
                    finding["rule"].as_str().unwrap(),
                    finding["address"].as_str().unwrap_or("-")
                )
            })
            .collect();
        told.sort();
        told
    }
}
