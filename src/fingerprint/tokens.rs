//! Splits a message into words, values and punctuation. A value is whatever another seed would print differently.

use super::number::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenClass {
    Word,
    Value,
    Punctuation,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: TokenClass,
    pub text: &'a str,
    /// Where it starts in the message.
    pub at: usize,
    pub line: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }

    pub fn is_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| word.eq_ignore_ascii_case(self.text))
    }

    pub fn has_part(&self, words: &[&str]) -> bool {
        self.class == TokenClass::Word && has_part(self.text, words)
    }
}

/// Whether one of the parts of a name such as `exp_data` or `expData` is among `words`.
pub fn has_part(name: &str, words: &[&str]) -> bool {
    parts(name).any(|part| words.iter().any(|word| word.eq_ignore_ascii_case(part)))
}

pub fn parts(mut name: &str) -> impl Iterator<Item = &str> {
    let splits = |pair: &[u8]| {
        !pair[1].is_ascii_alphabetic() && pair[1].is_ascii()
            || pair[1].is_ascii_uppercase() && pair[0].is_ascii_lowercase()
    };
    std::iter::from_fn(move || {
        let rest = name.trim_start_matches(|c: char| !c.is_alphabetic());
        let (part, after) = rest.split_at(rest.as_bytes().windows(2).position(splits).map_or(rest.len(), |at| at + 1));
        name = after;
        (!part.is_empty()).then_some(part)
    })
}

/// Words and acronyms that happen to be spelt in hex digits.
const HEX_WORDS: [&str; 14] =
    ["add", "bad", "be", "dead", "ace", "ecc", "fec", "adc", "dac", "dec", "cdc", "feed", "face", "dfe"];
/// The value after one of these words is a name or a code, which distinguishes bugs.
pub const CODE_NOUNS: [&str; 7] = ["lane", "state", "code", "cause", "resp", "response", "type"];
const BEFORE_VALUES: [&str; 15] = [
    "at", "got", "exp", "expected", "actual", "act", "want", "wanted", "saw", "addr", "address", "data", "vs", "tag",
    "id",
];
/// This many tokens identify any message, and a memory dump is far longer.
const MOST_TOKENS: usize = 2048;

pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::with_capacity(32);
    let (mut at, mut line) = (0, 0);
    while let Some(first) = text[at..].chars().next().filter(|_| tokens.len() < MOST_TOKENS) {
        let rest = &text[at..];
        if first.is_whitespace() {
            (at, line) = (at + first.len_utf8(), line + usize::from(first == '\n'));
            continue;
        }
        let follows_word = tokens.last().is_some_and(|last| last.end() == at && last.class != TokenClass::Punctuation);
        let (class, length) = match literal_length(rest, follows_word) {
            Some(length) => (TokenClass::Value, length),
            None if rest.starts_with("s/b ") => (TokenClass::Word, 3),
            None if first.is_alphanumeric() || first == '_' => {
                let length = word_length(rest);
                (if is_value(&rest[..length], &tokens) { TokenClass::Value } else { TokenClass::Word }, length)
            }
            None => (TokenClass::Punctuation, first.len_utf8()),
        };
        tokens.push(Token { class, text: &rest[..length], at, line });
        at += length;
    }
    // `FF` is known to be a value only from the next item in its list, and `be` in `be vs a5` only from the `vs`.
    for at in (1..tokens.len()).rev() {
        let (word, next) = (tokens[at - 1], tokens[at]);
        let starts_list = next.class == TokenClass::Value && next.text.len() == 2;
        if word.text.len() == 2 && is_hex(word.text) && (starts_list || next.is_any(&["vs", "!"])) {
            tokens[at - 1].class = TokenClass::Value;
        }
    }
    tokens
}

fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
}

/// The length of a value that has punctuation inside: `32'h1f`, `x"A5"`, `-12`, `1.5e3`.
fn literal_length(text: &str, follows_word: bool) -> Option<usize> {
    let digits = |from: usize| text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let bytes = text.as_bytes();
    let sign = usize::from(bytes[0] == b'-' && !follows_word);
    let whole = sign + digits(sign);
    let length = match (bytes.get(whole), bytes) {
        (Some(b'\''), _) if !follows_word => whole + 1 + word_length(&text[whole + 1..]),
        (_, [b'x' | b'X' | b'b' | b'B', b'"', ..]) => 3 + word_length(&text[2..]),
        (Some(b'.'), _) if whole > sign && digits(whole + 1) > 0 => {
            return Some(whole + 1 + word_length(&text[whole + 1..]));
        }
        _ if sign == 1 && whole > 1 => return Some(1 + word_length(&text[1..])),
        _ => return None,
    };
    text.get(..length).filter(|literal| Number::has_radix(literal)).map(str::len)
}

fn is_hex(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_value(word: &str, before: &[Token]) -> bool {
    let is_digit = |byte: u8| byte.is_ascii_hexdigit() || b"xXzZU_".contains(&byte);
    let (first, has_digit) = (word.as_bytes()[0], word.bytes().any(|byte| byte.is_ascii_digit()));
    if first.is_ascii_digit() {
        return true;
    }
    if first == b'_' || !word.bytes().all(is_digit) {
        // Some benches print a hex value as `h1f`.
        return word.strip_prefix('h').is_some_and(|digits| has_digit && is_hex(digits));
    }
    let expects_value = match before {
        [.., key, mark] if mark.is_any(&["=", ":"]) => {
            !key.has_part(&CODE_NOUNS) && (mark.text == "=" || key.has_part(&BEFORE_VALUES))
        }
        [.., value, mark] if mark.is_any(&[",", "/"]) => {
            value.class == TokenClass::Value && (value.text.len() == word.len() || word == "x")
        }
        [.., last] => {
            last.is_any(&BEFORE_VALUES) && word.len() != 3
                || last.class == TokenClass::Value && last.text.len() == word.len()
        }
        [] => false,
    };
    let is_all_unknown = word.bytes().all(|byte| b"xXzZU".contains(&byte));
    match word.len() {
        _ if expects_value => true,
        // `x12` names a register, and a lone `X` is a word.
        ..=3 if !is_hex(word) => is_all_unknown && word.len() > 1,
        5.. => !word.contains('_') || has_digit || is_all_unknown,
        _ if has_digit || is_all_unknown => word.len() > 2 || first.is_ascii_lowercase(),
        // Verilog prints hex in lower case, so a short word in capitals is a name.
        _ => is_hex(word) && !word.bytes().any(|byte| byte.is_ascii_uppercase()) && !HEX_WORDS.contains(&word),
    }
}
