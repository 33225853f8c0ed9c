//! A staged case in the vendor's own words, for whoever has to fix its failure.

use std::collections::BTreeSet;

use serde_json::Value;

use super::bind::Binding;
use super::scene::Scene;
use crate::contract::{Case, Check, Hook, Mode, clip, template};
use crate::dialect::Dialect;

/// How much of a config is kept.
const CONFIG_LIMIT: usize = 2000;

/// How the engine is started, the config files as they are then, and the vendor's name for each
/// event, tool and field. A user's own project has none of these: its author knows them.
pub(super) fn describe(scene: &Scene, dialect: &Dialect) -> Vec<(String, String)> {
    if scene.case.user_project.is_some() {
        return Vec::new();
    }
    let mut files = BTreeSet::from([scene.project.join(&dialect.spec.config.project)]);
    files.extend(scene.configs.iter().cloned());
    let mut names = BTreeSet::new();
    for hook in &scene.case.hooks {
        let Some(binding) = scene.bindings.get(&hook.label()) else { continue };
        names.insert(format!("`{}` is a hook on {}", hook.id(), binding.event));
        names.extend(field_names(hook, binding, scene));
    }
    names.extend(tool_names(&scene.case, dialect));
    let mut details = vec![("launch".to_owned(), launch(&scene.case))];
    details.extend(files.iter().filter_map(|file| {
        let text = std::fs::read_to_string(file).ok()?;
        let name = file.strip_prefix(&scene.project).unwrap_or(file).display();
        Some(("config".to_owned(), format!("{name}\n{}", clip(&compact(&text), CONFIG_LIMIT))))
    }));
    details.push(("names".to_owned(), Vec::from_iter(names).join("\n")));
    details
}

/// What is unusual about the start, since no timeline shows it.
fn launch(case: &Case) -> String {
    let flags = [
        (case.mode == Mode::Ask, "in a mode that asks about each call"),
        (case.mode == Mode::AcceptEdits, "in a mode that accepts edits"),
        (case.user.absent, "with nobody to ask"),
        (case.untrusted, "in an untrusted project"),
        (case.worktree, "in a linked git worktree, whose main checkout has no hooks"),
    ];
    let mut parts: Vec<String> =
        flags.into_iter().filter(|(holds, _)| *holds).map(|(_, words)| words.into()).collect();
    parts.extend(case.start_in.iter().map(|folder| format!("in the subfolder `{folder}`")));
    parts.extend(case.deny_rules.iter().map(|rule| format!("with a rule that denies `{rule}`")));
    parts.extend(case.hook_dirs.iter().map(|folder| format!("with the hook folder `{folder}`")));
    parts.extend(case.session_id.iter().map(|id| format!("with the session id `{id}`")));
    parts.join(", ")
}

/// What hooks are to call each tool that the model uses.
fn tool_names(case: &Case, dialect: &Dialect) -> Vec<String> {
    let tools = case.turns.iter().flat_map(|turn| turn.all_calls()).map(|call| call.tool());
    let named = tools.filter_map(|tool| {
        let name = &dialect.spec.tools.get(&dialect.seen_as(tool))?.name;
        Some(format!("hooks see a call to the {tool} tool as `{name}`"))
    });
    named.collect()
}

/// Sound JSON loses its layout, which takes a screen. In anything else the layout may be the point.
fn compact(text: &str) -> String {
    serde_json::from_str::<Value>(text).map_or_else(|_| text.to_owned(), |json| json.to_string())
}

/// Where the payload holds each field that a check asks of this hook.
fn field_names(hook: &Hook, binding: &Binding, scene: &Scene) -> Vec<String> {
    let mut lines = Vec::new();
    for check in scene.case.checks() {
        if let Check::Hook(check) = check
            && (check.hook == "*" || check.hook == hook.id())
            && let Some(field) = &check.field
        {
            let keys = Vec::from_iter(keys_of(field, binding)).join("` and `");
            if !keys.is_empty() {
                lines.push(format!("`{field}` is read from `{keys}` of {}", binding.event));
            }
        }
    }
    lines
}

/// The dotted keys of the event's payload that a neutral field is made from.
fn keys_of(field: &str, binding: &Binding) -> BTreeSet<String> {
    let placeholders = match field {
        "actor" => vec!["session", "agent"],
        "continued" => vec!["continued", "continuations"],
        "folder" => vec!["cwd", "dir"],
        other => vec![other],
    };
    let spec = &binding.dialect.spec;
    let mut leaves = Vec::new();
    for (key, form) in spec.payload.iter().chain(&spec.events[&binding.event].payload) {
        collect_placeholders(key.clone(), form, &mut leaves);
    }
    if let Some((input, _)) = leaves.iter().find(|(_, name)| *name == "input").cloned() {
        for tool in spec.tools.values() {
            collect_placeholders(input.clone(), &tool.input, &mut leaves);
        }
    }
    leaves.into_iter().filter(|(_, name)| placeholders.contains(name)).map(|(key, _)| key).collect()
}

/// Lists each placeholder of a template with its dotted key.
fn collect_placeholders<'a>(at: String, form: &'a Value, leaves: &mut Vec<(String, &'a str)>) {
    match form {
        Value::String(text) => leaves.extend(template::whole(text).map(|name| (at, name))),
        Value::Object(fields) => {
            for (key, inner) in fields {
                collect_placeholders(format!("{at}.{key}"), inner, leaves);
            }
        }
        _ => {}
    }
}
