//! What `dvlens_uvm_pkg` writes on real UVM, and what dvlens concludes from it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::uvm_bench::{ROOT, Run, SIDECAR, assert_slang_elaborates, command, pick, program, steps};

/// Seeds of `soc_mixed_test` that miss the planted bugs, and that hit the RAM's.
const LUCKY: u32 = 3;
const UNLUCKY: u32 = 4;
const INNER: &str = "uvm_test_top.pcie_vip[2].inner";

#[test]
#[ignore = "needs UVM"]
fn a_passing_run_has_a_header_its_messages_its_phases_and_an_end() {
    let plusargs = [SIDECAR, "+DVLENS_RTL_HASH=ab12", "+DVLENS_FIELD=branch,main,old", "+DVLENS_FIELD=host,b7"];
    let run = Run::test("soc_mixed_test", LUCKY, &plusargs);
    let records = run.records();
    let (header, end) = (&records[0], records.last().unwrap());
    let expected = json!(["run", "soc_mixed_test.3", "soc_mixed_test", "3", "ab12", "main,old", "b7"]);
    assert_eq!(pick(header, "kind run test seed rtl_hash branch host"), expected);
    assert!(header["tool_version"].as_str().unwrap().starts_with("Verilator 5."), "{header}");
    assert_eq!(pick(end, "kind verdict errors"), json!(["end", "pass", 0]));

    let phases = run.having("kind", "phase");
    let phase = |name: &str| phases.iter().find(|phase| phase["name"] == name).unwrap();
    assert_eq!((phases.len(), &phase("build")["sim_ns"], &phase("run")["sim_ns"]), (21, &json!(0), &end["ts"]));
    assert!((0.001..end["wall_ms"].as_f64().unwrap()).contains(&phase("run")["wall_ms"].as_f64().unwrap()));

    let printed = |record: &Value| {
        let text = |name: &str| record[name].as_str().unwrap();
        let place = format!("{}({}) @ {} ns", text("file"), record["line"], record["ts"]);
        format!("UVM_{} {place}: {} [HOST] {}", text("sev"), text("comp"), text("msg"))
    };
    let logged: Vec<_> = run.log.lines().filter(|line| line.contains(" [HOST] ")).collect();
    assert!(logged.len() > 20);
    assert_eq!(run.having("id", "HOST").iter().map(printed).collect::<Vec<_>>(), logged);

    assert_eq!(run.judged(&[])["verdict"], "pass");
    assert_eq!(pick(&run.judged_by("run.jsonl"), "verdict test seed"), json!(["pass", "soc_mixed_test", "3"]));
    let count = |path| run.scratch.run(&["log", path, "--id", "HOST", "--count"]).stdout;
    assert_eq!(count("run"), count("run/sim.log"));
}

#[test]
#[ignore = "needs UVM"]
fn any_text_and_the_users_fields_arrive_intact() {
    let scratch = Scratch::new();
    let mut simulation = command(&scratch, program());
    let text = b"+do=warning,A\"B,\\ \"q\" %s\n\t\x01\x7f \xc3\xa9\xf0\x9f\x99\x82 \xff\xed\xa0\x80\xc3";
    simulation.args(steps("wait,1.234|fields|describe,mode,fast")).arg(OsStr::from_bytes(text)).arg(SIDECAR);
    let run = Run::of(scratch, simulation);

    let expected = json!([1.234, INNER, "\\ \"q\" %s\n\t\x01\x7f é🙂 \u{ff}\u{ed}\u{a0}\u{80}\u{c3}"]);
    assert_eq!(pick(&run.only("id", "A\"B"), "ts comp msg"), expected);
    let fields = pick(&run.only("id", "FIELDS"), "verbosity addr offset wide port kind user_kind txn_id item");
    let item = "read addr=0x000 data=0x00000007";
    assert_eq!(fields, json!([100, 0x1f0, -5, "'hff0000000000000001", "a \"b\"", null, "end", "t7", item]));
    assert_eq!(run.only("mode", "fast")["kind"], "run");
    assert_eq!(run.scratch.run(&["log", "run/run.jsonl", "--field", "addr=496", "--count"]).stdout, "1\n");
}

