//! String operations on short byte slices. None builds a searcher, which would cost more than the search.

use crate::base::time::Stamp;

pub trait ByteParsing {
    fn after(&self, prefix: &str) -> Option<&[u8]>;
    fn starts(&self, prefix: &str) -> bool;
    fn starts_any(&self, prefixes: &[&str]) -> bool;
    /// The text before and after the first `separator`.
    fn cut(&self, separator: &str) -> Option<(&[u8], &[u8])>;
    fn cut_last(&self, separator: &str) -> Option<(&[u8], &[u8])>;
    /// The text before `separator`, or all of it if `separator` is missing.
    fn until(&self, separator: &str) -> &[u8];
    /// The text after `separator`, or nothing if `separator` is missing.
    fn past(&self, separator: &str) -> &[u8];
    fn has(&self, part: &str) -> bool;
    fn has_any(&self, parts: &[&str]) -> bool;
    /// Whether this is one of the space-separated words in `list`, ignoring case.
    fn is_among(&self, list: &str) -> bool;
    /// The first word, and the rest without its leading blanks.
    fn word(&self) -> (&[u8], &[u8]);
    /// The number at the start, after any blanks.
    fn count(&self) -> Option<u64>;
    /// The time at the start, after any blanks, and the rest.
    fn time(&self) -> Option<(&[u8], &[u8])>;
    /// The time that follows `label`, or nothing.
    fn time_past(&self, label: &str) -> &[u8];
}

impl ByteParsing for [u8] {
    fn is_among(&self, list: &str) -> bool {
        let is_same = |known: &[u8]| known.len() == self.len() && known.eq_ignore_ascii_case(self);
        !self.is_empty() && list.as_bytes().split(|&byte| byte == b' ').any(is_same)
    }

    #[inline]
    fn after(&self, prefix: &str) -> Option<&[u8]> {
        self.strip_prefix(prefix.as_bytes())
    }

    #[inline]
    fn starts(&self, prefix: &str) -> bool {
        self.starts_with(prefix.as_bytes())
    }

    #[inline]
    fn starts_any(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.first() == prefix.as_bytes().first() && self.starts(prefix))
    }

    #[inline]
    fn cut(&self, separator: &str) -> Option<(&[u8], &[u8])> {
        // Blanks are everywhere, so look for the first byte that is not one.
        let lead = separator.bytes().position(|byte| byte != b' ').unwrap_or(0);
        let mut starts = memchr::memchr_iter(separator.as_bytes()[lead], self).filter_map(|at| at.checked_sub(lead));
        starts.find_map(|at| Some((&self[..at], self[at..].after(separator)?)))
    }

    fn cut_last(&self, separator: &str) -> Option<(&[u8], &[u8])> {
        (0..self.len()).rev().find_map(|at| Some((&self[..at], self[at..].after(separator)?)))
    }

    #[inline]
    fn until(&self, separator: &str) -> &[u8] {
        self.cut(separator).map_or(self, |parts| parts.0)
    }

    #[inline]
    fn past(&self, separator: &str) -> &[u8] {
        self.cut(separator).unwrap_or_default().1
    }

    #[inline]
    fn has(&self, part: &str) -> bool {
        self.cut(part).is_some()
    }

    #[inline]
    fn has_any(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.has(part))
    }

    #[inline]
    fn word(&self) -> (&[u8], &[u8]) {
        let text = self.trim_ascii_start();
        let (word, rest) = text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()));
        (word, rest.trim_ascii_start())
    }

    fn count(&self) -> Option<u64> {
        let digits = self.trim_ascii_start().iter().take_while(|byte| byte.is_ascii_digit());
        digits.fold(None, |sum, digit| Some(sum.unwrap_or(0).saturating_mul(10).saturating_add((digit - b'0').into())))
    }

    #[inline]
    fn time(&self) -> Option<(&[u8], &[u8])> {
        let text = self.trim_ascii_start();
        Some(text.split_at(Stamp::parse_prefix(text)?.1))
    }

    fn time_past(&self, label: &str) -> &[u8] {
        self.past(label).time().unwrap_or_default().0
    }
}
