//! Settling a bucket's undecided line from the screen.

use super::App;
use super::choices::{Choice, Outcome};
use super::prompt::Purpose;
use crate::config::Decision;
use crate::session::settle;
use crate::tui::action::Action;

impl App {
    pub(super) fn ask_decision(&mut self) -> Result<(), String> {
        let line = self.buckets.undecided_line().ok_or("this bucket has no undecided line")?.to_owned();
        let choice = |name: &str, effect: &str, decision| Choice {
            columns: [name.to_owned(), String::new(), effect.to_owned()],
            outcome: Outcome::Act(Action::Settled(decision)),
        };
        let choices = vec![
            choice("failure", "Such a line fails its run from now on", Decision::Failure),
            choice("harmless", "Such a line lets its run pass from now on", Decision::Harmless),
        ];
        self.open_prompt(Purpose::Choose(line, choices));
        Ok(())
    }

    pub(super) fn decide(&mut self, decision: Decision) -> Result<(), String> {
        let (triage, bucket) =
            self.buckets.triage().zip(self.buckets.selected_bucket()).ok_or("no bucket is selected")?;
        let file = settle(triage, bucket, decision, &mut self.request.triage.reading.patterns)
            .map_err(|error| error.to_string())?;
        self.read_subject();
        self.tell(format!("saved in {}", file.display()));
        Ok(())
    }
}
