//! An explanation as Markdown, and as a page that fits a screen.

pub mod lines;
pub mod markdown;
pub mod page;
mod sketch;
