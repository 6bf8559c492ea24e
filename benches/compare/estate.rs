//! An audit of a bucket, beside the other ways to get at its states.

use std::path::Path;
use std::sync::atomic::Ordering;

use anyhow::{Result, ensure};

use crate::bucket::{self, Bucket};
use crate::generate::{Shape, Spec};
use crate::measure::{self, Figures};

pub const STATES: usize = 1000;

/// A loop over all of them would take minutes, and each takes as long as the next.
pub const PULLED: usize = 25;

pub struct Estate {
    pub audit: Figures,
    pub requests: usize,
    pub sync: Figures,
    /// Scaled up to all the states.
    pub pulls: Figures,
    /// The mock's own limit.
    pub drain: Figures,
}

pub fn measure(directory: &Path, tfdoctor: &str, terraform: &str, aws: &str) -> Result<Estate> {
    std::fs::create_dir(directory)?;
    let generate = |number: usize| {
        let file = directory.join("generated");
        Spec { seed: number as u64, ..Spec::new(Shape::Typical, 91) }.write(&file)?;
        Ok((format!("team-{}/{number}/terraform.tfstate", number % 20), std::fs::read_to_string(file)?))
    };
    let mock = Bucket::start((0..STATES).map(generate).collect::<Result<_>>()?)?;
    let (endpoint, url) =
        (format!("AWS_ENDPOINT_URL=http://{}", mock.address), format!("s3://{}/", bucket::NAME));
    let environment = [
        "env",
        &endpoint,
        "AWS_ACCESS_KEY_ID=testing",
        "AWS_SECRET_ACCESS_KEY=testing",
        "AWS_REGION=us-east-1",
        "AWS_CONFIG_FILE=/dev/null",
    ];
    let run = |command: &[&str]| {
        measure::median(directory, &[&environment, command].concat(), || {
            mock.requests.store(0, Ordering::Relaxed);
            let _ = std::fs::remove_dir_all(directory.join("copy"));
            Ok(())
        })
    };

    let audit = run(&[tfdoctor, "check", "--recursive", &url, "--report", "json=report.json"])?;
    let requests = mock.requests.load(Ordering::Relaxed);
    let report: serde_json::Value = serde_json::from_slice(&std::fs::read(directory.join("report.json"))?)?;
    let whole = report["states"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|state| state["evidence"]["history"] == "used");
    ensure!(whole.count() == STATES, "the audit has not examined every state and its history");
    let sync = run(&[aws, "s3", "sync", "--quiet", &url, "copy"])?;

    let skips =
        "skip_credentials_validation = true\nskip_requesting_account_id = true\nuse_path_style = true";
    let backend = format!("bucket = \"{}\"\nkey = \"team-0/0/terraform.tfstate\"\n{skips}", bucket::NAME);
    std::fs::write(
        directory.join("main.tf"),
        format!("terraform {{\nbackend \"s3\" {{\n{backend}\n}}\n}}\n"),
    )?;
    // It then fails on the state's providers, which a pull does not need.
    run(&[
        "sh",
        "-c",
        &format!("'{terraform}' init -plugin-dir=. 2>/dev/null; test -e .terraform/terraform.tfstate"),
    ])?;
    let pulls = run(&[
        "sh",
        "-c",
        &format!("for _ in $(seq {PULLED}); do '{terraform}' state pull || exit 2; done"),
    ])?;
    Ok(Estate {
        audit,
        requests,
        sync,
        pulls: Figures { seconds: pulls.seconds * (STATES / PULLED) as f64, ..pulls },
        drain: Figures { seconds: mock.drain(250)?.as_secs_f64(), ..Figures::default() },
    })
}
