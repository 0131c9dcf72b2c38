//! What requests and results share in their JSON form.

use std::ops::Range;
use std::path::Path;

use schemars::JsonSchema;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::base::time::Time;
use crate::io::InputError;
pub(super) use crate::io::from_text::{each_parsed, parsed};

/// A time as nanoseconds, written digit for digit, since a float would round a long run's picoseconds.
#[derive(Clone, Copy, JsonSchema)]
#[schemars(inline, with = "f64", description = "")]
pub struct Ns(pub Time);

impl Serialize for Ns {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (Ns(Time(time)), Time(nanosecond)) = (self, Time::from_ns(1));
        match time % nanosecond {
            0 => to.serialize_u128(time / nanosecond),
            _ => RawValue::from_string(self.0.ns_decimal()).map_err(S::Error::custom)?.serialize(to),
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct GoodAndBad<T> {
    pub good: T,
    pub bad: T,
}

impl<T> From<[T; 2]> for GoodAndBad<T> {
    fn from([good, bad]: [T; 2]) -> GoodAndBad<T> {
        GoodAndBad { good, bad }
    }
}

/// An object whose keys keep their order.
#[derive(JsonSchema)]
#[schemars(inline, with = "std::collections::BTreeMap<String, T>", bound = "T: JsonSchema", description = "")]
pub struct ByName<T>(pub Vec<(String, T)>);

impl<T: Serialize> Serialize for ByName<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

type ReadRows<'a, T> = dyn Fn(Range<usize>) -> Result<Vec<T>, InputError> + Send + Sync + 'a;

/// A list that may have millions of rows, so they are made a batch at a time while it is written.
#[derive(JsonSchema)]
#[schemars(inline, with = "Vec<T>", bound = "T: JsonSchema", description = "")]
pub struct LazyRows<'a, T> {
    len: usize,
    read: Box<ReadRows<'a, T>>,
}

impl<'a, T> LazyRows<'a, T> {
    const BATCH: usize = 128;

    pub fn new(len: usize, row: impl Fn(usize) -> T + Send + Sync + 'a) -> Self {
        LazyRows::from_file(len, move |rows| Ok(rows.map(&row).collect()))
    }

    pub fn from_file(len: usize, read: impl Fn(Range<usize>) -> Result<Vec<T>, InputError> + Send + Sync + 'a) -> Self {
        LazyRows { len, read: Box::new(read) }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn batch_count(&self) -> usize {
        self.len.div_ceil(Self::BATCH)
    }

    pub fn batch(&self, nth: usize) -> std::io::Result<Vec<T>> {
        (self.read)(nth * Self::BATCH..self.len.min((nth + 1) * Self::BATCH)).map_err(std::io::Error::other)
    }

    pub fn try_for_each(&self, mut visit: impl FnMut(T) -> std::io::Result<()>) -> std::io::Result<()> {
        (0..self.batch_count()).try_for_each(|nth| self.batch(nth)?.into_iter().try_for_each(&mut visit))
    }
}

impl<T> Default for LazyRows<'_, T> {
    fn default() -> Self {
        LazyRows::from_file(0, |_| Ok(Vec::new()))
    }
}

impl<T: Serialize> Serialize for LazyRows<'_, T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut list = to.serialize_seq(Some(self.len))?;
        for nth in 0..self.batch_count() {
            self.batch(nth).map_err(S::Error::custom)?.iter().try_for_each(|row| list.serialize_element(row))?;
        }
        list.end()
    }
}

pub fn as_text<S: Serializer>(text: &impl AsRef<str>, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(text.as_ref())
}

/// JSON cannot hold a file name that is not UTF-8, and one such name must not lose the whole report.
pub fn lossy<S: Serializer>(path: &impl AsRef<Path>, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&crate::log::borrowed_text(path.as_ref().as_os_str().as_encoded_bytes()))
}

pub fn displayed<S: Serializer>(value: &Option<impl ToString>, to: S) -> Result<S::Ok, S::Error> {
    value.as_ref().map(ToString::to_string).serialize(to)
}
