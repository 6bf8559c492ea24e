//! Without colour, nothing marks the end of an error, and a failed provisioner's error ends with its
//! output, which may look like anything. But that output was also logged as it came, behind its address.
//! The error ends where that text ends.

use foldhash::HashMap;

use super::diagnostic::squeezed;
use crate::address::InstanceAddress;

/// Engines repeat the last 8 KiB, with the blank lines that they did not log.
const REMEMBERED: usize = 7 << 10;

const OUTPUT_FOLLOWS: &str = ". Output:";

/// The ends of the outputs of the provisioners that have not finished.
#[derive(Default)]
pub struct Outputs(HashMap<InstanceAddress, String>);

/// An error that is in the middle of repeating an output.
pub struct Echo {
    endings: Vec<String>,
    seen: String,
}

fn keep_end(text: &mut String, length: usize) {
    text.drain(..text.ceil_char_boundary(text.len().saturating_sub(length)));
}

impl Outputs {
    pub fn add(&mut self, address: InstanceAddress, line: &str) {
        let output = self.0.entry(address).or_default();
        if line.starts_with("Executing: [") && output.is_empty() {
            *output = OUTPUT_FOLLOWS.to_owned();
        } else {
            output.extend([line, "\n"]);
            keep_end(output, REMEMBERED);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn forget(&mut self, address: &InstanceAddress) {
        self.0.remove(address);
    }

    /// Terraform 0.12 does not say whose provisioner failed.
    pub fn echo(&self, address: Option<&InstanceAddress>) -> Echo {
        let endings = match address {
            Some(address) => Vec::from_iter(self.0.get(address)),
            None => self.0.values().collect(),
        };
        let endings = endings.into_iter().map(|output| squeezed(output)).filter(|ending| !ending.is_empty());
        Echo { endings: endings.collect(), seen: String::new() }
    }
}

impl Echo {
    /// Whether the error ends with this line.
    pub fn ends_with(&mut self, line: &str) -> bool {
        self.seen += &squeezed(line);
        keep_end(&mut self.seen, REMEMBERED);
        self.endings.iter().any(|ending| self.seen.ends_with(ending))
    }
}
