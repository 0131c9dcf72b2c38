//! `rules.yaml`: reading it, applying it, changing it, and what is proposed for it.

use std::path::Path;

use dvlens::io::Progress;
use dvlens::rules::{RuleChange, Rules};
use dvlens::run::id_of;
use dvlens::session::{Revision, rule_edits};
use dvlens::triage::{self, ProposalKind, Triage, TriageOptions};
use proptest::prelude::*;

use crate::support::{Scratch, seeded};

const RECORD: &str = r#"{"ts":0,"kind":"run","test":"dma_test","seed":"7","rtl":"ab12"}
{"ts":80,"sev":"INFO","id":"PWR","comp":"env","msg":"leaving sleep"}
{"ts":90,"sev":"ERROR","id":"LINK_CRC","comp":"uvm_test_top.env.link_vip[2].rx.crc","msg":"bad at 0x40 of 12","first_error":true,"phase":"main","seq":["burst_seq","top_vseq"],"last_kinds":["WRITE","READ_BURST"],"dut":{"fsm":"IDLE"},"speed":5}"#;
const LOG: &str = "Command: simv +UVM_TESTNAME=bus_test +ntb_random_seed=8 +WIDTH=64
UVM_INFO @ 1 ns: env [RST] reset released
UVM_INFO @ 2 ns: env.mon [MON] WRITE addr=0x10
UVM_INFO @ 3 ns: env.mon [MON] READ_BURST addr=0x14
UVM_ERROR tb/seq.sv(9) @ 4 ns: uvm_test_top.env.sqr@@top.inner [SEQ] refused in check_phase
";

fn under(scratch: &Scratch, rules: &str) -> Result<Triage, String> {
    let rules = Rules::load(&scratch.write("rules.yaml", rules)).map_err(|error| error.to_string())?;
    let baseline = Some(scratch.path().join("old")).filter(|path| path.exists());
    let options = TriageOptions { rules: rules.into(), baseline, ..TriageOptions::default() };
    triage::triage(&[scratch.path().join("runs")], &options, &Progress::default()).map_err(|error| error.to_string())
}

fn two_runs() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_aged("runs/a/run.jsonl", RECORD);
    scratch.write_aged("runs/b/sim.log", LOG);
    scratch
}

fn fingerprints(scratch: &Scratch, rules: &str) -> Vec<String> {
    under(scratch, rules).unwrap().runs.into_iter().map(|run| run.classification.unwrap().fingerprint.clone()).collect()
}

#[test]
fn every_kind_of_evidence_is_a_column() {
    let scratch = two_runs();
    scratch.write_aged(
        "old/b/sim.log",
        "Command: simv +UVM_TESTNAME=bus_test +ntb_random_seed=8 +WIDTH=64\nTEST PASSED\n",
    );
    let column =
        |name: &str| fingerprints(&scratch, &format!("rules:\n  - match: {{}}\n    fingerprint: \"{{{{ {name} }}}}\""));
    let expected = [
        ("comp", ["env.link_vip[*].rx.crc", "env.sqr"]),
        ("phase", ["main", "check"]),
        ("seq[0]", ["burst_seq", "inner"]),
        ("seq[-1]", ["top_vseq", "top"]),
        ("last_kinds", ["WRITE,READ_BURST", "WRITE,READ_BURST"]),
        ("dut.fsm", ["IDLE", ""]),
        ("speed", ["5", ""]),
        ("rtl", ["ab12", ""]),
        ("plusargs.WIDTH", ["", "64"]),
        ("recent_reset", ["false", "true"]),
        ("recent_power", ["true", "false"]),
        ("passed_in_baseline", ["", "true"]),
        ("address", ["0x40", ""]),
        ("template", ["bad at 0x40 of <N>", "refused in check_phase"]),
    ];
    for (name, values) in expected {
        assert_eq!(column(name), values, "{name}");
    }
}

