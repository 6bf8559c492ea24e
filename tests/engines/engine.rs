//! Running the engines, on loopback only.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Run, Sandbox, repository};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    V0_11,
    V0_12,
    V1_5,
    Terraform,
    Tofu,
}

pub const CURRENT: [Engine; 2] = [Engine::Terraform, Engine::Tofu];
/// The engines that have `plan -json` and `import` blocks.
pub const RECENT: [Engine; 3] = [Engine::V1_5, Engine::Terraform, Engine::Tofu];
pub const SUPPORTED: [Engine; 3] = [Engine::V0_11, Engine::Terraform, Engine::Tofu];

/// A path under the directory that `scripts/install-engines` fills.
pub fn tool(path: &str) -> String {
    let directory =
        std::env::var_os("TFDOCTOR_ENGINES").map_or_else(|| repository("target/engines"), PathBuf::from);
    let path = std::path::absolute(directory.join(path)).unwrap();
    assert!(path.exists(), "{} is missing; run scripts/install-engines", path.display());
    path.to_str().unwrap().to_owned()
}

pub fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(200), "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Engine {
    pub fn program(self) -> String {
        tool(match self {
            Self::V0_11 => "bin/terraform-0.11",
            Self::V0_12 => "bin/terraform-0.12",
            Self::V1_5 => "bin/terraform-1.5",
            Self::Terraform => "bin/terraform-1.15",
            Self::Tofu => "bin/tofu",
        })
    }

    /// The engine that goes with a fixture's state.
    pub fn each_for(sandbox: &Sandbox) -> &'static [Self] {
        if sandbox.state()["version"] == 3 { &[Self::V0_11] } else { &CURRENT }
    }
}

/// A working directory with its engine, which is also on the path under its usual name.
pub struct Project {
    pub sandbox: Sandbox,
    pub engine: Engine,
}

impl std::ops::Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Project {
    pub fn new(engine: Engine, mut sandbox: Sandbox) -> Self {
        for (name, value) in [
            ("CHECKPOINT_DISABLE", "1"),
            ("TF_IN_AUTOMATION", "1"),
            ("TF_INPUT", "0"),
            ("TF_CLI_CONFIG_FILE", &tool("empty.tfrc")),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ACCESS_KEY_ID", "testing"),
            ("AWS_SECRET_ACCESS_KEY", "PLANTED-CREDENTIAL"),
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        ] {
            sandbox = sandbox.with(name, value);
        }
        std::fs::create_dir_all(sandbox.path("bin")).unwrap();
        std::os::unix::fs::symlink(
            engine.program(),
            sandbox.path(if engine == Engine::Tofu { "bin/tofu" } else { "bin/terraform" }),
        )
        .unwrap();
        std::os::unix::fs::symlink(tool("bin/curl"), sandbox.path("bin/curl")).unwrap();
        Self { sandbox, engine }
    }

    pub fn with_configuration(engine: Engine, configuration: &str) -> Self {
        Self::initialised(engine, &[("main.tf", configuration)])
    }

    pub fn initialised(engine: Engine, files: &[(&str, &str)]) -> Self {
        let project = Self::new(engine, Sandbox::new());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project.init().exits(0);
        project
    }

    /// Output goes through files, because a crashed engine leaves providers that hold a pipe open.
    pub fn tf(&self, args: &str) -> Run {
        let script = format!(
            "o=$(mktemp) e=$(mktemp); '{}' {args} >$o 2>$e; s=$?; cat $o; cat $e >&2; rm $o $e; exit $s",
            self.engine.program()
        );
        let run = self.shell(&script);
        let plain = |text: &str| anstream::adapter::strip_str(text).to_string().replace('│', " ");
        Run { out: plain(&run.out), err: plain(&run.err), ..run }
    }

    /// Applies into `run.log`, and kills the engine and all that it has started once that log is far enough.
    pub fn kill_apply(&self, flags: &str, is_time: impl Fn(&str) -> bool) {
        self.while_applying(flags, is_time, || {});
    }

    /// Likewise, but does something first.
    pub fn while_applying(&self, flags: &str, is_time: impl Fn(&str) -> bool, act: impl FnOnce()) {
        let script = format!("exec '{}' apply -auto-approve {flags} >run.log 2>&1", self.engine.program());
        let mut apply = self.command("sh").args(["-c", &script]).process_group(0).spawn().unwrap();
        let log = || String::from_utf8_lossy(&self.read_if_there("run.log").unwrap_or_default()).into_owned();
        let acted = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            wait_until("the apply is to be killed", || is_time(&log()));
            act();
        }));
        self.shell(&format!("kill -KILL -{}", apply.id())).exits(0);
        apply.wait().unwrap();
        acted.unwrap();
    }

    pub fn init(&self) -> Run {
        let one = |provider: &str| format!("plugins/registry.terraform.io/hashicorp/{provider}/linux_amd64");
        let directories = match self.engine {
            Engine::V0_11 => vec!["plugins-0.11".to_owned()],
            Engine::V0_12 => vec![one("null/3.3.0"), one("local/2.9.0")],
            _ => vec!["plugins".to_owned()],
        };
        self.tf(&directories
            .iter()
            .fold("init".to_owned(), |init, directory| format!("{init} -plugin-dir={}", tool(directory))))
    }

    #[cfg(feature = "s3")]
    pub fn init_with_aws(&self) {
        self.tf(&format!("init -plugin-dir={} -plugin-dir={}", tool("plugins"), tool("plugins-aws")))
            .exits(0);
    }

    pub fn pulled(&self) -> Value {
        self.tf("state pull").exits(0).json()
    }

    /// Plans, and leaves the plan in `plan.json`.
    pub fn plan(&self, flags: &str) -> Run {
        let run = self.tf(&format!("plan -out=saved.plan {flags}")).exits(0);
        self.write("plan.json", self.tf("show -json saved.plan").exits(0).out);
        run
    }
}
