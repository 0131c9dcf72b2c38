//! Writes seeded random SystemVerilog: variables of many shapes, expressions on them, and procedural blocks.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Simulator {
    Icarus,
    /// It has two states, so nothing that is written for it gives an x.
    Verilator,
}

use Simulator::{Icarus, Verilator};

/// The widest element of any variable.
pub const MAX_WIDTH: i32 = 200;

#[derive(Clone, Copy)]
enum Index {
    Constant,
    InRange,
    /// It may be out of range, or x.
    Any,
}

/// `[left:right]`.
#[derive(Clone, Copy)]
pub struct Bounds(pub i32, pub i32);

#[derive(Clone, Default)]
pub struct Signal {
    pub name: String,
    /// Its type, up to the name.
    pub ty: String,
    pub packed: Vec<Bounds>,
    pub unpacked: Vec<Bounds>,
    pub fields: Vec<Signal>,
    pub is_non_blocking: bool,
}

pub struct Generator {
    pub rng: Rng,
    simulator: Simulator,
    /// The module's variables.
    pub signals: Vec<Signal>,
    readable: Vec<Signal>,
    writable: Vec<Signal>,
    /// The names of narrow variables, which often make an index that is in range.
    narrow: Vec<String>,
    functions: Vec<String>,
    task: Option<String>,
    /// The statements that can leave the code that is being written.
    exits: Vec<String>,
    names: u32,
}

impl Bounds {
    fn len(self) -> i32 {
        (self.0 - self.1).abs() + 1
    }

    fn low(self) -> i32 {
        self.0.min(self.1)
    }
}

fn dimensions(all: &[Bounds]) -> String {
    all.iter().map(|Bounds(left, right)| format!("[{left}:{right}]")).collect()
}

impl Signal {
    pub fn declaration(&self) -> String {
        format!("{} {}{};", self.ty, self.name, dimensions(&self.unpacked))
    }

    /// Its packed elements, leftmost first.
    pub fn elements(&self) -> Vec<String> {
        self.unpacked.iter().fold(vec![self.name.clone()], |outer, &bounds| {
            let indices = (0..bounds.len()).map(|step| bounds.0 + step * (bounds.1 - bounds.0).signum());
            outer.iter().flat_map(|name| indices.clone().map(move |index| format!("{name}[{index}]"))).collect()
        })
    }
}

