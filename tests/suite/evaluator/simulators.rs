//! Runs the same processes in a real simulator and in the evaluator, from the same values, and compares the results.

use std::collections::HashMap;
use std::fmt::Write;

use dvlens::base::vector::Vector;
use dvlens::rtl::eval::{Part, operators, run_process};
use dvlens::rtl::model::{ProcessKind, ProcessRef};

use super::Design;
use super::random_rtl::Simulator::{self, Icarus, Verilator};
use super::random_rtl::{Generator, MAX_WIDTH, Signal};
use super::written_cases::{self, DECLARATIONS};
use crate::support::Scratch;

const ROUNDS: usize = 12;

/// Each round loads every variable, shows them all, gives a clock edge, and shows them again.
fn testbench(signals: &[Signal], processes: &str, words: usize) -> String {
    let (mut declarations, mut load, mut show) = (String::new(), String::new(), String::new());
    for signal in signals {
        writeln!(declarations, "{}", signal.declaration()).unwrap();
        for element in signal.elements() {
            if !signal.ty.starts_with("wire") {
                let op = if signal.is_non_blocking { "<=" } else { "=" };
                writeln!(load, "{element} {op} stimulus[next]; next++;").unwrap();
            }
            writeln!(show, "$display(\"= {} %b\", {element});", signal.name).unwrap();
        }
    }
    format!(
        "module top; logic signed zero = 0; bit clk; int next; logic [{MAX_WIDTH}-1:0] stimulus [0:{words}-1];{DECLARATIONS}{declarations}{processes}\
         always @(clk) begin #1 $display(\"= shown\");\n$display(\"= zero %b\", zero);\n{show}end\n\
         initial begin $readmemb(\"stimulus\", stimulus); #5 clk = 1; while (next < {words}) begin\n\
         #5 clk = 0;\n{load}#5 clk = 1; end #5 $finish; end\nendmodule\n"
    )
}

fn simulate(simulator: Simulator, source: &str, stimulus: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("top.sv", source);
    scratch.write("stimulus", stimulus);
    let script = match simulator {
        // Without the option, Icarus widens an expression that has an unsized number, which IEEE 1800 does not.
        Icarus => "iverilog -g2012 -gstrict-expr-width -o sim top.sv && timeout 20 vvp -n sim",
        Verilator => {
            "verilator --binary -Wno-fatal -Wno-lint -Wno-style -MAKEFLAGS 'OPT_FAST=-O0 OPT_GLOBAL=-O0' top.sv >&2 && obj_dir/Vtop"
        }
    };
    let output = scratch.command("sh").args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{}\nin {}", String::from_utf8_lossy(&output.stderr), keep(source));
    String::from_utf8(output.stdout).unwrap()
}

/// Saves the source of a failure, and says where.
fn keep(source: &str) -> String {
    let path = format!("{}/evaluator-{}.sv", env!("CARGO_TARGET_TMPDIR"), sha1_smol::Sha1::from(source).digest());
    std::fs::write(&path, source).unwrap();
    path
}

/// The value of each variable, each time that they were shown.
fn snapshots(output: &str) -> Vec<HashMap<&str, Vector>> {
    fn snapshot(text: &str) -> HashMap<&str, Vector> {
        let mut digits = HashMap::<_, String>::new();
        for (name, element) in text.lines().filter_map(|line| line.strip_prefix("= ")?.split_once(' ')) {
            *digits.entry(name).or_default() += element;
        }
        digits.into_iter().map(|(name, digits)| (name, Vector::of_digits(digits.as_bytes()))).collect()
    }
    output.split("= shown\n").skip(1).map(snapshot).collect()
}

