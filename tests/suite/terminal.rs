//! The real binary in a real pseudo-terminal.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use crate::support::{BINARY, Scratch, assert_up_to_date};

const PATIENCE: Duration = Duration::from_secs(20);

struct Session {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    shell: Box<dyn Child + Send + Sync>,
    output: Receiver<Vec<u8>>,
    received: Vec<u8>,
    screen: vt100::Parser,
    home: Scratch,
}

fn cells(count: u16) -> std::num::NonZeroU16 {
    count.try_into().unwrap()
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

fn shell_command(home: &Scratch, script: &str) -> CommandBuilder {
    let mut command = CommandBuilder::new("sh");
    command.args(["-c", script]);
    command.env_clear();
    command.cwd(home.path());
    for (name, value) in
        [("TERM", "xterm-256color"), ("LANG", "C.UTF-8"), ("DVLENS", BINARY), ("PATH", "/usr/bin:/bin")]
    {
        command.env(name, value);
    }
    command.env("HOME", home.path());
    command.env("TMPDIR", home.write("tmp/.keep", "").parent().unwrap());
    command
}

impl Session {
    /// Runs `script` in `sh`, where `$DVLENS` is the binary.
    fn start(home: Scratch, script: &str) -> Session {
        let pty = portable_pty::native_pty_system().openpty(size(120, 40)).unwrap();
        let shell = pty.slave.spawn_command(shell_command(&home, script)).unwrap();
        let (sender, output) = mpsc::channel();
        let mut reader = pty.master.try_clone_reader().unwrap();
        std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut chunk)
                && sender.send(chunk[..count].to_vec()).is_ok()
            {}
        });
        let keyboard = pty.master.take_writer().unwrap();
        Session {
            master: pty.master,
            keyboard,
            shell,
            output,
            received: Vec::new(),
            screen: vt100::Parser::new(cells(40), cells(120), 0),
            home,
        }
    }

    /// The demo, loaded, in a shell that then reports how it ended and what state it left the terminal in.
    fn demo(before: &str) -> Session {
        let script = format!("stty -g >before; {before} sh -c 'echo $$ >pid; exec $DVLENS demo'; {REPORT}");
        let mut session = Session::start(Scratch::new(), &script);
        session.wait_until_loaded();
        session
    }

    fn wait_until_loaded(&mut self) {
        self.wait("the demo", |text| {
            let is_busy = ["reading", "ranking"].iter().any(|word| text.contains(word));
            ["ERROR", " differ", "q quit"].iter().all(|part| text.contains(part)) && !is_busy
        });
    }

    fn wait(&mut self, what: &str, holds: impl Fn(&str) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds(&self.text()) {
            let chunk = self.output.recv_timeout(deadline - Instant::now());
            let chunk = chunk.unwrap_or_else(|_| panic!("{what} never showed:\n{}", self.text()));
            self.screen.process(&chunk);
            self.received.extend(chunk);
        }
    }

    fn expect(&mut self, part: &str) -> &mut Session {
        self.wait(part, |text| text.contains(part));
        self
    }

    fn text(&self) -> String {
        self.screen.screen().contents()
    }

    fn press(&mut self, keys: &str) -> &mut Session {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    fn has_sent(&self, bytes: &[u8]) -> bool {
        self.received.windows(bytes.len()).any(|window| window == bytes)
    }

    fn pid(&self) -> String {
        std::fs::read_to_string(self.home.path().join("pid")).unwrap().trim().to_owned()
    }

    fn signal(&self, signal: &str) {
        assert!(Command::new("kill").args([signal, &self.pid()]).status().unwrap().success());
    }

    fn assert_terminal_is_restored(&mut self) {
        let screen = self.expect("modes restored").screen.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    }
}

const REPORT: &str = r#"echo "status $?."; stty -g | cmp -s - before && echo "modes restored"; read -r line"#;

impl Drop for Session {
    fn drop(&mut self) {
        self.shell.kill().ok();
        self.shell.wait().ok();
    }
}

