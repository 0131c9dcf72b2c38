//! Signal lists, GTKWave's save files and mapping files, and the formats that they name.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use dvlens::session::RowSource;
use dvlens::session::signal_list::{ListItem, ListRow, MAX_ROW_DEPTH, MAX_ROWS, RowStyle, SignalList, ViewFile};
use dvlens::wave::{Colour, Radix, Value, ValueMapping};
use proptest::prelude::*;
use serde_json::json;

use crate::driver::{Screen, WIDE};
use crate::support::{Scratch, seeded};
use crate::waves_pane::{Build, dump, footer, mailbox, rows, waves, without_rtl};

const LIST: &str = include_str!("../fixtures/viewer/list-format-1.toml");
const SAVE_FILE: &str = r#"[*]
[*] GTKWave Analyzer v3.3.104 (w)1999-2020 BSI
[dumpfile] "/old/place/bad.vcd"
[savefile] "/old/place/views/box.gtkw"
[timestart] 0
*-4.5 50 -1 85 9000 -1
[markername] Bstuck
@28
TOP.bench.dut.clk
@800200
-control
@2028
^1 /old/place/filters/states.txt
[color] 5
TOP.bench.dut.state[1:0]
@c00022
TOP.bench.dut.level[3:0]
@28
(0)TOP.bench.dut.level[3:0]
@1401200
-group_end
@1000200
-control
@200
-
-numbers
@40008420
[fpshift_count] 5
+{the data} TOP.bench.dut.data[7:0]
@20000
-
@40022
TOP.bench.dut.gain[31:0]
@4022
^>1 /old/place/views/decode
#{high} (2)TOP.bench.dut.data[7:0] (3)TOP.bench.dut.data[7:0]
@28
#{both} TOP.bench.dut.valid (3)TOP.bench.dut.level[3:0]
[pattern_trace] 1
!100000@@
?01
TOP.bench.dut.valid
!!
[pattern_trace] 0
"#;

fn opened(scratch: &Scratch, dump: &str, list: &str) -> Screen {
    let mut request = without_rtl(scratch, &[dump]);
    request.waves.signal_list = Some(scratch.path().join(list));
    waves(request, WIDE, &[])
}

#[test]
fn a_list_of_version_1_serves_the_design_under_any_testbench() {
    let scratch = mailbox();
    scratch.write("list.toml", LIST);
    scratch.write("states.txt", "1 filling\n");
    for scopes in [&["tb", "dut"][..], &["TOP", "tb", "dut"], &["top", "soc", "u_box"]] {
        scratch.write("run.vcd", dump(scopes, Build::Bad));
        let mut screen = opened(&scratch, "run.vcd", "list.toml");
        let shown = rows(screen.enter(":", "65ns"));
        let shown: Vec<_> = shown.iter().map(|row| row.replace(&format!("{}.", scopes.last().unwrap()), "")).collect();
        let expected = [" clk 1", "▾control", " ▸state filling", "  └ good", "  busy 1", "▸data 4.5", "▸level 6"];
        assert_eq!(shown[..7], expected, "{scopes:?}");
        assert!(screen.line("retired").contains("missing in this run"));
    }
}

/// Verilator wrote `unit.fst` with `--trace-structs`, from `fixtures/drivers` with the bench and the instance renamed.
#[test]
fn a_list_from_icarus_serves_an_fst_from_verilator_which_names_its_enums() {
    let scratch = Scratch::new();
    scratch.write("unit.fst", include_bytes!("../fixtures/viewer/unit.fst"));
    let listed = "['state', 'item.tag', 'memory[1]', { expression = 'state == BUSY' }]";
    scratch.write("list.toml", format!("design = 'tb.dut'\nrows = [{{ group = 'tb.dut', rows = {listed} }}]"));
    let mut screen = opened(&scratch, "unit.fst", "list.toml");
    let expected = ["▾bench.u_unit", " ▸state DONE", " ▸item.tag 2", " ▸memory[1] 32", "  state == BUSY 0"];
    assert_eq!(rows(screen.enter(":", "40ns")), expected);
}

