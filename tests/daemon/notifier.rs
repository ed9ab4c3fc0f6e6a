//! The notifier as a consumer of its own, apart from the scorers.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::site::{Site, post};
use crate::support::receiver::Receiver;
use crate::support::standalone::Api;

const TOKEN: &str = "one-token-for-every-process";
const THREADS: usize = 12;

#[test]
fn each_notifier_gets_every_alert_of_every_scorer_and_resumes_where_it_was() {
    let (site, token) = (Site::new(), format!("http.admin_token={TOKEN}"));
    let start = |instance, role| site.spawn(instance, &[role, &token, "delivery.hold=0s"]).ready();
    let notifiers = [2, 3].map(|instance| start(instance, "role=notifier"));
    let scorers = [0, 1].map(|instance| start(instance, "role=scorer"));
    let hooks = notifiers.each_ref().map(|notifier| {
        let hook = Receiver::accepting();
        Api::of(notifier, TOKEN).subscribe("reader", &hook.channel());
        hook
    });
    let scorer = Api::of(&scorers[0], TOKEN);
    let send = |api: &Api, number| {
        let reply = |thread| post(&format!("t{thread}"), number, "Take the night bus.");
        api.send(&Vec::from_iter((0..THREADS).map(reply)));
    };
    let distinct = |records: Vec<Value>| {
        (records.len(), BTreeSet::from_iter(records.iter().map(|r| r["id"].to_string())).len())
    };
    send(&Api::of(&notifiers[0], TOKEN), 1);
    for hook in &hooks {
        assert_eq!(distinct(hook.await_accepted(THREADS)), (THREADS, THREADS));
    }
    assert_eq!(scorer.status_of("/v1/alerts"), 404);

    let [first, _second] = notifiers;
    first.stop();
    send(&scorer, 2);
    hooks[1].await_accepted(2 * THREADS);
    let _first = start(2, "role=notifier");
    assert_eq!(distinct(hooks[0].await_accepted(2 * THREADS)), (2 * THREADS, 2 * THREADS));
    for scorer in &scorers {
        assert_eq!(scorer.metric("rerouted_events_total"), Some(0), "the events had the right key");
    }
}
