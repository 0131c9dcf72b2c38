//! Recording and replay inside unedited testbenches, on real simulators.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use serde_json::json;

use crate::support::Scratch;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/testbench");

/// A simulator, and the arguments that its testbench is compiled with, from the fixtures' folder.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Bench(&'static str, &'static str);

const SYSTEM: &str = "system_tb.sv mixer.sv";
const SYSTEM_ON_ICARUS: Bench = Bench("icarus", SYSTEM);
const SYSTEM_ON_VERILATOR: Bench = Bench("verilator", SYSTEM);
const BLOCK_ON_ICARUS: Bench = Bench("icarus", "-s block_tb -s w2s_inject block_tb.sv mixer.sv");
const BUGGY_BLOCK_ON_ICARUS: Bench = Bench("icarus", "-s block_tb -s w2s_inject -DBUG block_tb.sv mixer.sv");
const BLOCK_ON_VERILATOR: Bench = Bench("verilator", "--top-module block_tb block_tb.sv mixer.sv");

pub struct Ran {
    pub status: i32,
    pub log: String,
}

impl Ran {
    /// From the first of `start` to the end of its line.
    #[track_caller]
    pub fn line(&self, start: &str) -> &str {
        let from = self.log.find(start).unwrap_or_else(|| panic!("no {start:?} in:\n{}", self.log));
        self.log[from..].lines().next().unwrap()
    }

    #[track_caller]
    pub fn assert(&self, status: i32, text: &str) {
        assert!(
            self.status == status && self.log.contains(text),
            "exit {}, without {text:?}:\n{}",
            self.status,
            self.log
        );
    }
}

/// `$FIXTURES` and `$KIT` name the fixtures, and an export that outlasts the scratch folder.
pub fn shell(scratch: &Scratch, script: &str) -> Ran {
    let mut command = scratch.command("sh");
    command.args(["-ec", &format!("exec 2>&1; {script}")]).env("FIXTURES", FIXTURES).env("KIT", builds().join("kit"));
    let output = command.env_remove("PROJ_HOME").env_remove("W2S_ROOT").output().unwrap();
    Ran { status: output.status.code().unwrap(), log: String::from_utf8_lossy(&output.stdout).into_owned() }
}

pub fn builds() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("testbenches")
}

impl Bench {
    /// The command that runs it. Each is built once, before any recording exists, with Verilator's warnings fatal.
    fn command(self) -> &'static str {
        static BUILT: Mutex<BTreeMap<Bench, &'static OnceLock<String>>> = Mutex::new(BTreeMap::new());
        let cell = *BUILT.lock().unwrap().entry(self).or_insert_with(|| Box::leak(Box::default()));
        cell.get_or_init(|| {
            let Bench(simulator, sources) = self;
            let name = format!("{simulator}{sources}").replace(|c: char| !c.is_alphanumeric(), "_");
            let program = builds().join(name).display().to_string();
            let module = if sources.contains("mixer") { "--module mixer" } else { "" };
            let compile = match simulator {
                "icarus" => "iverilog".to_owned(),
                _ => format!(
                    "verilator --binary --Mdir {program}.obj \
                     -MAKEFLAGS 'VM_PARALLEL_BUILDS=0 OPT_FAST=-O0 OPT_GLOBAL=-O0'"
                ),
            };
            let script = format!(
                "dvlens sim export $KIT; cd $FIXTURES; flags=$(dvlens sim flags {simulator} --from $KIT)
                 dvlens replay inject {module} --inject {program}.sv -- $flags {sources}
                 {compile} -o {program} $flags {sources} {program}.sv"
            );
            shell(&Scratch::new(), &script).assert(0, "");
            if simulator == "icarus" { format!("vvp {program}") } else { program }
        })
    }

    fn run(self, scratch: &Scratch, plusargs: &str) -> Ran {
        shell(scratch, &format!("timeout 120 {} {plusargs}", self.command()))
    }

    /// A scratch folder with `rec.vcd`, and what the run printed.
    fn record(self, plusargs: &str) -> (Scratch, Ran) {
        let scratch = Scratch::new();
        let ran = self.run(&scratch, &format!("+W2S_RECORD=rec.vcd {plusargs}"));
        ran.line("W2S: recorded");
        (scratch, ran)
    }
}

