//! The figures that a head is given, as `dataset` writes them.

use safetensors::SafeTensors;
use serde_json::{Value, json};

use crate::support::{file_of, succeed, threadsift};

/// Each post is its id, its parent, its author and its minute. Post 0 opens the thread.
fn last_reply(posts: &[(u32, u32, &str, u32)]) -> impl Fn(&str) -> f32 + use<> {
    let lines = posts.iter().map(|&(id, parent, author, minute)| {
        let mut post = json!({
            "thread_id": 0, "post_id": id, "author": author, "body": "three plain words",
            "created_at": 1_700_000_000 + 60 * minute, "parent_id": (id > 0).then_some(parent),
        });
        post["title"] = json!((id == 0).then_some("Which BUS?"));
        format!("{post}\n")
    });
    let (events, output) = (file_of(lines.collect::<String>()), file_of(""));
    succeed(threadsift().arg("dataset").arg(events.path()).arg("--output").arg(output.path()));
    let bytes = std::fs::read(output.path()).unwrap();
    let metadata = SafeTensors::read_metadata(&bytes).unwrap().1.metadata().clone().unwrap();
    let names = serde_json::from_str::<Value>(&metadata["threadsift"]).unwrap()["features"].take();
    let rows =
        SafeTensors::deserialize(&bytes).unwrap().tensor("features").unwrap().data().to_vec();
    move |name| {
        let from_end = names.as_array().unwrap().iter().rev().position(|known| known == name);
        f32::from_le_bytes(*rows.as_chunks().0.iter().rev().nth(from_end.unwrap()).unwrap())
    }
}

#[test]
fn a_reply_knows_its_branch_its_author_and_the_title() {
    let feature = last_reply(&[
        (0, 0, "opener", 0),
        (1, 0, "first", 5),
        (2, 0, "second", 10),
        (3, 2, "opener", 30),
        (4, 1, "third", 35),
        (5, 3, "second", 60),
    ]);
    for (name, count) in [
        ("branch_position", 2.0),
        ("branch_delay", 10.0),
        ("ancestors_by_author", 1.0),
        ("since_author", 50.0),
        ("author_distance", 3.0),
        ("since_opener", 30.0),
        ("seconds_since_parent", 1800.0),
        ("top_level", 2.0),
        ("mean_words", 3.0),
        ("title_words", 2.0),
    ] {
        assert_eq!(feature(name).exp_m1().round(), count, "{name}");
    }
    let plain =
        ["grandparent_by_author", "grandparent_by_opener", "title_asks", "title_capital_share"];
    assert_eq!(plain.map(feature), [1.0, 0.0, 1.0, 0.5]);
}

#[test]
fn replies_that_are_each_others_parents_still_have_a_branch() {
    let feature = last_reply(&[(0, 0, "a", 0), (1, 2, "b", 1), (2, 1, "c", 2), (3, 2, "d", 3)]);
    assert!([1.0, 2.0].contains(&feature("branch_position").exp_m1().round()));
}
