//! Times the steps of the Source screen in a pseudo-terminal, once the waveform has been read in the background.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::screen::{KEY_TARGET, KEYS, Session, WIDE, median, milliseconds};
use crate::waves::{self, Format, NETS_IN_A_UNIT, Size};
use crate::{Lab, designs};

pub const COLUMNS: &[&str] = &["Loaded", "Steps", "Median", "Worst", "Target", "Peak (512 MiB)", "Met"];

const ADD_TARGET: Duration = Duration::from_millis(200);
const DRIVER_TARGET: Duration = Duration::from_millis(50);
const PEAK_TARGET_MIB: u64 = 512;
/// This many make a VCD of about 1 GB.
const CHAIN_CYCLES: u64 = 60_000;
const DRIVER_STEPS: usize = 30;

fn cells(session: &Session, loaded: Duration, times: &[Duration], target: Duration) -> Result<Vec<String>> {
    let (&worst, peak) = (times.iter().max().context("no key drew anything")?, session.peak_mib()?);
    Ok(vec![
        milliseconds(loaded),
        times.len().to_string(),
        milliseconds(median(times.iter().copied())),
        milliseconds(worst),
        milliseconds(target),
        format!("{peak} MiB"),
        if worst <= target && peak <= PEAK_TARGET_MIB { "yes" } else { "NO" }.into(),
    ])
}

/// The time from a key to the last byte that it causes.
fn until_drawn(session: &mut Session, key: &str) -> Result<Duration> {
    let pressed = Instant::now();
    Ok(session.press(key)?.with_context(|| format!("{key} drew nothing"))?.last - pressed)
}

/// Each step adds a scope of 60 signals that have not been read before.
pub fn add_signals(lab: &Lab, format: Format) -> Result<Vec<String>> {
    let file = waves::generate_one(lab, Size::LARGE, format)?;
    let mut session = Session::start(lab, &[&file], WIDE)?;
    let (loaded, mut times) = (session.load()?, Vec::new());
    for unit in [7, 300, 555, 901, 1200] {
        session.press(&format!("ftb.u_unit{unit}\r"))?;
        times.push(until_drawn(&mut session, "a")?);
        session.press("3z")?;
        let (text, first) = (session.text(), unit * NETS_IN_A_UNIT);
        let is_drawn = |line: &str| {
            line.contains(['▒', '═']) && (first..first + NETS_IN_A_UNIT).any(|net| line.contains(&format!("{net}_")))
        };
        ensure!(text.lines().any(is_drawn), "no signal of u_unit{unit} is drawn:\n{text}");
        session.press("z")?;
    }
    cells(&session, loaded, &times, ADD_TARGET)
}

/// Follows an X back through a chain of stages, so that most steps read signals that have not been read before.
pub fn driver_steps(lab: &Lab, format: Format) -> Result<Vec<String>> {
    designs::simulate_chain(lab, CHAIN_CYCLES)?;
    let file = format.file(lab, "dump.vcd")?;
    let mut session = Session::start(lab, &[&file, "--rtl", "chain.sv"], WIDE)?;
    let loaded = session.load()?;
    // A time past the end puts the cursor at the end.
    session.press(":999999999\r")?;
    session.press("ftb.dut.q\r")?;
    let times = (0..DRIVER_STEPS).map(|_| until_drawn(&mut session, "d")).collect::<Result<Vec<_>>>()?;
    ensure!(session.text().contains("tb.dut.u9"), "the steps did not lead into the chain:\n{}", session.text());
    cells(&session, loaded, &times, DRIVER_TARGET)
}

/// Moves, folds and types a search. A key counts until its first frame, since values and matches follow from jobs.
pub fn keys_in_tree(lab: &Lab) -> Result<Vec<String>> {
    let file = waves::generate_one(lab, Size::WIDE, Format::Vcd)?;
    let mut session = Session::start(lab, &[&file], WIDE)?;
    let (loaded, mut times) = (session.load()?, Vec::new());
    let (moves, search) = (KEYS.map(|(_, code)| code), ["f", "s", "t", "6", "5", "4", "3", "2", "1", "q", "\r"]);
    for key in [&["1"], &moves[..], &search, &moves, &["\x1b[B", "\r", "\x1b[B", " ", "\r"], &search].concat() {
        let pressed = Instant::now();
        times.extend(session.press(key)?.map(|burst| burst.first - pressed));
    }
    ensure!(session.text().contains("in tb.u_unit16358"), "the search did not find its signal:\n{}", session.text());
    cells(&session, loaded, &times, KEY_TARGET)
}
