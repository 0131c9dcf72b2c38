//! Runs a design's processes as the search for a faulty line does, so that both evaluators face the same simulator.

use std::collections::HashMap;
use std::sync::Arc;

use dvlens::base::vector::Vector;
use dvlens::io::Progress;
use dvlens::rtl::circuit::{Bits, BlockKind, Circuit, Machine, Op, Reach, Store, WordChange};
use dvlens::rtl::history::{SignalHistory, TraceStore};
use dvlens::rtl::{Binding, DesignOptions, Model};
use dvlens::wave::Wave;

use super::Design;
use crate::support::Scratch;

type Snapshot<'a> = HashMap<&'a str, Vector>;

/// `rounds` alternate between the values before a clock edge and those after it. Returns how many values were compared, and
/// a sentence for each that differs. Blocks after `last_line` are the testbench's.
pub fn compare(source: &str, design: &Design, last_line: u32, rounds: &[Snapshot]) -> (usize, Vec<String>) {
    let (scratch, progress, traces) = (Scratch::new(), Progress::default(), TraceStore::default());
    let header =
        "$scope module top $end $var reg 1 c clk $end $var reg 1 z zero $end $upscope $end $enddefinitions $end\n";
    let wave = Wave::open(&scratch.write("top.vcd", format!("{header}#0\n0c\n0z\n")), &progress).unwrap();
    let model = Arc::new(Model::of_text(source, &progress).unwrap());
    let binding = Binding::new(model.clone(), &wave, &DesignOptions::default()).unwrap();
    let signals: Vec<_> = rounds[0].keys().map(|name| design.part(name)).collect();
    let circuit =
        Circuit::gather(&mut SignalHistory::new(&binding, &wave, &traces, &progress), &signals, Reach::Inputs);
    let (logic, mut compared, mut found) = (&circuit.logic, 0, Vec::new());
    for (block, targets) in logic.blocks.iter().zip(&circuit.wiring.targets) {
        let actions = logic.actions_within(block.body).into_iter();
        let nodes = logic.nodes_within(actions.flat_map(|action| logic.roots(action)));
        let is_unsupported = nodes.iter().any(|&node| {
            let site = circuit.sites.of_node(node);
            matches!(logic.node(node).op, Op::Unsupported) && site.is_some()
        });
        if block.kind == BlockKind::Initial || block.at.line > last_line || is_unsupported {
            continue;
        }
        for [before, after] in rounds.as_chunks().0 {
            let mut machine = Machine::new(&model, Store(vec![Bits::X; circuit.word_count()]));
            for (name, value) in before {
                let start = circuit.bits_of(design.part(name)).unwrap().start;
                WordChange::each_of_vector(start, value, |change| machine.write(change));
            }
            assert!(machine.run(logic, block.body), "a loop on line {} does not end:\n{}", block.at.line, source);
            for (_, change) in std::mem::take(&mut machine.scheduled) {
                machine.write(change);
            }
            for bits in targets.iter().filter(|bits| !circuit.net_at(bits.start).is_local) {
                let part = circuit.part_of(bits);
                let Some(whole) = after.get(model.var(part.variable).name.as_str()) else { continue };
                let simulated = dvlens::rtl::eval::operators::slice(whole, part.low as i64, part.width as u32).digits();
                let computed = machine.store.vector(bits.clone()).digits();
                compared += 1;
                if computed != simulated {
                    let name = design.name(part);
                    found.push(format!(
                        "{name} from line {}\n  circuit {computed}\n  simulator {simulated}",
                        block.at.line
                    ));
                }
            }
        }
    }
    (compared, found)
}
