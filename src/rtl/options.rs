//! The options that name a design. Commands, the screen, plans and file lists all give them as [`DesignOptions`].

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sources::paths::{matching, with_variables, without_detours};
use super::sources::vocabulary::{Entry, Meaning, entries, is_named_like_list, is_named_like_verilog};
use super::sources::words::{Word, arguments_of, command_words};
use crate::io::with_home;

/// The RTL as the user named it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DesignOptions {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rtl: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub file_lists: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub include_folders: Vec<PathBuf>,
    /// Macros, each as `NAME` or `NAME=VALUE`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub defines: Vec<String>,
    /// Parameters of the top module, each as `NAME=VALUE`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub params: Vec<String>,
    pub module: Option<String>,
    /// The top module's instance in the waveform.
    pub dut: Option<String>,
}

/// An option that dvlens has no use for is a mistake only on a line that is meant for it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum WrittenFor {
    Dvlens,
    Simulator,
}

/// The name in a `NAME=VALUE`.
pub(crate) fn setting_name(setting: &str) -> &str {
    setting.split('=').next().unwrap_or(setting)
}

impl DesignOptions {
    /// Reads source files and options from one line, as a shell would split it. A file name may be a glob. The line
    /// may also be a simulator's whole compile command.
    pub fn from_line(typed: &str) -> Result<DesignOptions, String> {
        let (mut design, undefines) = DesignOptions::with_undefines(typed)?;
        design.undefine(&undefines);
        Ok(design)
    }

    /// Like [`DesignOptions::from_line`], but returns the macros that `-U` names and does not apply them.
    pub(crate) fn with_undefines(typed: &str) -> Result<(DesignOptions, Vec<String>), String> {
        let words = Word::all(&shlex::split(typed).ok_or("a quote is not closed")?);
        if words.first().is_some_and(Word::is_compiler) && words.len() > 1 && !Path::new(&words[0].text).is_dir() {
            return DesignOptions::of_words(&arguments_of(words), Path::new(""), WrittenFor::Simulator);
        }
        DesignOptions::of_words(&words, Path::new(""), WrittenFor::Dvlens)
    }

    /// What the compile commands in `text` name, if it has any. They ran in `folder`. A missing source is an error.
    pub(crate) fn of_commands(text: &str, folder: &Path) -> Option<Result<DesignOptions, String>> {
        let read = DesignOptions::of_words(&command_words(text)?, folder, WrittenFor::Simulator);
        Some(read.map(|(mut design, undefines)| {
            design.undefine(&undefines);
            design.paths().for_each(|path| *path = without_detours(path));
            design
        }))
    }

    fn undefine(&mut self, names: &[String]) {
        self.defines.retain(|define| !names.iter().any(|name| name == setting_name(define)));
    }

    pub(crate) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.rtl.iter_mut().chain(&mut self.file_lists).chain(&mut self.include_folders)
    }

    fn of_words(words: &[Word], folder: &Path, reader: WrittenFor) -> Result<(DesignOptions, Vec<String>), String> {
        let (mut design, mut undefines) = (DesignOptions::default(), Vec::new());
        let entries = entries(words).map_err(|option| format!("{} needs a value", option.text))?;
        for Entry { meaning, value, .. } in entries {
            let path = || match with_home(&value) {
                literal if folder.join(&literal).exists() => Ok(literal),
                _ => with_variables(&value).map(|expanded| with_home(&expanded)),
            };
            let is_source = reader == WrittenFor::Dvlens || is_named_like_verilog(&value);
            match meaning {
                Meaning::Source if is_named_like_list(&value) => design.file_lists.push(folder.join(path()?)),
                Meaning::Source | Meaning::SourceOrValue | Meaning::Library if is_source => {
                    let files = matching(folder, &path()?);
                    if files.is_empty() {
                        return Err(format!("no file is named {value}"));
                    }
                    design.rtl.extend(files);
                }
                Meaning::FileList | Meaning::RelativeFileList | Meaning::CommandFile => {
                    design.file_lists.push(folder.join(path()?));
                }
                Meaning::IncludeFolder | Meaning::LibraryFolder => {
                    let include = path().map(|path| folder.join(path));
                    // Simulators do not mind a folder that is missing.
                    if reader == WrittenFor::Dvlens || include.as_ref().is_ok_and(|include| include.is_dir()) {
                        design.include_folders.push(include?);
                    }
                }
                Meaning::Define => design.defines.push(value),
                Meaning::Undefine => undefines.push(value),
                Meaning::Param => design.params.push(value),
                Meaning::Top => design.module = Some(value),
                Meaning::Dut => design.dut = Some(value),
                _ if reader == WrittenFor::Simulator => {}
                _ => return Err(format!("{value} is none of -f, -I, -D, -U, --param, --module and --dut")),
            }
        }
        Ok((design, undefines))
    }

    /// The line that [`DesignOptions::from_line`] reads back.
    pub fn line(&self) -> String {
        quoted(self.arguments().iter().filter(|&word| word != "--rtl"))
    }

    /// The arguments as they are typed in a shell.
    pub(crate) fn options_line(&self) -> String {
        quoted(self.arguments().iter())
    }

    /// The arguments that give a command these options.
    pub fn arguments(&self) -> Vec<OsString> {
        let DesignOptions { rtl, file_lists, include_folders, defines, params, module, dut } = self;
        let mut words = Vec::new();
        for (option, paths) in [("--rtl", rtl), ("-f", file_lists), ("--include", include_folders)] {
            words.extend(paths.iter().flat_map(|path| [option.into(), path.into()]));
        }
        let (module, dut) = (module.as_slice(), dut.as_slice());
        for (option, texts) in [("--define", &defines[..]), ("--param", params), ("--module", module), ("--dut", dut)] {
            words.extend(texts.iter().flat_map(|text| [option.into(), text.into()]));
        }
        words
    }

    /// Overrides these options with `given`. Its sources replace all of these sources, and so do its defines.
    pub(crate) fn amend(&mut self, given: &DesignOptions) {
        let DesignOptions { rtl, file_lists, include_folders, defines, params, module, .. } = given.clone();
        if given.names_rtl() {
            (self.rtl, self.file_lists) = (rtl, file_lists);
        }
        if !defines.is_empty() {
            self.defines = defines;
        }
        self.params.retain(|own| params.iter().all(|other| setting_name(other) != setting_name(own)));
        self.params.extend(params);
        self.include_folders.splice(..0, include_folders);
        self.module = module.or(self.module.take());
    }

    pub(crate) fn names_rtl(&self) -> bool {
        !self.rtl.is_empty() || !self.file_lists.is_empty()
    }
}

fn quoted<'a>(words: impl Iterator<Item = &'a OsString>) -> String {
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}
