-- The store's tables. A blank line ends each statement.

CREATE TABLE IF NOT EXISTS revisions (number INTEGER PRIMARY KEY, json TEXT NOT NULL);

CREATE TABLE submissions (id TEXT PRIMARY KEY, json TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS roster (
    number INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    content BLOB NOT NULL
);

CREATE TABLE entries (
    number INTEGER PRIMARY KEY,
    submission TEXT NOT NULL,
    field TEXT NOT NULL,
    value TEXT NOT NULL,
    answer TEXT NOT NULL,
    out_of REAL,
    typed_in TEXT NOT NULL,
    typed_at TEXT NOT NULL,
    key TEXT NOT NULL UNIQUE,
    replaces TEXT NOT NULL
);

CREATE TRIGGER entries_are_not_changed BEFORE UPDATE ON entries
BEGIN SELECT RAISE(ABORT, 'entries are only added to'); END;

CREATE TRIGGER entries_are_not_deleted BEFORE DELETE ON entries
BEGIN SELECT RAISE(ABORT, 'entries are only added to'); END;

CREATE TABLE sheet_lines (
    submission TEXT NOT NULL,
    version TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (submission, version)
);

CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, json TEXT NOT NULL);
