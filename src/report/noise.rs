//! What `dvlens noise` prints.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use super::triage::percent;
use super::write_lines;
use crate::base::text::{counted, printable};
use crate::base::time::grouped;
use crate::log::Severity;
use crate::log::waiver::Waivers;
use crate::noise::{Noise, Volume, louder_rerun};
use crate::run::Verdict;

#[derive(Serialize, JsonSchema)]
pub struct NoiseReport<'a> {
    /// How many runs were counted.
    runs: usize,
    total: Volume,
    /// The lines that are part of no message.
    plain: Volume,
    /// The loudest first.
    ids: Vec<NoiseSource<'a>>,
    /// The loudest first.
    components: Vec<NoiseSource<'a>>,
    waivers: Vec<WaiverUse<'a>>,
    /// One for each run that failed in a UVM component.
    reruns: Vec<VerboseRerun<'a>>,
    /// What could not be read.
    warnings: &'a [String],
}

/// The messages of one id and severity, or of one component.
#[derive(Serialize, JsonSchema)]
struct NoiseSource<'a> {
    name: Option<&'a str>,
    sev: Option<Severity>,
    #[serde(flatten)]
    volume: Volume,
    /// The simulator argument that would silence it.
    plusarg: Option<&'a str>,
    /// The waiver that would drop it.
    waiver: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct WaiverUse<'a> {
    /// In the waiver file.
    line: usize,
    #[schemars(extend("enum" = ["drop", "demote", "promote", "rewrite"]))]
    action: &'static str,
    id: String,
    reason: &'a str,
    expires: Option<String>,
    #[schemars(extend("enum" = ["used", "stale", "expired"]))]
    status: &'static str,
    #[serde(flatten)]
    volume: Volume,
    #[serde(skip)]
    label: String,
}

#[derive(Serialize, JsonSchema)]
struct VerboseRerun<'a> {
    path: Cow<'a, str>,
    test: Option<&'a str>,
    seed: Option<&'a str>,
    /// Plusargs that make the failing component print everything.
    arguments: Vec<String>,
}

impl<'a> NoiseReport<'a> {
    /// It lists the `top` loudest ids and components.
    pub fn of(noise: &'a Noise, waivers: &'a Waivers, top: usize) -> NoiseReport<'a> {
        let [ids, components] = [&noise.ids, &noise.components].map(|speakers| {
            let sources = speakers.iter().take(top).map(|speaker| NoiseSource {
                name: Some(speaker.name.as_str()).filter(|name| !name.is_empty()),
                sev: speaker.sev,
                volume: speaker.volume,
                plusarg: speaker.plusarg.as_deref(),
                waiver: speaker.waiver.as_deref(),
            });
            sources.collect()
        });
        let status = |volume: &Volume| if volume.messages == 0 { "stale" } else { "used" };
        let in_force = noise.waived.iter().map(|(waiver, volume)| (waiver, *volume, status(volume)));
        let expired = waivers.expired.iter().map(|waiver| (waiver, Volume::default(), "expired"));
        let waivers = in_force.chain(expired).map(|(waiver, volume, status)| WaiverUse {
            line: waiver.line,
            action: waiver.action.name(),
            id: waiver.id.to_string(),
            reason: &waiver.reason,
            expires: waiver.expires.map(|day| day.to_string()),
            status,
            volume,
            label: waiver.label(),
        });
        let mut waivers: Vec<_> = waivers.collect();
        waivers.sort_by_key(|waiver| waiver.line);
        let reruns = noise.runs.iter().filter(|run| run.verdict == Verdict::Fail).filter_map(|run| {
            let (path, test, seed) = (run.path.to_string_lossy(), run.test.as_deref(), run.seed.as_deref());
            Some(VerboseRerun { path, test, seed, arguments: louder_rerun(run)? })
        });
        let Noise { total, plain, ref warnings, .. } = *noise;
        NoiseReport {
            runs: noise.runs.len(),
            total,
            plain,
            ids,
            components,
            waivers,
            reruns: reruns.collect(),
            warnings,
        }
    }
}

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
            let name = name.map_or_else(|| format!("(no {noun})"), str::to_owned);
            let sev = sev.map(|sev| format!(" ({sev})")).unwrap_or_default();
            rows.push(format!("{}  {name}{sev}", figures(*volume)));
            let plusarg = plusarg.map(|plusarg| for_shell([plusarg]));
            rows.extend([plusarg.as_deref(), *waiver].iter().flatten().map(|advice| format!("{:13}{advice}", "")));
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
        let seed = seed.map(|seed| format!(", seed {seed}")).unwrap_or_default();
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
