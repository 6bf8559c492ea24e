//! Sets up the SDK as an engine would: credentials, region, endpoints, certificates and retries.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::{RetryConfig, RetryMode};
use aws_config::sts::AssumeRoleProvider;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_s3::config::{
    Credentials, RequestChecksumCalculation, ResponseChecksumValidation, SharedCredentialsProvider,
    SharedHttpClient,
};
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::{Connector, tls};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::settings::{Origin, Settings, variable};
use crate::files;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Services {
    pub s3: aws_sdk_s3::Client,
    pub dynamodb: aws_sdk_dynamodb::Client,
}

pub async fn services(settings: &Settings) -> Result<Services> {
    let shared = with_role(settings, base(settings).await?).await?;
    if settings.origin == Origin::Backend {
        return Ok(clients(settings, &shared));
    }
    // S3 names the region of a bucket in any answer, even one that denies the request.
    let guess = shared.region().cloned().unwrap_or(Region::from_static("us-east-1"));
    let within = |region| clients(settings, &shared.to_builder().region(region).build());
    let region =
        match within(guess.clone()).s3.head_bucket().set_bucket(settings.text(&["bucket"])).send().await {
            Ok(answer) => answer.bucket_region,
            Err(error) => error
                .raw_response()
                .and_then(|answer| answer.headers().get("x-amz-bucket-region"))
                .map(str::to_owned),
        };
    Ok(within(region.filter(|region| !region.is_empty()).map_or(guess, Region::new)))
}

fn clients(settings: &Settings, shared: &SdkConfig) -> Services {
    // Stores other than AWS seldom have a host name for each bucket, and a URL has no setting to say so.
    let is_other_store = settings.origin != Origin::Backend
        && (shared.endpoint_url().is_some() || endpoint(settings, "s3").is_some());
    let mut s3 = aws_sdk_s3::config::Builder::from(shared)
        .force_path_style(
            is_other_store || settings.is_on("use_path_style") || settings.is_on("force_path_style"),
        )
        .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
        .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
    if let Some(url) = endpoint(settings, "s3") {
        s3 = s3.endpoint_url(url);
    }
    let mut dynamodb = aws_sdk_dynamodb::config::Builder::from(shared);
    if let Some(url) = endpoint(settings, "dynamodb") {
        dynamodb = dynamodb.endpoint_url(url);
    }
    Services {
        s3: aws_sdk_s3::Client::from_conf(s3.build()),
        dynamodb: aws_sdk_dynamodb::Client::from_conf(dynamodb.build()),
    }
}

/// The SDK itself reads the `AWS_ENDPOINT_URL` variables, which outrank the older ones.
fn endpoint(settings: &Settings, service: &str) -> Option<String> {
    let old_setting = if service == "s3" { "endpoint".to_owned() } else { format!("{service}_endpoint") };
    let name = service.to_uppercase();
    let from_environment = || {
        variable(&format!("AWS_ENDPOINT_URL_{name}")).or_else(|| variable(&format!("AWS_{name}_ENDPOINT")))
    };
    let url = settings.text(&[&format!("endpoints.{service}"), &old_setting]).or_else(from_environment)?;
    Some(if url.contains("://") { url } else { format!("https://{url}") })
}

fn http_client(settings: &Settings) -> Result<SharedHttpClient> {
    let trusted = match settings.ca_bundle() {
        Some(path) => {
            // Engines pass over a certificate that they cannot use, and the SDK panics.
            let bundle = files::read(&path)?;
            let usable = CertificateDer::pem_slice_iter(&bundle)
                .flatten()
                .filter(|one| rustls::RootCertStore::empty().add(one.clone()).is_ok());
            let pem = |one| {
                format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", STANDARD.encode(one))
            };
            let pem: String = usable.map(pem).collect();
            ensure!(!pem.is_empty(), "{} is no bundle of PEM certificates", path.display());
            tls::TrustStore::empty().with_pem_certificate(pem)
        }
        None => tls::TrustStore::default(),
    };
    let context = tls::TlsContext::builder().with_trust_store(trusted).build()?;
    Ok(aws_smithy_http_client::Builder::new().build_with_connector_fn(move |timeouts, components| {
        let mut connector = Connector::builder()
            .proxy_config(ProxyConfig::from_env())
            .tls_provider(tls::Provider::Rustls(CryptoMode::Ring))
            .tls_context(context.clone());
        connector.set_connector_settings(timeouts.cloned());
        connector.set_sleep_impl(components.and_then(|components| components.sleep_impl()));
        connector.build()
    }))
}

