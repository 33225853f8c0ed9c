//! One config file that exists: its text, its hooks and its problems.

use std::io::ErrorKind;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::problem::{Problem, ProblemKind};
use super::sources::Candidate;
use super::switches::Switches;
use crate::contract::source::{decode, read_bounded};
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
    /// The text, and what an engine may have against its encoding.
    Text(String, Vec<Problem>),
}

pub(super) fn read(path: &Path) -> Content {
    match read_bounded(path, CONFIG_LIMIT) {
        Ok(bytes) => {
            let (text, damage) = decode(&bytes);
            let damage =
                damage.map(|at| Problem::new(ProblemKind::NotUtf8, &(at..at), "this is not UTF-8"));
            Content::Text(text, mark_of(&bytes).into_iter().chain(damage).collect())
        }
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

/// Agents differ in which byte order marks they put up with.
fn mark_of(bytes: &[u8]) -> Option<Problem> {
    let (kind, message) = match Encoding::for_bom(bytes)?.0 == UTF_8 {
        true => (ProblemKind::Bom, "the file starts with a byte order mark"),
        false => (ProblemKind::Utf16, "the file is UTF-16, not UTF-8"),
    };
    Some(Problem::new(kind, &(0..0), message))
}
