//! Loads manifests, and says what an agent offers without needing its program.

mod notices;
mod spec;
#[cfg(test)]
mod tests;
mod ui;
mod validate;
mod wording;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::builtin::{HOSTS, MANIFESTS};
use crate::contract::source::{Source, SourceError};
use crate::contract::{Surface, Tool, suggestion};
use crate::dialect::Dialect;
use crate::engine::Description;
use crate::model::wire::ModelTool;

pub(super) use notices::Notices;
pub(super) use spec::{
    Condition, Driver, Each, Layer, Npm, PLACEHOLDERS, Pypi, Request, Spec, SurfaceSpec,
};
pub(super) use ui::{Dialog, Signals, Ui, UiState};
pub(super) use validate::is_word;

/// A manifest that does not exist or cannot be used as asked.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ManifestError {
    #[error("unknown engine `{name}`{hint}")]
    Unknown { name: String, hint: String },
    #[error(transparent)]
    Invalid(#[from] SourceError),
    #[error("`{0}` is not a version such as 1.2.3 or a tag such as `latest`")]
    Version(String),
    #[error("{engine} has no {kind} `{asked}`; it has {offered}")]
    Lacks { engine: String, kind: &'static str, asked: String, offered: String },
}

/// A checked manifest.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "Text", try_from = "Text")]
pub(crate) struct Manifest {
    pub(super) spec: Arc<Spec>,
    dialect: Dialect,
    text: Text,
}

/// All that it takes to load a manifest again in another process.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Text {
    file: String,
    text: String,
    folder: Option<PathBuf>,
    version: Option<String>,
    /// Takes the place of the default surface, and so decides which program is meant.
    surface: Option<Surface>,
}

