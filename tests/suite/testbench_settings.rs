//! The `+W2S_` plusargs and the file that can hold them.

use dvlens::base::recording::recorder::Clocks;
use dvlens::replay::inject::{BaseFolders, Fallback, InjectorSettings, chain};

use crate::support::Scratch;

fn read(words: &str, homes: &BaseFolders) -> Result<InjectorSettings, String> {
    InjectorSettings::read(&words.split(' ').map(String::from).collect::<Vec<_>>(), homes)
        .map_err(|error| error.to_string())
}

fn homes(scratch: &Scratch) -> BaseFolders {
    BaseFolders { project: Some(scratch.path().join("project")), shared_configs: Some(scratch.path().join("root")) }
}

#[test]
fn a_config_file_means_the_same_however_it_is_typed() {
    let scratch = Scratch::new();
    let homes = homes(&scratch);
    let expected =
        read("+UVM_TESTNAME=t +W2S_REPLAY=runs/a.vcd +W2S_FALLBACK=original +W2S_CLOCK_EDGES", &homes).unwrap();
    assert_eq!(expected.replay, Some(scratch.path().join("project/runs/a.vcd")));
    assert_eq!((expected.fallback, expected.clocks), (Fallback::OriginalTest, Clocks::AsEdges));
    for text in [
        "REPLAY=runs/a.vcd\nFALLBACK=original\nCLOCK_EDGES\n",
        "\u{feff}# mine\r\n\r\n  replay = \"runs/a.vcd\"  // why\r\nFallback\t=\u{a0}Original\r\nclock_edges=yes",
        "+W2S_REPLAY=runs/a.vcd +W2S_FALLBACK=original\r+CLOCK_EDGES=1\rRECORD=0",
    ] {
        scratch.write("project/run.cfg", text);
        assert_eq!(read("+W2S_CONFIG=run.cfg", &homes), Ok(expected.clone()), "{text:?}");
    }
}

#[test]
fn a_config_is_found_in_the_project_and_then_the_root_and_plusargs_override_it() {
    let scratch = Scratch::new();
    let homes = homes(&scratch);
    let missing = read("+W2S_CONFIG=run.cfg", &homes).unwrap_err();
    assert!(missing.contains("project/run.cfg and no") && missing.ends_with("root/run.cfg"), "{missing}");
    scratch.write("root/run.cfg", "DUT=shared");
    assert_eq!(read("+W2S_CONFIG=run.cfg", &homes).unwrap().dut.unwrap(), "shared");
    scratch.write("project/run.cfg", "DUT=own\nRECORD=./here.vcd");
    assert_eq!(read("+W2S_CONFIG=run.cfg", &homes).unwrap().dut.unwrap(), "own");
    let overridden = read("+W2S_DUT=typed +W2S_CONFIG=run.cfg", &homes).unwrap();
    assert_eq!((overridden.dut.unwrap().as_str(), overridden.record), ("typed", Some("./here.vcd".into())));
}

#[test]
fn a_wrong_setting_is_refused_with_its_place() {
    let scratch = Scratch::new();
    let homes = homes(&scratch);
    for (line, cause) in
        [("REPLAY a.vcd", "is not a setting"), ("REPLAY=", "needs a waveform"), ("FALLBACK=go", "`stop` or")]
    {
        scratch.write("project/run.cfg", format!("RECORD\n{line}\n"));
        let error = read("+W2S_CONFIG=run.cfg", &homes).unwrap_err();
        assert!(error.contains("run.cfg:2: ") && error.contains(cause), "{error}");
    }
    scratch.write("project/run.cfg", "# REPLAY=a.vcd\n");
    assert!(read("+W2S_CONFIG=run.cfg", &homes).unwrap_err().ends_with("it holds no setting"));
    assert!(read("+W2S_REPLAY", &homes).unwrap_err().starts_with("+W2S_REPLAY: "));
    assert_eq!(chain("reset, 1us..2us,IDLE:3,random:4:5").unwrap().len(), 4);
    assert!(["2us", "1,5us..2us", "idle", "random:-1", "1us..2us,"].iter().all(|text| chain(text).is_err()));
}
