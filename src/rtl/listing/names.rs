//! Finds the names that are written on a line, and pairs them with the model's, which has lines but no columns.

use std::ops::Range;

use super::index::Mention;
use super::tokens::{Token, TokenKind};
use crate::rtl::eval::operators;
use crate::rtl::model::{Contents, ExprId, ExprKind, Model, TypeShape};
use crate::wave::split_path;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Link {
    Name(String),
    /// The names and the plain numbers in the brackets.
    Select(Vec<String>),
}

/// A name with its scopes, fields and selects, such as `bus.req[i].addr`.
pub(super) struct WrittenName {
    pub span: Range<usize>,
    /// Where the first name ends.
    pub first_end: usize,
    /// Where the first bracket is, or else the end.
    pub head_end: usize,
    pub links: Vec<Link>,
}

/// A name within the brackets of another comes after it. The port in `.port(net)` is left out, as the net stands for it.
pub(super) fn written_names(line: &str, tokens: &[Token]) -> Vec<WrittenName> {
    let tokens: Vec<_> = tokens.iter().filter(|token| token.kind != TokenKind::Comment).collect();
    let text = |at: usize| tokens.get(at).map_or("", |token| line[token.span.clone()].trim_start_matches('\\'));
    let is_name = |at: usize| tokens.get(at).is_some_and(|token| token.kind == TokenKind::Name);
    let is_leaf =
        |at: usize| is_name(at) && text(at - 1) != "." && text(at + 1) != "::" || text(at).parse::<u64>().is_ok();
    let closing = |open: usize| {
        let mut depth = 0;
        (open..tokens.len()).find(|&at| {
            depth += i32::from(text(at) == "[") - i32::from(text(at) == "]");
            depth == 0
        })
    };
    let (mut names, mut is_field) = (Vec::new(), vec![false; tokens.len()]);
    for first in (0..tokens.len()).filter(|&at| is_name(at)) {
        if is_field[first] || first > 0 && text(first - 1) == "." && text(first + 1) == "(" {
            continue;
        }
        let (mut links, mut last, mut head_end) = (vec![Link::Name(text(first).to_owned())], first, None);
        loop {
            match text(last + 1) {
                "." | "::" if is_name(last + 2) => {
                    last += 2;
                    is_field[last] = true;
                    links.push(Link::Name(text(last).to_owned()));
                }
                "[" => {
                    head_end.get_or_insert(tokens[last].span.end);
                    let end = closing(last + 1).unwrap_or(tokens.len());
                    let leaves = (last + 2..end).filter(|&at| is_leaf(at));
                    links.push(Link::Select(leaves.map(|at| text(at).to_owned()).collect()));
                    last = end.min(tokens.len() - 1);
                }
                _ => break,
            }
        }
        let span = tokens[first].span.start..tokens[last].span.end;
        names.push(WrittenName {
            first_end: tokens[first].span.end,
            head_end: head_end.unwrap_or(span.end),
            span,
            links,
        });
    }
    names
}

/// The last name of the variable that `expr` is, if it is one.
pub(super) fn leaf_of(contents: &Contents, expr: ExprId) -> Option<&str> {
    match &contents.expr(expr).kind {
        &ExprKind::Var(var) => Some(split_path(&contents.var(var).name).1),
        ExprKind::Outer { name, .. } => Some(split_path(name).1),
        _ => None,
    }
}

/// How a mention would be written, from its variable on.
pub(super) fn links_of(model: &Model, contents: &Contents, mut expr: ExprId) -> Vec<Link> {
    let mut links = Vec::new();
    while let Some(inner) = contents.selected_from(expr) {
        links.push(match (&contents.expr(expr).kind, &model.ty(contents.expr(inner).ty).shape) {
            (&ExprKind::Member { field, .. }, TypeShape::Struct { fields, .. }) => {
                Link::Name(fields.get(field as usize).map(|field| field.name.clone()).unwrap_or_default())
            }
            (select, _) => Link::Select(leaves(contents, &select.operands()[1..])),
        });
        expr = inner;
    }
    links.extend(leaf_of(contents, expr).map(|leaf| Link::Name(leaf.to_owned())));
    links.reverse();
    links
}

fn leaves(contents: &Contents, exprs: &[ExprId]) -> Vec<String> {
    let (mut pending, mut found) = (exprs.iter().rev().copied().collect::<Vec<_>>(), Vec::new());
    while let Some(expr) = pending.pop() {
        match &contents.expr(expr).kind {
            ExprKind::Constant(value) => found.extend(operators::integer(value, false).map(|it| it.to_string())),
            other => {
                found.extend(leaf_of(contents, expr).map(str::to_owned));
                pending.extend(other.operands().into_iter().rev());
            }
        }
    }
    found
}

/// Whether they differ only within brackets.
fn has_same_shape(one: &[Link], other: &[Link]) -> bool {
    one.iter().zip(other).all(|pair| matches!(pair, (Link::Select(_), Link::Select(_))) || pair.0 == pair.1)
}

/// For each name, the position of its mention. `can_reach` says whether the scopes before a name lead to a mention.
///
/// Names that are spelled alike are paired in order. One that cannot be told from another gets no mention, since a
/// guess would show the wrong value.
pub(super) fn pair_up(
    names: &[WrittenName],
    mentions: &[(Mention, Vec<Link>)],
    can_reach: impl Fn(&[Link], &Mention) -> bool,
) -> Vec<Option<usize>> {
    let fits = |name: usize, mention: usize, is_like: fn(&[Link], &[Link]) -> bool| {
        let ((mention, own), links) = (&mentions[mention], &names[name].links);
        let split = links.len().checked_sub(own.len()).map(|scopes| links.split_at(scopes));
        split.is_some_and(|(scopes, rest)| is_like(rest, own) && can_reach(scopes, mention))
    };
    let (mut paired, mut is_taken) = (vec![None; names.len()], vec![false; mentions.len()]);
    for (name, found) in paired.iter_mut().enumerate() {
        *found = (0..mentions.len()).find(|&at| !is_taken[at] && fits(name, at, PartialEq::eq));
        if let Some(at) = *found {
            is_taken[at] = true;
        }
    }
    for name in 0..names.len() {
        let free: Vec<_> = (0..mentions.len()).filter(|&at| !is_taken[at] && fits(name, at, has_same_shape)).collect();
        let Some(&first) = free.first().filter(|_| paired[name].is_none()) else { continue };
        let rivals = (0..names.len()).filter(|&other| paired[other].is_none() && fits(other, first, has_same_shape));
        if rivals.count() == free.len() {
            (paired[name], is_taken[first]) = (Some(first), true);
        }
    }
    paired
}
