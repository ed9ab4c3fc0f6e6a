//! What holds for all of a subscriber's follows, and the clock arithmetic that comes with it.

use std::time::Duration;

use jiff::civil::Time;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Pace, Refusal, Topics, require};
use crate::notify::Policy;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    pub follow_own_threads: bool,
    /// An IANA name.
    pub time_zone: String,
    pub quiet_hours: Option<QuietHours>,
    /// When the daily digest goes out.
    pub digest_at: Time,
    /// `None` leaves it to `delivery.hourly_cap`.
    pub hourly_cap: Option<u32>,
    /// Only the operator sets it. `None` leaves it to `subscribers.allowed_topics`.
    pub allowed_topics: Option<Topics>,
    /// Caught here because `deny_unknown_fields` does not work on a flattened struct.
    #[serde(flatten, skip_serializing)]
    pub unknown: std::collections::BTreeMap<String, IgnoredAny>,
}

/// They may span midnight.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QuietHours {
    pub from: Time,
    pub to: Time,
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            follow_own_threads: true,
            time_zone: "UTC".to_owned(),
            quiet_hours: None,
            digest_at: Time::constant(8, 0, 0, 0),
            hourly_cap: None,
            allowed_topics: None,
            unknown: Default::default(),
        }
    }
}

impl Preferences {
    pub(super) fn check(&self) -> Result<(), Refusal> {
        if let Some(field) = self.unknown.keys().find(|field| *field != "id") {
            return Err(Refusal::Invalid(format!("unknown field `{field}`")));
        }
        require(self.time_zone == "UTC" || TimeZone::get(&self.time_zone).is_ok(), || {
            format!("unknown time zone {:?}; use a name such as Europe/Lisbon", self.time_zone)
        })?;
        require(self.quiet_hours.is_none_or(|quiet| quiet.from != quiet.to), || {
            "quiet hours must end at another time than they begin".to_owned()
        })?;
        require(self.hourly_cap != Some(0), || "the hourly cap is at least 1".to_owned())
    }

    /// What the subscriber may read on the page, and follow of their own accord.
    pub fn topics<'a>(&'a self, policy: &'a Policy) -> &'a Topics {
        self.allowed_topics.as_ref().unwrap_or(&policy.notify.allowed_topics)
    }

    /// The first moment, from `earliest` on, when something of this pace goes out.
    pub fn slot(&self, pace: Pace, earliest: Timestamp) -> Timestamp {
        match pace {
            Pace::Instant => earliest,
            Pace::Hourly => {
                let local = earliest.to_zoned_datetime(self.zone()).time();
                let past = Time::constant(local.hour(), 0, 0, 0).duration_until(local);
                if past.is_zero() { earliest } else { earliest - past + Duration::from_hours(1) }
            }
            Pace::Daily => self.next(self.digest_at, earliest),
        }
    }

    /// The end of the quiet hours, if `now` lies within them.
    pub fn quiet_until(&self, now: Timestamp) -> Option<Timestamp> {
        let QuietHours { from, to } = self.quiet_hours?;
        let time = now.to_zoned_datetime(self.zone()).time();
        let quiet = if from < to { from <= time && time < to } else { from <= time || time < to };
        quiet.then(|| self.next(to, now))
    }

    /// When the subscriber's clock next shows `time`, from `earliest` on.
    fn next(&self, time: Time, earliest: Timestamp) -> Timestamp {
        let zone = self.zone();
        let days = earliest.to_zoned_datetime(zone.clone()).date().series(1.day());
        days.map(|day| zone.to_ambiguous_timestamp(day.to_datetime(time)))
            // When clocks go back, a time comes twice.
            .flat_map(|moment| [moment.compatible(), moment.later()])
            .flatten()
            .find(|moment| *moment >= earliest)
            .unwrap_or(earliest)
    }

    fn zone(&self) -> TimeZone {
        TimeZone::get(&self.time_zone).unwrap_or(TimeZone::UTC)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: &str) -> Timestamp {
        time.parse().unwrap()
    }

    fn quiet(zone: &str, from: &str, to: &str) -> Preferences {
        let hours = QuietHours { from: from.parse().unwrap(), to: to.parse().unwrap() };
        Preferences { time_zone: zone.into(), quiet_hours: Some(hours), ..Preferences::default() }
    }

    #[test]
    fn quiet_hours_follow_the_local_clock_over_midnight_and_its_changes() {
        let cases = [
            ("22:00", "07:00", "2027-01-10T20:59Z", None),
            ("22:00", "07:00", "2027-01-10T21:00Z", Some("2027-01-11T06:00Z")),
            ("22:00", "07:00", "2027-01-11T06:00Z", None),
            ("22:00", "07:00", "2027-03-27T22:00Z", Some("2027-03-28T05:00Z")),
            ("09:00", "17:00", "2027-01-10T12:00Z", Some("2027-01-10T16:00Z")),
            // 02:30 does not exist on the first of these nights, and comes twice on the second.
            ("22:00", "02:30", "2027-03-28T00:30Z", Some("2027-03-28T01:30Z")),
            ("22:00", "02:30", "2027-10-31T01:10Z", Some("2027-10-31T01:30Z")),
        ];
        for (from, to, now, end) in cases {
            assert_eq!(quiet("Europe/Berlin", from, to).quiet_until(at(now)), end.map(at), "{now}");
        }
    }

    #[test]
    fn digests_go_out_on_the_local_hour() {
        let kolkata = quiet("Asia/Kolkata", "01:00", "02:00");
        let now = at("2027-01-10T10:10Z");
        assert_eq!(kolkata.slot(Pace::Hourly, now), at("2027-01-10T10:30Z"));
        assert_eq!(kolkata.slot(Pace::Daily, now), at("2027-01-11T02:30Z"));
    }
}
