//! The options that say what to replay, which every `replay` command takes.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::de::{DeserializeOwned, IntoDeserializer};

use crate::base::glob::Glob;
use crate::base::time::TypedTime;
use crate::cli::front;
use crate::cli::options::{CycleArgs, DesignArgs};
use crate::replay::{Plan, Port, PortRole, Timing};
use crate::session::ResolvedTimes;
use crate::session::replaying::DraftPlan;
use crate::wave::Direction;

#[derive(clap::Args)]
pub struct SourceArgs {
    /// A waveform, or a plan
    #[arg(value_name = "RECORDING|PLAN")]
    pub path: PathBuf,
    /// Play a fragment: the reset, and then the recording from this time on, such as 30us or 124cyc
    #[arg(long, value_name = "T")]
    from: Option<TypedTime>,
    /// Play up to this time
    #[arg(long, value_name = "T")]
    to: Option<TypedTime>,
    #[command(flatten)]
    cycles: CycleArgs,
    /// Set the role of the inputs that match a glob: clock, reset-low, reset-high or data (repeatable)
    #[arg(long, value_name = "PORT=ROLE", value_parser = setting::<PortRole>)]
    role: Vec<(Glob, PortRole)>,
    /// Set when these inputs change relative to a simultaneous clock edge: before, edge, after, late-edge or last
    /// (repeatable)
    #[arg(long, value_name = "PORT=WHEN", value_parser = setting::<Timing>)]
    timing: Vec<(Glob, Timing)>,
    /// Set whether these inputs' first values arrive as edges at time zero: true or false (repeatable)
    #[arg(long, value_name = "PORT=BOOL", value_parser = switch)]
    first_edge: Vec<(Glob, bool)>,
    /// Do not expect the design to drive these inouts (repeatable)
    #[arg(long, value_name = "PORT")]
    input_only: Vec<Glob>,
    /// Drive these inputs with a constant, such as 0 or 'h1f (repeatable)
    #[arg(long, value_name = "PORT=VALUE", value_parser = setting::<String>)]
    hold: Vec<(Glob, String)>,
    #[command(flatten)]
    pub design: DesignArgs,
}

fn setting<T: DeserializeOwned>(text: &str) -> anyhow::Result<(Glob, T)> {
    let (ports, value) = text.split_once('=').context("it has no `=`")?;
    let word = value.trim().to_ascii_lowercase();
    let value: Result<T, serde::de::value::Error> = T::deserialize(word.into_deserializer());
    Ok((Glob::new(ports.trim()), value?))
}

fn switch(text: &str) -> anyhow::Result<(Glob, bool)> {
    let (ports, word) = setting::<String>(text)?;
    Ok((ports, word.parse()?))
}

impl SourceArgs {
    /// The plan may have faults.
    pub fn draft(&self) -> anyhow::Result<DraftPlan> {
        let design = self.design.options();
        self.amend(front::with_progress("reading", |progress| DraftPlan::open(&self.path, &design, progress))?)
    }

    /// Applies the port and window options to `draft`.
    pub fn amend(&self, mut draft: DraftPlan) -> anyhow::Result<DraftPlan> {
        draft.notes.iter().for_each(front::warn);
        let plan = &mut draft.plan;
        apply(plan, &self.role, |port, &role| (port.role, port.evidence) = (role, None))?;
        apply(plan, &self.timing, |port, &timing| (port.timing, port.retimed) = (Some(timing), false))?;
        apply(plan, &self.first_edge, |port, &is_edge| (port.first_edge, port.retimed) = (Some(is_edge), false))?;
        let inouts: Vec<_> = self.input_only.iter().map(|glob| (glob.clone(), ())).collect();
        apply(plan, &inouts, |port, ()| port.input_only = port.direction == Direction::Inout)?;
        apply(plan, &self.hold, |port, value| port.hold = Some(value.clone()))?;
        if self.from.or(self.to).is_some() {
            let read = |progress: &_| draft.wave.cycles(&self.cycles.options(), progress);
            let cycles = || Ok(front::with_progress("counting cycles", read)?.into());
            let ResolvedTimes { from, to, note, .. } = ResolvedTimes::of([None, self.from, self.to], cycles)?;
            note.iter().for_each(front::notify);
            plan.chain = plan.fragment(&draft.recorded_ports, from, to)?;
        }
        Ok(draft)
    }

    pub fn valid_draft(&self) -> anyhow::Result<DraftPlan> {
        let draft = self.draft()?;
        draft.plan.validate(&draft.wave).with_context(|| self.path.display().to_string())?;
        Ok(draft)
    }
}

pub fn apply<T>(plan: &mut Plan, settings: &[(Glob, T)], set: impl Fn(&mut Port, &T)) -> anyhow::Result<()> {
    for (glob, value) in settings {
        let found = plan.ports.iter_mut().filter(|port| port.drive && glob.matches(port.name.as_bytes()));
        ensure!(found.map(|port| set(port, value)).count() > 0, "no input is named {glob}");
    }
    Ok(())
}
