//! `dvlens explain`, and the same list on the screen.

use crossterm::event::{MouseButton, MouseEventKind};
use dvlens::tui::Effect;
use insta::assert_snapshot;
use pulldown_cmark::{Event, Options, Parser, Tag};
use ratatui::layout::Size;
use serde_json::{Value, json};

use crate::driver::{SMALL, Screen, nightly, request};
use crate::support::{Outcome, Scratch};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples");
const LEAK: &str = "nights/tonight/job_parity/207 --baseline nights/yesterday";

/// Has the samples under short names.
fn with_samples() -> Scratch {
    let scratch = Scratch::new();
    for folder in ["nights", "rtl"] {
        std::os::unix::fs::symlink(format!("{SAMPLES}/{folder}"), scratch.path().join(folder)).unwrap();
    }
    scratch
}

fn explain(scratch: &Scratch, words: &str) -> Outcome {
    scratch.run(&["explain"].into_iter().chain(words.split(' ')).collect::<Vec<_>>())
}

fn report(scratch: &Scratch, words: &str) -> Value {
    serde_json::from_str(&explain(scratch, &format!("{words} --json")).stdout).unwrap()
}

fn column(list: &Value, field: &str) -> String {
    list.as_array().unwrap().iter().map(|each| each[field].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn step<'a>(report: &'a Value, kind: &str) -> Option<&'a Value> {
    report["story"].as_array().unwrap().iter().find(|step| step["kind"] == kind)
}

/// Each message is `TIME SEV ID text`.
fn log(messages: &[&str]) -> String {
    let line = |message: &&str| {
        let [ns, sev, id, text] = message.splitn(4, ' ').collect::<Vec<_>>()[..] else { panic!("{message}") };
        format!("UVM_{sev} tb.sv(1) @ {ns} ns: env [{id}] {text}\n")
    };
    messages.iter().map(line).collect::<String>() + "$finish at simulation time 900\n"
}

#[test]
fn the_credit_leak_is_told_from_its_suspect_to_the_watchdog() {
    let scratch = with_samples();
    let told = report(&scratch, LEAK);
    assert_eq!(
        column(&told["story"], "kind"),
        "suspect chain wrong-transaction metric chain stuck-handshake completions-stop stalled message first-error"
    );
    let (suspect, stalled) = (&told["suspects"][0], step(&told, "stalled").unwrap());
    assert_eq!(
        json!([suspect["signal"], told["good_run"], told["first_error"]["id"], told["diagnosis"], stalled["txn"]]),
        json!(["tb.dut.u_responder.give_back", "nights/yesterday/job_parity/207", "WATCHDOG", "hang", "1195"])
    );
    assert_eq!(column(&told["missing"], "what"), "rtl");
    let outcome = explain(&scratch, LEAK);
    assert_eq!(outcome.status, 1);
    assert_snapshot!("the_credit_leak_as_text", outcome.stdout);
    assert_snapshot!("the_credit_leak_as_markdown", explain(&scratch, &format!("{LEAK} --markdown")).stdout);
}

#[test]
fn every_sample_fits_a_screen_in_order_of_time_and_agrees_with_triage() {
    let scratch = with_samples();
    let triage = scratch.json(&["triage", "nights/tonight", "--baseline", "nights/yesterday"]);
    for run in triage["runs"].as_array().unwrap().iter().filter(|run| run["verdict"] != "pass") {
        let words = format!("{} --baseline nights/yesterday", run["path"].as_str().unwrap());
        let (told, text) = (report(&scratch, &words), explain(&scratch, &words).stdout);
        assert!(text.lines().count() < 24 && text.lines().all(|line| line.chars().count() <= 80), "{text}");
        for field in ["bucket", "first_error", "good_run", "verdict"] {
            assert_eq!(told[field], run[field], "{words}");
        }
        assert!(
            told["story"].as_array().unwrap().iter().map(|step| step["ts"].as_u64().unwrap()).is_sorted(),
            "{text}"
        );
        // Other runs are stopped with transactions under way too, which is no stall.
        assert_eq!(
            step(&told, "stalled").is_some(),
            run["first_error"]["id"].to_string().contains("WATCHDOG"),
            "{text}"
        );
    }
}

