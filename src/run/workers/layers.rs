//! Decides what lies under a confined worker's throw-away view of a user's project.

use std::path::{Path, PathBuf};

use super::protocol::ProjectView;
use crate::contract::{Ending, Evidence};
use crate::sandbox::confine::Confinement;
use crate::sandbox::{SandboxError, copy};

/// How the system words its refusal to rename a folder of an overlay's lower layer.
const REFUSED_RENAME: &str = "cross-device link";

pub(super) struct Layers {
    pub view: ProjectView,
    /// The folders that stand in for [`ProjectView::trees`], in the same order.
    lower: Vec<PathBuf>,
}

impl Layers {
    /// Over the real folders.
    pub fn over(view: ProjectView) -> Self {
        Self { lower: view.trees().map(Path::to_owned).collect(), view }
    }

    /// Puts copies, which are made in `temp`, in the place of the real folders.
    pub fn use_copies(&mut self, temp: &Path) -> Result<(), SandboxError> {
        for (index, (lower, real)) in self.lower.iter_mut().zip(self.view.trees()).enumerate() {
            *lower = temp.join("copy").join(index.to_string());
            copy::plain(real, lower)?;
        }
        Ok(())
    }

    /// Shows the checkout at `place`. With `own_folder`, it is a copy there and no overlay.
    pub fn add_to(
        &self,
        confinement: &mut Confinement,
        place: &Path,
        own_folder: Option<&Path>,
    ) -> Result<(), SandboxError> {
        let view = &self.view;
        confinement.readable.extend(view.readable.iter().cloned());
        confinement.shadowed_or_readable.extend(view.layered.iter().cloned());
        // A config may name its scripts by the project's own path.
        confinement.readable.extend((place != view.checkout).then(|| view.checkout.clone()));
        let repository = self.lower[1..].iter().cloned().zip(view.repository.iter().cloned());
        confinement.shadowed.extend(repository);
        match own_folder.map(|folder| folder.join("copy")) {
            Some(copied) => {
                copy::plain(&view.checkout, &copied)?;
                confinement.replaced.push((copied, place.to_owned()));
            }
            None => confinement.shadowed.push((self.lower[0].clone(), place.to_owned())),
        }
        Ok(())
    }
}

/// Whether a hook or a `setup` may have tried to rename a folder, which an overlay refuses.
///
/// The words only choose where the case is played again. That play alone gives the verdict.
pub(super) fn needs_a_real_copy(evidence: &Evidence) -> bool {
    let outcomes = evidence.hook_runs().filter_map(|run| run.outcome.as_ref());
    let mut printed = outcomes.flat_map(|outcome| [&outcome.stdout, &outcome.stderr]);
    printed.any(|text| text.contains(REFUSED_RENAME))
        || matches!(&evidence.ending, Ending::Aborted(why) if why.contains(REFUSED_RENAME))
}
