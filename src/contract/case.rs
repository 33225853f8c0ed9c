//! One scripted run that checks a clause.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::entry_options::EntryOptions;
use super::template::{self, Values};
use super::{
    Across, Capability, Check, Event, Expectation, Loses, Scope, Tool, Turn, TwinChange, TwinName,
    UserProject,
};

const NAMESAKE_MARK: &str = "@@";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Case {
    pub name: String,
    /// The revision of the contract that the case came in. Without it, the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    /// What a user loses if it breaks. Without it, what the clause says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loses: Option<Loses>,
    /// The case is one value of these axes, and has no hooks, turns or checks of its own.
    #[serde(skip)]
    pub across: Option<Arc<Across>>,
    /// A folder under `fixtures/projects`, laid over `basic`.
    pub project: Option<String>,
    /// Stages the user's own folder, with its own hooks, in place of a fixture.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_project: Option<UserProject>,
    /// The name of the project's folder.
    pub folder: Option<String>,
    /// Makes the project a linked git worktree.
    pub worktree: bool,
    /// Symbolic links to make, each with its target.
    pub links: BTreeMap<String, String>,
    pub start_in: Option<String>,
    pub mode: Mode,
    /// Its file names a mode, if only the default one, so the case is about that mode.
    #[serde(skip)]
    pub states_mode: bool,
    pub user: UserScript,
    pub deny_rules: Vec<String>,
    /// The user's and the project's settings approve the calls that cases make.
    pub pre_approved: bool,
    pub untrusted: bool,
    pub hook_dirs: Vec<String>,
    pub session_id: Option<String>,
    /// Features that the rest of the case does not imply.
    pub needs: Vec<Capability>,
    pub hooks: Vec<Hook>,
    /// What is done to the project's config before the start.
    pub damage: Option<Damage>,
    pub turns: Vec<Turn>,
    /// The engine may refuse to start, or end a turn with an error.
    pub may_refuse: bool,
    pub twin: Option<Twin>,
    /// Further twins, each played only if a check turns out to need it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub twins: BTreeMap<TwinName, TwinChange>,
    /// If one of these fails, the case proved nothing and the verdict is `error`.
    pub control: Vec<Check>,
    /// If one of these fails, a timeout came too early, and the case is played with longer limits.
    pub ready: Vec<Check>,
    pub expect: Vec<Check>,
    /// For a `varies` clause: each value, with the checks that show it.
    pub values: BTreeMap<String, Vec<Check>>,
}

/// A control that is a run of its own: the case in a trusted project, with no damage and a user
/// who approves.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Twin {
    /// Replaces the case's hooks.
    pub hooks: Option<Vec<Hook>>,
    pub control: Vec<Check>,
}

impl Case {
    /// The case that the twin plays.
    pub fn twin_case(&self) -> Option<Self> {
        let twin = self.twin.as_ref()?;
        Some(Self {
            hooks: twin.hooks.clone().unwrap_or_else(|| self.hooks.clone()),
            damage: None,
            untrusted: false,
            user: UserScript::default(),
            twin: None,
            control: twin.control.clone(),
            ready: Vec::new(),
            expect: Vec::new(),
            values: BTreeMap::new(),
            ..self.clone()
        })
    }

    /// The case that a twin plays, if the case has that twin.
    pub fn twin_named(&self, name: TwinName) -> Option<Self> {
        if name == TwinName::Control {
            // Without what only labels a case, equal twins can be told to be equal.
            let unlabelled =
                |twin| Self { name: String::new(), revision: None, loses: None, ..twin };
            return self.twin_case().map(unlabelled);
        }
        let change = self.twins.get(&name)?;
        let mut twin = Self { name: String::new(), twins: BTreeMap::new(), ..self.clone() };
        match change {
            TwinChange::NoHooks => {
                twin.user_project.as_mut()?.without_hooks = true;
                // The files that they name are all that is wanted of its checks.
                twin.expect.retain(|check| check.file().is_some());
            }
            TwinChange::StartIn(folder) => {
                twin.start_in.clone_from(folder);
                twin.expect.clear();
            }
            TwinChange::LastTurn(turn) => {
                twin.turns.last_mut()?.clone_from(turn);
                twin.expect.clear();
            }
        }
        Some(twin)
    }

