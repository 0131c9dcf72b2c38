//! Takes from an index the files that the top needs, each after the macros and packages that it uses.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{FileId, FileOrigin, Index};
use super::outline::{Mention, Role};
use super::{CompileJob, SkipKind, SkippedEntry, setting_name};

const STACK_MARGIN: usize = 64 << 10;
const STACK_STEP: usize = 1 << 20;

/// Modules and interfaces share their names, and each of the others has names of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Namespace {
    Modules,
    Packages,
    Types,
    Macros,
}

#[derive(Default)]
pub(super) struct Selection {
    pub files: Vec<PathBuf>,
    pub include_folders: Vec<PathBuf>,
    pub skipped: Vec<SkippedEntry>,
}

struct Selector<'a> {
    index: &'a Index,
    /// The file that counts comes first.
    definers: FxHashMap<(Namespace, &'a str), Vec<FileId>>,
    /// What the text of each macro mentions, and in which file.
    macro_texts: FxHashMap<&'a str, Vec<(FileId, &'a Mention)>>,
    includers: FxHashMap<FileId, Vec<FileId>>,
    /// Files that are taken, or about to be.
    visited: FxHashSet<FileId>,
    /// Files that those include.
    included: FxHashSet<FileId>,
    defined_macros: FxHashSet<&'a str>,
    resolved: FxHashSet<(Namespace, &'a str)>,
    /// Files that are needed, but need not come before their users.
    waiting: VecDeque<FileId>,
    order: Vec<FileId>,
    selection: Selection,
}

impl Selection {
    /// The files that `job` names are all taken. If it has no top, every module is needed.
    pub fn of(index: &Index, job: &CompileJob) -> Selection {
        let mut selector = Selector::new(index);
        selector.defined_macros.extend(job.defines.iter().map(|define| setting_name(define)));
        let named = (0..index.files.len()).take_while(|&file| index.files[file].origin == FileOrigin::Named);
        selector.waiting.extend(named);
        let in_folders =
            index.files.iter().filter(|file| job.tops.is_empty() && file.origin != FileOrigin::OnlyIncluded);
        let all_modules = in_folders.flat_map(|file| file.outline.names(Role::DefinesModule));
        for top in job.tops.iter().map(String::as_str).chain(all_modules) {
            let file = selector.definer(Namespace::Modules, top);
            selector.waiting.extend(file);
        }
        while let Some(file) = selector.waiting.pop_front() {
            selector.take(file);
        }
        selector.finish()
    }
}

impl<'a> Selector<'a> {
    fn new(index: &'a Index) -> Selector<'a> {
        let (mut definers, mut macro_texts, mut includers) =
            <(FxHashMap<_, Vec<_>>, FxHashMap<_, Vec<_>>, FxHashMap<_, Vec<_>>)>::default();
        for (id, file) in index.files.iter().enumerate() {
            for mention in &file.outline.mentions {
                let namespace = match (mention.role, &mention.in_macro) {
                    (_, Some(name)) => {
                        macro_texts.entry(&**name).or_default().push((id, mention));
                        continue;
                    }
                    (Role::DefinesModule | Role::DefinesInterface, _) => Namespace::Modules,
                    (Role::DefinesPackage, _) => Namespace::Packages,
                    (Role::DefinesType, _) => Namespace::Types,
                    (Role::DefinesMacro, _) => Namespace::Macros,
                    _ => continue,
                };
                definers.entry((namespace, &*mention.name)).or_default().push(id);
            }
            for &(included, _) in file.included.values() {
                includers.entry(included).or_default().push(id);
            }
        }
        for (&(_, name), files) in &mut definers {
            files.dedup();
            files.sort_by_key(|&id| {
                (index.files[id].origin, index.files[id].path.file_stem() != Some(OsStr::new(name)))
            });
        }
        let (visited, included, defined_macros, resolved, waiting, order, selection) = Default::default();
        Selector {
            index,
            definers,
            macro_texts,
            includers,
            visited,
            included,
            defined_macros,
            resolved,
            waiting,
            order,
            selection,
        }
    }

    fn has_units(&self, file: FileId) -> bool {
        self.index.files[file].outline.units().next().is_some()
    }

    fn is_in_use(&self, file: FileId) -> bool {
        self.visited.contains(&file) || self.included.contains(&file)
    }

    /// The file whose module or package counts. The first time, the others are reported.
    fn definer(&mut self, namespace: Namespace, name: &'a str) -> Option<FileId> {
        let (index, is_first_time) = (self.index, self.resolved.insert((namespace, name)));
        let mut skip = |path: &Path, kind, reason| {
            self.selection.skipped.push(SkippedEntry {
                entry: path.display().to_string(),
                kind,
                reason,
                named_at: None,
            });
        };
        let Some((&chosen, others)) = self.definers.get(&(namespace, name)).and_then(|files| files.split_first())
        else {
            let endings = ["vhd", "vhdl"].iter().filter(|_| is_first_time);
            for path in
                endings.filter_map(|ending| index.by_name.get(OsStr::new(&format!("{name}.{ending}")))).flatten()
            {
                skip(path, SkipKind::NotVerilog, "It is VHDL".to_owned());
            }
            return None;
        };
        let others = others.iter().map(|&other| &index.files[other]);
        for other in others.filter(|other| is_first_time && matches!(other.origin, FileOrigin::Folder(_))) {
            let reason = format!("It defines {name} too, which is taken from {}", index.files[chosen].path.display());
            skip(&other.path, SkipKind::Duplicate, reason);
        }
        Some(chosen)
    }

    /// The file to compile so that a macro is defined.
    fn macro_definer(&self, name: &'a str, role: Role) -> Option<FileId> {
        let definers = self.definers.get(&(Namespace::Macros, name))?;
        let is_loose = |file: &FileId| !self.has_units(*file) && !self.includers.contains_key(file);
        if role == Role::TestsMacro {
            // It may be meant to stay undefined, unless its file can have no other purpose than to be compiled first.
            return definers.iter().copied().find(is_loose);
        }
        // A header that chooses between several definitions knows better than their order.
        let includers = definers.iter().filter_map(|file| self.includers.get(file)).flatten().copied();
        let mut seen = FxHashSet::default();
        let chooser = includers.filter(|&file| !self.has_units(file)).find(|&file| !seen.insert(file));
        let preference = |&file: &FileId| (!self.is_in_use(file), self.has_units(file));
        chooser.or_else(|| definers.iter().copied().min_by_key(preference))
    }

    /// All that `file` mentions, itself or through its includes and the macros that it uses.
    fn mentions(&mut self, file: FileId) -> Vec<&'a Mention> {
        let index = self.index;
        let own = |file: FileId| {
            let outside_macros = index.files[file].outline.mentions.iter().filter(|mention| mention.in_macro.is_none());
            outside_macros.map(move |mention| (file, mention))
        };
        let mut all: Vec<(FileId, &Mention)> = own(file).collect();
        let (mut next, mut files, mut macros) = (0, FxHashSet::from_iter([file]), FxHashSet::default());
        while let Some(&(within, mention)) = all.get(next) {
            next += 1;
            match mention.role {
                Role::UsesMacro if macros.insert(&mention.name) => {
                    all.extend(self.macro_texts.get(&*mention.name).into_iter().flatten());
                }
                Role::Includes if let Some((included, folder)) = index.files[within].included.get(&mention.name) => {
                    self.selection.include_folders.push(folder.clone());
                    if files.insert(*included) {
                        self.included.insert(*included);
                        all.extend(own(*included));
                    }
                }
                _ => {}
            }
        }
        all.into_iter().map(|(_, mention)| mention).collect()
    }

