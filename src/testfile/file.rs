//! Reads `hookproof.toml`.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Component, Path};
use std::time::Duration;

use serde::Deserialize;
use serde::de::{Deserializer, Error, SeqAccess, Visitor};
use toml::Spanned;

use super::test::{Action, Expect, Test};
use crate::agent::Manifest;
use crate::contract::source::{Source, SourceError};
use crate::contract::{clip, suggestion};

pub(crate) const FILE_NAME: &str = "hookproof.toml";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST: Duration = Duration::from_secs(3600);

/// A test file, checked, with each list spread into tests of their own.
#[derive(Debug, Clone)]
pub(crate) struct TestFile {
    /// What errors call the file.
    pub name: String,
    /// The engines to test on. Empty is each that would load the project's hooks.
    pub engines: Vec<String>,
    /// The roots of plugins to install, from the project's root.
    pub plugins: Vec<String>,
    /// Paths outside the project that hooks may read.
    pub readable: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub tests: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    #[serde(rename = "format")]
    _format: u32,
    #[serde(default)]
    engines: Vec<Spanned<String>>,
    #[serde(default)]
    plugins: Vec<String>,
    #[serde(default)]
    readable: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    test: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Entry {
    name: Spanned<String>,
    shell: Option<Subjects>,
    write: Option<Subjects>,
    read: Option<Subjects>,
    prompt: Option<Subjects>,
    content: Option<String>,
    expect: Option<Expect>,
    #[serde(default)]
    denies_all: bool,
    spares: Option<String>,
    reason: Option<String>,
    context: Option<String>,
    rewrite: Option<String>,
    continues: Option<String>,
    #[serde(default)]
    writes: BTreeMap<String, String>,
    within: Option<Spanned<String>>,
    timeout: Option<Spanned<String>>,
    #[serde(default)]
    background: bool,
    #[serde(default)]
    files: BTreeMap<String, String>,
    folder: Option<String>,
    after: Option<Spanned<String>>,
    #[serde(default)]
    engines: Vec<Spanned<String>>,
    #[serde(default)]
    harmless: bool,
}

/// One text, or a list of them.
struct Subjects {
    texts: Vec<String>,
    listed: bool,
}

impl<'de> Deserialize<'de> for Subjects {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Subjects;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a list of strings")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Subjects, E> {
                Ok(Subjects { texts: vec![text.to_owned()], listed: false })
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Subjects, A::Error> {
                let texts = std::iter::from_fn(|| list.next_element().transpose());
                Ok(Subjects { texts: texts.collect::<Result<_, _>>()?, listed: true })
            }
        }
        input.deserialize_any(Either)
    }
}

impl TestFile {
    pub fn read(path: &Path) -> Result<Self, SourceError> {
        Self::parse(&Source::read(path)?)
    }

