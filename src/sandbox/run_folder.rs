//! The one temp folder of a whole run, which holds its sandboxes.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{PREFIX, Sandbox, SandboxError, failed_to};

const LOCK: &str = "running";
/// Where Linux keeps files in memory.
pub(super) const MEMORY: &str = "/dev/shm";

/// Locked while its run lasts, so that a later run can tell one that SIGKILL left behind.
#[derive(Debug)]
pub(crate) struct RunFolder {
    sandbox: Sandbox,
    _lock: Option<File>,
}

impl RunFolder {
    pub fn create(keep: bool) -> Result<Self, SandboxError> {
        Self::below(&std::env::temp_dir(), keep)
    }

    /// For a run of the reference alone, which spends a tenth of its time on a disk's folders.
    #[cfg(feature = "cli")]
    pub fn in_memory(keep: bool) -> Result<Self, SandboxError> {
        match keep || std::env::var_os("TMPDIR").is_some() || !memory_will_do() {
            true => Self::create(keep),
            false => Self::below(Path::new(MEMORY), keep),
        }
    }

    fn below(temp: &Path, keep: bool) -> Result<Self, SandboxError> {
        clear_abandoned(temp);
        let sandbox = Sandbox::create(temp, keep)?;
        sandbox.check_room()?;
        let lock = || {
            // It gets its name only once it is locked.
            let draft = sandbox.root().join("starting");
            let file = File::create(&draft)?;
            file.lock()?;
            fs::rename(draft, sandbox.root().join(LOCK))?;
            Ok(file)
        };
        let lock = (!keep).then(lock).transpose().map_err(failed_to("lock", sandbox.root()))?;
        Ok(Self { sandbox, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.sandbox.root()
    }
}

/// In a container it is often small, and starts no program.
#[cfg(all(feature = "cli", target_os = "linux"))]
fn memory_will_do() -> bool {
    use nix::sys::statvfs::{FsFlags, statvfs};
    let Ok(memory) = statvfs(MEMORY) else { return false };
    let free = u128::from(memory.blocks_available()) * u128::from(memory.fragment_size());
    free >= 1 << 30
        && !memory.flags().contains(FsFlags::ST_NOEXEC)
        && nix::unistd::access(MEMORY, nix::unistd::AccessFlags::W_OK).is_ok()
}

#[cfg(all(feature = "cli", not(target_os = "linux")))]
fn memory_will_do() -> bool {
    false
}

fn clear_abandoned(temp: &Path) {
    for entry in fs::read_dir(temp).into_iter().flatten().flatten() {
        let ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|folder| {
                folder.is_dir() && folder.uid() == nix::unistd::geteuid().as_raw()
            });
        if ours
            && let Ok(lock) = File::open(entry.path().join(LOCK))
            && lock.try_lock().is_ok()
            && let Ok(root) = entry.path().canonicalize()
        {
            // What an earlier run has left is older than this one, so no process is spared.
            drop(Sandbox { root, keep: false, older_processes: super::os::Census::default() });
        }
    }
}
