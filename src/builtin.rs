//! The built-in agents. Each is a folder under `agents/`, embedded in the binary.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use include_dir::{Dir, File, include_dir};

use crate::contract::source::Source;

static AGENTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/agents");

pub(crate) static MANIFESTS: LazyLock<Files> = LazyLock::new(|| Files::find("manifest", ".toml"));
pub(crate) static DIALECTS: LazyLock<Files> = LazyLock::new(|| Files::find("dialect", ".toml"));
pub(crate) static RULES: LazyLock<Files> = LazyLock::new(|| Files::find("rules", ".toml"));
pub(crate) static PLUGINS: LazyLock<Files> = LazyLock::new(|| Files::find("plugin", ".js"));
#[cfg(feature = "cli")]
pub(crate) static HOSTS: LazyLock<Files> = LazyLock::new(|| Files::find("host", ".js"));

/// The files of one kind, by name. `copilot/dialect.toml` has the name `copilot`, and a further
/// file such as `copilot/dialect-pascal.toml` has the name `copilot-pascal`.
pub(crate) struct Files(BTreeMap<String, &'static File<'static>>);

impl Files {
    fn find(stem: &str, extension: &str) -> Self {
        let files = AGENTS.dirs().flat_map(Dir::files);
        Self(files.filter_map(|file| Some((name_of(file, stem, extension)?, file))).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn text(&self, name: &str) -> Option<&'static str> {
        self.0.get(name)?.contents_utf8()
    }

    /// The text with its path in the repository, for errors.
    pub fn source(&self, name: &str) -> Option<Source> {
        let path = self.0.get(name)?.path().display();
        Some(Source::new(format!("agents/{path}"), self.text(name)?))
    }
}

/// The name of a file, if it is of the kind that has this stem and extension.
fn name_of(file: &File, stem: &str, extension: &str) -> Option<String> {
    let (agent, file) = file.path().to_str()?.split_once('/')?;
    let variant = file.strip_prefix(stem)?.strip_suffix(extension)?;
    Some(format!("{agent}{variant}"))
}
