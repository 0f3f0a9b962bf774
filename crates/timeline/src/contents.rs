//! Content, stored once. It is cut where its own bytes say, so an append or an insertion adds only
//! the chunks around it. What a repository has committed is read from its mirror instead.

use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use fastcdc::v2020::StreamCDC;
use rusqlite::params;
use sha1::Digest;

use crate::database::{StoredPath, bytes};
use crate::git::encrypted;
use crate::{Entry, Id, Timeline};

const SMALLEST_CHUNK: usize = 16 << 10;
const USUAL_CHUNK: usize = 32 << 10;
/// An append stores the file's last chunk again, so this is the most that it can waste.
const LARGEST_CHUNK: usize = 64 << 10;
/// Outside a look, other processes get their turn after this many.
const CHUNKS_AT_ONCE: usize = 128;

impl Timeline {
    /// The bytes of a file, or the target of a link.
    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        self.read_content(entry.id)
    }

    /// Whether [`Self::read`] has something to give.
    pub fn holds(&self, entry: &Entry) -> Result<bool> {
        let id = self.actual(entry.id)?;
        Ok(entry.is_folder() || self.is_stored(id)? || self.is_mirrored(id))
    }

    pub(crate) fn read_content(&self, id: Id) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.write_content(id, &mut content)?;
        Ok(content)
    }

    pub(crate) fn write_content(&self, id: Id, output: &mut dyn Write) -> Result<()> {
        let id = self.actual(id)?;
        let sql = "SELECT chunks FROM contents WHERE id = ?";
        let Some(chunks) = self.value::<Vec<u8>>(sql, [id])? else {
            return self.write_mirrored(id, output);
        };
        let Some(path) = self.encrypted_as(id)? else {
            return self.write_chunks(&chunks, output);
        };
        let mut ciphertext = Vec::new();
        self.write_chunks(&chunks, &mut ciphertext)?;
        let content = encrypted::decrypt(&path.0, ciphertext)?;
        anyhow::ensure!(
            Id::of(&content) == id,
            "it is held encrypted, and the repository is locked"
        );
        Ok(output.write_all(&content)?)
    }

    pub(crate) fn encrypted_as(&self, id: Id) -> Result<Option<StoredPath>> {
        let sql = "SELECT encrypted_as FROM contents WHERE id = ?";
        self.value(sql, [self.actual(id)?])
    }

    /// Whether the two are the same thing with the same content. Modes are not compared.
    pub(crate) fn is_same(&self, one: Option<Entry>, other: Option<Entry>) -> Result<bool> {
        let (Some(one), Some(other)) = (one, other) else {
            return Ok(one.is_none() && other.is_none());
        };
        Ok(one.kind == other.kind
            && (one.id == other.id
                || one.size == other.size && self.actual(one.id)? == self.actual(other.id)?))
    }

    /// What `id` turned out to be, if it named a file that had not been read.
    pub(crate) fn actual(&self, id: Id) -> Result<Id> {
        let actual = self.value("SELECT actual FROM aliases WHERE id = ?", [id])?;
        Ok(actual.unwrap_or(id))
    }

    pub(crate) fn set_alias(&self, unread: Id, actual: Id) -> Result<()> {
        self.execute(
            "INSERT OR IGNORE INTO aliases VALUES (?, ?)",
            [unread, actual],
        )?;
        Ok(())
    }

    pub(crate) fn is_stored(&self, id: Id) -> Result<bool> {
        let found = self.value("SELECT 1 FROM contents WHERE id = ?", [id])?;
        Ok(found.unwrap_or(false))
    }

    pub(crate) fn put(&self, content: &[u8]) -> Result<Id> {
        let id = Id::of(content);
        self.put_as(id, content, None)?;
        Ok(id)
    }

    /// Stores `content` as the filter of `path` encrypts it.
    pub(crate) fn put_encrypted(&self, path: &Path, content: Vec<u8>) -> Result<Id> {
        let id = Id::of(&content);
        if !self.is_stored(id)? {
            self.put_as(id, &encrypted::encrypt(path, content)?, Some(path))?;
        }
        Ok(id)
    }

    /// Stores a file that should have `size` bytes, without holding a large one in memory.
    pub(crate) fn put_file(&self, mut file: impl Read, size: u64) -> Result<Id> {
        if size <= LARGEST_CHUNK as u64 {
            let mut content = Vec::with_capacity(size as usize);
            file.read_to_end(&mut content)?;
            return self.put(&content);
        }
        let mut hasher = Id::hasher(size);
        let chunks = self.put_chunks(file.take(size), |chunk| hasher.update(chunk))?;
        let id = Id::from_hasher(hasher);
        self.put_list(id, &chunks, None)?;
        Ok(id)
    }

    fn put_as(&self, id: Id, stored: &[u8], encrypted_as: Option<&Path>) -> Result<()> {
        if self.is_stored(id)? {
            return Ok(());
        }
        if stored.len() > LARGEST_CHUNK || encrypted_as.is_some() {
            return self.put_list(id, &self.put_chunks(stored, |_| {})?, encrypted_as);
        }
        self.put_compressed(&[(id, lz4_flex::block::compress_prepend_size(stored))])?;
        self.put_list(id, &id.0, None)
    }

    fn put_list(&self, id: Id, chunks: &[u8], encrypted_as: Option<&Path>) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO contents VALUES (?, ?, ?)";
        self.execute(sql, params![id, chunks, encrypted_as.map(bytes)])?;
        Ok(())
    }

    /// Returns the chunks' ids, one after another.
    fn put_chunks(&self, input: impl Read, mut see: impl FnMut(&[u8])) -> Result<Vec<u8>> {
        let (mut ids, mut new) = (Vec::new(), Vec::new());
        for chunk in StreamCDC::new(input, SMALLEST_CHUNK, USUAL_CHUNK, LARGEST_CHUNK) {
            let chunk = chunk.map_err(std::io::Error::from)?.data;
            see(&chunk);
            let id = Id::of(&chunk);
            ids.extend(id.0);
            let is_known = self.value::<bool>("SELECT 1 FROM chunks WHERE id = ?", [id])?;
            if is_known.is_none() {
                new.push((id, lz4_flex::block::compress_prepend_size(&chunk)));
            }
            if new.len() == CHUNKS_AT_ONCE {
                self.put_compressed(&new)?;
                new.clear();
            }
        }
        self.put_compressed(&new)?;
        Ok(ids)
    }

    fn put_compressed(&self, chunks: &[(Id, Vec<u8>)]) -> Result<()> {
        self.atomically(|| {
            for (id, data) in chunks {
                self.execute(
                    "INSERT OR IGNORE INTO chunks VALUES (?, ?)",
                    params![id, data],
                )?;
            }
            Ok(())
        })
    }

    fn write_chunks(&self, ids: &[u8], output: &mut dyn Write) -> Result<()> {
        for id in chunk_ids(ids) {
            let data: Option<Vec<u8>> = self.value("SELECT data FROM chunks WHERE id = ?", [id])?;
            let data = data.context("a part of its copy is missing")?;
            output.write_all(&lz4_flex::block::decompress_size_prepended(&data)?)?;
        }
        Ok(())
    }
}

pub(crate) fn chunk_ids(list: &[u8]) -> impl Iterator<Item = Id> {
    list.as_chunks().0.iter().copied().map(Id)
}

/// The id of a file that should have `size` bytes.
pub(crate) fn hash_file(mut file: impl Read, size: u64) -> std::io::Result<Id> {
    let mut hasher = Id::hasher(size);
    let mut buffer = vec![0; size.clamp(1, LARGEST_CHUNK as u64) as usize];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(Id::from_hasher(hasher)),
            length => hasher.update(&buffer[..length]),
        }
    }
}
