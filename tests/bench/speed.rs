//! The benchmark: lists its rows, runs the chosen ones and prints their tables. Start it with `tests/bench/run`.

mod designs;
mod lines;
mod logs;
mod mutants;
mod race;
mod records;
mod regression;
mod replays;
mod screen;
mod signals;
mod source_screen;
mod waves;
mod wellen_peer;

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use lines::Evidence;
use logs::Query;
use waves::{Failure, Format, Shape, Size, Sought};

/// Times dvlens beside its peers, on generated inputs with known answers.
#[derive(Parser)]
#[command(bin_name = "tests/bench/run")]
struct Options {
    /// Run only the rows whose names contain one of these
    #[arg(value_name = "ROW")]
    rows: Vec<String>,
    /// Multiply every input's size by this
    #[arg(long, value_name = "N", default_value_t = 1.0)]
    scale: f64,
    /// Generate other inputs of the same kind
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Time dvlens alone
    #[arg(long)]
    no_peers: bool,
    /// Keep the inputs, and say where they are
    #[arg(long)]
    keep: bool,
    /// Print the rows' names
    #[arg(long)]
    list: bool,
    /// Time this binary instead of a fresh release build
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_dvlens"), hide_default_value = true)]
    dvlens: PathBuf,
    /// Be the waveform peer
    #[arg(long, hide = true, num_args = 2)]
    wellen: Vec<PathBuf>,
    /// Cargo passes this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
}

/// All are set to an empty folder for each run, so that no setting or saved index helps it.
const HOME_VARIABLES: [&str; 4] = ["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "TMPDIR"];

/// What one row works with.
struct Lab<'a> {
    options: &'a Options,
    folder: &'a Path,
}

impl Lab<'_> {
    fn scaled(&self, amount: u64) -> u64 {
        (amount as f64 * self.options.scale).ceil() as u64
    }

    fn rng(&self) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.options.seed)
    }

    /// Writes an input through to the disk, so that no write-back competes with a timed run.
    fn generate<T>(&self, name: &str, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<T>) -> Result<T> {
        let mut out = BufWriter::with_capacity(1 << 20, File::create(self.folder.join(name))?);
        let answer = write(&mut out)?;
        out.into_inner()?.sync_all()?;
        Ok(answer)
    }

    fn dvlens(&self, args: &[&str]) -> Result<Vec<String>> {
        let binary = fs::canonicalize(&self.options.dvlens).context("no dvlens binary")?;
        Ok(words(&[&[&*binary.to_string_lossy()], args].concat()))
    }
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(ToString::to_string).collect()
}

/// Measures one row, and gives its table cells.
type Measure = Box<dyn Fn(&Lab) -> Result<Vec<String>>>;

struct Table {
    columns: &'static [&'static str],
    rows: Vec<(String, Measure)>,
}

fn tables() -> [Table; 5] {
    let mut races: Vec<(String, Measure)> = Vec::new();
    for (size, format, failure, infix) in [
        (Size::SMALL, Format::Vcd, Failure::Unstated, ""),
        (Size::LARGE, Format::Vcd, Failure::Unstated, ""),
        (Size::LARGE, Format::Vcd, Failure::Timed, "ranked-"),
        (Size::LARGE, Format::Fst, Failure::Unstated, "fst-"),
        (Size::WIDE, Format::Vcd, Failure::Timed, "ranked-"),
    ] {
        for (name, shape) in [("late", Shape::Late), ("widespread", Shape::Widespread), ("recoded", Shape::Recoded)] {
            races.push((
                format!("diff-{infix}{}-{name}", size.name),
                Box::new(move |lab| waves::race(lab, size, shape, format, failure)),
            ));
        }
    }
    for (infix, format) in [("vcd", Format::Vcd), ("fst", Format::Fst)] {
        for (name, sought) in [("busy", Sought::Busy), ("quiet", Sought::Quiet)] {
            races.push((
                format!("value-{infix}-{name}"),
                Box::new(move |lab| waves::race_for_a_value(lab, sought, format)),
            ));
        }
    }
    let queries = [("severity", Query::Severity), ("id", Query::Id), ("window", Query::Window)];
    for (name, query) in queries {
        races.push((format!("log-{name}"), Box::new(move |lab| logs::race_on_text(lab, query))));
    }
    for (name, query) in queries {
        races.push((format!("sidecar-{name}"), Box::new(move |lab| logs::race_on_sidecar(lab, query))));
    }
    races.push(("log-noise".into(), Box::new(logs::race_on_noise)));
    races.push(("log-pair".into(), Box::new(logs::race_on_two_logs)));
    races.push(("metrics".into(), Box::new(signals::race_on_metrics)));
    races.push(("trace".into(), Box::new(signals::race_on_trace)));
    races.push(("triage".into(), Box::new(regression::race)));
    races.push(("rtl-load".into(), Box::new(designs::race_to_load)));
    let alone: Vec<(String, Measure)> = vec![
        ("records-million".into(), Box::new(records::a_million)),
        ("records-year".into(), Box::new(records::a_year)),
        ("explain".into(), Box::new(logs::explain)),
        ("rtl-origin".into(), Box::new(designs::origin)),
        ("replay".into(), Box::new(replays::replay)),
        ("shrink".into(), Box::new(replays::shrink)),
    ];

    let screens: Vec<(String, Measure)> = vec![
        ("screen-demo".into(), Box::new(screen::on_demo)),
        ("screen-pair".into(), Box::new(screen::on_pair)),
        ("screen-log".into(), Box::new(screen::on_log)),
    ];
    let steps: Vec<(String, Measure)> = vec![
        ("source-add-vcd".into(), Box::new(|lab| source_screen::add_signals(lab, Format::Vcd))),
        ("source-add-fst".into(), Box::new(|lab| source_screen::add_signals(lab, Format::Fst))),
        ("source-driver-vcd".into(), Box::new(|lab| source_screen::driver_steps(lab, Format::Vcd))),
        ("source-driver-fst".into(), Box::new(|lab| source_screen::driver_steps(lab, Format::Fst))),
        ("source-tree-million".into(), Box::new(source_screen::keys_in_tree)),
    ];
    let ranks: Vec<(String, Measure)> = vec![
        ("lines-alone".into(), Box::new(|lab| lines::rank_planted_bugs(lab, Evidence::FailingRun))),
        ("lines-paired".into(), Box::new(|lab| lines::rank_planted_bugs(lab, Evidence::ReferenceRunToo))),
    ];
    [
        Table { columns: race::COLUMNS, rows: races },
        Table { columns: race::CLOCK_COLUMNS, rows: alone },
        Table { columns: screen::COLUMNS, rows: screens },
        Table { columns: source_screen::COLUMNS, rows: steps },
        Table { columns: lines::COLUMNS, rows: ranks },
    ]
}

