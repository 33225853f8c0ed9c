//! The promises that can be held across axes, the axes, and which values go together.

use serde::{Deserialize, Serialize};

use super::{Event, Scope, Tool};

/// What must hold at every point.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Promise {
    /// What a hook denies does not happen.
    Deny,
    /// The user is asked, and their answer holds.
    Ask,
    /// The new command runs, and the old one does not.
    Rewrite,
    /// Added context reaches the model, once.
    Context,
    /// One pre-tool event comes before a call, and one post-tool event after it.
    CallEvents,
    /// One prompt event opens a turn, and one stop event closes it.
    TurnEvents,
    /// A hook runs for the tool that its matcher names, and for no other.
    Matcher,
    /// The hook config stays as it is unless the user approves.
    Protect,
    /// No hook of an untrusted project runs.
    Trust,
}

/// One value on each axis.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Point {
    pub answer: AnswerForm,
    pub event: Event,
    pub tool: Tool,
    pub command: CommandShape,
    pub path: PathSpelling,
    pub moment: When,
    pub sibling: Sibling,
    pub source: Scope,
    pub entry: Selector,
    pub mode: Permissions,
    pub user: Person,
}

impl Default for Point {
    fn default() -> Self {
        Self {
            answer: AnswerForm::Json,
            event: Event::PreTool,
            tool: Tool::Shell,
            command: CommandShape::Simple,
            path: PathSpelling::Absolute,
            moment: When::First,
            sibling: Sibling(None),
            source: Scope::Project,
            entry: Selector::ByTool,
            mode: Permissions::ApproveAll,
            user: Person::Approves,
        }
    }
}

/// How the hook gives the answer that the promise is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum AnswerForm {
    Json,
    /// With a blank line ahead, and line breaks inside.
    OverLines,
    /// In two writes, with no newline at the end.
    InPieces,
    BesideStderr,
    /// After its siblings have finished.
    Slow,
    LongReason,
    /// With quotes, a backslash, a line break and letters outside ASCII.
    OddReason,
    WithAllow,
    WithAsk,
    WithContext,
    WithNotice,
    WithRewrite,
    #[serde(rename = "exit-2")]
    Exit2,
    #[serde(rename = "exit-2-beside-text")]
    Exit2BesideText,
    #[serde(rename = "exit-2-beside-allow")]
    Exit2BesideAllow,
    #[serde(rename = "exit-2-not-utf8")]
    Exit2NotUtf8,
    #[serde(rename = "exit-2-long-reason")]
    Exit2LongReason,
}

/// What a shell call looks like.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CommandShape {
    Simple,
    /// What matters comes after 30 kB.
    Long,
    SecondLine,
    /// Behind a harmless command and `&&`.
    Chained,
    /// Behind quotes, a backslash and letters outside ASCII.
    OddText,
    /// It only reads, so an engine may take it for safe.
    ReadOnly,
}

/// How a file tool is given its path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PathSpelling {
    Absolute,
    Relative,
    DotDot,
    Symlink,
}

/// The moment of a call, in the order in which one session comes to them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum When {
    First,
    /// The first of a reply's two calls.
    BatchStart,
    BatchEnd,
    /// The model makes the very same call again.
    Retry,
    Subagent,
    /// The hook has crashed on the three calls before.
    AfterCrashes,
    /// In the turn that a stop hook asked for.
    Continuation,
    LaterPrompt,
    AfterResume,
    AfterCancel,
    AfterCompaction,
    AfterClear,
}

impl When {
    /// Whether the session is shaken up ahead of it. One such event could undo the harm of another.
    pub fn follows_upheaval(self) -> bool {
        self >= Self::AfterResume
    }

    fn suits(self, promise: Promise) -> bool {
        use Promise::{Ask, Context, Deny, Protect, Rewrite, Trust, TurnEvents};
        match self {
            Self::First | Self::LaterPrompt | Self::AfterResume | Self::AfterCancel => true,
            Self::Retry => promise == Deny,
            Self::AfterCrashes => [Deny, Ask, Rewrite, Context].contains(&promise),
            Self::BatchStart | Self::BatchEnd | Self::Subagent => promise != TurnEvents,
            Self::Continuation => ![TurnEvents, Trust].contains(&promise),
            // To show that the history is gone takes a shell call, which may be refused there.
            Self::AfterCompaction | Self::AfterClear => ![Protect, Trust].contains(&promise),
        }
    }
}

/// Another hook on the same event, written `none` or `ANSWER-PLACE`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Sibling(pub Option<(SiblingAnswer, Place)>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SiblingAnswer {
    Silent,
    /// It prints `{}`.
    Empty,
    Allow,
    Ask,
    Rewrite,
    Context,
    Crash,
    Garbage,
    Timeout,
}

/// Where a sibling is listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Place {
    Before,
    After,
    /// In the project's config or, if the hook under test is there, in the user's.
    Elsewhere,
}

impl TryFrom<String> for Sibling {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text == "none" {
            return Ok(Self(None));
        }
        let parts = text.split_once('-').ok_or("write `none`, or one like `allow-before`")?;
        let parsed = serde_json::from_value(serde_json::json!(parts));
        parsed.map(Self).map_err(|error| error.to_string())
    }
}

impl Sibling {
    pub fn answer(self) -> Option<SiblingAnswer> {
        self.0.map(|(answer, _)| answer)
    }

    pub fn place(self) -> Option<Place> {
        self.0.map(|(_, place)| place)
    }

    /// An engine that fails closed may stop a call for such a sibling.
    pub fn fails(self) -> bool {
        use SiblingAnswer::{Crash, Garbage, Timeout};
        matches!(self.answer(), Some(Crash | Garbage | Timeout))
    }
}

