//! Fences a process in, so that it and its children cannot write outside their folders, signal
//! outside processes, or reach any network or socket outside.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod mounts;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

/// Inside, a folder in memory that no other process sees and that goes with the namespace.
pub(crate) const PRIVATE_TEMP: &str = "/tmp";

/// This process has entered a confinement, so its `/etc` is not the machine's.
static INSIDE: AtomicBool = AtomicBool::new(false);

/// What is visible inside, beside the system's own folders. A read-only `/` would not do, because
/// Unix sockets stay reachable through it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Confinement {
    /// An empty folder on which the new root is put together.
    pub scratch: PathBuf,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Folders that can be written to without the real ones changing, each with where it appears.
    pub shadowed: Vec<(PathBuf, PathBuf)>,
    /// Files and folders that are shadowed where the system can do that, and otherwise readable.
    pub shadowed_or_readable: Vec<PathBuf>,
    /// Writable folders, each with where it appears.
    pub replaced: Vec<(PathBuf, PathBuf)>,
}

/// Confines this process, which must have one thread. It returns in a grandchild; the process that
/// called it only waits, and exits as that one does.
pub(crate) fn enter(confinement: &Confinement) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    return linux::enter(confinement).inspect(|()| INSIDE.store(true, Ordering::SeqCst));
    #[cfg(not(target_os = "linux"))]
    return Err(io::Error::other(format!(
        "{} has no namespaces to put {:?} in",
        std::env::consts::OS,
        confinement.scratch
    )));
}

/// Makes the file `by` appear at `file` too. Only the process that [`enter`] returned in can do it.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has the tap"))]
pub(crate) fn cover(file: &Path, by: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    return mounts::cover(file, by);
    #[cfg(not(target_os = "linux"))]
    return Err(io::Error::other(format!("only Linux can put {by:?} in place of {file:?}")));
}

/// Shows each folder in `folder` in the confinement's own `/etc`, read-only. Outside a confinement
/// it fails and touches nothing.
pub(crate) fn add_to_etc(folder: &Path) -> io::Result<()> {
    if INSIDE.load(Ordering::SeqCst) {
        #[cfg(target_os = "linux")]
        return mounts::add_to_etc(folder);
    }
    Err(io::Error::other(format!("only a confined run can put {folder:?} in its own /etc")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_is_added_to_etc_outside_a_confinement() {
        // The folder is empty, so even a broken check would have nothing to add.
        let folder = tempfile::tempdir().unwrap();
        let error = super::add_to_etc(folder.path()).unwrap_err();
        assert!(error.to_string().contains("only a confined run"), "{error}");
    }
}
