//! Text with `{{ column }}` in it.

use std::str::FromStr;

use super::RuleColumns;

#[derive(Clone, Debug)]
pub struct Template {
    /// Each column with the text before it.
    fields: Vec<(String, String)>,
    tail: String,
}

impl FromStr for Template {
    type Err = String;

    fn from_str(mut text: &str) -> Result<Template, String> {
        let mut fields = Vec::new();
        while let Some((before, rest)) = text.split_once("{{") {
            let (name, after) = rest.split_once("}}").ok_or("a {{ has no }}")?;
            let is_plain = |c: char| c.is_alphanumeric() || "_.[]-".contains(c);
            if name.trim().is_empty() || !name.trim().chars().all(is_plain) {
                return Err(format!(
                    "{{{{{name}}}}} does not name a field, as {{{{ phase }}}} or {{{{ seq[0] }}}} does"
                ));
            }
            fields.push((before.to_owned(), name.trim().to_owned()));
            text = after;
        }
        match text.contains("}}") || fields.iter().any(|(before, _)| before.contains("}}")) {
            true => Err("a }} has no {{".to_owned()),
            false => Ok(Template { fields, tail: text.to_owned() }),
        }
    }
}

impl Template {
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(_, name)| name.as_str())
    }

    /// A column that the failure lacks is empty.
    pub fn render(&self, columns: &impl RuleColumns) -> String {
        self.fill(|name| Some(columns.get(name).unwrap_or_default().into_owned())).unwrap_or_default()
    }

    /// Renders a shell command. The values come from logs, and no quoting is safe inside the template's own quotes, so
    /// the result is `None` if a value is missing or holds anything that a shell would interpret.
    pub fn render_command(&self, columns: &impl RuleColumns) -> Option<String> {
        self.fill(|name| columns.get(name).filter(|value| is_inert(value)).map(Into::into))
    }

    fn fill(&self, value: impl Fn(&str) -> Option<String>) -> Option<String> {
        let pieces = self.fields.iter().map(|(before, name)| Some(format!("{before}{}", value(name)?)));
        Some(pieces.collect::<Option<String>>()? + &self.tail)
    }
}

/// Whether a shell reads the value as one plain word, and a program would not take it for an option.
pub fn is_inert(value: &str) -> bool {
    !value.is_empty()
        && !value.starts_with('-')
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "_-+.,:/=@%".contains(c))
}
