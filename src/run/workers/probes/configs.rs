//! Finds the hooks that a project's files list, so that the tap can recognise them.
//!
//! It reads far more than any agent does, and knows nothing of an agent's rules. Which of these
//! hooks an agent loads is for the live run to show.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::{Map, Value};
use walkdir::WalkDir;

use crate::contract::source::{Source, SourceError, line_and_column};
use crate::contract::{Event, ListedHook, Tool};
use crate::dialect::{Dialect, Layout, is_yaml};
use crate::dispatch::{Kind, Node, Outline, expand, is_markdown};
use crate::run::scene::Scene;
use crate::sandbox::paths::{folder_of, normalised};

/// The usual key round the events, and round a group's entries.
const HOOKS: &str = "hooks";
/// Keys that hold an entry's command, beside the dialect's own.
const COMMAND_KEYS: [&str; 2] = ["bash", "command"];
/// Keys that make no difference to whether an entry's hook starts.
const PLAIN_KEYS: [&str; 7] =
    ["type", "command", "bash", "matcher", "timeout", "timeoutSec", "statusMessage"];
/// Where a plugin may have a manifest or a hook config.
const IN_PLUGIN: [&str; 6] = [
    "hooks/hooks.json",
    "hooks.json",
    "plugin.json",
    "*-extension.json",
    ".*plugin/plugin.json",
    ".github/plugin/plugin.json",
];
/// The Markdown files that may have hooks in their front matter.
const FRONT_MATTER: [&str; 3] = ["agents/**/*.md", "commands/**/*.md", "skills/*/SKILL.md"];

/// A file that may list hooks.
pub(super) struct ConfigFile {
    pub path: PathBuf,
    /// It lies in the agent's own folder, and not in another vendor's.
    pub own: bool,
}

/// The files in each vendor's folder of the project, in the agent's of HOME, and in the plugins.
pub(super) fn files(dialect: &Dialect, scene: &Scene, outside: &[PathBuf]) -> Vec<ConfigFile> {
    let own_name = top_folder(dialect);
    let mut names: Vec<PathBuf> = builtin_dialects().map(|other| top_folder(&other)).collect();
    names.push(own_name.clone());
    let mut folders = Vec::new();
    for base in scene.start_folder().ancestors().take_while(|base| base.starts_with(&scene.project))
    {
        folders.extend(names.iter().map(|name| (base.join(name), *name == own_name)));
    }
    let user =
        dialect.spec.config.user.iter().map(|file| folder_of(&scene.home.join(file)).to_owned());
    folders.extend(user.map(|folder| (folder, true)));
    folders.extend(outside.iter().map(|file| (file.clone(), false)));
    folders.sort();
    folders.dedup();
    let mut files = Vec::<ConfigFile>::new();
    for (folder, own) in folders {
        let paths = WalkDir::new(&folder).max_depth(2).sort_by_file_name().into_iter().flatten();
        let paths = paths.map(walkdir::DirEntry::into_path);
        let paths = paths.filter(|path| is_config(path) || (own && is_yaml_config(path, dialect)));
        files.extend(paths.chain(with_front_matter(&folder)).map(|path| ConfigFile { path, own }));
    }
    for pattern in &dialect.spec.config.other_files {
        let paths =
            [&scene.project, &scene.home].into_iter().flat_map(|base| expand(base, pattern));
        let new: Vec<_> = paths
            .filter(|path| is_config(path) && !files.iter().any(|f| f.path == *path))
            .collect();
        files.extend(new.into_iter().map(|path| ConfigFile { path, own: true }));
    }
    let of_plugins = scene.plugins.iter().flat_map(|root| plugin_files(root));
    files.extend(of_plugins.map(|path| ConfigFile { path, own: true }));
    files
}

/// The skills, commands and agents below a vendor's folder or a plugin's root.
fn with_front_matter(folder: &Path) -> impl Iterator<Item = PathBuf> {
    FRONT_MATTER.iter().flat_map(|pattern| expand(folder, pattern)).filter(|path| path.is_file())
}

