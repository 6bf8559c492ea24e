//! What a service's answer says of an object. Rules about reads and deletes share these.

use crate::evidence::log::Diagnostic;
use crate::pattern::pattern;
use crate::rules::Symptom;

pub const GONE: Symptom = Symptom::common(
    &[
        "not found",
        "NoSuchEntity",
        "NoSuchBucket",
        "NoSuchKey",
        "NonExistent",
        "does not exist",
        "could not find the requested resource",
        "couldn't find resource",
        "StatusCode: 404",
        "StatusCode=404",
        "Error 404",
        "unexpected status 404",
    ],
    "The printed `--forget` or `--forget-deposed`, once you know that the object is gone",
);

pub const UNREACHABLE: Symptom = Symptom::common(
    &[
        "connection refused",
        "actively refused",
        "no such host",
        "i/o timeout",
        "cluster unreachable",
        "no route to host",
        "network is unreachable",
        "connection reset",
        "TLS handshake timeout",
        "x509:",
        "no client config",
        "no configuration has been provided",
        "StatusCode: 503",
        "Throttling",
        "Too Many Requests",
    ],
    "Restore the connection. If a cluster is gone, the printed `--forget` for all that lived in it",
);

pub const FORBIDDEN: Symptom = Symptom::common(
    &[
        "AccessDenied",
        "Forbidden",
        "Unauthorized",
        "not authorized",
        "AuthorizationFailed",
        "PermissionDenied",
        "ExpiredToken",
        "InvalidClientTokenId",
        "asked for the client to provide credentials",
        "StatusCode: 403",
        "StatusCode=403",
        "Error 403",
        "StatusCode: 401",
    ],
    "Mend the credentials. Forget nothing: the object may well exist",
);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Answer {
    Forbidden,
    Unreachable,
    /// Something on the machine that ran Terraform is missing, so no service has answered.
    LocalFailure,
    Gone,
    /// It says "not found", and nothing shows that a service said so.
    UnattributedAbsence,
}

pub const FIX_LOCAL_FAILURE: &str = "Install or configure what the error names on the machine that runs the provider, \
    such as its credential helper or profile, and run again.";

/// Whether the error comes from starting a program, opening a file or getting credentials, whatever status it quotes.
fn is_local_operation(text: &str) -> bool {
    let operation = pattern!(
        r#"(?ix)
        \bexec: | fork/exec | \bexecutable\b | [$%]PATH | command\x20not\x20found | no\x20such\x20file\x20or\x20directory
        | cannot\x20find\x20the\x20(?:file|path) | kubeconfig | \bIMDS\b | credential_process
        | (?:getting|get|obtain|obtaining|acquire|acquiring|load|loading|refresh|refreshing|find)\x20
          (?:an?\x20|the\x20|cached\x20|default\x20|access\x20|authorization\x20)* (?:credentials|token|identity)\b"#
    );
    operation.is_match(text)
}

/// Whether the error has a status or an error code that only a service gives.
fn has_service_answer(text: &str) -> bool {
    pattern!(r"\b404\b|NoSuch|NotFound|NonExistent|the server could not find|couldn't find resource")
        .is_match(text)
}

/// Whether "not found" is about something on the machine that ran Terraform.
fn is_local_absence(text: &str) -> bool {
    // Go's HTTP client reports any failure before a response as `Get "URL": CAUSE`.
    let local_subject = pattern!(
        r#"(?x)
        \b(?:Get|Post|Put|Patch|Delete|Head)\x20"?https?://\S+:\x20
        | exit\x20status | \b(?:ba|da|z)?sh:\x20 | (?i:resolve\x20?(?:\w+\x20)?endpoint | download\x20chart)
        | (?i: \b(?:credentials?|profile|context|config|configuration|directory|plugin|binary|helper|keyring|variable|file|path|session|chart)\b
               [^:]{0,120} (?:not\x20found|does\x20not\x20exist) | \b(?:open|stat)\x20\S*[/\\]\S*: )"#
    );
    local_subject.is_match(text)
}

impl Answer {
    /// Many services say "not found, or you may not see it", so "gone" comes last.
    pub fn of(error: &Diagnostic) -> Option<Self> {
        if FORBIDDEN.is_in(error) {
            Some(Self::Forbidden)
        } else if (GONE.is_in(error) || UNREACHABLE.is_in(error)) && is_local_operation(&error.text) {
            Some(Self::LocalFailure)
        } else if UNREACHABLE.is_in(error) {
            Some(Self::Unreachable)
        } else if !GONE.is_in(error) {
            None
        } else if has_service_answer(&error.text) {
            Some(Self::Gone)
        } else if is_local_absence(&error.text) {
            Some(Self::LocalFailure)
        } else {
            Some(Self::UnattributedAbsence)
        }
    }
}
