//! Splits a file list into words, or finds the compile commands in a script or a log.

use std::sync::LazyLock;

use regex::Regex;

/// The programs that are given Verilog sources.
const COMPILERS: [&str; 13] = [
    "vcs",
    "vlogan",
    "xrun",
    "irun",
    "ncverilog",
    "xmverilog",
    "xmvlog",
    "ncvlog",
    "vlog",
    "qrun",
    "qverilog",
    "verilator",
    "iverilog",
];
/// The programs that are given only the top module's parameters.
const ELABORATORS: [&str; 2] = ["vopt", "vsim"];

/// A comment, a word in braces or apostrophes, a source with a comment attached, or a word whose quotes may hold blanks.
static LIST_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let comment = r"(?s:/\*.*?\*/)|(?://|#|--[ \t-])[^\r\n]*";
    let word = r#"\{([^{}\r\n]*)\}|'([^'\r\n]*)'|([^\s"]+\.s?vh?)//[^\r\n]*|((?:"[^"\r\n]*"|\S)+)"#;
    Regex::new(&format!("{comment}|{word}")).expect("a valid pattern")
});
/// A word of a shell or of Tcl.
static COMMAND_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\{([^{}\n]*)\}|((?:"(?:\\.|[^"\\\n])*"|'[^'\n]*'|\\[^\r\n]|[^\s;\\])+|;)"#).expect("a valid pattern")
});

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::rtl) struct Word {
    pub text: String,
    /// Where it starts in its file.
    pub offset: usize,
}

impl Word {
    /// Words that a shell has already split.
    pub(in crate::rtl) fn all(words: &[String]) -> Vec<Word> {
        words.iter().map(|text| Word { text: text.clone(), offset: 0 }).collect()
    }

    fn program(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default().trim_end_matches(".exe")
    }

    pub(in crate::rtl) fn is_compiler(&self) -> bool {
        COMPILERS.contains(&self.program())
    }
}

pub(super) fn list_words(text: &str) -> Vec<Word> {
    let tokens = LIST_TOKEN.captures_iter(text).filter_map(|token| token.iter().skip(1).flatten().next());
    let words = tokens.map(|token| {
        let word = token.as_str().trim_end_matches('\\');
        let quoted = word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        Word { text: quoted.unwrap_or(word).replace("\\\"", "\""), offset: token.start() }
    });
    words.filter(|word| !word.text.is_empty()).collect()
}

/// The arguments of all the compile commands that `text` runs or echoes, or `None` if it has none.
pub(in crate::rtl) fn command_words(text: &str) -> Option<Vec<Word>> {
    // Anywhere but in Questa's transcript, a line that starts with `# ` is a comment.
    let is_transcript = text.contains("# Start time: ") || text.contains("# -- Compiling ");
    let (mut arguments, mut has_compiler, mut end) = (Vec::new(), false, 0);
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let start = end;
        end += line.len();
        let prefixes = ["Command: ", "+ ", "$ "].into_iter().chain(is_transcript.then_some("# "));
        let command = prefixes.fold(line.trim_start(), |rest, prefix| rest.strip_prefix(prefix).unwrap_or(rest));
        let start = start + line.len() - command.len();
        let program = Word { text: command.split_whitespace().next().unwrap_or_default().to_owned(), offset: start };
        let is_elaborator = ELABORATORS.contains(&program.program());
        if !program.is_compiler() && !is_elaborator {
            continue;
        }
        while text[start..end].trim_end().ends_with('\\')
            && let Some(continued) = lines.next()
        {
            end += continued.len();
        }
        let mut words = shell_words(&text[start..end], start);
        // Xcelium echoes an option on each line, and indents the contents of its lists further.
        while command.trim_end() == program.text
            && let Some(option) = lines.next_if(|line| is_echoed_argument(line))
        {
            let own = list_words(option).into_iter().filter(|_| !option.starts_with("\t\t"));
            words.extend(own.map(|word| Word { offset: end + word.offset, ..word }));
            end += option.len();
        }
        if is_elaborator {
            words.retain(|word| word.text.starts_with("-g") || word.text.starts_with("-G"));
            arguments.extend(words);
        } else if words.len() > 1 {
            has_compiler = true;
            arguments.extend(arguments_of(words));
        }
    }
    has_compiler.then_some(arguments)
}

/// Xcelium's messages may follow its arguments at once, and are indented like them.
fn is_echoed_argument(line: &str) -> bool {
    let is_sentence = !line.trim().starts_with(['-', '+', '"']) && line.trim().contains(' ');
    line.starts_with("\t\t") || line.starts_with('\t') && !is_sentence
}

/// The words of a command after its program.
pub(in crate::rtl) fn arguments_of(mut command: Vec<Word>) -> Vec<Word> {
    // Only there does `-v` ask for verbose output and name no library.
    if command.first().is_some_and(|program| program.program() == "iverilog") {
        command.retain(|word| word.text != "-v");
    }
    command.split_off(1.min(command.len()))
}

/// The words up to the first pipe, redirection or comment. `offset` is where `command` starts in its file.
fn shell_words(command: &str, offset: usize) -> Vec<Word> {
    let mut words = Vec::new();
    for token in COMMAND_TOKEN.captures_iter(command) {
        let (text, start) = match (token.get(1), token.get(2)) {
            (Some(braced), _) => (braced.as_str().to_owned(), braced.start()),
            (_, Some(word)) if word.as_str().trim_start_matches(['1', '2']).starts_with(['|', '&', '>', ';', '#']) => {
                break;
            }
            (_, Some(word)) => {
                let unquoted = shlex::split(word.as_str()).and_then(|mut parts| parts.pop());
                (unquoted.unwrap_or_else(|| word.as_str().to_owned()), word.start())
            }
            _ => continue,
        };
        words.push(Word { text, offset: offset + start });
    }
    words
}