#[test]
fn a_bucket_is_explained_by_its_clearest_run_with_its_owner_and_rerun() {
    let scratch = with_samples();
    let lanes = report(&scratch, "nights/tonight/ram_random/503")["bucket"].as_str().unwrap().to_owned();
    scratch.write(
        "rules.yaml",
        format!("rerun: \"make SEED={{{{ seed }}}}\"\nowners:\n  - {{ id: \"{lanes}\", owner: ram }}\n"),
    );
    let words = format!("nights/tonight --baseline nights/yesterday --rules rules.yaml --bucket {lanes}");
    let told = report(&scratch, &words);
    assert_eq!(
        json!([told["seed"], told["rerun"], told["bucket_details"]["hits"]]),
        json!(["903", "make SEED=903", 6])
    );
    assert!(explain(&scratch, &words).stdout.contains("(new; 6 runs; owner ram)"));
    let largest = explain(&scratch, "nights/tonight");
    assert!(
        largest.stdout.contains("dma_frames seed 101") && largest.stderr.contains("--bucket"),
        "{}",
        largest.stderr
    );
    let unknown = explain(&scratch, "nights/tonight --bucket 00000000");
    assert!(unknown.status == 2 && unknown.stderr.contains("no bucket has the id"), "{}", unknown.stderr);
}

#[test]
fn a_history_gives_the_buckets_age() {
    let scratch = Scratch::new();
    scratch.write_aged("night/dma/1/sim.log", log(&["5 ERROR SB wrong"]));
    scratch.run(&["triage", "night", "--history", "past", "--record", "--night", "2027-01-01"]);
    scratch.write_aged("later/dma/2/sim.log", log(&["7 ERROR SB wrong"]));
    let text = explain(&scratch, "later --history past --night 2027-01-02").stdout;
    assert!(text.contains("first seen 2027-01-01"), "{text}");
}

