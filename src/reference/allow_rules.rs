//! Tells whether the user's settings approve calls in advance.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::contract::template;
use crate::dialect::Dialect;

/// The reference has no grammar for such rules. It knows those that its dialect lists, and takes
/// them to cover every call.
pub(super) fn are_set(dialect: &Dialect, home: &Path) -> bool {
    let mut files = dialect.spec.config.allow_rules.iter();
    files.any(|(file, rules)| {
        fs::read_to_string(home.join(file)).is_ok_and(|text| holds(&text, rules))
    })
}

fn holds(text: &str, rules: &Value) -> bool {
    if let Some(rules) = rules.as_str() {
        return text.contains(rules);
    }
    let Ok(settings) = serde_json::from_str::<Value>(text) else { return false };
    let mut with_rules = settings.clone();
    template::merge(&mut with_rules, rules.clone());
    with_rules == settings
}
