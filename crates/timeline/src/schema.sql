-- One timeline. docs/formats.md describes it. Paths are absolute, and times are microseconds since 1970.

-- The present. `owner` is 0 for the project, or the open call that named paths which are not watched otherwise.
CREATE TABLE folders (owner INTEGER, path BLOB, listing BLOB NOT NULL, PRIMARY KEY (owner, path));
CREATE TABLE repositories (owner INTEGER, root BLOB, state BLOB NOT NULL, PRIMARY KEY (owner, root));
CREATE TABLE unheld (path BLOB PRIMARY KEY, id BLOB NOT NULL, size INTEGER NOT NULL, gap BLOB NOT NULL, told INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
CREATE INDEX unheld_by_gap ON unheld (gap);

-- Content. `chunks` is a list of chunks' ids. An alias says what an unread file turned out to hold.
CREATE TABLE contents (id BLOB PRIMARY KEY, chunks BLOB NOT NULL, encrypted_as BLOB) WITHOUT ROWID;
CREATE TABLE chunks (id BLOB PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE aliases (id BLOB PRIMARY KEY, actual BLOB NOT NULL) WITHOUT ROWID;

-- Who is at work.
CREATE TABLE sessions (id TEXT PRIMARY KEY, process INTEGER, transcript BLOB, prompt TEXT, working INTEGER NOT NULL, seen INTEGER NOT NULL, told INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE calls (number INTEGER PRIMARY KEY AUTOINCREMENT, state BLOB NOT NULL);
-- An undo that has begun to change things.
CREATE TABLE unfinished (plan BLOB NOT NULL);
-- Which hooks have brought an event, and until when that matters.
CREATE TABLE heard (event TEXT, hook TEXT, time INTEGER NOT NULL, until INTEGER NOT NULL, PRIMARY KEY (event, hook)) WITHOUT ROWID;

-- The past.
CREATE TABLE turns (number INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL, time INTEGER NOT NULL, start INTEGER NOT NULL, prompt TEXT);
CREATE INDEX turns_by_session ON turns (session);
CREATE TABLE steps (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    author TEXT NOT NULL,
    session TEXT,
    turn INTEGER,
    subagent TEXT,
    call_id TEXT,
    call TEXT,
    beyond TEXT NOT NULL DEFAULT '[]',
    -- Those of its files that the person may have saved during the call, and any sign that they were at work.
    doubt BLOB,
    undone INTEGER NOT NULL DEFAULT 0,
    -- For an undo: the steps that it marked as undone, or as undone no longer.
    flips TEXT NOT NULL DEFAULT '[]',
    -- For an undo: the paths that it had to leave as they were.
    left_alone BLOB,
    -- For a change made outside: the background call that was running, and may yet claim it.
    during INTEGER
);
CREATE INDEX steps_by_turn ON steps (turn);
CREATE INDEX unfinished_undos ON steps (number) WHERE left_alone NOT NULL;
CREATE INDEX steps_by_job ON steps (during) WHERE during NOT NULL;
CREATE TABLE changes (point INTEGER PRIMARY KEY AUTOINCREMENT, step INTEGER NOT NULL, path BLOB NOT NULL, before BLOB, after BLOB, ignored INTEGER NOT NULL);
CREATE INDEX changes_by_step ON changes (step);
CREATE INDEX changes_by_path ON changes (path);
CREATE TABLE git_changes (step INTEGER NOT NULL, repository BLOB NOT NULL, fact BLOB NOT NULL, before TEXT, after TEXT);
CREATE INDEX git_changes_by_step ON git_changes (step);

-- The earliest point from which every change is still here, and when old ones were last dropped.
CREATE TABLE bounds (oldest INTEGER NOT NULL, tidied INTEGER NOT NULL, created INTEGER NOT NULL);
