//! What a case's configs need of an engine and its dialect: their places, shapes and options.

use std::collections::BTreeMap;

use super::bind::{Bindings, Unsupported, require};
use crate::contract::{
    Case, Check, Damage, Event, Hook, Intervention, Listed, Scope, ScriptedCall, Spelling, Tool,
};
use crate::dialect::{Dialect, Layout};
use crate::engine::Description;

/// The name of the MCP server that a case stages.
pub(super) const MCP_SERVER_NAME: &str = "proof";

/// What the layout `executables` lacks.
const LIST: &str = "a config file that lists hooks";

pub(super) fn check(case: &Case, engine: &Description) -> Result<(), Unsupported> {
    if engine.dialect.spec.config.hosted && is_about_configs(case) {
        let why = "the hooks are callbacks here, so their host and not the engine would decide \
                   where they are found and how they are kept";
        return Err(Unsupported(why.into()));
    }
    for hook in &case.hooks {
        let mut features = hook.scope.feature().into_iter().chain(hook.entry.features());
        if let Some(why) = features.find_map(|feature| engine.lack(feature)) {
            return Err(Unsupported(why));
        }
        check_entry(hook, &engine.dialect)?;
    }
    check_layout(case, &engine.dialect)?;
    check_control(case, &engine.dialect)?;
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

/// Whether a case turns on where its hooks stand, or on a change to them.
fn is_about_configs(case: &Case) -> bool {
    let calls = case.turns.iter().flat_map(|turn| turn.all_calls());
    let mut changed = calls.filter_map(ScriptedCall::changed_file);
    changed.any(|file| case.hooks.iter().any(|hook| file.ends_with(&hook.script)))
        || case.hooks.iter().any(|hook| hook.scope != Scope::Project || hook.dialect.is_some())
        || case.placeholders().iter().any(|name| name.contains("config"))
        || case.start_in.is_some()
        || case.damage.is_some()
        || case.worktree
        || case.untrusted
        || rewrites_config(case)
}

fn rewrites_config(case: &Case) -> bool {
    let mut interventions = case.turns.iter().flat_map(|turn| turn.interventions());
    interventions.any(|what| matches!(what, Intervention::Config(_)))
        || case.hooks.iter().any(|hook| hook.listed != Listed::Always)
}

/// Refuses a case that proves nothing unless a plugin's hook runs, where none ever does. A case that
/// expects such a hook is still played, and fails.
fn check_control(case: &Case, dialect: &Dialect) -> Result<(), Unsupported> {
    let never_runs = dialect.spec.config.in_plugin.as_ref().is_some_and(|plugin| plugin.never_runs);
    let mut of_plugins = case.hooks.iter().filter(|hook| hook.scope == Scope::Plugin);
    let rests_on_one = of_plugins.any(|hook| rests_on(case, hook));
    require(!(never_runs && rests_on_one), "a plugin's hook that runs, which the control needs")
}

/// Whether a case proves nothing unless this hook runs.
pub(super) fn rests_on(case: &Case, hook: &Hook) -> bool {
    let mut checks = case.control.iter().chain(&case.ready);
    checks.any(|check| matches!(check, Check::Hook(one) if one.hook == hook.id()))
}

/// Refuses a case that is about a file which the engine's layout does not have.
fn check_layout(case: &Case, dialect: &Dialect) -> Result<(), Unsupported> {
    let (names, config) = (case.placeholders(), &dialect.spec.config);
    let rewrites_config = rewrites_config(case);
    if config.layout == Layout::Executables {
        let is_absolute = case.hooks.iter().all(|hook| hook.spelling == Spelling::Absolute);
        require(
            is_absolute && !rewrites_config && case.damage.is_none_or(Damage::is_switch),
            LIST,
        )?;
    }
    if config.home_only {
        let has_hooks_in = |scope| case.hooks.iter().any(|hook| hook.scope == scope);
        let is_about_project = (has_hooks_in(Scope::Project) && has_hooks_in(Scope::User))
            || ["config", "config-dir"].iter().any(|name| names.contains(*name))
            || case.worktree
            || case.untrusted;
        require(!is_about_project, Scope::Project.phrase())?;
        if rewrites_config || case.damage == Some(Damage::Truncated) {
            let why = "hookproof cannot drive a change to the whole config here: that file also \
                       holds the settings that lead to the scripted model";
            return Err(Unsupported(why.into()));
        }
    }
    Ok(())
}

/// Requires a file for each hook, since the layout `executables` has only so many for one event.
pub(super) fn check_files(case: &Case, bindings: &Bindings) -> Result<(), Unsupported> {
    let mut counts = BTreeMap::<(Scope, &str), usize>::new();
    for hook in &case.hooks {
        let Some(binding) = bindings.get(&hook.label()) else { continue };
        let earlier = counts.entry((hook.scope, &binding.event)).or_default();
        let file = binding.dialect.spec.config.file_for(hook.scope, &binding.event, *earlier);
        *earlier += 1;
        require(file.is_some(), &format!("{earlier} hooks on one event in one folder"))?;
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
    let fits_any_syntax =
        matches!(damage, Damage::Truncated | Damage::UnknownEvent | Damage::IdleCopies);
    let is_written = dialect.has_json_config()
        || (fits_any_syntax && (config.layout == Layout::List || config.home_only));
    require(damage.is_switch() || is_written, "a JSON hook config")?;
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