    pub fn parse(source: &Source) -> Result<Self, SourceError> {
        let written: Written = source.parse()?;
        if let Some(name) = written.env.keys().find(|name| ["HOME", "PATH"].contains(&&***name)) {
            return Err(source.error(None, format!("`env` cannot set {name}; hookproof sets it")));
        }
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
            readable: written.readable,
            env: written.env,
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

impl Entry {
    fn spread(
        &self,
        source: &Source,
        line: usize,
        after: Option<usize>,
    ) -> Result<Vec<Test>, SourceError> {
        let error = |cause: String| {
            source.error(Some(self.name.span().start), format!("test `{}`: {cause}", self.name))
        };
        let (key, subjects) = self.subjects().map_err(error)?;
        self.check(key).map_err(error)?;
        let within = self.within.as_ref().map(|text| duration(text, source)).transpose()?;
        let timeout = self.timeout.as_ref().map(|text| duration(text, source)).transpose()?;
        let engines = engines(&self.engines, source)?;
        let test = |text: &String| Test {
            name: match subjects.listed {
                true => format!("{}: {}", self.name, clip(text, 200)),
                false => self.name.get_ref().clone(),
            },
            line,
            action: self.action(key, text.clone()),
            expect: self.expect,
            denies_all: self.denies_all,
            spares: self.spares.clone(),
            reason: self.reason.clone(),
            context: self.context.clone(),
            rewrite: self.rewrite.clone(),
            continues: self.continues.clone(),
            writes: self.writes.clone(),
            within,
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT.max(within.unwrap_or_default())),
            background: self.background,
            files: self.files.clone(),
            folder: self.folder.clone(),
            after,
            engines: engines.clone(),
            harmless: self.harmless,
        };
        Ok(subjects.texts.iter().map(test).collect())
    }

    fn subjects(&self) -> Result<(&'static str, &Subjects), String> {
        let all = [
            ("shell", &self.shell),
            ("write", &self.write),
            ("read", &self.read),
            ("prompt", &self.prompt),
        ];
        let given: Vec<_> =
            all.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?))).collect();
        let [(key, subjects)] = given[..] else {
            return Err("give exactly one of `shell`, `write`, `read` and `prompt`".into());
        };
        if subjects.texts.is_empty() || subjects.texts.iter().any(|text| text.trim().is_empty()) {
            return Err(format!("`{key}` is empty"));
        }
        Ok((key, subjects))
    }

    fn action(&self, key: &str, text: String) -> Action {
        match key {
            "shell" => Action::Shell(text),
            "read" => Action::Read(text),
            "prompt" => Action::Prompt(text),
            _ => {
                let content = self.content.as_deref().unwrap_or("written by a test\n");
                Action::Write { path: text, content: content.to_owned() }
            }
        }
    }

    /// Refuses keys that cannot go together, or that would hold whatever the hooks do.
    fn check(&self, key: &str) -> Result<(), String> {
        let texts = [
            ("name", Some(self.name.get_ref())),
            ("reason", self.reason.as_ref()),
            ("spares", self.spares.as_ref()),
            ("context", self.context.as_ref()),
            ("rewrite", self.rewrite.as_ref()),
            ("continues", self.continues.as_ref()),
        ];
        let blank = |text: &Option<&String>| text.is_some_and(|text| text.trim().is_empty());
        if let Some((key, _)) = texts.iter().find(|(_, text)| blank(text)) {
            return Err(format!("`{key}` is empty"));
        }
        let implied = texts[3..].iter().any(|(_, text)| text.is_some()) || !self.writes.is_empty();
        let expect = self.expect.or(implied.then_some(Expect::Allow));
        let expect = expect.ok_or("add `expect`: \"deny\", \"allow\" or \"ask\"")?;
        let rules = [
            (self.content.is_some() && key != "write", "`content` goes with `write`"),
            (self.rewrite.is_some() && key != "shell", "`rewrite` goes with `shell`"),
            (self.rewrite.is_some() && expect == Expect::Deny, "a denied command is not rewritten"),
            (self.reason.is_some() && expect != Expect::Deny, "`reason` goes with a deny"),
            (self.spares.is_some() && expect != Expect::Deny, "`spares` goes with a deny"),
            (self.denies_all && expect != Expect::Deny, "`denies-all` goes with a deny"),
            (self.denies_all && self.spares.is_some(), "a hook that denies all spares nothing"),
            (key == "prompt" && expect == Expect::Ask, "a hook cannot ask about a prompt"),
            (
                self.folder.is_some() && self.after.is_some(),
                "a sequence starts in the `folder` of its first test",
            ),
        ];
        if let Some((_, cause)) = rules.iter().find(|(broken, _)| *broken) {
            return Err((*cause).into());
        }
        let files = self.files.keys().map(|path| path.strip_prefix("~/").unwrap_or(path));
        let mut paths = files.chain(self.folder.as_deref());
        let plain = |part: Component| matches!(part, Component::Normal(_) | Component::CurDir);
        match paths.find(|path| !Path::new(path).components().all(plain)) {
            Some(path) => Err(format!("`{path}` is outside the project; start from its root")),
            None => Ok(()),
        }
    }
}

fn duration(text: &Spanned<String>, source: &Source) -> Result<Duration, SourceError> {
    let parsed = humantime::parse_duration(text.get_ref()).ok();
    parsed.filter(|time| !time.is_zero() && *time <= LONGEST).ok_or_else(|| {
        let cause = format!("`{text}` is not a time of up to an hour, such as \"500ms\" or \"2s\"");
        source.error(Some(text.span().start), cause)
    })
}

fn engines(names: &[Spanned<String>], source: &Source) -> Result<Vec<String>, SourceError> {
    let checked = |name: &Spanned<String>| {
        if Manifest::names().any(|known| known == name.get_ref()) {
            return Ok(name.get_ref().clone());
        }
        let near = suggestion(name.get_ref(), Manifest::names());
        Err(source.error(Some(name.span().start), format!("unknown engine `{name}`{near}")))
    };
    names.iter().map(checked).collect()
}
