//! Fails `commit` at each of its steps, over a backend in memory.

use std::sync::Mutex;

use anyhow::{Result, anyhow};
use tfdoctor::buffer::Buffer;
use tfdoctor::commit::{Outcome, Receipt, commit};
use tfdoctor::edit::Request;
use tfdoctor::evidence::{Holder, Revision};
use tfdoctor::store::{Backend, Backups, Locked, WriteError};

use crate::support::{pretty, proposal, twins, v4};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    Seal,
    Lock,
    Compare,
    WriteBeforeLock,
    Backup,
    PutRefused,
    PutFails,
    PutLandsAndFails,
    PutUnanswered,
    PutLandsUnanswered,
    PutIsDropped,
    WriteAfterPut,
    Verify,
    Unlock,
}

struct Memory {
    fault: Fault,
    stored: Mutex<Vec<u8>>,
    backup: Mutex<Option<Vec<u8>>>,
    calls: Mutex<Vec<&'static str>>,
}

struct Guard<'m>(&'m Memory);

const FOREIGN: &[u8] = b"another run's state";

impl Memory {
    fn call(&self, name: &'static str, fails_on: Fault) -> Result<()> {
        self.calls.lock().unwrap().push(name);
        if self.fault == fails_on { Err(anyhow!("{name} failed")) } else { Ok(()) }
    }

    fn store(&self, bytes: &[u8]) {
        *self.stored.lock().unwrap() = bytes.to_vec();
    }
}

impl Backend for Memory {
    fn read(&self) -> Result<Revision> {
        Ok(Revision::of(self.stored.lock().unwrap().clone()))
    }

    fn seal(&self, _: &[u8]) -> Result<Option<Buffer>> {
        self.call("seal", Fault::Seal).map(|()| None)
    }

    fn lock(&self) -> Result<Box<dyn Locked + '_>, WriteError> {
        let holder = Holder {
            description: "by another run".to_owned(),
            id: None,
            is_apply: true,
            ends_with_process: true,
            ends_with_session: false,
        };
        self.call("lock", Fault::Lock).map_err(|_| WriteError::Locked(holder))?;
        if self.fault == Fault::WriteBeforeLock {
            self.store(FOREIGN);
        }
        Ok(Box::new(Guard(self)))
    }
}

impl Locked for Guard<'_> {
    fn read(&mut self) -> Result<Revision> {
        let has_put = self.0.calls.lock().unwrap().contains(&"put");
        if has_put {
            self.0.call("verify", Fault::Verify)?
        } else {
            self.0.call("compare", Fault::Compare)?
        }
        self.0.read()
    }

    fn put(&mut self, _: &Revision, new: &[u8]) -> Result<Vec<String>, WriteError> {
        self.0.call("put", Fault::PutRefused).map_err(WriteError::Refused)?;
        match self.0.fault {
            Fault::PutFails | Fault::PutUnanswered | Fault::PutIsDropped => {}
            Fault::WriteAfterPut => self.0.store(FOREIGN),
            _ => self.0.store(new),
        }
        match self.0.fault {
            Fault::PutFails | Fault::PutLandsAndFails => Err(WriteError::Failed(anyhow!("put failed"))),
            Fault::PutUnanswered | Fault::PutLandsUnanswered => {
                Err(WriteError::Unanswered(anyhow!("no answer")))
            }
            _ => Ok(Vec::new()),
        }
    }

    fn unlock(self: Box<Self>) -> Result<()> {
        self.0.call("unlock", Fault::Unlock)
    }
}

impl Backups for Memory {
    fn keep(&self, bytes: &[u8]) -> Result<String> {
        self.call("backup", Fault::Backup)?;
        *self.backup.lock().unwrap() = Some(bytes.to_vec());
        Ok("the backup".to_owned())
    }
}

#[test]
fn a_failure_at_any_step_gives_an_outcome_that_is_true() {
    const ALL: &str = "seal lock compare backup put verify unlock";
    let old = pretty(&v4([twins()])).into_bytes();
    let revision = Revision::of(old.clone());
    let proposal = proposal(&revision, &Request::default()).unwrap();
    let new = proposal.bytes().unwrap();
    for (fault, outcome, stored, calls) in [
        (Fault::None, "written", new, ALL),
        (Fault::Seal, "not written", &old, "seal"),
        (Fault::Lock, "not written", &old, "seal lock"),
        (Fault::Compare, "not written", &old, "seal lock compare unlock"),
        (Fault::WriteBeforeLock, "not written", FOREIGN, "seal lock compare unlock"),
        (Fault::Backup, "not written", &old, "seal lock compare backup unlock"),
        (Fault::PutRefused, "not written", &old, "seal lock compare backup put unlock"),
        (Fault::PutFails, "not written", &old, ALL),
        (Fault::PutLandsAndFails, "written", new, ALL),
        (Fault::PutUnanswered, "unknown", &old, ALL),
        (Fault::PutLandsUnanswered, "written", new, ALL),
        (Fault::PutIsDropped, "unknown", &old, ALL),
        (Fault::WriteAfterPut, "unknown", FOREIGN, ALL),
        (Fault::Verify, "unknown", new, ALL),
        (Fault::Unlock, "written", new, ALL),
    ] {
        let memory =
            Memory { fault, stored: old.clone().into(), backup: None.into(), calls: Vec::new().into() };
        let Receipt { outcome: reported, backup, remarks } = commit(&proposal, &memory, &memory);
        let reported = match reported {
            Outcome::Unchanged => "unchanged",
            Outcome::Written { .. } => "written",
            Outcome::NotWritten(_) => "not written",
            Outcome::Unknown(_) => "unknown",
        };
        assert_eq!((reported, &*memory.calls.lock().unwrap().join(" ")), (outcome, calls), "{fault:?}");
        assert_eq!(*memory.stored.lock().unwrap(), stored, "{fault:?}");
        let kept = calls.contains("put").then(|| old.clone());
        assert_eq!(
            (backup.is_some(), memory.backup.into_inner().unwrap()),
            (kept.is_some(), kept),
            "{fault:?}"
        );
        assert_eq!(remarks.contains(&"unlock failed".to_owned()), fault == Fault::Unlock, "{fault:?}");
    }
}
