//! The spellings of a moment that forums and databases use.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::tz::TimeZone;

/// Reads RFC 3339 and its looser forms (UTC when no zone is given), RFC 2822, or a Unix time.
pub fn parse(text: &str) -> Option<Timestamp> {
    parse_in(text, &TimeZone::UTC)
}

/// As [`parse`], where a time without a zone is in `zone`.
pub fn parse_in(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let text = text.trim();
    let time = match text.parse::<f64>() {
        // Eight digits are a date such as 20270102, not a moment in 1970.
        Ok(number) if text.len() != 8 => from_unix(number)?,
        _ => text.parse().ok().or_else(|| from_loose(text, zone))?,
    };
    // State keeps microseconds, and a thread must read the same from disk as from memory.
    Timestamp::from_microsecond(time.as_microsecond()).ok()
}

/// The unit follows from the size: 1e11 is the year 5138 in seconds, but 1973 in milliseconds.
fn from_unix(number: f64) -> Option<Timestamp> {
    let micros_per_unit = match number.abs() {
        ..1e11 => 1e6,
        ..1e14 => 1e3,
        ..1e17 => 1.0,
        ..1e20 => 1e-3,
        _ => return None,
    };
    Timestamp::from_microsecond((number * micros_per_unit).round() as i64).ok()
}

fn from_loose(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    if let Ok(time) = DateTimeParser::new().relaxed_weekday(true).parse_timestamp(text) {
        return Some(time);
    }
    let text = text.replace('/', "-").replace(" +", "+").replace(" -", "-");
    let bare = ["UTC", "GMT", "Z"].iter().fold(&*text, |text, utc| text.trim_end_matches(utc));
    let zone = if bare == text { zone.clone() } else { TimeZone::UTC };
    let in_zone = || zone.to_timestamp(bare.trim().parse::<DateTime>().ok()?).ok();
    bare.trim().parse().ok().or_else(in_zone)
}