/// Where any agent's plugin has hooks, and the files that those name under `hooks`.
fn plugin_files(root: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = IN_PLUGIN.iter().flat_map(|pattern| expand(root, pattern)).collect();
    for outline in paths.clone().iter().filter_map(|path| Outline::read(path).ok()?) {
        let named = outline.tree.get(HOOKS).into_iter().flat_map(one_or_each);
        paths.extend(named.filter_map(Node::text).map(|path| normalised(&root.join(path))));
    }
    paths.retain(|path| path.is_file());
    paths.extend(with_front_matter(root));
    paths.sort();
    paths.dedup();
    paths
}

fn one_or_each(node: &Node) -> &[Node] {
    match &node.kind {
        Kind::List(items) => items,
        _ => std::slice::from_ref(node),
    }
}

fn builtin_dialects() -> impl Iterator<Item = Dialect> {
    Dialect::names().filter_map(|name| Dialect::builtin(name).ok())
}

fn top_folder(dialect: &Dialect) -> PathBuf {
    Path::new(&dialect.spec.config.project).iter().take(1).collect()
}

fn is_config(path: &Path) -> bool {
    path.is_file() && path.extension().is_some_and(|ending| ending == "json" || ending == "toml")
}

fn is_yaml_config(path: &Path, dialect: &Dialect) -> bool {
    is_yaml(path) && path.is_file() && path.ends_with(&dialect.spec.config.project)
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "toml")
}

/// The dialect that knows this event: the agent's own, or else one that it may read too.
pub(super) fn speaker_of(event: &str, own: &Dialect) -> Option<Dialect> {
    let mut dialects = std::iter::once(own.clone()).chain(builtin_dialects());
    dialects.find(|dialect| dialect.spec.events.contains_key(event))
}

fn read(path: &Path) -> Result<Map<String, Value>, SourceError> {
    let source = Source::read(path)?;
    if is_yaml(path) {
        let tree = Node::from_yaml(&source.text);
        let tree = tree.map_err(|(span, cause)| source.error(Some(span.start), cause))?;
        return Ok(tree.value().as_object().cloned().unwrap_or_default());
    }
    let table = match is_toml(path) {
        true => toml::from_str(&source.text)
            .map_err(|cause| source.error(cause.span().map(|span| span.start), cause.message()))?,
        false => jsonc_parser::parse_to_serde_value(&source.text, &Default::default())
            .map_err(|cause| source.error(Some(cause.range().start), cause.kind().to_string()))?,
    };
    Ok(table)
}

fn wrapper(dialect: &Dialect) -> &str {
    dialect.spec.config.root.as_deref().unwrap_or(HOOKS)
}

fn is_event(key: &str, dialect: &Dialect) -> bool {
    dialect.spec.other_events.iter().any(|event| event == key) || speaker_of(key, dialect).is_some()
}

/// The file that the dialect puts a project's hooks in.
pub(super) fn main_file(dialect: &Dialect, scene: &Scene) -> PathBuf {
    let config = &dialect.spec.config;
    if config.home_only { &scene.home } else { &scene.project }.join(&config.project)
}

/// The hooks that one file lists. `tool` is the tested call's, for telling which are due.
pub(super) fn hooks_in(
    file: &ConfigFile,
    dialect: &Dialect,
    scene: &Scene,
    tool: Option<Tool>,
) -> Result<Vec<ListedHook>, SourceError> {
    let Some(Outline { text, tree }) = Outline::read(&file.path)? else { return Ok(Vec::new()) };
    let name = file.path.strip_prefix(&scene.project).unwrap_or(&file.path);
    let is_main_file = file.path == main_file(dialect, scene);
    let mut hooks = Vec::new();
    for (event, list) in events_in(&tree, dialect).into_iter().chain(entries_in(&tree, dialect)) {
        let event = fired_as(event, name, dialect);
        for group in one_or_each(list) {
            let entries = group.get(HOOKS).map_or(std::slice::from_ref(group), one_or_each);
            for entry in entries.iter().filter(|entry| entry.is_object()) {
                let mut hook = listed(event, group, entry, dialect);
                hook.file = name.display().to_string();
                hook.line = line_and_column(&text, hook.offset).0;
                hook.due = is_main_file
                    && is_plain(entry, dialect)
                    && selects_plainly(&hook, tool, dialect);
                hooks.push(hook);
            }
        }
    }
    Ok(hooks)
}

