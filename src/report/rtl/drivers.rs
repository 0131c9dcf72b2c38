//! What `dvlens drivers` prints.

use std::io::{self, Write};

use crate::base::time::time_text;
use crate::report::{first_items, write_lines};
use crate::rtl::drivers::{
    Branch, Condition, ConditionRole, Driver, DriverOutcome, Origin, OriginKind, SignalValue, SourceLine,
};
use crate::session::DriversReport;
use crate::session::wording::value_text;
use crate::wave::{Radix, Value};

/// How many items of a list are printed. The JSON has them all.
const MOST_LISTED: usize = 30;

struct Page<'a> {
    report: &'a DriversReport,
    radix: Radix,
    lines: Vec<String>,
}

pub fn write_text(out: &mut impl Write, report: &DriversReport, radix: Radix) -> io::Result<()> {
    let (mut page, drivers) = (Page { report, radix, lines: Vec::new() }, &report.drivers);
    let (at, since) = (page.time(report.at), page.time(drivers.changed_at));
    page.lines.push(format!("{} at {at}, since {since}", page.equation(&drivers.subject)));
    page.add_driver();
    page.list("Other drivers", drivers.other_drivers.iter().map(|it| page.other_driver(it)).collect());
    page.list("Lines that can assign it", drivers.candidates.iter().map(quoted).collect());
    for (title, role) in [("Chosen by", ConditionRole::Chose), ("Held by", ConditionRole::Held)] {
        let conditions = drivers.conditions.iter().filter(|condition| condition.role == role);
        page.list(title, conditions.map(|condition| page.condition(condition)).collect());
    }
    let fan_in = drivers.fan_in.iter().map(|each| {
        let is_own_run = drivers.driver.as_ref().is_some_and(|driver| driver.ran_at == each.time);
        page.equation(&each.read) + &if is_own_run { String::new() } else { format!(" at {}", page.time(each.time)) }
    });
    page.list("Fan-in", fan_in.collect());
    page.list("Loads", drivers.loads.iter().map(quoted).collect());
    if let Some((path, origin)) = report.path.as_ref().zip(report.origin.as_ref()) {
        let steps =
            path.iter().map(|it| format!("{:>10}  {}  {}", page.time(it.time), page.equation(&it.held), it.source));
        page.list("Path", steps.collect());
        page.list("Origin", vec![page.origin(origin), quoted(&origin.step.source)]);
    }
    write_lines(out, page.lines)
}

fn quoted(source: &SourceLine) -> String {
    format!("{source}  {}", source.text)
}

impl Page<'_> {
    fn time(&self, tick: u64) -> String {
        time_text(self.report.timescale, tick)
    }

    fn equation(&self, held: &SignalValue) -> String {
        let value = match (&held.label, &held.value) {
            (Some(label), _) => label.clone(),
            (None, Value::NotRecorded) => "unknown".to_owned(),
            (None, value) => value_text(value, self.radix),
        };
        format!("{} = {value}", held.signal)
    }

    fn list(&mut self, title: &str, items: Vec<String>) {
        if !items.is_empty() {
            self.lines.extend([String::new(), title.to_owned()]);
            self.lines.extend(first_items(&items, MOST_LISTED));
        }
    }

    fn add_driver(&mut self) {
        let drivers = &self.report.drivers;
        let sentence = match (drivers.outcome, &drivers.driver) {
            (DriverOutcome::Assigned, Some(driver)) => {
                let target =
                    if driver.signal == drivers.subject.signal { "" } else { &format!(" to {}", driver.signal) };
                let title = format!("Assigned{target} at {}", self.time(driver.ran_at));
                return self.list(&title, vec![quoted(&driver.source)]);
            }
            (DriverOutcome::Declared, Some(driver)) => {
                return self.list("It has the value in its declaration", vec![quoted(&driver.source)]);
            }
            (DriverOutcome::NeverAssigned, _) => "Nothing has assigned it so far.".to_owned(),
            (DriverOutcome::Input, _) => "It comes from outside the RTL that was given.".to_owned(),
            _ => format!("Its driver is unknown: {}.", drivers.why.as_deref().unwrap_or_default()),
        };
        self.lines.extend([String::new(), sentence]);
    }

    fn other_driver(&self, driver: &Driver) -> String {
        format!("{} at {}: {}", driver.signal, self.time(driver.ran_at), quoted(&driver.source))
    }

    fn condition(&self, condition: &Condition) -> String {
        let taken = match (condition.taken, &condition.case_label) {
            (Branch::True, _) => "true".to_owned(),
            (Branch::False, _) => "false".to_owned(),
            (Branch::Both, _) => "x".to_owned(),
            (_, Some(label)) => format!("took line {}", label.line),
            (_, None) => "no label matched".to_owned(),
        };
        let time =
            if condition.role == ConditionRole::Held { &format!(" at {}", self.time(condition.time)) } else { "" };
        format!("{}  [{taken}{time}]  {}", condition.source, condition.source.text)
    }

    fn origin(&self, origin: &Origin) -> String {
        let (signal, time) = (&origin.step.held.signal, self.time(origin.step.time));
        match origin.kind {
            OriginKind::Computed => format!("The value arises in the assignment to {signal} at {time}."),
            OriginKind::Declared => format!("{signal} has the value in its declaration."),
            OriginKind::NeverAssigned => format!("Nothing had given {signal} a value."),
            OriginKind::Unchanged => format!("{signal} has had this value since the start."),
            OriginKind::Conflict => format!("The driver of {signal} conflicts with another on the same net."),
            OriginKind::Input => format!("The value entered the design through {signal} at {time}."),
            OriginKind::Unknown => {
                format!("The value cannot be followed beyond {signal}: {}.", origin.why.as_deref().unwrap_or_default())
            }
        }
    }
}
