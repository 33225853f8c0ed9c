//! One config file that exists: its text, its hooks and its problems.

use std::io::ErrorKind;
use std::path::Path;

use super::problem::{Problem, ProblemKind};
use super::sources::Candidate;
use super::switches::Switches;
use crate::contract::source::read_bounded;
use crate::dispatch::hook::Registered;

/// The largest config that is read. Real ones have a few kilobytes.
const CONFIG_LIMIT: u64 = 2 << 20;

#[derive(Debug)]
pub(crate) struct ConfigFile {
    pub source: Candidate,
    pub text: String,
    /// The hooks that it lists, whether or not they load.
    pub hooks: Vec<Registered>,
    /// Hooks that stand where the engine does not look.
    pub misplaced: Vec<Registered>,
    /// Each problem, and whether it costs the whole file.
    pub problems: Vec<(Problem, bool)>,
    pub switches: Switches,
    line_starts: Vec<usize>,
}

impl ConfigFile {
    /// A file in which nothing has been found yet.
    pub(super) fn new(source: Candidate, text: String) -> Self {
        let ends = text.match_indices('\n').map(|(offset, _)| offset + 1);
        Self {
            line_starts: std::iter::once(0).chain(ends).collect(),
            source,
            text,
            hooks: Vec::new(),
            misplaced: Vec::new(),
            problems: Vec::new(),
            switches: Switches::default(),
        }
    }

    /// The line of a byte offset, from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    pub fn is_dropped(&self) -> bool {
        self.problems.iter().any(|(_, fatal)| *fatal)
    }

    /// What leaves it open whether a file loads that is sound otherwise.
    pub fn dispute(&self) -> Option<&Problem> {
        let mut problems = self.problems.iter().map(|(problem, _)| problem);
        problems.find(|problem| problem.kind == ProblemKind::Disputed && !self.is_dropped())
    }

    /// Whether the file is another engine's, which this one reads too.
    pub fn is_foreign(&self) -> bool {
        self.source.rule.dialect.is_some()
    }

    /// A problem with its file and line.
    pub fn describe(&self, problem: &Problem) -> String {
        let (file, line) = (self.source.file.display(), self.line(problem.span.start));
        format!("{file}:{line}: {}", problem.message)
    }
}

/// What is at a config's path.
pub(super) enum Content {
    Missing,
    Unread(Problem),
    /// The text, and what is wrong with its encoding.
    Text(String, Option<Problem>),
}

pub(super) fn read(path: &Path) -> Content {
    match read_bounded(path, CONFIG_LIMIT) {
        Ok(bytes) => decode(&bytes),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Content::Missing
        }
        Err(_) if path.metadata().is_ok_and(|file| file.len() > CONFIG_LIMIT) => {
            let message = format!("hookproof reads no config over {} MiB", CONFIG_LIMIT >> 20);
            Content::Unread(Problem::new(ProblemKind::TooLarge, &(0..0), message))
        }
        Err(error) => {
            Content::Unread(Problem::new(ProblemKind::Unreadable, &(0..0), error.to_string()))
        }
    }
}

fn decode(bytes: &[u8]) -> Content {
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => {
            let problem = str::from_utf8(bytes).err().map(|error| {
                let at = error.valid_up_to();
                Problem::new(ProblemKind::NotUtf8, &(at..at), "this is not UTF-8")
            });
            return Content::Text(String::from_utf8_lossy(bytes).into_owned(), problem);
        }
    };
    let units: Vec<u16> = bytes[2..].as_chunks().0.iter().copied().map(unit).collect();
    let problem = Problem::new(ProblemKind::Utf16, &(0..0), "the file is UTF-16, not UTF-8");
    Content::Text(String::from_utf16_lossy(&units), Some(problem))
}
