//! Naming a design: file lists, compile commands and folders.

use dvlens::rtl::{DesignOptions, SkipKind, Sources};
use proptest::prelude::*;

use crate::support::{Scratch, seeded};

fn with_files(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in files {
        scratch.write(name, text);
    }
    scratch
}

fn short(scratch: &Scratch, text: &str) -> String {
    text.replace(&format!("{}/", scratch.path().display()), "")
}

/// The job on one line, with paths from the scratch folder.
fn described(scratch: &Scratch, sources: &Sources) -> String {
    let job = sources.job();
    let paths = [("", job.files), ("-v", job.library_files), ("-I", job.include_folders)];
    let paths = paths.map(|(option, all)| (option, all.iter().map(|path| path.display().to_string()).collect()));
    let timescale = job.timescale.into_iter().collect();
    let texts =
        [("-Y", job.library_endings), ("-D", job.defines), ("-G", job.params), ("^", job.tops), ("@", timescale)];
    let words =
        paths.into_iter().chain(texts).flat_map(|(option, all)| all.into_iter().map(move |it| format!("{option}{it}")));
    short(scratch, &words.collect::<Vec<_>>().join(" "))
}

fn of_list(scratch: &Scratch, list: impl AsRef<[u8]>) -> Result<Sources, String> {
    let options = DesignOptions { file_lists: vec![scratch.write("all.f", list)], ..DesignOptions::default() };
    Sources::gather(&options).map_err(|error| short(scratch, &error.to_string()))
}

fn listed(scratch: &Scratch, list: impl AsRef<[u8]>) -> String {
    described(scratch, &of_list(scratch, list).unwrap())
}

const LIST: &str = "// The core\n+incdir+ip+gone\n+define+A+B=2 -DC\n-sverilog -timescale 1ns/1ps\n/* old.sv\n*/\n\
                    # More\n-F ip/ip.f\n\"my top.sv\" // last\nmodel.cpp\n";

fn design() -> Scratch {
    with_files(&[
        ("ip/ip.f", "alu.sv\n-v cells.v"),
        ("ip/alu.sv", "module alu #(parameter W = 1); endmodule"),
        ("ip/cells.v", ""),
        ("my top.sv", ""),
        ("tb.sv", "module tb; alu u (); endmodule"),
        ("model.cpp", ""),
        ("hier.txt", "+tree tb"),
        ("vcs.log", "recompiling module tb"),
        ("macros.h", "`define W 1"),
    ])
}

#[test]
fn a_file_list_gives_the_same_sources_however_it_is_saved() {
    let scratch = design();
    for list in [LIST.to_owned(), format!("\u{feff}{}", LIST.replace('\n', "\r\n")), LIST.replace("ip/ip", "ip\\ip")] {
        assert_eq!(listed(&scratch, list), "ip/alu.sv my top.sv -vip/cells.v -Iip -DA -DB=2 -DC @1ns/1ps");
    }
    for length in 0..LIST.len() {
        let error = of_list(&scratch, &LIST[..length]).err();
        assert!(error.as_ref().is_none_or(|error| error.starts_with("all.f:") || error.starts_with("ip")), "{error:?}");
    }
}

