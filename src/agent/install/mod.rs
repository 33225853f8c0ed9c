//! Installs a vendor's package into the cache. A version's folder appears only once it is whole.

mod npm;
mod uv;

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tracing::debug;

use super::cache::{self, CURRENT, Cache};
use super::manifest::{Manifest, is_word};
use super::package::{Package, package_version};
use super::platform;
use crate::sandbox::{SandboxError, failed_to};

/// Starts the name of a folder that is still being filled. No version starts with a dot.
const PARTIAL: &str = ".partial-";

/// Why an agent was not installed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum InstallError {
    #[error("its manifest names no package")]
    NoPackage,
    #[error("there is no cache folder; set HOOKPROOF_CACHE or HOME")]
    NoCache,
    #[error(transparent)]
    Npm(#[from] npm::NpmError),
    #[error(transparent)]
    Uv(#[from] uv::UvError),
    #[error("{manager} installed `{package}` without {part}")]
    Incomplete { manager: &'static str, package: String, part: String },
    #[error(
        "the program of `{0}` is a placeholder for its install script to replace. hookproof runs \
         no such script, and found no native package with the program; install the agent \
         yourself and give `--bin`"
    )]
    Placeholder(String),
    #[error("its program does not start: {0}")]
    DoesNotStart(String),
    #[error(transparent)]
    File(#[from] SandboxError),
}

impl InstallError {
    /// Whether this machine has no uv, or no Python that fits.
    pub fn lacks_python_tools(&self) -> bool {
        matches!(self, Self::Uv(uv::UvError::NotOnPath | uv::UvError::NoPython { .. }))
    }
}

/// What came of starting a program once.
#[derive(Debug)]
pub(crate) enum FirstStart {
    Worked,
    /// With how it ended and what it printed.
    Failed(String),
    /// With the reason why this machine cannot start it, or may not.
    Skipped(String),
}

/// An agent that is now the one that `run` takes.
#[derive(Debug)]
pub(crate) struct Installed {
    pub version: String,
    /// False when the cache held it already.
    pub fetched: bool,
    /// Why its program was not started, if it was not.
    pub not_started: Option<String>,
}

/// Installs the manifest's wanted version, and tries its program with `start`. `temp` is a folder
/// for the package manager's HOME. Dropping the future ends that, and leaves the cache as it was.
pub(crate) async fn install(
    manifest: &Manifest,
    temp: &Path,
    start: impl AsyncFn(&Path) -> FirstStart,
) -> Result<Installed, InstallError> {
    let program = manifest.program();
    let on_npm = program.npm.as_ref().map(|npm| platform::fill(&npm.package));
    let package = on_npm.or_else(|| Some(program.pypi.as_ref()?.package.clone()));
    let (Some(package), Some(wanted)) = (package, manifest.wanted_version()) else {
        return Err(InstallError::NoPackage);
    };
    let cache = Cache::from_env().ok_or(InstallError::NoCache)?;
    let installs = cache.installs(&manifest.install_name());
    fs::create_dir_all(&installs).map_err(failed_to("make", &installs))?;
    let _lock = lock(installs.join(".lock")).await.map_err(failed_to("lock", &installs))?;
    remove_partial_installs(&installs);
    let partial = tempfile::Builder::new().prefix(PARTIAL).tempdir_in(&installs);
    let partial = partial.map_err(failed_to("make a folder in", &installs))?;

    let checker = Checker { manifest, package, start };
    let cached = checker.check(&installs.join(wanted)).await;
    let installed = match cached.inspect_err(|cause| debug!("no whole copy is cached: {cause}")) {
        Ok(cached) if cached.version == wanted => cached,
        _ => {
            let prefix = partial.path().join("prefix");
            let downloads = cache.downloads(checker.manager());
            match &program.pypi {
                Some(pypi) => uv::install(pypi, wanted, &prefix, temp, &downloads).await?,
                None => {
                    let package = format!("{}@{wanted}", checker.package);
                    npm::install(&package, &prefix, temp, &downloads).await?;
                    let file = program.npm.as_ref().and_then(|npm| cache::named_file(&prefix, npm));
                    file.as_deref().map_or(Ok(()), unpack)?;
                }
            }
            let fetched = Installed { fetched: true, ..checker.check(&prefix).await? };
            let target = installs.join(&fetched.version);
            // A tag such as `latest` may turn out to be a version that is here, and in use.
            if fetched.version == wanted || checker.check(&target).await.is_err() {
                replace(&target, &prefix, &partial.path().join("old"))?;
            }
            fetched
        }
    };
    let (link, current) = (partial.path().join(CURRENT), installs.join(CURRENT));
    symlink(&installed.version, &link)
        .and_then(|()| fs::rename(&link, &current))
        .map_err(failed_to("link", &current))?;
    Ok(installed)
}

/// Waits for another install of the same agent to end.
async fn lock(path: PathBuf) -> io::Result<File> {
    let (sender, locked) = tokio::sync::oneshot::channel();
    let file = File::create(path)?;
    // Not `spawn_blocking`: the runtime would wait for that even after Ctrl-C.
    std::thread::Builder::new().spawn(move || sender.send(file.lock().map(|()| file)))?;
    locked.await.map_err(io::Error::other)?
}

fn remove_partial_installs(installs: &Path) {
    for entry in fs::read_dir(installs).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PARTIAL) {
            // Nothing reads what a killed install left, so it can also go next time.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// Makes a program that its package holds only as `PROGRAM.br`, for an install script to unpack.
fn unpack(program: &Path) -> Result<(), SandboxError> {
    let packed = program.with_added_extension("br");
    if program.exists() || !packed.exists() {
        return Ok(());
    }
    let write = || {
        let mut file = File::create(program)?;
        brotli_decompressor::BrotliDecompress(&mut File::open(&packed)?, &mut file)?;
        file.set_permissions(fs::Permissions::from_mode(0o755))
    };
    write().map_err(failed_to("unpack", &packed))
}

/// Moves `new` to `target`, and what was there to `old`, so that half a folder is never seen.
fn replace(target: &Path, new: &Path, old: &Path) -> Result<(), SandboxError> {
    if target.symlink_metadata().is_ok() {
        fs::rename(target, old).map_err(failed_to("replace", target))?;
    }
    fs::rename(new, target).map_err(failed_to("make", target))
}

/// Tells a whole install from a broken one.
struct Checker<'a, Start> {
    manifest: &'a Manifest,
    package: String,
    start: Start,
}

impl<Start: AsyncFn(&Path) -> FirstStart> Checker<'_, Start> {
    fn manager(&self) -> &'static str {
        if self.manifest.program().pypi.is_some() { "uv" } else { "npm" }
    }

    /// Checks what the package manager left in `prefix`, and starts its program.
    async fn check(&self, prefix: &Path) -> Result<Installed, InstallError> {
        let program = cache::program_in(prefix, self.manifest);
        let program = program.ok_or_else(|| self.lacks("its program"))?;
        let (version, start) = match self.manifest.program().pypi {
            Some(_) => {
                let version = self.sound(package_version(self.manifest, &program))?;
                (version, (self.start)(&program).await)
            }
            None => self.start_from_npm(prefix, &program).await?,
        };
        let not_started = match start {
            FirstStart::Worked => None,
            FirstStart::Skipped(reason) => Some(reason),
            FirstStart::Failed(output) => return Err(InstallError::DoesNotStart(output)),
        };
        Ok(Installed { version, fetched: false, not_started })
    }

    /// Gives the version with the first start, for which it replaces a placeholder.
    async fn start_from_npm(
        &self,
        prefix: &Path,
        program: &Path,
    ) -> Result<(String, FirstStart), InstallError> {
        let package = Package::read(&prefix.join("node_modules").join(&self.package))?;
        // Native binaries come as optional packages, and npm drops one that fails to download.
        let native = package.native_packages();
        if !native.is_empty() && native.iter().all(|name| package.dependency(name).is_none()) {
            return Err(self.lacks(&format!("`{}`; try again", native[0])));
        }
        let version = self.sound(package.version.clone())?;
        let is_library = self.manifest.host().is_some();
        let start = match !is_library && package.is_placeholder(program) {
            true => self.replace_placeholder(program, &package).await?,
            false => (self.start)(program).await,
        };
        Ok((version, start))
    }

    /// The version becomes a folder's name.
    fn sound(&self, version: Option<String>) -> Result<String, InstallError> {
        version.filter(|version| is_word(version)).ok_or_else(|| self.lacks("a version"))
    }

    /// Does the install script's job. Trying each build in turn finds the one for this machine's
    /// C library and processor.
    async fn replace_placeholder(
        &self,
        placeholder: &Path,
        package: &Package,
    ) -> Result<FirstStart, InstallError> {
        let mut first_failure = None;
        for program in package.native_programs(&self.manifest.program().names) {
            // npm marks only the files that a package links.
            fs::set_permissions(&program, fs::Permissions::from_mode(0o755))
                .map_err(failed_to("set the mode of", &program))?;
            match (self.start)(&program).await {
                failure @ FirstStart::Failed(_) => first_failure = first_failure.or(Some(failure)),
                start => {
                    debug!("`{}` replaces the placeholder", program.display());
                    link_over(placeholder, &program).map_err(failed_to("replace", placeholder))?;
                    return Ok(start);
                }
            }
        }
        first_failure.ok_or_else(|| InstallError::Placeholder(self.package.clone()))
    }

    fn lacks(&self, part: &str) -> InstallError {
        let (manager, package) = (self.manager(), self.package.clone());
        InstallError::Incomplete { manager, package, part: part.to_owned() }
    }
}

/// Puts `program` in the place of the file that `placeholder` leads to, in one step.
fn link_over(placeholder: &Path, program: &Path) -> io::Result<()> {
    let placeholder = placeholder.canonicalize()?;
    let draft = placeholder.with_extension(format!("{:08x}", fastrand::u32(..)));
    // Some file systems have no hard links.
    fs::hard_link(program, &draft).or_else(|_| fs::copy(program, &draft).map(drop))?;
    fs::rename(draft, placeholder)
}
