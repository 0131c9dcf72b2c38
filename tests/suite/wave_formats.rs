//! FST, extended VCD and GHW: files of real writers, and files that are cut or damaged.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use dvlens::compare::{Pair, Policy};
use dvlens::io::{Progress, Source};
use dvlens::wave::{Direction, Radix, Value, Wave, WaveError, limits};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::fst_writer::{self, Packing, REG, Step, Variable};
use crate::support::Scratch;
use crate::waves::{COUNTER, dump, open};

const GHDL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/ghdl");

const PORTS: &str = "\
$timescale 1ns $end
$scope module tb $end
$var port 1 <0 en $end
$var port [3:0] <1 q $end
$var port 2 p pad $end
$var port 1 <3 spare $end
$upscope $end
$enddefinitions $end
#0
$dumpports
pD 6 0 <0
pXXXX 6666 6666 <1
pDU 60 06 p
pF 0 0 <3
$end
#10
pU\t0\t6\t<0
pLHLT 6060 0600 <1
pHA 06 66
p
#20
$dumpportsoff pX 6 6 <0 $end
$vcdclose #30 $end
";

fn bits(digits: &str) -> Value {
    Value::Bits(digits.to_owned())
}

/// Runs a shell command in the scratch folder.
pub fn shell(scratch: &Scratch, command: &str) -> String {
    let output = Command::new("sh").args(["-ec", command]).current_dir(scratch.path()).output().unwrap();
    assert!(output.status.success(), "{command} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn compares_equal(good: &[u8], bad: &[u8]) -> Result<bool, WaveError> {
    let progress = &Progress::default();
    let open = |bytes| Wave::from_source(Source::from_bytes("run", bytes), progress);
    // Some samples have a signal with no value, or a `$dumpportsoff`.
    let policy = Policy { common_only: true, ..Policy::default() };
    Ok(Pair::under(open(good)?, open(bad)?, &policy, progress)?.compare(progress)?.equal)
}

#[test]
fn extended_vcd_gives_levels_and_directions_for_any_block_size() {
    let progress = &Progress::default();
    for block_bytes in 1..40 {
        let wave = Wave::with_block_size(Source::from_bytes("run.vcd", PORTS), block_bytes, progress).unwrap();
        assert_eq!((wave.format(), wave.end_time(), wave.truncation()), ("evcd", 30, None));
        let values = |tick| wave.values_at(&wave.signals().collect::<Vec<_>>(), tick, progress).unwrap();
        assert_eq!(values(9), ["0", "xxxx", "01", "z"].map(bits));
        assert_eq!(values(10), ["1", "010z", "1x", "z"].map(bits));
        assert_eq!(values(20)[0], Value::NotRecorded);
        let expected = [Some(Direction::Input), Some(Direction::Output), Some(Direction::Inout), None];
        assert_eq!(wave.directions(progress).unwrap(), expected);
    }
    let broken = open(&PORTS.replace("pLHLT 6060 0600", "pLHLT 6060")).err().unwrap().to_string();
    assert!(broken.starts_with("run.vcd:18: `pLHLT` lacks its two lists of strengths"), "{broken}");
}

#[test]
fn ghw_has_every_vhdl_type_and_agrees_with_ghdls_other_dumps() {
    let scratch = Scratch::new();
    let [ghw, vcd, fst] = ["ghw", "vcd", "fst"].map(|extension| format!("{GHDL}/kinds.{extension}"));
    let report = scratch.json(&["wave", &ghw, "--at", "20ns"]);
    let expected = json!({
        "kinds.clk": "0", "kinds.count": "00000010", "kinds.weak": "hlz1", "kinds.number": format!("{:b}", -3i32),
        "kinds.ready": "1", "kinds.level": -2.25, "kinds.state": "done", "kinds.memory[0]": "0001",
        "kinds.memory[1]": "1100", "kinds.link.valid": "1", "kinds.link.data": "1001",
    });
    assert_eq!([&report["format"], &report["values"]], [&json!("ghw"), &expected]);
    // GHDL 2.0 writes one bit of an integer to an FST, and nothing of a real.
    for (other, skipped, compared) in [(&vcd, "^$", 6), (&fst, "number|level", 5)] {
        let report = scratch.json(&["diff", other, &ghw, "--skip", skipped]);
        assert_eq!([&report["differences"], &report["compared_signals"]], [&json!([]), &json!(compared)], "{other}");
    }
}

#[test]
fn slices_in_a_ghw_agree_with_ghdls_vcd_and_arrays_of_any_shape_are_read() {
    let (scratch, [ghw, vcd]) = (Scratch::new(), ["ghw", "vcd"].map(|extension| format!("{GHDL}/shapes.{extension}")));
    let report = scratch.json(&["diff", &vcd, &ghw, "--common"]);
    assert_eq!([&report["equal"], &report["compared_signals"]], [&json!(true), &json!(7)]);
    let values = &scratch.json(&["wave", &ghw, "--at", "10ns"])["values"];
    let names = ["board[0]", "board[1]", "lines[1]", "packet.body_bits", "cells(1).u.two"];
    assert_eq!(names.map(|name| &values[format!("shapes.{name}")]), ["100", "01z", "110", "10", "1z"]);
}

#[test]
fn a_ghw_is_read_on_past_any_window() {
    let whole = fs::read(format!("{GHDL}/kinds.ghw")).unwrap();
    let (start, end) = whole.split_at(whole.windows(5).position(|mark| mark == b"\x7fECY\0").unwrap());
    // Each cycle comes a tick later, and sets the first scalar, `clk`, to the third or fourth literal of std_logic.
    let cycles = [1, 1, 3, 0, 1, 1, 2, 0].repeat(40_000);
    let long = Source::from_bytes("run.ghw", [start, &cycles, end].concat());
    let (progress, wave) = (&Progress::default(), Wave::from_source(long, &Progress::default()).unwrap());
    let clock = wave.traces(&[wave.find("kinds.clk").unwrap()], progress).unwrap().remove(0);
    assert_eq!((wave.end_time(), clock.times().len()), (20_080_000, 80_005));
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn samples() -> Vec<Vec<u8>> {
    let stored = ["kinds.ghw", "shapes.ghw", "kinds.fst"].map(|name| fs::read(format!("{GHDL}/{name}")).unwrap());
    let fst = counter_fst(Packing::Lz4).concat();
    let wrapped = [&[0xfe][..], &[0; 16], &gzip(&fst)].concat();
    stored.into_iter().chain([fst, wrapped, PORTS.trim_end().into()]).collect()
}

#[test]
fn no_cut_file_equals_the_whole_and_no_damage_panics() {
    for whole in samples() {
        assert!(compares_equal(&whole, &whole).unwrap());
        for length in 0..whole.len() {
            let cut = &whole[..length];
            assert!(!compares_equal(&whole, cut).unwrap_or(false), "{length}");
            assert!(whole.starts_with(b"$") || !compares_equal(cut, cut).unwrap_or(false), "{length}");
            let mut damaged = whole.clone();
            damaged[length] ^= 1 << (length % 8);
            // A byte that nothing checks may be no part of any value, so either answer can be right.
            compares_equal(&damaged, &damaged).ok();
        }
    }
}

#[test]
fn no_compressed_file_that_is_cut_equals_even_itself() {
    let (scratch, progress) = (Scratch::new(), &Progress::default());
    for whole in samples().iter().map(|sample| gzip(sample)).chain([gzip(COUNTER.as_bytes())]) {
        for length in 0..=whole.len() {
            let cut = scratch.write("cut", &whole[..length]);
            let comparison =
                Pair::open(&cut, &cut, &Policy::default(), progress).and_then(|pair| pair.compare(progress));
            assert_eq!(comparison.is_ok_and(|comparison| comparison.equal), length == whole.len(), "{length}");
        }
    }
}

fn refusal(bytes: Vec<u8>) -> String {
    compares_equal(&bytes, &bytes).unwrap_err().to_string()
}

#[test]
fn a_damaged_ghw_gets_one_plain_message() {
    let whole = fs::read(format!("{GHDL}/kinds.ghw")).unwrap();
    // The first value becomes one that std_logic does not have; an array's elements become arrays of its own kind.
    let first_value = whole.windows(4).position(|mark| mark == b"SNP\0").unwrap() + 16;
    for (offset, byte) in [(first_value, 99), (368, 0x0f)] {
        let message = refusal([&whole[..offset], &[byte], &whole[offset + 1..]].concat());
        assert!(message.starts_with("run: cannot read the GHW: it is damaged"), "{message}");
    }
}

#[test]
fn an_fst_that_claims_huge_sizes_is_refused() {
    let whole = counter_fst(Packing::Lz4).concat();
    let with_word = |at: usize, word: u64| [&whole[..at], &word.to_be_bytes(), &whole[at + 8..]].concat();
    let names = whole.windows(3).rposition(|mark| mark == b"\x1f\x8b\x08").unwrap() - 8;
    assert!(refusal(with_word(names, limits::MAX_FST_BLOCK_BYTES + 1)).ends_with("the limit of 2 GiB"));
    assert!(refusal(with_word(names, limits::MAX_FST_BLOCK_BYTES)).ends_with("compressed data is corrupt"));
    let times = counter_fst(Packing::Lz4)[0].len() - 8;
    assert!(refusal(with_word(times, limits::MAX_FST_BLOCK_TIMES + 1)).ends_with("the limit of 134,217,728"));
}

fn counter() -> [Variable; 1] {
    [Variable { kind: REG, name: "count [7:0]".to_owned(), width: 8 }]
}

fn counter_fst(packing: Packing) -> [Vec<u8>; 2] {
    let step = |time| {
        let changes = vec![(0, bits(&format!("{time:08b}")))];
        Step { time, starts_section: time % 10 == 0, changes, ..Step::default() }
    };
    fst_writer::write(&counter(), &(0..20).map(step).collect::<Vec<_>>(), packing)
}

#[test]
fn fsts_that_are_damaged_alike_are_not_equal() {
    let mut fst = counter_fst(Packing::Zlib).concat();
    let chunk = fst.windows(3).rposition(|start| start == b"Z\x14\x78").unwrap();
    fst[chunk + 8] ^= 0x10;
    assert_eq!(
        compares_equal(&fst, &fst).unwrap_err().to_string(),
        "run: the FST is damaged: compressed data is corrupt"
    );
}

#[test]
fn the_fst_of_a_killed_run_opens_only_with_its_names_beside_it() {
    let scratch = Scratch::new();
    let [unclosed, _] = counter_fst(Packing::Lz4);
    scratch.write("run.fst", [&unclosed[..], &[0xff], &[0; 40]].concat());
    let refused = scratch.run(&["wave", "run.fst"]);
    assert_eq!(refused.status, 2);
    assert!(
        refused.stderr.contains("the run was killed") && refused.stderr.contains("run.fst.hier"),
        "{}",
        refused.stderr
    );

    scratch.write("run.fst.hier", fst_writer::hierarchy(&counter()));
    let report = scratch.json(&["wave", "run.fst", "--at", "18"]);
    assert_eq!([&report["truncated"], &report["values"]["tb.count"]], [&json!(true), &json!("00010010")]);
    assert_eq!(scratch.json(&["diff", "run.fst", "run.fst"])["equal"], false);
}

#[test]
#[ignore = "needs GTKWave"]
fn what_gtkwaves_converter_makes_equals_its_source_in_every_packing() {
    let scratch = Scratch::new();
    let vars =
        "$var reg 70 a wide [69:0] $end $var wire 1 b bit $end $var wire 1 b alias $end $var real 64 c level $end
        $var string 0 d text $end $var event 1 e tick $end $var wire 1 f split [1] $end $var wire 1 g split [0] $end"
            .replace("$end ", "$end\n");
    // Long enough for FastLZ's second level, and with a period that needs its long distances.
    let step = |time: u64| {
        let (wide, bit) =
            ((time % 1500 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15), ["0", "1", "x", "z"][time as usize % 4]);
        format!("#{time}\nb1{wide:b} a\n{bit}b\nr{}.5 c\nsstate\\040{} d\n1e\n{bit}f\n0g\n", time % 7, time % 3)
    };
    let gap = "#9000\n$dumpoff\nbx a\nxb\n$end\n#9005\n$dumpon\nbx1 a\n0b\n$end\n#9010";
    scratch.write("run.vcd", dump(&vars, &((0..9000).map(step).collect::<String>() + gap)));
    scratch.write("ports.vcd", PORTS.replace('\t', " ").replace("\np\n", " p\n").split("#20").next().unwrap());
    for (source, option) in [("run", "-4"), ("run", "-F"), ("run", "-Z"), ("run", "-c"), ("ports", "-4")] {
        shell(&scratch, &format!("vcd2fst {option} {source}.vcd made.fst"));
        let report = scratch.json(&["diff", &format!("{source}.vcd"), "made.fst", "--common"]);
        assert_eq!(json!([report["only_in_good"], report["only_in_bad"], report["resized"]]), json!([[], [], []]));
        assert_eq!(report["equal"], true, "{source} {option}: {report}");
    }
}

const BENCH: &str = r#"
`timescale 1ns/1ps
module tb;
  logic clk = 0;
  logic [7:0] count;
  logic [99:0] wide = 1;
  real level = 0.25;
  always #5 clk = ~clk;
  always @(posedge clk) begin
    count <= $time < 20 ? 8'd0 : count + 8'd1 + 8'($test$plusargs("bug") && count == 7);
    wide <= {wide[98:0], ~wide[99]};
    level <= level * 1.5;
  end
  initial begin
    $dumpfile("dump");
    $dumpvars(0, tb);
    #203 $dumpoff;
    #50 $dumpon;
    #1000 $finish;
  end
endmodule
"#;

/// `build` makes a program `vcd` and a program `fst`, each of which dumps in that format.
fn both_dumps_agree(build: &str) {
    let scratch = Scratch::new();
    scratch.write("tb.sv", BENCH);
    shell(&scratch, build);
    shell(&scratch, "for f in vcd fst; do ./$f; mv dump* good.$f; ./$f +bug; mv dump* bad.$f; done");
    assert_eq!(scratch.json(&["wave", "good.fst"])["format"], "fst");
    let differences =
        |good, bad| scratch.json(&["diff", good, bad, "--at", "500ns", "--skip", "level"])["differences"].take();
    let expected = differences("good.vcd", "bad.vcd");
    assert_eq!([&expected[0]["first"], &expected[0]["bad"]], [&json!(95_000), &json!("00001001")]);
    for (good, bad) in [("good.fst", "bad.fst"), ("good.vcd", "bad.fst"), ("good.fst", "bad.vcd")] {
        assert_eq!(differences(good, bad), expected, "{good} {bad}");
    }
    // A VCD rounds a real to 16 digits, which this early one does not need.
    let level = |file| scratch.run(&["wave", file, "--at", "30ns"]).stdout.contains(" 0.84375\n");
    assert!(level("good.vcd") && level("good.fst"));
    // Verilator ignores `$dumpoff`, and Icarus obeys it.
    for window in [["--to", "202ns"], ["--from", "253ns"]] {
        let report = scratch.json(&[&["diff", "good.vcd", "good.fst", "--skip", "level"][..], &window].concat());
        assert_eq!(report["equal"], true, "{report}");
    }
}

const AWKWARD_BENCH: &str = r#"
`timescale 1ns/1ns
module tb;
  logic clk = 0;
  logic \a.b = 0;
  logic [3:0] \bus[3] = 0;
  logic [7:0] mem [2];
  event tick;
`ifdef VERILATOR
  typedef struct packed { logic valid; logic [1:0][3:0] lanes; } beat_t;
  beat_t beats [2][2];
  beat_t [1:0] packed_beats;
  logic [3:0] grid [2][2];
`endif
  always #5 clk = ~clk;
  always @(posedge clk) begin
    -> tick;
    mem[1] <= mem[1] + 1;
    \a.b <= ~\a.b ;
  end
  initial begin
    mem[0] = 0;
    mem[1] = 0;
    $dumpfile("dump");
    if ($test$plusargs("late")) #12;
    $dumpvars(0, tb);
`ifndef VERILATOR
    $dumpvars(0, mem[0], mem[1]);
`endif
    if ($test$plusargs("pause")) begin #11 $dumpoff; #10 $dumpon; #7 $dumpall; end
    #42 $finish;
  end
  localparam WIDTH = 4;
endmodule
"#;

#[test]
#[ignore = "needs Icarus, Verilator and GTKWave"]
fn arrays_escaped_names_and_events_read_alike_in_every_simulator_and_format() {
    let scratch = Scratch::new();
    scratch.write("tb.sv", AWKWARD_BENCH);
    let verilate = "verilator --binary --trace-$f --trace-structs -Wno-fatal -MAKEFLAGS 'OPT_FAST=-O0 OPT_GLOBAL=-O0'";
    shell(&scratch, &format!("for f in vcd fst; do {verilate} -Mdir $f tb.sv; $f/Vtb; mv dump verilator.$f; done"));
    shell(&scratch, "iverilog -g2012 -o tb.vvp tb.sv; vcd2fst verilator.vcd verilator.made.fst");
    for mode in ["icarus", "late", "pause"] {
        let dumps = format!("for f in vcd fst; do vvp tb.vvp -$f +{mode}; mv dump* {mode}.$f; done");
        shell(&scratch, &format!("{dumps}; vcd2fst {mode}.vcd {mode}.made.fst"));
    }
    let diff = |good: &str, bad: &str| scratch.json(&["diff", good, bad]);
    for pair in ["verilator.fst", "verilator.made.fst", "icarus.fst", "icarus.made.fst", "late.made.fst"] {
        let report = diff(&format!("{}.vcd", pair.split('.').next().unwrap()), pair);
        assert_eq!(report["equal"], true, "{pair}: {report}");
    }
    for fst in ["pause.fst", "pause.made.fst"] {
        let report = diff("pause.vcd", fst);
        let found = json!([report["equal"], report["differences"], report["unrecorded"], report["dumping_off"]]);
        assert_eq!(found, json!([false, [], [], [{"from": 11, "to": 21}]]), "{fst}");
    }
    for icarus in ["icarus.vcd", "icarus.fst"] {
        let report = diff(icarus, "verilator.fst");
        assert_eq!(json!([report["differences"], report["only_in_good"]]), json!([[], []]), "{icarus}");
    }
}

#[test]
#[ignore = "needs Icarus"]
fn fst_and_vcd_of_icarus_agree() {
    both_dumps_agree(
        r#"iverilog -g2012 -o tb.vvp tb.sv; for f in vcd fst; do echo "vvp tb.vvp -$f \"\$@\"" >$f; chmod +x $f; done"#,
    );
}

#[test]
#[ignore = "needs Verilator"]
fn fst_and_vcd_of_verilator_agree() {
    let quick = "-MAKEFLAGS 'OPT_FAST=-O0 OPT_GLOBAL=-O0'";
    both_dumps_agree(&format!(
        "for f in vcd fst; do verilator --binary --trace-$f -Wno-fatal {quick} -Mdir obj_$f -o ../$f tb.sv; done"
    ));
}

#[test]
fn every_radix_shows_any_width() {
    let shown = |digits: &str| Radix::ALL.map(|radix| bits(digits).show(radix));
    assert_eq!(shown("000000000100111101001011"), ["004f4b", "000000000100111101001011", "20299", "20299", r#""OK""#]);
    assert_eq!(shown("10000"), ["10", "10000", "-16", "16", r#""\x10""#]);
    assert_eq!(shown("01000001zzzz0x00"), ["41zx", "01000001zzzz0x00", "x", "x", r#""A\xxx""#]);
    assert_eq!(shown("1"), ["1"; 5]);
    for number in [i128::MIN, -1, 0, 10i128.pow(32), 1 - 10i128.pow(16), i128::MAX] {
        let [_, _, signed, unsigned, _] = shown(&format!("{number:0128b}"));
        assert_eq!([signed, unsigned], [number.to_string(), (number as u128).to_string()]);
    }
    assert!(Radix::ALL.iter().all(|radix| radix.to_string().to_uppercase().parse() == Ok(*radix)));

    let ghw = Path::new(GHDL).join("kinds.ghw");
    let outcome =
        Scratch::new().run(&["wave", ghw.to_str().unwrap(), "kinds.number", "--at", "20ns", "--radix", "signed"]);
    assert_eq!(outcome.stdout, "kinds.number  -3\n");
}

/// Two instances below Verilator's `TOP`. The value of `tb.dut.q` at 10 is given.
fn two_cores(q: u8) -> String {
    let core = |name, id| format!("$scope module {name} $end $var reg 1 {id} q $end $upscope $end");
    let (dut, spare) = (core("dut", 'a'), core("dut", 'b'));
    format!(
        "$timescale 1ns $end $scope module TOP $end $scope module tb $end $var reg 1 c clk $end {dut} \
         $scope module spare $end {spare} $upscope $end $upscope $end $upscope $end $enddefinitions $end\n\
         #0 0a 0b 0c #5 1c #10 0c {q}a #15 1c #20 0c\n"
    )
}

#[test]
fn a_path_with_slashes_names_the_same_as_one_with_dots() {
    let scratch = Scratch::new();
    scratch.write("good.vcd", two_cores(0));
    scratch.write("bad.vcd", two_cores(1));
    let diff = |options: &[&str]| scratch.json(&[&["diff", "good.vcd", "bad.vcd"], options].concat());
    for scope in ["TOP.tb.dut", "tb.dut", "/tb/dut", "/TOP/tb/dut/"] {
        assert_eq!(diff(&["--scope", scope])["differences"][0]["signal"], "TOP.tb.dut.q", "{scope}");
    }
    assert_eq!(diff(&["--scope", "/tb/spare"])["equal"], true);
    assert_eq!(diff(&["--edge", "rising", "--clock", "/TOP/tb/clk"])["differences"][0]["first"], 10);
    assert_eq!(diff(&["--map", "/tb/spare/dut=tb.dut", "--common"])["differences"][0]["signal"], "TOP.tb.dut.q");
    assert_eq!(scratch.json(&["wave", "bad.vcd", "/TOP/tb/dut/q", "--at", "12"])["values"]["TOP.tb.dut.q"], "1");
    let unclear = scratch.run(&["diff", "good.vcd", "bad.vcd", "--scope", "dut"]);
    assert!(unclear.status == 2 && unclear.stderr.contains("TOP.tb.dut, TOP.tb.spare.dut"), "{}", unclear.stderr);
}
