//! TLS, SCRAM and a user without rights.

use std::fs;

use crate::broker::Broker;
use crate::site::Site;
use crate::support::forum::Forum;

#[test]
fn tls_and_scram_work_and_each_refusal_says_what_to_do() {
    let site = Site::on(Broker::secure());
    let node = site.broker.directory();
    let secure = fs::read_to_string(node.join("secure.env")).unwrap();
    let value = |key| secure.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    let password = value("password=");
    let spawn = |user: &str, password: &str, trusted: bool| {
        let mut settings = vec![
            "log.level=trace".to_owned(),
            format!("kafka.brokers={}", value("address=")),
            "kafka.properties.debug=security,conf".to_owned(),
            "kafka.properties.security.protocol=sasl_ssl".to_owned(),
            "kafka.properties.sasl.mechanism=SCRAM-SHA-512".to_owned(),
            format!("kafka.properties.sasl.username={user}"),
            format!("kafka.properties.sasl.password={password}"),
        ];
        let ca = format!("kafka.properties.ssl.ca.location={}", node.join("ca.pem").display());
        settings.extend(trusted.then_some(ca));
        site.spawn(0, &settings.iter().map(String::as_str).collect::<Vec<_>>())
    };

    let mut logs = Vec::new();
    for (user, password, trusted, cause) in [
        ("owner", &*format!("{password}-typo"), true, "invalid credentials"),
        ("owner", password, false, "certificate verify failed"),
        ("guest", password, true, "kafka-topics.sh"),
    ] {
        let log = spawn(user, password, trusted).failure();
        assert!(log.split_once("\nthreadsift: ").unwrap().1.contains(cause), "{log}");
        logs.push(log);
    }

    let daemon = spawn("owner", password, true).ready();
    let events: Vec<_> = Forum::new(12).take(200).collect();
    site.send(&events);
    site.await_replay_of(&events);
    logs.push(daemon.stop());
    assert!(!logs.concat().contains(password));
}
