//! Globs for the names of messages, components, ports and signals.

use std::collections::HashSet;
use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

/// A pattern in which `*` matches any text and `?` one character. Brackets are literal, because names have indices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glob {
    text: String,
    /// The pattern, split at each `*`.
    segments: Vec<GlobSegment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct GlobSegment {
    bytes: Vec<u8>,
    is_literal: bool,
}

fn continues_character(byte: &u8) -> bool {
    byte & 0xc0 == 0x80
}

impl GlobSegment {
    /// The rest of `name`, if it starts with this segment.
    #[inline]
    fn strip<'a>(&self, name: &'a [u8]) -> Option<&'a [u8]> {
        self.bytes.iter().try_fold(name, |name, &wanted| match name.split_first()? {
            (first, rest) if wanted == b'?' && !continues_character(first) => {
                Some(&rest[rest.iter().take_while(|byte| continues_character(byte)).count()..])
            }
            (&first, rest) => (first == wanted).then_some(rest),
        })
    }

    /// The rest of `name` after each occurrence of this segment.
    #[inline]
    fn after_each_match<'a>(&self, name: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let first = self.bytes.first().copied().filter(|&first| first != b'?');
        let starts = (0..=name.len()).filter(move |&at| first.is_none() || name.get(at).copied() == first);
        starts.filter_map(move |at| self.strip(&name[at..]))
    }

    #[inline]
    fn matches_end(&self, name: &[u8]) -> bool {
        if self.is_literal { name.ends_with(&self.bytes) } else { self.after_each_match(name).any(<[u8]>::is_empty) }
    }
}

impl Glob {
    pub fn new(text: &str) -> Glob {
        let segment = |segment: &str| GlobSegment { bytes: segment.into(), is_literal: !segment.contains('?') };
        Glob { text: text.to_owned(), segments: text.split('*').map(segment).collect() }
    }

    #[inline]
    pub fn matches(&self, name: &[u8]) -> bool {
        match &self.segments[..] {
            [only] if only.is_literal => name == only.bytes,
            [first, between @ .., last] => {
                let skip = |rest| between.iter().try_fold(rest, |rest, segment| segment.after_each_match(rest).next());
                first.strip(name).and_then(skip).is_some_and(|rest| last.matches_end(rest))
            }
            segments => segments.iter().all(|only| only.strip(name).is_some_and(<[u8]>::is_empty)),
        }
    }

    /// Matches a component. A glob for a sequencer also matches `sequencer@@sequence`.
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
    /// The patterns without wildcards. An ignore file may have thousands of them.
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
