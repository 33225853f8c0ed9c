//! Finds an agent's program and what runs it, without starting the agent.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::manifest::Manifest;
use super::package::Package;
use super::platform;
use crate::sandbox::paths::is_executable;

/// Terminal multiplexers put wrappers on PATH that add hooks of their own or need a live session.
const MULTIPLEXERS: [&str; 6] = ["cmux", "tmux", "zellij", "superset", "wezterm", "herdr"];

/// What a program's start lacks.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Missing {
    #[error("{0}")]
    Program(String),
    #[error("`{}` {cause}", path.display())]
    Unusable { path: PathBuf, cause: String },
    #[error("it needs `{0}`, which is not on PATH")]
    Helper(String),
    #[error("it needs Node {wanted} or later, and `{}` is {found}", path.display())]
    OldNode { wanted: u32, found: String, path: PathBuf },
}

/// A look-up in the cache and on PATH.
#[derive(Debug)]
pub(crate) struct Search {
    path: OsString,
    cache: Option<Cache>,
    /// The wrappers and shims that were passed over.
    pub skipped: Vec<PathBuf>,
}

impl Search {
    pub fn from_env() -> Self {
        let path = std::env::var_os("PATH").unwrap_or_default();
        Self { path, cache: Cache::from_env(), skipped: Vec::new() }
    }

    /// The agent's program: the installed copy, else the first that the manifest names.
    pub fn locate(&mut self, manifest: &Manifest) -> Result<PathBuf, Missing> {
        if let Some(installed) = self.cache.as_ref().and_then(|cache| cache.program(manifest)) {
            return Ok(installed);
        }
        let (engine, program) = (manifest.argument(), &manifest.spec.program);
        if let Some(version) = manifest.asked_version() {
            return Err(Missing::Program(format!(
                "version {version} is not installed; run `hookproof engines install {engine}@{version}`"
            )));
        }
        for name in &program.names {
            if name.contains('/') {
                return Ok(manifest.folder().unwrap_or(Path::new("/")).join(name));
            }
            for found in self.on_path(name) {
                if !is_wrapper(&found) {
                    return Ok(found);
                }
                self.skipped.push(found);
            }
        }
        let mut cause = format!("`{}` is not on PATH", program.names.join("` or `"));
        if let Some(wrapper) = self.skipped.first() {
            cause += &format!(", but for the wrapper `{}`", wrapper.display());
        }
        Err(Missing::Program(match program.npm.is_some() && manifest.folder().is_none() {
            true => format!("{cause}; run `hookproof engines install {engine}`, or give `--bin`"),
            false => format!("{cause}; give its path with `--bin`"),
        }))
    }

    /// Relative folders are left out: they would run whatever the current project holds.
    fn on_path(&self, name: &str) -> Vec<PathBuf> {
        let folders = std::env::split_paths(&self.path).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(name)).filter(|path| is_executable(path)).collect()
    }

    fn helper(&self, name: &str) -> Result<PathBuf, Missing> {
        let found = self.on_path(name).into_iter().find(|path| !is_wrapper(path));
        found.and_then(|path| path.canonicalize().ok()).ok_or_else(|| Missing::Helper(name.into()))
    }

    /// The first npm on PATH. In place of a version manager's shim, the one beside the real Node.
    pub(super) fn npm(&self, node_folder: Option<&Path>) -> Option<PathBuf> {
        let first = self.on_path("npm").into_iter().next()?;
        let beside_node = node_folder.map(|folder| folder.join("npm"));
        Some(beside_node.filter(|npm| is_shim(&first) && is_executable(npm)).unwrap_or(first))
    }

    /// Asks Node where it is, because a version manager's shim does not work in a sandbox.
    pub(super) fn node(&self, wanted: u32) -> Result<PathBuf, Missing> {
        let mut missing = Missing::Helper("node".into());
        for candidate in self.on_path("node") {
            let mut ask = Command::new(candidate);
            ask.args(["-p", "process.versions.node + ' ' + process.execPath"]);
            let output = ask.env_remove("NODE_OPTIONS").stdin(Stdio::null()).output();
            let output = output.map(|output| output.stdout).unwrap_or_default();
            let output = String::from_utf8_lossy(&output);
            let Some((found, path)) = output.trim().split_once(' ') else { continue };
            if found.split('.').next().and_then(|major| major.parse().ok()) >= Some(wanted) {
                return Ok(path.into());
            }
            missing = Missing::OldNode { wanted, found: found.into(), path: path.into() };
        }
        Err(missing)
    }
}

