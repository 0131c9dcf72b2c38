//! The file of a signal list. It is TOML, and its names start at the design, so that it serves any testbench.

use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{ANALOG_HEIGHTS, ListItem, ListRow, MAX_ROW_DEPTH, MAX_ROWS, RowStyle, SignalList};
use crate::config::{self, ConfigError, FormatVersion};
use crate::io::from_text::parsed;
use crate::session::RowSource;
use crate::wave::{Colour, Radix};

/// `OutputKind::SignalList` knows the file by these words.
const OPENING: &str = "# A dvlens signal list. Names start at the design, or with $root at the top of the waveform.";
const ROOT: &str = "$root";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ListFile {
    #[serde(default, rename = "format")]
    _format: FormatVersion,
    design: Option<String>,
    rows: Vec<WrittenRow>,
}

/// A name alone, or a table.
struct WrittenRow(RowTable);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RowTable {
    signal: Option<String>,
    expression: Option<String>,
    group: Option<String>,
    scope: Option<String>,
    label: Option<String>,
    #[serde(deserialize_with = "parsed")]
    radix: Option<Radix>,
    #[serde(deserialize_with = "parsed", alias = "color")]
    colour: Option<Colour>,
    analog: Option<u8>,
    mapping: Option<PathBuf>,
    reference: bool,
    folded: bool,
    rows: Vec<WrittenRow>,
}

impl<'de> Deserialize<'de> for WrittenRow {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<WrittenRow, D::Error> {
        from.deserialize_any(RowVisitor)
    }
}

struct RowVisitor;

impl<'de> Visitor<'de> for RowVisitor {
    type Value = WrittenRow;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a signal's name in quotes, or a table such as { signal = \"count\", radix = \"unsigned\" }")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<WrittenRow, E> {
        Ok(WrittenRow(RowTable { signal: Some(name.to_owned()), ..RowTable::default() }))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<WrittenRow, A::Error> {
        let table = RowTable::deserialize(MapAccessDeserializer::new(map))?;
        if [&table.signal, &table.expression, &table.group].into_iter().flatten().count() != 1 {
            return Err(Error::custom("a row needs exactly one of signal, expression and group"));
        }
        if table.scope.is_some() && table.expression.is_none() {
            return Err(Error::custom("only an expression has a scope; write it into the signal's name"));
        }
        if table.analog.is_some_and(|height| !ANALOG_HEIGHTS.contains(&height)) {
            let (least, most) = ANALOG_HEIGHTS.into_inner();
            return Err(Error::custom(format!("analog is a height of {least} to {most} lines")));
        }
        Ok(WrittenRow(table))
    }
}

impl SignalList {
    pub fn parse(path: &Path, text: &str) -> Result<SignalList, ConfigError> {
        let file: ListFile = config::parse_toml(path, text)?;
        let mut list = SignalList { design: file.design, rows: Vec::new() };
        list.add_written(file.rows, 0, path).map_err(|problem| ConfigError::at(path, text, 0, problem))?;
        Ok(list)
    }

    fn add_written(&mut self, rows: Vec<WrittenRow>, depth: usize, path: &Path) -> Result<(), String> {
        for WrittenRow(table) in rows {
            if depth > MAX_ROW_DEPTH || self.rows.len() == MAX_ROWS {
                return Err(format!("it is past the limit of {MAX_ROWS} rows, at most {MAX_ROW_DEPTH} deep"));
            }
            let item = match (table.signal, table.expression) {
                (Some(name), _) => ListItem::Wave(RowSource::Signal(self.full_name(&name))),
                (_, Some(text)) => {
                    let scope = self.full_name(&table.scope.unwrap_or_default());
                    ListItem::Wave(RowSource::Expression { text, scope })
                }
                _ => ListItem::Group(table.group.unwrap_or_default()),
            };
            let style = RowStyle {
                label: table.label,
                radix: table.radix,
                colour: table.colour,
                analog: table.analog,
                mapping: table.mapping.map(|mapping| path.with_file_name("").join(mapping)),
                shows_reference: table.reference,
            };
            self.rows.push(ListRow { depth, item, style, is_folded: table.folded });
            self.add_written(table.rows, depth + 1, path)?;
        }
        Ok(())
    }

    fn design(&self) -> &str {
        self.design.as_deref().unwrap_or_default()
    }

    fn full_name(&self, written: &str) -> String {
        let below_root = super::fitting::below(written, ROOT);
        below_root.map_or_else(|| super::fitting::joined(self.design(), written), str::to_owned)
    }

    fn written_name(&self, full: &str) -> String {
        let inner = super::fitting::below(full, self.design()).filter(|inner| !inner.starts_with(ROOT));
        inner.map_or_else(|| super::fitting::joined(ROOT, full), str::to_owned)
    }

    /// The content of a file at `path`.
    pub fn to_text(&self, path: &Path) -> String {
        let design = self.design.as_ref().map(|design| format!("design = {}\n", quoted(design)));
        let mut text = format!("{OPENING}\nformat = 1\n{}\nrows = [\n", design.unwrap_or_default());
        for (at, row) in self.rows.iter().enumerate() {
            let (fields, indent) = (self.fields(row, path), "  ".repeat(row.depth + 1));
            let next_depth = self.rows.get(at + 1).map_or(0, |next| next.depth);
            _ = match &fields[..] {
                _ if next_depth > row.depth => writeln!(text, "{indent}{{ {}, rows = [", fields.join(", ")),
                [only] if let Some(name) = only.strip_prefix("signal = ") => writeln!(text, "{indent}{name},"),
                _ => writeln!(text, "{indent}{{ {} }},", fields.join(", ")),
            };
            for depth in (next_depth..row.depth).rev() {
                _ = writeln!(text, "{}] }},", "  ".repeat(depth + 1));
            }
        }
        text + "]\n"
    }

    fn fields(&self, ListRow { item, style, is_folded, .. }: &ListRow, path: &Path) -> Vec<String> {
        let mut texts = match item {
            ListItem::Group(name) => vec![("group", Some(name.clone()))],
            ListItem::Wave(RowSource::Signal(name)) => vec![("signal", Some(self.written_name(name)))],
            ListItem::Wave(RowSource::Expression { text, scope }) => {
                let scope = Some(self.written_name(scope)).filter(|scope| !scope.is_empty());
                vec![("expression", Some(text.clone())), ("scope", scope)]
            }
        };
        texts.extend([
            ("label", style.label.clone()),
            ("radix", style.radix.map(|radix| radix.to_string())),
            ("colour", style.colour.map(|colour| colour.to_string())),
            ("mapping", style.mapping.as_deref().map(|mapping| as_seen_from(mapping, path))),
        ]);
        let mut fields: Vec<_> =
            texts.into_iter().filter_map(|(key, text)| Some(format!("{key} = {}", quoted(&text?)))).collect();
        fields.extend(style.analog.map(|height| format!("analog = {height}")));
        fields.extend(style.shows_reference.then(|| "reference = true".to_owned()));
        fields.extend(is_folded.then(|| "folded = true".to_owned()));
        fields
    }
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// A mapping in the list's folder moves with it.
fn as_seen_from(mapping: &Path, list: &Path) -> String {
    let [mapping, list] = [mapping, list].map(|path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
    mapping.strip_prefix(list.with_file_name("")).unwrap_or(&mapping).to_string_lossy().into_owned()
}
