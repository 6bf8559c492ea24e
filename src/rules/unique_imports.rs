//! Leaves one import for each address: Terraform rejects a second with "Duplicate import configuration".

use foldhash::HashSet;

use crate::finding::{Action, Claim, Finding, Remedy, Standing};

const SUPERSEDED: &str = "An address takes one import, and another finding has it. Follow that one first. Then, if this is \
    a different remote object and nothing uses it, delete it by hand.";

fn get_import_target(action: &Action) -> Option<String> {
    match action {
        Action::Blocks(blocks) if let Claim::Imports { to, .. } = &blocks.claim => Some(to.to_string()),
        Action::Engine(args) if args[0] == "import" => args.get(1).cloned(),
        _ => None,
    }
}

/// Keeps the first import of each address that is not yet in `imported_addresses`, and adds that address.
pub fn remove_duplicate_imports(findings: &mut [Finding], imported_addresses: &mut HashSet<String>) {
    for finding in findings {
        let Some(target) = finding.remedies.iter().find_map(|remedy| get_import_target(&remedy.action))
        else {
            continue;
        };
        if !imported_addresses.insert(target) {
            finding.remedies = vec![Remedy {
                summary: SUPERSEDED.into(),
                standing: Standing::Later,
                action: Action::ByHand,
            }];
        }
    }
}
