//! Times tfdoctor beside the engines and `jq`, and prints Markdown tables.
//!
//! `scripts/install-engines && cargo bench`; name `shapes`, `commands`, `growth`, `plans`, `remote`, `logs`,
//! `live`, `sizes`, `many` or `estate` after `--` to run only those tables.

#![allow(clippy::print_stdout)]

mod bucket;
mod estate;
mod generate;
mod growth;
mod live;
mod logs;
mod measure;
mod refactors;
mod remote;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use generate::{Shape, Spec};
use measure::Figures;
use refactors::{Change, Layout};

const TFDOCTOR: &str = env!("CARGO_BIN_EXE_tfdoctor");
const TYPICAL: Spec = Spec::new(Shape::Typical, 45_000);
const FAULTY: Spec = Spec::new(Shape::Faulty, 40_000);
const V3: Spec = Spec { v3: true, ..Spec::new(Shape::Typical, 36_000) };

struct Bench {
    scratch: tempfile::TempDir,
    terraform: String,
    jq: String,
    tools: PathBuf,
}

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if args.first().is_some_and(|first| first == measure::AS_PARENT) {
        return measure::as_parent(&args[1..]);
    }
    let tools = std::env::var_os("TFDOCTOR_ENGINES")
        .map_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("target/engines"), PathBuf::from);
    ensure!(tools.join("bin/jq").exists(), "run scripts/install-engines first");
    let tool =
        |name: &str| anyhow::Ok(std::path::absolute(tools.join("bin").join(name))?.display().to_string());
    // Not in the system's temporary directory, which may be memory, where a sync costs nothing.
    let bench = Bench {
        scratch: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?,
        terraform: tool("terraform-1.15")?,
        jq: tool("jq")?,
        tools: std::path::absolute(&tools)?,
    };
    for (name, table) in [
        ("shapes", shapes as fn(&Bench) -> Result<()>),
        ("commands", commands),
        ("growth", growth),
        ("plans", plans),
        ("remote", remote),
        ("logs", logs),
        ("live", live),
        ("sizes", sizes),
        ("many", many),
        ("estate", estate),
    ] {
        if args.is_empty() || args.iter().any(|arg| arg == name) {
            table(&bench)?;
            println!();
        }
    }
    Ok(())
}

fn time(figures: Figures) -> String {
    match figures.seconds {
        ..0.01 => format!("{:.1} ms", figures.seconds * 1e3),
        ..1.0 => format!("{:.0} ms", figures.seconds * 1e3),
        _ => format!("{:.1} s", figures.seconds),
    }
}

fn beside(other: Figures, ours: Figures) -> String {
    format!("{} ({:.1}×)", time(other), other.seconds / ours.seconds)
}

