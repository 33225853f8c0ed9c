//! A project's own tests of its own hooks.
//!
//! A [`Tester`] turns each test into trials: the test itself, and the controls that its verdict
//! needs. Workers play them in a throw-away view of the project, and `verdict` judges them.

mod copy;
mod diagnosis;
mod file;
mod places;
mod pool;
mod prompter;
mod reach;
mod recorder;
mod stage;
mod starter;
mod stress;
mod test;
mod tester;
mod trial;
mod verdict;
mod witness;
pub(crate) mod worker;

use std::path::Path;

use crate::dispatch::Site;
use crate::reference::Reference;

pub(crate) use file::{FILE_NAME, TestFile};
pub(crate) use pool::{Ground, Isolation};
pub(crate) use starter::starter;
pub(crate) use stress::Stress;
pub(crate) use test::{Action, Expect, Test};
pub(crate) use tester::{Subject, Tester};

/// An engine that would find hooks in a project.
pub(crate) struct Reader {
    pub name: &'static str,
    /// The project has a file of this engine's own, and not only one of another vendor's.
    pub configured: bool,
    pub loaded: crate::dispatch::Loaded,
}

/// The engines that the project configures, or that would load its config.
pub(crate) fn readers(project: &Path, plugins: &[String]) -> Vec<Reader> {
    let reader = |name| {
        let emulation = Reference::emulating(name).ok()?;
        let loaded = emulation.survey(&site(project, plugins));
        let own = Path::new(&emulation.description.dialect.spec.config.project);
        let folder = project.join(own.parent()?);
        // A file that speaks of hooks and yields none is the very thing to report.
        let meant = |file: &&std::path::PathBuf| {
            let text = crate::contract::source::read_bounded(file, 1 << 24).unwrap_or_default();
            String::from_utf8_lossy(&text).to_lowercase().contains("hooks")
        };
        let mut own_files = loaded.files.iter().filter(|file| file.starts_with(&folder));
        let configured = own_files.any(|file| meant(&file));
        let unread = loaded
            .read
            .iter()
            .any(|file| !file.misplaced.is_empty() && file.source.file.starts_with(&folder));
        let configured = configured || unread;
        (configured || !loaded.hooks.is_empty() || loaded.check_limits().is_err())
            .then_some(Reader { name, configured, loaded })
    };
    Reference::emulations().filter_map(reader).collect()
}

fn site(project: &Path, plugins: &[String]) -> Site {
    let plugins = plugins.iter().map(|root| project.join(root)).collect();
    Site { plugins, ..Site::project(project) }
}
