//! Remembers which projects the user has trusted.

use std::{fs, io};

use sha2::{Digest, Sha256};

use super::{Context, protect};
use crate::contract::{Feature, Place};
use crate::dispatch::Registered;
use crate::dispatch::TrustCovers;
use crate::engine::Trust;

/// Whether the project's hooks may run, after storing trust if the user grants it.
pub(super) fn check(hooks: &[Registered], context: &Context) -> io::Result<bool> {
    if !context.has(Feature::Trust) {
        return Ok(true);
    }
    let covers = context.rules.trust_covers;
    let mut hasher = Sha256::new_with_prefix(context.launch.project.as_os_str().as_encoded_bytes());
    for hook in hooks.iter().filter(|hook| hook.place == Place::Project) {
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
