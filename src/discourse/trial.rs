//! What `check --online` finds out about the forum.

use anyhow::{Context, Result, ensure};

use super::Forum;
use crate::settings::{Categories, DiscourseSettings, Site};

pub(super) const NO_LIST: &str = "`discourse.categories` is empty, so no post passes";

pub async fn check(site: Site, settings: &DiscourseSettings) -> Result<String> {
    let forum = Forum::new(site, settings.requests_per_minute)?;
    let unusable = || format!("cannot use {} (`discourse.url`)", forum.site());
    let public = forum.categories().await.with_context(unusable)?;
    ensure!(!settings.categories.is_empty(), suggest(&public));
    for (&id, topic) in &settings.categories {
        // A large forum leaves most categories out of its first answer.
        ensure!(
            public.contains_key(&id) || forum.page(id, 0).await.with_context(unusable)?.is_some(),
            "visitors cannot see category {id} ({topic}), so none of its posts passes; remove it \
             from `discourse.categories`, or open it to everyone"
        );
    }
    let state = |on: bool| if on { "on" } else { "off" };
    Ok(format!(
        "ok, every listed category is public; the webhook is {}, and sign-in {}",
        state(settings.webhook_secret.is_some()),
        state(settings.connect_secret.is_some())
    ))
}

/// What to tell an operator who has allowed no category, given the forum's `public` ones.
pub fn suggest(public: &Categories) -> String {
    let lines: String = public.iter().map(|(id, slug)| format!("\n{id} = {slug:?}")).collect();
    format!("{NO_LIST}. Put those that you want under [discourse.categories]:{lines}")
}
