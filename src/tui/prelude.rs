//! The names that nearly every pane, screen and overlay uses.

pub use std::ffi::OsString;
pub use std::ops::{Range, RangeInclusive};
pub use std::path::{Path, PathBuf};
pub use std::rc::Rc;
pub use std::sync::Arc;

pub use ratatui::buffer::Buffer;
pub use ratatui::layout::{Margin, Position, Rect, Size};

pub use super::action::{Action, ActionResult, Hint, action, prompting, waiting_when_focused, when_focused};
pub use super::app::Effect;
pub use super::context::{Context, Navigation};
pub use super::jobs::{JobKind, Jobs, OnStop, Task, discard};
pub use super::overlays::{AfterKey, Choice, Overlay, Prompt, Question};
pub(super) use super::panes::list_in;
pub use super::panes::{Details, Load, Pane, PaneKind, RowView};
pub use super::preferences::{Key, Lookup, Preferences, Role, Theme};
pub use super::screens::{Columns, Controller, Footer, PaneSet, Screen, ScreenKind};
pub use super::terminal::FileLocation;
pub use super::timeline::TimeDirection::{self, Back, Forward};
pub use super::timeline::{Axis, Timeline};
pub use super::widgets::line_writer::LineWriter;
pub use super::widgets::list::{List, Motion};
pub use super::widgets::plot::{BLANK, Strip};
pub use crate::base::text::{counted, printable};
pub use crate::base::time::{Time, Timescale, grouped};
pub use crate::report::fit::{clip_end, clip_start, columns, wrap};
pub(crate) use crate::session::{CommandLine, Session, Side, Waves};
