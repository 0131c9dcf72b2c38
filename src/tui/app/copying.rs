//! What goes to the clipboard. It usually ends up in a shell, so it gets no control characters.

use std::ffi::OsString;

use super::{App, Effect};
use crate::base::text::printable;

impl App {
    pub(super) fn copy(&mut self, text: String) -> Effect {
        let lines: Vec<_> = text.lines().map(printable).collect();
        self.tell(format!("copied: {}", lines.join(" ")));
        Effect::Copy(lines.join("\n"))
    }

    /// The command that prints the focused pane.
    pub(super) fn copy_pane_command(&mut self) -> Result<Effect, String> {
        let words = match self.pane(self.focus).command(&self.timeline) {
            Some(words) => words,
            None => self.editor.as_ref().ok_or("this pane is empty")?.command()?,
        };
        self.copy_command(&words)
    }

    pub(super) fn copy_command(&mut self, arguments: &[OsString]) -> Result<Effect, String> {
        // No quoting holds a line break in every shell: csh would run what follows it.
        let words = arguments.iter().map(|word| match word.to_str() {
            Some(word) if printable(word) == word => Ok(word),
            _ => Err(format!("{word:?} cannot be pasted into a shell")),
        });
        let quoted = shlex::try_join(words.collect::<Result<Vec<_>, _>>()?).map_err(|error| error.to_string())?;
        Ok(self.copy(format!("dvlens {quoted}")))
    }
}
