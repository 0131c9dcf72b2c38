//! A length of real time, as an option takes it.

use std::time::Duration;

use anyhow::{Context, ensure};

/// Seconds, unless it ends in `ms`, `m`, `min` or `h`.
pub fn duration(text: &str) -> anyhow::Result<Duration> {
    let text = text.trim().to_ascii_lowercase();
    let units = [("ms", 0.001), ("s", 1.0), ("min", 60.0), ("m", 60.0), ("h", 3600.0)];
    let split = units.into_iter().find_map(|(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)));
    let (number, unit) = split.unwrap_or((&text, 1.0));
    let number: f64 =
        number.trim().parse().ok().context("give a number of seconds, such as 90, or of minutes, such as 5m")?;
    let limit = Duration::try_from_secs_f64(number * unit)?;
    ensure!(!limit.is_zero(), "it must be above 0");
    Ok(limit)
}
