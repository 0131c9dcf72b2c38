//! What differs between two runs of one simulation: the wall clock, the host, paths and source lines.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::Options;
use crate::input::masks::any_byte;
use crate::log::bytes::Bytes;
use crate::log::pattern;

const MONTH: &str = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)";
const CLOCK: &str = r"[0-2]?\d:[0-5]\d:[0-5]\d(?:[.,]\d+)?";

/// Whole lines in which a tool speaks of itself.
static CHATTER: LazyLock<Regex> = LazyLock::new(|| {
    let starts = [
        r"(?:VCD|FST|LXT2?) (?:info|warning):",
        r"(?:- )?\S+:\d+: (?:Verilog \$finish|\$finish called at)",
        r"- (?:Verilator:|V e r i l a t i o n|S i m u l a t i o n)",
        r"(?:CPU [Tt]ime: .*seconds|(?:Start|End) time: \d+:\d\d:|Elapsed time was [\d.]+ seconds)",
        r"(?:Command(?: line)? *: *(?:\S*/)?(?:simv|vcs |xsim)|vsim +-|Loading [\w/.]+\.\w+(?:\(\w+\))?$)",
        r"(?:Chronologic VCS|Contains Synopsys|Compiler version|Version \w-20\d\d|TOOL:|=[NWF]:\[UsageMeter)",
        r"(?:// +(?:Questa|ModelSim|Version|Copyright)|(?:SW|IP|SharedData) Build )",
        r"(?:Running On|Host memory|Swap memory|Process ID|Start of session at|Current directory|Log file|Journal file) *:",
        r"(?:INFO: \[Common 17-206\]|run: Time \(s\)|(?:real|user|sys)\s+\d+m\d)",
    ];
    pattern(&format!(r"^\s*(?:{})", starts.join("|")))
});

/// Each has `host`, or a byte that `has_mark` looks for. What stands in a group is kept.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        // An address such as 00:11:22:33:44:55 holds something like a time.
        r"(\b(?:[[:xdigit:]]+:){3,}[[:xdigit:]]+)".to_owned(),
        format!(
            r"\b(?:[MTWFS][a-z]{{2}},? +)?{MONTH} +\d\d?(?:, ?20\d\d)?(?: at)? +{CLOCK}(?: [A-Z]{{3,4}})?(?: 20\d\d)?"
        ),
        format!(r"\b20\d\d[-/][01]\d[-/][0-3]\d(?:[T _]{CLOCK}Z?)?|\b{CLOCK}(?: on {MONTH} +\d\d?, ?20\d\d)?"),
        r#"(?:[\w.+~-]*/)*([\w-]+\.(?:svh?|vh?|vhdl?|py|cc|cpp))\b(?::\d+|\(\d+\)|", \d+|"?, line \d+)?"#.to_owned(),
        r"(?:[\w.+~-]*/)+([\w.-]*\w\.[a-z]\w*)\b".to_owned(),
        r"\B/(?:home|tmp|proj|projects?|scratch|work|nfs|net|mnt|users?|var|opt|tools)(?:/[\w.+~-]+)+".to_owned(),
        r"(?i:(?:cpu|wall|real)[ _-]?(?:clock)?[ _]?time[ :=]+[\d.]+ ?(?:s|sec|seconds)\b)".to_owned(),
        r"\b(?:on host:? |[Hh]ostname[ :=]+)[a-zA-Z][\w.-]*".to_owned(),
    ];
    pattern(&kinds.join("|"))
});

static TIMES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b\d+(?:\.\d+)? ?(?:[munpf]s|cycles?)\b|\b(?:(?:at )?time|cycle)[ :=]+\d+(?:\.\d+)?(?: ?[munpf]s)?\b")
});

thread_local! {
    /// Threads that share a regex queue for its scratch space, and a new copy has to learn its automaton again.
    static OWN: [Regex; 2] = [CHATTER.clone(), NOISE.clone()];
}

/// For one span.
pub struct Masks<'a> {
    options: &'a Options,
    more: Vec<Regex>,
    /// One search of the span spares one of each text in it.
    may_name_host: bool,
}

impl<'a> Masks<'a> {
    pub fn new(options: &'a Options, span: &[u8]) -> Masks<'a> {
        let times = options.ignore_time.then(|| TIMES.clone());
        let more = options.masks.iter().cloned().chain(times).collect();
        Masks { options, more, may_name_host: memchr::memmem::find(span, b"host").is_some() }
    }

    /// Whether a line that is no message says nothing about the design.
    pub fn is_chatter(&self, line: &[u8]) -> bool {
        line.is_empty() || (!self.options.keep_noise && OWN.with(|[chatter, _]| chatter.is_match(line)))
    }

    #[inline]
    pub fn keeps_noise(&self) -> bool {
        self.options.keep_noise
    }

    #[inline(always)]
    fn may_be_noisy(&self, text: &[u8]) -> bool {
        !self.keeps_noise() && (has_mark(text) || self.may_name_host && text.has("host"))
    }

    #[inline(always)]
    pub fn apply<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        if self.more.is_empty() && !self.may_be_noisy(text) { text.into() } else { self.masked(text) }
    }

    fn masked<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        let mut text = Cow::Borrowed(text);
        for mask in &self.more {
            if let Cow::Owned(masked) = mask.replace_all(&text, &b"\0"[..]) {
                text = masked.into();
            }
        }
        if !self.may_be_noisy(&text) {
            return text;
        }
        let kept =
            |found: &Captures| found.iter().skip(1).flatten().next().map_or(vec![0], |kept| kept.as_bytes().to_vec());
        let masked = OWN.with(|[_, noise]| noise.is_match(&text).then(|| noise.replace_all(&text, kept).into_owned()));
        masked.map_or(text, Cow::Owned)
    }
}

/// Whether `text` has one of `-./:`.
#[inline(always)]
fn has_mark(text: &[u8]) -> bool {
    any_byte(text, |byte| (byte.wrapping_sub(b'-') < 3) | (byte == b':'))
}

/// A sidecar's fields that describe the job, or that the comparison reads apart from the rest.
#[inline]
pub fn is_left_out(field: &[u8]) -> bool {
    matches!(field, b"run" | b"ts" | b"comp" | b"id" | b"verbosity")
}

#[inline]
pub fn is_noisy_field(field: &[u8]) -> bool {
    matches!(field, b"file" | b"hostname" | b"pid" | b"rtl_hash" | b"tool_version" | b"cpu_time")
        || field.starts("wall")
}
