//! Works out every file of a case's sandbox, and writes them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::bind::{self, Binding, Unsupported};
use super::fixtures::project_files;
use super::library;
use super::scene::{ProjectConfig, Scene};
use super::settings::Scripts;
use crate::contract::template::{self, Values};
use crate::contract::{Case, Damage, Hook, Listed, Scope, Spelling, Tool};
use crate::dialect::{Dialect, HookEntry, Syntax, switched_off};
use crate::engine::{Description, McpServer};
use crate::sandbox::paths::folder_of;
use crate::sandbox::{Files, SandboxError, failed_to, quote};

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
    fn of(&self, scope: Scope) -> PathBuf {
        match scope {
            Scope::Managed => self.root.join("system"),
            Scope::User => self.home.clone(),
            Scope::Project | Scope::Local => self.project.clone(),
            Scope::Plugin => self.root.join("plugin"),
            Scope::HookDir => self.hook_dir(),
        }
    }
}

/// A staged case, not yet on disk.
#[derive(Debug)]
pub(crate) struct Plan {
    pub scene: Scene,
    pub files: Files,
    /// The hook config files among them.
    pub configs: Vec<PathBuf>,
}

pub(crate) fn plan(
    case: &Case,
    engine: &Description,
    scripts: &Scripts,
    folders: Folders,
    stretch: u32,
) -> Result<Plan, Unsupported> {
    let values = placeholders(engine, &folders);
    let mut case = case.expand(&values).into_owned();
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
    let mut plan = Plan { scene, files: Files::default(), configs: Vec::new() };
    plan.add_project(&folders);
    plan.add_scripts(scripts, &folders);
    plan.add_configs(&engine.dialect, &folders);
    plan.add_repository(&folders);
    Ok(plan)
}