/// Describes each variable that a process leaves with another value than the simulator does.
fn mismatches(simulator: Simulator, generator: &mut Generator, processes: &str) -> Vec<String> {
    let signals = generator.signals.clone();
    let loaded = signals.iter().filter(|signal| !signal.ty.starts_with("wire")).flat_map(Signal::elements).count();
    let word = |index| generator.digits(MAX_WIDTH, [u32::MAX, 20, 3][index / loaded % 3]) + "\n";
    let stimulus: String = (0..loaded * ROUNDS).map(word).collect();
    let source = testbench(&signals, processes, loaded * ROUNDS);
    let output = simulate(simulator, &source, &stimulus);
    let (design, snapshots) = (Design::new(&source), snapshots(&output));
    let Design { ref model, top } = design;
    let last_line = source[..source.find("always @(clk)").unwrap()].lines().count() as u32;
    let tested = (0..).zip(&model.contents(top).processes);
    let tested = tested.filter(|(_, process)| process.kind != ProcessKind::Initial && process.at.line <= last_line);
    let (compared, in_circuit) =
        super::circuit::compare(&source, &design, last_line, &snapshots[snapshots.len() - 2 * ROUNDS..]);
    assert!(compared > ROUNDS, "the circuit left out nearly all of {}", keep(&source));
    let mut found: Vec<_> = in_circuit.iter().map(|difference| format!("{}: {difference}", keep(&source))).collect();
    for round in snapshots[snapshots.len() - 2 * ROUNDS..].chunks(2) {
        let [before, after] = [&round[0], &round[1]].map(|snapshot| {
            |part: Part| {
                let whole = &snapshot[model.var(part.variable).name.as_str()];
                Ok(operators::slice(whole, part.low as i64, part.width as u32))
            }
        });
        let run = |(process, _)| run_process(model, ProcessRef { instance: top, process }, &mut { before });
        let executions: Vec<_> = tested.clone().map(run).collect();
        for signal in &signals {
            let part = design.part(&signal.name);
            let writer = executions.iter().find(|execution| !execution.final_writes(part).is_empty());
            assert!(writer.is_some() || !signal.ty.starts_with("wire"), "nothing drives {}", signal.name);
            let computed = writer.map_or_else(|| before(part), |writer| writer.final_value(part, &mut { before }));
            if computed != after(part) {
                let lines = writer.map(|writer| {
                    writer.final_writes(part).iter().map(|&id| writer.writes[id].at.line).collect::<Vec<_>>()
                });
                let [computed, simulated] = [computed, after(part)].map(|value| value.map(|value| value.digits()));
                let (name, path) = (&signal.name, keep(&source));
                found.push(format!(
                    "{name} from lines {lines:?} of {path}\n  dvlens {computed:?}\n  simulator {simulated:?}"
                ));
            }
        }
    }
    found
}

/// `DVLENS_SEEDS` asks for more seeds than the usual `count`.
fn assert_agrees(simulator: Simulator, count: u64, write: impl Fn(&mut Generator) -> String) {
    let count = std::env::var("DVLENS_SEEDS").map_or(count, |count| count.parse().unwrap());
    let of_seed = |seed| {
        let mut generator = Generator::new(seed, simulator);
        let processes = write(&mut generator);
        mismatches(simulator, &mut generator, &processes)
    };
    let found: Vec<_> = (0..count).flat_map(of_seed).collect();
    assert!(found.is_empty(), "{} values differ:\n{}", found.len(), found.join("\n"));
}

fn expressions(generator: &mut Generator, count: usize) -> String {
    (0..count).map(|_| generator.expression_process()).collect()
}

fn blocks(generator: &mut Generator, count: usize) -> String {
    (0..count).map(|_| generator.block_process()).collect()
}

#[test]
#[ignore = "needs Icarus"]
fn random_expressions_have_the_values_that_icarus_gives() {
    assert_agrees(Icarus, 5, |generator| expressions(generator, 200));
}

#[test]
#[ignore = "needs Icarus"]
fn random_blocks_write_what_icarus_writes() {
    assert_agrees(Icarus, 5, |generator| blocks(generator, 20));
}

#[test]
#[ignore = "needs Icarus"]
fn gates_reals_and_calls_have_the_values_that_icarus_gives() {
    assert_agrees(Icarus, 5, |generator| written_cases::write(Icarus, &mut generator.signals));
}

#[test]
#[ignore = "needs Verilator"]
fn expressions_blocks_streams_and_patterns_have_the_values_that_verilator_gives() {
    assert_agrees(Verilator, 1, |generator| {
        expressions(generator, 150) + &blocks(generator, 6) + &written_cases::write(Verilator, &mut generator.signals)
    });
}
