//! Stacks with deposed objects, for `check --live`.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::measure::engine_in;

/// A mock of AWS on loopback.
pub struct Moto {
    process: Child,
    url: String,
}

impl Moto {
    pub fn start(program: &str) -> Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut command = Command::new(program);
        command
            .args(["-H", "127.0.0.1", "-p", &address.port().to_string()])
            .env("AWS_EC2_METADATA_DISABLED", "true");
        let mut moto = Self {
            process: command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?,
            url: format!("http://{address}"),
        };
        while TcpStream::connect(address).is_err() {
            ensure!(moto.process.try_wait()?.is_none(), "moto has ended");
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        Ok(moto)
    }

    pub fn users(&self) -> String {
        format!(
            "provider \"aws\" {{\nregion = \"us-east-1\"\naccess_key = \"testing\"\nsecret_key = \"testing\"\n\
             skip_metadata_api_check = true\nendpoints {{\niam = \"{0}\"\nsts = \"{0}\"\n}}\n}}\n\
             resource \"aws_iam_user\" \"a\" {{\ncount = OBJECTS\nname = \"user-${{count.index}}\"\n}}\n",
            self.url
        )
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub const FILES: &str = "resource \"local_file\" \"a\" {\ncount = OBJECTS\nfilename = \"files/${count.index}\"\ncontent = count.index\n}\n";

/// Applies a stack of one resource, and gives each of its first members a deposed object. Every other one is gone.
pub fn prepare(directory: &Path, engine: &str, plugins: &Path, stack: &str, suspects: usize) -> Result<()> {
    let write = |objects: usize| {
        std::fs::write(directory.join("main.tf"), stack.replace("OBJECTS", &objects.to_string()))
    };
    let run = |args: &[&str]| engine_in(directory, engine, args);
    std::fs::create_dir(directory)?;
    write(2 * suspects)?;
    run(&["init", &format!("-plugin-dir={}", plugins.display())])?;
    run(&["apply", "-auto-approve"])?;
    let file = directory.join("terraform.tfstate");
    let mut state: Value = serde_json::from_slice(&std::fs::read(&file)?)?;
    let instances = state["resources"][0]["instances"].as_array_mut().context("nothing was applied")?;
    for (index, deposed) in instances[suspects..].iter_mut().enumerate() {
        (deposed["index_key"], deposed["deposed"]) = (json!(index), json!(format!("{index:08x}")));
        if index % 2 == 0 {
            *deposed = serde_json::from_str(
                &deposed.to_string().replace("user-", "gone-").replace("files/", "gone/"),
            )?;
        }
    }
    std::fs::write(file, serde_json::to_vec_pretty(&state)?)?;
    Ok(write(suspects)?)
}
