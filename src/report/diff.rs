//! What `dvlens diff` prints.

use std::io::{self, Write};
use std::ops::Range;

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::pairing::{self, Context};
use super::policy::{self, JsonPolicy};
use super::suspects;
use super::wave::{JsonValue, List, Object, time_text, value_text};
use crate::base::text::{counted, printable};
use crate::base::time::grouped;
use crate::cause::Ranking;
use crate::compare::{Comparison, Difference, MatchId, Pair, Standing, Terms, Track};
use crate::wave::{Radix, Value};

/// Two values that are longer than this together go on a line each.
const VALUES_ON_ONE_LINE: usize = 40;

pub struct Report<'a> {
    pub pair: &'a Pair,
    pub comparison: &'a Comparison,
    /// The time at which the differences were probed.
    pub at: Option<u64>,
    /// The signals whose intervals were asked for.
    pub tracks: &'a [(MatchId, Track)],
    pub ranking: &'a Ranking,
    pub context: Context<'a>,
    pub radix: Radix,
}

#[derive(Serialize)]
struct Json<'a, Differences, Intervals> {
    equal: bool,
    #[serde(flatten)]
    context: pairing::Json<'a>,
    timescale: Option<String>,
    compared_until: u64,
    compared_signals: usize,
    skipped_signals: usize,
    end_time: Sides<u64>,
    truncated: Sides<bool>,
    top_scopes: Option<Sides<&'a str>>,
    only_in_good: &'a [String],
    only_in_bad: &'a [String],
    resized: Vec<Named<Sides<u32>>>,
    unrecorded: Vec<Named<First>>,
    never_recorded: Vec<String>,
    dumping_off: Vec<JsonPause>,
    notes: Vec<String>,
    policy: JsonPolicy<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<u64>,
    #[serde(flatten)]
    ranking: serde_json::Value,
    differences: Differences,
    #[serde(skip_serializing_if = "Option::is_none")]
    intervals: Option<Intervals>,
}

#[derive(Serialize)]
pub(super) struct Sides<T> {
    good: T,
    bad: T,
}

impl<T> From<[T; 2]> for Sides<T> {
    fn from([good, bad]: [T; 2]) -> Sides<T> {
        Sides { good, bad }
    }
}

#[derive(Serialize)]
struct Named<T> {
    signal: String,
    #[serde(flatten)]
    details: T,
}

#[derive(Serialize)]
struct JsonPause {
    from: u64,
    to: Option<u64>,
}

#[derive(Serialize)]
struct First {
    first: u64,
}

#[derive(Serialize)]
struct JsonDifference<'a> {
    signal: &'a str,
    aliases: &'a [String],
    first: u64,
    good: JsonValue<&'a Value>,
    bad: JsonValue<&'a Value>,
    healed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    first_cycle: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    healed_cycle: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<JsonMoment<'a>>,
}

#[derive(Serialize)]
struct JsonMoment<'a> {
    good: JsonValue<&'a Value>,
    bad: JsonValue<&'a Value>,
    state: &'static str,
}

#[derive(Serialize)]
struct JsonInterval {
    first: u64,
    good: JsonValue<Value>,
    bad: JsonValue<Value>,
    healed: Option<u64>,
}

impl<'a> From<&'a Difference> for JsonDifference<'a> {
    fn from(difference: &'a Difference) -> JsonDifference<'a> {
        JsonDifference {
            signal: &difference.signal,
            aliases: &difference.aliases,
            first: difference.first,
            good: JsonValue(&difference.good),
            bad: JsonValue(&difference.bad),
            healed: difference.healed,
            first_cycle: difference.first_cycle,
            healed_cycle: difference.healed_cycle,
            at: difference.at.as_ref().map(|moment| JsonMoment {
                good: JsonValue(&moment.good),
                bad: JsonValue(&moment.bad),
                state: standing_word(moment.standing),
            }),
        }
    }
}

fn standing_word(standing: Standing) -> &'static str {
    match standing {
        Standing::Later => "later",
        Standing::Open => "open",
        Standing::Healed => "healed",
    }
}

