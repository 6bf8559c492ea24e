//! Standard output and standard error. A reader that has gone away is no error.

use std::io::{self, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use same_file::Handle;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::wording::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

impl Stream {
    /// Only a terminal gets colour, unless `NO_COLOR` or `CLICOLOR_FORCE` says otherwise.
    pub fn has_colour(self) -> bool {
        let choice = if self == Self::Output {
            AutoStream::choice(&io::stdout())
        } else {
            AutoStream::choice(&io::stderr())
        };
        choice != ColorChoice::Never
    }

    pub fn write(self, bytes: &[u8]) -> io::Result<()> {
        let result = match self {
            Self::Output => {
                AutoStream::always(io::stdout().lock()).write_all(bytes).and_then(|()| io::stdout().flush())
            }
            Self::Error => AutoStream::always(io::stderr().lock()).write_all(bytes),
        };
        result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
    }
}

/// Whether both streams go to one place, as in a terminal or after `2>&1`.
pub fn streams_are_one() -> bool {
    let are_one_file =
        || Handle::stdout().is_ok_and(|output| Handle::stderr().is_ok_and(|error| output == error));
    (io::stdout().is_terminal() && io::stderr().is_terminal()) || are_one_file()
}

fn say(level: &str, message: &str) {
    // There is nowhere left to report a failure to.
    let _ = Stream::Error.write(format!("{level}: {}\n", printable(message)).as_bytes());
}

pub fn progress(message: &str) {
    say("live", message);
}

pub fn warn(message: &str) {
    say("warning", message);
}

pub fn error(message: &str) {
    say("error", message);
}

/// Sends this crate's log to standard error. Other crates' is left out, since it may hold secrets.
pub fn start_debug_log() {
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).without_time();
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target("tfdoctor", Level::DEBUG))
        .init();
}
