-- Gallery format 1, as it was released. Never change it: a new gallery is made by running every step in turn.

CREATE TABLE meta (
    key TEXT PRIMARY KEY,
    value
) WITHOUT ROWID;

CREATE TABLE individuals (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    species TEXT,
    changed_ms INTEGER NOT NULL
);

CREATE TABLE photos (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    individual TEXT NOT NULL REFERENCES individuals (id),
    content_hash TEXT NOT NULL,
    box TEXT NOT NULL,
    source TEXT,
    viewpoint TEXT,
    camera TEXT,
    taken_at TEXT,
    changed_ms INTEGER NOT NULL,
    UNIQUE (content_hash, box)
);
CREATE INDEX photos_of_individual ON photos (individual);

CREATE TABLE crops (
    photo INTEGER PRIMARY KEY REFERENCES photos (number) ON DELETE CASCADE,
    jpeg BLOB NOT NULL
);

CREATE TABLE vectors (
    photo INTEGER PRIMARY KEY REFERENCES photos (number) ON DELETE CASCADE,
    vector BLOB NOT NULL
);

CREATE TABLE deletions (
    id TEXT PRIMARY KEY,
    merged_into TEXT,
    changed_ms INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE metric (
    centre BLOB NOT NULL,
    axes BLOB NOT NULL,
    gains BLOB NOT NULL
);

CREATE TABLE sightings (
    id TEXT PRIMARY KEY,
    content_hash TEXT NOT NULL,
    box TEXT NOT NULL,
    source TEXT,
    viewpoint TEXT,
    camera TEXT,
    taken_at TEXT,
    species TEXT,
    status TEXT NOT NULL,
    individual TEXT REFERENCES individuals (id) ON DELETE SET NULL,
    confidence REAL NOT NULL,
    verdict TEXT,
    enrolled_photo TEXT REFERENCES photos (id) ON DELETE SET NULL,
    changed_ms INTEGER NOT NULL,
    jpeg BLOB NOT NULL,
    UNIQUE (content_hash, box)
);
CREATE INDEX sightings_of_individual ON sightings (individual, verdict);
CREATE INDEX sightings_of_photo ON sightings (enrolled_photo);

CREATE TABLE watched_files (
    path TEXT PRIMARY KEY,
    size INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL
) WITHOUT ROWID;
