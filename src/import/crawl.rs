//! Reads a Discourse forum's public threads through its API, and can carry on where it stopped.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use directories::ProjectDirs;
use indicatif::ProgressBar;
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
}

impl Crawl {
    /// Another forum or another allow-list is another import, with a checkpoint of its own.
    pub fn new(forum: Forum, categories: &Categories) -> Result<Self> {
        let directories = ProjectDirs::from("", "", "threadsift")
            .context("this user has no home directory; set XDG_CACHE_HOME")?;
        let cache = directories.cache_dir();
        fs::create_dir_all(cache)
            .with_context(|| format!("cannot create {}; set XDG_CACHE_HOME", cache.display()))?;
        let key = xxh3_64(format!("{} {categories:?}", forum.site()).as_bytes());
        Ok(Self { forum, checkpoint: cache.join(format!("import-{key:016x}.sqlite")) })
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
            let thread = self.whole_thread(id).await;
            match thread.context("stopped; the same command carries on from here")? {
                Some(thread) => take_thread(&thread, allowed, import)?,
                None => import.report.skip(Exclusion::NotShown.into(), format_args!("thread {id}")),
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
            let Some(page) = patiently(|| self.forum.page(category, number)).await? else {
                import.report.skip(Exclusion::NotShown.into(), format_args!("category {category}"));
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
