//! Everything that touches a real terminal.

mod charset;
mod editor;
mod event_loop;
mod modes;
mod painter;

pub use charset::Charset;
pub use editor::FileLocation;
pub use event_loop::run;
pub use painter::Painter;