#[test]
fn a_saved_list_keeps_what_is_missing_and_replaces_no_other_file() {
    let scratch = mailbox();
    scratch.write("list.toml", LIST);
    let (copy, mut screen) = (scratch.path().join("copy.toml"), opened(&scratch, "bad.vcd", "list.toml"));
    screen.enter("S", copy.to_str().unwrap());
    assert_eq!(std::fs::read_to_string(&copy).unwrap(), LIST);
    let other = scratch.write("other.toml", format!("{LIST}# by hand\n"));
    assert!(screen.enter("S", other.to_str().unwrap()).text().contains("Enter replaces it"), "{}", screen.text());
    assert_ne!(std::fs::read_to_string(&other).unwrap(), LIST);
    screen.press("enter");
    assert_eq!(std::fs::read_to_string(&other).unwrap(), LIST);
    screen.enter("S", scratch.path().join("box.sv").to_str().unwrap());
    assert!(footer(&screen).contains("is not a signal list that dvlens created"), "{}", footer(&screen));
    let before = rows(&screen);
    assert_eq!(rows(screen.enter("ctrl-o", copy.to_str().unwrap())), before);
}

#[test]
fn a_missing_instance_is_not_taken_for_the_one_beside_it() {
    let scratch = mailbox();
    scratch.write("list.toml", "design = 'tb.dut'\nrows = ['other.req', 'other.ack']");
    scratch.write("view.gtkw", "@28\ntb.dut.other.req\ntb.dut.other.ack\n");
    for list in ["list.toml", "view.gtkw"] {
        let refused = scratch.run(&["wave", "bad.vcd", "--signals", list, "--at", "0"]);
        assert!(
            refused.status == 2 && refused.stderr.contains("lists no signal that bad.vcd has"),
            "{}",
            refused.stderr
        );
    }
}

#[test]
fn a_named_list_that_is_written_by_hand_is_printed_by_the_command() {
    let scratch = mailbox();
    let list =
        "\u{feff}rows = [\r\n'state', 'gone', { expression = 'level * 2', radix = 'UNSIGNED', color = 'Red' }]\r\n";
    scratch.write(".config/dvlens/signals/box.toml", list);
    let arguments = ["wave", "bad.vcd", "--signals", "box", "--at", "50ns", "--radix", "decimal"];
    let printed = scratch.run(&arguments);
    assert_eq!(printed.stdout, "tb.dut.state  1\nlevel * 2     8\n");
    assert!(printed.stderr.contains("tb.dut.gone is missing in this run"), "{}", printed.stderr);
    let table = scratch.json(&["wave", "bad.vcd", "tb.dut.level", "--table", "--from", "3cyc", "--to", "4cyc"]);
    let cycle =
        |cycle, time, level| json!({"cycle": cycle, "time": time, "values": {"tb.dut.level": level}, "labels": {}});
    assert_eq!(table["cycles"], json!([cycle(3, 25, "0010"), cycle(4, 35, "0011")]));
}

