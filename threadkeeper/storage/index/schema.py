"""The tables of the index. Adapters' cursors are stored in it, so a change to their state needs a new migration."""

DATABASE_NAME = "index.db"
MIGRATIONS = (
    """
    CREATE TABLE counters (epoch TEXT NOT NULL, revision INTEGER NOT NULL);
    INSERT INTO counters VALUES (lower(hex(randomblob(8))), 0);

    -- Each signature is that of the source when the following columns were read.
    CREATE TABLE headers (
        source_key TEXT PRIMARY KEY, runtime TEXT NOT NULL, path TEXT NOT NULL, signature TEXT NOT NULL, header BLOB
    ) WITHOUT ROWID;
    CREATE TABLE statistics (
        source_key TEXT PRIMARY KEY, signature TEXT NOT NULL, statistics BLOB NOT NULL, cursor BLOB NOT NULL
    );
    CREATE TABLE sources (
        id INTEGER PRIMARY KEY AUTOINCREMENT, source_key TEXT NOT NULL UNIQUE, signature TEXT NOT NULL DEFAULT '',
        profile BLOB, cursor BLOB NOT NULL DEFAULT x''
    );

    CREATE TABLE exchanges (
        id INTEGER PRIMARY KEY, source_id INTEGER NOT NULL, line INTEGER NOT NULL, message_id TEXT NOT NULL,
        timestamp REAL NOT NULL, revision INTEGER NOT NULL DEFAULT 0, is_abandoned INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX exchanges_by_source ON exchanges (source_id, line);

    -- `kind` is the name of the event's type. Summaries, task lists and writes before any request have no exchange.
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, source_id INTEGER NOT NULL, exchange_id INTEGER, line INTEGER NOT NULL,
        kind TEXT NOT NULL, is_abandoned INTEGER NOT NULL DEFAULT 0, value BLOB NOT NULL
    );
    CREATE INDEX events_by_source ON events (source_id, kind, line);
    CREATE INDEX events_by_exchange ON events (exchange_id);
    """,
)
