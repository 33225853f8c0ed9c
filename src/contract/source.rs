//! Reads hookproof's own files, with errors that name the file, the place and the cause.

use std::fmt;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The newest version of every stored format.
pub(crate) const FORMAT: u32 = 1;

/// The largest case, manifest, baseline or test file that is read.
pub(crate) const FILE_LIMIT: u64 = 16 << 20;

/// A file that cannot be used.
#[derive(Debug, thiserror::Error)]
pub(crate) struct SourceError {
    pub file: String,
    /// Line and column, from 1.
    pub place: Option<(usize, usize)>,
    pub cause: String,
}

impl fmt::Display for SourceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Some((line, column)) => write!(f, "{}:{line}:{column}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

/// The text of a file, with the name that errors call it by.
#[derive(Debug, Clone)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        Self { name: name.into(), text: text.replace("\r\n", "\n") }
    }

    pub fn read(path: &Path) -> Result<Self, SourceError> {
        Self::read_up_to(path, FILE_LIMIT)
    }

    pub fn read_up_to(path: &Path, limit: u64) -> Result<Self, SourceError> {
        let file = path.display().to_string();
        let error = |place, cause| SourceError { file: file.clone(), place, cause };
        let bytes = read_bounded(path, limit).map_err(|cause| error(None, cause.to_string()))?;
        match decode(&bytes) {
            (text, None) => Ok(Self::new(&file, &text)),
            (text, Some(at)) => {
                let cause = "this is not UTF-8; save the file as UTF-8";
                Err(error(Some(line_and_column(&text, at)), cause.into()))
            }
        }
    }

    /// Parses TOML that starts with `format = N`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, SourceError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: Option<u32>,
        }
        // A newer format explains unknown keys, so it is reported ahead of them.
        let parsed = self.parse_unversioned::<Versioned>()?;
        self.check_format(parsed.format)?;
        self.parse_unversioned()
    }

    pub fn check_format(&self, format: Option<u32>) -> Result<(), SourceError> {
        let cause = match format {
            Some(1..=FORMAT) => return Ok(()),
            Some(0) | None => format!("the file must state `format` {FORMAT}"),
            Some(newer) => format!(
                "format {newer} is newer than this hookproof reads ({FORMAT}); upgrade hookproof"
            ),
        };
        Err(self.error(None, cause))
    }

    fn parse_unversioned<T: DeserializeOwned>(&self) -> Result<T, SourceError> {
        toml::from_str(&self.text).map_err(|error| {
            self.error(error.span().map(|span| span.start), with_suggestion(error.message()))
        })
    }

    /// An error at a byte offset of this file.
    pub fn error(&self, offset: Option<usize>, cause: impl Into<String>) -> SourceError {
        SourceError {
            file: self.name.clone(),
            place: offset.map(|offset| line_and_column(&self.text, offset)),
            cause: cause.into(),
        }
    }
}

/// Reads a regular file, refusing a FIFO, a device or more than `limit` bytes.
pub(crate) fn read_bounded(path: &Path, limit: u64) -> std::io::Result<Vec<u8>> {
    let metadata = std::fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(std::io::Error::other("not a regular file"));
    }
    if metadata.len() > limit {
        return Err(std::io::Error::other(format!("larger than the limit of {} MiB", limit >> 20)));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Text in UTF-8 or in what a byte order mark says, and the offset of any damage to it.
pub(crate) fn decode(bytes: &[u8]) -> (String, Option<usize>) {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    let damage = text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_damaged);
    (text.into_owned(), damage)
}

/// A file's byte order mark and the rest, for an edit that must leave the mark where it is.
#[cfg(feature = "cli")]
pub(crate) fn split_mark(text: &str) -> (&str, &str) {
    text.split_at(encoding_rs::Encoding::for_bom(text.as_bytes()).map_or(0, |(_, length)| length))
}

/// The line and column, from 1, of a byte offset.
pub(crate) fn line_and_column(text: &str, offset: usize) -> (usize, usize) {
    let before = &text[..text.floor_char_boundary(offset)];
    let column = before.rsplit('\n').next().map_or(0, |line| line.chars().count());
    (before.matches('\n').count() + 1, column + 1)
}

/// Adds the nearest valid name to serde's "unknown field `a`, expected one of `b`, `c`".
pub(crate) fn with_suggestion(message: &str) -> String {
    let message = message.trim();
    let Some((unknown, expected)) = message.split_once(", expected") else {
        return message.to_owned();
    };
    let name = unknown.split('`').nth(1).filter(|_| unknown.starts_with("unknown "));
    match name.and_then(|name| super::nearest(name, expected.split('`').skip(1).step_by(2))) {
        Some(near) => format!("{}; did you mean `{near}`?", unknown.replacen("field", "key", 1)),
        None => message.replacen("unknown field", "unknown key", 1),
    }
}
