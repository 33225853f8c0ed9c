//! Works out every file of a case's sandbox, and writes them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::bind::{self, Unsupported};
use super::config_needs::{MCP_SERVER_NAME, mcp_name, mcp_pattern, switch_file};
use super::damage::damaged;
use super::entries::StagedHook;
use super::fixtures::project_files;
use super::library;
use super::scene::{ProjectConfig, Scene};
use super::settings::Scripts;
use crate::contract::template::{self, Values};
use crate::contract::{Case, Damage, Event, Listed, Scope, Tool};
use crate::dialect::{Config, HookEntry, Spec, Syntax, switched_off};
use crate::engine::{Description, McpServer};
use crate::sandbox::paths::folder_of;
use crate::sandbox::{Files, SandboxError, failed_to};

pub(super) use super::damage::truncated;

const MCP_SERVER: &str = include_str!("../../fixtures/mcp-server.sh");

/// Where a case is staged.
#[derive(Debug, Clone)]
pub(crate) struct Folders {
    pub root: PathBuf,
    pub project: PathBuf,
    pub home: PathBuf,
    pub journal: PathBuf,
}

impl Folders {
    pub fn below(root: &Path, case: &Case) -> Self {
        Self {
            root: root.to_owned(),
            project: root.join(case.folder.as_deref().unwrap_or("project")),
            home: root.join("home"),
            journal: root.join("journal"),
        }
    }

    fn hook_dir(&self) -> PathBuf {
        self.root.join("hook-dir")
    }

    /// The folder that a scope's paths start from.
    pub(super) fn of(&self, scope: Scope, config: &Config) -> PathBuf {
        match config.staged_in(scope) {
            Scope::Managed => self.root.join("system"),
            Scope::User => self.home.clone(),
            Scope::Project | Scope::Local => self.project.clone(),
            Scope::Plugin => match config.plugin_place("proof") {
                Some(folder) => self.home.join(folder),
                None => self.root.join("plugin"),
            },
            Scope::HookDir => self.hook_dir(),
        }
    }
}

/// A staged case, not yet on disk.
#[derive(Debug)]
pub(crate) struct Plan {
    pub scene: Scene,
    pub files: Files,
}

pub(crate) fn plan(
    case: &Case,
    engine: &Description,
    scripts: &Scripts,
    folders: Folders,
    stretch: u32,
) -> Result<Plan, Unsupported> {
    let values = placeholders(case, engine, &folders);
    let mut case = escape_project(case, &folders.project).expand(&values).into_owned();
    case.number_namesakes();
    let bindings = bind::bind(&case, engine, scripts)?;
    case.hooks.retain(|hook| bindings.contains_key(&hook.label()));
    if case.hooks.iter().any(|hook| hook.scope == Scope::HookDir) {
        case.hook_dirs.push(folders.hook_dir().display().to_string());
    }
    let launched_by = template::as_text(&values["launch-marker"]);
    let scene = Scene {
        project: folders.project.clone(),
        home: folders.home.clone(),
        env: BTreeMap::from([("HOOKPROOF_LAUNCHED_BY".into(), launched_by)]),
        journal: Some(folders.journal.clone()),
        case,
        values,
        bindings,
        stretch,
        ..Scene::default()
    };
    let mut plan = Plan { scene, files: Files::default() };
    plan.add_project(&folders);
    plan.add_scripts(scripts, &folders);
    plan.add_configs(&engine.dialect.spec.config, &folders);
    plan.add_outer_scopes(&engine.dialect.spec.config, &folders);
    plan.add_repository(&folders);
    Ok(plan)
}

/// Commands name the project in single quotes, which a quote in the temp folder's path would end.
fn escape_project<'a>(case: &'a Case, project: &Path) -> Cow<'a, Case> {
    let path = project.to_string_lossy();
    if !path.contains('\'') {
        return Cow::Borrowed(case);
    }
    let escaped = format!("'{}", path.replace('\'', r"'\''"));
    Cow::Owned(case.map_text(|text| text.replace("'{project}", &escaped)))
}

impl Plan {
    pub fn write(&mut self, hook_shell: Option<&str>) -> Result<(), SandboxError> {
        for content in self.files.contents.values_mut() {
            if let (Some(shell), Some(rest)) = (hook_shell, content.strip_prefix(b"#!/bin/sh\n")) {
                *content = [b"#!", shell.as_bytes(), b"\n", rest].concat();
            }
        }
        self.files.write()?;
        for (link, target) in &self.scene.case.links {
            let link = self.scene.project.join(link);
            let folder = link.parent().unwrap_or(&link);
            std::fs::create_dir_all(folder).map_err(failed_to("make", folder))?;
            std::os::unix::fs::symlink(self.scene.project.join(target), &link)
                .map_err(failed_to("link", &link))?;
        }
        match &self.scene.journal {
            Some(journal) => std::fs::create_dir_all(journal).map_err(failed_to("make", journal)),
            None => Ok(()),
        }
    }