#[test]
fn the_first_matching_rule_wins_and_owners_change_no_id() {
    let scratch = two_runs();
    let rules = r#"
rules:
  - { match: { id: "LINK*" }, owner: link-team }
  - { match: { id: "LINK*", last_kinds: "*NOTHING*" }, fingerprint: no }
  - { match: { comp: "uvm_test_top.env.link_vip[2]*" }, fingerprint: "crc|{{phase}}", title: "CRC in {{ seq[0] }}" }
  - { match: { id: "LINK*" }, fingerprint: never, owner: nobody }
owners:
  - { prefix: "SEQ", owner: anyone }
  - { prefix: "SEQ|env.sqr", owner: stimulus }
"#;
    let triage = under(&scratch, rules).unwrap();
    let mut buckets: Vec<_> =
        triage.buckets.iter().map(|each| (&*each.title, each.id.clone(), each.owner.as_deref())).collect();
    buckets.sort();
    let default = id_of(&fingerprints(&scratch, "")[1]);
    assert_eq!(
        buckets,
        [
            ("CRC in burst_seq", id_of("crc|main"), Some("link-team")),
            ("SEQ: refused in check_phase", default, Some("stimulus"))
        ]
    );
    assert!(triage.buckets.iter().any(|bucket| triage.why(bucket)[0].contains("rules.yaml:5")));
    assert_eq!(id_of("abc"), "a9993e36");
}

#[test]
fn the_default_can_be_the_label_and_is_cut_at_library_roots() {
    let scratch = two_runs();
    assert_eq!(
        fingerprints(&scratch, "default: label")[0],
        "LINK_CRC|uvm_test_top.env.link_vip[*].rx.crc|bad at 0x40 of <N>"
    );
    assert_eq!(fingerprints(&scratch, "library_roots: ['*_vip']")[0], "LINK_CRC|env.link_vip[*]|bad at * of *");
}

#[test]
fn merges_chain_and_one_that_matches_nothing_is_reported() {
    let scratch = two_runs();
    let [a, b] = <[String; 2]>::try_from(fingerprints(&scratch, "")).unwrap().map(|fingerprint| id_of(&fingerprint));
    let rules = format!(
        "merges:\r\n\r\n- {{ into: 12345678, from: [{}], reason: one }}\r\n- {{ into: {b}, from: [12345678], reason: two }}\r\n- {{ into: {b}, from: [1e345678], reason: gone }}",
        a.to_uppercase()
    );
    let triage = under(&scratch, &format!("\u{feff}{rules}")).unwrap();
    assert_eq!((triage.buckets.len(), &triage.buckets[0].id, &triage.buckets[0].merged), (1, &b, &vec![a]));
    assert!(matches!(&triage.rule_warnings[..], [only] if only.contains("rules.yaml:5: this merge matches nothing")));
}

