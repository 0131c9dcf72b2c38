//! A chain of stages, each a module of its own, to load and to trace an X through.

use std::io::Write;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::race::{Race, Runner};
use crate::{Lab, words};

const STAGES_LOADED: u64 = 3000;
const STAGES_TRACED: u64 = 100;
const CYCLES: u64 = 20_000;

/// The first stage mixes in a register that nothing resets, once `poison` is high.
fn write_chain(lab: &Lab, stages: u64) -> Result<()> {
    let mut rng = lab.rng();
    lab.generate("chain.sv", |out| {
        writeln!(out, "typedef enum logic [1:0] {{IDLE, FILL, DRAIN}} state_t;")?;
        for stage in 0..stages {
            let (mask, step) = (rng.u32(..), rng.u8(1..));
            writeln!(
                out,
                "module stage{stage} (input logic clk, rst_n, input logic [31:0] d, output logic [31:0] q);
                   state_t state; logic [7:0] level; logic [1:0] slot; logic [31:0] words[4], next;
                   assign next = words[slot - 2'd1] ^ 32'd{mask};
                   always @(posedge clk) begin words[slot] <= d; q <= rst_n ? next : 0; end
                   always @(posedge clk or negedge rst_n)
                     if (!rst_n) begin state <= IDLE; level <= 0; slot <= 0; end
                     else begin
                       slot <= slot + 1;
                       case (state)
                         IDLE: if (slot == 3) state <= FILL;
                         FILL: begin level <= level + 8'd{step}; if (level[7]) state <= DRAIN; end
                         default: begin level <= level >> 1; if (level == 0) state <= IDLE; end
                       endcase
                     end
                 endmodule"
            )?;
        }
        writeln!(out, "module chain (input logic clk, rst_n, poison, input logic [31:0] d, output logic [31:0] q);")?;
        writeln!(out, "logic [31:0] never_reset; always @(posedge clk) never_reset <= never_reset + 1;")?;
        writeln!(out, "wire [31:0] link0 = poison ? d + never_reset : d;")?;
        for stage in 0..stages {
            let next = stage + 1;
            writeln!(out, "wire [31:0] link{next}; stage{stage} u{stage} (clk, rst_n, link{stage}, link{next});")?;
        }
        writeln!(out, "assign q = link{stages}; endmodule")
    })
}

pub fn race_to_load(lab: &Lab) -> Result<Vec<String>> {
    let stages = lab.scaled(STAGES_LOADED);
    write_chain(lab, stages)?;
    let below_top = |printed: &str| serde_json::from_str::<Value>(printed).ok()?["instances"].as_u64()?.checked_sub(1);
    let command = lab.dvlens(&["rtl", "--rtl", "chain.sv", "--json"])?;
    let script = r#"verilator --json-only -Wno-fatal -Wno-lint --prefix V --Mdir "$HOME" chain.sv >&2 &&
                    grep -c '"type":"CELL"' "$HOME/V.tree.json""#;
    Race {
        ours: Runner { name: "dvlens", command, read_answer: below_top },
        peer: Runner {
            name: "verilator",
            command: words(&["sh", "-c", script]),
            read_answer: |it| it.trim().parse().ok(),
        },
        answer: stages,
        target_ratio: 5.0,
        target_mib: None,
    }
    .run(lab)
}

/// Writes `chain.sv` and its `dump.vcd`, in which an X reaches `tb.dut.q` after about `cycles`.
pub fn simulate_chain(lab: &Lab, cycles: u64) -> Result<()> {
    write_chain(lab, STAGES_TRACED)?;
    let (clean, poisoned) = (lab.scaled(cycles), 3 * STAGES_TRACED);
    lab.generate("tb.sv", |out| {
        writeln!(
            out,
            "module tb; logic clk = 0, rst_n = 0, poison = 0; logic [31:0] d = 0, q; chain dut (.*);
               always #5 clk = ~clk; always @(negedge clk) d <= $urandom;
               initial begin
                 $dumpfile(\"dump.vcd\"); $dumpvars; #20 rst_n = 1;
                 repeat ({clean}) @(negedge clk); poison = 1; repeat ({poisoned}) @(negedge clk); $finish;
               end
             endmodule"
        )
    })?;
    let simulate = "iverilog -g2012 -o sim chain.sv tb.sv && vvp sim";
    ensure!(Command::new("sh").args(["-c", simulate]).current_dir(lab.folder).output()?.status.success());
    Ok(())
}

pub fn origin(lab: &Lab) -> Result<Vec<String>> {
    simulate_chain(lab, CYCLES)?;
    let read_answer = |printed: &str| Some(serde_json::from_str::<Value>(printed).ok()?["origin"]["signal"].take());
    let command = lab.dvlens(&["drivers", "dump.vcd", "tb.dut.q", "--origin", "--rtl", "chain.sv", "--json"])?;
    Runner { name: "dvlens", command, read_answer }.alone(lab, &"tb.dut.never_reset".into(), None)
}
