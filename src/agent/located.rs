//! An agent whose program has been found.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::manifest::{Each, Layer, Manifest, ManifestError};
use super::program::{Missing, Program, Search, version_in};
use crate::contract::Surface;
use crate::engine::Engine;

/// Why an agent cannot be run.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unavailable {
    /// The surface or dialect that was asked for is not the agent's.
    #[error(transparent)]
    Usage(#[from] ManifestError),
    #[error(
        "{engine} cannot run offline: {reason}; check it by hand with \
         `hookproof runbook --engine {engine}`"
    )]
    SignIn { engine: String, reason: String },
    #[error("{engine} cannot run: {missing}")]
    Missing { engine: String, missing: Missing },
}

/// A manifest with its program found, on one surface and in one dialect.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Agent {
    pub(super) manifest: Manifest,
    pub(super) surface: Surface,
    pub(super) dialect: Option<String>,
    pub(super) program: Program,
    cache: Option<PathBuf>,
    /// It will run on the machine as it is, so it has no `/etc` of its own.
    pub(super) unconfined: bool,
}

impl Agent {
    /// Takes `bin`, else the installed copy, else the first on PATH. It does not start the agent.
    pub fn find(
        manifest: Manifest,
        surface: Option<Surface>,
        dialect: Option<&str>,
        bin: Option<&Path>,
    ) -> Result<Self, Unavailable> {
        let engine = manifest.name().to_owned();
        if let Some(reason) = manifest.sign_in() {
            return Err(Unavailable::SignIn { engine, reason: reason.to_owned() });
        }
        let manifest = manifest.on(surface)?;
        manifest.describe(surface, dialect)?;
        let (surface, spec) = manifest.surface(surface)?;
        if let Some(reason) = spec.sign_in.clone() {
            return Err(Unavailable::SignIn { engine, reason });
        }
        let program = Program::find(&manifest, bin, &mut Search::from_env())
            .map_err(|missing| Unavailable::Missing { engine, missing })?;
        tracing::debug!("{} is `{}`", manifest.name(), program.path.display());
        let mut texts = manifest.spec.launch.iter().flat_map(Layer::texts);
        let cache = match texts.any(|text| text.contains("{cache")) {
            true => Cache::from_env().map(|cache| cache.warm(manifest.name(), &program.path)),
            false => None,
        };
        let dialect = dialect.map(str::to_owned);
        Ok(Self { manifest, surface, dialect, program, cache, unconfined: false })
    }

    /// Whether its manifest or its dialect says how it comes to load a plugin.
    pub fn takes_plugins(&self) -> bool {
        self.manifest.spec.launch.iter().any(|layer| layer.for_each == Some(Each::Plugin))
            || self.describe().dialect.spec.config.plugin_place("").is_some()
    }

    /// The same agent, once it is known whether this machine can confine it.
    pub fn with_confinement(self, confined: bool) -> Self {
        Self { unconfined: !confined, ..self }
    }

    pub fn surface(&self) -> Surface {
        self.surface
    }

    /// The trees that the agent must be able to read when confined.
    pub fn mounts(&self) -> Vec<PathBuf> {
        // Mounted read-only, a folder such as `/tmp` would leave no place for a case's sandbox.
        let folder = self.manifest.folder().filter(|dir| !std::env::temp_dir().starts_with(dir));
        self.program.mounts().chain(folder.map(Path::to_owned)).collect()
    }

    pub fn confined_only(&self) -> bool {
        self.manifest.spec.confined_only
    }

    pub fn is_heavy(&self) -> bool {
        self.manifest.spec.heavy
    }

    /// How long one start or turn may take on a loaded machine.
    pub fn allowance(&self) -> Duration {
        let own = self.manifest.spec.surfaces.get(&self.surface).and_then(|spec| spec.allowance);
        Duration::from_secs(own.map_or(self.manifest.spec.allowance, u16::from).into())
    }

    /// The folder behind `{cache}`, if the manifest uses it. It may not exist yet.
    pub fn cache(&self) -> Option<PathBuf> {
        self.cache.clone()
    }

    pub fn version(&self) -> Option<&str> {
        self.program.version.as_deref()
    }

    /// The command that prints the version. It sets the manifest's fixed variables, among which
    /// are those that turn off updates and telemetry.
    pub fn version_command(&self) -> Vec<String> {
        let layers = self.manifest.spec.launch.iter().filter(|layer| layer.always_applies());
        let fixed = layers.flat_map(|layer| &layer.env).filter(|(_, value)| !value.contains('{'));
        let mut command = vec!["/usr/bin/env".to_owned()];
        command.extend(fixed.map(|(name, value)| format!("{name}={value}")));
        // `env` would take a path with `=` in it for one more variable.
        command.extend(["/bin/sh", "-c", r#"exec "$@""#, "sh"].map(str::to_owned));
        [command, self.program.command.clone(), self.manifest.version_arguments()].concat()
    }

    /// Takes the version from the output of [`Self::version_command`].
    pub fn set_version(&mut self, output: &str) {
        self.program.version = version_in(output);
    }
}
