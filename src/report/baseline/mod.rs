//! The verdicts that one engine is known to get on one surface, or a user's tests on several.

mod bless;
mod file;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use serde::Deserialize;
use toml::Spanned;

pub(crate) use bless::bless;
pub(crate) use file::{BaselineError, Expectations};

use super::outcome::Outcome;
use crate::contract::source::{Source, SourceError};
use crate::contract::{FIRST_REVISION, Proof, Run, Surface, Verdict, sha256};

const FINGERPRINT_DIGITS: usize = 8;

#[derive(Debug, Clone)]
pub(crate) struct Baseline {
    /// The file, as messages call it.
    pub name: String,
    text: String,
    engine: String,
    /// Further engines of a user's tests. Each has the dialect of its own name, and so that table.
    other_engines: BTreeSet<String>,
    surface: Surface,
    pub proof: Proof,
    /// Every case of the contract up to this revision gates, whether or not it was recorded.
    pub revision: u32,
    /// By dialect, then by case.
    entries: BTreeMap<String, BTreeMap<String, Entry>>,
    /// By dialect, a fingerprint of each case that has been recorded. Passes have no entry, so
    /// only this tells a case that used to pass from one that was never run.
    seen: BTreeMap<String, BTreeSet<String>>,
}

/// What is expected of one case.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub outcome: Outcome,
    pub note: Option<String>,
    pub flaky: bool,
    pub line: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BaselineFile {
    #[serde(rename = "format")]
    _format: u32,
    engine: String,
    #[serde(default, rename = "other-engines")]
    other_engines: BTreeSet<String>,
    #[serde(rename = "version")]
    _version: Option<String>,
    surface: Surface,
    #[serde(default)]
    proof: Proof,
    revision: Option<NonZeroU32>,
    #[serde(default)]
    expect: BTreeMap<String, BTreeMap<Spanned<String>, EntryFile>>,
    seen: Option<SeenFile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an entry such as { verdict = \"fail\" }")]
struct EntryFile {
    verdict: Verdict,
    value: Option<String>,
    note: Option<String>,
    #[serde(default)]
    flaky: bool,
}

/// One value that ends the file, so that a file cut off anywhere fails to load.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SeenFile {
    cases: Option<Spanned<Vec<(String, String)>>>,
}

impl Baseline {
    pub fn parse(source: &Source) -> Result<Self, SourceError> {
        let file: BaselineFile = source.parse()?;
        let Some(lines) = file.seen.and_then(|seen| seen.cases) else {
            let cause = "the file is cut short, for a baseline ends with its `[seen]` table; \
                         restore it, or delete it and run with --bless";
            return Err(source.error(Some(source.text.len()), cause));
        };
        let mut seen = BTreeMap::<_, BTreeSet<_>>::new();
        for (dialect, prints) in lines.get_ref() {
            let known = seen.entry(dialect.clone()).or_default();
            for print in prints.split_whitespace() {
                let hex = print.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
                if !hex || print.len() != FINGERPRINT_DIGITS {
                    let cause = format!("`{print}` is not a fingerprint; restore `[seen]`");
                    return Err(source.error(Some(lines.span().start), cause));
                }
                known.insert(print.to_owned());
            }
        }
        let line_ends: Vec<usize> = source.text.match_indices('\n').map(|(at, _)| at).collect();
        let mut entries = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (dialect, table) in file.expect {
            for (name, entry) in table {
                let (at, name) = (name.span().start, name.into_inner());
                let error = |cause: &str| source.error(Some(at), format!("`{name}`: {cause}"));
                if !seen.contains_key(&dialect) {
                    return Err(error(&format!("`[seen]` has no dialect `{dialect}`")));
                }
                let line = line_ends.partition_point(|end| *end < at) + 1;
                let entry = entry.check(line).map_err(error)?;
                entries.entry(dialect.clone()).or_default().insert(name, entry);
            }
        }
        let BaselineFile { engine, other_engines, surface, proof, .. } = file;
        let revision = file.revision.map_or(FIRST_REVISION, NonZeroU32::get);
        let Source { name, text } = source.clone();
        Ok(Self { name, text, engine, other_engines, surface, proof, revision, entries, seen })
    }

    /// Refuses a run that this baseline says nothing about, since that run could never fail it.
    pub fn admit(&self, run: &Run, blessing: bool) -> Result<(), SourceError> {
        let cause = if !self.has_room_for(run) || run.surface != self.surface {
            format!(
                "this baseline belongs to {} ({}), not to {} ({}); \
                 give each engine and surface a file of its own",
                self.engine, self.surface, run.engine, run.surface
            )
        } else if blessing && run.proof != self.proof {
            format!("its verdicts are {}, so {} ones cannot replace them", self.proof, run.proof)
        } else if !blessing
            && run.engine != self.engine
            && !self.other_engines.contains(&run.engine)
        {
            format!("it has no verdicts for {}; add them with --bless", run.engine)
        } else if !blessing && !self.seen.contains_key(&run.dialect) {
            format!("it has no verdicts for the dialect {}; add them with --bless", run.dialect)
        } else {
            return Ok(());
        };
        Err(SourceError { file: self.name.clone(), place: None, cause })
    }

    /// Tables go by dialect, so another engine can join only if no one has its table.
    fn has_room_for(&self, run: &Run) -> bool {
        let is_its_table = self.other_engines.contains(&run.dialect);
        if run.engine == self.engine {
            return !is_its_table;
        }
        can_share(run) && (is_its_table || !self.seen.contains_key(&run.dialect))
    }

    pub fn entry(&self, dialect: &str, name: &str) -> Option<&Entry> {
        self.entries.get(dialect)?.get(name)
    }

    pub fn entries(&self, dialect: &str) -> impl Iterator<Item = (&String, &Entry)> + use<'_> {
        self.entries.get(dialect).into_iter().flatten()
    }

    pub fn has_seen(&self, dialect: &str, name: &str) -> bool {
        self.seen.get(dialect).is_some_and(|seen| seen.contains(&fingerprint(name)))
    }
}

/// Whether a run's verdicts can stand in one file with another engine's.
fn can_share(run: &Run) -> bool {
    run.is_of_tests() && run.dialect == run.engine
}

impl EntryFile {
    fn check(self, line: usize) -> Result<Entry, &'static str> {
        let Self { verdict, value, note, flaky } = self;
        match (verdict, &value) {
            (Verdict::Error, _) => Err("an `error` proves nothing, so it cannot be expected"),
            (Verdict::Observed, None) => Err("`observed` needs a `value`"),
            (Verdict::Pass | Verdict::Fail | Verdict::Unsupported, Some(_)) => {
                Err("only `observed` has a `value`")
            }
            _ => Ok(Entry { outcome: Outcome { verdict, value }, note, flaky, line }),
        }
    }
}

/// A collision can only make a new case count as old, which errs towards a red build.
fn fingerprint(name: &str) -> String {
    sha256(name.as_bytes())[..FINGERPRINT_DIGITS].to_owned()
}
