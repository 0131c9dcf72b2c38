//! Masks what always differs between two runs of one simulation: the wall clock, the host, paths and source lines.
//!
//! Data can look like any of these, so the form of a text is never enough. Its position or the words around it must
//! show that it describes the job. Anything doubtful is compared.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use self::NoiseKind::{Folder, Host, JobField, SourceLine, ToolLine, WallClock};
use crate::io::byte_masks::any_byte;
use crate::log::bytes::ByteParsing;
use crate::log::sidecar::{JsonFields, JsonValue};
use crate::log::{self, pattern};
use crate::txn::LogDiffOptions;

const MONTH: &str = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)";
const CLOCK: &str = r"[0-2]?\d:[0-5]\d:[0-5]\d(?:[.,]\d+)?";
const SOURCE_ENDINGS: [&str; 9] = [".sv", ".svh", ".v", ".vh", ".vhd", ".vhdl", ".py", ".cc", ".cpp"];
const LONGEST_EXAMPLE: usize = 60;

/// Whole lines in which a tool reports on itself.
static CHATTER: LazyLock<Regex> = LazyLock::new(|| {
    let starts = [
        r"(?:VCD|FST|LXT2?) (?:info|warning):",
        r"(?:- )?\S+:\d+: (?:Verilog \$finish|\$finish called at)",
        r"- (?:Verilator:|V e r i l a t i o n|S i m u l a t i o n)",
        r"(?:CPU [Tt]ime: .*seconds; +Data|(?:Start|End) time: \d+:\d\d:\d\d on |Elapsed time was [\d.]+ seconds)",
        r"(?:Command(?: line)? *: *(?:\S*/)?(?:simv|vcs |xsim)|vsim +-)",
        r"Loading (?:(?:work|std|sv_std|ieee|mtiUvm)\.\w+(?:\(\w+\))?|\w+\.\w+\(fast\)|\S+\.(?:so|dll))$",
        r"(?:Chronologic VCS|Contains Synopsys|Compiler version \w-20|Version \w-20\d\d|TOOL:\s+(?:x|nc|irun)|=[NWF]:\[UsageMeter)",
        r"(?:// +(?:Questa|ModelSim|Version|Copyright)|(?:SW|IP|SharedData) Build )",
        r"(?:Running On|Start of session at|Current directory|Log file|Journal file) *:",
        r"(?:(?:Host|Swap) memory *: \d+ MB$|Process ID *: \d{4,}$)",
        r"(?:INFO: \[Common 17-206\]|run: Time \(s\)|(?:real|user|sys)\s+\d+m\d)",
    ];
    pattern(&format!(r"^\s*(?:{})", starts.join("|")))
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NoiseKind {
    WallClock,
    Host,
    Folder,
    SourceLine,
    ToolLine,
    JobField,
}

impl NoiseKind {
    pub const ALL: [NoiseKind; 6] = [WallClock, Host, Folder, SourceLine, ToolLine, JobField];
}

/// Each pattern contains `host` or a byte that `has_noise_punctuation` finds. Its one group is the text that is kept.
fn noise_patterns() -> [(NoiseKind, String); 13] {
    let spelt = format!(
        r"(?:[MTWFS][a-z]{{2}},? +)?{MONTH} +\d\d?(?:, ?20\d\d)?(?: at)? +{CLOCK}(?: [A-Z]{{3,4}})?(?: 20\d\d)?"
    );
    let numeric = format!(r"20\d\d[-/][01]\d[-/][0-3]\d[T _]{CLOCK}(?:Z|[+-]\d\d:?\d\d)?");
    let dated = format!(r"(?:{spelt}|{numeric}|{CLOCK} on {MONTH} +\d\d?, ?20\d\d)");
    let job = r"(?i:\b(?:simulation|sim|test|job|run|regression|build|compilation))";
    let event = r"(?i:start(?:ed|ing)?|end(?:ed)?|finish(?:ed)?|completed?|submitted|compiled|built|generated)(?: at| on| time)?[ :=]+";
    let (folder, name) = (r"(?:[\w.+~-]*/)", r"[\w.-]*\w");
    let root = r"\B/(?:home|tmp|proj|projects?|scratch|work|nfs|mnt|users|var|opt|tools)/";
    let data = "txt|log|jsonl?|ya?ml|xml|csv|vcd|fst|fsdb|ghw|wlf|so|tcl|ini|sdf|svh?|vhdl?|py|cpp";
    let line = r#"(?::\d+|\(\d+\)|", \d+|"?, line \d+)"#;
    [
        // A logger's prefix, or a line that `date` printed.
        (WallClock, format!(r"^()(?:\[(?:{dated}|{CLOCK})\] |{dated}:? |{spelt}$)")),
        (WallClock, format!(r"^{CLOCK}( +(?:DEBUG|INFO|WARNING|ERROR)\b)")),
        (WallClock, format!(r"((?:^|{job} ){event}){dated}")),
        (WallClock, format!(r"({job} {event}){CLOCK}\b")),
        (WallClock, r"(?i:\b((?:cpu|wall)[ _-]?(?:clock)?[ _]?time)[ :=]+[\d.]+ ?(?:s|sec|seconds)\b)".to_owned()),
        (
            Host,
            format!(
                r"(^[Hh]ostname[ :=]+|(?:(?:^|{job}\b[\w ]* )(?i:run(?:s|ning)?|ran|executed|executing|start(?:s|ed|ing))|{job}(?: \d+)?) on host:? )[a-zA-Z][\w.-]*"
            ),
        ),
        (SourceLine, format!(r"{folder}*([\w-]+\.(?:svh?|vhdl?|py|cpp)){line}")),
        // `req.v:1` may be a valid bit and its value.
        (SourceLine, format!(r"{folder}+([\w-]+\.(?:vh?|cc)){line}")),
        (SourceLine, r"\b([\w-]+\.(?:vh?|cc)):\d+: ".to_owned()),
        (Folder, format!(r"{folder}+({name}\.(?:{data}))\b")),
        // In `tests/add/prog.hex`, the folder says which program ran.
        (Folder, format!(r"\B\.*/{folder}*({name}\.(?:hex|v?mem|bin|elf|dat))\b")),
        (Folder, format!(r"{root}{folder}*({name}\.[a-z]\w*)\b")),
        (Folder, format!(r"{root}(){folder}*[\w.+~-]+")),
    ]
}

/// All the patterns as one regex, and the kind of noise of each group.
static NOISE: LazyLock<(Regex, Vec<NoiseKind>)> = LazyLock::new(|| {
    let (kinds, patterns): (Vec<_>, Vec<_>) = noise_patterns().into_iter().unzip();
    (pattern(&patterns.join("|")), kinds)
});

static TIMES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b\d+(?:\.\d+)? ?(?:[munpf]s|cycles?)\b|\b(?:(?:at )?time|cycle)[ :=]+\d+(?:\.\d+)?(?: ?[munpf]s)?\b")
});

