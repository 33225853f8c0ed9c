//! Writes hook entries as a dialect's config file.

use serde_json::{Map, Value, json};

use super::{Dialect, Layout, Syntax};
use crate::builtin::PLUGINS;
use crate::contract::Scope;
use crate::contract::template::{self, Values};

/// Where a plugin's text takes its list of `{event, matcher, command}`.
const PLUGIN_SLOT: &str = "/* hooks */ []";

/// Where it takes the function `call`, which runs one script.
const CALL_SLOT: &str = "/* call */\n";
/// A plugin's line with this name in it is repeated for each hook, numbered in order. It is for
/// engines that want one export per plugin.
const PLUGIN_EXPORT: &str = "hookNNN";

/// One hook to write into a config file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HookEntry {
    /// The event, in the dialect's spelling.
    pub event: String,
    /// The tool name or pattern that selects calls.
    pub matcher: Option<String>,
    /// A shell command line.
    pub command: String,
    /// The time limit in seconds.
    pub timeout: Option<u32>,
    /// A failure of this hook denies the call.
    pub fail_closed: bool,
    pub(crate) malformed: bool,
    /// The entry of a hook that is no command line, in place of the dialect's usual one.
    pub(crate) whole: Option<Value>,
    /// Tables of further keys for the entry.
    pub(crate) further: Vec<Value>,
}

/// Writes a config file that is not one of the built-in JSON layouts.
pub trait ConfigFormat: Send + Sync {
    /// The whole file for these hooks.
    fn render(&self, hooks: &[HookEntry]) -> String;
}

impl Dialect {
    /// Whether the project has a config in JSON, keyed by event, that the engine itself parses.
    pub(crate) fn has_json_config(&self) -> bool {
        let config = &self.spec.config;
        self.format.is_none()
            && matches!(config.layout, Layout::Grouped | Layout::Flat)
            && !config.home_only
            && Syntax::of(&config.project) == Syntax::Json
    }

    /// The project's file for these hooks.
    pub(crate) fn render(&self, hooks: &[HookEntry]) -> String {
        self.render_in(hooks, Scope::Project)
    }

    /// One file's text. Under the layout `executables`, a file has one hook.
    pub(crate) fn render_in(&self, hooks: &[HookEntry], scope: Scope) -> String {
        match (&self.format, &self.spec.config.plugin) {
            (Some(format), _) => format.render(hooks),
            (None, Some(plugin)) => {
                let list = hooks.iter().map(|hook| {
                    json!({"event": hook.event, "matcher": hook.matcher, "command": hook.command})
                });
                let builtin = plugin.strip_suffix(".js").and_then(|agent| PLUGINS.text(agent));
                let text = repeat_exports(builtin.unwrap_or(plugin), hooks.len());
                let text = text.replacen(CALL_SLOT, include_str!("../../fixtures/call.js"), 1);
                text.replacen(PLUGIN_SLOT, &list.collect::<Value>().to_string(), 1)
            }
            // With `exec`, the process that the engine starts, waits for and ends is the hook.
            (None, None) if self.spec.config.layout == Layout::Executables => {
                let lines = hooks.iter().map(|hook| format!("exec {}\n", hook.command));
                format!("#!/bin/sh\n{}", lines.collect::<String>())
            }
            (None, None) => {
                let config = &self.spec.config;
                let file = config.path(scope).unwrap_or(&config.project);
                Syntax::of(file).write(&self.render_json(hooks, scope))
            }
        }
    }

    pub(crate) fn render_json(&self, hooks: &[HookEntry], scope: Scope) -> Value {
        let config = &self.spec.config;
        let (mut events, mut all) = (Map::new(), Vec::new());
        for (hook, number) in hooks.iter().zip(1..) {
            let id = format!("{}-{number}", template::as_text(&json!(scope)));
            let entry = self.render_entry(hook, id);
            if config.layout == Layout::List {
                all.push(entry);
            } else if let Value::Array(list) = events.entry(&hook.event).or_insert(json!([])) {
                list.push(entry);
            }
        }
        let mut file = config.top.clone();
        if let Some(managed) = config.managed.as_ref().filter(|_| scope == Scope::Managed) {
            file.extend(managed.top.clone());
        }
        if let Some(plugin) = config.in_plugin.as_ref().filter(|_| scope == Scope::Plugin) {
            file.extend(plugin.top.clone());
        }
        match config.root_in(scope) {
            Some(root) if config.layout == Layout::List => {
                file.extend([(root.to_owned(), all.into())]);
            }
            Some(root) => file.extend([(root.to_owned(), events.into())]),
            None => file.extend(events),
        }
        file.into()
    }

    /// `id` is for an engine that wants a name for each hook, and no name twice.
    fn render_entry(&self, hook: &HookEntry, id: String) -> Value {
        let config = &self.spec.config;
        let values = Values::from([
            ("command".into(), hook.command.as_str().into()),
            ("event".into(), hook.event.as_str().into()),
            ("id".into(), id.into()),
        ]);
        let usual = template::fill(&config.entry.clone().into(), &values);
        let mut entry = hook.whole.clone().or(usual).unwrap_or_default();
        for keys in &hook.further {
            template::merge(&mut entry, keys.clone());
        }
        if let Some(timeout) = &config.timeout {
            if hook.malformed {
                entry[&timeout.key] = timeout.per_second.saturating_mul(5).to_string().into();
            } else if let Some(seconds) = hook.timeout {
                entry[&timeout.key] = seconds.saturating_mul(timeout.per_second).into();
            }
        }
        if let Some(keys) = config.fail_closed.as_ref().filter(|_| hook.fail_closed) {
            template::merge(&mut entry, keys.clone().into());
        }
        let mut listed = json!({});
        if let (Some(key), Some(matcher)) = (&config.matcher, &hook.matcher) {
            listed[key] = matcher.as_str().into();
        }
        match config.layout {
            Layout::Grouped => listed["hooks"] = json!([entry]),
            _ => template::merge(&mut listed, entry),
        }
        listed
    }
}

fn repeat_exports(plugin: &str, count: usize) -> String {
    let repeat = |line: &str| -> String {
        if !line.contains(PLUGIN_EXPORT) {
            return line.to_owned();
        }
        (0..count).map(|n| line.replace(PLUGIN_EXPORT, &format!("hook{n:03}"))).collect()
    };
    plugin.split_inclusive('\n').map(repeat).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugin_gets_one_export_per_hook_and_its_commands_stay_text() {
        let hook = |command: &str| HookEntry { command: command.into(), ..HookEntry::default() };
        let hooks = [hook("echo \"hookNNN\" `x`"), hook("true")];
        let text = Dialect::builtin("opencode").unwrap().render(&hooks);
        let exports: Vec<_> = text.lines().filter(|line| line.starts_with("export")).collect();
        assert_eq!(
            exports,
            [0, 1].map(|n| format!("export const hook00{n} = plugin(hooks.shift());"))
        );
        assert!(text.contains(r#""command":"echo \"hookNNN\" `x`""#), "{text}");
    }
}
