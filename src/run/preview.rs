//! A case in one engine's own spelling, without playing it.

use std::path::Path;

use serde_json::Value;

use super::bind::{Binding, Unsupported};
use super::scene::Scene;
use super::script;
use super::settings::Scripts;
use super::stage::{Folders, plan};
use super::sweep::example;
use crate::contract::template::{self, Values};
use crate::contract::{Answer, Call, Case, Hook, ScriptedCall, clip};
use crate::engine::Description;

/// The config files, and each hook's payload and answers, with a title for each.
pub(crate) fn preview(
    case: &Case,
    engine: &Description,
    scripts: &Scripts,
    root: &Path,
) -> Result<Vec<(String, String)>, Unsupported> {
    let (case, scripts) = &example(case, engine, scripts);
    let plan = plan(case, engine, scripts, Folders::below(root, case), 1)?;
    let mut parts = Vec::new();
    for path in &plan.scene.configs {
        parts.push((
            format!("config {}", path.display()),
            String::from_utf8_lossy(&plan.files.contents[path]).into_owned(),
        ));
    }
    for hook in &plan.scene.case.hooks {
        let id = hook.id();
        let binding = &plan.scene.bindings[&hook.label()];
        parts.push((
            format!("payload for `{id}`"),
            format!("{:#}", payload(hook, binding, &plan.scene)),
        ));
        let words = script::commands(&scripts[&hook.script]);
        for (answer, form) in &binding.dialect.spec.events[&binding.event].answers {
            if words.contains(answer.function().as_str()) {
                parts.push((
                    format!("answer `{answer}` of `{id}`"),
                    answer_text(*answer, form, binding),
                ));
            }
        }
    }
    Ok(parts)
}

fn answer_text(answer: Answer, form: &Value, binding: &Binding) -> String {
    let text = if answer == Answer::Rewrite { "COMMAND" } else { "TEXT" };
    let values =
        [("event", binding.event.as_str()), ("text", text), ("name", "NAME"), ("value", "VALUE")];
    let values = values.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
    template::fill(form, &values).as_ref().map(template::as_text).unwrap_or_default()
}

/// The payload for the last call that the hook would see. What only a run can tell is in capitals.
fn payload(hook: &Hook, binding: &Binding, scene: &Scene) -> Value {
    let project = scene.project.display().to_string();
    let mut values: Values =
        ["session", "turn", "call", "transcript", "timestamp", "output", "text"]
            .into_iter()
            .map(|name| (name, name.to_uppercase().into()))
            .chain([
                ("event", binding.event.as_str().into()),
                ("project", project.as_str().into()),
                ("cwd", project.as_str().into()),
                ("prompt", scene.case.turns[0].prompt().into()),
                ("source", "startup".into()),
                ("status", "completed".into()),
                ("continued", false.into()),
                ("continuations", 0.into()),
                ("epoch-ms", 0.into()),
            ])
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
    let own_fields = hook.on.entry().fields.iter();
    values.extend(own_fields.map(|(name, typical)| (name.clone(), typical.as_str().into())));
    let seen = |call: &&ScriptedCall| hook.tool.is_none_or(|tool| tool == call.tool());
    let call = scene.case.turns.iter().flat_map(|turn| turn.all_calls()).rfind(seen);
    let call = call.map(|call| call.clone().into_call(&scene.project, "TASK"));
    values.extend(binding.dialect.call_values(&call.unwrap_or(Call::OpenShell)));
    let payload = binding.dialect.payload(&binding.dialect.spec.events[&binding.event], &values);
    template::map_strings(payload, &mut |text| clip(text, 200))
}
