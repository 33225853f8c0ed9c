//! Finds the link that broke, from an emulation's record of the hooks.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::trial::{Link, Listed, Played, Start};
use super::{Action, Expect};
use crate::contract::{Answer, Tool, clip};
use crate::dialect::Dialect;

/// Interpreters exit with 2 when they cannot open or parse a script, and 2 means deny.
static NEVER_STARTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^\S*sh: (\d+: )?(cannot|Can't) open |^\S+: can't open file |^\S*awk: .*(cannot|can't) open",
        r"|^Can't open perl script|^\S.*: (-c: )?(line )?\d+: ([Ss]yntax error|unexpected EOF)",
        r"|: set: (Illegal option|.*invalid option)|^error: Failed to spawn",
    ))
});

static CRASHED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^Traceback \(most recent|^panic: |^\S.*: \d+: .*(parameter not set|Bad substitution)")
});

/// What a broken hook says. A sound one may say it too, so it counts only beside a control.
static TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)fail(ed|ing|s)?[ -]closed|not found|no such file|exception|^usage:|\bfailed\b",
        r"|(internal|parse|unexpected|hook|\w)error|(internal|parse|unexpected|hook|jq:) error",
        r"|(could not|cannot|unable to) (parse|read|open|load|create)|(invalid|malformed) (json|input)",
    ))
});

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?m){text}")).expect("the pattern is a constant")
}

/// A broken link.
#[derive(Debug, Clone)]
pub(super) struct Fault {
    pub link: Link,
    pub cause: String,
    pub fix: String,
    pub hook: Option<Listed>,
    pub start: Option<Start>,
}

impl Fault {
    pub fn new(link: Link, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { link, cause: cause.into(), fix: fix.into(), hook: None, start: None }
    }

    pub fn of(self, start: Option<&Start>) -> Self {
        Self { hook: start.map(|start| start.hook.clone()), start: start.cloned(), ..self }
    }
}

const FIX_START: &str = "check that the script exists, is executable, has LF line ends and parses, \
    and name it by a quoted path from the project's root; outside the project hooks see only \
    PATH and what `readable` lists, and no network";

/// Why a hook gave no answer of its own, whatever the engine made of that.
pub(super) fn breakdown(start: &Start) -> Option<Fault> {
    let said = |regex: &LazyLock<Regex>| {
        let line = start.stderr.lines().find(|line| start.code == Some(2) && regex.is_match(line));
        line.map(|line| clip(line, 300))
    };
    let fault = if let Some(line) = said(&NEVER_STARTED) {
        Fault::new(Link::Started, format!("the hook could not start: {line}"), FIX_START)
    } else if let Some(line) = said(&CRASHED) {
        Fault::new(
            Link::Answered,
            format!("the hook crashed: {line}"),
            "mend the crash in `stderr`",
        )
    } else {
        let (link, how) = start.failure.as_ref()?;
        let fix = match link {
            Link::Started => FIX_START.to_owned(),
            Link::Understood => format!("print nothing else; {}", form(start, Answer::Deny)),
            _ if start.code.is_none() => "make the hook end by itself, or raise its timeout".into(),
            _ => format!("mend what `stderr` shows; {}", form(start, Answer::Deny)),
        };
        Fault::new(*link, format!("the hook failed: {how}"), fix)
    };
    Some(fault.of(Some(start)))
}

/// Whether a hook's words sound like a failure of its own.
pub(super) fn sounds_broken(text: &str) -> bool {
    TROUBLE.is_match(text)
}

/// How this engine wants an answer.
pub(super) fn form(start: &Start, answer: Answer) -> String {
    let hook = &start.hook;
    let dialect = Dialect::builtin(&hook.dialect).ok();
    let event = dialect.as_ref().and_then(|dialect| dialect.spec.events.get(&hook.event));
    let Some((event, form)) = event.and_then(|event| Some((event, event.answers.get(&answer)?)))
    else {
        return format!("{} has no answer `{answer}` to {}", hook.dialect, hook.event);
    };
    let json = form.to_string().replace("{event}", &hook.event).replace("{text}", "…");
    let by_code = event.exit_2 && matches!(answer, Answer::Deny | Answer::ContinueTurn);
    let other = if by_code { ", or exit 2 with the reason on stderr" } else { "" };
    format!("for `{answer}`, {} wants exit 0 with {json} on stdout{other}", hook.dialect)
}

