//! Keymaps and themes: files built into the binary, which files in the config folder patch or extend.

use std::path::{Path, PathBuf};

use anyhow::bail;
use include_dir::Dir;
use serde::Deserialize;
use toml::Spanned;

use crate::config::{self, ConfigError};

pub struct Presets {
    /// `keymaps` or `themes`, in the source tree and in the config folder.
    pub folder: &'static str,
    pub built_in: Dir<'static>,
    /// The built-in file that all others start from.
    pub root: &'static str,
}

pub struct PresetFile {
    path: PathBuf,
    pub text: String,
}

impl PresetFile {
    pub fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T, ConfigError> {
        config::parse_toml(&self.path, &self.text)
    }

    pub fn error<T>(&self, at: &Spanned<T>, problem: impl Into<String>) -> ConfigError {
        ConfigError::at(&self.path, &self.text, at.span().start, problem)
    }
}

impl Presets {
    /// The files that make up `name`, in the order to apply them.
    pub fn files_of(&self, name: &str, config_folder: Option<&Path>) -> anyhow::Result<Vec<PresetFile>> {
        #[derive(Deserialize)]
        struct Parent {
            inherits: Option<String>,
        }
        let (mut files, mut seen, mut next) = (Vec::new(), Vec::new(), Some(name.to_owned()));
        while let Some(name) = next.take() {
            if seen.contains(&name) {
                bail!("{} inherit from each other in a circle: {} and {name}", self.folder, seen.join(", "));
            }
            let found = self.files_named(&name, config_folder)?;
            for file in &found {
                // A file that inherits from its own name means the built-in one, which it gets anyway.
                next = next.or(file.parse::<Parent>()?.inherits.filter(|parent| *parent != name));
            }
            files.extend(found);
            next = next.or_else(|| (name != self.root).then(|| self.root.to_owned()));
            seen.push(name);
        }
        files.reverse();
        Ok(files)
    }

    /// The user's file of that name and the built-in one, whichever exist.
    fn files_named(&self, name: &str, config_folder: Option<&Path>) -> anyhow::Result<Vec<PresetFile>> {
        let file_name = format!("{name}.toml");
        let mut found = Vec::new();
        if let Some(path) = config_folder.map(|folder| folder.join(self.folder).join(&file_name)) {
            found.extend(config::read_if_present(&path)?.map(|text| PresetFile { path, text }));
        }
        if let Some(file) = self.built_in.get_file(file_name.to_lowercase()) {
            found.push(PresetFile {
                path: file.path().to_owned(),
                text: String::from_utf8_lossy(file.contents()).into(),
            });
        }
        if found.is_empty() {
            let names: Vec<_> = self.built_in.files().filter_map(|file| file.path().file_stem()?.to_str()).collect();
            bail!("{}/{file_name} is not in the config folder; built in are {}", self.folder, names.join(", "));
        }
        Ok(found)
    }
}

/// Names in these files are matched in any case, with `_` for `-`.
pub fn same_name(known: &str, typed: &str) -> bool {
    known.eq_ignore_ascii_case(&typed.trim().replace('_', "-"))
}
