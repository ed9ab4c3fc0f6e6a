//! Single cells, as databases and spreadsheets spell them. What could mean two things is refused.
//!
//! Each error completes a sentence that begins with the field's name.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use regex::Regex;

use crate::event::{Kind, time};

type Cell<T> = Result<T, &'static str>;

/// Below this a Unix time lies before 1974, so the number is a day count or a date such as 20270102.
const EARLIEST_UNIX_TIME: f64 = 1e8;

pub struct Dates {
    /// As for `strptime`.
    pub format: Option<String>,
    /// For times that name none.
    pub zone: TimeZone,
}

impl Dates {
    pub(super) fn parse(&self, cell: &str) -> Cell<Timestamp> {
        if let Some(format) = &self.format {
            let read = strtime::parse(format, cell).ok().and_then(|parts| {
                parts.to_timestamp().or_else(|_| self.zone.to_timestamp(parts.to_datetime()?)).ok()
            });
            return read.ok_or("does not match `--date-format`");
        }
        if cell.replace(',', ".").parse().is_ok_and(|number: f64| number < EARLIEST_UNIX_TIME) {
            return Err("is too small for a Unix time; format the column as year-month-day");
        }
        time::parse_in(whole(cell)?, &self.zone).ok_or(
            "is not a date with the year first; describe it, as in `--date-format '%d/%m/%Y %H:%M'`",
        )
    }
}

pub(super) fn id(cell: &str) -> Cell<String> {
    whole(cell).map(str::to_owned)
}

/// A count has no fraction, so `1.250` is over a thousand. Only `3.000` could be either.
pub(super) fn count(cell: &str) -> Cell<i64> {
    static GROUPED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^-?\d{1,3}([,.'\s]\d{3})+$"));
    let mut digits = whole(cell)?.replace('\u{2212}', "-");
    if GROUPED.is_match(&digits) && !digits.ends_with(".000") && !digits.ends_with(",000") {
        digits.retain(|c| c == '-' || c.is_ascii_digit());
    }
    digits.parse().map_err(|_| "is not a plain whole number")
}

/// Undoes `12.0` and `12,00`, and refuses `1.2E+15`, whose last digits are gone. Anything that is
/// not such a number comes back as it is.
fn whole(cell: &str) -> Cell<&str> {
    static ROUNDED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^-?\d([.,]\d+)?[Ee]\+\d+$"));
    if ROUNDED.is_match(cell) {
        return Err("was rounded by a spreadsheet; export it again with that column as text");
    }
    let digits = [".0", ",0", ".00", ",00"].iter().find_map(|zeros| cell.strip_suffix(zeros));
    Ok(digits.filter(|digits| digits.parse::<i128>().is_ok()).unwrap_or(cell))
}

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

pub(super) fn flag(cell: &str) -> Cell<bool> {
    match whole(cell)?.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "1" => Ok(true),
        "false" | "f" | "no" | "n" | "0" => Ok(false),
        _ => Err("is neither true nor false"),
    }
}

pub(super) fn kind(cell: &str) -> Cell<Kind> {
    cell.parse().map_err(|_| "is no type of event; `--map type=` ignores the column")
}

/// A JSON array, a PostgreSQL array, or names between commas, semicolons or bars.
pub(super) fn tags(cell: &str) -> Cell<Vec<String>> {
    Ok(serde_json::from_str(cell).unwrap_or_else(|_| {
        let names = cell.trim_matches(['{', '}', '[', ']']).split([',', ';', '|']);
        let names = names.map(|name| name.trim().trim_matches(['"', '\'']));
        names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
    }))
}
