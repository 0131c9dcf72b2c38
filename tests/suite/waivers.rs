//! The waiver file, and what it does to verdicts.

use std::path::Path;

use dvlens::log::waiver::{Waivers, quoted};
use dvlens::log::{Glob, MessageKey, Severity};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::driver::{Screen, WIDE, request};
use crate::support::{Scratch, seeded};

fn parse(text: &str) -> Result<Waivers, String> {
    Waivers::parse(Path::new("w"), text, "2027-06-30".parse().unwrap()).map_err(|error| error.to_string())
}

fn manuals_example() -> &'static str {
    include_str!("../../docs/logs.md")
        .split("```sh\n")
        .find(|block| block.starts_with("# waivers"))
        .unwrap()
        .split("```")
        .next()
        .unwrap()
}

#[test]
fn the_manuals_example_reads_however_it_is_saved_and_wherever_it_is_cut() {
    let text = manuals_example();
    let clean = parse(text).unwrap();
    assert_eq!(clean.in_force.len(), 4);
    let typed = text
        .replace('\n', " \t# why\r\n\r\n")
        .replace("drop ", "DROP\t")
        .replace(" id=", " ID=")
        .replace("=warning", "=UVM_WARNING");
    assert_eq!(parse(&typed).unwrap().digest(), clean.digest());
    for length in 0..text.len() {
        assert!(parse(&text[..length]).map_or_else(|error| error.starts_with("w:"), |cut| cut.in_force.len() <= 4));
    }
    assert_eq!(parse(&text.replace("06-30", "06-29")).unwrap().expired[0].line, 3);
}

