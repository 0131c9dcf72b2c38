//! What the words of a file list or a command mean, to dvlens and to the simulators.
//!
//! Few options are listed here. After any other, a word counts as a source only if it is a Verilog file.

use std::path::Path;

use super::words::Word;

/// What an option sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::rtl) enum Meaning {
    /// A word that follows no option.
    Source,
    /// A word after an option that is not known, so it may be a source or that option's value.
    SourceOrValue,
    Library,
    FileList,
    /// A list whose paths are relative to its own folder.
    RelativeFileList,
    /// Icarus's `-c`, which takes no value in other simulators.
    CommandFile,
    IncludeFolder,
    LibraryFolder,
    LibraryEnding,
    Define,
    Undefine,
    Param,
    Top,
    Dut,
    Timescale,
    /// An option that adds the simulator's own UVM library.
    Uvm,
    /// An option that says nothing about the design.
    Other,
}

#[derive(Debug)]
pub(in crate::rtl) struct Entry {
    pub meaning: Meaning,
    pub value: String,
    pub offset: usize,
}

/// Options that take a value. Xcelium takes the long ones in either case.
const SPELLINGS: [(Meaning, &str); 14] = [
    (Meaning::Source, "--rtl -FI"),
    (Meaning::Library, "-v"),
    (Meaning::FileList, "-f -file --file-list"),
    (Meaning::RelativeFileList, "-F"),
    (Meaning::IncludeFolder, "-I -incdir +incdir+ --include"),
    (Meaning::LibraryFolder, "-y +libdir+ +libdir-nocase+"),
    (Meaning::LibraryEnding, "-Y -libext +libext+"),
    (Meaning::Define, "-D -define -defineall +define+ --define"),
    (Meaning::Undefine, "-U --undefine"),
    (Meaning::Param, "--param -defparam -gv -gpg -pvalue+ +parameter+ +defparam+"),
    (Meaning::Top, "--module -top --top -top-module --top-module +nctop+ +xmtop+"),
    (Meaning::Dut, "--dut"),
    (
        Meaning::Timescale,
        "-timescale --timescale --timescale-override -override_timescale +timescale+ +nctimescale+ +xmtimescale+",
    ),
    // Their values may look like an option or a Verilog file.
    (
        Meaning::Other,
        "-o -CFLAGS -LDFLAGS -MAKEFLAGS -makelib -libmap -vlog_ext -sysv_ext -default_ext -Epretty -logfile -log \
         --prefix -work -L -Mdir --Mdir",
    ),
];
/// Options of Xcelium that in capitals look like `-Dname`, `-Ifolder` or `-Uname`.
const CAPITAL_OPTIONS: &str = "-INPUT -DPI -DPIHEADER -DISABLE_SEM2009 -DELAY_MODE -IEEE1364 -UPDATE -UNBUFFERED";

const VERILOG_ENDINGS: &str = "v sv vh svh vp svp svi sva vlib svlib vlog verilog vg vo vm vs v95 v2k udp";
const OTHER_LANGUAGES: [(&str, &str); 6] = [
    ("VHDL", "vhd vhdl vho vhdp"),
    ("C or C++", "c cc cpp cxx hpp"),
    ("compiled code", "o a so dll"),
    ("a script", "tcl do py sh"),
    ("an analog model", "va vams scs sp spi"),
    ("a simulator's configuration", "vlt tab cfg ccf sdf upf cpf"),
];

fn has_ending(path: &Path, endings: &str) -> bool {
    path.extension().is_some_and(|own| endings.split(' ').any(|ending| own.eq_ignore_ascii_case(ending)))
}

pub(in crate::rtl) fn is_named_like_verilog(path: impl AsRef<Path>) -> bool {
    has_ending(path.as_ref(), VERILOG_ENDINGS)
}

/// Such a file may be Verilog or C.
pub(super) fn is_named_like_header(path: impl AsRef<Path>) -> bool {
    has_ending(path.as_ref(), "h inc def pkg")
}

pub(in crate::rtl) fn is_named_like_list(path: impl AsRef<Path>) -> bool {
    has_ending(path.as_ref(), "f flist")
}

/// What a file is, if its name shows that it is not Verilog.
pub(in crate::rtl) fn other_language(path: impl AsRef<Path>) -> Option<&'static str> {
    OTHER_LANGUAGES.iter().find(|(_, endings)| has_ending(path.as_ref(), endings)).map(|&(language, _)| language)
}

/// The error is the option that lacks its value.
pub(in crate::rtl) fn entries(words: &[Word]) -> Result<Vec<Entry>, &Word> {
    let (mut entries, mut words, mut may_be_value) = (Vec::new(), words.iter().peekable(), false);
    while let Some(word) = words.next() {
        let next = words.peek().map(|next| next.text.as_str());
        let (meaning, values) = match read_option(&word.text, next) {
            None if may_be_value => (Meaning::SourceOrValue, Values::Attached(vec![&word.text])),
            None => (Meaning::Source, Values::Attached(vec![&word.text])),
            Some(option) => option,
        };
        may_be_value = matches!((meaning, &values), (Meaning::Other | Meaning::Uvm, Values::Attached(_)))
            && word.text.starts_with('-');
        let values = match values {
            Values::Attached(values) => values,
            Values::NextWord => vec![words.next().ok_or(word)?.text.as_str()],
        };
        entries.extend(values.into_iter().map(|value| Entry {
            meaning,
            value: normalised(meaning, value),
            offset: word.offset,
        }));
    }
    Ok(entries)
}

