//! Reads `hookproof.toml`.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::entry::{Entry, check_env, engines};
use super::notes::RunbookNotes;
use super::test::Test;
use crate::contract::source::{Source, SourceError};
use crate::contract::suggestion;

pub(crate) const FILE_NAME: &str = "hookproof.toml";

/// A test file, checked, with each list spread into tests of their own.
#[derive(Debug, Clone, Default)]
pub(crate) struct TestFile {
    /// What errors call the file.
    pub name: String,
    /// The engines to test on. Empty is each that would load the project's hooks.
    pub engines: Vec<String>,
    /// The roots of plugins to install, from the project's root.
    pub plugins: Vec<String>,
    /// A folder of the project that is laid over each test's HOME.
    pub home: Option<String>,
    /// Paths outside the project that hooks may read.
    pub readable: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Commands that run beside each test's session.
    pub services: Vec<String>,
    pub runbook: RunbookNotes,
    pub tests: Vec<Test>,
}

/// A project's tests of its own hooks.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "hookproof.toml")]
struct Written {
    /// Always 1.
    #[serde(rename = "format")]
    _format: u32,
    /// The engines to test on. The default is each that would load the project's hooks.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    engines: Vec<Spanned<String>>,
    /// The roots of plugins to install, from the project's root.
    #[serde(default)]
    plugins: Vec<String>,
    /// A folder of the project that is laid over each test's HOME, for user-level hooks.
    home: Option<String>,
    /// Further paths that hooks may read.
    #[serde(default)]
    readable: Vec<String>,
    /// Variables for the engine and its hooks.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Commands that start servers on the sandbox's loopback, for HTTP hooks.
    #[serde(default)]
    services: Vec<String>,
    #[serde(default)]
    runbook: RunbookNotes,
    #[serde(default)]
    test: Vec<Entry>,
}

impl TestFile {
    pub fn read(path: &Path) -> Result<Self, SourceError> {
        Self::parse(&Source::read(path)?)
    }

    pub fn parse(source: &Source) -> Result<Self, SourceError> {
        let written: Written = source.parse()?;
        check_env(&written.env).map_err(|cause| source.error(None, cause))?;
        let mut tests: Vec<Test> = Vec::new();
        let mut places = HashMap::new();
        let (mut line, mut counted) = (1, 0);
        for entry in written.test {
            let start = entry.name.span().start;
            line += source.text[counted..start].matches('\n').count();
            counted = start;
            let after = entry.after.as_ref().map(|name| {
                places.get(name.get_ref()).copied().ok_or_else(|| {
                    let near = suggestion(name.get_ref(), places.keys().map(String::as_str));
                    let cause = format!("no test above this one is called `{name}`{near}");
                    source.error(Some(name.span().start), cause)
                })
            });
            for test in entry.spread(source, line, after.transpose()?)? {
                if let Some(first) = places.insert(test.name.clone(), tests.len()) {
                    let line = tests[first].line;
                    let cause = format!("the test on line {line} is called `{}` too", test.name);
                    return Err(source.error(Some(start), cause));
                }
                tests.push(test);
            }
        }
        Ok(Self {
            name: source.name.clone(),
            engines: engines(&written.engines, source)?,
            plugins: written.plugins,
            home: written.home,
            readable: written.readable,
            env: written.env,
            services: written.services,
            runbook: written.runbook,
            tests,
        })
    }

    /// The tests that are played in one session for this one, which is the last.
    pub fn sequence<'a>(&'a self, test: &'a Test) -> Vec<&'a Test> {
        let earlier = |test: &&Test| test.after.map(|index| &self.tests[index]);
        let mut sequence: Vec<_> = std::iter::successors(Some(test), earlier).collect();
        sequence.reverse();
        sequence
    }
}

#[cfg(test)]
mod tests {
    /// `SNAPSHOTS=overwrite` writes the file anew.
    #[test]
    fn the_published_schema_is_the_one_that_the_types_give() {
        let schema = format!("{:#}\n", schemars::schema_for!(super::Written).as_value());
        let published = snapbox::file!["../../schemas/test-file.json": Text].raw();
        snapbox::assert_data_eq!(schema, published);
    }
}
