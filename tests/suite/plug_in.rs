//! `dvlens sim`: the export, the flags, and the plug-in loading in real simulators.

use std::os::unix::fs::MetadataExt;

use crate::support::Scratch;

const WALL_CLOCK: &str = r#"
module top;
`ifdef __ICARUS__
  `define WALL_NS $dvlens_wall_ns
`else
  import "DPI-C" function longint dvlens_wall_ns();
  `define WALL_NS dvlens_wall_ns()
`endif
  longint first, last;
  initial begin
    first = `WALL_NS;
    repeat (1000) #1 last = `WALL_NS;
    $display("rises=%0d", first >= 0 && last > first);
    $finish;
  end
endmodule
"#;

fn wall_clock_rises(build_and_run: &str) {
    let scratch = Scratch::new();
    scratch.write("top.sv", WALL_CLOCK);
    let output = scratch.command("sh").args(["-ec", build_and_run]).env_remove("LD_LIBRARY_PATH").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("rises=1"), "{output:?}");
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_finds_the_plug_in_from_the_flags_alone() {
    wall_clock_rises("iverilog -o sim $(dvlens sim flags icarus) top.sv; cd /; vvp $HOME/sim");
}

#[test]
#[ignore = "needs Verilator"]
fn verilator_finds_the_plug_in_from_the_flags_alone() {
    wall_clock_rises(
        "verilator --binary --vpi --top-module top -MAKEFLAGS 'OPT_FAST=-O0 OPT_GLOBAL=-O0' \
         $(dvlens sim flags verilator) top.sv; cd /; $HOME/obj_dir/Vtop",
    );
}

#[test]
fn flags_name_an_export_and_say_which_are_untested() {
    let scratch = Scratch::new();
    let refused = scratch.run(&["sim", "flags", "vcs", "--from", "kit"]);
    assert!(refused.status == 2 && refused.stderr.contains("dvlens sim export kit"), "{}", refused.stderr);

    assert_eq!(scratch.run(&["sim", "export", "kit"]).status, 0);
    let kit = scratch.path().join("kit").display().to_string();
    let questa = scratch.run(&["sim", "flags", "Questa", "--uvm", "--from", "kit"]);
    assert_eq!(
        questa.stdout.replace(&kit, "KIT"),
        "+incdir+KIT/sv KIT/sv/dvlens_pkg.sv KIT/sv/dvlens_uvm_pkg.sv -sv_lib KIT/libdvlens\n"
    );
    assert!(questa.stderr.contains("untested"));
    assert_eq!(scratch.run(&["sim", "flags", "verilator", "--from", "kit"]).stderr, "");
    assert_eq!(scratch.run(&["sim", "flags", "icarus", "--uvm"]).status, 2);
}

#[test]
fn a_path_that_a_shell_would_split_is_refused() {
    let scratch = Scratch::new();
    scratch.run(&["sim", "export", "my kit"]);
    let outcome = scratch.run(&["sim", "flags", "verilator", "--from", "my kit"]);
    assert_eq!((outcome.status, outcome.stdout.as_str()), (2, ""));
}

#[test]
fn an_export_replaces_a_stale_plug_in_by_rename_and_leaves_a_right_one_alone() {
    let scratch = Scratch::new();
    let library = scratch.write("kit/libdvlens.so", "stale");
    let _held_open = std::fs::File::open(&library).unwrap();
    let inode = || library.metadata().unwrap().ino();
    let stale = inode();
    scratch.run(&["sim", "export", "kit"]);
    let fresh = inode();
    scratch.run(&["sim", "export", "kit"]);
    assert!(stale != fresh && fresh == inode());
}

#[test]
fn an_export_leaves_a_projects_own_sv_folder_alone() {
    let scratch = Scratch::new();
    let own = scratch.write("sv/README.md", "mine");
    let refused = scratch.run(&["sim", "export", "."]);
    assert!(refused.status == 2 && refused.stderr.contains("README.md, which dvlens did not"), "{}", refused.stderr);
    assert!(std::fs::read(own).unwrap() == b"mine" && !scratch.path().join("libdvlens.so").exists());
}