const EQUIVALENT: &str = "W2S: equivalent: every output";

/// The monitors add up what they see, so their sums agree only if they saw the recorded traffic.
fn assert_replays(from: Bench, into: Bench) {
    let (scratch, recorded) = from.record("");
    let replayed = into.run(&scratch, "+W2S_REPLAY=rec.vcd");
    replayed.assert(0, EQUIVALENT);
    replayed.line("Compared 8 inputs and 2 outputs over 400 cycles");
    assert_eq!(replayed.line("monitor="), recorded.line("monitor="));
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_test_moves_from_icarus_to_verilator_and_back() {
    let alone = |bench: Bench| bench.run(&Scratch::new(), "").line("monitor=").to_owned();
    assert_ne!(alone(SYSTEM_ON_ICARUS), alone(SYSTEM_ON_VERILATOR));
    assert_replays(SYSTEM_ON_ICARUS, SYSTEM_ON_VERILATOR);
    assert_replays(SYSTEM_ON_VERILATOR, SYSTEM_ON_ICARUS);
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn an_instance_of_a_subsystem_replays_into_its_own_testbench_on_icarus_and_verilator() {
    assert_replays(SYSTEM_ON_ICARUS, BLOCK_ON_ICARUS);
    assert_replays(SYSTEM_ON_ICARUS, BLOCK_ON_VERILATOR);
    assert_replays(SYSTEM_ON_VERILATOR, BLOCK_ON_ICARUS);
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn recording_changes_no_stimulus_on_icarus_or_verilator() {
    for (bench, seed) in [(SYSTEM_ON_ICARUS, ""), (SYSTEM_ON_VERILATOR, "+verilator+seed+7")] {
        let (scratch, recorded) = bench.record(seed);
        assert_eq!(recorded.line("monitor="), bench.run(&scratch, seed).line("monitor="));
    }
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_recording_equals_the_dump_of_icarus_which_replays_too_after_verilator_traced_the_bench() {
    let scratch = Scratch::new();
    scratch.write("dump.sv", r#"module dump; initial begin $dumpfile("all.vcd"); $dumpvars; end endmodule"#);
    shell(&scratch, "iverilog -g2012 -o dumps $FIXTURES/system_tb.sv $FIXTURES/mixer.sv dump.sv; vvp dumps")
        .assert(0, "");
    SYSTEM_ON_ICARUS.run(&scratch, "+W2S_RECORD").assert(0, "in w2s_record.vcd");
    let recording = std::fs::read_to_string(scratch.path().join("w2s_record.vcd")).unwrap();
    assert!(recording.contains("value 1 period 10 high 5") && recording.contains("until 612"));
    let diff = scratch.json(&["diff", "all.vcd", "w2s_record.vcd"]);
    assert_eq!((&diff["differences"], &diff["only_in_bad"]), (&json!([]), &json!([])));
    BLOCK_ON_VERILATOR.run(&scratch, "+W2S_REPLAY=all.vcd").assert(0, EQUIVALENT);

    // The recording gives the directions, and its clocks reach a replay with no testbench.
    let plan = scratch.json(&["replay", "plan", "w2s_record.vcd"]);
    assert_eq!((&plan["port"][1]["role"], &plan["port"][8]["direction"]), (&json!("clock"), &json!("output")));
    shell(&scratch, "dvlens replay run w2s_record.vcd --rtl $FIXTURES/mixer.sv --module mixer").assert(0, "equivalent");
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_recording_holds_the_edge_of_a_fatal_error_on_icarus_and_verilator() {
    for bench in [SYSTEM_ON_ICARUS, SYSTEM_ON_VERILATOR] {
        let (scratch, recorded) = bench.record("+fatal_at=100");
        recorded.assert(1, "planted failure");
        let wave = scratch.json(&["wave", "rec.vcd", "system_tb.sys.u_mixer.clk", "--at", "1005ns"]);
        assert_eq!((&wave["end_time"], &wave["truncated"]), (&json!(1005), &json!(false)));
        assert_eq!(wave["values"]["system_tb.sys.u_mixer.clk"], "1");
        let again = bench.run(&scratch, "+W2S_REPLAY=rec.vcd +fatal_at=100");
        again.assert(1, "planted failure");
        again.line("W2S: assertions-failed: ");
    }
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_recording_that_is_killed_still_replays_on_icarus_and_verilator() {
    let scratch = Scratch::new();
    let until_written = "until [ $(cat rec.vcd | wc -c) -gt 70000 ]; do kill -0 $!; sleep 0.01; done";
    let endless = format!("{} +cycles=-1 +W2S_RECORD=rec.vcd", SYSTEM_ON_ICARUS.command());
    shell(&scratch, &format!("{endless} & {until_written}; kill -9 $!; wait")).assert(0, "");
    BLOCK_ON_VERILATOR.run(&scratch, "+W2S_REPLAY=rec.vcd").line("W2S: equivalent");
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn two_simulations_on_icarus_cannot_write_one_recording_or_folder_of_a_bench_that_verilator_traced() {
    let (scratch, _) = SYSTEM_ON_ICARUS.record("");
    let bench = BLOCK_ON_ICARUS.command();
    let endless = "+W2S_REPLAY=rec.vcd +W2S_OUT=out +W2S_FRAGMENT=idle:300000";
    for (first, written, second) in [
        ("+W2S_RECORD=shared.vcd", "shared.vcd", "+W2S_RECORD=shared.vcd"),
        (endless, "out/replay.vcd", "+W2S_REPLAY=rec.vcd +W2S_OUT=out"),
    ] {
        let stopped = format!("until [ -s {written} ]; do kill -0 $!; sleep 0.01; done; kill -STOP $!");
        let script = format!("{bench} {first} & trap \"kill -9 $!\" EXIT; {stopped}; timeout 60 {bench} {second}");
        shell(&scratch, &script).assert(1, "another simulation is writing there");
    }
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn fragments_and_selections_need_no_rebuild_on_icarus_or_verilator() {
    let (scratch, whole) = SYSTEM_ON_ICARUS.record("");
    for bench in [BLOCK_ON_ICARUS, BLOCK_ON_VERILATOR] {
        let mut sums = vec![whole.line("monitor=").to_owned()];
        for fragment in ["2us..2.5us", "3us..3.2us,idle:5,random:9:4"] {
            let ran = bench.run(&scratch, &format!("+W2S_REPLAY=rec.vcd +W2S_FRAGMENT={fragment} +W2S_OUT=part"));
            ran.assert(1, "W2S: fragment-differs: the fragment's inputs arrived, but these outputs are not as");
            let unjudged = format!("+W2S_REPLAY=rec.vcd +W2S_FRAGMENT={fragment} +W2S_INPUTS_ONLY");
            bench.run(&scratch, &unjudged).assert(0, "W2S: inputs-delivered: ");
            assert!(!sums.contains(&ran.line("monitor=").to_owned()));
            sums.push(ran.line("monitor=").to_owned());
        }
        let plan = scratch.json(&["replay", "plan", "part/replay.toml"]);
        let kinds: Vec<_> = plan["chain"].as_array().unwrap().iter().map(|link| &link["kind"]).collect();
        assert_eq!(kinds, ["reset", "window", "idle", "random"]);
        // The testbench keeps `enable` high, which the recording did not.
        bench.run(&scratch, "+W2S_REPLAY=rec.vcd +W2S_SKIP=en*").assert(1, "W2S: non-equivalent: enable first differs");
    }
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_replay_that_departs_or_is_cut_short_fails_on_icarus_and_verilator() {
    let (scratch, _) = SYSTEM_ON_ICARUS.record("");
    let buggy = BUGGY_BLOCK_ON_ICARUS.run(&scratch, "+W2S_REPLAY=rec.vcd");
    buggy.assert(1, "W2S: non-equivalent: sum first differs");
    let short =
        [SYSTEM_ON_ICARUS, SYSTEM_ON_VERILATOR].map(|bench| bench.run(&scratch, "+W2S_REPLAY=rec.vcd +cycles=50"));
    short.iter().for_each(|ran| ran.assert(1, "W2S: non-equivalent: the replay stops at 505 ns of 4,005 ns"));
    for ran in short.iter().chain([&buggy]) {
        scratch.write_aged("sim.log", &ran.log);
        assert_eq!(scratch.json(&["triage", "sim.log"])["runs"][0]["verdict"], "fail", "{}", ran.log);
    }
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_replay_that_cannot_start_is_no_pass_on_icarus_or_verilator() {
    let (scratch, original) = SYSTEM_ON_ICARUS.record("");
    let recording = std::fs::read_to_string(scratch.path().join("rec.vcd")).unwrap();
    scratch.write("lacking.vcd", recording.replace(" key ", " other "));
    scratch.write("notes.txt", "mine");
    scratch.write("wide.vcd", recording.replace("8 e data [7:0]", "9 e data [8:0]"));
    for bench in [SYSTEM_ON_ICARUS, SYSTEM_ON_VERILATOR] {
        for (plusargs, cause) in [
            ("+W2S_REPLAY=none.vcd", "none.vcd: No such file"),
            ("+W2S_REPLAY=lacking.vcd", "port key: this input was not recorded"),
            ("+W2S_REPLAY=wide.vcd", "port data: its width is 8"),
            ("+W2S_REPLAY=rec.vcd +W2S_FRAGMENT", "the fragment has no window"),
            ("+W2S_REPLY=rec.vcd", "is not a setting"),
            ("+W2S_RECORD=notes.txt", "refusing to overwrite notes.txt"),
            ("+W2S_RECORD=no/folder.vcd", "cannot write no/folder.vcd"),
            ("+W2S_REPLAY=rec.vcd +W2S_RECORD=./rec.vcd +W2S_FALLBACK=original", "would overwrite"),
        ] {
            let ran = bench.run(&scratch, plusargs);
            ran.assert(1, cause);
            assert!(!ran.log.contains("total="), "{plusargs} let the test run");
        }
        bench.run(&scratch, "+W2S_RECORD=/dev/full").assert(1, "cannot write /dev/full");
    }
    let fallen_back = SYSTEM_ON_ICARUS.run(&scratch, "+W2S_REPLAY=lacking.vcd +W2S_FALLBACK=original");
    fallen_back.assert(0, "nothing is replayed, and the original test runs");
    assert_eq!(fallen_back.line("monitor="), original.line("monitor="));

    let file = SYSTEM_ON_ICARUS.command().replace("vvp ", "") + ".sv";
    let sources = format!("$FIXTURES/system_tb.sv $FIXTURES/mixer.sv {file}; vvp sim +W2S_REPLAY=rec.vcd");
    let only_one_top =
        shell(&scratch, &format!("iverilog -o sim -s system_tb $(dvlens sim flags icarus --from $KIT) {sources}"));
    only_one_top.assert(1, "add -s w2s_inject");
    assert_ne!(shell(&scratch, &format!("iverilog -o sim -g2012 -I$KIT/sv {sources}")).status, 0);
}

#[test]
#[ignore = "needs Verilator"]
fn verilator_replays_ports_that_are_interfaces_arrays_and_structs() {
    let bench = Bench("verilator", "shapes.sv");
    let (scratch, _) = bench.record("+verilator+seed+3");
    bench.run(&scratch, "+W2S_RECORD=other.vcd +verilator+seed+4");
    assert_eq!(scratch.json(&["diff", "rec.vcd", "other.vcd"])["equal"], false);
    bench.run(&scratch, "+W2S_REPLAY=rec.vcd +W2S_RECORD=again.vcd +verilator+seed+4").assert(0, EQUIVALENT);
    assert_eq!(scratch.json(&["diff", "rec.vcd", "again.vcd"])["differences"], json!([]));
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn icarus_replays_an_inout_and_x_and_z_into_a_bench_that_verilator_traced() {
    let bench = Bench("icarus", "pads.sv");
    let (scratch, _) = bench.record("");
    assert!(std::fs::read_to_string(scratch.path().join("rec.vcd")).unwrap().contains("bxz"));
    bench
        .run(&scratch, "+quiet +W2S_REPLAY=rec.vcd")
        .assert(1, "W2S: inout-unchecked: it is not known whether the design drove pad");
    bench.run(&scratch, "+W2S_REPLAY=rec.vcd +W2S_SKIP=pad").assert(0, EQUIVALENT);
    bench.run(&scratch, "+quiet +W2S_REPLAY=rec.vcd +W2S_SKIP=pad").assert(1, "non-equivalent");
}

fn targets(arguments: &str) -> String {
    let ran = shell(&Scratch::new(), &format!("dvlens replay inject --json {arguments}"));
    let report: serde_json::Value = serde_json::from_str(&ran.log).unwrap_or_else(|_| panic!("{}", ran.log));
    let inputs = report["ports"].as_array().unwrap().iter().filter(|port| port["direction"] == "input");
    inputs.map(|port| format!("{} <- {}\n", port["name"], port["target"]).replace('"', "")).collect()
}

#[test]
fn each_input_is_traced_to_where_the_testbench_drives_it() {
    assert_eq!(
        targets("--instance core -- $FIXTURES/block_tb.sv $FIXTURES/mixer.sv"),
        "clk <- block_tb.ck
slow_clk <- block_tb.around.core.slow_clk
rst_n <- block_tb.reset_n
valid <- block_tb.bus.go
data <- block_tb.bus.payload
mode <- {block_tb.bus.upper, block_tb.bus.lower}
key <- block_tb.bus.settings[9:6]
enable <- block_tb.around.on
"
    );
    assert_eq!(
        targets("-- $FIXTURES/shapes.sv").replace("shapes_tb.", ""),
        "main.clk <- wide.clk
main.value <- wide.value
bare.clk <- plain.clk
bare.value <- plain.value
lanes[1].clk <- many[0].clk
lanes[1].value <- many[0].value
lanes[2].clk <- many[1].clk
lanes[2].value <- many[1].value
op <- op
shift <- control[3:1]
pair[0] <- pair[2]
pair[1] <- pair[1]
odd$name! <- flag
twin <- slot[0].dut.twin
looped <- null
"
    );
    let scratch = Scratch::new();
    let unclear = shell(&scratch, "dvlens replay inject -- $FIXTURES/block_tb.sv $FIXTURES/mixer.sv");
    unclear.assert(2, "--instance; the testbench holds");
    scratch.write("mine.sv", "module mine; endmodule");
    shell(&scratch, "dvlens replay inject --inject mine.sv -- $FIXTURES/pads.sv").assert(2, "dvlens did not create");
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_plan_maps_a_recording_onto_a_testbench_for_icarus_with_or_without_verilator() {
    let (scratch, recorded) = SYSTEM_ON_ICARUS.record("");
    let sources = "$(dvlens sim flags icarus --from $KIT) $FIXTURES/block_tb.sv $FIXTURES/mixer.sv";
    let replay = format!("iverilog -o sim {sources} w2s_inject.sv; vvp sim +W2S_REPLAY=plan.toml");
    let traced = shell(
        &scratch,
        &format!("dvlens replay plan rec.vcd -o plan.toml --instance around.core -- {sources}; {replay}"),
    );
    traced.assert(0, EQUIVALENT);
    assert_eq!(traced.line("monitor="), recorded.line("monitor="));
    let row = &scratch.json(&["replay", "plan", "plan.toml"])["port"][4];
    assert_eq!(
        [&row["recorded"], &row["name"], &row["target"]],
        ["system_tb.sys.u_mixer.data", "data", "block_tb.bus.payload"]
    );

    let by_hand = "rm w2s_inject.sv; program=$(command -v dvlens)
                   PATH= $program replay plan rec.vcd -o plan.toml --instance block_tb.around.core";
    shell(&scratch, &format!("{by_hand}; {replay}")).assert(0, EQUIVALENT);
}
