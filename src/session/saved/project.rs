//! `dvlens.toml`: the options that are the same for a whole project, so that nobody types them twice.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use toml_edit::{Array, DocumentMut, Item, TableLike, Value};

use crate::config::{self, ConfigError, FormatVersion};
use crate::io::replace;
use crate::rtl::{DesignOptions, expand_path, without_detours};
use crate::rules::RerunCommands;
use crate::session::{Request, SessionError, is_waveform};

const PROJECT_FILE: &str = "dvlens.toml";
const NEW_FILE: &str = "# Options for every dvlens command in this folder and below. Paths are relative to this file.\n\
                        format = 1\n";
/// A longer array gets a line for each item.
const LONGEST_INLINE_ARRAY: usize = 80;

/// Its paths lead from the working folder.
#[derive(Clone, Debug, Default)]
pub struct Project {
    pub design: DesignOptions,
    pub rules: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
    pub history: Option<PathBuf>,
    pub reruns: RerunCommands,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenProject {
    #[serde(rename = "format")]
    _format: FormatVersion,
    rules: Option<PathBuf>,
    baseline: Option<PathBuf>,
    history: Option<PathBuf>,
    rerun: Option<Spanned<String>>,
    rerun_with_waves: Option<Spanned<String>>,
    rerun_good_with_waves: Option<Spanned<String>>,
    design: DesignOptions,
}

/// The folders that are read as regressions or runs. A job can write anything there, and a project file holds commands.
#[derive(Default)]
pub struct RunFolders(Vec<PathBuf>);

impl RunFolders {
    /// A log stands for the folder that it is in. A waveform alone is no run.
    pub fn of<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> RunFolders {
        let runs = paths.into_iter().filter(|path| is_waveform(path).is_ok_and(|is_waveform| !is_waveform));
        let folders = runs.map(|path| if path.is_dir() { path.clone() } else { folder_of(path) });
        RunFolders(folders.filter_map(|folder| folder.canonicalize().ok()).collect())
    }

    /// Why `file` cannot be the project file, if it cannot. It need not exist.
    fn objection(&self, file: &Path) -> Option<String> {
        let places = [folder_of(file).canonicalize(), file.canonicalize()];
        let holder = self.0.iter().find(|folder| places.iter().flatten().any(|place| place.starts_with(folder)))?;
        Some(format!("it is in {}, which is read as a regression or a run", holder.display()))
    }
}

fn folder_of(file: &Path) -> PathBuf {
    Path::new(".").join(file).with_file_name("")
}

/// Root can change any file anyway.
fn foreign_owner(file: &Path) -> Option<String> {
    let owners = [file.symlink_metadata(), file.metadata()].into_iter().flatten().map(|found| found.uid());
    let mut others = owners.filter(|&owner| owner != 0 && owner != rustix::process::geteuid().as_raw());
    others.next().map(|_| "it belongs to another user".to_owned())
}

/// Where a project file could be, from the working folder upwards.
fn possible_files() -> impl Iterator<Item = PathBuf> {
    let depth = std::env::current_dir().map_or(0, |folder| folder.ancestors().count());
    (0..depth).map(|up| PathBuf::from("../".repeat(up)).join(PROJECT_FILE))
}

impl Project {
    /// Whether there is any file that [`Project::find`] could take.
    pub fn may_exist() -> bool {
        possible_files().any(|file| file.is_file())
    }

    /// The nearest project file that is safe to use. `pass_over` is told of each nearer one.
    pub fn find(runs: &RunFolders, mut pass_over: impl FnMut(String)) -> Result<Option<Project>, ConfigError> {
        for file in possible_files().filter(|file| file.is_file()) {
            let mut objection = runs.objection(&file).or_else(|| foreign_owner(&file));
            if objection.is_none() {
                let project = Project::load(&file)?;
                objection = RunFolders::of(project.baseline.iter().chain(&project.history)).objection(&file);
                if objection.is_none() {
                    return Ok(Some(project));
                }
            }
            let (file, why) = (file.display(), objection.unwrap_or_default());
            pass_over(format!("{file} is not used, because {why}; if you trust it, add --project {file}"));
        }
        Ok(None)
    }

    pub fn load(file: &Path) -> Result<Project, ConfigError> {
        Project::parse(file, &config::read(file)?)
    }

    fn parse(file: &Path, text: &str) -> Result<Project, ConfigError> {
        let written: WrittenProject = config::parse_toml(file, text)?;
        let folder = file.parent().unwrap_or(Path::new(""));
        let all = |paths: &[PathBuf]| paths.iter().flat_map(|path| expand_path(folder, path)).collect::<Vec<_>>();
        let one = |path: Option<PathBuf>| all(path.as_slice()).pop();
        let template = |text_of_key: Option<Spanned<String>>| {
            let parse = |written: Spanned<String>| {
                written
                    .get_ref()
                    .parse()
                    .map_err(|problem: String| ConfigError::at(file, text, written.span().start, problem))
            };
            text_of_key.map(parse).transpose()
        };
        Ok(Project {
            design: DesignOptions {
                rtl: all(&written.design.rtl),
                file_lists: all(&written.design.file_lists),
                include_folders: all(&written.design.include_folders),
                ..written.design
            },
            rules: one(written.rules),
            baseline: one(written.baseline),
            history: one(written.history),
            reruns: RerunCommands {
                rerun: template(written.rerun)?,
                with_waves: template(written.rerun_with_waves)?,
                good_with_waves: template(written.rerun_good_with_waves)?,
            },
        })
    }
}

impl Request {
    fn run_folders(&self) -> RunFolders {
        RunFolders::of(self.paths.iter().chain(&self.triage.baseline).chain(&self.triage.history))
    }

