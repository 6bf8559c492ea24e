//! Times whole processes, and takes their peak memory.

use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// Makes this program run one command and print its figures. Peak memory is known only for all of
/// a process's children together, so each command needs a parent of its own.
pub const AS_PARENT: &str = "--measure";

/// Before a command, with a text: it is run in a terminal, into which that is typed.
pub const TYPING: &str = "--typing";

const OFFLINE: [(&str, &str); 2] = [("CHECKPOINT_DISABLE", "1"), ("AWS_EC2_METADATA_DISABLED", "true")];

#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Figures {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_bytes: f64,
}

#[allow(clippy::print_stdout)]
pub fn as_parent(command: &[String]) -> Result<()> {
    let start = Instant::now();
    let status = match command {
        [flag, typed, command @ ..] if flag == TYPING => in_terminal(command, typed),
        _ => Command::new(&command[0]).args(&command[1..]).stdout(Stdio::null()).status().map_err(Into::into),
    };
    let status = status.with_context(|| command[0].clone())?;
    let seconds = start.elapsed().as_secs_f64();
    let found_something = status.code() == Some(1) && command.iter().any(|word| word.contains("tfdoctor"));
    ensure!(status.success() || found_something, "{} failed", command[0]);
    let (cpu_seconds, peak_bytes) = usage()?;
    println!("{}", serde_json::to_string(&Figures { seconds, cpu_seconds, peak_bytes })?);
    Ok(())
}

#[cfg(unix)]
fn in_terminal(command: &[String], typed: &str) -> Result<ExitStatus> {
    use std::io::Write;
    let terminal = nix::pty::openpty(None, None)?;
    let mut screen = std::fs::File::from(terminal.master);
    let (mut keyboard, typed) = (screen.try_clone()?, typed.to_owned());
    std::thread::spawn(move || keyboard.write_all(typed.as_bytes()));
    std::thread::spawn(move || std::io::copy(&mut screen, &mut std::io::sink()));
    let mut child = Command::new(&command[0]);
    child.args(&command[1..]).stdin(terminal.slave.try_clone()?).stderr(terminal.slave);
    Ok(child.stdout(Stdio::null()).status()?)
}

#[cfg(not(unix))]
fn in_terminal(_: &[String], _: &str) -> Result<ExitStatus> {
    anyhow::bail!("the benchmark needs a Unix")
}

/// The CPU seconds and the peak memory of the children.
#[cfg(unix)]
fn usage() -> Result<(f64, f64)> {
    use nix::sys::time::TimeValLike;
    let usage = nix::sys::resource::getrusage(nix::sys::resource::UsageWho::RUSAGE_CHILDREN)?;
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    Ok((
        (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6,
        usage.max_rss() as f64 * unit,
    ))
}

#[cfg(not(unix))]
fn usage() -> Result<(f64, f64)> {
    anyhow::bail!("the benchmark needs a Unix")
}

/// Runs an engine to set something up.
pub fn engine_in(directory: &Path, engine: &str, args: &[&str]) -> Result<()> {
    let output = Command::new(engine).args(args).current_dir(directory).envs(OFFLINE).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

pub fn median(directory: &Path, command: &[&str], prepare: impl FnMut() -> Result<()>) -> Result<Figures> {
    let mut runs = runs(directory, command, prepare)?;
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(runs[(runs.len() - 1) / 2])
}

/// Other work on the host only ever adds to this.
pub fn least_cpu_seconds(directory: &Path, command: &[&str]) -> Result<f64> {
    Ok(runs(directory, command, || Ok(()))?.iter().map(|run| run.cpu_seconds).fold(f64::INFINITY, f64::min))
}

/// Up to nine runs, and fewer of a slow command. `prepare` is not timed.
fn runs(directory: &Path, command: &[&str], mut prepare: impl FnMut() -> Result<()>) -> Result<Vec<Figures>> {
    let mut runs: Vec<Figures> = Vec::new();
    while runs.len() < 9
        && runs.iter().map(|run| run.seconds).sum::<f64>() < if runs.len() < 3 { 20.0 } else { 6.0 }
    {
        prepare()?;
        let mut parent = Command::new(std::env::current_exe()?);
        let output = parent.arg(AS_PARENT).args(command).current_dir(directory).envs(OFFLINE).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        runs.push(serde_json::from_slice(&output.stdout)?);
    }
    Ok(runs)
}
