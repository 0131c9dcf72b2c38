//! Skims a source file for what it defines and what it uses, without preprocessing or parsing it.
//!
//! Any name that stands where a module, an interface or a type could stand counts as a use. Most such names are
//! keywords, which no file defines, so they lead nowhere.

use std::path::Path;

use memchr::{memchr, memchr3, memmem};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// A module, a program or a primitive.
    DefinesModule,
    DefinesInterface,
    DefinesPackage,
    /// A `typedef` outside of any module, package or class.
    DefinesType,
    DefinesMacro,
    UsesName,
    UsesPackage,
    UsesMacro,
    TestsMacro,
    /// The name is empty if a macro gives it.
    Includes,
}

#[derive(Debug)]
pub(super) struct Mention {
    pub role: Role,
    pub name: Box<str>,
    /// The innermost of the outline's `conditions` that it is under.
    pub condition: Option<usize>,
    /// The macro in whose text it is.
    pub in_macro: Option<Box<str>>,
}

/// A branch that is compiled only if a macro is defined.
#[derive(Debug)]
struct Condition {
    defined: Box<str>,
    /// It comes earlier in the list.
    outer: Option<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Outline {
    pub mentions: Vec<Mention>,
    conditions: Vec<Condition>,
    /// Whether the text ends inside a module, a comment or an `ifdef`.
    pub is_unclosed: bool,
}

impl Outline {
    /// A file that cannot be read has an empty outline.
    pub fn of_file(path: &Path) -> Outline {
        Outline::of(&std::fs::read(path).unwrap_or_default())
    }

    pub fn of(text: &[u8]) -> Outline {
        let mut skimmer = Skimmer { text, ..Skimmer::default() };
        skimmer.run();
        skimmer.outline
    }

    pub fn names(&self, role: Role) -> impl Iterator<Item = &str> {
        self.mentions.iter().filter(move |mention| mention.role == role).map(|mention| &*mention.name)
    }

    /// The modules, interfaces and packages that it defines.
    pub fn units(&self) -> impl Iterator<Item = &str> {
        [Role::DefinesModule, Role::DefinesInterface, Role::DefinesPackage]
            .into_iter()
            .flat_map(|role| self.names(role))
    }

    /// Whether it defines and includes nothing, as a file in another language would.
    pub fn is_empty(&self) -> bool {
        self.units().chain(self.names(Role::DefinesMacro)).chain(self.names(Role::Includes)).next().is_none()
    }