#[test]
#[ignore = "needs UVM"]
fn the_library_changes_neither_stimulus_console_nor_waves() {
    let on = [SIDECAR, "+dice", "+metrics_interval_ns=35", "+DVLENS_WATCHDOG_NS=700", "+DVLENS_SEV_FILE=info,all.log"];
    let mut consoles = BTreeSet::new();
    for (test, seed) in [("soc_mixed_test", LUCKY), ("soc_mixed_test", UNLUCKY), ("loose_test", 1), ("loose_test", 2)] {
        let [without, with] = [&["+dice"][..], &on].map(|plusargs| Run::test(test, seed, plusargs));
        assert!(without.log.contains(" [HOST] write") && without.log.contains("dice: "));
        assert_eq!((without.console(), without.end()), (with.console(), with.end()), "{test} {seed}");
        assert_eq!(std::fs::read_dir(without.scratch.path().join("run")).unwrap().count(), 1);
        consoles.insert(without.console().concat());
    }
    assert_eq!(consoles.len(), 4);

    let [without, with] = ["", SIDECAR].map(|plusarg| Run::test("loose_test", 1, &["+dump=dump.vcd", plusarg]));
    assert!(without.read("dump.vcd") == with.read("dump.vcd") && !with.read("dump.vcd").contains("dvlens"));
}

#[test]
#[ignore = "needs UVM"]
fn the_first_error_has_its_sequences_kinds_transaction_and_the_designs_state() {
    let run = Run::test("soc_mixed_test", UNLUCKY, &[SIDECAR, "+DVLENS_RTL_HASH=ab12"]);
    let failure = run.failure();
    assert!(run.having("sev", "ERROR").len() > 1 && run.having("sev", "ERROR")[0] == failure);
    let expected = json!(["RAM_DATA", "uvm_test_top.env.scoreboard", "run", "soc_mixed_test", "4", "ab12"]);
    assert_eq!(pick(&failure, "id comp phase test seed rtl_hash"), expected);
    assert_eq!(failure["seq"].as_array().unwrap().last().unwrap(), "traffic_vseq");
    let kinds = failure["last_kinds"].as_array().unwrap();
    assert!(kinds.len() == 5 && kinds.contains(&json!("READ")) && !kinds.contains(&json!("host_item")), "{failure}");
    assert_eq!(failure["dut"]["refused"], 0);
    let first_hop = &run.having("txn_id", failure["txn_id"].clone())[0];
    assert!(first_hop["msg"].as_str().unwrap().starts_with("read addr=0x7"), "{first_hop}");
    assert_eq!(run.records().last().unwrap()["verdict"], "fail");

    let rule = "rules: [{match: {id: RAM_DATA}, fingerprint: '{{ seq[-1] }}|{{ phase }}|{{ dut.refused }}'}]";
    run.scratch.write("rules.yaml", format!("version: 1\n{rule}\n"));
    let report = run.scratch.json(&["triage", "run", "--rules", "rules.yaml"]);
    assert_eq!(report["buckets"][0]["fingerprint"], "traffic_vseq|run|0");
}

#[test]
#[ignore = "needs UVM"]
fn the_sequence_chain_is_the_one_that_is_running() {
    let cases = [
        ("complaining_test", "", json!(["complaining_burst_seq", "block_seq", "traffic_vseq"])),
        ("loose_test", "+during", json!(["bare_seq", "loose_vseq"])),
        ("loose_test", "+after", json!(["loose_vseq"])),
        ("loose_test", "+later", json!([])),
    ];
    for (test, when, chain) in cases {
        let run = Run::test(test, 1, &[SIDECAR, when]);
        let failure = run.failure();
        assert_eq!(failure["seq"], chain, "{test} {when}");
        assert_eq!(failure["comp"], run.judged(&[])["first_error"]["comp"]);
        assert!(test != "loose_test" || failure["last_kinds"][0] == "host_item", "{failure}");
    }
}