enum Values<'a> {
    Attached(Vec<&'a str>),
    NextWord,
}

fn spelled(name: &str) -> Option<Meaning> {
    let is_it = |spelling: &str| spelling == name || name.len() > 3 && spelling.eq_ignore_ascii_case(name);
    SPELLINGS.iter().find(|(_, spellings)| spellings.split_whitespace().any(is_it)).map(|&(meaning, _)| meaning)
}

/// `None` if `word` is no option. An option that is of no use has itself as its value.
fn read_option<'a>(word: &'a str, next: Option<&str>) -> Option<(Meaning, Values<'a>)> {
    if !word.starts_with(['-', '+']) {
        return None;
    }
    let attached = |meaning, value| Some((meaning, Values::Attached(vec![value])));
    let next = next.unwrap_or_default();
    let is_setting = |text: &str| text.split_once('=').is_some_and(|(name, _)| !name.is_empty() && !is_option(name));
    if let Some(plus) = word[1..].find('+')
        && let Some(meaning) = spelled(&word[..plus + 2])
    {
        return Some((meaning, Values::Attached(split_at_pluses(&word[plus + 2..]))));
    }
    if let Some((name, value)) = word.split_once('=')
        && let Some(meaning) = spelled(name)
    {
        return attached(meaning, value);
    }
    let lower = word.to_ascii_lowercase();
    let meaning = match word {
        // These mean different things to different simulators, and their values show which.
        "-s" if is_name(next) => Meaning::Top,
        "-l" if is_named_like_verilog(next) => Meaning::Library,
        "-c" if !next.is_empty() && !is_option(next) && !is_named_like_verilog(next) => Meaning::CommandFile,
        "-P" | "-G" | "-g" if is_setting(next) => Meaning::Param,
        "-ntb_opts" if next.contains("uvm") => return attached(Meaning::Uvm, word),
        _ if lower == "-uvm" || lower == "-uvmhome" => return attached(Meaning::Uvm, word),
        // With no value, it is a switch of another simulator.
        _ if let Some(meaning) = spelled(word) => match meaning {
            Meaning::Other if next.is_empty() => return attached(Meaning::Other, word),
            _ if meaning != Meaning::Other && is_option(next) => return attached(Meaning::Other, word),
            _ => meaning,
        },
        _ if CAPITAL_OPTIONS.split(' ').any(|name| name == word) => {
            return attached(Meaning::Other, word);
        }
        _ => {
            return match word.split_at_checked(2) {
                Some(("-D", name)) => attached(Meaning::Define, name),
                Some(("-U", name)) => attached(Meaning::Undefine, name),
                Some(("-I", folder)) => attached(Meaning::IncludeFolder, folder),
                Some(("-y", folder)) => attached(Meaning::LibraryFolder, folder),
                Some(("-Y", ending)) => attached(Meaning::LibraryEnding, ending),
                Some(("-G" | "-P", setting)) if is_setting(setting) => attached(Meaning::Param, setting),
                // A lower-case name would be an option such as `-gui=verdi`.
                Some(("-g", setting)) if is_setting(setting) && !setting.starts_with(char::is_lowercase) => {
                    attached(Meaning::Param, setting)
                }
                Some(("-c" | "-f", list)) if is_named_like_list(list) && !list.contains('=') && !list.contains('+') => {
                    attached(Meaning::CommandFile, list)
                }
                _ => attached(Meaning::Other, word),
            };
        }
    };
    Some((meaning, Values::NextWord))
}

fn is_option(word: &str) -> bool {
    word.starts_with(['-', '+'])
}

fn is_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A plus between quotes or brackets belongs to its value.
fn split_at_pluses(values: &str) -> Vec<&str> {
    let (mut is_quoted, mut depth) = (false, 0);
    let separates = |c: char| {
        is_quoted ^= c == '"';
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == '+' && !is_quoted && depth <= 0
    };
    values.split(separates).filter(|value| !value.is_empty()).collect()
}

/// Puts a value into the form that [`crate::rtl::CompileJob`] takes.
fn normalised(meaning: Meaning, value: &str) -> String {
    match meaning {
        // As in `work.tb:sv`.
        Meaning::Top => value.split(':').next().and_then(|cell| cell.rsplit('.').next()).unwrap_or(value).to_owned(),
        // As in `/tb/dut/WIDTH=8`, or `tb.WIDTH => 8`.
        Meaning::Param if let Some((name, value)) = value.split_once('=') => {
            let name = name.trim().trim_start_matches('/').replace('/', ".");
            format!("{name}={}", value.trim_start_matches('>').trim())
        }
        Meaning::Timescale => value.replace([' ', '"', '\''], ""),
        _ => value.to_owned(),
    }
}
