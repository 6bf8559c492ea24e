//! Direct access that gives way to the engine where it finds no way in.

use std::sync::OnceLock;

use anyhow::{Result, anyhow};

use super::pulled::Pulled;
use super::s3::{Bucket, Failure};
use super::{Archive, Backend, Locked, WriteError};
use crate::buffer::Buffer;
use crate::evidence::Revision;
use crate::parallel::Budget;

/// Far more states are read at once than a machine can run engines.
static ENGINES: Budget = Budget::new(4);

pub struct DirectOrPulled {
    direct: Bucket,
    /// Gets the reason.
    through_engine: Box<dyn Fn(String) -> Result<Pulled> + Send + Sync>,
    pulled: OnceLock<Pulled>,
}

impl DirectOrPulled {
    pub fn new(
        direct: Bucket,
        through_engine: impl Fn(String) -> Result<Pulled> + Send + Sync + 'static,
    ) -> Self {
        Self { direct, through_engine: Box::new(through_engine), pulled: OnceLock::new() }
    }

    fn chosen(&self) -> &dyn Backend {
        self.pulled.get().map_or(&self.direct, |pulled| pulled)
    }
}

impl Backend for DirectOrPulled {
    fn read(&self) -> Result<Revision> {
        match self.chosen().read() {
            Err(error) if error.downcast_ref().is_some_and(Failure::is_about_access) => {
                let _turn = ENGINES.take(1);
                let pulled = (self.through_engine)(format!("direct access failed ({error:#})"));
                let revision = pulled.and_then(|pulled| self.pulled.get_or_init(|| pulled).read());
                revision.map_err(|other| anyhow!("{error:#}. The engine got no further: {other:#}"))
            }
            result => result,
        }
    }

    fn lock(&self) -> Result<Box<dyn Locked + '_>, WriteError> {
        self.chosen().lock()
    }

    fn archive(&self) -> Option<&dyn Archive> {
        self.chosen().archive()
    }

    fn unseal(&self, bytes: Buffer) -> Result<Buffer> {
        self.chosen().unseal(bytes)
    }

    fn seal(&self, bytes: &[u8]) -> Result<Option<Buffer>> {
        self.chosen().seal(bytes)
    }
}
