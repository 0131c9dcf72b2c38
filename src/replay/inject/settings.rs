//! Reads a simulation's `+W2S_` plusargs. They override a `+W2S_CONFIG` file, which has the same names without the
//! prefix.

use std::path::{Path, PathBuf};

use crate::base::recording::recorder::Clocks;
use crate::config::{self, ConfigError};
use crate::replay::{Link, ReplayError};

const PREFIX: &str = "W2S_";
const DEFAULT_RECORDING: &str = "w2s_record.vcd";
const NAMES: [&str; 10] =
    ["RECORD", "REPLAY", "DUT", "FRAGMENT", "SKIP", "INPUTS_ONLY", "OUT", "FALLBACK", "CLOCK_EDGES", "CONFIG"];

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{plusarg}: {problem}")]
    Plusarg { plusarg: String, problem: String },
    #[error(transparent)]
    File(#[from] ConfigError),
}

/// What happens when a replay cannot be set up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fallback {
    #[default]
    Stop,
    OriginalTest,
}

/// The folders that relative paths start from.
#[derive(Clone, Debug, Default)]
pub struct BaseFolders {
    pub project: Option<PathBuf>,
    pub shared_configs: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InjectorSettings {
    pub record: Option<PathBuf>,
    /// A waveform or a plan.
    pub replay: Option<PathBuf>,
    /// The design's scope in the waveform.
    pub dut: Option<String>,
    /// The links to play. It is empty if the user is still to mark them on the screen.
    pub fragment: Option<String>,
    /// Globs over the inputs that the testbench goes on driving.
    pub skip: Vec<String>,
    /// Whether the outputs are left to the testbench's own checks.
    pub inputs_only: bool,
    pub out: Option<PathBuf>,
    pub fallback: Fallback,
    pub clocks: Clocks,
}

impl BaseFolders {
    pub(crate) fn from_environment() -> BaseFolders {
        let folder = |name| std::env::var_os(name).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        BaseFolders { project: folder("PROJ_HOME"), shared_configs: folder("W2S_ROOT") }
    }

    /// A path that starts with `./` or `../` is always relative to the working folder.
    fn path(&self, written: &str) -> PathBuf {
        let path = Path::new(written);
        let home = self.project.as_ref().filter(|_| !path.starts_with(".") && !path.starts_with(".."));
        home.map_or_else(|| path.to_owned(), |home| home.join(path))
    }

    fn config(&self, written: &str) -> Result<PathBuf, String> {
        let mut places = vec![self.path(written)];
        places.extend(self.shared_configs.iter().map(|folder| folder.join(written)));
        places.dedup();
        let tried: Vec<_> = places.iter().map(|place| place.display().to_string()).collect();
        places.into_iter().find(|place| place.exists()).ok_or_else(|| format!("there is no {}", tried.join(" and no ")))
    }
}

impl InjectorSettings {
    /// Ignores words that are not `+W2S_` plusargs. If two set the same thing, the last wins.
    pub fn read(arguments: &[String], homes: &BaseFolders) -> Result<InjectorSettings, SettingsError> {
        let error = |plusarg: &str, problem| SettingsError::Plusarg { plusarg: plusarg.to_owned(), problem };
        let ours = arguments.iter().filter(|word| word.strip_prefix('+').is_some_and(|rest| rest.starts_with(PREFIX)));
        let (files, plusargs): (Vec<_>, Vec<_>) = ours.partition(|plusarg| split(plusarg).0 == "CONFIG");
        let mut settings = InjectorSettings::default();
        for plusarg in files {
            let written = split(plusarg).1.ok_or_else(|| error(plusarg, "it needs a file".to_owned()))?;
            settings.read_file(&homes.config(written).map_err(|problem| error(plusarg, problem))?, homes)?;
        }
        for plusarg in plusargs {
            settings.set(plusarg, homes).map_err(|problem| error(plusarg, problem))?;
        }
        Ok(settings)
    }

    fn read_file(&mut self, path: &Path, homes: &BaseFolders) -> Result<(), ConfigError> {
        let mut is_empty = true;
        for (line, text) in (1..).zip(config::read(path)?.replace("\r\n", "\n").split(['\n', '\r'])) {
            let invalid = |problem| ConfigError::Invalid { path: path.to_owned(), line, problem };
            let text = format!(" {}", text.replace(char::is_whitespace, " "));
            let text = [" #", " //"].iter().fold(text.as_str(), |text, mark| text.split(mark).next().unwrap_or(text));
            // A line may be a whole pasted command line's worth of plusargs.
            for setting in text.split(" +").filter(|setting| !setting.trim().is_empty()) {
                self.set(setting, homes).map_err(invalid)?;
                is_empty = false;
            }
        }
        // With an empty file the original test would run, and could be mistaken for the replay.
        if is_empty { Err(ConfigError::at(path, "", 0, "it holds no setting")) } else { Ok(()) }
    }

