//! `dvlens noise`: the ranking, and the advice that goes with it.

use serde_json::{Value, json};

use crate::support::Scratch;

const LOG: &str = "\
a banner
UVM_INFO @ 0: reporter [RNTST] Running test burst...
UVM_INFO @ 1: uvm_test_top.port[0].mon [BEAT] a
UVM_INFO @ 2: uvm_test_top.port[0].mon [BEAT] b
UVM_INFO @ 3: uvm_test_top.port[1].mon [BEAT] c
UVM_INFO @ 4: uvm_test_top.sqr@@burst [it's $(odd)] a message that is long enough to outweigh three short ones, and then some more words
  and a second line, which counts too
UVM_WARNING @ 5: uvm_test_top.a+b,c [SLOW] late
UVM_INFO @ 5: uvm_test_top.sb [A,B] comma
UVM_ERROR @ 6: uvm_test_top.sb [BEAT] wrong
";

fn night() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_aged("night/burst/1/sim.log", LOG);
    scratch.write_aged(
        "night/burst/1/run.jsonl",
        r#"{"ts":1,"sev":"INFO","id":"BEAT","comp":"uvm_test_top.mon","msg":"a"}"#,
    );
    scratch.write_aged("night/burst/2/sim.log", LOG);
    scratch
}

fn row<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|row| row["name"] == name && row["sev"] != "ERROR").unwrap()
}

#[test]
fn ids_and_components_are_ranked_by_lines_or_bytes_and_add_up() {
    let scratch = night();
    let found = scratch.json(&["noise", "night"]);
    assert_eq!(found["total"], json!({"messages": 16, "lines": 20, "bytes": 2 * LOG.len()}));
    assert_eq!([&found["ids"][0]["name"], &found["ids"][0]["lines"]], [&json!("BEAT"), &json!(6)]);
    for list in ["ids", "components"] {
        let bytes =
            found[list].as_array().unwrap().iter().chain([&found["plain"]]).map(|row| row["bytes"].as_u64().unwrap());
        assert_eq!(bytes.sum::<u64>(), 2 * LOG.len() as u64);
    }
    let by_bytes = scratch.json(&["noise", "night", "--by", "bytes", "--top", "1"]);
    assert_eq!((&by_bytes["ids"][0]["name"], &by_bytes["ids"][1]), (&json!("it's $(odd)"), &Value::Null));
    assert_eq!(scratch.json(&["noise", "night/burst/1/run.jsonl"])["total"]["lines"], 1);
}

#[test]
fn advice_fits_what_uvm_can_parse_and_spares_errors_and_verdicts() {
    let found = night().json(&["noise", "night"]);
    let plusarg = |list: &str, name| row(&found[list], name)["plusarg"].as_str();
    assert_eq!(plusarg("ids", "BEAT"), Some("+uvm_set_action=uvm_test_top.port[*,BEAT,UVM_INFO,UVM_NO_ACTION"));
    assert_eq!(plusarg("ids", "SLOW"), Some("+uvm_set_action=uvm_test_top.a?b?c,SLOW,UVM_WARNING,UVM_NO_ACTION"));
    assert_eq!(
        plusarg("components", "uvm_test_top.sqr"),
        Some("+uvm_set_verbosity=uvm_test_top.sqr,_ALL_,UVM_NONE,connect")
    );
    assert_eq!([plusarg("ids", "A,B"), plusarg("ids", "RNTST"), plusarg("components", "reporter")], [None; 3]);
    let error = found["ids"].as_array().unwrap().iter().find(|row| row["sev"] == "ERROR").unwrap();
    assert!(error["plusarg"].is_null() && error["waiver"].is_null());
    let louder = json!(["+UVM_TESTNAME=burst", "+uvm_set_verbosity=uvm_test_top.sb,_ALL_,UVM_DEBUG,build"]);
    assert_eq!((&found["reruns"][1]["arguments"], &found["reruns"][1]["seed"]), (&louder, &json!("2")));
}

#[test]
fn a_shell_reads_a_printed_argument_back_unchanged() {
    let text = night().run(&["noise", "night"]).stdout;
    let printed = text.lines().find(|line| line.contains("+uvm_set_action") && line.contains("odd")).unwrap();
    let echoed =
        std::process::Command::new("sh").args(["-c", &format!("printf %s {printed}")]).output().unwrap().stdout;
    assert_eq!(
        String::from_utf8(echoed).unwrap(),
        "+uvm_set_action=uvm_test_top.sqr,it's $(odd),UVM_INFO,UVM_NO_ACTION"
    );
}

#[test]
fn a_suggested_waiver_needs_its_reason_and_then_drops_exactly_its_messages() {
    let scratch = night();
    let before = scratch.json(&["noise", "night"]);
    let advised: Vec<_> = before["ids"].as_array().unwrap().iter().filter(|row| row["waiver"].is_string()).collect();
    let waivers: String = advised.iter().map(|row| format!("{}\n", row["waiver"].as_str().unwrap())).collect();
    scratch.write("waivers", &waivers);
    assert!(scratch.run(&["noise", "night", "--waivers", "waivers"]).stderr.contains("waivers:1: reason= is empty"));
    let more = "drop id=GONE reason=old\ndrop id=RNTST reason=old expires=2001-01-01\n";
    scratch.write("waivers", waivers.replace("reason=\"\"", "reason=known") + more);
    let after = scratch.json(&["noise", "night", "--waivers", "waivers"]);
    for (nth, row) in advised.iter().enumerate() {
        assert_eq!(
            (&after["waivers"][nth]["bytes"], &after["waivers"][nth]["status"]),
            (&row["bytes"], &json!("used"))
        );
    }
    assert_eq!([&after["waivers"][4]["status"], &after["waivers"][5]["status"]], ["stale", "expired"]);
    assert_eq!(after["ids"].as_array().unwrap().len(), 2);
    insta::assert_snapshot!(scratch.run(&["noise", "night", "--waivers", "waivers", "--top", "2"]).stdout);
}
