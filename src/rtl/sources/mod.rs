//! The files, defines and folders of a design, from the command line and from file lists.

mod arguments;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::CompileJob;
use super::options::{DesignOption, DesignOptions, setting_name};
use crate::config::{self, ConfigError};
use crate::io::InputError;

/// File lists that name one another.
pub const MAX_NESTING: usize = 32;
/// Options of simulators that take the next word, which must not be mistaken for a file.
const TAKE_A_WORD: &str = "-timescale --timescale -work -top --top --top-module -s -l -o -L -m -j -makelib -Mdir --Mdir \
                           -CFLAGS -LDFLAGS -MAKEFLAGS --output-groups --prefix --threads -sv_lib";

/// A comment, or a word whose quotes may hold blanks.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?s:/\*.*?\*/)|(?://|#)[^\r\n]*|((?:"[^"\r\n]*"|\S)+)"#).expect("a valid pattern"));
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:(\w+)|\{(\w+)\}|\((\w+)\))").expect("a valid pattern"));

/// Only what describes the design is kept, so a file list cannot make a simulator run or write anything.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    job: CompileJob,
    skipped: Vec<SkippedEntry>,
}

/// An entry of a list or a folder that is not compiled.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct SkippedEntry {
    /// The file or the option.
    pub entry: String,
    /// Why it is left out, as a sentence without its full stop.
    pub reason: String,
}

#[derive(Clone, Copy)]
enum RelativeTo {
    WorkingFolder,
    List,
}

impl Sources {
    pub fn gather(options: &DesignOptions) -> Result<Sources, ConfigError> {
        let mut sources = Sources::default();
        let existing = |path: &PathBuf| {
            let found = path.metadata().and_then(|_| std::path::absolute(path));
            found.map_err(|cause| InputError::Unreadable { path: path.clone(), cause })
        };
        for folder in &options.include_folders {
            sources.search(existing(folder)?);
        }
        for list in &options.file_lists {
            sources.read_list(&existing(list)?, RelativeTo::WorkingFolder, 0)?;
        }
        for file in &options.rtl {
            sources.job.files.push(existing(file)?);
        }
        sources.job.defines.extend(options.defines.iter().cloned());
        sources.job.params.extend(options.params.iter().cloned());
        sources.job.tops.extend(options.module.clone());
        Ok(sources)
    }

    /// What the compiler is told.
    pub fn job(&self) -> CompileJob {
        self.job.clone()
    }

    /// The entries that are left out.
    pub fn skipped(&self) -> &[SkippedEntry] {
        &self.skipped
    }

    /// Defines a macro, given as `NAME` or `NAME=VALUE`, in place of any earlier definition.
    pub(crate) fn define(&mut self, setting: &str) {
        self.undefine(setting_name(setting));
        self.job.defines.push(setting.to_owned());
    }

    /// Returns whether the macro was defined.
    pub(crate) fn undefine(&mut self, name: &str) -> bool {
        self.job.defines.extract_if(.., |own| setting_name(own) == name).count() > 0
    }

    /// Puts `file` in the place of the files that it `replaces`, since the order of packages matters, or else last.
    pub(crate) fn substitute(&mut self, file: PathBuf, replaces: impl Fn(&Path) -> bool) {
        let CompileJob { files, library_files, .. } = &mut self.job;
        let first = files.iter().position(|old| replaces(old));
        files.retain(|old| !replaces(old));
        match library_files.iter_mut().find(|old| first.is_none() && replaces(old)) {
            Some(library) => *library = file,
            None => files.insert(first.unwrap_or(files.len()), file),
        }
    }

    /// Reads a testbench's compile command like a file list. If it names several tops, the first is taken.
    pub(crate) fn of_command(words: &[String]) -> Result<Sources, ConfigError> {
        let mut sources = Sources::default();
        let quoted = |word: &String| if word.contains(' ') { format!("\"{word}\"") } else { word.clone() };
        let text = words.iter().map(quoted).collect::<Vec<_>>().join("\n");
        sources.read_words(&text, Path::new("compile argument"), RelativeTo::WorkingFolder, 0)?;
        let value = |spellings: &str| {
            let given = words.windows(2).find(|pair| spellings.split(' ').any(|spelling| spelling == pair[0]));
            given.map(|pair| pair[1].clone())
        };
        sources.job.tops.extend(value("-s -top --top --top-module"));
        sources.job.timescale = value("-timescale --timescale");
        sources.job.params.extend(words.iter().filter_map(|word| word.strip_prefix("-G")).map(Into::into));
        Ok(sources)
    }

