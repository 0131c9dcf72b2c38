//! Valid/ready interfaces in a waveform, as a transaction log.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::waves::dump;

const NIGHTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/nights");

/// Each interface's name and payload, for a scope with a clock and these signals. Those with a `:` are vectors.
fn interfaces(names: &str) -> Value {
    let var = |(id, name): (usize, &str)| {
        format!("$var wire {} n{id} {} $end ", if name.contains(':') { 8 } else { 1 }, name.trim_end_matches(':'))
    };
    let scratch = Scratch::new();
    scratch.write("run.vcd", dump(&format!("aclk {names}").split(' ').enumerate().map(var).collect::<String>(), "#0"));
    let report = scratch.json(&["handshakes", "run.vcd"]);
    let found = report["handshakes"].as_array().unwrap().iter();
    Value::Object(found.map(|one| (one["name"].as_str().unwrap().to_owned(), one["payload"].clone())).collect())
}

#[test]
fn interfaces_and_their_payloads_are_found_by_name() {
    assert_eq!(
        interfaces("AWVALID AWREADY AWADDR: wvalid wready wdata: wlast rvalid rready rdata: result: rst_n"),
        json!({"tb.aw": ["tb.AWADDR"], "tb.w": ["tb.wdata", "tb.wlast"], "tb.r": ["tb.rdata"]})
    );
    assert_eq!(
        interfaces("data_req_o data_gnt_i data_addr_o: data_rvalid_i data_rdata_i:"),
        json!({"tb.data": ["tb.data_addr_o"], "tb.data_rvalid_i": ["tb.data_rdata_i"]})
    );
    assert_eq!(
        interfaces("valid_i ready_o data_i: valid_o ready_i data_o: count:"),
        json!({"tb": ["tb.data_i"], "tb.valid_o": ["tb.data_o"]})
    );
    assert_eq!(interfaces("p_vld p_rdy p_tag: lone_valid"), json!({"tb.p": ["tb.p_tag"]}));
}

#[test]
fn a_transfer_has_the_values_just_before_the_edge_and_a_copied_port_counts_once() {
    let port = |[valid, ready, data]: [&str; 3]| {
        format!("$var wire 1 {valid} in_valid $end $var wire 1 {ready} in_ready $end $var wire 8 {data} in_data $end")
    };
    let vars = format!(
        "$var wire 1 c clk $end {} $scope module u $end {} $upscope $end",
        port(["v", "r", "d"]),
        port(["V", "R", "D"])
    );
    let scratch = Scratch::new();
    let changes =
        "#0 0c 1v 1V 0r 0R b1 d b1 D #10 1c 1r 1R #15 0c #20 1c b10 d b10 D #25 0c #30 1c 0v 0V #35 0c #40 1c";
    scratch.write("run.vcd", dump(&vars, changes));
    let listed = scratch.run(&["handshakes", "run.vcd", "--list"]).stdout;
    assert_eq!(listed.lines().map(str::trim).collect::<Vec<_>>(), ["20 ns  tb.in  data=01", "30 ns  tb.in  data=02"]);

    scratch.write("cut.vcd", dump(&vars, changes) + "b1");
    assert_eq!(scratch.run(&["diff", "run.vcd", "run.vcd", "--handshakes"]).status, 0);
    assert_eq!(scratch.run(&["diff", "cut.vcd", "cut.vcd", "--handshakes"]).status, 1);

    let paused = dump(&vars, &format!("{changes} #45 $dumpoff $end #90 $dumpon 0c $end"));
    let wider = dump(&format!("{vars} $var wire 4 t in_tag $end"), changes);
    for (good, bad, doubt) in [(&paused, &paused, "Dumping was off"), (&wider, &dump(&vars, changes), "tb.in_tag")] {
        scratch.write("good.vcd", good);
        scratch.write("bad.vcd", bad);
        let outcome = scratch.run(&["diff", "good.vcd", "bad.vcd", "--handshakes"]);
        assert!(outcome.status == 1 && outcome.stdout.contains(doubt), "{}", outcome.stdout);
        assert_eq!(scratch.run(&["diff", "good.vcd", "bad.vcd", "--handshakes", "--common"]).status, 0);
    }
}

#[test]
fn a_four_phase_handshake_is_one_transfer_however_long_it_is_held() {
    let transfers = |cycles: &str| {
        let cycle = |(nth, levels): (usize, &str)| {
            let [req, ack, data] = [0, 1, 2].map(|at| &levels[at..=at]);
            format!("#{nth}0 0c {req}r {ack}a b{data} d #{nth}5 1c ")
        };
        let vars = "$var wire 1 c clk $end $var wire 1 r p_req $end $var wire 1 a p_ack $end $var wire 4 d p_data $end";
        let scratch = Scratch::new();
        scratch.write("run.vcd", dump(vars, &cycles.split(' ').enumerate().map(cycle).collect::<String>()));
        let listed = scratch.run(&["handshakes", "run.vcd", "--list"]).stdout.lines().count();
        assert_eq!(scratch.json(&["handshakes", "run.vcd"])["handshakes"][0]["transfers"], listed);
        listed
    };
    assert_eq!(transfers("000 100 110 110 110 010 000 101 111 111 011 001"), 2);
    assert_eq!(transfers("000 100 110 111 110 010 000"), 3, "a burst");
    assert_eq!(transfers("000 100 110 110 000"), 2, "both fall together");
}

#[test]
fn the_sample_credit_leak_stops_at_the_job_port_with_valid_waiting() {
    let [good, bad] = ["yesterday", "tonight"].map(|night| format!("{NIGHTS}/{night}/job_parity/207/dump.vcd.gz"));
    let scratch = Scratch::new();
    assert_eq!(scratch.json(&["handshakes", &good])["stopped_first"], Value::Null);
    for report in [scratch.json(&["handshakes", &bad]), scratch.json(&["diff", &good, &bad, "--handshakes"])] {
        assert_eq!([&report["stopped_first"], &report["handshakes"][0]["state"]], ["tb.dut.job", "waiting"]);
    }
}

#[test]
fn the_sample_unreset_register_shows_first_in_a_dma_write() {
    let [good, bad] = ["yesterday", "tonight"].map(|night| format!("{NIGHTS}/{night}/dma_frames/101"));
    let report = Scratch::new().json(&["diff", &good, &bad, "--handshakes"]);
    assert_eq!(report["first_wrong"]["stream"], "tb.dut.dma");
    assert!(report["first_wrong"]["bad"]["text"].as_str().unwrap().contains("wdata=xxxxxxxx write=1"));
    assert_eq!(report["stopped_first"], Value::Null);
}
