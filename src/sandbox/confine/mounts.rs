//! Puts together the file system that a confined process sees.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::unistd::{chdir, getegid, geteuid, pivot_root};
use nix::{NixPath, libc};

use super::Confinement;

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

enum Access {
    Read,
    Write,
    Shadow(PathBuf),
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
    mount_new("tmpfs", &confinement.scratch, "")?;
    let root =
        Root { path: confinement.scratch.join("root"), layers: confinement.scratch.join("layers") };
    mount_new("tmpfs", &root.path, "mode=755")?;
    root.add_basics(as_root)?;

    let readable =
        SYSTEM.iter().map(Path::new).chain(confinement.readable.iter().map(PathBuf::as_path));
    let mut wanted: Vec<(&Path, Access)> =
        readable.filter(|path| path.exists()).map(|path| (path, Access::Read)).collect();
    wanted.extend(confinement.writable.iter().map(|path| (path.as_path(), Access::Write)));
    wanted.extend(
        confinement.shadowed.iter().map(|(real, at)| (at.as_path(), Access::Shadow(real.clone()))),
    );
    let mut mounts: Vec<_> = wanted
        .into_iter()
        .map(|(path, access)| (path.canonicalize().unwrap_or(path.into()), path, access))
        .collect();
    // A folder comes before what lies in it, which it would otherwise cover.
    mounts.sort_by(|a, b| a.0.cmp(&b.0));
    let mut visible: Vec<&Path> = Vec::new();
    for (real, _, access) in &mounts {
        match access {
            Access::Read
                if real.parent().is_none() || visible.iter().any(|tree| real.starts_with(tree)) =>
            {
                continue;
            }
            Access::Read => {
                root.bind(real, MsFlags::MS_REC).and_then(|at| make_read_only(&at, true))?
            }
            Access::Write => drop(root.bind(real, MsFlags::empty())?),
            Access::Shadow(lower) => root.shadow(lower, real)?,
        }
        visible.push(real);
    }
    for (real, given, _) in mounts.iter().filter(|(real, given, _)| real != given) {
        // It fails where a tree that is already visible holds the link.
        let link = root.at(given);
        let _ =
            fs::create_dir_all(link.parent().unwrap_or(&link)).and_then(|()| symlink(real, link));
    }

    chdir(&root.path)?;
    pivot_root(".", ".").map_err(context("change the root"))?;
    umount2(".", MntFlags::MNT_DETACH).map_err(context("drop the old root"))?;
    chdir("/")?;
    make_read_only(Path::new("/"), false)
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
        mount_new("tmpfs", &self.at(super::PRIVATE_TEMP), "")?;
        mount_new("tmpfs", &self.at("/dev/shm"), "")?;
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
            make_read_only(&self.bind(device, MsFlags::empty())?, false)?;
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

    fn bind(&self, real: &Path, flags: MsFlags) -> io::Result<PathBuf> {
        let at = self.at(real);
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

    fn shadow(&self, lower: &Path, at: &Path) -> io::Result<()> {
        fs::create_dir_all(&self.layers)?;
        let layer = tempfile::tempdir_in(&self.layers)?.keep();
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
            &self.at(at),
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
