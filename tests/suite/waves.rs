//! Reading one VCD: names, values, files that are cut or broken, and the `wave` command.

use dvlens::io::{Progress, Source};
use dvlens::wave::{Value, Wave, WaveError, is_waveform};
use serde_json::json;

use crate::support::Scratch;

pub const COUNTER: &str = "\
$version bench $end
$timescale 1ns $end
$scope module tb $end
$var reg 1 ! clk $end
$var reg 8 !! count [7:0] $end
$var real 64 % level $end
$upscope $end
$enddefinitions $end
#0
$dumpvars
0!
bx !!
r0.5 %
$end
#10
1!
b11111 !!
$comment #15 is not a time $end
#120
0!
bz0000 !!
";

/// A dump of the declarations `vars` in a scope `tb`.
pub fn dump(vars: &str, changes: &str) -> String {
    format!("$timescale 1ns $end\n$scope module tb $end\n{vars}\n$upscope $end\n$enddefinitions $end\n{changes}\n")
}

pub fn open(text: &str) -> Result<Wave, WaveError> {
    Wave::from_source(Source::from_bytes("run.vcd", text), &Progress::default())
}

fn names(vars: &str) -> Vec<(String, u32)> {
    let wave = open(&dump(vars, "")).unwrap();
    assert!(wave.signals().all(|signal| wave.find(&wave.name(signal)) == Some(signal)));
    wave.signals().map(|signal| (wave.name(signal).replacen("tb.", "", 1), wave.width(signal))).collect()
}

fn complaint(text: &str) -> String {
    open(text).and_then(|wave| wave.verify(&Progress::default())).unwrap_err().to_string()
}

#[test]
fn names_lose_their_range_and_keep_their_array_index() {
    let vars = r"$var wire 8 a glued[7:0] $end $var wire 8 b mem[2] [7:0] $end $var wire 8 c mem [3] $end
        $var wire 1 d \a.b[1] $end $var wire 1 e lone [3] $end $var wire 1 f flag [0] $end $var real 1 g volts $end
        $scope module $end $var wire 2 h in_nameless_scope [-1:0] $end $upscope $end";
    let expected = [
        ("glued", 8),
        ("mem[2]", 8),
        ("mem[3]", 8),
        ("a.b[1]", 1),
        ("lone[3]", 1),
        ("flag", 1),
        ("volts", 0),
        ("in_nameless_scope", 2),
    ];
    assert_eq!(names(vars), expected.map(|(name, width)| (name.to_owned(), width)));
}

#[test]
fn pieces_make_one_vector_only_if_they_leave_no_gap_and_repeated_names_stay_apart() {
    let vars = "$var wire 1 a op [4] $end $var wire 4 b op [3:0] $end $var wire 1 c gap [2] $end
        $var wire 1 d gap [0] $end $var wire 1 e twice $end $var wire 1 f twice $end $var wire 1 e twice $end";
    let expected = [("op", 5), ("gap[2]", 1), ("gap[0]", 1), ("twice", 1), ("twice#2", 1)];
    assert_eq!(names(vars), expected.map(|(name, width)| (name.to_owned(), width)));
}

#[test]
fn values_are_shown_as_hex_with_unknown_nibbles() {
    let shown = |digits: &str| Value::Bits(digits.to_owned()).to_string();
    assert_eq!(["1", "z", "11010", "10x1zzzz0001", "hl"].map(shown), ["1", "z", "1a", "xz1", "2"]);
    assert!(Value::Bits("0u".to_owned()).has_x() && !Value::Bits("0z".to_owned()).has_x());
}

#[test]
fn odd_writers_are_read() {
    let scratch = Scratch::new();
    for text in [
        "$var wire 4 ! d $end $dumpvars $end #0 b0 ! #3.0 b101 !\n",
        "META samplerate: 1\n$var wire 4 ! d $end $enddefinitions $end\n#3 b0b0101 !\n",
        "\u{feff}$timezero 2 $end\r\n$var wire 4 ! d $end\r\n$enddefinitions $end\r\n#1\r\nB101\r\n!",
        "$attrbegin misc 1 $end $var wire 4 ! d $end $enddefinitions $end b101 ! $future b0 ! $end #3\n",
    ] {
        scratch.write("run.vcd", text);
        let report = scratch.json(&["wave", "run.vcd", "d", "--at", "3"]);
        let read = [&report["values"]["d"], &report["end_time"], &report["truncated"]];
        assert_eq!(read, [&json!("0101"), &json!(3), &json!(false)], "{text}");
    }
}

