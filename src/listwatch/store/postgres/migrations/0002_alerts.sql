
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
CREATE INDEX alert_sequence ON alert (sequence);
CREATE INDEX alert_project ON alert (project);
CREATE INDEX alert_open ON alert (level, source) WHERE acknowledged IS NULL;

INSERT INTO counter VALUES ('alert', 0), ('alert_sequence', 0);
INSERT INTO counter SELECT 'alerts_start', value FROM counter WHERE name = 'version';