fn heading(columns: &[&str]) {
    println!("| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}

impl Bench {
    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn size(&self, name: &str) -> Result<f64> {
        Ok(self.path(name).metadata()?.len() as f64)
    }

    /// Writes `state.json`, and returns its size.
    fn generate(&self, spec: Spec) -> Result<f64> {
        spec.write(&self.path("state.json"))?;
        self.size("state.json")
    }

    fn run(&self, command: &[&str]) -> Result<Figures> {
        measure::median(self.scratch.path(), command, || Ok(()))
    }

    fn tfdoctor(&self, args: &str) -> Result<Figures> {
        self.run(&[TFDOCTOR].into_iter().chain(args.split(' ')).collect::<Vec<_>>())
    }

    fn state_list(&self) -> Result<Figures> {
        self.run(&[&self.terraform, "state", "list", "-state=state.json"])
    }

    /// Runs a command that changes `work/state.json`, on a fresh copy each time.
    fn on_copy(&self, command: &[&str]) -> Result<Figures> {
        measure::median(self.scratch.path(), command, || {
            let _ = std::fs::remove_dir_all(self.path("work"));
            std::fs::create_dir(self.path("work"))?;
            std::fs::copy(self.path("state.json"), self.path("work/state.json"))?;
            Ok(std::fs::File::options().write(true).open(self.path("work/state.json"))?.sync_all()?)
        })
    }

    /// Forgets objects that are spread evenly over the state.
    fn fix(&self, spec: Spec, edits: usize) -> Result<Figures> {
        let step = spec.objects / edits;
        let addresses: Vec<_> =
            spec.objects().skip(step / 2).step_by(step).take(edits).map(|(address, _)| address).collect();
        let edits = addresses.iter().flat_map(|address| ["--forget", address]);
        self.on_copy(&[TFDOCTOR, "fix", "work/state.json"].into_iter().chain(edits).collect::<Vec<_>>())
    }
}

fn shapes(bench: &Bench) -> Result<()> {
    heading(&[
        "State",
        "MB",
        "`check`",
        "`state list`",
        "`jq empty`",
        "`check` memory",
        "`fix`",
        "`fix` memory",
    ]);
    for (name, spec) in [
        ("typical", TYPICAL),
        ("typical, one line", Spec { one_line: true, objects: 75_000, ..TYPICAL }),
        ("typical v3", V3),
        ("typical v3, one line", Spec { one_line: true, objects: 80_000, ..V3 }),
        ("10,000 findings", FAULTY),
        ("10,000 findings, v3", Spec { v3: true, ..FAULTY }),
        ("dense", Spec::new(Shape::Dense, 11_000)),
        ("tiny", Spec::new(Shape::Tiny, 180_000)),
        ("wide", Spec::new(Shape::Wide, 50_000)),
        ("chain", Spec::new(Shape::Chain, 46_000)),
        ("blobs", Spec::new(Shape::Blobs, 1_700)),
        ("keyed, 40,000 notes", Spec::new(Shape::Keyed, 40_000)),
    ] {
        let size = bench.generate(spec)?;
        let (check, fix) = (bench.tfdoctor("check state.json")?, bench.fix(spec, 1)?);
        let (list, jq) = (
            beside(bench.state_list()?, check),
            beside(bench.run(&[&bench.jq, "empty", "state.json"])?, check),
        );
        let (check_memory, fix_memory) = (check.peak_bytes / size, fix.peak_bytes / size);
        println!(
            "| {name} | {:.0} | {} | {list} | {jq} | {check_memory:.2} | {} | {fix_memory:.2} |",
            size / 1e6,
            time(check),
            time(fix)
        );
    }
    Ok(())
}

fn commands(bench: &Bench) -> Result<()> {
    let mut rows = Vec::<(String, Vec<String>)>::new();
    for spec in [TYPICAL, V3, FAULTY] {
        let size = bench.generate(spec)?;
        let check = bench.tfdoctor("check state.json")?;
        let relative = |figures: Figures, bytes: f64| {
            format!("{} ({:.2})", time(figures), figures.seconds / bytes / (check.seconds / size))
        };
        let mut column = vec![("`check`".to_owned(), time(check))];
        let piped = bench.run(&["sh", "-c", &format!("cat state.json | '{TFDOCTOR}' check -")])?;
        column.push(("`check -`, from a pipe".to_owned(), relative(piped, size)));
        for format in ["json", "markdown", "github", "sarif", "junit"] {
            column.push((
                format!("`check --format {format}`"),
                relative(bench.tfdoctor(&format!("check state.json --format {format}"))?, size),
            ));
        }
        column.push(("`graph`".to_owned(), relative(bench.tfdoctor("graph state.json")?, size)));
        spec.write_plan(&bench.path("plan.json"))?;
        column.push((
            "`check --plan`".to_owned(),
            relative(bench.tfdoctor("check state.json --plan plan.json")?, size + bench.size("plan.json")?),
        ));

        let (one, thousand) = (bench.fix(spec, 1)?, bench.fix(spec, 1000)?);
        column.push((
            "`diff`, 1,000 differences".to_owned(),
            relative(bench.tfdoctor("diff state.json work/state.json")?, 2.0 * size),
        ));
        column.push(("`fix`, one edit".to_owned(), time(one)));
        column.push(("`fix`, 1,000 edits".to_owned(), beside(thousand, one)));
        let address = spec.objects().nth(spec.objects / 2).unwrap_or_default().0;
        let removal =
            bench.on_copy(&[&bench.terraform, "state", "rm", "-state=work/state.json", &address])?;
        column.push(("`terraform state rm`".to_owned(), beside(removal, one)));

        rows.resize(column.len(), Default::default());
        for (row, (name, cell)) in rows.iter_mut().zip(column) {
            row.0 = name;
            row.1.push(cell);
        }
    }
    heading(&["Command", "typical", "typical v3", "10,000 findings"]);
    rows.iter().for_each(|(name, cells)| println!("| {name} | {} |", cells.join(" | ")));
    Ok(())
}

fn growth(bench: &Bench) -> Result<()> {
    heading(&["Ten times as many", "Work", "CPU ms", "Then", "Factor"]);
    for shape in growth::shapes() {
        let time = |size| shape.time(size, TFDOCTOR, &bench.path("growth")).context(shape.name);
        for ((work, few), (_, many)) in time(growth::FEW)?.into_iter().zip(time(10 * growth::FEW)?) {
            println!(
                "| {} | {} | {:.0} | {:.0} | {:.1} |",
                shape.name,
                work.title(),
                few * 1e3,
                many * 1e3,
                many / few
            );
        }
    }
    Ok(())
}

fn plans(bench: &Bench) -> Result<()> {
    heading(&["20,000 objects", "No change", "New tags", "Renamed", "To `for_each`", "Shifted"]);
    for (name, layout) in [
        ("in 2,500 module instances", Layout::Modules),
        ("under one `count`", Layout::Counted),
        ("in as many resources", Layout::Resources),
        ("tiny, under one `count`", Layout::Tiny),
    ] {
        layout.write_state(&bench.path("state.json"))?;
        let check = |change| {
            layout.write_plan(change, &bench.path("plan.json"))?;
            bench.tfdoctor("check state.json --plan plan.json")
        };
        let harmless = check(Change::None)?;
        let cell = |change| match (layout, change) {
            (Layout::Resources, Change::Switch | Change::Shift) => Ok(String::new()),
            _ => check(change).map(|figures| beside(figures, harmless)),
        };
        let cells = [Change::Tags, Change::Rename, Change::Switch, Change::Shift].map(cell);
        println!(
            "| {name} | {} | {} |",
            time(harmless),
            cells.into_iter().collect::<Result<Vec<_>>>()?.join(" | ")
        );
    }
    Ok(())
}

fn remote(bench: &Bench) -> Result<()> {
    heading(&[
        "Objects",
        "The backend answers in",
        "`state pull`",
        "`show -json`",
        "`check --plan`, beside the slower",
    ]);
    for (objects, delay) in [(10, 0), (10, 500), (500, 0), (500, 500)] {
        let directory = bench.path(&format!("remote-{objects}-{delay}"));
        remote::prepare(&directory, &bench.terraform, &bench.tools.join("plugins"), objects, delay)?;
        let run = |command: &[&str]| measure::median(&directory, command, || Ok(()));
        let (pull, show) =
            (run(&[&bench.terraform, "state", "pull"])?, run(&[&bench.terraform, "show", "-json", "saved"])?);
        let check = run(&[TFDOCTOR, "check", "--plan", "saved", "--engine", &bench.terraform])?;
        let slower = if pull.seconds > show.seconds { pull } else { show };
        println!(
            "| {objects} | {delay} ms | {} | {} | {} ({:.2}×) |",
            time(pull),
            time(show),
            time(check),
            check.seconds / slower.seconds
        );
    }
    Ok(())
}

fn logs(bench: &Bench) -> Result<()> {
    std::fs::write(
        bench.path("state.json"),
        r#"{"version": 4, "serial": 1, "lineage": "l", "resources": []}"#,
    )?;
    heading(&["Log", "MB", "`check --log`", "`grep -c`", "Memory, MB"]);
    let grep = format!("LC_ALL=C grep -c -E '{}' run.log >count", logs::LINE_STARTS);
    let row = |name: &str, grep: Option<Figures>| {
        let check = bench.tfdoctor("check state.json --log run.log")?;
        let (size, memory) = (bench.size("run.log")? / 1e6, check.peak_bytes / 1e6);
        let grep = grep.map(|grep| beside(grep, check)).unwrap_or_default();
        println!("| {name} | {size:.1} | {} | {grep} | {memory:.0} |", time(check));
        anyhow::Ok(())
    };
    for bytes in [100_000_000, 1_000_000_000] {
        logs::write_trace(&bench.path("run.log"), bytes)?;
        row("a trace, 100 lost objects", Some(bench.run(&["sh", "-c", &grep])?))?;
    }
    for (objects, is_json) in [(10, false), (10_000, false), (100_000, false), (100_000, true)] {
        logs::write_killed(&bench.path("run.log"), objects, is_json)?;
        row(&format!("{objects} lost objects{}", if is_json { ", `-json`" } else { "" }), None)?;
    }
    Ok(())
}

fn sizes(bench: &Bench) -> Result<()> {
    heading(&["Objects", "MB", "`check`", "`state list`", "`check` memory, MB", "`fix`", "`fix` memory, MB"]);
    for objects in [10, 400, 4_500, 45_000, 450_000] {
        let spec = Spec { objects, ..TYPICAL };
        let size = bench.generate(spec)?;
        let (check, fix) = (bench.tfdoctor("check state.json")?, bench.fix(spec, 1)?);
        let (list, megabytes) =
            (beside(bench.state_list()?, check), [check, fix].map(|figures| figures.peak_bytes / 1e6));
        println!(
            "| {objects} | {:.2} | {} | {list} | {:.0} | {} | {:.0} |",
            size / 1e6,
            time(check),
            megabytes[0],
            time(fix),
            megabytes[1]
        );
    }
    Ok(())
}

fn many(bench: &Bench) -> Result<()> {
    for seed in 0..1000 {
        std::fs::create_dir_all(bench.path(&format!("many/{seed}")))?;
        Spec { seed, objects: 450, ..TYPICAL }
            .write(&bench.path(&format!("many/{seed}/terraform.tfstate")))?;
    }
    let check = bench.tfdoctor("check --recursive many")?;
    let each = format!(
        "for state in many/*/terraform.tfstate; do '{}' state list -state=$state || exit 2; done",
        bench.terraform
    );
    heading(&["States", "`check --recursive`", "A loop over `state list`", "Memory, MB"]);
    println!(
        "| 1,000 of 1 MB | {} | {} | {:.0} |",
        time(check),
        beside(bench.run(&["sh", "-c", &each])?, check),
        check.peak_bytes / 1e6
    );
    Ok(())
}

fn estate(bench: &Bench) -> Result<()> {
    let aws = bench.tools.join("envs/awscli/bin/aws").display().to_string();
    let estate::Estate { audit, requests, sync, pulls, drain } =
        estate::measure(&bench.path("estate"), TFDOCTOR, &bench.terraform, &aws)?;
    heading(&[
        "States",
        "`check --recursive`",
        "Requests",
        "Memory, MB",
        "`aws s3 sync`",
        "A loop over `state pull`",
        "The mock alone",
    ]);
    let (sync, pulls, memory) = (beside(sync, audit), beside(pulls, audit), audit.peak_bytes / 1e6);
    println!(
        "| 1,000 of 200 KB | {} | {requests} | {memory:.0} | {sync} | {pulls} | {} |",
        time(audit),
        time(drain)
    );
    Ok(())
}

fn live(bench: &Bench) -> Result<()> {
    heading(&["Engine", "Provider", "Suspects", "`plan`", "`check --live`"]);
    let tool = |name: &str| bench.tools.join("bin").join(name).display().to_string();
    for name in ["terraform-1.5", "terraform-1.15", "tofu"] {
        for (provider, suspects) in [("local", 1), ("local", 200), ("aws", 1), ("aws", 200)] {
            let moto = (provider == "aws").then(|| live::Moto::start(&tool("moto_server"))).transpose()?;
            let (stack, plugins) = match &moto {
                Some(moto) => (moto.users(), "plugins-aws"),
                None => (live::FILES.to_owned(), "plugins"),
            };
            let (engine, directory) = (tool(name), bench.path(&format!("{name}-{provider}-{suspects}")));
            live::prepare(&directory, &engine, &bench.tools.join(plugins), &stack, suspects)?;
            let run = |command: &[&str]| measure::median(&directory, command, || Ok(()));
            let (plan, check) =
                (run(&[&engine, "plan"])?, run(&[TFDOCTOR, "check", "--live", "--engine", &engine])?);
            println!("| {name} | {provider} | {suspects} | {} | {} |", time(plan), beside(check, plan));
        }
    }
    Ok(())
}