#[test]
#[ignore = "needs UVM"]
fn the_phase_is_the_true_one_and_a_library_is_cut_off() {
    let cases = [("build", ""), ("run", ""), ("run", "wait,5|"), ("reset", "wait,5|"), ("main", ""), ("check", "")];
    for (phase, first) in cases {
        let run = Run::script(&format!("{first}error,CRC,bad"), &[SIDECAR, &format!("+in={phase}")]);
        assert_eq!(pick(&run.failure(), "phase masked_comp"), json!([phase, "uvm_test_top.pcie_vip[*].inner"]));
        assert_eq!(run.only("kind", "end")["verdict"], "fail");
    }
    let run = Run::script("error,CRC,bad", &[SIDECAR, "+DVLENS_LIBRARY_ROOT=usb", "+DVLENS_LIBRARY_ROOT=*_vip"]);
    let expected = json!([INNER, "uvm_test_top.pcie_vip[*]", ["usb", "*_vip"]]);
    assert_eq!(pick(&run.failure(), "comp masked_comp library_roots"), expected);
    assert_eq!(run.scratch.json(&["triage", "run"])["buckets"][0]["fingerprint"], "CRC|pcie_vip[*]|bad");
}

#[test]
#[ignore = "needs UVM"]
fn metrics_are_sampled_at_the_interval_and_once_more_at_the_end() {
    let run = Run::script("wait,300|level,4|error,A,a|error,B,b|wait,310", &[SIDECAR, "+metrics_interval_ns=250"]);
    let times = vec![250.0, 500.0, 610.0];
    assert_eq!(run.samples("errors"), (times.clone(), vec![json!(0), json!(2), json!(0)]));
    assert_eq!(run.samples("level"), (times.clone(), vec![json!(0), json!(4), json!(4)]));
    let (rated, rates) = run.samples("sim_rate");
    assert!(rated == times && rates.iter().all(|rate| rate.as_f64().unwrap() > 0.0), "{rates:?}");

    let sampled = |interval: &str| Run::script("wait,2500", &[SIDECAR, interval]).samples("level").0;
    assert_eq!((sampled(""), sampled("+metrics_interval_ns=0")), (vec![1000.0, 2000.0, 2500.0], vec![2500.0]));
    let refused = Run::script("wait,5", &[SIDECAR, "+metrics_interval_ns=1us"]);
    assert!(!refused.succeeded && refused.log.contains("+metrics_interval_ns=1us must be a plain number"));
}

#[test]
#[ignore = "needs UVM"]
fn the_ready_probes_agree_with_the_trace() {
    let run = Run::test("soc_mixed_test", LUCKY, &[SIDECAR, "+metrics_interval_ns=0"]);
    let last = |name: &str| run.samples(name).1.remove(0);
    let times = |id: &str, comp: &str| -> Vec<f64> {
        let is_job = |hop: &Value| hop["msg"].as_str().unwrap().starts_with("tag=");
        let hops = run.having("id", id).into_iter().filter(|hop| hop["comp"].as_str().unwrap().contains(comp));
        hops.filter(is_job).map(|hop| hop["ts"].as_f64().unwrap()).collect()
    };
    let spans = |from: Vec<f64>, to: Vec<f64>| from.iter().zip(to).map(|(from, to)| to - from).collect::<Vec<_>>();
    let checked = run.only("id", "CHECKED")["msg"].take();
    assert_eq!(json!(format!("{} transactions", last("throughput"))), checked);

    let mut latencies = spans(times("OBSERVE", "monitor"), times("FINISH", "scoreboard"));
    latencies.sort_by(f64::total_cmp);
    let expected = [latencies[25], latencies[47], latencies[49], 50.0].map(|value| json!(value as u64));
    assert_eq!(pick(&last("latency_ns"), "p50 p95 p99 n"), json!(expected));

    let held: f64 = spans(times("START", "sequencer"), times("OBSERVE", "monitor")).iter().sum();
    let share = held / run.only("kind", "end")["ts"].as_f64().unwrap();
    assert!((last("job_occupancy").as_f64().unwrap() - share).abs() < 0.001, "{share}");
    assert!((50.0..100.0).contains(&last("coverage").as_f64().unwrap()));
    assert_eq!(last("queue_depth"), 0);
}