#[test]
fn the_lines_that_matter_are_new_warnings_and_what_shares_the_errors_transaction_or_value() {
    let scratch = Scratch::new();
    let start = ["10 WARNING USUAL as ever", "20 INFO WR addr=0x1a4 data=0x5", "30 INFO WR addr=0x2b8 data=0x6"];
    let end = ["40 WARNING ODD first", "50 WARNING ODD again", "60 INFO RD txn=7", "65 INFO RD txn=8"];
    let errors = ["70 ERROR SB 'h01A4 is wrong in txn=7", "80 ERROR SB wrong again", "90 FATAL END too many"];
    scratch.write_aged("bad/dma/1/sim.log", log(&[&start[..], &end, &errors].concat()));
    scratch.write_aged("good/dma/1/sim.log", log(&[&start[..], &end[2..]].concat()));
    let quoted = |words| {
        let story = report(&scratch, words)["story"].as_array().unwrap().clone();
        let quotes = story.iter().filter(|step| step["kind"] == "message");
        quotes.map(|step| format!("{} {}", step["line"], step["why"].as_str().unwrap())).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(quoted("bad --baseline good"), "2 same-value, 4 warning, 6 same-transaction, 10 later-error");
    assert!(quoted("bad").starts_with("1 warning, 2 same-value"));
}

#[test]
fn start_up_lines_and_advice_on_hangs_are_left_out_of_a_mismatch() {
    let scratch = Scratch::new();
    let start = "VCD info: dumpfile dump.vcd opened for output.\n".to_owned();
    scratch.write_aged("sim.log", start + &log(&["0 WARNING CFG no coverage", "700 ERROR SB expected 1, got 2"]));
    let text = explain(&scratch, "sim.log").stdout;
    assert!(
        text.contains("got 2") && ["VCD", "coverage", "hang", "hops"].iter().all(|word| !text.contains(word)),
        "{text}"
    );
    scratch.write_aged("sim.log", log(&["700 FATAL WATCHDOG timed out"]));
    assert!(explain(&scratch, "sim.log").stdout.contains("so that a hang can be diagnosed"));
}

#[test]
fn what_is_missing_is_named_and_nothing_is_claimed_of_it() {
    let scratch = Scratch::new();
    scratch.write_aged(
        "bad/dma/1/sim.log",
        "Warning: unused\nUVM_INFO @ 5: env [A] busy\nUVM_ERROR @ 9: env [SB] wrong\n",
    );
    scratch.write_aged("other/dma/2/sim.log", log(&[]));
    let told = report(&scratch, "bad");
    assert_eq!(column(&told["missing"], "what"), "time-unit good-run waveform metrics transactions");
    assert_eq!(json!([told["suspects"], told["good_run"], told["ruled_out"]]), json!([[], null, []]));
    assert_eq!(json!([column(&told["story"], "kind"), told["story"][1]["ts"]]), json!(["message first-error", null]));
    for (baseline, advice) in [("other", "has none of this seed"), ("bad", "fails in the baseline too")] {
        assert!(explain(&scratch, &format!("bad --baseline {baseline}")).stdout.contains(advice), "{baseline}");
    }
}

#[test]
fn only_a_kill_that_the_scheduler_owns_up_to_is_an_infrastructure_failure() {
    for (ending, is_farm) in [
        ("timeout: sending signal TERM to command 'vvp'", false),
        ("Terminated", false),
        ("slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2027-01-02T03:00:00 DUE TO TIME LIMIT ***", false),
        ("TERM_RUNLIMIT: job killed after reaching LSF run time limit.", false),
        ("=>> PBS: job killed: walltime 61 exceeded limit 60", false),
        ("slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2027-01-02T03:00:00 DUE TO NODE FAILURE ***", true),
        ("TERM_PREEMPT: job killed after preemption.", true),
    ] {
        let scratch = Scratch::new();
        scratch.write_aged("sim.log", format!("UVM_INFO @ 5 ns: env [A] busy\n{ending}\n"));
        let bucket = &report(&scratch, "sim.log")["bucket_details"];
        assert_eq!(json!([bucket["kind"], bucket["infrastructure"]]), json!(["killed", is_farm]), "{ending}");
        assert_eq!(explain(&scratch, "sim.log").stdout.contains("infrastructure"), is_farm, "{ending}");
    }
}

#[test]
fn a_search_that_finds_no_cause_rules_nothing_out() {
    let scratch = Scratch::new();
    let hops =
        (1..=9).map(|txn| format!("UVM_INFO @ {txn}0 ns: drv [A] txn={txn}\nUVM_INFO @ {txn}5 ns: sb [B] txn={txn}\n"));
    scratch.write_aged("sim.log", hops.collect::<String>() + &log(&["900 ERROR SB wrong"]));
    let told = report(&scratch, "sim.log");
    assert!(told["ruled_out"] == json!([]) && told["inconclusive"].to_string().contains("no transaction"), "{told}");
    assert!(explain(&scratch, "sim.log --full").stdout.contains("unclear"));
}

#[test]
fn a_waveform_that_cannot_be_read_costs_only_the_suspect() {
    let scratch = Scratch::new();
    for (night, last) in [("good", "9 INFO RD data=1"), ("bad", "9 INFO RD data=2")] {
        let error = ["12 ERROR SB wrong"];
        scratch.write_aged(
            &format!("{night}/dma/1/sim.log"),
            log(&[&[last][..], &error[..usize::from(night == "bad")]].concat()),
        );
        scratch.write(&format!("{night}/dma/1/dump.vcd"), "not a waveform");
    }
    let told = report(&scratch, "bad --baseline good");
    assert!(told["missing"][0]["what"] == "readable" && told["missing"][0]["advice"].to_string().contains("dump.vcd"));
    assert_eq!(step(&told, "wrong-transaction").unwrap()["text"], "env [RD] has data=2, not 1");
    assert!(!told["ruled_out"].to_string().contains("signal"));
}

#[test]
fn transactions_that_show_no_end_all_along_are_no_stall() {
    let stalled = |is_lost: fn(u32) -> bool| {
        let hop = |txn: u32, nth: u32, comp| format!("UVM_INFO @ {} ns: {comp} [HOP] txn={txn}\n", 10 * txn + nth);
        let hops = |txn| hop(txn, 0, "drv") + &if is_lost(txn) { String::new() } else { hop(txn, 2, "sb") };
        let scratch = Scratch::new();
        scratch.write_aged("sim.log", (1..=200).map(hops).collect::<String>() + &log(&["9000 ERROR SB left over"]));
        step(&report(&scratch, "sim.log"), "stalled").map(|stall| stall["txn"].clone())
    };
    assert_eq!(stalled(|txn| txn % 4 == 0), None);
    assert_eq!(stalled(|txn| txn % 4 == 0 && txn >= 100), Some(json!("100")));
    assert_eq!(stalled(|txn| txn == 2), Some(json!("2")));
}

#[test]
fn a_struggling_simulator_is_not_called_a_hang() {
    let sample = |us: u64| {
        let speed = if us < 30 { 900 + us % 7 } else { 20 };
        format!(
            "{}\n",
            json!({"ts": us * 1000, "kind": "metric", "name": "sim_rate", "mtype": "gauge", "value": speed})
        )
    };
    let scratch = Scratch::new();
    scratch.write_aged("run/run.jsonl", (1..40).map(sample).collect::<String>());
    scratch.write_aged("run/sim.log", "UVM_INFO @ 39000 ns: uvm_test_top [A] busy\n");
    let text = explain(&scratch, "run").stdout;
    assert!(text.starts_with("NO END") && text.contains("30,000 ns metric  The simulator is struggling"), "{text}");
}

#[test]
fn a_pass_or_a_failed_build_has_little_to_tell() {
    let scratch = Scratch::new();
    scratch.write_aged("good/dma/1/sim.log", log(&[]));
    scratch.write_aged("build.log", "%Error: a.sv:2:9: syntax error, unexpected ';'\n");
    let passed = explain(&scratch, "good");
    assert!(passed.status == 0 && passed.stdout.contains("nothing to explain"), "{}", passed.stdout);
    let built = report(&scratch, "build.log");
    assert_eq!(
        json!([column(&built["story"], "kind"), built["missing"], built["rerun"]]),
        json!(["first-error", [], null])
    );
    scratch.write_aged("good/dma/2/sim.log", log(&[]));
    assert_eq!(explain(&scratch, "good").status, 2);
}

#[test]
fn users_text_stays_text_on_a_terminal_and_in_markdown() {
    let scratch = Scratch::new();
    let text = format!("<b>x</b> | ``` [a](b) \u{202e}\u{7} {}", "界".repeat(300));
    scratch.write_aged("sim.log", log(&[&format!("4 WARNING W {text}"), &format!("5 ERROR SB {text}")]));
    let plain = explain(&scratch, "sim.log").stdout;
    assert!(!plain.contains(['\u{202e}', '\u{7}']) && plain.lines().count() < 24, "{plain}");
    let markdown = explain(&scratch, "sim.log --markdown").stdout;
    for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
        assert!(!matches!(&event, Event::Start(Tag::Link { .. }) | Event::Html(_)), "{markdown}");
        assert!(!matches!(&event, Event::InlineHtml(tag) if &**tag != "<br>"), "{markdown}");
    }
    assert_eq!(explain(&scratch, "sim.log --full").stdout.matches('界').count() % 300, 0);
}

