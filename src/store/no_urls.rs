//! What a build without S3 makes of a URL.

use anyhow::{Result, bail};

use super::{Access, Found, Skipped, Source};

const LEFT_OUT: &str = "this tfdoctor was built with --no-default-features, which leaves out S3";

pub fn resolve(_: &str, _: &Access) -> Result<Source> {
    bail!(LEFT_OUT)
}

pub fn walk(_: &str, _: &Access) -> Result<(Vec<Found>, Vec<Skipped>)> {
    bail!(LEFT_OUT)
}
