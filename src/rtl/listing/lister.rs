//! Says what each name on a line means, and whether the line ran.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::branches::ShownRun;
use super::index::{BodyIndex, IndexedLine, Mention, loop_block};
use super::names::{Link, WrittenName, links_of, pair_up, written_names};
use super::{ListedLine, ListedName, Meaning, Reach, SourceFile, Token, TokenKind, Viewpoint};
use crate::rtl::binding::Selection;
use crate::rtl::eval::Part;
use crate::rtl::history::SignalHistory;
use crate::rtl::model::{Contents, ExprKind, InstanceId, Model, Place, ProcessKind, VarId, VarKind, Variable};
use crate::wave::split_path;

/// The most names that are listed after a macro.
const MOST_HIDDEN_NAMES: usize = 12;
/// An instance's name is looked for this many lines below that of its module.
const LONGEST_PARAMETER_LIST: u32 = 500;
const DECLARING: [&str; 6] = ["input", "output", "inout", "wire", "reg", "logic"];
const DIRECTIVES: &str = "`define `undef `ifdef `ifndef `elsif `else `endif `include `timescale `default_nettype \
    `resetall `celldefine `endcelldefine `pragma `line `__FILE__ `__LINE__";

pub(super) struct Lister<'a, 'h> {
    pub history: &'a mut SignalHistory<'h>,
    pub model: &'h Model,
    pub contents: &'h Contents,
    pub index: &'a BodyIndex,
    pub view: &'a Viewpoint,
    pub time: u64,
    /// `None` for a process of which no run is known.
    pub runs: FxHashMap<u32, Option<Rc<ShownRun>>>,
    file: &'a SourceFile,
    file_id: u32,
    /// The lines of the module, if it starts in this file.
    module: Range<u32>,
}

/// Only the processes on these lines are run, so the work does not depend on the size of the design.
pub fn list_lines(
    history: &mut SignalHistory,
    (index, view): (&BodyIndex, &Viewpoint),
    (file, lines): (&SourceFile, Range<u32>),
    time: u64,
) -> Vec<ListedLine> {
    let model = history.model;
    let Some(file_id) = model.files.iter().position(|path| *path == file.path).map(|id| id as u32) else {
        return Vec::new();
    };
    let (start, contents) = (model.body(view.instance).at, model.contents(view.instance));
    let module = if start.file == file_id { file.unit_from(start.line) } else { 0..0 };
    let runs = FxHashMap::default();
    let mut lister = Lister { history, model, contents, index, view, time, runs, file, file_id, module };
    let (mut listed, mut last_dead) = (Vec::<ListedLine>::new(), None);
    for number in lines {
        let (line, process) = lister.line(number);
        // An `end` or a comment between two dead lines of one process is dead too.
        if let Some(process) = process {
            let before =
                std::mem::replace(&mut last_dead, (line.reach == Reach::Dead).then_some((process, listed.len())));
            if let Some((_, from)) = before.filter(|before| before.0 == process && line.reach == Reach::Dead) {
                listed[from..].iter_mut().for_each(|between| between.reach = Reach::Dead);
            }
        }
        listed.push(line);
    }
    listed
}

impl<'a, 'h> Lister<'a, 'h> {
    fn is_shown(&self, block: &str) -> bool {
        self.index.is_shown(block, &self.view.block)
    }

    fn is_shown_process(&self, process: Option<u32>) -> bool {
        process.is_none_or(|process| self.is_shown(self.index.block_of(process)))
    }

    fn is_shown_var(&self, var: VarId) -> bool {
        self.is_shown(split_path(&self.contents.var(var).name).0)
    }

    pub fn own(&self, var: VarId) -> Variable {
        Variable { instance: self.view.instance, var }
    }

