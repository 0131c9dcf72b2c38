//! Which keys run which action.

use std::collections::BTreeMap;
use std::path::Path;

use include_dir::include_dir;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, ValueDeserializer};

use super::key::Key;
use super::presets::{PresetFile, Presets, same_name};
use crate::config::ConfigError;
use crate::tui::screens::{SCREENS, specs};

static KEYMAPS: Presets =
    Presets { folder: "keymaps", built_in: include_dir!("$CARGO_MANIFEST_DIR/keymaps"), root: "default" };

type Section = BTreeMap<Spanned<String>, String>;

struct Binding {
    /// `None` for every pane.
    pane: Option<&'static str>,
    keys: Vec<Key>,
    /// `None` unbinds the keys.
    action: Option<&'static str>,
}

#[derive(Default)]
pub struct Keymap(Vec<Binding>);

#[derive(PartialEq, Eq)]
pub enum Lookup {
    Action(&'static str),
    NeedsMoreKeys,
    Unbound,
}

/// The name of each section, once for each pane that it applies to. Later ones override earlier ones.
fn sections() -> Vec<(String, Option<&'static str>)> {
    let mut sections = vec![("global".to_owned(), None)];
    for screen in SCREENS {
        for pane in screen.pane_names() {
            let names = screen.keymap_section.into_iter().chain([pane]);
            sections.extend(names.map(|name| (name.to_lowercase(), Some(pane))));
        }
    }
    sections
}

impl Keymap {
    pub fn load(name: &str, config_folder: Option<&Path>) -> anyhow::Result<Keymap> {
        let (mut keymap, sections) = (Keymap::default(), sections());
        for file in KEYMAPS.files_of(name, config_folder)? {
            let table = DeTable::parse(&file.text)?.into_inner();
            let is_known = |name: &str| name == "inherits" || sections.iter().any(|(section, _)| section == name);
            if let Some(unknown) = table.keys().find(|name| !is_known(name.get_ref())) {
                let problem = format!(
                    "[{}] is not [global], [replay], [debugger] or the name of a pane in lower case",
                    unknown.get_ref()
                );
                return Err(file.error(unknown, problem).into());
            }
            for (section, pane) in &sections {
                let Some(value) = table.get(section.as_str()) else { continue };
                let entries = Section::deserialize(ValueDeserializer::from(value.clone()));
                keymap.bind(&file, *pane, entries.map_err(|error| file.error(value, error.message()))?)?;
            }
        }
        Ok(keymap)
    }

    fn bind(&mut self, file: &PresetFile, pane: Option<&'static str>, section: Section) -> Result<(), ConfigError> {
        let mut entries: Vec<_> = section.into_iter().collect();
        entries.sort_by_key(|(keys, _)| keys.span().start);
        for (typed, name) in entries {
            let keys: Result<Vec<Key>, _> = typed.get_ref().split_whitespace().map(str::parse).collect();
            let keys = keys.map_err(|problem| file.error(&typed, problem))?;
            if keys.is_empty() {
                return Err(file.error(&typed, "name a key, such as space"));
            }
            let action = specs().map(|action| action.name).find(|known| same_name(known, &name));
            if action.is_none() && !same_name("none", &name) {
                return Err(file.error(&typed, format!("{name:?} is not an action; `:` on the screen lists them")));
            }
            let overlaps = |old: &[Key]| old.starts_with(&keys) || keys.starts_with(old);
            self.0.retain(|old| old.pane != pane || !overlaps(&old.keys));
            self.0.push(Binding { pane, keys, action });
        }
        Ok(())
    }

    pub fn lookup(&self, pane: &str, pressed: &[Key]) -> Lookup {
        let within = |scope| self.0.iter().find(|bound| bound.pane == scope && bound.keys.starts_with(pressed));
        match within(Some(pane)).or_else(|| within(None)) {
            Some(bound) if bound.keys.len() > pressed.len() => Lookup::NeedsMoreKeys,
            Some(Binding { action: Some(action), .. }) => Lookup::Action(action),
            _ => Lookup::Unbound,
        }
    }

    /// The keys that run `action` while `pane` has the focus.
    pub fn keys(&self, pane: &str, action: &'static str) -> Vec<String> {
        let works = |bound: &&Binding| self.lookup(pane, &bound.keys) == Lookup::Action(action);
        let in_force = self.0.iter().filter(|bound| bound.pane.is_none_or(|own| own == pane));
        let bindings = in_force.filter(|bound| bound.action == Some(action)).filter(works);
        let mut keys: Vec<_> =
            bindings.map(|bound| bound.keys.iter().map(Key::to_string).collect::<Vec<_>>().join(" ")).collect();
        // A pane may bind a key again to its global action, in place of its screen's.
        keys.dedup();
        keys
    }
}
