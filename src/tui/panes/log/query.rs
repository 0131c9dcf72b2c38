//! The filter that the user types, which has the same terms as `dvlens log`.

use regex::bytes::Regex;

use crate::log::{ContextOptions, Filter, Repeats, Severity, multi_line_regex};

/// The terms that are options of the command. Any other name is a field.
const OPTIONS: [&str; 6] = ["sev", "verbosity", "id", "comp", "txn", "context"];

#[derive(Clone, Default, PartialEq)]
pub struct TypedFilter {
    /// The value typed for each of `OPTIONS`.
    options: [Option<String>; 6],
    fields: Vec<(String, String)>,
    regex: Option<String>,
}

impl TypedFilter {
    /// Words such as `id:SCB*` are terms, and the other words together are a regex.
    pub fn parse(typed: &str) -> TypedFilter {
        let (mut query, mut words) = (TypedFilter::default(), Vec::new());
        for word in typed.split(' ') {
            let Some((name, value)) = word.split_once(':').filter(|&(name, value)| is_term(name, value)) else {
                words.push(word);
                continue;
            };
            match OPTIONS.iter().position(|option| option.eq_ignore_ascii_case(name)) {
                Some(at) => query.options[at] = Some(value.to_owned()),
                None => query.fields.push((name.to_owned(), value.to_owned())),
            }
        }
        query.regex = Some(words.join(" ").trim().to_owned()).filter(|regex| !regex.is_empty());
        query
    }

    pub fn of_transaction(id: &str) -> TypedFilter {
        TypedFilter { options: OPTIONS.map(|name| (name == "txn").then(|| id.to_owned())), ..TypedFilter::default() }
    }

    fn options(&self) -> impl Iterator<Item = (&str, &String)> {
        OPTIONS.into_iter().zip(&self.options).filter_map(|(name, value)| Some((name, value.as_ref()?)))
    }

    pub fn text(&self) -> String {
        let terms = self.options().chain(self.fields.iter().map(|(name, value)| (name.as_str(), value)));
        terms.map(|(name, value)| format!("{name}:{value}")).chain(self.regex.clone()).collect::<Vec<_>>().join(" ")
    }

    pub fn arguments(&self) -> impl Iterator<Item = String> {
        let fields = self.fields.iter().map(|(name, value)| format!("--field={name}={value}"));
        let grep = self.regex.iter().map(|regex| format!("--grep={}", with_smart_case(regex)));
        self.options().map(|(name, value)| format!("--{name}={value}")).chain(fields).chain(grep)
    }

    pub fn compile(&self, repeats: Repeats) -> Result<(Filter, ContextOptions), String> {
        let [sev, verbosity, id, comp, txn, context] = &self.options;
        let filter = Filter {
            sev: parsed(sev)?,
            verbosity: parsed(verbosity)?,
            id: parsed(id)?,
            comp: parsed(comp)?,
            txn: parsed(txn)?,
            fields: self
                .fields
                .iter()
                .map(|(name, value)| format!("{name}={value}").parse())
                .collect::<Result<_, _>>()?,
            grep: self.regex.as_deref().map(smart_regex).transpose()?,
            ..Filter::default()
        };
        let context =
            parsed(context).ok().map(Option::unwrap_or_default).filter(|&size| size <= ContextOptions::MOST_CONTEXT);
        let size =
            context.ok_or(format!("context: takes a number of messages, up to {}", ContextOptions::MOST_CONTEXT))?;
        Ok((filter, ContextOptions { before: size, after: size, repeats }))
    }

    pub fn cycle_severity(&mut self) {
        self.options[0] = match parsed(&self.options[0]) {
            Ok(None | Some(Severity::Info)) => Some("warning".to_owned()),
            Ok(Some(Severity::Warning)) => Some("error".to_owned()),
            _ => None,
        };
    }
}

/// `pkg::name`, `12:30` and `(?i:x)` are not terms.
fn is_term(name: &str, value: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
        && !value.is_empty()
        && !value.starts_with(':')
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
    multi_line_regex(&with_smart_case(pattern)).map_err(fault)
}
