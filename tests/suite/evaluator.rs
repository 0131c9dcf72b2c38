//! The interpreter of the elaborated design: its values, what it records, and what it admits that it cannot evaluate.

mod circuit;
mod random_rtl;
mod simulators;
mod written_cases;

use dvlens::base::vector::Vector;
use dvlens::io::Progress;
use dvlens::rtl::Model;
use dvlens::rtl::eval::{
    Evaluated, Execution, Outcome, Part, StepId, Unknown, constant_part, evaluate, operators, run_process,
};
use dvlens::rtl::model::{Delay, InstanceId, ProcessRef, Variable};

struct Design {
    model: Model,
    top: InstanceId,
}

/// One run of a module's first process.
struct Ran {
    design: Design,
    execution: Execution,
    /// What it asked the caller for, as `name` or `name[low+:width]`.
    asked: Vec<String>,
    given: String,
}

impl Design {
    fn new(source: &str) -> Design {
        let model = Model::of_text(source, &Progress::default()).unwrap();
        assert!(model.errors.is_empty(), "{:?}", model.errors);
        let top = model.tops().next().unwrap();
        Design { model, top }
    }

    fn part(&self, name: &str) -> Part {
        let var = self.model.contents(self.top).find(name).unwrap_or_else(|| panic!("there is no {name}"));
        Part::whole(&self.model, Variable { instance: self.top, var })
    }

    fn name(&self, part: Part) -> String {
        let name = &self.model.var(part.variable).name;
        let is_whole = part == Part::whole(&self.model, part.variable);
        if is_whole { name.clone() } else { format!("{name}[{}+:{}]", part.low, part.width) }
    }

    /// `given` is like `a=1 b='bx0`. Any other signal was not dumped.
    fn given_value(&self, given: &str, part: Part) -> Evaluated {
        let find = |name: &str| given.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        if let Some(text) = find(&self.name(part)) {
            return Ok(Vector::parse(text, part.width as u32).unwrap());
        }
        let text = find(&self.model.var(part.variable).name).ok_or_else(|| Unknown::new("not dumped", None))?;
        let whole = Vector::parse(text, self.model.type_of(part.variable).width as u32).unwrap();
        Ok(operators::slice(&whole, part.low as i64, part.width as u32))
    }
}

/// The first line of `items` is line 1.
fn run(items: &str, given: &str) -> Ran {
    let (design, mut asked) = (Design::new(&format!("module top; {items}\nendmodule")), Vec::new());
    let mut values = |part| {
        asked.push(design.name(part));
        design.given_value(given, part)
    };
    let execution = run_process(&design.model, ProcessRef { instance: design.top, process: 0 }, &mut values);
    Ran { design, execution, asked, given: given.to_owned() }
}

impl Ran {
    /// The digits, or the reason why they are unknown.
    fn value(&self, name: &str) -> String {
        let value =
            self.execution.final_value(self.design.part(name), &mut |part| self.design.given_value(&self.given, part));
        value.map_or_else(|unknown| unknown.reason.to_string(), |value| value.digits())
    }

    /// The line of each write that survives, and whether it is certain.
    fn lines(&self, name: &str) -> Vec<(u32, bool)> {
        let writes = self.execution.final_writes(self.design.part(name));
        writes.iter().map(|&id| (self.execution.writes[id].at.line, self.execution.writes[id].is_certain)).collect()
    }

    /// The signals that decided the last write to `name`, through any earlier writes.
    fn causes(&self, name: &str) -> Vec<String> {
        let last = *self.execution.final_writes(self.design.part(name)).last().unwrap();
        let (mut pending, mut found): (Vec<StepId>, _) =
            (self.execution.writes[last].source.into_iter().collect(), vec![]);
        while let Some(step) = pending.pop() {
            pending.extend(self.execution.mattering(&self.design.model, self.design.top, step));
            if let Some(read) = &self.execution.steps[step].read {
                found.extend(read.is_from_outside.then(|| self.design.name(read.part)));
                pending.extend(read.from_writes.iter().filter_map(|&id| self.execution.writes[id].source));
            }
        }
        found.sort();
        found
    }
}

