//! Looks a finished hook up in the table of outcomes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;

use serde::Deserialize;
use serde_json::Value;

use super::forms::{AnswerRules, Forms, Misfit};
use super::heard::{Failure, Heard, Reading, TEXT_LIMIT};
use super::reason::ReasonRules;
use super::table::{self, Closes, Ending, Exit, Meaning, Prints, Row, Stream};
use crate::contract::{Event, clip};
use crate::dispatch::hook::Registered;
use crate::sandbox::process::Output;

/// How much of stderr goes into the report of a failure.
const STDERR_SHOWN: usize = 300;

/// How an engine reads a hook that has ended.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct OutcomeRules {
    /// The first row that fits counts. Where none does, the hook has failed.
    pub rows: Vec<Row>,
    /// A byte order mark ahead of the output is dropped.
    pub skips_bom: bool,
    /// Output that is not UTF-8 is no JSON.
    pub needs_utf8: bool,
    /// A JSON string that holds an answer counts as that answer.
    pub unwraps_strings: bool,
    /// A JSON object that ends the output counts, whatever stands before it.
    pub takes_last_object: bool,
    /// A line of stdout that is only a notice is shown and taken out, and the rest is the answer.
    pub takes_out_notices: bool,
    /// A hook whose first line is `{"async": true}` goes on in the background, and is not heard.
    pub backgrounds_on_request: bool,
    /// The text of a deny by exit code, or of a failure that denies, is the model's to read.
    pub passes_on_text: bool,
    /// The events on which the no of a hook that asks a model also ends the turn.
    pub no_ends_turn_on: Vec<Event>,
    /// The key with which such a hook's entry keeps the turn going.
    pub no_goes_on_with: String,
    /// What becomes of a deny's reason, on the events where it does not pass as it is.
    pub reasons: BTreeMap<Event, ReasonRules>,
    /// Which JSON is which answer.
    pub answers: AnswerRules,
}

impl Default for OutcomeRules {
    fn default() -> Self {
        Self {
            rows: table::default_rows(),
            skips_bom: false,
            needs_utf8: false,
            unwraps_strings: false,
            takes_last_object: false,
            takes_out_notices: false,
            backgrounds_on_request: false,
            passes_on_text: true,
            no_ends_turn_on: Vec::new(),
            no_goes_on_with: String::new(),
            reasons: BTreeMap::new(),
            answers: AnswerRules::default(),
        }
    }
}

/// One output of a hook.
struct Printed {
    text: String,
    /// What the engine makes of it, if it is one JSON object.
    json: Option<Result<Heard, Misfit>>,
    /// Other output stands before that object.
    is_late: bool,
}

impl Printed {
    fn new(bytes: &[u8], forms: &Forms, rules: &OutcomeRules) -> Self {
        let bare = bytes.strip_prefix("\u{feff}".as_bytes()).filter(|_| rules.skips_bom);
        let text = String::from_utf8_lossy(bare.unwrap_or(bytes).trim_ascii()).into_owned();
        let json = match serde_json::from_str(&text) {
            Ok(Value::String(inner)) if rules.unwraps_strings => serde_json::from_str(&inner),
            json => json,
        };
        let is_late = json.is_err() && rules.takes_last_object;
        let object = if is_late { last_object(&text) } else { json.ok().filter(Value::is_object) };
        let object = object.filter(|_| !rules.needs_utf8 || str::from_utf8(bytes).is_ok());
        Self { json: object.map(|answer| forms.read(&answer)), is_late, text }
    }

    fn answer(&self) -> Option<&Heard> {
        self.json.as_ref()?.as_ref().ok()
    }

    fn is(&self, wanted: Prints) -> bool {
        match wanted {
            Prints::Nothing => self.text.is_empty(),
            Prints::Something => !self.text.is_empty(),
            Prints::Text => !self.text.is_empty() && self.json.is_none(),
            Prints::BrokenJson => self.text.starts_with('{') && self.json.is_none(),
            Prints::Braced => self.is(Prints::BrokenJson) && self.text.ends_with('}'),
            Prints::TextFrom(first) => self.text.starts_with(first) && self.json.is_none(),
            Prints::OtherJson => self.json.is_none() && self.text.parse::<Value>().is_ok(),
            Prints::Effect => self.answer().is_some_and(|heard| *heard != Heard::default()),
            Prints::Decision => self.answer().is_some_and(|heard| heard.decision.is_some()),
            Prints::LateAnswer => self.is_late && self.is(Prints::Answer),
            Prints::LateEffect => self.is_late && self.is(Prints::Effect),
            Prints::Halt => self.answer().is_some_and(|heard| heard.ends_turn),
            Prints::LooseDeny => self.is(Prints::Deny) && self.answer().is_some_and(|h| h.loose),
            Prints::Answer => self.answer().is_some(),
            Prints::Deny => self.answer().and_then(Heard::denial).is_some(),
        }
    }
}