impl Generator {
    pub fn new(seed: u64, simulator: Simulator) -> Generator {
        let (signals, readable, writable, narrow, functions, task, exits, names) = Default::default();
        let rng = Rng::with_seed(seed);
        let mut new = Generator { rng, simulator, signals, readable, writable, narrow, functions, task, exits, names };
        for count in 0..24 {
            let width = new.rng.i32(1..=4);
            let signal = if count < 6 { new.vector(width) } else { new.signal() };
            new.narrow.extend((count < 6).then(|| signal.name.clone()));
            new.readable.push(signal);
        }
        new.signals = new.readable.clone();
        new
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    /// One of the words in `choices`.
    fn word(&mut self, choices: &'static str) -> &'static str {
        self.rng.choice(choices.split(' ').collect::<Vec<_>>()).unwrap()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn width(&mut self) -> i32 {
        match self.rng.u32(..4) {
            0 => self.rng.i32(1..=MAX_WIDTH),
            1 => self.rng.choice([1, 31, 32, 33, 63, 64, 65, 96, 128, 129]).unwrap(),
            _ => self.rng.i32(1..=16),
        }
    }

    fn bounds(&mut self, length: i32) -> Bounds {
        let low = if self.one_in(3) { self.rng.i32(-3..6) } else { 0 };
        if self.one_in(3) { Bounds(low, low + length - 1) } else { Bounds(low + length - 1, low) }
    }

    fn packed(&mut self, lengths: &[i32]) -> Signal {
        let packed: Vec<_> = lengths.iter().map(|&length| self.bounds(length)).collect();
        // slang refuses an ascending slice of an element of a signed array.
        let may_be_signed = packed[1..].iter().all(|inner| inner.0 >= inner.1);
        let (kind, sign) =
            (self.word("logic logic logic bit"), self.word(if may_be_signed { "signed unsigned" } else { "unsigned" }));
        Signal {
            name: self.name("v"),
            ty: format!("{kind} {sign} {}", dimensions(&packed)),
            packed,
            ..Signal::default()
        }
    }

    fn vector(&mut self, width: i32) -> Signal {
        self.packed(&[width])
    }

    fn any_vector(&mut self) -> Signal {
        let width = self.width();
        self.vector(width)
    }

    fn signal(&mut self) -> Signal {
        let lengths = [self.rng.i32(1..=5), self.rng.i32(1..=4), self.rng.i32(1..=10)];
        match self.rng.u32(..10) {
            0 => self.packed(&lengths[1..]),
            1 => self.packed(&lengths),
            2 => Signal { unpacked: vec![self.bounds(lengths[2])], ..self.any_vector() },
            3 => Signal { unpacked: vec![self.bounds(lengths[0]), self.bounds(lengths[1])], ..self.any_vector() },
            4 => {
                let fields = lengths.map(|length| self.vector(length * 3));
                let members: String = fields.iter().map(Signal::declaration).collect();
                // Against 7.2.1, Icarus reads x from a two-state member of a four-state struct.
                let members = if self.simulator == Icarus { members.replace("bit", "logic") } else { members };
                let ty = format!("struct packed {} {{{members}}}", self.word("signed unsigned"));
                Signal { name: self.name("v"), ty, fields: fields.to_vec(), ..Signal::default() }
            }
            _ => self.any_vector(),
        }
    }

    /// Binary digits, often of a number at which operators go wrong. One in `unknown_rate` such values has an x or z.
    pub fn digits(&mut self, width: i32, unknown_rate: u32) -> String {
        let (style, has_unknowns) = (self.rng.u32(..10), self.simulator == Icarus && self.one_in(unknown_rate));
        let digit = |position: i32| match style {
            _ if has_unknowns && self.one_in(4) => self.word("x z"),
            0 => "0",
            1 => "1",
            2 if position >= 3 => "0",
            3 if position >= 2 => "1",
            4 => self.word("0 0 0 0 0 0 0 0 0 1"),
            _ => self.word("0 1"),
        };
        (0..width).rev().map(digit).collect()
    }

    fn literal(&mut self) -> String {
        let width = self.width();
        format!("{width}'{}{}", self.word("b sb"), self.digits(width, 12))
    }

    /// The lowest index of `count` elements.
    fn index(&mut self, bounds: Bounds, count: i32, freedom: Index) -> String {
        let (low, choices) = (bounds.low(), bounds.len() - count + 1);
        let variable = self.rng.choice(&self.narrow).unwrap().clone();
        match (freedom, self.rng.u32(..4)) {
            (Index::Constant, _) | (_, 0) => (low + self.rng.i32(0..choices)).to_string(),
            (Index::Any, 1) => variable,
            (Index::Any, 2) => format!("$signed({{1'b0, {variable}}}) + {}", low + self.rng.i32(0..choices)),
            (Index::Any, _) => format!("$signed({{{variable}}} % 32'd{choices}) + {low}"),
            (Index::InRange, _) => format!("int'({{{variable}}} % 32'd{choices}) + {low}"),
        }
    }

    fn slice(&mut self, bounds: Bounds, freedom: Index) -> String {
        let count = self.rng.i32(1..=bounds.len());
        let low = bounds.low() + self.rng.i32(0..=bounds.len() - count);
        let shifted = Bounds(bounds.0 + count - 1, bounds.1 + count - 1);
        match self.rng.u32(..4) {
            0 => format!("[{} +: {count}]", self.index(bounds, count, freedom)),
            1 => format!("[{} -: {count}]", self.index(shifted, count, freedom)),
            2 if bounds.0 < bounds.1 => format!("[{low}:{}]", low + count - 1),
            2 => format!("[{}:{low}]", low + count - 1),
            _ => format!("[{}]", self.index(bounds, 1, freedom)),
        }
    }

    fn reference(&mut self, signal: &Signal) -> String {
        let is_icarus = self.simulator == Icarus;
        // Against 7.4.6 and 11.5.1, Icarus reads x out of range even from a two-state variable, and lets an index into
        // one of several dimensions run over into the next element.
        let freedom = |dimensions: &[Bounds]| match is_icarus && dimensions.len() == 1 && signal.ty.starts_with("logic")
        {
            true => Index::Any,
            false => Index::InRange,
        };
        let mut text = signal.name.clone();
        for &bounds in &signal.unpacked {
            text += &format!("[{}]", self.index(bounds, 1, freedom(&signal.unpacked)));
        }
        if self.one_in(2) {
            return text;
        }
        if let Some(field) = self.rng.choice(&signal.fields) {
            // Icarus does not compile most selects within a member.
            let is_whole = is_icarus || self.one_in(2);
            let slice = if is_whole { String::new() } else { self.slice(field.packed[0], Index::InRange) };
            return format!("{text}.{}{slice}", field.name);
        }
        // Icarus compiles a variable only as the last index, and a variable slice only of the innermost dimension.
        let (last, outer) =
            (self.rng.usize(..signal.packed.len()), if is_icarus { Index::Constant } else { Index::InRange });
        for &bounds in &signal.packed[..last] {
            text += &format!("[{}]", self.index(bounds, 1, outer));
        }
        if self.one_in(3) {
            return format!("{text}[{}]", self.index(signal.packed[last], 1, freedom(&signal.packed)));
        }
        text + &self
            .slice(signal.packed[last], if last + 1 < signal.packed.len() { outer } else { freedom(&signal.packed) })
    }

    pub fn expr(&mut self, depth: u32) -> String {
        if depth == 0 || self.one_in(8) {
            let signal = self.rng.choice(&self.readable).unwrap().clone();
            return if self.one_in(6) { self.literal() } else { self.reference(&signal) };
        }
        let [a, b, c] = [depth - 1, depth - 1, depth / 2].map(|depth| self.expr(depth));
        let narrow = self.rng.choice(&self.narrow).unwrap().clone();
        let is_verilator = self.simulator == Verilator;
        match self.rng.u32(..24) {
            0 | 1 => format!("({}({a}))", self.word("+ - ~ - ~ ! & | ^ ~& ~| ~^")),
            2..=5 => format!("({a} {} {b})", self.word("+ - *")),
            6 if is_verilator => format!("({a} {} ({b} | 2'sd1))", self.word("/ %")),
            // Icarus would store the x of a division by zero in a two-state variable, unless an operand has four states.
            6 => format!("(({a} | zero) {} {b})", self.word("/ %")),
            7 | 8 => format!("({a} {} {b})", self.word("== != === !== < <= > >= && || <->")),
            9 | 10 => format!("({a} {} {narrow})", self.word("<< >> <<< >>>")),
            11 => format!("({a} {} {b})", self.word("<< >> <<< >>>")),
            // Against table 11-4, Icarus gives 0 for a negative power of any number that is wider than 32 bits.
            // Verilator disagrees with both Icarus and dvlens on some powers.
            12 if !is_verilator => format!("({a} ** {{{narrow}}})"),
            13 | 14 => format!("({c} ? {a} : {b})"),
            15 => format!("{{{a}, {b}}}"),
            16 => format!("{{{}{{{c}}}}}", self.rng.u32(1..4)),
            17 => format!("{}({a})", self.word("$signed $unsigned signed' unsigned' int' byte' integer'")),
            18 => format!("{}'({a})", self.width()),
            19 => format!("({{{narrow}}} {} {})", self.word("==? !=?"), self.pattern("x z")),
            20 if !self.functions.is_empty() => format!("{}({a}, {b})", self.rng.choice(&self.functions).unwrap()),
            // Icarus counts bits beyond the width of an argument that is not a plain name.
            21 => format!(
                "{}({})",
                self.word("$countones $onehot $onehot0 $isunknown"),
                if is_verilator { a } else { narrow }
            ),
            // Icarus has no `inside`.
            // Verilator extends the sign of a subject even if the set is unsigned, against 11.8.2, hence the braces.
            22 if is_verilator => format!("({{{narrow}}} inside {{{}, {}}})", self.pattern("x z"), self.range()),
            _ => format!("({a} {} {b})", self.word("& | ^ ~^")),
        }
    }

    fn pattern(&mut self, wildcards: &'static str) -> String {
        let digit = |_| if self.one_in(3) { self.word(wildcards) } else { self.word("0 1") };
        format!("4'b{}", (0..4).map(digit).collect::<String>())
    }

    fn range(&mut self) -> String {
        let low = self.rng.u32(..8);
        format!("[4'd{low}:4'd{}]", low + self.rng.u32(..5))
    }

    fn assignment(&mut self) -> String {
        let [signal, other] = [(); 2].map(|()| self.rng.choice(&self.writable).unwrap().clone());
        let (target, value, is_verilator) = (self.reference(&signal), self.expr(2), self.simulator == Verilator);
        let op = if signal.is_non_blocking { "<=" } else { "=" };
        // The order in which the parts of a concatenation are written is not defined. Icarus turns x into 0 in all of
        // them if one has two states.
        let can_join = other.is_non_blocking == signal.is_non_blocking
            && other.name != signal.name
            && (is_verilator || signal.ty.starts_with("logic") && other.ty.starts_with("logic"));
        // Icarus crashes on `+=` and its like at an index that is x, and mishandles an x for a two-state target.
        let can_update =
            !signal.is_non_blocking && (is_verilator || !target.contains('[') && signal.ty.starts_with("logic"));
        match (self.rng.u32(..12), self.task.clone()) {
            (0 | 1, _) if can_join => format!("{{{target}, {}}} {op} {value};", self.reference(&other)),
            (2, _) if can_update => format!("{target} {} {value};", self.word("+= -= *= &= |= ^=")),
            // Against 11.4.10, Icarus sizes the count like the target.
            (3, _) if can_update => format!("{target} {} {{1'({value})}};", self.word("<<= >>= >>>=")),
            (4, _) if can_update => format!("{target}{};", self.word("++ --")),
            // Icarus writes all of a task's output into a narrower select, and so over the bits beside it.
            (5, Some(task)) if can_update => format!("{task}({value}, {target});"),
            _ => format!("{target} {op} {value};"),
        }
    }

    fn case(&mut self, depth: u32) -> String {
        let is_icarus = self.simulator == Icarus;
        let kind = self.word(if is_icarus { "case casez casex" } else { "case casez casex inside" });
        let subject = self.rng.choice(&self.narrow).unwrap().clone();
        let mut text =
            if kind == "inside" { format!("case ({{{subject}}}) inside\n") } else { format!("{kind} ({subject})\n") };
        for _ in 0..self.rng.u32(1..5) {
            let labels = [(); 2].map(|()| match kind {
                "inside" if self.one_in(2) => self.range(),
                _ if self.one_in(4) => self.rng.choice(&self.narrow).unwrap().clone(),
                _ if self.one_in(2) => self.rng.i32(-2..4).to_string(),
                "case" if !is_icarus => self.pattern("0"),
                "casez" if !is_icarus => self.pattern("z"),
                _ => self.pattern("x z"),
            });
            text += &format!("{}: {}\n", labels.join(", "), self.statements(depth));
        }
        if self.one_in(2) {
            text += &format!("default: {}\n", self.statements(depth));
        }
        text + "endcase"
    }

    fn repetition(&mut self, depth: u32) -> String {
        let (counter, count) = (self.name("i"), self.rng.u32(1..5));
        let (narrow, array) = (self.rng.choice(&self.narrow).unwrap().clone(), self.rng.choice(&self.signals).cloned());
        self.narrow.push(counter.clone());
        self.exits.extend(["break;", "continue;"].map(str::to_owned));
        let body = self.statements(depth);
        self.exits.truncate(self.exits.len() - 2);
        self.narrow.pop();
        let with_counter = |text: String| format!("begin int {counter}; {counter} = 0; {text} end");
        match (self.rng.u32(..6), array.filter(|array| !array.unpacked.is_empty())) {
            (_, Some(array)) => format!("foreach ({}[{counter}]) {body}", array.name),
            // Against 12.7.2, Icarus repeats for ever if an unsigned count is x.
            (0, _) => with_counter(format!("repeat ($signed({narrow})) begin {counter}++; {body} end")),
            (1, _) => with_counter(format!("while ({counter} < {count}) begin {counter}++; {body} end")),
            (2, _) => with_counter(format!("do begin {counter}++; {body} end while ({counter} < {count} - 1);")),
            (3, _) => format!("for (int {counter} = {count}; {counter} >= 0; {counter}--) {body}"),
            _ => format!("for (int {counter} = 0; {counter} < {count}; {counter}++) {body}"),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let condition = self.expr(1);
        match if depth == 0 { 0 } else { self.rng.u32(..10) } {
            1 => format!("if ({condition}) {}", self.statements(depth - 1)),
            2 => format!("if ({condition}) {} else {}", self.statements(depth - 1), self.statements(depth - 1)),
            3 => self.case(depth - 1),
            4 | 5 => self.repetition(depth - 1),
            6 => {
                let label = self.name("block");
                let outer = self.exits.clone();
                // After a `break` or a `continue` out of a named block, Icarus runs the rest of the process twice.
                self.exits.retain(|exit| self.simulator == Verilator || !["break;", "continue;"].contains(&&exit[..]));
                self.exits.push(format!("disable {label};"));
                let body = self.statements(depth - 1);
                self.exits = outer;
                format!("begin : {label} {body} end")
            }
            _ if !self.exits.is_empty() && self.one_in(5) => {
                format!("if ({condition}) {}", self.rng.choice(&self.exits).unwrap())
            }
            _ => self.assignment(),
        }
    }

    fn statements(&mut self, depth: u32) -> String {
        let statements: Vec<_> = (0..self.rng.u32(1..4)).map(|_| self.statement(depth)).collect();
        format!("begin\n{}\nend", statements.join("\n"))
    }

    /// Writes code in which `variables` can be read, and are all that is written.
    fn with<T>(&mut self, variables: &[Signal], write: impl FnOnce(&mut Self) -> T) -> T {
        self.readable.extend_from_slice(variables);
        self.writable = variables.to_vec();
        let code = write(self);
        self.readable.truncate(self.readable.len() - variables.len());
        code
    }

    /// A function of two arguments, and a task with an input and an output.
    fn subroutines(&mut self) -> String {
        let [result, a, b, local] = [(); 4].map(|()| self.any_vector());
        let (function, task) = (self.name("f"), self.name("t"));
        let [result_type, a_text, b_text] = [result.ty, format!("{} {}", a.ty, a.name), format!("{} {}", b.ty, b.name)];
        let function_body = self.with(&[a.clone(), b.clone(), local.clone()], |this| {
            this.exits = vec![format!("return {};", this.expr(1))];
            format!("{}\n{function} = {} + {};", this.statements(1), this.expr(1), local.name)
        });
        self.functions.push(function.clone());
        self.exits = vec!["return;".to_owned()];
        let task_body = self.with(&[a.clone(), b.clone()], |this| this.statements(1));
        self.exits.clear();
        self.task = Some(task.clone());
        let start = format!("{} {} = {};", local.declaration(), local.name, a.name);
        format!(
            "function automatic {result_type} {function}({a_text}, {b_text});\n{start}\n{function_body}\nendfunction\n\
             task automatic {task}(input {a_text}, output {b_text});\n{} = {};\n{task_body}\nendtask\n",
            b.name, a.name
        )
    }

    pub fn expression_process(&mut self) -> String {
        let (result, depth) = (self.any_vector(), self.rng.u32(1..=3));
        let text = format!("always @(posedge clk) {} = {};\n", result.name, self.expr(depth));
        self.signals.push(result);
        text
    }

    pub fn block_process(&mut self) -> String {
        let subroutines = self.subroutines();
        let own = [false, false, false, true].map(|is_non_blocking| Signal { is_non_blocking, ..self.signal() });
        let body = self.with(&own, |this| this.statements(3));
        self.signals.extend(own);
        (self.functions, self.task) = (Vec::new(), None);
        format!("{subroutines}always @(posedge clk) {body}\n")
    }
}
