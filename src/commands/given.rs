//! The evidence that a flag names.

use std::path::Path;

use anyhow::{Result, bail};

use crate::evidence::Evidence;

/// None without the flag, and otherwise what it names, or why that could not be read.
pub struct Given<T>(pub Option<Result<T, String>>);

impl<T> Given<T> {
    pub fn read(flag: &str, path: Option<&Path>, read: impl FnOnce(&Path) -> Result<T>) -> Self {
        Self(path.map(|path| read(path).map_err(|error| format!("{flag} {}: {error:#}", path.display()))))
    }

    pub fn evidence(&self) -> Evidence<'_, T> {
        match &self.0 {
            None => Evidence::Absent,
            Some(Ok(known)) => Evidence::Known(known),
            Some(Err(reason)) => Evidence::Unreadable(reason),
        }
    }

    pub fn ensure_readable(&self) -> Result<()> {
        if let Some(Err(reason)) = &self.0 { bail!("{reason}") } else { Ok(()) }
    }
}
