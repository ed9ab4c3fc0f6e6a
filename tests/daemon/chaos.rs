//! Random faults under load must leave readers with exactly what `replay` gives.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};
use std::{env, fs};

use fastrand::Rng;
use rdkafka::producer::Producer;
use serde_json::Value;

use crate::broker::Broker;
use crate::daemon::Daemon;
use crate::site::Site;
use crate::support::forum::Forum;
use crate::support::succeed;
use crate::{PATIENCE, eventually};

/// Small enough that threads keep leaving memory.
const SETTINGS: [&str; 1] = ["state.memory=256KiB"];
const BETWEEN_EVENTS: Duration = Duration::from_millis(10);
/// The site's session time-out is 3 s, and its transaction time-out 5 s.
const FREEZE_MILLIS: std::ops::Range<u64> = 3500..7000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    KillDuringRestore,
    Freeze,
    JoinOrLeave,
    Wipe,
    RestartBroker,
}

/// Dealt in a shuffled order, again and again, so that even a short run has every kind.
const DECK: [Fault; 10] = {
    use Fault::*;
    [
        Kill,
        Kill,
        Kill,
        KillDuringRestore,
        Freeze,
        Freeze,
        JoinOrLeave,
        JoinOrLeave,
        Wipe,
        RestartBroker,
    ]
};

struct Group<'a> {
    site: &'a Site,
    daemons: Vec<Daemon>,
    rng: Rng,
    killed_in_restore: usize,
}

impl Group<'_> {
    fn inflict(&mut self, fault: Fault) {
        let victim = self.rng.usize(..self.daemons.len());
        match fault {
            Fault::Kill => self.restart(victim, false),
            Fault::Wipe => self.restart(victim, true),
            Fault::KillDuringRestore => {
                self.restart(victim, true);
                let daemon = &self.daemons[victim];
                let started = Instant::now();
                while daemon.metric("restored_entries_total") < Some(1)
                    && started.elapsed() < PATIENCE
                {
                    sleep(Duration::from_millis(2));
                }
                self.killed_in_restore += usize::from(!daemon.log().contains("restored"));
                self.restart(victim, false);
            }
            Fault::Freeze => {
                self.daemons[victim].signal("STOP");
                sleep(Duration::from_millis(self.rng.u64(FREEZE_MILLIS)));
                self.daemons[victim].signal("CONT");
            }
            Fault::JoinOrLeave if self.daemons.len() == 2 => {
                self.daemons.push(self.site.spawn(2, &SETTINGS))
            }
            Fault::JoinOrLeave => drop(self.daemons.pop().map(|daemon| daemon.ready().stop())),
            Fault::RestartBroker => {
                succeed(&mut self.site.broker.script("halt"));
                succeed(&mut self.site.broker.script("resume"));
            }
        }
    }

    fn restart(&mut self, instance: usize, wipe: bool) {
        drop(self.daemons.remove(instance));
        if wipe && self.site.data_dir(instance).exists() {
            fs::remove_dir_all(self.site.data_dir(instance)).unwrap();
        }
        self.daemons.insert(instance, self.site.spawn(instance, &SETTINGS));
    }

    /// Half the time, lets the group recover, so that the next fault finds it in a transaction.
    fn pause(&mut self) {
        if self.rng.bool() {
            let ready = || self.daemons.iter().all(Daemon::is_ready);
            eventually(|| ready().then_some(()).ok_or("the group does not recover".to_owned()));
        }
        sleep(Duration::from_millis(self.rng.u64(50..800)));
        assert!(self.daemons.iter_mut().all(Daemon::is_running), "a daemon exited by itself");
    }
}

/// Ends the load when the faults do, also by a panic.
struct Raise<'a>(&'a AtomicBool);

impl Drop for Raise<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Half of the threads come from a producer whose partitions are not their homes.
fn produce_until(done: &AtomicBool, site: &Site, seed: u64) -> Vec<Value> {
    let producers = ["murmur2_random", "consistent_random"].map(|name| site.producer(name));
    let events = Forum::new(seed).take_while(|_| !done.load(Relaxed)).inspect(|event| {
        let thread = event["thread_id"].as_str().unwrap();
        let producer = &producers[thread[1..].parse::<usize>().unwrap() % 2];
        site.enqueue(producer, Some(thread), &event.to_string());
        sleep(BETWEEN_EVENTS);
    });
    let events = events.collect();
    producers.iter().for_each(|producer| producer.flush(PATIENCE).unwrap());
    events
}

#[test]
fn faults_change_nothing() {
    let number = |name, default| env::var(name).map_or(default, |value| value.parse().unwrap());
    let (seed, faults) = (number("CHAOS_SEED", 1), number("CHAOS_FAULTS", DECK.len() as u64));
    let site = Site::on(Broker::own());
    let daemons = vec![site.start(&SETTINGS), site.spawn(1, &SETTINGS)];
    let mut group = Group { site: &site, daemons, rng: Rng::with_seed(seed), killed_in_restore: 0 };
    let (done, mut inflicted) = (AtomicBool::new(false), BTreeMap::<_, u32>::new());

    let events = thread::scope(|scope| {
        let load = scope.spawn(|| produce_until(&done, &site, seed));
        let finish = Raise(&done);
        let mut deck = Vec::new();
        for number in 1..=faults {
            if deck.is_empty() {
                deck = DECK.to_vec();
                group.rng.shuffle(&mut deck);
            }
            let fault = deck.pop().unwrap();
            group.pause();
            println!("fault {number} of {faults}: {fault:?}");
            group.inflict(fault);
            *inflicted.entry(fault).or_default() += 1;
        }
        drop(finish);
        load.join().unwrap()
    });

    let outcome = site.await_replay_of(&events);
    let notices: usize = outcome.notices.values().map(Vec::len).sum();
    let aborted = site.read("alerts", "read_uncommitted").len() - notices;
    println!(
        "seed {seed}: {inflicted:?}; {} kills came before a restore ended",
        group.killed_in_restore
    );
    println!(
        "{} events gave {notices} alert records and {} summaries, all as in replay; {aborted} more were aborted",
        events.len(),
        outcome.summaries.len()
    );
}