    /// The project file that would be found, or else the nearest place for one.
    pub fn project_file(&self) -> PathBuf {
        let runs = self.run_folders();
        let safe: Vec<_> = possible_files().filter(|file| runs.objection(file).is_none()).collect();
        let existing = safe.iter().find(|file| file.is_file() && foreign_owner(file).is_none());
        existing.or(safe.first()).map_or(PROJECT_FILE.into(), PathBuf::clone)
    }

    /// Writes the design, rules, baseline and history that are named. All else in the file stays as it was typed.
    /// Returns the names of what the file now holds of these.
    pub fn save_project(&self, file: &Path) -> Result<Vec<&'static str>, SessionError> {
        let refusal = |why: String| SessionError::refusal(format!("cannot write {}: {why}", file.display()));
        if let Some(why) = self.run_folders().objection(file) {
            return Err(refusal(why));
        }
        let text = config::read_if_present(file)?.unwrap_or_else(|| NEW_FILE.to_owned());
        let (old, design) = (Project::parse(file, &text)?, &self.waves.ranking.design);
        let mut document: DocumentMut = text.parse().map_err(|fault| refusal(format!("{fault}")))?;
        let folder = plain_absolute(&folder_of(file));
        let stored = |paths: &[PathBuf]| paths.iter().map(|path| stored_path(path, &folder)).collect::<Vec<_>>();
        // A path that still leads to the same place keeps its variables and globs.
        let is_changed = |new: &[PathBuf], old: &[PathBuf]| {
            new.iter().map(|path| plain_absolute(path)).ne(old.iter().map(|path| plain_absolute(path)))
        };
        let (rules, mut saved) = (self.rules_file().map(Path::to_owned), Vec::new());
        if design.names_rtl() {
            saved.push("design");
            let table = document.entry("design").or_insert(toml_edit::table()).as_table_like_mut();
            let table = table.ok_or_else(|| refusal("`design` is not a table".to_owned()))?;
            for (key, new, old) in [
                ("rtl", &design.rtl, &old.design.rtl),
                ("file_lists", &design.file_lists, &old.design.file_lists),
                ("include_folders", &design.include_folders, &old.design.include_folders),
            ] {
                if is_changed(new, old) {
                    set(table, key, array(&stored(new)));
                }
            }
            for (key, new, old) in
                [("defines", &design.defines, &old.design.defines), ("params", &design.params, &old.design.params)]
            {
                if new != old {
                    set(table, key, array(new));
                }
            }
            for (key, new, old) in
                [("module", &design.module, &old.design.module), ("dut", &design.dut, &old.design.dut)]
            {
                if new != old {
                    set(table, key, new.as_ref().map(Value::from));
                }
            }
        }
        for (key, new, old) in [
            ("rules", &rules, &old.rules),
            ("baseline", &self.triage.baseline, &old.baseline),
            ("history", &self.triage.history, &old.history),
        ] {
            saved.extend(new.as_ref().map(|_| key));
            if new.is_some() && is_changed(new.as_slice(), old.as_slice()) {
                set(document.as_table_mut(), key, stored(new.as_slice()).pop().map(Value::from));
            }
        }
        if saved.is_empty() {
            return Err(refusal("no design, rules, baseline or history is named".to_owned()));
        }
        replace(file, document.to_string().as_bytes()).map_err(|cause| refusal(cause.to_string()))?;
        Ok(saved)
    }
}

/// Keeps the comments around an old value. `None` removes the key.
fn set(table: &mut dyn TableLike, key: &str, value: Option<Value>) {
    match (value, table.get_mut(key).and_then(Item::as_value_mut)) {
        (None, _) => _ = table.remove(key),
        (Some(new), None) => _ = table.insert(key, Item::Value(new)),
        (Some(mut new), Some(old)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
    }
}

/// `None` for no items.
fn array(items: &[String]) -> Option<Value> {
    let mut array = Array::from_iter(items);
    if array.to_string().len() > LONGEST_INLINE_ARRAY {
        array.iter_mut().for_each(|item| item.decor_mut().set_prefix("\n    "));
        array.set_trailing_comma(true);
        array.set_trailing("\n");
    }
    (!items.is_empty()).then(|| array.into())
}

fn plain_absolute(path: &Path) -> PathBuf {
    without_detours(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
}

/// It is relative to `folder`, so that the file serves in any checkout, unless it was absolute and is outside.
fn stored_path(path: &Path, folder: &Path) -> String {
    let whole = plain_absolute(path);
    let ancestors = folder.ancestors().enumerate().take(if path.is_absolute() { 1 } else { usize::MAX });
    let mut relative =
        ancestors.filter_map(|(up, above)| Some(Path::new(&"../".repeat(up)).join(whole.strip_prefix(above).ok()?)));
    let stored = relative.next().unwrap_or_else(|| whole.clone()).display().to_string();
    if stored.is_empty() { ".".to_owned() } else { stored }
}
