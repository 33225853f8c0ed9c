//! Rebuilds when an embedded file is added or changed.

fn main() {
    for folder in ["agents", "fixtures", "suites"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