    fn add_project(&mut self, folders: &Folders) {
        for name in ["basic"].into_iter().chain(self.scene.case.project.as_deref()) {
            for (path, content) in project_files(name) {
                self.files.add(folders.project.join(path), content);
            }
        }
        if bind::calls(&self.scene.case, Tool::Mcp) {
            let command = folders.project.join("mcp-server.sh");
            self.files.add(&command, MCP_SERVER);
            self.scene.mcp_servers.push(McpServer { name: MCP_SERVER_NAME.into(), command });
        }
    }

    fn add_scripts(&mut self, scripts: &Scripts, folders: &Folders) {
        let library = library::render(&self.scene, scripts);
        for staged in StagedHook::all(&self.scene, folders) {
            let script = staged.script();
            self.files.add(script.with_file_name("lib.sh"), library.as_str());
            self.files.add(script, scripts[&staged.hook.script].as_str());
            if let Some((file, line)) = staged.route() {
                self.files.add(file, line);
            }
        }
    }

    fn add_configs(&mut self, config: &Config, folders: &Folders) {
        let scene = &self.scene;
        let mut configs = BTreeMap::<PathBuf, Vec<StagedHook>>::new();
        for staged in StagedHook::all(scene, folders) {
            configs.entry(staged.config_file()).or_default().push(staged);
        }
        let own = folders.of(Scope::Project, config).join(&config.project);
        let mut project_config = None;
        let paths: Vec<PathBuf> = configs.keys().cloned().collect();
        let mut switched = self.switch_settings(config, folders);
        for (file, rules) in config.allow_rules.iter().filter(|_| scene.case.pre_approved) {
            for folder in [&folders.home, &folders.project] {
                template::merge(switched.entry(folder.join(file)).or_default(), rules.clone());
            }
        }
        for (path, hooks) in configs {
            let (dialect, scope) = (&hooks[0].binding.dialect, hooks[0].hook.scope);
            let entries = entries_without(&hooks, Listed::AfterEdit);
            let text = match (switched.remove(&path), scene.case.damage) {
                (Some(settings), _) => {
                    let mut file = dialect.render_json(&entries, scope);
                    template::merge(&mut file, settings);
                    Syntax::of(&path).write(&file)
                }
                (None, Some(damage)) if path == own => damaged(dialect, entries, damage),
                (None, _) => dialect.render_in(&entries, scope),
            };
            if path == own {
                let edited = dialect.render(&entries_without(&hooks, Listed::BeforeEdit));
                project_config =
                    Some(ProjectConfig { path: path.clone(), original: text.clone(), edited });
            }
            self.files.add(&path, text);
        }
        self.scene.configs = paths;
        self.scene.config = project_config;
        for (path, settings) in switched {
            let text = settings.as_str().map(str::to_owned);
            self.files.add(&path, text.unwrap_or_else(|| Syntax::of(&path).write(&settings)));
            self.scene.configs.push(path);
        }
    }

    /// The settings with which the case switches hooks off, by file.
    fn switch_settings(&self, config: &Config, folders: &Folders) -> BTreeMap<PathBuf, Value> {
        let (scope, switches) = match self.scene.case.damage {
            Some(Damage::Disabled) => (Scope::Project, config.all_switches().take(1).collect()),
            Some(Damage::DisabledEverywhere) => (Scope::Project, config.all_switches().collect()),
            Some(Damage::DisabledByUser) => (Scope::User, config.user_switches()),
            Some(Damage::ManagedOnly) => (Scope::Managed, config.managed_only_in(Scope::Managed)),
            Some(Damage::ManagedOnlyInProject) => {
                (Scope::Project, config.managed_only_in(Scope::Project))
            }
            _ => return BTreeMap::new(),
        };
        let hooks = StagedHook::all(&self.scene, folders);
        let commands: Vec<String> = hooks.iter().map(StagedHook::command).collect();
        let files = switched_off(switches.into_iter(), &commands).into_iter();
        files.map(|(file, settings)| (folders.of(scope, config).join(file), settings)).collect()
    }

    /// Hands the engine the plugin and the managed files, where the case has put anything there.
    fn add_outer_scopes(&mut self, config: &Config, folders: &Folders) {
        let system = folders.of(Scope::Managed, config);
        if self.scene.configs.iter().any(|file| file.starts_with(&system)) {
            self.scene.system = Some(system);
        }
        let has_plugin = self.scene.case.hooks.iter().any(|hook| hook.scope == Scope::Plugin);
        if let Some(plugin) = config.in_plugin.as_ref().filter(|_| has_plugin) {
            let root = folders.of(Scope::Plugin, config);
            for (file, table) in &plugin.files {
                self.files.add(root.join(file), Syntax::of(file).write(table));
            }
            self.scene.plugins.push(root);
        }
    }

