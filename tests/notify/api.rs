//! The API as its operator uses it.

use std::io::{BufRead, BufReader};

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::receiver::Receiver;
use crate::support::standalone::{Api, Standalone, reply, with};
use crate::{column, delete, edit, thread};

/// Server-sent events that have data, as their id and their JSON.
pub fn listen(api: &Api, last_id: Option<&str>) -> impl Iterator<Item = (String, Value)> + use<> {
    let request = api.request(Method::GET, "/v1/alerts/stream");
    let response = request.header("last-event-id", last_id.unwrap_or_default()).send().unwrap();
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    let mut data = None;
    BufReader::new(response).lines().map(Result::unwrap).filter_map(move |line| {
        match line.split_once(": ")? {
            ("data", json) => data = Some(serde_json::from_str(json).unwrap()),
            ("id", id) => return Some((id.to_owned(), data.take()?)),
            _ => {}
        }
        None
    })
}

#[test]
fn events_come_singly_in_arrays_or_in_lines_and_a_bad_one_costs_only_itself() {
    let site = Standalone::start(&[]);
    let post = |media_type, body: String| {
        let request =
            site.api.request(Method::POST, "/v1/events").header("content-type", media_type);
        let response = request.body(body).send().unwrap();
        (response.status().as_u16(), response.json::<Value>().unwrap())
    };
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|id| reply(id, "Take the bus."));
    assert_eq!(post("application/json", format!("{a:#}")).1["accepted"], 1);
    let (status, receipt) = post("application/json", json!([b, {"body": "SECRET"}]).to_string());
    assert_eq!((status, &receipt["rejections"][0]["number"]), (200, &json!(2)));
    let (_, receipt) = post("application/x-ndjson", format!("\u{feff}{c}\r\n\nSECRET\n{d}\n"));
    assert_eq!((&receipt["accepted"], &receipt["rejections"][0]["number"]), (&json!(2), &json!(3)));
    for bad in ["", "[1,", r#"{"thread_id":"t"}"#] {
        let (status, answer) = post("application/json", bad.to_owned());
        assert!(status == 400 && answer["error"].is_string(), "{bad}: {status} {answer}");
    }
    let (status, answer) = post("application/json", " ".repeat((16 << 20) + 1));
    assert!(status == 413 && answer["error"].is_string());
    let wrong_method = site.api.request(Method::GET, "/v1/events").send().unwrap();
    assert!(wrong_method.json::<Value>().unwrap()["error"].is_string());
    let metrics = site.api.request(Method::GET, "/metrics").send().unwrap().text().unwrap();
    assert!(metrics.contains("threadsift_rejected_events_total 4\n"), "{metrics}");

    let alerts = site.api.await_alerts(4);
    assert_eq!(column(alerts.as_array().unwrap(), "post_id"), json!(["d", "c", "b", "a"]));
    let older =
        site.api.get(&format!("/v1/alerts?limit=1&before={}", alerts[1]["id"].as_str().unwrap()));
    assert_eq!(older, json!([alerts[2]]));
    assert_eq!(site.api.get("/v1/alerts?topic=baking"), json!([]));
    assert!(!site.daemon.stop().contains("SECRET"));
}

#[test]
fn a_subscriber_reads_back_as_put_and_a_bad_one_changes_nothing() {
    let (site, hook) = (Standalone::start(&[]), Receiver::accepting());
    let (api, path) = (&site.api, "/v1/subscribers/a%2Fb%20%C3%A9");
    let follows = json!([{"topic": "travel"}, {"thread_id": "77"}, {"tag": "ads", "mute": true}]);
    let channels = json!([{"kind": "webhook", "url": hook.url}]);
    let made = api.succeed(Method::PUT, path, &json!({"channels": channels, "follows": follows}));
    let stored = api.get(path);
    assert_eq!((&stored["id"], &stored["follows"]), (&json!("a/b é"), &follows));
    assert_eq!(
        stored["channels"],
        json!([{"kind": "webhook", "url": hook.url, "status": "active"}])
    );
    assert_eq!(api.succeed(Method::PUT, path, &stored), stored);

    let channel = |channel: Value| json!({"channels": [channel]});
    for (bad, says) in [
        (json!({"folows": []}), "unknown field `folows`"),
        (
            json!({"follows": [{"topic": "a"}, {"topic": "a", "tag": "b"}]}),
            "follows[1]: a follow has one of",
        ),
        (json!({"follows": [{"topic": "a", "min_score": 2}]}), "from 0 to 1"),
        (json!({"follows": [{"topic": "a", "pace": "weekly"}]}), "`hourly`"),
        (json!({"time_zone": "Mars/Olympus"}), "unknown time zone"),
        (channel(json!({"kind": "webhook", "url": "file:///hook"})), "https://"),
        (channel(json!({"kind": "webhook", "url": hook.url, "secret": "plain"})), "whsec_"),
        (
            channel(json!({"kind": "ntfy", "url": hook.url.replace("hook", "")})),
            "ends in its topic",
        ),
        (
            channel(json!({"kind": "email", "address": "a@forum.example\r\nBcc: b"})),
            "not an e-mail",
        ),
        (channel(json!({"kind": "email", "address": "a@forum.example"})), "`mail.host`"),
    ] {
        let (status, answer) = api.call(Method::PUT, path, &bad);
        assert!(
            status == 400 && answer["error"].as_str().unwrap().contains(says),
            "{bad}: {answer}"
        );
    }
    assert_eq!(api.get(path), stored);

    api.send(&[reply("1", "Take the bus.")]);
    let request = &hook.await_requests(1)[0];
    let generated = standardwebhooks::Webhook::new(made["channels"][0]["secret"].as_str().unwrap());
    generated.unwrap().verify(&request.body, &request.headers).unwrap();
    assert_eq!([0; 2].map(|_| api.call(Method::DELETE, path, &Value::Null).0), [204, 404]);
    assert_eq!(api.status_of(path), 404);
}

