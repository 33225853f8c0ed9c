//! Works out how one hook starts for one event: its input, command, folder, variables and limits.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::Context;
use super::hooks::Occasion;
use super::seams::Invocation;
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::contract::template::{self, Values};
use crate::contract::{Call, Event, Place};
use crate::dispatch::Registered;
use crate::dispatch::{Rules, matcher};
use crate::sandbox::process::Limits;

/// Gives nothing for a hook that the occasion does not concern.
pub(super) fn prepare(
    hook: &Registered,
    occasion: &Occasion,
    session_variables: &BTreeMap<String, String>,
    context: &Context,
) -> Option<Invocation> {
    let (dialect, rules) = (&hook.dialect, context.rules.of(hook));
    let event = dialect.spec.events.get(&hook.configured.event)?;
    let tool = occasion.call.map(|call| dialect.seen_as(call.tool()));
    // An event that asks for permission has fired already by the time the user is needed.
    let repeated =
        occasion.event == Event::NeedsUser && event.on.contains(&Event::PermissionRequest);
    let for_tool = event.tools.is_empty() || tool.is_some_and(|tool| event.tools.contains(&tool));
    // Where a dialect has no event for a failed turn, its stop event ends that turn too.
    let on = match occasion.event {
        on @ Event::TurnFailure if dialect.spec.events_for(on, None).next().is_none() => {
            Event::Stop
        }
        on => on,
    };
    if !event.on.contains(&on) || repeated || !for_tool {
        return None;
    }
    let mut values = occasion.values.clone();
    values.extend(occasion.call.map(|call| dialect.call_values(call)).unwrap_or_default());
    values.extend(clock_values());
    values.insert("event".into(), hook.configured.event.as_str().into());
    let name = values.get("tool").map(template::as_text).unwrap_or_default();
    let subject = event.subject.as_ref().map(|subject| template::expand(subject, &values));
    let subject = subject.or(occasion.call.map(|_| name.clone()));
    if subject.is_some_and(|subject| !matcher::selects(hook, &subject, rules))
        || occasion.call.is_some_and(|call| !matcher::admits(hook, &name, call, rules))
    {
        return None;
    }
    if let Some(Call::Read { path }) = occasion.call.filter(|_| dialect.carries(event, "file-text"))
    {
        let bytes = read_bounded(&occasion.cwd.join(path), FILE_LIMIT).unwrap_or_default();
        values.insert("file-text".into(), String::from_utf8_lossy(&bytes).into());
    }

    let payload = dialect.payload(event, &values);
    let mut env = context.launch.env.clone();
    env.extend(session_variables.clone());
    if rules.exports_payload {
        let fields = payload.as_object().into_iter().flatten();
        env.extend(fields.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into()))));
    }
    env.extend(
        rules.variables.iter().map(|(name, v)| (name.clone(), template::expand(v, &values))),
    );
    let folders = folder_variables(hook, project_folder(context), rules);
    env.extend(folders.clone());
    env.extend(engine_variables(hook, occasion.event, context));
    env.extend(hook.configured.options.env.clone());

    let mut hook = hook.clone();
    paste_variables(&mut hook, &folders, rules);
    let follows = rules.follows_cd && hook.place != Place::HookDir;
    let mut cwd = if follows { occasion.cwd } else { &hook.folder }.to_owned();
    cwd.extend(&hook.configured.options.folder);
    if rules.makes_script_executable {
        make_executable(&hook.configured.command, &cwd, &context.launch.project);
    }
    Some(Invocation {
        stdin: format!("{payload}\n").into_bytes(),
        shell: rules.shell.clone(),
        limits: limits(&hook, occasion.event, rules),
        event: occasion.event,
        cwd,
        env,
        hook,
        values,
    })
}

fn limits(hook: &Registered, event: Event, rules: &Rules) -> Limits {
    let default = rules.default_timeouts.get(&event).unwrap_or(&rules.default_timeout);
    let seconds = hook.configured.timeout.unwrap_or(*default);
    let usual = Limits::within(Duration::from_secs_f64(seconds.min(1e6)));
    Limits {
        kills: rules.kills,
        escalates: rules.kills_after_term,
        waits_for_pipes: rules.waits_for_pipes,
        output: rules.output_limit.unwrap_or(usual.output),
        grace: rules.wait_after_term.map_or(usual.grace, Duration::from_secs_f64),
        ..usual
    }
}

/// The folder that the engine takes for the project's root.
fn project_folder(context: &Context) -> &Path {
    match context.rules.searches_upward && !context.rules.runs_where_started {
        true => &context.launch.project,
        false => &context.launch.cwd,
    }
}

/// The variables that name the project's root and the hook's plugin.
pub(crate) fn folder_variables(
    hook: &Registered,
    project: &Path,
    rules: &Rules,
) -> BTreeMap<String, String> {
    let of_project = hook.dialect.spec.variables.project.iter().map(|name| (name, project));
    let of_plugin = rules.plugin_variables.iter().zip(hook.plugin.as_deref().into_iter().cycle());
    of_project
        .chain(of_plugin)
        .map(|(name, path)| (name.clone(), path.display().to_string()))
        .collect()
}

fn engine_variables(hook: &Registered, event: Event, context: &Context) -> Vec<(String, String)> {
    let env_file = hook.dialect.spec.variables.env_file.clone();
    let env_file = env_file.filter(|_| event == Event::SessionStart);
    let env_file = env_file.map(|name| (name, context.state_file("env").display().to_string()));
    let key = (!context.rules.hides_provider_key)
        .then(|| ("MODEL_API_KEY".to_owned(), context.launch.model.key().to_owned()));
    env_file.into_iter().chain(key).collect()
}

/// Makes the replacements that an engine makes in a command's text, before any shell sees it.
fn paste_variables(hook: &mut Registered, folders: &BTreeMap<String, String>, rules: &Rules) {
    let configured = &mut hook.configured;
    for (name, path) in folders {
        let braced = format!("${{{name}}}");
        if rules.plugin_variables.contains(name) || configured.options.arguments.is_some() {
            let arguments = configured.options.arguments.iter_mut().flatten();
            for text in arguments.chain([&mut configured.command]) {
                *text = text.replace(&braced, path);
            }
        } else if rules.pastes_quoted_variables {
            let quoted = shlex::try_quote(path).unwrap_or_default();
            configured.command = configured.command.replace(&format!("${name}"), &quoted);
        }
    }
}

fn make_executable(command: &str, cwd: &Path, project: &Path) {
    let first = shlex::Shlex::new(command).next().filter(|word| word.contains('/'));
    let script = first.and_then(|word| cwd.join(word).canonicalize().ok());
    // Nothing outside the sandbox's copy of the project is ever changed.
    if let Some(script) = script.filter(|script| script.starts_with(project) && script.is_file()) {
        // If this fails, so does the hook, with the shell's own message.
        let _ = fs::set_permissions(script, fs::Permissions::from_mode(0o755));
    }
}

fn clock_values() -> Values {
    let now = SystemTime::now();
    let millis = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    let timestamp = humantime::format_rfc3339_millis(now).to_string();
    Values::from([("epoch-ms".into(), millis.into()), ("timestamp".into(), timestamp.into())])
}
