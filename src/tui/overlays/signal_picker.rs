//! Finds a signal by name as the user types.

use crate::session::Picked;
use crate::tui::prelude::*;

/// It runs as a job, because a dump can have a million names.
pub struct SignalSearch {
    waves: Arc<Waves>,
    found: Option<Arc<Picked>>,
    task: Task<Picked>,
}

impl SignalSearch {
    pub fn new(waves: Arc<Waves>) -> SignalSearch {
        SignalSearch { waves, found: None, task: Task::default() }
    }

    /// Searches for `typed`, if that is given. Returns the matches when a search has just ended.
    pub fn update(&mut self, typed: Option<&str>, jobs: &mut Jobs) -> Option<Arc<Picked>> {
        if let Some(typed) = typed {
            let (waves, typed, earlier) = (self.waves.clone(), typed.to_owned(), self.found.clone());
            self.task = jobs
                .start(JobKind::QUIET, move |progress| Ok(Picked::find(&waves, typed, earlier.as_deref(), progress)?));
        }
        Some(self.found.insert(Arc::new(self.task.take()?.ok()?)).clone())
    }

    pub fn is_of(&self, waves: &Arc<Waves>) -> bool {
        Arc::ptr_eq(&self.waves, waves)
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
        Some(format!("{} of {} signals", grouped(&found.signals.len()), grouped(&self.0.waves.signal_count())))
    }

    fn draw_choice(&self, row: usize, out: &mut LineWriter) {
        if let Some(found) = &self.0.found {
            out.put(&clip_start(&self.0.waves.name(found.signals[row]), out.room()), Role::Text);
        }
    }
}
