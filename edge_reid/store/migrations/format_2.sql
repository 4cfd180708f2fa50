-- Gallery format 2. docs/stored-files.md describes it. `meta`, `crops`, `vectors`, `metric` and `watched_files` stay
-- as they are in format 1. The other tables of format 1 have been set aside, and format_2.py carries their rows over.

-- What happened. Merging two galleries is the union of `marks`, `edits` and `verdicts`, and the later of each answer.

CREATE TABLE marks (
    number INTEGER PRIMARY KEY,
    token TEXT NOT NULL UNIQUE,
    own INTEGER NOT NULL  -- 0 for a state of another gallery, which has been merged into this one
);

CREATE TABLE edits (
    subject TEXT NOT NULL,  -- an individual's id, or a photo's key
    stamp INTEGER NOT NULL,
    kind TEXT NOT NULL,
    value TEXT NOT NULL,  -- JSON
    mark INTEGER NOT NULL
);
CREATE INDEX edits_of_subject ON edits (subject);
CREATE INDEX edits_of_mark ON edits (mark);
CREATE INDEX edits_that_join ON edits (kind) WHERE kind IN ('same', 'merge');

CREATE TABLE verdicts (
    action TEXT NOT NULL,  -- shared by the verdicts that one step gave
    subject TEXT NOT NULL,  -- the sighting's key
    stamp INTEGER NOT NULL,
    kind TEXT NOT NULL,
    individual TEXT,
    name TEXT,  -- the individual's, at the time
    decided_by TEXT NOT NULL,
    decided_at TEXT NOT NULL,
    undoes TEXT,  -- an earlier action
    before TEXT,  -- JSON: what undoing this puts back
    mark INTEGER NOT NULL,
    UNIQUE (action, subject)
);
CREATE INDEX verdicts_of_subject ON verdicts (subject);
CREATE INDEX verdicts_of_mark ON verdicts (mark);
CREATE INDEX verdicts_in_order ON verdicts (decided_by, stamp);
CREATE INDEX verdicts_that_undo ON verdicts (undoes) WHERE undoes IS NOT NULL;

CREATE TABLE sightings (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    content_hash TEXT NOT NULL,
    box TEXT NOT NULL,
    -- What the source said.
    source TEXT,
    viewpoint TEXT,
    camera TEXT,
    taken_at TEXT,
    species TEXT,
    content TEXT,
    fields TEXT,  -- JSON
    burst TEXT,
    visit TEXT,
    visit_start TEXT,
    visit_end TEXT,
    video_position_s REAL,
    frame_pixels INTEGER,
    -- What the machine said.
    answer TEXT NOT NULL,
    matched TEXT,  -- an individual's id
    confidence REAL,
    reason TEXT,
    candidates TEXT,  -- JSON: pairs of an individual's id and a similarity
    answered_at TEXT NOT NULL,
    stamp INTEGER NOT NULL,
    -- What only this copy knows.
    mark INTEGER NOT NULL,
    crop_mark INTEGER,  -- when its crop came, so that a new answer is sent without it
    basis TEXT,  -- the state of the catalogue that the answer came from
    crop_dropped INTEGER NOT NULL DEFAULT 0,
    grouping INTEGER,  -- the group that it waits in, or last waited in
    place INTEGER,  -- its order there
    -- What follows from the answer and the verdicts.
    status TEXT,
    individual TEXT REFERENCES individuals (id) DEFERRABLE INITIALLY DEFERRED,
    verdict TEXT,
    verdict_at TEXT,
    version INTEGER NOT NULL DEFAULT 0,
    waiting INTEGER NOT NULL DEFAULT 0,
    UNIQUE (content_hash, box)
);
CREATE INDEX sightings_waiting ON sightings (waiting);
CREATE INDEX sightings_of_individual ON sightings (individual, verdict) WHERE individual IS NOT NULL;
CREATE INDEX sightings_of_match ON sightings (matched) WHERE matched IS NOT NULL;
CREATE INDEX sightings_of_status ON sightings (status);
CREATE INDEX sightings_of_camera ON sightings (camera, waiting);
CREATE INDEX sightings_of_time ON sightings (taken_at);
CREATE INDEX sightings_of_visit ON sightings (visit) WHERE visit IS NOT NULL;
CREATE INDEX sightings_of_mark ON sightings (mark);
CREATE INDEX sightings_of_group ON sightings (grouping, waiting);

CREATE TABLE sighting_crops (
    sighting INTEGER PRIMARY KEY REFERENCES sightings (number) ON DELETE CASCADE,
    jpeg BLOB NOT NULL
);

-- The catalogue as it stands, which follows from the edits.

CREATE TABLE individuals (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    species TEXT,
    fields TEXT  -- JSON
);
CREATE INDEX individuals_of_name ON individuals (name);

CREATE TABLE aliases (
    id TEXT PRIMARY KEY,
    twin TEXT NOT NULL,  -- shared by the ids that several devices gave to one name
    individual TEXT NOT NULL  -- where it is now, after every merge
) WITHOUT ROWID;
CREATE INDEX aliases_of_individual ON aliases (individual);

CREATE TABLE photos (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    individual TEXT NOT NULL REFERENCES individuals (id) DEFERRABLE INITIALLY DEFERRED,
    content_hash TEXT NOT NULL,
    box TEXT NOT NULL,
    source TEXT,
    viewpoint TEXT,
    camera TEXT,
    taken_at TEXT,
    fields TEXT,  -- JSON
    by_verdict INTEGER NOT NULL DEFAULT 0,  -- it goes when the verdict that enrolled it goes
    UNIQUE (content_hash, box)
);
CREATE INDEX photos_of_individual ON photos (individual);

-- What can be made again from the crops.

CREATE TABLE sighting_vectors (
    sighting INTEGER PRIMARY KEY REFERENCES sightings (number) ON DELETE CASCADE,
    vector BLOB NOT NULL
);

CREATE TABLE sighting_groups (
    number INTEGER PRIMARY KEY,
    waiting INTEGER NOT NULL  -- how many of its sightings do, which a trigger in format_2.py keeps right
);
CREATE INDEX sighting_groups_by_size ON sighting_groups (waiting DESC, number);

CREATE TABLE markings (
    photo INTEGER PRIMARY KEY REFERENCES photos (number) ON DELETE CASCADE,
    checksum INTEGER NOT NULL,
    data BLOB NOT NULL
);

CREATE TABLE fit (
    checksum INTEGER NOT NULL,
    data BLOB NOT NULL
);
