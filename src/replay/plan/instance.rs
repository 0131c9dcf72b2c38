//! Loads the RTL, and chooses the instance in it that a recording is to be replayed into.

use std::sync::Arc;

use crate::base::text::counted;
use crate::io::Progress;
use crate::replay::ReplayError;
use crate::rtl::eval::Part;
use crate::rtl::model::{BodyKind, InstanceId};
use crate::rtl::{Binding, DesignError, DesignOptions, Model, Sources};
use crate::wave::{Direction, ScopeId, Wave, is_dut_name, outwards, split_path};

const MAX_LISTED: usize = 5;

/// The instance to replay, in the RTL and in the recording.
pub struct PlanRtl {
    pub binding: Binding,
    pub instance: InstanceId,
    pub scope: ScopeId,
    /// The parameters that the options and their file lists give the top module.
    pub top_params: Vec<String>,
    /// The bits of each of the plan's ports.
    pub bits: Vec<Part>,
}

impl PlanRtl {
    /// Returns `None`, with a note, if errors in the RTL may hide ports.
    pub fn find(
        wave: &Wave,
        options: &DesignOptions,
        notes: &mut Vec<String>,
        progress: &Progress,
    ) -> Result<Option<PlanRtl>, ReplayError> {
        let sources = Sources::gather(options)?;
        notes.extend(sources.warnings());
        let instead = "The ports are taken from the waveform instead";
        let model = match load(&sources, wave, options, progress) {
            Ok(model) => Arc::new(model),
            Err(DesignError::Cancelled(cancelled)) => return Err(cancelled.into()),
            Err(cause) => {
                notes.push(format!("{instead}, because {cause}."));
                return Ok(None);
            }
        };
        let found = locate(&model, wave, options);
        let fatal = found.as_ref().map_or(model.errors.first(), |&(_, instance)| model.error_among_ports(instance));
        if let Some(error) = fatal {
            notes.push(format!("{instead}, because the design does not compile: {}", model.error_text(error)));
            return Ok(None);
        }
        if let Some(first) = model.errors.first() {
            let (count, first) = (counted(model.errors.len(), "error"), model.error_text(first));
            notes.push(format!("The RTL has {count} outside the replayed module. The first is {first}"));
        }
        let (binding, instance) = found?;
        if model.parent(instance).is_none() && !model.body(instance).interface_ports.is_empty() {
            notes.push(
                "The design's interfaces have their default parameters. For others, add the file that instantiates it."
                    .into(),
            );
        }
        let scope = wave.scope(&binding.path(instance))?;
        Ok(Some(PlanRtl { binding, instance, scope, top_params: sources.top_params(), bits: Vec::new() }))
    }

    pub fn model(&self) -> &Model {
        self.binding.model()
    }
}

/// Only an instance of a module shows the parameters of the interfaces on its ports.
fn load(sources: &Sources, wave: &Wave, options: &DesignOptions, progress: &Progress) -> Result<Model, DesignError> {
    let alone = Model::load(&sources.job().simulated_like(wave), progress)?;
    let Some(module) = &options.module else { return Ok(alone) };
    if alone.tops().all(|top| alone.body(top).interface_ports.is_empty()) {
        return Ok(alone);
    }
    let all = Sources::gather(&DesignOptions { module: None, params: Vec::new(), ..options.clone() });
    let Ok(all) = all else { return Ok(alone) };
    let whole = Model::load(&all.job().simulated_like(wave), progress)?;
    let is_instantiated = whole.instances().any(|it| whole.parent(it).is_some() && whole.body(it).module == *module);
    Ok(if is_instantiated { whole } else { alone })
}

fn locate(model: &Arc<Model>, wave: &Wave, options: &DesignOptions) -> Result<(Binding, InstanceId), ReplayError> {
    let no_fit = || {
        let place = options.dut.as_deref().unwrap_or("any scope of the recording");
        ReplayError::Plan(format!("no port of the design is in {place}; check --module and --dut"))
    };
    let bind = |dut: Option<&str>, module: Option<&String>| {
        let options =
            DesignOptions { dut: dut.map(str::to_owned), module: module.cloned(), ..DesignOptions::default() };
        Binding::new(model.clone(), wave, &options).map_err(|_| no_fit())
    };
    options.dut.as_deref().map(|dut| wave.scope(dut)).transpose()?;
    let mut binding = bind(options.dut.as_deref(), options.module.as_ref())?;
    let scopes = [binding.scope().to_owned()].into_iter().chain(binding.rivals().iter().cloned());
    let (scope, ()) = only_dut(scopes.map(|scope| (scope, ())).collect())?.ok_or_else(no_fit)?;
    if scope != binding.scope() {
        binding = bind(Some(&scope), options.module.as_ref())?;
    }
    // A block must not be replayed in place of the design just because the design's own names have changed.
    while options.dut.is_none()
        && let Some(parent) = model.parent(binding.root()).filter(|_| options.module.is_none())
        && let Some(scope) = scope_with_inputs(model, parent, wave, binding.scope())
    {
        binding = bind(Some(&scope), Some(&model.body(parent).module))?;
    }

    // The RTL may come with its testbench, which has no ports.
    let is_wanted = |&instance: &InstanceId| {
        let body = model.body(instance);
        body.kind == BodyKind::Module
            && options.module.as_ref().is_none_or(|module| *module == body.module)
            && !(body.interface_ports.is_empty() && model.contents(instance).ports.is_empty())
    };
    let mut tier = vec![binding.root()];
    while !tier.is_empty() {
        let mut found: Vec<_> = tier.iter().copied().filter(is_wanted).map(|it| (binding.path(it), it)).collect();
        let rank =
            |(path, it): &(String, InstanceId)| (is_dut_name(split_path(path).1), model.contents(*it).vars.len());
        let best = found.iter().map(rank).max();
        found.retain(|each| Some(rank(each)) == best);
        if let Some((_, instance)) = only_dut(found)? {
            return Ok((binding, instance));
        }
        tier = tier.iter().flat_map(|&outer| model.children(outer)).filter(|&it| binding.is_dumped(it)).collect();
    }
    Err(no_fit())
}

/// Of several instances that fit, only one that is named like a DUT is taken without asking.
fn only_dut<T>(mut fits: Vec<(String, T)>) -> Result<Option<(String, T)>, ReplayError> {
    let is_named = |(path, _): &(String, T)| is_dut_name(split_path(path).1);
    if fits.iter().any(is_named) {
        fits.retain(is_named);
    }
    if fits.iter().any(|(path, _)| *path != fits[0].0) {
        let paths: Vec<_> = fits.iter().take(MAX_LISTED).map(|(path, _)| path.as_str()).collect();
        return Err(ReplayError::Plan(format!("several instances fit; name one with --dut: {}", paths.join(", "))));
    }
    Ok(fits.pop())
}

/// The nearest scope around `inner` that has a signal for each packed input of `instance`, if there are any of those.
fn scope_with_inputs(model: &Model, instance: InstanceId, wave: &Wave, inner: &str) -> Option<String> {
    let mut inputs = model.plain_ports(instance);
    inputs.retain(|port| port.direction == Direction::Input && model.type_of(port.variable).is_packed());
    let has_all = |scope: &&str| {
        let members = wave.scope(scope).map(|scope| wave.members(scope)).unwrap_or_default();
        !inputs.is_empty() && inputs.iter().all(|port| members.contains_key(port.name.as_str()))
    };
    outwards(inner).skip(1).find(has_all).map(str::to_owned)
}
