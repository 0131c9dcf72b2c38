//! The SystemVerilog that plays a tape through the plug-in.
//!
//! The plug-in only fills shadow registers, and this code applies them with `<=`. That is exact on Icarus and on
//! Verilator, where a write through VPI is not.

use std::fmt::Write;

use crate::base::recording::tape::TapeChannel;
use crate::base::time::Timescale;
use crate::replay::verilog;

/// The variable that has the values of a channel.
pub fn value(channel: usize) -> String {
    format!("value_{channel}")
}

/// The items for the start of a module. They set its time unit to `tick`, if given. There must be at least one channel.
///
/// `load(TAPE)` sets the first values and starts to play. Called from an initialiser, it makes no edges. Each [`value`]
/// then follows the tape's channel of that name, `enabled` has a bit set for each channel that the tape holds, and
/// `done` rises at its end. A tape that does not fit is fatal.
pub fn items(channels: &[TapeChannel], tick: Option<Timescale>) -> String {
    let (mut values, mut shadows, mut copies) = (String::new(), String::new(), String::new());
    for (index, TapeChannel { name, width }) in channels.iter().enumerate() {
        let (range, value) = (verilog::range(*width), value(index));
        _ = writeln!(values, "  logic {range}{value};  // for {}", verilog::comment(name));
        _ = writeln!(shadows, "  logic {range}shadow_{index};\n  always @(shadow_{index}) {value} <= shadow_{index};");
        _ = writeln!(copies, "    {value} = shadow_{index};");
    }
    let list = |names: &mut dyn Iterator<Item = String>| names.collect::<Vec<_>>().join(",\n      ");
    let shadow_list = list(&mut (0..channels.len()).map(|index| format!("shadow_{index}")));
    let all = list(&mut (0..channels.len()).rev().map(value));
    let layout = channels.iter().map(|channel| format!("{} {}", channel.name, channel.width)).collect::<Vec<_>>();
    let layout = verilog::string(&layout.join(" "));
    let (last, top) = (channels.len() - 1, channels.iter().map(|channel| channel.width).sum::<u32>() - 1);
    // A function around it would cost Icarus a thread for each step.
    let next_step = format!(
        "`ifdef __ICARUS__\n    delay = $dvlens_play_next({shadow_list});\n`else\n    delay = dvlens_play_next(shadow);\n`endif\n"
    );
    let unit = tick.map(|tick| format!("  timeunit {tick};\n  timeprecision {tick};\n\n")).unwrap_or_default();
    format!(
        r#"{unit}  localparam longint FEMTOSECONDS = longint'(1.0e15 / 1s);
  bit done;
  /* verilator tracing_off */
{values}  logic [{last}:0] enabled;
  bit playing, round;
  // Until the next step: -1 after the last, and less after a fault.
  longint delay;

`ifdef __ICARUS__
{shadows}
  function automatic longint open_tape(string tape);
    return $dvlens_play_open(tape, {layout}, FEMTOSECONDS, enabled);
  endfunction

  function automatic void take_first();
{copies}  endfunction
`else
  import "DPI-C" function longint dvlens_play_open(
      string tape, string layout, longint femtoseconds, output logic [{last}:0] enabled);
  import "DPI-C" function longint dvlens_play_next(output logic [{top}:0] values);
  logic [{top}:0] shadow;

  function automatic longint open_tape(string tape);
    return dvlens_play_open(tape, {layout}, FEMTOSECONDS, enabled);
  endfunction

  function automatic void take_first();
    {{{all}}} = shadow;
  endfunction
`endif

  function automatic bit load(string tape);
    if (open_tape(tape) != 0) $fatal(1, "dvlens: the tape cannot be played");
{next_step}    take_first();
    playing = 1;
    return 1;
  endfunction

  always begin
    wait (playing);
    // Icarus is slow to compare signed numbers.
    while (!delay[63]) begin
      if (delay != 0) #(delay);
      else begin
        round <= !round;
        @(round);
      end
{next_step}`ifndef __ICARUS__
      {{{all}}} <= shadow;
`endif
    end
    if (delay != -1) $fatal(1, "dvlens: the tape cannot be played to its end");
    playing = 0;
    done = 1;
  end
  /* verilator tracing_on */
"#
    )
}
