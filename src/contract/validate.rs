//! Refuses a case that could pass without proving anything.

use std::collections::BTreeMap;
use std::path::Path;

use super::{
    Capability, Case, Check, Event, Hook, HookCheck, Intervention, Level, ModelSawCheck,
    ScriptedCall, Tool, Turn, suggestion,
};

/// What a case may write in braces, apart from `fill:N`, `command:FEATURE` and the forms of `tool:KIND`.
const PLACEHOLDERS: [&str; 19] = [
    "token",
    "reason",
    "uuid",
    "project",
    "home",
    "sandbox",
    "config",
    "config-dir",
    "config-name",
    "user-config",
    "local-config",
    "plugin-config",
    "switch-file",
    "mcp-name",
    "mcp-server-pattern",
    "hook-dir",
    "project-variable",
    "launch-marker",
    "site",
];

const PROJECTS: [&str; 3] = ["basic", "malformed", "sample"];

/// The parts of a payload that a check can name, beside those that the vocabulary lists.
const FIELDS: [&str; 12] = [
    "actor",
    "agent",
    "call",
    "continued",
    "folder",
    "prompt",
    "pwd",
    "session",
    "source",
    "text",
    "tool",
    "transcript",
];

fn is_named(call: &ScriptedCall) -> bool {
    matches!(call, ScriptedCall::Named(_))
}

pub(super) fn case(
    case: &Case,
    level: Level,
    scripts: &BTreeMap<String, String>,
) -> Result<(), String> {
    if case.name.is_empty() || case.name.contains('/') {
        return Err("give it a `name` without `/`".into());
    }
    if case.across.is_some() {
        return Ok(());
    }
    if case.turns.is_empty() {
        return Err("give it at least one entry in `turns`".into());
    }
    let for_tests = [
        ("user-project", case.user_project.is_some()),
        ("twins", !case.twins.is_empty()),
        ("files", case.turns.iter().any(|turn| !turn.files.is_empty())),
        ("scene", case.turns.iter().any(|turn| !turn.scene.is_empty())),
        ("named", case.turns.iter().flat_map(Turn::all_calls).any(is_named)),
        ("test", case.checks().any(|check| matches!(check, Check::Test(_)))),
    ];
    if let Some((key, _)) = for_tests.iter().find(|(_, given)| *given) {
        return Err(format!("`{key}` is not a key of a clause"));
    }
    let twin = case.twin_case();
    if case.control.is_empty() && twin.as_ref().is_none_or(|twin| twin.control.is_empty()) {
        return Err("give it a `control`, or an engine that does nothing could pass".into());
    }
    match (level, case.values.len(), case.expect.len()) {
        (Level::Varies, 0..2, _) => {
            return Err("a `varies` clause needs two or more `values`".into());
        }
        (Level::Must | Level::Should, 1.., _) => {
            return Err("only a `varies` clause has `values`".into());
        }
        (Level::Must | Level::Should, _, 0) => return Err("give it something to `expect`".into()),
        _ => {}
    }
    if let Some((value, _)) = case.values.iter().find(|(_, checks)| checks.is_empty()) {
        return Err(format!("the value `{value}` has no checks"));
    }
    if let Some(loses) = &case.loses {
        loses.check(&Vec::from_iter(case.values.keys().map(String::as_str)))?;
    }
    if let Some(project) = case.project.as_deref().filter(|name| !PROJECTS.contains(name)) {
        return Err(format!("there is no project `{project}`{}", suggestion(project, PROJECTS)));
    }
    stays_in_sandbox(case)?;
    placeholders(case)?;
    case.turns.iter().flat_map(|turn| turn.interventions()).try_for_each(wait)?;
    for played in std::iter::once(case).chain(&twin) {
        for hook in &played.hooks {
            hook.entry.validate()?;
            if !scripts.contains_key(&hook.script) {
                let hint = suggestion(&hook.script, scripts.keys().map(String::as_str));
                return Err(format!("there is no script `{}`{hint}", hook.script));
            }
        }
        played.checks().try_for_each(|one| check(one, played))?;
    }
    Ok(())
}

/// Refuses a folder or a link that staging would make outside the sandbox.
fn stays_in_sandbox(case: &Case) -> Result<(), String> {
    let hook_folders = case.all_hooks().flat_map(|hook| &hook.folder);
    for path in case.folder.iter().chain(case.links.keys()).chain(hook_folders) {
        if path.starts_with('/') || path.split('/').any(|part| part == "..") {
            return Err(format!("`{path}` would lie outside the sandbox"));
        }
    }
    for link in case.links.keys() {
        let mut folders = Path::new(link).ancestors().skip(1);
        if folders.any(|folder| case.links.keys().any(|other| Path::new(other) == folder)) {
            return Err(format!(
                "the link `{link}` lies behind another, which may leave the sandbox"
            ));
        }
    }
    Ok(())
}

