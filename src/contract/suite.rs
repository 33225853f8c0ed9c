//! Loads clauses with their scripts, and selects among them.

use std::collections::BTreeMap;
use std::path::Path;

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use toml::Spanned;

use super::source::{Source, SourceError, line_and_column};
use super::{Case, Clause, Level, suggestion, validate};

static SUITES: Dir = include_dir!("$CARGO_MANIFEST_DIR/suites");
static HOOKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/fixtures/hooks");

/// The areas in the order in which people read them. Other areas follow by name.
const AREAS: [&str; 14] = [
    "deny",
    "permission",
    "once",
    "stop",
    "latency",
    "orphans",
    "protect",
    "failure",
    "config",
    "matcher",
    "trust",
    "input",
    "output",
    "signal",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ClauseFile {
    #[serde(rename = "format")]
    _format: u32,
    level: Level,
    #[serde(default)]
    core: bool,
    statement: String,
    #[serde(default)]
    why: String,
    case: Vec<Spanned<Case>>,
}

/// The clauses to check, and the scripts that their cases name.
#[derive(Debug, Clone)]
pub(crate) struct Suite {
    pub clauses: Vec<Clause>,
    pub scripts: BTreeMap<String, String>,
}

/// A filter that selects nothing.
#[derive(Debug, thiserror::Error)]
#[error("no clause, case or area is named `{filter}`{hint}")]
pub(crate) struct NothingSelected {
    filter: String,
    hint: String,
}

impl Suite {
    pub fn builtin() -> Self {
        let text = |file: &include_dir::File| String::from_utf8_lossy(file.contents()).into_owned();
        let scripts = HOOKS.files().map(|file| (file.path().display().to_string(), text(file)));
        let mut suite = Self { clauses: Vec::new(), scripts: scripts.collect() };
        for file in SUITES.dirs().flat_map(Dir::files) {
            let source = Source::new(format!("suites/{}", file.path().display()), &text(file));
            if let Err(error) = suite.add(file.path(), &source) {
                panic!("the built-in suite is invalid: {error}");
            }
        }
        suite.sort();
        suite
    }

    /// Adds `AREA/NAME.toml` files as the clauses `AREA.NAME`, and `.sh` files as scripts.
    #[cfg(feature = "cli")]
    pub fn extend(&mut self, folder: &Path) -> Result<(), SourceError> {
        let error = |cause| SourceError { file: folder.display().to_string(), place: None, cause };
        let mut clauses = Vec::new();
        for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|cause| error(cause.to_string()))?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with('.') {
                continue;
            } else if name.ends_with(".sh") {
                if self.scripts.insert(name.clone(), Source::read(entry.path())?.text).is_some() {
                    return Err(error(format!("there is already a script named `{name}`")));
                }
            } else if name.ends_with(".toml") {
                clauses.push(entry.into_path());
            }
        }
        if clauses.is_empty() {
            return Err(error("no clause found; a clause is a file AREA/NAME.toml".into()));
        }
        for path in clauses {
            let absolute = std::path::absolute(&path).map_err(|cause| error(cause.to_string()))?;
            self.add(&absolute, &Source::read(&path)?)?;
        }
        self.sort();
        Ok(())
    }

    /// Adds the clause that `source` holds, with the id that `path` gives it.
    pub fn add(&mut self, path: &Path, source: &Source) -> Result<(), SourceError> {
        let file: ClauseFile = source.parse()?;
        let area = path.parent().and_then(Path::file_name).unwrap_or_default();
        let id = format!("{}.{}", area.display(), path.file_stem().unwrap_or_default().display());
        if let Some(other) = self.clauses.iter().find(|clause| clause.id == id) {
            return Err(source.error(None, format!("`{id}` is already defined in {}", other.file)));
        }
        if file.case.is_empty() {
            return Err(source.error(None, "a clause needs at least one `[[case]]`"));
        }
        let (mut cases, mut lines) = (Vec::<Case>::new(), Vec::new());
        for case in file.case {
            let (start, case) = (case.span().start, case.into_inner());
            let problem = if cases.iter().any(|other| other.name == case.name) {
                Err("another case has this name".to_owned())
            } else {
                validate::case(&case, file.level, &self.scripts)
            };
            problem.map_err(|cause| {
                source.error(Some(start), format!("case `{}`: {cause}", case.name))
            })?;
            lines.push(line_and_column(&source.text, start).0);
            cases.push(case);
        }
        let ends = lines.iter().skip(1).map(|next| next - 1).chain([usize::MAX]);
        let text = |(start, end): (&usize, usize)| {
            source.text.lines().take(end).skip(*start).collect::<Vec<_>>().join("\n")
        };
        let texts = lines.iter().zip(ends).map(text).collect();
        let ClauseFile { level, core, statement, why, .. } = file;
        let file = source.name.clone();
        self.clauses.push(Clause { id, level, core, statement, why, cases, file, lines, texts });
        Ok(())
    }

    fn sort(&mut self) {
        self.clauses.sort_by_cached_key(|clause| {
            let rank = AREAS.iter().position(|area| *area == clause.area());
            (rank.unwrap_or(AREAS.len()), clause.id.clone())
        });
    }

    /// Keeps what any filter names: an area, a clause, `clause/case`, or `core`. No filter keeps all.
    pub fn select(&self, filters: &[String]) -> Result<Vec<Clause>, NothingSelected> {
        let names = |clause: &Clause, case: &Case, filter: &str| {
            filter == clause.area()
                || filter == clause.id
                || (filter == "core" && clause.core)
                || filter.split_once('/') == Some((&clause.id, &case.name))
        };
        let cases = || self.clauses.iter().flat_map(|c| c.cases.iter().map(move |case| (c, case)));
        if let Some(filter) = filters.iter().find(|f| !cases().any(|(c, case)| names(c, case, f))) {
            let known: Vec<String> = cases()
                .flat_map(|(clause, case)| match filter.contains('/') {
                    true => vec![format!("{}/{}", clause.id, case.name)],
                    false => vec![clause.area().to_owned(), clause.id.clone(), "core".to_owned()],
                })
                .collect();
            let hint = suggestion(filter, known.iter().map(String::as_str));
            return Err(NothingSelected { filter: filter.clone(), hint });
        }
        let narrow = |clause: &Clause| {
            let wanted =
                |case: &Case| filters.is_empty() || filters.iter().any(|f| names(clause, case, f));
            let kept: Vec<usize> =
                (0..clause.cases.len()).filter(|i| wanted(&clause.cases[*i])).collect();
            (!kept.is_empty()).then(|| Clause {
                cases: kept.iter().map(|i| clause.cases[*i].clone()).collect(),
                lines: kept.iter().map(|i| clause.lines[*i]).collect(),
                texts: kept.iter().map(|i| clause.texts[*i].clone()).collect(),
                ..clause.clone()
            })
        };
        Ok(self.clauses.iter().filter_map(narrow).collect())
    }
}
