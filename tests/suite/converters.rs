//! Vendors' formats, through a script that stands in for their converters.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;

use crate::support::Scratch;
use crate::waves::COUNTER;

/// Notes its arguments, and prints its input without the first line, or writes that to the file after `-o`.
const STAND_IN: &str = r#"
printf '%s|' "$@" >>"$HOME/calls"; echo >>"$HOME/calls"
touch converter.log
input=$1; [ -d "$input" ] && input=$input/waves.trn
grep -q broken "$input" && { echo "no licence" >&2; exit 3; }
[ "$2" = -o ] && exec >"$3"
tail -n +2 "$input"
"#;

/// `more` is the rest of the `[convert]` table, in which RUN starts the stand-in.
fn bench(more: &str) -> Scratch {
    let scratch = Scratch::new();
    let run = format!(r#""sh", "{}""#, scratch.write("stand-in", STAND_IN).display());
    let settings =
        format!("[convert]\ncache = \"{}/cache\"\n{}\n", scratch.path().display(), more.replace("RUN", &run));
    scratch.write(".config/dvlens/settings.toml", settings);
    scratch
}

fn closed(vcd: &str) -> String {
    format!("\0\x04\x03\x02\x01\n{vcd}")
}

fn calls(scratch: &Scratch) -> Vec<String> {
    let calls = fs::read_to_string(scratch.path().join("calls")).unwrap_or_default();
    calls.replace(scratch.path().to_str().unwrap(), "").lines().map(str::to_owned).collect()
}

fn entries(folder: PathBuf) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn cache(scratch: &Scratch) -> PathBuf {
    entries(scratch.path().join("cache")).remove(0)
}

#[test]
fn without_a_converter_the_message_names_the_format_the_usual_one_and_the_setting() {
    let scratch = Scratch::new();
    for file in ["run.dump", "run.WLF", "waves.shm/waves.trn"] {
        scratch.write(file, if file == "run.dump" { closed("") } else { "opaque".to_owned() });
    }
    scratch.write("run.vpd", "VCD+ Writer\0");
    for (file, format, converter) in [
        ("run.dump", "FSDB", "fsdb = [\"fsdb2vcd\""),
        ("run.vpd", "VPD", "vpd = [\"vpd2vcd\""),
        ("run.WLF", "WLF", "wlf = [\"wlf2vcd\""),
        ("waves.shm/", "SHM", "shm = [\"simvisdbutil\""),
    ] {
        let outcome = scratch.run(&[file]);
        let has = |words: &str| outcome.stderr.contains(words);
        assert!(
            outcome.status == 2 && has(&format!("this is {format}")) && has(converter) && has("settings.toml"),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn a_result_is_kept_privately_until_the_file_changes() {
    let scratch = bench(r#"fsdb = [RUN, "{input}", "-o", "{output}"]"#);
    let name = "runs/-$(touch x) {output};.fsdb";
    scratch.write("run.vcd", COUNTER);
    scratch.write(name, closed(COUNTER));
    assert_eq!(scratch.json(&["diff", "run.vcd", name])["equal"], true);
    assert_eq!(scratch.json(&["wave", name])["format"], "fsdb");
    assert!(matches!(&calls(&scratch)[..], [only] if only.starts_with(&format!("/{name}|-o|/cache/"))));
    assert_eq!(entries(scratch.path().join("runs")).len(), 1);
    assert_eq!(cache(&scratch).metadata().unwrap().permissions().mode() & 0o777, 0o700);

    scratch.write(name, closed(&COUNTER.replace("b11111 ", "b1110 ")));
    assert_eq!(scratch.json(&["diff", "run.vcd", name])["differences"][0]["bad"], "00001110");

    fs::set_permissions(cache(&scratch), Permissions::from_mode(0o777)).unwrap();
    assert!(scratch.run(&["wave", name]).stderr.contains("it is not yours alone"));
}

#[test]
fn scope_and_window_are_passed_only_when_given() {
    let scratch = bench(r#"wlf = [RUN, "{input}", ["-s", "{scope_with_slashes}"], ["-bt", "{from}"], "+end={to}"]"#);
    scratch.write("run.wlf", closed(COUNTER).replace(['\0', '\x04'], ""));
    scratch.json(&["wave", "run.wlf", "tb.clk", "--scope", "tb.dut", "--to", "10500ps"]);
    scratch.json(&["wave", "run.wlf", "tb.clk", "--from", "1us"]);
    scratch.json(&["wave", "run.wlf"]);
    // A cached conversion of the whole file serves for any portion of it.
    assert_eq!(scratch.json(&["wave", "run.wlf", "--scope", "tb", "--list"])["signal_count"], 3);
    assert_eq!(calls(&scratch), ["/run.wlf|-s|/tb/dut|+end=11ns|", "/run.wlf|-bt|1000ns|", "/run.wlf|"]);
}

#[test]
fn diff_passes_its_scope_and_window_and_compares_no_more() {
    let scratch = bench(r#"wlf = [RUN, "{input}", ["-s", "{scope}"], "+end={to}"]"#);
    let vars = "$var reg 1 a outer $end $scope module dut $end $var reg 1 b inner $end $upscope $end";
    scratch.write("good.vcd", crate::waves::dump(vars, "#0\n0a\n0b\n#50"));
    scratch.write("bad.wlf", closed(&crate::waves::dump(vars, "#0\n1a\n0b\n#50")).replace(['\0', '\x04'], ""));
    let diff = |scope| scratch.run(&["diff", "good.vcd", "bad.wlf", "--scope", scope, "--to", "40ns"]).status;
    assert_eq!(["tb.dut", "tb", "tb.du"].map(diff), [0, 1, 2]);
    assert_eq!(calls(&scratch)[0], "/bad.wlf|-s|tb.dut|+end=40ns|");
}

#[test]
fn a_failure_is_quoted_and_not_kept() {
    let scratch = bench(r#"fsdb = [RUN, "{input}"]"#);
    for (content, message) in [("broken", "failed (exit status: 3)\n  no licence"), ("text", "produced no waveform")] {
        scratch.write("run.fsdb", closed(content));
        let outcome = scratch.run(&["wave", "run.fsdb"]);
        assert!(outcome.status == 2 && outcome.stderr.contains(message), "{}", outcome.stderr);
        assert_eq!(entries(cache(&scratch)).len(), 0);
    }
}

#[test]
fn the_cache_drops_what_was_used_longest_ago() {
    let scratch = bench("fsdb = [RUN, \"{input}\"]\ncache_mib = 1");
    for (name, padding) in [("a", 400), ("b", 400), ("c", 400), ("huge", 2000)] {
        scratch.write(name, closed(&(COUNTER.to_owned() + &"\n".repeat(padding << 10))));
    }
    for name in ["a", "b", "a", "c", "huge", "a", "b"] {
        assert_eq!(scratch.json(&["wave", name])["end_time"], 120);
    }
    assert_eq!(calls(&scratch), ["/a|", "/b|", "/c|", "/huge|", "/b|"]);
    assert_eq!(entries(cache(&scratch)).len(), 2);
}

#[test]
fn a_faulty_command_is_refused_with_its_line() {
    for (command, problem) in [
        (r#""fsdb2vcd {input}""#, "as a list of its words"),
        (r#"["{input}"]"#, "no placeholder"),
        (r#"["./convert", "{input}"]"#, "a name on PATH or a whole path"),
        (r#"["convert", "{file}"]"#, "is not a placeholder"),
        (r#"["convert"]"#, "has no {input}"),
    ] {
        let scratch = bench(&format!("fsdb = {command}"));
        scratch.write("run.fsdb", closed(COUNTER));
        let complaint = scratch.run(&["wave", "run.fsdb"]).stderr;
        assert!(complaint.contains("settings.toml:3:") && complaint.contains(problem), "{complaint}");
    }
}

#[test]
fn triage_finds_the_files_and_converts_none() {
    let scratch = bench(r#"shm = [RUN, "{input}"]"#);
    for (run, file) in [("a", "novas.fsdb"), ("b", "vcdplus.vpd"), ("c", "vsim.wlf"), ("d", "waves.shm/waves.trn")] {
        scratch.write(&format!("night/{run}/sim.log"), "UVM_ERROR tb.sv(1) @ 10: env [BAD] wrong\n");
        scratch.write(&format!("night/{run}/{file}"), closed(COUNTER));
    }
    let report = scratch.json(&["triage", "night"]);
    let waves: Vec<_> = report["runs"].as_array().unwrap().iter().map(|run| &run["waves"]).collect();
    let expected = [["night/a/novas.fsdb"], ["night/b/vcdplus.vpd"], ["night/c/vsim.wlf"], ["night/d/waves.shm"]];
    assert_eq!((json!(waves), calls(&scratch).len()), (json!(expected), 0));
    assert_eq!(scratch.json(&["wave", "night/d/waves.shm"])["format"], "shm");
}

#[test]
fn what_a_killed_conversion_leaves_is_removed_but_not_the_work_of_a_live_one() {
    // While it runs, the first converter has a second conversion done. Then it kills the dvlens that started it.
    let scratch = bench("fsdb = [RUN, \"{input}\"]\nvpd = [\"sh\", \"-c\", \". $HOME/killer\", \"{input}\"]");
    scratch.write("killer", "dvlens wave $HOME/a.fsdb && touch still-here && kill -9 $PPID");
    scratch.write("run.vpd", "VCD+ Writer\0");
    ["a.fsdb", "b.fsdb"].iter().for_each(|name| _ = scratch.write(name, closed(COUNTER)));
    assert_eq!(scratch.command("dvlens").args(["wave", "run.vpd"]).status().unwrap().code(), None);
    let folders = || entries(cache(&scratch)).into_iter().filter(|entry| entry.is_dir()).collect::<Vec<_>>();
    assert_eq!(folders()[0].metadata().unwrap().permissions().mode() & 0o777, 0o700);
    scratch.json(&["wave", "b.fsdb"]);
    assert_eq!(folders().len(), 0);
}