#[test]
#[ignore = "needs UVM"]
fn a_trace_follows_each_item_from_its_layered_sequence_to_the_scoreboard() {
    let run = Run::test("soc_mixed_test", LUCKY, &[SIDECAR, "+UVM_VERBOSITY=UVM_LOW"]);
    assert_eq!(run.scratch.json(&["trace", "run"])["stalled"], json!([]));
    let hops = run.scratch.json(&["trace", "run", "--txn", "1.2"])["hops"].take();
    let hops = hops.as_array().unwrap();
    let comps: Vec<_> = hops.iter().map(|hop| &hop["comp"].as_str().unwrap()["uvm_test_top.env.".len()..]).collect();
    assert_eq!(comps, ["host.sequencer@@traffic.block.fill", "host.driver", "host.monitor", "scoreboard"]);
    assert!(hops.iter().all(|hop| hop["msg"] == hops[0]["msg"]));
    assert_eq!(run.having("txn_id", "1.2")[0]["parent_txn_id"], "1");
    assert_eq!(run.having("txn_id", "1").iter().map(|hop| &hop["id"]).collect::<Vec<_>>(), ["START", "FINISH"]);
    assert!(Run::test("loose_test", 1, &[SIDECAR, "+DVLENS_NO_TRACE"]).having("id", "DRIVE").is_empty());
}

#[test]
#[ignore = "needs UVM"]
fn ids_cross_layers_and_resets_and_only_those_long_unused_are_forgotten() {
    for (crowd, whole) in [(20_000, "the whole is '1'"), (45_000, "the whole is ''")] {
        let run = Run::script(&format!("relay,{crowd}"), &[SIDECAR]);
        let hops = run.having("verbosity", 300);
        let ids: Vec<_> = hops.iter().map(|hop| &hop["txn_id"]).collect();
        assert_eq!(ids, ["1", "1.1", "1.2", "1.1", "1.2", "1.2", "2", "1.2"]);
        assert_eq!(hops[7]["msg"], whole);
    }
}

#[test]
#[ignore = "needs UVM"]
fn the_stored_runs_of_tonight_are_what_the_uvm_testbench_gives() {
    let labels = std::fs::read_to_string(format!("{ROOT}/samples/labels.csv")).unwrap();
    let names = labels.lines().filter_map(|line| line.strip_prefix("tonight/")?.split(',').next()?.split_once('/'));
    let names: Vec<_> = names.filter(|(test, _)| test.starts_with("soc_")).collect();
    assert!(!names.is_empty());
    let reports = |log: &str| log.lines().filter(|line| line.contains(": uvm_test_top")).collect::<String>();
    for (test, seed) in names {
        let stored = std::fs::read_to_string(format!("{ROOT}/samples/nights/tonight/{test}/{seed}/sim.log")).unwrap();
        let run = Run::test(test, seed.parse().unwrap(), &["+UVM_NO_RELNOTES", "+DVLENS_WATCHDOG_NS=10000"]);
        assert!(reports(&stored) == reports(&run.log), "run samples/uvm/regenerate; {test}/{seed} differs");
    }
}

#[test]
#[ignore = "needs UVM"]
fn a_hang_is_named_by_what_was_blocked() {
    let run = Run::test("soc_job_test", 1, &[SIDECAR, "+DVLENS_WATCHDOG_NS=10000"]);
    let failure = run.failure();
    let chain = ["job_seq", "traffic_vseq"];
    let expected =
        json!(["WATCHDOG_TIMEOUT", chain, "uvm_test_top.env.jobs.sequencer", "run", ["run: uvm_test_top (1)"]]);
    assert_eq!(pick(&failure, "id seq sequencer phase objections"), expected);
    assert!(run.log.contains("whose driver has held a job_item since") && run.log.contains("objection in run"));
    let last_hop = run.having("verbosity", 300).pop().unwrap();
    assert_eq!(failure["ts"].as_f64().unwrap(), last_hop["ts"].as_f64().unwrap() + 10_000.0);

    assert_eq!(run.scratch.json(&["triage", "run"])["buckets"][0]["title"], "Hang in job_seq");
    assert_eq!(run.scratch.json(&["metrics", "run"])["diagnosis"], "hang");
    let stalled = run.scratch.json(&["trace", "run"])["stalled"].take();
    assert_eq!(stalled.as_array().unwrap().len(), 1);
    assert_eq!(stalled[0]["last_comp"], "uvm_test_top.env.jobs.driver");

    let timed_out = Run::test("soc_job_test", 1, &[SIDECAR, "+cycles=3000", "+metrics_interval_ns=0"]);
    assert_eq!(pick(&timed_out.failure(), "id seq"), json!(["PH_TIMEOUT", chain]));
    let fed = Run::script("wait,80|progress|wait,80|progress|hang", &["+DVLENS_WATCHDOG_NS=100"]);
    assert!(fed.log.contains("@ 260 ns: reporter [WATCHDOG_TIMEOUT]"), "{}", fed.log);
}