/// Sentences on what, besides differing values, the reader must know about a comparison.
pub fn notes(pair: &Pair) -> Vec<String> {
    let time = |tick| time_text(pair.timescale(), tick);
    let mut notes = policy::sentences(pair);
    if let Some(tops) = pair.tops() {
        let [good, bad] = tops.each_ref().map(|top| if top.is_empty() { "the top level" } else { top });
        notes.push(format!("Matched {good} in the good run with {bad} in the bad run."));
    }
    if let Some((wave, timescale)) = pair.assumed_timescale().zip(pair.timescale()) {
        notes.push(format!("{} has no timescale, and is read as {timescale} like its twin.", wave.path().display()));
    }
    let [good_end, bad_end] = pair.end_times();
    if good_end != bad_end && !pair.covers_window() {
        notes.push(format!("The good run ends at {} and the bad run at {}.", time(good_end), time(bad_end)));
    }
    for (run, wave) in [("good", pair.good()), ("bad", pair.bad())] {
        if wave.truncation().is_some() {
            notes.push(format!("The {run} run's file is cut short, so its last time step is left out."));
        }
    }
    if [pair.good(), pair.bad()].iter().all(|wave| wave.format() == "evcd") {
        notes.push(
            "Only the levels of ports are compared, and not their strengths or which side drives them.".to_owned(),
        );
    }
    if pair.skipped() > 0 {
        notes.push(format!("Skipped {}.", counted(pair.skipped(), "signal")));
    }
    notes
}

/// What neither run recorded, and how to leave it out.
fn gap_notes(pair: &Pair, comparison: &Comparison) -> Vec<String> {
    let (gaps, mut notes) = (&comparison.gaps, Vec::new());
    let time = |tick| time_text(pair.timescale(), tick);
    if let Some(first) = gaps.pauses.first() {
        let end = if first.end == u64::MAX { "the end of the run".to_owned() } else { time(first.end) };
        let more =
            (gaps.pauses.len() > 1).then(|| format!(" and in {}", counted(gaps.pauses.len() - 1, "later interval")));
        let (start, more) = (time(first.start), more.unwrap_or_default());
        notes.push(format!("Dumping was off from {start} to {end}{more}, so nothing was compared then."));
    }
    if gaps.is_empty() || gaps.is_total {
        return notes;
    }
    if pair.is_one_file() {
        notes.push("Both names lead to one file.".to_owned());
    } else if !pair.terms().common_only {
        notes.push("With --common, what neither run recorded does not stand in the way of equal.".to_owned());
    }
    notes
}

