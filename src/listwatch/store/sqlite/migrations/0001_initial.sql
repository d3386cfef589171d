-- Times are milliseconds since 1970, in UTC.

-- The last id given out for each table, so that none is reused. Also `finish`, which orders finished crawls;
-- `history_start` and `history_start_id`: the time and change id up to which `prune` has dropped history; and
-- `label_sweeps`, which rises whenever labels are deleted.
CREATE TABLE counter (
    name TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO counter VALUES
    ('source', 0), ('crawl', 0), ('listing', 0), ('label', 0), ('place', 0), ('version', 0), ('page', 0),
    ('finish', 0), ('history_start', 0), ('history_start_id', 0), ('label_sweeps', 0);

CREATE TABLE lease (
    name TEXT PRIMARY KEY,
    token TEXT NOT NULL,
    holder TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE source (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    type TEXT NOT NULL,
    url TEXT,
    entries INTEGER NOT NULL DEFAULT 0,   -- current entries
    last_success INTEGER,
    failures INTEGER NOT NULL DEFAULT 0,  -- crawls in a row in which something could not be read
    crashes INTEGER NOT NULL DEFAULT 0,   -- unclean exits in a row during a crawl
    next_run INTEGER,
    period INTEGER                        -- the daemon's present time between crawls
);

CREATE TABLE crawl (
    id INTEGER PRIMARY KEY,
    source INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,            -- an unfinished crawl resumes only under the same options
    started INTEGER NOT NULL,
    finished INTEGER,
    finish INTEGER,                       -- rises in the order that crawls finished
    is_first INTEGER NOT NULL DEFAULT 0,  -- the first crawl of its source to read anything
    rereading INTEGER NOT NULL DEFAULT 0, -- the second pass over paged lists has begun
    last_change INTEGER NOT NULL DEFAULT 0,
    pages INTEGER NOT NULL DEFAULT 0,
    unchanged INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0,
    added INTEGER NOT NULL DEFAULT 0,
    baseline INTEGER NOT NULL DEFAULT 0,  -- how many of `added` are baseline
    changed INTEGER NOT NULL DEFAULT 0,
    removed INTEGER NOT NULL DEFAULT 0,
    held INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,  -- source.failures once this crawl had finished
    problems TEXT NOT NULL DEFAULT '[]'   -- JSON: the first few [url, reason] pairs
);
CREATE INDEX crawl_source ON crawl (source, id);
CREATE INDEX crawl_finish ON crawl (finish);

CREATE TABLE listing (
    id INTEGER PRIMARY KEY,
    source INTEGER NOT NULL,
    name TEXT NOT NULL,
    name_hash INTEGER NOT NULL,
    project TEXT,                         -- of a release: its purl without the version
    package TEXT,                         -- of a release: its purl without qualifiers
    previous TEXT                         -- of a release: the listing that its deltas compare with
);
CREATE INDEX listing_name ON listing (source, name_hash);
CREATE INDEX listing_project ON listing (project) WHERE project IS NOT NULL;

-- What entries are called. Most paths recur in many listings, so each is stored and indexed once.
CREATE TABLE label (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    path TEXT,                            -- NULL: the same as `key`; empty: none
    key_hash INTEGER NOT NULL,
    name_hash INTEGER NOT NULL,           -- of the case-folded name
    extension TEXT NOT NULL,
    is_binary INTEGER NOT NULL
);
CREATE INDEX label_key ON label (key_hash);
CREATE INDEX label_name ON label (name_hash);
CREATE INDEX label_kind ON label (kind) WHERE kind != 'file';
CREATE VIRTUAL TABLE label_text USING fts5 (
    text, content = '', tokenize = 'trigram case_sensitive 1', detail = none, columnsize = 0
);

-- Where entries are. An entry's URL is `version.url`, or else `prefix` followed by its percent-encoded path.
CREATE TABLE place (
    id INTEGER PRIMARY KEY,
    host TEXT,
    prefix TEXT,
    hash INTEGER NOT NULL
);
CREATE INDEX place_hash ON place (hash);

-- The entries and the log in one: each change appends a version, and its id is the change's.
CREATE TABLE version (
    id INTEGER PRIMARY KEY,
    listing INTEGER NOT NULL,
    label INTEGER NOT NULL,
    flags INTEGER NOT NULL,               -- see store/rows.py
    crawl INTEGER NOT NULL,
    at INTEGER NOT NULL,
    until INTEGER,                        -- NULL while current; a removal ends as it begins
    size INTEGER,
    sha256 BLOB,
    sha1 BLOB,
    size_slack INTEGER,
    modified INTEGER,
    modified_slack INTEGER,
    first_seen INTEGER,                   -- NULL: the same as `at`
    place INTEGER,
    url TEXT,
    attrs TEXT,                           -- JSON
    before TEXT                           -- JSON
);
CREATE INDEX version_listing ON version (listing);
CREATE INDEX version_label ON version (label, listing);
CREATE INDEX version_sha256 ON version (substr(sha256, 1, 4)) WHERE sha256 IS NOT NULL;
CREATE INDEX version_sha1 ON version (substr(sha1, 1, 4)) WHERE sha1 IS NOT NULL;
CREATE INDEX version_size ON version (size) WHERE size IS NOT NULL;
CREATE INDEX version_place ON version (place) WHERE place IS NOT NULL;

-- Every page that a source has linked. Those in state 0 are the frontier. See model/frontier.py.
CREATE TABLE page (
    id INTEGER PRIMARY KEY,
    source INTEGER NOT NULL,
    key INTEGER NOT NULL,
    scope INTEGER NOT NULL,
    crawl INTEGER NOT NULL,
    state INTEGER NOT NULL,
    stage INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    is_head INTEGER NOT NULL,
    look INTEGER NOT NULL,
    has_dropped INTEGER NOT NULL,
    read_at INTEGER,
    problem TEXT,
    link TEXT NOT NULL,                   -- JSON
    trail TEXT NOT NULL,
    memo TEXT                             -- JSON
);
CREATE UNIQUE INDEX page_key ON page (source, key);
CREATE INDEX page_scope ON page (source, scope);
CREATE INDEX page_frontier ON page (source, stage, depth, id) WHERE state = 0;
CREATE INDEX page_problem ON page (source) WHERE problem IS NOT NULL;

-- What each page held when last read, compressed. See store/page_rows.py.
CREATE TABLE page_content (
    id INTEGER PRIMARY KEY,
    links BLOB,
    members BLOB,
    dropped BLOB
);

-- What has left a scope but is not yet recorded as removed, as compressed JSON.
CREATE TABLE absence (
    source INTEGER NOT NULL,
    scope INTEGER NOT NULL,
    members BLOB NOT NULL,
    PRIMARY KEY (source, scope)
);

-- How far each notification target has been served.
CREATE TABLE target (
    name TEXT PRIMARY KEY,
    last_change INTEGER NOT NULL,
    last_finish INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT '{}'      -- JSON
) WITHOUT ROWID;
