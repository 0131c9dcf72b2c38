//! What `dvlens noise` prints.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};

use serde::Serialize;

use super::triage::percent;
use crate::base::text::{counted, printable};
use crate::base::time::grouped;
use crate::log::Severity;
use crate::log::waiver::{Waiver, Waivers};
use crate::noise::{Noise, Speaker, Volume, louder_rerun};
use crate::run::{Run, Verdict};

fn reruns(noise: &Noise) -> impl Iterator<Item = (&Run, Vec<String>)> {
    noise.runs.iter().filter(|run| run.verdict == Verdict::Fail).filter_map(|run| Some((run, louder_rerun(run)?)))
}

/// Each waiver with what it matched, and whether it is `used`, `stale` or `expired`.
fn waiver_rows<'a>(noise: &'a Noise, waivers: &'a Waivers) -> Vec<(&'a Waiver, Volume, &'static str)> {
    let status = |volume: &Volume| if volume.messages == 0 { "stale" } else { "used" };
    let mut rows: Vec<_> = noise.waived.iter().map(|(waiver, volume)| (waiver, *volume, status(volume))).collect();
    rows.extend(waivers.expired.iter().map(|waiver| (waiver, Volume::default(), "expired")));
    rows.sort_by_key(|row| row.0.line);
    rows
}

pub fn write_json(out: &mut impl Write, noise: &Noise, waivers: &Waivers, top: usize) -> io::Result<()> {
    #[derive(Serialize)]
    struct Report<'a> {
        runs: usize,
        total: Volume,
        plain: Volume,
        ids: Vec<SpeakerJson<'a>>,
        components: Vec<SpeakerJson<'a>>,
        waivers: Vec<WaiverJson<'a>>,
        reruns: Vec<Rerun<'a>>,
        warnings: &'a [String],
    }
    #[derive(Serialize)]
    struct SpeakerJson<'a> {
        name: Option<&'a str>,
        sev: Option<Severity>,
        #[serde(flatten)]
        volume: Volume,
        plusarg: Option<&'a str>,
        waiver: Option<&'a str>,
    }
    #[derive(Serialize)]
    struct WaiverJson<'a> {
        line: usize,
        action: &'static str,
        id: String,
        reason: &'a str,
        expires: Option<String>,
        status: &'static str,
        #[serde(flatten)]
        volume: Volume,
    }
    #[derive(Serialize)]
    struct Rerun<'a> {
        path: Cow<'a, str>,
        test: Option<&'a str>,
        seed: Option<&'a str>,
        arguments: Vec<String>,
    }
    let [ids, components] = [&noise.ids, &noise.components].map(|speakers| {
        let rows = speakers.iter().take(top).map(|speaker| SpeakerJson {
            name: Some(speaker.name.as_str()).filter(|name| !name.is_empty()),
            sev: speaker.sev,
            volume: speaker.volume,
            plusarg: speaker.plusarg.as_deref(),
            waiver: speaker.waiver.as_deref(),
        });
        rows.collect()
    });
    let waivers = waiver_rows(noise, waivers).into_iter().map(|(waiver, volume, status)| WaiverJson {
        line: waiver.line,
        action: waiver.action.name(),
        id: waiver.id.to_string(),
        reason: &waiver.reason,
        expires: waiver.expires.map(|day| day.to_string()),
        status,
        volume,
    });
    let reruns = reruns(noise).map(|(run, arguments)| Rerun {
        path: run.path.to_string_lossy(),
        test: run.test.as_deref(),
        seed: run.seed.as_deref(),
        arguments,
    });
    let (waivers, reruns) = (waivers.collect(), reruns.collect());
    let Noise { total, plain, ref warnings, .. } = *noise;
    super::write_json(out, &Report { runs: noise.runs.len(), total, plain, ids, components, waivers, reruns, warnings })
}

pub fn write_text(out: &mut impl Write, noise: &Noise, waivers: &Waivers, top: usize) -> io::Result<()> {
    let Volume { messages, lines, bytes } = noise.total;
    let (messages, lines) = (counted(messages as usize, "message"), counted(lines as usize, "line"));
    let mut rows = vec![format!("{}: {messages}, {lines}, {}", counted(noise.runs.len(), "run"), size(bytes))];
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
        for Speaker { name, sev, volume, plusarg, waiver } in speakers.iter().take(top) {
            let name = if name.is_empty() { format!("(no {noun})") } else { name.clone() };
            rows.push(format!(
                "{}  {name}{}",
                figures(*volume),
                sev.map(|sev| format!(" ({sev})")).unwrap_or_default()
            ));
            let plusarg = plusarg.as_ref().map(|plusarg| for_shell([plusarg]));
            rows.extend(plusarg.iter().chain(waiver).map(|advice| format!("{:13}{advice}", "")));
        }
        rows.extend((speakers.len() > top).then(|| format!("{:13}and {} more", "", grouped(&(speakers.len() - top)))));
    }
    let waived = waiver_rows(noise, waivers);
    rows.extend(heading("waiver").into_iter().filter(|_| !waived.is_empty()));
    for (waiver, volume, status) in waived {
        let status = match volume {
            Volume { messages: 0, .. } => format!(" ({status})"),
            Volume { messages, lines, .. } if messages > lines => {
                format!(" ({})", counted(messages as usize, "message"))
            }
            _ => String::new(),
        };
        rows.push(format!("{}  line {}{status}: {}", figures(volume), waiver.line, waiver.label()));
    }
    // Seeds of one test that fail in one component need the same arguments.
    let mut seen = HashSet::new();
    let distinct: Vec<_> = reruns(noise).filter(|(_, arguments)| seen.insert(arguments.clone())).collect();
    rows.extend(
        [String::new(), "To see more of a failure, rerun with:".to_owned()]
            .into_iter()
            .filter(|_| !distinct.is_empty()),
    );
    for (run, arguments) in distinct.iter().take(top) {
        let seed = run.seed.as_ref().map(|seed| format!(", seed {seed}")).unwrap_or_default();
        rows.extend([format!("    {}{seed}", run.path.display()), format!("        {}", for_shell(arguments))]);
    }
    rows.extend((distinct.len() > top).then(|| format!("    and {} more", grouped(&(distinct.len() - top)))));
    rows.iter().try_for_each(|row| writeln!(out, "{}", printable(row)))
}

fn for_shell<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    // Only a NUL is refused, and that has been written out by then.
    let words: Vec<_> = words.into_iter().map(|word| printable(word)).collect();
    shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}

fn size(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let unit = units.into_iter().find(|(length, _)| bytes as f64 >= *length);
    unit.map_or(format!("{bytes} B"), |(length, name)| format!("{:.1} {name}", bytes as f64 / length))
}
