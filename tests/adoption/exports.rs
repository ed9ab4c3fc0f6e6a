//! `import` on the exports of Stack Exchange and Reddit, and `replay` on what it gives.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use crate::support::{file_of, from_lines, succeed, threadsift, to_lines};
use crate::{Imported, export, import};

#[test]
fn a_stack_exchange_dump_gives_questions_and_answers_in_time_order() {
    let posts = import(export("Posts.xml"), &["--site", "https://bikes.example/", "--topic", "b"]);
    assert_eq!(posts.column("post_id"), json!(["1", "3", "2", "6"]));
    assert_eq!(posts.column("tags"), json!([["chain", "wear"], null, null, ["tools", "tyres"]]));
    assert_eq!(posts.events[0]["title"], "Chain & cassette");
    assert_eq!(
        posts.events[1],
        json!({
            "type": "post", "post_id": "3", "thread_id": "1", "parent_id": "1", "original": false,
            "topic": "b", "author": "8", "created_at": "2024-03-02T10:00:00Z", "votes": 9,
            "url": "https://bikes.example/a/3", "accepted": true, "format": "html",
            "body": "<p>The cassette is worn.</p>",
        })
    );
    posts.says("skipped 1: neither a question nor an answer").says("skipped 1: deleted");
}

#[test]
fn a_dump_that_is_cut_off_gives_what_it_has_and_fails() {
    let xml = fs::read_to_string(export("Posts.xml")).unwrap();
    for cut in [r#"<row Id="3""#, "cassette is worn"] {
        let posts = import(file_of(&xml[..xml.find(cut).unwrap()]).path(), &[]);
        assert_eq!(posts.says("after row 2").column("post_id"), json!(["1", "2"]));
        assert!(!posts.succeeded);
    }
}

#[test]
fn reddit_dumps_are_merged_even_when_compressed_with_a_long_window() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(31).unwrap();
    encoder.write_all(&fs::read(export("comments.ndjson")).unwrap()).unwrap();
    encoder.write_all(b"{\"id\": \"half a line\n").unwrap();
    let comments = file_of(encoder.finish().unwrap());

    let posts = import(comments.path(), &[export("submissions.ndjson").to_str().unwrap()]);
    assert_eq!(posts.column("post_id"), json!(["t3_aa1", "t1_c1", "t1_c2"]));
    assert_eq!(posts.column("parent_id"), json!([null, "t3_aa1", "t1_c1"]));
    assert_eq!(posts.column("author"), json!(["ana", "ben", null]));
    assert_eq!(posts.column("votes"), json!([4, 12, 1]));
    assert_eq!(posts.events[1]["url"], "https://www.reddit.com/comments/aa1/_/c1/");
    assert_eq!(posts.events[2]["body"], "> old yeast\n\nThat was it.");
    posts.says("skipped 1: deleted or removed").says("not one whole JSON object").says("line 4");
    assert!(posts.succeeded);
}

#[test]
fn a_thread_from_reddits_api_gives_the_same_events_as_its_dumps() {
    let lines = |name| from_lines(&fs::read_to_string(export(name)).unwrap());
    let listing = |children: Value| json!({"kind": "Listing", "data": {"children": children}});
    let [reply, mut comment, _] = <[Value; 3]>::try_from(lines("comments.ndjson")).unwrap();
    comment["replies"] = listing(json!([{"kind": "t1", "data": reply}]));
    let thread = json!([
        listing(json!([{"kind": "t3", "data": lines("submissions.ndjson")[0]}])),
        listing(json!([{"kind": "t1", "data": comment}, {"kind": "more", "data": {"count": 40}}])),
    ]);
    let dumps = ["submissions.ndjson", "comments.ndjson"].map(export);
    assert_eq!(
        import(file_of(format!("{thread:#}")).path(), &[]).says("skipped 40: behind").events,
        Imported::by(threadsift().arg("import").args(dumps)).events
    );
}

#[test]
fn a_file_of_no_known_format_is_refused_with_advice() {
    for (content, advice) in [
        (&b""[..], "empty"),
        (b"<users><row Id=\"1\"/></users>", "Posts.xml"),
        (b"[{\"post_id\": 1}]", "JSON array"),
        (b"PK\x03\x04\x14\0", "save it as CSV"),
        (b"7z\xbc\xaf\x27\x1c\0\x04", "unpack"),
        (b"id,thread,text\n1,1,hello", "--map post_id=COLUMN"),
    ] {
        assert!(!import(file_of(content).path(), &[]).says(advice).succeeded);
    }
}

#[test]
fn replay_prints_imported_posts_as_json_in_a_pipe_and_as_text_for_people() {
    let events = file_of(to_lines(&import(export("Posts.xml"), &[]).events));
    let replay = |options: &[&str]| {
        let every_reply = ["--set", "alerts.threshold=0", "--emit", "alerts"];
        succeed(threadsift().arg("replay").arg(events.path()).args(every_reply).args(options))
    };
    assert_eq!(from_lines(&replay(&[]))[0]["excerpt"], "The cassette is worn.");
    let text = replay(&["--output", "text"]);
    assert!(text.contains("ALERT Chain & cassette\n  8: The cassette is worn."), "{text}");
    assert!(text.contains("Replies: 2. Alerts: 2 (100%)."), "{text}");
}
