//! Parses a waiver file. Any line that is not fully understood is an error.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::{Day, Glob, Severity, Waiver, WaiverAction, Waivers, words};
use crate::base::glob::has_wildcard;

/// The limit on waivers in one file. Each message is tried against them in turn.
pub const MOST_WAIVERS: usize = 10_000;

#[derive(Debug)]
pub struct WaiverSyntaxError {
    pub path: PathBuf,
    pub line: usize,
    pub problem: String,
}

impl fmt::Display for WaiverSyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.path.display(), self.line, self.problem)
    }
}

impl Waivers {
    pub fn parse(path: &Path, text: &str, today: Day) -> Result<Waivers, WaiverSyntaxError> {
        let mut waivers = Waivers { path: path.to_owned(), ..Waivers::default() };
        for (line, written) in (1..).zip(text.lines()) {
            let invalid = |problem| WaiverSyntaxError { path: path.to_owned(), line, problem };
            let written = written.trim_end_matches('\r');
            if written.contains('\r') {
                return Err(invalid(r"the file's lines end in CR alone; convert it with tr '\r' '\n'".to_owned()));
            }
            let words = words::split(written).map_err(invalid)?;
            let Some((action, pairs)) = words.split_first() else { continue };
            if waivers.in_force.len() + waivers.expired.len() == MOST_WAIVERS {
                return Err(invalid(format!("more than the limit of {MOST_WAIVERS} waivers")));
            }
            let waiver = waiver(line, &action.to_ascii_lowercase(), pairs).map_err(invalid)?;
            let has_expired = waiver.expires.is_some_and(|last_day| last_day < today);
            let list = if has_expired { &mut waivers.expired } else { &mut waivers.in_force };
            list.push(waiver);
        }
        Ok(waivers)
    }
}

/// Whether a glob for a message id is so broad that it matches almost any id.
pub fn is_catch_all(id: &str) -> bool {
    has_wildcard(id) && id.chars().filter(|c| c.is_alphanumeric()).count() < 2
}

/// The `key=value` words of a line that have not been used yet.
struct KeyValues<'a>(Vec<(String, &'a str)>);

impl<'a> KeyValues<'a> {
    fn of(words: &'a [String]) -> Result<KeyValues<'a>, String> {
        let mut pairs = Vec::new();
        for word in words {
            let pair = word.split_once('=').map(|(key, value)| (key.to_ascii_lowercase(), value));
            let (key, value) = pair.ok_or_else(|| {
                format!("{word:?} is not key=value; put no spaces around =, and quote a value that has spaces")
            })?;
            if pairs.iter().any(|(known, _)| *known == key) {
                return Err(format!("{key}= is given twice"));
            }
            if value.trim().is_empty() {
                return Err(format!("{key}= is empty"));
            }
            pairs.push((key, value));
        }
        Ok(KeyValues(pairs))
    }

    fn take<T: FromStr<Err: ToString>>(&mut self, key: &str) -> Result<Option<T>, String> {
        let value = self.0.extract_if(.., |pair| pair.0 == key).next();
        value.map(|(_, value)| value.parse().map_err(|bad: T::Err| format!("{key}: {}", bad.to_string()))).transpose()
    }
}

fn waiver(line: usize, action: &str, words: &[String]) -> Result<Waiver, String> {
    if !["drop", "demote", "promote", "rewrite"].contains(&action) {
        return Err(format!("{action:?} is not drop, demote, promote or rewrite; a comment starts with #"));
    }
    let mut pairs = KeyValues::of(words)?;
    let action = match action {
        "demote" => WaiverAction::Demote(pairs.take("to")?.unwrap_or(Severity::Info)),
        "promote" => WaiverAction::Promote(pairs.take("to")?.unwrap_or(Severity::Error)),
        "rewrite" => WaiverAction::Rewrite { id: pairs.take("new_id")?, text: pairs.take("new_text")? },
        _ => WaiverAction::Drop,
    };
    let (id, reason) = (pairs.take::<Glob>("id")?, pairs.take("reason")?);
    let (comp, sev, text) = (pairs.take("comp")?, pairs.take("sev")?, pairs.take("text")?);
    let expires = pairs.take("expires")?;
    if let Some((key, _)) = pairs.0.first() {
        return Err(format!("{} takes no {key}=", action.name()));
    }
    let id = id.ok_or("a waiver needs id=, the id of the messages")?;
    if is_catch_all(&id.to_string()) {
        return Err(format!("id={id} is a catch-all; name at least two letters of the id"));
    }
    let reason = reason.ok_or("a waiver needs reason=")?;
    match action {
        WaiverAction::Demote(to) if to >= sev.unwrap_or(Severity::Error) => Err(format!("to={to} demotes nothing")),
        WaiverAction::Promote(to) if to <= sev.unwrap_or(Severity::Info) => Err(format!("to={to} promotes nothing")),
        WaiverAction::Rewrite { id: None, text: None } => Err("rewrite needs new_id= or new_text=".to_owned()),
        _ => Ok(Waiver { line, action, id, comp, sev, text, reason, expires }),
    }
}