#[test]
fn a_stream_resumes_after_a_restart_and_never_replays_withdrawn_text() {
    let site = Standalone::start(&[]);
    let mut live = listen(&site.api, None);
    site.api.send(&[reply("1", "First.")]);
    let (last_id, first) = live.next().unwrap();
    assert_eq!(first["excerpt"], "First.");
    site.api.send(&[reply("2", "MARKER"), reply("3", "MARKER"), delete("2"), edit("3", "Third.")]);
    site.api.await_answer("/v1/alerts", |alerts| alerts[0]["excerpt"] == "Third.");

    let site = Standalone::start_in(site.kill(), &[]);
    let resumed = listen(&site.api, Some(&last_id));
    site.api.send(&[reply("4", "Fourth.")]);
    let records: Vec<_> = resumed.take(4).map(|(_, record)| record).collect();
    assert_eq!(column(&records, "type"), json!(["alert", "retraction", "alert_updated", "alert"]));
    assert_eq!(column(&records, "excerpt"), json!(["Third.", null, "Third.", "Fourth."]));
}

#[test]
fn a_feed_is_well_formed_atom_whatever_a_post_says() {
    let site = Standalone::start(&[]);
    let text = "</content> <b>&amp;</b> ]]> \u{ffff}\u{1}end";
    let opening = with(thread("blue").remove(0), json!({"title": "<i>Trains</i>"}));
    site.api.send(&[opening, with(reply("1", text), json!({"url": "javascript:alert(1)"}))]);
    let alert = &site.api.await_alerts(1)[0];
    let xml = site.api.request(Method::GET, "/feeds/TRAVEL").send().unwrap().text().unwrap();
    let feed = roxmltree::Document::parse(&xml).unwrap();
    assert_eq!(feed.root_element().tag_name().namespace(), Some("http://www.w3.org/2005/Atom"));
    let entry = feed.descendants().find(|node| node.has_tag_name("entry")).unwrap();
    let field =
        |name| entry.children().find(|node| node.has_tag_name(name)).map(|node| node.text());
    assert_eq!(field("title"), Some(Some("<i>Trains</i>")));
    assert_eq!(field("content"), Some(Some("</content> <b>&amp;</b> ]]> end")));
    assert!(field("id").unwrap().unwrap().ends_with(alert["id"].as_str().unwrap()));
    assert_eq!(field("link"), None);
}

#[test]
fn every_documented_request_is_served_guarded_and_answers_with_its_documented_fields() {
    let (site, hook) = (Standalone::start(&[]), Receiver::accepting());
    site.api.send(&thread("blue"));
    site.api.await_answer("/v1/threads/t/summary", |summary| summary["posts"] == 4);
    let document = site.api.get("/v1/openapi.json");
    let resolve = |schema: &Value| match schema["$ref"].as_str() {
        Some(pointer) => document.pointer(&pointer[1..]).unwrap().clone(),
        None => schema.clone(),
    };
    let mut compared = 0;
    for (template, operations) in document["paths"].as_object().unwrap() {
        let path = template.replace("{id}", "t").replace("{topic}", "travel") + "?post_id=1";
        for (method, operation) in
            operations.as_object().unwrap().iter().filter(|(_, o)| o.is_object())
        {
            site.api.subscribe("t", &hook.channel());
            let method: Method = method.to_uppercase().parse().unwrap();
            let stranger = site.api.anonymous(method.clone(), &path).send().unwrap().status();
            assert_eq!(stranger == 401, operation["security"] != json!([]), "{method} {path}");

            let body = if template == "/v1/events" { reply("1", "Again.") } else { json!({}) };
            let response = site.api.request(method.clone(), &path).json(&body).send().unwrap();
            let documented = &operation["responses"][response.status().as_str()];
            assert!(response.status().is_success() && documented.is_object(), "{method} {path}");
            let mut schema = resolve(&documented["content"]["application/json"]["schema"]);
            let mut answer = if schema.is_null() { Value::Null } else { response.json().unwrap() };
            if answer.is_array() {
                (schema, answer) = (resolve(&schema["items"]), answer[0].take());
            }
            if let Some(known) = schema["properties"].as_object() {
                let given = answer.as_object().unwrap();
                let mut required = schema["required"].as_array().into_iter().flatten();
                assert!(given.keys().all(|key| known.contains_key(key)), "{path}: {answer}");
                assert!(required.all(|key| given.contains_key(key.as_str().unwrap())), "{path}");
                compared += 1;
            }
        }
    }
    assert_eq!(compared, 9);
}
