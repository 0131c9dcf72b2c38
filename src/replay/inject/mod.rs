//! Recording and replay inside a user's own testbench.
//!
//! `injector` writes the one file that is added to the compile command. At time zero the plug-in has dvlens read the
//! `settings`, and fit a plan to the ports of the running testbench (`mapping`).

mod injector;
mod mapping;
mod settings;

pub(crate) use injector::{HEADING, injector, wiring_of_plan};
pub(crate) use mapping::{fit, plan_for};
pub use settings::{BaseFolders, Fallback, InjectorSettings, chain};
