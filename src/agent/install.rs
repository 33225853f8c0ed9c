//! Installs a vendor's npm package into the cache. A version's folder appears only once it is whole.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::Manifest;
use super::cache::{self, CURRENT, Cache, for_this_platform};
use crate::sandbox::{SandboxError, Tail, failed_to};

/// Starts the name of a folder that npm is still filling. No version starts with a dot.
const PARTIAL: &str = ".partial-";

/// Why an agent was not installed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum InstallError {
    #[error("its manifest names no npm package")]
    NoPackage,
    #[error("there is no cache folder; set HOOKPROOF_CACHE or HOME")]
    NoCache,
    #[error("could not start `npm`: {0}; it comes with Node")]
    NoNpm(std::io::Error),
    #[error("`npm install {package}` failed:\n{output}")]
    Npm { package: String, output: String },
    #[error("npm installed `{package}` without {part}")]
    Incomplete { package: String, part: String },
    #[error(transparent)]
    File(#[from] SandboxError),
}

/// An agent that is now the one that `run` takes.
#[derive(Debug)]
pub(crate) struct Installed {
    pub version: String,
    /// False when the cache held it already.
    pub fetched: bool,
}

/// Installs the manifest's wanted version, with the user's own npm and its settings.
pub(crate) fn install(manifest: &Manifest) -> Result<Installed, InstallError> {
    let (Some(npm), Some(wanted)) = (&manifest.spec.program.npm, manifest.wanted_version()) else {
        return Err(InstallError::NoPackage);
    };
    let installs = Cache::from_env().ok_or(InstallError::NoCache)?.installs(manifest.name());
    fs::create_dir_all(&installs).map_err(failed_to("make", &installs))?;
    let lock = File::create(installs.join(".lock")).and_then(|lock| lock.lock().map(|()| lock));
    let _lock = lock.map_err(failed_to("lock", &installs))?;
    for entry in fs::read_dir(&installs).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PARTIAL) {
            // Nothing reads what an interrupted install left, so it can also go next time.
            let _ = fs::remove_dir_all(entry.path());
        }
    }

    let partial = installs.join(format!("{PARTIAL}{:08x}", fastrand::u32(..)));
    fs::create_dir(&partial).map_err(failed_to("make", &partial))?;
    let finish = || {
        let is_whole =
            |version: &str| cache::program_in(&installs.join(version), manifest).is_some();
        let fetched = wanted == CURRENT || !is_whole(wanted);
        let mut version = wanted.to_owned();
        if fetched {
            let prefix = partial.join("prefix");
            version = fetch(manifest, &for_this_platform(&npm.package), wanted, &prefix)?;
            // A tag such as `latest` may turn out to be a version that is here, and in use.
            if !is_whole(&version) {
                let target = installs.join(&version);
                let _ = fs::remove_dir_all(&target);
                fs::rename(&prefix, &target).map_err(failed_to("make", &target))?;
            }
        }
        let (link, current) = (partial.join(CURRENT), installs.join(CURRENT));
        std::os::unix::fs::symlink(&version, &link)
            .and_then(|()| fs::rename(&link, &current))
            .map_err(failed_to("link", &current))?;
        Ok(Installed { version, fetched })
    };
    let installed = finish();
    let _ = fs::remove_dir_all(&partial);
    installed
}

/// Runs npm, checks what it left, and returns the version.
fn fetch(
    manifest: &Manifest,
    name: &str,
    wanted: &str,
    prefix: &Path,
) -> Result<String, InstallError> {
    fs::create_dir(prefix)
        .and_then(|()| fs::write(prefix.join("package.json"), "{\"private\": true}\n"))
        .map_err(failed_to("make", prefix))?;
    let package = format!("{name}@{wanted}");
    let mut npm = Command::new("npm");
    npm.args(["install", "--no-audit", "--no-fund", "--loglevel=error", "--include=optional"]);
    npm.arg("--prefix").arg(prefix).arg("--").arg(&package).current_dir(prefix);
    let output = npm.stdin(Stdio::null()).output().map_err(InstallError::NoNpm)?;
    if !output.status.success() {
        let tail = Tail::default();
        tail.push(&output.stderr);
        return Err(InstallError::Npm { package, output: tail.text() });
    }

    let incomplete =
        |part: &str| InstallError::Incomplete { package: package.clone(), part: part.into() };
    let modules = prefix.join("node_modules");
    let about = fs::read(modules.join(name).join("package.json")).unwrap_or_default();
    let about: Value = serde_json::from_slice(&about).unwrap_or_default();
    cache::program_in(prefix, manifest).ok_or_else(|| incomplete("its program"))?;
    // Native binaries come as optional packages, and npm drops one that fails to download.
    let platform = for_this_platform("{os}-{arch}");
    let optional = about["optionalDependencies"].as_object().into_iter().flat_map(|all| all.keys());
    let native: Vec<&String> = optional.filter(|name| name.contains(&platform)).collect();
    let nested = modules.join(name).join("node_modules");
    let is_there = |name: &&String| modules.join(name).is_dir() || nested.join(name).is_dir();
    if let Some(first) = native.first().filter(|_| !native.iter().any(is_there)) {
        return Err(incomplete(&format!("`{first}`; try again")));
    }
    let version = about["version"].as_str().filter(|version| super::manifest::is_word(version));
    Ok(version.ok_or_else(|| incomplete("a version"))?.to_owned())
}