    fn take(&mut self, file: FileId) {
        let is_named = self.index.files[file].origin == FileOrigin::Named;
        if self.included.contains(&file) && !is_named && self.has_units(file) || !self.visited.insert(file) {
            return;
        }
        let mentions = self.mentions(file);
        let named = |role| mentions.iter().filter(move |mention| mention.role == role).map(|mention| &*mention.name);
        let own_macros: FxHashSet<&str> = named(Role::DefinesMacro).collect();
        for role in [Role::TestsMacro, Role::UsesMacro] {
            // A file often gives a macro a default, which it tests for first.
            for name in named(role).filter(|name| role == Role::TestsMacro || !own_macros.contains(name)) {
                if !self.defined_macros.contains(name) {
                    self.take_first(self.macro_definer(name, role));
                }
            }
        }
        for name in named(Role::UsesPackage) {
            let package = self.definer(Namespace::Packages, name);
            self.take_first(package);
        }
        let own_types: FxHashSet<&str> = named(Role::DefinesType).collect();
        for name in named(Role::UsesName).filter(|name| !own_types.contains(name)) {
            match self.definer(Namespace::Modules, name) {
                Some(module) => self.waiting.push_back(module),
                None => self.take_first(self.type_definer(name)),
            }
        }
        self.defined_macros.extend(own_macros);
        self.order.push(file);
    }

    /// A file that others include may be meant for the inside of a package, so it is never compiled for its types.
    fn type_definer(&self, name: &'a str) -> Option<FileId> {
        self.definers.get(&(Namespace::Types, name))?.iter().copied().find(|file| !self.includers.contains_key(file))
    }

    fn take_first(&mut self, file: Option<FileId>) {
        if let Some(file) = file {
            stacker::maybe_grow(STACK_MARGIN, STACK_STEP, || self.take(file));
        }
    }

    fn finish(mut self) -> Selection {
        let files = &self.index.files;
        let has_computed_include = |&file: &FileId| files[file].outline.names(Role::Includes).any(str::is_empty);
        if self.order.iter().chain(&self.included).any(has_computed_include) {
            let headers = files.iter().filter(|file| file.outline.units().next().is_none());
            self.selection.include_folders.extend(headers.filter_map(|file| file.path.parent()).map(Path::to_owned));
        }
        // A module in a file that turned out to be included would be defined twice.
        let is_included_module = |file: &FileId| {
            let defines = |role| files[*file].outline.names(role).next().is_some();
            let is_optional = files[*file].origin != FileOrigin::Named && !defines(Role::DefinesPackage);
            is_optional && self.included.contains(file) && defines(Role::DefinesModule)
        };
        let compiled = self.order.iter().filter(|file| !is_included_module(file));
        Selection { files: compiled.map(|&file| files[file].path.clone()).collect(), ..self.selection }
    }
}
