//! Finds a signal by name as the user types.

use crate::session::{Picked, SearchedNames};
use crate::tui::prelude::*;

/// It runs as a job, because a dump can have a million names.
pub struct SignalSearch<N = Waves> {
    names: Arc<N>,
    found: Option<Arc<Picked>>,
    task: Task<Picked>,
}

impl<N: SearchedNames> SignalSearch<N> {
    pub fn new(names: Arc<N>) -> SignalSearch<N> {
        SignalSearch { names, found: None, task: Task::default() }
    }

    /// Searches for `typed`, if that is given. Returns the matches when a search has just ended.
    pub fn update(&mut self, typed: Option<&str>, jobs: &mut Jobs) -> Option<Arc<Picked>> {
        if let Some(typed) = typed {
            let (names, typed, earlier) = (self.names.clone(), typed.to_owned(), self.found.clone());
            self.task = jobs.start(JobKind::QUIET, move |progress| {
                Ok(Picked::find_among(&*names, typed, earlier.as_deref(), progress)?)
            });
        }
        Some(self.found.insert(Arc::new(self.task.take()?.ok()?)).clone())
    }

    pub fn cancel(&mut self) {
        self.task.cancel();
    }

    pub fn is_pending(&self) -> bool {
        self.task.is_pending()
    }
}

struct SignalPicker<F>(SignalSearch, F);

pub fn pick_signal(waves: Arc<Waves>, on_picked: impl Fn(&mut Screen, u32) -> ActionResult + 'static) -> Prompt {
    Prompt::asking("signal: ", "any letters of its name, in order", SignalPicker(SignalSearch::new(waves), on_picked))
}

impl<F: Fn(&mut Screen, u32) -> ActionResult + 'static> Question for SignalPicker<F> {
    fn accept(&mut self, _: &str, chosen: Option<usize>, screen: &mut Screen) -> ActionResult {
        let (found, row) = self.0.found.as_ref().zip(chosen).ok_or("no signal matches")?;
        self.1(screen, found.signals[row])
    }

    fn update(&mut self, typed: Option<&str>, screen: &mut Screen) -> Option<usize> {
        Some(self.0.update(typed, &mut screen.cx.jobs)?.signals.len())
    }

    fn is_searching(&self) -> bool {
        self.0.is_pending()
    }

    fn title(&self) -> Option<String> {
        let Some(found) = &self.0.found else { return Some("Signals".to_owned()) };
        Some(format!("{} of {} signals", grouped(&found.signals.len()), grouped(&self.0.names.signal_count())))
    }

    fn draw_choice(&self, row: usize, out: &mut LineWriter) {
        if let Some(found) = &self.0.found {
            out.put(&clip_start(&self.0.names.name(found.signals[row]), out.room()), Role::Text);
        }
    }
}
