//! What slang and the shim make of SystemVerilog.

use dvlens::rtl::Model;
use dvlens::rtl::model::{BodyKind, InstanceId, Variable};
use serde_json::json;

use crate::support::Scratch;

fn model(text: &str) -> Model {
    let model = Model::of_text(text, &Default::default()).unwrap();
    model.instances().for_each(|instance| _ = model.contents(instance));
    model
}

fn instance(model: &Model, path: &str) -> InstanceId {
    model.instances().find(|&instance| model.path(instance) == path).unwrap_or_else(|| panic!("no {path}"))
}

/// Each access of a variable, as its instance, its line, and `w` or `r`.
fn accesses(model: &Model, path: &str, name: &str) -> Vec<String> {
    let instance = instance(model, path);
    let variable = Variable { instance, var: model.contents(instance).find(name).unwrap() };
    let describe = |access: dvlens::rtl::model::Access| {
        format!(
            "{} {} {}",
            model.path(access.process.instance),
            access.at.line,
            if access.is_write { "w" } else { "r" }
        )
    };
    let mut all: Vec<_> = model.accesses(variable).into_iter().map(describe).collect();
    all.sort();
    all
}

#[test]
fn instances_that_share_a_body_reach_their_own_interfaces() {
    let model = model(
        "interface bus_if; logic d, q; modport s(input d, output q); endinterface
         module leaf(bus_if.s bus); assign bus.q = bus.d; endmodule
         module pair(bus_if.s buses[2]); for (genvar i = 0; i < 2; i++) begin : g leaf u(buses[i]); end endmodule
         module top; bus_if near[2](), far[5:4](); pair a(near), b(far); endmodule",
    );
    assert!(model.errors.is_empty(), "{:?}", model.errors);
    assert_eq!(accesses(&model, "top.near[1]", "q"), ["top.a.g[1].u 2 w"]);
    assert_eq!(accesses(&model, "top.far[5]", "d"), ["top.b.g[0].u 2 r"]);
}

#[test]
fn ports_functions_packages_and_hierarchical_names_are_accesses() {
    let model = model(
        "package p; int shared; endpackage
         module leaf(input a, output y); assign y = a; endmodule
         module top; logic a; wire [1:0] y; leaf u[1:0](a, y);
           function automatic void bump(); p::shared += u[0].y; endfunction
           always @(posedge a) bump();
         endmodule",
    );
    assert_eq!(accesses(&model, "top.u[0]", "y"), ["top 3 r", "top 4 r", "top.u[0] 2 w"]);
    assert_eq!(accesses(&model, "p", "shared"), ["top 4 r", "top 4 w"]);
}

#[test]
fn missing_and_encrypted_modules_are_black_boxes_and_errors_keep_the_rest() {
    let model = model(
        "module secret(input a, output y);
         `pragma protect begin_protected
         `pragma protect encoding=(enctype=\"base64\")
         `pragma protect data_block
         QUJDRA==
         `pragma protect end_protected
         endmodule
         module top; logic a, b, c; wire y, z; secret s(a, y); absent m(.i(a), .o(z));
           always @(posedge a) begin b <= nowhere; $vendor_task(a);
             c <= a; end
         endmodule",
    );
    assert_eq!(["top.s", "top.m"].map(|path| model.body(instance(&model, path)).kind), [BodyKind::BlackBox; 2]);
    assert!(model.errors.iter().all(|error| error.at.line == 9) && !model.errors.is_empty(), "{:?}", model.errors);
    assert_eq!(accesses(&model, "top", "b"), ["top 9 w"]);
    assert_eq!(accesses(&model, "top", "c"), ["top 10 w"]);
    assert_eq!(accesses(&model, "top", "z"), ["top 8 r", "top 8 w"]);
}

#[test]
fn a_uvm_bench_gives_its_dut_and_parameters_without_uvm() {
    let model = model(
        "`include \"uvm_macros.svh\"
         module dut #(W = 1) (input [W-1:0] d); endmodule
         module tb; import uvm_pkg::*;
           class my_test extends uvm_test; `uvm_component_utils(my_test) endclass
           logic [6:0] d; dut #(7) u_dut(d);
           initial begin uvm_config_db#(int)::set(null, \"*\", \"n\", 1); run_test(); end
         endmodule",
    );
    let instance = instance(&model, "tb.u_dut");
    assert_eq!(model.type_of(Variable { instance, var: model.contents(instance).find("d").unwrap() }).width, 7);
}

#[test]
fn a_very_long_expression_does_not_overflow_the_stack() {
    let model = model(&format!("module top(input a, output y); assign y = a{}; endmodule", " ^ a".repeat(20_000)));
    assert_eq!(accesses(&model, "top", "a").len(), 20_001);
}

#[test]
fn a_file_that_is_cut_short_costs_no_other_file() {
    let scratch = Scratch::new();
    scratch.write("good.sv", "module good; endmodule\nmodule top; good g(); bad b(); endmodule\n");
    for cut in
        ["module bad;\n", "module bad; initial begin\n", "module bad;\n/* open\n", "`ifndef A\nmodule bad; endmodule\n"]
    {
        scratch.write("bad.sv", cut);
        let found = scratch.json(&["rtl", "--rtl", "bad.sv", "--rtl", "good.sv", "--module", "top"]);
        assert_eq!(found["instances"], 3, "{cut}: {found}");
        assert!(found["errors"][0]["file"].as_str().unwrap().ends_with("bad.sv"), "{cut}: {found}");
    }
}

#[test]
fn a_module_that_instantiates_itself_is_refused_with_its_line() {
    let scratch = Scratch::new();
    scratch.write("endless.sv", "module endless;\n  endless again();\nendmodule\n");
    let refused = scratch.run(&["rtl", "--rtl", "endless.sv", "--module", "endless"]);
    assert!(refused.status == 2 && refused.stderr.contains("endless.sv:2"), "{}", refused.stderr);
}

#[test]
fn the_cache_notices_a_header_that_appears_or_is_linked_anew() {
    let scratch = Scratch::new();
    scratch.write("top.sv", "module top;\n`include \"sub/parts.svh\"\n`include \"link.svh\"\nendmodule\n");
    for name in ["first/sub/other", "second/sub/other", "targets/a", "targets/b"] {
        scratch.write(&format!("{name}.svh"), format!("{} linked();\n", name.replace('/', "_")));
    }
    let link = |target: &str| std::os::unix::fs::symlink(target, scratch.path().join("first/link.svh")).unwrap();
    let black_boxes = || scratch.json(&["rtl", "--rtl", "top.sv", "-I", "first", "-I", "second"])["black_boxes"].take();
    link("../targets/a.svh");
    assert_eq!(black_boxes(), json!(["targets_a"]));
    for folder in ["second", "first"] {
        scratch.write(&format!("{folder}/sub/parts.svh"), format!("{folder} part();\n"));
        assert_eq!([black_boxes(), black_boxes()], [json!([folder, "targets_a"]), json!([folder, "targets_a"])]);
    }
    std::fs::remove_file(scratch.path().join("first/link.svh")).unwrap();
    link("../targets/b.svh");
    assert_eq!(black_boxes(), json!(["first", "targets_b"]));
}
