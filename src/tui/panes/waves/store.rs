//! What has been read for the rows near the view: their traces, the numbers of analog rows, and mapping files.

use rustc_hash::{FxHashMap, FxHashSet};

use super::NAME;
use crate::metrics::MinMaxTree;
use crate::session::signal_list::ListRow;
use crate::session::{Awaited, RowBasis, RowContent, RowSource, Undumped};
use crate::tui::prelude::*;
use crate::wave::{Radix, ValueMapping};

type Mapping = ActionResult<Arc<ValueMapping>>;

#[derive(Default)]
struct RowData {
    contents: FxHashMap<RowSource, RowContent>,
    numbers: FxHashMap<(RowSource, Option<Radix>), MinMaxTree>,
}

/// One job at a time, and the rows that it reads.
#[derive(Default)]
struct Reader {
    task: Task<RowData>,
    sources: Vec<RowSource>,
}

#[derive(Default)]
pub struct RowStore {
    pub basis: Load<RowBasis>,
    /// What `opening` waits for. `None` once the basis is complete.
    awaited: Option<Awaited>,
    opening: Task<RowBasis>,
    data: RowData,
    /// What an earlier basis gave. It is drawn until the first rows of the new one come, so that nothing flickers.
    outdated: Option<RowData>,
    dumped: Reader,
    /// Working out one row must not hold up those that only have to be read.
    undumped: Reader,
    mappings: FxHashMap<PathBuf, Mapping>,
    mapping: Task<Vec<(PathBuf, Mapping)>>,
}

impl RowStore {
    fn shown(&self) -> &RowData {
        self.outdated.as_ref().unwrap_or(&self.data)
    }

    /// `None` until it has been read. A name that the dump lacks may yet be found in the RTL.
    pub fn content(&self, source: &RowSource) -> Option<&RowContent> {
        let content = self.shown().contents.get(source)?;
        let is_premature = matches!(content, RowContent::Missing(_)) && self.awaited == Some(Awaited::Rtl);
        (!is_premature).then_some(content)
    }

    pub fn numbers(&self, row: &ListRow) -> Option<&MinMaxTree> {
        self.shown().numbers.get(&(row.source()?.clone(), row.style.radix))
    }

    pub fn mapping(&self, path: &Path) -> Option<&Mapping> {
        self.mappings.get(path)
    }

    pub fn set_mapping(&mut self, path: PathBuf, mapping: Arc<ValueMapping>) {
        self.mappings.insert(path, Ok(mapping));
    }

    pub fn is_opening(&self) -> bool {
        self.awaited == Some(Awaited::Dump)
    }

    pub fn open(&mut self, cx: &mut Context) {
        (self.dumped, self.undumped) = Default::default();
        if cx.session.wave_files().is_some() {
            self.wait_for(Some(Awaited::Dump), cx);
        } else {
            *self = RowStore::default();
            self.basis = Load::Missing(cx.session.wave_advice().pop().unwrap_or("no waveform".to_owned()));
        }
    }

    fn wait_for(&mut self, awaited: Option<Awaited>, cx: &mut Context) {
        self.awaited = awaited;
        let Some(awaited) = awaited else { return };
        let kind = if awaited == Awaited::Drifts { JobKind::QUIET } else { JobKind::reading(NAME) };
        let session = cx.session.clone();
        self.opening = cx.jobs.start(kind, move |progress| Ok(session.row_basis(awaited, progress)?));
    }

    /// Takes the results of its jobs. True if the rows are to be read from another basis.
    pub fn update(&mut self, cx: &mut Context) -> bool {
        for reader in [&mut self.dumped, &mut self.undumped] {
            let Some(result) = reader.task.take() else { continue };
            // What could not be read is not asked for again.
            let read = result.unwrap_or_else(|why| {
                let contents = reader.sources.drain(..).map(|source| (source, RowContent::Missing(why.clone())));
                RowData { contents: contents.collect(), ..RowData::default() }
            });
            self.data.contents.extend(read.contents);
            self.data.numbers.extend(read.numbers);
            discard(self.outdated.take());
        }
        for (path, mapping) in self.mapping.take().into_iter().flatten().flatten() {
            cx.report(mapping.clone());
            self.mappings.insert(path, mapping);
        }
        match self.opening.take() {
            Some(Ok(basis)) => return self.take_basis(basis, cx),
            Some(Err(why)) if self.is_opening() => {
                *self = RowStore { basis: Load::Missing(why), ..RowStore::default() }
            }
            Some(Err(_)) => self.awaited = None,
            None => {}
        }
        false
    }