#[test]
fn the_rtl_adds_the_line_that_assigns_the_suspect() {
    let rtl = ["soc", "soc_bus", "soc_dma", "soc_ram", "soc_regs", "soc_responder"]
        .map(|name| format!("--rtl rtl/{name}.sv"));
    let text = explain(&with_samples(), &format!("{LEAK} -D BUG_CREDIT_LEAK {}", rtl.join(" "))).stdout;
    assert!(
        text.contains("soc_responder.sv:") && text.contains("assign give_back =") && !text.contains("missing"),
        "{text}"
    );
}

/// A counter that steps by 2 from 3, with the dump of its first 8 cycles.
fn skipping_counter() -> Scratch {
    let scratch = Scratch::new();
    let rtl = "module counter(input clk, rst, output reg [3:0] count);\n  always @(posedge clk)\n    if (rst) count <= 0;\n    else if (count == 3) count <= count + 2;\n    else count <= count + 1;\nendmodule\n";
    scratch.write("counter.v", rtl);
    let mut dump = "$timescale 1ns $end $scope module dut $end $var wire 1 c clk $end $var wire 1 r rst $end \
        $var reg 4 n count $end $upscope $end $enddefinitions $end\n#0\n0c\n1r\nbx n\n"
        .to_owned();
    for (cycle, count) in [0, 1, 2, 3, 5, 6, 7, 8].into_iter().enumerate() {
        dump += &format!("#{}\n1c\nb{count:b} n\n#{}\n0c\n0r\n", 10 * cycle + 5, 10 * cycle + 10);
    }
    scratch.write_aged("dump.vcd", dump);
    scratch.write_aged("sim.log", log(&["0 WARNING CFG no coverage", "55 ERROR SB count is 5, expected 4"]));
    scratch
}