impl Report<'_> {
    pub fn is_equal(&self) -> bool {
        self.comparison.equal && self.context.doubts().is_empty()
    }

    pub fn write_json(&self, out: &mut impl Write, top: usize) -> io::Result<()> {
        let Report { pair, comparison, at, tracks, ranking, context, .. } = *self;
        let intervals = tracks.iter().map(|(id, track)| {
            let interval = |span: &Range<u64>| JsonInterval {
                first: span.start,
                good: JsonValue(track.good.value_at(span.start)),
                bad: JsonValue(track.bad.value_at(span.start)),
                healed: self.healed(span),
            };
            (pair.name(*id), List(track.intervals.iter().map(interval)))
        });
        let resized = pair.resized().iter().map(|signal| (signal.id, [signal.good, signal.bad].into()));
        let unrecorded = comparison.unrecorded.iter().map(|signal| (signal.id, First { first: signal.first }));
        let pause =
            |pause: &Range<u64>| JsonPause { from: pause.start, to: Some(pause.end).filter(|&end| end < u64::MAX) };
        let json = Json {
            equal: self.is_equal(),
            context: context.json(),
            timescale: pair.timescale().map(|timescale| timescale.to_string()),
            compared_until: comparison.compared_until,
            compared_signals: pair.signal_count(),
            skipped_signals: pair.skipped(),
            end_time: pair.end_times().into(),
            truncated: [pair.good(), pair.bad()].map(|wave| wave.truncation().is_some()).into(),
            top_scopes: pair.tops().map(|tops| tops.each_ref().map(String::as_str).into()),
            only_in_good: pair.only_in_good(),
            only_in_bad: pair.only_in_bad(),
            resized: resized.map(|(id, details)| Named { signal: pair.name(id), details }).collect(),
            unrecorded: unrecorded.map(|(id, details)| Named { signal: pair.name(id), details }).collect(),
            never_recorded: comparison.gaps.valueless.iter().map(|&id| pair.name(id)).collect(),
            dumping_off: comparison.gaps.pauses.iter().map(pause).collect(),
            notes: [self.remarks(), ranking.notes.clone()].concat(),
            policy: JsonPolicy::of(pair),
            at,
            ranking: suspects::json(pair, ranking, top),
            differences: List(comparison.differences.iter().map(JsonDifference::from)),
            intervals: (!tracks.is_empty()).then_some(Object(intervals)),
        };
        super::write_json(out, &json)
    }

    /// Lists stop after `top` rows, but for the intervals that were asked for by name.
    pub fn write_text(&self, out: &mut impl Write, top: usize) -> io::Result<()> {
        let Report { pair, comparison, .. } = *self;
        self.context.write_runs(out)?;
        writeln!(out, "{}", self.headline())?;
        for note in self.remarks().iter().chain(&self.ranking.notes) {
            writeln!(out, "{}", printable(note))?;
        }
        suspects::write_text(out, pair, self.ranking, self.radix, top)?;
        self.write_differences(out, top)?;
        write_list(out, "Only in the good run", pair.only_in_good(), top, String::clone)?;
        write_list(out, "Only in the bad run", pair.only_in_bad(), top, String::clone)?;
        write_list(out, "Of another width", pair.resized(), top, |signal| {
            format!("{}  good {}, bad {}", pair.name(signal.id), signal.good, signal.bad)
        })?;
        write_list(out, "For a while recorded in one run only", &comparison.unrecorded, top, |signal| {
            format!("{}  from {}", pair.name(signal.id), self.time(signal.first))
        })?;
        write_list(out, "Recorded in neither run", &comparison.gaps.valueless, top, |&id| pair.name(id))?;
        self.tracks.iter().try_for_each(|(id, track)| self.write_intervals(out, *id, track))?;
        self.context.write_reruns(out)
    }

    fn remarks(&self) -> Vec<String> {
        let notes = [self.context.notes(), notes(self.pair), gap_notes(self.pair, self.comparison)].concat();
        notes.into_iter().chain(policy::advice(self.pair, self.comparison)).collect()
    }

    fn headline(&self) -> String {
        let gaps = &self.comparison.gaps;
        let mut compared = counted(self.pair.signal_count() - gaps.valueless.len(), "signal");
        if gaps.recorded_from > self.pair.terms().from {
            compared += &format!(" from {}", self.time(gaps.recorded_from));
        }
        let until = self.time(self.comparison.compared_until);
        match self.comparison.differences.as_slice() {
            [] if self.is_equal() && *self.pair.terms() != Terms::default() => {
                format!("Equal under the policy below: {compared} up to {until}.")
            }
            [] if self.is_equal() => format!("Equal: {compared} up to {until}."),
            [] if self.pair.signal_count() == 0 => "Not equal: there is no signal to compare.".to_owned(),
            [] if gaps.is_total => "Not equal: no value was recorded, so nothing was compared.".to_owned(),
            [] => format!("Not equal, but no value differs in {compared} up to {until}."),
            all @ [first, ..] => {
                let (count, first) = (counted(all.len(), "difference"), self.time(first.first));
                format!("{count}, the first at {first}. Compared {compared} up to {until}.")
            }
        }
    }

    fn write_differences(&self, out: &mut impl Write, top: usize) -> io::Result<()> {
        let all = &self.comparison.differences;
        let shown = &all[..all.len().min(top)];
        let times: Vec<_> = shown.iter().map(|row| self.time_and_cycle(row.first, row.first_cycle)).collect();
        let column = times.iter().map(|time| time.width()).max().unwrap_or(0);
        if !all.is_empty() {
            writeln!(out, "\nDifferences")?;
        }
        for (difference, time) in shown.iter().zip(&times) {
            let aliases = match difference.aliases.len() {
                0 => String::new(),
                count => format!(" (+{})", counted(count, "name")),
            };
            writeln!(out, "{time:>column$}  {}{aliases}", printable(&difference.signal))?;
            let fate = match difference.healed {
                Some(time) => format!("healed at {}", self.time_and_cycle(time, difference.healed_cycle)),
                None => "open at the end".to_owned(),
            };
            write_values(out, self.radix, column + 4, [&difference.good, &difference.bad], &fate)?;
            if let Some((moment, at)) = difference.at.as_ref().zip(self.at) {
                let standing = match moment.standing {
                    Standing::Later => "not yet different",
                    Standing::Open => "OPEN",
                    Standing::Healed => "agrees",
                };
                write_values(
                    out,
                    self.radix,
                    column + 4,
                    [&moment.good, &moment.bad],
                    &format!("{standing} at {}", self.time(at)),
                )?;
            }
        }
        write_rest(out, all.len(), top)
    }

    fn write_intervals(&self, out: &mut impl Write, id: MatchId, track: &Track) -> io::Result<()> {
        let count = counted(track.intervals.len(), "interval");
        writeln!(out, "\n{} differs in {count}", printable(&self.pair.name(id)))?;
        for span in &track.intervals {
            let end = self.healed(span).map_or("the end".to_owned(), |end| self.time(end));
            let [good, bad] =
                side_by_side([&track.good.value_at(span.start), &track.bad.value_at(span.start)], self.radix);
            writeln!(out, "{:>16} to {end:<14}  good {good}  bad {bad}", self.time(span.start))?;
        }
        Ok(())
    }

    fn healed(&self, interval: &Range<u64>) -> Option<u64> {
        Some(interval.end).filter(|&end| end <= self.comparison.compared_until)
    }

    fn time(&self, tick: u64) -> String {
        time_text(self.pair.timescale(), tick)
    }

    fn time_and_cycle(&self, tick: u64, cycle: Option<u64>) -> String {
        cycle.map_or_else(|| self.time(tick), |cycle| format!("{}, cycle {}", self.time(tick), grouped(&cycle)))
    }
}

