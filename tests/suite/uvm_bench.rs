//! The sample UVM testbench with the scenarios of `tests/uvm`, built once, and what a simulation leaves behind.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;

use crate::support::{BINARY, Scratch};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const SIDECAR: &str = "+DVLENS_SIDECAR=run.jsonl";

/// It has tonight's bugs. The packages count in picoseconds, and the testbench in nanoseconds.
pub fn program() -> &'static Path {
    static BUILT: OnceLock<Result<PathBuf, String>> = OnceLock::new();
    let built = BUILT.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let path = folder.join(format!("soc-uvm{}", std::env::var("UVM_YEAR").unwrap_or_default()));
        let mut build = Command::new(format!("{ROOT}/samples/uvm/build"));
        build.arg(&path).args([
            "BUG_DOUBLE_GRANT",
            "BUG_WRONG_TAG",
            "BUG_NO_RESET",
            "BUG_CREDIT_LEAK",
            "BUG_BYTE_LANE",
        ]);
        build.args(["--timescale", "1ps/1ps", &format!("{ROOT}/tests/uvm/scenarios.sv")]);
        let output = build.env("DVLENS", BINARY).env("XDG_CACHE_HOME", folder).output().unwrap();
        if output.status.success() { Ok(path) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
    });
    built.as_ref().unwrap_or_else(|failure| panic!("the UVM testbench did not build:\n{failure}"))
}

/// A run in the folder `run` of a scratch folder.
pub struct Run {
    pub scratch: Scratch,
    pub log: String,
    pub succeeded: bool,
}

/// The plusargs that make `script_test` take these steps, which `|` separates.
pub fn steps(script: &str) -> Vec<String> {
    let steps = script.split('|').map(|step| format!("+do={step}"));
    ["+UVM_TESTNAME=script_test", "+cycles=0"].map(String::from).into_iter().chain(steps).collect()
}

/// UVM reads no further than an empty argument.
fn given<'a>(plusargs: &[&'a str]) -> impl Iterator<Item = &'a str> {
    plusargs.iter().copied().filter(|plusarg| !plusarg.is_empty())
}

pub fn command(scratch: &Scratch, program: &Path) -> Command {
    let log = scratch.write("run/sim.log", "");
    let (out, mut command) = (File::create(&log).unwrap(), Command::new(program));
    command.current_dir(log.parent().unwrap()).stderr(out.try_clone().unwrap()).stdout(out);
    command
}

impl Run {
    pub fn of(scratch: Scratch, mut command: Command) -> Run {
        let succeeded = command.status().unwrap().success();
        let log = String::from_utf8_lossy(&fs::read(scratch.path().join("run/sim.log")).unwrap()).into_owned();
        Run { scratch, log, succeeded }
    }

    pub fn test(name: &str, seed: u32, plusargs: &[&str]) -> Run {
        let scratch = Scratch::new();
        let mut command = command(&scratch, program());
        command.args([format!("+UVM_TESTNAME={name}"), format!("+verilator+seed+{seed}")]).args(given(plusargs));
        Run::of(scratch, command)
    }

    pub fn script(script: &str, plusargs: &[&str]) -> Run {
        Run::script_in(Scratch::new(), script, plusargs)
    }

    pub fn script_in(scratch: Scratch, script: &str, plusargs: &[&str]) -> Run {
        let mut command = command(&scratch, program());
        command.args(steps(script)).arg("+verilator+seed+7").args(given(plusargs));
        Run::of(scratch, command)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.scratch.path().join("run").join(name)).unwrap()
    }

    /// Every line must be UTF-8 and JSON.
    pub fn records(&self) -> Vec<Value> {
        self.read("run.jsonl").lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    pub fn having(&self, field: &str, value: impl Into<Value>) -> Vec<Value> {
        let value = value.into();
        self.records().into_iter().filter(|record| record[field] == value).collect()
    }

    pub fn only(&self, field: &str, value: impl Into<Value>) -> Value {
        let mut found = self.having(field, value);
        assert_eq!(found.len(), 1, "{field}: {found:?}\n{}", self.log);
        found.remove(0)
    }

    pub fn failure(&self) -> Value {
        self.only("first_error", true)
    }

    /// A metric's times and values.
    pub fn samples(&self, name: &str) -> (Vec<f64>, Vec<Value>) {
        let samples = self.having("kind", "metric").into_iter().filter(|sample| sample["name"] == name);
        samples.map(|sample| (sample["ts"].as_f64().unwrap(), sample["value"].clone())).unzip()
    }

    /// What `dvlens triage` makes of it, which must be one run.
    pub fn judged(&self, options: &[&str]) -> Value {
        let mut report = self.scratch.json(&[&["triage", "run"], options].concat());
        assert_eq!(report["runs"].as_array().unwrap().len(), 1, "{report}");
        report["runs"][0].take()
    }

    /// The same, from one of its files with no other beside it.
    pub fn judged_by(&self, file: &str) -> Value {
        let scratch = Scratch::new();
        scratch.write_aged(file, self.read(file));
        scratch.json(&["triage", file])["runs"][0].take()
    }

    /// The log without Verilator's own timings.
    pub fn console(&self) -> Vec<&str> {
        self.log.lines().filter(|line| !line.starts_with("- Verilator: ")).collect()
    }

    /// When Verilator says that the simulation ended.
    pub fn end(&self) -> &str {
        self.log.split_once("$finish at ").unwrap().1.split(';').next().unwrap()
    }
}

/// The named fields of a record, as a list.
pub fn pick(record: &Value, names: &str) -> Value {
    names.split(' ').map(|name| record[name].clone()).collect()
}

/// The library and the sample, with `more` arguments, draw no error and no warning about `sv/`.
pub fn assert_slang_elaborates(more: &str) {
    const DRIVER: &str = "import sys, pyslang; d = pyslang.driver.Driver(); d.addStandardArgs(); \
        sys.exit(not (d.parseCommandLine(' '.join(sys.argv)) and d.processOptions() and d.parseAllSources() \
        and d.runFullCompilation()))";
    let compile = r#"
        uvm="+incdir+$UVM_HOME/src $UVM_HOME/src/uvm_pkg.sv"
        [ -d "$UVM_HOME/src" ] || uvm=$(echo "$UVM_HOME"/uvm_pkg_all_v"${UVM_YEAR:-2020}"_*_dpi.svh)
        flags=$(dvlens sim flags vcs --uvm)
        cd "$2/samples"
        python -c "$1" --single-unit --timescale 1ns/1ps --top tb $uvm ${flags% *} +incdir+uvm tb/map_pkg.sv \
            uvm/*_if.sv uvm/soc_tb_pkg.sv uvm/tb.sv rtl/*.sv $3"#;
    let output = Scratch::new().command("sh").args(["-ec", compile, "sh", DRIVER, ROOT, more]).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !said.contains("/sv/"), "{said}");
}
