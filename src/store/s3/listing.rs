//! What a bucket holds, and has held.

use aws_sdk_s3::primitives::DateTime;
use indexmap::IndexMap;
use jiff::Timestamp;

use super::api::Api;
use super::client::Failure;
use crate::evidence::{VERSION_PREFIX, Version};

/// The most entries that S3 gives in one answer.
const PAGE: usize = 1000;

/// By key, in the bucket's order. The versions of each come newest first.
pub type Listing = IndexMap<String, Vec<Version>>;

/// Where a page has ended.
#[derive(Clone, PartialEq, Eq)]
struct Cursor {
    key: String,
    version: Option<String>,
    /// Whether the older versions of that key are of no interest.
    has_enough: bool,
}

fn version(id: Option<&str>, time: Option<DateTime>, size: Option<i64>, etag: Option<String>) -> Version {
    Version {
        name: format!("{VERSION_PREFIX}{}", id.unwrap_or("null")),
        time: time.and_then(|time| Timestamp::from_second(time.secs()).ok()).unwrap_or_default(),
        size: size.unwrap_or(0) as u64,
        tag: etag,
        is_deletion: false,
    }
}

impl Api {
    /// What is there now.
    pub fn objects(&self, prefix: &str) -> Result<Listing, Failure> {
        let request = self.client.services.s3.list_objects_v2().bucket(&self.bucket).prefix(prefix);
        let action = format!("list s3://{}/{prefix}", self.bucket);
        let pages = self.client.call(&action, request.into_paginator().send().try_collect())?;
        let objects = pages.into_iter().flat_map(|page| page.contents.unwrap_or_default());
        let entry = |object: aws_sdk_s3::types::Object| {
            Some((object.key?, vec![version(None, object.last_modified, object.size, object.e_tag)]))
        };
        Ok(objects.filter_map(entry).collect())
    }

    /// The `most` newest versions of one object.
    pub fn versions_of(&self, key: &str, most: usize) -> Result<Vec<Version>, Failure> {
        Ok(self.list_versions(key, most, true)?.swap_remove(key).unwrap_or_default())
    }

    /// The `most` newest versions of each object.
    pub fn versions_under(&self, prefix: &str, most: usize) -> Result<Listing, Failure> {
        self.list_versions(prefix, most, false)
    }

    /// A key comes before all others that start like it.
    fn list_versions(&self, prefix: &str, most: usize, is_key: bool) -> Result<Listing, Failure> {
        let action = format!("list the versions of s3://{}/{prefix}", self.bucket);
        let (mut listing, mut after, mut may_skip) = (Listing::new(), None::<Cursor>, true);
        loop {
            let request = self.client.services.s3.list_object_versions().bucket(&self.bucket).prefix(prefix);
            // Without a version to start after, a page leaves out the rest of that key.
            let skipped =
                after.as_ref().filter(|after| may_skip && after.has_enough).map(|after| &*after.key);
            let request = request
                .max_keys(if is_key { most.min(PAGE) } else { PAGE } as i32)
                .set_key_marker(after.as_ref().map(|after| after.key.clone()))
                .set_version_id_marker(
                    after.as_ref().filter(|_| skipped.is_none()).and_then(|after| after.version.clone()),
                );
            let page = self.client.call(&action, request.send())?;
            let keys = page.versions().iter().map(|stored| stored.key());
            if skipped.is_some()
                && keys
                    .chain(page.delete_markers().iter().map(|marker| marker.key()))
                    .any(|key| key <= skipped)
            {
                // Not every store does so.
                may_skip = false;
                continue;
            }
            for stored in page.versions.unwrap_or_default() {
                let listed =
                    version(stored.version_id.as_deref(), stored.last_modified, stored.size, stored.e_tag);
                listing.entry(stored.key.unwrap_or_default()).or_default().push(listed);
            }
            // The SDK hands these over apart, and times are whole seconds.
            for marker in page.delete_markers.unwrap_or_default() {
                let listed = version(marker.version_id.as_deref(), marker.last_modified, None, None);
                let versions = listing.entry(marker.key.unwrap_or_default()).or_default();
                let place = match marker.is_latest {
                    Some(true) => 0,
                    _ => {
                        versions.partition_point(|other| other.time > listed.time).max(1).min(versions.len())
                    }
                };
                versions.insert(place, Version { is_deletion: true, ..listed });
            }
            let Some(key) = page.next_key_marker.filter(|_| page.is_truncated == Some(true)) else { break };
            let has_enough = listing.get(&key).is_some_and(|versions| versions.len() >= most);
            if is_key && (has_enough || key != prefix) {
                break;
            }
            let next = Some(Cursor { key, version: page.next_version_id_marker, has_enough });
            if next == std::mem::replace(&mut after, next.clone()) {
                return Err(Failure::own(&action, "the store gives the same page again".to_owned()));
            }
        }
        listing.values_mut().for_each(|versions| versions.truncate(most));
        listing.sort_keys();
        Ok(listing)
    }
}
