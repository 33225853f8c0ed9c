//! What a case's configs need of an engine and its dialect: their places, shapes and options.

use super::bind::{Unsupported, require};
use crate::contract::{Case, Damage, Event, Hook, Scope, Spelling, Tool};
use crate::dialect::{Dialect, Layout};
use crate::engine::Description;

/// The name of the MCP server that a case stages.
pub(super) const MCP_SERVER_NAME: &str = "proof";

pub(super) fn check(case: &Case, engine: &Description) -> Result<(), Unsupported> {
    for hook in &case.hooks {
        let mut features = hook.scope.feature().into_iter().chain(hook.entry.features());
        if let Some(why) = features.find_map(|feature| engine.lack(feature)) {
            return Err(Unsupported(why));
        }
        check_entry(hook, &engine.dialect)?;
    }
    if let Some(damage) = case.damage {
        check_damage(damage, &engine.dialect)?;
    }
    let (names, config) = (case.placeholders(), &engine.dialect.spec.config);
    if case.pre_approved && config.allow_rules.is_empty() {
        return Err(Unsupported("the dialect has no `config.allow-rules`".into()));
    }
    for (name, known, what) in [
        ("local-config", config.local.is_some(), Scope::Local.phrase()),
        ("plugin-config", config.in_plugin.is_some(), Scope::Plugin.phrase()),
        ("switch-file", switch_file(engine).is_some(), "a second file that can switch hooks off"),
        ("mcp-name", mcp_name(&engine.dialect).is_some(), "hooks on an MCP tool"),
        ("mcp-server-pattern", mcp_pattern(&engine.dialect).is_some(), "a server in a tool's name"),
    ] {
        require(known || !names.contains(name), what)?;
    }
    Ok(())
}

fn check_entry(hook: &Hook, dialect: &Dialect) -> Result<(), Unsupported> {
    let (options, config) = (&hook.entry, &dialect.spec.config);
    let templates = &config.entries;
    for (used, spelt, what) in [
        (options.background, templates.background.is_some(), "background"),
        (options.filter.is_some(), templates.filter.is_some(), "filter"),
        (options.arguments.is_some(), templates.arguments.is_some(), "arguments"),
        (options.url.is_some(), templates.http.is_some(), "http"),
        (options.asks_model, templates.prompt.is_some(), "prompt"),
    ] {
        if used && !(spelt && dialect.has_json_config()) {
            return Err(Unsupported(format!("the dialect has no `config.entries.{what}` in JSON")));
        }
    }
    if hook.scope == Scope::Plugin && hook.spelling == Spelling::Variable {
        require(config.plugin_variable().is_some(), "a variable for a plugin's root")?;
    }
    if hook.on == Event::SessionStart && hook.matcher.is_some() {
        let mut events = dialect.spec.events_for(hook.on, None);
        require(events.any(|(_, e)| e.subject.is_some()), "matchers on the session-start event")?;
    }
    Ok(())
}

fn check_damage(damage: Damage, dialect: &Dialect) -> Result<(), Unsupported> {
    let config = &dialect.spec.config;
    require(damage.is_switch() || dialect.has_json_config(), "a JSON hook config")?;
    match damage {
        Damage::Disabled | Damage::DisabledEverywhere => {
            require(config.all_switches().next().is_some(), "a switch that turns hooks off")
        }
        Damage::DisabledByUser => {
            require(!config.user_switches().is_empty(), "a user's switch that turns hooks off")
        }
        Damage::ManagedOnly | Damage::ManagedOnlyInProject => {
            require(config.managed_only().is_some(), "a switch that leaves only managed hooks on")
        }
        Damage::UnknownGroupKey | Damage::OneGroup => {
            require(config.layout == Layout::Grouped, "groups of hooks")
        }
        Damage::OtherSettings => {
            require(config.other_settings.is_some(), "other settings in its hook config")
        }
        _ => Ok(()),
    }
}

/// A file of the project, other than its hook config, from which the engine takes a switch.
pub(super) fn switch_file(engine: &Description) -> Option<String> {
    let config = &engine.dialect.spec.config;
    let reads_local = Scope::Local.feature().is_some_and(|feature| engine.has(feature));
    let mut files = config.all_switches().map(|switch| switch.file);
    files.find(|file| {
        *file != config.project && (reads_local || Some(file) != config.local.as_ref())
    })
}

/// The name that the vendor's documents give the case's MCP tool.
pub(super) fn mcp_name(dialect: &Dialect) -> Option<&String> {
    let tool = dialect.spec.tools.get(&Tool::Mcp)?;
    Some(tool.documented_name.as_ref().unwrap_or(&tool.name))
}

/// A matcher for every tool of the case's MCP server, where a tool's name holds its server's.
pub(super) fn mcp_pattern(dialect: &Dialect) -> Option<String> {
    let name = mcp_name(dialect)?;
    let prefix = name.strip_suffix("touch").filter(|prefix| prefix.contains(MCP_SERVER_NAME))?;
    Some(format!("{prefix}.*"))
}
