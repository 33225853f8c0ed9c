//! Runs the user's uv with their index settings, but for wheels only and with a HOME of its own.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use tokio::process::Command;

use crate::agent::manifest::Pypi;
use crate::agent::program::Search;
use crate::sandbox::process::{self, Kills, Limits};
use crate::sandbox::{OWNER_VARIABLE, Sandbox, SandboxError, Tail};

/// Why uv did not install a package.
#[derive(Debug, thiserror::Error)]
pub(crate) enum UvError {
    #[error("it is on PyPI, and `uv` is not on PATH; install uv, as with `pipx install uv`")]
    NotOnPath,
    #[error(
        "it needs Python {wanted}, and uv finds none; put one on PATH, or run \
         `uv python install '{wanted}'`"
    )]
    NoPython { wanted: String },
    #[error("could not start `{}`", path.display())]
    Start { path: PathBuf, source: io::Error },
    #[error("`uv {task}` failed:\n{output}")]
    Failed { task: String, output: String },
    #[error(transparent)]
    File(#[from] SandboxError),
}

/// Makes the new folder `prefix` a virtual environment with this version of the package. uv's HOME
/// is made below `temp`, and it keeps its downloads in `downloads` unless `UV_CACHE_DIR` is set.
/// Dropping the future ends uv and all that it started.
pub(super) async fn install(
    pypi: &Pypi,
    version: &str,
    prefix: &Path,
    temp: &Path,
    downloads: &Path,
) -> Result<(), UvError> {
    let path = Search::from_env().uv().ok_or(UvError::NotOnPath)?;
    let uv = Uv { path, sandbox: Sandbox::create(temp, false)?, downloads };
    let python = uv.find_python(&pypi.python).await?;

    // The folder gets its final name only once it is whole, so nothing in it may hold its path.
    let mut venv = uv.away_from_home();
    venv.args(["venv", "--no-project", "--relocatable", "--python"]).arg(python).arg(prefix);
    uv.run(venv, "venv").await?;

    let requirement = requirement(pypi, version);
    let mut pip = uv.away_from_home();
    pip.args(["pip", "install", "--python"]).arg(prefix).arg("--only-binary=:all:");
    pip.args(pypi.from_source.iter().map(|package| format!("--no-binary={package}")));
    // A confined agent cannot store bytecode, and would compile itself anew in every case.
    pip.args(["--compile-bytecode", "--", &requirement]);
    uv.run(pip, &format!("pip install {requirement}")).await.map(drop)
}

/// The package with its extras, at this version, as pip spells that.
fn requirement(pypi: &Pypi, version: &str) -> String {
    let mut requirement = pypi.package.clone();
    if !pypi.extras.is_empty() {
        requirement += &format!("[{}]", pypi.extras.join(","));
    }
    if version != "latest" {
        requirement += &format!("=={version}");
    }
    requirement
}

struct Uv<'a> {
    path: PathBuf,
    sandbox: Sandbox,
    downloads: &'a Path,
}

impl Uv<'_> {
    /// The real file of a fitting Python. This step alone keeps the user's HOME, where uv and
    /// version managers have their Pythons. It runs nothing of the package's.
    async fn find_python(&self, wanted: &str) -> Result<PathBuf, UvError> {
        let mut find = self.command();
        find.args(["python", "find", "--no-project", "--system", wanted]);
        let found = match self.run(find, "python find").await {
            Ok(path) => Path::new(path.trim_end()).canonicalize().ok(),
            Err(UvError::Failed { output, .. }) if output.contains("No interpreter found") => None,
            Err(cause) => return Err(cause),
        };
        found.ok_or_else(|| UvError::NoPython { wanted: wanted.to_owned() })
    }

    /// The rest of the environment stays, for proxies, certificates and indexes.
    fn command(&self) -> Command {
        let mut uv = Command::new(&self.path);
        // In the current folder, uv would take a project's settings.
        uv.current_dir(self.sandbox.root()).process_group(0);
        uv.env(OWNER_VARIABLE, self.sandbox.root()).env("UV_PYTHON_DOWNLOADS", "never");
        set_default(&mut uv, "UV_CACHE_DIR", self.downloads);
        uv
    }

    /// A command with a temporary HOME, pointed at the settings that it would have found in the real one.
    fn away_from_home(&self) -> Command {
        let mut uv = self.command();
        uv.env("HOME", self.sandbox.home());
        let home = env::home_dir();
        let folder = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
        let folder = folder.or_else(|| Some(home.as_ref()?.join(".config")));
        for (variable, file) in [
            ("UV_CONFIG_FILE", folder.map(|folder| folder.join("uv/uv.toml"))),
            ("NETRC", home.map(|home| home.join(".netrc"))),
        ] {
            if let Some(file) = file.filter(|file| file.is_file()) {
                set_default(&mut uv, variable, &file);
            }
        }
        for kind in ["CACHE", "CONFIG", "DATA", "STATE"] {
            uv.env_remove(format!("XDG_{kind}_HOME"));
        }
        uv
    }

    /// Gives uv's stdout.
    async fn run(&self, mut command: Command, task: &str) -> Result<String, UvError> {
        tracing::debug!("`{}` runs `{task}`", self.path.display());
        // uv has time limits of its own, and a slow download is no failure.
        let limits = Limits { kills: Kills::Tree, ..Limits::within(Duration::MAX) };
        let output = process::run(&mut command, b"", limits).await;
        let output = output.map_err(|source| UvError::Start { path: self.path.clone(), source })?;
        tracing::trace!("uv's stderr: {}", String::from_utf8_lossy(&output.stderr));
        if output.status.is_some_and(|status| status.success()) {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let tail = Tail::default();
        tail.push(&output.stderr);
        Err(UvError::Failed { task: task.to_owned(), output: tail.text() })
    }
}

/// Sets a variable to this path, unless the user has set it.
fn set_default(command: &mut Command, variable: &str, path: &Path) {
    // uv runs in another folder, where a relative path would name another file.
    let own = env::var_os(variable).and_then(|own| std::path::absolute(own).ok());
    command.env(variable, own.as_deref().unwrap_or(path));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extras_stand_between_the_package_and_its_version() {
        let table = "package = 'a'\nversion = '1'\npython = '>=3'\nextras = ['b', 'c']";
        let mut pypi: Pypi = toml::from_str(table).unwrap();
        assert_eq!(requirement(&pypi, "2"), "a[b,c]==2");
        pypi.extras.clear();
        assert_eq!(requirement(&pypi, "latest"), "a");
    }
}
