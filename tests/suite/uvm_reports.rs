//! How `dvlens_uvm_pkg` governs reports on real UVM, and that UVM's own controls work as they did.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::uvm_bench::{Run, SIDECAR, pick};

const WAIVERS: &str = "+DVLENS_WAIVERS=../waivers";

fn waived(waivers: impl AsRef<[u8]>, script: &str, plusargs: &[&str]) -> Run {
    let scratch = Scratch::new();
    scratch.write("waivers", waivers);
    Run::script_in(scratch, script, plusargs)
}

/// A count from UVM's own summary.
fn counted(run: &Run, label: &str) -> usize {
    run.log.lines().rev().find_map(|line| line.strip_prefix(label)?.trim().parse().ok()).unwrap_or(0)
}

#[test]
#[ignore = "needs UVM"]
fn verbosity_actions_and_the_quit_count_work_as_before() {
    // How many of the 36 messages, at six levels from three components with two ids, get through.
    let cases = [
        ("levels", "", 18),
        ("levels", "+UVM_VERBOSITY=UVM_NONE", 6),
        ("levels", "+UVM_VERBOSITY=UVM_HIGH", 24),
        ("loud_component|levels", "", 22),
        ("loud_subtree|levels", "", 22),
        ("loud_id|levels", "", 21),
        ("levels", "+uvm_set_verbosity=*.inner,LEVEL,UVM_FULL,run", 20),
        ("levels", "+uvm_set_verbosity=*.inner,LEVEL,UVM_FULL,check", 18),
        ("levels|wait,9|levels", "+uvm_set_verbosity=*.inner,_ALL_,UVM_NONE,time,5000", 32),
        ("levels", "+uvm_set_action=*,OTHER,UVM_INFO,UVM_NO_ACTION", 9),
        ("action,LEVEL,0|levels", "", 15),
        ("error,E,a|wait,1|levels", "+UVM_MAX_QUIT_COUNT=1", 0),
        ("error,E,a|wait,1|levels", "+UVM_MAX_QUIT_COUNT=2", 18),
        ("action,W,5|warning,W,a|wait,1|levels", "+UVM_MAX_QUIT_COUNT=1", 0),
        ("fatal,F,a|wait,1|levels", "+uvm_set_severity=*,F,UVM_FATAL,UVM_WARNING", 18),
    ];
    for (script, plusarg, shown) in cases {
        let [without, with] = ["", SIDECAR].map(|sidecar| Run::script(script, &[sidecar, plusarg]));
        assert_eq!((without.console(), without.end()), (with.console(), with.end()), "{script} {plusarg}");
        let recorded = with.having("id", "LEVEL").len() + with.having("id", "OTHER").len();
        assert_eq!((with.log.matches("] at ").count(), recorded), (shown, shown), "{script} {plusarg}");
    }
}

#[test]
#[ignore = "needs UVM"]
fn the_testbenchs_own_catchers_server_and_files_keep_working() {
    for own in ["catcher", "own_catcher", "own_catcher|info,I,a|catcher", "server|catcher"] {
        let script = format!("{own}|own_file,own.txt|action,REAL,7|error,EXPECTED,a|error,SWALLOWED,b|error,REAL,c");
        let [without, with] = ["", SIDECAR].map(|sidecar| Run::script(&script, &[sidecar]));
        assert_eq!(without.console(), with.console(), "{own}");
        assert_eq!(with.log.contains("own server: REAL: c"), own.contains("server"));
        assert_eq!(with.read("own.txt").matches("REAL").count(), 1);
        assert_eq!(with.failure(), with.only("sev", "ERROR"));
        assert_eq!([&with.failure()["id"], &with.only("id", "EXPECTED")["sev"]], ["REAL", "INFO"]);
    }
    let silenced = Run::script("action,E,0|error,E,a", &[SIDECAR]);
    assert_eq!(silenced.only("kind", "end")["verdict"], "pass");
}