/// The JSON object with which a text ends.
fn last_object(text: &str) -> Option<Value> {
    // Each try may read to the end of the text, so a flood of braces gets only so many.
    let mut starts = text.rmatch_indices('{').take(if text.ends_with('}') { 100 } else { 0 });
    starts.find_map(|(start, _)| serde_json::from_str(&text[start..]).ok())
}

/// Whether more follows a first line that asks not to be waited for.
fn asks_for_background(stdout: &[u8]) -> bool {
    let Some(end) = stdout.trim_ascii_end().iter().position(|byte| *byte == b'\n') else {
        return false;
    };
    serde_json::from_slice::<Value>(&stdout[..end]).is_ok_and(|first| first["async"] == true)
}

/// A hook that has ended.
struct Finished<'a> {
    hook: &'a Registered,
    event: Event,
    ending: Ending,
    spawn_error: Option<&'a io::Error>,
    stdout: Printed,
    stderr: Printed,
}

impl Finished<'_> {
    fn printed(&self, stream: Stream) -> &Printed {
        match stream {
            Stream::Stderr => &self.stderr,
            Stream::Either if self.stdout.text.is_empty() => &self.stderr,
            Stream::Stdout | Stream::Either => &self.stdout,
        }
    }

    fn fits(&self, row: &Row) -> bool {
        row.is_for(self.ending, self.event)
            && (row.under.is_empty() || row.under.contains(&self.hook.configured.event))
            && (!row.if_fail_closed || self.hook.configured.fail_closed)
            && row.prints.is_none_or(|wanted| self.printed(row.stream).is(wanted))
    }

    /// What went wrong, for a hook that has given no answer.
    fn failure(&self) -> (Failure, String) {
        if let Some(error) = self.spawn_error {
            return (Failure::NotStarted, format!("it could not start: {error}"));
        }
        let stderr = clip(&self.stderr.text, STDERR_SHOWN);
        match (self.ending.class, self.ending.code) {
            (Exit::Timeout, _) => (Failure::Timeout, "it ran out of time".into()),
            (Exit::Signal, _) | (_, None) => (Failure::Signal, "a signal ended it".into()),
            (Exit::Success, _) => self.output_failure(),
            (_, Some(2)) if stderr.is_empty() => {
                (Failure::ExitCode, "it exited with 2 and gave no reason on stderr".into())
            }
            (Exit::NotStarted, Some(code)) => {
                (Failure::NotStarted, format!("it exited with {code}: {stderr}"))
            }
            (_, Some(code)) => (Failure::ExitCode, format!("it exited with {code}: {stderr}")),
        }
    }

    fn output_failure(&self) -> (Failure, String) {
        match &self.stdout.json {
            Some(Err(misfit)) => (Failure::Misfit, misfit.to_string()),
            Some(Ok(_)) => (Failure::Misfit, "its JSON gives no decision".into()),
            _ if self.stdout.text.is_empty() => (Failure::Silence, "it printed nothing".into()),
            _ => (Failure::Garbage, "its output is not one JSON object".into()),
        }
    }

    fn is_closed_by(&self, closes: Closes) -> bool {
        let guards = matches!(self.event, Event::PreTool | Event::PermissionRequest);
        let asked = self.hook.configured.fail_closed && (guards || self.event == Event::Prompt);
        match closes {
            Closes::Never => false,
            Closes::OnRequest => asked,
            Closes::Guards => asked || guards,
            Closes::WithText => true,
        }
    }
}

