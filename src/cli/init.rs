//! `hookproof init`.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, bail};

use super::Exit;
use super::test::project_root;
use crate::report::text;
use crate::sandbox::quote;
use crate::testfile::{FILE_NAME, readers, starter};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookproof init && hookproof test")]
pub(crate) struct Args {
    /// The project's root
    #[arg(default_value = ".")]
    dir: PathBuf,
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let project = project_root(&args.dir)?;
    let plugin = project.join("hooks/hooks.json").is_file();
    let readers = readers(&crate::dispatch::Site {
        plugins: Vec::from_iter(plugin.then(|| project.clone())),
        ..crate::dispatch::Site::project(&project)
    });
    let path = args.dir.join(FILE_NAME);
    let path = path.strip_prefix(".").unwrap_or(&path);
    let write = || {
        let mut draft = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))
            .tempfile_in(&project)?;
        draft.write_all(starter(&readers, plugin).as_bytes())?;
        draft.persist_noclobber(path).map_err(|error| error.error)
    };
    match write() {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} exists already, and is left as it is", path.display())
        }
        other => other.with_context(|| format!("cannot write {}", path.display()))?,
    };
    if readers.is_empty() {
        super::warn("found no hook config here, so the tests will have nothing to prove");
    }
    let mut report = String::new();
    for reader in &readers {
        let hooks = &reader.loaded.hooks;
        let files = hooks.iter().map(|hook| &hook.file).chain(&reader.loaded.broken);
        let mut files: Vec<_> = files
            .map(|file| format!(" {}", file.strip_prefix(&project).unwrap_or(file).display()))
            .collect();
        files.dedup();
        let from =
            if files.is_empty() { String::new() } else { format!(" from{}", files.join(",")) };
        let line = format!("{} loads {}{from}", reader.name, text::count(hooks.len(), "hook"));
        report += &format!("{}\n", text::line(&line));
    }
    let next = match args.dir.to_string_lossy().as_ref() {
        "." => String::new(),
        dir => format!(" {}", quote(dir)),
    };
    let last = format!("wrote {}; next, run `hookproof test{next}`", path.display());
    super::print(&format!("{report}{}\n", text::line(&last)))?;
    Ok(Exit::Success)
}
