//! A run's place comes back when it is opened again.

use dvlens::workbench::{Places, Request};
use ratatui::layout::Size;

use crate::driver::{Screen, nightly, preferences, request};
use crate::support::Scratch;

fn open(request: Request, home: &Scratch) -> Screen {
    let mut screen = Screen::unloaded(request, preferences("default", None), Size::new(160, 48));
    screen.app.remember(Places::open(home.path()).unwrap());
    screen.finish_jobs();
    screen
}

fn leave(mut screen: Screen) {
    screen.app.take_unsaved_places().unwrap().save().unwrap();
}

#[test]
fn the_run_its_pane_cursor_window_signals_and_bookmarks_come_back() {
    let home = Scratch::new();
    let mut screen = open(nightly(), &home);
    screen.press("down down").enter(":", "20us").press("v").enter(":", "21us").press("v");
    screen.enter("a", "tb.dut.host_wdata").press("4 b z");
    let before = [screen.cursor(), screen.line(" seed 207")];
    leave(screen);

    let mut screen = open(nightly(), &home);
    assert_eq!([screen.cursor(), screen.line(" seed 207")], before);
    assert!(screen.text().contains("20,000") && !screen.text().contains("Buckets"), "{}", screen.text());
    assert!(screen.press("z").text().contains("host_wdata"), "{}", screen.text());
    assert!(screen.press("B").text().contains("Bookmarks"), "{}", screen.text());
    assert_eq!(open(request(&["./samples/nights/tonight/job_parity/207/"]), &home).cursor(), before[0]);
}

#[test]
fn two_screens_keep_each_others_places() {
    let (home, runs) = (Scratch::new(), ["207", "233"].map(|seed| format!("samples/nights/tonight/job_parity/{seed}")));
    let screens = runs.each_ref().map(|run| open(request(&[run]), &home));
    for (mut screen, time) in screens.into_iter().zip(["1us", "2us"]) {
        screen.enter(":", time);
        leave(screen);
    }
    assert_eq!(runs.map(|run| open(request(&[run]), &home).cursor()), ["1,000 ns", "2,000 ns"]);
}

#[test]
fn a_file_of_the_first_format_opens_whole_and_a_damaged_one_is_named() {
    let home = Scratch::new();
    let place = r#"{"pane":"Log","maximised":true,"cursor":5,"window":[1,9],"signals":["a.b"],"bookmarks":[{"file":"/r/sim.log","line":3,"label":"x"}]}"#;
    home.write("places-1.json", format!(r#"[["/r",{place}]]"#));
    assert_eq!(serde_json::to_string(&Places::open(home.path()).unwrap().of("/r".as_ref())).unwrap(), place);
    home.write("places-1.json", "[[");
    assert!(Places::open(home.path()).err().unwrap().to_string().contains("places-1.json: EOF"));
}
