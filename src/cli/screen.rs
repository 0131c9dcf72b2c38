//! `dvlens PATH…`: the screen, or the text report where there is no terminal.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use super::front::{self, Front, OutputFormat};
use super::options::{CompareArgs, RankingArgs, TriageArgs};
use super::{Conclusion, diff, triage, wave};
use crate::config::{self, Settings};
use crate::session::explain::main_failure;
use crate::session::signal_list::take_list;
use crate::session::{Places, RankingEffort, Request, Session, Subject, WaveFiles, WaveOptions, copy_pipes};
use crate::tui::{self, App, Charset, Keymap, Preferences, Theme};

#[derive(Default, clap::Args)]
pub struct Args {
    /// Regression trees, run folders, logs or sidecars; one waveform, or a good and a bad one; a GTKWave save file
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub judging: TriageArgs,
    /// Open the waves with a signal list, given by its name or path, or with a GTKWave save file
    #[arg(long = "signals", value_name = "LIST")]
    pub signal_list: Option<PathBuf>,
    /// Open each run at its failure instead of where you left it
    #[arg(long)]
    pub fresh: bool,
    #[command(flatten)]
    pub comparing: CompareArgs,
    #[command(flatten)]
    pub ranking: RankingArgs,
}

#[derive(clap::Args)]
pub struct AppearanceArgs {
    /// The colours: dark, light, mono, colour-blind, or a theme in the config folder
    #[arg(long, value_name = "NAME")]
    theme: Option<String>,
    /// The key bindings: default, vim, emacs, or a keymap in the config folder
    #[arg(long, value_name = "NAME")]
    keymap: Option<String>,
}

pub fn run(args: &Args, appearance: &AppearanceArgs, front: &mut Front) -> anyhow::Result<Conclusion> {
    let (policy, ranking) = (args.comparing.policy(), args.ranking.options());
    let (paths, signal_list) = take_list(&args.paths, args.signal_list.as_deref())?;
    let waves = WaveOptions { policy, ranking, signal_list, ..WaveOptions::default() };
    let mut request = Request::new(&paths, args.judging.options()?, waves);
    let copies = front::with_progress("reading", |progress| copy_pipes(&mut request.paths, progress))?;
    if !can_open(front) {
        return report(&request, front);
    }
    let mut app = App::new(request, preferences(appearance)?);
    if let Some(folder) = Places::folder().filter(|_| !args.fresh) {
        // The copy of a pipe is never opened again.
        match copies.is_empty().then(|| Places::open(&folder)) {
            Some(Ok(places)) => app.remember(places),
            Some(Err(cause)) => app.tell(format!("your place is not kept until this file is deleted: {cause}")),
            None => {}
        }
        app.keep_edits_in(folder);
    }
    tui::run(app)?;
    Ok(Conclusion::NothingWrong)
}

pub fn can_open(front: &Front) -> bool {
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    front.format == OutputFormat::Text && !is_dumb && io::stdin().is_terminal() && io::stdout().is_terminal()
}

fn report(request: &Request, front: &mut Front) -> anyhow::Result<Conclusion> {
    let Subject { runs, waves } = request.subject()?;
    let (mut of_runs, mut request) = (Conclusion::NothingWrong, request.clone());
    request.waves.probes = true;
    let mut session = Session::new(&request);
    if !runs.is_empty() {
        triage::grow_heap_in_steps(&request.triage);
        let regression = Session::of_paths(&runs, request.triage.clone(), request.waves.clone());
        let triage = triage::read(&regression, RankingEffort::Usual)?;
        of_runs = triage::show(triage, front)?;
        // The waveforms are ranked against the failure that the screen would open at.
        if let Some(run) = main_failure(triage) {
            session = session.with_run(run.clone());
        }
    }
    let of_waves = match waves {
        None => Conclusion::NothingWrong,
        Some(WaveFiles::Lone(file)) => wave::run(&wave::Args::new(file, &request.waves), front)?,
        pair => diff::print_signals(&session.with_waves(pair), &Default::default(), diff::DEFAULT_TOP, front)?,
    };
    Ok(of_runs.max(of_waves))
}

pub fn preferences(appearance: &AppearanceArgs) -> anyhow::Result<Preferences> {
    let settings = Settings::load()?;
    let wants_no_colour = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let theme = appearance
        .theme
        .as_ref()
        .or(settings.theme.as_ref())
        .map_or(if wants_no_colour { "mono" } else { "dark" }, String::as_str);
    let keymap = appearance.keymap.as_ref().or(settings.keymap.as_ref()).map_or("default", String::as_str);
    let folder = config::folder();
    Ok(Preferences {
        keymap: Keymap::load(keymap, folder.as_deref())?,
        theme: Theme::load(theme, folder.as_deref())?,
        charset: Charset::of_locale(),
    })
}