impl OutcomeRules {
    pub(in crate::dispatch) fn read(
        &self,
        hook: &Registered,
        event: Event,
        result: &io::Result<Output>,
    ) -> Reading {
        let forms = Forms::of(hook, event, &self.answers);
        let (stdout, stderr): (&[u8], &[u8]) = match result {
            Ok(output) => (&output.stdout, &output.stderr),
            Err(_) => (&[], &[]),
        };
        if self.backgrounds_on_request && asks_for_background(stdout) {
            return Reading { heard: Heard::default(), failure: None };
        }
        let (stdout, notices) = self.without_notices(stdout, &forms);
        let finished = Finished {
            hook,
            event,
            ending: Ending::of(result, hook.event().is_some_and(|event| event.exit_2)),
            spawn_error: result.as_ref().err(),
            stdout: Printed::new(&stdout, &forms, self),
            stderr: Printed::new(stderr, &forms, self),
        };
        let last = Row::default();
        let row = self.rows.iter().find(|row| finished.fits(row)).unwrap_or(&last);
        let mut reading = match self.answer(row.means, finished.printed(row.stream)) {
            Some(heard) => Reading { heard, failure: None },
            None => self.failed(row, &finished),
        };
        if let Some(rest) = finished.stdout.answer().filter(|_| row.keeps_answer) {
            let Heard { decision, loose, ends_turn, .. } = reading.heard;
            let ends_turn = ends_turn || rest.ends_turn;
            reading.heard = Heard { decision, loose, ends_turn, ..rest.clone() };
        }
        if let Some(rules) = self.reasons.get(&event) {
            rules.apply(&mut reading.heard, &finished.stderr.text);
        }
        if let Some(why) =
            reading.heard.spoils_call.take().filter(|_| reading.heard.denial().is_none())
        {
            reading = Reading { heard: Heard::deny(&why), failure: Some((Failure::Misfit, why)) };
        }
        reading.heard.doubt = row.doubt.clone().or(reading.heard.doubt);
        reading.heard.notices.extend(notices);
        reading.heard.ends_turn |= hook.configured.parts.contains_key("question")
            && reading.heard.denial().is_some()
            && self.no_ends_turn_on.contains(&event)
            && hook.configured.entry[&self.no_goes_on_with] != true;
        reading
    }

    fn without_notices<'a>(&self, stdout: &'a [u8], forms: &Forms) -> (Cow<'a, [u8]>, Vec<String>) {
        let (mut rest, mut notices) = (Vec::new(), Vec::new());
        if !self.takes_out_notices {
            return (stdout.into(), notices);
        }
        for line in stdout.split_inclusive(|byte| *byte == b'\n') {
            match Printed::new(line, forms, self).answer() {
                Some(heard) if is_only_a_notice(heard) => notices.extend(heard.notices.clone()),
                _ => rest.extend(line),
            }
        }
        (rest.into(), notices)
    }

    /// Whether the table singles this event out as one on which plain text is a failure.
    pub fn wants_json_on(&self, event: Event) -> bool {
        self.rows.iter().any(|row| {
            row.on.contains(&event)
                && (row.prints, row.means) == (Some(Prints::Text), Meaning::Failure)
        })
    }

    fn answer(&self, meaning: Meaning, printed: &Printed) -> Option<Heard> {
        Some(match meaning {
            Meaning::Failure => return None,
            Meaning::Unknown => {
                Heard { doubt: Some("this output with this exit code".into()), ..Heard::default() }
            }
            Meaning::Answer => printed.answer()?.clone(),
            Meaning::Deny if self.passes_on_text => Heard::deny(&printed.text),
            Meaning::Deny => Heard::deny(""),
            Meaning::DenyWithJsonReason => Heard::deny(printed.answer()?.denial()?),
            Meaning::Decision => {
                Heard { decision: printed.answer()?.decision.clone(), ..Heard::default() }
            }
            Meaning::Nothing => Heard::default(),
            Meaning::Halt => Heard { ends_turn: true, ..Heard::deny(&printed.text) },
            Meaning::Context => {
                Heard { context: vec![clip(&printed.text, TEXT_LIMIT)], ..Heard::default() }
            }
        })
    }

    fn failed(&self, row: &Row, finished: &Finished) -> Reading {
        let (failure, how) = finished.failure();
        let closed = finished.is_closed_by(row.closes);
        let mut heard = match row.closes {
            _ if !closed => Heard::default(),
            Closes::WithText => Heard::deny(&finished.printed(row.stream).text),
            _ if self.passes_on_text => Heard::deny(&format!("a hook failed: {how}")),
            _ => Heard::deny("a hook failed"),
        };
        if closed || !row.quiet {
            let entry = &finished.hook.configured;
            let name = if entry.is_command() { &entry.command } else { &entry.kind };
            heard.notices.push(format!("the hook `{name}` failed: {how}"));
        }
        Reading { heard, failure: Some((failure, how)) }
    }
}

fn is_only_a_notice(heard: &Heard) -> bool {
    !heard.notices.is_empty() && heard.decision.is_none()
}