#[test]
fn a_huge_memory_is_read_and_written_by_the_word() {
    let rtl = "logic [63:0] m [0:9_999_999]; int a; logic [7:0] y; always begin m[a][3:0] = 5; y = m[a][7:0]; end";
    let ran = run(rtl, "a=9999998 m[68+:4]=15");
    assert_eq!(ran.value("y"), "11110101");
    assert_eq!(ran.asked, ["a", "a", "m[68+:4]"]);
    let copy = run("logic [63:0] m [0:9_999_999], n [0:9_999_999]; always n = m;", "");
    assert!(copy.value("n").contains("wider than the limit") && copy.asked.is_empty());
}

#[test]
fn an_index_that_is_x_or_out_of_range_reads_the_default_and_writes_nothing() {
    let rtl = "logic [1:0] m [2], i, y; bit [1:0] b [2]; logic [1:0] z; always begin y = m[i]; z = b[i]; m[i] = 1; end";
    for index in ["i=2", "i='b0x"] {
        let ran = run(rtl, index);
        assert_eq!([ran.value("y"), ran.value("z")], ["xx", "00"]);
        assert!(ran.lines("m").is_empty() && ran.asked.iter().all(|name| name == "i"));
    }
    assert_eq!(run(rtl, "").lines("m"), [(1, false)]);
}

#[test]
fn a_slice_cannot_reach_into_the_next_element() {
    let ran = run(
        "logic [1:0][3:0] p, q; int i; logic [3:0] y; always begin y = p[0][i+:4]; q[1][i-:4] = 6; end",
        "p=255 q=0 i=2",
    );
    assert_eq!([ran.value("y"), ran.value("q")], ["xx11", "00110000"]);
    assert_eq!(ran.execution.writes[1].source_low, 1);
}

#[test]
fn parameters_and_locals_are_never_asked_for() {
    let rtl = "parameter logic [3:0] ROM [2] = '{3, 9}; logic i; logic [3:0] y, z;
               function logic [3:0] last(logic [3:0] now); logic [3:0] kept; last = kept; kept = now; endfunction
               always begin y = ROM[i]; z = last(1); end";
    let ran = run(rtl, "i=1");
    assert_eq!((ran.value("y").as_str(), &ran.asked[..]), ("1001", &["i".to_owned()][..]));
    assert!(ran.value("z").ends_with("kept keeps its value from an earlier call"), "{}", ran.value("z"));
}

#[test]
fn non_blocking_writes_come_after_blocking_ones_and_later_ones_win() {
    let rtl = "logic [3:0] q, seen; always begin
               q <= 1;
               q[3:2] <= 3;
               q = 6;
               seen = q; end";
    let ran = run(rtl, "");
    assert_eq!([ran.value("q"), ran.value("seen")], ["1101", "0110"]);
    assert_eq!(ran.lines("q"), [(2, true), (3, true)]);
}

#[test]
fn an_operand_that_decides_the_result_hides_the_others() {
    let cases = [
        ("a && b", "a=0 b=1", "0", "a"),
        ("a && b", "b=0", "0", "b"),
        ("a && b", "a=1 b=1", "1", "a b"),
        ("a || b", "a='bx b=1", "1", "b"),
        ("a | b", "a=1", "1", "a"),
        ("a & b", "a=1", "not dumped", "a b"),
        ("a -> b", "b=1", "1", "b"),
        ("a ? b : c", "a=0 b=1 c=0", "0", "a c"),
        ("a ? b : c", "a='bx b='bz c='bz", "x", "a b c"),
        ("a inside {b, c}", "a=1 c=1", "1", "a b c"),
        ("a inside {[b:$]}", "a=1 b=0", "1", "a b"),
        ("first(a, b)", "a=1 b=0", "1", "a"),
    ];
    for (expr, given, value, causes) in cases {
        let function = "function automatic logic first(logic p, q); logic t = p; return t; endfunction";
        let ran = run(&format!("logic a, b, c, y; {function} assign y = ({expr});"), given);
        assert_eq!([ran.value("y"), ran.causes("y").join(" ")], [value, causes], "{expr} with {given}");
    }
    let gate = run("wire a, b, y; nand (y, a, b);", "b=0");
    assert_eq!([gate.value("y"), gate.causes("y").join(" ")], ["1", "b"]);
}

