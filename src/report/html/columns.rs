//! The page's columns: one for each run, with an agent's runs side by side.

use serde::Serialize;

use crate::builtin::MANIFESTS;
use crate::contract::{Proof, Provenance, Results, Run, Surface};
use crate::report::matrix::{Cell, Row, qualifiers, tally, title};

#[derive(Serialize)]
pub(super) struct Column<'a> {
    /// The run's place in the results.
    pub index: usize,
    pub engine: &'a str,
    version: &'a str,
    surface: Surface,
    pub proof: Proof,
    /// What tells it from the agent's other runs, such as "acp".
    pub label: String,
    title: String,
    tally: String,
    remark: Option<&'a str>,
    made: Option<&'a Provenance>,
    /// The command that installs the version which ran.
    pub install: Option<String>,
    #[serde(skip)]
    key: String,
}

pub(super) fn columns(results: &Results) -> Vec<Column<'_>> {
    let runs = &results.runs;
    let keyed = runs.iter().zip(keys(runs)).enumerate();
    let mut columns = Vec::from_iter(keyed.map(|(index, (run, key))| Column {
        index,
        engine: &run.engine,
        version: &run.version,
        surface: run.surface,
        proof: run.proof,
        label: label(run, runs),
        title: title(run),
        tally: tally(run),
        remark: run.remark.as_deref(),
        made: results.provenance_of(run),
        install: install_command(run),
        key,
    }));
    columns.sort_by_key(|column| {
        (runs.iter().position(|run| run.engine == column.engine), column.surface)
    });
    columns
}

impl Column<'_> {
    pub fn cell<'row, 'a>(&self, row: &'row Row<'a>) -> &'row Cell<'a> {
        &row.cells[self.index]
    }

    /// The fragment that opens this run's evidence for a row.
    pub fn address(&self, row: &Row) -> String {
        format!("{}@{}", slug(row.name), self.key)
    }
}

fn label(run: &Run, all: &[Run]) -> String {
    let mut parts = qualifiers(run);
    if run.surface == Surface::Headless {
        parts.insert(0, run.surface.to_string());
    }
    // An SDK counts its versions apart from its agent.
    let mut programs =
        all.iter().filter(|one| one.engine == run.engine && one.surface != Surface::Sdk);
    if run.surface == Surface::Sdk || programs.any(|other| other.version != run.version) {
        parts.push(run.version.clone());
    }
    parts.join(", ")
}

fn install_command(run: &Run) -> Option<String> {
    let is_installable = run.proof == Proof::Live && MANIFESTS.text(&run.engine).is_some();
    let mut release = format!("{}@{}", run.engine, run.version);
    // An SDK is a package of its own.
    if run.surface == Surface::Sdk {
        release += " --surface sdk";
    }
    let is_plain = run.version.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    (is_installable && is_plain && !run.version.is_empty())
        .then(|| format!("hookproof engines install {release}"))
}

/// A name for each run that stays the same from one page to the next, so that links last.
fn keys(runs: &[Run]) -> Vec<String> {
    let mut keys = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let plain = [vec![run.engine.clone()], qualifiers(run)].concat().join(".");
        let versioned = format!("{plain}.{}", run.version);
        let numbered = slug(&format!("{versioned}.{index}"));
        let free = [slug(&plain), slug(&versioned)].into_iter().find(|key| !keys.contains(key));
        keys.push(free.unwrap_or(numbered));
    }
    keys
}

/// Text as part of a URL's fragment. Different texts stay different.
pub(super) fn slug(text: &str) -> String {
    text.bytes().map(slug_of_byte).collect()
}

fn slug_of_byte(byte: u8) -> String {
    match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'.' | b'-' => char::from(byte).to_string(),
        b' ' => "+".into(),
        _ => format!("_{byte:02x}"),
    }
}
