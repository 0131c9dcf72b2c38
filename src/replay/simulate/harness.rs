//! The design's instance with a net on each port, and the harness that plays a tape into it.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::player;
use crate::base::recording::tape::TapeChannel;
use crate::base::time::Timescale;
use crate::replay::verilog::{self, identifier};
use crate::replay::{Plan, Port, RecordedPorts};
use crate::rtl::ports::split_indices;
use crate::wave::Direction;

pub const TOP: &str = "dvlens_replay";

/// The directive for RTL that has no timescale of its own and inherited its testbench's.
pub fn default_timescale(tick: Timescale) -> String {
    format!("`timescale {} / {tick}\n", tick.max(Timescale::NANOSECOND))
}

/// What a harness has besides the player and the design.
#[derive(Default)]
pub struct Additions {
    pub items: String,
    /// The nets among `items` to dump. With these, nothing below the design's own signals is dumped.
    pub dumped: Option<Vec<String>>,
}

/// The harness takes `+dvlens_tape=FILE`, and `+dvlens_dump=FILE` for a waveform.
pub fn harness(plan: &Plan, module: &str, recording: &RecordedPorts, additions: &Additions) -> String {
    let tick = verilog::unit_for(recording.tick());
    let channels: Vec<_> =
        plan.driven().map(|(_, port)| TapeChannel { name: port.name.clone(), width: port.width }).collect();
    let slots: FxHashMap<_, _> = plan.driven().enumerate().map(|(slot, (index, _))| (index, slot)).collect();
    let instance = instance(plan, &identifier(module), recording, |index| match slots.get(&index).copied() {
        Some(channel) if plan.ports[index].direction == Direction::Input => {
            Connection::Variable(player::value(channel))
        }
        channel => Connection::Net(format!("net_{index}"), channel.map(player::value)),
    });
    let Additions { items, dumped } = additions;
    let probes = probed_inouts(plan, recording).map(drive_probe).chain(dumped.iter().flatten().cloned());
    let (probes, depth): (String, _) = (probes.map(|name| format!(", {name}")).collect(), u8::from(dumped.is_some()));
    format!(
        r#"{}module {TOP};
{}
{instance}{items}
  function automatic string plusarg(string format);
    string found;
    if ($value$plusargs(format, found)) return found;
    return "";
  endfunction

  function automatic bit dump_into(string file);
    if (file == "") return 0;
    $dumpfile(file);
    $dumpvars({depth}, dut, done{probes});
    return 1;
  endfunction

  bit loaded = load(plusarg("dvlens_tape=%s"));
  // An initialiser runs before any `initial` block of the design can open a dump of its own.
  bit dumping = dump_into(plusarg("dvlens_dump=%s"));

  initial begin
    wait (done);
    #1 $finish;
  end
endmodule
"#,
        default_timescale(tick),
        player::items(&channels, Some(tick)),
    )
}

/// The numbers of the inouts that the design must be seen to drive.
pub fn probed_inouts(plan: &Plan, recording: &RecordedPorts) -> impl Iterator<Item = usize> {
    plan.driven().filter(|(_, port)| port.is_driven_weakly(recording) && !port.input_only).map(|(index, _)| index)
}

/// The net in which a bit is 1 while the design drives that bit of this inout as recorded. Verilator cannot tell.
pub fn drive_probe(port: usize) -> String {
    format!("tb_design_drives_{port}")
}

/// A switch passes on strength, so only the design's strong driver gets past a pull to the opposite level.
fn drive_probe_items(index: usize, port: &Port, net: &str, driver: &str) -> String {
    let (probe, range, width) = (drive_probe(index), verilog::range(port.width), port.width);
    format!(
        "  wire {range}{probe};
`ifndef VERILATOR
  wire {range}tb_strong_{index};
  nmos tb_switch_{index} {range}(tb_strong_{index}, {net}, {{{width}{{1'b1}}}});
  assign (pull0, pull1) tb_strong_{index} = ~{driver};
  assign {probe} = tb_strong_{index} ~^ {driver};
`endif
"
    )
}

/// What a port is connected to.
pub enum Connection {
    /// A variable that is already declared.
    Variable(String),
    /// A net to declare, and the variable that drives it from outside, if any.
    Net(String, Option<String>),
}

