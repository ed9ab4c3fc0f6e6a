//! `replay`, on files as people really save them.

use std::fs::File;
use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::forum::Forum;
use crate::support::{fail, file_of, from_lines, succeed, threadsift, to_lines};

const EVERYTHING: [&str; 3] = ["replay", "--emit", "scores,alerts,summaries,dead-letters"];

fn lines() -> String {
    to_lines(&Forum::new(1).take(60).collect::<Vec<_>>())
}

fn replay(bytes: &[u8]) -> String {
    succeed(threadsift().args(EVERYTHING).arg(file_of(bytes).path()))
}

#[test]
fn every_way_of_saving_a_file_gives_the_same_records() {
    let lines = lines();
    let clean = replay(lines.as_bytes());
    assert!(clean.contains(r#""type":"score""#) && clean.contains(r#""type":"summary""#));

    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(lines.as_bytes()).unwrap();
    let windows = format!("\u{feff}{}", lines.trim_end().replace('\n', "\r\n \r\n"));
    for (name, bytes) in [
        ("gzip", gzip.finish().unwrap()),
        ("zstd", zstd::encode_all(lines.as_bytes(), 1).unwrap()),
        ("UTF-16", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("BOM, CRLF and blank lines", windows.into_bytes()),
    ] {
        assert_eq!(replay(&bytes), clean, "{name}");
    }
    let file = file_of(&lines);
    assert_eq!(
        succeed(threadsift().args(EVERYTHING).arg("-").stdin(File::open(file.path()).unwrap())),
        clean
    );
}

#[test]
fn bad_lines_are_counted_and_cost_nothing_else() {
    let file = file_of(format!("oops\n\n{{\"body\":\"{}\"}}\n{}", "x".repeat(3 << 20), lines()));
    let output = threadsift().args(EVERYTHING).arg(file.path()).output().unwrap();
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("2 of 62 lines were bad"));

    let records = from_lines(&String::from_utf8_lossy(&output.stdout));
    let (letters, rest): (Vec<Value>, _) =
        records.into_iter().partition(|record| record["type"] == "dead_letter");
    assert_eq!([&letters[0]["line"], &letters[1]["line"]], [1, 3]);
    assert_eq!(letters[1]["file"], file.path().to_str().unwrap());
    assert!(letters[1]["reason"].as_str().unwrap().contains("size limit"));
    assert_eq!(rest, from_lines(&replay(lines().as_bytes())));
}

#[test]
fn input_that_is_of_no_use_is_an_error() {
    let mut cut = zstd::encode_all(lines().as_bytes(), 1).unwrap();
    cut.truncate(cut.len() / 2);
    for (bytes, cause) in [
        (&b"id,body\n1,Hello\n"[..], "must be JSON Lines"),
        (b"", "no usable event"),
        (&cut, "cannot read"),
    ] {
        let message = fail(threadsift().arg("replay").arg(file_of(bytes).path()));
        assert!(message.contains(cause), "{message}");
    }
    assert!(
        fail(threadsift().args(["replay", "no-such-file"])).contains("cannot read no-such-file")
    );
}

#[test]
fn records_follow_the_input_and_summaries_come_last() {
    let post =
        |n: usize| json!({"thread_id": n % 7, "post_id": n, "body": "Oil the chain every week."});
    let mut events: Vec<_> = (10..1000).map(post).collect();
    events[500] = json!({"post_id": 510});
    let records = from_lines(&replay(to_lines(&events).as_bytes()));
    let field = |kinds: &[&str], name: &str| -> Vec<Value> {
        let wanted =
            records.iter().filter(|record| kinds.iter().any(|kind| record["type"] == *kind));
        wanted.map(|record| record[name].clone()).collect()
    };
    let mut ids: Vec<_> = (10..1000).map(|n| json!(n.to_string())).collect();
    ids[500] = Value::Null;
    assert_eq!(field(&["score", "dead_letter"], "post_id"), ids);
    assert_eq!(field(&["summary"], "thread_id"), ["0", "1", "2", "3", "4", "5", "6"]);
    assert!(records[records.len() - 7..].iter().all(|record| record["type"] == "summary"));
}

#[test]
fn labels_never_influence_the_output() {
    let labelled = lines().replace("{\"", r#"{"votes":999,"helpful":true,"accepted":true,""#);
    assert_eq!(replay(labelled.as_bytes()), replay(lines().as_bytes()));
}
