//! `check --online` on the forum and the mail server.

use std::net::TcpListener;

use crate::stand_in::{ALLOW_LIST, Mood, StandIn};
use crate::support::{fail, set, succeed, threadsift};

#[test]
fn each_failure_of_the_forum_comes_with_its_remedy() {
    let stand_in = StandIn::start();
    let check = |settings: &[&str]| {
        let mut check = threadsift();
        check.args(["check", "--online"]).args(set(settings));
        check.env("THREADSIFT_DISCOURSE__URL", &stand_in.url);
        check
    };
    let travel = &ALLOW_LIST[..1];
    assert!(succeed(&mut check(travel)).contains("discourse    ok"));
    assert!(fail(&mut check(&[])).contains("5 = \"travel\""));
    assert!(fail(&mut check(&ALLOW_LIST)).contains("visitors cannot see category 7"));
    for (mood, remedy) in [
        (Mood::LoginOnly, "login required"),
        (Mood::LoginByRedirect, "login required"),
        (Mood::BehindBotFilter, "bot filter"),
        (Mood::Busy, "`discourse.requests_per_minute`"),
        (Mood::Down, "check its address"),
    ] {
        stand_in.forum().mood = mood;
        assert!(fail(&mut check(travel)).contains(remedy), "{remedy}");
    }

    // A mail server that hangs up, beside the forum that is down.
    let mail = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = format!("mail.port={}", mail.local_addr().unwrap().port());
    std::thread::spawn(move || mail.incoming().for_each(drop));
    let both = [
        "mail.host=127.0.0.1",
        &port,
        "mail.from=a@forum.example",
        "http.public_url=https://a.example",
    ];
    let message = fail(&mut check(&both));
    assert!(message.contains("`mail.port`") && message.contains("check its address"), "{message}");
}

#[test]
fn settings_that_would_be_unsafe_or_useless_are_refused() {
    for (settings, advice) in [
        (&["discourse.webhook_secret=a SECRET long enough"][..], "set `discourse.url`"),
        (&["discourse.url=https://a.example", "discourse.webhook_secret=SECRET"], "12 characters"),
        (
            &["discourse.url=https://a.example", "discourse.connect_secret=a SECRET long enough"],
            "`http.public_url`",
        ),
        (&["discourse.url=https://admin:SECRET@a.example"], "such as https://forum.example"),
        (&["discourse.categories=5,6"], "`5 = \"travel\"`"),
        (&["discourse.categories.travel=5"], "`5 = \"travel\"`"),
    ] {
        let message = fail(threadsift().arg("check").args(set(settings)));
        assert!(message.contains(advice) && !message.contains("SECRET"), "{message}");
    }
}
