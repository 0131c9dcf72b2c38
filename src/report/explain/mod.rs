//! An explanation in each of its forms. `words` has the sentences that all forms share, and `page` fits them to a
//! screen.

pub mod json;
pub mod markdown;
pub mod page;
mod sketch;
pub mod words;
