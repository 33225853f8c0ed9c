//! Puts together the file system that a confined process sees.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::unistd::{chdir, getegid, geteuid, pivot_root};
use nix::{NixPath, libc};

use super::Confinement;
use crate::sandbox::paths::{folder_of, is_special};

/// Not all of `/etc`, where a machine's own agent settings live.
const SYSTEM: [&str; 18] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ca-certificates",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/os-release",
    "/etc/pki",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl",
    "/etc/terminfo",
    "/sys/devices/system/cpu",
];

const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

const NONE: Option<&str> = None;

/// The cap on each folder that is kept in memory, so that a runaway hook cannot take all of it.
const SIZE: &str = "size=2g";

/// Of two for one path, the earlier is taken.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Access<'a> {
    Write,
    Replace(&'a Path),
    Shadow(&'a Path),
    ShadowOrRead,
    Read,
}

/// For `map_err`: says what could not be done.
pub(super) fn context<E: Into<io::Error>>(
    action: impl std::fmt::Display,
) -> impl FnOnce(E) -> io::Error {
    move |cause| io::Error::other(format!("could not {action}: {}", cause.into()))
}

pub(super) fn build_root(confinement: &Confinement, as_root: bool) -> io::Result<()> {
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)
        .map_err(context("make mounts private"))?;
    mount_new("tmpfs", &confinement.scratch, SIZE)?;
    let root =
        Root { path: confinement.scratch.join("root"), layers: confinement.scratch.join("layers") };
    mount_new("tmpfs", &root.path, "mode=755")?;
    root.add_basics(as_root)?;

    let mounts = mounts_of(confinement);
    let (mut visible, mut shadowed): (Vec<&Path>, Vec<&Path>) = (Vec::new(), Vec::new());
    for (real, access, _) in &mounts {
        let lies_in = |trees: &[&Path]| trees.iter().any(|tree| real.starts_with(tree));
        match access {
            Access::Read | Access::ShadowOrRead if real.parent().is_none() => continue,
            Access::Read if lies_in(&visible) && !needs_own_mount(real) => continue,
            Access::ShadowOrRead if lies_in(&shadowed) => continue,
            Access::Read => root.bind_read_only(real)?,
            Access::ShadowOrRead => match root.shadow_in_place(real) {
                Ok(()) => shadowed.push(real),
                // An overlay takes no folder with mounts in it, and not every file system.
                Err(_) => root.bind_read_only(real)?,
            },
            Access::Write => drop(root.bind(real, real, MsFlags::empty())?),
            Access::Replace(by) => {
                root.bind(by, real, MsFlags::empty())?;
                shadowed.push(real);
            }
            Access::Shadow(lower) => {
                root.shadow(lower, &root.at(real))?;
                shadowed.push(real);
            }
        }
        visible.push(real);
    }

    chdir(&root.path)?;
    pivot_root(".", ".").map_err(context("change the root"))?;
    umount2(".", MntFlags::MNT_DETACH).map_err(context("drop the old root"))?;
    chdir("/")?;
    let links = mounts.iter().filter(|(real, _, given)| real != given);
    for (given, real) in BTreeMap::from_iter(links.map(|(real, _, given)| (given, real))) {
        // It fails where a tree that is already visible holds the link.
        let _ = fs::create_dir_all(folder_of(given)).and_then(|()| symlink(real, given));
    }
    make_read_only(Path::new("/"), false)
}

/// A socket or a FIFO that is seen through an overlay leads nowhere.
fn needs_own_mount(real: &Path) -> bool {
    real.metadata().is_ok_and(|entry| is_special(entry.file_type()))
}

/// Each real path, how it is shown, and the path that it was given by. A folder comes before what
/// lies in it, which it would otherwise cover.
fn mounts_of(confinement: &Confinement) -> Vec<(PathBuf, Access<'_>, &Path)> {
    let Confinement { readable, writable, shadowed, shadowed_or_readable, replaced, .. } =
        confinement;
    let readable = SYSTEM.iter().map(Path::new).chain(readable.iter().map(PathBuf::as_path));
    let mut wanted: Vec<(&Path, Access)> = readable.map(|path| (path, Access::Read)).collect();
    wanted.extend(shadowed_or_readable.iter().map(|path| (path.as_path(), Access::ShadowOrRead)));
    wanted.retain(|(path, _)| path.exists());
    wanted.extend(writable.iter().map(|path| (path.as_path(), Access::Write)));
    wanted.extend(shadowed.iter().map(|(lower, at)| (at.as_path(), Access::Shadow(lower))));
    wanted.extend(replaced.iter().map(|(by, at)| (at.as_path(), Access::Replace(by))));
    let mut mounts: Vec<_> = wanted
        .into_iter()
        .map(|(path, access)| (path.canonicalize().unwrap_or(path.into()), access, path))
        .collect();
    mounts.sort();
    mounts
}

struct Root {
    path: PathBuf,
    layers: PathBuf,
}

impl Root {
    fn at(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.join(path.as_ref().strip_prefix("/").unwrap_or(path.as_ref()))
    }