#[test]
fn the_answer_comes_first_and_then_the_line_its_fix_and_the_path() {
    let scratch = skipping_counter();
    let text = explain(&scratch, "sim.log dump.vcd --rtl counter.v").stdout;
    let places = ["answer ", "\nline     counter.v:4", "\nfix      - ", "not confirmed", " path ", " ERROR "];
    let places = places.map(|label| text.find(label).unwrap_or_else(|| panic!("no {label} in\n{text}")));
    assert!(places[0] == 0 && places.is_sorted() && !text.contains("missing") && !text.contains("coverage"), "{text}");
    assert!(text.lines().count() < 24 && text.lines().all(|line| line.chars().count() <= 80), "{text}");
    let told = report(&scratch, "sim.log dump.vcd --rtl counter.v");
    assert_eq!(
        json!([told["statements"][0]["line"], told["suspects"][0]["signal"], told["timescale"], told["symptoms"]]),
        json!([4, "dut.count", "1ns", ["dut.count is 0x5, not 0x4 at 55 ns."]])
    );
    assert!(explain(&scratch, "sim.log dump.vcd --rtl counter.v --markdown").stdout.contains("### The likeliest line"));
    assert!(explain(&scratch, "sim.log dump.vcd").stdout.contains("the RTL, which would name the faulty line"));
}

#[test]
fn a_waveform_is_enough_if_the_user_says_what_is_wrong() {
    let scratch = skipping_counter();
    assert_eq!(report(&scratch, "dump.vcd --rtl counter.v --expect count=4@50ns")["statements"][0]["line"], 4);
    for (words, problem) in [
        ("--rtl counter.v", "--expect"),
        ("--expect count=4@50ns", "needs the RTL"),
        ("--rtl counter.v --expect count=4", "add @TIME"),
        ("--rtl counter.v --expect count", "SIGNAL=VALUE"),
    ] {
        let refused = explain(&scratch, &format!("dump.vcd {words}"));
        assert!(refused.status == 2 && refused.stderr.contains(problem), "{words}: {}", refused.stderr);
    }
}

#[test]
fn asking_for_the_source_asks_for_the_rtl() {
    let mut screen = on_the_leak(SMALL);
    assert!(screen.enter("o", "nowhere/*.sv").text().contains("no file is named"));
    assert!(screen.enter("ctrl-u", "samples/rtl/*.sv -D BUG_CREDIT_LEAK").text().contains("assign give_back ="));
    let Some(Effect::Edit(place)) = screen.press("o").effects.pop() else { panic!("{}", screen.text()) };
    assert!(place.file.ends_with("soc_responder.sv"));
}

fn on_the_leak(size: Size) -> Screen {
    let mut screen = Screen::open(nightly(), size);
    screen.press("down down W");
    screen
}

/// Selects the entry with `label`.
fn select<'a>(screen: &'a mut Screen, label: &str) -> &'a mut Screen {
    screen.press("home");
    let is_there = |screen: &Screen| screen.line("│▶").contains(&format!("{label} "));
    (0..20).find(|_| is_there(screen) || is_there(screen.press("down"))).unwrap_or_else(|| panic!("no {label}"));
    screen
}

#[test]
fn each_line_on_the_screen_leads_to_its_pane_and_back() {
    let mut screen = on_the_leak(SMALL);
    assert_snapshot!("the_credit_leak_on_the_screen", screen.text());
    for (label, pane, row, cursor) in [
        ("suspect", "Divergence", "give_back", "14,295 ns"),
        ("wrong", "Divergence", "credits=8 txn_id=1121", "14,605 ns"),
        ("then", "Divergence", "credits_q", "14,305 ns"),
        ("metric", "Metrics", "▾credits", "21,000 ns"),
        ("stuck", "Divergence", "job_ready", "24,355 ns"),
        ("hang", "Metrics", "▾queue_depth", "25,000 ns"),
        ("stalled", "Metrics", "1195", "26,355 ns"),
        ("warning", "Log", "credits=0", "26,355 ns"),
        ("FATAL", "Log", "[WATCHDOG]", "35,000 ns"),
    ] {
        select(&mut screen, label).press("enter");
        screen.line(&format!("━ {pane} ·"));
        assert!(screen.selected(pane).contains(row) && screen.cursor() == cursor, "{label}:\n{}", screen.text());
        assert!(screen.press("W").line("│▶").contains(label));
    }
}

