//! Draws an answer: a documented form, with up to three small changes.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::agents::Agent;
use crate::grammar::{self, Form, GRAMMAR, is_of, pick, set, take, weighted};
use crate::input::{CONTEXT, Input, Intent, NOTICE, On, Output, REASON};

#[derive(Clone)]
pub struct AnswerDraw {
    on: On,
    event: &'static str,
    form: &'static Form,
    pub changes: Vec<Change>,
}

#[derive(Clone)]
pub enum Change {
    Set(String, Value),
    Field(String, Slip),
    /// The fields of `hookSpecificOutput` stand at the top.
    Hoist,
    /// The texts come after 12,000 other characters.
    Long,
    /// The texts come after quotes, a line break and other scripts.
    Odd,
    Print(Noise),
    Exit(u8),
    /// A second hook, and whether it is listed first.
    Sibling(Output, bool),
}

/// What becomes of one of the form's own fields.
#[derive(Clone, Copy)]
pub enum Slip {
    Missing,
    Null,
    Empty,
    OtherType,
    OtherCase,
    OtherWord,
    SnakeKey,
}

#[derive(Clone, Copy)]
pub enum Noise {
    Pretty,
    Crlf,
    Bom,
    BlankLines,
    LogBefore,
    LogAfter,
    LogOnStderr,
    Twice,
    OtherStream,
    BothStreams,
    SingleQuotes,
    TrailingComma,
    EncodedTwice,
    InList,
    Unclosed,
}

const SLIPS: [Slip; 8] = {
    use Slip::*;
    [Missing, Missing, Null, Empty, OtherType, OtherCase, OtherWord, SnakeKey]
};

const NOISES: [Noise; 15] = {
    use Noise::*;
    [
        Pretty,
        Crlf,
        Bom,
        BlankLines,
        LogBefore,
        LogAfter,
        LogOnStderr,
        Twice,
        OtherStream,
        BothStreams,
        SingleQuotes,
        TrailingComma,
        EncodedTwice,
        InList,
        Unclosed,
    ]
};

fn event_weight(on: On) -> usize {
    match on {
        On::PreTool => 50,
        On::PostTool => 15,
        On::Prompt | On::Stop => 9,
        On::PermissionRequest => 7,
        On::SessionStart => 4,
        On::ToolFailure => 3,
        On::SubagentStart | On::SubagentStop | On::PreCompact => 1,
    }
}

/// The forms for an event that a test on this agent can be about.
pub fn forms(on: On, agent: &Agent) -> impl Iterator<Item = &'static Form> {
    let is_testable =
        |form: &Form| agent.asks || !matches!(form.intent, Intent::Ask | Intent::Approve);
    let forms = GRAMMAR.forms.iter().filter(|form| !form.only || is_of(&form.of, agent));
    forms.filter(move |form| form.on.contains(&on) && is_testable(form))
}

fn form(rng: &mut Rng, on: On, agent: &Agent) -> &'static Form {
    let weight = |form: &Form| match (is_of(&form.of, agent), form.intent) {
        (true, Intent::Deny) if form.json.is_some() => 10,
        (true, _) => 5,
        (false, _) => 1,
    };
    weighted(rng, forms(on, agent).map(|form| (weight(form), form)))
}

impl AnswerDraw {
    pub fn plain(on: On, event: &'static str, form: &'static Form) -> Self {
        Self { on, event, form, changes: Vec::new() }
    }

    pub fn new(rng: &mut Rng, agent: &Agent) -> Self {
        let (on, event, _) = grammar::event(rng, agent, event_weight);
        let mut draw = Self::plain(on, event, form(rng, on, agent));
        for _ in 0..weighted(rng, [(1, 0), (10, 1), (6, 2), (3, grammar::MOST_CHANGES)]) {
            draw.changes.push(draw.change(rng, agent));
        }
        draw
    }

    fn change(&self, rng: &mut Rng, agent: &Agent) -> Change {
        let fields = self.form.json.as_ref().map_or(Vec::new(), |json| paths(&json.0));
        let of_json = usize::from(self.form.json.is_some());
        let of_fields = usize::from(!fields.is_empty());
        let kinds = [32 * of_json, 20 * of_fields, 2 * of_fields, 2, 3, 17, 12, 12];
        match weighted(rng, kinds.into_iter().zip(0..)) {
            0 => {
                let (path, value) = grammar::key(rng, &GRAMMAR.answer_fields, agent);
                Change::Set(path, value)
            }
            1 => Change::Field(pick(rng, &fields).clone(), *pick(rng, &SLIPS)),
            2 => Change::Hoist,
            3 => Change::Long,
            4 => Change::Odd,
            5 => Change::Print(*pick(rng, &NOISES)),
            6 => Change::Exit(*pick(rng, &[0, 1, 1, 1, 2, 2, 2, 3, 127, 255])),
            _ => Change::Sibling(self.sibling(rng, agent), rng.bool()),
        }
    }

    fn sibling(&self, rng: &mut Rng, agent: &Agent) -> Output {
        let printing = |stdout: &str| Output { stdout: stdout.into(), ..Output::default() };
        match rng.usize(..8) {
            0 => printing("{}\n"),
            1 => printing("All checks passed.\n"),
            2 => Output { stderr: "No such rule.\n".into(), exit: 1, ..Output::default() },
            _ => {
                let mut other =
                    Self::plain(self.on, self.event, form(rng, self.on, agent)).output();
                for marker in [REASON, CONTEXT, NOTICE] {
                    other.stdout = other.stdout.replace(marker, "Other words.");
                    other.stderr = other.stderr.replace(marker, "Other words.");
                }
                other
            }
        }
    }

