//! The entries of the help: the focused pane's keys first, and one line for actions that differ in a word.

use crate::tui::prelude::*;

/// These stand above all headings, so that the way out is always in sight.
const FIRST: [&str; 3] = ["quit", "back", "command"];
const FOCUSING: &str = "focus-";

struct HelpLine {
    keys: String,
    help: String,
    /// The pane in which the keys work, if they do not in the focused one.
    pane: Option<&'static str>,
}

impl HelpLine {
    /// An action with no key in this pane shows its key in another pane, or else its name in the palette.
    fn of(action: &Action, screen: &ScreenKind, cx: &Context) -> HelpLine {
        let panes = [cx.focus].into_iter().chain(screen.pane_names().into_iter().rev());
        let mut bound = panes.map(|pane| (pane, cx.preferences.keymap.keys(pane, action.name).join(" ")));
        let (pane, keys) = bound.find(|(_, keys)| !keys.is_empty()).unwrap_or((cx.focus, format!(":{}", action.name)));
        HelpLine {
            keys,
            help: action.help.unwrap_or_default().to_owned(),
            pane: Some(pane).filter(|&it| it != cx.focus),
        }
    }

    /// Takes in `next` if its help differs in one word, as in "Go to the next/previous error".
    fn absorb(&mut self, next: &HelpLine) -> bool {
        let [own, other] = [&self.help, &next.help].map(|help| help.split(' ').collect::<Vec<_>>());
        let differing = own.iter().zip(&other).filter(|(own, other)| own != other).count();
        let is_pair =
            own.len() == other.len() && differing == 1 && self.pane == next.pane && !self.keys.contains(" / ");
        let have_keys = [&self.keys, &next.keys].iter().all(|keys| !keys.starts_with(':'));
        if is_pair && have_keys {
            let word =
                |(own, other): (&&str, &&str)| if own == other { (*own).to_owned() } else { format!("{own}/{other}") };
            self.help = own.iter().zip(&other).map(word).collect::<Vec<_>>().join(" ");
            self.keys = format!("{} / {}", self.keys, next.keys);
        }
        is_pair && have_keys
    }

    fn entry(self, heading: &str) -> (String, String) {
        match self.pane.filter(|&pane| pane != heading) {
            Some(pane) => (self.keys, format!("{} (in {pane})", self.help)),
            None => (self.keys, self.help),
        }
    }
}

/// Keys and what they do. An entry with no text is a heading.
pub fn entries(screen: &ScreenKind, cx: &Context) -> Vec<(String, String)> {
    let line = |action: &Action| HelpLine::of(action, screen, cx);
    let named = |name: &&str| screen.actions().find(|action| action.name == *name);
    let mut entries: Vec<_> = FIRST.iter().filter_map(named).map(|action| line(action).entry("")).collect();
    let focusing = screen.actions().filter(|action| action.name.starts_with(FOCUSING)).map(line);
    let (keys, panes): (Vec<_>, Vec<_>) = focusing.map(|line| (line.keys, line.help.replace("Focus ", ""))).unzip();
    entries.extend((!keys.is_empty()).then(|| (keys.join(" "), format!("Focus {}", panes.join(", ")))));

    let (mut groups, panes) = (screen.groups(), screen.pane_names());
    groups.sort_by_key(|&(heading, _)| (heading != cx.focus, heading != screen.name, panes.contains(&heading)));
    for (heading, mut actions) in groups {
        actions.retain(|action| !FIRST.contains(&action.name) && !action.name.starts_with(FOCUSING));
        let mut lines: Vec<HelpLine> = actions.into_iter().map(line).collect();
        lines.dedup_by(|next, kept| kept.absorb(next));
        entries.extend((!lines.is_empty()).then(|| (heading.to_owned(), String::new())));
        entries.extend(lines.into_iter().map(|line| line.entry(heading)));
    }
    entries
}