#[test]
fn a_mistake_is_an_error_with_its_line() {
    let scratch = two_runs();
    let merge =
        |into: &str, from: &str| format!("  - {{ into: {}, from: [{}], reason: r }}\n", into.repeat(8), from.repeat(8));
    let mistakes = [
        ("version: 1\nrule:\n".to_owned(), "2: unknown field `rule`"),
        ("rules:\n  - match: { id: A }\n    titel: b".to_owned(), "3: unknown field `titel`"),
        ("rules:\n  - match: { id: A }".to_owned(), "2: this rule does nothing"),
        ("rules:\n  - match: { id: A }\n    fingerprint: {{ default }}|x".to_owned(), "needs quotes"),
        ("rules:\n  - match: { id: A }\n    title: '{{ phase }'".to_owned(), "3: a {{ has no }}"),
        (
            "rules:\n  - match: { id: A }\n\n    title: '{{ phse }}'".to_owned(),
            "4: no failure has a field `phse`; write `phase`",
        ),
        ("rules:\n  - title: t\n    match: { Comp: A }".to_owned(), "3: no failure has a field `Comp`; write `comp`"),
        (format!("merges:\n{}", merge("a", "g")), "2: \"gggggggg\" is not a bucket id"),
        (
            format!("merges:\n{}{}", merge("a", "b"), merge("c", "b")),
            "3: bbbbbbbb is already merged into aaaaaaaa on line 2",
        ),
        (format!("merges:\n{}{}{}", merge("a", "b"), merge("b", "c"), merge("c", "a")), "4: these merges form a cycle"),
        (format!("merges:\n{}", merge("a", "a")), "2: these merges form a cycle"),
    ];
    for (rules, cause) in mistakes {
        let error = under(&scratch, &rules).err().unwrap_or_default();
        assert!(error.contains("rules.yaml:") && error.contains(cause), "{rules}\ngave: {error}");
    }
    let triage = under(&scratch, "rules:\n  - match: { colour: red }\n    title: t").unwrap();
    assert!(triage.rule_warnings[0].ends_with("rules.yaml:2: no failure has a field `colour`"));
    let triage = under(&scratch, "version: '2'\nrules:\n  - match: { id: link* }\n    title: t").unwrap();
    assert!(
        triage.rules.version == Some(2) && triage.rule_warnings[0].contains("rules.yaml:3: this rule would match if")
    );
}

#[test]
fn a_rerun_command_takes_only_inert_values() {
    let scratch = two_runs();
    scratch.write_aged("runs/a/run.jsonl", RECORD.replace("dma_test", "$(reboot)"));
    let triage = under(&scratch, "rerun: make run \"TEST={{ test }}\" SEED={{ seed }}").unwrap();
    let commands: Vec<_> = triage.runs.iter().map(|run| triage.rerun_command(run)).collect();
    assert_eq!(commands, [None, Some("make run \"TEST=bus_test\" SEED=8".to_owned())]);
}

#[test]
fn saving_keeps_comments_raises_the_version_and_never_overwrites_another_edit() {
    let scratch = two_runs();
    let written =
        "# ours\r\nversion: 7 # now\r\nrules:\r\n  # why\r\n  - match: { id: NONE }\r\n    title: t   # tail\r\n";
    let triage = under(&scratch, written).unwrap();
    let [into, from] = [0, 1].map(|at| triage.buckets[at].id.clone());
    let merge = RuleChange::Merge { into: into.clone(), from, reason: "same: #1".to_owned() };
    let saved = rule_edits::save(&triage, Revision::Change(merge.clone())).unwrap();
    let on_disk = || std::fs::read_to_string(scratch.path().join("rules.yaml")).unwrap();
    assert!(on_disk().starts_with(&written.replace("7 #", "8 #")) && on_disk().ends_with("reason: \"same: #1\"\r\n"));
    assert_eq!((saved.sorted.triage.buckets.len(), &saved.effects[0][..15]), (1, "merge 2 buckets"));

    assert!(rule_edits::save(&triage, Revision::Change(merge)).err().unwrap().to_string().contains("changed on disk"));
    assert!(
        rule_edits::save(&saved.sorted.triage, Revision::Text("rules: [{match: {phse: a}, title: b}]".into())).is_err()
    );
    let undone = rule_edits::save(&saved.sorted.triage, Revision::Text(saved.before)).unwrap();
    assert_eq!((on_disk(), undone.sorted.triage.buckets.len()), (written.replace("7 #", "9 #"), 2));
}

/// Failing runs with these messages, each in the test beside it.
fn failures(messages: impl Iterator<Item = (String, String)>) -> Scratch {
    let scratch = Scratch::new();
    for (seed, (test, message)) in messages.enumerate() {
        scratch.write_aged(
            &format!("runs/{test}/{seed}/sim.log"),
            format!("UVM_ERROR @ 5 ns: uvm_test_top.env.{message}\n"),
        );
    }
    scratch
}

