//! Reads an agent's npm package where npm has put it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::manifest::Manifest;
use super::platform;
use super::venv::Venv;
use crate::sandbox::{SandboxError, failed_to};

/// The scripts that npm would run when it installs a package.
const INSTALL_SCRIPTS: [&str; 3] = ["preinstall", "install", "postinstall"];

/// A package's folder, with what its `package.json` says.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Package {
    #[serde(skip)]
    folder: PathBuf,
    name: Option<String>,
    pub version: Option<String>,
    #[serde(default)]
    scripts: serde_json::Map<String, serde_json::Value>,
    #[serde(default)]
    optional_dependencies: BTreeMap<String, String>,
}

impl Package {
    pub fn read(folder: &Path) -> Result<Self, SandboxError> {
        let file = folder.join("package.json");
        let text = fs::read(&file).map_err(failed_to("read", &file))?;
        let package = serde_json::from_slice(&text).map_err(io::Error::from);
        Ok(Self { folder: folder.to_owned(), ..package.map_err(failed_to("read", &file))? })
    }

    /// The manifest's package, if this program is part of it.
    pub fn holding(program: &Path, manifest: &Manifest) -> Option<Self> {
        let name = platform::fill(&manifest.program().npm.as_ref()?.package);
        let program = program.canonicalize().ok()?;
        let mut packages = program.ancestors().skip(1).filter_map(|folder| Self::read(folder).ok());
        packages.find(|package| package.name.as_ref() == Some(&name))
    }

    /// The optional dependencies that hold native code for this machine. The plain build comes
    /// first, ahead of variants such as `-musl` and `-baseline`.
    pub fn native_packages(&self) -> Vec<&str> {
        let names = self.optional_dependencies.keys().map(String::as_str);
        let mut native: Vec<&str> = names.filter(|name| platform::is_named_in(name)).collect();
        native.sort_by_key(|name| name.len());
        native
    }

    /// The folder of a dependency, looked for as Node does.
    pub fn dependency(&self, name: &str) -> Option<PathBuf> {
        let outermost = self.folder.ancestors().filter(|f| f.ends_with("node_modules")).last()?;
        let folders = self.folder.ancestors().map(|folder| folder.join("node_modules").join(name));
        folders.filter(|folder| folder.starts_with(outermost)).find(|folder| folder.is_dir())
    }

    /// Whether `program` only holds the place of one that the install script would put there.
    /// Such a file is plain text with no `#!`, which no system can start as a program.
    pub fn is_placeholder(&self, program: &Path) -> bool {
        let mut start = Vec::new();
        let read = File::open(program).and_then(|file| file.take(256).read_to_end(&mut start));
        let is_plain_text = read.is_ok() && !start.starts_with(b"#!") && !start.contains(&0);
        is_plain_text && INSTALL_SCRIPTS.iter().any(|script| self.scripts.contains_key(*script))
    }

    /// The files with one of these names in the native packages, in the order to try them.
    pub fn native_programs(&self, names: &[String]) -> Vec<PathBuf> {
        let packages = self.native_packages().into_iter().filter_map(|name| self.dependency(name));
        let folders = packages.flat_map(|package| [package.join("bin"), package]);
        let files = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        files.filter(|file| file.is_file()).collect()
    }
}

/// The version of the manifest's package, if the program is part of it.
pub(crate) fn package_version(manifest: &Manifest, program: &Path) -> Option<String> {
    match &manifest.program().pypi {
        Some(pypi) => Venv::holding(program)?.version_of(&pypi.package),
        None => Package::holding(program, manifest)?.version,
    }
}
