//! Processes for the forms that the generator does not write. Each gives `Y` a value from the inputs in [`inputs`].

use super::random_rtl::{Bounds, Signal, Simulator};

pub const DECLARATIONS: &str = "
typedef enum logic [2:0] {IDLE, WORKING = 3, DONE} state_t;
typedef struct packed {logic [3:0] high; logic signed [2:0] middle; logic low;} packed_t;
function automatic int fib(input int n); if (n < 2) return n; return fib(n - 1) + fib(n - 2); endfunction
function automatic logic [7:0] mirror(input logic [7:0] v); for (int i = 0; i < 8; i++) mirror[i] = v[7 - i]; endfunction
function logic [7:0] twice(input logic [7:0] v, input logic [7:0] more = 3); twice = v + v + more; endfunction
task automatic swap(inout logic [3:0] p, inout logic [3:0] q); {p, q} = {q, p}; endtask
";

/// The type of `Y`, and the process.
const FOR_BOTH: &[(&str, &str)] = &[
    ("logic [31:0]", "Y = fib(a[2:0] & {3{!$isunknown(a)}});"),
    ("logic [7:0]", "Y = mirror(a) ^ twice(twice(b), a);"),
    ("logic [7:0]", "logic [3:0] p, q; {p, q} = a; swap(p, q); Y = {p, q};"),
    ("logic [7:0]", "packed_t p; p = a; Y = p.middle;"),
    ("logic [7:0]", "Y = a == 8'(DONE) ? WORKING : IDLE;"),
    ("logic [31:0]", "Y = $clog2(a);"),
    ("logic [31:0]", "Y = $countbits(a, 1'b0) + 10 * $countbits(b, 1'b1, 1'b0);"),
    ("logic [69:0]", "Y = '1; Y[a[1:0]] = '0;"),
    ("logic [7:0]", "int i; i = 0; Y = 0; forever begin if (i == 8 || a[i]) break; i++; Y += 2; end"),
    ("logic [31:0]", "Y = whole / 4.0;"),
    ("logic [31:0]", "real r; r = whole; r = -r * 1.5 + 0.25; Y = $rtoi(r);"),
    ("logic [63:0]", "Y = $realtobits($floor($itor(whole) / 3.0) ** 2);"),
    ("logic [99:0]", "Y = whole * 1.0e22;"),
    ("logic [2:0]", "real r; r = whole; Y = {r < 2.5, r == 0.0, r > 1.0 ? 1'b1 : 1'b0};"),
];

/// What needs four states.
const FOR_ICARUS: &[(&str, &str)] = &[
    ("logic [31:0]", "Y = integer'($signed(a[1:0])) ** $signed(b[2:0]);"),
    ("logic [31:0]", "Y = $countbits(a, 1'bx, 1'bz);"),
    ("logic [7:0]", "Y = 0; repeat ($signed(a[2:0])) Y++;"),
    ("logic [7:0]", "case (a[1:0]) 2'bx0, 2'b0x: Y = 1; 2'bz0, 2'b0z: Y = 2; 2'b11: Y = 3; default: Y = 4; endcase"),
];

