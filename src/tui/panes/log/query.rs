//! The filter that the user types, which has the same terms as `dvlens log`.

use regex::bytes::{Regex, RegexBuilder};

use crate::log::{Filter, Severity};

const FIELDS: [&str; 4] = ["sev", "id", "comp", "txn"];

#[derive(Clone, Default)]
pub struct Query {
    /// The value typed for each of `FIELDS`.
    fields: [Option<String>; 4],
    regex: Option<String>,
}

impl Query {
    /// Words such as `id:SCB*` name a field, and the other words together are a regex.
    pub fn parse(typed: &str) -> Query {
        let (mut query, mut words) = (Query::default(), Vec::new());
        for word in typed.split(' ') {
            let field = word.split_once(':').filter(|(_, value)| !value.is_empty()).and_then(|(name, value)| {
                Some((FIELDS.iter().position(|field| field.eq_ignore_ascii_case(name))?, value))
            });
            match field {
                Some((at, value)) => query.fields[at] = Some(value.to_owned()),
                None => words.push(word),
            }
        }
        query.regex = Some(words.join(" ").trim().to_owned()).filter(|regex| !regex.is_empty());
        query
    }

    fn terms(&self) -> impl Iterator<Item = (&'static str, &String)> {
        FIELDS.into_iter().zip(&self.fields).filter_map(|(name, value)| Some((name, value.as_ref()?)))
    }

    pub fn text(&self) -> String {
        self.terms()
            .map(|(name, value)| format!("{name}:{value}"))
            .chain(self.regex.clone())
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub fn arguments(&self) -> impl Iterator<Item = String> {
        let grep = self.regex.iter().map(|regex| format!("--grep={}", with_smart_case(regex)));
        self.terms().map(|(name, value)| format!("--{name}={value}")).chain(grep)
    }

    pub fn filter(&self) -> Result<Filter, String> {
        let [sev, id, comp, txn] = &self.fields;
        Ok(Filter {
            sev: parsed(sev)?,
            id: parsed(id)?,
            comp: parsed(comp)?,
            txn: parsed(txn)?,
            grep: self.regex.as_deref().map(smart_regex).transpose()?,
            ..Filter::default()
        })
    }

    pub fn cycle_severity(&mut self) {
        self.fields[0] = match parsed(&self.fields[0]) {
            Ok(None | Some(Severity::Info)) => Some("warning".to_owned()),
            Ok(Some(Severity::Warning)) => Some("error".to_owned()),
            _ => None,
        };
    }
}

fn parsed<T: std::str::FromStr<Err: ToString>>(typed: &Option<String>) -> Result<Option<T>, String> {
    typed.as_deref().map(str::parse).transpose().map_err(|error: T::Err| error.to_string())
}

/// A pattern with no capital letter matches in any case.
fn with_smart_case(pattern: &str) -> String {
    if pattern.contains(char::is_uppercase) { pattern.to_owned() } else { format!("(?i){pattern}") }
}

pub fn smart_regex(pattern: &str) -> Result<Regex, String> {
    // The last line of the library's message names the fault; the lines above only draw the pattern.
    let fault =
        |error: regex::Error| error.to_string().lines().last().unwrap_or_default().replace("error:", "not a regex:");
    RegexBuilder::new(&with_smart_case(pattern)).build().map_err(fault)
}