/// The simulation times that `line` names.
pub fn times_in(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    TIMES.find_iter(line).map(|time| time.as_bytes())
}

thread_local! {
    /// Threads that share a regex contend for its scratch space, and a fresh clone must rebuild its lazy automaton.
    static THREAD_REGEXES: [Regex; 2] = [CHATTER.clone(), NOISE.0.clone()];
}

/// For each kind of noise, how often it was masked in a log, and the first example.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Masked([(u64, String); NoiseKind::ALL.len()]);

impl Masked {
    pub fn add(&mut self, later: Masked) {
        for ((count, example), (extra_masks, other)) in self.0.iter_mut().zip(later.0) {
            if *count == 0 {
                *example = other;
            }
            *count += extra_masks;
        }
    }

    /// The kinds that occur, each with its count and example.
    pub fn kinds(&self) -> impl Iterator<Item = (NoiseKind, u64, &str)> {
        let all = NoiseKind::ALL.into_iter().zip(&self.0);
        all.filter(|(_, (count, _))| *count > 0).map(|(kind, (count, example))| (kind, *count, example.as_str()))
    }
}

/// The masks for one span.
pub struct Masks<'a> {
    options: &'a LogDiffOptions,
    extra_masks: Vec<Regex>,
    /// One search of the whole span saves searching each text in it.
    may_name_host: bool,
    masked: RefCell<Masked>,
    /// The address of the last record whose `file` is a source file. This saves parsing it again for its `line`.
    located_record: Cell<usize>,
}