/// What Icarus does not compile.
const FOR_VERILATOR: &[(&str, &str)] = &[
    ("logic [7:0]", "Y = {<<{a}};"),
    ("logic [15:0]", "Y = {<<3{a, b}};"),
    ("logic [19:0]", "Y = {>>{a, b}};"),
    ("logic [19:0]", "Y = {<<4{a, b}};"),
    ("logic [31:0]", "Y = {<<byte{up}};"),
    ("logic [31:0]", "Y = {>>{up}};"),
    ("logic [15:0]", "logic [3:0] p; logic [11:0] q; {<<4{p, q}} = {a, b}; Y = {q, p};"),
    ("logic [11:0]", "logic [3:0] p; logic [7:0] q; {>>{p, q}} = {a, b}; Y = {q, p};"),
    ("logic [31:0]", "logic [7:0] m [4]; m = up; Y = {m[3], m[1], m[0], m[2]};"),
    ("logic [31:0]", "logic [7:0] m [4]; m = down; Y = {m[3], m[1], m[0], m[2]};"),
    ("logic [15:0]", "logic [7:0] m [2]; m = down[2:1]; Y = {m[0], m[1]};"),
    ("logic [23:0]", "logic [7:0] m [2:0]; m = '{a, b, 8'd7}; Y = {m[0], m[1], m[2]};"),
    ("logic [23:0]", "logic [7:0] m [2:0]; m = '{0: a, default: b}; Y = {m[0], m[1], m[2]};"),
    ("logic [23:0]", "logic [7:0] m [3]; m = '{0: a, default: b}; Y = {m[0], m[1], m[2]};"),
    ("logic [2:0][7:0]", "Y = '{0: a, default: b};"),
    ("logic [0:2][7:0]", "Y = '{0: a, default: b};"),
    ("logic [3:0][7:0]", "Y = '{2{a, b}};"),
    ("logic [31:0]", "logic [7:0] m [2][2]; m = '{default: a}; m[1][0] = b; Y = {m[0][0], m[0][1], m[1][0], m[1][1]};"),
    ("logic [15:0]", "logic [7:0] m [1:0]; m = {a, b}; Y = {m[0], m[1]};"),
    ("logic [23:0]", "localparam logic [7:0] ROM [3:0] = '{1, 2, 3, 4}; Y = {ROM[a[1:0]], ROM[0], ROM[3]};"),
    ("logic [23:0]", "localparam logic [7:0] ROM [3:0] = '{0: 9, default: 2}; Y = {ROM[a[1:0]], ROM[0], ROM[3]};"),
    ("packed_t", "Y = '{low: a[0], high: b[3:0], default: '1};"),
    ("packed_t", "Y = '{default: '1}; Y.middle[1] = a[0];"),
    ("packed_t", "Y = '{default: 1};"),
    (
        "logic [15:0]",
        "struct {logic [7:0] p; logic [3:0] q [2];} s; s = '{a, '{b[7:4], 4'd2}}; Y = {s.q[1], s.p, s.q[0]};",
    ),
    ("logic [7:0]", "union packed {packed_t p; logic [1:0][3:0] n;} u; u.p = a; Y = {u.n[0], u.p.high};"),
    ("logic [39:0]", "Y = {up.sum(), up.product(), down.and(), down.or(), down.xor()};"),
    ("logic [3:0]", "Y = {up == down, up != up, a inside {up}, b inside {[8'd100:8'd255], 8'b0000_00??}};"),
    ("logic [7:0]", "logic [7:0] m [4]; m = a[0] ? up : down; Y = m[1];"),
    ("logic [31:0]", "logic [7:0] m [1:0][2]; Y = 0; foreach (m[i, j]) Y = {Y[23:0], 4'(i), 4'(j)};"),
    ("logic [15:0]", "int i; i = 1; Y[7:0] = 8'(i++); Y[15:8] = 8'(++i);"),
    ("logic [1:0]", "Y = {a[0] -> b[0], a[1] <-> b[1]};"),
    ("logic [7:0]", "priority case (1'b1) a[0]: Y = 1; a[1], b[1]: Y = 2; default: Y = 3; endcase"),
];

const GATES: &[&str] = &[
    "and (Y, a[0], a[1], b[0])",
    "nand (Y, a[0], b[0])",
    "or (Y, a[0], a[1], b[0])",
    "nor (Y, a[0], b[0])",
    "xor (Y, a[0], a[1], b[0])",
    "xnor (Y, a[0], b[0])",
    "buf (Y, a[0])",
    "not (Y, a[0])",
    "pullup (Y)",
    "pulldown (Y)",
];

const THREE_STATE_GATES: &[&str] =
    &["bufif0 (Y, a[0], b[0])", "bufif1 (Y, a[0], b[0])", "notif0 (Y, a[1], b[1])", "notif1 (Y, a[1], b[1])"];

fn signal(name: &str, ty: &str, unpacked: &[Bounds]) -> Signal {
    Signal { name: name.to_owned(), ty: ty.to_owned(), unpacked: unpacked.to_vec(), ..Signal::default() }
}

fn inputs() -> [Signal; 5] {
    let byte = |name, unpacked| signal(name, "logic [7:0]", unpacked);
    [
        byte("a", &[]),
        byte("b", &[]),
        byte("up", &[Bounds(0, 3)]),
        byte("down", &[Bounds(3, 0)]),
        signal("whole", "byte", &[]),
    ]
}

/// Adds the variables to `signals`. Gives the processes, which use [`DECLARATIONS`].
pub fn write(simulator: Simulator, signals: &mut Vec<Signal>) -> String {
    let (own, own_gates) =
        if simulator == Simulator::Icarus { (FOR_ICARUS, THREE_STATE_GATES) } else { (FOR_VERILATOR, &[][..]) };
    let blocks =
        FOR_BOTH.iter().chain(own).map(|&(ty, code)| (ty, format!("always @(posedge clk) begin {code} end\n")));
    let gates = GATES.iter().chain(own_gates).map(|gate| ("wire", format!("{gate};\n")));
    signals.extend(inputs());
    let mut text = String::new();
    for (index, (ty, process)) in blocks.chain(gates).enumerate() {
        signals.push(signal(&format!("y{index}"), ty, &[]));
        text += &process.replace('Y', &format!("y{index}"));
    }
    text
}
