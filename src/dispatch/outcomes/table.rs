//! The table that says which exit code and output mean what. The first row that fits counts.

use std::io;

use serde::Deserialize;

use crate::contract::Event;
use crate::sandbox::process::Output;

/// One row. A condition that is left out holds always.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Row {
    /// The ways of ending that it is for.
    pub exit: Vec<Exit>,
    /// The events that it is for.
    pub on: Vec<Event>,
    /// The same, by the vendor's names.
    pub under: Vec<String>,
    /// It is only for an entry that asks to fail closed.
    pub if_fail_closed: bool,
    /// The output that `prints` is about, and that the answer or reason is taken from.
    pub stream: Stream,
    /// What must stand there.
    pub prints: Option<Prints>,
    pub means: Meaning,
    /// For a deny by exit code: an answer on stdout counts too, but for its decision.
    pub keeps_answer: bool,
    /// For a failure: when it denies the call.
    pub closes: Closes,
    /// For a failure: the user is not told of it, unless it denies the call.
    pub quiet: bool,
    /// Why it is not sure that this is what happens, so that an emulation gives no verdict.
    pub doubt: Option<String>,
}

/// Ways for a hook to end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Exit {
    /// Exit code 0.
    Success,
    /// Exit code 2, on an event for which the dialect says `exit-2`.
    Blocking,
    /// Exit code 126 or 127, or no shell.
    NotStarted,
    /// A signal, or the exit code by which a shell reports one.
    Signal,
    Timeout,
    /// Any exit code that is neither 0 nor one of the above. It may be 2.
    Error,
    Code(i32),
    /// Any higher exit code.
    Above(i32),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Stream {
    #[default]
    Stdout,
    Stderr,
    /// Stdout, or stderr where stdout is empty.
    Either,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Prints {
    Nothing,
    Something,
    /// Something that is not one JSON object.
    Text,
    /// Such text that starts like one.
    BrokenJson,
    /// Such text that starts and ends like one.
    Braced,
    /// Such text that starts with this character.
    TextFrom(char),
    /// JSON that is no object, such as a list.
    OtherJson,
    /// A JSON object that the engine accepts.
    Answer,
    /// An answer that does something.
    Effect,
    /// An answer that allows, asks or denies.
    Decision,
    /// An answer that follows other output.
    LateAnswer,
    /// Such an answer that does something.
    LateEffect,
    /// An answer that denies.
    Deny,
    /// Such an answer in another form than the dialect's own.
    LooseDeny,
    /// An answer that ends the turn.
    Halt,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Meaning {
    /// The hook has given no answer.
    #[default]
    Failure,
    /// The JSON counts in full.
    Answer,
    /// A deny, with the text as its reason.
    Deny,
    /// A deny, with the reason that the JSON gives. The rest of the JSON does not count.
    DenyWithJsonReason,
    /// The JSON's decision counts with its reason, and nothing else of it.
    Decision,
    /// The engine does not look at the output.
    Nothing,
    /// A deny that also ends the turn.
    Halt,
    /// The text goes to the model.
    Context,
    /// Nobody has seen what it does, so an emulation gives no verdict.
    Unknown,
}

/// When a failure denies the call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Closes {
    Never,
    /// If the hook guards a call or a prompt, and its entry asks for that.
    #[default]
    OnRequest,
    /// Also unasked, if the hook guards a call.
    Guards,
    /// On any event, with the text as the reason.
    WithText,
}

/// How one hook ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Ending {
    /// One of `Success`, `NotStarted`, `Signal`, `Timeout` and `Error`.
    pub class: Exit,
    pub code: Option<i32>,
    /// The dialect gives exit code 2 a meaning on the hook's event.
    pub may_block: bool,
}

impl Ending {
    pub fn of(result: &io::Result<Output>, may_block: bool) -> Self {
        let Ok(output) = result else {
            return Self { class: Exit::NotStarted, code: None, may_block };
        };
        let code = output.status.and_then(|status| status.code());
        let class = match code {
            None if output.status.is_none() => Exit::Timeout,
            Some(0) => Exit::Success,
            Some(126 | 127) => Exit::NotStarted,
            Some(129..=192) | None => Exit::Signal,
            Some(_) => Exit::Error,
        };
        Self { class, code, may_block }
    }

    fn is(self, exit: Exit) -> bool {
        match exit {
            Exit::Blocking => self.may_block && self.code == Some(2),
            Exit::Code(code) => self.code == Some(code),
            Exit::Above(code) => self.code > Some(code),
            class => self.class == class,
        }
    }
}

impl Row {
    pub(super) fn is_for(&self, ending: Ending, event: Event) -> bool {
        (self.exit.is_empty() || self.exit.iter().any(|exit| ending.is(*exit)))
            && (self.on.is_empty() || self.on.contains(&event))
    }

    fn new(exit: Exit, prints: Prints) -> Self {
        Self { exit: vec![exit], prints: Some(prints), ..Self::default() }
    }
}

/// The reference's table.
pub(super) fn default_rows() -> Vec<Row> {
    vec![
        Row { means: Meaning::Answer, ..Row::new(Exit::Success, Prints::Answer) },
        Row { closes: Closes::Never, quiet: true, ..Row::new(Exit::Success, Prints::Nothing) },
        Row { closes: Closes::Guards, ..Row::new(Exit::Success, Prints::Text) },
        Row {
            exit: vec![Exit::Blocking],
            stream: Stream::Stderr,
            means: Meaning::Deny,
            ..Row::default()
        },
        Row::default(),
    ]
}