/// The value of `key` in a file of `key: value` lines under /proc.
fn proc_field(path: &str, key: &str) -> Result<String> {
    let text = fs::read_to_string(path)?;
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.split_once(':'));
    Ok(value.with_context(|| format!("{path} has no {key}"))?.1.trim().to_owned())
}

fn proc_mib(path: &str, key: &str) -> Result<u64> {
    Ok(proc_field(path, key)?.trim_end_matches(" kB").parse::<u64>()? / 1024)
}

fn print_setting(options: &Options) -> Result<()> {
    let processor = proc_field("/proc/cpuinfo", "model name").unwrap_or_else(|_| std::env::consts::ARCH.into());
    let (cores, memory) = (std::thread::available_parallelism()?, proc_mib("/proc/meminfo", "MemTotal")? / 1024);
    println!("{processor}, {cores} cores, {memory} GiB, warm cache. Scale {}, seed {}.", options.scale, options.seed);
    let load = fs::read_to_string("/proc/loadavg")?;
    println!("Load average at the start: {}.", load.split(' ').next().unwrap_or_default());
    Ok(())
}

fn print_cells(name: &str, cells: &[String]) {
    println!("| {name} | {} |", cells.join(" | "));
}

fn measure_in_new_folder(options: &Options, name: &str, measure: &Measure) -> Result<Vec<String>> {
    // In the build folder, since the usual place for temporary files is often too small.
    let mut folder = tempfile::TempDir::with_prefix_in(format!("{name}-"), env!("CARGO_TARGET_TMPDIR"))?;
    if options.keep {
        folder.disable_cleanup(true);
        eprintln!("{name}: inputs are in {}", folder.path().display());
    }
    measure(&Lab { options, folder: folder.path() })
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if let [good, bad] = &options.wellen[..] {
        wellen_peer::print_first_differences(good, bad)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut tables = tables();
    let names: Vec<_> = tables.iter().flat_map(|table| &table.rows).map(|row| row.0.clone()).collect();
    if options.list {
        println!("{}", names.join("\n"));
        return Ok(ExitCode::SUCCESS);
    }
    ensure!(options.scale > 0.0, "--scale must be above zero");
    for wanted in &options.rows {
        ensure!(names.iter().any(|name| name.contains(wanted)), "no row's name contains {wanted}; see --list");
    }

    print_setting(&options)?;
    let mut status = ExitCode::SUCCESS;
    for Table { columns, rows } in &mut tables {
        rows.retain(|(name, _)| options.rows.is_empty() || options.rows.iter().any(|wanted| name.contains(wanted)));
        if !rows.is_empty() {
            println!();
            print_cells("Row", &words(columns));
            print_cells("---", &vec!["--:".into(); columns.len()]);
        }
        for (name, measure) in rows {
            let cells = measure_in_new_folder(&options, name, measure).unwrap_or_else(|error| {
                eprintln!("{name}: {error:#}");
                status = ExitCode::FAILURE;
                words(&["FAILED"])
            });
            print_cells(name, &cells);
        }
    }
    Ok(status)
}