/// Before any role of the backend is assumed.
async fn base(settings: &Settings) -> Result<SdkConfig> {
    let (http, timeout) = (http_client(settings)?, settings.timeout);
    let timeouts =
        TimeoutConfig::builder().connect_timeout(CONNECT_TIMEOUT.min(timeout)).operation_timeout(timeout);
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .http_client(http.clone())
        .timeout_config(timeouts.build());
    let profile = settings.text(&["profile"]);
    if let Some(profile) = &profile {
        loader = loader.profile_name(profile);
    }
    if let Some(region) = settings.text(&["region"]) {
        loader = loader.region(Region::new(region));
    }
    let loaded = loader.load().await;
    let credentials = match (settings.keys(), profile) {
        (Some((id, secret, token)), _) => {
            Some(SharedCredentialsProvider::new(Credentials::new(id, secret, token, None, "backend")))
        }
        (None, Some(profile)) => {
            ensure_profile_reaches_sts(settings, &profile).await?;
            // A profile may assume a role, and that request needs a region too.
            let config =
                ProviderConfig::without_region().with_region(loaded.region().cloned()).with_http_client(http);
            let provider = ProfileFileCredentialsProvider::builder().configure(&config).profile_name(profile);
            Some(SharedCredentialsProvider::new(provider.build()))
        }
        (None, None) => loaded.credentials_provider(),
    };
    let retries = retries(settings, loaded.retry_config().cloned().unwrap_or_else(RetryConfig::standard))?;
    let mut shared = loaded.into_builder().retry_config(retries);
    shared.set_credentials_provider(credentials);
    Ok(shared.build())
}

/// For the role of a profile, the SDK takes an endpoint only from the environment and from that profile.
async fn ensure_profile_reaches_sts(settings: &Settings, profile: &str) -> Result<()> {
    let in_environment = variable("AWS_ENDPOINT_URL_STS").or_else(|| variable("AWS_ENDPOINT_URL"));
    if endpoint(settings, "sts").is_some_and(|wanted| Some(wanted) != in_environment) {
        let (files, environment, places) = Default::default();
        let profiles =
            aws_config::profile::load(&files, &environment, &places, Some(profile.to_owned().into())).await?;
        ensure!(
            profiles.get("role_arn").is_none(),
            "the profile's role would not be assumed at the backend's STS endpoint"
        );
    }
    Ok(())
}

fn retries(settings: &Settings, mut retries: RetryConfig) -> Result<RetryConfig> {
    if let Some(number) = settings.number("max_retries") {
        retries = retries.with_max_attempts(u32::try_from(number).unwrap_or(u32::MAX).saturating_add(1));
    }
    if let Some(mode) = settings.text(&["retry_mode"]) {
        retries = retries.with_retry_mode(mode.parse::<RetryMode>()?);
    }
    Ok(retries)
}

async fn with_role(settings: &Settings, shared: SdkConfig) -> Result<SdkConfig> {
    let Some(role) = settings.text(&["assume_role.role_arn", "role_arn"]) else { return Ok(shared) };
    let for_sts = endpoint(settings, "sts")
        .map_or_else(|| shared.clone(), |url| shared.to_builder().endpoint_url(url).build());
    let session = settings.text(&["assume_role.session_name", "session_name"]);
    let mut assumed = AssumeRoleProvider::builder(role)
        .session_name(session.as_deref().unwrap_or("tfdoctor"))
        .configure(&for_sts);
    if let Some(id) = settings.text(&["assume_role.external_id", "external_id"]) {
        assumed = assumed.external_id(id);
    }
    let length = settings.text(&["assume_role.duration"]).map(|text| text.parse::<jiff::SignedDuration>());
    let length =
        length.transpose().context("cannot read the role's duration")?.map(|length| length.unsigned_abs());
    if let Some(length) = length.or(settings.number("assume_role_duration_seconds").map(Duration::from_secs))
    {
        assumed = assumed.session_length(length);
    }
    Ok(shared
        .into_builder()
        .credentials_provider(SharedCredentialsProvider::new(assumed.build().await))
        .build())
}
