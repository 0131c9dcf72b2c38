//! Writes a design's sources as the arguments of the simulators that dvlens runs.

use std::ffi::OsString;

use super::Sources;

impl Sources {
    /// The arguments as Verilator takes them, without the top module and the parameters.
    pub fn for_verilator(&self) -> Vec<OsString> {
        let job = &self.job;
        let mut arguments = Vec::new();
        // Verilator looks for includes and modules in the same folders.
        let only_libraries = job.library_folders.iter().filter(|folder| !job.include_folders.contains(folder));
        for folder in job.include_folders.iter().chain(only_libraries) {
            arguments.extend(["-y".into(), folder.into()]);
        }
        arguments.extend(job.library_endings.iter().map(|ending| format!("+libext+{ending}").into()));
        arguments.extend(job.timescale.iter().flat_map(|timescale| ["--timescale".into(), timescale.into()]));
        arguments.extend(self.macros_and_files("-v"));
        arguments
    }

    /// The arguments as Icarus takes them, without the top module and the parameters.
    pub(crate) fn for_icarus(&self) -> Vec<OsString> {
        let job = &self.job;
        let mut arguments = vec!["-Y.sv".into()];
        arguments.extend(job.library_endings.iter().map(|ending| format!("-Y{ending}").into()));
        for (option, folders) in [("-y", &job.library_folders), ("-I", &job.include_folders)] {
            arguments.extend(folders.iter().flat_map(|folder| [option.into(), folder.into()]));
        }
        arguments.extend(self.macros_and_files("-l"));
        arguments
    }

    fn macros_and_files(&self, library_option: &'static str) -> impl Iterator<Item = OsString> {
        let macros = self.job.defines.iter().map(|define| format!("-D{define}").into());
        let libraries = self.job.library_files.iter().flat_map(move |file| [library_option.into(), file.into()]);
        macros.chain(self.job.files.iter().map(Into::into)).chain(libraries)
    }
}