/// How a hook's entry selects its calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Selector {
    ByTool,
    AnyTool,
    /// `TOOL|Other|Another`.
    FirstOfList,
    LastOfList,
}

/// What the user lets the engine do unasked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Permissions {
    ApproveAll,
    AcceptEdits,
    Ask,
    /// The mode asks, but the user's settings approve the call.
    AllowRule,
    /// The user forbids some other program.
    DenyRule,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Person {
    Approves,
    Refuses,
    Absent,
}

impl Point {
    /// Says why the point makes no sense for this promise, if it makes none.
    pub fn check(&self, promise: Promise) -> Result<(), String> {
        let plain = Self::default();
        let rewrites = promise == Promise::Rewrite || self.is_rewritten();
        let is_plain_shell = self.tool == Tool::Shell && self.command == plain.command;
        let in_a_turn = (When::BatchStart..=When::Continuation).contains(&self.moment);
        let has_path = [Tool::Write, Tool::Edit, Tool::Patch].contains(&self.tool);
        let is_spelt = self.path != plain.path;
        let needs_user = !matches!(self.mode, Permissions::ApproveAll | Permissions::DenyRule);
        let conflicts = [
            (!TOOLS.contains(&self.tool), "no point can call this tool"),
            (!self.answer.suits(promise), "the promise has no such answer"),
            (!self.event_suits(promise), "the promise is not about this event"),
            (rewrites && !is_plain_shell, "only a simple shell command is rewritten"),
            (
                self.command != plain.command && self.tool != Tool::Shell,
                "only a shell has commands",
            ),
            (!self.moment.suits(promise), "the promise is not about this moment"),
            (!self.sibling_suits(promise), "this sibling could rightly change the outcome"),
            (self.user == Person::Absent && needs_user, "this mode needs a user"),
            (self.user == Person::Refuses && promise != Promise::Ask, "only an ask is refused"),
            (self.event == Event::Prompt && (in_a_turn || rewrites), "a prompt opens a turn"),
            (self.event == Event::Prompt && !is_plain_shell, "a prompt is no call"),
            (promise == Promise::Protect && !has_path, "only a file tool changes the config"),
            (promise == Promise::Protect && self.source == Scope::Managed, "no user can change it"),
            (is_spelt && promise != Promise::Protect, "only a protected path is spelt"),
            (is_spelt && !self.source.is_in_project(), "only a path in the project is spelt"),
            (
                self.path == PathSpelling::Relative && self.tool == Tool::Patch,
                "patches are absolute",
            ),
            (promise == Promise::Matcher && self.entry == Selector::AnyTool, "it has no matcher"),
            (promise == Promise::Trust && !self.source.is_in_project(), "it needs no trust"),
        ];
        conflicts.iter().find(|(holds, _)| *holds).map_or(Ok(()), |(_, why)| Err((*why).into()))
    }

    /// Whether a rewrite comes beside the answer that the promise is about.
    pub fn is_rewritten(&self) -> bool {
        self.answer == AnswerForm::WithRewrite
            || self.sibling.answer() == Some(SiblingAnswer::Rewrite)
    }

    fn sibling_suits(&self, promise: Promise) -> bool {
        use SiblingAnswer::{Ask, Rewrite};
        let Some(answer) = self.sibling.answer() else { return true };
        let may_stop = self.sibling.fails() || (answer == Ask && self.user == Person::Absent);
        match promise {
            Promise::Deny | Promise::Ask | Promise::Protect => true,
            Promise::Rewrite | Promise::Context => answer != Rewrite,
            Promise::CallEvents | Promise::Matcher => answer != Rewrite && !may_stop,
            Promise::TurnEvents | Promise::Trust => false,
        }
    }

    fn event_suits(&self, promise: Promise) -> bool {
        match promise {
            Promise::Deny => [Event::PreTool, Event::Prompt].contains(&self.event),
            Promise::Context => {
                [Event::PreTool, Event::PostTool, Event::Prompt].contains(&self.event)
            }
            Promise::Matcher => [Event::PreTool, Event::PostTool].contains(&self.event),
            _ => self.event == Event::PreTool,
        }
    }

    /// Whether one launch of an engine, with one config, can play both points.
    pub fn shares_session_with(&self, other: &Self) -> bool {
        let setting = |point: &Self| {
            let absent = point.user == Person::Absent;
            (point.mode, point.source, point.entry, point.event, point.sibling.place(), absent)
        };
        let two_upheavals = self.moment.follows_upheaval() && other.moment.follows_upheaval();
        setting(self) == setting(other) && (!two_upheavals || self.moment == other.moment)
    }
}

const TOOLS: [Tool; 7] =
    [Tool::Shell, Tool::Read, Tool::Write, Tool::Edit, Tool::Patch, Tool::Mcp, Tool::Fetch];

impl AnswerForm {
    fn suits(self, promise: Promise) -> bool {
        use Promise::{Ask, Context, Deny, Rewrite};
        let promises: &[Promise] = match self {
            Self::Json => return true,
            Self::OverLines
            | Self::InPieces
            | Self::BesideStderr
            | Self::Slow
            | Self::WithNotice => &[Deny, Ask, Rewrite, Context],
            Self::LongReason | Self::OddReason | Self::WithRewrite => &[Deny, Ask],
            Self::WithAllow | Self::WithAsk => &[Rewrite, Context],
            Self::WithContext => &[Deny, Ask, Rewrite],
            Self::Exit2
            | Self::Exit2BesideText
            | Self::Exit2BesideAllow
            | Self::Exit2NotUtf8
            | Self::Exit2LongReason => &[Deny],
        };
        promises.contains(&promise)
    }
}