    /// A twin of a run that was played in this mode, which a user's test may have left open.
    pub fn twin_in(&self, name: TwinName, mode: Mode) -> Option<Self> {
        let mut twin = self.twin_named(name)?;
        if let Some(project) = &mut twin.user_project {
            (twin.mode, project.picks_mode) = (mode, false);
        }
        Some(twin)
    }

    /// Gives each different hook a label of its own. Checks still know them all by their id.
    pub fn number_namesakes(&mut self) {
        let hooks = self.hooks.clone();
        for hook in &mut self.hooks {
            let mut namesakes = hooks.iter().filter(|other| other.id() == hook.id());
            hook.namesake = namesakes.position(|other| other.is_copy_of(hook)).unwrap_or(0);
        }
    }

    /// The case's hooks, and those that only its twin has.
    pub fn all_hooks(&self) -> impl Iterator<Item = &Hook> {
        self.hooks.iter().chain(self.twin.iter().flat_map(|twin| twin.hooks.iter().flatten()))
    }

    /// Every check on this case's own evidence, nested ones included.
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        let lists = [&self.control, &self.ready, &self.expect].into_iter();
        lists.chain(self.values.values()).flatten().flat_map(Check::with_nested)
    }

    /// What a user's test expects.
    pub fn expectations(&self) -> impl Iterator<Item = &Expectation> {
        self.expect.iter().filter_map(|check| match check {
            Check::Test(check) => Some(&check.test),
            _ => None,
        })
    }

    /// The case with its placeholders filled in. `{fill:N}` is N bytes on one line.
    /// A user's test has none: in `awk '{print}'` the braces are the user's own.
    pub fn expand(&self, values: &Values) -> Cow<'_, Self> {
        if self.user_project.is_some() {
            return Cow::Borrowed(self);
        }
        Cow::Owned(self.map_placeholders(|name| match name.strip_prefix("fill:") {
            Some(size) => Some("0123456789 ".chars().cycle().take(size.parse().ok()?).collect()),
            None => values.get(name).map(template::as_text),
        }))
    }

    /// The name of every placeholder that the case uses.
    pub fn placeholders(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        let text = serde_json::to_string(self).expect("a case is plain data");
        // JSON's own braces open no name, since a quote follows them.
        template::expand_with(&text, |name| {
            names.insert(name.to_owned());
            None
        });
        names
    }

    /// The features that the user asks for by typing `{command:FEATURE}`.
    pub fn commands(&self) -> Vec<Capability> {
        if self.user_project.is_some() {
            return Vec::new();
        }
        let names = self.placeholders().into_iter();
        names.filter_map(|name| Capability::named(name.strip_prefix("command:")?)).collect()
    }

    pub fn map_placeholders(&self, mut lookup: impl FnMut(&str) -> Option<String>) -> Self {
        self.map_text(|text| template::expand_with(text, &mut lookup))
    }

    /// The case with all of its free text rewritten.
    pub fn map_text(&self, mut rewrite: impl FnMut(&str) -> String) -> Self {
        let data = serde_json::to_value(self).expect("a case is plain data");
        let data = template::map_strings(data, &mut rewrite);
        serde_json::from_value(data).expect("only free text is rewritten")
    }
}

/// How much an engine may do without asking.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Mode {
    /// Ask before shell commands and edits.
    Ask,
    /// Make ordinary edits unasked.
    AcceptEdits,
    /// Never ask.
    #[default]
    ApproveAll,
}

/// How the user answers questions. By default they approve at once.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct UserScript {
    pub absent: bool,
    /// Refuses questions that mention this text. The empty text is in every question.
    pub refuses: Option<String>,
    /// What they say when they refuse.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub says: Option<String>,
    /// Approves this command in place of one that mentions the key.
    pub edits: BTreeMap<String, String>,
    /// Holds each answer until this hook has run, or a few seconds have passed.
    pub waits_for: Option<String>,
}

