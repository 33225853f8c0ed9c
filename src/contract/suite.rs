//! Loads clauses with their scripts, and selects among them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use toml::Spanned;

use super::source::{Source, SourceError, line_and_column};
use super::{Across, Case, Clause, Level, Loses, suggestion, validate};

static SUITES: Dir = include_dir!("$CARGO_MANIFEST_DIR/suites");
static HOOKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/fixtures/hooks");

static BUILTIN: LazyLock<Suite> = LazyLock::new(|| Suite::parse_builtin(|_| true));

/// The contract as first released. Whatever names no revision belongs to it.
pub(crate) const FIRST_REVISION: u32 = 1;
/// The highest revision among the built-in cases. `test` needs it, and no more of the suite.
pub(crate) const LATEST_REVISION: u32 = 3;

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
    loses: Option<Loses>,
    #[serde(default)]
    case: Vec<Spanned<Case>>,
    across: Option<Spanned<Across>>,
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

/// Whose clause a file holds.
#[derive(Clone, Copy)]
enum Author {
    Contract,
    User,
}

impl Suite {
    /// Every revision of the contract.
    pub fn builtin() -> Self {
        BUILTIN.clone()
    }

    /// The name of each built-in case, with the revision that it came in.
    pub fn builtin_cases() -> impl Iterator<Item = (String, u32)> {
        BUILTIN.cases().map(|(clause, case)| (clause.name_of(case), case.since()))
    }

    /// The contract's scripts with only the clause of this id, which is much quicker to read.
    pub fn builtin_only(id: &str) -> Self {
        Self::parse_builtin(|path| id_of(path) == id)
    }

    fn parse_builtin(is_wanted: impl Fn(&Path) -> bool) -> Self {
        let scripts =
            HOOKS.files().map(|file| (file.path().display().to_string(), embedded_text(file)));
        let mut suite = Self { clauses: Vec::new(), scripts: scripts.collect() };
        for file in SUITES.dirs().flat_map(Dir::files).filter(|file| is_wanted(file.path())) {
            let source =
                Source::new(format!("suites/{}", file.path().display()), &embedded_text(file));
            if let Err(error) = suite.add_by(Author::Contract, file.path(), &source) {
                panic!("the built-in suite is invalid: {error}");
            }
        }
        suite.sort();
        suite
    }

    /// Adds `AREA/NAME.toml` files as the clauses `AREA.NAME`, and `.sh` files as scripts.
    pub fn extend(&mut self, folder: &Path) -> Result<(), SourceError> {
        let error = |cause| SourceError { file: folder.display().to_string(), place: None, cause };
        let mut clauses = Vec::new();
        for path in Self::files_in(folder)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if name.ends_with(".toml") {
                clauses.push(path);
                continue;
            }
            self.give_way_to(&name);
            if self.scripts.insert(name.clone(), Source::read(&path)?.text).is_some() {
                return Err(error(format!("there is already a script named `{name}`")));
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

    /// Renames a built-in script that only later revisions use, since a user's script may have had
    /// its name first.
    fn give_way_to(&mut self, name: &str) {
        let is_early = self.cases().any(|(_, case)| {
            case.since() == FIRST_REVISION && case.all_hooks().any(|hook| hook.script == name)
        });
        let renamed = format!("built-in-{name}");
        if is_early || name == "lib.sh" || self.scripts.contains_key(&renamed) {
            return;
        }
        let Some(file) = HOOKS.get_file(name) else { return };
        self.scripts.remove(name);
        self.scripts.insert(renamed.clone(), embedded_text(file));
        for case in self.clauses.iter_mut().flat_map(|clause| &mut clause.cases) {
            let of_twin = case.twin.iter_mut().flat_map(|twin| twin.hooks.iter_mut().flatten());
            for hook in case.hooks.iter_mut().chain(of_twin).filter(|hook| hook.script == name) {
                hook.script.clone_from(&renamed);
            }
        }
    }

    /// The clauses and scripts at any depth of a user's folder.
    pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, SourceError> {
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|cause| SourceError {
                file: folder.display().to_string(),
                place: None,
                cause: cause.to_string(),
            })?;
            let name = entry.file_name().to_string_lossy();
            if !name.starts_with('.') && (name.ends_with(".sh") || name.ends_with(".toml")) {
                files.push(entry.into_path());
            }
        }
        Ok(files)
    }

    /// Adds the user's clause that `source` holds, with the id that `path` gives it.
    pub fn add(&mut self, path: &Path, source: &Source) -> Result<(), SourceError> {
        self.add_by(Author::User, path, source)
    }

