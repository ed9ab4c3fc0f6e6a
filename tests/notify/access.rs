//! What each credential reaches, and what it does not.

use std::os::unix::fs::PermissionsExt;

use reqwest::Method;
use serde_json::{Value, json};

use crate::api::listen;
use crate::support::receiver::Receiver;
use crate::support::standalone::{Api, Standalone, reply, with};
use crate::{column, thread};

/// The thread `t` in `travel`, the thread `s` in `staff`, and a member who may read only `travel`.
fn two_topics() -> (Standalone, Api) {
    let site = Standalone::start(&[]);
    let staff = |post| with(post, json!({"thread_id": "s", "topic": "staff"}));
    site.api.send(&Vec::from_iter(thread("MARKER").into_iter().map(staff).chain(thread("blue"))));
    for thread in ["s", "t"] {
        site.api.await_answer(&format!("/v1/threads/{thread}/summary"), |summary| {
            summary["posts"] == 4
        });
    }
    site.api.put("member", &json!({"allowed_topics": ["Travel"]}));
    let member = site.api.as_subscriber("member");
    (site, member)
}

/// The cookie that opening a personal link gives.
fn cookie(api: &Api) -> String {
    let response = api.anonymous(Method::GET, &format!("/enter/{}", api.token)).send().unwrap();
    let cookie = response.headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"));
    cookie.split(';').next().unwrap().to_owned()
}

fn page(api: &Api, cookie: &str, path: &str) -> (u16, String) {
    let response = api.anonymous(Method::GET, path).header("cookie", cookie).send().unwrap();
    (response.status().as_u16(), response.text().unwrap())
}

#[test]
fn secrets_on_disk_are_their_owners_alone_and_a_configured_token_replaces_the_generated_one() {
    let site = Standalone::start(&[]);
    for file in ["admin-token", "notifier", "notifier/notifier.db", "notifier/notifier.db-wal"] {
        let mode = site.data_dir().join(file).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{file}");
    }
    let (generated, session) = (site.api.token.clone(), cookie(&site.api));
    assert!(!session.contains(&generated));
    assert_eq!(page(&site.api, &session, "/status").0, 200);

    let site =
        Standalone::start_in(site.kill(), &["http.admin_token=a-token-of-the-operators-own"]);
    assert_eq!(site.api.status_of("/v1/alerts"), 200);
    assert_eq!(site.api.holding(&generated).status_of("/v1/alerts"), 401);
    assert_eq!(page(&site.api, &session, "/status").0, 401);
}

#[test]
fn a_personal_link_reaches_only_its_own_settings_and_allowed_topics() {
    let (site, member) = two_topics();
    let alerts = member.get("/v1/alerts");
    assert_eq!(column(alerts.as_array().unwrap(), "topic"), json!(["travel", "travel", "travel"]));
    let session = cookie(&member);
    for (path, status) in [
        ("/v1/threads/t/summary", 200),
        ("/v1/threads/s/summary", 404),
        ("/v1/alerts?topic=staff", 403),
        ("/v1/alerts/stream?topic=staff", 403),
        ("/feeds/staff", 403),
        ("/v1/subscribers/member", 200),
        ("/v1/subscribers/other", 403),
        ("/v1/subscribers", 403),
        ("/v1/status", 403),
        ("/v1/backup", 403),
        ("/v1/subscribers/member/why?post_id=1", 403),
    ] {
        assert_eq!(member.status_of(path), status, "{path}");
    }
    assert_eq!(member.get("/v1/alerts?thread_id=s"), json!([]));
    for (path, status) in [
        ("/", 200),
        ("/threads/t", 200),
        ("/threads/s", 404),
        ("/?topic=staff", 403),
        ("/live?topic=staff", 403),
        ("/subscribers/other", 403),
        ("/subscribers", 403),
        ("/status", 403),
    ] {
        let (found, html) = page(&member, &session, path);
        assert!(found == status && !html.contains("MARKER"), "{path}: {found}");
        assert_eq!(page(&member, "", path).0, 401, "{path}");
    }
    for (method, path) in
        [(Method::POST, "/v1/events"), (Method::POST, "/v1/subscribers/member/link")]
    {
        assert_eq!(member.call(method, path, &reply("9", "Hello.")).0, 403, "{path}");
    }

    let own = "/v1/subscribers/member";
    assert_eq!(member.call(Method::PUT, own, &json!({"follows": [{"topic": "staff"}]})).0, 403);
    assert_eq!(
        member.put("member", &json!({"allowed_topics": ["*"]}))["allowed_topics"],
        json!(["travel"])
    );
    assert_eq!(site.api.as_subscriber("newcomer").get("/v1/alerts"), json!([]), "none by default");
}

