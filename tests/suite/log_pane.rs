//! The Log pane: merged files, shaping, bookmarks, transactions, the strip and following.

use crossterm::event::{MouseButton, MouseEventKind};
use insta::assert_snapshot;
use ratatui::layout::Size;

use crate::driver::{SMALL, Screen, WIDE, request};
use crate::merging::{LOG, append, small_run};
use crate::support::Scratch;

fn open(scratch: &Scratch, size: Size) -> Screen {
    Screen::open(request(&[scratch.path().join("run")]), size)
}

fn title(screen: &Screen) -> String {
    screen.line(" Log ·")
}

/// The ids of the messages on view.
fn ids(text: &str) -> String {
    let lines = text.lines().skip_while(|line| text.contains(" Log ·") && !line.contains(" Log ·"));
    lines.filter_map(|line| Some(line.split_once(" [")?.1.split_once("] ")?.0)).collect::<Vec<_>>().join(" ")
}

fn look_for_growth(screen: &mut Screen) -> &mut Screen {
    screen.app.look_for_growth();
    screen.finish_jobs();
    screen
}

#[test]
fn the_files_are_merged_and_can_be_seen_one_at_a_time() {
    let scratch = small_run();
    let mut screen = open(&scratch, WIDE);
    let merged = "RNTST GEN DRV POLL POLL POLL SLOW HOP CRC";
    assert!(title(&screen).contains("sim.log + run.jsonl · 11 lines") && screen.selected("Log").contains("[CRC]"));
    assert_eq!(ids(&screen.text()), merged);
    assert_eq!(ids(&screen.press("F").text()), "RNTST DRV POLL POLL POLL SLOW CRC");
    assert_eq!(ids(&screen.press("F").text()), "RNTST GEN DRV POLL POLL POLL HOP CRC");
    assert_eq!(ids(&screen.press("F").text()), merged);
}

#[test]
fn the_copied_command_prints_the_merged_and_shaped_pane() {
    let scratch = small_run();
    let mut screen = open(&scratch, WIDE);
    let cases = [
        ("verbosity:low", "RNTST POLL SLOW CRC"),
        ("phase:ma* context:1", "HOP CRC"),
        ("addr:0x40", "DRV"),
        ("context:1 late", "POLL SLOW HOP"),
    ];
    screen.press("u");
    for (filter, wanted) in cases {
        assert_eq!(ids(&screen.enter("f ctrl-u", filter).text()), wanted, "{filter}");
        let words = shlex::split(&screen.press("Y").copied()).unwrap();
        assert_eq!(ids(&scratch.run(&words[1..].iter().map(String::as_str).collect::<Vec<_>>()).stdout), wanted);
    }
    assert!(screen.enter("f ctrl-u", "context:many").text().contains("takes a number"));
}

#[test]
fn folds_context_bookmarks_and_severities_show_without_colour() {
    let scratch = small_run();
    let mut screen = open(&scratch, SMALL);
    let text = screen.press("z u home down down b").enter("f", "context:2 wrong|sent").text();
    assert_snapshot!(text.split_once('\n').unwrap().1);
}

#[test]
fn a_lines_details_hold_the_fields_of_its_record() {
    let scratch = small_run();
    let mut screen = open(&scratch, WIDE);
    assert!(screen.press("x").selected("Log").contains("phase=main"));
    assert!(screen.press("x i").line("fields").contains("phase  main") && screen.text().contains("sb.sv:70"));
    assert!(screen.press("esc u up up up i").text().contains("2 more, the last at 30 ns"));
}

#[test]
fn bookmarks_are_set_listed_visited_and_kept_across_files() {
    let scratch = small_run();
    let mut screen = open(&scratch, WIDE);
    assert!(screen.press("B").text().contains("no line is bookmarked"));
    assert_eq!(screen.press("b home down down b home '").cursor(), "10 ns");
    assert_eq!(screen.press("' '").cursor(), "10 ns");
    assert_eq!(screen.press("F").enter("B", "wrong").cursor(), "50 ns");
    assert!(title(screen.press("b")).contains("1 bookmark "));
}

#[test]
fn leaving_a_transaction_restores_the_filter_and_the_place() {
    let scratch = small_run();
    let mut screen = open(&scratch, WIDE);
    screen.enter("f", "verbosity:medium").enter(":", "5ns..25ns");
    assert_eq!(ids(&screen.press("home t").text()), "GEN DRV CRC");
    assert!(screen.press("end up t esc").selected("Log").contains("[DRV]"));
    assert_eq!(ids(&screen.text()), "DRV POLL POLL");
    assert!(screen.press("down t").text().contains("names no transaction"));
}

#[test]
fn the_strip_lines_up_with_the_ruler() {
    let screen = open(&small_run(), WIDE);
    let column = |line: &str, part: &str| line[..line.find(part).unwrap()].chars().count();
    assert_eq!(column(&screen.line("severity  "), "W"), column(&screen.line("│40 ns"), "│40 ns"));
}