#[test]
fn a_mistake_in_a_list_is_reported_with_its_line() {
    let deep =
        format!("rows = {}[]{}", "[{ group = 'g', rows = ".repeat(MAX_ROW_DEPTH + 2), " }]".repeat(MAX_ROW_DEPTH + 2));
    let long = format!("rows = [{}]", "'a',".repeat(MAX_ROWS + 1));
    let cases = [
        ("format = 2\nrows = []", "list:1: this file is in format 2"),
        ("rows = [\n'a',\n{ signal = 'b', radix = 'roman' }]", "list:3: \"roman\" is not a radix"),
        ("rows = [\n{ signal = 'b', group = 'c' }]", "list:2: a row needs exactly one of"),
        ("rows = [\n{ signal = 'b', analog = 0 }]", "list:2: analog is a height"),
        ("rows = [\n{ name = 'b' }]", "list:2: unknown field `name`"),
        (&deep, "list:1: it is past the limit"),
        (&long, "list:1: it is past the limit"),
    ];
    for (text, expected) in cases {
        let error = SignalList::parse("list".as_ref(), text).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn a_save_file_brings_its_rows_formats_and_markers_and_runs_no_filter() {
    let scratch = mailbox();
    scratch.write("views/box.gtkw", SAVE_FILE);
    scratch.write("filters/states.txt", "00 IDLE\n01 ?DarkRed?FILL\n");
    let filter = scratch.write("views/decode", "#!/bin/sh\ntouch \"$0.ran\"\n");
    std::fs::set_permissions(&filter, PermissionsExt::from_mode(0o755)).unwrap();
    let mut screen = opened(&scratch, "bad.vcd", "views/box.gtkw");
    let expected = [" clk 0", "▾control", " ▸state FILL", " ▸level 4", " numbers", "▸the data 1.5"];
    assert_eq!(rows(&screen)[..6], expected);
    assert_eq!(rows(&screen)[7..], ["▸gain 1.5", "▸high 3", " both 00"]);
    assert_eq!([screen.cursor(), screen.enter(":", "@stuck").cursor()], ["50 ns", "85 ns"]);
    screen.enter("ctrl-o", scratch.path().join("views/box.gtkw").to_str().unwrap());
    assert_eq!(footer(&screen), "loaded box.gtkw; its TOP.bench is tb here; its filter processes are not run");

    let state = &ViewFile::of_gtkw("box.gtkw".as_ref(), SAVE_FILE).unwrap().list.rows[2].style;
    assert_eq!((state.colour, state.radix), (Some(Colour::Blue), Some(Radix::Binary)));
    let alone = scratch.json(&["views/box.gtkw"]);
    assert_eq!(alone["changes"]["tb.dut.state"][1], json!({"time": 45, "value": "01"}));
    assert!(!filter.with_extension("ran").exists());
}

#[test]
fn an_exported_save_file_loads_as_the_same_signals() {
    let scratch = mailbox();
    let names = ["tb.dut.state", "tb.dut.valid", "tb.dut.data"];
    let direct = scratch.run(&[&["wave", "bad.vcd", "--at", "50ns", "--gtkwave", "out.gtkw"], &names[..]].concat());
    assert_eq!(scratch.run(&["wave", "bad.vcd", "--at", "50ns", "--signals", "out.gtkw"]).stdout, direct.stdout);
    assert_eq!(rows(&opened(&scratch, "bad.vcd", "out.gtkw")), ["▸state 1", " valid 0", "▸data 30"]);
}

fn mapped(file: &str, text: &str, bits: &str, radix: Radix) -> Option<String> {
    let mapping = ValueMapping::parse(file.as_ref(), text).unwrap();
    mapping.name(&Value::Bits(bits.to_owned()), radix).map(|(name, _)| name.to_owned())
}

#[test]
fn a_translate_file_is_read_in_the_rows_radix_and_a_surfer_file_by_number() {
    let (ten, sixteen) = ("00001010", "00010000");
    let plain = "# opcodes\r\n10  load word\r\n0B store\rXX lost\r\n";
    assert_eq!(mapped("f", plain, sixteen, Radix::Hex).unwrap(), "load word");
    assert_eq!(mapped("f", plain, ten, Radix::Unsigned).unwrap(), "load word");
    assert_eq!(mapped("f", plain, "00001011", Radix::Hex).unwrap(), "store");
    assert_eq!(mapped("f", plain, "xxxxxxxx", Radix::Hex).unwrap(), "lost");
    assert_eq!(mapped("f", plain, ten, Radix::Hex), None);
    for (file, text) in [
        ("f", "bits = 8\n10 TEN"),
        ("f", "10[red] TEN"),
        ("f", "0xA TEN"),
        ("f", "0b1010 TEN"),
        ("mappings/f", "10 TEN"),
    ] {
        assert_eq!(
            [ten, sixteen].map(|bits| mapped(file, text, bits, Radix::Hex)),
            [Some("TEN".into()), None],
            "{text}"
        );
    }
    assert_eq!(mapped("f", "0b0x1 half", "00x1", Radix::Hex).unwrap(), "half");
    assert_eq!(mapped("f", "0b0x1 half", "xxx1", Radix::Hex), None);
    for (text, expected) in
        [("1 ONE\nTWO\n", "f:2: each line needs"), ("Name = n\nfive V", "f:2: five is not a number")]
    {
        assert!(ValueMapping::parse("f".as_ref(), text).unwrap_err().to_string().starts_with(expected));
    }
}

#[test]
fn small_floats_and_octal_show_their_values() {
    let shown = |bits: u16, radix: &str| Value::Bits(format!("{bits:016b}")).show(radix.parse().unwrap());
    assert_eq!(
        [0x3e00, 0xc000, 0x7bff, 0x7c00, 0x7e00].map(|bits| shown(bits, "float")),
        ["1.5", "-2.0", "65504.0", "inf", "NaN"]
    );
    assert_eq!(
        [shown(0x3fc0, "bfloat16"), shown(0xfe80, "fixed:8"), shown(0xfe80, "ufixed:8")],
        ["1.5", "-1.5", "254.5"]
    );
    assert_eq!(shown(0o1750, "octal"), "001750");
    assert_eq!(Value::Bits("x".repeat(16)).show(Radix::Float), "x");
}

fn any_list() -> impl Strategy<Value = SignalList> {
    let name = || "(tb\\.dut\\.|tb\\.|tb\\.dutx\\.)[a-z$\\\\\"'\\[\\]é]{1,6}";
    let item = prop_oneof![
        name().prop_map(|name| ListItem::Wave(RowSource::Signal(name))),
        (any::<String>(), name()).prop_map(|(text, scope)| ListItem::Wave(RowSource::Expression { text, scope })),
        "[ -~\n\t]{0,8}".prop_map(ListItem::Group),
    ];
    let radix =
        prop_oneof![prop::sample::select(&Radix::ALL[..]), any::<u8>().prop_map(Radix::Fixed), Just(Radix::Bfloat)];
    let (colour, analog) = (prop::option::of(prop::sample::select(&Colour::ALL[..])), prop::option::of(1..=24u8));
    let style = (any::<Option<String>>(), prop::option::of(radix), colour, analog, any::<bool>()).prop_map(
        |(label, radix, colour, analog, shows_reference)| RowStyle {
            label,
            radix,
            colour,
            analog,
            mapping: None,
            shows_reference,
        },
    );
    prop::collection::vec((0..4usize, item, style, any::<bool>()), 0..12).prop_map(|drawn| {
        let mut rows = Vec::<ListRow>::new();
        for (depth, item, style, is_folded) in drawn {
            rows.push(ListRow {
                depth: depth.min(rows.last().map_or(0, |last| last.depth + 1)),
                item,
                style,
                is_folded,
            });
        }
        SignalList { design: Some("tb.dut".to_owned()), rows }
    })
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn any_list_reads_back_as_it_was_written(list in any_list()) {
        let path = Path::new("list.toml");
        prop_assert_eq!(SignalList::parse(path, &list.to_text(path)).unwrap(), list);
    }

    /// Whatever its lines, a save file gives a tree that a list can hold, and the same one with Windows line ends.
    #[test]
    fn a_shuffled_and_cut_save_file_gives_a_list(
        picks in prop::collection::vec((any::<prop::sample::Index>(), 0..80usize), 0..120),
    ) {
        let (lines, path) = (SAVE_FILE.lines().collect::<Vec<_>>(), Path::new("view.gtkw"));
        let cut = |&(pick, length): &(prop::sample::Index, usize)| pick.get(&lines).chars().take(length + 2).collect();
        let picked: Vec<String> = picks.iter().map(cut).collect();
        let list = ViewFile::of_gtkw(path, &picked.join("\n")).unwrap().list;
        prop_assert_eq!(&ViewFile::of_gtkw(path, &picked.join("\r\n")).unwrap().list, &list);
        let depths = |list: &SignalList| list.rows.iter().map(|row| row.depth).collect::<Vec<_>>();
        prop_assert_eq!(depths(&SignalList::parse(path, &list.to_text(path)).unwrap()), depths(&list));
    }

    #[test]
    fn any_text_is_read_or_refused_with_its_line(text in "([-@*^#:+!(){}\\[\\]0-9a-fxé?= ]{0,12}\n){0,12}") {
        let errors = [ViewFile::of_gtkw("f".as_ref(), &text).err(), ValueMapping::parse("f".as_ref(), &text).err()];
        for error in errors.into_iter().flatten() {
            let line: usize = error.to_string().split(':').nth(1).unwrap().parse().unwrap();
            prop_assert!((1..=text.lines().count().max(1)).contains(&line), "{error}");
        }
    }

    #[test]
    fn a_mapping_names_its_number_in_either_form_and_no_other(number: u16, other: u16, width in 16..70usize) {
        let texts = [format!("{number:X} it"), format!("{number:08x} it"), format!("Bits = 16\n{number} it"), format!("{number:#o} it")];
        for text in texts.iter().filter(|text| !text.starts_with("0B")) {
            let name = |number: u16| mapped("f", text, &format!("{number:0width$b}"), Radix::Hex);
            prop_assert_eq!([name(number).is_some(), name(other).is_some()], [true, other == number], "{}", text);
        }
    }

    #[test]
    fn floats_are_shown_as_rust_shows_them(single: u32, double: u64) {
        let shown = |bits: String| Value::Bits(bits).show(Radix::Float);
        prop_assert_eq!(shown(format!("{single:032b}")), format!("{:?}", f32::from_bits(single)));
        prop_assert_eq!(shown(format!("{double:064b}")), format!("{:?}", f64::from_bits(double)));
    }
}