/// In `radix`, unless that would hide how they differ.
pub fn side_by_side(values: [&Value; 2], radix: Radix) -> [String; 2] {
    let texts = values.map(|value| value_text(value, radix));
    match values {
        [Value::Bits(good), Value::Bits(bad)] if texts[0] == texts[1] && good != bad => {
            [good, bad].map(|digits| format!("'b{digits}"))
        }
        _ => texts,
    }
}

fn write_values(
    out: &mut impl Write,
    radix: Radix,
    indent: usize,
    values: [&Value; 2],
    remark: &str,
) -> io::Result<()> {
    let [good, bad] = side_by_side(values, radix);
    if good.len() + bad.len() <= VALUES_ON_ONE_LINE {
        return writeln!(out, "{:indent$}good {good}  bad {bad}  {remark}", "");
    }
    writeln!(out, "{0:indent$}good {good}\n{0:indent$}bad  {bad}\n{0:indent$}{remark}", "")
}

fn write_list<T>(
    out: &mut impl Write,
    title: &str,
    rows: &[T],
    top: usize,
    text: impl Fn(&T) -> String,
) -> io::Result<()> {
    if !rows.is_empty() {
        writeln!(out, "\n{title}: {}", grouped(&rows.len()))?;
    }
    for row in rows.iter().take(top) {
        writeln!(out, "  {}", printable(&text(row)))?;
    }
    write_rest(out, rows.len(), top)
}

pub(super) fn write_rest(out: &mut impl Write, count: usize, top: usize) -> io::Result<()> {
    if count > top {
        writeln!(out, "  ... {} more (--top {count} shows all)", grouped(&(count - top)))?;
    }
    Ok(())
}
