//! This machine's system and processor, as npm spells them.

use std::env::consts::{ARCH, OS};

fn os() -> &'static str {
    match OS {
        "macos" => "darwin",
        other => other,
    }
}

fn arch() -> &'static str {
    match ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    }
}

/// Fills `{os}` and `{arch}`.
pub(super) fn fill(text: &str) -> String {
    text.replace("{os}", os()).replace("{arch}", arch())
}

/// Whether a package's name says that it is for this machine, as `x-linuxmusl-x64` does.
pub(super) fn is_named_in(package: &str) -> bool {
    package.contains(os()) && package.contains(&format!("-{}", arch()))
}
