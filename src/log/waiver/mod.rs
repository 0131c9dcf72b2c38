//! Loads [waivers](crate::base::waiver) from a file. This part is not shared with the simulator plug-in.

mod hits;

use std::path::Path;

use chrono::{Datelike, Local};

pub(crate) use hits::{HITS_ID, Hits};

use crate::base::waiver::{Day, WaiverSyntaxError};
pub use crate::base::waiver::{MOST_WAIVERS, Waiver, WaiverAction, Waivers, is_catch_all, quoted, unmarked};
use crate::config::{self, ConfigError};
use crate::log::Glob;

impl Waivers {
    pub fn load(path: &Path) -> Result<Waivers, ConfigError> {
        let now = Local::now();
        let today = Day { year: now.year(), month: now.month(), day: now.day() };
        let invalid = |WaiverSyntaxError { path, line, problem }| ConfigError::Invalid { path, line, problem };
        Waivers::parse(path, &config::read(path)?, today).map_err(invalid)
    }

    /// A hash of what the waivers do, or `None` if none is in force.
    pub fn digest(&self) -> Option<String> {
        let text = |glob: &Option<Glob>| glob.as_ref().map(Glob::to_string).unwrap_or_default();
        let mut digest = sha1_smol::Sha1::new();
        for waiver in &self.in_force {
            let Waiver { action, id, comp, sev, text: text_glob, .. } = waiver;
            digest.update(format!("{action:?}\n{id}\n{}\n{sev:?}\n{}\n", text(comp), text(text_glob)).as_bytes());
        }
        (!self.in_force.is_empty()).then(|| digest.digest().to_string())
    }
}
