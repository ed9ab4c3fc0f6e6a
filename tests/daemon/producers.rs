//! Whatever partitions the producers choose, a thread has one home.

use futures_executor::block_on;
use rdkafka::admin::{AdminOptions, NewPartitions};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::{Value, json};

use crate::eventually;
use crate::site::{PARTITIONS, Site, post};
use crate::support::forum::Forum;

fn add_partitions(site: &Site, name: &str, count: usize) {
    let topic = site.topic(name);
    let request = [NewPartitions::new(&topic, count)];
    block_on(site.admin().create_partitions(&request, &AdminOptions::new()))
        .unwrap()
        .remove(0)
        .unwrap();
}

fn rewind(site: &Site, partitions: i32) {
    let operator: BaseConsumer = site.client().create().unwrap();
    let start = posts_partitions(site, partitions, Offset::Offset(0));
    eventually(|| operator.commit(&start, CommitMode::Sync).map_err(|error| error.to_string()));
}

fn posts_partitions(site: &Site, count: i32, offset: Offset) -> TopicPartitionList {
    let mut partitions = TopicPartitionList::new();
    partitions.add_partition_range(&site.topic("posts"), 0, count - 1);
    partitions.set_all_offsets(offset).unwrap();
    partitions
}

#[test]
fn two_instances_serve_a_librdkafka_producer() {
    let site = Site::new();
    let daemons = [site.start(&[]), site.spawn(1, &[]).ready()];
    let events: Vec<_> = Forum::new(3).take(1000).collect();
    site.send_keyed("consistent_random", "thread_id", &events);
    site.await_replay_of(&events);
    for daemon in daemons {
        assert!(daemon.metric("rerouted_events_total") > Some(0));
        assert!(daemon.metric("events_total") > Some(0));
    }
}

#[test]
fn a_delete_from_any_producer_reaches_a_post_from_any_other() {
    const PRODUCERS: [(&str, &str); 4] = [
        ("murmur2_random", "thread_id"),
        ("consistent_random", "thread_id"),
        ("murmur2_random", "post_id"),
        ("consistent_random", "no key"),
    ];
    let site = Site::new();
    let _daemons = [site.start(&[]), site.spawn(1, &[]).ready()];
    let ids =
        |poster, deleter| (0..4).map(move |number| (format!("t{poster}{deleter}"), number + 1));
    for (poster, (partitioner, key)) in PRODUCERS.into_iter().enumerate() {
        let posts = (0..4)
            .flat_map(|deleter| ids(poster, deleter))
            .map(|(thread, n)| post(&thread, n, "Hello."));
        site.send_keyed(partitioner, key, &posts.collect::<Vec<_>>());
    }
    site.await_records("alerts", 64);
    for (deleter, (partitioner, key)) in PRODUCERS.into_iter().enumerate() {
        let delete = |(thread, n)| json!({"type": "delete", "thread_id": thread, "post_id": format!("p{n}")});
        let deletes: Vec<Value> =
            (0..4).flat_map(|poster| ids(poster, deleter)).map(delete).collect();
        site.send_keyed(partitioner, key, &deletes);
    }
    let records = site.await_records("alerts", 128);
    assert_eq!(records.iter().filter(|record| record["type"] == "retraction").count(), 64);
}

#[test]
fn added_partitions_are_named_and_move_no_thread() {
    let site = Site::new();
    let events: Vec<_> = Forum::new(4).take(800).collect();
    let daemon = site.start(&["kafka.properties.topic.metadata.refresh.interval.ms=500"]);
    site.send(&events[..400]);
    daemon.await_metric("events_total", 400);
    add_partitions(&site, "posts", 7);
    daemon.await_log("has grown past 4");
    site.send(&events[400..]);
    site.await_replay_of(&events);
    daemon.stop();

    rewind(&site, 7);
    let daemon = site.start(&[]);
    eventually(|| {
        (daemon.metric("rerouted_events_total") > Some(0)).then_some(()).ok_or("none came".into())
    });
    site.send(&[post("last", 1, "The only new event.")]);
    site.await_replay_of(&[events, vec![post("last", 1, "The only new event.")]].concat());
    daemon.await_metric("events_total", 1);
    daemon.stop();

    add_partitions(&site, "changelog", 7);
    add_partitions(&site, "rerouted", 7);
    assert!(site.spawn(0, &[]).failure().contains("went from 4 to 7"));
}

#[test]
fn a_rewind_repeats_nothing() {
    let site = Site::new();
    let events: Vec<_> = Forum::new(5).take(600).collect();
    let daemon = site.start(&[]);
    site.send(&events[..500]);
    daemon.await_metric("events_total", 500);
    daemon.stop();

    rewind(&site, PARTITIONS);
    site.send(&events[500..]);
    let daemon = site.start(&[]);
    site.await_replay_of(&events);
    daemon.await_metric("events_total", 100);
}

#[test]
fn input_lost_to_retention_is_named() {
    let site = Site::new();
    site.start(&[]).stop();
    site.send(&[post("t", 1, "Lost."), post("t", 2, "Lost too.")]);
    let all = posts_partitions(&site, PARTITIONS, Offset::End);
    block_on(site.admin().delete_records(&all, &AdminOptions::new())).unwrap();
    site.send(&[post("t", 3, "Read.")]);

    let daemon = site.start(&[]);
    assert_eq!(site.await_records("alerts", 1)[0]["post_id"], "p3");
    assert_eq!(daemon.metric("lost_offsets_total"), Some(2));
    assert!(daemon.stop().contains("input was lost to retention: offsets 0 to 1"));
}