impl<'a> Masks<'a> {
    pub fn new(options: &'a LogDiffOptions, span: &[u8]) -> Masks<'a> {
        let times = options.ignore_time.then(|| TIMES.clone());
        let extra_masks = options.masks.iter().cloned().chain(times).collect();
        let may_name_host = memchr::memmem::find(span, b"ost").is_some();
        Masks { options, extra_masks, may_name_host, masked: RefCell::default(), located_record: Cell::new(0) }
    }

    pub fn into_masked(self) -> Masked {
        self.masked.into_inner()
    }

    /// Together, `parts` are the text that was masked.
    fn count_masked(&self, kind: NoiseKind, parts: &[&[u8]]) {
        let (count, example) = &mut self.masked.borrow_mut().0[kind as usize];
        if *count == 0 {
            *example = log::text(&parts.concat()).trim().chars().take(LONGEST_EXAMPLE).collect();
        }
        *count += 1;
    }

    /// Whether a line is blank or is a tool's report on itself.
    pub fn is_chatter(&self, line: &[u8]) -> bool {
        let is_from_tool = !self.options.keep_noise && THREAD_REGEXES.with(|[chatter, _]| chatter.is_match(line));
        if is_from_tool {
            self.count_masked(ToolLine, &[line]);
        }
        is_from_tool || line.is_empty()
    }

    /// Whether a field of the sidecar record on `line` is left out of the comparison.
    #[inline(always)]
    pub fn hides_field(&self, name: &[u8], value: JsonValue, line: &[u8]) -> bool {
        // These fields either name the job or are compared separately.
        matches!(name, b"run" | b"ts" | b"comp" | b"id" | b"verbosity")
            || may_be_noise(name) && self.is_noisy_field(name, value, line)
            || !self.options.masks.is_empty() && self.is_masked_whole(name, value)
    }

    fn is_noisy_field(&self, name: &[u8], value: JsonValue, line: &[u8]) -> bool {
        let field = |wanted: &[u8]| JsonFields::of(line).find(|(name, _)| *name == wanted).map(|(_, value)| value);
        let is_source = |file: JsonValue| SOURCE_ENDINGS.iter().any(|ending| file.bytes().ends_with(ending.as_bytes()));
        let is_process = || field(b"hostname").is_some() && field(b"pid").and_then(JsonValue::number).is_some();
        let (kind, is_noise) = match name {
            b"file" if is_source(value) => {
                self.located_record.set(line.as_ptr().addr());
                (SourceLine, true)
            }
            b"file" => return false,
            b"line" if self.located_record.get() == line.as_ptr().addr() => (SourceLine, true),
            b"line" => (SourceLine, field(b"file").is_some_and(is_source)),
            // Either field alone may belong to a packet: USB has a PID, and DHCP has a host name.
            b"pid" | b"hostname" => (JobField, is_process()),
            b"rtl_hash" | b"tool_version" => (JobField, true),
            _ => (WallClock, true),
        };
        let is_hidden = is_noise && !self.options.keep_noise;
        if is_hidden && name != b"line" {
            self.count_masked(kind, &[name, b"=", &value.bytes()]);
        }
        is_hidden
    }

    /// Whether a `--mask` covers the field as the report shows it.
    fn is_masked_whole(&self, name: &[u8], value: JsonValue) -> bool {
        let shown = [name, b"=", &value.bytes()].concat();
        self.options.masks.iter().any(|mask| mask.find(&shown).is_some_and(|found| found.len() == shown.len()))
    }

    #[inline(always)]
    fn may_be_noisy(&self, text: &[u8]) -> bool {
        !self.options.keep_noise && (has_noise_punctuation(text) || self.may_name_host && text.has("ost"))
    }

    #[inline(always)]
    pub fn apply<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        if self.extra_masks.is_empty() && !self.may_be_noisy(text) { text.into() } else { self.masked(text) }
    }

    fn masked<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        let mut text = Cow::Borrowed(text);
        for mask in &self.extra_masks {
            if let Cow::Owned(masked) = mask.replace_all(&text, &b"\0"[..]) {
                text = masked.into();
            }
        }
        if !self.may_be_noisy(&text) {
            return text;
        }
        let kept = |found: &Captures| {
            let group = found.iter().skip(1).zip(&NOISE.1).find_map(|(group, &kind)| Some((group?, kind)));
            let Some((kept, kind)) = group else { return found[0].to_vec() };
            self.count_masked(kind, &[&found[0]]);
            kept.as_bytes().to_vec()
        };
        let masked = THREAD_REGEXES
            .with(|[_, noise]| noise.is_match(&text).then(|| noise.replace_all(&text, kept).into_owned()));
        masked.map_or(text, Cow::Owned)
    }
}

/// Whether `text` has one of `-./:`.
#[inline(always)]
fn has_noise_punctuation(text: &[u8]) -> bool {
    any_byte(text, |byte| (byte.wrapping_sub(b'-') < 3) | (byte == b':'))
}

#[inline(always)]
fn may_be_noise(field: &[u8]) -> bool {
    matches!(field, b"file" | b"line" | b"hostname" | b"pid" | b"rtl_hash" | b"tool_version")
        || matches!(field, b"wall_ms" | b"wall_s" | b"wall_time" | b"wall_clock" | b"walltime" | b"wallclock")
}