#[test]
fn a_skipped_operand_is_shown_but_has_no_side_effect() {
    let rtl = "logic a, b, c, y; logic [1:0] n;
               function logic bump(); n++; return 1; endfunction
               function logic peek(); return c; endfunction
               always y = a && (b && peek() && bump());";
    let skipped = run(rtl, "a=0 b=1 c=1 n=0");
    assert_eq!([skipped.value("y"), skipped.value("n"), skipped.asked.join(" ")], ["0", "00", "a b c"]);
    assert_eq!(run(rtl, "a=1 b=1 c=1 n=0").value("n"), "01");
    assert_eq!(run(rtl, "b=1 c=1 n=0").lines("n"), [(2, false)]);
}

#[test]
fn each_decision_is_recorded_with_the_one_around_it() {
    let rtl = "logic a, y; logic [1:0] s; always
               if (a) y = 0;
               else casez (s)
                 0: y = 0;
                 1,
                 2'b1?: y = 1;
               endcase";
    let Execution { decisions, writes, .. } = run(rtl, "a='bx s=3").execution;
    let summary: Vec<_> = decisions
        .iter()
        .map(|each| (each.at.line, each.outcome, each.label_at.map(|at| at.line), each.parent))
        .collect();
    assert_eq!(summary, [(2, Outcome::False, None, None), (3, Outcome::Item(1), Some(6), Some(0))]);
    assert_eq!(writes[0].decision, Some(1));
    assert_eq!(run(rtl, "a=0 s='b0x").execution.decisions[1].outcome, Outcome::Default);
}

#[test]
fn nothing_under_an_unknown_condition_is_shown_as_having_run() {
    let rtl = "logic a, y, z, w; logic [3:0] v; always begin y = 0;
               if (a) y = 1;
               else for (int i = 0; i < 2; i++) v[i] = 1;
               z = y; w = 1; end";
    let ran = run(rtl, "v=0");
    assert_eq!(ran.lines("y"), [(1, true), (2, false)]);
    assert_eq!([ran.value("y"), ran.value("z"), ran.value("w")], ["not dumped", "not dumped", "1"]);
    assert_eq!(ran.lines("v"), [(3, false), (3, false)]);
    assert_eq!(ran.execution.decisions[0].outcome, Outcome::Unknown);
}

#[test]
fn what_follows_an_exit_that_may_have_been_taken_is_not_certain() {
    let cases = [
        ("for (int i = 0; i < 2; i++) begin if (u) break; y = 1; end", false),
        ("for (int i = 0; i < 2; i++) begin if (i == 0 && u) continue; if (i == 1) y = 1; end", true),
        ("for (int i = 0; i < 2; i++) begin if (i == 1) y = 1; if (u) continue; break; end", false),
        ("begin : named if (u) disable named; y = 1; end", false),
        ("set();", false),
        ("case (1'b1) u: ; 1'b1: y = 1; endcase", false),
        ("repeat (u) y = 1;", false),
        ("begin n = 0; while (u) begin if (n == 1) y = 1; n++; end end", false),
    ];
    for (code, is_certain) in cases {
        let task = "task set(); if (u) return; y = 1; endtask";
        let ran = run(&format!("logic u, y, after; int n; {task} always begin {code} after = 1; end"), "");
        assert_eq!(ran.lines("y").last(), Some(&(1, is_certain)), "{code}");
        assert_eq!(ran.lines("after"), [(1, true)], "{code}");
    }
}

#[test]
fn recursion_ends_whether_or_not_its_argument_is_known() {
    let rtl = "int n; byte y; function automatic int fib(int k); if (k < 2) return k; return fib(k - 1) + fib(k - 2);
               endfunction always y = fib(n);";
    assert_eq!(run(rtl, "n=10").value("y"), format!("{:08b}", 55));
    let unknown = run(rtl, "");
    assert!(unknown.value("y") == "not dumped" && unknown.execution.steps.len() < 100);
    let endless = run("int y; function automatic int f(int k); return f(k); endfunction always y = f(y);", "y=0");
    assert!(endless.value("y").contains("calls nest deeper"));
}

