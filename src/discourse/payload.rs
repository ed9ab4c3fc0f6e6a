//! Discourse's posts and threads, and which of them are public.
//!
//! Its webhook and its API send the same shapes, so both get the same ids and the same rules. A
//! field that the rules need and that is missing counts against the post.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::event::{Draft, Kind};
use crate::settings::{Categories, Site};

const ORDINARY_POST: u8 = 1;
const LIKE: u32 = 2;

/// Why something does not pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Exclusion {
    #[error("a private message, or otherwise not a regular thread")]
    Message,
    #[error("a whisper, or a moderator's action")]
    NotOrdinary,
    #[error("a hidden post")]
    Hidden,
    #[error("deleted")]
    Deleted,
    #[error("an unlisted thread")]
    Unlisted,
    #[error("in a category that `discourse.categories` does not list")]
    Category,
    #[error("not shown to visitors")]
    NotShown,
}

#[derive(Debug, Deserialize)]
pub struct Post {
    pub id: u64,
    #[serde(rename = "topic_id")]
    pub thread_id: u64,
    #[serde(rename = "post_number")]
    pub number: u32,
    #[serde(rename = "reply_to_post_number")]
    pub parent_number: Option<u32>,
    pub updated_at: Option<Timestamp>,
    created_at: Option<Timestamp>,
    post_type: Option<u8>,
    hidden: Option<bool>,
    user_deleted: Option<bool>,
    deleted_at: Option<IgnoredAny>,
    username: Option<String>,
    cooked: Option<String>,
    topic_slug: Option<String>,
    // Only in the webhook.
    pub topic_title: Option<String>,
    topic_archetype: Option<String>,
    category_id: Option<u64>,
    // Only in the API.
    actions_summary: Option<Vec<Reaction>>,
    accepted_answer: Option<bool>,
}

#[derive(Debug, Deserialize)]
struct Reaction {
    id: u32,
    count: Option<i64>,
}

#[derive(Debug, Deserialize)]
pub struct Thread {
    pub id: u64,
    category_id: Option<u64>,
    title: Option<String>,
    archetype: Option<String>,
    visible: Option<bool>,
    deleted_at: Option<IgnoredAny>,
    tags: Option<Vec<Tag>>,
    #[serde(default)]
    pub post_stream: PostStream,
}

#[derive(Debug, Default, Deserialize)]
pub struct PostStream {
    pub posts: Vec<Post>,
    /// The ids of all the thread's posts, of which `posts` holds one page.
    #[serde(default)]
    pub stream: Vec<u64>,
}

/// Newer versions send objects.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Tag {
    Name(String),
    Object { name: String },
}

impl Post {
    /// Whether the post is public, provided that its thread is.
    pub fn admit(&self) -> Result<(), Exclusion> {
        require(self.deleted_at.is_none() && self.user_deleted != Some(true), Exclusion::Deleted)?;
        require(self.post_type == Some(ORDINARY_POST), Exclusion::NotOrdinary)?;
        require(self.hidden == Some(false), Exclusion::Hidden)
    }

    /// Its topic, if what a webhook's post says of its thread lets that pass.
    pub fn admit_thread<'a>(&self, allowed: &'a Categories) -> Result<&'a str, Exclusion> {
        topic(self.topic_archetype.as_deref(), self.category_id, allowed)
    }

    pub fn opens_thread(&self) -> bool {
        self.number == 1
    }

    /// Its event, without what belongs to its thread. With no `site`, the address is a path.
    pub fn draft(&self, kind: Kind, parent_id: Option<u64>, site: Option<&Site>) -> Draft {
        let site = site.map(Site::to_string).unwrap_or_default();
        let slug = self.topic_slug.as_deref().unwrap_or("-");
        let likes = |reactions: &Vec<Reaction>| {
            reactions
                .iter()
                .filter(|reaction| reaction.id == LIKE)
                .flat_map(|like| like.count)
                .sum()
        };
        Draft {
            parent_id: parent_id.map(|id| id.to_string()),
            original: Some(self.opens_thread()),
            author: self.username.clone(),
            created_at: self.created_at,
            url: Some(format!("{site}/t/{slug}/{}/{}", self.thread_id, self.number)),
            votes: self.actions_summary.as_ref().map(likes),
            accepted: self.accepted_answer.filter(|_| !self.opens_thread()),
            format: Some("html".into()),
            body: self.cooked.clone(),
            ..Draft::about_post(kind, self.thread_id, self.id)
        }
    }
}

impl Thread {
    /// Its topic, if it passes.
    pub fn admit<'a>(&self, allowed: &'a Categories) -> Result<&'a str, Exclusion> {
        require(self.deleted_at.is_none(), Exclusion::Deleted)?;
        let topic = topic(self.archetype.as_deref(), self.category_id, allowed)?;
        require(self.visible == Some(true), Exclusion::Unlisted).map(|()| topic)
    }

    /// A hidden opening post keeps its thread closed.
    pub fn opening_is_hidden(&self) -> bool {
        let mut posts = self.post_stream.posts.iter();
        posts.any(|post| post.opens_thread() && post.admit() == Err(Exclusion::Hidden))
    }

    /// `listed`, or without a list this thread's own category, under its id.
    pub fn listed_or_own<'a>(&self, listed: &'a Categories) -> Cow<'a, Categories> {
        if listed.is_empty() {
            Cow::Owned(self.category_id.iter().map(|&id| (id, id.to_string())).collect())
        } else {
            Cow::Borrowed(listed)
        }
    }

    /// `draft`, with this thread's title and tags.
    pub fn describe(&self, topic: &str, draft: Draft) -> Draft {
        let name = |(Tag::Name(name) | Tag::Object { name }): &Tag| name.clone();
        Draft {
            title: self.title.clone(),
            topic: Some(topic.to_owned()),
            tags: self.tags.as_ref().map(|tags| tags.iter().map(name).collect()),
            ..draft
        }
    }
}

impl Exclusion {
    /// Withdraws a thread.
    pub(super) fn close(self, thread: impl ToString) -> Draft {
        match self {
            Self::Deleted => Draft::about_thread(Kind::DeleteThread, thread),
            _ => Draft::about_thread(Kind::Thread, thread).private(),
        }
    }

    /// A deleted post waits for its recovery; any other returns with an edit that shows it again.
    pub(super) fn withdraw(self, thread: impl ToString, post: impl ToString, opens: bool) -> Draft {
        // An opening post in the staff's colour must not take its public thread with it.
        if self == Self::Deleted || (self == Self::NotOrdinary && opens) {
            Draft::about_post(Kind::Delete, thread, post)
        } else {
            Draft { original: Some(opens), ..Draft::about_post(Kind::Edit, thread, post).private() }
        }
    }
}

fn topic<'a>(
    archetype: Option<&str>,
    category: Option<u64>,
    allowed: &'a Categories,
) -> Result<&'a str, Exclusion> {
    require(archetype == Some("regular"), Exclusion::Message)?;
    category.and_then(|id| allowed.get(&id)).map(String::as_str).ok_or(Exclusion::Category)
}

fn require(holds: bool, otherwise: Exclusion) -> Result<(), Exclusion> {
    holds.then_some(()).ok_or(otherwise)
}