#[test]
fn a_filter_does_not_hide_the_line_that_is_gone_to() {
    let mut screen = on_the_leak(SMALL);
    screen.press("esc").enter("f", "id:JOB").press("W");
    assert!(select(&mut screen, "warning").press("enter").selected("Log").contains("[STARVED]"));
}

#[test]
fn the_screen_copies_the_explanation_and_its_commands_and_opens_sources() {
    let mut screen = on_the_leak(SMALL);
    assert!(screen.press("y").copied().starts_with("## `job_parity seed 207`"));
    let command = "dvlens explain samples/nights/tonight/job_parity/207 --baseline samples/nights/yesterday";
    assert_eq!(screen.press("Y").copied(), command);
    assert!(select(&mut screen, "rerun").press("enter").copied().contains("+seed=207"));
    select(&mut screen, "FATAL").press("o");
    assert!(matches!(screen.effects.pop(), Some(Effect::Edit(place)) if place.file.ends_with("metrics.sv")));
    assert!(!screen.text().contains("give_back good") && screen.press("z end").text().contains("give_back good"));
}

#[test]
fn a_click_selects_a_line_and_another_goes_there() {
    let mut screen = on_the_leak(SMALL);
    let row = screen.text().lines().position(|line| line.contains("warning")).unwrap() as u16;
    assert!(screen.mouse(MouseEventKind::Down(MouseButton::Left), 30, row).line("│▶").contains("warning"));
    assert!(screen.mouse(MouseEventKind::Down(MouseButton::Left), 30, row).selected("Log").contains("[STARVED]"));
}

#[test]
fn the_explanation_is_that_of_the_selected_run_at_any_size() {
    let mut screen = on_the_leak(SMALL);
    screen.press("esc enter down W").line("│ FAILED   job_parity seed 274");
    for (width, height) in [(0, 0), (3, 2), (12, 5), (40, 10), (300, 90)] {
        screen.app.resize(Size::new(width, height));
        screen.press("z down pagedown up z").text();
    }
    screen.line("│ FAILED   job_parity seed 274");
    let mut lone = Screen::open(request(&["samples/nights/tonight/dma_frames/101/dump.vcd.gz"]), SMALL);
    lone.press("W").line("no run is selected");
}

#[test]
fn a_uvm_run_on_verilator_gets_its_seed_option_and_no_variable_of_a_library() {
    let nights = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/nights");
    for run in ["soc_job_test/811", "soc_ram_test/903"] {
        let (run, baseline) = (format!("{nights}/tonight/{run}"), format!("{nights}/yesterday"));
        let said = Scratch::new().run(&["explain", &run, "--baseline", &baseline]).stdout;
        assert!(
            said.contains(" suspect tb.") && said.contains(" +verilator+seed+") && !said.contains("_pkg."),
            "{said}"
        );
    }
}

#[test]
fn a_message_of_several_lines_is_enough_to_tell_the_logs_unit() {
    let scratch = Scratch::new();
    scratch.write_aged("run/sim.log", "UVM_ERROR tb.sv(10) @ 301500: uvm_test_top.d [BAD] first\nsecond\n");
    let record = r#"{"run":"t","ts":301.5,"sev":"ERROR","id":"BAD","comp":"uvm_test_top.d","msg":"first\nsecond"}"#;
    scratch.write_aged("run/run.jsonl", format!("{record}\n"));
    let said = scratch.run(&["explain", "run"]).stdout;
    assert!(said.contains("301.5 ns ERROR") && !said.contains("--time-unit"), "{said}");
}

#[test]
fn the_demos_design_is_that_of_its_night_and_gives_source_lines_with_no_other_program() {
    let scratch = Scratch::new();
    let hint = scratch.run(&["demo", "--export", "."]).stdout;
    let options: Vec<_> = hint.split_whitespace().skip_while(|word| *word != "--baseline").collect();
    let planted = options.iter().filter(|word| word.starts_with("BUG_")).copied().collect::<Vec<_>>().join(" ");
    assert!(include_str!("../../samples/nights.sh").contains(&format!("TONIGHT='{planted}'")), "{hint}");
    let mut command = scratch.command(crate::support::BINARY);
    let output = command.args(["explain", "nights/tonight/job_parity/207"]).args(options).env("PATH", "").output();
    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(text.contains("assign give_back ="), "{text}");
}