#[test]
fn a_fault_in_a_file_list_is_named_with_its_line() {
    let faults = [
        ("\ngone.sv", "all.f:2: gone.sv is neither"),
        ("$DVLENS_UNSET/a.sv", "all.f:1: $DVLENS_UNSET/a.sv needs the environment variable DVLENS_UNSET"),
        ("-f all.f", "all.f:1: lists nest deeper"),
        ("-y", "all.f:1: -y needs a value"),
        ("-sverilog model.cpp", "all.f: it names no Verilog source"),
    ];
    for (list, message) in faults {
        let error = of_list(&design(), list).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn each_simulator_s_options_are_understood() {
    let scratch = design();
    for (list, wanted) in [
        (
            "-full64 -ntb_opts uvm-1.2 -cm line+tgl -cm_hier hier.txt -P novas.tab pli.a -CFLAGS -DVCS -l vcs.log\n\
             -timescale=1ns/10ps -pvalue+tb.N=3 +libext+.v+.vlib -y ip -kdb tb.sv -top tb +define+HEX=\\\"a+b.hex\\\"",
            "tb.sv -Iip -Y.v -Y.vlib -DHEX=\"a+b.hex\" -GN=3 ^tb @1ns/10ps",
        ),
        (
            "-uvm -UVMHOME CDNS-1.2 -access +rwc -INPUT run.tcl -INCDIR ip -s -timescale '1ns / 1ps'\n-- a.sv\n\
             -makelib worklib/ip.v -sv \\\n \"ip/alu.sv\"\\\n-endlib -top work.tb:sv -defparam tb.u.W=4 tb.sv//bench x.sv",
            "ip/alu.sv tb.sv -Iip -Gtb.u.W=4 ^tb @1ns/1ps",
        ),
        (
            "-work work -suppress 2583 -mfcu -L ip \"+incdir+ip\" {my top.sv} -g/tb/u/W=2 -gui=x macros.h",
            "my top.sv macros.h -Iip -Gtb.u.W=2",
        ),
        (
            "--binary -j 0 -Wno-fatal --x-assign unique -o out.v -GN=2 -DA -DB -UA --top-module tb -Iip t*.sv */a?u.sv tb.sv",
            "tb.sv ip/alu.sv -Iip -DB -GN=2 ^tb",
        ),
        (
            "-g2012 -s tb -Ptb.N=1 +parameter+tb.N=5 +timescale+1us/1ns +libdir+ip -l ip/cells.v -c ip/ip.f tb.sv",
            "ip/alu.sv tb.sv -vip/cells.v -Iip -GN=5 ^tb @1us/1ns",
        ),
    ] {
        assert_eq!(listed(&scratch, list), wanted);
    }
}

#[test]
fn the_compile_commands_of_a_script_or_a_log_are_a_list() {
    let scratch = design();
    for text in [
        "#!/bin/sh\n# vcs old.sv\nrm -f x.sv\n/opt/vcs -sverilog ip/alu.sv\\\n  '+define+A=1' tb.sv 2>&1 | tee y.sv\n./simv\n",
        "Command: vcs -l vcs.log ip/alu.sv \\\r\n+define+A=1 tb.sv\r\nParsing design file 'x.sv'\r\n",
        "TOOL:\txrun(64)\nxrun\n\tip/alu.sv\n\t-f empty.f\n\t\tx.sv\n\t-define A=1\n\ttb.sv\n\tElaborating the design:\n\t\ttb\n",
        "# Start time: 1\n# vlog -reportprogress 300 {ip/alu.sv} \n# vlog +define+A=1 tb.sv \n# vsim -f x.f work.tb\n",
        "iverilog -v ip/alu.sv -DA=1 tb.sv && vvp a.out\n",
    ] {
        scratch.write("empty.f", "");
        let sources = of_list(&scratch, text).unwrap();
        assert_eq!(
            (&described(&scratch, &sources)[..], sources.skipped()),
            ("ip/alu.sv tb.sv -DA=1", &[][..]),
            "{text}"
        );
    }
    let pasted =
        DesignOptions::from_line("vcs -full64 -cm line samples/rtl/soc.sv dpi.c -top soc -pvalue+W=1").unwrap();
    assert_eq!(pasted.line(), "samples/rtl/soc.sv --param 'W=1' --module soc");
}

#[test]
fn what_is_missing_or_foreign_costs_only_itself_and_is_reported() {
    let scratch = design();
    let sources =
        of_list(&scratch, "gone.sv\n-f gone.f\n+incdir+gone\ncpu.vhd hier.txt\n-top bench -GN=1 tb.sv").unwrap();
    assert_eq!(described(&scratch, &sources), "tb.sv");
    let kinds: Vec<_> = sources.skipped().iter().map(|entry| entry.kind).collect();
    let wanted = [SkipKind::Missing, SkipKind::MissingFolder, SkipKind::NotVerilog, SkipKind::NotApplicable];
    assert_eq!(kinds, [0, 0, 1, 2, 2, 3, 3].map(|kind| wanted[kind]));
    let warning = short(&scratch, &sources.warnings().concat());
    assert!(
        warning.starts_with("The design is read without 2 missing files. all.f:1: gone.sv is neither"),
        "{warning}"
    );
}

#[test]
fn a_list_is_read_from_the_folder_that_it_was_written_for() {
    let scratch = design();
    scratch.write("dv/lists/outer.f", "+incdir+.\nip/alu.sv\n-f dv/lists/inner.f");
    scratch.write("dv/lists/inner.f", "tb.sv");
    let options = DesignOptions { file_lists: vec![scratch.path().join("dv/lists/outer.f")], ..Default::default() };
    let job = Sources::gather(&options).unwrap().job();
    assert_eq!(job.files, ["ip/alu.sv", "tb.sv"].map(|file| scratch.path().join(file)));
    assert_eq!(job.include_folders, [scratch.path()]);
}

#[test]
fn a_list_s_parameters_go_only_to_its_own_top() {
    let scratch = design();
    for (list, module, wanted) in [("tb.sv", "alu", 0), ("tb.sv", "tb", 1), ("", "alu", 1), ("-top tb", "alu", 0)] {
        let file_lists = vec![scratch.write("all.f", format!("-GW=4 ip/alu.sv {list}"))];
        let options = DesignOptions { file_lists, module: Some(module.into()), ..Default::default() };
        assert_eq!(Sources::gather(&options).unwrap().job().params.len(), wanted, "{list} {module}");
    }
}

const FOLDERS: [(&str, &str); 17] = [
    (
        "a/top.sv",
        "`include \"sub/checks.svh\"\nmodule top import b_pkg::*; (bus_if.slave bus); // unused u ();\n\
         initial $display(\"unused u (); \\\" unused v ();\"); /* unused w (); */ word_t w;\n\
         if (1) begin : unused logic [`WIDTH-1:0] x; end : unused\n leaf #(1) u (); `FLOP(q)\n\
         `ifdef FORMAL prover p (); `elsif FAST fast f (); `endif endmodule",
    ),
    ("a/a_leaf.sv", "module leaf; endmodule"),
    ("a/deep/leaf.sv", "module automatic leaf #(parameter W = 0); endmodule"),
    ("a/unused.sv", "module unused import c_pkg::*; (); endmodule"),
    ("a/prover.sv", "module prover; endmodule"),
    ("a/fast.v", "module fast; wire interface, package; endmodule"),
    ("a/.git/top.sv", "module top; endmodule"),
    ("b/leaf.sv", "module leaf; endmodule"),
    ("b/b_pkg.sv", "package b_pkg; localparam B = z_pkg::Z; endpackage"),
    ("b/c_pkg.sv", "package c_pkg; endpackage"),
    ("b/z_pkg.sv", "package z_pkg; localparam Z = `WIDTH; endpackage"),
    ("b/bus.sv", "interface bus_if; logic v; modport slave (input v); endinterface"),
    ("b/flop.sv", "module flop; endmodule"),
    ("b/types.sv", "typedef struct packed { logic a; } word_t;"),
    ("b/widths.v", "`define WIDTH 8"),
    ("b/inc/sub/checks.svh", "`define FLOP(name) \\\r\n flop name ();\n`define NEVER c_pkg::X"),
    ("b/spare_pkg.sv", "package spare_pkg; endpackage"),
];

fn of_folders(scratch: &Scratch, module: Option<&str>, defines: &[&str]) -> Result<Sources, String> {
    let rtl = ["a", "b"].map(|folder| scratch.path().join(folder)).to_vec();
    let defines = defines.iter().map(|&define| define.into()).collect();
    let options = DesignOptions { rtl, module: module.map(Into::into), defines, ..Default::default() };
    Sources::gather(&options).map_err(|error| short(scratch, &error.to_string()))
}

#[test]
fn folders_give_what_the_top_needs_in_an_order_that_compiles() {
    let scratch = with_files(&FOLDERS);
    let sources = of_folders(&scratch, Some("top"), &[]).unwrap();
    let files = "b/widths.v b/z_pkg.sv b/b_pkg.sv b/types.sv a/top.sv b/bus.sv a/deep/leaf.sv b/flop.sv";
    assert_eq!(described(&scratch, &sources), format!("{files} -Ib/inc ^top"));
    let duplicates: Vec<_> =
        sources.skipped().iter().map(|it| short(&scratch, &format!("{}: {}", it.entry, it.reason))).collect();
    let reason = "It defines leaf too, which is taken from a/deep/leaf.sv";
    assert_eq!(duplicates, ["a/a_leaf.sv", "b/leaf.sv"].map(|file| format!("{file}: {reason}")));
    let summary = scratch.json(&["rtl", "--rtl", "a", "--rtl", "b", "--module", "leaf"]);
    assert_eq!(summary["files"], 1);

    assert!(described(&scratch, &of_folders(&scratch, Some("top"), &["FAST"]).unwrap()).contains("a/fast.v"));
    let all = described(&scratch, &of_folders(&scratch, None, &[]).unwrap());
    assert!(all.contains("b/c_pkg.sv a/unused.sv") && !all.contains("spare") && !all.contains("a_leaf"), "{all}");
    assert_eq!(of_folders(&scratch, Some("tip"), &[]).unwrap_err(), "a: no file of the design defines the module tip");
}

#[test]
fn a_named_file_wins_over_a_folder_and_an_included_module_is_not_compiled_again() {
    let scratch = with_files(&[
        ("tb.sv", "module tb; dut d (); leaf l (); endmodule"),
        ("fixed.sv", "module leaf; endmodule"),
        ("rtl/leaf.sv", "module leaf; endmodule"),
        ("rtl/dut.v", "`include \"part.v\"\nmodule dut; part p (); vendor v (); endmodule"),
        ("rtl/part.v", "module part; endmodule"),
        ("rtl/vendor.vhd", ""),
    ]);
    let rtl = ["tb.sv", "rtl", "fixed.sv"].map(|name| scratch.path().join(name)).to_vec();
    let sources = Sources::gather(&DesignOptions { rtl, ..Default::default() }).unwrap();
    assert_eq!(described(&scratch, &sources), "tb.sv fixed.sv rtl/dut.v -Irtl");
    assert_eq!(
        sources.skipped().iter().map(|it| it.kind).collect::<Vec<_>>(),
        [SkipKind::Duplicate, SkipKind::NotVerilog]
    );
}

#[test]
#[ignore = "needs Icarus"]
fn icarus_replays_a_design_from_its_folder_with_the_parameters_of_a_list() {
    let scratch = with_files(&[
        (
            "rtl/a_count.sv",
            "module count #(parameter W = 2) (input logic clk, output logic [W-1:0] q = 0);\n\
                            always @(posedge clk) q <= q + z_pkg::STEP; endmodule",
        ),
        ("rtl/broken.sv", "module broken; this does not compile endmodule"),
        ("rtl/z_pkg.sv", "package z_pkg; localparam STEP = `STEP; endpackage"),
        ("rtl/zz_macros.v", "`define STEP 3"),
        ("options.f", "-GW=6 -top count"),
        (
            "tb.sv",
            "module tb; logic clk = 0; always #5 clk = !clk; count #(6) dut (.clk, .q());\n\
                   initial begin $dumpfile(\"rec.vcd\"); $dumpvars; #200 $finish; end endmodule",
        ),
    ]);
    let build = "iverilog -g2012 rtl/zz_macros.v rtl/z_pkg.sv rtl/a_count.sv tb.sv && vvp a.out";
    assert!(scratch.command("sh").args(["-c", build]).output().unwrap().status.success());
    let report = scratch.json(&["replay", "run", "rec.vcd", "--rtl", "rtl", "-f", "options.f"]);
    assert_eq!(report["outcome"], "equivalent", "{report}");
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn the_value_of_an_option_never_heard_of_is_no_file(
        option in "--?q[a-z_]{2,8}",
        value in "[a-z0-9+:=,/-]{1,8}|ip|hier\\.txt|vcs\\.log|model\\.cpp|ip/ip\\.f",
    ) {
        prop_assume!(!value.starts_with(['-', '+', '/']));
        let scratch = design();
        let sources = of_list(&scratch, format!("{option} {value} {option} tb.sv")).unwrap();
        prop_assert_eq!((&described(&scratch, &sources)[..], sources.warnings().len()), ("tb.sv", 0));
    }

    #[test]
    fn packages_come_before_their_users_whatever_their_names(imports in prop::collection::vec(0..8usize, 8), salt in 0..8usize) {
        let (scratch, name) = (Scratch::new(), |package: usize| format!("p{}", package ^ salt));
        for (package, import) in imports.iter().enumerate() {
            let body = if *import < package { format!("import {}::*;", name(*import)) } else { String::new() };
            scratch.write(&format!("b/{}.sv", name(package)), format!("package {}; {body} endpackage", name(package)));
        }
        scratch.write("a/top.sv", format!("module top; int x = {}::X; endmodule", name(7)));
        let chain = std::iter::successors(Some(7), |&package| Some(imports[package]).filter(|&import| import < package));
        let wanted = chain.fold("a/top.sv".to_owned(), |later, package| format!("b/{}.sv {later}", name(package)));
        prop_assert_eq!(described(&scratch, &of_folders(&scratch, None, &[]).unwrap()), wanted);
    }
}

#[test]
fn a_source_that_is_cut_anywhere_still_leaves_the_others() {
    let scratch = with_files(&[("b/whole.sv", "module whole; endmodule")]);
    let text = [FOLDERS[15].1, "\n", FOLDERS[0].1].concat();
    for length in 0..text.len() {
        scratch.write("a/cut.sv", &text[..length]);
        assert!(described(&scratch, &of_folders(&scratch, None, &[]).unwrap()).contains("b/whole.sv"));
    }
}
