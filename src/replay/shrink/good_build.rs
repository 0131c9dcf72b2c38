//! The good build, described by how it differs from the failing one.

use std::path::PathBuf;

use crate::replay::ReplayError;
use crate::replay::simulate::Compiler;
use crate::rtl::{DesignOptions, Sources, setting_name};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GoodBuild {
    /// Each of these files replaces those that declare the same modules.
    pub rtl: Vec<PathBuf>,
    /// These replace all of the failing build's files and lists.
    pub file_lists: Vec<PathBuf>,
    /// These folders are searched first.
    pub include_folders: Vec<PathBuf>,
    pub defines: Vec<String>,
    pub undefines: Vec<String>,
    pub params: Vec<String>,
}

impl GoodBuild {
    /// Reads a line like [`DesignOptions::from_line`] does. The line has only what differs from the failing build.
    pub fn from_line(typed: &str) -> Result<GoodBuild, String> {
        let (design, undefines) = DesignOptions::with_undefines(typed)?;
        let DesignOptions { rtl, file_lists, include_folders, defines, params, module: None, dut: None } = design
        else {
            return Err("the good build has the same --module and --dut".to_owned());
        };
        Ok(GoodBuild { rtl, file_lists, include_folders, defines, undefines, params })
    }

    pub(crate) fn is_given(&self) -> bool {
        *self != GoodBuild::default()
    }

    pub(super) fn design(&self, failing: &DesignOptions) -> DesignOptions {
        let GoodBuild { file_lists, include_folders, params, .. } = self.clone();
        let mut design = failing.clone();
        design.amend(&DesignOptions { file_lists, include_folders, params, ..DesignOptions::default() });
        design
    }

    pub(super) fn sources(&self, failing: &DesignOptions) -> Result<Sources, ReplayError> {
        let mut design = self.design(failing);
        // A macro may decide which files of a folder are needed.
        design.defines.extend(self.defines.iter().cloned());
        let mut sources = Compiler::sources(&design)?;
        if let Some(unknown) = self.undefines.iter().find(|name| !sources.undefine(setting_name(name))) {
            return Err(ReplayError::Plan(format!("--good-undefine: the failing build does not define {unknown}")));
        }
        for define in &self.defines {
            sources.define(define);
        }
        let defines = sources.job().defines;
        sources.substitute(Compiler::sources(&DesignOptions { rtl: self.rtl.clone(), defines, ..Default::default() })?);
        Ok(sources)
    }
}