/// The fields of `/proc/PID/stat` from the state on; none once the process has ended.
fn process_fields(pid: &str) -> Vec<String> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields = stat.rsplit(')').next().unwrap().split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    if fields.first().is_some_and(|state| state == "Z") { Vec::new() } else { fields }
}

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "{what} never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn quitting_restores_the_terminal_and_leaves_no_file() {
    let mut session = Session::demo("");
    assert!(session.screen.screen().alternate_screen());
    session.press("q").expect("status 0.").assert_terminal_is_restored();
    assert_eq!(std::fs::read_dir(session.home.path().join("tmp")).unwrap().count(), 1);
}

#[test]
fn a_signal_restores_the_terminal() {
    for signal in ["-TERM", "-INT", "-QUIT", "-HUP"] {
        let mut session = Session::demo("");
        assert!(
            Command::new("sh").args(["-c", &format!("kill {signal} {}", session.pid())]).status().unwrap().success()
        );
        session.assert_terminal_is_restored();
    }
}

#[test]
fn finding_nothing_to_show_is_an_error_on_a_restored_terminal() {
    let mut session = Session::start(Scratch::new(), &format!("stty -g >before; $DVLENS nowhere; {REPORT}"));
    session.expect("status 2.").assert_terminal_is_restored();
    assert!(session.text().contains("dvlens: nowhere"), "{}", session.text());
}

#[test]
fn it_ends_when_the_connection_drops_even_if_no_signal_reaches_it() {
    let home = Scratch::new();
    let pty = portable_pty::native_pty_system().openpty(size(80, 24)).unwrap();
    let script = "trap '' HUP; sh -c 'echo $$ >pid; exec $DVLENS demo'; true";
    let mut shell = pty.slave.spawn_command(shell_command(&home, script)).unwrap();
    pty.master.try_clone_reader().unwrap().read_exact(&mut [0; 500]).unwrap();
    let pid = std::fs::read_to_string(home.path().join("pid")).unwrap();
    assert!(!process_fields(pid.trim()).is_empty());
    drop(pty);
    eventually("the exit", || process_fields(pid.trim()).is_empty());
    shell.wait().unwrap();
}

#[test]
fn the_cursor_comes_back_after_a_kill() {
    let run = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/nights/tonight/job_parity/207");
    let script =
        format!("sh -c 'echo $$ >pid; exec $DVLENS {run}'; stty sane; clear; echo killed; read line; $DVLENS {run}");
    let mut session = Session::start(Scratch::new(), &script);
    session.expect("▼ 35,000 ns").press(":12345ns\r").expect("▼ 12,345 ns");
    let file = session.home.path().join(".local/state/dvlens/places-1.json");
    eventually("the place to be saved", || {
        std::fs::read_to_string(&file).is_ok_and(|text| text.contains("12345000000"))
    });
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    assert!(Command::new("kill").args(["-KILL", &session.pid()]).status().unwrap().success());
    session.wait("the shell", |text| text.contains("killed") && !text.contains('▼'));
    session.press("\r").expect("▼ 12,345 ns");
}

#[test]
fn a_hang_up_in_the_middle_of_editing_a_plan_loses_nothing() {
    let recording = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/nights/tonight/dma_copy/305/dump.vcd.gz");
    let edit = format!("sh -c 'echo $$ >pid; exec $DVLENS replay edit {recording}'");
    let mut session = Session::start(Scratch::new(), &format!("{edit}; {edit}"));
    session.expect("the whole recording").press("aidle 77\r").expect("unsaved");
    assert!(Command::new("kill").args(["-HUP", &session.pid()]).status().unwrap().success());
    session.expect("never saved").press("\r4").expect("77");
}

#[test]
fn a_log_and_a_waveform_can_come_through_pipes() {
    let run = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/nights/tonight/job_parity/207");
    let fill = format!("mkfifo one two; cat '{run}/sim.log' >one & cat '{run}/dump.vcd.gz' >two &");
    let mut session = Session::start(Scratch::new(), &format!("{fill} $DVLENS one two; echo status $?.; read line"));
    session.expect("FATAL").expect("one waveform").press("q").expect("status 0.");
    assert_eq!(std::fs::read_dir(session.home.path().join("tmp")).unwrap().count(), 1);
}