    fn add_by(&mut self, author: Author, path: &Path, source: &Source) -> Result<(), SourceError> {
        let file: ClauseFile = source.parse()?;
        let id = id_of(path);
        if matches!(author, Author::User) {
            // The user may have had the id first, and a release must not refuse their file.
            self.clauses.retain(|clause| clause.id != id || clause.since() == FIRST_REVISION);
        }
        if let Some(other) = self.clauses.iter().find(|clause| clause.id == id) {
            return Err(source.error(None, format!("`{id}` is already defined in {}", other.file)));
        }
        if file.case.is_empty() && file.across.is_none() {
            return Err(source.error(None, "a clause needs at least one `[[case]]`, or `[across]`"));
        }
        let mut written: Vec<_> =
            file.case.into_iter().map(|case| (case.span().start, case.into_inner())).collect();
        if let Some(across) = file.across {
            let start = across.span().start;
            let cases = across.into_inner().cases(file.level);
            let cases =
                cases.map_err(|cause| source.error(Some(start), format!("`across`: {cause}")))?;
            written.extend(cases.into_iter().map(|case| (start, case)));
        }
        let (mut cases, mut lines) = (Vec::<Case>::new(), Vec::new());
        for (start, mut case) in written {
            case.loses = case.loses.or_else(|| file.loses.clone());
            let problem = if cases.iter().any(|other| other.name == case.name) {
                Err("another case has this name".to_owned())
            } else {
                check_revision(&case, author)
                    .and_then(|()| validate::case(&case, file.level, &self.scripts))
            };
            problem.map_err(|cause| {
                source.error(Some(start), format!("case `{}`: {cause}", case.name))
            })?;
            lines.push(line_and_column(&source.text, start).0);
            cases.push(case);
        }
        let texts = case_texts(&source.text, &lines);
        for (case, text) in cases.iter_mut().zip(&texts) {
            case.states_mode = has_key(text, "mode");
        }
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

    fn cases(&self) -> impl Iterator<Item = (&Clause, &Case)> {
        self.clauses.iter().flat_map(|clause| clause.cases.iter().map(move |case| (clause, case)))
    }

    /// `clause/case` for each case.
    pub fn case_names(&self) -> impl Iterator<Item = String> {
        self.cases().map(|(clause, case)| clause.name_of(case))
    }

    /// The user's clauses that have taken the place of one of the contract's, each with the
    /// revision that the other came in.
    pub fn displaced_up_to(&self, revision: u32) -> impl Iterator<Item = (&Clause, u32)> {
        self.clauses.iter().filter_map(move |own| {
            let since = BUILTIN.clauses.iter().find(|clause| clause.id == own.id)?.since();
            (own.since() < since && since <= revision).then_some((own, since))
        })
    }

    /// The clauses as they stood in one revision of the contract.
    pub fn as_of(&self, revision: u32) -> Vec<Clause> {
        let clauses = self.clauses.iter();
        clauses.filter_map(|clause| clause.narrowed(|case| case.since() <= revision)).collect()
    }

    /// [`Self::select_in`], with no revision asked for.
    #[cfg(test)]
    pub fn select(&self, filters: &[String]) -> Result<Vec<Clause>, NothingSelected> {
        self.select_in(None, filters)
    }

    /// [`Self::named_by`], if each filter names something.
    #[cfg(test)]
    pub fn select_in(
        &self,
        revision: Option<u32>,
        filters: &[String],
    ) -> Result<Vec<Clause>, NothingSelected> {
        self.require_matches(revision, filters).map(|()| self.named_by(revision, filters))
    }

    /// Fails on a filter that names nothing in this revision.
    pub fn require_matches(
        &self,
        revision: Option<u32>,
        filters: &[String],
    ) -> Result<(), NothingSelected> {
        for filter in filters {
            if !self.cases().any(|(clause, case)| selects(filter, revision, clause, case)) {
                return Err(NothingSelected { filter: filter.clone(), hint: self.hint(filter) });
            }
        }
        Ok(())
    }

    /// What any filter names: an area, a clause, `clause/case`, or `core`. No filter names all.
    /// Cases that are later than `revision` are left out.
    pub fn named_by(&self, revision: Option<u32>, filters: &[String]) -> Vec<Clause> {
        let selected = self.clauses.iter().filter_map(|clause| {
            clause.narrowed(|case| match filters {
                [] => revision.is_none_or(|revision| case.since() <= revision),
                _ => filters.iter().any(|filter| selects(filter, revision, clause, case)),
            })
        });
        selected.collect()
    }

    /// What the user may have meant by a filter that selects nothing.
    fn hint(&self, filter: &str) -> String {
        let named = self.cases().filter(|(clause, case)| selects(filter, None, clause, case));
        if let Some(since) = named.map(|(_, case)| case.since()).min() {
            return format!(" in this revision of the contract; it came in revision {since}");
        }
        let known: Vec<String> = self
            .cases()
            .flat_map(|(clause, case)| match filter.contains('/') {
                true => vec![clause.name_of(case)],
                false => vec![clause.area().to_owned(), clause.id.clone(), "core".to_owned()],
            })
            .collect();
        suggestion(filter, known.iter().map(String::as_str))
    }
}

/// The file `AREA/NAME.toml` holds the clause `AREA.NAME`.
fn id_of(path: &Path) -> String {
    let area = path.parent().and_then(Path::file_name).unwrap_or_default();
    format!("{}.{}", area.display(), path.file_stem().unwrap_or_default().display())
}

fn embedded_text(file: &include_dir::File) -> String {
    String::from_utf8_lossy(file.contents()).into_owned()
}

/// Each case as its file has it, given the line of each `[[case]]` or `[across]`.
fn case_texts(text: &str, starts: &[usize]) -> Vec<String> {
    let text_from = |start: &usize| {
        let end =
            starts.iter().filter(|next| *next > start).min().map_or(usize::MAX, |next| next - 1);
        text.lines().take(end).skip(*start).collect::<Vec<_>>().join("\n")
    };
    starts.iter().map(text_from).collect()
}

/// Few texts hold the word at all, and only those are parsed again.
fn has_key(text: &str, key: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with(key))
        && toml::from_str::<toml::Table>(text).is_ok_and(|table| table.contains_key(key))
}

