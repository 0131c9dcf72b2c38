//! The times that the user has named.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::base::text::printable;
use crate::base::time::Time;

pub const MOST_MARKERS: usize = 100;
pub const LONGEST_MARKER_NAME: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    pub name: String,
    pub time: Time,
}

/// Clones share the markers, so one that is set on any screen of a run is on all of them.
#[derive(Clone, Default)]
pub struct Markers(Arc<Mutex<Vec<Marker>>>);

impl Markers {
    fn lock(&self) -> MutexGuard<'_, Vec<Marker>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The one that was last set or visited comes last.
    pub fn by_use(&self) -> Vec<Marker> {
        self.lock().clone()
    }

    pub fn by_time(&self) -> Vec<Marker> {
        let mut markers = self.by_use();
        markers.sort_by_key(|marker| marker.time);
        markers
    }

    pub fn is_empty(&self) -> bool {
        self.lock().is_empty()
    }

    /// Letter case does not matter.
    pub fn named(&self, name: &str) -> Option<Marker> {
        self.lock().iter().find(|marker| marker.name.eq_ignore_ascii_case(name.trim())).cloned()
    }

    pub fn at(&self, time: Time) -> Option<Marker> {
        self.lock().iter().rfind(|marker| marker.time == time).cloned()
    }

    /// The marker that distances are measured from: the last one used, apart from those at the cursor.
    pub fn reference(&self, cursor: Time) -> Option<Marker> {
        self.lock().iter().rfind(|marker| marker.time != cursor).cloned()
    }

    /// Adds a marker, or moves the one of that name.
    pub fn set(&self, name: &str, time: Time) -> Result<(), String> {
        let name = printable(name.trim()).into_owned();
        if name.is_empty() || name.chars().count() > LONGEST_MARKER_NAME || name.contains("..") {
            return Err(format!("a marker's name has 1 to {LONGEST_MARKER_NAME} characters, and no `..`"));
        }
        self.remove(&name);
        let mut markers = self.lock();
        if markers.len() == MOST_MARKERS {
            return Err(format!("a run can have {MOST_MARKERS} markers; remove one first"));
        }
        markers.push(Marker { name, time });
        Ok(())
    }

    pub fn remove(&self, name: &str) {
        self.lock().retain(|marker| !marker.name.eq_ignore_ascii_case(name));
    }

    /// Makes it the one that was last used.
    pub fn visit(&self, marker: &Marker) {
        self.lock().sort_by_key(|each| each == marker);
    }

    /// The first of A to Z, and then M27 and so on, that no marker has.
    pub fn free_name(&self) -> String {
        let mut names = ('A'..='Z').map(String::from).chain((27..).map(|number| format!("M{number}")));
        names.find(|name| self.named(name).is_none()).unwrap_or_default()
    }
}