#[test]
fn it_sleeps_and_sends_nothing_while_nothing_changes() {
    let mut session = Session::demo("");
    while session.output.recv_timeout(Duration::from_millis(300)).is_ok() {}
    // Each wake-up counts as a switch, however little processor time it takes.
    let pid = session.pid();
    let switches =
        || std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap().split("ctxt").skip(1).collect::<String>();
    let before = switches();
    assert!(session.output.recv_timeout(Duration::from_millis(500)).is_err());
    assert_eq!(switches(), before);
    assert!(
        session.press("\x1b[A").output.recv_timeout(Duration::from_millis(300)).is_err(),
        "a key that changed nothing"
    );
}

#[test]
fn it_follows_a_resize() {
    let mut session = Session::demo("");
    for (cols, rows, shown) in [(1, 1, "…"), (30, 5, "dvlens needs 40x10"), (80, 24, "q quit")] {
        session.screen.screen_mut().set_size(cells(rows), cells(cols));
        session.master.resize(size(cols, rows)).unwrap();
        session.expect(shown);
    }
    assert_eq!(session.text().lines().count(), 24);
}

#[test]
fn neither_a_resize_nor_the_key_that_comes_with_it_is_lost() {
    let mut session = Session::demo("");
    for (turn, rows) in (24..34).cycle().take(60).enumerate() {
        // Stopping the process makes the two arrive together, as they do over a slow link.
        let is_key_first = turn % 2 == 0;
        session.signal("-STOP");
        session.screen.screen_mut().set_size(cells(rows), cells(100));
        session.press(if is_key_first { "z" } else { "" }).master.resize(size(100, rows)).unwrap();
        session.press(if is_key_first { "" } else { "z" }).signal("-CONT");
        session.wait("the new size and layout", |text| {
            text.lines().nth(usize::from(rows) - 1).is_some_and(|last| last.contains("q quit"))
                && text.contains(" Log ·") != is_key_first
        });
    }
    for (turn, rows) in (24..34).cycle().take(100).enumerate() {
        session.screen.screen_mut().set_size(cells(rows), cells(100));
        session.master.resize(size(100, rows)).unwrap();
        session.press("z").wait("the new size and layout", |text| {
            text.lines().nth(usize::from(rows) - 1).is_some_and(|last| last.contains("q quit"))
                && text.contains(" Log ·") != (turn % 2 == 0)
        });
    }
}

/// `setsid` takes away the controlling terminal, so no signal announces the resize.
#[test]
fn ctrl_l_finds_a_size_that_was_never_announced() {
    let mut session = Session::demo("setsid -w");
    session.screen.screen_mut().set_size(cells(24), cells(80));
    session.master.resize(size(80, 24)).unwrap();
    session.press("\x0c").wait("the new size", |text| {
        text.contains(" dvlens ") && text.lines().nth(23).is_some_and(|last| last.contains("q quit"))
    });
    session.press("q").expect("status 0.");
}

#[test]
fn a_signal_is_picked_and_later_keys_work_when_all_are_typed_at_once() {
    let mut session = Session::demo("");
    session.press("3ahost_wdata\r:22us\r").expect("▼ 22,000 ns").expect("host_wdata").expect("└ bad");
}

#[test]
fn ctrl_z_goes_to_the_shell_and_fg_comes_back() {
    let script = format!("set -m; stty -g >before; $DVLENS demo; {REPORT}; fg; echo ended $?.; read -r line");
    let mut session = Session::start(Scratch::new(), &script);
    session.wait_until_loaded();
    session.press("\x1a").assert_terminal_is_restored();
    session.press("\n").wait_until_loaded();
    session.press("?").expect("List the keys").press("qq").expect("ended 0.");
}

