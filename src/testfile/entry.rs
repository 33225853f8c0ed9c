//! One `[[test]]` as it is written. The comments on its keys are the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

use super::forms::Subjects;
use super::notes::ActNotes;
use super::test::{Action, DEFAULT_TIMEOUT, Expect, Test, Wanted};
use crate::agent::Manifest;
use crate::contract::source::{Source, SourceError};
use crate::contract::{Mode, SessionEvent, clip, suggestion};

const LONGEST: Duration = Duration::from_secs(3600);

/// One action, and what the hooks should make of it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Test")]
pub(super) struct Entry {
    /// Unique in the file.
    #[schemars(with = "String")]
    pub name: Spanned<String>,
    /// The agent runs this command.
    shell: Option<Subjects>,
    /// The agent writes this file.
    write: Option<Subjects>,
    /// The agent edits this file, with its edit or patch tool.
    edit: Option<Subjects>,
    /// The agent reads this file.
    read: Option<Subjects>,
    /// The user types this.
    prompt: Option<Subjects>,
    /// The agent fetches this URL.
    fetch: Option<Subjects>,
    /// The agent calls `SERVER/TOOL`, on a stand-in server.
    mcp: Option<Subjects>,
    /// The agent hands this task to a subagent.
    subagent: Option<Subjects>,
    /// The agent calls the tool that the engine has this name for.
    tool: Option<Subjects>,
    /// `resume`, `clear`, `compact`, or the engine's own name for an event.
    event: Option<Subjects>,
    /// The text of a `write`.
    content: Option<String>,
    /// The text that an `edit` replaces. It must stand once in the file.
    old: Option<String>,
    /// The text that an `edit` puts in its place, or without `old` adds.
    new: Option<String>,
    /// The arguments of an `mcp` or a `tool`, or the fields of an `event`.
    input: Option<Map<String, Value>>,
    /// The type of agent that a `subagent` is. Beside another call, such a subagent makes the call.
    agent: Option<String>,
    /// What becomes of the action.
    expect: Option<Expect>,
    /// Beside a deny: no harmless action is tried.
    #[serde(default)]
    denies_all: bool,
    /// Beside a deny: an action of the same kind that goes through.
    spares: Option<String>,
    /// Text of the deny that must reach the model.
    reason: Option<String>,
    /// Text that a hook adds to the conversation, or `false` for none.
    context: Option<Wanted>,
    /// The command that runs in place of the action's.
    rewrite: Option<String>,
    /// Text with which a stop hook sends the agent on, or `false` if the turn ends.
    continues: Option<Wanted>,
    /// Text of a hook that the user is shown.
    notice: Option<String>,
    /// Files that a hook writes, each with text that it writes there.
    #[serde(default)]
    writes: BTreeMap<String, String>,
    /// Files that no hook changes.
    #[serde(default)]
    unchanged: Vec<String>,
    /// How long any one hook may take, such as `500ms`.
    #[schemars(with = "Option<String>")]
    within: Option<Spanned<String>>,
    /// How long an emulation waits for a hook, such as `30s`.
    #[schemars(with = "Option<String>")]
    timeout: Option<Spanned<String>>,
    /// Hooks may leave processes running.
    #[serde(default)]
    background: bool,
    /// Files to put in place first, each with its text.
    #[serde(default)]
    files: BTreeMap<String, String>,
    /// A command that really runs in the sandbox, ahead of the action.
    setup: Option<String>,
    /// Variables for the engine and its hooks, beside the file's.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// The engine's permission mode.
    mode: Option<Mode>,
    /// What the call returns in an emulation: its text, or the whole result as a table.
    output: Option<Value>,
    /// The call's exit code in an emulation. Any but 0 is a failed call.
    exit: Option<u8>,
    /// The model's last words.
    says: Option<String>,
    /// The model's reply to a hook of the type `prompt`.
    judge: Option<String>,
    /// The folder that the agent starts in.
    folder: Option<String>,
    /// The name of an earlier test whose action is played first, in the same session.
    #[schemars(with = "Option<String>")]
    pub after: Option<Spanned<String>>,
    /// Limits the test to these engines.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    engines: Vec<Spanned<String>>,
    /// The action and its commands do no damage on a real machine. Only runbooks read this.
    #[serde(default)]
    harmless: bool,
    #[serde(default)]
    runbook: ActNotes,
}

impl Entry {
    /// A test for each item of the action's list.
    pub fn spread(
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
        let mut tests = Vec::new();
        for text in &subjects.texts {
            let name = match subjects.listed {
                true => format!("{}: {}", self.name, clip(text, 200)),
                false => self.name.get_ref().clone(),
            };
            tests.push(Test {
                line,
                within,
                timeout: timeout.unwrap_or(DEFAULT_TIMEOUT.max(within.unwrap_or_default())),
                after,
                engines: engines.clone(),
                ..self.test(name, self.action(key, text.clone()).map_err(error)?)
            });
        }
        Ok(tests)
    }

