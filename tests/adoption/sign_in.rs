//! DiscourseConnect, with the test as both the browser and the forum.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use reqwest::Method;
use reqwest::blocking::Response;
use url::{Url, form_urlencoded};

use crate::live::{Live, sign};

const SECRET: &str = "the provider's secret";

struct Visit {
    cookie: String,
    nonce: String,
    /// Our own signed request.
    request: String,
}

fn start() -> Live {
    Live::with(&[
        &format!("discourse.connect_secret={SECRET}"),
        "http.public_url=https://alerts.example",
    ])
}

fn cookie(response: &Response) -> String {
    response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
}

fn leave_for_forum(live: &Live) -> Visit {
    let response = live.site.api.anonymous(Method::GET, "/sign-in/discourse").send().unwrap();
    let to: Url = response.headers()["location"].to_str().unwrap().parse().unwrap();
    assert!(to.as_str().starts_with(&format!("{}/session/sso_provider?", live.stand_in.url)));
    let query: HashMap<_, _> = to.query_pairs().into_owned().collect();
    assert_eq!(query["sig"], sign(&query["sso"], SECRET));
    let request = String::from_utf8(BASE64.decode(&query["sso"]).unwrap()).unwrap();
    let fields: HashMap<_, _> = form_urlencoded::parse(request.as_bytes()).into_owned().collect();
    assert_eq!(fields["return_sso_url"], "https://alerts.example/sign-in/discourse/return");
    Visit { cookie: cookie(&response), nonce: fields["nonce"].clone(), request }
}

fn come_back(live: &Live, cookie: &str, answer: &str, secret: &str) -> Response {
    let sso = BASE64.encode(answer);
    let request =
        live.site.api.anonymous(Method::GET, "/sign-in/discourse/return").header("cookie", cookie);
    request.query(&[("sig", sign(&sso, secret)), ("sso", sso)]).send().unwrap()
}

#[test]
fn a_member_signs_in_once_and_reaches_only_their_own_settings() {
    let live = start();
    let door = live.site.api.anonymous(Method::GET, "/").send().unwrap().text().unwrap();
    assert!(door.contains(r#"href="/sign-in/discourse""#));
    let visit = leave_for_forum(&live);
    let answer = format!("admin=true&external_id=4&nonce={}&username=asker", visit.nonce);
    let session = cookie(&come_back(&live, &visit.cookie, &answer, SECRET));

    let status = |path| {
        live.site
            .api
            .anonymous(Method::GET, path)
            .header("cookie", &session)
            .send()
            .unwrap()
            .status()
    };
    assert_eq!(status("/subscribers/asker"), 200);
    assert_eq!(status("/subscribers/helper"), 403);
    assert_eq!(status("/status"), 403);
    assert_eq!(come_back(&live, &visit.cookie, &answer, SECRET).status(), 403);
}

#[test]
fn an_answer_that_is_forged_stale_or_for_another_browser_is_refused() {
    let live = start();
    let (visit, other) = (leave_for_forum(&live), leave_for_forum(&live));
    let answer = format!("nonce={}&username=asker", visit.nonce);
    let stale =
        format!("nonce=1700000000-{}&username=asker", visit.nonce.split_once('-').unwrap().1);
    for (cookie, answer, secret) in [
        (&visit.cookie, &answer, "not the provider's secret"),
        (&visit.cookie, &stale, SECRET),
        (&visit.cookie, &visit.request, SECRET),
        (&other.cookie, &answer, SECRET),
        (&String::new(), &answer, SECRET),
    ] {
        assert_eq!(come_back(&live, cookie, answer, secret).status(), 403, "{answer}");
    }
    assert_eq!(come_back(&live, &visit.cookie, &answer, SECRET).status(), 303);
}

#[test]
fn nobody_signs_in_as_a_shared_channel() {
    let live = start();
    live.subscribe("shared:mods", serde_json::json!({"topic": "travel"}));
    let visit = leave_for_forum(&live);
    let answer = format!("nonce={}&username=shared%3Amods", visit.nonce);
    let response = come_back(&live, &visit.cookie, &answer, SECRET);
    assert_eq!(response.status(), 403);
    assert!(response.text().unwrap().contains("shared channels"));
}
