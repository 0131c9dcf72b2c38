//! `dvlens sim`: the files and arguments that add dvlens to a simulation.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{Conclusion, Front, front};
use crate::report::replay::{SimExport, SimFlags};
use crate::report::write_lines;
use crate::sim::{Kit, Methodology, Simulator};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write sv/ and the plug-in into a folder
    Export {
        /// The folder to write into
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print the arguments to compile with, after the UVM library and before your own files
    Flags {
        /// The simulator that will compile the testbench
        #[arg(ignore_case = true, value_parser = simulator_parser(|_| true))]
        simulator: Simulator,
        /// Add the package for UVM testbenches
        #[arg(long)]
        uvm: bool,
        /// Use this folder, written by `sim export` [default: a copy in your cache folder]
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
    },
}

/// Parses the name of a simulator for which `is_allowed` holds.
pub fn simulator_parser(is_allowed: fn(Simulator) -> bool) -> impl TypedValueParser<Value = Simulator> {
    let names = Simulator::ALL.into_iter().filter(|&simulator| is_allowed(simulator)).map(Simulator::name);
    let named = |typed: String| Simulator::ALL.into_iter().find(|each| each.name().eq_ignore_ascii_case(&typed));
    PossibleValuesParser::new(names).try_map(move |typed| named(typed).ok_or("there is no such simulator"))
}

pub fn run(command: &Command, front: &mut Front) -> anyhow::Result<Conclusion> {
    match command {
        Command::Export { folder } => {
            let export = SimExport { folder: Kit::export(folder)?.folder().display().to_string() };
            front.print(&export, |out, _| {
                write_lines(out, [format!("Wrote sv/ and the plug-in into {}", export.folder)])
            })?;
        }
        Command::Flags { simulator, uvm, from } => {
            let kit = from.as_deref().map_or_else(Kit::cached, Kit::open)?;
            let flags = kit.flags(*simulator, if *uvm { Methodology::Uvm } else { Methodology::Plain })?;
            if !simulator.is_tested() {
                front::warn("these arguments follow the simulator's manual and are untested");
            }
            let result = SimFlags { flags, tested: simulator.is_tested() };
            front.print(&result, |out, _| write_lines(out, [result.flags.join(" ")]))?;
        }
    }
    Ok(Conclusion::NothingWrong)
}