#[test]
#[ignore = "needs UVM"]
fn waivers_demote_promote_rewrite_and_drop_and_dvlens_reads_their_hits() {
    let waivers = "demote id=SB text=late* reason=\"TEST FAILED on it: bug 418\"\n\
        drop id=NOTE comp=*.pcie_vip[2].* reason=banner\n\
        rewrite id=OLD_* new_id=NEW new_text=\"said better\" reason=tidy\n\
        promote id=XCHECK reason=never\n\
        demote id=GONE reason=old expires=2001-01-01\n";
    let script = "error,SB,late 1|error,SB,late 2|info,NOTE,a|info,NOTE,b|warning,NOTE,c|warning,OLD_7,x";
    let run = waived(waivers, script, &[SIDECAR, WAIVERS, "+UVM_MAX_QUIT_COUNT=1"]);
    assert_eq!(pick(&run.having("id", "SB")[1], "sev msg"), json!(["INFO", "(waiver: demote) late 2"]));
    assert_eq!(pick(&run.only("id", "NEW"), "sev msg"), json!(["WARNING", "(waiver: rewrite) said better"]));
    assert!(!run.log.contains("[NOTE]") && run.log.contains("waivers:5: the waiver for GONE expired"), "{}", run.log);
    assert_eq!((counted(&run, "UVM_ERROR :"), &run.only("kind", "end")["verdict"]), (0, &json!("pass")));

    // A waiver is still known after it has moved and its reason has been edited.
    run.scratch.write("edited", format!("# moved\n{}", waivers.replace("banner", "chatter")));
    for file in ["run", "run/sim.log", "run/run.jsonl"] {
        let rows = run.scratch.json(&["noise", file, "--waivers", "edited"])["waivers"].take();
        let rows: Value = rows.as_array().unwrap().iter().map(|row| pick(row, "status messages")).collect();
        assert_eq!(rows, json!([["used", 2], ["used", 3], ["used", 1], ["stale", 0], ["expired", 0]]), "{file}");
    }
    for judged in [run.judged(&[]), run.judged_by("sim.log"), run.judged_by("run.jsonl")] {
        assert_eq!(pick(&judged, "verdict waived"), json!(["pass", {"demote SB: TEST FAILED on it: bug 418": 2}]));
    }

    let failed = waived(
        waivers,
        "error,SB,late|info,XCHECK,x|wait,1|error,GONE,y",
        &[SIDECAR, WAIVERS, "+UVM_MAX_QUIT_COUNT=1"],
    );
    assert_eq!(pick(&failed.failure(), "id sev"), json!(["XCHECK", "ERROR"]));
    assert!(failed.log.contains("Quit count reached") && failed.having("id", "GONE").is_empty());
    let cut_short = waived(waivers, "info,NOTE,a|system_fatal", &[WAIVERS]);
    assert_eq!(cut_short.scratch.json(&["noise", "run", "--waivers", "waivers"])["waivers"][1]["status"], "used");
}

#[test]
#[ignore = "needs UVM"]
fn a_waiver_file_means_the_same_in_the_simulator_and_afterwards() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let today = chrono::Local::now().date_naive();
    let until = |day: chrono::NaiveDate| format!("demote id=SB reason=x expires={day}").into_bytes();
    let cases: [(Vec<u8>, &str); 12] = [
        ("".into(), "fail"),
        ("\u{feff}# why\r\n\r\nDEMOTE\tID=SB To=UVM_Warning reason=\"a # b\"\r\n".into(), "pass"),
        (utf16("\u{feff}drop id=SB sev=error text=\"l?te *\" reason=é\r\n"), "pass"),
        ("demote id=sb reason=x".into(), "fail"),
        ("drop id=SB reason=x".into(), "fail"),
        ("demote id=SB comp=*.outer reason=x".into(), "fail"),
        (until(today.succ_opt().unwrap()), "pass"),
        (until(today.pred_opt().unwrap()), "fail"),
        ("promote id=NOTE reason=x\ndemote id=NOTE reason=y\ndemote id=SB reason=z".into(), "fail"),
        ("demote id=SB reason=x\npromote id=SB reason=y".into(), "pass"),
        ("rewrite id=SB new_id=ORDER reason=x\ndemote id=ORDER reason=y".into(), "fail"),
        ("rewrite id=SB new_text=slow reason=x".into(), "fail"),
    ];
    for (waivers, verdict) in cases {
        let script = "info,NOTE,hello|error,SB,\n  late 3";
        let [after, within] = [&[SIDECAR][..], &[SIDECAR, WAIVERS]].map(|plusargs| waived(&waivers, script, plusargs));
        let expected = pick(&after.judged(&["--waivers", "waivers"]), "verdict label bucket waived");
        let shown = String::from_utf8_lossy(&waivers);
        assert_eq!([&expected[0], &within.only("kind", "end")["verdict"]], [verdict; 2], "{shown}");
        for options in [&[][..], &["--waivers", "waivers"]] {
            assert_eq!(pick(&within.judged(options), "verdict label bucket waived"), expected, "{shown} {options:?}");
        }
    }
    for mistake in
        ["drop id=* reason=x", "drop id=SB", "drop id=SB reason=x expires=2027-02-29", "drop id=A reason=“x”"]
    {
        let run = waived(format!("\n{mistake}\n"), "wait,5", &[WAIVERS]);
        let refusal = run.scratch.run(&["noise", "run", "--waivers", "waivers"]).stderr;
        let refusal = refusal[refusal.find("waivers:2: ").expect(&refusal)..].trim();
        assert!(!run.succeeded && run.log.contains(refusal) && !run.log.contains("RNTST"), "{}", run.log);
    }
    assert!(Run::script("wait,5", &[WAIVERS]).log.contains("cannot read the waivers"));
}

