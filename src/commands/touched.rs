//! Whether the edits for some incidents can bear on another.

use foldhash::HashSet;

use crate::address::{Address, InstanceAddress, ResourceAddress};
use crate::report::Incident;

#[derive(Default)]
pub struct Touched {
    instances: HashSet<InstanceAddress>,
    /// The blocks of all that is touched, and of those the ones that are touched as a whole.
    blocks: HashSet<ResourceAddress>,
    whole_blocks: HashSet<ResourceAddress>,
    is_everything: bool,
}

/// None stands for the whole state.
fn addresses<'i>(incident: &'i Incident<'_>) -> impl Iterator<Item = Option<&'i Address>> {
    let findings = incident.folded.iter().chain([&incident.lead]);
    findings.flat_map(|finding| finding.related.iter().map(Some).chain([finding.address.as_ref()]))
}

impl Touched {
    pub fn add(&mut self, incident: &Incident<'_>) {
        for address in addresses(incident) {
            let block = address.and_then(Address::resource).map(ResourceAddress::without_keys);
            self.blocks.extend(block.clone());
            match address {
                Some(Address::Instance(instance)) => _ = self.instances.insert(instance.clone()),
                Some(Address::Resource(_)) => self.whole_blocks.extend(block),
                Some(Address::Module(_)) | None => self.is_everything = true,
            }
        }
    }

    pub fn meets(&self, incident: &Incident<'_>) -> bool {
        self.is_everything
            || addresses(incident).any(|address| match address {
                Some(Address::Instance(instance)) => {
                    self.instances.contains(instance)
                        || self.whole_blocks.contains(&instance.resource.without_keys())
                }
                Some(Address::Resource(resource)) => self.blocks.contains(&resource.without_keys()),
                Some(Address::Module(_)) | None => !self.blocks.is_empty(),
            })
    }
}
