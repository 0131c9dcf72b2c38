use std::io::Write;
pub fn dump(ranker: &super::ranking::Ranker, chance: f32) {
    let Some(path) = std::env::var_os("LINES_DUMP") else { return };
    let mut out = std::fs::OpenOptions::new().append(true).create(true).open(path).unwrap();
    let (circuit, ev) = (ranker.blamer.circuit, ranker.blamer.evidence);
    let file =
        |at: crate::rtl::model::Place| circuit.model.file(at).file_name().unwrap().to_string_lossy().into_owned();
    let blames: Vec<_> = ranker
        .blames
        .iter()
        .filter(|b| b.score > 0.0)
        .map(|b| {
            use super::blame::Cause::*;
            let own = b.sighting.and_then(|s| circuit.sites.of_action(s.action));
            let (name, site, op) = match &b.cause {
                Computed { node, .. } | Named(node) => {
                    let n = circuit.logic.node(*node);
                    use crate::rtl::circuit::Op;
                    let op = match &n.op {
                        Op::Constant(_) | Op::WideConstant(_) => "const".to_owned(),
                        Op::Read(_) => if circuit.sites.strides.contains_key(node) { "slice" } else { "read" }.into(),
                        Op::Binary(op, ..) => format!("{op:?}"),
                        Op::Unary(op, _) => format!("{op:?}"),
                        Op::Choice { .. } => "choice".into(),
                        Op::Concat(_) => "concat".into(),
                        Op::Resize { .. } => "resize".into(),
                        Op::Select(_) => "select".into(),
                        _ => "other".into(),
                    };
                    (
                        if matches!(b.cause, Named(_)) { "named" } else { "node" },
                        circuit.sites.of_node(*node),
                        (op, n.width),
                    )
                }
                Ran => ("ran", own, Default::default()),
                Held(_) => ("held", own, Default::default()),
                NoItem => ("noitem", own, Default::default()),
                MadeUnknown(_) => ("madex", own, Default::default()),
                Unassigned { has_driver: false, .. } => ("undriven", own, Default::default()),
                Odd(..) => ("odd", own, Default::default()),
                Latched(_) => ("latch", own, Default::default()),
                Unassigned { .. } => ("never", own, Default::default()),
                TooNarrow(_) => ("narrow", own, Default::default()),
                Triggered => ("trig", own, Default::default()),
            };
            let t = site.map(|s| ev.tallies[s as usize]).unwrap_or_default();
            serde_json::json!([
                file(b.at),
                b.at.line,
                name,
                format!("{:?}", b.kind),
                b.score,
                op.0,
                op.1,
                t.passes,
                t.suspicion,
                t.total,
                b.sighting.map(|s| (s.suspicion, s.moment, s.arm))
            ])
        })
        .collect();
    let trials: Vec<_> = ranker
        .trials
        .iter()
        .enumerate()
        .filter(|t| t.1.outcome.is_some_and(|o| o.credit > 0.0))
        .map(|(i, t)| {
            let at = ranker.blames[t.blame].at;
            serde_json::json!([
                file(at),
                at.line,
                format!("{:?}", t.edit),
                t.prior,
                t.outcome.unwrap().credit,
                t.outcome.unwrap().debug,
                i,
                t.promise,
                0
            ])
        })
        .collect();
    let mut tried = std::collections::BTreeMap::<_, (f32, f32)>::new();
    for t in &ranker.trials {
        let e = tried.entry(ranker.blames[t.blame].at).or_default();
        e.0 += t.prior;
        e.1 += if t.outcome.is_some() { t.prior } else { 0.0 };
    }
    let tried: Vec<_> = tried.into_iter().map(|(at, v)| (file(at), at.line, v)).collect();
    let n = ranker.trials.iter().filter(|t| t.outcome.is_some()).count();
    writeln!(out, "{}", serde_json::json!({"chance": chance, "blames": blames, "trials": trials, "tried": tried, "proposed": ranker.trials.len(), "ran": n})).unwrap();
}
