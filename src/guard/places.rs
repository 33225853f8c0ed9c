//! Puts a test's files in place, and nowhere but in the project's copy and the sandbox's HOME.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::Value;

use super::Action;
use crate::sandbox::failed_to;

pub(super) struct Places {
    pub project: PathBuf,
    pub home: PathBuf,
}

impl Places {
    pub fn resolve(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.project.join(path), |rest| self.home.join(rest))
    }

    /// The action with its path in full.
    pub fn spell(&self, action: &Action) -> Action {
        let mut action = action.clone();
        if let Action::Read(path) | Action::Write { path, .. } = &mut action {
            *path = self.resolve(path).display().to_string();
        }
        action
    }

    fn admit(&self, path: &Path) -> io::Result<()> {
        match lies_in(path, &self.project) || lies_in(path, &self.home) {
            true => Ok(()),
            false => {
                Err(io::Error::other(format!("`{}` leads out of the project", path.display())))
            }
        }
    }

    pub fn make_folder(&self, folder: &Path) -> io::Result<()> {
        self.admit(folder)?;
        fs::create_dir_all(folder).map_err(failed_to("make", folder)).map_err(io::Error::other)
    }

    pub fn write(&self, path: &str, text: &str) -> io::Result<()> {
        let file = self.resolve(path);
        self.admit(&file)?;
        self.make_folder(file.parent().unwrap_or(&file))?;
        fs::write(&file, text).map_err(failed_to("write", &file)).map_err(io::Error::other)?;
        if text.starts_with("#!") {
            fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        }
        Ok(())
    }
}

/// Whether a write to `path` stays in `folder`, whatever links lie on the way, and cannot block.
pub(super) fn lies_in(path: &Path, folder: &Path) -> bool {
    let Some(existing) = path.ancestors().find(|part| part.symlink_metadata().is_ok()) else {
        return false;
    };
    let mut rest = path.components().skip(existing.components().count());
    rest.all(|part| part != std::path::Component::ParentDir)
        && (existing.is_dir() || existing.is_file())
        && existing.canonicalize().is_ok_and(|real| real.starts_with(folder))
}

/// Takes the hooks out of a config file, and leaves the agent's other settings.
pub(super) fn disarm(file: &Path) -> io::Result<()> {
    let Ok(text) = fs::read_to_string(file) else { return Ok(()) };
    let text = text.trim_start_matches('\u{feff}');
    let kept = if file.extension().is_some_and(|extension| extension == "toml") {
        let mut table = text.parse::<toml::Table>().unwrap_or_default();
        table.remove("hooks").map(|_| table.to_string())
    } else {
        let parsed = jsonc_parser::parse_to_serde_value(text, &Default::default());
        let mut table: serde_json::Map<String, Value> = parsed.unwrap_or_default();
        table.remove("hooks").map(|_| Value::from(table).to_string())
    };
    // A link may lead to a file that cannot be written here.
    fs::remove_file(file)?;
    kept.map_or(Ok(()), |kept| fs::write(file, kept))
}