/// The lists at the top of a table that are named like events, and all lists inside its wrapper.
fn events_in<'t>(table: &'t Node, dialect: &Dialect) -> Vec<(&'t str, &'t Node)> {
    let mut events = Vec::new();
    for member in table.members() {
        if is_event(&member.key, dialect) {
            events.push((member.key.as_str(), &member.value));
        } else if member.key == wrapper(dialect) {
            // A manifest may hold several tables, and each may have a wrapper of its own.
            for inner in one_or_each(&member.value).iter().flat_map(Node::members) {
                match inner.key == HOOKS {
                    true => events.extend(events_in(&inner.value, dialect)),
                    false => events.push((inner.key.as_str(), &inner.value)),
                }
            }
        }
    }
    events.retain(|(_, list)| matches!(list.kind, Kind::List(_)));
    events
}

/// Under the layout `list`: each entry, with the event that it names.
fn entries_in<'t>(table: &'t Node, dialect: &Dialect) -> Vec<(&'t str, &'t Node)> {
    let Some(key) = dialect.spec.config.event_key() else { return Vec::new() };
    let entries = table.get(wrapper(dialect)).into_iter().flat_map(one_or_each);
    entries.filter_map(|entry| Some((entry.get(key)?.text()?, entry))).collect()
}

/// The stop hook in an agent's front matter runs when that subagent stops.
fn fired_as<'a>(event: &'a str, file: &Path, dialect: &'a Dialect) -> &'a str {
    let is_stop = dialect.spec.events_for(Event::Stop, None).any(|(name, _)| name == event);
    let is_agent = is_markdown(file) && file.iter().any(|part| part == "agents");
    let of_subagent = dialect.spec.events_for(Event::SubagentStop, None).next();
    of_subagent.filter(|_| is_stop && is_agent).map_or(event, |(name, _)| name)
}

fn listed(event: &str, group: &Node, entry: &Node, dialect: &Dialect) -> ListedHook {
    let own_keys = dialect.spec.config.entry.iter().filter(|(_, value)| *value == "{command}");
    let mut keys = own_keys.map(|(key, _)| key.as_str()).chain(COMMAND_KEYS);
    let node = keys.find_map(|key| entry.get(key).filter(|node| node.text().is_some()));
    let (command, values) = (node.and_then(Node::text), entry.value());
    let question = values["prompt"].as_str().filter(|_| command.is_none());
    let matcher_key = dialect.spec.config.matcher.as_deref().unwrap_or("matcher");
    ListedHook {
        event: event.to_owned(),
        on: speaker_of(event, dialect)
            .map_or(Vec::new(), |speaker| speaker.spec.events[event].on.clone()),
        matcher: group.get(matcher_key).and_then(Node::text).map(str::to_owned),
        filter: values["if"].as_str().map(str::to_owned),
        offset: node.unwrap_or(entry).span.start,
        command: command
            .map_or_else(|| format!("a hook of the type {}", values["type"]), str::to_owned),
        background: values["async"] == true || values["asyncRewake"] == true,
        // With a list of arguments, no shell starts it.
        unwatched: (command.is_none() && values["type"] != "prompt")
            || entry.get("args").is_some()
            || command.is_some_and(|command| dialect.spec.config.skips_shell_for(command)),
        url: values["url"].as_str().map(str::to_owned),
        question: question.map(str::to_owned),
        ..ListedHook::default()
    }
}

fn is_plain(entry: &Node, dialect: &Dialect) -> bool {
    let config = &dialect.spec.config;
    let mut keys = entry.members().iter().map(|member| &member.key);
    keys.all(|key| {
        PLAIN_KEYS.contains(&key.as_str())
            || config.entry.contains_key(key)
            || config.matcher.as_ref() == Some(key)
    })
}

