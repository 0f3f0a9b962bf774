//! The SQLite file that holds one timeline. Its transactions are what makes the timeline safe under
//! parallel hooks, kills and a full disk.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use checkrein_base::os;
use chrono::{DateTime, Utc};
use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row, ToSql};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Id, Timeline};

pub(crate) const FILE: &str = "timeline.sqlite";
const VERSION: i64 = 1;
const MOST_MILLISECONDS_WAITED: i32 = 60_000;

pub(crate) fn open(folder: &Path) -> Result<Connection> {
    let mut database = Connection::open(folder.join(FILE))?;
    database.busy_handler(Some(|tries| {
        std::thread::sleep(Duration::from_millis(1));
        tries < MOST_MILLISECONDS_WAITED
    }))?;
    // Folding the log into the file waits for the disk, so it is done when the log has grown, and
    // not by every hook on its way out.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    database.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 0;",
    )?;
    let version = || database.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0));
    if version()? == 0 {
        // Changing the journal's mode does not wait for other processes as a transaction does.
        let _lock = checkrein_base::files::Lock::acquire(
            &folder.join("create.lock"),
            Duration::from_secs(60),
        )?;
        if version()? == 0 {
            create(&database)?;
        }
    }
    anyhow::ensure!(
        version()? == VERSION,
        "this timeline was written by a later checkrein; update to read it"
    );
    Ok(database)
}

fn create(database: &Connection) -> Result<()> {
    // Points start from the clock, so one from a timeline that was erased means nothing in the next.
    let now = now();
    Ok(database.execute_batch(&format!(
        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {}
         INSERT INTO sqlite_sequence VALUES ('changes', {now});
         INSERT INTO bounds VALUES ({now}, {now}, {now});
         PRAGMA user_version = {VERSION}; COMMIT;",
        include_str!("schema.sql")
    ))?)
}

pub(crate) fn is_damage(error: &anyhow::Error) -> bool {
    let code = error
        .downcast_ref::<rusqlite::Error>()
        .and_then(rusqlite::Error::sqlite_error_code);
    matches!(
        code,
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
    )
}

impl Timeline {
    /// Does all of `work` or none of it, with no other writer in between. It may be nested.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.database.is_autocommit() {
            return work();
        }
        self.database.execute_batch("BEGIN IMMEDIATE")?;
        let result = work().and_then(|value| {
            self.database.execute_batch("COMMIT")?;
            Ok(value)
        });
        if result.is_err() {
            // After some errors SQLite has rolled back by itself.
            let _ = self.database.execute_batch("ROLLBACK");
        }
        // Each process that opens the file reads the whole log.
        let log = self.folder.join(format!("{FILE}-wal")).metadata();
        if log.is_ok_and(|log| log.len() > 512 << 10) {
            self.empty_the_log();
        }
        result
    }

    /// If a reader is in the way, a later writer does it.
    pub(crate) fn empty_the_log(&self) {
        let checkpoint = |mode: &str| {
            let sql = format!("PRAGMA wal_checkpoint({mode})");
            let done = |row: &Row| {
                Ok(row.get::<_, i64>(0)? == 0 && row.get::<_, i64>(1)? == row.get::<_, i64>(2)?)
            };
            self.database.query_row(&sql, [], done).unwrap_or(false)
        };
        if checkpoint("PASSIVE") {
            checkpoint("TRUNCATE");
        }
    }

    pub(crate) fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        Ok(self.database.prepare_cached(sql)?.execute(parameters)?)
    }

    /// Adds a row, and returns its number.
    pub(crate) fn insert(&self, sql: &str, parameters: impl Params) -> Result<i64> {
        Ok(self.database.prepare_cached(sql)?.insert(parameters)?)
    }

    pub(crate) fn rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.database.prepare_cached(sql)?;
        let rows = statement.query_map(parameters, read)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// The first column of every row.
    pub(crate) fn values<T: FromSql>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        self.rows(sql, parameters, |row| row.get(0))
    }

    /// The first column of the first row.
    pub(crate) fn value<T: FromSql>(
        &self,
        sql: &str,
        parameters: impl Params,
    ) -> Result<Option<T>> {
        let mut statement = self.database.prepare_cached(sql)?;
        let value = statement.query_row(parameters, |row| row.get(0));
        Ok(value.optional()?.flatten())
    }
}

pub(crate) fn now() -> i64 {
    Utc::now().timestamp_micros()
}

pub(crate) fn time(microseconds: i64) -> DateTime<Utc> {
    DateTime::from_timestamp_micros(microseconds).unwrap_or_default()
}

pub(crate) fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// The bounds, first included and last not, between which all paths below `folder` sort.
pub(crate) fn below(folder: &Path) -> (Vec<u8>, Vec<u8>) {
    let first = bytes(&folder.join("")).to_vec();
    let mut last = first.clone();
    if let Some(separator) = last.last_mut() {
        *separator += 1;
    }
    (first, last)
}

/// A path that can be stored whether or not it is valid text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Vec<u8>", into = "Vec<u8>")]
pub(crate) struct StoredPath(pub PathBuf);

impl From<Vec<u8>> for StoredPath {
    fn from(bytes: Vec<u8>) -> Self {
        Self(os::path_from_bytes(&bytes))
    }
}

impl From<StoredPath> for Vec<u8> {
    fn from(path: StoredPath) -> Self {
        path.0.into_os_string().into_encoded_bytes()
    }
}

impl FromSql for StoredPath {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        Ok(Self(os::path_from_bytes(value.as_blob()?)))
    }
}

pub(crate) fn path(row: &Row, column: usize) -> rusqlite::Result<PathBuf> {
    Ok(row.get::<_, StoredPath>(column)?.0)
}

/// A value in one column, in postcard's encoding. So the order of a stored type's fields and
/// variants is part of the format.
pub(crate) struct Packed<T>(pub T);

impl<T: Serialize> ToSql for Packed<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let bytes = postcard::to_stdvec(&self.0);
        let failure = |error| rusqlite::Error::ToSqlConversionFailure(Box::new(error));
        bytes.map_err(failure)?.to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Packed<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let unpacked = postcard::from_bytes(value.as_blob()?);
        unpacked.map(Self).map_err(FromSqlError::other)
    }
}

pub(crate) fn unpack<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<Option<T>> {
    let packed: Option<Packed<T>> = row.get(column)?;
    Ok(packed.map(|packed| packed.0))
}

impl ToSql for Id {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(column)
    }
}

impl FromSql for Id {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        FromSql::column_result(value).map(Self)
    }
}
