//! Reads the Python virtual environment that holds an agent's package.

use std::fs;
use std::path::{Path, PathBuf};

/// A virtual environment, whether hookproof has made it or a tool such as pipx.
pub(super) struct Venv(PathBuf);

impl Venv {
    /// The environment that has this program in its `bin`.
    pub fn holding(program: &Path) -> Option<Self> {
        let root = program.canonicalize().ok()?.parent()?.parent()?.to_owned();
        root.join("pyvenv.cfg").is_file().then_some(Self(root))
    }

    /// The link to the Python that it was made with.
    pub fn python(&self) -> PathBuf {
        self.0.join("bin/python")
    }

    /// The version of an installed package, from the name of its `.dist-info` folder.
    pub fn version_of(&self, package: &str) -> Option<String> {
        let libraries = entries(&self.0.join("lib"));
        let mut folders = libraries.flat_map(|library| entries(&library.join("site-packages")));
        folders.find_map(|folder| {
            let stem = folder.file_name()?.to_str()?.strip_suffix(".dist-info")?;
            let (name, version) = stem.rsplit_once('-')?;
            (normalised(name) == normalised(package)).then(|| version.to_owned())
        })
    }

    /// The environment, each link on the way to its Python, and that Python's libraries.
    pub fn mounts(&self) -> Vec<PathBuf> {
        let links = std::iter::successors(Some(self.python()), |link| {
            Some(link.parent()?.join(fs::read_link(link).ok()?))
        });
        let mut mounts = vec![self.0.clone()];
        // A loop of links has no end, and the system follows no more than this.
        for python in links.take(40).filter(|python| !python.starts_with(&self.0)) {
            let library = python.ancestors().nth(2).map(|prefix| prefix.join("lib"));
            mounts.extend(library.filter(|library| holds_standard_library(library)));
            mounts.push(python);
        }
        mounts
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A link in `~/.local/bin` must not bring `~/.local/lib` with it.
fn holds_standard_library(library: &Path) -> bool {
    entries(library).any(|folder| folder.join("os.py").is_file())
}

/// PyPI takes `-`, `_` and `.` for one another, and ignores letter case.
fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['-', '.'], "_")
}