    fn add_source(&mut self, file: PathBuf) {
        let language = match file.extension().and_then(|ending| ending.to_str()) {
            Some("c" | "cc" | "cpp" | "so") => "C",
            Some("vhd" | "vhdl") => "VHDL",
            Some("tcl") => "Tcl",
            _ => return self.job.files.push(file),
        };
        self.skipped.push(SkippedEntry { entry: file.display().to_string(), reason: format!("It is {language}") });
    }

    fn search(&mut self, folder: PathBuf) {
        self.job.library_folders.push(folder.clone());
        self.job.include_folders.push(folder);
    }

    fn read_list(&mut self, list: &Path, relative_to: RelativeTo, depth: usize) -> Result<(), ConfigError> {
        self.read_words(&config::read(list)?, list, relative_to, depth)
    }

    fn read_words(
        &mut self,
        text: &str,
        list: &Path,
        relative_to: RelativeTo,
        depth: usize,
    ) -> Result<(), ConfigError> {
        let mut words = TOKEN.captures_iter(text).filter_map(|token| token.get(1)).filter(|word| word.as_str() != "\\");
        while let Some(word) = words.next() {
            let error = |problem: String| ConfigError::at(list, text, word.start(), problem);
            let find = |written: &str| locate(written, list, relative_to).map_err(error);
            let read = DesignOption::read(word.as_str(), || Some(words.next()?.as_str())).map_err(error)?;
            let Some((option, values)) = read else {
                if TAKE_A_WORD.split(' ').any(|known| known == word.as_str()) {
                    words.next().ok_or_else(|| error(format!("{} needs a value", word.as_str())))?;
                } else if let Some(endings) = word.as_str().strip_prefix("+libext+") {
                    self.job.library_endings.extend(endings.split_terminator('+').map(Into::into));
                }
                continue;
            };
            for value in values {
                match option {
                    DesignOption::FileList | DesignOption::RelativeFileList if depth == MAX_NESTING => {
                        let problem =
                            format!("lists nest deeper than the limit of {MAX_NESTING}; does one name itself?");
                        return Err(error(problem));
                    }
                    DesignOption::FileList => self.read_list(&find(value)?, RelativeTo::WorkingFolder, depth + 1)?,
                    DesignOption::RelativeFileList => self.read_list(&find(value)?, RelativeTo::List, depth + 1)?,
                    DesignOption::Library => self.job.library_files.push(find(value)?),
                    // Simulators ignore a folder that does not exist.
                    DesignOption::Folder if let Ok(folder) = find(value) => self.search(folder),
                    DesignOption::Define => self.job.defines.push(value.to_owned()),
                    DesignOption::Source => self.add_source(find(value)?),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// A relative path that is not where its option says is looked for in the other place, since a list is often written
/// for another working folder.
fn locate(written: &str, list: &Path, relative_to: RelativeTo) -> Result<PathBuf, String> {
    let mut unset = None;
    let expanded = VARIABLE.replace_all(written, |variable: &Captures| {
        let (_, [name]) = variable.extract();
        std::env::var(name).inspect_err(|_| unset = Some(name.to_owned())).unwrap_or_default()
    });
    if let Some(name) = unset {
        return Err(format!("{written} needs the environment variable {name}, which is not set"));
    }
    let path = PathBuf::from(expanded.replace('"', "").replace('\\', "/"));
    let mut places = [path.clone(), list.with_file_name("").join(&path)];
    if let RelativeTo::List = relative_to {
        places.reverse();
    }
    let found = places.iter().find(|place| place.exists()).and_then(|place| std::path::absolute(place).ok());
    found.ok_or_else(|| format!("{} is neither in the working folder nor beside the list", path.display()))
}
