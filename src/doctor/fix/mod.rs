//! Makes the repairs that change nothing but the mistake: quotes, a path's start, an execute bit
//! and line ends. All are planned before any is made, and each file is replaced in one step.

mod config;
mod script;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata, Permissions};
use std::ops::Range;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};
use serde::Serialize;

use super::code::Code;
use super::discover::Found;
use crate::contract::source::read_bounded;
use crate::sandbox::write_atomically;

/// The largest file that is repaired.
const LIMIT: u64 = 16 << 20;

/// What would mend one finding.
#[derive(Debug)]
pub(crate) enum Repair {
    /// `span` is where the command stands in the file.
    Command {
        file: PathBuf,
        span: Range<usize>,
        command: String,
        edit: Edit,
    },
    Executable(PathBuf),
    LineEnds(PathBuf),
}

/// New text for a part of a command line.
#[derive(Debug)]
pub(crate) struct Edit {
    pub code: Code,
    pub range: Range<usize>,
    pub text: String,
    /// A variable that the new text brings in.
    pub needs: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Plan {
    pub changes: Vec<Change>,
    pub declined: Vec<Declined>,
}

/// All that is done to one file.
#[derive(Debug, Serialize)]
pub(crate) struct Change {
    /// Its real path, from the project's root.
    pub file: String,
    /// The codes of what it mends.
    pub codes: BTreeSet<Code>,
    /// The engines that skip a changed hook until the user trusts it again.
    pub needs_trust: BTreeSet<String>,
    #[serde(skip)]
    pub before: Contents,
    #[serde(skip)]
    pub after: Contents,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Contents {
    pub text: String,
    pub mode: u32,
}

/// A repair that is not safe to make, or that failed.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Declined {
    pub file: String,
    pub reason: String,
}

/// Why a repair is left to the user.
#[derive(Debug, thiserror::Error)]
enum Obstacle {
    #[error("it lies outside the project")]
    Outside,
    #[error("it has a second hard link, which may lie outside the project")]
    HardLinked,
    #[error("it is read-only")]
    ReadOnly,
    #[error("it is not UTF-8 text")]
    NotText,
    #[error("it has changed since it was read")]
    Changed,
    #[error("it has no `#!` line, so a shell would run it whatever its language")]
    NoInterpreter,
    #[error("line {0} is written in a way that hookproof cannot edit in place")]
    Spelling(usize),
    #[error("the edited file would not say the same")]
    Meaning,
    #[error("{engine} runs the hook on line {line} too, and does not set `${variable}`")]
    Shared { engine: String, line: usize, variable: String },
    #[error("the hook on line {0} is switched off by its command, so a change would switch it on")]
    SwitchedOff(usize),
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error(transparent)]
    Unwritable(#[from] crate::sandbox::SandboxError),
}

impl Repair {
    fn file(&self) -> &Path {
        let (Self::Command { file, .. } | Self::Executable(file) | Self::LineEnds(file)) = self;
        file
    }
}

/// `root` is a real path. `readers` has every engine that reads a config of the project.
pub(super) fn plan(root: &Path, repairs: &[Repair], readers: &[Found]) -> Plan {
    let mut by_file = BTreeMap::<PathBuf, Vec<&Repair>>::new();
    for repair in repairs {
        // A file that has gone since it was read needs no repair.
        if let Ok(real) = repair.file().canonicalize() {
            by_file.entry(real).or_default().push(repair);
        }
    }
    let mut plan = Plan::default();
    for (path, repairs) in by_file {
        let mut obstacles = Vec::new();
        match Change::start(root, &path) {
            Ok(mut change) => {
                obstacles.extend(config::mend(&mut change, &repairs, readers, root));
                obstacles.extend(script::mend(&mut change, &repairs).err());
                plan.changes.extend((change.before != change.after).then_some(change));
            }
            Err(obstacle) => obstacles.push(obstacle),
        }
        let shown = if path.starts_with(root) { &path } else { repairs[0].file() };
        let file = from_root(root, shown);
        let declined = |why: Obstacle| Declined { file: file.clone(), reason: why.to_string() };
        plan.declined.extend(obstacles.into_iter().map(declined));
    }
    plan.declined.dedup();
    plan
}

fn from_root(root: &Path, path: &Path) -> String {
    let path: PathBuf = path.strip_prefix(root).unwrap_or(path).components().collect();
    path.display().to_string()
}

impl Plan {
    /// Makes the changes. One that fails leaves its file as it was, and is declined.
    pub fn carry_out(&mut self) {
        self.changes.retain(|change| {
            let Err(why) = change.write() else { return true };
            self.declined.push(Declined { file: change.file.clone(), reason: why.to_string() });
            false
        });
    }
}

impl Change {
    /// No change as yet, to a file that may be changed.
    fn start(root: &Path, path: &Path) -> Result<Self, Obstacle> {
        if !path.starts_with(root) {
            return Err(Obstacle::Outside);
        }
        let (before, metadata) = read(path)?;
        if metadata.nlink() > 1 {
            return Err(Obstacle::HardLinked);
        }
        if metadata.permissions().readonly() || access(path, AccessFlags::W_OK).is_err() {
            return Err(Obstacle::ReadOnly);
        }
        Ok(Self {
            file: from_root(root, path),
            codes: BTreeSet::new(),
            needs_trust: BTreeSet::new(),
            after: before.clone(),
            before,
            path: path.to_owned(),
        })
    }

    fn write(&self) -> Result<(), Obstacle> {
        let (now, metadata) = read(&self.path)?;
        if now != self.before || self.path.canonicalize()? != self.path {
            return Err(Obstacle::Changed);
        }
        if self.after.text != now.text {
            write_atomically(&self.path, self.after.text.as_bytes())?;
            // Only root can give a file away, and anyone else's new file is rightly their own.
            let _ = chown(&self.path, Some(metadata.uid()), Some(metadata.gid()));
        }
        Ok(fs::set_permissions(&self.path, Permissions::from_mode(self.after.mode))?)
    }
}

fn read(path: &Path) -> Result<(Contents, Metadata), Obstacle> {
    let text = String::from_utf8(read_bounded(path, LIMIT)?).ok();
    let text = text.filter(|text| !text.contains('\0')).ok_or(Obstacle::NotText)?;
    let metadata = fs::metadata(path)?;
    Ok((Contents { text, mode: metadata.mode() & 0o7777 }, metadata))
}
