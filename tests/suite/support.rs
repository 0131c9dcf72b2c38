//! Runs the real binary in a scratch folder that is also its home.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_dvlens");

pub struct Scratch(TempDir);

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Triage waits to see whether a fresh log with no end is still growing.
    pub fn write_aged(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::File::open(self.write(name, content)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }

    /// Any program, which finds this build of dvlens first on its PATH.
    pub fn command(&self, program: &str) -> Command {
        let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(self.path()).stdin(Stdio::null());
        command.env("PATH", path).env("HOME", self.path()).env_remove("XDG_CONFIG_HOME").env_remove("XDG_CACHE_HOME");
        command
    }

    /// dvlens as a user whom permissions hold back, even if the tests run as root.
    pub fn unprivileged(&self) -> Command {
        if !rustix::process::geteuid().is_root() {
            return self.command(BINARY);
        }
        let mut command = self.command("setpriv");
        command.args(["--bounding-set=-dac_override,-dac_read_search", BINARY]);
        command
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        let output = self.command(BINARY).args(args).output().unwrap();
        let stdout = String::from_utf8(output.stdout).unwrap();
        if stdout.starts_with(r#"{"json_version""#) {
            crate::schema::assert_documented(args[0], &stdout);
        }
        Outcome {
            status: output.status.code().expect("dvlens was killed by a signal"),
            stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn json(&self, args: &[&str]) -> serde_json::Value {
        let outcome = self.run(&[args, &["--json"]].concat());
        assert!(outcome.status < 2, "exit {}: {}", outcome.status, outcome.stderr);
        serde_json::from_str(&outcome.stdout).unwrap()
    }
}

/// Property tests draw the same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// For a file in the source tree that a test writes.
pub fn assert_up_to_date(path: &str, content: &str) {
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(path, content).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == content, "{path} is out of date; INSTA_UPDATE=always writes it");
}