    fn add_basics(&self, as_root: bool) -> io::Result<()> {
        mount_new("tmpfs", &self.at(super::PRIVATE_TEMP), SIZE)?;
        mount_new("tmpfs", &self.at("/dev/shm"), SIZE)?;
        mount_new("devpts", &self.at("/dev/pts"), "newinstance,ptmxmode=0666")?;
        mount_new("proc", &self.at("/proc"), "")?;
        // These look at the real user and not at capabilities.
        for knobs in
            ["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"].map(|path| self.at(path))
        {
            if as_root && knobs.exists() {
                mount(Some(&knobs), &knobs, NONE, MsFlags::MS_BIND, NONE)
                    .map_err(context("cover /proc"))?;
                make_read_only(&knobs, false)?;
            }
        }
        for device in DEVICES.map(Path::new).into_iter().filter(|device| device.exists()) {
            // The device still works; only its owner and mode cannot be changed.
            make_read_only(&self.bind(device, device, MsFlags::empty())?, false)?;
        }
        for (link, target) in [
            ("/dev/ptmx", "pts/ptmx"),
            ("/dev/fd", "/proc/self/fd"),
            ("/dev/stdin", "/proc/self/fd/0"),
            ("/dev/stdout", "/proc/self/fd/1"),
            ("/dev/stderr", "/proc/self/fd/2"),
        ] {
            symlink(target, self.at(link))?;
        }
        let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
        fs::create_dir(self.at("/etc"))?;
        fs::write(
            self.at("/etc/passwd"),
            format!("user:x:{}:{}::/tmp:{shell}\n", geteuid(), getegid()),
        )?;
        fs::write(self.at("/etc/group"), format!("user:x:{}:\n", getegid()))?;
        fs::write(self.at("/etc/hosts"), "127.0.0.1 localhost\n::1 localhost\n")
    }

    fn bind_read_only(&self, real: &Path) -> io::Result<()> {
        make_read_only(&self.bind(real, real, MsFlags::MS_REC)?, true)
    }

    fn bind(&self, real: &Path, place: &Path, flags: MsFlags) -> io::Result<PathBuf> {
        let at = self.at(place);
        if real.is_dir() {
            fs::create_dir_all(&at)?;
        } else if !at.exists() {
            fs::create_dir_all(at.parent().unwrap_or(&at))?;
            File::create(&at)?;
        }
        mount(Some(real), &at, NONE, MsFlags::MS_BIND | flags, NONE)
            .map_err(context(format!("mount {}", real.display())))?;
        Ok(at)
    }

    /// Only a folder can have an overlay, so a file is taken from one that is otherwise unseen.
    fn shadow_in_place(&self, real: &Path) -> io::Result<()> {
        let Some(name) = real.file_name().filter(|_| real.is_file()) else {
            return self.shadow(real, &self.at(real));
        };
        let unseen = self.new_layer()?;
        self.shadow(folder_of(real), &unseen)?;
        self.bind(&unseen.join(name), real, MsFlags::empty()).map(drop)
    }

    fn new_layer(&self) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.layers)?;
        Ok(tempfile::tempdir_in(&self.layers)?.keep())
    }

    fn shadow(&self, lower: &Path, at: &Path) -> io::Result<()> {
        let layer = self.new_layer()?;
        // Naming folders by descriptor spares escaping commas and colons.
        let mut folders = vec![File::open(lower)?];
        for name in ["upper", "work"] {
            fs::create_dir(layer.join(name))?;
            folders.push(File::open(layer.join(name))?);
        }
        let [lower, upper, work] =
            [0, 1, 2].map(|index| format!("/proc/self/fd/{}", folders[index].as_raw_fd()));
        mount_new(
            "overlay",
            at,
            &format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr"),
        )
    }
}

pub(super) fn cover(file: &Path, by: &Path) -> io::Result<()> {
    mount(Some(by), file, NONE, MsFlags::MS_BIND, NONE)
        .map_err(context(format!("mount over {}", file.display())))
}

pub(super) fn add_to_etc(folder: &Path) -> io::Result<()> {
    let root = Path::new("/");
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let at = Path::new("/etc").join(entry.file_name());
        // An earlier start in the same case has done it.
        if at.exists() {
            continue;
        }
        set_read_only(root, false, false)?;
        let made = fs::create_dir(&at).map_err(context(format!("make {}", at.display())));
        make_read_only(root, false).and(made)?;
        cover(&at, &entry.path())?;
        make_read_only(&at, false)?;
    }
    Ok(())
}

fn mount_new(kind: &str, at: &Path, options: &str) -> io::Result<()> {
    fs::create_dir_all(at)?;
    mount(Some(kind), at, Some(kind), MsFlags::MS_NOSUID, Some(options))
        .map_err(context(format!("mount {kind}")))
}

fn make_read_only(at: &Path, with_submounts: bool) -> io::Result<()> {
    set_read_only(at, true, with_submounts)
}

fn set_read_only(at: &Path, read_only: bool, with_submounts: bool) -> io::Result<()> {
    let attributes = libc::mount_attr {
        attr_set: if read_only { libc::MOUNT_ATTR_RDONLY } else { 0 },
        attr_clr: if read_only { 0 } else { libc::MOUNT_ATTR_RDONLY },
        propagation: 0,
        userns_fd: 0,
    };
    let flags = if with_submounts { libc::AT_RECURSIVE } else { 0 };
    // SAFETY: the path and the attributes outlive the call, and the size is that of the attributes.
    let result = at.with_nix_path(|path| unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &attributes,
            size_of_val(&attributes),
        )
    })?;
    let access = if read_only { "read-only" } else { "writable" };
    nix::Error::result(result).map(drop).map_err(context(format!("make {} {access}", at.display())))
}
