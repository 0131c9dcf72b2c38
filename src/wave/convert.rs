//! Opens a vendor's format through the converter that the user's own settings name.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Wave, WaveError, dotted_path};
use crate::base::time::Time;
use crate::config::{self, CommandTemplate, Conversion, Placeholder, Settings, VendorFormat};
use crate::io::{CacheLimit, DiskCache, InputError, ProcessGroup, Progress, Source};

/// The output's name in the converter's working folder. Some converters choose the format by the extension.
const OUTPUT: &str = "converted.vcd";
const MESSAGES: &str = "messages.txt";
const QUOTED_BYTES: u64 = 600;

/// The part of a waveform that is needed.
#[derive(Clone, Debug, Default)]
pub struct Portion {
    /// A scope as the user typed it.
    pub scope: Option<String>,
    pub from: Option<Time>,
    pub to: Option<Time>,
}

pub fn open(path: &Path, vendor: VendorFormat, portion: &Portion, progress: &Progress) -> Result<Wave, WaveError> {
    let conversion = Settings::load()?.convert;
    let template = conversion.template(vendor).ok_or_else(|| WaveError::unusable(path, how_to_set_up(vendor)))?;
    let unreadable = |cause| InputError::Unreadable { path: path.to_owned(), cause };
    // An absolute path cannot be mistaken for an option.
    let input = fs::canonicalize(path).map_err(unreadable)?;
    let (opened, mut identity) = (input.metadata().map_err(unreadable)?, Vec::new());
    identify(&input, &mut identity).map_err(unreadable)?;
    let job = |portion| ConverterJob { template, input: &input, portion };

    let cache = open_cache(&conversion).map_err(|cause| WaveError::unusable(path, cause))?;
    let entry = |job: ConverterJob| {
        cache.entry(&format!("{identity:?} {:?} {:?}", template.program, job.arguments(Path::new(""))), "vcd")
    };
    let open = |file: &Path| Wave::from_source(Source::open(file, progress)?, progress);
    let whole = Portion::default();
    // Another process may evict an entry at any moment.
    let reopen = |entry: PathBuf| Some((cache.touch(&entry).then(|| open(&entry))?.ok()?, entry));
    let (wave, entry) = match [portion, &whole].into_iter().find_map(|portion| reopen(entry(job(portion)))) {
        Some(known) => known,
        None => {
            let failed = |cause| WaveError::unusable(path, format!("the converter {} {cause}", template.program));
            let folder = cache.workspace().map_err(|cause| failed(format!("has no folder to work in: {cause}")))?;
            let (output, entry) = (folder.path().join(OUTPUT), entry(job(portion)));
            job(portion)
                .run(folder.path(), progress)
                .map_err(|cause| progress.check().map_or_else(Into::into, |()| failed(cause)))?;
            let wave = open(&output).map_err(|error| match error {
                WaveError::Cancelled(_) => error,
                _ => failed(format!("produced no waveform: {error}{}", last_output(folder.path()))),
            })?;
            // A truncated result, as from a full disk, is not cached, because it may be complete the next time.
            if wave.truncation().is_none() {
                cache
                    .keep(&output, &entry)
                    .map_err(|cause| failed(format!("produced a file that cannot be cached: {cause}")))?;
            }
            (wave, entry)
        }
    };
    Ok(Wave {
        path: path.to_owned(),
        opened: Some(opened),
        converted: Some(entry).filter(|entry| entry.exists()),
        format: vendor.name(),
        ..wave
    })
}

fn open_cache(conversion: &Conversion) -> Result<DiskCache, String> {
    // The default is not in the home folder, which often has a quota.
    let parent = conversion.cache.clone().unwrap_or_else(std::env::temp_dir);
    let folder = parent.join(format!("dvlens-converted-{}", rustix::process::geteuid().as_raw()));
    let advice = "set `cache` under [convert] in the settings";
    DiskCache::open(&folder, CacheLimit::Bytes(conversion.cache_mib.saturating_mul(1 << 20)))
        .map_err(|cause| format!("cannot cache its conversion in {} ({cause}); {advice}", folder.display()))
}

fn how_to_set_up(vendor: VendorFormat) -> String {
    let settings = config::folder().unwrap_or_default().join("settings.toml");
    format!(
        "this is {}, which needs the vendor's converter. Name one in {}, such as:\n[convert]\n{} = {}",
        vendor.name().to_uppercase(),
        settings.display(),
        vendor.name(),
        vendor.usual_command()
    )
}

/// Collects metadata that changes when the file, or a file in the folder, is written or replaced.
fn identify(path: &Path, identity: &mut Vec<String>) -> io::Result<()> {
    let file = path.metadata()?;
    let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
    identity.push(format!("{path:?} {} {} {times:?}", file.ino(), file.len()));
    if path.symlink_metadata()?.is_dir() {
        let mut inner = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        inner.sort();
        inner.iter().try_for_each(|path| identify(path, identity))?;
    }
    Ok(())
}

struct ConverterJob<'a> {
    template: &'a CommandTemplate,
    input: &'a Path,
    portion: &'a Portion,
}

impl ConverterJob<'_> {
    fn arguments(&self, folder: &Path) -> Vec<OsString> {
        let Portion { scope, from, to } = self.portion;
        let scope = scope.as_deref().map(dotted_path);
        let nanosecond = Time::from_ns(1).0;
        self.template.arguments(|placeholder| match placeholder {
            Placeholder::Input => Some(self.input.into()),
            Placeholder::Output => Some(folder.join(OUTPUT).into()),
            Placeholder::Scope => scope.as_ref().map(Into::into),
            Placeholder::ScopeWithSlashes => scope.as_ref().map(|scope| format!("/{}", scope.replace('.', "/")).into()),
            Placeholder::From => from.map(|from| format!("{}ns", from.0 / nanosecond).into()),
            Placeholder::To => to.map(|to| format!("{}ns", to.0.div_ceil(nanosecond)).into()),
        })
    }

    /// Runs the converter in `folder`, so that its logs stay out of the user's folders and no file of a run is taken
    /// for a program or a start-up script. The error is a clause to follow the converter's name.
    fn run(&self, folder: &Path, progress: &Progress) -> Result<(), String> {
        let start = || {
            let messages = File::create(folder.join(MESSAGES))?;
            let names_output = self.template.takes(Placeholder::Output);
            let stdout = if names_output { messages.try_clone()? } else { File::create(folder.join(OUTPUT))? };
            let mut command = Command::new(&self.template.program);
            command.args(self.arguments(folder)).current_dir(folder);
            ProcessGroup::spawn(command.stdin(Stdio::null()).stdout(stdout).stderr(messages))
        };
        let converter = start().map_err(|cause| format!("cannot be started: {cause}"))?;
        let ended = converter.wait(progress).map_err(|cancelled| cancelled.to_string())?;
        match ended.map_err(|cause| format!("could not be waited for: {cause}"))? {
            status if status.success() => Ok(()),
            status => Err(format!("failed ({status}){}", last_output(folder))),
        }
    }
}

/// The end of what the converter printed, on lines of its own.
fn last_output(folder: &Path) -> String {
    let read = || {
        let messages = Source::open(&folder.join(MESSAGES), &Progress::default()).ok()?;
        let start = messages.len().saturating_sub(QUOTED_BYTES);
        Some(String::from_utf8_lossy(messages.slice(start, usize::MAX, &mut Vec::new()).ok()?).into_owned())
    };
    read().unwrap_or_default().lines().flat_map(|line| ["\n", line]).collect()
}
