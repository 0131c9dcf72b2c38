//! The JSON Schema of everything that `--json` prints, derived from the result types.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::json::Versioned;
use super::{log, replay, shrink};
use crate::noise::NoiseReport;
use crate::replay::Plan;
use crate::session::explain::ExplanationReport;
use crate::session::{
    Bisection, BucketInFull, ComparedRuns, DesignSummary, DriversReport, HandshakeReport, MetricsReport, TraceOverview,
    TransactionDiff, TriageReport, Waterfall, WaveDiff, WaveReport, WhatIfReport,
};
use crate::triage::score::Score;

/// Each command has a definition under its own name, which lists the results that it can print.
pub fn schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    macro_rules! versioned {
        ($($result:ty),+) => { vec![$(generator.subschema_for::<Versioned<$result>>()),+] };
    }
    let commands = [
        ("triage", versioned![TriageReport, BucketInFull, Bisection]),
        ("score", versioned![Score]),
        ("explain", versioned![ExplanationReport]),
        ("log", vec![generator.subschema_for::<log::LogMessage>()]),
        ("noise", versioned![NoiseReport]),
        ("metrics", versioned![MetricsReport]),
        ("trace", versioned![TraceOverview, Waterfall]),
        ("wave", versioned![WaveReport]),
        ("diff", versioned![WaveDiff, TransactionDiff, ComparedRuns]),
        ("handshakes", versioned![HandshakeReport]),
        ("rtl", versioned![DesignSummary]),
        ("drivers", versioned![DriversReport, WhatIfReport]),
        ("replay", versioned![replay::ReplayReport, shrink::ShrinkReport, Plan, replay::Exported, replay::Injected]),
        ("sim", versioned![replay::SimFlags, replay::SimExport]),
    ];
    let references: Vec<_> = commands.iter().map(|(name, _)| json!({"$ref": format!("#/$defs/{name}")})).collect();
    let by_command = commands.into_iter().map(|(name, results)| (name.to_owned(), json!({"anyOf": results})));
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "What dvlens --json prints",
        "anyOf": references,
        "$defs": serde_json::Map::from_iter(by_command.chain(generator.take_definitions(true))),
    })
}
