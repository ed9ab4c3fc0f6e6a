-- Times are Unix milliseconds. Only `alerts.record` and `summaries.record` hold forum text.

CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

CREATE TABLE subscribers (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    preferences TEXT NOT NULL,
    -- Goes into the signature of personal links; a new one revokes them.
    link_salt TEXT NOT NULL
) STRICT;

-- Ordered by target, so that the followers of one lie together.
CREATE TABLE follows (
    target TEXT NOT NULL,
    subscriber INTEGER NOT NULL REFERENCES subscribers ON DELETE CASCADE,
    position INTEGER NOT NULL,
    granted INTEGER NOT NULL,
    follow TEXT NOT NULL,
    PRIMARY KEY (target, subscriber, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX follows_by_subscriber ON follows (subscriber, position);

CREATE TABLE channels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    subscriber INTEGER NOT NULL REFERENCES subscribers ON DELETE CASCADE,
    kind TEXT NOT NULL,
    address TEXT NOT NULL,
    secret TEXT,
    trusted INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'active',
    problem TEXT,
    failing_since INTEGER,
    failures INTEGER NOT NULL DEFAULT 0,
    paused_until INTEGER NOT NULL DEFAULT 0,
    -- When the dispatcher should next look at this channel.
    wake_at INTEGER
) STRICT;
CREATE INDEX channels_by_subscriber ON channels (subscriber);
CREATE INDEX channels_to_wake ON channels (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX channels_in_trouble ON channels (failing_since) WHERE problem IS NOT NULL;

CREATE TABLE alerts (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    thread_id TEXT NOT NULL,
    post_id TEXT NOT NULL,
    -- In lower case.
    topic TEXT,
    created_at INTEGER,
    received_at INTEGER NOT NULL,
    changed_at INTEGER NOT NULL,
    -- The alert as it now reads, or else its retraction.
    retracted INTEGER NOT NULL DEFAULT 0,
    record TEXT NOT NULL
) STRICT;
CREATE INDEX alerts_by_post ON alerts (post_id);
CREATE INDEX alerts_by_thread ON alerts (thread_id);
CREATE INDEX alerts_by_topic ON alerts (topic) WHERE NOT retracted;
CREATE INDEX alerts_by_age ON alerts (received_at);

-- What happened to alerts, in order. Its ids are those of the event stream.
CREATE TABLE journal (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    alert INTEGER NOT NULL REFERENCES alerts ON DELETE CASCADE,
    kind TEXT NOT NULL,
    topic TEXT
) STRICT;
CREATE INDEX journal_by_alert ON journal (alert);

CREATE TABLE summaries (thread_id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- One record for one channel. Finished rows stay for a while, as the history.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel INTEGER NOT NULL REFERENCES channels ON DELETE CASCADE,
    kind TEXT NOT NULL,
    -- An alert's id, or a summary's thread id.
    subject TEXT NOT NULL,
    digest INTEGER NOT NULL,
    -- When it is meant to leave, and when it is next tried.
    due_at INTEGER NOT NULL,
    next_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    message_id TEXT,
    state TEXT NOT NULL DEFAULT 'waiting',
    note TEXT,
    finished_at INTEGER
) STRICT;
CREATE INDEX outbox_by_subject ON outbox (subject, channel);
CREATE INDEX outbox_by_channel ON outbox (channel, finished_at, next_at);
CREATE INDEX outbox_by_age ON outbox (finished_at, due_at);
