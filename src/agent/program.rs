//! Finds an agent's program and what runs it, without starting the agent.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::manifest::Manifest;
use super::package::{Package, package_version};
use super::platform;
use super::venv::Venv;
use crate::sandbox::paths::is_executable;

/// Terminal multiplexers put wrappers on PATH that add hooks of their own or need a live session.
const MULTIPLEXERS: [&str; 6] = ["cmux", "tmux", "zellij", "superset", "wezterm", "herdr"];

/// Why a program cannot be started.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Missing {
    #[error("{0}")]
    Program(String),
    #[error("`{}` cannot be read: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("`{}` is not an executable file", .0.display())]
    NotExecutable(PathBuf),
    #[error(
        "`{}` is a placeholder that its install script never replaced; run `{install}`",
        path.display()
    )]
    Placeholder { path: PathBuf, install: String },
    #[error("the Python that it was installed with is gone; run `{0}`")]
    Python(String),
    #[error("it needs `{0}`, which is not on PATH")]
    Helper(String),
    #[error("it needs Node {wanted} or later, and `{}` is {found}", path.display())]
    OldNode { wanted: u32, found: String, path: PathBuf },
}

/// A look-up in the cache and on PATH.
#[derive(Debug)]
pub(crate) struct Search {
    /// The folders on PATH.
    folders: Vec<PathBuf>,
    cache: Option<Cache>,
    /// The wrappers and shims that were passed over.
    pub skipped: Vec<PathBuf>,
}

impl Search {
    pub fn from_env() -> Self {
        let path = std::env::var_os("PATH");
        // Relative folders are left out: they would run whatever the current project holds.
        let folders = path.iter().flat_map(std::env::split_paths).filter(|path| path.is_absolute());
        Self { folders: folders.collect(), cache: Cache::from_env(), skipped: Vec::new() }
    }

