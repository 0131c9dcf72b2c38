//! The direction of a port, whether the RTL, a waveform, a plan or a running testbench states it.

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(plug_in), derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema))]
#[cfg_attr(not(plug_in), serde(rename_all = "lowercase"))]
pub enum Direction {
    #[default]
    Input,
    Output,
    Inout,
}

impl Direction {
    /// Reads a Verilog keyword, in any letter case.
    pub fn named(keyword: &[u8]) -> Option<Direction> {
        let mut all = [Direction::Input, Direction::Output, Direction::Inout].into_iter();
        all.find(|direction| direction.keyword().as_bytes().eq_ignore_ascii_case(keyword))
    }

    fn keyword(self) -> &'static str {
        ["input", "output", "inout"][self as usize]
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.keyword())
    }
}
