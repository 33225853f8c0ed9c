//! The shell that runs the suite's hook scripts.

use std::io;
use std::path::Path;

/// A shell to run the hook scripts with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
#[expect(missing_docs, reason = "they are names, and docs would turn up in `--help`")]
pub enum HookShell {
    Dash,
    Bash,
    Busybox,
}

impl HookShell {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Dash => "dash",
            Self::Bash => "bash",
            Self::Busybox => "busybox",
        }
    }

    /// What follows `#!`. Only the system's folders are visible to a confined agent.
    pub(crate) fn interpreter(self) -> io::Result<String> {
        let name = self.name();
        let mut paths =
            ["/bin", "/usr/bin", "/usr/local/bin"].into_iter().map(|dir| format!("{dir}/{name}"));
        let Some(path) = paths.find(|path| Path::new(path).is_file()) else {
            let cause = format!("`{name}` is not in /bin, /usr/bin or /usr/local/bin");
            return Err(io::Error::new(io::ErrorKind::NotFound, cause));
        };
        Ok(if self == Self::Busybox { path + " sh" } else { path })
    }
}
