//! The stops that depend on the RTL alone: declarations, instances, macros, includes and the passes of a generate loop.

use std::path::Path;

use super::{SignalAt, SourcePage, Stop, StopReason, WantedName};
use crate::io::Progress;
use crate::rtl::Binding;
use crate::rtl::eval::Part;
use crate::rtl::listing::{ListedName, Meaning, Viewpoint, loop_block};
use crate::rtl::model::{BodyKind, ExprKind, InstanceId, Place, ProcessKind, Variable};
use crate::session::{Session, SessionError};
use crate::wave::split_path;

/// The instance that a scope is or lies in, with the rest of the path as its block.
pub(super) fn viewpoint_of(binding: &Binding, scope: &str) -> Option<Viewpoint> {
    let (model, path) = (binding.model(), format!("{scope}."));
    let mut instance = binding.instance_around(&path)?;
    let mut rest = path.strip_prefix(&binding.path(instance)).unwrap_or_default().trim_start_matches('.');
    // An instance that the waveform lacks, or an interface port.
    let inner = |instance, rest: &str| {
        rest.match_indices('.').find_map(|(dot, _)| Some((model.step(instance, &rest[..dot])?, dot + 1)))
    };
    while let Some((child, end)) = inner(instance, rest) {
        (instance, rest) = (child, &rest[end..]);
    }
    Some(Viewpoint { block: rest.trim_end_matches('.').replace('(', "[").replace(')', "]"), ..Viewpoint::of(instance) })
}

pub(super) fn declaration_of(binding: &Binding, variable: Variable) -> Result<Stop, SessionError> {
    let (model, var) = (binding.model(), binding.model().var(variable));
    let viewpoint =
        Viewpoint { block: loop_block(split_path(&var.name).0).to_owned(), ..Viewpoint::of(variable.instance) };
    let wanted = Some(WantedName::Written(Part::whole(model, variable)));
    Ok(Stop { reason: StopReason::Declaration, wanted, ..Stop::in_rtl(binding, viewpoint, var.at)? })
}

/// The start of the module, or of the viewpoint's block in it.
fn module_of(binding: &Binding, viewpoint: Viewpoint) -> Result<Stop, SessionError> {
    let (model, instance, block) = (binding.model(), viewpoint.instance, format!("{}.", viewpoint.block));
    let (body, vars) = (model.body(instance), model.contents(instance).vars.iter().map(|var| (&var.name, var.at)));
    let members = vars.chain(body.children.iter().map(|child| (&child.name, child.at)));
    let first = members.filter(|(name, _)| name.starts_with(&block)).map(|(_, at)| at).min();
    if body.kind == BodyKind::BlackBox {
        return Err(SessionError::refusal(format!("the RTL that was given has no module {}", body.module)));
    }
    Stop::in_rtl(binding, viewpoint, first.unwrap_or(body.at))
}

impl Session {
    pub fn declaration_stop(&self, signal: &SignalAt, progress: &Progress) -> Result<Stop, SessionError> {
        declaration_of(self.binding(progress)?, self.bits_of(signal, progress)?.variable)
    }

    /// With `None`, the design's outermost module.
    pub fn scope_stop(&self, scope: Option<&str>, progress: &Progress) -> Result<Stop, SessionError> {
        let binding = self.binding(progress)?;
        let viewpoint = scope.map_or(Some(Viewpoint::of(binding.root())), |scope| viewpoint_of(binding, scope));
        let outside = || SessionError::refusal(format!("{} is not in the RTL", scope.unwrap_or_default()));
        module_of(binding, viewpoint.ok_or_else(outside)?)
    }

