//! Tells exports apart by how they begin.

use anyhow::{Result, bail};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Posts.xml from a Stack Exchange dump
    #[value(alias = "stackexchange")]
    StackExchange,
    /// A Reddit dump of submissions or comments
    Reddit,
    /// A thread from Reddit's API
    RedditApi,
    /// A thread from Discourse's API
    Discourse,
    /// A table with a header row
    Csv,
    /// One JSON object on each line
    Jsonl,
}

impl Format {
    /// A file whose columns are `mapped` is a table, whatever its columns are called.
    pub(super) fn recognise(head: &str, mapped: bool) -> Result<Self> {
        // A quote inside a JSON string is escaped, so no post's text can pass for one of these.
        let has = |word: &str| !mapped && head.contains(&format!("\"{word}\""));
        let head = head.trim_start();
        Ok(match head.chars().next() {
            None => bail!("the file is empty"),
            Some('<') => Self::StackExchange,
            Some('{') if has("thread_id") => Self::Jsonl,
            Some('{') if has("post_stream") => Self::Discourse,
            Some('{') if has("topic_archetype") => {
                bail!("this is one post from Discourse's webhook; import its thread's JSON instead")
            }
            Some('{' | '[') if has("Listing") && has("children") => Self::RedditApi,
            Some('{') if has("subreddit") && has("created_utc") => Self::Reddit,
            Some('{') => Self::Jsonl,
            Some('[') if head[1..].trim_start().starts_with('{') => {
                bail!("this is a JSON array; put each post on its own line, as `jq -c '.[]'` does")
            }
            _ if head.starts_with("PK\x03\x04") => {
                bail!("this is a workbook or a zip file; save it as CSV UTF-8, or unpack it")
            }
            _ if head.lines().next().is_some_and(|line| line.contains('\0')) => {
                bail!("this is not text; unpack any archive other than gzip and zstd first")
            }
            _ => Self::Csv,
        })
    }
}