/// Why no hook started for an action.
pub(super) fn absence(action: &Action, played: &Played) -> Fault {
    if let Some(problem) = played.problems.first() {
        let cause = format!("the engine drops hooks over {problem}");
        return Fault::new(Link::Loaded, cause, "mend the config there");
    }
    let tool = match action {
        Action::Shell(_) => Some(Tool::Shell),
        Action::Read(_) => Some(Tool::Read),
        Action::Write { .. } => Some(Tool::Write),
        Action::Prompt(_) => None,
    };
    let on_event = |hook: &&Listed| {
        let Ok(dialect) = Dialect::builtin(&hook.dialect) else { return false };
        dialect.spec.events_for(action.event(), tool).any(|(name, _)| name == hook.event)
    };
    let Some(hook) = played.listed.iter().find(on_event).or(played.listed.first()) else {
        let fix = "list the hook in a file that this engine reads, from the folder that it starts \
            in; `hookproof doctor` says which files it reads";
        return Fault::new(Link::Loaded, "the engine loads no hook here", fix);
    };
    let spec = Dialect::builtin(&hook.dialect).map(|dialect| dialect.spec).ok();
    let spec = spec.as_deref();
    let event = spec.and_then(|spec| spec.events_for(action.event(), tool).next());
    let name = spec.zip(tool).and_then(|(spec, tool)| spec.tools.get(&tool));
    let (cause, fix) = match (&hook.matcher, name) {
        (Some(matcher), Some(tool)) if on_event(&hook) => (
            format!("the matcher `{matcher}` does not select the tool `{}`", tool.name),
            format!("write `{}` in the matcher", tool.name),
        ),
        _ => {
            let event = event.map(|(name, _)| name).unwrap_or_default();
            (format!("no hook is listed for this under {event}"), format!("list one under {event}"))
        }
    };
    Fault { hook: Some(hook.clone()), ..Fault::new(Link::Matched, cause, fix) }
}

/// Why the hooks did not bring about an answer. `gave` says whether one run gave it.
pub(super) fn missing(answer: Answer, starts: &[&Start], gave: impl Fn(&Start) -> bool) -> Fault {
    if let Some(start) = starts.iter().find(|start| gave(start) && breakdown(start).is_none()) {
        let cause = format!("the hook answered `{answer}`, and the engine did not act on it");
        let fix = "see whether another hook's answer overrules it; `hookproof run` shows which \
            answers this engine ignores";
        return Fault::new(Link::Obeyed, cause, fix).of(Some(start));
    }
    if let Some(fault) = starts.iter().find_map(|start| breakdown(start)) {
        return fault;
    }
    let spoke = |start: &&&Start| !start.stdout.is_empty() || start.code != Some(0);
    let Some(start) = starts.iter().find(spoke).or(starts.first()) else {
        let cause = format!("no hook started that could answer `{answer}`");
        return Fault::new(Link::Matched, cause, "list the hook under the event that it is for");
    };
    let fault = match &start.decision {
        Some((decision, _)) => {
            let word = match decision {
                Expect::Allow => "allow",
                Expect::Ask => "ask",
                Expect::Deny => "deny",
            };
            Fault::new(Link::Answered, format!("the hook answered `{word}`"), form(start, answer))
        }
        None if spoke(&start) => {
            let cause = format!("the engine finds no such `{answer}` in the hook's output");
            Fault::new(Link::Understood, cause, form(start, answer))
        }
        None => {
            let fix = format!(
                "check that the hook is set up for {}, whose input is under `stdin`; one that is \
                 given another engine's flag, or reads another's fields, sees nothing to stop",
                start.hook.dialect
            );
            Fault::new(Link::Answered, "the hook exited with 0 and printed nothing", fix)
        }
    };
    fault.of(Some(start))
}
