//! Adds the options of `dvlens.toml` to the command line. Every command that has such an option gets it from here.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

use crate::cli::front;
use crate::config::ConfigError;
use crate::io::is_same_file;
use crate::rtl::{DesignOptions, setting_name};
use crate::session::replaying::DraftPlan;
use crate::session::{Project, RunFolders};

static IN_USE: OnceLock<Project> = OnceLock::new();

#[derive(clap::Args)]
pub struct ProjectArgs {
    /// Take default options from this file [default: the nearest dvlens.toml, from the working folder upwards]
    #[arg(long, global = true, value_name = "FILE")]
    project: Option<PathBuf>,
    /// Take no options from a dvlens.toml
    #[arg(long, global = true, conflicts_with = "project")]
    no_project: bool,
}

/// The project whose options were added.
pub fn in_use() -> Option<&'static Project> {
    IN_USE.get()
}

/// The innermost command on a line, with what was typed for it.
struct TypedCommand<'a> {
    grammar: &'a Command,
    matches: &'a ArgMatches,
    is_replay: bool,
}

/// A mistake on the line is left for the parser to report.
pub fn with_project_options(grammar: fn() -> Command, mut words: Vec<OsString>) -> Result<Vec<OsString>, ConfigError> {
    if !Project::may_exist() && !words.iter().any(|word| word.as_encoded_bytes().starts_with(b"--project")) {
        return Ok(words);
    }
    // An option may require one that only the project gives.
    let mut grammar = grammar().ignore_errors(true);
    let Ok(matches) = grammar.try_get_matches_from_mut(&words) else { return Ok(words) };
    let mut typed = TypedCommand { grammar: &grammar, matches: &matches, is_replay: false };
    while let Some((name, matches)) = typed.matches.subcommand()
        && let Some(grammar) = typed.grammar.find_subcommand(name)
    {
        typed = TypedCommand { grammar, matches, is_replay: typed.is_replay || name == "replay" };
    }
    let takes_any = ["rtl", "rules", "baseline", "history"].iter().any(|id| typed.can_take(id));
    if words.len() == 1 || !takes_any || typed.is_given("no_project") {
        return Ok(words);
    }
    let project = match typed.values::<PathBuf>("project").first() {
        Some(file) => Some(Project::load(file)?),
        None => Project::find(&typed.run_folders(), front::warn)?,
    };
    if let Some(project) = project {
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        words.splice(end..end, typed.options_from(IN_USE.get_or_init(|| project)));
    }
    Ok(words)
}

impl TypedCommand<'_> {
    fn values<T: Clone + Send + Sync + 'static>(&self, id: &str) -> Vec<T> {
        self.matches.try_get_many(id).into_iter().flatten().flatten().cloned().collect()
    }

    fn is_given(&self, id: &str) -> bool {
        self.matches.ids().any(|own| own == id) && self.matches.value_source(id) == Some(ValueSource::CommandLine)
    }

    /// Whether the command has the option, and nothing that was typed rules it out.
    fn can_take(&self, id: &str) -> bool {
        let Some(option) = self.grammar.get_arguments().find(|option| option.get_id() == id) else { return false };
        !self.grammar.get_arg_conflicts_with(option).iter().any(|other| self.is_given(other.get_id().as_str()))
    }

    fn positional_paths(&self) -> Vec<PathBuf> {
        self.grammar.get_positionals().flat_map(|each| self.values(each.get_id().as_str())).collect()
    }

    fn run_folders(&self) -> RunFolders {
        // A replay's paths are recordings and plans.
        let mut paths = if self.is_replay { Vec::new() } else { self.positional_paths() };
        paths.extend(["baseline", "history", "log"].iter().flat_map(|id| self.values::<PathBuf>(id)));
        RunFolders::of(&paths)
    }

    fn options_from(&self, project: &Project) -> Vec<OsString> {
        let mut options = self.design_from(&project.design).arguments();
        for (id, path) in [("rules", &project.rules), ("baseline", &project.baseline), ("history", &project.history)] {
            if let Some(path) = path.as_ref().filter(|_| self.can_take(id) && !self.is_given(id)) {
                // A new checkout has no earlier nights, and a regression is not its own baseline.
                if id != "rules" && !path.exists() && !(id == "history" && self.is_given("record")) {
                    front::warn(format_args!(
                        "the project's {id} is not used, because {} does not exist",
                        path.display()
                    ));
                } else if !self.positional_paths().iter().any(|typed| is_same_file(typed, path)) {
                    options.extend([format!("--{id}").into(), path.into()]);
                }
            }
        }
        // Joined to its option, a value cannot be taken for another option.
        let joined = |[option, value]: &[OsString; 2]| OsString::from_iter([option.as_os_str(), "=".as_ref(), value]);
        options.as_chunks().0.iter().map(joined).collect()
    }

    /// What the typed options leave of the project's design.
    fn design_from(&self, design: &DesignOptions) -> DesignOptions {
        let has_plan = self.is_replay && self.positional_paths().first().is_some_and(|path| DraftPlan::is_plan(path));
        if !self.can_take("rtl") || has_plan || ["rtl", "file_list", "compile"].iter().any(|id| self.is_given(id)) {
            return DesignOptions::default();
        }
        let mut design = design.clone();
        if let Some(module) = self.values::<String>("module").pop()
            && design.module.take().is_some_and(|own| own != module)
        {
            // They were meant for another top.
            (design.params, design.dut) = Default::default();
        }
        if let Some(dut) = self.values::<String>("dut").pop()
            && design.dut.take() != Some(dut)
        {
            // It may be an instance of any module.
            design.module = None;
        }
        for (id, settings) in [("define", &mut design.defines), ("param", &mut design.params)] {
            let typed = self.values::<String>(id);
            settings.retain(|own| typed.iter().all(|other| setting_name(other) != setting_name(own)));
        }
        design
    }
}
