//! `dvlens sim`: the files and arguments that add dvlens to a simulation.

use std::path::PathBuf;

use super::{Finding, Front, front};
use crate::report::replay::{SimExport, SimFlags};
use crate::report::write_lines;
use crate::sim::{Kit, Methodology, Simulator};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write sv/ and the plug-in into a folder
    Export {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print the arguments to compile with, after the UVM library and before your own files
    Flags {
        #[arg(ignore_case = true)]
        simulator: Name,
        /// Add the package for UVM testbenches
        #[arg(long)]
        uvm: bool,
        /// Use this export [default: a copy in your cache folder]
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Name {
    Icarus,
    Verilator,
    Vcs,
    Xcelium,
    Questa,
}

impl From<Name> for Simulator {
    fn from(name: Name) -> Simulator {
        match name {
            Name::Icarus => Simulator::Icarus,
            Name::Verilator => Simulator::Verilator,
            Name::Vcs => Simulator::Vcs,
            Name::Xcelium => Simulator::Xcelium,
            Name::Questa => Simulator::Questa,
        }
    }
}

pub fn run(command: &Command, front: &mut Front) -> anyhow::Result<Finding> {
    match command {
        Command::Export { folder } => {
            let export = SimExport { folder: Kit::export(folder)?.folder().display().to_string() };
            front.print(&export, |out, _| {
                write_lines(out, [format!("Wrote sv/ and the plug-in into {}", export.folder)])
            })?;
        }
        Command::Flags { simulator, uvm, from } => {
            let simulator = Simulator::from(*simulator);
            let kit = from.as_deref().map_or_else(Kit::cached, Kit::open)?;
            let flags = kit.flags(simulator, if *uvm { Methodology::Uvm } else { Methodology::Plain })?;
            if !simulator.is_tested() {
                front::warn("these arguments follow the simulator's manual and are untested");
            }
            let result = SimFlags { flags, tested: simulator.is_tested() };
            front.print(&result, |out, _| write_lines(out, [result.flags.join(" ")]))?;
        }
    }
    Ok(Finding::NothingWrong)
}
