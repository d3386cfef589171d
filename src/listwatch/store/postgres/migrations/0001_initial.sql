-- The tables and columns are those of the SQLite schema, which explains them. Text is in the C collation, so that it
-- sorts by code point in any database.

CREATE TABLE listwatch_format (version integer PRIMARY KEY);
INSERT INTO listwatch_format VALUES (0);

CREATE TABLE counter (
    name text COLLATE "C" PRIMARY KEY,
    value bigint NOT NULL
);
INSERT INTO counter VALUES
    ('source', 0), ('crawl', 0), ('listing', 0), ('label', 0), ('place', 0), ('version', 0), ('page', 0),
    ('finish', 0), ('history_start', 0), ('history_start_id', 0), ('label_sweeps', 0);

CREATE TABLE lease (
    name text COLLATE "C" PRIMARY KEY,
    token text COLLATE "C" NOT NULL,
    holder text COLLATE "C" NOT NULL,
    expires timestamptz NOT NULL
);

-- Each writer's last commit. See receipts.py.
CREATE TABLE receipt (
    writer bigint PRIMARY KEY,
    number bigint NOT NULL,
    at timestamptz NOT NULL
);

-- Unlike elsewhere, in seconds.
CREATE TABLE host_budget (
    host text COLLATE "C" PRIMARY KEY,
    last_start float8 NOT NULL DEFAULT 0,
    last_interval float8 NOT NULL DEFAULT 0,
    paused_until float8 NOT NULL DEFAULT 0
);

CREATE TABLE source (
    id bigint PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    type text COLLATE "C" NOT NULL,
    url text COLLATE "C",
    entries bigint NOT NULL DEFAULT 0,
    last_success bigint,
    failures bigint NOT NULL DEFAULT 0,
    crashes bigint NOT NULL DEFAULT 0,
    next_run bigint,
    period bigint
);

CREATE TABLE crawl (
    id bigint PRIMARY KEY,
    source bigint NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    started bigint NOT NULL,
    finished bigint,
    finish bigint,
    is_first integer NOT NULL DEFAULT 0,
    rereading integer NOT NULL DEFAULT 0,
    last_change bigint NOT NULL DEFAULT 0,
    pages bigint NOT NULL DEFAULT 0,
    unchanged bigint NOT NULL DEFAULT 0,
    failed bigint NOT NULL DEFAULT 0,
    added bigint NOT NULL DEFAULT 0,
    baseline bigint NOT NULL DEFAULT 0,
    changed bigint NOT NULL DEFAULT 0,
    removed bigint NOT NULL DEFAULT 0,
    held bigint NOT NULL DEFAULT 0,
    failures bigint NOT NULL DEFAULT 0,
    problems text COLLATE "C" NOT NULL DEFAULT '[]'
);
CREATE INDEX crawl_source ON crawl (source, id);
CREATE INDEX crawl_finish ON crawl (finish);

CREATE TABLE listing (
    id bigint PRIMARY KEY,
    source bigint NOT NULL,
    name text COLLATE "C" NOT NULL,
    name_hash integer NOT NULL,
    project text COLLATE "C",
    package text COLLATE "C",
    previous text COLLATE "C"
);
CREATE INDEX listing_name ON listing (source, name_hash);
-- A B-tree would refuse a name of over 2.7 KB, and a page can make one of any length.
CREATE INDEX listing_project ON listing USING hash (project);

CREATE TABLE label (
    id bigint PRIMARY KEY,
    key_hash integer NOT NULL,
    name_hash integer NOT NULL,
    is_binary integer NOT NULL,
    kind text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    path text COLLATE "C",
    extension text COLLATE "C" NOT NULL
);
CREATE INDEX label_key ON label (key_hash);
CREATE INDEX label_name ON label (name_hash);
CREATE INDEX label_kind ON label (kind, id) WHERE kind != 'file';

CREATE TABLE label_text (
    id bigint PRIMARY KEY,
    text text COLLATE "C" NOT NULL
);
CREATE INDEX label_trigrams ON label_text USING gin (text gin_trgm_ops);

CREATE TABLE place (
    id bigint PRIMARY KEY,
    hash integer NOT NULL,
    host text COLLATE "C",
    prefix text COLLATE "C"
);
CREATE INDEX place_hash ON place (hash);

