//! A message with its values masked, and what several such messages have in common.

use std::borrow::Cow;
use std::ops::Range;

use super::tokens::{CODE_NOUNS, Token, TokenClass, tokens};

const MASK: &str = "*";
const TIME_UNITS: [&str; 5] = ["fs", "ps", "ns", "us", "ms"];

/// A word, a punctuation mark, or a whole list of values.
struct MaskedToken<'a> {
    class: TokenClass,
    masked: Cow<'a, str>,
    span: Range<usize>,
}

fn masked_tokens<'a>(text: &'a str, test: Option<&str>) -> Vec<MaskedToken<'a>> {
    let (tokens, mut pieces) = (tokens(text), Vec::<MaskedToken>::new());
    for (at, token) in tokens.iter().enumerate() {
        let (class, masked) = match token.class {
            TokenClass::Value if is_code(token, &tokens[..at]) => (TokenClass::Word, token.text.into()),
            TokenClass::Value => (TokenClass::Value, MASK.into()),
            // A message that names its test would otherwise split a bug by test.
            TokenClass::Word if test == Some(token.text) => (TokenClass::Value, MASK.into()),
            TokenClass::Word if token.is_any(&TIME_UNITS) && at > 0 && tokens[at - 1].class == TokenClass::Value => {
                (TokenClass::Value, MASK.into())
            }
            TokenClass::Word => (TokenClass::Word, without_numbers(token.text)),
            TokenClass::Punctuation => (TokenClass::Punctuation, token.text.into()),
        };
        let swallowed = match (class, pieces.as_slice()) {
            (TokenClass::Value, [.., last]) if last.class == TokenClass::Value => 1,
            (TokenClass::Value, [.., last, mark])
                if last.class == TokenClass::Value && [",", ";", ":", "-", "."].contains(&&*mark.masked) =>
            {
                2
            }
            (TokenClass::Punctuation, _) if token.text == "/" => folders_before(&pieces, token, text),
            _ => 0,
        };
        let start = pieces.drain(pieces.len() - swallowed..).next().map_or(token.at, |first| first.span.start);
        pieces.push(MaskedToken { class, masked, span: start..token.end() });
    }
    pieces
}

/// How many pieces before this slash are folders of an absolute path, which differ from run to run.
fn folders_before(pieces: &[MaskedToken], slash: &Token, text: &str) -> usize {
    let start = text[..slash.at].rfind([' ', '\t', '"', '\'', '(', '=']).map_or(0, |at| at + 1);
    if text[start..].starts_with('/') {
        pieces.iter().rev().take_while(|piece| piece.span.start >= start).count()
    } else {
        0
    }
}

/// Whether the value is a single digit after a word such as `lane` or `state`.
fn is_code(value: &Token, before: &[Token]) -> bool {
    let noun = before.iter().rev().take(2).find(|token| !token.is_any(&["=", ":", "#", "["]));
    matches!(value.text.as_bytes(), [b'0'..=b'9']) && noun.is_some_and(|noun| noun.is_any(&CODE_NOUNS))
}

/// `x12`, `ch3_status` and `port_2` lose their numbers. States such as `L1` and `D3hot`, and `lane3`, keep them.
pub fn without_numbers(word: &str) -> Cow<'_, str> {
    if !word.contains(|c: char| c.is_ascii_digit()) {
        return word.into();
    }
    let mask_part = |part: &str| {
        let Some(at) = part.find(|c: char| c.is_ascii_digit()) else { return part.to_owned() };
        let (stem, rest) = part.split_at(at);
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_state = stem.len() == 1
            && stem.starts_with(|c: char| c.is_ascii_uppercase())
            && !["R", "X", "Q", "M", "T"].contains(&stem);
        let is_code = CODE_NOUNS.iter().any(|noun| noun.eq_ignore_ascii_case(stem));
        match rest.len() - after.len() {
            1 if is_state || is_code => part.to_owned(),
            _ if rest.bytes().all(|byte| byte.is_ascii_hexdigit()) => format!("{stem}{MASK}"),
            _ => format!("{stem}{MASK}{}", without_numbers(after)),
        }
    };
    word.split('_').map(mask_part).collect::<Vec<_>>().join("_").into()
}

/// The same text for every seed: values and lists of them become `*`, and padding makes no difference.
pub fn masked_words(text: &str, test: Option<&str>) -> String {
    let (mut words, mut last) = (String::with_capacity(text.len()), None::<MaskedToken>);
    for piece in masked_tokens(text, test) {
        let is_spaced = last.is_some_and(|last| match (last.class, piece.class) {
            (TokenClass::Punctuation, TokenClass::Value) => words.ends_with([',', ':', ';']),
            (TokenClass::Value, TokenClass::Punctuation) => false,
            (TokenClass::Word, TokenClass::Value) => true,
            _ => last.span.end < piece.span.start,
        });
        words.extend(is_spaced.then_some(' '));
        words.push_str(&piece.masked);
        last = Some(piece);
    }
    words
}

/// Returns the first message, with `*` wherever another message of the same wording differs. Each message comes with
/// its test's name.
pub fn common_wording(messages: &[(&str, Option<&str>)]) -> String {
    let Some((&(first, test), others)) = messages.split_first() else { return String::new() };
    let own = masked_tokens(first, test);
    let mut varies = vec![false; own.len()];
    for &(text, test) in others {
        let theirs = masked_tokens(text, test);
        if theirs.iter().map(|piece| &piece.masked).eq(own.iter().map(|piece| &piece.masked)) {
            for ((varies, ours), theirs) in varies.iter_mut().zip(&own).zip(theirs) {
                *varies |= first[ours.span.clone()] != text[theirs.span];
            }
        }
    }
    let (mut common, mut copied) = (String::new(), 0);
    for (piece, _) in own.iter().zip(varies).filter(|(_, varies)| *varies) {
        common.extend([&first[copied..piece.span.start], &piece.masked]);
        copied = piece.span.end;
    }
    common.push_str(&first[copied..]);
    common.split_whitespace().collect::<Vec<_>>().join(" ")
}