    fn set(&mut self, setting: &str, homes: &BaseFolders) -> Result<(), String> {
        let (name, value) = split(setting);
        let needed = |what: &str| value.filter(|value| !value.is_empty()).ok_or_else(|| format!("{name} needs {what}"));
        let switch = match value.map(str::to_ascii_lowercase).as_deref() {
            None | Some("1" | "on" | "true" | "yes") => Some(true),
            Some("0" | "off" | "false" | "no") => Some(false),
            Some(_) => None,
        };
        match (name.as_str(), switch) {
            ("RECORD", Some(is_on)) => self.record = is_on.then(|| DEFAULT_RECORDING.into()),
            ("RECORD", None) => self.record = Some(homes.path(needed("a file")?)),
            ("REPLAY", Some(false)) => self.replay = None,
            ("REPLAY", Some(true)) => return Err("REPLAY needs a waveform or a plan".to_owned()),
            ("REPLAY", None) => self.replay = Some(homes.path(needed("a waveform or a plan")?)),
            ("DUT", _) => self.dut = Some(needed("a scope")?.to_owned()),
            ("FRAGMENT", Some(is_on)) => self.fragment = is_on.then(String::new),
            ("FRAGMENT", None) => self.fragment = value.map(str::to_owned),
            ("SKIP", _) => self.skip = needed("ports")?.split(',').map(|glob| glob.trim().to_owned()).collect(),
            ("OUT", _) => self.out = Some(homes.path(needed("a folder")?)),
            ("FALLBACK", _) => {
                self.fallback = match value.unwrap_or_default().to_ascii_lowercase().as_str() {
                    "stop" => Fallback::Stop,
                    "original" => Fallback::OriginalTest,
                    _ => return Err("FALLBACK is `stop` or `original`".to_owned()),
                }
            }
            ("CLOCK_EDGES", Some(is_on)) => self.clocks = if is_on { Clocks::AsEdges } else { Clocks::AsComments },
            ("INPUTS_ONLY", Some(is_on)) => self.inputs_only = is_on,
            ("CLOCK_EDGES" | "INPUTS_ONLY", None) => return Err(format!("{name} is 0 or 1")),
            ("CONFIG", _) => return Err("one CONFIG file cannot name another".to_owned()),
            _ => return Err(format!("{name:?} is not a setting; write NAME=VALUE, with one of {}", NAMES.join(", "))),
        }
        Ok(())
    }
}

/// The name in capitals and without its prefix, and the value without its quotes.
fn split(setting: &str) -> (String, Option<&str>) {
    let (name, value) = setting.split_once('=').map_or((setting, None), |(name, value)| (name, Some(value.trim())));
    let name = name.trim().trim_start_matches('+').to_ascii_uppercase();
    (name.trim_start_matches(PREFIX).to_owned(), value.map(|value| value.trim_matches(['"', '\''])))
}

/// Reads links with commas between them: `2us..5us`, `reset`, `idle:CYCLES` and `random:CYCLES[:SEED]`.
pub fn chain(text: &str) -> Result<Vec<Link>, ReplayError> {
    let link = |text: &str| {
        if let Some((from, to)) = text.split_once("..") {
            return Some(Link::Window { from: from.parse().ok()?, to: to.parse().ok()? });
        }
        let text = text.to_ascii_lowercase();
        Some(match text.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            ["reset"] => Link::Reset {},
            ["idle", cycles] => Link::Idle { cycles: cycles.parse().ok()? },
            ["random", cycles] => Link::Random { cycles: cycles.parse().ok()?, seed: 1 },
            ["random", cycles, seed] => Link::Random { cycles: cycles.parse().ok()?, seed: seed.parse().ok()? },
            _ => return None,
        })
    };
    let unread =
        |text| ReplayError::Plan(format!("FRAGMENT: {text:?} is not like 2us..5us, reset, idle:20 or random:20:SEED"));
    text.split(',').map(|text| link(text).ok_or_else(|| unread(text))).collect()
}
