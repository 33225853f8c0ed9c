//! One hook: as its config lists it, and as the engine has loaded it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;

use serde::Deserialize;

use crate::contract::template::Values;
use crate::contract::{Event, Scope};
use crate::dialect::{Dialect, EventSpec};

/// The type of hook that is a program to run.
pub(super) const COMMAND: &str = "command";

/// A hook as a config file lists it.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Configured {
    /// The vendor's name for its event.
    pub event: String,
    pub matcher: Option<String>,
    /// Its type, such as `command`, `prompt` or `http`.
    pub kind: String,
    /// The command line. It is empty for a hook of any other type.
    pub command: String,
    /// All that the entry of another type says, for that type's handler.
    pub entry: serde_json::Value,
    /// What the entry gives for each placeholder of its type's template. It is empty for a type
    /// that is not run here.
    pub parts: Values,
    /// Seconds.
    pub timeout: Option<f64>,
    /// The entry asks that a failure of the hook deny the call.
    pub fail_closed: bool,
    pub options: Options,
    /// What the real engine acts on here and these rules do not, such as "the filter `Edit(*.md)`".
    pub unmodelled: Vec<String>,
    /// The bytes of its command in the file, or of its entry where it has no command.
    pub span: Range<usize>,
    pub matcher_span: Range<usize>,
    pub timeout_span: Range<usize>,
}

impl Configured {
    pub fn is_command(&self) -> bool {
        self.kind == COMMAND
    }

    /// Whether two entries say the same, wherever they stand.
    pub fn runs_like(&self, other: &Self) -> bool {
        (&self.event, &self.matcher, &self.command, &self.entry)
            == (&other.event, &other.matcher, &other.command, &other.entry)
            && (self.timeout, &self.options) == (other.timeout, &other.options)
    }
}

/// What only some engines let an entry say.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Options {
    pub name: Option<String>,
    /// Nothing waits for its answer.
    pub background: bool,
    /// With these, the command is a program and no shell is used.
    pub arguments: Option<Vec<String>>,
    /// A pattern that a shell command must match.
    pub command_pattern: Option<String>,
    /// A permission rule such as `Bash(git *)` that a call must match.
    pub condition: Option<String>,
    /// Where it runs, from its usual folder.
    pub folder: Option<String>,
    pub env: BTreeMap<String, String>,
    /// It no longer runs once the turn has been continued this often.
    pub loop_limit: Option<u64>,
}

/// A hook that the engine has loaded.
#[derive(Debug, Clone)]
pub(crate) struct Registered {
    pub configured: Configured,
    /// The dialect that its event's name belongs to.
    pub dialect: Dialect,
    pub scope: Scope,
    pub file: PathBuf,
    /// The line of its command, from 1.
    pub line: usize,
    /// Where it runs, unless hooks follow the shell.
    pub folder: PathBuf,
    /// The root of the plugin that it came with.
    pub plugin: Option<PathBuf>,
    pub plugin_name: Option<String>,
    /// It stands in that plugin's manifest.
    pub is_in_manifest: bool,
    /// It runs only while this is at work.
    pub within: Option<Within>,
}

/// A skill or an agent that has hooks of its own.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Within {
    pub holder: Holder,
    /// What it is called, the fullest name first.
    pub names: Vec<String>,
}

/// The agent that does some work and the skills that have been used, each by the name given.
pub(crate) type AtWork = BTreeSet<(Holder, String)>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Holder {
    /// Its hooks see what a subagent of its type does.
    Agent,
    /// Its hooks join the session when it is first used. A slash command is one too.
    Skill,
}

impl Registered {
    /// Its event, unless that is one which the dialect only knows by name.
    pub fn event(&self) -> Option<&EventSpec> {
        self.dialect.spec.events.get(&self.configured.event)
    }

    /// Whether it counts while these agents and skills are at work.
    pub fn is_awake(&self, at_work: &AtWork) -> bool {
        self.within.as_ref().is_none_or(|own| {
            at_work.iter().any(|(holder, name)| *holder == own.holder && own.names.contains(name))
        })
    }

    /// Gives a hook of a type that the dialect describes the parts that its handler needs. Says
    /// whether there is such a handler.
    pub fn read_parts(&mut self) -> bool {
        let grammar = super::Grammar::of(&self.dialect.spec.config);
        let entry = &mut self.configured;
        let Some(kind) = grammar.types.get(&entry.kind) else { return false };
        for (part, key) in &kind.parts {
            entry.parts.extend(entry.entry.get(key).map(|value| (part.clone(), value.clone())));
        }
        let unit = self.dialect.spec.config.timeout.as_ref();
        entry.timeout = unit.and_then(|unit| {
            let limit = entry.entry[&unit.key].as_f64().filter(|limit| *limit > 0.0)?;
            Some(limit / f64::from(unit.per_second))
        });
        super::handlers::find(entry).is_ok()
    }

    pub fn is_on(&self, event: Event) -> bool {
        self.event().is_some_and(|spec| spec.on.contains(&event))
    }
}
