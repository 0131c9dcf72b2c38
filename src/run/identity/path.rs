//! Reads a run's test and seed from its path, where its files state neither.

use std::path::{Component, Path};

use crate::run::discover::names;

/// The test and seed that a path spells, as in `dma/17/sim.log`, `dma.17.log`, `dma_seed17/` or `0.dma.17/latest/`.
pub fn from_path(path: &Path) -> (Option<String>, Option<String>) {
    // The answer must not depend on where dvlens was started.
    let climbs = path.components().any(|part| part == Component::ParentDir);
    let path = if climbs { path.canonicalize() } else { std::path::absolute(path) }.unwrap_or_else(|_| path.to_owned());
    let path = path.to_string_lossy();
    let path = Path::new(&*path);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let own = Some(names::stem(&name)).filter(|stem| !names::is_default_name(stem));
    let folders = path.ancestors().skip(1).filter_map(|folder| folder.file_name()?.to_str());
    let mut parts = own.into_iter().chain(folders.filter(|folder| !names::is_subfolder_of_a_run(folder)));
    let Some(nearest) = parts.next() else { return (None, None) };
    let (test, seed) = match (split_seed(nearest), parts.next()) {
        (Some(("", seed)), above) => (above, Some(seed)),
        (Some((test, seed)), _) => (Some(test), Some(seed)),
        // A log named after its test, in a folder named after the test's seed.
        (None, Some(above)) if own.is_some() => match split_seed(above) {
            Some((test, seed)) if test == nearest || above.starts_with("seed") || parts.next() == Some(nearest) => {
                (Some(nearest), Some(seed))
            }
            _ => (Some(nearest), None),
        },
        (None, _) => (Some(nearest), None),
    };
    (test.map(str::to_owned), seed.map(str::to_owned))
}

/// What stands before a final number, and the number.
pub fn split_seed(name: &str) -> Option<(&str, &str)> {
    const SEPARATORS: [char; 5] = ['.', '_', '-', '=', '@'];
    let before = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let seed = Some(&name[before.len()..]).filter(|seed| !seed.is_empty())?;
    if ends_in_date_or_time(name) {
        return None;
    }
    let labelled = |label| {
        let rest = before.trim_end_matches(SEPARATORS).strip_suffix(label)?;
        (rest.is_empty() || rest.ends_with(SEPARATORS)).then_some(rest)
    };
    let test = labelled("seed").or_else(|| labelled("s")).unwrap_or(before);
    (test.is_empty() || test.ends_with(SEPARATORS)).then_some(())?;
    let test = test.trim_end_matches(SEPARATORS);
    // `test_1` and `test_2` are two tests.
    if names::is_among("test tc case testcase", test) && labelled("seed").is_none() {
        return None;
    }
    // dvsim puts a count first.
    let counted = test.split_once('.').filter(|(count, _)| count.bytes().all(|byte| byte.is_ascii_digit()));
    Some((counted.map_or(test, |parts| parts.1), seed))
}

/// Whether a name ends as `soak_20270104_213015` or `soak_2027-01-04` does.
fn ends_in_date_or_time(name: &str) -> bool {
    let numbers: Vec<&str> =
        name.rsplit(['.', '_', '-', 'T', ':']).take_while(|part| part.parse::<u64>().is_ok()).take(6).collect();
    let is_date =
        |digits: &str| digits.starts_with("20") && chrono::NaiveDate::parse_from_str(digits, "%Y%m%d").is_ok();
    // A date alone could be a seed of eight digits, but not once it is split or has a time after it.
    (2..=numbers.len()).any(|count| {
        let digits: String = numbers[..count].iter().rev().copied().collect();
        [8, 12, 14].contains(&digits.len()) && is_date(&digits[..8])
    })
}
