//! The engines' lock on a local file.

use std::fs::File;
use std::io;

/// Engines use `fcntl`, which the `flock` behind `File::try_lock` does not exclude.
#[cfg(unix)]
mod platform {
    use nix::errno::Errno;
    use nix::fcntl::{FcntlArg, fcntl};
    use nix::libc;

    use super::{File, io};

    const WHOLE_FILE: libc::flock = libc::flock {
        l_type: libc::F_WRLCK as libc::c_short,
        l_whence: libc::SEEK_SET as libc::c_short,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };

    pub fn try_lock(file: &File) -> io::Result<bool> {
        // The older kind of lock is lost when the process closes any descriptor of the file.
        #[cfg(target_os = "linux")]
        let request = FcntlArg::F_OFD_SETLK(&WHOLE_FILE);
        #[cfg(not(target_os = "linux"))]
        let request = FcntlArg::F_SETLK(&WHOLE_FILE);
        match fcntl(file, request) {
            Ok(_) => Ok(true),
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    pub fn is_locked(file: &File) -> bool {
        let mut lock = WHOLE_FILE;
        fcntl(file, FcntlArg::F_GETLK(&mut lock)).is_ok() && lock.l_type != libc::F_UNLCK as libc::c_short
    }
}

/// Both the engines and the standard library use `LockFileEx`.
#[cfg(not(unix))]
mod platform {
    use std::fs::TryLockError;

    use super::{File, io};

    pub fn try_lock(file: &File) -> io::Result<bool> {
        match file.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn is_locked(file: &File) -> bool {
        let attempt = file.try_lock_shared();
        // Held any longer, it would make an engine that starts now fail.
        let _ = file.unlock();
        matches!(attempt, Err(TryLockError::WouldBlock))
    }
}

pub use platform::{is_locked, try_lock};
