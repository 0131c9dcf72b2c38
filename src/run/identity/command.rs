//! Reads a simulator's command line, where its log echoes it.

use std::collections::BTreeSet;

use crate::log;
use crate::log::bytes::ByteParsing;
use crate::run::discover::names::is_among;

/// A plusarg with one of these words in its name only controls what is recorded, or where.
const BOOKKEEPING: &str = "testname verbosity verbose debug dump dumpfile wave waves fsdb vcd vpd trace log logfile cov \
    coverage cm dvlens w2s metrics timeout quit relnotes job date dir acc";
const PROGRAMS: &str = "vsim xrun irun ncverilog simv vvp iverilog verilator ghdl nvc xsim xelab dsim";
/// Questa's options that are followed by a word that could be taken for the top module.
const WITH_VALUE: &str = "-do -l -logfile -wlf -sv_seed -t -L -Lf -lib -work -f -sv_lib -pli -onfinish -testname -msgmode -displaymsgmode -printsimstats";

/// Whether a line runs a simulator, or a program that Verilator built.
pub fn is_command(line: &[u8]) -> bool {
    let program = line.after("+ ").or(line.after("$ ")).unwrap_or(line).word().0;
    let name = program.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let is_verilated = name.len() < program.len() && name.starts("V");
    line.starts("Command: ") || !line.starts("UVM_") && (is_verilated || name.is_among(PROGRAMS))
}

/// `+NAME=VALUE` and `+NAME`, apart from those that name the test or the seed, or that only a compiler reads.
pub fn plusargs(line: &[u8]) -> Option<serde_json::Value> {
    let line = log::borrowed_text(line);
    let arguments = line.split_whitespace().filter_map(|word| word.trim_matches('"').strip_prefix('+'));
    let is_setting = |(name, _): &(&str, &str)| {
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name && *name != "UVM_TESTNAME" && !name.to_ascii_lowercase().contains("seed")
    };
    let settings = arguments.map(|word| word.split_once('=').unwrap_or((word, "true"))).filter(is_setting);
    let mut settings = settings.peekable();
    settings.peek().is_some().then(|| settings.collect())
}

/// The file name of a program, because its folders change each night. A generic name such as `test.hex` keeps its
/// folder.
fn program_name(path: &str) -> String {
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or_default();
    let is_generic = is_among("test main prog program firmware image mem", name.split('.').next().unwrap_or_default());
    parts.next().filter(|_| is_generic).map_or_else(|| name.to_owned(), |folder| format!("{folder}/{name}"))
}

/// Adds the parameters, plusargs and programs of a command to those that are `known`, in a fixed order.
pub fn add_parameters(known: Option<String>, command: &[u8]) -> String {
    let command = log::borrowed_text(command);
    let setting = |word: &str| {
        let override_of = |option| word.strip_prefix(option).filter(|setting: &&str| setting.contains('='));
        if let Some(parameter) = ["-pvalue+", "+define+", "-g", "-G", "-P", "-D"].into_iter().find_map(override_of) {
            let (name, value) = parameter.split_once('=')?;
            return (!name.to_ascii_lowercase().contains("seed") && name != "runner_cfg")
                .then(|| format!("{name}={}", program_name(value)));
        }
        let Some(plusarg) = word.strip_prefix('+') else {
            return word
                .rsplit_once('.')
                .filter(|(_, kind)| is_among("elf hex bin riscv", kind))
                .map(|_| program_name(word));
        };
        let (name, value) = plusarg.split_once('=').unwrap_or((plusarg, ""));
        let is_bookkeeping =
            name.to_ascii_lowercase().contains("seed") || name.split('_').any(|part| is_among(BOOKKEEPING, part));
        (!name.is_empty() && !name.contains('+') && !is_bookkeeping && !is_among("run_id out", name))
            .then(|| format!("{name}={}", program_name(value)))
    };
    let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'', '{', '}']));
    let known = known.iter().flat_map(|known| known.split_whitespace().map(str::to_owned));
    words.filter_map(setting).chain(known).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(" ")
}

/// The top module, or the snapshot that is named after it.
pub fn bench_in(line: &[u8]) -> Option<String> {
    let name = match line.first()? {
        b'v' | b'g' if line.starts_any(&["vsim ", "ghdl -r ", "ghdl --elab-run "]) => {
            return top_in(&log::borrowed_text(line));
        }
        b'L' => line.after("Loading snapshot ")?.word().0.past(".").until(":"),
        b'x' => line.after("xsim {")?.until("}"),
        _ => return None,
    };
    (!name.is_empty()).then(|| log::text(name))
}

fn top_in(command: &str) -> Option<String> {
    let words = shlex::split(command)?;
    let is_name = |word: &str| {
        word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || "_.()".contains(c))
    };
    let is_file =
        |word: &str| word.rsplit_once('.').is_some_and(|(_, kind)| is_among("do log wlf ini tcl ucdb f sdf", kind));
    let [_, top] = words.array_windows().find(|[before, word]| {
        is_name(word) && !is_file(word) && !WITH_VALUE.split(' ').any(|option| option == before)
    })?;
    Some(top.split('(').next()?.rsplit('.').next()?.to_owned())
}
