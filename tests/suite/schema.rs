//! Turns the tables of docs/json.md into a JSON Schema, which `Scratch::run` holds all output against.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use crate::support::{Scratch, assert_up_to_date};

/// The cells of each table's rows, by the heading above it.
type Tables = BTreeMap<&'static str, Vec<Vec<&'static str>>>;

const COMMANDS: &str = "JSON reference";

fn tables() -> Tables {
    let sections = include_str!("../../docs/json.md").split("\n#").map(|section| {
        let heading = section.lines().next().unwrap().trim_start_matches(['#', ' ']);
        let rows = section.lines().filter_map(|line| line.strip_prefix('|')).skip(2);
        (heading, rows.map(|row| row.split('|').map(str::trim).collect()).collect())
    });
    sections.collect()
}

/// The name in `[Name](#name)`.
fn linked(text: &str) -> Option<&str> {
    Some(text.strip_prefix('[')?.split_once(']')?.0)
}

/// `list of`, `map of` and `pair of` take all that follows them.
fn of_type(text: &str) -> Value {
    match text.split_once(" of ") {
        Some(("list", item)) => return json!({"type": "array", "items": of_type(item)}),
        Some(("map", item)) => return json!({"type": "object", "additionalProperties": of_type(item)}),
        Some(("pair", item)) => {
            let sides = json!({"good": of_type(item), "bad": of_type(item)});
            return json!({"type": "object", "properties": sides, "required": ["good", "bad"]});
        }
        _ => {}
    }
    if text.starts_with('`') {
        let words = text.split(" or ").map(|word| (word != "null").then(|| word.trim_matches('`')));
        return json!({"enum": words.collect::<Vec<_>>()});
    }
    match (text.split_once(" or "), linked(text), text) {
        (Some((one, other)), ..) => json!({"anyOf": [of_type(one), of_type(other)]}),
        (_, Some(name), _) => json!({"$ref": format!("#/$defs/{name}")}),
        (.., "tick") => json!({"type": "integer"}),
        (.., "value") => json!({"type": ["string", "number", "null"]}),
        (.., plain) => json!({"type": plain}),
    }
}

fn add_fields(tables: &Tables, table: &str, fields: &mut Map<String, Value>, required: &mut Vec<&'static str>) {
    for row in &tables[table] {
        if row[0] == "All of" {
            row[1].split(" and ").for_each(|other| add_fields(tables, linked(other).unwrap(), fields, required));
            continue;
        }
        for written in row[0].split(", ") {
            let (name, mut field) = (written.trim_matches(['`', '?']), of_type(row[1]));
            if !row[2].is_empty() {
                field["description"] = row[2].into();
            }
            fields.insert(name.to_owned(), field);
            required.extend((!written.ends_with('?')).then_some(name));
        }
    }
}

/// Each command has a definition under its own name.
fn published() -> Value {
    let (tables, mut definitions, mut commands) = (tables(), Map::new(), Vec::new());
    for row in &tables[COMMANDS] {
        let command = row[0].trim_matches('`');
        definitions.insert(command.to_owned(), of_type(row[1]));
        commands.push(json!({"$ref": format!("#/$defs/{command}")}));
    }
    for table in tables.keys().filter(|table| **table != COMMANDS) {
        let (mut fields, mut required) = (Map::new(), Vec::new());
        add_fields(&tables, table, &mut fields, &mut required);
        definitions.insert((*table).to_owned(), json!({"type": "object", "properties": fields, "required": required}));
    }
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "What dvlens --json prints",
        "anyOf": commands,
        "$defs": definitions,
    })
}

/// Users must expect new fields, but here a field that the page lacks is a fault.
static STRICT: LazyLock<(boon::Schemas, BTreeMap<String, boon::SchemaIndex>)> = LazyLock::new(|| {
    let (mut schema, mut schemas, mut compiler) = (published(), boon::Schemas::new(), boon::Compiler::new());
    let definitions = schema["$defs"].as_object_mut().unwrap();
    let commands: Vec<String> =
        definitions.keys().filter(|name| name.starts_with(char::is_lowercase)).cloned().collect();
    for object in definitions.values_mut().filter(|definition| definition["type"] == "object") {
        object["additionalProperties"] = false.into();
    }
    compiler.add_resource("urn:dvlens", schema).unwrap();
    let mut compile = |pointer: String| compiler.compile(&format!("urn:dvlens#{pointer}"), &mut schemas).unwrap();
    let mut by_command: BTreeMap<_, _> =
        commands.into_iter().map(|command| (command.clone(), compile(format!("/$defs/{command}")))).collect();
    by_command.insert(String::new(), compile(String::new()));
    (schemas, by_command)
});

fn check(command: &str, printed: &str) -> Result<(), String> {
    let (schemas, by_command) = &*STRICT;
    // Paths in place of a command print the report that suits them.
    let schema = by_command.get(command).unwrap_or(&by_command[""]);
    schemas.validate(&serde_json::from_str(printed).unwrap(), *schema).map_err(|faults| format!("{faults:#}"))
}

pub fn assert_documented(command: &str, printed: &str) {
    if let Err(faults) = check(command, printed) {
        panic!("`{command} --json` does not print what docs/json.md says: {faults}");
    }
}

#[test]
fn the_published_schema_is_that_of_the_page() {
    let Value::Object(mut schema) = published() else { unreachable!() };
    // A line for each definition keeps the file short, and its changes easy to read.
    let definitions = schema.remove("$defs").unwrap();
    let lines: Vec<_> = definitions.as_object().unwrap().iter().map(|(name, it)| format!("  {name:?}: {it}")).collect();
    let head = Value::Object(schema).to_string();
    let text = format!("{}, \"$defs\": {{\n{}\n}}}}\n", head.strip_suffix('}').unwrap(), lines.join(",\n"));
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), published());
    assert_up_to_date("docs/schema.json", &text);
}

#[test]
fn a_field_that_is_missing_unknown_or_of_another_type_is_noticed() {
    assert_eq!(check("sim", r#"{"json_version": 1, "flags": ["-g2012"], "tested": true}"#), Ok(()));
    for wrong in [r#""flags": []"#, r#""flags": [1], "tested": true"#, r#""flags": [], "tested": true, "new": 1"#] {
        assert!(check("sim", &format!(r#"{{"json_version": 1, {wrong}}}"#)).is_err(), "{wrong}");
    }
}

#[test]
fn a_logs_messages_have_the_documented_fields() {
    let scratch = Scratch::new();
    let twice = "UVM_ERROR @ 20 ns: env.sb [CRC] bad\n".repeat(2);
    scratch.write("a.log", format!("a banner\nUVM_INFO @ 10 ns: env [GO] started\n{twice}"));
    scratch.write("b.log", "UVM_FATAL @ 30 ns: env [END] stopped\n");
    let printed = scratch.run(&["log", "a.log", "b.log", "--sev", "error", "-B", "2", "--fold", "--json"]).stdout;
    printed.lines().for_each(|message| assert_documented("log", message));
    assert!(["log_file", "is_context", "repeats"].iter().all(|field| printed.contains(field)), "{printed}");
}
