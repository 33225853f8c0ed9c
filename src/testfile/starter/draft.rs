//! A test that is being written, and its text.

use std::fmt::Write;

use toml::Value;

use crate::contract::source::{FORMAT, Source, SourceError};
use crate::report::text;
use crate::testfile::file::{FILE_NAME, TestFile};
use crate::testfile::observed::{Effect, Fate};

/// The most characters of a hook's words that a test holds it to.
const QUOTE_LIMIT: usize = 60;
/// A shorter start of them says too little.
const QUOTE_LEAST: usize = 8;

/// The keys of a table, in the order in which they are written.
pub(crate) type Keys = Vec<(&'static str, Value)>;

/// An action with its scene.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Way {
    /// The action's own key comes first.
    pub keys: Keys,
    /// A skill that is used ahead of it.
    pub skill: Option<String>,
}

/// An action with what is expected of it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Draft {
    pub way: Way,
    pub expectations: Keys,
}

impl Way {
    pub fn new(key: &'static str, subject: &str) -> Self {
        Self { keys: vec![(key, subject.into())], skill: None }
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        set(&mut self.keys, key, value.into());
        self
    }

    /// The action as the subject of a sentence.
    pub fn phrase(&self) -> String {
        let (key, subject) = (self.keys[0].0, self.keys[0].1.as_str().unwrap_or(""));
        let subject = text::line(subject);
        let mut phrase = match key {
            "shell" => format!("`{subject}`"),
            "edit" => format!("an edit of {subject}"),
            "write" => format!("a write to {subject}"),
            "read" | "fetch" => format!("a {key} of {subject}"),
            "prompt" => "a plain prompt".to_owned(),
            "subagent" => "a subagent's task".to_owned(),
            "event" => format!("the event {subject}"),
            _ => format!("a call of {subject}"),
        };
        for (key, value) in &self.keys {
            match (*key, value.as_str()) {
                ("exit", _) => phrase += " that fails",
                ("agent", Some(agent)) => phrase += &format!(" in the agent {agent}"),
                _ => {}
            }
        }
        phrase + &self.skill.as_ref().map_or(String::new(), |skill| format!(" after /{skill}"))
    }
}

impl Draft {
    /// Expects only that no hook objects or crashes.
    pub fn allowing(way: &Way) -> Self {
        Self { way: way.clone(), expectations: vec![("expect", "allow".into())] }
    }

    /// Expects what has been seen.
    pub fn pinning(way: &Way, fate: &Fate, effects: &[Effect]) -> Self {
        let mut draft = Self::allowing(way);
        let expect = match fate {
            Fate::Denied(_) => "deny",
            Fate::Asked => "ask",
            Fate::Approved => "approve",
            Fate::WentThrough | Fate::Stopped => "allow",
        };
        draft = draft.with("expect", expect);
        if let Fate::Denied(reason) = fate {
            draft.expectations.extend(quote(reason).map(|text| ("reason", text.into())));
        }
        for effect in effects {
            let (key, text) = match effect {
                Effect::Rewrite(command) => ("rewrite", Some(command.as_str())),
                Effect::Context(text) => ("context", quote(text)),
                Effect::Continues(text) => ("continues", quote(text)),
                Effect::Notice(text) => ("notice", quote(text)),
            };
            if let Some(text) = text.filter(|_| draft.expects(key).is_none()) {
                draft = draft.with(key, text);
            }
        }
        draft
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        set(&mut self.expectations, key, value.into());
        self
    }

    pub fn without(mut self, key: &str) -> Self {
        self.expectations.retain(|(own, _)| *own != key);
        self
    }

    pub fn expects(&self, key: &str) -> Option<&Value> {
        self.expectations.iter().find(|(own, _)| *own == key).map(|(_, value)| value)
    }

    /// What it says of the action, such as "`ls` goes through".
    pub fn name(&self) -> String {
        let fate = match self.expects("expect").and_then(Value::as_str) {
            Some("deny") => "is stopped",
            Some("ask") => "needs the user's yes",
            Some("approve") => "is approved unasked",
            Some("abstain") => "is left to the user",
            _ => "goes through",
        };
        format!("{} {fate}", self.way.phrase())
    }

    /// Its `[[test]]`.
    pub fn table(&self, name: &str) -> String {
        let mut keys = vec![("name", name.into())];
        keys.extend(self.way.skill.iter().map(|skill| ("after", skill_test_name(skill).into())));
        keys.extend(self.way.keys.iter().chain(&self.expectations).cloned());
        format!("[[test]]\n{}", lines(&keys))
    }

    /// A test file with the settings of another, and with this as its last test.
    pub fn file(&self, settings: &TestFile) -> Result<TestFile, SourceError> {
        let skill = self.way.skill.iter().map(|skill| skill_test(skill)).collect::<String>();
        let text = format!("format = {FORMAT}\n{skill}{}", self.table(&self.name()));
        let tests = TestFile::parse(&Source::new(FILE_NAME, &text))?.tests;
        Ok(TestFile { tests, ..settings.clone() })
    }
}

fn set(keys: &mut Keys, key: &'static str, value: Value) {
    match keys.iter_mut().find(|(own, _)| *own == key) {
        Some((_, old)) => *old = value,
        None => keys.push((key, value)),
    }
}

pub(super) fn lines(keys: &Keys) -> String {
    keys.iter().fold(String::new(), |mut text, (key, value)| {
        let _ = writeln!(text, "{key} = {value}");
        text
    })
}

fn skill_test_name(skill: &str) -> String {
    format!("/{skill} is used")
}

/// The test in which a skill is used, which brings its hooks into the session.
pub(super) fn skill_test(skill: &str) -> String {
    Draft::allowing(&Way::new("prompt", &format!("/{skill}"))).table(&skill_test_name(skill))
}

/// A part of a hook's words that is likely to be the same next time: the first stretch of some
/// length that has no number, path or value in it.
fn quote(words: &str) -> Option<&str> {
    let is_unsteady = |c: char| c.is_ascii_digit() || c.is_control() || ":/=\"\\".contains(c);
    let stretches = words.split(is_unsteady).map(str::trim);
    let is_telling =
        |text: &&str| text.chars().filter(|c| c.is_alphabetic()).count() >= QUOTE_LEAST;
    let first_line = words.lines().map(str::trim).find(|line| !line.is_empty());
    let text = stretches.into_iter().find(is_telling).or(first_line)?;
    let Some((end, _)) = text.char_indices().nth(QUOTE_LIMIT) else { return Some(text) };
    Some(text[..end].rsplit_once(' ').map_or(&text[..end], |(words, _)| words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_leaves_out_what_changes_from_run_to_run() {
        for (words, quoted) in [
            ("Session started at: 2026-01-02 10:00", Some("Session started at")),
            ("/tmp/a1/x.ts:3: missing semicolon\nmore", Some("missing semicolon")),
            ("no", Some("no")),
            (" \n", None),
        ] {
            assert_eq!(quote(words), quoted);
        }
    }
}
