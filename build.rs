//! Rebuilds when an embedded file is added or changed.

fn main() {
    for folder in ["dialects", "emulations", "engines", "fixtures", "suites"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
