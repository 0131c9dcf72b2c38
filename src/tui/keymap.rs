//! Which keys ask for which action.

use std::collections::BTreeMap;
use std::path::Path;

use include_dir::include_dir;
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::action::{Action, specs};
use super::key::Key;
use super::panes::PaneId;
use super::presets::{Layer, Presets, same_name};
use crate::config::ConfigError;

static KEYMAPS: Presets =
    Presets { folder: "keymaps", built_in: include_dir!("$CARGO_MANIFEST_DIR/keymaps"), root: "default" };

type Section = BTreeMap<Spanned<String>, String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(rename = "inherits")]
    _inherits: IgnoredAny,
    global: Section,
    buckets: Section,
    metrics: Section,
    divergence: Section,
    log: Section,
    /// For every pane of the Replay screen.
    replay: Section,
    signals: Section,
    roles: Section,
    mapping: Section,
    chain: Section,
    outcome: Section,
}

struct Binding {
    /// `None` for every pane.
    pane: Option<PaneId>,
    keys: Vec<Key>,
    /// `None` unbinds the keys.
    action: Option<Action>,
}

pub struct Keymap(Vec<Binding>);

pub enum Lookup {
    Action(Action),
    NeedsMoreKeys,
    Unbound,
}

impl Keymap {
    pub fn load(name: &str, config_folder: Option<&Path>) -> anyhow::Result<Keymap> {
        let mut keymap = Keymap(Vec::new());
        for layer in KEYMAPS.layers(name, config_folder)? {
            let file: File = layer.parse()?;
            let File { buckets, metrics, divergence, log, signals, roles, mapping, chain, outcome, .. } = file;
            keymap.bind(&layer, None, file.global)?;
            for pane in PaneId::REPLAY {
                keymap.bind(&layer, Some(pane), file.replay.clone())?;
            }
            let sections = [buckets, metrics, divergence, log, signals, roles, mapping, chain, outcome];
            for (pane, section) in PaneId::EVERY.into_iter().zip(sections) {
                keymap.bind(&layer, Some(pane), section)?;
            }
        }
        Ok(keymap)
    }

    fn bind(&mut self, layer: &Layer, pane: Option<PaneId>, section: Section) -> Result<(), ConfigError> {
        let mut entries: Vec<_> = section.into_iter().collect();
        entries.sort_by_key(|(keys, _)| keys.span().start);
        for (typed, name) in entries {
            let keys: Result<Vec<Key>, _> = typed.get_ref().split_whitespace().map(str::parse).collect();
            let keys =
                keys.and_then(|keys| if keys.is_empty() { Err("name a key, such as space".into()) } else { Ok(keys) });
            let keys = keys.map_err(|problem| layer.error(&typed, problem))?;
            let action = specs().find(|spec| same_name(spec.name, &name)).map(|spec| spec.action);
            if action.is_none() && !same_name("none", &name) {
                return Err(layer.error(&typed, format!("{name:?} is not an action; `:` on the screen lists them")));
            }
            self.0.retain(|old| old.pane != pane || !overlap(&old.keys, &keys));
            self.0.push(Binding { pane, keys, action });
        }
        Ok(())
    }

    pub fn lookup(&self, pane: PaneId, pressed: &[Key]) -> Lookup {
        let within = |scope| self.0.iter().find(|bound| bound.pane == scope && bound.keys.starts_with(pressed));
        match within(Some(pane)).or_else(|| within(None)) {
            Some(bound) if bound.keys.len() > pressed.len() => Lookup::NeedsMoreKeys,
            Some(Binding { action: Some(action), .. }) => Lookup::Action(*action),
            _ => Lookup::Unbound,
        }
    }

    /// The keys that ask for `action` while `pane` has the focus.
    pub fn keys(&self, pane: PaneId, action: Action) -> Vec<String> {
        let works = |keys: &[Key]| matches!(self.lookup(pane, keys), Lookup::Action(found) if found == action);
        let in_force = self.0.iter().filter(|bound| bound.pane.is_none_or(|own| own == pane));
        let bindings = in_force.filter(|bound| bound.action == Some(action) && works(&bound.keys));
        bindings.map(|bound| bound.keys.iter().map(Key::to_string).collect::<Vec<_>>().join(" ")).collect()
    }
}

fn overlap(a: &[Key], b: &[Key]) -> bool {
    a.starts_with(b) || b.starts_with(a)
}
