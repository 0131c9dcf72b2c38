//! The files, defines and folders of a design, from the command line and from file lists.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::options::{DesignOption, DesignOptions};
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

/// Only what describes the design is passed on, so a file list cannot make Verilator run or write anything.
#[derive(Debug, Default)]
pub struct Sources {
    /// The arguments for Verilator, with absolute paths.
    pub arguments: Vec<OsString>,
    /// Where includes and modules are looked for.
    pub folders: Vec<PathBuf>,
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
            sources.arguments.push(existing(file)?.into());
        }
        sources.arguments.extend(options.defines.iter().map(|define| format!("-D{define}").into()));
        sources.arguments.extend(options.params.iter().map(|param| format!("-G{param}").into()));
        sources.arguments.extend(options.module.iter().flat_map(|module| ["--top-module".into(), module.into()]));
        Ok(sources)
    }

    /// The arguments as Icarus takes them. They must hold no top module and no parameter.
    pub(crate) fn for_icarus(&self) -> Vec<OsString> {
        let mut arguments = vec!["-Y.sv".into()];
        for argument in &self.arguments {
            match argument.to_str().and_then(|text| text.strip_prefix("+libext+")) {
                Some(endings) => arguments.extend(endings.split_terminator('+').map(|end| format!("-Y{end}").into())),
                None => arguments.push(if argument == "-v" { "-l".into() } else { argument.clone() }),
            }
        }
        arguments.extend(self.folders.iter().flat_map(|folder| ["-I".into(), folder.into()]));
        arguments
    }

    /// Reads a testbench's compile command like a file list. If it names several tops, the first is taken.
    pub(crate) fn of_command(words: &[String]) -> Result<Sources, ConfigError> {
        let mut sources = Sources::default();
        let quoted = |word: &String| if word.contains(' ') { format!("\"{word}\"") } else { word.clone() };
        let text = words.iter().map(quoted).collect::<Vec<_>>().join("\n");
        sources.read_words(&text, Path::new("compile argument"), RelativeTo::WorkingFolder, 0)?;
        let kept = [("--top-module", "-s -top --top --top-module"), ("--timescale", "-timescale --timescale")];
        for (option, spellings) in kept {
            let given = words.windows(2).find(|pair| spellings.split(' ').any(|spelling| spelling == pair[0]));
            sources.arguments.extend(given.into_iter().flat_map(|pair| [option.into(), pair[1].as_str().into()]));
        }
        sources.arguments.extend(words.iter().filter(|word| word.starts_with("-G")).map(Into::into));
        Ok(sources)
    }

    fn add_source(&mut self, file: PathBuf) {
        // Verilator would try to compile these.
        if !file.extension().is_some_and(|end| ["c", "cc", "cpp", "so"].iter().any(|other| end == *other)) {
            self.arguments.push(file.into());
        }
    }

    fn search(&mut self, folder: PathBuf) {
        self.arguments.extend(["-y".into(), folder.clone().into()]);
        self.folders.push(folder);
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
                } else if word.as_str().starts_with("+libext+") {
                    self.arguments.push(word.as_str().into());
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
                    DesignOption::Library => self.arguments.extend(["-v".into(), find(value)?.into()]),
                    // Simulators ignore a folder that does not exist.
                    DesignOption::Folder if let Ok(folder) = find(value) => self.search(folder),
                    DesignOption::Define => self.arguments.push(format!("-D{value}").into()),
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