#[test]
fn a_loop_past_the_limit_leaves_all_that_it_could_write_unknown() {
    let ran =
        run("int n; logic y, z; always begin for (n = 0; n >= 0; n++) if (n == 1 << 30) y = 1; z = 1; end", "y=0");
    assert!(ran.value("y").contains("runs for more than") && ran.value("n").contains("runs for more than"));
    assert_eq!(ran.value("z"), "1");
}

#[test]
fn what_cannot_be_evaluated_is_unknown_with_its_reason() {
    let rtl = "int a, b, c, d; always begin a = $urandom; fork b = 1; join void'($value$plusargs(\"c=%d\", c)); d = a + 1; end";
    let ran = run(rtl, "a=0 b=0 c=0 d=0");
    assert_eq!([ran.value("a"), ran.value("d")], ["dvlens cannot evaluate $urandom"; 2]);
    assert_eq!([ran.lines("a"), ran.lines("b"), ran.lines("c")], [[(1, true)], [(1, false)], [(1, false)]]);
    assert!(ran.asked.is_empty());
}

#[test]
fn fixed_delays_add_up_and_an_event_makes_the_rest_unknown() {
    let rtl = "timeunit 1ps; timeprecision 1ps; logic a, b, c, d, e;
               initial begin a <= #1 1; #2 b = a; c <= #3 0; @(e) d = e; end";
    let ran = run(rtl, "a=0 e=1");
    let delays: Vec<_> = ran.execution.writes.iter().map(|write| (write.delay, write.is_certain)).collect();
    let after = |picoseconds: u64| (Delay::Femtoseconds(picoseconds * 1000), true);
    assert_eq!(delays, [after(1), after(2), after(5), (Delay::Unknown, false)]);
    assert_eq!((ran.value("b").as_str(), ran.asked.len()), ("1", 0));
}

#[test]
fn an_unpacked_struct_takes_a_nested_pattern() {
    let rtl = "struct {logic [7:0] p; logic [3:0] q [2];} s; logic [7:0] a, b; logic [15:0] y;
               always begin s = '{a, '{b[3:0], 4'd2}}; y = {s.q[1], s.p, s.q[0]}; end";
    assert_eq!(run(rtl, "a='h37 b='hc8").value("y"), format!("{:016b}", 0x2378));
}

#[test]
fn a_compound_assignment_evaluates_its_index_once() {
    let ran = run("logic [3:0][1:0] p; logic [1:0] i; always p[i++] += 1;", "p=0 i=1");
    assert_eq!([ran.value("p"), ran.value("i")], ["00000100", "10"]);
}

#[test]
fn the_constant_part_of_a_name_ends_at_its_first_variable_index() {
    let cases = [
        ("m[P + 1][i][0]", Some("m[8+:8]")),
        ("m[i][1]", Some("m")),
        ("m[0][1][3:2]", Some("m[30+:2]")),
        ("m[P + 9]", None),
    ];
    for (name, expected) in cases {
        let rtl =
            format!("module top; parameter P = 1; logic [1:0][3:0] m [4]; int i, y; assign y = {name}; endmodule");
        let design = Design::new(&rtl);
        let expr = design.model.accesses(design.part("m").variable)[0].expr;
        let part = constant_part(&design.model, design.top, expr);
        assert_eq!(part.map(|part| design.name(part)).as_deref(), expected, "{name}");
        let value = evaluate(&design.model, design.top, expr, &mut |part| design.given_value("i=0 m=0", part));
        assert_eq!(value.unwrap().is_known(), expected.is_some());
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let chain: String = (0..400)
        .map(|index| {
            format!("if (a == {index}) y = a{}; else ", if index == 399 { " + a".repeat(800) } else { String::new() })
        })
        .collect();
    let design = Design::new(&format!("module top; int a, y; always {chain} y = 0; endmodule"));
    let run = || {
        let mut values = |part| design.given_value("a=399", part);
        let execution = run_process(&design.model, ProcessRef { instance: design.top, process: 0 }, &mut values);
        execution.final_value(design.part("y"), &mut values)
    };
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let value = std::thread::scope(|scope| small_stack.spawn_scoped(scope, run).unwrap().join().unwrap());
    assert_eq!(value, Ok(Vector::number(32, 399 * 801)));
}
