//! The `[convert]` table of the settings: the commands that turn vendors' waveforms into VCD or FST.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::Deserialize;

/// A waveform format that only its vendor's tools can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VendorFormat {
    Fsdb,
    Vpd,
    Wlf,
    Shm,
}

impl VendorFormat {
    /// The format's name, which is also its key in the settings and its file extension.
    pub fn name(self) -> &'static str {
        ["fsdb", "vpd", "wlf", "shm"][self as usize]
    }

    pub fn named(name: &str) -> Option<VendorFormat> {
        [VendorFormat::Fsdb, VendorFormat::Vpd, VendorFormat::Wlf, VendorFormat::Shm]
            .into_iter()
            .find(|vendor| vendor.name().eq_ignore_ascii_case(name))
    }

    /// An example setting for the converter that comes with the simulator.
    pub fn usual_command(self) -> &'static str {
        match self {
            VendorFormat::Fsdb => r#"["fsdb2vcd", "{input}", "-o", "{output}"]"#,
            VendorFormat::Vpd => r#"["vpd2vcd", "+includemda", "{input}", "{output}"]"#,
            VendorFormat::Wlf => r#"["wlf2vcd", "-o", "{output}", "{input}"]"#,
            VendorFormat::Shm => r#"["simvisdbutil", "{input}", "-vcd", "-output", "{output}"]"#,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conversion {
    fsdb: Option<CommandTemplate>,
    vpd: Option<CommandTemplate>,
    wlf: Option<CommandTemplate>,
    shm: Option<CommandTemplate>,
    /// Where converted files are cached, instead of the temporary folder.
    #[serde(deserialize_with = "absolute_path")]
    pub cache: Option<PathBuf>,
    pub cache_mib: u64,
}

impl Default for Conversion {
    fn default() -> Conversion {
        Conversion { fsdb: None, vpd: None, wlf: None, shm: None, cache: None, cache_mib: 10 << 10 }
    }
}

impl Conversion {
    pub fn template(&self, vendor: VendorFormat) -> Option<&CommandTemplate> {
        [&self.fsdb, &self.vpd, &self.wlf, &self.shm][vendor as usize].as_ref()
    }
}

fn absolute_path<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<PathBuf>, D::Error> {
    let path = Some(PathBuf::deserialize(input)?).filter(|path| path.is_absolute());
    path.map(Some).ok_or_else(|| serde::de::Error::custom("give the folder's whole path, starting with /"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placeholder {
    Input,
    Output,
    Scope,
    ScopeWithSlashes,
    From,
    To,
}

const PLACEHOLDERS: [(&str, Placeholder); 6] = [
    ("{input}", Placeholder::Input),
    ("{output}", Placeholder::Output),
    ("{scope}", Placeholder::Scope),
    ("{scope_with_slashes}", Placeholder::ScopeWithSlashes),
    ("{from}", Placeholder::From),
    ("{to}", Placeholder::To),
];

#[derive(Clone, Debug, PartialEq, Eq)]
enum ArgumentPart {
    Text(String),
    Placeholder(Placeholder),
}

type Argument = Vec<ArgumentPart>;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct CommandTemplate {
    pub program: String,
    /// A group of arguments is omitted if any of its placeholders has no value.
    groups: Vec<Vec<Argument>>,
}

impl CommandTemplate {
    pub fn takes(&self, placeholder: Placeholder) -> bool {
        self.groups.iter().flatten().flatten().any(|part| *part == ArgumentPart::Placeholder(placeholder))
    }

    /// Fills in the placeholders. The values are not searched for further placeholders.
    pub fn arguments(&self, value: impl Fn(Placeholder) -> Option<OsString>) -> Vec<OsString> {
        let fill = |part: &ArgumentPart| match part {
            ArgumentPart::Text(text) => Some(OsString::from(text)),
            ArgumentPart::Placeholder(placeholder) => value(*placeholder),
        };
        let argument = |parts: &Argument| parts.iter().map(fill).collect::<Option<OsString>>();
        self.groups
            .iter()
            .filter_map(|group| group.iter().map(argument).collect::<Option<Vec<_>>>())
            .flatten()
            .collect()
    }
}

impl TryFrom<toml::Value> for CommandTemplate {
    type Error = String;

    fn try_from(written: toml::Value) -> Result<CommandTemplate, String> {
        let shape =
            || format!("write the command as a list of its words, such as {}", VendorFormat::Fsdb.usual_command());
        let (program, rest) = written.as_array().and_then(|words| words.split_first()).ok_or_else(shape)?;
        let program = program.as_str().ok_or_else(shape)?;
        if program.contains('{') || program.contains('/') && Path::new(program).is_relative() {
            return Err(format!("the program {program:?} must be a name on PATH or a whole path, with no placeholder"));
        }
        let group = |item: &toml::Value| {
            let words = item.as_array().map_or(std::slice::from_ref(item), Vec::as_slice);
            words.iter().map(|word| parts(word.as_str().ok_or_else(shape)?)).collect::<Result<Vec<_>, _>>()
        };
        let template =
            CommandTemplate { program: program.to_owned(), groups: rest.iter().map(group).collect::<Result<_, _>>()? };
        if template.takes(Placeholder::Input) { Ok(template) } else { Err("the command has no {input}".to_owned()) }
    }
}

fn parts(mut word: &str) -> Result<Argument, String> {
    let mut parts = Vec::new();
    while let Some(open) = word.find('{') {
        let Some(&(name, placeholder)) = PLACEHOLDERS.iter().find(|known| word[open..].starts_with(known.0)) else {
            let known = PLACEHOLDERS.map(|known| known.0).join(", ");
            return Err(format!("{:?} is not a placeholder; use one of {known}", &word[open..]));
        };
        parts.extend([ArgumentPart::Text(word[..open].to_owned()), ArgumentPart::Placeholder(placeholder)]);
        word = &word[open + name.len()..];
    }
    parts.push(ArgumentPart::Text(word.to_owned()));
    Ok(parts)
}