#[test]
fn the_editor_gets_the_line_the_terminal_and_every_key() {
    let home = Scratch::new();
    let editor = home.write("my editor", "#!/bin/sh\necho \"editing $*\"; read -r line; echo \"$line\" >typed\n");
    std::fs::set_permissions(&editor, std::fs::Permissions::from_mode(0o755)).unwrap();
    home.write("tb/$(touch hacked).sv", "");
    home.write("run/sim.log", "UVM_ERROR tb/$(touch hacked).sv(12) @ 5 ns: env [SB] wrong\n");
    let mut session = Session::start(home, r#"EDITOR="sh './my editor' -R" exec $DVLENS run"#);
    session.expect("1 line").wait("the message", |text| text.contains("ERROR env"));
    session.press("o").expect("editing -R +12 /").expect("/tb/$(touch hacked).sv");
    session.press("qqq\n").expect("1 line");
    assert_eq!(std::fs::read_to_string(session.home.path().join("typed")).unwrap(), "qqq\n");
    assert!(!session.home.path().join("hacked").exists());
}

#[test]
fn a_row_is_copied_by_osc_52() {
    let home = Scratch::new();
    home.write("sim.log", "TEST FAILED\n");
    let mut session = Session::start(home, "exec $DVLENS sim.log");
    session.wait("the line", |text| text.split("1 line").nth(1).is_some_and(|pane| pane.contains("TEST FAILED")));
    assert!(session.press("y").expect("copied").has_sent(b"\x1b]52;c;VEVTVCBGQUlMRUQ="));
}

#[test]
fn escape_codes_in_a_log_or_its_name_never_reach_the_terminal() {
    let home = Scratch::new();
    home.write(
        "a\x1b]0;owned\x07/sim.log",
        "UVM_ERROR @ 5 ns: e\x1b[5mnv [SB] \x1b]52;c;owned\x07 \u{9b}5m \x1bP owned \x0e end\n",
    );
    let mut session = Session::start(home, "exec $DVLENS a*");
    session.expect("ERROR env").press("wi").expect("Details").press("q1i").expect("fingerprint");
    for steering in [&b"\x1b]"[..], b"\x07", b"\x1b[5m", b"\x1bP", b"\x0e", "\u{9b}".as_bytes()] {
        assert!(!session.has_sent(steering), "{steering:?}");
    }
}

#[test]
fn no_color_and_a_plain_locale_are_honoured() {
    let mut session = Session::start(Scratch::new(), "NO_COLOR=1 LC_ALL=C exec $DVLENS demo");
    session.wait_until_loaded();
    assert!(session.received.is_ascii() && !session.has_sent(b"38;5;") && !session.has_sent(b"48;5;"));
    assert!(session.screen.screen().cell(2, 1).unwrap().inverse(), "the selected row is not marked");
    assert!(Session::demo("").has_sent(b"38;5;"));
    assert!(
        Session::start(Scratch::new(), "NO_COLOR=1 exec $DVLENS demo --theme dark").expect("quit").has_sent(b"38;5;")
    );
}

/// Writes the screen as it is once nothing more arrives.
fn assert_pictured(path: &str, session: &mut Session) {
    session.wait("the last page", |text| !text.contains("reading"));
    while let Ok(chunk) = session.output.recv_timeout(Duration::from_secs(1)) {
        session.screen.process(&chunk);
    }
    assert_up_to_date(path, &crate::picture::svg(session.screen.screen()));
}

#[test]
fn the_readme_shows_the_real_source_screen() {
    let mut session = Session::demo("");
    session.press("s").expect("Trace · host_rdata").wait("its values", |text| text.contains("xx(good"));
    session.press("O").expect("pad_q (never assigned)").press("3");
    for signal in ["clk", "state_q", "word_q"] {
        session.press(&format!("atb.dut.u_dma.{signal}\r")).expect(&format!("Waves · tb.dut.u_dma.{signal}"));
    }
    session.press("2:448cyc\rmread\r:451cyc\r++++++++").expect("Δ 30 ns (3 cyc) after read").expect("│4,450 ns");
    assert_pictured("docs/source.svg", &mut session);
}

#[test]
fn the_manual_shows_the_real_main_screen() {
    let mut session = Session::demo("");
    session
        .press("/Hang\r")
        .expect("job_parity")
        .wait("the run", |text| text.contains("FATAL") && !text.contains("reading"));
    session.press("3acredits_q\r").expect("└ bad").press(":22us\r").expect("▼ 22,000 ns");
    assert_pictured("docs/screen.svg", &mut session);
}

#[test]
fn with_no_terminal_it_prints_the_report() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&["demo", "--export", "."]).status, 0);
    assert!(scratch.run(&["demo", "--export", "."]).stderr.contains("already holds"));
    let (good, bad) = ("nights/yesterday/dma_frames/101/dump.vcd.gz", "nights/tonight/dma_frames/101/dump.vcd.gz");
    let triage = ["triage", "nights/tonight", "--baseline", "nights/yesterday"];
    let cases: [(&[&str], &[&str]); 4] =
        [(&["demo"], &triage), (&triage[1..], &triage), (&[good, bad], &["diff", good, bad]), (&[bad], &["wave", bad])];
    for (screen, command) in cases {
        let (screen, command) = (scratch.run(screen), scratch.run(command));
        assert!(command.status < 2 && !command.stdout.is_empty());
        assert_eq!((screen.status, screen.stdout), (command.status, command.stdout));
    }
}

