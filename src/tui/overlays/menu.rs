//! A fixed list of choices that narrows as the user types. The command palette is one.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

use crate::tui::prelude::*;

const WIDEST_COLUMN: u16 = 34;

type OnChosen = Box<dyn Fn(&mut Screen) -> ActionResult>;

pub struct Choice {
    name: String,
    remark: String,
    description: String,
    run: OnChosen,
}

impl Choice {
    pub fn new(
        name: &str,
        remark: &str,
        description: &str,
        run: impl Fn(&mut Screen) -> ActionResult + 'static,
    ) -> Choice {
        Choice { name: name.into(), remark: remark.into(), description: description.into(), run: Box::new(run) }
    }
}

#[derive(Default)]
struct Menu {
    title: String,
    choices: Vec<Choice>,
    /// Of the columns for the names and the remarks.
    widths: [u16; 2],
    /// Indices of the choices that match, best first.
    matching: Vec<usize>,
    /// The palette also takes a time.
    is_palette: bool,
    is_time: bool,
    needs_cycles: bool,
    is_reading_cycles: bool,
}

impl Menu {
    fn new(title: &str, choices: Vec<Choice>) -> Menu {
        let width = |text: fn(&Choice) -> &String| match choices.iter().map(|choice| columns(text(choice))).max() {
            None | Some(0) => 0,
            Some(widest) => widest.saturating_add(2).min(WIDEST_COLUMN),
        };
        let widths = [width(|choice| &choice.name), width(|choice| &choice.remark)];
        Menu { title: title.to_owned(), choices, widths, ..Menu::default() }
    }
}

impl Context {
    pub fn choose(&mut self, title: &str, choices: Vec<Choice>) -> ActionResult {
        let menu = Menu::new(title, choices);
        self.show(Prompt::asking("> ", "type to narrow the list; enter chooses", menu))
    }
}

pub fn palette(screen: &ScreenKind, cx: &Context) -> Prompt {
    let choice = |action: &'static Action| {
        let key = cx.preferences.keymap.keys(cx.focus, action.name).into_iter().next().unwrap_or_default();
        Choice::new(action.name, &key, action.help.unwrap_or_default(), |screen| screen.run(action.name))
    };
    let choices = screen.actions().map(choice).collect();
    let menu = Menu { is_palette: true, ..Menu::new("Commands", choices) };
    Prompt::asking(":", "an action, a time (4.8us, 124cyc, +3cyc, @marker), or a window (4us..5us)", menu)
}

impl Question for Menu {
    fn accept(&mut self, typed: &str, chosen: Option<usize>, screen: &mut Screen) -> ActionResult {
        if self.is_time {
            return screen.go_to_typed(typed);
        }
        let result = (self.choices[self.matching[chosen.ok_or("nothing matches")?]].run)(screen);
        screen.cx.report(result);
        Ok(())
    }

    /// A match in a name ranks above any match in a description.
    fn update(&mut self, typed: Option<&str>, screen: &mut Screen) -> Option<usize> {
        self.is_reading_cycles = screen.cx.timeline.awaits_cycles() && screen.cx.jobs.is_busy();
        let (typed, matcher) = (typed?, SkimMatcherV2::default().ignore_case());
        let score = |(at, Choice { name, description, .. }): (usize, &Choice)| {
            let in_name = matcher.fuzzy_match(name, &typed.replace(' ', "-"));
            let in_description = typed.to_lowercase().split(' ').all(|word| description.to_lowercase().contains(word));
            (in_name.is_some() || in_description).then_some((Reverse((name == typed, in_name)), at))
        };
        let mut scored: Vec<_> = self.choices.iter().enumerate().filter_map(score).collect();
        scored.sort_unstable();
        self.matching = scored.into_iter().map(|(_, at)| at).collect();
        self.is_time = self.is_palette && Timeline::is_time(typed);
        self.needs_cycles = self.is_time && typed.to_lowercase().contains("cyc");
        Some(self.matching.len())
    }

    fn is_searching(&self) -> bool {
        self.needs_cycles && self.is_reading_cycles
    }

    fn title(&self) -> Option<String> {
        (!self.is_time).then(|| self.title.clone())
    }

    fn draw_choice(&self, row: usize, out: &mut LineWriter) {
        let Choice { name, remark, description, .. } = &self.choices[self.matching[row]];
        let [name_width, remark_width] = self.widths;
        out.left(name, name_width, Role::Text).left(remark, remark_width, Role::Key).put(description, Role::Text);
    }
}
