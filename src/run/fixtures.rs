//! The fixture projects, which are embedded in the binary.

use std::path::Path;

use include_dir::{Dir, include_dir};

use crate::dialect::Dialect;

static PROJECTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/fixtures/projects");

/// Each file of a project, by its path from the root.
pub(super) fn project_files(name: &str) -> Vec<(&'static Path, &'static [u8])> {
    let (mut files, mut folders) = (Vec::new(), Vec::from_iter(PROJECTS.get_dir(name)));
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        files.extend(
            folder
                .files()
                .filter_map(|file| Some((file.path().strip_prefix(name).ok()?, file.contents()))),
        );
    }
    files
}

/// The vendor's config file that a fixture project brings with it.
pub(super) fn vendor_file(project: &str) -> Option<String> {
    let mut files = Dialect::names()
        .filter_map(|name| Some(Dialect::builtin(name).ok()?.spec.config.project.clone()));
    files.find(|file| PROJECTS.contains(Path::new(project).join(file)))
}
