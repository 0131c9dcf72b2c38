//! A run's place comes back when it is opened again.

use crossterm::event::Event;
use dvlens::session::{Places, Request};
use dvlens::tui::Key;
use ratatui::layout::Size;

use crate::driver::{Screen, nightly, preferences, request};
use crate::support::Scratch;

fn open(request: Request, home: &Scratch) -> Screen {
    let mut screen = Screen::unloaded(request, preferences("default", None), Size::new(160, 48));
    screen.app.remember(Places::open(home.path()).unwrap());
    screen.finish_jobs();
    screen
}

#[test]
fn the_run_its_pane_cursor_window_signals_and_bookmarks_come_back() {
    let home = Scratch::new();
    let mut screen = open(nightly(), &home);
    screen.press("down down").enter(":", "20us").press("v").enter(":", "21us").press("v");
    screen.enter("a", "tb.dut.host_wdata").press("4 b z");
    let before = [screen.cursor(), screen.line(" seed 207")];
    screen.keep();

    let mut screen = open(nightly(), &home);
    assert_eq!([screen.cursor(), screen.line(" seed 207")], before);
    assert!(screen.text().contains("20,000") && !screen.text().contains("Buckets"), "{}", screen.text());
    assert!(screen.press("z").text().contains("host_wdata"), "{}", screen.text());
    assert!(screen.press("B").text().contains("Bookmarks"), "{}", screen.text());
    assert_eq!(open(request(&["./samples/nights/tonight/job_parity/207/"]), &home).cursor(), before[0]);
}

#[test]
fn a_place_that_an_earlier_version_stored_opens_on_its_pane() {
    let run = std::path::absolute("samples/nights/tonight/job_parity/207").unwrap();
    for pane in ["Buckets", "Metrics", "Divergence", "Log"] {
        let home = Scratch::new();
        home.write("places-1.json", serde_json::json!([[run, { "pane": pane }]]).to_string());
        let mut screen = open(request(&[&run]), &home);
        screen.line(&format!("━ {pane} ·"));
        let stored = std::fs::read_to_string(home.path().join("places-1.json"));
        screen.press("z").keep();
        let rewritten = std::fs::read_to_string(home.path().join("places-1.json")).unwrap();
        assert!(rewritten != stored.unwrap() && rewritten.contains(&format!(r#""pane":"{pane}""#)), "{rewritten}");
    }
}

#[test]
fn two_screens_keep_each_others_places() {
    let (home, runs) = (Scratch::new(), ["207", "233"].map(|seed| format!("samples/nights/tonight/job_parity/{seed}")));
    let screens = runs.each_ref().map(|run| open(request(&[run]), &home));
    for (mut screen, time) in screens.into_iter().zip(["1us", "2us"]) {
        screen.enter(":", time);
        screen.keep();
    }
    assert_eq!(runs.map(|run| open(request(&[run]), &home).cursor()), ["1,000 ns", "2,000 ns"]);
}

#[test]
fn a_file_of_the_first_format_opens_whole_and_a_damaged_one_is_named() {
    let home = Scratch::new();
    let places = Places::open("tests/fixtures/places".as_ref()).unwrap();
    let entries = ["/runs/smoke/7", "/runs/lone.vcd"].map(|run| (run, places.of(run.as_ref())));
    assert_eq!(serde_json::to_string(&entries).unwrap(), include_str!("../fixtures/places/places-1.json").trim_end());
    home.write("places-1.json", "[[");
    assert!(Places::open(home.path()).err().unwrap().to_string().contains("places-1.json: EOF"));
}

#[test]
fn many_that_save_at_once_lose_no_place() {
    let home = Scratch::new();
    let runs: Vec<_> = (0..16).map(|run| home.path().join(run.to_string())).collect();
    std::thread::scope(|threads| {
        for run in &runs {
            let mut unsaved = None;
            Places::open(home.path()).unwrap().note(run, Default::default(), &mut unsaved);
            threads.spawn(|| unsaved.unwrap().save().unwrap());
        }
    });
    let places = Places::open(home.path()).unwrap();
    assert!(runs.iter().all(|run| places.of(run).is_some()));
}

#[test]
fn cancelling_the_loading_does_not_forget_the_cursor() {
    let (home, run) = (Scratch::new(), || request(&["samples/nights/tonight/job_parity/207"]));
    open(run(), &home).enter(":", "1us").keep();
    let mut screen = open(run(), &home);
    screen.app.handle(Event::Key("ctrl-r".parse::<Key>().unwrap().into()));
    screen.app.take_jobs().into_iter().for_each(|job| _ = screen.app.finish(job.run()));
    screen.press("ctrl-g").keep();
    assert_eq!(open(run(), &home).cursor(), "1,000 ns");
}
