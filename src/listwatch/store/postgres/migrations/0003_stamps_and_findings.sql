-- Format 3. The SQLite migration of the same name explains each table and column.

-- Alerts.

ALTER TABLE alert ADD COLUMN approved bigint;
ALTER TABLE alert ADD COLUMN ended bigint;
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
ALTER TABLE alert ADD COLUMN notes text COLLATE "C";

CREATE TABLE pin (
    source bigint NOT NULL,
    package text COLLATE "C" NOT NULL,
    project text COLLATE "C" NOT NULL,
    withdrawn text COLLATE "C",
    PRIMARY KEY (source, package)
);
CREATE INDEX pin_project ON pin (project);
INSERT INTO pin (source, package, project) SELECT DISTINCT source, package, project FROM listing WHERE pinned = 1;
ALTER TABLE source ADD COLUMN pins_inherited integer NOT NULL DEFAULT 0;
UPDATE source SET pins_inherited = 1;

CREATE TABLE lock_file (
    source bigint PRIMARY KEY,
    pins text COLLATE "C" NOT NULL
);

CREATE TABLE affected (
    alert bigint NOT NULL,
    source bigint NOT NULL,
    pinned text COLLATE "C",
    PRIMARY KEY (alert, source)
);
CREATE INDEX affected_source ON affected (source);
INSERT INTO affected SELECT id, source, pinned FROM alert;
INSERT INTO affected
SELECT a.id, g.source, coalesce(
    max(CASE WHEN g.pinned = 1 AND g.package = a.package THEN g.package END),
    max(CASE WHEN g.pinned = 1 THEN g.package END)
) FROM alert a JOIN listing g ON g.project = a.project AND g.source != a.source GROUP BY a.id, g.source;

CREATE TABLE pending (
    source bigint NOT NULL,
    key text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    task text COLLATE "C" NOT NULL,
    since bigint NOT NULL,
    problem text COLLATE "C" NOT NULL,
    provisional text COLLATE "C" NOT NULL,
    is_told integer NOT NULL,
    PRIMARY KEY (source, key)
);
CREATE INDEX page_unread ON page (source) WHERE state > 1;

ALTER TABLE source ADD COLUMN turn bigint NOT NULL DEFAULT 0;
ALTER TABLE source ADD COLUMN quick_at bigint;
ALTER TABLE source ADD COLUMN is_quick_running bigint NOT NULL DEFAULT 0;
ALTER TABLE source ADD COLUMN last_quick text COLLATE "C";
ALTER TABLE source ADD COLUMN last_quick_after bigint;
ALTER TABLE source ADD COLUMN zone_shifts text COLLATE "C" NOT NULL DEFAULT '[]';
ALTER TABLE crawl ADD COLUMN quick bigint NOT NULL DEFAULT 0;
ALTER TABLE crawl ADD COLUMN worked bigint NOT NULL DEFAULT 0;

ALTER TABLE page ADD COLUMN parent bigint NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN due bigint NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN false_alarms bigint NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN is_candidate bigint NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN turn bigint NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN newest bigint NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN recent bigint NOT NULL DEFAULT 0;
ALTER TABLE page ADD COLUMN finds bigint NOT NULL DEFAULT 0;
DROP INDEX page_frontier;
CREATE INDEX page_frontier ON page (source, stage, due DESC, depth, id) WHERE state = 0;
CREATE INDEX page_due ON page (source, stage, due DESC, depth, id) WHERE due > 0;

CREATE TABLE failed_answer (
    page bigint PRIMARY KEY,
    source bigint NOT NULL,
    at bigint NOT NULL,
    status integer NOT NULL,
    content_type text COLLATE "C" NOT NULL,
    body text COLLATE "C" NOT NULL,
    is_cut integer NOT NULL
);
