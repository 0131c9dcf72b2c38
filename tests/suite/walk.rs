//! A seeded random walk over every action, at any size, while jobs end late and files change.

use std::process::Command;

use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use dvlens::tui::{Effect, Key, specs};
use fastrand::Rng;

use crate::driver::{SMALL, Screen, preferences};
use crate::frames::Monitor;
use crate::screens::small_nights;
use crate::support::Scratch;

const STEPS: usize = 150;
const KEYS: &str =
    "up down left right pagedown end enter enter enter esc esc tab tab 1 2 3 4 5 space r x c t a ctrl-s 界";
const TYPED: [&str; 10] =
    ["1", "300ns", "200..700", "99999999999999999999999s", "idle 3", "reset", "data", "(", "界e\u{301}", "\x1b[2J\n-x"];

fn press(key: &str) -> Event {
    Event::Key(key.parse::<Key>().unwrap().into())
}

fn any_events(random: &mut Rng) -> Vec<Event> {
    let button = if random.bool() { MouseButton::Left } else { MouseButton::Right };
    let buttons = [MouseEventKind::Down, MouseEventKind::Drag, MouseEventKind::Up].map(|kind| kind(button));
    let kind = random.choice([&buttons[..], &[MouseEventKind::ScrollUp, MouseEventKind::ScrollDown]].concat()).unwrap();
    match random.u8(..20) {
        0 => vec![Event::Resize(random.u16(..45), random.u16(..12))],
        1 | 2 => vec![Event::Resize(random.u16(40..170), random.u16(10..40))],
        3 | 4 => {
            let (column, row) = (random.u16(..100), random.u16(..30));
            vec![Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })]
        }
        5 | 6 => vec![Event::Paste(random.choice(TYPED).unwrap().to_owned()), press("enter")],
        7..12 => vec![press(random.choice(KEYS.split(' ').collect::<Vec<_>>()).unwrap())],
        _ => {
            let name = random.choice(specs().collect::<Vec<_>>()).unwrap().name;
            vec![press("ctrl-g"), press(":"), Event::Paste(name.to_owned()), press("enter")]
        }
    }
}

fn walk(seed: u64) {
    let (scratch, mut random) = (Scratch::new(), Rng::with_seed(seed));
    std::env::set_current_dir(scratch.path()).unwrap();
    let request = small_nights(&scratch);
    let metric = r#"{"ts":5,"kind":"metric","name":"界\u001b[2J","mtype":"gauge","value":-1}"#;
    scratch.write_aged("bad/small/7/run.jsonl", metric);
    let odd = "\x1b]0;t\x07UVM_FATAL @ 3 fs: 界.界 [\x07] \u{9b}2J\u{202e}\tz txn=1 界界e\u{301}\n";
    scratch.write_aged("bad/o'th\ner/8/sim.log", odd.repeat(30));
    let (mut screen, mut monitor) =
        (Screen::unloaded(request, preferences("default", None), SMALL), Monitor::default());
    screen.finish_jobs();
    for step in 0..STEPS {
        let events = any_events(&mut random);
        println!("walk {seed}, step {step}: {events:?}");
        // Esc would undo much of what the walk has built up, so a prompt that is open is left by ctrl-g.
        let is_busy = screen.app.is_busy();
        for event in events.into_iter().filter(|event| *event != press("ctrl-g") || !is_busy) {
            screen.effects.extend(screen.app.handle(event));
        }
        if random.u8(..4) > 0 {
            screen.app.look_for_growth();
            screen.finish_jobs();
        }
        if random.u8(..100) == 0 {
            let name = random.choice(["bad/small/7/sim.log", "bad/small/7/dump.vcd", "good/small/7/dump.vcd"]).unwrap();
            let text = std::fs::read(name).unwrap_or_default().repeat(2);
            match random.u8(..4) {
                0 => _ = std::fs::remove_file(name),
                _ => scratch.write_aged(name, &text[..random.usize(..=text.len())]),
            }
        }
        monitor.show(&screen.app.frame());
        let steers = |c: char| c != '\n' && c.is_control() || c == '\u{202e}';
        assert!(!screen.text().contains(steers));
        assert!(!screen.effects.drain(..).any(|effect| matches!(effect, Effect::Copy(text) if text.contains(steers))));
    }
}

/// Some actions write into the current folder, which all tests share. So the walks have a process to themselves.
/// `WALKS=500 cargo test walk::` goes further.
#[test]
fn no_input_breaks_the_screen() {
    if let Ok(walks) = std::env::var("WALKS") {
        return (0..walks.parse().unwrap()).for_each(walk);
    }
    let mut alone = Command::new(std::env::current_exe().unwrap());
    let output = alone.args(["--exact", "walk::no_input_breaks_the_screen"]).env("WALKS", "6").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{report}");
}