impl Manifest {
    /// The built-in agents.
    pub fn names() -> impl Iterator<Item = &'static str> {
        MANIFESTS.names()
    }

    /// Loads `NAME`, or a file whose path has a `/` or ends in `.toml`. `@VERSION` may follow.
    pub fn load(argument: &str) -> Result<Self, ManifestError> {
        let (name, version) = split_version(argument);
        if let Some(version) = version.filter(|version| !validate::is_word(version)) {
            return Err(ManifestError::Version(version.to_owned()));
        }
        let version = version.map(str::to_owned);
        if is_path(name) {
            let path = Path::new(name);
            let Source { name: file, text } = Source::read(path)?;
            let folder = path.canonicalize().ok().and_then(|path| Some(path.parent()?.to_owned()));
            return Ok(Text { file, text, folder, version, surface: None }.try_into()?);
        }
        let Some(Source { name: file, text }) = MANIFESTS.source(name) else {
            let mut hint = suggestion(name, Self::names().chain(["reference"]));
            if hint.is_empty() {
                hint = "; `hookproof engines` lists them".into();
            }
            return Err(ManifestError::Unknown { name: name.to_owned(), hint });
        };
        Ok(Text { file, text, folder: None, version, surface: None }.try_into()?)
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// The same manifest for one of its surfaces, which may have a program of its own.
    pub fn on(mut self, surface: Option<Surface>) -> Result<Self, ManifestError> {
        self.text.surface = Some(self.surface(surface)?.0);
        Ok(self)
    }

    /// The chosen surface with its program, if it has one of its own.
    fn own_program(&self) -> Option<(Surface, &spec::Program)> {
        let (surface, spec) = self.surface(None).ok()?;
        Some((surface, spec.program.as_ref()?))
    }

    pub(super) fn program(&self) -> &spec::Program {
        self.own_program().map_or(&self.spec.program, |(_, program)| program)
    }

    /// The name of the program's folder in the cache, such as `claude-code.sdk`.
    pub fn install_name(&self) -> String {
        match self.own_program() {
            Some((surface, _)) => format!("{}.{surface}", self.name()),
            None => self.name().to_owned(),
        }
    }

    /// The command line that installs the program, by default in its pinned version.
    pub fn install_command(&self, version: Option<&str>) -> String {
        let name = if self.folder().is_some() { &self.text.file } else { self.name() };
        let mut command = format!("hookproof engines install {}", crate::sandbox::quote(name));
        command.extend(version.map(|version| format!("@{version}")));
        command.extend(self.own_program().map(|(surface, _)| format!(" --surface {surface}")));
        command
    }

    /// What a person types to run the program.
    pub fn program_name(&self) -> &str {
        self.program().names.first().unwrap_or(&self.spec.name)
    }

    /// The script that Node runs, where the package is a library.
    pub(super) fn host(&self) -> Option<&str> {
        let host = self.program().host.as_deref()?;
        Some(host.strip_suffix(".js").and_then(|agent| HOSTS.text(agent)).unwrap_or(host))
    }

    /// The dialect of the agent's config files, whichever a surface prefers.
    pub fn main_dialect(&self) -> &str {
        self.dialect.name()
    }

    pub fn version_arguments(&self) -> Vec<String> {
        self.program().version_args.clone().unwrap_or_else(|| vec!["--version".into()])
    }

    pub fn wording(&self) -> &wording::Wording {
        &self.spec.runbook
    }

    /// The folder of a user's own manifest.
    pub(super) fn folder(&self) -> Option<&Path> {
        self.text.folder.as_deref()
    }

    /// The version in `NAME@VERSION`.
    pub(super) fn asked_version(&self) -> Option<&str> {
        self.text.version.as_deref()
    }

    /// The version that `engines install` fetches, if the agent has a package.
    pub fn wanted_version(&self) -> Option<&str> {
        let program = self.program();
        let on_npm = program.npm.as_ref().map(|npm| &npm.version);
        let pinned = on_npm.or(program.pypi.as_ref().map(|pypi| &pypi.version))?;
        Some(self.asked_version().unwrap_or(pinned))
    }

    /// What keeps the agent from running offline on any surface.
    pub fn sign_in(&self) -> Option<&str> {
        self.spec.sign_in.as_deref()
    }

    /// The surfaces that hookproof can drive.
    pub fn surfaces(&self) -> impl Iterator<Item = Surface> {
        let driven = self.spec.surfaces.iter().filter(|(_, surface)| surface.driver.is_some());
        driven.map(|(name, _)| *name)
    }

    pub(super) fn surface(
        &self,
        surface: Option<Surface>,
    ) -> Result<(Surface, &SurfaceSpec), ManifestError> {
        let surface = surface.or(self.text.surface).unwrap_or(self.spec.default_surface);
        match self.spec.surfaces.get(&surface) {
            Some(spec) => Ok((surface, spec)),
            None => Err(self.lacks("surface", surface, self.spec.surfaces.keys())),
        }
    }

    /// What the agent offers on a surface and in a dialect, by default its own first choices.
    pub fn describe(
        &self,
        surface: Option<Surface>,
        dialect: Option<&str>,
    ) -> Result<Description, ManifestError> {
        let (_, surface) = self.surface(surface)?;
        let mut description = Description::new(self.name(), "", self.dialect(surface, dialect)?);
        // Without a package, only the program can tell its version.
        description.version.extend(self.wanted_version());
        (description.features, description.undriven) = self.spec.features_on(surface);
        Ok(description)
    }

    fn dialect(&self, surface: &SurfaceSpec, name: Option<&str>) -> Result<Dialect, ManifestError> {
        let name = name.or(surface.dialect.as_deref());
        let Some(name) = name.filter(|name| *name != self.dialect.name()) else {
            return Ok(self.dialect.clone());
        };
        let others = self.spec.other_dialects.iter().chain(&surface.dialect).map(String::as_str);
        match Dialect::builtin(name) {
            Ok(dialect) if others.clone().any(|other| other == name) => Ok(dialect),
            _ => Err(self.lacks("dialect", name, [self.dialect.name()].into_iter().chain(others))),
        }
    }

    /// Each tool as the model calls it. That does not depend on the dialect in use.
    pub fn tools(&self) -> BTreeMap<Tool, ModelTool> {
        self.spec.model_tools(&self.dialect)
    }

    /// The provider's API that the agent speaks, if it calls a model.
    pub fn wire(&self) -> Option<crate::model::wire::ModelApi> {
        self.spec.wire
    }

    fn lacks(
        &self,
        kind: &'static str,
        asked: impl ToString,
        offered: impl Iterator<Item = impl std::fmt::Display>,
    ) -> ManifestError {
        let offered = offered.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        ManifestError::Lacks { engine: self.name().into(), kind, asked: asked.to_string(), offered }
    }
}

fn is_path(argument: &str) -> bool {
    argument.contains('/') || argument.ends_with(".toml")
}

/// Takes `@VERSION` off an argument. A path may hold `@` too, so there the files decide.
fn split_version(argument: &str) -> (&str, Option<&str>) {
    let split = match is_path(argument) {
        true if Path::new(argument).exists() => None,
        true => argument.rsplit_once('@').filter(|(path, _)| Path::new(path).is_file()),
        false => argument.rsplit_once('@'),
    };
    split.map_or((argument, None), |(name, version)| (name, Some(version)))
}

impl TryFrom<Text> for Manifest {
    type Error = SourceError;

    fn try_from(text: Text) -> Result<Self, SourceError> {
        let source = Source::new(&text.file, &text.text);
        let spec: Spec = source.parse()?;
        let dialect = validate::check(&spec).map_err(|mistake| mistake.placed_in(&source))?;
        Ok(Self { spec: Arc::new(spec), dialect, text })
    }
}

impl From<Manifest> for Text {
    fn from(manifest: Manifest) -> Self {
        manifest.text
    }
}