    /// The line, and the process that it is a part of.
    fn line(&mut self, number: u32) -> (ListedLine, Option<u32>) {
        let (text, tokens, nothing) = (self.file.text(number), self.file.tokens(number), IndexedLine::default());
        let at = Place { file: self.file_id, line: self.file.macro_start(number).unwrap_or(number) };
        let known = self.index.line(at);
        if known.is_none() && !self.module.contains(&number) {
            return Default::default();
        }
        let here = known.unwrap_or(&nothing);
        let mentions = here.mentions.iter().filter(|mention| self.is_shown_process(mention.process));
        let mentions: Vec<_> = mentions.map(|&it| (it, links_of(self.model, self.contents, it.expr))).collect();
        let blocks = self.index.blocks_at(self.model, self.view.instance, at);
        let block = blocks.iter().copied().filter(|block| self.is_shown(block)).max_by_key(|block| block.len());
        let mut line = ListedLine { block: block.unwrap_or_default().to_owned(), ..ListedLine::default() };

        let macros = tokens.iter().filter(|token| token.kind == TokenKind::Macro);
        let macros = macros.filter(|token| !DIRECTIVES.split(' ').any(|word| word == &text[token.span.clone()]));
        line.names.extend(macros.map(|token| unvalued(token.span.clone(), &text[token.span.clone()], Meaning::Macro)));
        let is_in_macro = known.is_some() && (at.line != number || !line.names.is_empty());
        let is_compiled = known.is_some() && (blocks.is_empty() || block.is_some());
        let word = |at: usize| tokens.get(at).map_or("", |token: &Token| &text[token.span.clone()]);
        let is_left_out = self.is_left_out(number);
        let is_trusted = is_in_macro && is_compiled || DECLARING.contains(&word(0)) && known.is_none() && !is_left_out;

        let written = written_names(text, &tokens);
        let paired = pair_up(&written, &mentions, |scopes, mention| self.can_reach(scopes, mention));
        for (name, mention) in written.iter().zip(&paired) {
            let span = name.span.start..name.head_end;
            line.names.extend(match mention {
                Some(at) => self.mentioned(span, &mentions[*at].0),
                None => self.by_spelling(name, text, at, (is_compiled, is_trusted)),
            });
        }
        line.names.sort_by_key(|name| name.span.start);
        if at.line == number && is_in_macro {
            let hidden = (0..mentions.len()).filter(|at| !paired.contains(&Some(*at)));
            self.add_hidden_names(&mut line, number, hidden.map(|at| mentions[at].0).collect());
        }

        if let Some(cause) =
            self.view.cause.filter(|_| self.view.anchor.is_some_and(|site| site.at == Place { line: number, ..at }))
        {
            let there = self.index.line(self.contents.expr(self.contents.name_within(cause)).at);
            let mention = there.and_then(|there| there.mentions.iter().find(|mention| mention.expr == cause));
            if let Some(name) = mention.and_then(|mention| self.mentioned(0..0, mention)) {
                self.append(&mut line, number, name);
            }
        }

        let (reach, process) = self.reach(here, &mentions);
        let assigns = |name: &ListedName| {
            let starts_line = tokens.first().is_some_and(|first| first.span.start == name.span.start);
            matches!(&name.meaning, Meaning::Signal(bits) if bits.has_history && starts_line) && text.contains("<=")
        };
        let is_absent = !is_compiled && (known.is_some() || word(0) == "assign" || line.names.iter().any(assigns));
        line.reach = if is_left_out || is_absent { Reach::Dead } else { reach };
        if is_left_out || is_absent {
            line.names.iter_mut().for_each(|name| name.reading = None);
        }
        (line, process)
    }

    /// Whether the line is in an `ifdef` branch that has code, none of which the model has.
    fn is_left_out(&self, number: u32) -> bool {
        let has_code = |line| ["assign ", "<=", "always"].iter().any(|code| self.file.text(line).contains(code));
        let is_macro = |line| self.file.text(line).contains("`define");
        self.file.branch_around(number).is_some_and(|lines| {
            let mut own = lines.start..lines.end.min(self.file.line_count() + 1);
            lines.start > self.module.start
                && self.index.lines(self.file_id, lines).next().is_none()
                && own.clone().any(has_code)
                && !own.any(is_macro)
        })
    }

    fn reach(&mut self, here: &IndexedLine, mentions: &[(Mention, Vec<Link>)]) -> (Reach, Option<u32>) {
        let starting = here.statements.iter().copied().filter(|it| self.is_shown_process(Some(it.0)));
        let continued = mentions.iter().filter_map(|(mention, _)| mention.process.zip(mention.statement));
        let statements: Vec<_> = starting.map(|it| (it, true)).chain(continued.map(|it| (it, false))).collect();
        let mark = |&((process, statement), starts_here): &((u32, u32), bool)| {
            // A continuous assignment always holds, so a mark on it would say nothing.
            let kind = self.contents.processes[process as usize].kind;
            match self.run_of(process).filter(|_| matches!(kind, ProcessKind::Combinational | ProcessKind::Triggered)) {
                Some(run) if starts_here => run.mark(self.contents, statement),
                Some(run) => run.reach(statement).min(Reach::Neither),
                None => Reach::Neither,
            }
        };
        (statements.iter().map(mark).max().unwrap_or_default(), statements.first().map(|first| first.0.0))
    }

    /// Whether `scopes`, written before a name, can lead to the variable of `mention`.
    fn can_reach(&self, scopes: &[Link], mention: &Mention) -> bool {
        let name = self.contents.name_within(mention.expr);
        match (scopes, &self.contents.expr(name).kind) {
            ([], &ExprKind::Var(var)) => self.is_shown_var(var),
            (_, &ExprKind::Var(var)) => {
                self.contents.var(var).is_constant() || self.contents.var(var).name.contains('.')
            }
            ([Link::Name(only)], _) if let Some(named) = self.model.step(self.view.instance, only) => {
                self.model.variable(self.view.instance, name).is_none_or(|variable| variable.instance == named)
            }
            _ => true,
        }
    }