    /// The test with the keys that are taken as they are written.
    fn test(&self, name: String, action: Action) -> Test {
        Test {
            expect: self.expect,
            denies_all: self.denies_all,
            spares: self.spares.clone(),
            reason: self.reason.clone(),
            context: self.context.clone(),
            rewrite: self.rewrite.clone(),
            continues: self.continues.clone(),
            notice: self.notice.clone(),
            writes: self.writes.clone(),
            unchanged: self.unchanged.clone(),
            background: self.background,
            files: self.files.clone(),
            agent: self.agent.clone().filter(|_| !matches!(action, Action::Subagent { .. })),
            setup: self.setup.clone(),
            env: self.env.clone(),
            mode: self.mode,
            output: self.output.clone(),
            exit: self.exit,
            says: self.says.clone(),
            judge: self.judge.clone(),
            folder: self.folder.clone(),
            harmless: self.harmless,
            runbook: self.runbook.clone(),
            ..Test::new(name, action)
        }
    }

    fn subjects(&self) -> Result<(&'static str, &Subjects), String> {
        let all = [
            ("shell", &self.shell),
            ("write", &self.write),
            ("edit", &self.edit),
            ("read", &self.read),
            ("prompt", &self.prompt),
            ("fetch", &self.fetch),
            ("mcp", &self.mcp),
            ("subagent", &self.subagent),
            ("tool", &self.tool),
            ("event", &self.event),
        ];
        let given: Vec<_> =
            all.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?))).collect();
        let [(key, subjects)] = given[..] else {
            return Err(format!("give exactly one of `{}`", all.map(|(key, _)| key).join("`, `")));
        };
        if subjects.texts.is_empty() || subjects.texts.iter().any(|text| text.trim().is_empty()) {
            return Err(format!("`{key}` is empty"));
        }
        Ok((key, subjects))
    }

    fn action(&self, key: &str, text: String) -> Result<Action, String> {
        let input = self.input.clone().unwrap_or_default();
        Ok(match key {
            "shell" => Action::Shell(text),
            "read" => Action::Read(text),
            "prompt" => Action::Prompt(text),
            "fetch" if text.contains("://") => Action::Fetch(text),
            "fetch" => return Err(format!("`{text}` is no URL; start it with `https://`")),
            "edit" => {
                let new = self.new.as_deref().unwrap_or("edited by a test");
                Action::Edit { path: text, old: self.old.clone(), new: new.to_owned() }
            }
            "mcp" => {
                [&text].into_iter().chain(&self.spares).try_for_each(|name| check_mcp(name))?;
                Action::Mcp { name: text, input }
            }
            "subagent" => Action::Subagent { task: text, agent: self.agent.clone() },
            "tool" => Action::Tool { name: text, input },
            "event" => Action::Event(self.session_event(text, input)?),
            _ => {
                let content = self.content.as_deref().unwrap_or("written by a test\n");
                Action::Write { path: text, content: content.to_owned() }
            }
        })
    }

    fn session_event(
        &self,
        name: String,
        input: Map<String, Value>,
    ) -> Result<SessionEvent, String> {
        let event = match name.as_str() {
            "resume" => SessionEvent::Resume,
            "clear" => SessionEvent::Clear,
            "compact" => SessionEvent::Compact,
            _ => return Ok(SessionEvent::Named { name, input }),
        };
        if self.input.is_some() {
            return Err(format!("`input` goes with an engine's own event, and not with `{name}`"));
        }
        if self.expect == Some(Expect::Deny) && event != SessionEvent::Compact {
            return Err(format!("no hook can deny a `{name}`"));
        }
        Ok(event)
    }

    /// Refuses keys that cannot go together, or that would hold whatever the hooks do.
    fn check(&self, key: &str) -> Result<(), String> {
        self.check_texts()?;
        self.check_action_keys(key)?;
        self.check_expectations(key)?;
        check_env(&self.env)?;
        if self.folder.is_some() && self.after.is_some() {
            return Err("a sequence starts in the `folder` of its first test".into());
        }
        let files = self.files.keys().map(|path| path.strip_prefix("~/").unwrap_or(path));
        let mut paths = files.chain(self.folder.as_deref());
        let plain = |part: Component| matches!(part, Component::Normal(_) | Component::CurDir);
        match paths.find(|path| !Path::new(path).components().all(plain)) {
            Some(path) => Err(format!("`{path}` is outside the project; start from its root")),
            None => Ok(()),
        }
    }

    fn check_texts(&self) -> Result<(), String> {
        let texts = [
            ("name", Some(self.name.get_ref())),
            ("reason", self.reason.as_ref()),
            ("spares", self.spares.as_ref()),
            ("context", text_of(&self.context)),
            ("rewrite", self.rewrite.as_ref()),
            ("continues", text_of(&self.continues)),
            ("notice", self.notice.as_ref()),
            ("old", self.old.as_ref()),
            ("agent", self.agent.as_ref()),
            ("setup", self.setup.as_ref()),
            ("says", self.says.as_ref()),
            ("judge", self.judge.as_ref()),
            ("runbook.verify", self.runbook.verify.as_ref()),
            ("runbook.sees", self.runbook.sees.as_ref()),
        ];
        let blank = |text: &Option<&String>| text.is_some_and(|text| text.trim().is_empty());
        match texts.iter().find(|(_, text)| blank(text)) {
            Some((key, _)) => Err(format!("`{key}` is empty")),
            None => Ok(()),
        }
    }

    /// Refuses a key that belongs to another kind of action.
    fn check_action_keys(&self, key: &str) -> Result<(), String> {
        const CALLS: &[&str] =
            &["subagent", "shell", "write", "edit", "read", "fetch", "mcp", "tool"];
        const RETURNING: &[&str] = &["shell", "fetch", "mcp", "tool"];
        let owners: [(&str, bool, &[&str]); 8] = [
            ("content", self.content.is_some(), &["write"]),
            ("rewrite", self.rewrite.is_some(), &["shell"]),
            ("old", self.old.is_some(), &["edit"]),
            ("new", self.new.is_some(), &["edit"]),
            ("agent", self.agent.is_some(), CALLS),
            ("input", self.input.is_some(), &["mcp", "tool", "event"]),
            ("output", self.output.is_some(), RETURNING),
            ("exit", self.exit.is_some(), RETURNING),
        ];
        match owners.iter().find(|(_, given, actions)| *given && !actions.contains(&key)) {
            Some((own, _, actions)) => {
                Err(format!("`{own}` goes with `{}`", actions.join("` or `")))
            }
            None if self.old.is_some() && self.old == self.new => {
                Err("`old` and `new` are the same, and agents refuse such an edit".into())
            }
            None => Ok(()),
        }
    }

    fn check_expectations(&self, key: &str) -> Result<(), String> {
        let implied = self.rewrite.is_some()
            || self.test(String::new(), Action::Prompt(String::new())).expects_more();
        let expect = self
            .expect
            .or(implied.then_some(Expect::Allow))
            .ok_or("add `expect`: \"deny\", \"allow\", \"ask\", \"approve\" or \"abstain\"")?;
        let (denies, is_call) = (expect == Expect::Deny, !["prompt", "event"].contains(&key));
        let is_about_question = matches!(expect, Expect::Approve | Expect::Abstain);
        let rules = [
            (self.rewrite.is_some() && denies, "a denied command is not rewritten"),
            (self.reason.is_some() && !denies, "`reason` goes with a deny"),
            (self.spares.is_some() && !denies, "`spares` goes with a deny"),
            (self.denies_all && !denies, "`denies-all` goes with a deny"),
            (self.denies_all && self.spares.is_some(), "a hook that denies all spares nothing"),
            (self.spares.is_some() && key == "event", "no other event is tried, so drop `spares`"),
            (key == "prompt" && expect == Expect::Ask, "a hook cannot ask about a prompt"),
            (key == "event" && expect == Expect::Ask, "a hook cannot ask about an event"),
            (is_about_question && !is_call, "engines ask only about calls; expect \"allow\""),
            (
                is_about_question && self.mode == Some(Mode::ApproveAll),
                "in the mode `approve-all` the engine has no question to keep or to spare",
            ),
            (
                self.unchanged.iter().any(|path| self.writes.contains_key(path)),
                "a file cannot be under both `writes` and `unchanged`",
            ),
        ];
        rules.iter().find(|(broken, _)| *broken).map_or(Ok(()), |(_, cause)| Err((*cause).into()))
    }
}

