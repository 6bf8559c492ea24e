//! The holder of a lock, as an engine's error describes it.

use crate::evidence::Holder;
use crate::pattern::pattern;

/// `error` is on one line. Returns `None` if it describes no lock.
///
/// Not every backend puts the holder under "Lock Info". `pg`, HCP Terraform and older `http` clients put the
/// rejected run there, whose user and id must not be reported as the lock's.
pub fn holder_in(error: &str, conceal: impl Fn(&str) -> String) -> Option<Holder> {
    let get_field = |pattern: &regex::Regex| pattern.captures(error).map(|found| found.extract::<1>().1[0]);
    let unknown_holder = |id: Option<&str>| Holder {
        description: format!("by another run{}", id.map(|id| format!(" (lock ID {id})")).unwrap_or_default()),
        id: id.map(str::to_owned),
        is_apply: false,
        ends_with_process: false,
        ends_with_session: false,
    };
    if pattern!(r"Workspace is already locked: |lready locked for workspace creation").is_match(error) {
        return Some(Holder { ends_with_session: true, ..unknown_holder(None) });
    }
    let info_id = get_field(pattern!(r"Lock Info: ID: (\w[\w./:-]*) Path:"));
    let message_id =
        get_field(pattern!(r#"already locked: ID=(\w[\w./:-]*)(?: |$)|\(lock ID: "(\w[\w./-]*)"\)"#));
    // A lock that was read from storage has its path. The rejected run has not yet set its own.
    let is_stored_info = pattern!(
        r"Lock Info: ID: \S+ Path: \S.* Operation: |locked by another \w+ client|releasing the state lock"
    );
    let id = match (message_id, info_id) {
        (Some(id), _) if info_id != Some(id) => return Some(unknown_holder(Some(id))),
        (None, Some(_)) if !is_stored_info.is_match(error) => return Some(unknown_holder(None)),
        _ => info_id?,
    };

    let who = get_field(pattern!(r"Who: (\w[\w.\\@ -]*?) Version:"));
    // GitLab gives the holder's user name, without a host, together with the rejected run's operation.
    let is_gitlab = message_id.is_some() && who.is_none_or(|who| !who.contains('@'));
    let operation = get_field(pattern!(r"Operation: OperationType([A-Za-z]+) ")).filter(|_| !is_gitlab);
    let since = get_field(pattern!(r"Created: ([0-9-]{10} [0-9:]{8})\S* \+0000"));
    let description = format!(
        "{}{}({}lock ID {id})",
        who.map(|who| format!("by {} ", conceal(who))).unwrap_or_default(),
        since.map(|since| format!("since {since} UTC ")).unwrap_or_default(),
        operation.map(|operation| format!("{}, ", operation.to_lowercase())).unwrap_or_default(),
    );
    let is_on_file = ["resource temporarily unavailable", "another process has locked"];
    Some(Holder {
        description,
        is_apply: operation == Some("Apply"),
        ends_with_process: is_on_file.iter().any(|sign| error.contains(sign)),
        ..unknown_holder(Some(id))
    })
}
