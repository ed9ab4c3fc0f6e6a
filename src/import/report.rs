//! What an import left out, and why.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::de::DeserializeOwned;

use crate::event::{MAX_EVENT_BYTES, Rejection};
use crate::text::one_line;

const QUOTED_CHARS: usize = 40;

/// Why a row gives no event. Rows are counted by `reason`, which therefore quotes nothing.
#[derive(Debug)]
pub(super) struct Skip {
    reason: String,
    value: Option<String>,
}

impl Skip {
    pub fn because_of(value: &str, reason: impl Display) -> Self {
        Self { value: Some(one_line(value, QUOTED_CHARS)), ..reason.into() }
    }

    pub fn unless_json<T: DeserializeOwned>(line: &[u8]) -> Result<T, Self> {
        if line.len() > MAX_EVENT_BYTES {
            return Err(Rejection::TooLarge.into());
        }
        let text = str::from_utf8(line).map_err(|_| Self::not_utf8())?;
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            Self::from(match error.is_data() {
                true => "not a post of this format; `--format` names another",
                false => "not one whole JSON object on one line",
            })
        })
    }

    pub fn not_utf8() -> Self {
        "not UTF-8 text; save the file as UTF-8 (in a spreadsheet, as CSV UTF-8)".into()
    }
}

impl<T: Display> From<T> for Skip {
    fn from(reason: T) -> Self {
        Self { reason: reason.to_string(), value: None }
    }
}

#[derive(Default)]
pub struct Report {
    /// By reason: how many, and where the first is.
    skipped: BTreeMap<String, (u64, String)>,
    pub(super) notes: Vec<String>,
    pub(super) undated: u64,
    pub(super) bare_paths: bool,
}

impl Report {
    pub(super) fn skip(&mut self, skip: Skip, place: impl Display) {
        self.skip_many(1, skip, place);
    }

    pub(super) fn skip_many(&mut self, count: u64, skip: Skip, place: impl Display) {
        let first = || match skip.value {
            Some(value) => format!("{place}: \"{value}\""),
            None => place.to_string(),
        };
        if count > 0 {
            self.skipped.entry(skip.reason).or_insert_with(|| (0, first())).0 += count;
        }
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (reason, (count, first)) in &self.skipped {
            writeln!(out, "skipped {count}: {reason} (first: {first})")?;
        }
        for note in &self.notes {
            writeln!(out, "{note}")?;
        }
        if self.undated > 0 {
            let count = self.undated;
            writeln!(
                out,
                "{count} without a date keep the file's order, and never alert in `run`"
            )?;
        }
        if self.bare_paths {
            writeln!(out, "links are only paths; `--site https://forum.example` completes them")?;
        }
        Ok(())
    }
}
