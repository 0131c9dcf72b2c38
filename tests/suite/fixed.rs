//! What makes two runs the same test, and what it takes for a bucket to be fixed.

use serde_json::Value;

use crate::support::Scratch;
use crate::triage::{failing, passing, started, table, tree};

fn compared(scratch: &Scratch) -> Value {
    scratch.json(&["triage", "new", "--baseline", "old"])
}

/// Why yesterday's one bucket is not fixed, or `fixed`.
fn fate(scratch: &Scratch) -> String {
    let report = compared(scratch);
    match (&table(&report["fixed"], &["id"])[..], &table(&report["not_rerun"], &["unproven"])[..]) {
        ([_], []) => "fixed".to_owned(),
        ([], [why]) => why.clone(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_bucket_is_fixed_when_the_seed_that_failed_passes_and_its_error_is_nowhere() {
    let reset = "UVM_ERROR r.sv(3) @ 10 ns: env.reg [REG] wrong reset value\n";
    let filler = "UVM_INFO t.sv(1) @ 20 ns: env [A] at work\n".repeat(500);
    let second =
        |seed| format!("{}{reset}{filler}UVM_ERROR sb.sv(7) @ 900 ns: env.sb [CRC] got 7\n", started("a", seed));
    for (tonight, wanted) in [
        (vec![(1, passing("a", 1))], "fixed"),
        (vec![(1, passing("a", 1)), (2, started("a", 2) + reset)], "fixed"),
        (
            vec![(1, started("a", 1) + "UVM_FATAL @ 0: env [CFG] no interface\n")],
            "a did not pass with a seed that failed",
        ),
        (vec![(1, started("a", 1))], "a did not pass with a seed that failed"),
        (vec![(1, second(1))], "a did not pass with a seed that failed"),
        (vec![(1, passing("a", 1)), (2, second(2))], "a still has this error, after another one"),
        (vec![(2, passing("a", 2))], "the seeds that failed were not rerun, and 1 other passing run could be chance"),
    ] {
        let scratch = tree(&[("old/a/1/sim.log", &failing("a", 1, "CRC"))]);
        tonight.iter().for_each(|(seed, log)| scratch.write_aged(&format!("new/a/{seed}/sim.log"), log));
        assert_eq!(fate(&scratch), wanted);
    }
}

/// Four failures in eight runs fall among the first eight of fourteen with a chance of 7%, and of fifteen with 5.1%.
#[test]
fn with_fresh_seeds_it_takes_enough_passes_for_the_absence_to_be_no_chance() {
    let scratch = Scratch::new();
    for seed in 1..=8 {
        scratch.write_aged(
            &format!("old/a/{seed}/sim.log"),
            if seed <= 4 { failing("a", seed, "CRC") } else { passing("a", seed) },
        );
    }
    for passes in 1..=8 {
        scratch.write_aged(&format!("new/a/{}/sim.log", 100 + passes), passing("a", 100 + passes));
        assert_eq!(fate(&scratch) == "fixed", passes == 8, "{passes}");
    }
}

#[test]
fn passes_add_up_over_the_nights_of_a_history() {
    let scratch = Scratch::new();
    let fixed_on = |night: u32, log: &dyn Fn(u32) -> String| {
        (0..2).for_each(|run| {
            scratch.write_aged(&format!("n{night}/a/{}/sim.log", 10 * night + run), log(10 * night + run))
        });
        let name = format!("n{night}");
        !table(&scratch.json(&["triage", &name, "--history", "h", "--record", "--night", &name])["fixed"], &["id"])
            .is_empty()
    };
    fixed_on(1, &|seed| failing("a", seed, "CRC"));
    assert_eq!([2, 3, 4, 5].map(|night| fixed_on(night, &|seed| passing("a", seed))), [false, false, true, false]);
}

#[test]
fn neither_a_reference_run_nor_a_fix_comes_from_another_bench_parameter_or_program() {
    let with = |words: &str, log: String| log.replacen("simv ", &format!("simv {words} "), 1);
    let differing = [
        [("fifo/a/1", ""), ("xbar/a/1", "")],
        [("a/width_8/1", ""), ("a/width_16/1", "")],
        [("a/1", "+image=/n1/sort.elf"), ("a/1", "+image=/n2/hash.elf")],
        [("a/1", "-gID_WIDTH=4"), ("a/1", "-gID_WIDTH=8")],
        [("a/1", "+prog=sort/test.hex"), ("a/1", "+prog=hash/test.hex")],
        [("a/1", "sort.elf"), ("a/1", "hash.elf")],
        [("depth_1024/a/1", ""), ("depth_2048/a/1", "")],
        [("axi_fifo/a/1", ""), ("fifo/a/1", "")],
        [("8/a/1", ""), ("16/a/1", "")],
        [("vcs/a/1", ""), ("xrun/a/1", "")],
    ];
    let alike = [
        [("out_2027-01-01/fifo/job_17/a/1", ""), ("out_2027-01-02/fifo/job_3/a/1", "")],
        [("fifo/0.a.1/latest", ""), ("fifo/7.a.1/latest", "")],
        [("a/1", "+image=/n1/sort.elf +UVM_VERBOSITY=UVM_LOW"), ("a/1", "+dump_waves +image=/n2/sort.elf")],
    ];
    for ([(old, old_words), (new, new_words)], is_same) in
        differing.iter().map(|pair| (pair, false)).chain(alike.iter().map(|pair| (pair, true)))
    {
        let nights = |before: String, now: String| {
            tree(&[
                (&format!("old/{old}/sim.log"), &with(old_words, before)),
                (&format!("new/{new}/sim.log"), &with(new_words, now)),
            ])
        };
        let broken = compared(&nights(passing("a", 1), failing("a", 1, "CRC")));
        assert_eq!(broken["runs"][0]["good_run"].is_string(), is_same, "{old} {old_words}");
        let mended = nights(failing("a", 1, "CRC"), passing("a", 1));
        assert_eq!(fate(&mended) == "fixed", is_same, "{old} {old_words}");
        mended.run(&["triage", "old", "--history", "h", "--record", "--night", "n1"]);
        assert_eq!(
            mended.json(&["triage", "new", "--history", "h"])["fixed"].as_array().unwrap().len(),
            usize::from(is_same)
        );
    }
}

#[test]
fn a_run_that_is_named_by_itself_finds_the_reference_of_its_own_bench() {
    let (good, bad) = (passing("a", 1), failing("a", 1, "CRC"));
    let scratch = tree(&[
        ("old/fifo/a/1/sim.log", &good),
        ("old/xbar/a/1/sim.log", &good),
        ("new/xbar/a/1/sim.log", &bad),
        ("new/lone/sim.log", &bad),
    ]);
    let reference = |run| scratch.json(&["triage", run, "--baseline", "old"])["runs"][0]["good_run"].clone();
    assert_eq!([reference("new/xbar/a/1"), reference("new/lone")], ["old/xbar/a/1".into(), Value::Null]);
}

#[test]
fn a_name_is_not_taken_from_a_description_a_snapshot_or_a_clock() {
    for (path, first_line, wanted) in [
        ("wrap_chk.log", "==== Test Case: check wrapping ====", "wrap_chk null"),
        ("fir/xrun.log", "Loading snapshot worklib.test:sv ..... Done", "fir null"),
        ("soak_20270301_040506.log", "", "soak_20270301_040506 null"),
        ("soak_20270301.log", "", "soak 20270301"),
    ] {
        let report = tree(&[(path, &format!("{first_line}\nTEST PASSED\n"))]).json(&["triage", "."]);
        assert_eq!(table(&report["runs"], &["test", "seed"]), [wanted]);
    }
}
