//! The gate on generated changes. `REFACTOR_SEED` starts another series, and `REFACTOR_KEEP` names a
//! directory for copies of the cases that fail.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde_json::Value;

use crate::engine::{CURRENT, Project, tool};
use crate::stacks::Stack;
use crate::support::{STATE, list};

const STACKS: u64 = 40;
const CHANGES_OF_EACH_KIND: u64 = 5;
const MOST_STEPS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Passed,
    CuredInOneStep,
    CuredInMoreSteps,
    /// The gate stays shut, and the report leaves the rest to a person.
    LeftToAPerson,
    FalseAlarm,
    SlippedThrough,
    WrongPair,
    EngineRefusedTheCure,
}

/// A working directory with one applied stack, which each case starts from.
struct Bench {
    project: Project,
    stack: Stack,
    state: Vec<u8>,
    /// By the id of each object.
    meanings: BTreeMap<String, String>,
}

impl Bench {
    fn new(seed: u64) -> Self {
        let project = Project::with_configuration(CURRENT[seed as usize % 2], "");
        let mut bench =
            Self { project, stack: Stack::new(seed), state: Vec::new(), meanings: BTreeMap::new() };
        bench.configure(&bench.stack);
        bench.project.tf("apply -auto-approve").exits(0);
        let by_address = bench.stack.meanings();
        let plan = bench.plan().unwrap();
        bench.meanings = changes(&plan)
            .map(|(address, id, _)| (id.unwrap().to_owned(), by_address[address].clone()))
            .collect();
        bench.state = bench.project.read(STATE);
        bench
    }

    fn configure(&self, stack: &Stack) {
        stack.files().iter().for_each(|(name, text)| self.project.write(name, text));
        self.project.write("moved.tf", "");
        self.project.tf(&format!("init -plugin-dir={}", tool("plugins"))).exits(0);
    }

    fn plan(&self) -> Option<Value> {
        (self.project.tf("plan -refresh=false -out=saved.plan").code == 0).then(|| {
            let shown = self.project.tf("show -json saved.plan").exits(0);
            self.project.write("plan.json", &shown.out);
            shown.json()
        })
    }

    fn errors(&self) -> Vec<Value> {
        let report = self.project.report(&["check", "--plan", "plan.json"]);
        list(&report["findings"]).iter().filter(|finding| finding["severity"] == "error").cloned().collect()
    }

    /// Whether a plan destroys an object that the configuration still means to have.
    fn loses_something(&self, plan: &Value, stack: &Stack) -> bool {
        let wanted: BTreeSet<_> = stack.meanings().into_values().collect();
        changes(plan)
            .any(|(_, id, deletes)| deletes && id.is_some_and(|id| wanted.contains(&self.meanings[id])))
    }

    /// Takes each recommended step, as blocks or as edits. False if there is none to take.
    fn cure(&self, errors: &[Value], prefers_edits: bool) -> bool {
        let mut edits = Vec::new();
        let mut blocks = self.project.text("moved.tf");
        let before = blocks.len();
        for error in errors {
            let edit = list(&error["repairs"]).iter().find(|repair| repair["recommended"] == true);
            match (error["blocks"].as_str().filter(|_| !prefers_edits || edit.is_none()), edit) {
                (Some(more), _) => blocks += more,
                (None, edit) => edits.extend(edit.map(|edit| edit["command"].as_str().unwrap())),
            }
        }
        edits.iter().for_each(|edit| _ = self.project.shell(edit).says("Repaired."));
        self.project.write("moved.tf", &blocks);
        blocks.len() > before || !edits.is_empty()
    }

