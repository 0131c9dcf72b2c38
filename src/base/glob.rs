//! Names with wildcards.

use std::collections::HashSet;
use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

/// A name in which `*` stands for any text and `?` for one character. Brackets are literal: components have indices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glob {
    text: String,
    /// What stands before the first `*`, between them, and after the last.
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Piece {
    bytes: Vec<u8>,
    is_literal: bool,
}

fn continues_character(byte: &u8) -> bool {
    byte & 0xc0 == 0x80
}

impl Piece {
    /// What is left of `name`, if it starts with this piece.
    #[inline]
    fn strip<'a>(&self, name: &'a [u8]) -> Option<&'a [u8]> {
        self.bytes.iter().try_fold(name, |name, &wanted| match name.split_first()? {
            (first, rest) if wanted == b'?' && !continues_character(first) => {
                Some(&rest[rest.iter().take_while(|byte| continues_character(byte)).count()..])
            }
            (&first, rest) => (first == wanted).then_some(rest),
        })
    }

    /// What is left of `name` after each place where this piece stands.
    #[inline]
    fn rests<'a>(&self, name: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let first = self.bytes.first().copied().filter(|&first| first != b'?');
        let starts = (0..=name.len()).filter(move |&at| first.is_none() || name.get(at).copied() == first);
        starts.filter_map(move |at| self.strip(&name[at..]))
    }

    #[inline]
    fn ends(&self, name: &[u8]) -> bool {
        if self.is_literal { name.ends_with(&self.bytes) } else { self.rests(name).any(<[u8]>::is_empty) }
    }
}

impl Glob {
    pub fn new(text: &str) -> Glob {
        let piece = |piece: &str| Piece { bytes: piece.into(), is_literal: !piece.contains('?') };
        Glob { text: text.to_owned(), pieces: text.split('*').map(piece).collect() }
    }

    #[inline]
    pub fn matches(&self, name: &[u8]) -> bool {
        match &self.pieces[..] {
            [only] if only.is_literal => name == only.bytes,
            [first, between @ .., last] => {
                let skip = |rest| between.iter().try_fold(rest, |rest, piece| piece.rests(rest).next());
                first.strip(name).and_then(skip).is_some_and(|rest| last.ends(rest))
            }
            pieces => pieces.iter().all(|only| only.strip(name).is_some_and(<[u8]>::is_empty)),
        }
    }

    /// A sequencer's name also stands for the sequences that run on it.
    #[inline]
    pub fn matches_comp(&self, comp: &[u8]) -> bool {
        let sequencer = || comp.contains(&b'@').then(|| comp.windows(2).position(|pair| pair == b"@@")).flatten();
        self.matches(comp) || sequencer().is_some_and(|end| self.matches(&comp[..end]))
    }
}

impl FromStr for Glob {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Glob, Infallible> {
        Ok(Glob::new(text))
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// Globs for signal names. Each matches a whole dotted path or its last parts, in any letter case.
#[derive(Clone, Debug, Default)]
pub struct SignalGlobs {
    /// Those without wildcards, of which an ignore file may have thousands.
    names: HashSet<String>,
    globs: Vec<Glob>,
}

impl SignalGlobs {
    pub fn add(&mut self, text: &str) {
        let text = text.to_ascii_lowercase();
        if !has_wildcard(&text) {
            self.names.insert(text);
            return;
        }
        if !text.starts_with('*') {
            self.globs.push(Glob::new(&format!("*.{text}")));
        }
        self.globs.push(Glob::new(&text));
    }

    pub fn matches(&self, path: &str) -> bool {
        let path = path.to_ascii_lowercase();
        let mut endings = std::iter::successors(Some(&*path), |path| Some(path.split_once('.')?.1));
        self.globs.iter().any(|glob| glob.matches(path.as_bytes()))
            || !self.names.is_empty() && endings.any(|ending| self.names.contains(ending))
    }
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?'])
}
