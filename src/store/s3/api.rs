//! The few S3 and DynamoDB calls that a backend needs.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use aws_sdk_dynamodb::types::AttributeValue;
use aws_sdk_s3::types::{ChecksumAlgorithm, ObjectCannedAcl, ServerSideEncryption};
use base64::Engine;
use sha2::{Digest, Sha256};

use super::client::{Client, Failure};
use super::settings::Settings;
use crate::state::{MAX_SIZE, NotAState};

/// The metadata by which tfdoctor knows its own writes in a history.
const WRITER: &str = "written-by";

pub struct Api {
    pub client: Arc<Client>,
    pub bucket: String,
    pub table: Option<String>,
    acl: Option<ObjectCannedAcl>,
    configured: Option<Encryption>,
    /// That of the state as it was found, which a plain overwrite would drop.
    found: OnceLock<Option<Encryption>>,
    sends_checksum: bool,
}

struct Encryption {
    kind: ServerSideEncryption,
    key: Option<String>,
}

pub struct Object {
    pub bytes: Vec<u8>,
    pub etag: Option<String>,
    pub version: Option<String>,
    pub by_tfdoctor: bool,
}

/// What must be stored for a write to go ahead.
#[derive(Clone, Copy)]
pub enum Over<'o> {
    Nothing,
    Etag(&'o str),
    Anything,
}

impl Api {
    pub fn connect(settings: &Settings) -> Result<Self> {
        let key = settings.text(&["kms_key_id"]);
        let kind = if key.is_some() { ServerSideEncryption::AwsKms } else { ServerSideEncryption::Aes256 };
        Ok(Self {
            client: Client::shared(settings)?,
            bucket: settings.text(&["bucket"]).unwrap_or_default(),
            table: settings.text(&["dynamodb_table", "lock_table"]),
            acl: settings.text(&["acl"]).map(|acl| acl.as_str().into()),
            configured: settings.is_on("encrypt").then_some(Encryption { kind, key }),
            found: OnceLock::new(),
            sends_checksum: !settings.is_on("skip_s3_checksum"),
        })
    }

    /// A copy takes its metadata along, so this holds for one key only.
    fn signature(&self, key: &str) -> String {
        format!("tfdoctor-{:08x}", crc32fast::hash(format!("{}/{key}", self.bucket).as_bytes()))
    }

    pub fn get(&self, key: &str, version: Option<&str>) -> Result<Option<Object>> {
        self.get_start(key, version, None)
    }

    /// At most `length` bytes, unless the store ignores ranges. The object must not be empty then.
    pub fn get_start(&self, key: &str, version: Option<&str>, length: Option<u64>) -> Result<Option<Object>> {
        let action = format!("read s3://{}/{key}", self.bucket);
        let request = self.client.services.s3.get_object().bucket(&self.bucket).key(key);
        let request = request
            .set_version_id(version.map(str::to_owned))
            .set_range(length.map(|length| format!("bytes=0-{}", length - 1)));
        let download = async {
            let mut object = request.send().await?;
            let (body, fits) =
                (std::mem::take(&mut object.body), object.content_length.unwrap_or(0) as u64 <= MAX_SIZE);
            let body = if fits {
                tokio::time::timeout(self.client.timeout, body.collect()).await.ok()
            } else {
                None
            };
            Ok((object, fits, body.and_then(Result::ok)))
        };
        let (object, fits, body) = match self.client.call(&action, download) {
            Err(failure) if failure.has_code("NoSuchKey") || failure.has_code("NoSuchVersion") => {
                return Ok(None);
            }
            answer => answer?,
        };
        ensure!(fits, NotAState::TooLarge);
        let bytes = body.with_context(|| format!("cannot {action}: the download broke off"))?.to_vec();
        let by_tfdoctor = object.metadata().and_then(|all| all.get(WRITER)) == Some(&self.signature(key));
        self.found.get_or_init(|| {
            object.server_side_encryption.map(|kind| Encryption { kind, key: object.ssekms_key_id })
        });
        Ok(Some(Object { bytes, etag: object.e_tag, version: object.version_id, by_tfdoctor }))
    }

    pub fn put(&self, key: &str, bytes: &[u8], over: Over<'_>) -> Result<(), Failure> {
        let known = || self.configured.iter().chain(self.found.get().into_iter().flatten());
        let encryption = known().find(|encryption| encryption.key.is_some()).or(known().next());
        let request = self.client.services.s3.put_object().bucket(&self.bucket).key(key);
        let request = request
            .body(bytes.to_vec().into())
            .content_type("application/json")
            .metadata(WRITER, self.signature(key))
            .set_acl(self.acl.clone())
            .set_server_side_encryption(encryption.map(|encryption| encryption.kind.clone()))
            .set_ssekms_key_id(encryption.and_then(|encryption| encryption.key.clone()));
        let mut request = match over {
            Over::Nothing => request.if_none_match("*"),
            Over::Etag(etag) => request.if_match(etag),
            Over::Anything => request,
        };
        if self.sends_checksum {
            // Given as a header, it needs none of the chunk framing that some stores keep in the object.
            let checksum = base64::engine::general_purpose::STANDARD.encode(Sha256::digest(bytes));
            request = request.checksum_algorithm(ChecksumAlgorithm::Sha256).checksum_sha256(checksum);
        }
        let action = format!("write s3://{}/{key}", self.bucket);
        self.client.call_write(&action, |attempts| request.customize().interceptor(attempts).send())
    }

    pub fn delete(&self, key: &str) -> Result<(), Failure> {
        let request = self.client.services.s3.delete_object().bucket(&self.bucket).key(key);
        self.client.call(&format!("delete s3://{}/{key}", self.bucket), request.send()).map(drop)
    }

    /// One attribute of an item of the lock table.
    pub fn get_item(&self, id: &str, attribute: &str) -> Result<Option<String>, Failure> {
        let Some(table) = &self.table else { return Ok(None) };
        let request = self.client.services.dynamodb.get_item().table_name(table);
        let request = request.key("LockID", AttributeValue::S(id.to_owned())).consistent_read(true);
        let item = self.client.call(&format!("read the DynamoDB table {table}"), request.send())?.item;
        Ok(item
            .map(|item| item.get(attribute).and_then(|value| value.as_s().ok()).cloned().unwrap_or_default()))
    }

    pub fn put_item(
        &self,
        id: &str,
        attribute: &str,
        value: &str,
        only_if_absent: bool,
    ) -> Result<(), Failure> {
        let Some(table) = &self.table else { return Ok(()) };
        let request = self.client.services.dynamodb.put_item().table_name(table);
        let request = request
            .item("LockID", AttributeValue::S(id.to_owned()))
            .item(attribute, AttributeValue::S(value.to_owned()))
            .set_condition_expression(only_if_absent.then(|| "attribute_not_exists(LockID)".to_owned()));
        let action = format!("write to the DynamoDB table {table}");
        self.client.call_write(&action, |attempts| request.customize().interceptor(attempts).send())
    }

    pub fn delete_item(&self, id: &str) -> Result<(), Failure> {
        let Some(table) = &self.table else { return Ok(()) };
        let request = self.client.services.dynamodb.delete_item().table_name(table);
        let request = request.key("LockID", AttributeValue::S(id.to_owned()));
        let action = format!("delete from the DynamoDB table {table}");
        self.client.call_write(&action, |attempts| request.customize().interceptor(attempts).send())
    }
}