    /// Forgets what is in branches that need a macro that cannot be defined.
    pub fn drop_dead_branches(&mut self, can_be_defined: impl Fn(&str) -> bool) {
        let mut is_live: Vec<bool> = Vec::with_capacity(self.conditions.len());
        for Condition { defined, outer } in &self.conditions {
            is_live.push(outer.is_none_or(|outer| is_live[outer]) && can_be_defined(defined));
        }
        self.mentions.retain(|mention| mention.condition.is_none_or(|condition| is_live[condition]));
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Token<'a> {
    Name(&'a [u8]),
    /// The use of a macro.
    Macro,
    Symbol(u8),
    #[default]
    Other,
}

/// An `ifdef` that has not ended yet.
struct OpenBranch<'a> {
    outer: Option<usize>,
    /// The macro of an `ifndef`, which the other branches need.
    otherwise: Option<&'a [u8]>,
}

/// A mention that borrows its names.
type Seen<'a> = (Role, &'a [u8], Option<usize>, Option<&'a [u8]>);

#[derive(Default)]
struct Skimmer<'a> {
    text: &'a [u8],
    at: usize,
    outline: Outline,
    seen: FxHashSet<Seen<'a>>,
    /// The latest comes first.
    recent: [Token<'a>; 3],
    branches: Vec<OpenBranch<'a>>,
    condition: Option<usize>,
    /// The macro that is being defined, and where its text ends.
    in_macro: Option<(&'a [u8], usize)>,
    /// What the next name is defined as.
    expected: Option<Role>,
    is_in_unit: bool,
    is_in_class: bool,
    /// How deep in braces a `typedef` outside of any unit is.
    typedef_depth: Option<u32>,
    /// How deep in the parentheses after a macro this is.
    argument_depth: u32,
}

const IS_NAME_BYTE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

impl<'a> Skimmer<'a> {
    fn run(&mut self) {
        while let Some(&byte) = self.text.get(self.at) {
            if byte <= b' ' {
                self.at += 1;
                continue;
            }
            if self.in_macro.is_some_and(|(_, end)| self.at >= end) {
                self.end_macro();
            }
            let token = match (byte, self.text.get(self.at + 1)) {
                (b'/', Some(b'/')) => {
                    self.at = self.line_end(self.at);
                    continue;
                }
                (b'/', Some(b'*')) => {
                    let length = memmem::find(&self.text[self.at + 2..], b"*/");
                    self.outline.is_unclosed |= length.is_none();
                    self.at = length.map_or(self.text.len(), |length| self.at + length + 4);
                    continue;
                }
                (b'"', _) => {
                    self.string();
                    Token::Other
                }
                (b'`', _) => match self.directive() {
                    Some(token) => token,
                    None => continue,
                },
                (b'\\', _) => {
                    self.at += 1;
                    match self.take_while(|byte| byte > b' ') {
                        b"" => continue,
                        escaped => self.name(escaped),
                    }
                }
                (b':', Some(b':')) => {
                    self.at += 2;
                    if let Token::Name(package) = self.recent[0] {
                        self.note(Role::UsesPackage, package);
                    }
                    Token::Other
                }
                _ if IS_NAME_BYTE[usize::from(byte)] => match self.word() {
                    _ if byte.is_ascii_digit() || byte == b'$' => Token::Other,
                    name => self.name(name),
                },
                _ => {
                    self.at += 1;
                    self.symbol(byte)
                }
            };
            self.recent = [token, self.recent[0], self.recent[1]];
        }
        self.end_macro();
        self.outline.is_unclosed |= self.is_in_unit || !self.branches.is_empty();
    }

    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.text[self.at..];
        let length = rest.iter().position(|&byte| !belongs(byte)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    fn word(&mut self) -> &'a [u8] {
        self.take_while(|byte| IS_NAME_BYTE[usize::from(byte)])
    }

    fn next_word(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte <= b' ');
        self.word()
    }

    fn line_end(&self, from: usize) -> usize {
        memchr(b'\n', &self.text[from..]).map_or(self.text.len(), |length| from + length)
    }

    /// Skips a string, and returns what is between its quotes. One that is not closed ends with its line.
    fn string(&mut self) -> &'a [u8] {
        let start = self.at + 1;
        let mut end = start;
        loop {
            end = memchr3(b'"', b'\\', b'\n', &self.text[end..]).map_or(self.text.len(), |length| end + length);
            if self.text.get(end) != Some(&b'\\') {
                self.at = self.text.len().min(end + 1);
                return &self.text[start..end];
            }
            end = self.text.len().min(end + if self.text[end..].starts_with(b"\\\r\n") { 3 } else { 2 });
        }
    }

    fn note(&mut self, role: Role, name: &'a [u8]) {
        let (condition, in_macro) = (self.condition, self.in_macro.map(|(name, _)| name));
        if self.seen.insert((role, name, condition, in_macro)) {
            let owned = |name| Box::from(String::from_utf8_lossy(name));
            self.outline.mentions.push(Mention { role, name: owned(name), condition, in_macro: in_macro.map(owned) });
        }
    }

    /// Notes the latest token as a use, now that what follows it shows that it could be a module, interface or type.
    fn note_latest(&mut self) {
        match self.recent {
            // A block's label.
            [_, Token::Symbol(b':'), Token::Name(keyword)] if keyword == b"begin" || keyword.starts_with(b"end") => {}
            // An interface with a modport.
            [Token::Name(_), Token::Symbol(b'.'), Token::Name(interface)] => self.note(Role::UsesName, interface),
            [_, Token::Name(b"module" | b"interface" | b"program" | b"package"), before]
                if before != Token::Name(b"virtual") => {}
            // The commonest keywords are not worth a look-up.
            [Token::Name(b"assign" | b"logic" | b"input" | b"output" | b"end" | b"begin" | b"else" | b"wire"), ..] => {}
            [Token::Name(name), ..] => self.note(Role::UsesName, name),
            _ => {}
        }
    }