CREATE TABLE version (
    id bigint PRIMARY KEY,
    listing bigint NOT NULL,
    label bigint NOT NULL,
    crawl bigint NOT NULL,
    at bigint NOT NULL,
    until bigint,
    size bigint,
    size_slack bigint,
    modified bigint,
    modified_slack bigint,
    first_seen bigint,
    place bigint,
    flags integer NOT NULL,
    sha256 bytea,
    sha1 bytea,
    url text COLLATE "C",
    attrs text COLLATE "C",
    before text COLLATE "C"
);
CREATE INDEX version_listing ON version (listing);
CREATE INDEX version_label ON version (label, listing);
CREATE INDEX version_sha256 ON version (substr(sha256, 1, 4)) WHERE sha256 IS NOT NULL;
CREATE INDEX version_sha1 ON version (substr(sha1, 1, 4)) WHERE sha1 IS NOT NULL;
CREATE INDEX version_size ON version (size) WHERE size IS NOT NULL;
CREATE INDEX version_place ON version (place) WHERE place IS NOT NULL;
-- The planner takes no statistics from a partial index.
CREATE STATISTICS version_sha256_start ON (substr(sha256, 1, 4)) FROM version;
CREATE STATISTICS version_sha1_start ON (substr(sha1, 1, 4)) FROM version;

CREATE TABLE page (
    id bigint PRIMARY KEY,
    source bigint NOT NULL,
    key bigint NOT NULL,
    scope bigint NOT NULL,
    crawl bigint NOT NULL,
    depth bigint NOT NULL,
    read_at bigint,
    state integer NOT NULL,
    stage integer NOT NULL,
    is_head integer NOT NULL,
    look integer NOT NULL,
    has_dropped integer NOT NULL,
    problem text COLLATE "C",
    link text COLLATE "C" NOT NULL,
    trail text COLLATE "C" NOT NULL,
    memo text COLLATE "C"
);
CREATE UNIQUE INDEX page_key ON page (source, key);
CREATE INDEX page_scope ON page (source, scope);
CREATE INDEX page_frontier ON page (source, stage, depth, id) WHERE state = 0;
CREATE INDEX page_problem ON page (source) WHERE problem IS NOT NULL;

CREATE TABLE page_content (
    id bigint PRIMARY KEY,
    links bytea,
    members bytea,
    dropped bytea
);

CREATE TABLE absence (
    source bigint NOT NULL,
    scope bigint NOT NULL,
    members bytea NOT NULL,
    PRIMARY KEY (source, scope)
);

CREATE TABLE target (
    name text COLLATE "C" PRIMARY KEY,
    last_change bigint NOT NULL,
    last_finish bigint NOT NULL,
    state text COLLATE "C" NOT NULL DEFAULT '{}'
);

-- As Python's str.casefold. The table is filled in by schema.py.
CREATE FUNCTION fold_case(text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 20 AS $$
DECLARE
    folds CONSTANT jsonb := '{case_folding}';
BEGIN
    RETURN (SELECT string_agg(coalesce(folds ->> letter, letter), '') FROM string_to_table($1, NULL) letter);
END $$;

-- As Python's urllib.parse.quote.
CREATE FUNCTION url_path(text) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE COST 20 AS $$
    SELECT string_agg(CASE
        WHEN letter COLLATE "C" ~ '[A-Za-z0-9_.~/-]' THEN letter
        ELSE regexp_replace(upper(encode(convert_to(letter, 'UTF8'), 'hex')), '..', E'%\\&', 'g')
    END, '') FROM string_to_table($1, NULL) letter
$$;

-- Gives `claim` if a request may start within `margin` from now, and else how long to `wait`. `missed` is the
-- caller's last claim if it was not used, and so need not be waited for. See budget.py.
CREATE FUNCTION claim_start(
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
        WHEN b.last_start = missed THEN 0 ELSE b.last_start + greatest(spacing, b.last_interval) - now
    END);
    IF wait <= 0 THEN
        claim := now + margin;
        UPDATE host_budget SET last_start = claim, last_interval = spacing WHERE host = wanted;
    END IF;
END $$;
