//! Looks again at what the page, the feeds and the API show, since flags often hide a post long
//! after its notifications have left.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::sleep;
use tracing::warn;

use super::Discourse;
use crate::notify::store::alerts::{self, Filter};
use crate::notify::store::summaries;
use crate::notify::{Notifier, PostRef, Standing, Topics};
use crate::record::Record;

const LATEST_ALERTS: u32 = 200;

/// A post takes two requests. Resting for eight leaves three quarters of the rate to the rest.
const REST_IN_REQUESTS: u32 = 8;

impl Discourse {
    /// A withdrawal goes through the log, and comes back to the notifier as a retraction.
    pub async fn patrol(self: Arc<Self>, notifier: Arc<Notifier>) {
        let check = self.public_check();
        let rest =
            Duration::from_mins(1) * REST_IN_REQUESTS / self.settings.requests_per_minute.get();
        loop {
            sleep(self.settings.recheck).await;
            let posts = on_show(&notifier).await.inspect_err(|error| warn!("{error:#}"));
            for post in posts.unwrap_or_default() {
                // A round that began afresh after each failure might never reach its end.
                while let Standing::TryLater(wait) =
                    check.check(std::slice::from_ref(&post), None).await
                {
                    sleep(wait.max(self.settings.recheck)).await;
                }
                sleep(rest).await;
            }
        }
    }
}

/// The posts of the latest alerts, and those that their threads' summaries quote.
async fn on_show(notifier: &Notifier) -> Result<Vec<PostRef>> {
    let latest =
        Filter { topics: Topics::all(), thread_id: None, before: None, limit: LATEST_ALERTS };
    let records = notifier.store.read(move |db| {
        let mut records = Vec::new();
        for alert in alerts::recent(db, &latest)?.into_iter().flat_map(|stored| stored.content) {
            records.extend(summaries::get(db, &alert.thread.thread_id)?.map(Record::Summary));
            records.push(Record::Alert(alert));
        }
        Ok(records)
    });
    Ok(PostRef::quoted_in(&records.await?))
}