#[test]
fn a_mistake_is_refused_with_its_line_and_cause() {
    let cases = [
        ("drop reason=x", "needs id="),
        ("drop id=A", "needs reason="),
        ("drop id=* comp=env.vip reason=x", "catch-all"),
        ("drop id=*_?E* reason=x", "catch-all"),
        ("drop id=A reason=two words", "\"words\" is not key=value"),
        ("drop id=A reason=\"open", "not closed"),
        ("drop id=A reason=“x”", "curly"),
        ("drop id=A\u{a0}reason=x", "U+00A0"),
        ("drop id=A id=B reason=x", "twice"),
        ("drop id=A component=B reason=x", "takes no component="),
        ("drop id=A reason=x expires=06/07/2027", "YYYY-MM-DD"),
        ("drop id=A reason=x expires=2100-02-29", "YYYY-MM-DD"),
        ("drop id=A reason=x expires=2027-6-1", "YYYY-MM-DD"),
        ("demote id=A sev=warning to=error reason=x", "demotes nothing"),
        ("rewrite id=A reason=x", "needs new_id="),
        ("ignore id=A reason=x", "is not drop"),
        ("# note\rdrop id=A reason=x", "CR alone"),
    ];
    for (line, cause) in cases {
        let error = parse(&format!("\n{line}\n")).unwrap_err();
        assert!(error.starts_with("w:2: ") && error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_quoted_value_is_read_back(text in "[a#= \"\\\\é“\t]{0,8}x") {
        let waivers = parse(&format!("drop id=A text={0} reason={0}", quoted(&text))).unwrap();
        let message_key = MessageKey { sev: Severity::Info, id: b"A", comp: b"", text: text.as_bytes() };
        prop_assert_eq!(&waivers.find(&message_key).unwrap().reason, &text);
        let written = waivers.in_force[0].to_string();
        prop_assert_eq!(parse(&written).unwrap().digest(), waivers.digest());
    }

    #[test]
    fn a_glob_agrees_with_its_regex(glob in "[aé.*?]{0,6}", names in prop::collection::vec("[aé.]{0,6}", 20)) {
        let regex = regex::Regex::new(&format!("^{}$", glob.replace('.', r"\.").replace('*', ".*").replace('?', "."))).unwrap();
        for name in names {
            prop_assert_eq!(Glob::new(&glob).matches(name.as_bytes()), regex.is_match(&name), "{}", name);
        }
    }
}

/// A UVM log with these messages, whose summary counts `hidden` errors more.
fn uvm_log(messages: &[&str], hidden: usize, closing: &str) -> String {
    let count = |sev: &str| messages.iter().filter(|message| message.starts_with(sev)).count();
    let lines = messages
        .iter()
        .map(|message| format!("UVM_{}\n", message.replacen(' ', " a.sv(1) @ 5 ns: uvm_test_top.sb ", 1)));
    format!(
        "UVM_INFO @ 0: reporter [RNTST] Running test t...\n{}--- UVM Report Summary ---\n{closing}\nUVM_WARNING : {}\nUVM_ERROR : {}\nUVM_FATAL : {}\n",
        lines.collect::<String>(),
        count("WARNING"),
        count("ERROR") + hidden,
        count("FATAL")
    )
}

fn judged(files: &[(&str, &str)], waivers: &str, options: &[&str]) -> Value {
    let scratch = Scratch::new();
    files.iter().for_each(|(name, text)| scratch.write_aged(&format!("run/{name}"), text));
    scratch.write("waivers", waivers.lines().map(|line| format!("{line} reason=why\n")).collect::<String>());
    scratch.json(&[&["triage", "run", "--waivers", "waivers"], options].concat())["runs"][0].take()
}

#[test]
fn waivers_decide_verdicts_along_with_the_summarys_counts() {
    let one = |message| uvm_log(&[message], 0, "");
    let cases = [
        (one("ERROR [SB] late 3"), "demote id=SB", "pass"),
        (one("ERROR [SB] late 3"), "drop id=SB sev=error comp=*.sb text=late*", "pass"),
        (one("ERROR [SB] late 3"), "drop id=SB", "fail"),
        (one("ERROR [SB] late 3"), "demote id=SB text=late", "fail"),
        (one("ERROR [SB] late 3"), "demote id=SB expires=2001-01-01", "fail"),
        (one("ERROR [SB] late 3"), "rewrite id=SB new_id=X\ndemote id=SB", "fail"),
        (one("ERROR [SB] \n  late 3"), "demote id=SB text=late*", "pass"),
        (one("FATAL [SB] late"), "demote id=SB sev=fatal", "fail"),
        (one("INFO [SB] late"), "promote id=SB", "fail"),
        (one("INFO [SB] late"), "promote id=SB text=early", "pass"),
        (uvm_log(&["ERROR [SB] a", "ERROR [CRC] b"], 0, ""), "demote id=SB", "fail"),
        (uvm_log(&["ERROR [SB] a"], 1, ""), "demote id=SB", "fail"),
        (uvm_log(&["ERROR [SB] a"], 0, "Quit count reached!"), "demote id=SB", "fail"),
        (one("ERROR [SB] a") + "** TEST FAILED **\n", "demote id=SB", "pass"),
        (one("ERROR [SB] a") + "5 passed, 2 failed\n", "demote id=SB", "fail"),
        (one("INFO [SB] a") + "** TEST FAILED **\n", "drop id=SB", "fail"),
    ];
    for (log, waivers, verdict) in cases {
        assert_eq!(judged(&[("sim.log", &log)], waivers, &[])["verdict"], verdict, "{waivers}\n{log}");
    }
    let run = judged(&[("sim.log", &one("ERROR [SB] late"))], "rewrite id=SB new_id=ORDER new_text=slow", &[]);
    assert_eq!(run["label"], "ORDER|uvm_test_top.sb|slow");
}

#[test]
fn warnings_fail_a_run_when_asked_unless_waived() {
    let (warned, quiet) = (uvm_log(&["WARNING [SLOW] late"], 0, ""), uvm_log(&[], 0, ""));
    let cases = [
        (warned.clone(), "", "fail"),
        (warned.clone(), "drop id=SLOW", "pass"),
        (uvm_log(&["ERROR [SB] a"], 0, ""), "demote id=SB to=warning", "fail"),
        (quiet.replace("WARNING : 0", "WARNING : 1"), "", "fail"),
        (format!("%Warning-WIDTH: a.sv:3:1: narrow\n{quiet}"), "", "pass"),
    ];
    for (log, waivers, verdict) in cases {
        assert_eq!(judged(&[("sim.log", &log)], waivers, &["--warnings-fail"])["verdict"], verdict, "{waivers}\n{log}");
    }
    assert_eq!(judged(&[("sim.log", &warned)], "", &["--warnings-fail"])["first_error"]["id"], "SLOW");
    assert_eq!(judged(&[("sim.log", &warned)], "", &["--warnings-fail", "--ignore=SLOW"])["verdict"], "pass");
}

#[test]
fn a_sidecar_honours_the_same_waivers() {
    let sidecar = |sev: &str, verdict: &str| {
        let message = json!({"ts": 5, "sev": sev, "id": "SB", "comp": "uvm_test_top.sb", "msg": "late"});
        format!(
            "{}\n{message}\n{}\n",
            json!({"ts": 0, "kind": "run"}),
            json!({"ts": 9, "kind": "end", "verdict": verdict})
        )
    };
    let (failed, log) = (sidecar("ERROR", "fail"), uvm_log(&["ERROR [SB] late"], 0, ""));
    let both = judged(&[("sim.log", &log), ("run.jsonl", &failed)], "demote id=SB", &[]);
    assert_eq!([&both["verdict"], &both["waived"]], [&json!("pass"), &json!({"demote SB: why": 1})]);
    assert_eq!(judged(&[("run.jsonl", &failed)], "demote id=SB", &[])["verdict"], "incomplete");
    assert_eq!(judged(&[("run.jsonl", &sidecar("INFO", "pass"))], "promote id=SB", &[])["first_error"]["sev"], "ERROR");
    assert_eq!(judged(&[("run.jsonl", &sidecar("WARNING", "pass"))], "", &["--warnings-fail"])["verdict"], "fail");
}

#[test]
fn what_was_waived_is_shown_and_a_record_does_not_outlive_its_waiver() {
    let scratch = Scratch::new();
    scratch.write_aged("run/sim.log", uvm_log(&["ERROR [SB] a", "ERROR [SB] b"], 0, ""));
    let path = scratch.write("waivers", "demote id=SB reason=\"bug 418\"\n");
    let mut asked = request(&[scratch.path().join("run")]);
    asked.triage.reading.patterns.waivers = Waivers::load(&path).unwrap().into();
    let mut screen = Screen::open(asked, WIDE);
    assert!(screen.press("e").selected("Log").contains("(demote)") && screen.press("i").text().contains("bug 418"));
    assert!(screen.press("esc 1 Y").copied().contains("--waivers"));
    scratch.write("waivers", "");
    assert!(!screen.press("ctrl-r").text().contains("(demote)") && screen.text().contains("1 of 1 failed"));
    scratch.write("waivers", "demote id=SB reason=\"bug 418\"\n");

    assert_eq!(scratch.run(&["reduce", "run", "--waivers", "waivers", "-o", "run/run.dvlens.jsonl"]).status, 0);
    let report = scratch.run(&["triage", "run", "--waivers", "waivers"]);
    assert!(
        report.stdout.contains("1 passed by waiver")
            && report.stdout.contains("2 messages in 1 run  demote SB: bug 418")
    );
    scratch.write("waivers", "demote id=SB reason=x expires=2001-01-01\n");
    let report = scratch.run(&["triage", "run", "--waivers", "waivers"]);
    assert!(report.status == 1 && report.stderr.contains("waivers:1: the waiver for SB expired"), "{}", report.stderr);
}

#[test]
fn a_signal_glob_matches_a_whole_path_or_its_last_parts_in_any_case() {
    let mut globs = dvlens::base::glob::SignalGlobs::default();
    for text in ["u_rd.State", "mem[?]", "*_dbg"] {
        globs.add(text);
    }
    let matches = |paths: [&str; 4]| paths.map(|path| globs.matches(path));
    assert_eq!(matches(["u_rd.state", "tb.U_RD.state", "tb.dut.mem[3]", "tb.count_dbg"]), [true; 4]);
    assert_eq!(matches(["tb.xu_rd.state", "u_rd.state.q", "tb.imem[3]", "tb.mem3"]), [false; 4]);
}
