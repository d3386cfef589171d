-- Format 3.

-- Alerts.

ALTER TABLE alert ADD COLUMN approved INTEGER;
ALTER TABLE alert ADD COLUMN ended INTEGER;
-- A withdrawal ended when its release was listed again (change type 0) or lost its yank, a mutation with the next.
UPDATE alert SET ended = (
    SELECT min(v.at) FROM listing g JOIN version v ON v.listing = g.id JOIN label l ON l.id = v.label
    WHERE g.project = alert.project AND g.package = alert.package AND g.source + 0 = alert.source
    AND l.kind = 'release' AND v.at > alert.at AND (v.flags & 3 = 0 OR v.before LIKE '%"yanked":true%')
) WHERE topic = 'withdrawn';
UPDATE alert SET ended = (
    SELECT min(later.at) FROM alert later
    WHERE later.project = alert.project AND later.package = alert.package AND later.topic = 'mutated'
    AND later.id > alert.id
) WHERE topic = 'mutated';
-- JSON: [time, text] for each. NULL: `note`, which format 2 wrote, is the only one.
ALTER TABLE alert ADD COLUMN notes TEXT;

-- The releases that each source's `from` file pins, whether or not the registry has them.
CREATE TABLE pin (
    source INTEGER NOT NULL,
    package TEXT NOT NULL,
    project TEXT NOT NULL,
    -- JSON: the subjects of the `withdrawn` findings that held when it was last looked at. NULL: an earlier format
    -- watched it until now, so that those which hold at the next look are no news.
    withdrawn TEXT,
    PRIMARY KEY (source, package)
);
CREATE INDEX pin_project ON pin (project);
INSERT INTO pin (source, package, project) SELECT DISTINCT source, package, project FROM listing WHERE pinned = 1;
-- No crawl has recorded the source's pins since the upgrade, so those that `pin` lacks are not new.
ALTER TABLE source ADD COLUMN pins_inherited INTEGER NOT NULL DEFAULT 0;
UPDATE source SET pins_inherited = 1;

-- Each source's `from` file as it was last read, against which its next change is judged.
CREATE TABLE lock_file (
    source INTEGER PRIMARY KEY,
    pins TEXT NOT NULL                    -- JSON; see alerts/watching/lock_changes.py
);

-- Every source that lists an alert's package. `alert.source` and `alert.pinned` repeat the most affected.
CREATE TABLE affected (
    alert INTEGER NOT NULL,
    source INTEGER NOT NULL,
    pinned TEXT,
    PRIMARY KEY (alert, source)
);
CREATE INDEX affected_source ON affected (source);
INSERT INTO affected SELECT id, source, pinned FROM alert;
INSERT INTO affected
SELECT a.id, g.source, coalesce(
    max(CASE WHEN g.pinned = 1 AND g.package = a.package THEN g.package END),
    max(CASE WHEN g.pinned = 1 THEN g.package END)
) FROM alert a JOIN listing g ON g.project = a.project AND g.source != a.source GROUP BY a.id, g.source;

-- Judgements that are yet to be made, or to be made again once all can be read. See store/alerts/pending.py.
CREATE TABLE pending (
    source INTEGER NOT NULL,
    key TEXT NOT NULL,                    -- a digest of `task`
    subject TEXT NOT NULL,                -- the purl of a release or a project
    task TEXT NOT NULL,                   -- JSON
    since INTEGER NOT NULL,
    problem TEXT NOT NULL,                -- why the last try did not finish it
    provisional TEXT NOT NULL,            -- JSON: the ids of the findings that the tries so far have raised, by release
    is_told INTEGER NOT NULL,             -- an `unreadable` alert stands for it
    PRIMARY KEY (source, key)
);
CREATE INDEX page_unread ON page (source) WHERE state > 1;

-- Quick crawls. A source's are numbered by `turn`. Only those that have something to tell get a row in `crawl`.
ALTER TABLE source ADD COLUMN turn INTEGER NOT NULL DEFAULT 0;
ALTER TABLE source ADD COLUMN quick_at INTEGER;                        -- when the latest began
ALTER TABLE source ADD COLUMN is_quick_running INTEGER NOT NULL DEFAULT 0;
ALTER TABLE source ADD COLUMN last_quick TEXT;                         -- JSON: the report of the last that finished
ALTER TABLE source ADD COLUMN last_quick_after INTEGER;                -- the counter `finish` at that time
ALTER TABLE source ADD COLUMN zone_shifts TEXT NOT NULL DEFAULT '[]';  -- JSON: see crawl/write/zone_shifts.py
ALTER TABLE crawl ADD COLUMN quick INTEGER NOT NULL DEFAULT 0;
ALTER TABLE crawl ADD COLUMN worked INTEGER NOT NULL DEFAULT 0;        -- how long it has run, less interruptions

-- The page that linked this one, and the fields of `Forecast` in model/frontier.py.
ALTER TABLE page ADD COLUMN parent INTEGER NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN due INTEGER NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN false_alarms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN is_candidate INTEGER NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN turn INTEGER NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN newest INTEGER NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN recent INTEGER NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN finds INTEGER NOT NULL DEFAULT 0;
DROP INDEX page_frontier;
CREATE INDEX page_frontier ON page (source, stage, due DESC, depth, id) WHERE state = 0;
CREATE INDEX page_due ON page (source, stage, due DESC, depth, id) WHERE due > 0;

-- What the site last sent for a page that used to be read and now fails. See store/failed_answers.py.
CREATE TABLE failed_answer (
    page INTEGER PRIMARY KEY,
    source INTEGER NOT NULL,
    at INTEGER NOT NULL,
    status INTEGER NOT NULL,
    content_type TEXT NOT NULL,
    body TEXT NOT NULL,                   -- decoded, and without the source's secrets
    is_cut INTEGER NOT NULL
);

-- Merging eight segments of the text index at a time, not four, rewrites each path less often.
INSERT INTO label_text (label_text, rank) VALUES ('automerge', 8);
