//! Turns a dialect's answer templates into shell, and recognises them in a hook's output.

use serde_json::Value;

use super::Form;
use crate::contract::template::{self, Values};

/// The body of a shell function that gives this answer. `$1` is `{text}`, or `{name}` where `$2`
/// is `{value}`.
pub(crate) fn shell_body(form: &Form, event: &str) -> String {
    if let Value::String(shell) = form {
        return shell.clone();
    }
    let mut arguments = String::new();
    let pattern = form.to_string().replace('\\', "\\\\").replace('%', "%%");
    let pattern = template::expand_with(&pattern, |name| {
        let argument = match name {
            "event" => return Some(event.to_owned()),
            "text" | "name" => " \"$text\"",
            "value" => " \"$2\"",
            _ => return None,
        };
        arguments.push_str(argument);
        Some("%s".to_owned())
    });
    format!("json_text \"${{1-}}\"; print_answer '{}'{arguments}", pattern.replace('\'', "'\\''"))
}

/// The placeholders' values if `output` has the form's constants. Text may be left out.
pub(crate) fn recognise(form: &Form, event: &str, output: &Value) -> Option<Values> {
    let mut found = Values::new();
    let constant = unify(form, event, output, &mut found)?;
    (constant || !found.is_empty()).then_some(found)
}

/// `None` on a mismatch; otherwise whether a constant of the form was matched.
fn unify(form: &Value, event: &str, output: &Value, found: &mut Values) -> Option<bool> {
    match form {
        Value::String(text) => match template::whole(text) {
            Some("event") => (output == event).then_some(false),
            Some(name) => {
                if output.is_string() {
                    found.entry(name.to_owned()).or_insert_with(|| output.clone());
                }
                Some(false)
            }
            None => match text.split_once("{text}") {
                Some((before, after)) => {
                    let inner = output.as_str()?.strip_prefix(before)?.strip_suffix(after)?;
                    found.insert("text".to_owned(), inner.into());
                    Some(true)
                }
                None => (form == output).then_some(true),
            },
        },
        Value::Object(map) => map.iter().try_fold(false, |constant, (key, item)| {
            if template::whole(key).is_some() {
                found.extend(
                    output.as_object().map(|table| ("table".to_owned(), table.clone().into())),
                );
                return Some(constant);
            }
            Some(unify(item, event, &output[key], found)? || constant)
        }),
        _ => (form == output).then_some(true),
    }
}
