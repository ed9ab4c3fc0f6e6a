//! `import` on CSV and JSON Lines.

use std::fs;

use serde_json::json;

use crate::support::{file_of, replay};
use crate::{Imported, export, import};

fn table(content: impl AsRef<[u8]>, options: &[&str]) -> Imported {
    import(file_of(content).path(), options)
}

fn one_row(column: &str, cell: &str, options: &[&str]) -> Imported {
    table(format!("thread_id,post_id,body,{column}\n7,1,Hello,\"{cell}\"\n"), options)
}

#[test]
fn csv_and_mapped_json_lines_give_the_same_events() {
    let posts = import(export("posts.csv"), &[]);
    assert_eq!(posts.column("post_id"), json!(["1041", "1042", "1043"]));
    assert_eq!(posts.column("votes"), json!([3, 1250, -1]));
    assert_eq!(posts.events[0]["tags"], json!(["bus", "coast"]));
    let map = ["--map", "post_id=id,thread_id=thread,title=subject,body=message"];
    assert_eq!(import(export("posts.jsonl"), &map).events, posts.events);
}

#[test]
fn csv_as_spreadsheets_save_it_gives_the_same_events() {
    let clean = fs::read_to_string(export("posts.csv")).unwrap();
    let separated_by = |separator| {
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        for record in
            csv::ReaderBuilder::new().has_headers(false).from_reader(clean.as_bytes()).records()
        {
            writer.write_record(&record.unwrap()).unwrap();
        }
        String::from_utf8(writer.into_inner().unwrap()).unwrap()
    };
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; _] = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        format!("sep=;\n{}", separated_by(b';').replace("1250", "1.250")).into(),
        utf16(format!("\u{feff}{}", separated_by(b'\t'))),
        format!("Posts, March,,\n\n{clean},,,\n\n").into(),
        clean.replace("post_id,thread_id", " Post ID ,ThreadId").replace("true", "TRUE").into(),
        clean.replace(",1041,", ",1041.0,").replace("77,,", "77,NULL,").into(),
    ];
    let expected = import(export("posts.csv"), &[]).events;
    for variant in variants {
        assert_eq!(table(&variant, &[]).events, expected, "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn a_cell_that_could_be_misread_is_named_with_its_line_and_its_cure() {
    for (column, cell, cure) in [
        ("created_at", "01/02/2024", "--date-format"),
        ("created_at", "45352.4", "year-month-day"),
        ("parent_id", "1.23457E+17", "as text"),
        ("votes", "3.000", "plain whole number"),
    ] {
        let posts = one_row(column, cell, &[]);
        assert!(!posts.says(cure).says(&format!("line 2: \"{cell}\"")).succeeded);
    }
    let posts = table(b"thread_id,post_id,body\n7,1,caf\xe9\n7,2,a,b\n7,3,Fine\n", &[]);
    assert_eq!(posts.says("CSV UTF-8").says("needs quotes").column("post_id"), json!(["3"]));
}

#[test]
fn dates_follow_the_stated_format_and_zone() {
    let date = |cell, options| one_row("created_at", cell, options).events[0]["created_at"].clone();
    assert_eq!(date("01/02/2024", &["--date-format", "%d/%m/%Y"]), "2024-02-01T00:00:00Z");
    let paris = ["--time-zone", "Europe/Paris"];
    assert_eq!(date("2024-07-01 12:00", &paris), "2024-07-01T10:00:00Z");
    assert_eq!(date("2024-07-01 12:00:00 UTC", &paris), "2024-07-01T12:00:00Z");
    assert_eq!(date("1719835200", &paris), "2024-07-01T12:00:00Z");
}

#[test]
fn undated_posts_keep_their_order_and_are_marked_as_history() {
    let posts = table("thread_id,post_id,body\n7,9,First\n7,2,Second\n", &[]);
    assert_eq!(posts.says("never alert").column("post_id"), json!(["9", "2"]));
    assert_eq!(posts.column("history"), json!([true, true]));
}

#[test]
fn a_private_opening_post_loses_its_text_and_still_closes_its_thread() {
    let rows = "thread_id,post_id,title,body,visibility\n7,1,SECRET,SECRET,staff\n7,2,,A reply,\n";
    let posts = table(rows, &[]);
    assert!(!json!(posts.events).to_string().contains("SECRET"));
    assert!(replay(&posts.events, &["alerts.threshold=0"]).is_empty());
    let public = table(rows.replace("staff", "public"), &[]);
    assert_eq!(replay(&public.events, &["alerts.threshold=0"]).len(), 1);
}

#[test]
fn a_quote_that_is_never_closed_does_not_swallow_rows_in_silence() {
    let posts = table("thread_id,post_id,body\n7,1,Fine\n7,2,\"Open\n7,3,Lost\n", &[]);
    assert_eq!(posts.says("line 3 is never closed").column("post_id"), json!(["1"]));
    assert!(!posts.succeeded);
    assert!(table("thread_id,post_id,body\n7,1,\"No line break after it\"", &[]).succeeded);
}

#[test]
fn no_bad_cell_keeps_a_private_opening_post_from_closing_its_thread() {
    let alerts = |opening: &[u8]| {
        let header = b"visibility,thread_id,post_id,type,original,parent_id,title,body\n";
        let posts = table([header, opening, b"\n,7,2,,,,,A reply\n"].concat(), &[]);
        assert!(!json!(posts.events).to_string().contains("SECRET"));
        replay(&posts.events, &["alerts.threshold=0"]).len()
    };
    assert_eq!(alerts(b"public,7,1,,maybe,,,Skipped"), 1);
    for opening in [
        &b"staff,7,1,,maybe,,,SECRET"[..],
        b"staff,7,1,,true,1.2E+17,,SECRET",
        b"staff,7,1,question,,,SECRET,SECRET",
        b"staff,7,1.2E+17,,true,,,SECRET",
        b"staff,7,1,,true,,,SECRET caf\xe9",
    ] {
        assert_eq!(alerts(opening), 0, "{}", String::from_utf8_lossy(opening));
    }
    let row = r#"{"thread_id":7,"post_id":7,"visibility":"staff","body":"\ud83d"}"#;
    assert_eq!(table(row, &["--format", "jsonl"]).column("visibility"), json!(["private"]));
}

#[test]
fn an_empty_visibility_in_json_hides_the_post_as_it_does_for_the_daemon() {
    let row = r#"{"thread_id":7,"post_id":8,"visibility":"","body":"SECRET"}"#;
    let posts = table(row, &["--format", "jsonl"]);
    assert_eq!(posts.column("visibility"), json!(["private"]));
    assert!(!json!(posts.events).to_string().contains("SECRET"));
}
