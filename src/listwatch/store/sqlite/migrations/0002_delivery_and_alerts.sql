-- Format 2. A read-only file of format 1 is not migrated, and shows each new column with its default and each new
-- table as empty (see schema.py). So whoever reads them must make sense of that.

-- `message` numbers the rows of `set_aside`. `latest_at` is the highest `at` that any change was given.
INSERT INTO counter VALUES ('message', 0), ('latest_at', (SELECT coalesce(max(at), 0) FROM version));

-- No change up to `last_change` is dated later than this. It is `finished`, unless the clock has been set back.
ALTER TABLE crawl ADD COLUMN horizon INTEGER;
UPDATE crawl SET horizon = seen.latest FROM (
    SELECT id, max(max(started, finished)) OVER (ORDER BY finish) AS latest FROM crawl WHERE finish IS NOT NULL
) seen WHERE seen.id = crawl.id;

-- Crawls in a row, of those that reached the page, in which it could not be read at all, or only in part.
ALTER TABLE page ADD COLUMN unread_streak INTEGER NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN partial_streak INTEGER NOT NULL DEFAULT 0;
CREATE INDEX page_streak ON page (source) WHERE unread_streak + partial_streak > 0;
UPDATE page SET
    unread_streak = CASE WHEN state = 3 THEN (SELECT failures FROM source WHERE id = page.source) ELSE 0 END,
    partial_streak = CASE WHEN state = 3 THEN 0 ELSE (SELECT failures FROM source WHERE id = page.source) END
WHERE problem IS NOT NULL;
-- JSON: the same count for each problem that is no page's. NULL: they have all lasted for `failures` crawls.
ALTER TABLE source ADD COLUMN streaks TEXT;
-- JSON: for each streak that is shorter than the source's own, the first few [url, reason] pairs that have it.
ALTER TABLE crawl ADD COLUMN later_problems TEXT NOT NULL DEFAULT '{}';

-- The source was last crawled from a source file, and not from a bare URL. Only the daemon sets `next_run`.
ALTER TABLE source ADD COLUMN has_file INTEGER NOT NULL DEFAULT 0;
UPDATE source SET has_file = 1 WHERE next_run IS NOT NULL;

ALTER TABLE target ADD COLUMN failures INTEGER NOT NULL DEFAULT 0;  -- attempts in a row that ended in an error
ALTER TABLE target ADD COLUMN error TEXT;                           -- the last one, even if it has passed
ALTER TABLE target ADD COLUMN error_at INTEGER;
ALTER TABLE target ADD COLUMN retry_at INTEGER;                     -- from Retry-After

-- Messages that a target refused while it took others. Each is kept whole, since the log may be pruned.
CREATE TABLE set_aside (
    id INTEGER PRIMARY KEY,
    target TEXT NOT NULL,
    at INTEGER NOT NULL,
    reason TEXT NOT NULL,
    message TEXT NOT NULL                 -- JSON
);

-- Changes that the alert rules have yet to see, queued by the transaction that logs them. See store/alerts/queue.py.
CREATE TABLE unjudged (
    first_change INTEGER PRIMARY KEY,
    last_change INTEGER NOT NULL,
    source INTEGER NOT NULL,
    subject TEXT NOT NULL                 -- the purl of a release or a project; empty for other files
);

CREATE TABLE alert (
    id INTEGER PRIMARY KEY,
    sequence INTEGER NOT NULL,            -- the order of delivery; taken anew when the alert gains a high reason
    at INTEGER NOT NULL,
    source INTEGER NOT NULL,
    crawl INTEGER NOT NULL,
    topic TEXT NOT NULL,                  -- see model/alert.py
    project TEXT,                         -- this and the next three are purls
    package TEXT,
    previous TEXT,
    pinned TEXT,
    level TEXT NOT NULL,
    reasons TEXT NOT NULL,                -- JSON: [rule, level, text, path, subject] for each
    acknowledged INTEGER,
    note TEXT
);
ALTER TABLE target ADD COLUMN last_alert INTEGER NOT NULL DEFAULT 0;
CREATE INDEX alert_sequence ON alert (sequence);
CREATE INDEX alert_project ON alert (project);
CREATE INDEX alert_open ON alert (level, source) WHERE acknowledged IS NULL;

-- `alerts_start` is the last change that was logged before the index had alerts.
INSERT INTO counter VALUES ('alert', 0), ('alert_sequence', 0);
INSERT INTO counter SELECT 'alerts_start', value FROM counter WHERE name = 'version';

-- The source's `from` file pinned this release when its last crawl began.
ALTER TABLE listing ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0;

-- What reviews have read of tarballs and wheels. Any row may be deleted. See store/artefact_cache.py.
CREATE TABLE artefact_cache (
    id TEXT PRIMARY KEY,
    at INTEGER NOT NULL,
    entries BLOB NOT NULL                 -- JSON, compressed with zlib
);
