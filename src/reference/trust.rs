//! Remembers which projects the user has trusted.

use std::{fs, io};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::context::Context;
use super::protect;
use crate::contract::Feature;
use crate::dispatch::Registered;
use crate::engine::Trust;

/// Each covers more than the one before.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TrustCovers {
    #[default]
    Folder,
    Definitions,
    Scripts,
}

/// Whether the project's hooks may run, after storing trust if the user grants it.
pub(super) fn check(
    hooks: &[Registered],
    covers: TrustCovers,
    context: &Context,
) -> io::Result<bool> {
    if !context.has(Feature::Trust) {
        return Ok(true);
    }
    let mut hasher = Sha256::new_with_prefix(context.launch.project.as_os_str().as_encoded_bytes());
    for hook in hooks.iter().filter(|hook| hook.scope.is_in_project()) {
        if covers >= TrustCovers::Definitions {
            hasher.update(format!(
                "{:?}",
                (&hook.configured.event, &hook.configured.matcher, &hook.configured.command)
            ));
        }
        if covers >= TrustCovers::Scripts {
            for script in protect::scripts(hook, context, true) {
                hasher.update(fs::read(script)?);
            }
        }
    }
    let (fingerprint, store) = (hasher.finalize().to_vec(), context.state_file("trust"));
    if context.launch.trust == Trust::Grant {
        fs::write(&store, &fingerprint)?;
    }
    Ok(fs::read(store).is_ok_and(|stored| stored == fingerprint))
}
