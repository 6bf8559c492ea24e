//! Checks a remote state again after `fix` has written it, so that the report agrees with the next `check`.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;

use super::session::{Purpose, Session};
use crate::evidence::Need;
use crate::finding::{Basis, Finding};
use crate::{rules, store};

/// The findings of a proposal are computed from the history before the write. The write adds a version, which
/// can change them. Returns `predicted` with its findings about the history replaced by the current ones.
pub fn update_history_findings(
    session: &Session<'_>,
    source: &Path,
    predicted: &[Finding],
) -> Result<Vec<Finding>> {
    // A source remembers the versions that it has listed.
    let source = store::resolve(source, &session.access)?;
    let revision = source.backend.read()?;
    let mut findings =
        session.examine(&source, &revision, Purpose::Recheck, |examined| Ok(examined.findings)).1?;
    let reads_history = |finding: &Finding| {
        rules::named(finding.rule).is_ok_and(|rule| {
            rule.needs.iter().any(|need| matches!(need, Need::History | Need::Versions | Need::Storage))
        })
    };
    if session.options.live {
        findings.retain(reads_history);
        findings.extend(predicted.iter().filter(|finding| !reads_history(finding)).cloned());
    } else {
        findings.extend(predicted.iter().filter(|finding| finding.basis == Basis::Plan).cloned());
    }
    findings.sort_by_key(|finding| Reverse(finding.severity));
    Ok(findings)
}