#[test]
#[ignore = "needs UVM"]
fn the_sampler_does_not_keep_a_dead_simulation_going() {
    let [without, with] = ["", SIDECAR].map(|plusarg| Run::script("wait,15|hang", &[plusarg]));
    assert_eq!((without.console(), without.end()), (with.console(), "9200s"));
    let times = with.samples("level").0;
    assert!(times[9_999] == 10_000_000.0 && times.len() < 12_000, "{}", times.len());
}

#[test]
#[ignore = "needs UVM"]
fn however_a_run_ends_its_errors_and_samples_are_on_disk() {
    let cases = [
        ("error,E,a|fatal,F,b", "", Some("fail"), "fail"),
        ("error,E,a|error,E,b|wait,5", "+UVM_MAX_QUIT_COUNT=2", Some("fail"), "fail"),
        ("action,I,9|info,I,a|wait,5", "", Some("incomplete"), "incomplete"),
        ("error,E,a|system_fatal", "", None, "fail"),
        ("finish|wait,5", "", None, "incomplete"),
    ];
    for (ending, plusarg, written, judged) in cases {
        let run = Run::script(&format!("wait,2500|{ending}"), &[SIDECAR, plusarg]);
        let last = run.records().pop().unwrap();
        assert_eq!(last["verdict"].as_str(), written, "{ending}");
        assert_eq!(run.having("sev", "ERROR").len(), ending.matches("error").count());
        assert_eq!(run.samples("level").0, [1000.0, 2000.0, 2500.0][..2 + usize::from(written.is_some())]);
        assert_eq!(run.having("id", "LAST_WORDS").len(), usize::from(written.is_some()));
        assert_eq!(run.judged_by("run.jsonl")["verdict"], judged, "{ending}");
    }
    let unknown = Run::test("no_such_test", 1, &[SIDECAR]);
    assert_eq!(pick(&unknown.failure(), "id test"), json!(["INVTST", "no_such_test"]));
}

#[test]
#[ignore = "needs UVM"]
fn a_killed_run_keeps_its_error_and_leaves_no_torn_line() {
    let scratch = Scratch::new();
    let script = steps("wait,1500|error,E,a|flood,2000000000");
    let mut simulation = command(&scratch, program()).args(script).arg(SIDECAR).spawn().unwrap();
    let (sidecar, began) = (scratch.path().join("run/run.jsonl"), Instant::now());
    while sidecar.metadata().map_or(0, |file| file.len()) < 50_000 && began.elapsed() < Duration::from_secs(60) {
        std::thread::sleep(Duration::from_millis(5));
    }
    simulation.kill().and_then(|()| simulation.wait()).unwrap();
    let run = Run { scratch, log: String::new(), succeeded: false };
    assert_eq!((&run.failure()["id"], run.samples("level").0), (&json!("E"), vec![1000.0]));
    assert_eq!(run.records().pop().unwrap()["id"], "FLOOD");
}

#[test]
#[ignore = "needs UVM"]
fn a_path_that_cannot_be_written_stops_the_run_at_once() {
    for plusarg in ["+DVLENS_SIDECAR=absent/x", "+DVLENS_SEV_FILE=error,absent/x"] {
        let run = Run::script("wait,5", &[plusarg]);
        assert!(!run.succeeded && run.log.contains("cannot write \"absent/x\"") && !run.log.contains("RNTST"));
        assert_eq!(run.judged(&[])["verdict"], "fail");
    }
}

#[test]
#[ignore = "needs Verilator"]
fn verilator_says_plainly_that_uvm_1_1_is_too_old() {
    let scratch = Scratch::new();
    scratch.write("uvm_macros.svh", "`define UVM_MAJOR_VERSION_1_1\n");
    let compile = "verilator --lint-only $(dvlens sim flags verilator --uvm)";
    let output = scratch.command("sh").args(["-c", compile]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("needs UVM 1.2 or later"), "{output:?}");
}

#[test]
#[ignore = "needs UVM and slang"]
fn slang_elaborates_the_library_and_the_sample() {
    assert_slang_elaborates("../tests/uvm/scenarios.sv");
}
