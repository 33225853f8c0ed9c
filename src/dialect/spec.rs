//! The format of a dialect file.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::extras::{Entries, InPlugin, Managed};
use super::switch::Switch;
use crate::contract::{Answer, Capability, Event, Scope, Tool};

/// One vendor's spelling of hooks.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Spec {
    #[serde(default, rename = "format")]
    _format: u32,
    pub name: String,
    pub config: Config,
    #[serde(default)]
    pub variables: Variables,
    pub tools: BTreeMap<Tool, ToolSpec>,
    /// What the user types to use a feature, such as a slash command.
    #[serde(default)]
    pub commands: BTreeMap<Capability, String>,
    /// The engine refuses a summary of fewer characters when it compacts a conversation.
    pub shortest_summary: Option<u16>,
    /// The fields of every payload.
    #[serde(default)]
    pub payload: Map<String, Value>,
    /// The vendor's events, by the vendor's names.
    pub events: BTreeMap<String, EventSpec>,
    /// Further events that the vendor knows and no clause uses.
    #[serde(default)]
    pub other_events: Vec<String>,
    /// Events of ours that the vendor comes close to, each with why no case can use it.
    #[serde(default)]
    pub undriven: BTreeMap<Event, String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Config {
    pub layout: Layout,
    /// The project's file, from its root. With `home_only`, it is a copy of `user`.
    #[serde(default)]
    pub project: String,
    /// The dialect names no `project` file, so a case's project hooks go in the user's.
    #[serde(skip)]
    pub home_only: bool,
    /// hookproof's own host program loads the plugin, so the engine knows of no config file.
    #[serde(default)]
    pub hosted: bool,
    /// A person's own file in the project, from its root.
    pub local: Option<String>,
    /// The user's file, from HOME.
    pub user: Option<String>,
    /// The file's name in a hook folder.
    pub hook_dir: Option<String>,
    pub managed: Option<Managed>,
    pub in_plugin: Option<InPlugin>,
    /// Patterns for further files with hooks, from the project's root and from HOME alike.
    #[serde(default)]
    pub other_files: Vec<String>,
    /// For executables: what may follow an event's name in the names of its further files.
    #[serde(default)]
    pub endings: Vec<String>,
    pub without_shell: Option<WithoutShell>,
    /// The key that holds the events. Without it they stand at the top.
    pub root: Option<String>,
    /// Further keys of the file.
    #[serde(default)]
    pub top: Map<String, Value>,
    /// One hook's entry, with `{command}`.
    #[serde(default)]
    pub entry: Map<String, Value>,
    #[serde(default)]
    pub entries: Entries,
    /// Harmless settings that the vendor documents for the same file.
    pub other_settings: Option<Map<String, Value>>,
    /// Settings that approve the cases' calls in advance: a table or a text for each file, from
    /// HOME and from the project's root alike.
    #[serde(default)]
    pub allow_rules: BTreeMap<String, Value>,
    /// The key of a matcher, if the engine has them.
    pub matcher: Option<String>,
    /// What marks a matcher as a regular expression, where a bare one is a glob or a name.
    pub regex_prefix: Option<String>,
    pub timeout: Option<Timeout>,
    /// Keys that make an entry fail closed.
    pub fail_closed: Option<Map<String, Value>>,
    /// Keys that switch a file's hooks off.
    pub disable: Option<Map<String, Value>>,
    /// Further ways for a project to switch hooks off.
    #[serde(default)]
    pub switches: Vec<Switch>,
    /// For the plugin layout: a built-in plugin's file name, or a plugin's text.
    pub plugin: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Layout {
    /// Each event lists groups of a matcher and `hooks`.
    Grouped,
    /// Each event lists entries.
    Flat,
    /// One list holds every entry, and each entry names its event.
    List,
    /// Each hook is an executable file that is named after its event.
    Executables,
    /// A generated plugin hands events to the scripts.
    Plugin,
}

/// Which of its hooks' commands an engine starts by itself, with no shell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum WithoutShell {
    Always,
    OneWord,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Timeout {
    pub key: String,
    /// How many of the engine's units make a second.
    pub per_second: u32,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Variables {
    /// The variables that name the project root, the vendor's own first.
    pub project: Vec<String>,
    /// The variable that names a file for the start hook's `export` lines.
    pub env_file: Option<String>,
    /// Who sees a variable that the start hook sets.
    pub reach: Option<Reach>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reach {
    Hooks,
    Shell,
}

/// A tool as hooks see it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct ToolSpec {
    pub name: String,
    /// The name in the vendor's documents, where hooks see another.
    pub documented_name: Option<String>,
    /// For the MCP tool: what the engine writes for a `-` in a server's or a tool's name.
    pub dash_becomes: Option<String>,
    /// Further names by which a matcher selects it.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// For the tool that delegates: the argument that names the type of agent.
    pub agent_key: Option<String>,
    /// The engine does not give this tool to a subagent.
    #[serde(default)]
    pub parent_only: bool,
    /// For the tool that writes: the most bytes that it takes in one call.
    pub longest: Option<usize>,
    /// For the tool that writes: it refuses a file that exists.
    #[serde(default)]
    pub only_new: bool,
    /// For the tool that edits: it refuses every path with `..` in it.
    #[serde(default)]
    pub no_dot_dot: bool,
    /// For the shell: it refuses a command that runs `sleep`.
    #[serde(default)]
    pub no_sleep: bool,
    /// For the shell: of equal commands in one reply, the engine keeps only the first.
    #[serde(default)]
    pub no_repeats: bool,
    pub input: Value,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct EventSpec {
    /// Which of our events this is.
    pub on: Vec<Event>,
    /// The tools that it fires for. Empty is all.
    #[serde(default)]
    pub tools: Vec<Tool>,
    /// It fires beside the vendor's main event for the same thing, which is the one that cases use.
    #[serde(default)]
    pub secondary: bool,
    /// What a matcher is tried on. The default is the tool's name.
    pub subject: Option<String>,
    #[serde(default)]
    pub payload: Map<String, Value>,
    /// Top-level fields that the vendor does not promise every time.
    #[serde(default)]
    pub optional: Vec<String>,
    /// Values by JSON pointer. A payload that has them all says itself that it is not our event.
    #[serde(default)]
    pub except: Map<String, Value>,
    /// A JSON pointer to the conversation so far, which is not what the event is about.
    pub history: Option<String>,
    /// The vendor documents exit code 2 as a deny, or on stop as a continuation.
    #[serde(default)]
    pub exit_2: bool,
    /// The vendor has no deny but one that also ends the turn.
    #[serde(default)]
    pub deny_ends_turn: bool,
    /// The vendor documents it, and the engine was seen never to run a hook on it.
    #[serde(default)]
    pub never_runs: bool,
    /// A notice is a line of its own ahead of the answer, and no field of it.
    #[serde(default)]
    pub notice_apart: bool,
    #[serde(default)]
    pub answers: BTreeMap<Answer, Form>,
}

/// How a hook gives an answer: a JSON template to print, or a line of shell.
pub(crate) type Form = Value;

impl Config {
    /// The file that a case's hooks go in for this scope, from the scope's folder.
    pub fn path(&self, scope: Scope) -> Option<&str> {
        match scope {
            Scope::User => self.user.as_deref(),
            Scope::Project => Some(&self.project),
            Scope::Local => self.local.as_deref(),
            Scope::HookDir => self.hook_dir.as_deref(),
            Scope::Managed => self.managed.as_ref().map(|managed| managed.file.as_str()),
            Scope::Plugin => self.in_plugin.as_ref().map(|plugin| plugin.file.as_str()),
        }
    }

    /// Every switch that a project has, the one in the hook config first.
    pub fn all_switches(&self) -> impl Iterator<Item = Switch> {
        let files = [Some(&self.project), self.local.as_ref()].into_iter().flatten();
        let own = files
            .filter_map(|file| Some(Switch { file: file.clone(), keys: self.disable.clone()? }));
        own.chain(self.switches.clone())
    }
}

impl Spec {
    pub(super) fn validate(&self) -> Result<(), String> {
        let denies_shell = self
            .events_for(Event::PreTool, Some(Tool::Shell))
            .any(|(_, event)| event.answers.contains_key(&Answer::Deny));
        if !self.tools.contains_key(&Tool::Shell) || !denies_shell {
            return Err(
                "a dialect needs `tools.shell` and a `pre-tool` event that can deny it".into()
            );
        }
        self.config.validate_layout()?;
        self.config.validate_places()?;
        self.config.switches.iter().try_for_each(Switch::validate)
    }

    /// The vendor's events that stand for `on` with this tool, the most specific first.
    pub fn events_for(
        &self,
        on: Event,
        tool: Option<Tool>,
    ) -> impl Iterator<Item = (&str, &EventSpec)> {
        let events = self.events.iter().filter(move |(_, e)| e.on.contains(&on) && !e.secondary);
        let specific =
            events.clone().filter(move |(_, e)| tool.is_some_and(|t| e.tools.contains(&t)));
        let general = events.filter(|(_, event)| event.tools.is_empty());
        specific.chain(general).map(|(name, event)| (name.as_str(), event))
    }
}