/// Whether it guards this tool, or with none the prompt, by any reading of its matcher.
fn selects_plainly(hook: &ListedHook, tool: Option<Tool>, dialect: &Dialect) -> bool {
    let on = if tool.is_some() { Event::PreTool } else { Event::Prompt };
    let name = tool.and_then(|tool| dialect.spec.tools.get(&tool)).map(|tool| tool.name.as_str());
    let is_named = hook.matcher.as_deref().is_none_or(|matcher| {
        ["", "*", ".*"].contains(&matcher) || matcher.split('|').any(|part| Some(part) == name)
    });
    !hook.unwatched
        && is_named
        && dialect.spec.events_for(on, tool).any(|(event, _)| event == hook.event)
}

/// For an agent whose hooks are a plugin's code: the project's plugins, which nothing can watch.
pub(super) fn plugins(dialect: &Dialect, scene: &Scene) -> Vec<PathBuf> {
    let config = &dialect.spec.config;
    let folder = folder_of(&scene.project.join(&config.project)).to_owned();
    // Agents take the folder's name in the singular too.
    let singular = PathBuf::from(folder.to_string_lossy().trim_end_matches('s'));
    let folders = [folder, singular].into_iter().filter(|_| config.layout == Layout::Plugin);
    let entries = folders.flat_map(fs::read_dir).flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.extend(scene.plugins.iter().filter(|_| config.layout == Layout::Plugin).cloned());
    paths.sort();
    paths.dedup();
    paths
}

/// For an agent whose hooks are executables: every file in their folders. No shell is handed
/// their command, so nothing can watch them.
pub(super) fn executables(dialect: &Dialect, scene: &Scene) -> Vec<PathBuf> {
    let config = &dialect.spec.config;
    if config.layout != Layout::Executables {
        return Vec::new();
    }
    let patterns = [&config.project].into_iter().chain(&config.user).chain(&config.other_files);
    let mut paths = Vec::new();
    for pattern in patterns.map(|pattern| pattern.replace("{event}", "*")) {
        paths.extend([&scene.project, &scene.home].iter().flat_map(|base| expand(base, &pattern)));
    }
    paths.retain(|path| path.is_file() && event_of(path, dialect).is_some());
    paths.sort();
    paths.dedup();
    paths
}

/// The event that an executable is named after, in any letter case and with any ending.
fn event_of<'d>(path: &Path, dialect: &'d Dialect) -> Option<&'d String> {
    let mut events = dialect.spec.events.keys().chain(&dialect.spec.other_events);
    let stem = path.file_stem()?;
    events.find(|event| stem.eq_ignore_ascii_case(event))
}

pub(super) fn listed_executable(path: &Path, dialect: &Dialect, scene: &Scene) -> ListedHook {
    let file = path.strip_prefix(&scene.project).unwrap_or(path).display().to_string();
    let event = event_of(path, dialect).cloned().unwrap_or_default();
    let on = dialect.spec.events.get(&event).map_or(Vec::new(), |spec| spec.on.clone());
    let command = file.clone();
    ListedHook { event, on, file, line: 1, command, unwatched: true, ..ListedHook::default() }
}

/// Takes the hooks out of a file, and leaves the agent's other settings.
pub(super) fn take_hooks_out(file: &ConfigFile, dialect: &Dialect) -> io::Result<()> {
    if is_markdown(&file.path) {
        return take_hooks_out_of_front_matter(&file.path);
    }
    let Ok(mut table) = read(&file.path) else {
        return if file.own { fs::remove_file(&file.path) } else { Ok(()) };
    };
    let keys = table.len();
    table.retain(|key, _| key != wrapper(dialect) && !is_event(key, dialect));
    if table.len() == keys {
        return Ok(());
    }
    // A link may lead to a file that cannot be written here.
    fs::remove_file(&file.path)?;
    if table.keys().all(|key| dialect.spec.config.top.contains_key(key)) {
        return Ok(());
    }
    match is_toml(&file.path) {
        true => fs::write(&file.path, toml::to_string(&table).map_err(io::Error::other)?),
        false => fs::write(&file.path, Value::from(table).to_string()),
    }
}

fn take_hooks_out_of_front_matter(path: &Path) -> io::Result<()> {
    let Ok(Some(outline)) = Outline::read(path) else { return Ok(()) };
    fs::remove_file(path)?;
    fs::write(path, outline.without_front_matter_hooks())
}
