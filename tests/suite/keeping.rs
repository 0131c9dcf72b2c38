//! The screen loses nothing that a person made: comments in a plan, or edits when the connection drops.

use std::path::Path;

use dvlens::replay::Plan;
use dvlens::rules::Rules;
use dvlens::tui::{App, Opening};

use crate::driver::{SMALL, Screen, nightly, preferences};
use crate::support::Scratch;

const PLAN: &str = r#"# For the stall of the 14th.
version = 1
recording = 'dump.vcd.gz'  # from the nightly
design = { dut = "tb.dut", module = "soc" }

# First, always.
[[chain]]
kind = "reset"

# The quiet stretch.
[[chain]]
kind = "idle"
cycles = 10  # enough to drain

# The burst.
[[chain]]
kind = "window"
from = "1us"
to = "2us"

# --- clocking ---
[[port]]
name = "clk"
direction = "input"
width = 1
recorded = "tb.dut.clk"
drive = true
role = "clock"

[[port]]
name = "rst_n"
direction = "input"
width = 1
recorded = "tb.dut.rst_n"
drive = true
role = "reset-low"

# --- not ours ---
[[port]]
name = "host_rdata"  # "quoted # twice"
direction = "output"
width = 32
recorded = "tb.dut.host_rdata"
drive = false  # spelt out
# The end.
"#;

fn with_plan(text: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("dump.vcd.gz", std::fs::read("samples/nights/tonight/dma_copy/305/dump.vcd.gz").unwrap());
    scratch.write("plan.toml", text);
    scratch
}

fn edit(scratch: &Scratch) -> Screen {
    let opening = Opening { path: scratch.path().join("plan.toml"), ..Opening::default() };
    let mut screen = Screen { app: App::replay(opening, preferences("default", None)), effects: Vec::new() };
    screen.app.keep_edits_in(scratch.path().join("state"));
    screen.app.resize(SMALL);
    screen.finish_jobs();
    screen
}

fn text(scratch: &Scratch, name: &str) -> String {
    std::fs::read_to_string(scratch.path().join(name)).unwrap()
}

fn drafts(scratch: &Scratch) -> usize {
    scratch.path().join("state/unsaved").read_dir().map_or(0, Iterator::count)
}

#[test]
fn saving_a_plan_changes_only_what_was_edited() {
    for own in [PLAN.to_owned(), PLAN.replace('\n', "\r\n")] {
        let scratch = with_plan(&own);
        let mut screen = edit(&scratch);
        screen.press("s");
        assert_eq!(text(&scratch, "plan.toml"), own);
        screen.press("4 home down").enter("enter", "idle 20").press("s");
        assert_eq!(text(&scratch, "plan.toml"), own.replace("cycles = 10", "cycles = 20"));
    }
}

#[test]
fn comments_move_with_their_entries_and_outlive_them() {
    let scratch = with_plan(PLAN);
    let mut screen = edit(&scratch);
    screen.press("4 home down J").enter("a", "random 5").press("3 end x").enter("t", "tb.rst_n").press("s");
    let saved = text(&scratch, "plan.toml");
    insta::assert_snapshot!(saved);
    let plan = Plan::load(&scratch.path().join("plan.toml")).unwrap();
    assert_eq!((plan.chain.len(), plan.ports.len(), plan.ports[1].target.as_deref()), (4, 2, Some("tb.rst_n")));

    let copy = scratch.write("elsewhere/.keep", "").with_file_name("copy.toml");
    screen.enter("S", copy.to_str().unwrap());
    assert_eq!(Plan::load(&copy).unwrap(), plan);
    assert!(text(&scratch, "elsewhere/copy.toml").contains("dump.vcd.gz\"  # from the nightly"));
}

#[test]
fn a_plan_that_was_changed_on_disk_is_not_saved_over_unasked() {
    let scratch = with_plan(PLAN);
    let mut screen = edit(&scratch);
    scratch.write("plan.toml", format!("{PLAN}# A later thought.\n"));
    screen.enter("a", "idle 1").press("s");
    let saved = text(&scratch, "plan.toml");
    assert!(saved.contains("cycles = 1\n") && saved.ends_with("# A later thought.\n"), "{saved}");

    let by_hand = saved.replace("2us", "3us");
    scratch.write("plan.toml", &by_hand);
    assert!(screen.enter("a", "idle 2").press("s").text().contains("has changed on disk"));
    assert_eq!(text(&scratch, "plan.toml"), by_hand);
    screen.press("S enter");
    assert!(text(&scratch, "plan.toml").contains("cycles = 2\n"));
}

#[test]
fn unsaved_edits_of_a_plan_are_offered_until_they_are_saved_or_discarded() {
    let scratch = with_plan(PLAN);
    edit(&scratch).enter("a", "idle 77").keep();
    assert!(edit(&scratch).press("esc").keep().text().contains("idle"));
    let mut screen = edit(&scratch);
    assert!(screen.text().contains("never saved"), "{}", screen.text());
    screen.press("enter s").keep();
    assert_eq!(text(&scratch, "plan.toml").replace("\n[[chain]]\nkind = \"idle\"\ncycles = 77\n", ""), PLAN);
    assert_eq!(drafts(&scratch), 0);

    edit(&scratch).enter("a", "idle 5").keep().enter("q", "discard").keep();
    assert_eq!(drafts(&scratch), 0);
    edit(&scratch).enter("a", "idle 5").keep();
    assert!(!edit(&scratch).press("down enter").text().contains("unsaved"));
    assert_eq!(drafts(&scratch), 0);
}

#[test]
fn edits_of_the_rules_and_of_a_hidden_replay_screen_come_back_too() {
    let scratch = Scratch::new();
    let open = |rules: &Path| {
        let mut request = nightly();
        request.triage.rules = Rules::load(rules).unwrap().into();
        let mut screen = Screen::open(request, SMALL);
        screen.app.keep_edits_in(scratch.path().join("state"));
        screen
    };
    let rules = scratch.write("rules.yaml", "version: 1\n");
    open(&rules).press("r").enter("a", "idle 77").press("esc R space # h a l f").keep();
    let mut screen = open(&rules);
    assert!(screen.press("r enter 4").text().contains("77"), "{}", screen.text());
    assert!(screen.press("u esc R enter").text().contains("#half"), "{}", screen.text());
    screen.press("ctrl-s").keep();
    assert!(text(&scratch, "rules.yaml").contains("#half") && drafts(&scratch) == 0);
}
