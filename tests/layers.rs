//! Keeps the source to what ARCHITECTURE.md says of it.

use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The files at or below a path, each with its text up to its tests.
fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    if let Ok(entries) = fs::read_dir(path) {
        return entries.flat_map(|entry| sources(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
    Vec::from_iter((!path.ends_with("tests.rs")).then(|| (path.to_owned(), code)))
}

#[test]
fn imports_point_down_the_table_of_layers() {
    let table = include_str!("../ARCHITECTURE.md").split("| `src/` | Job |").nth(1).unwrap();
    let rows = table.lines().skip(2).take_while(|line| line.starts_with('|'));
    let names = |row: &'static str| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2);
    let layers: Vec<&str> = rows.flat_map(names).collect();
    let rank = |module: &str| {
        layers.iter().position(|layer| layer.split(['/', '.']).next() == Some(module))
    };
    let mut imports = 0;
    for (own, layer) in layers.iter().enumerate() {
        for (file, code) in sources(&Path::new(ROOT).join("src").join(layer)) {
            let code: String = code.lines().filter(|l| !l.trim_start().starts_with("//")).collect();
            for rest in code.split("crate::").skip(1) {
                let module = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                assert!(rank(module) >= Some(own), "{} imports `{module}`", file.display());
                imports += 1;
            }
        }
    }
    assert!(imports > 100);
}

#[test]
fn the_judge_the_runner_and_the_dispatcher_name_no_vendor() {
    let engines = fs::read_dir(Path::new(ROOT).join("agents")).unwrap();
    let vendors: Vec<String> = engines
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .map(|file| file.split(['-', '.']).next().unwrap().to_owned())
        .collect();
    let files = ["src/judge", "src/run", "src/dispatch"]
        .map(|folder| sources(&Path::new(ROOT).join(folder)));
    for (file, code) in files.concat() {
        let code = code.to_lowercase();
        let mut words = code.split(|c: char| !c.is_alphabetic());
        let named = words.find(|word| vendors.iter().any(|vendor| vendor == word));
        assert_eq!(named, None, "in {}", file.display());
    }
}
