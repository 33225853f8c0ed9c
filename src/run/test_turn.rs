//! Sets the scene of one turn of a user's test, once its files are in place.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use super::scene::{Scene, file_state};
use crate::contract::{EditCall, FileState, ScriptedCall, Turn, clip, quoted};
use crate::sandbox::process::{self, Limits};
use crate::sandbox::{self, SandboxError};

const SETUP_LIMIT: Duration = Duration::from_secs(120);
/// HOME is empty, and git makes no commit without these.
const GIT_IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "hookproof"),
    ("GIT_AUTHOR_EMAIL", "test@hookproof.invalid"),
    ("GIT_COMMITTER_NAME", "hookproof"),
    ("GIT_COMMITTER_EMAIL", "test@hookproof.invalid"),
];
/// What a file holds that is made only to be edited.
const FILLER: &str = "{}";

/// Why a turn cannot be played as it is written.
#[derive(Debug, thiserror::Error)]
pub(super) enum SceneError {
    #[error("`setup` could not start: {0}")]
    Spawn(#[from] io::Error),
    #[error("`setup` {0}")]
    Setup(String),
    #[error("{} cannot be edited: {}", quoted(.0), .1)]
    Edit(String, String),
    #[error(transparent)]
    File(#[from] SandboxError),
}

pub(super) async fn prepare(scene: &Scene, turn: &Turn) -> Result<(), SceneError> {
    if let Some(command) = &turn.scene.setup {
        run_setup(scene, command).await?;
    }
    match turn.calls.last() {
        Some(ScriptedCall::Edit(call)) => prepare_edit(scene, call),
        _ => Ok(()),
    }
}

async fn run_setup(scene: &Scene, line: &str) -> Result<(), SceneError> {
    let mut env = BTreeMap::from(GIT_IDENTITY.map(|(name, value)| (name.into(), value.into())));
    env.extend(scene.env.clone());
    let mut command = sandbox::command("/bin/sh", &scene.project, &env);
    let output =
        process::run(command.args(["-ec", line]), b"", Limits::within(SETUP_LIMIT)).await?;
    let stderr = clip(String::from_utf8_lossy(&output.stderr).trim(), 300);
    match output.status {
        Some(status) if status.success() => Ok(()),
        Some(status) => Err(SceneError::Setup(format!("failed ({status}): {stderr}"))),
        None => Err(SceneError::Setup(format!("did not end in {SETUP_LIMIT:?}"))),
    }
}

/// Agents refuse an edit that does not fit its file before any hook sees it.
fn prepare_edit(scene: &Scene, call: &EditCall) -> Result<(), SceneError> {
    let refusal = |cause: String| Err(SceneError::Edit(call.edit.clone(), cause));
    let text = match file_state(&scene.resolve(&call.edit)) {
        Some(FileState::Read { text, .. }) => text,
        Some(FileState::Unreadable(cause) | FileState::Hidden(cause)) => return refusal(cause),
        None => String::new(),
    };
    if text.trim().is_empty() {
        let line = if call.old.is_empty() { FILLER } else { call.old.trim_end_matches('\n') };
        return Ok(scene.write(&[(call.edit.clone(), format!("{line}\n"))].into())?);
    }
    match text.matches(&call.old).count() {
        _ if call.old.is_empty() => Ok(()),
        1 => Ok(()),
        0 => refusal(format!("it does not hold {}", quoted(&call.old))),
        _ => refusal(format!("it holds {} more than once", quoted(&call.old))),
    }
}

/// Fits an edit to its file's text. With no `old`, `new` goes after the last line that is unique.
/// A patch tool takes only whole lines.
pub(super) fn fit_edit(text: &str, old: &mut String, new: &mut String, whole_lines: bool) {
    if old.is_empty() {
        let is_unique = |line: &&str| !line.trim().is_empty() && text.matches(line).count() == 1;
        *old = text.lines().rfind(is_unique).unwrap_or(text.trim_end()).to_owned();
        *new = format!("{old}\n{new}");
    } else if let Some((before, after)) = text.split_once(old.as_str()).filter(|_| whole_lines) {
        let start = before.rsplit('\n').next().unwrap_or("");
        let end = after.lines().next().filter(|_| !old.ends_with('\n')).unwrap_or("");
        (*old, *new) = (format!("{start}{old}{end}"), format!("{start}{new}{end}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_fitted_to_its_file_and_its_tool() {
        let text = "let a = 1;\nlet b = 2;\n}\n}\n";
        for (old, new, whole_lines, fitted) in [
            ("1", "3", false, ("1", "3")),
            ("1", "3", true, ("let a = 1;", "let a = 3;")),
            ("1;\nlet", "1; var", true, ("let a = 1;\nlet b = 2;", "let a = 1; var b = 2;")),
            ("", "more", false, ("let b = 2;", "let b = 2;\nmore")),
        ] {
            let (mut old, mut new) = (old.to_owned(), new.to_owned());
            fit_edit(text, &mut old, &mut new, whole_lines);
            assert_eq!((old.as_str(), new.as_str()), fitted);
        }
    }
}