    fn take_basis(&mut self, basis: RowBasis, cx: &mut Context) -> bool {
        let is_new = self.is_opening() || self.basis.ready().is_none_or(|old| !old.is_same(&basis));
        let stages =
            [(Awaited::Rtl, cx.session.design_options().names_rtl()), (Awaited::Drifts, basis.waves.pair().is_some())];
        let next = stages.into_iter().find(|&(stage, applies)| applies && Some(stage) > self.awaited);
        self.wait_for(next.map(|(stage, _)| stage), cx);
        if is_new {
            cx.timeline.extend_to(basis.waves.scale().time(basis.waves.end(Side::Bad)), basis.waves.timescale());
            (self.dumped, self.undumped) = Default::default();
            self.outdated.get_or_insert(std::mem::take(&mut self.data));
            discard(std::mem::replace(&mut self.basis, Load::Ready(basis)));
        }
        is_new
    }

    /// Starts to read what the `wanted` rows lack. That makes room by forgetting all but the `kept` rows.
    pub fn request<'a>(&mut self, wanted: &[&'a ListRow], kept: impl Iterator<Item = &'a ListRow>, jobs: &mut Jobs) {
        self.request_mappings(wanted, jobs);
        let Some(basis) = self.basis.ready().filter(|_| !self.is_opening()) else { return };
        let mut has_started = false;
        for (reader, undumped) in [(&mut self.dumped, Undumped::Leave), (&mut self.undumped, Undumped::WorkOut)] {
            let lacking: Vec<_> = wanted.iter().filter(|row| self.data.lacks(row, undumped)).collect();
            let is_of_use = lacking.iter().filter_map(|row| row.source()).any(|source| reader.sources.contains(source));
            if reader.task.is_pending() && is_of_use {
                continue;
            }
            *reader =
                if lacking.is_empty() { Reader::default() } else { self.data.read(&lacking, basis, undumped, jobs) };
            has_started |= !lacking.is_empty();
        }
        if has_started {
            let kept: FxHashSet<_> =
                kept.filter_map(ListRow::source).chain(wanted.iter().filter_map(|row| row.source())).collect();
            self.data.contents.retain(|source, _| kept.contains(source));
            self.data.numbers.retain(|(source, _), _| kept.contains(source));
        }
    }

    fn request_mappings(&mut self, wanted: &[&ListRow], jobs: &mut Jobs) {
        let paths = wanted.iter().filter_map(|row| row.style.mapping.as_ref());
        let paths: FxHashSet<_> = paths.filter(|path| !self.mappings.contains_key(*path)).cloned().collect();
        if !paths.is_empty() && !self.mapping.is_pending() {
            let load =
                |path: PathBuf| (path.clone(), ValueMapping::load(&path).map(Arc::new).map_err(|why| why.to_string()));
            let kind = JobKind::reading(NAME).on_stop(OnStop::CancelUnlessByUser);
            self.mapping = jobs.start(kind, move |_| Ok(paths.into_iter().map(load).collect()));
        }
    }
}

impl RowData {
    /// Whether the reader with this treatment of undumped rows has something to do for `row`.
    fn lacks(&self, row: &ListRow, undumped: Undumped) -> bool {
        let Some(source) = row.source() else { return false };
        match (self.contents.get(source), undumped) {
            (None, Undumped::Leave) | (Some(RowContent::LeftForLater), Undumped::WorkOut) => true,
            (Some(RowContent::Traces(_)), Undumped::Leave) => {
                row.style.analog.is_some() && !self.numbers.contains_key(&(source.clone(), row.style.radix))
            }
            _ => false,
        }
    }

    fn read(&self, rows: &[&&ListRow], basis: &RowBasis, undumped: Undumped, jobs: &mut Jobs) -> Reader {
        let sources: FxHashSet<_> = rows.iter().filter_map(|row| row.source()).collect();
        let sources: Vec<_> = sources.into_iter().cloned().collect();
        let (mut read, mut unread) = (RowData::default(), Vec::new());
        for source in sources.iter().cloned() {
            match self.contents.get(&source) {
                Some(known @ RowContent::Traces(_)) => _ = read.contents.insert(source, known.clone()),
                _ => unread.push(source),
            }
        }
        let analog = rows.iter().filter(|row| row.style.analog.is_some());
        let analog: Vec<_> = analog.filter_map(|row| Some((row.source()?.clone(), row.style.radix))).collect();
        let basis = basis.clone();
        let task = jobs.start(JobKind::reading(NAME), move |progress| {
            let contents = basis.rows(&unread, undumped, progress)?;
            read.contents.extend(unread.into_iter().zip(contents));
            for (source, radix) in analog {
                if let RowContent::Traces(traces) = &read.contents[&source] {
                    read.numbers.insert((source, radix), traces.numbers(radix));
                }
            }
            Ok(read)
        });
        Reader { task, sources }
    }
}
