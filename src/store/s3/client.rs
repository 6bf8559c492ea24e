//! The connection that all states with the same credentials share: blocking, and with safe error texts.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use aws_sdk_s3::config::http::HttpResponse;
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use tokio::runtime::Runtime;

use super::attempts::AttemptCounter;
use super::connect::{self, Services};
use super::settings::Settings;
use crate::parallel::Budget;
use crate::redact::Redactor;

/// The most requests that are under way at once, over all clients.
pub const MOST_REQUESTS: usize = 100;

static REQUESTS: Budget = Budget::new(MOST_REQUESTS as u64);

/// Its threads only move bytes; each request is built and parsed by the thread that waits for it.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build());

/// What the SDK says when it finds no credentials, or does not trust the server.
const NO_WAY_IN: [&str; 5] = ["credential", "certificate", "identity", "token", "profile"];

pub struct Client {
    runtime: &'static Runtime,
    pub services: Services,
    pub timeout: Duration,
    redactor: Redactor,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot {action}: {cause}")]
pub struct Failure {
    action: String,
    /// The same for every object that fails in the same way.
    pub brief: String,
    cause: String,
    /// None if there was no answer.
    status: Option<u16>,
    is_about_access: bool,
    /// Whether the SDK had sent the request before. That attempt got no response, or a 5xx one.
    follows_retry: bool,
}

impl Failure {
    /// One that is no answer of the service.
    pub fn own(action: &str, cause: String) -> Self {
        Self {
            action: action.to_owned(),
            brief: cause.clone(),
            cause,
            status: None,
            is_about_access: false,
            follows_retry: false,
        }
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.brief == code
    }

    /// The service answered every attempt, and said that it did nothing.
    pub fn is_refusal(&self) -> bool {
        matches!(self.status, Some(400..=499 | 501)) && !self.follows_retry
    }

    pub fn is_conflict(&self) -> bool {
        self.status == Some(412)
            || self.has_code("ConditionalRequestConflict")
            || self.has_code("ConditionalCheckFailedException")
    }

    pub fn is_unsupported(&self) -> bool {
        self.status == Some(501) || self.has_code("NotImplemented")
    }

    /// These credentials are good, but not for this.
    pub fn is_denial(&self) -> bool {
        self.has_code("AccessDenied") || self.has_code("AccessDeniedException")
    }

    /// An engine, which finds credentials and certificates in its own way, might get through.
    pub fn is_about_access(&self) -> bool {
        self.is_about_access
    }

    /// The cause of an error, without what is particular to one object.
    pub fn brief_of(error: &anyhow::Error) -> String {
        error
            .downcast_ref::<Self>()
            .map_or_else(|| error.root_cause().to_string(), |failure| failure.brief.clone())
    }
}

impl Client {
    pub fn shared(settings: &Settings) -> Result<Arc<Self>> {
        type Slot = Arc<OnceLock<Result<Arc<Client>, Failure>>>;
        static CLIENTS: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());
        let runtime = RUNTIME.as_ref().map_err(|error| anyhow!("cannot start the AWS client: {error}"))?;
        let slot = CLIENTS
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(settings.connection())
            .or_default()
            .clone();
        let connect = || {
            let redactor = settings.redactor();
            let services = runtime.block_on(connect::services(settings)).map_err(|error| {
                let cause = redactor.redact(&format!("{error:#}"));
                Failure { is_about_access: true, ..Failure::own("connect to S3", cause) }
            })?;
            Ok(Arc::new(Self { runtime, services, timeout: settings.timeout, redactor }))
        };
        Ok(slot.get_or_init(connect).clone()?)
    }

    /// `request` may go on to read the body of its answer.
    pub fn call<T, E>(
        &self,
        action: &str,
        request: impl Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    ) -> Result<T, Failure>
    where
        E: Error + ProvideErrorMetadata + 'static,
    {
        let _slot = REQUESTS.take(1);
        tracing::debug!("request: {action}");
        self.runtime.block_on(request).map_err(|error| self.failure(action, &error))
    }

    /// For a request that changes something. `send` must add its argument to the request as an interceptor.
    pub fn call_write<T, E, F>(
        &self,
        action: &str,
        send: impl FnOnce(AttemptCounter) -> F,
    ) -> Result<(), Failure>
    where
        E: Error + ProvideErrorMetadata + 'static,
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    {
        let attempts = AttemptCounter::default();
        match self.call(action, send(attempts.clone())) {
            Ok(_) => Ok(()),
            Err(failure) => Err(Failure { follows_retry: attempts.has_retried(), ..failure }),
        }
    }

    /// The SDK's own rendering of an error holds the whole response, so only its chain is used.
    fn failure<E>(&self, action: &str, error: &SdkError<E, HttpResponse>) -> Failure
    where
        E: Error + ProvideErrorMetadata + 'static,
    {
        let status = error.raw_response().map(|response| response.status().as_u16());
        let chain = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
        let brief = match (error.code(), status) {
            (Some(code), _) => code.to_owned(),
            (None, Some(status)) => format!("HTTP status {status}"),
            (None, None) => {
                self.redactor.redact(&chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
            }
        };
        let details = error.code().map(|_| format!(": {}", error.message().unwrap_or("no details")));
        let is_about_access = match status {
            Some(status) => matches!(status, 401 | 403) || brief.ends_with("Token"),
            None => NO_WAY_IN.iter().any(|word| brief.to_lowercase().contains(word)),
        };
        let cause = self.redactor.redact(&format!("{brief}{}", details.unwrap_or_default()));
        Failure { action: action.to_owned(), brief, cause, status, is_about_access, follows_retry: false }
    }
}
