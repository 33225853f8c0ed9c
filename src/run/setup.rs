//! A staged case in the vendor's own words, for whoever has to fix its failure.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use super::bind::Binding;
use super::scene::Scene;
use crate::contract::{Check, Hook, Scope, clip, template};
use crate::dialect::Dialect;

/// How much of a config is kept.
const CONFIG_LIMIT: usize = 2000;

/// The config files as they are before the engine starts, and the vendor's name for each event and
/// field. A user's own project has neither: its author knows them.
pub(super) fn describe(scene: &Scene, dialect: &Dialect) -> Vec<(String, String)> {
    if scene.case.user_project.is_some() {
        return Vec::new();
    }
    let mut files = BTreeSet::from([scene.project.join(&dialect.spec.config.project)]);
    let mut names = BTreeSet::new();
    for hook in &scene.case.hooks {
        let Some(binding) = scene.bindings.get(&hook.label()) else { continue };
        files.extend(config_path(hook, binding, scene));
        names.insert(format!("`{}` is a hook on {}", hook.id(), binding.event));
        names.extend(field_names(hook, binding, scene));
    }
    let configs = files.iter().filter_map(|file| {
        let text = std::fs::read_to_string(file).ok()?;
        let name = file.strip_prefix(&scene.project).unwrap_or(file).display();
        Some(("config".to_owned(), format!("{name}\n{}", clip(&compact(&text), CONFIG_LIMIT))))
    });
    configs.chain([("names".to_owned(), Vec::from_iter(names).join("\n"))]).collect()
}

fn config_path(hook: &Hook, binding: &Binding, scene: &Scene) -> Option<PathBuf> {
    let folder = match hook.scope {
        Scope::User => scene.home.clone(),
        Scope::HookDir => scene.values.get("hook-dir")?.as_str()?.into(),
        _ => scene.project.clone(),
    };
    Some(folder.join(binding.dialect.spec.config.path(hook.scope)?))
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