/// Whether a filter selects a case. `core` is a promise that scripts rely on, so it grows only for
/// those who ask for a later revision.
pub(crate) fn selects(filter: &str, revision: Option<u32>, clause: &Clause, case: &Case) -> bool {
    let named = filter == clause.area()
        || filter == clause.id
        || filter.split_once('/') == Some((&clause.id, &case.name));
    let in_core =
        filter == "core" && clause.core && case.since() <= revision.unwrap_or(FIRST_REVISION);
    in_core || (named && revision.is_none_or(|revision| case.since() <= revision))
}

/// A baseline excuses a case of a later revision, so a user's case must not be able to claim one.
fn check_revision(case: &Case, author: Author) -> Result<(), String> {
    match (case.revision, author) {
        (Some(_), Author::User) => {
            Err("`revision` is for the built-in contract; remove it, since \
                                        your own cases belong to every revision"
                .into())
        }
        (Some(0), Author::Contract) => Err(format!("`revision` counts from {FIRST_REVISION}")),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The contract's scripts, and one core clause with a case of each revision given.
    fn suite_with(author: Author, revisions: &[u32]) -> Result<Suite, SourceError> {
        let mut text =
            "format = 1\nlevel = 'must'\ncore = true\nstatement = 'A rule.'\n".to_owned();
        for revision in revisions {
            text += &format!(
                "[[case]]\nname = 'r{revision}'\nrevision = {revision}\n\
                 turns = [{{ calls = [{{ shell = 'touch a b' }}] }}]\n\
                 control = [{{ file = 'a', exists = true }}]\n\
                 expect = [{{ file = 'b', exists = true }}]\n"
            );
        }
        let mut suite = Suite { clauses: Vec::new(), ..Suite::builtin() };
        suite.add_by(author, Path::new("area/rule.toml"), &Source::new("rule.toml", &text))?;
        Ok(suite)
    }

    #[test]
    fn core_stays_at_the_first_revision_until_a_later_one_is_asked_for() {
        let suite = suite_with(Author::Contract, &[1, 2, 3]).unwrap();
        for (revision, filter, expected) in [
            (None, Some("core"), "r1"),
            (Some(2), Some("core"), "r1 r2"),
            (None, Some("area"), "r1 r2 r3"),
            (Some(1), Some("area.rule"), "r1"),
            (None, None, "r1 r2 r3"),
            (Some(2), None, "r1 r2"),
        ] {
            let filters = Vec::from_iter(filter.map(String::from));
            let clause = suite.select_in(revision, &filters).unwrap().remove(0);
            let names: Vec<_> = clause.cases.into_iter().map(|case| case.name).collect();
            assert_eq!(names.join(" "), expected, "{revision:?} {filter:?}");
        }
        assert_eq!(suite.as_of(1)[0].cases.len(), 1);
        let error = suite.select_in(Some(2), &["area.rule/r3".into()]).unwrap_err();
        assert!(error.to_string().ends_with("it came in revision 3"), "{error}");
    }

    #[test]
    fn a_revision_of_zero_or_in_a_users_clause_is_refused() {
        assert!(suite_with(Author::Contract, &[0]).unwrap_err().cause.contains("counts from 1"));
        assert!(suite_with(Author::User, &[2]).unwrap_err().cause.contains("remove it"));
    }

    #[test]
    fn the_cases_use_each_revision_up_to_the_latest_and_no_other() {
        let used: std::collections::BTreeSet<_> =
            Suite::builtin_cases().map(|(_, since)| since).collect();
        assert_eq!(used, (FIRST_REVISION..=LATEST_REVISION).collect());
    }
}
