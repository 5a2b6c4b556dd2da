//! The zip container. Every size that it declares is checked before use and enforced during use.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder, ZipSliceArchive};

use crate::error::{Result, WorkbookError};

const MAX_FILE_BYTES: u64 = 100 << 20;
const MAX_UNPACKED_BYTES: u64 = 512 << 20;
const MAX_PARTS: usize = 50_000;
/// Small parts are kept unpacked, up to a total. Several are read twice, and setting up to unpack
/// one costs more than parsing it.
const MAX_KEPT_PART_BYTES: u64 = 16 << 10;
const MAX_KEPT_BYTES: u64 = 1 << 20;

struct Entry {
    place: ZipArchiveEntryWayfinder,
    method: CompressionMethod,
    size: u64,
    crc: u32,
    unpacked: OnceLock<Vec<u8>>,
}

/// A workbook's zip file, held packed in memory.
///
/// It may have 100 MiB and 50,000 parts, and unpack to 512 MiB.
pub struct Archive {
    zip: ZipSliceArchive<Vec<u8>>,
    entries: BTreeMap<String, Entry>,
    /// The bytes opened so far. Many sheets may name one part, so the declared sizes alone do not
    /// bound the work.
    opened: AtomicU64,
}

impl Archive {
    /// Reads a file and its directory.
    pub fn open(path: &Path) -> Result<Self> {
        Self::from_bytes(read_file(path)?)
    }

    /// Reads the directory of an archive that is already in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        let refusal = identify_format(&bytes);
        let zip = ZipArchive::from_slice(bytes).map_err(|_| refusal.clone())?;
        let mut entries = BTreeMap::new();
        let mut unpacked = 0;
        for (count, header) in zip.entries().enumerate() {
            let header = header.map_err(|_| refusal.clone())?;
            if count == MAX_PARTS {
                return Err(WorkbookError::TooLarge(format!("over {MAX_PARTS} parts")));
            }
            let entry = Entry {
                place: header.wayfinder(),
                method: header.compression_method(),
                size: header.uncompressed_size_hint(),
                crc: header.crc32(),
                unpacked: OnceLock::new(),
            };
            unpacked = add_unpacked(unpacked, entry.size)?;
            let name = String::from_utf8_lossy(header.file_path().as_ref()).replace('\\', "/");
            entries.insert(name, entry);
        }
        // An .xls may embed its theme as a zip archive.
        if refusal == WorkbookError::LegacyXls {
            return Err(refusal);
        }
        Ok(Self { zip, entries, opened: AtomicU64::new(0) })
    }

    /// The names of all parts, in no particular order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// Whether it holds a part of exactly this name.
    pub fn contains(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    /// Starts to unpack a part. Each call counts against the limit on unpacked bytes.
    pub fn part(&self, name: &str) -> Result<Part<'_>> {
        let (name, entry) = self
            .entries
            .get_key_value(name)
            .ok_or_else(|| WorkbookError::damaged(name, "the archive does not hold it"))?;
        let opened =
            add_unpacked(self.opened.fetch_add(entry.size, Ordering::Relaxed), entry.size)?;
        if entry.unpacked.get().is_none()
            && entry.size <= MAX_KEPT_PART_BYTES
            && opened <= MAX_KEPT_BYTES
        {
            let _ = entry.unpacked.set(self.start(name, entry)?.read_to_end()?);
        }
        self.start(name, entry)
    }

    fn start<'a>(&'a self, name: &'a str, entry: &'a Entry) -> Result<Part<'a>> {
        let packed = self.zip.get_entry(entry.place);
        let packed = packed.map_err(|error| WorkbookError::damaged(name, error))?.data();
        let source: Box<dyn Read> = match (entry.unpacked.get(), entry.method) {
            (Some(unpacked), _) => Box::new(&unpacked[..]),
            (None, CompressionMethod::STORE) => Box::new(packed),
            (None, CompressionMethod::DEFLATE) => Box::new(DeflateDecoder::new(packed)),
            (None, other) => {
                return Err(WorkbookError::damaged(name, format!("it is packed with {other}")));
            }
        };
        Ok(Part {
            name,
            source,
            left: entry.size,
            crc: crc32fast::Hasher::new(),
            expected_crc: entry.crc,
        })
    }
}

impl fmt::Debug for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Archive").field("parts", &self.entries.len()).finish_non_exhaustive()
    }
}

/// One file of the archive, unpacked as it is read.
pub struct Part<'a> {
    pub(crate) name: &'a str,
    source: Box<dyn Read + 'a>,
    /// Declared bytes that have not been read yet.
    pub(crate) left: u64,
    crc: crc32fast::Hasher,
    expected_crc: u32,
}

impl Part<'_> {
    /// Reads into a buffer that is not empty. Returns 0 at the end, once the checksum has matched.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let damaged = |cause: &str| WorkbookError::damaged(self.name, cause);
        let count = self.source.read(buffer).map_err(|_| damaged("it cannot be unpacked"))?;
        self.left = (self.left.checked_sub(count as u64))
            .ok_or_else(|| damaged("it unpacks to more than its declared size (a zip bomb?)"))?;
        self.crc.update(&buffer[..count]);
        if count == 0 && self.crc.clone().finalize() != self.expected_crc {
            return Err(damaged("its checksum is wrong"));
        }
        Ok(count)
    }

    /// Unpacks all that is left, and verifies the checksum.
    pub fn read_to_end(mut self) -> Result<Vec<u8>> {
        // The declared size may be a lie, so memory grows only with what really unpacks.
        let (mut bytes, mut chunk) = (Vec::new(), [0; 16 << 10]);
        loop {
            match self.read(&mut chunk)? {
                0 => return Ok(bytes),
                count => bytes.extend_from_slice(&chunk[..count]),
            }
        }
    }
}

impl fmt::Debug for Part<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Part").field("name", &self.name).finish_non_exhaustive()
    }
}

fn add_unpacked(total: u64, size: u64) -> Result<u64> {
    Some(total.saturating_add(size))
        .filter(|&total| total <= MAX_UNPACKED_BYTES)
        .ok_or(WorkbookError::UnpacksTooLarge { limit: MAX_UNPACKED_BYTES })
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    // Check the file's type first, because opening a named pipe blocks.
    let metadata = fs::metadata(path).map_err(WorkbookError::from_io)?;
    if !metadata.is_file() {
        return Err(WorkbookError::NotAFile);
    }
    if metadata.len() > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(WorkbookError::TooLarge(format!("the file is over {limit} MiB")));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path)
        .and_then(|file| file.take(metadata.len()).read_to_end(&mut bytes))
        .map_err(WorkbookError::from_io)?;
    Ok(bytes)
}

/// What a file is, judged by its first bytes, should it prove not to be a zip archive.
fn identify_format(bytes: &[u8]) -> WorkbookError {
    let is_text = |byte: &u8| *byte >= b' ' || byte.is_ascii_whitespace();
    match bytes {
        [] => WorkbookError::Empty,
        [b'P', b'K', 0..=8, ..] => WorkbookError::Truncated,
        [0xD0, 0xCF, 0x11, 0xE0, ..] => WorkbookError::LegacyXls,
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => WorkbookError::PlainText,
        _ if bytes.iter().take(256).all(is_text) => WorkbookError::PlainText,
        _ => WorkbookError::NotXlsx("it is not a zip archive"),
    }
}