    /// Goes into an instance, through a port, to an included file or a macro's definition, or else to a declaration.
    pub fn inner_stop(
        &self,
        page: &SourcePage,
        line: u32,
        name: Option<&ListedName>,
        progress: &Progress,
    ) -> Result<Stop, SessionError> {
        let nothing = || SessionError::refusal("there is no instance, signal, macro or include here");
        let viewpoint = page.viewpoint.as_ref().ok_or_else(nothing)?;
        let binding = self.binding(progress)?;
        let (model, viewpoint) = (binding.model(), viewpoint.require(binding)?.clone());
        let in_file = |file: usize, line| Stop::in_rtl(binding, viewpoint.clone(), Place { file: file as u32, line });
        if let Some(included) = page.file.included_by(line) {
            let own: &Path = included.trim_start_matches(['.', '/']).as_ref();
            let found = model.files.iter().position(|file| file.ends_with(own));
            return in_file(found.ok_or_else(|| SessionError::refusal(format!("{included} was not compiled")))?, 1);
        }
        let name = name.ok_or_else(nothing)?;
        match &name.meaning {
            &Meaning::Instance(instance) => module_of(binding, Viewpoint::of(instance)),
            Meaning::Signal(bits) => declaration_of(binding, bits.port.unwrap_or(bits.part.variable)),
            Meaning::Macro => {
                let own = model.files.iter().position(|file| *file == page.file.path);
                for file in own.into_iter().chain(0..model.files.len()) {
                    progress.check()?;
                    let text = self.source_cache.file(model, &model.files[file]).ok();
                    if let Some(line) = text.and_then(|text| text.definition_of(&name.path)) {
                        return in_file(file, line);
                    }
                }
                Err(SessionError::refusal(format!("no file defines {}", name.path)))
            }
        }
    }

    /// Goes to where the instance is made. If `name` is one of its ports, that is to the port's connection.
    pub fn outer_stop(
        &self,
        page: &SourcePage,
        name: Option<&ListedName>,
        progress: &Progress,
    ) -> Result<Stop, SessionError> {
        let viewpoint =
            page.viewpoint.as_ref().ok_or_else(|| SessionError::refusal("this file is shown without an instance"))?;
        let binding = self.binding(progress)?;
        let (model, instance) = (binding.model(), viewpoint.require(binding)?.instance);
        let parent = model.parent(instance).ok_or_else(|| SessionError::refusal("this is the top of the RTL"))?;
        let child = model.instantiation(instance);
        let outer = Viewpoint { block: loop_block(&child.name).to_owned(), ..Viewpoint::of(parent) };
        let connection = name.and_then(|name| match &name.meaning {
            Meaning::Signal(bits) if bits.part.variable.instance == instance => {
                connection_of(binding, parent, bits.part.variable)
            }
            _ => None,
        });
        let (at, wanted) = connection.unwrap_or((child.at, WantedName::Instance(instance)));
        Ok(Stop { wanted: Some(wanted), ..Stop::in_rtl(binding, outer, at)? })
    }

    /// The same line in the pass of its generate loop that is `by` passes further on, wrapping around at the end.
    pub fn pass_stop(
        &self,
        page: &SourcePage,
        line: u32,
        name: Option<&ListedName>,
        by: isize,
        progress: &Progress,
    ) -> Result<Stop, SessionError> {
        let no_loop = || SessionError::refusal("this line is in no generate loop");
        let viewpoint = page.viewpoint.as_ref().ok_or_else(no_loop)?;
        let binding = self.binding(progress)?;
        let (model, instance) = (binding.model(), viewpoint.require(binding)?.instance);
        let file = model.files.iter().position(|file| *file == page.file.path).ok_or_else(no_loop)?;
        let (index, at) = (self.source_cache.index(model, instance), Place { file: file as u32, line });
        let blocks = index.blocks_at(model, instance, at);
        let here = blocks.iter().position(|block| page.line(line).is_some_and(|line| line.block == *block));
        let next = here.map_or(0, |here| (here as isize + by).rem_euclid(blocks.len() as isize) as usize);
        let block = blocks.get(next).ok_or_else(no_loop)?.to_string();
        let wanted = name.map(|name| WantedName::At(name.span.start));
        Ok(Stop { wanted, ..Stop::in_rtl(binding, Viewpoint { block, ..Viewpoint::of(instance) }, at)? })
    }
}

/// Where `parent` connects a port of one of its children, and the first name that is connected.
fn connection_of(binding: &Binding, parent: InstanceId, port: Variable) -> Option<(Place, WantedName)> {
    let (model, contents) = (binding.model(), binding.model().contents(parent));
    let is_connection = |kind| matches!(kind, ProcessKind::Connection { .. });
    let mut accesses = model.accesses(port).into_iter();
    let own = accesses.find(|it| it.process.instance == parent && is_connection(model.process(it.process).kind))?;
    let named = contents.accesses_within(&[], &[model.process(own.process).body]);
    let is_signal = |expr| !matches!(contents.expr(contents.name_within(expr)).kind, ExprKind::Var(var) if contents.var(var).is_constant());
    let outer = named.iter().rev().map(|access| access.expr).find(|&expr| expr != own.expr && is_signal(expr));
    Some((own.at, outer.map_or(WantedName::Instance(port.instance), WantedName::Expr)))
}