/// The instance `dut`, after its nets. Other names that it declares start with `tb_`.
pub fn instance(plan: &Plan, module: &str, recording: &RecordedPorts, connect: impl Fn(usize) -> Connection) -> String {
    let (mut nets, mut pins) = (String::new(), Vec::new());
    let mut interface_pins = vec![Vec::new(); plan.interfaces.len()];
    // Unless the recording says who drove an inout, the design must win.
    let strength = if recording.source.shows_driving_side { "" } else { "(weak0, weak1) " };
    let probed: FxHashSet<_> = probed_inouts(plan, recording).collect();
    // The number of each array's first port, and the indices of its last element.
    let mut arrays = FxHashMap::default();
    for (index, (array, element)) in plan.ports.iter().enumerate().filter_map(|(at, port)| Some((at, port.element()?)))
    {
        arrays.entry(array).or_insert((index, element)).1 = element;
    }
    for (index, port) in plan.ports.iter().enumerate() {
        let name = match connect(index) {
            Connection::Variable(name) => name,
            Connection::Net(name, driver) => {
                _ = writeln!(nets, "  wire {}{name};", verilog::range(port.width));
                if let Some(driver) = driver {
                    _ = writeln!(nets, "  assign {strength}{name} = {driver};");
                    nets.extend(probed.contains(&index).then(|| drive_probe_items(index, port, &name, &driver)));
                }
                name
            }
        };
        let is_input = port.direction == Direction::Input;
        if let Some((number, member)) = member_of(plan, port) {
            let (base, element) = split_indices(member);
            let own = format!("tb_interface_{number}.{}{element}", identifier(base));
            match plan.interfaces[number].pins.iter().any(|pin| pin == member) {
                true => interface_pins[number].push(format!(".{}({name})", identifier(member))),
                false if port.drive => {
                    _ = writeln!(nets, "  assign {}{own} = {name};", if is_input { "" } else { strength })
                }
                false => _ = writeln!(nets, "  assign {name} = {own};"),
            }
            continue;
        }
        let pin = match port.element() {
            Some((array, element)) => {
                let (first, last) = arrays[array];
                let holder = format!("tb_array_{first}");
                if first == index {
                    let ends = element.split_terminator(']').zip(last.split('[').skip(1));
                    let ranges: String = ends.map(|(left, right)| format!("{left}:{right}")).collect();
                    _ = writeln!(nets, "  wire {}{holder}{ranges};", verilog::range(port.width));
                    pins.push(format!(".{}({holder})", identifier(array)));
                }
                let own = format!("{holder}{element}");
                let (to, from) = if is_input { (&own, &name) } else { (&name, &own) };
                _ = writeln!(nets, "  assign {to} = {from};");
                continue;
            }
            None if port.real && is_input => format!("$bitstoreal({name})"),
            None if port.real => {
                _ = writeln!(nets, "  real tb_real_{index};\n  assign {name} = $realtobits(tb_real_{index});");
                format!("tb_real_{index}")
            }
            None => name,
        };
        pins.push(format!(".{}({pin})", identifier(&port.name)));
    }
    for (number, (interface, own_pins)) in plan.interfaces.iter().zip(interface_pins).enumerate() {
        let name = format!("tb_interface_{number}");
        nets +=
            &instantiation(&identifier(&interface.kind), &interface.params, &interface.type_params, &name, &own_pins);
        pins.push(format!(".{}({name})", identifier(&interface.port)));
    }
    nets + &instantiation(module, &plan.design.params, &plan.type_params, "dut", &pins)
}

fn instantiation(kind: &str, params: &[String], types: &[String], name: &str, pins: &[String]) -> String {
    let mut parameters: Vec<_> = params.iter().filter_map(|param| parameter(param)).collect();
    let mut typedefs = String::new();
    let types = types.iter().filter_map(|setting| setting.split_once('=')).filter(|(_, ty)| verilog::is_type(ty));
    for (number, (parameter, ty)) in types.enumerate() {
        _ = writeln!(typedefs, "  typedef {ty} tb_type_{number}_of_{name};");
        parameters.push(format!(".{}(tb_type_{number}_of_{name})", identifier(parameter.trim())));
    }
    let parameters = if parameters.is_empty() { String::new() } else { format!("#({}) ", parameters.join(", ")) };
    format!("\n{typedefs}  {kind} {parameters}{name} (\n      {}\n  );\n", pins.join(",\n      "))
}

/// The index of a port's interface, and the port's name within it.
fn member_of<'a>(plan: &Plan, port: &'a Port) -> Option<(usize, &'a str)> {
    let (outer, member) = port.name.split_once('.')?;
    Some((plan.interfaces.iter().position(|interface| interface.port == outer)?, member))
}

/// A value that is not a number, a name or a pattern of those is passed as a string.
fn parameter(given: &str) -> Option<String> {
    let (name, value) = given.split_once('=').map(|(name, value)| (name.trim(), value.trim()))?;
    let marks: &[u8] = if value.starts_with("'{") { b"_'.:+-{}," } else { b"_'.:+-" };
    let is_plain = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte));
    let unquoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value);
    let value = if is_plain { value.to_owned() } else { verilog::string(unquoted) };
    Some(format!(".{}({value})", identifier(name)))
}