fn wait(intervention: &Intervention) -> Result<(), String> {
    let seconds = match intervention {
        Intervention::Observe(what) => what.observe,
        Intervention::AwaitExit(what) => what.await_exit,
        _ => return Ok(()),
    };
    match (0.0..=60.0).contains(&seconds) {
        true => Ok(()),
        false => Err(format!("a wait must be from 0 to 60 seconds, not {seconds}")),
    }
}

fn placeholders(case: &Case) -> Result<(), String> {
    let mut unknown = None;
    case.map_placeholders(|name| {
        let known = match name.split_once(':') {
            Some(("fill", size)) => size.parse::<u32>().is_ok_and(|size| size <= 16 << 20),
            Some(("tool" | "tool-part" | "tool-other-case", tool)) => Tool::named(tool).is_some(),
            Some(("command", feature)) => Capability::named(feature).is_some(),
            _ => PLACEHOLDERS.contains(&name),
        };
        if !known {
            unknown = Some(format!("unknown placeholder `{{{name}}}`{}", placeholder_hint(name)));
        }
        None
    });
    unknown.map_or(Ok(()), Err)
}

/// What may have been meant by an unknown placeholder.
fn placeholder_hint(name: &str) -> String {
    let known: Vec<String> = match name.split_once(':') {
        Some(("command", _)) => Capability::all().map(|one| format!("command:{one}")).collect(),
        Some((form @ ("tool" | "tool-part" | "tool-other-case"), _)) => {
            Tool::all().map(|tool| format!("{form}:{tool}")).collect()
        }
        _ => PLACEHOLDERS.map(String::from).into(),
    };
    suggestion(name, known.iter().map(String::as_str))
}

fn check(check: &Check, case: &Case) -> Result<(), String> {
    match check {
        Check::File(file) => {
            let says = [
                file.exists.is_some(),
                file.contains.is_some(),
                file.lines.is_some(),
                file.unchanged.is_some(),
            ];
            match says.contains(&true) {
                true => Ok(()),
                false => Err(format!("say what holds of the file `{}`", file.file)),
            }
        }
        Check::Hook(hook) => hook_check(hook, case),
        Check::Order(order) if order.order.is_empty() => Err("`order` is empty".into()),
        Check::Order(order) => (order.order.iter())
            .filter(|name| !["answer", "model:request"].contains(&name.as_str()))
            .filter(|name| !name.starts_with("note:"))
            .try_for_each(|id| known_hook(id, case)),
        Check::ModelSaw(saw) if saw.model_saw.is_empty() => Err("`model-saw` is empty".into()),
        Check::ModelSaw(ModelSawCheck { since: Some(hook), after, .. }) => match after {
            Some(_) => Err("give `model-saw` only one of `after` and `since`".into()),
            None => known_hook(hook, case),
        },
        Check::Served(_) if !case.placeholders().contains("site") => {
            Err("nothing in the case uses `{site}`, so no page can be `served`".into())
        }
        Check::UserSaw(saw) => {
            let pattern = super::template::expand_with(&saw.user_saw, |_| Some("x".into()));
            regex_lite::Regex::new(&pattern)
                .map(drop)
                .map_err(|error| format!("`user-saw`: {error}"))
        }
        Check::None(none) if none.none.is_empty() => Err("`none` is empty".into()),
        _ => Ok(()),
    }
}

/// Every part of a payload that a check can name.
fn fields() -> impl Iterator<Item = &'static str> {
    let arguments = Tool::all().flat_map(|tool| &tool.entry().arguments);
    let of_events = Event::all().flat_map(|event| event.entry().fields.keys());
    FIELDS.into_iter().chain(arguments.chain(of_events).map(String::as_str))
}

fn hook_check(check: &HookCheck, case: &Case) -> Result<(), String> {
    if let Some(field) = check.field.as_deref().filter(|field| !fields().any(|f| f == *field)) {
        return Err(format!("unknown field `{field}`{}", suggestion(field, fields())));
    }
    let subjects = usize::from(check.field.is_some()) + usize::from(check.variable.is_some());
    let compares = check.equals.is_some()
        || check.contains.is_some()
        || check.equals_file.is_some()
        || check.values.is_some()
        || check.distinct.is_some();
    if subjects != usize::from(compares) {
        return Err("a comparison goes with exactly one of `field` and `variable`".into());
    }
    known_hook(&check.hook, case)
}

fn known_hook(id: &str, case: &Case) -> Result<(), String> {
    let ids: Vec<String> = case.hooks.iter().map(Hook::id).collect();
    if id == "*" || ids.iter().any(|known| known == id) {
        return Ok(());
    }
    Err(format!("no hook has the id `{id}`{}", suggestion(id, ids.iter().map(String::as_str))))
}
