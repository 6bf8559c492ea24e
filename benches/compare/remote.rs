//! A saved plan of a state that only the engine can reach.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tiny_http::{Method, Response, Server};

use crate::live::FILES;
use crate::measure::engine_in;

/// Leaves the plan in `saved`, and an `http` backend on loopback that answers after so many milliseconds.
pub fn prepare(directory: &Path, engine: &str, plugins: &Path, objects: usize, delay: u64) -> Result<()> {
    let server = Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?;
    let backend =
        format!("terraform {{\nbackend \"http\" {{\naddress = \"http://{}\"\n}}\n}}\n", server.server_addr());
    std::thread::spawn(move || {
        let mut stored = Vec::new();
        for mut request in server.incoming_requests() {
            std::thread::sleep(Duration::from_millis(delay));
            if *request.method() == Method::Post {
                stored.clear();
                request.as_reader().read_to_end(&mut stored)?;
            }
            request.respond(Response::from_data(&*stored))?;
        }
        std::io::Result::Ok(())
    });
    std::fs::create_dir(directory)?;
    std::fs::write(directory.join("main.tf"), backend + &FILES.replace("OBJECTS", &objects.to_string()))?;
    engine_in(directory, engine, &["init", &format!("-plugin-dir={}", plugins.display())])?;
    engine_in(directory, engine, &["apply", "-auto-approve"])?;
    engine_in(directory, engine, &["plan", "-out=saved"])
}
