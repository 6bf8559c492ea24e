//! Runs a program in a process group of its own, so that all that it starts ends with it.

use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};

use super::interrupt::{self, Deferral};
use crate::state::MAX_SIZE;

const POLL: Duration = Duration::from_millis(2);

/// How long what a program left running may go on writing to its streams.
const LINGER: Duration = Duration::from_secs(1);

/// How often a watcher is called.
const PULSE: Duration = Duration::from_secs(10);

/// Gets the time that has passed, and standard output so far.
pub type Watcher<'w> = &'w (dyn Fn(Duration, &[u8]) + Sync);

pub struct Limits {
    pub timeout: Duration,
    /// How long it has to tidy up between the interrupt and the kill.
    pub grace: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    /// It was interrupted, and `killed` if it did not heed that.
    Stopped {
        by_user: bool,
        killed: bool,
    },
}

pub struct Finished {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub fn run(mut command: Command, input: &[u8], limits: &Limits, watch: Watcher<'_>) -> io::Result<Finished> {
    // The terminal's Ctrl-C does not reach another group, so it is passed on.
    let _deferral = Deferral::begin()?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut group = CommandWrap::from(command);
    #[cfg(unix)]
    group.wrap(process_wrap::std::ProcessGroup::leader());
    #[cfg(windows)]
    group.wrap(process_wrap::std::JobObject);
    let mut child = group.spawn()?;

    let (stdin, input) = (child.stdin().take(), input.to_vec());
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
    let streams = [Drain::of(child.stdout().take()), Drain::of(child.stderr().take())];
    let (start, mut due) = (Instant::now(), PULSE);
    let ending = supervise(&mut *child, limits, || {
        if start.elapsed() >= due {
            watch(due, &streams[0].read.lock().unwrap_or_else(PoisonError::into_inner));
            due += PULSE;
        }
    });
    wait_until(LINGER, || streams.iter().all(Drain::is_finished));
    // This fails if nothing is left to kill.
    let _ = child.start_kill();
    let _ = child.wait();
    let [stdout, stderr] = streams.map(Drain::take);
    Ok(Finished { ending: ending?, stdout, stderr })
}

fn supervise(
    child: &mut dyn ChildWrapper,
    limits: &Limits,
    mut meanwhile: impl FnMut(),
) -> io::Result<Ending> {
    let has_ended = |child: &mut dyn ChildWrapper| !matches!(child.try_wait(), Ok(None));
    wait_until(limits.timeout, || {
        meanwhile();
        has_ended(child) || interrupt::is_requested()
    });
    if let Some(status) = child.try_wait()? {
        return Ok(Ending::Exited(status));
    }
    #[cfg(unix)]
    child.signal(signal_hook::consts::SIGINT)?;
    let killed = !wait_until(limits.grace, || has_ended(child));
    Ok(Ending::Stopped { by_user: interrupt::is_requested(), killed })
}

/// Whether it became so in time.
fn wait_until(limit: Duration, mut is_so: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !is_so() {
        if start.elapsed() > limit {
            return false;
        }
        thread::sleep(POLL);
    }
    true
}

/// Reads a stream on a thread that is never joined, since a daemon may hold it open for good.
struct Drain {
    read: Arc<Mutex<Vec<u8>>>,
    thread: JoinHandle<()>,
}

impl Drain {
    fn of(stream: Option<impl Read + Send + 'static>) -> Self {
        let read = Arc::<Mutex<Vec<u8>>>::default();
        let sink = read.clone();
        let thread = thread::spawn(move || {
            // One byte over the limit makes the reader refuse it.
            let (Some(mut stream), mut chunk) =
                (stream.map(|stream| stream.take(MAX_SIZE + 1)), [0; 1 << 16])
            else {
                return;
            };
            loop {
                match stream.read(&mut chunk) {
                    Ok(length @ 1..) => {
                        sink.lock().unwrap_or_else(PoisonError::into_inner).extend(&chunk[..length])
                    }
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Ok(0) | Err(_) => return,
                }
            }
        });
        Self { read, thread }
    }

    fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }

    fn take(self) -> Vec<u8> {
        std::mem::take(&mut self.read.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
