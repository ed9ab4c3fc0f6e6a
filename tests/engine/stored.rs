//! State that outlives memory, and the settings it was made with.

use serde_json::{Value, json};

use crate::rig::Rig;
use crate::support::Outcome;
use crate::support::forum::{Forum, THRESHOLDS};

fn reply(number: usize) -> Value {
    let body = format!("Tighten bolt {number} before the winter. Then check the chain for wear.");
    json!({"thread_id": "t", "post_id": number, "author": number % 7, "body": body})
}

#[test]
fn cold_threads_leave_memory_and_come_back_whole() {
    let events: Vec<_> = Forum::new(1).take(1000).collect();
    let run = |memory: &str| {
        let mut rig = Rig::new(&[THRESHOLDS[0], THRESHOLDS[1], memory]);
        let mut records: Vec<_> = events.chunks(10).flat_map(|batch| rig.process(batch)).collect();
        records.extend(rig.wait(60));
        (Outcome::of(records), rig.engine.usage().1)
    };
    let ((roomy, all_bytes), (tight, bytes)) =
        (run("state.memory=1GiB"), run("state.memory=32KiB"));
    assert!(bytes <= 32 << 10 && all_bytes > 128 << 10, "{bytes} and {all_bytes}");
    assert_eq!(tight.difference(&roomy), None);
}

#[test]
fn a_reply_writes_a_few_entries_however_long_its_thread() {
    let mut rig = Rig::new(&[]);
    rig.process(&(0..2000).map(reply).collect::<Vec<_>>());
    rig.changelog.clear();
    rig.process(&[reply(2000)]);
    let bytes: usize = rig.changelog.iter().map(|entry| entry.value.len()).sum();
    assert!(rig.changelog.len() <= 4 && bytes < 1000, "{:?}", rig.changelog);
}

#[test]
fn another_k_keeps_the_thread_its_summary_and_what_has_alerted() {
    let events: Vec<_> = (0..40).map(reply).collect();
    let mut before = Rig::new(&["alerts.threshold=0", "window.k=11"]);
    before.process(&events);
    let published = before.wait(60).remove(0);

    let mut after = Rig::new(&["alerts.threshold=0", "window.k=3"]);
    let expected = after.process(&[&events[..], &[reply(40)]].concat()).split_off(80);
    after.reset();
    after.store = before.store;
    assert_eq!([after.process(&events), after.wait(60)].concat(), [Value::Null; 0]);
    assert_eq!(Outcome::of(after.process(&[reply(40)])).difference(&Outcome::of(expected)), None);
    let summary = after.wait(60).remove(0);
    assert_eq!([&published["version"], &summary["version"], &summary["posts"]], [1, 2, 41]);
}
