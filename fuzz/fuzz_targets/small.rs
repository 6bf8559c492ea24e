//! The readers that no rule runs on. Each gets every input, and gives a value or a refusal.

#![no_main]

use std::io::{Cursor, Write};
use std::path::Path;

use tfdoctor::baseline::Baseline;
use tfdoctor::evidence::Mark;
use tfdoctor::evidence::live::Forecast;
use tfdoctor::evidence::log::holder_in;
use tfdoctor::evidence::plan::Stamp;
use tfdoctor::live::Stream;
use tfdoctor::report::is_report;
use tfdoctor::settings::Settings;
use tfdoctor::state::{Document, State};
use tfdoctor::store::{LockInfo, Pointer, encryption};
use zip::write::{SimpleFileOptions, ZipWriter};

const STATE: &[u8] = br#"{"version": 4, "serial": 1, "lineage": "l", "resources": [
  {"mode": "managed", "type": "null_resource", "name": "a", "provider": "provider[\"a/b/null\"]",
   "instances": [{"attributes": {"id": "1"}}, {"deposed": "8ea5805f", "attributes": {"id": "2"}}]}]}"#;

/// A mutation within an archive would only break its checksum.
fn saved_plan(body: &[u8]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, bytes) in [("tfplan", body), ("tfstate", STATE)] {
        archive.start_file(name, stored).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (text, document) = (String::from_utf8_lossy(bytes), Document::decode(STATE));
    let _ = (Stamp::read(bytes), Stamp::read(&saved_plan(bytes)));
    let _ = Settings::parse(&text);
    if let Ok(baseline) = Baseline::parse(&text) {
        baseline.take_known(("terraform.tfstate", None), Some("l"), &mut Vec::new());
    }
    Stream::read(bytes);
    Forecast::read(&text, &State::read(&document).unwrap());
    if let Ok(Some(pointer)) = Pointer::parse(&text) {
        pointer.location(Path::new("."), "other");
    }
    LockInfo::parse(bytes).holder();
    holder_in(&text, str::to_owned);
    Mark::at_start(bytes);
    encryption::is_envelope(bytes);
    is_report(&text);
});
