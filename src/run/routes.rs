//! Hooks that are no process of the engine's: an HTTP hook's server, and the model that a prompt
//! hook asks. The harness plays that other end by running the hook's fixture script, so these
//! hooks write the same journal as any other.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::timeline::Timeline;
use crate::model::{Message, ModelError, Part, question};
use crate::sandbox;
use crate::sandbox::process::{self, Limits, Output};

/// Fixture scripts end by themselves long before this.
const LIMIT: Duration = Duration::from_secs(300);

/// The file with the shell line that answers for a route.
pub(super) fn file(journal: &Path, name: &str) -> PathBuf {
    journal.join("routes").join(name)
}

/// The model's reply, if this request is the question of a prompt hook.
pub(super) async fn answer_question(
    request: &[Message],
    timeline: &Timeline,
) -> Option<Result<Vec<Part>, ModelError>> {
    let (name, text) = question::asked_in(request)?;
    let ran = run(timeline.journal_folder()?, &name, text.as_bytes(), None).await?;
    Some(match ran {
        Ok(output) if output.status.is_some_and(|status| status.success()) => {
            Ok(vec![Part::Text(String::from_utf8_lossy(output.stdout.trim_ascii()).into())])
        }
        _ => Err(ModelError),
    })
}

/// Runs a route's script on this input. Gives nothing where the case has staged no such route.
pub(super) async fn run(
    journal: &Path,
    name: &str,
    input: &[u8],
    header: Option<String>,
) -> Option<io::Result<Output>> {
    // The name comes from a request, so it must not be able to lead out of the folder.
    let script = file(journal, name);
    if !name.chars().all(|c| c.is_ascii_alphanumeric()) || !script.is_file() {
        return None;
    }
    let mut env = BTreeMap::from([("PATH".to_owned(), "/usr/bin:/bin".to_owned())]);
    env.extend(header.map(|value| ("HTTP_X_PROOF".to_owned(), value)));
    let mut command = sandbox::command("/bin/sh", journal, &env);
    Some(process::run(command.arg(script), input, Limits::within(LIMIT)).await)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_staged_route_is_run() {
        let journal = tempfile::tempdir().unwrap();
        std::fs::create_dir(journal.path().join("routes")).unwrap();
        for script in [file(journal.path(), "guard"), journal.path().join("other")] {
            std::fs::write(script, "cat").unwrap();
        }
        let output = run(journal.path(), "guard", b"payload", None).await.unwrap().unwrap();
        assert_eq!(output.stdout, b"payload");
        for name in ["../other", "", "absent"] {
            assert!(run(journal.path(), name, b"", None).await.is_none(), "{name}");
        }
    }
}
