//! `dvlens score`.

use std::path::PathBuf;

use super::front;
use super::options::TriageArgs;
use super::{Conclusion, Front};
use crate::base::text::counted;
use crate::report;
use crate::session::{ScoreReport, ScoreRequest, Session};

#[derive(clap::Args)]
pub struct Args {
    /// A regression tree or a record file
    path: PathBuf,
    /// A table with the columns `run` and `label`, which names each run's bug
    #[arg(long, value_name = "CSV")]
    labels: PathBuf,
    /// Exit with 1 if F is below this, such as 0.85
    #[arg(long, value_name = "F", value_parser = fraction)]
    min: Option<f64>,
    #[command(flatten)]
    judging: TriageArgs,
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1.0).contains(number)).ok_or("F is a number from 0 to 1, such as 0.85")
}

pub fn run(args: &Args, front: &mut Front) -> anyhow::Result<Conclusion> {
    let options = args.judging.options()?;
    super::triage::grow_heap_in_steps(&options);
    let session = Session::of_paths(std::slice::from_ref(&args.path), options, Default::default());
    let request = ScoreRequest { labels: args.labels.clone() };
    let scored =
        front::with_progress("reading runs", |progress| session.score(&request, progress, |text| front::warn(text)))?;
    // Freeing a million runs would take longer than printing the score.
    let ScoreReport { score, triage } = &*Box::leak(Box::new(scored));
    front.print(score, |out, score| report::score::write_text(out, score, triage))?;
    if let [first, ..] = &score.unmatched_labels[..] {
        front::warn(format_args!("found no run for {}, from {first}", counted(score.unmatched_labels.len(), "label")));
    }
    // Rounding can put a score of exactly 0.8 just below it.
    let missed = args.min.filter(|min| score.f_measure < min - 1e-9);
    missed.inspect(|min| front::notify(format_args!("F is {:.4}, below the minimum of {min}", score.f_measure)));
    Ok(Conclusion::clean_if(missed.is_none()))
}
