//! What `dvlens noise` prints.

use std::collections::HashSet;
use std::io::{self, Write};

use super::triage::percent;
use super::write_lines;
use crate::base::text::{counted, printable};
use crate::base::time::grouped;
use crate::noise::{NoiseReport, NoiseSource, VerboseRerun, Volume, WaiverUse};

pub fn write_text(out: &mut impl Write, noise: &NoiseReport, top: usize) -> io::Result<()> {
    let Volume { messages, lines, bytes } = noise.total;
    let (messages, lines) = (counted(messages as usize, "message"), counted(lines as usize, "line"));
    let mut rows = vec![format!("{}: {messages}, {lines}, {}", counted(noise.runs, "run"), size(bytes))];
    let plain = noise.plain.lines as usize;
    rows.extend((plain > 0).then(|| format!("In no message: {}, {}", counted(plain, "line"), size(noise.plain.bytes))));
    let figures = |volume: Volume| {
        let share = |part: u64, whole: u64| if part == 0 { String::new() } else { percent(part as f64 / whole as f64) };
        let (of_lines, of_bytes) = (share(volume.lines, noise.total.lines), share(volume.bytes, bytes));
        format!("{:>11} {of_lines:>4} {:>9} {of_bytes:>4}", grouped(&volume.lines), size(volume.bytes))
    };
    let heading = |name: &str| [String::new(), format!("{:>11} {:>14}       {name}", "lines", "bytes")];
    for (noun, speakers) in [("id", &noise.ids), ("component", &noise.components)] {
        rows.extend(heading(noun).into_iter().filter(|_| !speakers.is_empty()));
        for NoiseSource { name, sev, volume, plusarg, waiver } in speakers.iter().take(top) {
            let name = name.clone().unwrap_or_else(|| format!("(no {noun})"));
            let sev = sev.map(|sev| format!(" ({sev})")).unwrap_or_default();
            rows.push(format!("{}  {name}{sev}", figures(*volume)));
            let plusarg = plusarg.as_deref().map(|plusarg| for_shell([plusarg]));
            rows.extend([&plusarg, waiver].into_iter().flatten().map(|advice| format!("{:13}{advice}", "")));
        }
        rows.extend((speakers.len() > top).then(|| format!("{:13}and {} more", "", grouped(&(speakers.len() - top)))));
    }
    rows.extend(heading("waiver").into_iter().filter(|_| !noise.waivers.is_empty()));
    for &WaiverUse { line, status, volume, ref label, .. } in &noise.waivers {
        let status = match volume {
            Volume { messages: 0, .. } => format!(" ({status})"),
            Volume { messages, lines, .. } if messages > lines => {
                format!(" ({})", counted(messages as usize, "message"))
            }
            _ => String::new(),
        };
        rows.push(format!("{}  line {line}{status}: {label}", figures(volume)));
    }
    // Seeds of one test that fail in one component need the same arguments.
    let mut seen = HashSet::new();
    let distinct: Vec<_> = noise.reruns.iter().filter(|rerun| seen.insert(&rerun.arguments)).collect();
    if !distinct.is_empty() {
        rows.extend([String::new(), "To see more of a failure, rerun with:".to_owned()]);
    }
    for VerboseRerun { path, seed, arguments, .. } in distinct.iter().take(top) {
        let seed = seed.as_ref().map(|seed| format!(", seed {seed}")).unwrap_or_default();
        rows.extend([
            format!("    {path}{seed}"),
            format!("        {}", for_shell(arguments.iter().map(String::as_str))),
        ]);
    }
    rows.extend((distinct.len() > top).then(|| format!("    and {} more", grouped(&(distinct.len() - top)))));
    write_lines(out, rows)
}

fn for_shell<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    // Only a NUL is refused, and that has been written out by then.
    let words: Vec<_> = words.into_iter().map(printable).collect();
    shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}

fn size(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let unit = units.into_iter().find(|(length, _)| bytes as f64 >= *length);
    unit.map_or(format!("{bytes} B"), |(length, name)| format!("{:.1} {name}", bytes as f64 / length))
}
