//! Panes draw in Unicode, and the finished frame is translated for terminals that cannot show it.

use ratatui::buffer::Buffer;

use crate::base::text::printable;

/// Each glyph that the panes use, above its ASCII replacement.
const GLYPHS: &str = "Δ┬┴─━│┃┌┐└┘├·…▶▸▾▁▂▃▄▅▆▇█▌▔╱╲╳═▒≠→▼✗◆░▀┊┤»✓←●";
const PLAIN: &str = r"d++-=||++++|.~>+-_.:-=+##+-/\|=%!>v!*:':|>*<o";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Charset {
    #[default]
    Unicode,
    Ascii,
}

impl Charset {
    pub fn of_locale() -> Charset {
        let settings = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(|name| std::env::var(name).ok());
        let locale = settings.into_iter().find(|value| !value.is_empty()).unwrap_or_default();
        if locale.to_lowercase().replace('-', "").contains("utf8") { Charset::Unicode } else { Charset::Ascii }
    }

    pub fn apply(self, frame: &mut Buffer) {
        // The rule editor draws its own text, so control codes are caught here as well as in the line writer.
        let must_replace = |symbol: &str| printable(symbol) != symbol || self == Charset::Ascii && !symbol.is_ascii();
        for cell in frame.content.iter_mut().filter(|cell| must_replace(cell.symbol())) {
            let replacement = GLYPHS.chars().zip(PLAIN.chars()).find(|(glyph, _)| cell.symbol().starts_with(*glyph));
            cell.set_char(replacement.map_or('?', |(_, plain)| plain));
        }
    }
}
