//! The options that name the RTL, and the others that steer the ranking of suspects.

use std::path::PathBuf;
use std::time::Duration;

use super::duration;

use crate::cli::sim::simulator_parser;

use crate::rtl::DesignOptions;
use crate::session::{Expectation, LineOptions, RankOptions, SimulatorChoice};
use crate::sim::Simulator;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Design")]
pub struct DesignArgs {
    /// A source file of the design, or a folder from which the files that the top needs are taken (repeatable)
    #[arg(long, value_name = "FILE|DIR")]
    rtl: Vec<PathBuf>,
    /// A simulator's file list, or a script or a log with its compile command (repeatable)
    #[arg(short = 'f', long, value_name = "FILELIST")]
    file_list: Vec<PathBuf>,
    /// A folder with include files or modules (repeatable)
    #[arg(long, short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// A macro that the design was built with (repeatable)
    #[arg(long, short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// A parameter of the top module (repeatable)
    #[arg(long, value_name = "NAME=VALUE")]
    param: Vec<String>,
    /// The top module [default: the one that fits the waveform]
    #[arg(long, value_name = "NAME")]
    module: Option<String>,
    /// The top module's instance in the waveform [default: found by its signals]
    #[arg(long, value_name = "PATH")]
    dut: Option<String>,
}

impl DesignArgs {
    pub fn options(&self) -> DesignOptions {
        let DesignArgs { rtl, file_list, include, define, param, module, dut } = self.clone();
        DesignOptions {
            rtl,
            file_lists: file_list,
            include_folders: include,
            defines: define,
            params: param,
            module,
            dut,
        }
    }
}

/// Flatten it last, since it opens headings in the help.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Suspects")]
pub struct RankingArgs {
    /// A file of signal names or globs that are known noise; they are ranked last
    #[arg(long, value_name = "FILE")]
    ignore_file: Option<PathBuf>,
    /// The waveforms of a seed that passes on both builds; what differs there is ranked as noise
    #[arg(long, num_args = 2, value_names = ["GOOD", "BAD"], action = clap::ArgAction::Set)]
    noise: Vec<PathBuf>,
    /// Say what was wrong, in place of the error's message; TIME defaults to the failure (repeatable)
    #[arg(long, value_name = "SIGNAL=VALUE[@TIME]", value_parser = expectation)]
    expect: Vec<String>,
    /// How long to try edits of the RTL, such as 30s or 5m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    search_time: Option<Duration>,
    /// The last commit at which the test passed; lines changed since then rank higher [default: the good run's]
    #[arg(long, value_name = "REV")]
    good_commit: Option<String>,
    /// Replay the first few edits on a real simulator, in a private copy [default: the one that wrote the waveform]
    #[arg(long, value_name = "SIMULATOR", ignore_case = true, value_parser = simulator_parser(Simulator::is_tested))]
    confirm: Option<Option<Simulator>>,
    #[command(flatten)]
    design: DesignArgs,
}

impl RankingArgs {
    pub fn of_design(design: DesignOptions) -> RankingArgs {
        let DesignOptions { rtl, file_lists, include_folders, defines, params, module, dut } = design;
        let (file_list, include, define, param) = (file_lists, include_folders, defines, params);
        RankingArgs {
            design: DesignArgs { rtl, file_list, include, define, param, module, dut },
            ..RankingArgs::default()
        }
    }

    pub fn options(&self) -> RankOptions {
        let RankingArgs { ignore_file, noise, expect, search_time, good_commit, confirm, design } = self.clone();
        let confirm = confirm.map(|named| named.map_or(SimulatorChoice::Fitting, SimulatorChoice::Named));
        let lines = LineOptions { expected: expect, time_limit: search_time, good_commit, confirm };
        RankOptions { design: design.options(), ignore_file, noise: noise.try_into().ok(), lines, is_hurried: false }
    }
}

fn expectation(typed: &str) -> Result<String, String> {
    typed.parse::<Expectation>().map(|_| typed.to_owned())
}