    fn judge_refactor(&self, stack: &Stack, mut plan: Value, prefers_edits: bool) -> Verdict {
        let meanings = stack.meanings();
        let first: BTreeSet<_> = changes(&plan)
            .filter_map(|(address, id, _)| Some((address.to_owned(), id?.to_owned())))
            .collect();
        for step in 0..=MOST_STEPS {
            let is_misplaced = |(address, id, _): (&str, Option<&str>, bool)| {
                let was_moved = |id: &&str| !first.contains(&(address.to_owned(), (*id).to_owned()));
                id.filter(was_moved)
                    .zip(meanings.get(address))
                    .is_some_and(|(id, meaning)| self.meanings[id] != *meaning)
            };
            if changes(&plan).any(is_misplaced) {
                return Verdict::WrongPair;
            }
            let errors = self.errors();
            match (errors.is_empty(), step) {
                (true, _) if self.loses_something(&plan, stack) => return Verdict::SlippedThrough,
                (true, 1) => return Verdict::CuredInOneStep,
                (true, _) => return Verdict::CuredInMoreSteps,
                (false, _) if !self.cure(&errors, prefers_edits) => break,
                (false, _) => {}
            }
            let Some(next) = self.plan() else { return Verdict::EngineRefusedTheCure };
            plan = next;
        }
        Verdict::LeftToAPerson
    }

    fn run(&self, seed: u64, is_refactor: bool) -> (Verdict, String) {
        let mut stack = self.stack.reseeded(seed);
        self.project.write(STATE, &self.state);
        let mut what = vec![if is_refactor { stack.refactor() } else { stack.evolve(true) }];
        // A fifth of the refactors come with a second one, and a fifth with another change.
        what.extend(match seed % 5 {
            0 if is_refactor => Some(stack.refactor()),
            1 if is_refactor => Some(stack.evolve(false)),
            _ => None,
        });
        self.configure(&stack);
        let plan = self.plan().unwrap();
        let verdict = match (is_refactor, self.loses_something(&plan, &stack)) {
            // Engines make some moves by themselves.
            (true, false) => return self.run(seed + 1_000_003, true),
            (true, true) => self.judge_refactor(&stack, plan, seed % 2 == 1),
            (false, _) if self.errors().is_empty() => Verdict::Passed,
            (false, _) => Verdict::FalseAlarm,
        };
        if let Some(directory) =
            std::env::var("REFACTOR_KEEP").ok().filter(|_| verdict > Verdict::CuredInOneStep)
        {
            self.project.write("first.tfstate", &self.state);
            self.project.shell(&format!("mkdir -p '{directory}' && cp -a . '{directory}/{seed}'")).exits(0);
        }
        (verdict, format!("seed {seed} on {:?}: {}", self.project.engine, what.join(", and ")))
    }
}

/// Each change's address, the id of the object that is there, and whether that is destroyed.
fn changes(plan: &Value) -> impl Iterator<Item = (&str, Option<&str>, bool)> {
    list(&plan["resource_changes"]).iter().map(|change| {
        let deletes = list(&change["change"]["actions"]).iter().any(|action| action == "delete");
        (change["address"].as_str().unwrap(), change["change"]["before"]["id"].as_str(), deletes)
    })
}

#[test]
#[ignore = "needs the engines"]
#[allow(clippy::print_stdout)]
fn no_refactor_passes_no_cure_is_wrong_and_no_harmless_change_fails() {
    let first = std::env::var("REFACTOR_SEED").map_or(0, |seed| seed.parse().unwrap());
    let cases = (first..first + STACKS).into_par_iter().flat_map_iter(|seed| {
        let bench = Bench::new(seed);
        (0..2 * CHANGES_OF_EACH_KIND)
            .map(move |case| bench.run(seed * 100 + case, case < CHANGES_OF_EACH_KIND))
    });
    let mut by_verdict = BTreeMap::<_, Vec<_>>::new();
    for (verdict, what) in cases.collect::<Vec<_>>() {
        by_verdict.entry(verdict).or_default().push(what);
    }
    for (verdict, cases) in &by_verdict {
        println!("{verdict:?}: {}", cases.len());
        cases.iter().filter(|_| *verdict > Verdict::CuredInOneStep).for_each(|what| println!("  {what}"));
    }
    assert_eq!(by_verdict.range(Verdict::FalseAlarm..).count(), 0);
    assert!(by_verdict[&Verdict::CuredInOneStep].len() >= 180);
}
