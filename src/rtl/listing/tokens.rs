//! Cuts one line of SystemVerilog or Python into tokens, well enough to colour it and to find its names.

use std::ops::Range;

use crate::base::identifier::is_keyword;

const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Verilog,
    Python,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// Also a system task, such as `$display`.
    Keyword,
    Name,
    /// A number or a string.
    Literal,
    Comment,
    /// A macro or a compiler directive, with its backtick.
    Macro,
    Symbol,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    /// In bytes of the line.
    pub span: Range<usize>,
}

/// What ends the comment or the string that is still open at the end of a line.
pub(super) type Unclosed = Option<&'static str>;

/// `unclosed` comes from the line before, and is left as the next line needs it.
pub(super) fn tokens_of(line: &str, language: Language, unclosed: &mut Unclosed) -> Vec<Token> {
    let (mut tokens, mut start) = (Vec::new(), 0);
    while start < line.len() {
        let rest = &line[start..];
        if rest.starts_with(' ') {
            start += 1;
            continue;
        }
        let (kind, length) = match *unclosed {
            Some(closer) => until_closed(rest, 0, closer, unclosed),
            None => first_token(rest, language, unclosed),
        };
        tokens.push(Token { kind, span: start..start + length });
        start += length;
    }
    tokens
}

fn until_closed(text: &str, opener: usize, closer: &'static str, unclosed: &mut Unclosed) -> (TokenKind, usize) {
    let end = text[opener..].find(closer).map(|at| opener + at + closer.len());
    *unclosed = end.is_none().then_some(closer);
    (if closer == "*/" { TokenKind::Comment } else { TokenKind::Literal }, end.unwrap_or(text.len()))
}

fn first_token(text: &str, language: Language, unclosed: &mut Unclosed) -> (TokenKind, usize) {
    use Language::{Python, Verilog};
    let bytes = text.as_bytes();
    let run = |from: usize, goes_on: fn(u8) -> bool| from + bytes[from..].iter().take_while(|&&it| goes_on(it)).count();
    let word = |from| run(from, |byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$');
    match (language, bytes) {
        (Verilog, [b'/', b'/', ..]) | (Python, [b'#', ..]) => (TokenKind::Comment, text.len()),
        (Verilog, [b'/', b'*', ..]) => until_closed(text, 2, "*/", unclosed),
        (_, [b'"', b'"', b'"', ..]) => until_closed(text, 3, "\"\"\"", unclosed),
        (Python, [b'\'', b'\'', b'\'', ..]) => until_closed(text, 3, "'''", unclosed),
        (_, [b'"', ..]) | (Python, [b'\'', ..]) => (TokenKind::Literal, quoted_length(bytes)),
        (Verilog, [b'\'', b'0' | b'1' | b'x' | b'X' | b'z' | b'Z', ..]) => (TokenKind::Literal, 2),
        (Verilog, [b'\'', base, ..]) if b"sbodh".contains(&base.to_ascii_lowercase()) => {
            // The digits may stand apart from the base, as in `8'h ff`.
            let base_end = if base.eq_ignore_ascii_case(&b's') { word(1).min(3) } else { 2 };
            let digits = run(base_end, |byte| byte == b' ');
            (TokenKind::Literal, run(digits, |byte| byte.is_ascii_hexdigit() || b"xXzZ_?".contains(&byte)))
        }
        (Verilog, [b'`', ..]) => (TokenKind::Macro, word(1)),
        (Verilog, [b'$', ..]) => (TokenKind::Keyword, word(1)),
        (Verilog, [b'\\', next, ..]) if *next != b' ' => (TokenKind::Name, run(1, |byte| byte != b' ')),
        (Verilog, [b':', b':', ..]) => (TokenKind::Symbol, 2),
        (_, [b'0'..=b'9', ..]) => (TokenKind::Literal, run(1, |it| it.is_ascii_alphanumeric() || b"_.".contains(&it))),
        (_, [first, ..]) if first.is_ascii_alphabetic() || *first == b'_' => {
            let name = &text[..word(1)];
            let is_reserved = match language {
                Verilog => is_keyword(name),
                Python => PYTHON_KEYWORDS.split(' ').any(|keyword| keyword == name),
            };
            (if is_reserved { TokenKind::Keyword } else { TokenKind::Name }, name.len())
        }
        _ => (TokenKind::Symbol, text.ceil_char_boundary(1)),
    }
}

/// A string that is not closed ends with its line.
fn quoted_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while at < bytes.len() && bytes[at] != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    (at + 1).min(bytes.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tokens_of_any_text_are_in_order_and_leave_out_only_blanks() {
        let pieces = ["/*", "*/", "//", "\"", "\"\"\"", "'", "'s", "'h", "\\", "`", "$", " ", "é", "a", "1", ":", "#"];
        let mut random = fastrand::Rng::with_seed(17);
        for language in [Language::Verilog, Language::Python] {
            let mut unclosed = None;
            for _ in 0..5000 {
                let line: String = (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
                let mut end = 0;
                for token in tokens_of(&line, language, &mut unclosed) {
                    assert!(line[end..token.span.start].trim().is_empty() && !line[token.span.clone()].is_empty());
                    end = token.span.end;
                }
                assert!(line[end..].trim().is_empty(), "{line}");
            }
        }
    }

    #[test]
    fn the_digits_of_a_number_and_the_words_of_a_comment_are_not_names() {
        let line = "a = 8'h ff + 'sd1 + 4'b1?x0 + 10ns /* b */ + \\c[0] + \"d\"; // e";
        let names = tokens_of(line, Language::Verilog, &mut None).into_iter().filter(|it| it.kind == TokenKind::Name);
        assert_eq!(names.map(|token| &line[token.span]).collect::<Vec<_>>(), ["a", "\\c[0]"]);
    }
}
