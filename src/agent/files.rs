//! Writes an agent's starting files around what the case and earlier starts left there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::Value;

use crate::contract::source::split_mark;
use crate::dialect::is_yaml;
use crate::dispatch::Node;
use crate::sandbox::{SandboxError, failed_to};

/// Merges tables key by key, and adds to a list the items that it lacks.
pub(super) fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(mut over)) => {
            over.retain(|item| !base.contains(item));
            base.extend(over);
        }
        (base, over) => *base = over,
    }
}

/// Writes a text, or merges a table into the file. The file may be a link to a hook config.
pub(super) fn write(path: &Path, content: Value) -> Result<(), SandboxError> {
    let text = match content {
        Value::String(text) => Some(text),
        table => merged(path, table).map_err(failed_to("add the manifest's settings to", path))?,
    };
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(failed_to("make", folder))?;
    text.map_or(Ok(()), |text| fs::write(path, text).map_err(failed_to("write", path)))
}

/// The file's new text, unless it holds all of `table` already.
fn merged(path: &Path, table: Value) -> io::Result<Option<String>> {
    let is_toml = path.extension().is_some_and(|extension| extension == "toml");
    // Only UTF-8 is read. Writing any other file back would mend it for an agent that refuses it.
    let old: Value = match fs::read_to_string(path).map(|text| split_mark(&text).1.to_owned()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Value::Null,
        text if is_toml => toml::from_str(&text?).map_err(io::Error::other)?,
        text if is_yaml(path) => {
            Node::from_yaml(&text?).map_err(|(_, cause)| io::Error::other(cause))?.value()
        }
        text => jsonc_parser::parse_to_serde_value(&text?, &Default::default())
            .map_err(io::Error::other)?,
    };
    let mut new = old.clone();
    merge(&mut new, table);
    Ok(match new == old {
        true => None,
        false if is_toml => Some(toml::to_string(&new).map_err(io::Error::other)?),
        false => Some(format!("{new:#}\n")),
    })
}

/// Puts programs on the sandbox's PATH. One that the case or an earlier start put there stays.
pub(super) fn link(programs: &BTreeMap<String, PathBuf>, bin: &Path) -> Result<(), SandboxError> {
    for (name, program) in programs {
        match std::os::unix::fs::symlink(program, bin.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            linked => linked.map_err(failed_to("link", program))?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn settings_join_a_linked_hook_config_once_however_often_the_agent_starts() {
        let folder = tempfile::tempdir().unwrap();
        let (config, link) = (folder.path().join("hooks.json"), folder.path().join("link.json"));
        fs::write(&config, "// mine\n{\"hooks\": {\"Stop\": []}, \"deny\": [\"a\"]}").unwrap();
        std::os::unix::fs::symlink(&config, &link).unwrap();
        for _ in 0..2 {
            write(&link, json!({"deny": ["b"]})).unwrap();
        }
        let config: Value = serde_json::from_slice(&fs::read(&config).unwrap()).unwrap();
        assert_eq!(config, json!({"hooks": {"Stop": []}, "deny": ["a", "b"]}));
        assert!(link.is_symlink());
    }

    #[test]
    fn a_toml_file_keeps_what_the_agent_stored_and_quotes_any_key() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.toml");
        fs::write(&path, "[state]\nhash = 'x'\n").unwrap();
        write(&path, json!({"projects": {"/a \"b\"": {"trusted": true}}, "model": "m"})).unwrap();
        let config: Value = toml::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        assert_eq!(config["state"]["hash"], "x");
        assert_eq!(config["projects"]["/a \"b\""]["trusted"], true);
    }

    #[test]
    fn settings_join_the_hooks_in_a_yaml_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.yaml");
        fs::write(&path, "\u{feff}# mine\r\nhooks:\r\n  stop:\r\n    - command: a b\r\n").unwrap();
        write(&path, json!({"model": "m"})).unwrap();
        let config: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert_eq!(config, json!({"hooks": {"stop": [{"command": "a b"}]}, "model": "m"}));
    }

    #[test]
    fn a_file_that_does_not_parse_is_named_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("cut.json");
        fs::write(&path, "{\"hooks\":").unwrap();
        assert!(write(&path, json!({"a": 1})).unwrap_err().to_string().contains("cut.json"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "{\"hooks\":");
    }
}
