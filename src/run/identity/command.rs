//! Reads a simulator's command line, where its log echoes it.

use crate::log;
use crate::log::bytes::Bytes;

/// A plusarg with one of these words in its name only decides what is recorded, or where.
const BOOKKEEPING: [&str; 30] = [
    "seed",
    "testname",
    "verbosity",
    "verbose",
    "debug",
    "dump",
    "dumpfile",
    "wave",
    "waves",
    "fsdb",
    "vcd",
    "vpd",
    "trace",
    "log",
    "logfile",
    "cov",
    "coverage",
    "cm",
    "dvlens",
    "w2s",
    "metrics",
    "timeout",
    "quit",
    "relnotes",
    "job",
    "id",
    "date",
    "dir",
    "out",
    "acc",
];

/// `+NAME=VALUE` and `+NAME`, apart from those that name the test or the seed, or that only a compiler reads.
pub fn plusargs(line: &[u8]) -> Option<serde_json::Value> {
    let line = log::borrowed_text(line);
    let arguments = line.split_whitespace().filter_map(|word| word.trim_matches('"').strip_prefix('+'));
    let is_setting = |(name, _): &(&str, &str)| {
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name && *name != "UVM_TESTNAME" && !name.to_ascii_lowercase().contains("seed")
    };
    let settings = arguments.map(|word| word.split_once('=').unwrap_or((word, "true"))).filter(is_setting);
    let mut settings = settings.peekable();
    settings.peek().is_some().then(|| settings.collect())
}

/// The plusargs and parameters that make this run another test than one without them, such as the program that it
/// loads. `None` if the line is no command.
pub fn parameters(line: &[u8]) -> Option<String> {
    let line = log::borrowed_text(line);
    let words = || line.split_whitespace().map(|word| word.trim_matches(['"', '\'', '{', '}']));
    let is_option =
        |word: &str| word.strip_prefix(['+', '-']).is_some_and(|name| name.starts_with(char::is_alphabetic));
    if !line.starts_with("vsim ") && !line.starts_with("Command: ") && !words().any(is_option) {
        return None;
    }
    let setting = |word: &str| {
        let override_of = |option| word.strip_prefix(option).filter(|setting: &&str| setting.contains('='));
        let setting =
            ["-pvalue+", "+define+", "-g", "-G", "-P"].into_iter().find_map(override_of).or(word.strip_prefix('+'))?;
        let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
        let lower = name.to_ascii_lowercase();
        let is_bookkeeping = lower.contains("seed") || lower.split('_').any(|part| BOOKKEEPING.contains(&part));
        // The folder of a program is another each night.
        let value = value.rsplit('/').next().unwrap_or(value);
        (!name.is_empty() && !name.contains('+') && !is_bookkeeping).then(|| format!("{name}={value}"))
    };
    let mut settings: Vec<String> = words().filter_map(setting).collect();
    settings.sort_unstable();
    settings.dedup();
    Some(settings.join(" "))
}

/// The top module, or the snapshot that is named after it.
pub fn bench_in(line: &[u8]) -> Option<&[u8]> {
    let name = match line.first()? {
        b'v' => line.after("vsim ")?.cut(" work.")?.1.word().0.until("("),
        b'L' => line.after("Loading snapshot ")?.word().0.past(".").until(":"),
        b'x' => line.after("xsim {")?.until("}"),
        _ => return None,
    };
    Some(name).filter(|name| !name.is_empty())
}
