//! Runs the command that was typed. Those that take a few lines are here.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::deliver::{Exit, print};
use super::session::{Examined, Purpose, Session};
use super::{check, diff, fix, history};
use crate::cli::{Cli, Command, Graph};
use crate::report::picture::Picture;
use crate::report::reference;
use crate::{files, store, terminal};

pub fn run(cli: Cli) -> ExitCode {
    if cli.debug {
        terminal::start_debug_log();
    }
    let result = match cli.command {
        Command::Check(args) => check::run(&args),
        Command::Fix(args) => fix::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::History(args) => history::run(&args),
        Command::Graph(args) => graph(&args),
        Command::Explain { markdown: true, .. } => print(&reference::markdown()),
        Command::Explain { errors: true, .. } => print(&reference::recovery()),
        Command::Explain { topic: None, .. } => print(&reference::index()),
        Command::Explain { topic: Some(topic), .. } => reference::about(&topic).and_then(|text| print(&text)),
        Command::Completions { shell } => completions(shell),
        Command::Man { directory } => manual(directory.as_deref()),
    };
    let exit = result.unwrap_or_else(|error| {
        terminal::error(&format!("{error:#}"));
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

fn completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "tfdoctor", &mut script);
    print(&script)
}

fn manual(directory: Option<&Path>) -> Result<Exit> {
    let mut page = Vec::new();
    match directory {
        Some(directory) => std::fs::create_dir_all(directory)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), directory))?,
        None => clap_mangen::Man::new(Cli::command()).render(&mut page)?,
    }
    print(&page)
}

fn graph(args: &Graph) -> Result<Exit> {
    let session = Session::new(&args.examining, None, &args.source)?;
    let draw = || {
        let source = store::resolve(&args.source, &session.access)?;
        let revision = source.backend.read()?;
        let (_, picture) = session.examine(
            &source,
            &revision,
            Purpose::Check,
            |Examined { subject, mut findings, .. }| {
                findings.retain(session.settings.filter(&source.name, source.workspace.as_deref()));
                Ok(Picture::of(subject.state, &findings).render(args.format))
            },
        );
        picture
    };
    print(&draw().with_context(|| files::argument(&args.source))?)
}
