//! The options that select messages, which `log` and `diff` share.

use regex::bytes::Regex;

use crate::log::{Field, Filter, Glob, Severity, TxnFilter, Verbosity, multi_line_regex};

#[derive(Clone, Default, clap::Args)]
pub struct FilterArgs {
    /// This severity and worse: info, warning, error or fatal
    #[arg(long, value_name = "S")]
    sev: Option<Severity>,
    /// Leave out info messages that state a higher verbosity: none, low, medium, high, full, debug or a number
    #[arg(long, value_name = "LEVEL")]
    verbosity: Option<Verbosity>,
    /// Messages with this id; * and ? are wildcards
    #[arg(long, value_name = "GLOB")]
    id: Option<Glob>,
    /// Messages from this component; * and ? are wildcards, and brackets are literal
    #[arg(long, value_name = "GLOB")]
    comp: Option<Glob>,
    /// Messages about this transaction
    #[arg(long, value_name = "ID")]
    txn: Option<TxnFilter>,
    /// Messages with this field, or with NAME=value in their text (repeatable)
    #[arg(long, value_name = "NAME=GLOB")]
    field: Vec<Field>,
    /// Messages with a line that matches
    #[arg(long, value_name = "RE", value_parser = multi_line_regex)]
    grep: Option<Regex>,
}

impl FilterArgs {
    pub fn filter(&self) -> Filter {
        let FilterArgs { sev, verbosity, id, comp, txn, field, grep } = self.clone();
        Filter { from: None, to: None, sev, verbosity, id, comp, txn, fields: field, grep }
    }
}
