//! The arguments that add a kit to each simulator's compile command.

use super::kit::{DPI_LIBRARY, Kit, KitError, VPI_MODULE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Simulator {
    Icarus,
    Verilator,
    Vcs,
    Xcelium,
    Questa,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Methodology {
    Plain,
    Uvm,
}

impl Simulator {
    pub(crate) const ALL: [Simulator; 5] =
        [Simulator::Icarus, Simulator::Verilator, Simulator::Vcs, Simulator::Xcelium, Simulator::Questa];

    /// Its name on the command line.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Simulator::Icarus => "icarus",
            Simulator::Verilator => "verilator",
            Simulator::Vcs => "vcs",
            Simulator::Xcelium => "xcelium",
            Simulator::Questa => "questa",
        }
    }

    /// Its name in a sentence.
    pub(crate) fn title(self) -> &'static str {
        ["Icarus", "Verilator", "VCS", "Xcelium", "Questa"][self as usize]
    }

    /// The program that compiles a design.
    pub(crate) fn compiler(self) -> &'static str {
        ["iverilog", "verilator", "vcs", "xrun", "vlog"][self as usize]
    }

    pub(crate) fn is_installed(self) -> bool {
        let path = std::env::var_os("PATH").unwrap_or_default();
        std::env::split_paths(&path).any(|folder| folder.join(self.compiler()).is_file())
    }

    /// The arguments for the other simulators follow their manuals, and have never been run.
    pub(crate) fn is_tested(self) -> bool {
        matches!(self, Simulator::Icarus | Simulator::Verilator)
    }
}

impl Kit {
    /// The include folder, the packages and the plug-in. They go after the UVM library and before the user's files.
    pub(crate) fn flags(&self, simulator: Simulator, methodology: Methodology) -> Result<Vec<String>, KitError> {
        if (simulator, methodology) == (Simulator::Icarus, Methodology::Uvm) {
            return Err(KitError::UvmOnIcarus);
        }
        let folder = self.plain_folder()?;
        let mut flags = match simulator {
            Simulator::Icarus => vec!["-g2012".to_owned(), format!("-I{folder}/sv")],
            _ => vec![format!("+incdir+{folder}/sv")],
        };
        flags.push(format!("{folder}/sv/dvlens_pkg.sv"));
        if methodology == Methodology::Uvm {
            flags.push(format!("{folder}/sv/dvlens_uvm_pkg.sv"));
        }
        flags.extend(self.plug_in_flags(simulator)?);
        Ok(flags)
    }

    /// The arguments for the plug-in alone. The built simulation keeps its full path, and needs no option to find it.
    pub(crate) fn plug_in_flags(&self, simulator: Simulator) -> Result<Vec<String>, KitError> {
        let folder = self.plain_folder()?;
        let library = format!("{folder}/{DPI_LIBRARY}");
        Ok(match simulator {
            Simulator::Icarus => vec![format!("-m{folder}/{VPI_MODULE}")],
            Simulator::Verilator | Simulator::Vcs => vec![library],
            // The standard's -sv_lib takes a path without its extension.
            Simulator::Xcelium | Simulator::Questa => vec!["-sv_lib".into(), library.trim_end_matches(".so").into()],
        })
    }

    /// The flags pass unquoted through a shell and a makefile, and `+` separates the folders of `+incdir+`.
    fn plain_folder(&self) -> Result<&str, KitError> {
        let is_plain = |text: &&str| text.chars().all(|c| c.is_alphanumeric() || "/._-@,~".contains(c));
        self.folder.to_str().filter(is_plain).ok_or_else(|| KitError::AwkwardPath(self.folder.clone()))
    }
}