/// `replay edit` on a sample, with the simulators of this test's own PATH.
fn replay_session(arguments: &str) -> Session {
    let (path, samples) = (std::env::var("PATH").unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/samples"));
    let edit = format!("$DVLENS replay edit nights/tonight/dma_copy/305/dump.vcd.gz {arguments}");
    let script = format!("ln -s '{samples}/nights' '{samples}/rtl' .; stty -g >before; PATH='{path}' {edit}; {REPORT}");
    let mut session = Session::start(Scratch::new(), &script);
    session.expect("the whole recording");
    session
}

#[test]
fn replay_edit_exits_0_only_with_a_saved_plan_that_has_no_faults() {
    replay_session("--out plan.toml").press("q").expect("not saved").press("discard\r").expect("status 1.");
    replay_session("--out plan.toml").press("3p0\r").expect("1 fault").press("q\r").expect("status 1.");
    let mut session = replay_session("--out plan.toml");
    session.press("q\r").expect("status 0.").assert_terminal_is_restored();
    assert!(session.home.path().join("plan.toml").is_file());
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_fragment_is_made_and_run_on_icarus_from_rtl_that_verilator_reads() {
    let mut session = replay_session("");
    session.press("Drtl/*.sv -D BUG_BYTE_LANE\r").expect("inferred 11 inputs");
    session.press(">v>v").expect("a fragment").press("arandom 20\rr").expect("fragment-differs: the fragment's inputs");
    session.press("s\r").expect("saved replay.toml").press("q").expect("status 0.");
    assert_eq!(session.home.json(&["replay", "run", "replay.toml"])["outcome"], "fragment-differs");
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn stopping_or_quitting_ends_icarus_on_rtl_that_verilator_reads() {
    let mut session = replay_session("");
    let tape = session.home.path().canonicalize().unwrap().join("replay/replay.tape");
    let is_running = || {
        let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
        let command_of = |process: std::fs::DirEntry| std::fs::read_to_string(process.path().join("cmdline"));
        processes.any(|process| command_of(process).is_ok_and(|words| words.contains(tape.to_str().unwrap())))
    };
    session.press("Drtl/*.sv\r").expect("inferred").press("aidle 300000\rr");
    eventually("the replay", is_running);
    session.press("\x07").expect("cancelled");
    assert!(!is_running());
    session.press("r");
    eventually("the second replay", is_running);
    session.press("qdiscard\r").expect("status 1.");
    assert!(!is_running());
}

#[test]
#[ignore = "needs Icarus and Verilator"]
fn a_simulation_on_icarus_that_verilator_wired_waits_at_time_zero_for_its_fragment() {
    let (path, fixtures) =
        (std::env::var("PATH").unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/testbench"));
    let script = format!(
        "PATH='{path}'; cp '{fixtures}/system_tb.sv' '{fixtures}/mixer.sv' .
         args=\"$($DVLENS sim flags icarus) system_tb.sv mixer.sv\"
         $DVLENS replay inject --module mixer -- $args && iverilog -o sim $args w2s_inject.sv && vvp sim +W2S_RECORD=rec.vcd
         stty -g >before; PATH=\"${{DVLENS%/*}}:$PATH\" vvp sim +W2S_REPLAY=rec.vcd +W2S_FRAGMENT; {REPORT}"
    );
    let mut session = Session::start(Scratch::new(), &script);
    session.expect("the whole recording").press(":1us..2us\r").expect("a fragment").press("q\r");
    // The fragment skips the cycles in which the outputs built up their recorded values.
    session.expect("W2S: fragment-differs: the fragment's inputs arrived").expect("until 1,035 ns");
    session.expect("status 1.").assert_terminal_is_restored();
}
