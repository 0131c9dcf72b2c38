//! The names that nearly every pane, screen and overlay uses.

pub use std::ffi::OsString;
pub use std::path::{Path, PathBuf};
pub use std::sync::Arc;

pub use ratatui::buffer::Buffer;
pub use ratatui::layout::Rect;

pub use super::action::{Action, ActionResult, Hint, action, when_focused};
pub use super::app::Effect;
pub use super::context::Context;
pub use super::jobs::{JobKind, Jobs, OnStop, Task, discard};
pub use super::overlays::{Choice, Prompt};
pub use super::panes::{Details, Load, Pane, PaneKind, RowView};
pub use super::preferences::{Role, Theme};
pub use super::screens::{Columns, Screen};
pub use super::terminal::FileLocation;
pub use super::timeline::Direction::{self, Back, Forward};
pub use super::timeline::{Axis, Timeline};
pub use super::widgets::line_writer::LineWriter;
pub use super::widgets::list::{List, Motion};
pub use super::widgets::plot::{BLANK, Strip};
pub use crate::base::text::{counted, printable};
pub use crate::base::time::{Time, grouped};
pub use crate::report::fit::{clip_start, columns};
