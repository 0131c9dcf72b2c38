//! The symptoms of an assertion, or of an `$error` under a condition, that is part of the RTL: the signals that it read.

use regex::Regex;

use super::scene::{Case, Sighting};
use super::values::{contrast_text, inverse};
use crate::cause::lines::SymptomKind;
use crate::io::{self, Progress};
use crate::rtl::Binding;
use crate::rtl::eval::{Part, constant_part};
use crate::rtl::model::{Contents, ExprId, InstanceId, Place, ProcessKind, StatementId, StatementKind};
use crate::session::wording::short_place;
use crate::session::{LogMessage, Session, SessionError, locate_source};
use crate::wave::{is_clock_name, is_reset_name, split_path};

/// Simulators give the first line of an assertion, its last, or that of its `$error`.
const MOST_LINES_APART: u32 = 12;
const MOST_OPERANDS: usize = 8;
const LONGEST_SOURCE: u64 = 16 << 20;

/// A statement that checks, and what it and the innermost condition around it read.
struct Check {
    line: u32,
    reads: Vec<ExprId>,
    is_sampled: bool,
}

impl Session {
    pub(super) fn assertion_sightings(
        &self,
        case: &Case,
        message: &LogMessage,
        label: &str,
        progress: &Progress,
    ) -> Result<Vec<Sighting>, SessionError> {
        let Some(binding) = case.binding else { return Ok(Vec::new()) };
        let labelled = || {
            self.message_origin(
                binding,
                &LogMessage { source: Some(labelled_line(binding, label)?), ..message.clone() },
            )
        };
        let Some((instance, at)) = self.message_origin(binding, message).or_else(labelled) else {
            return Ok(Vec::new());
        };
        let Some(check) = check_at(binding, instance, at) else { return Ok(Vec::new()) };
        let (model, mut parts) = (binding.model(), Vec::<Part>::new());
        for access in model.contents(instance).accesses_within(&check.reads, &[]) {
            let Some(part) = constant_part(model, instance, access.expr) else { continue };
            let (var, leaf) = (model.var(part.variable), split_path(&model.var(part.variable).name).1);
            let is_signal = var.is_declared_here() && !var.is_constant() && part.width > 0;
            if is_signal && !is_clock_name(leaf) && !is_reset_name(leaf) {
                parts.retain(|known| *known != part);
                parts.push(part);
            }
        }
        let (time, place) =
            (case.tick.saturating_sub(check.is_sampled.into()), short_place(model.file(at), check.line.into()));
        self.with_history(progress, |history| {
            // What must follow is written after what triggers it, and is likelier to be wrong.
            let operands = parts.iter().rev().take(MOST_OPERANDS).enumerate().filter_map(|(nth, &part)| {
                let (held, name) = (history.sample(part, time).value.ok()?, history.name(part));
                let contrast = contrast_text(Some((binding, part)), &held, None);
                let basis =
                    format!("{name} {contrast} at {}, where the check at {place} reads it.", case.sampled_text(time));
                let (kind, confidence) = match held.is_known() {
                    true => (SymptomKind::Wrong { expected: inverse(&held) }, 0.7 / (1.0 + 0.5 * nth as f32)),
                    false => (SymptomKind::Unknown, 0.8),
                };
                Some(Sighting {
                    name,
                    part: Some(part),
                    time,
                    is_held: false,
                    kind,
                    wrong_bit: None,
                    checked_when: Vec::new(),
                    confidence,
                    basis,
                })
            });
            let mut found: Vec<_> = operands.collect();
            found.sort_by(|one, other| other.confidence.total_cmp(&one.confidence));
            found
        })
    }
}

fn check_at(binding: &Binding, instance: InstanceId, at: Place) -> Option<Check> {
    let (contents, mut checks) = (binding.model().contents(instance), Vec::new());
    for process in contents.processes.iter().filter(|process| process.at.file == at.file) {
        add_checks(contents, process.body, &[], process.kind != ProcessKind::Combinational, &mut checks);
    }
    checks.retain(|check| check.line <= at.line + 1 && at.line <= check.line + MOST_LINES_APART);
    checks.into_iter().min_by_key(|check| (check.line > at.line, check.line.abs_diff(at.line)))
}

fn add_checks(contents: &Contents, id: StatementId, guard: &[ExprId], is_sampled: bool, found: &mut Vec<Check>) {
    let statement = contents.statement(id);
    let (exprs, inner) = statement.kind.parts();
    let guard = match statement.kind {
        StatementKind::Observe { .. } => {
            return found.push(Check { line: statement.at.line, reads: [guard, &exprs].concat(), is_sampled });
        }
        StatementKind::If { .. } => &exprs,
        _ => guard,
    };
    for statement in inner {
        add_checks(contents, statement, guard, is_sampled, found);
    }
}

/// Where the assertion with this label is written.
fn labelled_line(binding: &Binding, label: &str) -> Option<(String, u32)> {
    let pattern = format!(r"\b{}\s*:\s*(?:assert|assume)\b", regex::escape(label));
    let pattern = Regex::new(&pattern).ok().filter(|_| !label.is_empty())?;
    binding.model().files.iter().find_map(|file| {
        let text = String::from_utf8_lossy(&io::head(file, LONGEST_SOURCE).ok()?).into_owned();
        let line = text[..pattern.find(&text)?.end()].lines().count();
        Some((file.to_str()?.to_owned(), line as u32))
    })
}

/// The code of the testbench's check that printed the message, without its strings. It may name what the text does not.
pub fn check_text(message: &LogMessage) -> Option<String> {
    let (file, line) = message.places().into_iter().next()?;
    let text = io::head(&locate_source(file.as_ref(), &message.log)?, LONGEST_SOURCE).ok()?;
    let text = String::from_utf8_lossy(&text);
    let (lines, at) = (text.lines().collect::<Vec<_>>(), (line as usize).checked_sub(1)?);
    let is_condition = |line: &&&str| {
        line.contains("if") && !line.trim_end().ends_with(';') || line.contains("assert") && !line.contains(';')
    };
    let own = lines.get(at)?;
    let above = at.checked_sub(1).and_then(|above| lines.get(above)).filter(is_condition);
    Some(above.into_iter().chain([own]).flat_map(|line| line.split('"').step_by(2)).collect::<Vec<_>>().join(" "))
}