#[test]
#[ignore = "needs UVM"]
fn repeats_are_hidden_but_counted_and_no_error_is_lost() {
    let errors = "error,E,a|error,E,b|error,E,c|error,E,d|error,E,e";
    let run = Run::script(
        &format!("flood,9|{errors}|wait,1|info,LATE,a"),
        &[SIDECAR, "+DVLENS_MAX_REPEATS=2", "+UVM_MAX_QUIT_COUNT=5"],
    );
    assert_eq!(
        [" [FLOOD] ", " [E] ", "repeated too often", "[LATE]"].map(|text| run.log.matches(text).count()),
        [3, 3, 2, 0]
    );
    assert_eq!([counted(&run, "[FLOOD]"), counted(&run, "UVM_ERROR :")], [9, 5]);
    assert_eq!(run.having("id", "E").iter().map(|error| &error["msg"]).collect::<Vec<_>>(), ["a", "b", "c", "d", "e"]);
    assert_eq!(run.having("id", "FLOOD").len(), 3);
    let ids = run.only("kind", "end")["ids"].take();
    assert_eq!(ids[0], json!({"id": "FLOOD", "sev": "INFO", "count": 9, "hidden": 7}));
    assert!(run.log.contains("5  error    E (3 not shown)\n  | verdict: fail\n"), "{}", run.log);
}

#[test]
#[ignore = "needs UVM"]
fn files_by_severity_and_id_and_the_summary_leave_one_run() {
    let files = ["+DVLENS_SEV_FILE=Warning,bad.log", "+DVLENS_ID_FILE=AXI_*,axi.log", "+DVLENS_ID_FILE=*_RD,axi.log"];
    let run = Run::script(
        "info,AXI_RD,a|warning,AXI_WR,b|info,APB,c|info,TIMEOUT,d",
        &[&files[..], &["+DVLENS_SUMMARY"]].concat(),
    );
    let logged = |id: &str| run.log.lines().find(|line| line.contains(id)).unwrap();
    assert_eq!(run.read("bad.log").lines().skip(1).collect::<Vec<_>>(), [logged("[AXI_WR]")]);
    assert_eq!(run.read("axi.log").lines().skip(1).collect::<Vec<_>>(), [logged("[AXI_RD]"), logged("[AXI_WR]")]);
    assert!(run.log.contains("1  warning  AXI_WR\n  | verdict: pass\n"), "{}", run.log);
    assert_eq!(run.judged(&[])["verdict"], "pass");
    assert_eq!(run.scratch.json(&["noise", "run"])["total"], run.scratch.json(&["noise", "run/sim.log"])["total"]);

    let fatal = Run::script("error,E,a|system_fatal", &["+DVLENS_SEV_FILE=error,errors.log"]);
    assert_eq!(fatal.judged_by("errors.log")["first_error"]["id"], "E");
    assert!(Run::script("wait,5", &["+DVLENS_SEV_FILE=loud,a.log"]).log.contains("\"loud\" is not info"));
}