#[test]
fn a_feed_token_only_reads_and_revoking_ends_every_credential_and_open_stream() {
    let (site, member) = two_topics();
    let feed = member.holding(site.api.link("member")["feed_token"].as_str().unwrap());
    let fetch = |token: &str| page(&member, "", &format!("/feeds/travel?token={token}"));
    assert!(fetch(&feed.token).1.contains("blue express"));
    assert_eq!([&member.token, &site.api.token].map(|token| fetch(token).0), [403, 403]);
    assert_eq!(feed.status_of("/v1/subscribers/member"), 403);
    assert_eq!(page(&feed, "", &format!("/enter/{}", feed.token)).0, 403);

    let mut stream = listen(&member, Some("0")).map(|(_, record)| record);
    assert_eq!(
        column(&Vec::from_iter(stream.by_ref().take(3)), "thread_id"),
        json!(["t", "t", "t"])
    );
    site.api.send(&[json!({"type": "thread", "thread_id": "t", "topic": "staff"})]);
    let moved = Vec::from_iter(stream.by_ref().take(3));
    assert!(moved.iter().all(|record| record["type"] == "alert_moved"), "{moved:?}");

    let session = cookie(&member);
    site.api.succeed(Method::DELETE, "/v1/subscribers/member/link", &Value::Null);
    site.api.send(&[with(reply("1", "News."), json!({"thread_id": "new"}))]);
    assert_eq!(stream.next(), None);
    let statuses =
        [member.status_of("/v1/alerts"), fetch(&feed.token).0, page(&member, &session, "/").0];
    assert_eq!(statuses, [401; 3]);
    assert_eq!(site.api.as_subscriber("member").status_of("/v1/alerts"), 200);
}

#[test]
fn a_subscriber_cannot_aim_a_channel_at_loopback_but_keeps_the_operators() {
    let (site, hook) = (Standalone::start(&[]), Receiver::accepting());
    site.api.subscribe("member", &hook.channel());
    let member = site.api.as_subscriber("member");
    for host in ["127.0.0.1", "localhost", "0x7f.1", "[::ffff:127.0.0.1]"] {
        for kind in ["webhook", "slack", "discord", "ntfy"] {
            let url = hook.url.replace("127.0.0.1", host) + "/other";
            let own = json!({"channels": [{"kind": kind, "url": url}]});
            assert_eq!(member.call(Method::PUT, "/v1/subscribers/member", &own).0, 403, "{url}");
        }
    }
    member.put("member", &with(member.get("/v1/subscribers/member"), json!({"hourly_cap": 5})));
    site.api.send(&[reply("1", "Take the bus.")]);
    assert_eq!(hook.await_requests(1)[0].uri, "/hook");
}

#[test]
fn a_form_needs_its_sessions_token_and_this_origin() {
    let site = Standalone::start(&[]);
    let [own, other] = ["member", "other"].map(|id| cookie(&site.api.as_subscriber(id)));
    let token_of = |cookie| {
        let html = page(&site.api, cookie, "/").1;
        html.split(r#"name="form_token" value=""#)
            .nth(1)
            .unwrap()
            .split('"')
            .next()
            .unwrap()
            .to_owned()
    };
    let submit = |form_token: &str, source| {
        let fields = [
            ("action", "follow"),
            ("scope", "tag"),
            ("name", "ads"),
            ("wants", "mute"),
            ("form_token", form_token),
        ];
        let request = site.api.anonymous(Method::POST, "/subscribers/member").form(&fields);
        request.header("cookie", &own).header("sec-fetch-site", source).send().unwrap().status()
    };
    assert_eq!(submit("", "same-origin"), 403);
    assert_eq!(submit(&token_of(&other), "same-origin"), 403);
    assert_eq!(submit(&token_of(&own), "same-site"), 403);
    let with_cookie =
        site.api.anonymous(Method::PUT, "/v1/subscribers/member").header("cookie", &own);
    assert_eq!(with_cookie.json(&json!({})).send().unwrap().status(), 401);
    assert_eq!(site.api.get("/v1/subscribers/member")["follows"], json!([]));

    assert_eq!(submit(&token_of(&own), "same-origin"), 200);
    assert_eq!(
        site.api.get("/v1/subscribers/member")["follows"],
        json!([{"tag": "ads", "mute": true}])
    );
}

#[test]
fn each_subscriber_has_a_rate_limit_and_strangers_lock_nobody_out() {
    let site = Standalone::start(&["http.requests_per_minute=2"]);
    let [busy, calm] = ["busy", "calm"].map(|id| site.api.as_subscriber(id));
    let statuses = |api: &Api| [0; 3].map(|_| api.status_of("/v1/alerts"));
    assert_eq!(statuses(&site.api.holding("wrong")), [401, 401, 429]);
    assert!(page(&site.api, "", "/").1.contains("Admin token"));
    assert_eq!(statuses(&busy), [200, 200, 429]);
    assert!(
        busy.request(Method::GET, "/v1/alerts")
            .send()
            .unwrap()
            .headers()
            .contains_key("retry-after")
    );
    assert_eq!(statuses(&site.api), [200; 3]);
    let huge = json!({"time_zone": "x".repeat(1 << 20)});
    assert_eq!(calm.call(Method::PUT, "/v1/subscribers/calm", &huge).0, 413);
}
