//! Parsers for single values. Each error says what is expected.

use std::convert::Infallible;
use std::net::{SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::time::Duration;

use bytesize::ByteSize;

const CENTURY: Duration = Duration::from_hours(100 * 366 * 24);

pub fn any<T: for<'a> From<&'a str>>(text: &str) -> Result<T, Infallible> {
    Ok(text.into())
}

pub fn switch(text: &str) -> Result<bool, &'static str> {
    text.to_ascii_lowercase().parse().map_err(|_| "expected true or false")
}

pub fn whole(range: RangeInclusive<usize>) -> impl Fn(&str) -> Result<usize, String> {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| {
            format!("expected a whole number from {} to {}", range.start(), range.end())
        })
    }
}

pub fn fraction(text: &str) -> Result<f32, &'static str> {
    let number = text.parse().ok().filter(|number| (0.0..=1.0).contains(number));
    number.ok_or("expected a number from 0 to 1, such as 0.25")
}

/// Anything longer than a century is as good as one, and stays within the range of a timestamp.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = humantime::parse_duration(text);
    parsed
        .map(|duration| duration.min(CENTURY))
        .map_err(|_| "expected a number and a unit, such as 90s, 24h or 30d")
}

pub fn size(text: &str) -> Result<usize, &'static str> {
    let size = text.parse::<ByteSize>().ok().filter(|_| text.ends_with(char::is_alphabetic));
    size.and_then(|size| size.as_u64().try_into().ok())
        .ok_or("expected a number and a unit, such as 256MiB")
}

pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let address = text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    address.ok_or("expected an address and a port, such as 127.0.0.1:8470")
}

/// A name that Kafka accepts for a topic.
pub fn kafka_name(text: &str) -> Result<String, &'static str> {
    let legal =
        text.len() <= 200 && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    legal
        .then(|| text.to_owned())
        .ok_or("expected at most 200 letters, digits, dots, dashes and underscores")
}