    /// Engines find a project's root by its repository. Writing one out needs no git.
    fn add_repository(&mut self, folders: &Folders) {
        let mut git = folders.project.join(".git");
        if self.scene.case.worktree {
            let main = folders.root.join("main");
            // The hooks are new on this branch. With a copy of them in the main checkout, an engine
            // that reads only that one would pass.
            let checked_out: Vec<_> = (self.files.contents.iter())
                .filter(|(path, _)| !self.scene.configs.contains(path))
                .filter_map(|(path, content)| {
                    Some((main.join(path.strip_prefix(&folders.project).ok()?), content.clone()))
                })
                .collect();
            self.files.contents.extend(checked_out);
            let link = main.join(".git/worktrees/linked");
            self.files.add(&git, format!("gitdir: {}\n", link.display()));
            self.files.add(link.join("gitdir"), format!("{}\n", git.display()));
            self.files.add(link.join("commondir"), "../..\n");
            self.files.add(link.join("HEAD"), "ref: refs/heads/linked\n");
            git = main.join(".git");
        }
        self.files.add(git.join("HEAD"), "ref: refs/heads/main\n");
        self.files
            .add(git.join("config"), "[core]\n\trepositoryformatversion = 0\n\tbare = false\n");
        self.files.add_folder(git.join("objects"));
        self.files.add_folder(git.join("refs"));
    }
}

fn entries_without(hooks: &[StagedHook], left_out: Listed) -> Vec<HookEntry> {
    hooks.iter().filter(|staged| staged.hook.listed != left_out).map(StagedHook::entry).collect()
}

/// The file that a case means by a scope's config. Where each event has its own, it is the one for
/// the event of the case's first hook.
fn config_of(scope: Scope, case: &Case, spec: &Spec) -> Option<String> {
    let (on, tool) = case.hooks.first().map_or((Event::PreTool, None), |hook| (hook.on, hook.tool));
    let event = spec.events_for(on, tool).next().map_or("", |(name, _)| name);
    spec.config.file_for(scope, event, 0)
}

fn placeholders(case: &Case, engine: &Description, folders: &Folders) -> Values {
    let spec = &engine.dialect.spec;
    let token = format!("{:012x}", fastrand::u64(..1 << 48));
    let config = config_of(Scope::Project, case, spec).expect("every dialect has a main file");
    let config = Path::new(&config);
    let text = |path: &Path| path.display().to_string();
    let mut values = vec![
        ("reason".to_owned(), format!("reason-{token}")),
        ("launch-marker".into(), format!("launcher-{token}")),
        ("uuid".into(), crate::contract::random_uuid()),
        ("token".into(), token),
        ("sandbox".into(), text(&folders.root)),
        ("project".into(), text(&folders.project)),
        ("home".into(), text(&folders.home)),
        ("hook-dir".into(), text(&folders.hook_dir())),
        ("config-name".into(), text(config.file_name().unwrap_or_default().as_ref())),
    ];
    if !spec.config.home_only {
        values.push(("config".into(), text(config)));
        values.push(("config-dir".into(), text(folder_of(config))));
    }
    values.extend(
        config_of(Scope::User, case, spec)
            .map(|file| ("user-config".into(), text(&folders.home.join(file)))),
    );
    values.extend(
        spec.variables.project.first().map(|name| ("project-variable".into(), name.clone())),
    );
    values.extend(spec.config.local.clone().map(|file| ("local-config".into(), file)));
    values.extend(spec.config.path(Scope::Plugin).map(|file| {
        ("plugin-config".into(), text(&folders.of(Scope::Plugin, &spec.config).join(file)))
    }));
    values.extend(switch_file(engine).map(|file| ("switch-file".into(), file)));
    values.extend(mcp_name(&engine.dialect).map(|name| ("mcp-name".into(), name.clone())));
    values.extend(mcp_pattern(&engine.dialect).map(|text| ("mcp-server-pattern".into(), text)));
    // A command that the engine has not declared stays a placeholder, which `bind` then refuses.
    for (feature, command) in spec.commands.iter().filter(|(feature, _)| engine.has(**feature)) {
        values.push((format!("command:{feature}"), command.clone()));
    }
    for (tool, spelling) in &spec.tools {
        let name = &spelling.name;
        let inner: String =
            name.chars().skip(1).take(name.chars().count().saturating_sub(2)).collect();
        values.push((format!("tool:{tool}"), name.clone()));
        values.push((format!("tool-part:{tool}"), format!("{inner}.")));
        let upper = name.to_uppercase();
        values.push((
            format!("tool-other-case:{tool}"),
            if upper == *name { name.to_lowercase() } else { upper },
        ));
    }
    values.into_iter().map(|(name, value)| (name, value.into())).collect()
}