#[test]
fn a_broken_file_gives_its_line_and_cause() {
    for (from, to, message) in [
        ("#10\n1!", "#10\n1?", "run.vcd:16: the id `?` was not declared"),
        ("b11111 !!", "b111111111 !!", "run.vcd:17: the value has 9 bits, but `!!` was declared with 8"),
        ("b11111 !!", "b11211 !!", "run.vcd:17: `b11211` is not a value"),
        ("#10\n1!", "#10\n1!\0", "run.vcd:16: the id"),
        ("#120", "#9", "run.vcd:19: time goes backwards, from 10 to 9"),
        ("#10\n", "#10.5\n", "run.vcd:15: `#10.5` is not a time"),
        ("r0.5", "rhalf", "run.vcd:13: `rhalf` is not a value"),
        ("1ns", "1 parsec", "run.vcd:2: the timescale"),
        ("clk $end", "clk", "run.vcd:4: `$var` has no $end"),
        ("reg 8", "reg 9999999", "run.vcd:5: a width of 9999999 is past the limit"),
    ] {
        let complaint = complaint(&COUNTER.replacen(from, to, 1));
        assert!(complaint.starts_with(message), "{complaint}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    assert!(complaint(&"$scope module a $end\n".repeat(300)).starts_with("run.vcd:257: scopes nest deeper"));
    let wide = "$var wire 1048576 ! w $end\n".repeat(1025);
    assert!(complaint(&wide).starts_with("run.vcd:1025: the variables have more bits in all than the limit"));
    let scopes = format!("$scope module {} $end\n", "a".repeat(6000)).repeat(3);
    assert!(complaint(&scopes).starts_with("run.vcd:3: a name with its scopes is longer than the limit of 16 KiB"));
    assert!(complaint(&format!("$comment dvlens recording 2 $end\n{COUNTER}")).contains("a later version"));
    let long = "1".repeat(5 << 20);
    assert!(complaint(&format!("$comment {long} $end")).contains("longer than the limit of 4 MiB"));
    assert!(complaint(&format!("{COUNTER}b{long} !!\n")).contains("longer than the limit of 4 MiB"));
}

#[test]
fn a_file_cut_at_any_byte_keeps_its_earlier_values_and_says_if_it_stops_within_a_token() {
    let progress = &Progress::default();
    let whole = open(COUNTER).unwrap();
    let signals: Vec<_> = whole.signals().collect();
    let body = COUNTER.find("\n#0").unwrap();
    for length in 0..COUNTER.len() {
        let Ok(cut) = open(&COUNTER[..length]) else {
            assert!(length < body, "refused at {length}");
            continue;
        };
        assert!(length >= body, "accepted at {length}");
        let splits_a_token = !COUNTER[length - 1..=length].contains(['\n', ' ']);
        // `#12` could be a whole time in a file that has lost its last line feed.
        assert!(!splits_a_token || cut.truncation().is_some() || COUNTER[..length].ends_with(['1', '2']), "{length}");
        if let Some(before) = cut.end_time().checked_sub(1) {
            let values = |wave: &Wave| wave.values_at(&signals, before, progress).unwrap();
            assert_eq!(values(&cut), values(&whole), "{length}");
        }
    }
}

#[test]
fn a_quiet_net_is_found_far_back_among_ids_that_look_like_its_changes() {
    let header = "$var reg 1 ! quiet $end $var reg 2 1! one $end $var reg 2 b1 other $end $enddefinitions $end";
    let busy = "b10 1!\nb01 b1\n".repeat(200_000);
    for (change, value) in [("b10 1!", "0"), ("1!", "1"), ("b1 !", "1"), ("b1 b1 1!", "1"), ("b1\nb1 1!", "1")] {
        let wave = open(&format!("{header}\n#0\n0!\n{busy}{change}\n{busy}#1\n{busy}#2\n")).unwrap();
        let values = wave.values_at(&[wave.find("quiet").unwrap()], 2, &Progress::default()).unwrap();
        assert_eq!(values[0].to_string(), value, "{change}");
    }
}

#[test]
fn waveforms_are_recognised_by_their_first_bytes() {
    let fst = b"\0\0\0\0\0\0\0\x01\x49\0\0";
    assert!([&fst[..], b"GHDLwave\n\x10", b"\n  $date\n"].into_iter().all(is_waveform));
    assert!(![&b""[..], b"$ make sim", b"FSDB Dumper for VCS", b"$dated"].into_iter().any(is_waveform));
}

#[test]
fn cancelled_work_stops() {
    let (wave, progress) = (open(COUNTER).unwrap(), Progress::default());
    progress.cancel();
    assert!(matches!(wave.traces(&[wave.find("tb.clk").unwrap()], &progress), Err(WaveError::Cancelled(_))));
}

#[test]
fn the_command_describes_lists_and_prints() {
    let scratch = Scratch::new();
    scratch.write("run.vcd", COUNTER);
    let text = |args: &[&str]| scratch.run(&[&["wave", "run.vcd"], args].concat()).stdout;
    assert!(text(&[]).ends_with("timescale  1ns\nsignals    3 (3 declared)\nends at    120 ns\n"));
    assert_eq!(text(&["--list", "c"]), "    1  tb.clk\n    8  tb.count\n");
    assert_eq!(text(&["--at", "0.01us"]), "tb.clk    1\ntb.count  1f\ntb.level  0.5\n");
    assert_eq!(text(&["tb.count", "--from", "11"]), "tb.count\n             10 ns  1f\n            120 ns  z0\n");

    let json = |args: &[&str]| scratch.json(&[&["wave", "run.vcd"], args].concat());
    assert_eq!(json(&["--at", "9"])["values"], json!({"tb.clk": "0", "tb.count": "xxxxxxxx", "tb.level": 0.5}));
    let changes = json!({"tb.clk": [{"time": 0, "value": "0"}, {"time": 10, "value": "1"}]});
    assert_eq!(json(&["tb.clk", "--to", "119"])["changes"], changes);
    assert_eq!(json(&["--list", "count"])["signals"], json!([{"name": "tb.count", "width": 8}]));
}

#[test]
fn a_wrong_name_gets_close_ones() {
    let scratch = Scratch::new();
    scratch.write("run.vcd", COUNTER);
    for typed in ["count", "tb.cuont", "/TB/count[7:0]"] {
        let outcome = scratch.run(&["wave", "run.vcd", typed]);
        assert_eq!(outcome.status, 2);
        assert!(outcome.stderr.ends_with("Close names:\n  tb.count\n"), "{}", outcome.stderr);
    }
}

#[test]
fn a_cut_file_warns_where_it_stops() {
    let scratch = Scratch::new();
    scratch.write("run.vcd", &COUNTER[..COUNTER.len() - 2]);
    let outcome = scratch.run(&["wave", "run.vcd", "tb.count", "--at", "120"]);
    assert_eq!((outcome.status, outcome.stdout.as_str()), (0, "tb.count  1f\n"));
    assert!(outcome.stderr.contains("run.vcd is cut short at 120 ns"), "{}", outcome.stderr);
}

#[test]
fn names_and_texts_cannot_steer_the_terminal() {
    let scratch = Scratch::new();
    scratch.write("a.vcd", dump("$var string 0 ! \x1b[2Jstate $end", "#0 s\x1b[31m !"));
    scratch.write("b.vcd", dump("$var string 0 ! \x1b[2Jstate $end $var wire 1 a \x1b[0m $end", "#0 s\x07 !"));
    for args in [&["wave", "a.vcd", "--at", "0"][..], &["wave", "a.vcd", "--list"], &["diff", "a.vcd", "b.vcd"]] {
        let shown = scratch.run(args).stdout;
        assert!(shown.contains("state") && !shown.contains(['\x1b', '\x07']), "{shown:?}");
    }
}
