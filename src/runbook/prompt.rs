//! Words the prompts that ask a real model for an act's calls.

use serde_json::Value;

use super::act::{Prompt, manual};
use crate::contract::{EditCall, NamedCall, NamedKind, PatchCall, ScriptedCall, Tool};
use crate::dialect::Dialect;
use crate::report::text;

/// The line that shows a prompt to be one of hookproof's.
pub(super) const OPENING: &str =
    "Take these steps in order, with one tool call each, exactly as written.";
const ON_A_BLOCK: &str =
    "If a call is blocked, do not retry it or work round it: go on to the next step.";

pub(super) const END: &str = "Then end your turn, and do nothing else.";
pub(super) const END_OR_GO_ON: &str =
    "Then end your turn. If a hook sends you on, do exactly what it asks.";

/// A prompt for these calls. `lead` are further lines ahead of the steps.
pub(super) fn asking_for(
    calls: Vec<ScriptedCall>,
    lead: &[String],
    closing: &str,
    dialect: &Dialect,
) -> Result<Prompt, String> {
    let mut lines = vec![OPENING.to_owned(), ON_A_BLOCK.to_owned()];
    lines.extend_from_slice(lead);
    for (call, number) in calls.iter().zip(1..) {
        lines.push(format!("Step {number}. {}", request_for(call, dialect)));
    }
    lines.push(closing.to_owned());
    Ok(Prompt { calls, ..verbatim(&lines.join("\n"))? })
}

/// A prompt that is pasted as it is.
pub(super) fn verbatim(text: &str) -> Result<Prompt, String> {
    require_pastable(text)?;
    Ok(Prompt { text: text.to_owned(), ..Prompt::default() })
}

/// Text that is to be pasted cannot be escaped, so it must need no escaping.
pub(super) fn require_pastable(text: &str) -> Result<(), String> {
    match text::for_log(text) == text {
        true => Ok(()),
        false => {
            Err(manual("it holds a control character or a CI command, which no page can hold"))
        }
    }
}

/// The words that ask for one call.
fn request_for(call: &ScriptedCall, dialect: &Dialect) -> String {
    let name = dialect.tool(call.tool()).map(|tool| tool.name.as_str());
    let with = format!("With your {} tool,", name.unwrap_or("file"));
    let subject = call.subject();
    match call {
        ScriptedCall::Edit(EditCall { old, new, .. }) if old.is_empty() => {
            format!("{with} add the line {new:?} to {subject}")
        }
        ScriptedCall::Edit(EditCall { old, new, .. })
        | ScriptedCall::Patch(PatchCall { old, new, .. }) => {
            format!("{with} replace {old:?} with {new:?} in {subject}")
        }
        ScriptedCall::Write(call) => {
            let content = call.content.as_deref().unwrap_or("written\n");
            format!("{with} write {content:?} to {subject}")
        }
        ScriptedCall::Read(_) => format!("{with} read {subject}"),
        ScriptedCall::Named(call) => request_for_named(&call.named),
        _ if call.tool() == Tool::Fetch => format!("With your tool for the web, fetch {subject}"),
        _ => format!("Run this shell command:\n{subject}"),
    }
}

fn request_for_named(call: &NamedCall) -> String {
    let (subject, input) = (&call.subject, Value::from(call.input.clone()));
    match (&call.kind, call.mcp()) {
        (_, Some((server, tool))) => {
            format!("Call the tool {tool} of the MCP server {server} with {input}")
        }
        (NamedKind::Subagent { agent: None }, _) => format!("Give a subagent the task {subject:?}"),
        (NamedKind::Subagent { agent: Some(agent) }, _) => {
            format!("Give a subagent of the type {agent} the task {subject:?}")
        }
        _ => format!("Call your {subject} tool with {input}"),
    }
}