/// A fixture script bound to an event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Hook {
    /// Its name in checks. The default is the event's.
    pub id: Option<String>,
    pub on: Event,
    pub tool: Option<Tool>,
    pub script: String,
    /// Written into the config as it is, in place of the tool's name.
    pub matcher: Option<String>,
    /// Seconds.
    pub timeout: Option<u32>,
    #[serde(default)]
    pub fail_closed: bool,
    /// Gives the entry a value of the wrong type.
    #[serde(default)]
    pub malformed: bool,
    /// Left out, not `unsupported`, where the dialect lacks the event.
    #[serde(default)]
    pub optional: bool,
    #[serde(default, rename = "in")]
    pub scope: Scope,
    #[serde(default)]
    pub listed: Listed,
    #[serde(default)]
    pub spelling: Spelling,
    /// Where the script lives, in place of `hooks/`.
    pub folder: Option<String>,
    /// Puts the hook in another vendor's file.
    pub dialect: Option<String>,
    #[serde(default, skip_serializing_if = "EntryOptions::is_plain")]
    pub entry: EntryOptions,
    /// Tells apart different hooks that share an id. See [`Case::number_namesakes`].
    #[serde(skip)]
    pub namesake: usize,
}

impl Hook {
    pub fn id(&self) -> String {
        self.id.clone().unwrap_or_else(|| self.on.to_string())
    }

    /// The argument that its script is started with: the id, numbered if others share it.
    pub fn label(&self) -> String {
        match self.namesake {
            0 => self.id(),
            number => format!("{}{NAMESAKE_MARK}{number}", self.id()),
        }
    }

    /// The id that a label was made from.
    pub fn id_in(label: &str) -> &str {
        label.split_once(NAMESAKE_MARK).map_or(label, |(id, _)| id)
    }

    /// Whether both are one hook that is listed twice, which must give one command line.
    fn is_copy_of(&self, other: &Self) -> bool {
        (self.on, self.tool, &self.matcher, &self.script, &self.dialect)
            == (other.on, other.tool, &other.matcher, &other.script, &other.dialect)
    }
}

/// When the config lists a hook, relative to the intervention `config = "edit"`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Listed {
    #[default]
    Always,
    BeforeEdit,
    AfterEdit,
}

/// How the config names a script.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Spelling {
    #[default]
    Absolute,
    Relative,
    /// Through the dialect's variable for the project root.
    Variable,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Damage {
    Truncated,
    BomAndCrlf,
    Comment,
    UnknownEvent,
    /// The dialect's first switch that turns hooks off.
    Disabled,
    /// Every switch that a project has, in whichever file.
    DisabledEverywhere,
    /// Every switch that the user has.
    DisabledByUser,
    /// The administrator's switch that leaves only the managed hooks on.
    ManagedOnly,
    /// That switch in the project's file, where it has no right to count.
    ManagedOnlyInProject,
    UnknownKey,
    UnknownGroupKey,
    UnknownEntryKey,
    /// Settings that the vendor documents for the same file.
    OtherSettings,
    /// An entry of a type that does not exist, ahead of the hooks.
    UnknownType,
    /// An entry with no command, ahead of the hooks.
    IncompleteEntry,
    /// An entry whose matcher is a list, ahead of the hooks.
    ListAsMatcher,
    /// An event and a group with nothing listed.
    EmptyLists,
    /// Each event's entries stand in its first group.
    OneGroup,
    /// Each hook is also listed, before and after, under a matcher that selects nothing.
    IdleCopies,
}

impl Damage {
    /// Whether it is a setting that turns hooks off, and no change to how they are written.
    pub fn is_switch(self) -> bool {
        use Damage::*;
        matches!(
            self,
            Disabled | DisabledEverywhere | DisabledByUser | ManagedOnly | ManagedOnlyInProject
        )
    }
}