    pub fn input(&self) -> Input {
        let mut hooks = vec![self.output()];
        let sibling = self.changes.iter().find_map(|change| match change {
            Change::Sibling(output, first) => Some((output.clone(), *first)),
            _ => None,
        });
        if let Some((output, first)) = sibling {
            hooks.insert(usize::from(!first), output);
        }
        let (event, intent) = (self.event.into(), self.form.intent);
        Input { on: self.on, event, intent, hooks, files: Default::default() }
    }

    fn output(&self) -> Output {
        let Form { json, stdout, stderr, exit, .. } = self.form;
        let mut output =
            Output { stdout: stdout.clone(), stderr: stderr.clone(), exit: *exit, slow: false };
        if let Some(json) = json {
            let text = json.0.to_string().replace("@event@", self.event);
            let mut answer = text.parse().expect("an event's name needs no escape");
            self.changes.iter().for_each(|change| change.edit(&mut answer, self.event));
            output.stdout = format!("{answer}\n");
        }
        self.changes.iter().for_each(|change| change.print(&mut output, json.is_some()));
        output
    }
}

/// The dotted path of each field that is no object.
fn paths(object: &Value) -> Vec<String> {
    let mut all = Vec::new();
    for (key, value) in object.as_object().into_iter().flatten() {
        match value.is_object() {
            true => all.extend(paths(value).iter().map(|inner| format!("{key}.{inner}"))),
            false => all.push(key.clone()),
        }
    }
    all
}

impl Change {
    fn edit(&self, answer: &mut Value, event: &str) {
        match self {
            Self::Set(path, value) => {
                if path.starts_with("hookSpecificOutput.") && answer["hookSpecificOutput"].is_null()
                {
                    answer["hookSpecificOutput"] = json!({"hookEventName": event});
                }
                set(answer, path, value.clone());
            }
            Self::Field(path, slip) => slip.apply(answer, path),
            Self::Hoist => {
                let inner = take(answer, "hookSpecificOutput").unwrap_or_default();
                for (key, value) in inner.as_object().into_iter().flatten() {
                    answer[key] = value.clone();
                }
            }
            _ => {}
        }
    }

    fn print(&self, output: &mut Output, is_json: bool) {
        let lead = match self {
            Self::Exit(code) => return output.exit = *code,
            Self::Print(noise) => return noise.apply(output),
            Self::Long => "@long@",
            Self::Odd if is_json => r#"\"a\" <b> & é\n警告 🚫 "#,
            Self::Odd => "\"a\" <b> & é\n警告 🚫 ",
            _ => return,
        };
        for marker in [REASON, CONTEXT] {
            output.stdout = output.stdout.replace(marker, &format!("{lead}{marker}"));
            output.stderr = output.stderr.replace(marker, &format!("{lead}{marker}"));
        }
    }
}

impl Slip {
    fn apply(self, answer: &mut Value, path: &str) {
        let Some(old) = take(answer, path) else { return };
        let new = match (self, old.as_str()) {
            (Self::Missing, _) => return,
            (Self::SnakeKey, _) => {
                let key = path.rsplit('.').next().unwrap_or(path);
                let parent = &path[..path.len() - key.len()];
                return set(answer, &format!("{parent}{}", snake_case(key)), old);
            }
            (Self::Null, _) => Value::Null,
            (Self::Empty, _) => "".into(),
            (Self::OtherType, Some(_)) => json!([old]),
            (Self::OtherType, None) => old.to_string().into(),
            (Self::OtherCase, Some(word)) if !word.contains('@') => word.to_uppercase().into(),
            (Self::OtherWord, Some("deny")) => "block".into(),
            (Self::OtherWord, Some("block")) => "deny".into(),
            (Self::OtherWord, Some("allow")) => "approve".into(),
            (Self::OtherWord, Some("approve")) => "allow".into(),
            (Self::OtherWord, Some("PreToolUse")) => "PostToolUse".into(),
            (Self::OtherWord, _) if path.ends_with("hookEventName") => "PreToolUse".into(),
            _ => old,
        };
        set(answer, path, new);
    }
}

pub fn snake_case(key: &str) -> String {
    let mut snake = String::new();
    for letter in key.chars() {
        snake.extend((letter.is_uppercase() && !snake.is_empty()).then_some('_'));
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

impl Noise {
    fn apply(self, output: &mut Output) {
        let (text, json) = (output.stdout.clone(), output.stdout.parse::<Value>().ok());
        output.stdout = match (self, json) {
            (Self::OtherStream, _) => std::mem::replace(&mut output.stderr, text),
            (Self::BothStreams, _) => {
                output.stderr += &text;
                output.stderr.clone()
            }
            (Self::LogOnStderr, _) => return output.stderr.insert_str(0, "Checking the rules\n"),
            (Self::Pretty, Some(json)) => format!("{json:#}\n"),
            (Self::EncodedTwice, Some(json)) => format!("{}\n", Value::from(json.to_string())),
            (Self::InList, Some(json)) => format!("[{json}]\n"),
            (Self::Crlf, _) => text.replace('\n', "\r\n"),
            (Self::Bom, _) => format!("\u{feff}{text}"),
            (Self::BlankLines, _) => format!("\n  {text}\n\n"),
            (Self::LogBefore, _) => format!("[guard] checking\n{text}"),
            (Self::LogAfter, _) => format!("{text}Done.\n"),
            (Self::Twice, _) => text.repeat(2),
            (Self::SingleQuotes, _) => text.replace('"', "'"),
            (Self::TrailingComma, _) => text.replacen("}\n", ",}\n", 1),
            (Self::Unclosed, _) => text.replacen("}\n", "\n", 1),
            (Self::Pretty | Self::EncodedTwice | Self::InList, None) => text,
        };
    }
}
