use serde_json::{Value, json};

use super::*;

fn parse(bytes: &[u8]) -> Result<Event, Rejection> {
    Event::parse(bytes, Arrival { now: "2027-06-01T00:00:00Z".parse().unwrap(), recorded_at: None })
}

fn with(field: &str, value: Value) -> Result<Event, Rejection> {
    let mut event = json!({"post_id": "2", "thread_id": "1", "body": "Hello"});
    event[field] = value;
    parse(event.to_string().as_bytes())
}

#[test]
fn everyday_times_mean_the_same_moment() {
    let expected = with("created_at", json!("2027-01-02T09:30:00Z")).unwrap();
    let spellings = json!([
        "2027-01-02 09:30:00",
        "2027-01-02T09:30",
        "2027-01-02t09:30:00.000z",
        "2027-01-02 10:30:00+01",
        "2027-01-02 04:30:00 -0500",
        "2027-01-02 09:30:00 UTC",
        "2027/01/02 09:30:00",
        "20270102T093000Z",
        "Sat, 02 Jan 2027 09:30:00 GMT",
        1_798_882_200,
        "1798882200",
        1_798_882_200.0,
        1_798_882_200_000_u64,
        1_798_882_200_000_000_u64,
    ]);
    for spelling in spellings.as_array().unwrap() {
        assert_eq!(with("created_at", spelling.clone()).as_ref(), Ok(&expected), "{spelling}");
    }
}

#[test]
fn eight_digits_are_a_date() {
    assert_eq!(with("created_at", json!("20270102")), with("created_at", json!(1_798_848_000)));
}

#[test]
fn untidy_fields_mean_the_same_as_tidy_ones() {
    let tidy = with("unknown", json!({"a": [1]})).unwrap();
    for (field, value) in [
        ("post_id", json!(2)),
        ("thread_id", json!(1.0)),
        ("parent_id", json!("")),
        ("author", Value::Null),
        ("type", json!("Post ")),
        ("created_at", json!("2999-01-01")),
    ] {
        assert_eq!(with(field, value).as_ref(), Ok(&tidy), "{field}");
    }
    assert_eq!(
        parse(b"\xef\xbb\xbf{\"post_id\":2,\"thread_id\":1,\"body\":\"Hello\"}\r"),
        Ok(tidy)
    );
}

#[test]
fn rejections_name_the_cause_and_quote_nothing() {
    for (rejected, cause) in [
        (parse(b"SECRET"), "not a JSON object"),
        (parse(b"[\"SECRET\"]"), "a JSON array"),
        (parse(b"{}\r{}"), "carriage return"),
        (parse(b"{\"body\": SECRET}"), "not valid JSON"),
        (parse(b"{\"body\": \"SECRET\xff\"}"), "not UTF-8"),
        (with("body", Value::Null), "missing field `body`"),
        (with("body", json!("SECRET".repeat(200_000))), "size limit"),
        (with("post_id", json!(["SECRET"])), "`post_id` must be a string or a number"),
        (with("type", json!("SECRET")), "`type` must be post, edit"),
        (with("tags", json!("SECRET")), "`tags` must be an array"),
        (with("created_at", json!("01/02/2027")), "year first"),
    ] {
        let reason = rejected.unwrap_err().to_string();
        assert!(reason.contains(cause) && !reason.contains("SECRET"), "{reason}");
    }
}

#[test]
fn anything_but_public_is_private_and_loses_its_text() {
    for visibility in [json!("staff"), json!(""), json!(false), json!({})] {
        let event = format!("{:?}", with("visibility", visibility).unwrap());
        assert!(event.contains("Private") && !event.contains("Hello"), "{event}");
    }
}

#[test]
fn deep_json_in_an_unknown_field_is_skipped() {
    let (open, close) = ("[".repeat(200_000), "]".repeat(200_000));
    let event = format!(r#"{{"x":{open}{close},"post_id":2,"thread_id":1,"body":"Hello"}}"#);
    assert_eq!(parse(event.as_bytes()), with("x", Value::Null));
}
