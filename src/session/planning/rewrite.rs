//! Carries a plan's changes into the user's own text, so that comments and formatting are kept.

use rustc_hash::FxHashMap;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike};
use toml_parser::lexer::TokenKind;

/// `before` and `after` are what dvlens itself writes for the plan in `own`, and for the edited plan.
pub fn rewritten(own: &str, before: &str, after: &str) -> Result<String, toml_edit::TomlError> {
    let (mut document, before, after): (DocumentMut, DocumentMut, DocumentMut) =
        (own.parse()?, before.parse()?, after.parse()?);
    update_table(document.as_table_mut(), before.as_table(), after.as_table());
    forget_positions(document.as_table_mut());
    let mut text = document.to_string().replace("\r\n", "\n");
    let mut kept = FxHashMap::<_, isize>::default();
    comments(&text).for_each(|comment| *kept.entry(comment.to_owned()).or_default() += 1);
    let is_lost = |comment: &&str| {
        let count = kept.entry((*comment).to_owned()).or_default();
        *count -= 1;
        *count < 0
    };
    let lost: Vec<_> = comments(own).filter(is_lost).collect();
    if !lost.is_empty() {
        text += &format!("\n# On entries that are gone:\n{}\n", lost.join("\n"));
    }
    Ok(if own.contains("\r\n") { text.replace('\n', "\r\n") } else { text })
}

fn comments(text: &str) -> impl Iterator<Item = &str> {
    let tokens = toml_parser::Source::new(text).lex().filter(|token| token.kind() == TokenKind::Comment);
    tokens.map(|token| &text[token.span().start()..token.span().end()])
}

/// Equal items that dvlens wrote have equal text.
fn content(item: &Item) -> String {
    item.clone().into_value().map(|value| value.to_string()).unwrap_or_default()
}

fn update_table(own: &mut dyn TableLike, before: &dyn TableLike, after: &dyn TableLike) {
    for (key, _) in before.iter().filter(|(key, _)| !after.contains_key(key)) {
        own.remove(key);
    }
    for (key, new) in after.iter() {
        match (own.get_mut(key), before.get(key)) {
            (_, Some(old)) if content(old) == content(new) => {}
            (Some(own), old) => update_item(own, old.unwrap_or(&Item::None), new),
            (None, _) => _ = own.insert(key, new.clone()),
        }
    }
}

fn update_item(own: &mut Item, before: &Item, after: &Item) {
    if let (Some(own), Some(before), Some(after)) = (own.as_table_like_mut(), before.as_table(), after.as_table()) {
        return update_table(own, before, after);
    }
    match (own, before, after) {
        (Item::ArrayOfTables(own), Item::ArrayOfTables(before), Item::ArrayOfTables(after)) => {
            *own = updated_entries(own, before, after)
        }
        // What was written on one line stays so.
        (Item::Value(own), ..) => {
            let decor = own.decor().clone();
            after.clone().into_value().into_iter().for_each(|value| *own = value);
            *own.decor_mut() = decor;
        }
        (own, ..) => *own = after.clone(),
    }
}

/// Ports are matched by name, and links by their contents. If the count is unchanged, the rest are matched by position.
fn updated_entries(own: &ArrayOfTables, before: &ArrayOfTables, after: &ArrayOfTables) -> ArrayOfTables {
    let identity = |entry: &Table| entry.get("name").map_or_else(|| entry.to_string(), content);
    let mut places = FxHashMap::<_, Vec<usize>>::default();
    (0..before.len()).rev().for_each(|at| places.entry(before.get(at).map(identity)).or_default().push(at));
    let found: Vec<_> = after.iter().map(|entry| places.get_mut(&Some(identity(entry)))?.pop()).collect();
    let free: Vec<_> = places.into_values().flatten().filter(|_| before.len() == after.len()).collect();
    let updated = |(at, (new, found)): (usize, (&Table, Option<usize>))| {
        let place = found.or(free.contains(&at).then_some(at));
        let Some((own, old)) = place.and_then(|place| own.get(place).zip(before.get(place))) else {
            return new.clone();
        };
        let mut entry = own.clone();
        update_table(&mut entry, old, new);
        entry
    };
    after.iter().zip(found).enumerate().map(updated).collect()
}

/// Tables would be written in the order of the lines that they were read from.
fn forget_positions(table: &mut Table) {
    table.set_position(None);
    for (_, item) in table.iter_mut() {
        match item {
            Item::Table(inner) => forget_positions(inner),
            Item::ArrayOfTables(entries) => entries.iter_mut().for_each(forget_positions),
            Item::None | Item::Value(_) => {}
        }
    }
}
