//! The variables that an agent's own settings give to its hooks.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::contract::template;
use crate::dispatch::Loaded;

/// The tables at this JSON pointer. A later file outranks an earlier one.
pub(super) fn variables(loaded: &Loaded, pointer: &str) -> BTreeMap<String, String> {
    let key = format!("\"{}\"", pointer.trim_start_matches('/'));
    let mut variables = BTreeMap::new();
    for file in loaded.read.iter().filter(|file| !file.is_dropped() && file.text.contains(&key)) {
        let text = &file.text;
        // The loader has read the same text, so only a file of another syntax fails here.
        let Ok(settings) = jsonc_parser::parse_to_serde_value::<Value>(text, &Default::default())
        else {
            continue;
        };
        let table = settings.pointer(pointer).and_then(Value::as_object).into_iter().flatten();
        variables.extend(table.map(|(name, value)| (name.clone(), template::as_text(value))));
    }
    variables
}