fn sizes_after_accepting(triage: &Triage, effect: ProposalKind) -> Vec<usize> {
    let proposals: Vec<_> = triage.proposals().into_iter().filter(|proposal| proposal.effect == effect).collect();
    assert_eq!(proposals.len(), 1, "{proposals:?}");
    let saved = rule_edits::save(triage, Revision::Change(proposals[0].change.clone().unwrap())).unwrap();
    saved.sorted.triage.buckets.iter().map(|bucket| bucket.runs.len()).collect()
}

#[test]
fn scattered_prose_is_proposed_as_one_template() {
    let names = ["alice", "bob", "carol", "dave"].map(|name| format!("sb [AUTH] session of {name} was dropped early"));
    let others = ["overflow", "underflow"].map(|word| format!("sb [FIFO] the queue had an {word}"));
    let scratch = failures(names.into_iter().chain(others).map(|message| ("t".to_owned(), message)));
    let triage = under(&scratch, "").unwrap();
    assert_eq!(triage.buckets.len(), 6);
    assert_eq!(sizes_after_accepting(&triage, ProposalKind::Merge), [4, 1, 1]);
}

#[test]
fn similar_stacks_are_proposed_as_a_merge() {
    let messages =
        ["north.mon [PROTO] grant without request", "south.mon [PROTO] grant without request", "sb [DATA] lost"];
    let scratch = failures(messages.iter().cycle().take(9).map(|message| ("t".to_owned(), (*message).to_owned())));
    assert_eq!(sizes_after_accepting(&under(&scratch, "").unwrap(), ProposalKind::Merge), [6, 3]);
}

#[test]
fn a_recurring_address_proposes_a_split_and_a_lone_test_is_pointed_out() {
    let run = |at: usize| match at {
        0..12 => (format!("t{}", at % 4), "sb [DATA] lost word at addr=0x1164".to_owned()),
        12..40 => (format!("t{}", at % 4), format!("sb [DATA] lost word at addr=0x{:x}", 0x2000 + 4 * at)),
        _ => ("sleepy".to_owned(), "pwr [WAKE] never woke".to_owned()),
    };
    let scratch = failures((0..50).map(run));
    let triage = under(&scratch, "").unwrap();
    let note = triage.proposals().into_iter().find(|proposal| proposal.effect == ProposalKind::Note).unwrap();
    assert!(note.why.starts_with("10 of 10 have test sleepy"), "{}", note.why);
    assert_eq!(sizes_after_accepting(&triage, ProposalKind::Split), [28, 12, 10]);
}

fn any_change() -> impl Strategy<Value = RuleChange> {
    let (id, text) = ("[0e1]{8}|aaaaaaaa|bbbbbbbb", "[a-z][ -z|é\n\t]{0,8}[a-z#:]");
    prop_oneof![
        (id, id, text).prop_map(|(into, from, reason)| RuleChange::Merge { into, from, reason }),
        id.prop_map(RuleChange::Unmerge),
        (id, prop::option::of(text))
            .prop_map(|(id, owner)| RuleChange::Assign { id, owner: owner.unwrap_or_default() }),
        (text, text).prop_map(|(glob, fingerprint)| RuleChange::AddRule {
            conditions: vec![("id".to_owned(), glob)],
            fingerprint
        }),
    ]
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_changes_keep_every_comment(changes in prop::collection::vec(any_change(), 1..8)) {
        let start = "# head\nrules:\n  # first\n  - match: { id: A }  # tail\n    title: a\n\n# merges\nmerges:\n# end\n";
        let mut rules = Rules::parse(Path::new("rules.yaml"), start.to_owned()).unwrap();
        for change in changes {
            match rules.text_with(&change).and_then(|text| rules.draft(&text)) {
                Ok(draft) => rules = draft.rules,
                Err(error) => prop_assert!(["cycle", "already merged"].iter().any(|cause| error.to_string().contains(cause)), "{error}\n{}", rules.text),
            }
        }
        for comment in ["# head", "# first", "# tail", "# merges", "# end"] {
            prop_assert!(rules.text.contains(comment), "{}", rules.text);
        }
    }
}
