//! Jobs ended from outside: by LSF, Slurm, Grid Engine, PBS, `timeout` or a signal.

use super::Dialect;
use crate::log::bytes::ByteParsing;
use crate::log::message::{Line, RunEvent};

pub const DIALECT: Dialect = Dialect {
    initials: "",
    keywords: &[
        "TERM",
        "CANCELLED",
        "illed",
        "Terminated",
        "timeout: ",
        "oom-",
        "oom_",
        "Of Mem",
        "memory limit",
        "exceeded",
        "h_rt",
        "Exited with",
        "User def",
    ],
    read,
};

fn read(line: &[u8]) -> Option<Line<'_>> {
    let killed = |by, why| RunEvent::Killed { by, why }.into();
    let from_slurm = line.starts_any(&["slurmstepd", "srun: "]) || (line.starts("[") && line.has("] error: "));
    if line.starts("TERM_") && line.has(": ") {
        killed("LSF", line.until(":"))
    } else if from_slurm && line.has(" CANCELLED AT ") {
        killed("Slurm", line.cut(" DUE TO ").map_or(&b"CANCELLED"[..], |(_, why)| why.until(" *")))
    } else if from_slurm && line.has_any(&["oom-kill", "oom_kill", "Out Of Memory", "memory limit"]) {
        killed("Slurm", b"OUT OF MEMORY")
    } else if let Some(why) = line.after("=>> PBS: job killed: ") {
        killed("PBS", why.word().0)
    } else if line.has_any(&["qmaster enforced h_rt", "exceeded hard wallclock time"]) {
        killed("Grid Engine", b"h_rt")
    } else if line.starts("timeout: sending signal ") {
        killed("timeout", b"time limit")
    } else if line.starts("Exited with exit code ") {
        RunEvent::Failed.into()
    } else {
        let signals = ["Killed", "Terminated", "CPU time limit exceeded", "User defined signal 2"];
        killed("signal", super::shell::signal_in(line, &signals)?.as_bytes())
    }
}