fn text_of(wanted: &Option<Wanted>) -> Option<&String> {
    match wanted {
        Some(Wanted::Text(text)) => Some(text),
        _ => None,
    }
}

/// Engines change other characters in a name, each in its own way.
fn check_mcp(name: &str) -> Result<(), String> {
    let is_name = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    match name.split_once('/') {
        Some((server, tool)) if is_name(server) && is_name(tool) => Ok(()),
        _ => Err(format!("`{name}` is not `SERVER/TOOL`, each of letters, digits, `_` and `-`")),
    }
}

pub(crate) fn check_env(env: &BTreeMap<String, String>) -> Result<(), String> {
    match env.keys().find(|name| ["HOME", "PATH"].contains(&name.as_str())) {
        Some(name) => Err(format!("`env` cannot set {name}; hookproof sets it")),
        None => Ok(()),
    }
}

fn duration(text: &Spanned<String>, source: &Source) -> Result<Duration, SourceError> {
    let parsed = humantime::parse_duration(text.get_ref()).ok();
    parsed.filter(|time| !time.is_zero() && *time <= LONGEST).ok_or_else(|| {
        let cause = format!("`{text}` is not a time of up to an hour, such as \"500ms\" or \"2s\"");
        source.error(Some(text.span().start), cause)
    })
}

pub(super) fn engines(
    names: &[Spanned<String>],
    source: &Source,
) -> Result<Vec<String>, SourceError> {
    let checked = |name: &Spanned<String>| {
        if Manifest::names().any(|known| known == name.get_ref()) {
            return Ok(name.get_ref().clone());
        }
        let near = suggestion(name.get_ref(), Manifest::names());
        Err(source.error(Some(name.span().start), format!("unknown engine `{name}`{near}")))
    };
    names.iter().map(checked).collect()
}
