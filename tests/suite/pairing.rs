//! `diff` on runs: finding the twin, warning of an unfair pair, and the commands that would make a fair one.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::waves::dump;

const FAILURE: &str = "UVM_ERROR sb.sv(3) @ 15 ns: env.sb [SB] wrong\n";

fn log(seed: u32, event: &str) -> String {
    let opening = "UVM_INFO @ 0 ns: reporter [RNTST] Running test dma...\n";
    format!("{opening}UVM_INFO @ 0 ns: top [CFG] seed={seed}\n{event}--- UVM Report Summary ---\nUVM_FATAL :    0\n")
}

fn nights() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("old/a/sim.log", log(17, ""));
    scratch.write("old/b/sim.log", log(18, ""));
    scratch.write("new/a/sim.log", log(17, FAILURE));
    scratch
}

fn reruns(scratch: &Scratch, options: &[&str]) -> Value {
    let outcome = scratch.run(&[&["diff", "new/a", "--json"], options].concat());
    assert_eq!(outcome.status, 2, "nothing was compared");
    serde_json::from_str::<Value>(&outcome.stdout).expect(&outcome.stderr)["rerun"].take()
}

#[test]
fn runs_are_compared_by_their_waves_at_the_first_error_or_else_by_their_logs() {
    let scratch = nights();
    let by_logs = scratch.json(&["diff", "new/a", "--baseline", "old"]);
    assert_eq!([&by_logs["runs"]["good"]["path"], &by_logs["first_wrong"]["kind"]], ["old/a", "extra"]);
    assert!(by_logs["rerun"]["good"].as_str().unwrap().contains("17"));

    scratch.write("old/a/dump.vcd", dump("$var wire 1 ! q $end", "#0 0! #20"));
    scratch.write("new/a/dump.vcd", dump("$var wire 1 ! q $end", "#0 0! #10 1! #20"));
    for paths in [&["old/a", "new/a"][..], &["new/a", "--baseline", "old"]] {
        let report = scratch.json(&[&["diff"], paths].concat());
        assert_eq!(json!([report["at"], report["runs"]["same_stimulus"], report["rerun"]]), json!([15, true, null]));
    }
    assert_eq!(scratch.json(&["diff", "old/a", "new/a", "--transactions"])["extra"], 1);
}

#[test]
fn runs_are_equal_only_if_all_their_waveforms_are() {
    let scratch = nights();
    let wave = |changes: &str| dump("$var wire 1 ! q $end", &format!("#0 0! {changes} #20"));
    for run in ["old/a", "new/a"] {
        ["bus", "core", "dma"].iter().for_each(|name| _ = scratch.write(&format!("{run}/{name}.vcd"), wave("")));
    }
    let diff = || scratch.json(&["diff", "old/a", "new/a"]);
    assert!(diff()["equal"] == false && diff()["notes"].to_string().contains("different verdicts"));
    scratch.write("new/a/sim.log", log(17, ""));
    assert_eq!(diff()["equal"], true);
    scratch.write("old/a/extra.vcd", wave(""));
    assert!(diff()["equal"] == false && diff()["notes"].to_string().contains("no counterpart of old/a/extra.vcd"));
    scratch.write("new/a/extra.vcd", "$var broken");
    assert!(diff()["equal"] == false && diff()["notes"].to_string().contains("Not compared: new/a/extra.vcd"));

    scratch.write("new/a/sim.log", log(17, FAILURE));
    scratch.write("new/a/core.vcd", wave("#12 1!"));
    scratch.write("new/a/dma.vcd", wave("#7 1!"));
    assert!(diff()["differences"][0]["first"] == 7 && diff()["notes"].to_string().contains("core.vcd also differs"));
    assert_eq!(scratch.json(&["explain", "new/a", "--baseline", "old"])["suspects"][0]["time"], 7);
}

#[test]
fn runs_without_waveforms_are_equal_only_if_their_sidecars_and_logs_all_are() {
    let scratch = Scratch::new();
    let record = |text: &str| format!("{}\n", json!({"ts": 1, "sev": "INFO", "id": "A", "msg": text}));
    let write = |run: &str, [first, second, printed]: [&str; 3]| {
        scratch.write(&format!("{run}/a.jsonl"), record(first));
        scratch.write(&format!("{run}/b.jsonl"), record(second));
        scratch.write(&format!("{run}/sim.log"), log(17, &format!("sum={printed}\n")));
    };
    write("good", ["1", "1", "1"]);
    for texts in [["1", "1", "1"], ["1", "2", "1"], ["1", "1", "2"]] {
        write("bad", texts);
        assert_eq!(scratch.run(&["diff", "good", "bad"]).status, i32::from(texts.contains(&"2")), "{texts:?}");
    }
}

#[test]
fn an_unfair_pair_is_called_so() {
    let scratch = nights();
    scratch.write("other/sim.log", log(17, "").replace("dma", "uart"));
    for (good, bad, warning) in [
        ("old/b", "new/a", "SEEDS DIFFER"),
        ("other", "new/a", "TESTS DIFFER"),
        ("new/a", "old/a", "Name the good run first"),
    ] {
        assert!(scratch.run(&["diff", good, bad]).stdout.contains(warning), "{warning}");
    }
    assert!(scratch.json(&["diff", "old/b", "new/a"])["rerun"]["good"].as_str().unwrap().contains("seed=17"));
    assert!(scratch.run(&["diff", "new/a", "--baseline", "old/b"]).stderr.contains("no pass of dma seed 17"));
}

#[test]
fn the_rules_give_the_reruns() {
    let scratch = nights();
    let rules = "rerun: make T={{ test }}\n";
    scratch.write("plain.yaml", rules);
    scratch.write("waves.yaml", format!("{rules}rerun_with_waves: make S={{{{ seed }}}} W=1\nrerun_good_with_waves: make -C old S={{{{ seed }}}} W=1\n"));
    let plain = reruns(&scratch, &["--rules", "plain.yaml"]);
    assert!(plain["bad"] == "make T=dma" && plain["notes"].to_string().contains("option for dumping"));
    assert_eq!(
        reruns(&scratch, &["--rules", "waves.yaml"]),
        json!({"good": "make -C old S=17 W=1", "bad": "make S=17 W=1", "notes": []})
    );
}

#[test]
fn an_echoed_command_is_repeated_with_its_seed_unless_a_shell_would_act_on_it() {
    let rerun_after = |echo: &str| {
        let scratch = nights();
        scratch.write("new/a/sim.log", format!("{echo}\n{}", log(17, FAILURE)));
        reruns(&scratch, &[])["bad"].as_str().unwrap().to_owned()
    };
    assert_eq!(
        rerun_after(
            "Command: /farm/simv +UVM_TESTNAME=dma +beats=9 +ntb_random_seed_automatic -ucli -i go.tcl -l sim.log"
        ),
        "./simv +UVM_TESTNAME=dma +beats=9 +ntb_random_seed=17 +vcs+dumpfile+bad.vcd"
    );
    assert!(rerun_after("# vsim -c top -do \"run -all\" -sv_seed random").starts_with("vsim -c top -sv_seed 17 "));
    assert_eq!(
        rerun_after("Command: simv +a=$(reboot)"),
        "./simv +UVM_TESTNAME=dma +ntb_random_seed=17 +vcs+dumpfile+bad.vcd"
    );
}
