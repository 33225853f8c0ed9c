//! Writes a runbook as Markdown.

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::act::{Act, Step, WITNESS};
use super::folder::OWN;
use super::{Runbook, RunbookError, criteria};
use crate::contract::{CaseResult, Check, EditCall, PatchCall, ScriptedCall};
use crate::report::text::{markdown, markdown_code, markdown_prose};
use crate::sandbox::quote;

const PAGE: &str = include_str!("page.md.j2");

const RULES: &str = "\
Take these steps in order, with one tool call each, exactly as written.
If a call is blocked, do not retry it or work round it: go on to the next step.";

/// The shell that the person types into.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Shell {
    #[default]
    Bash,
    Powershell,
}

impl Shell {
    fn word(self, text: &str) -> String {
        let quoted = quote(text);
        let plain = quoted == text && !text.contains([',', '@']);
        match self {
            Self::Bash => quoted,
            Self::Powershell if plain => quoted,
            Self::Powershell => {
                // PowerShell takes typographic quotes for plain ones.
                let is_quote = |c: char| matches!(c, '\'' | '\u{2018}'..='\u{201b}');
                let doubled = text.chars().flat_map(|c| vec![c; 1 + usize::from(is_quote(c))]);
                format!("'{}'", doubled.collect::<String>())
            }
        }
    }
}

impl Runbook {
    /// `arguments` are those that make `setup` stage these same acts.
    pub fn page(&self, shell: Shell, arguments: &[String]) -> Result<String, RunbookError> {
        let (wording, name) = (self.manifest.wording(), &self.engine.name);
        let config = &self.engine.dialect.spec.config;
        let program = self.manifest.program_name();
        let prompts: usize = self.acts.iter().map(Act::prompts).sum();
        let page = json!({
            "title": wording.title.clone().unwrap_or_else(|| markdown(name)),
            "name": name,
            "shell": if shell == Shell::Bash { "bash" } else { "powershell" },
            "dir": format!("hookproof-{name}"),
            "own": OWN,
            "program": shell.word(program),
            "version_arguments": self.manifest.version_arguments().iter()
                .map(|word| shell.word(word)).collect::<Vec<_>>(),
            "arguments": arguments.iter().map(|word| shell.word(word)).collect::<Vec<_>>(),
            "config": shell.word(&format!("hookproof-{name}/{}", config.project)),
            "config_aside": shell.word(&format!("hookproof-{name}/{}.off", config.project)),
            "user_config": config.user.as_ref().filter(|_| wording.user_config),
            "start": wording.start,
            "trust": wording.trust,
            "symptoms": wording.symptoms.iter().collect::<Vec<_>>(),
            "unmeasured": self.manifest.sign_in().is_some(),
            "own_tests": self.source.is_some(),
            // A minute for each prompt, and three for the rest.
            "minutes": (prompts + 3).next_multiple_of(5),
            "acts": self.acts.iter().map(|act| self.act(act)).collect::<Vec<_>>(),
            "left_out": self.left_out.iter().map(left_out).collect::<Vec<_>>(),
        });
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        let text = environment.render_named_str("page.md", PAGE, Serde(&page))?;
        Ok(format!("{}\n", text.trim_end()))
    }

    fn act(&self, act: &Act) -> Value {
        // The line after `#!` says what a fixture does.
        let hooks = act.case.hooks.iter().filter(|hook| hook.id() != WITNESS).map(|hook| {
            let comment = self.scripts[&hook.script].lines().nth(1).unwrap_or_default();
            json!({"id": markdown_code(&hook.id()), "does": comment.trim_start_matches("# ")})
        });
        let values = act.case.values.iter().map(|(value, checks)| {
            json!({"name": markdown_code(value), "when": sentences(checks).join(", and ")})
        });
        json!({
            "name": markdown_code(&act.result.name()),
            "statement": markdown_prose(act.result.statement.as_deref().unwrap_or_default()),
            "hooks": hooks.filter(|_| self.source.is_none()).collect::<Vec<_>>(),
            "steps": act.steps.iter().map(|step| self.step(step, act)).collect::<Vec<_>>(),
            "control": sentences(&act.case.control),
            "expect": sentences(&act.case.expect),
            "outcomes": values.collect::<Vec<_>>(),
        })
    }

    /// A command for the second terminal, or a prompt to paste.
    fn step(&self, step: &Step, act: &Act) -> Value {
        match step {
            Step::Run(command) => json!({"command": markdown_code(command), "prompt": null}),
            Step::Prompt { calls, .. } => json!({"prompt": fenced(&self.prompt(calls, act))}),
        }
    }

    /// The words that ask a real model for one call.
    fn request_for(&self, call: &ScriptedCall) -> String {
        let dialect = &self.engine.dialect;
        let tool = dialect.spec.tools.get(&dialect.seen_as(call.tool()));
        let with = format!("With your {} tool,", tool.map_or("file", |tool| &tool.name));
        let subject = call.subject();
        match call {
            ScriptedCall::Edit(EditCall { old, new, .. })
            | ScriptedCall::Patch(PatchCall { old, new, .. }) => {
                format!("{with} replace {old:?} with {new:?} in {subject}")
            }
            ScriptedCall::Write(call) => {
                let content = call.content.as_deref().unwrap_or("written\n");
                format!("{with} write {content:?} to {subject}")
            }
            ScriptedCall::Read(_) => format!("{with} read {subject}"),
            _ => format!("Run this shell command:\n{subject}"),
        }
    }

    fn prompt(&self, calls: &[ScriptedCall], act: &Act) -> String {
        let mut text = RULES.to_owned();
        for (call, number) in calls.iter().zip(1..) {
            text += &format!("\nStep {number}. {}", self.request_for(call));
        }
        text + match act.waits_for_stop() {
            true => "\nThen end your turn. If a hook sends you on, do exactly what it asks.",
            false => "\nThen end your turn, and do nothing else.",
        }
    }
}

/// A case that no act plays, with the reason.
fn left_out(result: &CaseResult) -> Value {
    json!({"name": markdown_code(&result.name()), "why": markdown_prose(&result.message)})
}

fn sentences(checks: &[Check]) -> Vec<String> {
    checks.iter().map(criteria::sentence).collect()
}

/// A code block that nothing in `text` can close.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}
