//! Leaves out the files that one module does not need, such as the testbench in a bench's file list.

use rustc_hash::FxHashSet;

use super::index::{FileOrigin, Index, IndexedFile};
use super::outline::Role;
use super::selection::Selection;
use super::{CompileJob, Sources};

impl Sources {
    /// The files keep their order. `None` if all are needed. A checker that is bound into the module is left out too.
    pub(crate) fn needed_by(&self, module: &str) -> Option<Sources> {
        let mut index = Index::build(&self.job, &[]).ok()?;
        for file in index.files.iter_mut().filter(|file| file.origin == FileOrigin::Named) {
            file.origin = FileOrigin::Folder(0);
        }
        let job = CompileJob { tops: vec![module.to_owned()], ..self.job() };
        let selected: FxHashSet<_> = Selection::of(&index, &job).files.into_iter().collect();
        let selected_files = index.files.iter().filter(|file| selected.contains(&file.path));
        let tested: FxHashSet<_> = selected_files.flat_map(|file| file.outline.names(Role::TestsMacro)).collect();
        let is_needed = |IndexedFile { path, outline, .. }: &&IndexedFile| {
            let has_only_directives = outline.units().chain(outline.names(Role::UsesPackage)).next().is_none();
            let sets_a_macro = outline.names(Role::DefinesMacro).any(|name| tested.contains(name));
            selected.contains(path) || has_only_directives || sets_a_macro
        };
        let needed: FxHashSet<_> = index.files.iter().filter(is_needed).map(|file| &file.path).collect();
        let mut fewer = self.clone();
        fewer.job.files.retain(|file| needed.contains(file));
        (!selected.is_empty() && fewer.job.files.len() < self.job.files.len()).then_some(fewer)
    }
}
