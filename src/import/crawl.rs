//! Reads a Discourse forum's public threads through its API, and can carry on where it stopped.

use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use directories::ProjectDirs;
use indicatif::ProgressBar;
use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use super::discourse::{missing_posts, take_thread};
use super::{Import, Spool};
use crate::discourse::{Exclusion, Failure, Forum, Thread, suggest};
use crate::settings::Categories;

/// As many as Discourse's own client asks for at once.
const POSTS_PER_REQUEST: usize = 20;

const ATTEMPTS: u32 = 4;

/// What was read longer ago than this may no longer be public.
const CHECKPOINT_LIFETIME: Duration = Duration::from_hours(24);

pub struct Crawl {
    forum: Forum,
    checkpoint: PathBuf,
    /// The events go to a daemon, which may have closed some of the threads.
    reopens: bool,
}

impl Crawl {
    /// Another forum or another allow-list is another import, with a checkpoint of its own.
    pub fn new(forum: Forum, categories: &Categories, reopens: bool) -> Result<Self> {
        let directories = ProjectDirs::from("", "", "threadsift")
            .context("this user has no home directory; set XDG_CACHE_HOME")?;
        let cache = directories.cache_dir();
        fs::create_dir_all(cache)
            .with_context(|| format!("cannot create {}; set XDG_CACHE_HOME", cache.display()))?;
        let key = xxh3_64(format!("{} {categories:?} {reopens}", forum.site()).as_bytes());
        Ok(Self { forum, checkpoint: cache.join(format!("import-{key:016x}.sqlite")), reopens })
    }

    /// With the threads that an earlier run has read.
    pub fn spool(&self) -> Result<Spool> {
        let stopped_at = self.checkpoint.metadata().and_then(|file| file.modified());
        if stopped_at.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > CHECKPOINT_LIFETIME)) {
            fs::remove_file(&self.checkpoint)?;
        }
        Spool::open(&self.checkpoint).with_context(|| {
            format!("cannot use {}; is the same import running?", self.checkpoint.display())
        })
    }

    pub async fn read(&self, import: &mut Import<'_>, progress: &ProgressBar) -> Result<()> {
        let allowed = &import.options.categories;
        if allowed.is_empty() {
            bail!(suggest(&patiently(|| self.forum.categories()).await?));
        }
        let mut unread = Vec::new();
        for &category in allowed.keys() {
            unread.extend(self.list(category, import, progress).await?);
        }
        progress.set_position(0);
        progress.set_length(unread.len() as u64);
        for id in progress.wrap_iter(unread.into_iter()) {
            if import.spool.has_thread(id)? {
                continue;
            }
            let public_at = self.reopens.then(Timestamp::now);
            let thread = self.whole_thread(id).await;
            if let Some(thread) = self.or_skip(thread, format!("thread {id}"), import).await? {
                take_thread(&thread, allowed, public_at, import)?;
            }
            import.spool.finish_thread(id)?;
        }
        Ok(())
    }

    /// To be called once the events are out, so that the next import starts afresh.
    pub fn finish(self) -> Result<()> {
        Ok(fs::remove_file(self.checkpoint)?)
    }

    async fn list(
        &self,
        category: u64,
        import: &mut Import<'_>,
        progress: &ProgressBar,
    ) -> Result<Vec<u64>> {
        let mut ids = Vec::new();
        for number in 0.. {
            let page = patiently(|| self.forum.page(category, number)).await;
            let Some(page) = self.or_skip(page, format!("category {category}"), import).await?
            else {
                break;
            };
            // A category's list includes its subcategories, which must be allowed by themselves.
            for thread in &page.threads {
                match thread.admit(&import.options.categories) {
                    Ok(_) => ids.push(thread.id),
                    Err(why) => {
                        import.report.skip(why.into(), format_args!("thread {}", thread.id))
                    }
                }
            }
            progress.inc_length(page.threads.len() as u64);
            if page.is_last() {
                break;
            }
        }
        Ok(ids)
    }

    /// What the forum does not show, or answers oddly for, is reported and costs only itself. A
    /// failure of the whole forum stops the import.
    async fn or_skip<T>(
        &self,
        answer: Result<Option<T>, Failure>,
        place: impl Display,
        import: &mut Import<'_>,
    ) -> Result<Option<T>> {
        match answer {
            Ok(Some(found)) => return Ok(Some(found)),
            Ok(None) => import.report.skip(Exclusion::NotShown.into(), place),
            Err(failure) if failure.may_be_local() && self.forum.is_up().await => {
                tracing::warn!("skipped {place}: {failure}");
                import.report.skip("the forum gives no usable answer for it".into(), place);
            }
            Err(failure) => {
                return Err(failure)
                    .context(format!("stopped at {place}; the same command carries on from here"));
            }
        }
        Ok(None)
    }

    async fn whole_thread(&self, id: u64) -> Result<Option<Thread>, Failure> {
        let Some(mut thread) = patiently(|| self.forum.thread(id)).await? else { return Ok(None) };
        for ids in missing_posts(&thread).chunks(POSTS_PER_REQUEST) {
            let Some(posts) = patiently(|| self.forum.posts(id, ids)).await? else {
                return Ok(None);
            };
            thread.post_stream.posts.extend(posts);
        }
        Ok(Some(thread))
    }
}

/// Asks again while the forum is busy, which [`Forum`] waits out, and a few times if it is silent.
async fn patiently<T, Answer>(ask: impl Fn() -> Answer) -> Result<T, Failure>
where
    Answer: Future<Output = Result<T, Failure>>,
{
    let mut failures = 0;
    loop {
        match ask().await {
            Err(Failure::Busy) => tracing::warn!("{}", Failure::Busy),
            Err(Failure::Silent(_)) if failures + 1 < ATTEMPTS => {
                tokio::time::sleep(Duration::from_secs(1 << failures)).await;
                failures += 1;
            }
            answer => return answer,
        }
    }
}
