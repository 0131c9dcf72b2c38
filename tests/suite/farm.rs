//! The array recipe on a real one-node Slurm, which the test starts on loopback with its own ports, key and files.

use std::fs::{self, Permissions};
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::Scratch;
use crate::triage::table;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples");
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Slurm<'a> {
    scratch: &'a Scratch,
    /// In the order that they started.
    processes: Vec<Child>,
}

impl<'a> Slurm<'a> {
    pub fn start(scratch: &'a Scratch) -> Slurm<'a> {
        let home = scratch.path().display();
        let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
        // The daemons listen on the address of the host's name, and have no setting for another.
        let address = (host.trim(), 0).to_socket_addrs().unwrap().find(SocketAddr::is_ipv4).unwrap().ip();
        assert!(address.is_loopback(), "this host's name must stand for a loopback address in /etc/hosts");
        let host = host.trim().split('.').next().unwrap();
        let listeners = [(); 2].map(|()| TcpListener::bind((address, 0)).unwrap());
        let [controller_port, node_port] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let settings = format!(
            "ClusterName=test
            SlurmctldHost={host}({address})
            SlurmctldPort={controller_port}
            SlurmdPort={node_port}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            SlurmUser=root
            AuthInfo=socket={home}/munge.socket
            StateSaveLocation={home}/state
            SlurmdSpoolDir={home}/spool
            SlurmctldPidFile={home}/slurmctld.pid
            SlurmdPidFile={home}/slurmd.pid
            SlurmctldLogFile={home}/slurmctld.log
            SlurmdLogFile={home}/slurmd.log
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            MpiDefault=none
            MailProg=/bin/true
            SelectType=select/cons_tres
            SchedulerParameters=batch_sched_delay=0
            SlurmdParameters=config_overrides
            NodeName=node NodeHostname={host} NodeAddr={address} CPUs=8
            PartitionName=all Nodes=node Default=YES\n"
        );
        scratch.write("slurm.conf", settings);
        let mut slurm = Slurm { scratch, processes: Vec::new() };
        slurm.output("mungekey", &["--create", &format!("--keyfile={home}/munge.key")]);
        let files = ["key-file=@.key", "socket=@.socket", "pid-file=@.pid", "seed-file=@.seed", "log-file=@.log"];
        let files = files.map(|option| format!("--{}", option.replace('@', &format!("{home}/munge"))));
        // It would otherwise refuse a socket in a folder that other users cannot enter.
        slurm.spawn(slurm.command("munged").args(["--foreground", "--force"]).args(files));
        slurm.wait_for("munged", || scratch.path().join("munge.socket").exists());
        slurm.spawn(slurm.command("slurmctld").arg("-D"));
        slurm.spawn(slurm.command("slurmd").args(["-D", "-N", "node"]));
        slurm.wait_for("the node", || slurm.output("sinfo", &["--noheader", "--format=%t"]) == "idle\n");
        slurm
    }

    /// Nothing of the user's own cluster may reach these.
    pub fn command(&self, program: &str) -> Command {
        let mut command = self.scratch.command(program);
        let is_slurms = |name: &String| {
            ["SLURM", "SBATCH", "SCANCEL", "SINFO", "SQUEUE"].iter().any(|start| name.starts_with(start))
        };
        for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(is_slurms) {
            command.env_remove(name);
        }
        command.env("SLURM_CONF", self.scratch.path().join("slurm.conf"));
        command
    }

    fn spawn(&mut self, command: &mut Command) {
        let said = fs::File::options().create(true).append(true).open(self.scratch.path().join("said")).unwrap();
        self.processes.push(command.stdout(Stdio::null()).stderr(said).spawn().unwrap());
    }

    pub fn output(&self, program: &str, args: &[&str]) -> String {
        String::from_utf8(self.command(program).args(args).output().unwrap().stdout).unwrap()
    }

    pub fn wait_for(&self, what: &str, mut is_ready: impl FnMut() -> bool) {
        let start = Instant::now();
        while !is_ready() {
            let said = || fs::read_to_string(self.scratch.path().join("said")).unwrap();
            assert!(start.elapsed() < PATIENCE, "waited in vain for {what}:\n{}", said());
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

impl Drop for Slurm<'_> {
    fn drop(&mut self) {
        self.output("scancel", &["--name=regression"]);
        for process in
            self.processes.iter_mut().rev().filter_map(|process| process.try_wait().ok()?.is_none().then_some(process))
        {
            kill_process(Pid::from_child(process), Signal::TERM).ok();
            process.wait().ok();
        }
    }
}

#[test]
#[ignore = "needs Slurm, root and Icarus"]
fn slurm_arrays_of_icarus_runs_give_records_with_the_buckets_of_their_logs() {
    let scratch = Scratch::new();
    let bugs = ["BUG_DOUBLE_GRANT", "BUG_WRONG_TAG"];
    assert!(
        scratch.command(&format!("{SAMPLES}/build")).args(["icarus", "soc"]).args(bugs).status().unwrap().success()
    );
    let script = "#!/bin/sh\n[ $1 != endless ] || { echo $SLURM_ARRAY_JOB_ID'_'$SLURM_ARRAY_TASK_ID >~/endless; exec sleep 200; }\n\
                  exec ~/soc +test=$1 +seed=$2\n";
    fs::set_permissions(scratch.write("simulate", script), Permissions::from_mode(0o700)).unwrap();
    scratch.write(
        "plan",
        "# test seed\r\ncontention 412\r\ncontention 419\n\ncontention 433\njob_backlog 617\nendless 1\n",
    );

    let mut slurm = Slurm::start(&scratch);
    let mut submit = slurm.command(&format!("{SAMPLES}/slurm/submit"));
    slurm.spawn(submit.args(["plan", "simulate", "the night"]).env("PER_ARRAY", "3").env("KEEP_PASSES", "no"));
    let endless = || fs::read_to_string(scratch.path().join("endless")).unwrap_or_default();
    slurm.wait_for("the endless job", || endless().ends_with('\n'));
    slurm.output("scancel", &[endless().trim()]);
    slurm.wait_for("the jobs to end", || slurm.output("squeue", &["--noheader"]).is_empty());
    assert!(slurm.processes.last_mut().unwrap().wait().unwrap().success());

    let report = scratch.json(&["triage", "the night"]);
    let wanted = [
        "endless 1 incomplete",
        "contention 412 fail",
        "contention 419 fail",
        "contention 433 pass",
        "job_backlog 617 fail",
    ];
    assert_eq!(table(&report["runs"], &["test", "seed", "verdict"]), wanted);
    assert!(table(&report["buckets"], &["kind"]).contains(&"killed".to_owned()), "{report}");
    assert!(!scratch.path().join("the night/contention/433/sim.log").exists());
    for run in ["contention/412", "contention/419", "job_backlog/617"] {
        let bucket = |file| scratch.json(&["triage", &format!("the night/{run}/{file}")])["runs"][0]["bucket"].clone();
        assert!(bucket("sim.log").is_string() && bucket("run.dvlens.jsonl") == bucket("sim.log"), "{run}");
    }
}
