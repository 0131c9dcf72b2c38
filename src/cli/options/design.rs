//! The options that name the RTL.

use std::path::PathBuf;

use crate::rtl::DesignOptions;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Design")]
pub struct DesignArgs {
    /// A source file of the design, which Verilator reads to find assignments and ports (repeatable)
    #[arg(long, value_name = "FILE")]
    rtl: Vec<PathBuf>,
    /// A list of source files, with +incdir+, +define+, -y, -v and nested lists (repeatable)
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
