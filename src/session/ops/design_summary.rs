//! Says what was loaded of a design, and how much of a waveform it accounts for.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::time::Timescale;
use crate::io::Progress;
use crate::rtl::history::Verification;
use crate::rtl::model::{BodyKind, InstanceId};
use crate::rtl::{Model, SkippedEntry};
use crate::session::json::displayed;
use crate::session::{Session, SessionError, Side};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DesignRequest {
    /// Asks whether the dumped values are what the RTL computes.
    pub verify: bool,
}

/// A design, as it was elaborated.
#[derive(Serialize, JsonSchema)]
pub struct DesignSummary {
    /// The top module. Of several, it is the one that is in the waveform, or else the largest.
    pub top: Option<String>,
    /// The other modules that nothing instantiates.
    pub other_tops: Vec<String>,
    /// How many source and include files were read.
    pub files: usize,
    /// How many instances there are, the top modules included.
    pub instances: usize,
    /// What is outside the faulty code is still usable.
    pub errors: Vec<SourceError>,
    /// The modules that are missing or encrypted.
    pub black_boxes: Vec<String>,
    /// The files and options that were not compiled.
    pub skipped: Vec<SkippedEntry>,
    /// With `--wave`.
    #[serde(flatten)]
    pub in_wave: Option<DesignInWave>,
}

#[derive(Serialize, JsonSchema)]
pub struct SourceError {
    /// It is null for an error in an option.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
}

#[derive(Serialize, JsonSchema)]
pub struct DesignInWave {
    /// With `--wave`, the scope at which the design was found. It is empty at the top level.
    pub dut: String,
    /// With `--wave`, the module whose instance that is.
    pub dut_module: String,
    /// With `--wave`, the parameters that were set as it records them, each as `NAME=VALUE`.
    pub dumped_params: Vec<String>,
    /// With `--wave`, how many of its signals were found in the RTL.
    pub bound: usize,
    /// With `--wave`, the dumped names below `dut` that the RTL lacks, or has with another width.
    pub unbound: Vec<String>,
    /// With `--wave`, the unit of its times.
    #[serde(serialize_with = "displayed")]
    #[schemars(with = "Option<String>")]
    pub timescale: Option<Timescale>,
    /// With `--verify`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
}

impl DesignSummary {
    pub fn is_clean(&self) -> bool {
        let agrees = |found: &DesignInWave| found.verification.as_ref().is_none_or(|all| all.mismatches.is_empty());
        self.errors.is_empty() && self.in_wave.as_ref().is_none_or(|found| found.unbound.is_empty() && agrees(found))
    }
}

impl Session {
    pub fn summarise_design(
        &self,
        request: &DesignRequest,
        progress: &Progress,
    ) -> Result<DesignSummary, SessionError> {
        let binding = self.wave_files().map(|_| self.binding(progress)).transpose()?;
        let model = self.model(progress)?;
        let module = |instance| model.body(instance).module.clone();
        let top = binding.and_then(|binding| model.ancestry(binding.root()).last()).or_else(|| largest_top(model));
        let of_kind = |kind| model.instances().filter(move |&instance| model.body(instance).kind == kind);
        let black_boxes: BTreeSet<_> = of_kind(BodyKind::BlackBox).map(|it| &model.body(it).module).collect();
        let errors = model.errors.iter().map(|error| {
            let line = Some(error.at.line).filter(|&line| line > 0);
            let file = line.map(|_| model.file(error.at).display().to_string());
            SourceError { file, line, message: error.message.clone() }
        });
        let mut in_wave = None;
        if let Some(binding) = binding {
            let waves = self.bound_waves(progress)?;
            in_wave = Some(DesignInWave {
                dut: binding.scope().to_owned(),
                dut_module: module(binding.root()),
                dumped_params: binding.dumped_params().to_vec(),
                bound: binding.bound_count(),
                unbound: binding.unbound().iter().map(|&signal| waves.wave(Side::Bad).name(signal)).collect(),
                timescale: waves.wave(Side::Bad).timescale(),
                verification: request.verify.then(|| self.with_history(progress, |it| it.verify())).transpose()?,
            });
        }
        Ok(DesignSummary {
            top: top.map(module),
            other_tops: model.tops().filter(|&other| Some(other) != top).map(module).collect(),
            files: model.files.len(),
            instances: model.instances().count() - of_kind(BodyKind::Package).count(),
            errors: errors.collect(),
            black_boxes: black_boxes.into_iter().cloned().collect(),
            skipped: self.sources()?.skipped().to_vec(),
            in_wave,
        })
    }
}

fn largest_top(model: &Model) -> Option<InstanceId> {
    let size = |top| {
        let (mut size, mut waiting) = (0, vec![top]);
        while let Some(instance) = waiting.pop() {
            size += 1;
            waiting.extend(model.children(instance));
        }
        size
    };
    model.tops().min_by_key(|&top| Reverse(size(top)))
}