    fn name(&mut self, name: &'a [u8]) -> Token<'a> {
        self.note_latest();
        if self.in_macro.is_some() {
            return Token::Name(name);
        }
        let is_outside = !self.is_in_unit && !self.is_in_class;
        let is_only_named = matches!(self.recent[0], Token::Name(b"virtual" | b"extern" | b"typedef"));
        match name {
            b"automatic" | b"static" => {}
            b"class" => (self.is_in_class, self.expected) = (self.recent[0] != Token::Name(b"typedef"), None),
            _ if let Some(role) = self.expected.take() => {
                self.note(role, name);
                self.is_in_unit = true;
            }
            b"module" | b"macromodule" | b"primitive" if !is_only_named => self.expected = Some(Role::DefinesModule),
            // Verilog lets a signal have these names, and a port may be a generic interface.
            b"program" if is_outside => self.expected = Some(Role::DefinesModule),
            b"interface" if is_outside && !is_only_named => self.expected = Some(Role::DefinesInterface),
            b"package" if is_outside => self.expected = Some(Role::DefinesPackage),
            b"typedef" if is_outside => self.typedef_depth = Some(0),
            b"endmodule" | b"endprimitive" | b"endprogram" | b"endinterface" | b"endpackage" => self.is_in_unit = false,
            b"endclass" => self.is_in_class = false,
            _ => {}
        }
        Token::Name(name)
    }

    fn symbol(&mut self, symbol: u8) -> Token<'a> {
        self.expected = None;
        match (symbol, self.recent) {
            (b'#', _) => self.note_latest(),
            (b'(', [latest, ..]) if self.argument_depth > 0 || latest == Token::Macro => self.argument_depth += 1,
            // A primitive's instance needs no name.
            (b'(', [Token::Name(name), Token::Symbol(b';'), _]) => self.note(Role::UsesName, name),
            // A macro may instantiate its argument.
            (b',' | b')', [latest, before, _]) if self.argument_depth > 0 => {
                if let (Token::Name(name), Token::Symbol(b'(' | b','), 1) = (latest, before, self.argument_depth) {
                    self.note(Role::UsesName, name);
                }
                self.argument_depth -= u32::from(symbol == b')');
            }
            (b'{', _) => self.typedef_depth = self.typedef_depth.map(|depth| depth + 1),
            (b'}', _) => self.typedef_depth = self.typedef_depth.map(|depth| depth.saturating_sub(1)),
            (b';', [latest, before, _]) if self.typedef_depth == Some(0) => {
                self.typedef_depth = None;
                if let (Token::Name(name), false) = (latest, before == Token::Name(b"class")) {
                    self.note(Role::DefinesType, name);
                }
            }
            _ => {}
        }
        Token::Symbol(symbol)
    }

    /// Reads what starts with a backtick. Only the use of a macro is a token.
    fn directive(&mut self) -> Option<Token<'a>> {
        self.at += 1;
        match self.word() {
            // The quotes and the joining of words in a macro's text.
            b"" => _ = self.take_while(|byte| matches!(byte, b'`' | b'"' | b'\\')),
            b"define" if self.in_macro.is_none() => self.start_macro(),
            b"define" => {
                let name = self.next_word();
                self.note(Role::DefinesMacro, name);
            }
            b"undef" => _ = self.next_word(),
            b"include" => {
                self.take_while(|byte| byte <= b' ');
                let name = if self.text.get(self.at) == Some(&b'"') { self.string() } else { b"" };
                self.note(Role::Includes, name);
            }
            keyword @ (b"ifdef" | b"ifndef") => {
                let name = self.tested_macro();
                let otherwise = (keyword == b"ifndef").then_some(name);
                self.branches.push(OpenBranch { outer: self.condition, otherwise });
                if otherwise.is_none() {
                    self.require(name);
                }
            }
            keyword @ (b"else" | b"elsif") => {
                let &OpenBranch { outer, otherwise } = self.branches.last()?;
                self.condition = outer;
                self.require(otherwise.unwrap_or_default());
                if keyword == b"elsif" {
                    let name = self.tested_macro();
                    self.require(name);
                }
            }
            b"endif" => self.condition = self.branches.pop()?.outer,
            b"timescale" | b"default_nettype" | b"pragma" | b"line" => self.at = self.line_end(self.at),
            name => {
                self.note_latest();
                self.note(Role::UsesMacro, name);
                self.is_in_unit |= self.expected.take().is_some();
                return Some(Token::Macro);
            }
        }
        None
    }

    fn tested_macro(&mut self) -> &'a [u8] {
        let name = self.next_word();
        self.note(Role::TestsMacro, name);
        name
    }

    /// What follows is compiled only if the macro is defined. An empty name stands for a condition that is not known.
    fn require(&mut self, name: &[u8]) {
        if !name.is_empty() {
            let condition = Condition { defined: String::from_utf8_lossy(name).into(), outer: self.condition };
            self.condition = Some(self.outline.conditions.len());
            self.outline.conditions.push(condition);
        }
    }

    fn start_macro(&mut self) {
        let name = self.next_word();
        self.note(Role::DefinesMacro, name);
        let mut end = self.line_end(self.at);
        while end < self.text.len() && matches!(self.text[..end], [.., b'\\'] | [.., b'\\', b'\r']) {
            end = self.line_end(end + 1);
        }
        (self.in_macro, self.recent) = (Some((name, end)), Default::default());
    }

    fn end_macro(&mut self) {
        // The whole text of a macro may be the name of a module.
        if let (Some(_), [Token::Name(name), Token::Other, Token::Other]) = (self.in_macro, self.recent) {
            self.note(Role::UsesName, name);
        }
        (self.in_macro, self.recent, self.argument_depth) = Default::default();
    }
}
