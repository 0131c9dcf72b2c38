//! The options that name a design. Commands, the screen, plans and file lists all give them as [`DesignOptions`].

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use globset::Glob;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

/// What an option sets, in a file list or on a typed line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DesignOption {
    Source,
    Library,
    FileList,
    /// A list whose paths are relative to its own folder.
    RelativeFileList,
    Folder,
    Define,
    Undefine,
    Param,
    Module,
    Dut,
}

/// The spellings of dvlens and of the simulators.
const SPELLINGS: [(DesignOption, &[&str]); 10] = [
    (DesignOption::Source, &["--rtl"]),
    (DesignOption::Library, &["-v"]),
    (DesignOption::FileList, &["-f", "-file", "--file-list"]),
    (DesignOption::RelativeFileList, &["-F"]),
    (DesignOption::Folder, &["-I", "-y", "-incdir", "+incdir+", "--include"]),
    (DesignOption::Define, &["-D", "-define", "+define+", "--define"]),
    (DesignOption::Undefine, &["-U", "--undefine"]),
    (DesignOption::Param, &["--param"]),
    (DesignOption::Module, &["--module"]),
    (DesignOption::Dut, &["--dut"]),
];

impl DesignOption {
    /// Reads one word, and returns its option and values. A word that is no option is a source file, and an unknown
    /// option gives `None`. An option with no value attached takes `next`.
    pub(super) fn read<'a>(
        word: &'a str,
        next: impl FnOnce() -> Option<&'a str>,
    ) -> Result<Option<(DesignOption, Vec<&'a str>)>, String> {
        let (name, values) = match word.as_bytes() {
            [b'+', ..] => {
                let (name, values) = word.split_at(word[1..].find('+').map_or(word.len(), |plus| plus + 2));
                (name, Some(values.split_terminator('+').collect()))
            }
            [b'-', b'-', ..] if let Some((name, value)) = word.split_once('=') => (name, Some(vec![value])),
            [b'-', b'D' | b'I' | b'U', _, ..] => (&word[..2], Some(vec![&word[2..]])),
            [b'-', ..] => (word, None),
            _ => ("--rtl", Some(vec![word])),
        };
        let Some(&(option, _)) = SPELLINGS.iter().find(|(_, names)| names.contains(&name)) else { return Ok(None) };
        let values = values.or_else(|| Some(vec![next()?])).ok_or_else(|| format!("{word} needs a value"))?;
        Ok(Some((option, values)))
    }
}

/// The name in a `NAME=VALUE`.
pub(crate) fn setting_name(setting: &str) -> &str {
    setting.split('=').next().unwrap_or(setting)
}

impl DesignOptions {
    /// Reads source files and options from one line, as a shell would split it. A file name may be a glob.
    pub fn from_line(typed: &str) -> Result<DesignOptions, String> {
        let (mut design, undefines) = DesignOptions::with_undefines(typed)?;
        design.defines.retain(|define| !undefines.iter().any(|name| name == setting_name(define)));
        Ok(design)
    }

    /// Like [`DesignOptions::from_line`], but returns the macros that `-U` names and does not apply them.
    pub(crate) fn with_undefines(typed: &str) -> Result<(DesignOptions, Vec<String>), String> {
        let (mut design, mut undefines) = (DesignOptions::default(), Vec::new());
        let words = shlex::split(typed).ok_or("a quote is not closed")?;
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let unknown = || format!("{word} is none of -f, -I, -D, -U, --param, --module and --dut");
            let (option, values) = DesignOption::read(word, || words.next())?.ok_or_else(unknown)?;
            for value in values {
                match option {
                    DesignOption::Source if value.ends_with(".f") => design.file_lists.push(with_home(value)),
                    DesignOption::Source => design.rtl.extend(expand(value)?),
                    DesignOption::FileList => design.file_lists.push(with_home(value)),
                    DesignOption::Folder => design.include_folders.push(with_home(value)),
                    DesignOption::Define => design.defines.push(value.to_owned()),
                    DesignOption::Undefine => undefines.push(value.to_owned()),
                    DesignOption::Param => design.params.push(value.to_owned()),
                    DesignOption::Module => design.module = Some(value.to_owned()),
                    DesignOption::Dut => design.dut = Some(value.to_owned()),
                    DesignOption::Library | DesignOption::RelativeFileList => return Err(unknown()),
                }
            }
        }
        Ok((design, undefines))
    }

    /// The line that [`DesignOptions::from_line`] reads back.
    pub fn line(&self) -> String {
        let words: Vec<_> = self.arguments().iter().map(|word| word.to_string_lossy().into_owned()).collect();
        shlex::try_join(words.iter().map(String::as_str).filter(|&word| word != "--rtl")).unwrap_or_default()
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

fn with_home(word: &str) -> PathBuf {
    word.strip_prefix("~/").zip(std::env::home_dir()).map_or(word.into(), |(rest, home)| home.join(rest))
}

/// The files that `word` names, sorted as a shell sorts them. Only its last component may be a glob.
fn expand(word: &str) -> Result<Vec<PathBuf>, String> {
    let whole = with_home(word);
    if whole.exists() {
        return Ok(vec![whole]);
    }
    let glob = Glob::new(&whole.file_name().unwrap_or_default().to_string_lossy()).map_err(|bad| bad.to_string())?;
    let (matcher, folder) = (glob.compile_matcher(), whole.parent().unwrap_or(&whole));
    let names = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut files: Vec<_> = names.filter(|name| matcher.is_match(name)).map(|name| folder.join(name)).collect();
    files.sort();
    if files.is_empty() { Err(format!("no file is named {word}")) } else { Ok(files) }
}
