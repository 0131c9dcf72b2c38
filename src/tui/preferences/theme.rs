//! The style of each role. Views name roles, never colours.

use std::collections::BTreeMap;
use std::ops::Index;
use std::path::Path;

use include_dir::include_dir;
use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::presets::Presets;

static THEMES: Presets =
    Presets { folder: "themes", built_in: include_dir!("$CARGO_MANIFEST_DIR/themes"), root: "mono" };

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Text,
    Header,
    Rule,
    Title,
    Focus,
    Faint,
    Key,
    Selected,
    SelectedElsewhere,
    Match,
    Warning,
    Error,
    Fatal,
    Pass,
    New,
    Component,
    Keyword,
    Literal,
    Comment,
    Value,
    Dead,
    Id,
    Curve,
    Good,
    Bad,
    Differs,
    Unknown,
    Floating,
    WaveRed,
    WaveOrange,
    WaveYellow,
    WaveGreen,
    WaveBlue,
    WaveIndigo,
    WaveViolet,
    Cursor,
    Marker,
    Window,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ThemeFile {
    #[serde(rename = "inherits")]
    _inherits: IgnoredAny,
    styles: BTreeMap<Role, Spanned<String>>,
}

pub struct Theme([Style; Role::Window as usize + 1]);

impl Default for Theme {
    fn default() -> Theme {
        Theme([Style::new(); _])
    }
}

impl Theme {
    pub fn load(name: &str, config_folder: Option<&Path>) -> anyhow::Result<Theme> {
        let mut theme = Theme::default();
        for file in THEMES.files_of(name, config_folder)? {
            for (role, words) in file.parse::<ThemeFile>()?.styles {
                theme.0[role as usize] = style(words.get_ref()).map_err(|problem| file.error(&words, problem))?;
            }
        }
        Ok(theme)
    }
}

impl Index<Role> for Theme {
    type Output = Style;

    fn index(&self, role: Role) -> &Style {
        &self.0[role as usize]
    }
}

fn style(text: &str) -> Result<Style, String> {
    let colour = |word: &str| word.parse::<Color>().map_err(|_| format!("{word:?} is not a colour or an attribute"));
    let (mut style, mut words) =
        (Style::new(), text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty()));
    while let Some(word) = words.next() {
        style = match Modifier::from_name(&word.to_uppercase()) {
            Some(modifier) => style.add_modifier(modifier),
            None if word.eq_ignore_ascii_case("on") => style.bg(colour(words.next().unwrap_or_default())?),
            None => style.fg(colour(word)?),
        };
    }
    Ok(style)
}
