//! Reads the source, for the lines and the words that the model does not keep.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::text::{NAME, range};
use crate::rtl::circuit::{ActionId, Circuit, NodeId};
use crate::rtl::drivers::SourceLine;
use crate::rtl::model::{Model, Place};

/// The text of each file that has been needed.
pub struct SourceFiles<'a> {
    model: &'a Model,
    texts: FxHashMap<u32, Arc<[u8]>>,
}

impl<'a> SourceFiles<'a> {
    pub fn new(model: &'a Model) -> SourceFiles<'a> {
        SourceFiles { model, texts: FxHashMap::default() }
    }

    pub(super) fn text(&mut self, at: Place) -> Arc<[u8]> {
        let file = self.model.file(at);
        // A `line directive can name a file that is not there, or a device.
        let read = || if file.is_file() { std::fs::read(file).unwrap_or_default() } else { Vec::new() };
        self.texts.entry(at.file).or_insert_with(|| read().into()).clone()
    }

    pub fn line(&mut self, at: Place) -> SourceLine {
        let text = self.text(at);
        let line = text.split(|&byte| byte == b'\n').nth((at.line as usize).wrapping_sub(1)).unwrap_or_default();
        SourceLine {
            file: self.model.file(at).clone(),
            line: at.line,
            text: String::from_utf8_lossy(line).trim().to_owned(),
        }
    }

    /// The text of a node, on one line.
    pub fn expression(&mut self, circuit: &Circuit, node: NodeId) -> Option<String> {
        let site = circuit.sites.site(circuit.sites.of_node(node)?);
        let text = self.text(site.at);
        Some(String::from_utf8_lossy(text.get(range(site.span)?)?).split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// The line that has `.port()`, within some lines of an instance's name.
    pub fn open_port(&mut self, instance: Place, most_lines: u32, port: &str) -> Option<Place> {
        let (text, open) = (self.text(instance), format!(".{port}()"));
        let lines = (1..)
            .zip(text.split(|&byte| byte == b'\n'))
            .skip(instance.line.checked_sub(1)? as usize)
            .take(most_lines as usize);
        for (line, text) in lines {
            let text: String = String::from_utf8_lossy(text).split_whitespace().collect();
            if text.contains(&open) {
                return Some(Place { line, ..instance });
            } else if text.contains(");") {
                break;
            }
        }
        None
    }

    /// The last line of an arm, which has its `end` if it has one.
    pub fn end_of_arm(&mut self, circuit: &Circuit, arm: ActionId) -> Option<Place> {
        let (last, site) = (self.last_line(circuit, arm)?, circuit.sites.site(circuit.sites.of_action(arm)?));
        let text = self.text(last);
        let rest = &text[site.span.end as usize..];
        let gap = &rest[..rest.len() - rest.trim_ascii_start().len()];
        let has_end = NAME.find(rest.trim_ascii_start()).is_some_and(|word| word.as_bytes() == b"end");
        Some(Place {
            line: last.line + if has_end { memchr::memchr_iter(b'\n', gap).count() as u32 } else { 0 },
            ..last
        })
    }

    /// The line on which a statement ends.
    pub fn last_line(&mut self, circuit: &Circuit, action: ActionId) -> Option<Place> {
        let site = circuit.sites.site(circuit.sites.of_action(action)?);
        let lines = memchr::memchr_iter(b'\n', self.text(site.at).get(range(site.span)?)?).count();
        Some(Place { line: site.at.line + lines as u32, ..site.at })
    }
}
