use std::fs;

use safetensors::SafeTensors;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::{fail, file_of, from_lines, set, succeed, threadsift, to_lines};
use crate::{SAMPLES, samples};

/// The samples, where the main answer of each of the three topics has the most votes.
fn voted() -> NamedTempFile {
    let mut events = samples();
    for event in &mut events {
        let is_answer = ["1.3", "2.3", "3.2"].iter().any(|id| event["post_id"] == *id);
        event["votes"] = json!(if is_answer { 9 } else { 1 });
    }
    file_of(to_lines(&events))
}

fn eval(history: &NamedTempFile, options: &[&str]) -> Value {
    let report = succeed(threadsift().args(["eval", "--json"]).arg(history.path()).args(options));
    serde_json::from_str(&report).unwrap()
}

#[test]
fn eval_derives_labels_from_votes_and_measures_each_topic() {
    let report = eval(&voted(), &set(&["alerts.threshold=0", "alerts.thresholds.linux=1"]));
    let column = |key: &str| -> Value {
        report["topics"].as_array().unwrap().iter().map(|topic| topic[key].clone()).collect()
    };
    assert_eq!(column("topic"), json!(["baking", "linux", "travel"]));
    assert_eq!(column("replies"), json!([5, 5, 6]));
    assert_eq!(column("helpful_rate"), json!([0.2, 0.2, 1.0 / 6.0]));
    assert_eq!(column("alert_rate"), json!([1.0, 0.0, 1.0]));
    assert!(report["all"]["within_thread_auc"].as_f64().unwrap() > 0.7, "{report}");
    // A thread's first reply has nothing to copy.
    assert_eq!(report["swaps"]["copy"], json!({"swapped": 9, "still_alert": 9}));
    assert_eq!(report["swaps"]["unrelated"]["swapped"], 11);
}

#[test]
fn eval_prints_a_table_and_draws_a_plot() {
    let (history, plot) = (voted(), NamedTempFile::new().unwrap());
    let table =
        succeed(threadsift().arg("eval").arg(history.path()).arg("--plot").arg(plot.path()));
    let all = table.lines().find(|line| line.starts_with("all ")).unwrap();
    assert_eq!(all.split_whitespace().take(3).collect::<Vec<_>>(), ["all", "16", "18.8%"]);
    let svg = fs::read_to_string(plot.path()).unwrap();
    assert!(svg.starts_with("<svg") && svg.contains("Precision") && svg.contains("travel"));
}

#[test]
fn eval_chooses_threads_and_hides_fields() {
    let history = voted();
    let replies = |options: &[&str]| eval(&history, options)["all"]["replies"].as_u64().unwrap();
    assert_eq!(replies(&["--min-posts", "7"]), 6);
    assert_eq!(replies(&["--part", "0..90"]) + replies(&["--part", "90..100"]), 16);

    let mut bare = from_lines(&fs::read_to_string(history.path()).unwrap());
    bare.retain(|event| event["title"].is_null());
    for event in &mut bare {
        for field in ["author", "created_at", "parent_id"] {
            event[field].take();
        }
    }
    let hidden = eval(&history, &["--without", "author,time,parent,opening"]);
    assert_eq!(hidden["all"], eval(&file_of(to_lines(&bare)), &[])["all"]);
}

#[test]
fn a_history_that_cannot_serve_is_explained() {
    let message = fail(threadsift().args(["eval", SAMPLES]));
    assert!(message.contains("no reply has `votes` or `helpful`"), "{message}");
    let garbage = file_of("id,body\n");
    for command in ["eval", "calibrate", "dataset"] {
        let message = fail(threadsift().arg(command).arg(garbage.path()));
        assert!(message.contains("no usable event") && message.contains("line 1"), "{message}");
    }
    let message = fail(threadsift().args(["calibrate", SAMPLES, "--rate", "10"]));
    assert!(message.contains("such as 10% or 0.1"), "{message}");
}

#[test]
fn calibrate_needs_no_votes_and_prints_settings_that_give_the_rate() {
    let alerts_with = |options: &[&str]| {
        let settings = file_of(succeed(threadsift().args(["calibrate", SAMPLES]).args(options)));
        let replay = ["replay", SAMPLES, "--emit", "alerts", "--config"];
        from_lines(&succeed(threadsift().args(replay).arg(settings.path())))
    };
    assert_eq!(alerts_with(&["--rate", "25%"]).len(), 4);
    let by_topic = alerts_with(&["--rate", "0.4", "--min-replies", "5"]);
    for topic in ["travel", "linux", "baking"] {
        assert_eq!(by_topic.iter().filter(|alert| alert["topic"] == topic).count(), 2);
    }
}

#[test]
fn calibrate_and_eval_point_out_what_cannot_be_meant() {
    assert!(fail(threadsift().args(["calibrate", SAMPLES, "--rate", "1"])).contains("as 10%"));
    assert!(fail(threadsift().args(["eval", SAMPLES, "--plot", "a.png"])).contains(".svg"));
    let few = threadsift().args(["calibrate", SAMPLES]).output().unwrap();
    assert!(String::from_utf8(few.stderr).unwrap().contains("only 16 replies"));
}

fn dataset(events: &NamedTempFile, options: &[&str]) -> Vec<u8> {
    let output = NamedTempFile::new().unwrap();
    succeed(
        threadsift().arg("dataset").arg(events.path()).arg("-o").arg(output.path()).args(options),
    );
    fs::read(output.path()).unwrap()
}

fn integers(dataset: &[u8], name: &str) -> Vec<i32> {
    let tensor = SafeTensors::deserialize(dataset).unwrap().tensor(name).unwrap();
    tensor.data().as_chunks().0.iter().map(|&bytes| i32::from_le_bytes(bytes)).collect()
}

#[test]
fn dataset_has_a_row_for_each_reply_and_adds_swaps_when_asked() {
    let history = voted();
    let plain = dataset(&history, &[]);
    assert_eq!(integers(&plain, "swap"), [-1; 16]);
    assert_eq!(integers(&plain, "helpful").iter().sum::<i32>(), 3);
    let augmented = dataset(&history, &["--augment"]);
    assert!(integers(&augmented, "swap").iter().any(|&swap| swap >= 0));
    assert_eq!(augmented, dataset(&history, &["--augment"]));
}

#[test]
fn dataset_leaves_out_what_was_appended_later() {
    let reply = |body: &str| {
        dataset(&file_of(to_lines(&[json!({"post_id": 2, "thread_id": 1, "body": body})])), &[])
    };
    assert_eq!(reply("Take the bus.\n\nEdit: thanks for the votes!"), reply("Take the bus."));
}
