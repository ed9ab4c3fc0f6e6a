//! Subscribers and their follows.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::{Connection, Row};

use super::channels;
use super::columns::{Json, Queries};
use crate::notify::matching::Follower;
use crate::notify::{Editor, Follow, Policy, Preferences, Subscriber, Target, random_secret};
use crate::record::ThreadInfo;

/// What a personal link is checked against, and what it opens.
pub struct Account {
    pub key: i64,
    pub id: String,
    pub link_salt: String,
    pub preferences: Preferences,
}

pub fn account(db: &Connection, id: &str) -> Result<Option<Account>> {
    Ok(db.all("SELECT * FROM subscribers WHERE id = ?1", [id], read_account)?.pop())
}

/// Registers the subscriber if need be.
pub fn enrol(db: &Connection, id: &str, policy: &Policy) -> Result<Account> {
    if account(db, id)?.is_none() {
        edit(db, id, Editor::Operator, policy, |_| {})?;
    }
    Ok(account(db, id)?.expect("it was just stored"))
}

pub(in crate::notify) fn owner(db: &Connection, channel: i64) -> Result<Option<Account>> {
    let query =
        "SELECT * FROM subscribers WHERE key = (SELECT subscriber FROM channels WHERE id = ?1)";
    Ok(db.all(query, [channel], read_account)?.pop())
}

pub fn get(db: &Connection, id: &str) -> Result<Option<Subscriber>> {
    let Some(Account { key, id, preferences, .. }) = account(db, id)? else { return Ok(None) };
    let query = "SELECT * FROM follows WHERE subscriber = ?1 ORDER BY position";
    let follows = db.all(query, [key], read_follow)?;
    Ok(Some(Subscriber { id, channels: channels::of(db, key)?, follows, preferences }))
}

/// Up to `limit` ids that sort after `after`.
pub fn list(db: &Connection, after: &str, limit: u32) -> Result<Vec<String>> {
    let query = "SELECT id FROM subscribers WHERE id > ?1 ORDER BY id LIMIT ?2";
    db.all(query, (after, limit), |row| row.get(0))
}

/// Changes a subscriber, or a new one. An error that is a `Refusal` is the editor's mistake.
pub fn edit(
    db: &Connection,
    id: &str,
    editor: Editor,
    policy: &Policy,
    change: impl FnOnce(&mut Subscriber),
) -> Result<Subscriber> {
    let old = get(db, id)?.unwrap_or_else(|| Subscriber::new(id));
    let mut new = old.clone();
    change(&mut new);
    new.succeed(&old, editor, policy)?;

    let upsert = "INSERT INTO subscribers (id, preferences, link_salt) VALUES (?1, ?2, ?3)
                  ON CONFLICT DO UPDATE SET preferences = ?2 RETURNING key";
    let key = db.value(upsert, (id, Json(&new.preferences), random_secret()))?;
    let key: i64 = key.expect("an upsert returns its row");
    if new.follows != old.follows {
        db.run("DELETE FROM follows WHERE subscriber = ?1", [key])?;
        for (position, follow) in (0..).zip(&new.follows) {
            let row = (follow.target.key(), key, position, follow.granted, Json(follow));
            db.run("INSERT INTO follows VALUES (?1, ?2, ?3, ?4, ?5)", row)?;
        }
    }
    channels::replace(db, key, &old.channels, &mut new.channels)?;
    Ok(new)
}

/// Takes their follows, channels and deliveries along. Says whether there was such a subscriber.
pub fn delete(db: &Connection, id: &str) -> Result<bool> {
    Ok(db.run("DELETE FROM subscribers WHERE id = ?1", [id])? > 0)
}

/// Voids their links, sessions and feed addresses. Says whether there was such a subscriber.
pub fn revoke_links(db: &Connection, id: &str) -> Result<bool> {
    Ok(db.run("UPDATE subscribers SET link_salt = ?2 WHERE id = ?1", (id, random_secret()))? > 0)
}

/// Everyone who follows, mutes or opened a thread. The cost depends on their number alone.
pub(in crate::notify) fn followers(db: &Connection, thread: &ThreadInfo) -> Result<Vec<Follower>> {
    let mut found = BTreeMap::new();
    for target in Target::covering(thread) {
        let query = "SELECT * FROM follows JOIN subscribers ON key = subscriber WHERE target = ?1";
        let rows = db.all(query, [target.key()], |row| Ok((read_account(row)?, read_follow(row)?)));
        for (account, follow) in rows? {
            found.entry(account.key).or_insert_with(|| unfollowing(account)).follows.push(follow);
        }
    }
    if let Some(author) = &thread.thread_author
        && let Some(opener) = account(db, author)?
    {
        found.entry(opener.key).or_insert_with(|| unfollowing(opener));
    }
    Ok(found.into_values().collect())
}

/// One subscriber, as [`followers`] would give them.
pub(in crate::notify) fn follower(
    db: &Connection,
    account: &Account,
    thread: &ThreadInfo,
) -> Result<Follower> {
    let mut follows = Vec::new();
    for target in Target::covering(thread) {
        let query = "SELECT * FROM follows WHERE target = ?1 AND subscriber = ?2";
        follows.extend(db.all(query, (target.key(), account.key), read_follow)?);
    }
    let Account { key, id, preferences, .. } = account;
    Ok(Follower { key: *key, id: id.clone(), preferences: preferences.clone(), follows })
}

fn unfollowing(Account { key, id, preferences, .. }: Account) -> Follower {
    Follower { key, id, preferences, follows: Vec::new() }
}

fn read_account(row: &Row<'_>) -> rusqlite::Result<Account> {
    let Json(preferences) = row.get("preferences")?;
    let link_salt = row.get("link_salt")?;
    Ok(Account { key: row.get("key")?, id: row.get("id")?, link_salt, preferences })
}

fn read_follow(row: &Row<'_>) -> rusqlite::Result<Follow> {
    let Json(follow) = row.get("follow")?;
    Ok(Follow { granted: row.get("granted")?, ..follow })
}
