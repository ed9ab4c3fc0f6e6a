//! Keeps the URLs that subscribers type away from the operator's own network.

use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

/// IANA's special-purpose ranges, multicast and reserved space. For IPv6, only those within
/// `GLOBAL_UNICAST`: the rest, mapped and translated IPv4 included, is refused as a whole.
const SPECIAL: [&str; 18] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
];
const GLOBAL_UNICAST: [&str; 2] = ["0.0.0.0/0", "2000::/3"];

#[derive(Debug, thiserror::Error)]
#[error("the URL leads to a loopback, private or link-local address")]
pub struct Internal;

pub fn is_public(address: IpAddr) -> bool {
    static RANGES: LazyLock<[Vec<IpNet>; 2]> = LazyLock::new(|| {
        [&GLOBAL_UNICAST[..], &SPECIAL].map(|ranges| {
            ranges.iter().map(|range| range.parse().expect("the ranges are well formed")).collect()
        })
    });
    let [global, special] = RANGES.each_ref().map(|nets| nets.iter().any(|n| n.contains(&address)));
    global && !special
}

/// The URL, if a browser or an HTTP client can safely be pointed at it.
pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// What shows without DNS. The parser has already turned forms such as `0x7f.1` into addresses.
pub fn is_plainly_internal(url: &str) -> bool {
    match web_url(url).as_ref().and_then(Url::host) {
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        None => true,
    }
}

/// Judges the very addresses that are then connected to, so a name cannot change in between.
pub struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if found.iter().all(|socket| is_public(socket.ip())) {
                Ok(Box::new(found.into_iter()) as Addrs)
            } else {
                Err(Internal.into())
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ordinary_internet_addresses_are_public() {
        let internal = "0.0.0.0 127.9.9.9 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 \
                        169.254.1.1 100.64.0.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 \
                        fd12::1 ff02::1 ::ffff:10.0.0.1 ::127.0.0.1 64:ff9b::a00:1 2002:7f00:1:: 2001::1";
        for address in internal.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in ["11.0.0.1", "172.32.0.1", "100.128.0.1", "223.255.255.1", "2a00::1"] {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn no_spelling_hides_an_internal_address() {
        let hosts = "127.0.0.1:81 127.1 0x7f.1 2130706433 0177.0.0.1 [::1] [::ffff:7f00:1] \
                     localhost LOCALHOST. a.localhost forum.example@10.0.0.1 ①②⑦.0.0.1";
        for host in hosts.split_whitespace() {
            assert!(is_plainly_internal(&format!("http://{host}/hook")), "{host}");
        }
        assert!(is_plainly_internal("file:///hook"));
        assert!(!is_plainly_internal("https://hooks.forum.example/localhost"));
    }
}
