//! The handler of command hooks: their input, command line, folder and variables.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::handler::{Handler, RunRules, Setting};
use super::plugin::filled;
use super::process::Invocation;
use crate::contract::{Event, Scope, template};
use crate::dispatch::hook::{Configured, Registered};
use crate::dispatch::occasion::Delivery;
use crate::sandbox::process::Output;
use crate::sandbox::quote;
use crate::shell;

pub(super) struct Command;

type Variables = BTreeMap<String, String>;

impl Handler for Command {
    fn start(
        &self,
        delivery: Delivery,
        setting: &Setting,
        rules: &RunRules,
    ) -> BoxFuture<'static, io::Result<Output>> {
        let data = data_folder(delivery.hook, setting, rules);
        let folders = rules.set_variables(delivery.hook, &setting.root, data.as_deref());
        let env = environment(&delivery, &folders, setting, rules);
        let mut hook = delivery.hook.clone();
        if let Some(plugin) = &rules.plugin {
            for (name, value) in
                filled(&plugin.pasted_for(&hook), &hook, &setting.root, data.as_deref())
            {
                paste(&mut hook.configured, &format!("${{{name}}}"), &value);
                if plugin.pastes_without_braces {
                    paste(&mut hook.configured, &format!("${name}"), &value);
                }
            }
        }
        paste_variables(&mut hook.configured, &folders, rules);
        let follows = rules.follows_cd && hook.scope != Scope::HookDir && delivery.cwd.is_dir();
        let mut cwd = if follows { delivery.cwd } else { &hook.folder }.to_owned();
        cwd.extend(&hook.configured.options.folder);
        if rules.makes_script_executable {
            make_executable(&hook.configured.command, &cwd, &setting.project);
        }
        let invocation = Invocation {
            start: rules.start_of(&hook, &env),
            stdin: format!("{}\n", delivery.payload).into_bytes(),
            shell: rules.shell.clone(),
            skips_shell: rules.skips_shell,
            limits: rules.limits(&hook, delivery.event),
            event: delivery.event,
            values: delivery.values,
            cwd,
            env,
            hook,
        };
        let spawner = setting.spawner.clone();
        async move { spawner.run(invocation).await }.boxed()
    }
}

/// The hook's whole environment. Each layer outranks those before it.
fn environment(
    delivery: &Delivery,
    folders: &Variables,
    setting: &Setting,
    rules: &RunRules,
) -> Variables {
    let mut env = setting.env.clone();
    if rules.exports_payload {
        let fields = delivery.payload.as_object().into_iter().flatten();
        env.extend(fields.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into()))));
    }
    env.extend(folders.clone());
    for (name, value) in &rules.variables {
        env.insert(name.clone(), template::expand(value, &delivery.values));
    }
    if let Some(name) = &delivery.hook.dialect.spec.variables.env_file
        && delivery.event == Event::SessionStart
    {
        env.insert(name.clone(), setting.env_file.display().to_string());
    }
    env.extend(delivery.hook.configured.options.env.clone());
    env
}

/// Makes the replacements that an engine makes in a command's text, before any shell sees it.
fn paste_variables(hook: &mut Configured, folders: &Variables, rules: &RunRules) {
    for (name, path) in folders {
        if hook.options.arguments.is_some() {
            paste(hook, &format!("${{{name}}}"), path);
        } else if rules.pastes_quoted_variables {
            hook.command = hook.command.replace(&format!("${name}"), &quote(path));
        }
    }
}

fn paste(hook: &mut Configured, placeholder: &str, value: &str) {
    for text in hook.options.arguments.iter_mut().flatten().chain([&mut hook.command]) {
        *text = text.replace(placeholder, value);
    }
}

/// Where the hook's plugin may keep data, made if the engine makes it.
fn data_folder(hook: &Registered, setting: &Setting, rules: &RunRules) -> Option<PathBuf> {
    let plugin = rules.plugin.as_ref()?;
    let folder = plugin.data_folder(hook, Path::new(setting.env.get("HOME")?))?;
    if plugin.makes_data {
        // If this fails, so does a hook that needs the folder, with its own message.
        let _ = fs::create_dir_all(&folder);
    }
    Some(folder)
}

fn make_executable(line: &str, cwd: &Path, project: &Path) {
    let commands = shell::split(line);
    let first = commands.first().and_then(|command| command.words.first()?.literal());
    let script =
        first.filter(|word| word.contains('/')).and_then(|word| cwd.join(word).canonicalize().ok());
    if let Some(script) = script.filter(|script| script.starts_with(project) && script.is_file()) {
        // If this fails, so does the hook, with the shell's own message.
        let _ = fs::set_permissions(script, fs::Permissions::from_mode(0o755));
    }
}