impl Plan {
    pub async fn write(&mut self, hook_shell: Option<&str>) -> Result<(), SandboxError> {
        for content in self.files.contents.values_mut() {
            if let (Some(shell), Some(rest)) = (hook_shell, content.strip_prefix(b"#!/bin/sh\n")) {
                *content = [b"#!", shell.as_bytes(), b"\n", rest].concat();
            }
        }
        self.files.write().await?;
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
            self.scene.mcp_servers.push(McpServer { name: "proof".into(), command });
        }
    }

    fn add_scripts(&mut self, scripts: &Scripts, folders: &Folders) {
        let library = library::render(&self.scene, &scripts["lib.sh"]);
        for hook in &self.scene.case.hooks {
            let script = script_path(hook, folders);
            self.files.add(script.with_file_name("lib.sh"), library.as_str());
            self.files.add(script, scripts[&hook.script].as_str());
        }
    }

    fn add_configs(&mut self, dialect: &Dialect, folders: &Folders) {
        let scene = &self.scene;
        let mut configs = BTreeMap::<PathBuf, Vec<(&Hook, &Binding)>>::new();
        for hook in &scene.case.hooks {
            let binding = &scene.bindings[&hook.label()];
            let file = binding.dialect.spec.config.path(hook.scope);
            let path = folders.of(hook.scope).join(file.expect("binding has checked the scope"));
            configs.entry(path).or_default().push((hook, binding));
        }
        let own = folders.project.join(template::as_text(&scene.values["config"]));
        let mut project_config = None;
        let mut switched = self.switch_settings(dialect, folders);
        for (path, hooks) in configs {
            let dialect = &hooks[0].1.dialect;
            let entries = |left_out: Listed| -> Vec<HookEntry> {
                let listed = hooks.iter().filter(|(hook, _)| hook.listed != left_out);
                listed.map(|(hook, binding)| entry(hook, binding, folders, scene.stretch)).collect()
            };
            let damage = scene.case.damage.filter(|_| path == own);
            let file = path.strip_prefix(&folders.project).ok().and_then(Path::to_str);
            let text = match file.and_then(|file| switched.remove(file)) {
                Some(settings) => {
                    let mut file = dialect.render_json(&entries(Listed::AfterEdit));
                    template::merge(&mut file, settings);
                    Syntax::of(&path).write(&file)
                }
                None => damaged(dialect, entries(Listed::AfterEdit), damage),
            };
            if path == own {
                let edited = dialect.render(&entries(Listed::BeforeEdit));
                project_config =
                    Some(ProjectConfig { path: path.clone(), original: text.clone(), edited });
            }
            self.files.add(&path, text);
            self.configs.push(path);
        }
        self.scene.config = project_config;
        for (file, settings) in switched {
            self.files.add(folders.project.join(&file), Syntax::of(&file).write(&settings));
            self.configs.push(folders.project.join(file));
        }
    }

    /// The settings with which the case switches hooks off, by file.
    fn switch_settings(&self, dialect: &Dialect, folders: &Folders) -> BTreeMap<String, Value> {
        let scene = &self.scene;
        let count = match scene.case.damage {
            Some(Damage::Disabled) => 1,
            Some(Damage::DisabledEverywhere) => usize::MAX,
            _ => 0,
        };
        let commands: Vec<String> = (scene.case.hooks.iter())
            .map(|hook| entry(hook, &scene.bindings[&hook.id()], folders, 1).command)
            .collect();
        switched_off(dialect.spec.config.all_switches().take(count), &commands)
    }

    /// Engines find a project's root by its repository. Writing one out needs no git.
    fn add_repository(&mut self, folders: &Folders) {
        let mut git = folders.project.join(".git");
        if self.scene.case.worktree {
            let main = folders.root.join("main");
            // The hooks are new on this branch. With a copy of them in the main checkout, an engine
            // that reads only that one would pass.
            let checked_out: Vec<_> = (self.files.contents.iter())
                .filter(|(path, _)| !self.configs.contains(path))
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

fn script_path(hook: &Hook, folders: &Folders) -> PathBuf {
    match hook.scope {
        Scope::HookDir => folders.hook_dir().join(&hook.script),
        _ => folders.project.join(hook.folder.as_deref().unwrap_or("hooks")).join(&hook.script),
    }
}

fn entry(hook: &Hook, binding: &Binding, folders: &Folders, stretch: u32) -> HookEntry {
    let script = script_path(hook, folders);
    let relative = script.strip_prefix(&folders.project).unwrap_or(Path::new(&hook.script));
    let relative = quote(&relative.to_string_lossy());
    let program = match (hook.spelling, binding.dialect.spec.variables.project.first()) {
        (Spelling::Relative, _) => format!("./{relative}"),
        (Spelling::Variable, Some(variable)) => format!("\"${{{variable}}}\"/{relative}"),
        _ => quote(&script.to_string_lossy()),
    };
    HookEntry {
        event: binding.event.clone(),
        matcher: binding.matcher.clone(),
        command: format!("{program} {}", quote(&hook.label())),
        timeout: hook.timeout.map(|seconds| seconds.saturating_mul(stretch)),
        fail_closed: hook.fail_closed,
        malformed: hook.malformed,
    }
}

fn damaged(dialect: &Dialect, mut entries: Vec<HookEntry>, damage: Option<Damage>) -> String {
    match damage {
        None | Some(Damage::Disabled | Damage::DisabledEverywhere) => dialect.render(&entries),
        Some(Damage::Truncated) => truncated(&dialect.render(&entries)),
        Some(Damage::BomAndCrlf) => {
            format!("\u{feff}{}", dialect.render(&entries).replace('\n', "\r\n"))
        }
        Some(Damage::Comment) => dialect.render(&entries).replacen('\n', "\n  // Our guards.\n", 1),
        Some(Damage::UnknownEvent) => {
            entries.insert(
                0,
                HookEntry {
                    event: "NoSuchEvent".into(),
                    command: "true".into(),
                    ..HookEntry::default()
                },
            );
            dialect.render(&entries)
        }
    }
}

pub(super) fn truncated(text: &str) -> String {
    text[..text.floor_char_boundary(text.len() / 2)].to_owned()
}

fn placeholders(engine: &Description, folders: &Folders) -> Values {
    let spec = &engine.dialect.spec;
    let token = format!("{:012x}", fastrand::u64(..1 << 48));
    let config = Path::new(&spec.config.project);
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
        ("config".into(), text(config)),
        ("config-dir".into(), text(folder_of(config))),
        ("config-name".into(), text(config.file_name().unwrap_or_default().as_ref())),
    ];
    values.extend(
        spec.config
            .user
            .as_ref()
            .map(|file| ("user-config".into(), text(&folders.home.join(file)))),
    );
    values.extend(
        spec.variables.project.first().map(|name| ("project-variable".into(), name.clone())),
    );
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
