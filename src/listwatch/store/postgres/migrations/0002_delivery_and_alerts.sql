-- Format 2. The SQLite migration of the same name explains the tables and columns.

INSERT INTO counter VALUES ('message', 0), ('latest_at', (SELECT coalesce(max(at), 0) FROM version));

ALTER TABLE crawl ADD COLUMN horizon bigint;
UPDATE crawl SET horizon = seen.latest FROM (
    SELECT id, max(greatest(started, finished)) OVER (ORDER BY finish) AS latest FROM crawl WHERE finish IS NOT NULL
) seen WHERE seen.id = crawl.id;

ALTER TABLE page ADD COLUMN unread_streak bigint NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN partial_streak bigint NOT NULL DEFAULT 0;
CREATE INDEX page_streak ON page (source) WHERE unread_streak + partial_streak > 0;
UPDATE page SET
    unread_streak = CASE WHEN state = 3 THEN (SELECT failures FROM source WHERE id = page.source) ELSE 0 END,
    partial_streak = CASE WHEN state = 3 THEN 0 ELSE (SELECT failures FROM source WHERE id = page.source) END
WHERE problem IS NOT NULL;
ALTER TABLE source ADD COLUMN streaks text COLLATE "C";
ALTER TABLE crawl ADD COLUMN later_problems text COLLATE "C" NOT NULL DEFAULT '{}';

ALTER TABLE source ADD COLUMN has_file bigint NOT NULL DEFAULT 0;
UPDATE source SET has_file = 1 WHERE next_run IS NOT NULL;

ALTER TABLE target ADD COLUMN failures bigint NOT NULL DEFAULT 0;
ALTER TABLE target ADD COLUMN error text COLLATE "C";
ALTER TABLE target ADD COLUMN error_at bigint;
ALTER TABLE target ADD COLUMN retry_at bigint;

CREATE TABLE set_aside (
    id bigint PRIMARY KEY,
    target text COLLATE "C" NOT NULL,
    at bigint NOT NULL,
    reason text COLLATE "C" NOT NULL,
    message text COLLATE "C" NOT NULL
);

-- As in format 1, but a claim that lies over a minute ahead is void: the server's clock has been set back.
CREATE OR REPLACE FUNCTION claim_start(
    wanted text, spacing float8, margin float8, missed float8, OUT claim float8, OUT wait float8, OUT pause float8
) LANGUAGE plpgsql AS $$
DECLARE
    b host_budget;
    now float8;
BEGIN
    -- A crash can lose the last instant's claims, which is better than a flush to disk for every request.
    PERFORM set_config('synchronous_commit', 'off', true);
    INSERT INTO host_budget (host) VALUES (wanted) ON CONFLICT DO NOTHING;
    SELECT * INTO b FROM host_budget WHERE host = wanted FOR UPDATE;
    now := extract(epoch FROM clock_timestamp());
    pause := b.paused_until - now;
    wait := greatest(pause, CASE
        WHEN b.last_start = missed OR b.last_start > now + 60 THEN 0
        ELSE b.last_start + greatest(spacing, b.last_interval) - now
    END);
    IF wait <= 0 THEN
        claim := now + margin;
        UPDATE host_budget SET last_start = claim, last_interval = spacing WHERE host = wanted;
    END IF;
END $$;

CREATE TABLE unjudged (
    first_change bigint PRIMARY KEY,
    last_change bigint NOT NULL,
    source bigint NOT NULL,
    subject text COLLATE "C" NOT NULL
);

CREATE TABLE alert (
    id bigint PRIMARY KEY,
    sequence bigint NOT NULL,
    at bigint NOT NULL,
    source bigint NOT NULL,
    crawl bigint NOT NULL,
    topic text COLLATE "C" NOT NULL,
    project text COLLATE "C",
    package text COLLATE "C",
    previous text COLLATE "C",
    pinned text COLLATE "C",
    level text COLLATE "C" NOT NULL,
    reasons text COLLATE "C" NOT NULL,
    acknowledged bigint,
    note text COLLATE "C"
);
ALTER TABLE target ADD COLUMN last_alert bigint NOT NULL DEFAULT 0;
CREATE INDEX alert_sequence ON alert (sequence);
CREATE INDEX alert_project ON alert (project);
CREATE INDEX alert_open ON alert (level, source) WHERE acknowledged IS NULL;

INSERT INTO counter VALUES ('alert', 0), ('alert_sequence', 0);
INSERT INTO counter SELECT 'alerts_start', value FROM counter WHERE name = 'version';

-- The source's `from` file pinned this release when its last crawl began.
ALTER TABLE listing ADD COLUMN pinned integer NOT NULL DEFAULT 0;

CREATE TABLE artefact_cache (
    id text COLLATE "C" PRIMARY KEY,
    at bigint NOT NULL,
    entries bytea NOT NULL
);
