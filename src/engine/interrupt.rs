//! Holds back Ctrl-C while an engine runs or a lock is held, so that neither is left behind.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use signal_hook::consts::signal;
use signal_hook::flag;

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static ENDS_PROCESS: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// How many deferrals exist; None until the handlers are installed.
static DEFERRALS: Mutex<Option<usize>> = Mutex::new(None);

/// While one exists, a signal only sets a flag, which [`is_requested`] reads.
pub struct Deferral(());

impl Deferral {
    pub fn begin() -> io::Result<Self> {
        let mut deferrals = DEFERRALS.lock().unwrap_or_else(PoisonError::into_inner);
        if deferrals.is_none() {
            install()?;
        }
        *deferrals.get_or_insert(0) += 1;
        ENDS_PROCESS.store(false, Ordering::SeqCst);
        Ok(Self(()))
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        let mut deferrals = DEFERRALS.lock().unwrap_or_else(PoisonError::into_inner);
        *deferrals = deferrals.map(|count| count - 1);
        ENDS_PROCESS.store(*deferrals == Some(0), Ordering::SeqCst);
    }
}

fn install() -> io::Result<()> {
    #[cfg(unix)]
    let signals = [signal::SIGINT, signal::SIGTERM, signal::SIGHUP];
    #[cfg(not(unix))]
    let signals = [signal::SIGINT, signal::SIGTERM];
    for signal in signals {
        flag::register_conditional_default(signal, ENDS_PROCESS.clone())?;
        flag::register(signal, REQUESTED.clone())?;
    }
    // With a handler, a file size limit fails the write instead of killing the process.
    #[cfg(unix)]
    flag::register(signal::SIGXFSZ, Arc::default())?;
    Ok(())
}

pub fn is_requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

/// Lets engines run again, until the next signal.
pub fn dismiss() {
    REQUESTED.store(false, Ordering::SeqCst);
}
