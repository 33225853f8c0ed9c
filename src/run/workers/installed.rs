//! Puts a project's plugins and its stand-in for HOME where an engine looks for them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::protocol::ProjectView;
use crate::contract::{Case, Entry, Evidence};
use crate::dialect::Dialect;
use crate::sandbox::paths::{folder_of, normalised};
use crate::sandbox::{SandboxError, copy, failed_to};

/// What one test's HOME has got from the project.
#[derive(Default)]
pub(super) struct Installed {
    /// The plugins' roots, as the engine knows them.
    pub plugins: Vec<PathBuf>,
    /// Folders in the sandbox, each with what the user calls it. Inner ones come first.
    origins: Vec<(PathBuf, PathBuf)>,
}

impl Installed {
    pub fn stage(
        view: &ProjectView,
        case: &Case,
        dialect: &Dialect,
        home: &Path,
    ) -> Result<Self, SandboxError> {
        let mut installed = Self::default();
        if let Some(folder) = &view.home {
            copy::plain(&view.root.join(folder), home)?;
        }
        for (name, target) in &view.home_links {
            // The link to a folder above it may lead there already.
            if !home.join(name).canonicalize().is_ok_and(|real| real == *target) {
                link(target, &home.join(name))?;
            }
        }
        for (name, target) in view.tool_links.iter().filter(|(name, _)| !home.join(name).exists()) {
            link(target, &home.join(name))?;
        }
        let has_hooks = !case.user_project.as_ref().is_some_and(|project| project.without_hooks);
        for plugin in view.plugins.iter().filter(|_| has_hooks) {
            let root = normalised(&view.root.join(plugin));
            let name = installed.free_name(&root, dialect, home);
            let place = dialect.spec.config.plugin_place(&name).map(|place| home.join(place));
            if let Some(place) = &place {
                match dialect.spec.config.in_plugin.as_ref().is_some_and(|rule| rule.copied) {
                    true => copy_files(&root, place)?,
                    false => link_contents(&root, place)?,
                }
                let origin = root.strip_prefix(&view.root).unwrap_or(&root);
                installed.origins.push((place.clone(), origin.to_owned()));
            }
            installed.plugins.push(place.unwrap_or(root));
        }
        installed.origins.push((home.to_owned(), view.home.clone().unwrap_or("~".into())));
        Ok(installed)
    }

    /// The folder's name in letters that every agent takes, with a number if another plugin has it.
    fn free_name(&self, root: &Path, dialect: &Dialect, home: &Path) -> String {
        let name = root.file_name().unwrap_or(root.as_os_str()).to_string_lossy();
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        match dialect.spec.config.plugin_place(&name) {
            Some(place) if home.join(&place).exists() => format!("{name}-{}", self.plugins.len()),
            _ => name,
        }
    }

    /// Gives each config the name that it has in the project.
    pub fn name_origins(&self, evidence: &mut Evidence) {
        let runs = evidence.timeline.iter_mut().filter_map(|moment| match &mut moment.entry {
            Entry::Hook(run) => Some(&mut **run),
            _ => None,
        });
        let config = &mut evidence.config;
        let hooks = runs.flat_map(|run| &mut run.listed).chain(&mut config.hooks);
        let skipped = config.skipped.iter_mut().map(|skipped| &mut skipped.why);
        for text in hooks.map(|hook| &mut hook.file).chain(&mut config.problems).chain(skipped) {
            for (staged, origin) in &self.origins {
                let origin = origin.join("");
                *text = text.replace(&format!("{}/", staged.display()), &origin.to_string_lossy());
            }
        }
    }
}

/// A plugin's files may be many, and an agent may add some of its own beside them.
fn link_contents(root: &Path, place: &Path) -> Result<(), SandboxError> {
    for entry in fs::read_dir(root).map_err(failed_to("read", root))? {
        let entry = entry.map_err(failed_to("read", root))?;
        link(&entry.path(), &place.join(entry.file_name()))?;
    }
    Ok(())
}

/// Copies a plugin without its repository and its links.
fn copy_files(root: &Path, place: &Path) -> Result<(), SandboxError> {
    let walk = WalkDir::new(root).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    for entry in walk.flatten().filter(|entry| entry.file_type().is_file()) {
        let to = place.join(entry.path().strip_prefix(root).unwrap_or(entry.path()));
        let copied = fs::create_dir_all(folder_of(&to)).and_then(|()| fs::copy(entry.path(), &to));
        copied.map_err(failed_to("copy", entry.path()))?;
    }
    Ok(())
}

fn link(target: &Path, link: &Path) -> Result<(), SandboxError> {
    let made: io::Result<()> =
        fs::create_dir_all(folder_of(link)).and_then(|()| std::os::unix::fs::symlink(target, link));
    made.map_err(failed_to("link", link))
}
