//! `dvlens log --follow`: prints in rounds as the files grow, start again or appear.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::Listing;
use crate::cli::front::{self, Front};
use crate::io::{Progress, Source};
use crate::log::{Change, Excerpt, Position, Tail, Writer, finished_end};
use crate::session::{FOLLOW_INTERVAL, YOUNG_LOG, single_run};

/// The logs and sidecars of the run in a folder, as they come.
struct Folder<'a> {
    path: &'a Path,
    /// Telling which files are the run's means reading them, so that waits until one appears or doubles in size.
    sizes: Vec<(PathBuf, Option<u32>)>,
    files: Vec<PathBuf>,
}

impl Folder<'_> {
    fn files(&mut self) -> &[PathBuf] {
        let entries = self.path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let sizes: Vec<_> = entries.map(|file| (file.clone(), size(&file).checked_ilog2())).collect();
        if sizes != self.sizes {
            self.sizes = sizes;
            let run = single_run(self.path, &Progress::default());
            self.files = run.map(|run| [run.logs, run.sidecars].concat()).unwrap_or_default();
            self.files.retain(|file| size(file) > 0);
        }
        &self.files
    }
}

fn size(file: &Path) -> u64 {
    file.metadata().map_or(0, |file| file.len())
}

impl Listing<'_> {
    pub(super) fn follow(&mut self, tails: &mut Vec<Tail>, front: &mut Front) -> anyhow::Result<()> {
        let (mut excerpt, progress) = (Excerpt::in_rounds(self.args.shaping()), Progress::default());
        let mut writers = vec![Writer::Busy; tails.len()];
        let mut folder = match &self.args.paths[..] {
            [path] if path.is_dir() => Some(Folder { path, sizes: Vec::new(), files: Vec::new() }),
            _ => None,
        };
        while !front.reader_left() {
            let mut round = self.print_news(&mut excerpt, &writers, front);
            front.out.flush()?;
            front.pause(FOLLOW_INTERVAL);
            for (file, tail) in tails.iter_mut().enumerate() {
                let change = tail.look(&progress);
                writers[file] = Writer::Paused;
                match change {
                    None => continue,
                    Some(Change::Restarted(source)) => {
                        // A read that failed was overtaken by the rerun.
                        round = Ok(());
                        if self.inputs[file].source.catch_up_if_replaced_by(&source) {
                            round = self.print_news(&mut excerpt, &writers, front);
                            front.out.flush()?;
                        }
                        let path = source.path().display();
                        front::complain(format_args!("{path} was written anew; reading it from its start"));
                        excerpt.forget(file);
                        (self.inputs[file], self.positions[file]) = (self.study(source, None)?, Position::default());
                    }
                    Some(Change::Grown(source)) if self.inputs[file].source.len() < YOUNG_LOG => {
                        self.inputs[file] = self.study(source, self.inputs[file].unit)?;
                    }
                    Some(Change::Grown(source)) => self.inputs[file].source = source,
                }
                writers[file] = Writer::Busy;
            }
            round?;
            for file in folder.iter_mut().flat_map(Folder::files) {
                // One that cannot be merged yet may be once it says what the log's times count.
                if !self.files.contains(file)
                    && let Ok(tail) = self.admit(file.clone(), &mut excerpt)
                {
                    tails.push(tail);
                    writers.push(Writer::Busy);
                }
            }
        }
        Ok(())
    }

    /// Prints what each file's writer has finished since the last round.
    fn print_news(&mut self, excerpt: &mut Excerpt, writers: &[Writer], front: &mut Front) -> anyhow::Result<()> {
        let filter = self.filter()?;
        let ends = self.inputs.iter().zip(writers).map(|(input, &writer)| finished_end(&input.source, writer));
        let ends = ends.collect::<Result<Vec<_>, _>>()?;
        if ends.iter().zip(&self.positions).all(|(&end, position)| end <= position.offset) {
            return Ok(());
        }
        let tallies = self.print_round(excerpt, &filter, &ends, &Progress::default(), front)?;
        self.review(&tallies)
    }

    /// Takes in a file that the run has opened since, or changes nothing. What was printed is gone through again
    /// unseen, so that `excerpt` knows its copies in the new file.
    fn admit(&mut self, file: PathBuf, excerpt: &mut Excerpt) -> anyhow::Result<Tail> {
        let progress = Progress::default();
        let files = [&self.files[..], std::slice::from_ref(&file)].concat();
        let mut wider =
            Listing { positions: vec![Position::default(); files.len()], files, inputs: Vec::new(), ..*self };
        let (tail, source) = Tail::open(&file, &progress)?;
        for input in &self.inputs {
            wider.inputs.push(wider.study(Source::open(input.source.path(), &progress)?, input.unit)?);
        }
        wider.inputs.push(wider.study(source, None)?);
        let (filter, mut replayed) = (wider.filter()?, Excerpt::in_rounds(self.args.shaping()));
        let ends = self.positions.iter().map(|position| position.offset).chain([0]);
        let files = wider.inputs.iter().zip(&mut wider.positions).zip(ends);
        let files = files.map(|((input, position), end)| (input.query(&filter), position, end)).collect();
        replayed.read(files, &progress, |_, _, _| {}, |_| ControlFlow::Continue(()))?;
        front::complain(format_args!("{} has appeared; following it too", file.display()));
        (*self, *excerpt) = (wider, replayed);
        Ok(tail)
    }
}
