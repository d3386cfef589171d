-- Format 3. The SQLite migration of the same name explains each table and column.

-- Alerts.

ALTER TABLE alert ADD COLUMN approved bigint;
ALTER TABLE alert ADD COLUMN ended bigint;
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
