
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
CREATE INDEX alert_sequence ON alert (sequence);
CREATE INDEX alert_project ON alert (project);
CREATE INDEX alert_open ON alert (level, source) WHERE acknowledged IS NULL;

-- `alerts_start` is the last change that was logged before the index had alerts.
INSERT INTO counter VALUES ('alert', 0), ('alert_sequence', 0);
INSERT INTO counter SELECT 'alerts_start', value FROM counter WHERE name = 'version';
