//! The folders in HOME where version managers and installers keep programs.

use std::path::{Path, PathBuf};

/// Each place, with the variable that moves it. None is where its tool keeps a login.
const PLACES: [(&str, Option<&str>); 12] = [
    (".asdf", Some("ASDF_DATA_DIR")),
    (".tool-versions", None),
    (".config/mise", Some("MISE_CONFIG_DIR")),
    (".local/share/mise", Some("MISE_DATA_DIR")),
    (".local/state/mise", Some("MISE_STATE_DIR")),
    (".volta", Some("VOLTA_HOME")),
    (".rustup", Some("RUSTUP_HOME")),
    (".local/share/uv/python", Some("UV_PYTHON_INSTALL_DIR")),
    (".local/share/uv/tools", Some("UV_TOOL_DIR")),
    // `uv run` and `uvx` keep a script's packages here.
    (".cache/uv", Some("UV_CACHE_DIR")),
    (".local/share/pipx/shared", None),
    // What `pip install --user` installs.
    (".local/lib", None),
];

/// Those that exist: where a tool looks for each in a fresh HOME, and where it really is.
pub(super) fn in_home(home: &Path) -> Vec<(PathBuf, PathBuf)> {
    let mut found = Vec::new();
    for (place, variable) in PLACES {
        let moved = variable.and_then(std::env::var_os).map(PathBuf::from);
        let real = moved.filter(|path| path.is_absolute()).unwrap_or(home.join(place));
        if real.is_dir() || real.is_file() {
            found.push((place.into(), real));
        }
    }
    found
}
