//! The named values of one failure that rules can match, such as its phase and its sequence.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// Sorted by name. Values are kept as JSON text, which takes a seventh of the memory of a map of parsed ones.
#[derive(Clone, Debug, Default)]
pub struct FailureFields(Vec<(Box<str>, Box<RawValue>)>);

impl FailureFields {
    pub const NONE: FailureFields = FailureFields(Vec::new());

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| &**name)
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by_key(&name, |(name, _)| name)
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        serde_json::from_str(self.0[self.position(name).ok()?].1.get()).ok()
    }

    /// A field, or a part of one such as `seq[0]` or `dut.state`.
    pub fn at(&self, path: &str) -> Option<Value> {
        self.get(path).or_else(|| {
            let mut steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
            let root = self.get(steps.next()?)?;
            let found = steps.try_fold(&root, |value, step| match (value, step.parse::<isize>()) {
                (Value::Array(items), Ok(at @ ..0)) => items.get(items.len().checked_add_signed(at)?),
                (Value::Array(items), Ok(at)) => items.get(at as usize),
                _ => value.get(step),
            });
            found.cloned()
        })
    }

    pub fn set(&mut self, name: &str, value: impl Serialize) {
        let Ok(value) = to_raw_value(&value) else { return };
        match self.position(name) {
            Ok(at) => self.0[at].1 = value,
            Err(at) => self.0.insert(at, (name.into(), value)),
        }
    }

    /// Adds the fields of `others` that are missing here.
    pub fn fill_from(&mut self, others: FailureFields) {
        for field in others.0 {
            if let Err(at) = self.position(&field.0) {
                self.0.insert(at, field);
            }
        }
    }
}

impl Serialize for FailureFields {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl<'de> Deserialize<'de> for FailureFields {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<FailureFields, D::Error> {
        let sorted = BTreeMap::deserialize(input)?;
        let mut fields = Vec::with_capacity(sorted.len());
        fields.extend(sorted);
        Ok(FailureFields(fields))
    }
}

/// A list becomes its items separated by commas, so that a glob can match one of them.
pub fn field_text(value: Value) -> Cow<'static, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        Value::Array(items) => items.into_iter().map(field_text).collect::<Vec<_>>().join(",").into(),
        other => other.to_string().into(),
    }
}
