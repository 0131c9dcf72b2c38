//! Key presses and their names.
//!
//! crokey names the modifiers and the special keys. A character is kept from it, because it would lose the case of `J`
//! and refuse `é`.

use std::fmt;
use std::str::FromStr;

use crokey::KeyCombination;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(KeyCode, KeyModifiers);

impl From<KeyEvent> for Key {
    /// Terminals report shift in several ways, so each key is brought to one form.
    fn from(KeyEvent { code, modifiers, .. }: KeyEvent) -> Key {
        let unshifted = modifiers - KeyModifiers::SHIFT;
        match code {
            KeyCode::BackTab => Key(KeyCode::Tab, modifiers | KeyModifiers::SHIFT),
            KeyCode::Char(c) if modifiers.contains(KeyModifiers::CONTROL) => {
                Key(KeyCode::Char(c.to_ascii_lowercase()), unshifted)
            }
            KeyCode::Char(c) if modifiers != unshifted => Key(KeyCode::Char(c.to_ascii_uppercase()), unshifted),
            _ => Key(code, modifiers),
        }
    }
}

impl From<Key> for KeyEvent {
    fn from(key: Key) -> KeyEvent {
        KeyEvent::new(key.0, key.1)
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Key, String> {
        let (at, last) = text.char_indices().next_back().unwrap_or_default();
        let is_character = text.len() == last.len_utf8() || text[..at].ends_with(['-', '+']);
        let named = if is_character { format!("{}space", &text[..at]) } else { text.to_owned() };
        let parsed = crokey::parse(&named.replace('+', "-")).ok().filter(|key| key.is_ansi_compatible());
        let parsed =
            parsed.ok_or(format!("{text:?} is not a key; keys look like j, J, ctrl-f, alt-x, pagedown or f5"))?;
        let code = if is_character { KeyCode::Char(last) } else { *parsed.codes.first() };
        Ok(KeyEvent::new(code, parsed.modifiers).into())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |code| KeyCombination::one_key(code, self.1).to_string().to_lowercase();
        match self.0 {
            KeyCode::Char(c) if c != ' ' => write!(f, "{}{c}", name(KeyCode::Char(' ')).trim_end_matches("space")),
            code => f.write_str(&name(code)),
        }
    }
}