    /// The agent's program: the installed copy, else the first that the manifest names.
    pub fn locate(&mut self, manifest: &Manifest) -> Result<PathBuf, Missing> {
        if let Some(installed) = self.cache.as_ref().and_then(|cache| cache.program(manifest)) {
            return Ok(installed);
        }
        let (install, program) =
            (manifest.install_command(manifest.asked_version()), manifest.program());
        if let Some(version) = manifest.asked_version() {
            let cause = format!("version {version} is not installed; run `{install}`");
            return Err(Missing::Program(cause));
        }
        if program.names.is_empty() {
            return Err(Missing::Program(format!("its package is not installed; run `{install}`")));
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
        let has_package = manifest.wanted_version().is_some();
        Err(Missing::Program(match has_package && manifest.folder().is_none() {
            true => format!("{cause}; run `{install}`, or give `--bin`"),
            false => format!("{cause}; give its path with `--bin`"),
        }))
    }

    pub(super) fn on_path(&self, name: &str) -> Vec<PathBuf> {
        self.folders
            .iter()
            .map(|folder| folder.join(name))
            .filter(|path| is_executable(path))
            .collect()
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

    /// The first uv on PATH, and a version manager's shim only if there is no other.
    pub(super) fn uv(&self) -> Option<PathBuf> {
        self.on_path("uv").into_iter().min_by_key(|uv| is_shim(uv))
    }

    /// The first Node on PATH that has at least this major version.
    pub(super) fn node(&self, oldest: Option<u32>) -> Result<PathBuf, Missing> {
        let mut missing = Missing::Helper("node".into());
        for node in self.on_path("node").iter().filter_map(|path| Node::ask(path)) {
            match oldest.filter(|oldest| node.major < *oldest) {
                Some(wanted) => {
                    missing = Missing::OldNode { wanted, found: node.version, path: node.path }
                }
                None => return Ok(node.path),
            }
        }
        Err(missing)
    }
}

/// What a Node says of itself.
struct Node {
    version: String,
    major: u32,
    path: PathBuf,
}

impl Node {
    /// `program` may be a version manager's shim, which would not work in a sandbox. So it is asked
    /// for the real path. One that gives no answer is of no use.
    fn ask(program: &Path) -> Option<Self> {
        let mut command = Command::new(program);
        command.args(["-p", "process.versions.node + ' ' + process.execPath"]);
        let output = command.env_remove("NODE_OPTIONS").stdin(Stdio::null()).output().ok()?;
        let output = String::from_utf8_lossy(&output.stdout);
        let (version, path) = output.trim().split_once(' ')?;
        let major = version.split('.').next()?.parse().ok()?;
        Some(Self { version: version.to_owned(), major, path: path.into() })
    }
}

/// An agent's program, ready to start.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Program {
    /// The real file.
    pub path: PathBuf,
    /// The version of its package.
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
        let spec = manifest.program();
        let given = bin.map_or_else(|| search.locate(manifest), |bin| Ok(bin.to_owned()))?;
        let real = given.canonicalize();
        let real = real.map_err(|cause| Missing::Unreadable { path: given.clone(), cause })?;
        if spec.host.is_none() && !is_executable(&real) {
            return Err(Missing::NotExecutable(given));
        }
        let package = Package::holding(&real, manifest);
        let version = package_version(manifest, &real);
        if spec.host.is_none() && package.is_some_and(|package| package.is_placeholder(&real)) {
            let install = manifest.install_command(version.as_deref());
            return Err(Missing::Placeholder { path: given, install });
        }
        let venv = Venv::holding(&real);
        if spec.pypi.is_some() && venv.is_some_and(|venv| !is_executable(&venv.python())) {
            return Err(Missing::Python(manifest.install_command(None)));
        }
        let entry = spec.entry.as_ref().map(|entry| real.with_file_name(platform::fill(entry)));
        let path = entry.and_then(|entry| entry.canonicalize().ok()).unwrap_or(real);

        let (mut command, mut helpers) = (Vec::new(), BTreeMap::new());
        let shebang = script(&path).and_then(|text| text.lines().next().map(str::to_owned));
        let runs_on_node =
            spec.host.is_some() || shebang.as_ref().is_some_and(|line| line.contains("node"));
        if runs_on_node || (shebang.is_some() && spec.node.is_some()) {
            let node = search.node(spec.node)?;
            if runs_on_node {
                command.push(node.display().to_string());
                command.extend(spec.node_args.iter().cloned());
            }
            if let Some(host) = manifest.host() {
                command.extend(["--input-type=module", "--eval", host, "--"].map(str::to_owned));
            }
            helpers.insert("node".to_owned(), node);
        }
        for name in &spec.needs {
            helpers.insert(name.clone(), search.helper(name)?);
        }
        command.push(path.display().to_string());
        Ok(Self { path, version, command, helpers })
    }

    /// The program's `node_modules` tree, virtual environment or lone file, and each helper with its
    /// libraries.
    pub(super) fn mounts(&self) -> impl Iterator<Item = PathBuf> {
        let tree = self.path.ancestors().filter(|path| path.ends_with("node_modules")).last();
        let libraries = self.helpers.values().filter_map(|helper| helper.ancestors().nth(2));
        let libraries = libraries.map(|prefix| prefix.join("lib")).filter(|lib| lib.is_dir());
        let programs = self.helpers.values().map(PathBuf::as_path);
        let venv = Venv::holding(&self.path).into_iter().flat_map(|venv| venv.mounts());
        programs
            .chain([tree.unwrap_or(&self.path)])
            .map(Path::to_owned)
            .chain(libraries)
            .chain(venv)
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

/// Whether a program is a shim, or a shell script that belongs to a terminal multiplexer.
fn is_wrapper(path: &Path) -> bool {
    if is_shim(path) {
        return true;
    }
    let Some(text) = script(path) else { return false };
    let is_shell_script = text.lines().next().is_some_and(|line| line.contains("sh"));
    let folder = path.parent().unwrap_or(path).to_string_lossy();
    is_shell_script && (names_multiplexer(&text) || names_multiplexer(&folder))
}

fn names_multiplexer(text: &str) -> bool {
    let text = text.to_lowercase();
    MULTIPLEXERS.iter().any(|name| text.contains(name))
}

/// The first word that looks like a version.
pub(crate) fn version_in(output: &str) -> Option<String> {
    let words = output.split(|c: char| !c.is_ascii_alphanumeric() && !".-+".contains(c));
    words
        .map(|word| word.trim_start_matches('v').trim_end_matches('.'))
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.'))
        .map(str::to_owned)
}