    fn add_hidden_names(&mut self, line: &mut ListedLine, number: u32, mut hidden: Vec<Mention>) {
        // Of a macro that holds many assignments, the one that a step led to is what matters.
        let anchor = self.view.anchor.and_then(|site| site.process).map(|process| process.process);
        if hidden.len() > MOST_HIDDEN_NAMES && anchor.is_some() && hidden.iter().any(|it| it.process == anchor) {
            hidden.retain(|mention| mention.process == anchor);
        }
        let arguments = (number + 1..).take_while(|&later| self.file.macro_start(later) == Some(number));
        let words = arguments.flat_map(|later| self.file.tokens(later).into_iter().map(move |it| (later, it.span)));
        let below: Vec<_> = words.map(|(later, span)| &self.file.text(later)[span]).collect();
        let most = line.names.len() + MOST_HIDDEN_NAMES;
        for mention in hidden {
            if line.names.len() == most {
                line.suffix += " …";
                break;
            }
            let Some(name) = self.mentioned(0..0, &mention) else { continue };
            let is_signal = matches!(&name.meaning, Meaning::Signal(bits) if bits.has_history);
            let is_new = line.names.iter().all(|known| known.path != name.path);
            if is_signal && is_new && !below.contains(&split_path(&name.path).1) {
                self.append(line, number, name);
            }
        }
    }

    fn append(&self, line: &mut ListedLine, number: u32, name: ListedName) {
        let (scope, text) = (self.history.binding.path(self.view.instance) + ".", self.file.text(number));
        line.suffix += if line.suffix.is_empty() { "  » " } else { " " };
        let start = text.len() + line.suffix.len();
        line.suffix += &super::as_shown(name.path.strip_prefix(&scope).unwrap_or(&name.path));
        line.names.push(ListedName { span: start..text.len() + line.suffix.len(), ..name });
    }

    /// A name that no expression accounts for. It may be a field or a type that is only spelled like a signal, so it
    /// has a value only where it is declared, or where the line `is_trusted`.
    fn by_spelling(
        &mut self,
        name: &WrittenName,
        text: &str,
        at: Place,
        (is_compiled, is_trusted): (bool, bool),
    ) -> Option<ListedName> {
        let Link::Name(first) = &name.links[0] else { return None };
        let (span, selects) = (name.span.start..name.first_end, &text[name.first_end..name.span.end]);
        let vars = self.index.named(first).iter().copied().filter(|&var| self.is_shown_var(var));
        if let Some(var) = vars.clone().find(|&var| self.contents.var(var).at == at) {
            return Some(self.sampled(span, Part::whole(self.model, self.own(var)), true));
        }
        if let Some(instance) = self.instance_named(first, at).filter(|_| !selects.starts_with('.')) {
            return Some(unvalued(span, &self.history.binding.path(instance), Meaning::Instance(instance)));
        }
        let mut visible: Vec<_> = vars.filter(|&var| self.contents.var(var).kind != VarKind::Local).collect();
        visible.sort_by_key(|&var| self.contents.var(var).name.len());
        let (variable, selects) = match visible.first() {
            Some(&var) => (self.own(var), selects),
            None => self.member_of(first, &name.links, selects)?,
        };
        let whole = Selection::whole(self.model, variable);
        let exact = whole.narrowed(self.model, &selects.replace(' ', "")).ok();
        let Selection { low, width, .. } = exact.unwrap_or(whole);
        let is_valued = self.model.var(variable).is_constant() || is_trusted && visible.len() <= 1;
        let span = name.span.start..name.head_end;
        (is_valued || !is_compiled || !selects.is_empty())
            .then(|| self.sampled(span, Part { variable, low, width }, is_valued && exact.is_some()))
    }

    /// The variable in `interface.member`, and the selects after it.
    fn member_of<'s>(&self, scope: &str, links: &[Link], rest: &'s str) -> Option<(Variable, &'s str)> {
        let (instance, Link::Name(member)) = (self.model.step(self.view.instance, scope)?, links.get(1)?) else {
            return None;
        };
        let selects = rest.strip_prefix('.')?.strip_prefix(member.as_str())?;
        Some((Variable { instance, var: self.model.contents(instance).find(member)? }, selects))
    }

    /// The instance with this name on this line, or the next one of this module, or the interface with this name.
    fn instance_named(&self, name: &str, at: Place) -> Option<InstanceId> {
        let (parent, siblings) = (self.view.instance, &self.model.body(self.view.instance).children);
        let shown = |line: &'a IndexedLine| {
            line.children.iter().copied().filter(|&it| self.is_shown(loop_block(&siblings[it].name)))
        };
        let instance = |position| self.model.children(parent).nth(position);
        let is_named = |&position: &usize| split_path(&siblings[position].name).1.split('[').next() == Some(name);
        let named = self.index.line(at).and_then(|line| shown(line).find(is_named)).and_then(instance);
        let of_module = || {
            let next = self.index.lines(at.file, at.line..at.line + LONGEST_PARAMETER_LIST).flat_map(shown).next();
            next.and_then(instance).filter(|&child| self.model.body(child).module == name)
        };
        named.or_else(of_module).or_else(|| self.model.step(parent, name))
    }
}

fn unvalued(span: Range<usize>, path: &str, meaning: Meaning) -> ListedName {
    ListedName { span, path: path.to_owned(), meaning, is_dead: false, reading: None }
}
