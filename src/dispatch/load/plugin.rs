//! Reads a plugin's manifest, which decides whether the plugin loads and where its hooks stand.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::entry::HOOKS;
use super::file::{self, Content};
use super::problem::{Problem, ProblemKind};
use super::tree::{Kind, Node};
use crate::contract::{Event, clip};
use crate::sandbox::paths::normalised;

/// How an engine reads a plugin.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct PluginRules {
    /// The manifests that it looks for, its own first. The first that exists counts.
    pub manifests: Vec<String>,
    /// A folder with none of them is no plugin.
    pub needs_manifest: bool,
    /// A manifest that does not parse, or that lacks one of these strings, costs the plugin.
    /// Without this list, such a manifest is passed over.
    pub manifest_needs: Option<Vec<String>>,
    /// What the manifest's `hooks` does.
    pub own_hooks: OwnHooks,
    /// Hooks in the manifest stand in a whole config, and not as bare events.
    pub wraps_inline: bool,
    /// `hooks` may be a list of paths or of tables.
    pub takes_lists: bool,
    /// A path must start with `./`.
    pub paths_need_dot: bool,
    /// What a `hooks` that breaks these rules costs.
    pub bad_hooks_cost: Loss,
    /// With a path to a file that does not exist, the usual file is read.
    pub falls_back: bool,
    /// Where it exists, this file takes the place of the usual one.
    pub prefers: Option<String>,
    /// How the tools of a plugin's own `{server}` start, where that holds the `{plugin}`'s name.
    pub server_tools: Option<String>,
    /// A list of names that switches hooks off names whole plugins.
    pub is_switched_by_name: bool,
    /// Hooks run in the plugin's folder.
    pub runs_inside: bool,
    /// On these events they run in the project all the same.
    pub runs_outside_on: Vec<Event>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OwnHooks {
    #[default]
    Ignored,
    /// They are added to those of the usual file.
    Added,
    /// They take the usual file's place.
    Instead,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Loss {
    /// The usual file is read.
    #[default]
    Nothing,
    UsualFile,
    Plugin,
}

/// A plugin as one engine sees it.
#[derive(Debug, Default)]
pub(super) struct Plugin {
    pub name: String,
    pub manifest: Option<PathBuf>,
    /// The manifest has hooks of its own, or something wrong with it.
    pub manifest_matters: bool,
    /// The files that the manifest names, from the plugin's root.
    pub files: Vec<String>,
    pub replaces_usual_file: bool,
    /// The engine takes nothing from it.
    pub refused: bool,
}

/// What a manifest says about hooks.
#[derive(Default)]
pub(super) struct Declared<'t> {
    pub inline: Vec<&'t Node>,
    pub problems: Vec<Problem>,
    files: Vec<String>,
    replaces_usual_file: bool,
}

impl PluginRules {
    /// Whether the folder has this engine's own manifest, and not only one that it reads too.
    pub fn marks(&self, root: &Path) -> bool {
        self.manifests.first().is_some_and(|name| root.join(name).exists())
    }

    pub(super) fn examine(&self, root: &Path) -> Plugin {
        let folder = root.file_name().unwrap_or(root.as_os_str());
        let mut plugin = Plugin { name: folder.to_string_lossy().into(), ..Plugin::default() };
        plugin.manifest = self.manifests.iter().map(|name| root.join(name)).find(|p| p.exists());
        let Some(path) = &plugin.manifest else { return plugin };
        let tree = match file::read(path) {
            Content::Text(text, _) => Node::from_json(&text, false),
            Content::Missing | Content::Unread(_) => Err(Default::default()),
        };
        let Some(manifest) = tree.ok().filter(Node::is_object) else {
            let refused = self.manifest_needs.is_some();
            return Plugin { refused, manifest_matters: refused, ..plugin };
        };
        let declared = self.declared(&manifest, root);
        Plugin {
            name: manifest.get("name").and_then(Node::text).map_or(plugin.name, str::to_owned),
            manifest_matters: !(declared.inline.is_empty() && declared.problems.is_empty()),
            refused: declared.problems.iter().any(|p| p.kind == ProblemKind::BadManifest),
            files: declared.files,
            replaces_usual_file: declared.replaces_usual_file,
            manifest: plugin.manifest,
        }
    }

    pub(super) fn declared<'t>(&self, manifest: &'t Node, root: &Path) -> Declared<'t> {
        let mut declared = Declared::default();
        for key in self.manifest_needs.iter().flatten() {
            if manifest.get(key).and_then(Node::text).is_none_or(str::is_empty) {
                let message = format!("a plugin's manifest needs `{key}` to be a string");
                declared.problems.push(Problem::new(ProblemKind::BadManifest, &(0..0), message));
            }
        }
        let Some(hooks) = manifest.get(HOOKS) else { return declared };
        match &hooks.kind {
            _ if self.own_hooks == OwnHooks::Ignored => {
                declared.pass_over(hooks, "hooks are not read from the manifest".into());
            }
            Kind::List(items) if self.takes_lists => {
                items.iter().for_each(|item| self.declare(item, root, &mut declared));
            }
            _ => self.declare(hooks, root, &mut declared),
        }
        declared.replaces_usual_file &= self.own_hooks == OwnHooks::Instead;
        declared
    }

    /// Takes in one path, or one table of hooks.
    fn declare<'t>(&self, item: &'t Node, root: &Path, declared: &mut Declared<'t>) {
        if item.is_object() {
            let fits = item.members().is_empty() || item.get(HOOKS).is_some();
            declared.replaces_usual_file |= fits || !self.wraps_inline;
            return declared.inline.push(item);
        }
        let flaw = match item.text() {
            None => "`hooks` must be a path or a table of hooks",
            Some(path) if self.paths_need_dot && !path.starts_with("./") => {
                "a path in the manifest must start with `./`"
            }
            Some(path) => return self.declare_file(item, path, root, declared),
        };
        declared.replaces_usual_file |= self.bad_hooks_cost == Loss::UsualFile;
        let kind = match self.bad_hooks_cost {
            Loss::Plugin => ProblemKind::BadManifest,
            Loss::Nothing | Loss::UsualFile => ProblemKind::UnreadHooks,
        };
        declared.problems.push(Problem::new(kind, &item.span, flaw));
    }

    fn declare_file(&self, item: &Node, path: &str, root: &Path, declared: &mut Declared) {
        let (full, shown) = (normalised(&root.join(path)), clip(path, 200));
        match full.strip_prefix(normalised(root)) {
            Err(_) => {
                declared.replaces_usual_file = true;
                declared.pass_over(item, format!("`{shown}` lies outside the plugin"));
            }
            Ok(_) if !full.exists() => {
                declared.replaces_usual_file |= !self.falls_back;
                declared.pass_over(item, format!("`{shown}` does not exist"));
            }
            Ok(inside) => {
                declared.replaces_usual_file = true;
                declared.files.push(inside.display().to_string());
            }
        }
    }
}

impl Declared<'_> {
    fn pass_over(&mut self, node: &Node, why: String) {
        self.problems.push(Problem::new(ProblemKind::UnreadHooks, &node.span, why));
    }
}
