//! A case whose files are in place.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::bind::Bindings;
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::contract::template::{self, Values};
use crate::contract::{Case, Check, FileState};
use crate::engine::McpServer;
use crate::sandbox::paths::{folder_of, lies_in};
use crate::sandbox::{SandboxError, failed_to};

/// How many seconds a fixture's process lives if nothing ends it.
pub(super) const LIFETIME: u32 = 12;

/// A case whose files are in place.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scene {
    /// With its placeholders filled in.
    pub case: Case,
    pub values: Values,
    pub project: PathBuf,
    pub home: PathBuf,
    pub env: BTreeMap<String, String>,
    /// The folder that fixture hooks write to. Other hooks have none.
    pub journal: Option<PathBuf>,
    pub bindings: Bindings,
    pub config: Option<ProjectConfig>,
    /// Every file that lists hooks or switches them off.
    pub configs: Vec<PathBuf>,
    pub mcp_servers: Vec<McpServer>,
    /// The roots of the plugins that the case installs.
    pub plugins: Vec<PathBuf>,
    /// What stands for `/` in the paths of the case's managed files, if it has any.
    pub system: Option<PathBuf>,
    pub stretch: u32,
    /// Its loopback is its own, and leads to none of the machine's servers.
    pub has_own_network: bool,
}

/// The project's config file, as staged and as the case later edits it.
#[derive(Debug, Clone)]
pub(crate) struct ProjectConfig {
    pub path: PathBuf,
    pub original: String,
    pub edited: String,
}

impl Scene {
    /// The random part of this run's markers.
    pub fn token(&self) -> String {
        self.values.get("token").map(template::as_text).unwrap_or_default()
    }

    /// The folder that the engine starts in.
    pub fn start_folder(&self) -> PathBuf {
        self.case
            .start_in
            .as_ref()
            .map_or_else(|| self.project.clone(), |dir| self.project.join(dir))
    }

    /// A path from the project's root, or after `~/` from the sandbox's HOME.
    pub fn resolve(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.project.join(path), |rest| self.home.join(rest))
    }

    /// The files that the case's checks name, as they are now.
    pub fn files(&self) -> BTreeMap<String, FileState> {
        let names = self.case.checks().filter_map(Check::file);
        names.filter_map(|name| Some((name.to_owned(), file_state(&self.resolve(name))?))).collect()
    }

    /// Makes a folder, but only inside the sandbox.
    pub fn make_folder(&self, folder: &Path) -> Result<(), SandboxError> {
        self.require_inside(folder)?;
        fs::create_dir_all(folder).map_err(failed_to("make", folder))
    }

    /// Puts a turn's files in place, but only inside the sandbox.
    pub fn write(&self, files: &BTreeMap<String, String>) -> Result<(), SandboxError> {
        for (path, text) in files {
            let file = self.resolve(path);
            self.require_inside(&file)?;
            self.make_folder(folder_of(&file))?;
            fs::write(&file, text).map_err(failed_to("write", &file))?;
            if text.starts_with("#!") {
                let executable = fs::Permissions::from_mode(0o755);
                fs::set_permissions(&file, executable)
                    .map_err(failed_to("set the mode of", &file))?;
            }
        }
        Ok(())
    }

    fn require_inside(&self, path: &Path) -> Result<(), SandboxError> {
        match lies_in(path, &self.project) || lies_in(path, &self.home) {
            true => Ok(()),
            false => Err(failed_to("write", path)(io::Error::other("it leads out of the project"))),
        }
    }
}

/// What is at a path, or nothing if the system says that nothing is.
pub(super) fn file_state(path: &Path) -> Option<FileState> {
    match path.symlink_metadata() {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            None
        }
        Err(cause) => Some(FileState::Hidden(cause.to_string())),
        Ok(_) => Some(match read_bounded(path, FILE_LIMIT) {
            Ok(content) => FileState::of(&content, path.metadata().and_then(|m| m.modified()).ok()),
            Err(cause) => FileState::Unreadable(cause.to_string()),
        }),
    }
}