/// An agent's program, ready to start.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Program {
    /// The real file.
    pub path: PathBuf,
    /// The version of its npm package.
    pub version: Option<String>,
    /// The start of every command line.
    pub(super) command: Vec<String>,
    /// Programs for the sandbox's PATH, by name.
    pub(super) helpers: BTreeMap<String, PathBuf>,
}

impl Program {
    pub fn find(
        manifest: &Manifest,
        bin: Option<&Path>,
        search: &mut Search,
    ) -> Result<Self, Missing> {
        let spec = &manifest.spec.program;
        let given = bin.map_or_else(|| search.locate(manifest), |bin| Ok(bin.to_owned()))?;
        let unusable = |cause: String| Missing::Unusable { path: given.clone(), cause };
        let real = given.canonicalize().map_err(|e| unusable(format!("cannot be read: {e}")))?;
        if !is_executable(&real) {
            return Err(unusable("is not an executable file".into()));
        }
        let package = Package::holding(&real, manifest);
        if package.as_ref().is_some_and(|package| package.is_placeholder(&real)) {
            let version = package.and_then(|package| package.version);
            let at_version = version.map_or(String::new(), |version| format!("@{version}"));
            return Err(unusable(format!(
                "is a placeholder that its install script never replaced; run \
                 `hookproof engines install {}{at_version}`",
                manifest.argument()
            )));
        }
        let version = package.and_then(|package| package.version);
        let entry = spec.entry.as_ref().map(|entry| real.with_file_name(platform::fill(entry)));
        let path = entry.and_then(|entry| entry.canonicalize().ok()).unwrap_or(real);

        let (mut command, mut helpers) = (Vec::new(), BTreeMap::new());
        let shebang = script(&path).and_then(|text| text.lines().next().map(str::to_owned));
        let runs_on_node = shebang.as_ref().is_some_and(|line| line.contains("node"));
        if runs_on_node || (shebang.is_some() && spec.node.is_some()) {
            let node = search.node(spec.node.unwrap_or_default())?;
            if runs_on_node {
                command.push(node.display().to_string());
                command.extend(spec.node_args.iter().cloned());
            }
            helpers.insert("node".to_owned(), node);
        }
        for name in &spec.needs {
            helpers.insert(name.clone(), search.helper(name)?);
        }
        command.push(path.display().to_string());
        Ok(Self { path, version, command, helpers })
    }

    /// The `node_modules` tree or the lone file of the program, and each helper with its libraries.
    pub(super) fn mounts(&self) -> impl Iterator<Item = PathBuf> {
        let tree = self.path.ancestors().filter(|path| path.ends_with("node_modules")).last();
        let libraries = self.helpers.values().filter_map(|helper| helper.ancestors().nth(2));
        let libraries = libraries.map(|prefix| prefix.join("lib")).filter(|lib| lib.is_dir());
        let programs = self.helpers.values().map(PathBuf::as_path);
        programs.chain([tree.unwrap_or(&self.path)]).map(Path::to_owned).chain(libraries)
    }
}

/// The start of a file, if it is a script.
fn script(path: &Path) -> Option<String> {
    let mut start = Vec::new();
    std::fs::File::open(path).ok()?.take(16 << 10).read_to_end(&mut start).ok()?;
    start.starts_with(b"#!").then(|| String::from_utf8_lossy(&start).into_owned())
}

/// Whether a program is in a folder such as asdf's or mise's `shims`.
fn is_shim(path: &Path) -> bool {
    let folder = path.parent().and_then(Path::file_name);
    folder.is_some_and(|name| name.to_string_lossy().ends_with("shims"))
}

fn is_wrapper(path: &Path) -> bool {
    let names_one = |text: &str| MULTIPLEXERS.iter().any(|name| text.to_lowercase().contains(name));
    let folder = path.parent().unwrap_or(path);
    let is_shell = |text: &str| text.lines().next().is_some_and(|line| line.contains("sh"));
    is_shim(path)
        || script(path).is_some_and(|text| {
            is_shell(&text) && (names_one(&text) || names_one(&folder.to_string_lossy()))
        })
}

/// The first word that looks like a version.
pub(crate) fn version_in(output: &str) -> Option<String> {
    let words = output.split(|c: char| !c.is_ascii_alphanumeric() && !".-+".contains(c));
    words
        .map(|word| word.trim_start_matches('v').trim_end_matches('.'))
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.'))
        .map(str::to_owned)
}