#[test]
fn no_row_hides_under_the_strip() {
    let scratch = Scratch::new();
    scratch.write_aged(
        "run/sim.log",
        (0..100).map(|nth| format!("UVM_INFO @ {nth} ns: t [N{nth}] x\n")).collect::<String>(),
    );
    let mut screen = open(&scratch, SMALL);
    for key in ["pageup", "pagedown"] {
        let mut seen = ids(&screen.text());
        (0..8).for_each(|_| seen += &format!(" {}", ids(&screen.press(key).text())));
        assert!((0..100).all(|nth| seen.split(' ').any(|id| id == format!("N{nth}"))), "{seen}");
    }
    for nth in (0..99).rev() {
        assert!(screen.press("up").selected("Log").contains(&format!("[N{nth}]")));
    }
    assert!(screen.press("up").selected("Log").contains("[N0]"));
}

#[test]
fn following_stays_at_the_end_until_the_user_moves_away() {
    let scratch = small_run();
    let (mut screen, log) = (open(&scratch, WIDE), scratch.path().join("run/sim.log"));
    assert!(!screen.app.is_following());
    screen.press("T s").enter("/", "later").press("end");
    append(&log, "UVM_ERROR @ 60000: t [NEW] later\nUVM_ERROR @ 70000: t [HALF] cu");
    assert!(look_for_growth(&mut screen).selected("Log").contains("[NEW]") && !screen.text().contains("[HALF]"));
    assert_eq!(screen.cursor(), "60 ns");
    append(&log, "t\n");
    append(
        &scratch.path().join("run/run.jsonl"),
        "{\"ts\":60,\"sev\":\"ERROR\",\"id\":\"NEW\",\"comp\":\"t\",\"msg\":\"later\"}\n",
    );
    assert!(look_for_growth(screen.press("up")).selected("Log").contains("want 5"));
    assert_eq!(ids(&screen.text()), "SLOW CRC NEW HALF");
    assert!(title(&screen).contains("not at the end") && title(&screen).contains("1 matching · 3 errors"));
    assert!(!screen.press("T").app.is_following());
}

#[test]
fn following_takes_in_a_sidecar_that_is_opened_later() {
    let scratch = Scratch::new();
    scratch.write_aged("run/sim.log", LOG);
    let mut screen = open(&scratch, WIDE);
    assert_eq!(ids(&look_for_growth(screen.press("T")).text()), "RNTST DRV POLL POLL POLL SLOW CRC");
    scratch.write("run/run.jsonl", crate::merging::SIDECAR);
    assert_eq!(ids(&look_for_growth(&mut screen).text()), "RNTST GEN DRV POLL POLL POLL SLOW HOP CRC");
}

#[test]
fn a_click_in_the_strip_moves_the_cursor() {
    let scratch = small_run();
    let mut screen = open(&scratch, WIDE);
    let text = screen.text();
    let (row, strip) = text.lines().enumerate().find(|(_, line)| line.contains("severity")).unwrap();
    let column = strip.chars().position(|cell| cell == 'W').unwrap() as u16;
    screen.mouse(MouseEventKind::Down(MouseButton::Left), column + 1, row as u16);
    assert!(screen.cursor().starts_with("40") && screen.selected("Log").contains("[SLOW]"), "{}", screen.text());
}

#[test]
fn a_rerun_starts_the_pane_again() {
    let scratch = small_run();
    let mut screen = open(&scratch, WIDE);
    screen.press("b T");
    scratch.write("run/sim.log", "");
    std::fs::remove_file(scratch.path().join("run/run.jsonl")).unwrap();
    assert!(title(look_for_growth(&mut screen)).contains("following · 0 lines"));
    look_for_growth(&mut screen);
    scratch.write("run/run.jsonl", "");
    look_for_growth(&mut screen);
    append(&scratch.path().join("run/run.jsonl"), crate::merging::SIDECAR);
    append(&scratch.path().join("run/sim.log"), LOG);
    assert_eq!(ids(&look_for_growth(&mut screen).text()), "RNTST GEN DRV POLL POLL POLL SLOW HOP CRC");
    assert!(!title(&screen).contains("bookmark"));
}

#[test]
fn a_running_job_is_followed_unasked() {
    let scratch = Scratch::new();
    let log = scratch.write("run/sim.log", LOG.lines().next().unwrap().to_owned() + "\n");
    let is_following = std::thread::scope(|scope| {
        let opening = scope.spawn(|| open(&scratch, WIDE).app.is_following());
        while !opening.is_finished() {
            append(&log, "UVM_INFO @ 5 ns: t [A] working\n");
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        opening.join().unwrap()
    });
    assert!(is_following);
}
