//! A calendar date, for a waiver's expiry.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Day {
    pub year: i32,
    /// The month and the day count from 1.
    pub month: u32,
    pub day: u32,
}

impl Day {
    fn exists(self) -> bool {
        let is_leap = self.year % 4 == 0 && (self.year % 100 != 0 || self.year % 400 == 0);
        let length = match self.month {
            2 => 28 + u32::from(is_leap),
            4 | 6 | 9 | 11 => 30,
            1..=12 => 31,
            _ => 0,
        };
        (1..=length).contains(&self.day)
    }
}

/// Accepts only YYYY-MM-DD, so that the day and the month cannot be confused.
impl FromStr for Day {
    type Err = String;

    fn from_str(text: &str) -> Result<Day, String> {
        let read = || {
            let (year, (month, day)) =
                text.split_once('-').and_then(|(year, rest)| Some((year, rest.split_once('-')?)))?;
            Some(Day { year: year.parse().ok()?, month: month.parse().ok()?, day: day.parse().ok()? })
        };
        let day = read().filter(|day| day.exists() && day.to_string() == text);
        day.ok_or_else(|| format!("{text:?} is not a date written as YYYY-MM-DD"))
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04}-{:02}-{:02}", self.year, self.month, self.day)
    }
}
