//! Writes a hook config with the flaw or the odd shape that a case asks for.

use serde_json::{Map, Value, json};

use crate::contract::template::{self, Values};
use crate::contract::{Damage, Scope};
use crate::dialect::{Config, Dialect, HookEntry, Layout, Syntax};

/// A key that no vendor knows.
const UNKNOWN_KEY: &str = "x-owner";

/// The text of the project's config. Damage that is a switch leaves it as it is.
pub(super) fn damaged(dialect: &Dialect, mut entries: Vec<HookEntry>, damage: Damage) -> String {
    match damage {
        Damage::Truncated => truncated(&dialect.render(&entries)),
        Damage::BomAndCrlf => format!("\u{feff}{}", dialect.render(&entries).replace('\n', "\r\n")),
        Damage::Comment => dialect.render(&entries).replacen('\n', "\n  // Our guards.\n", 1),
        Damage::UnknownEvent => {
            let (event, command) = ("NoSuchEvent".into(), "true".into());
            entries.insert(0, HookEntry { event, command, ..HookEntry::default() });
            dialect.render(&entries)
        }
        Damage::IdleCopies => {
            let idle = |entry: &HookEntry| HookEntry {
                matcher: Some("NoSuchTool".into()),
                ..entry.clone()
            };
            let copies: Vec<_> = entries.iter().map(idle).collect();
            dialect.render(&[copies.clone(), entries, copies].concat())
        }
        Damage::ListAsMatcher => {
            let (matcher, command) = (Some("NoSuchTool".into()), "true".to_owned());
            let odd = entries.first().cloned().map(|entry| HookEntry { matcher, command, ..entry });
            entries.splice(..0, odd);
            dialect.render(&entries).replacen("\"NoSuchTool\"", "[\"NoSuchTool\"]", 1)
        }
        _ if damage.is_switch() => dialect.render(&entries),
        _ => {
            let config = &dialect.spec.config;
            let mut file = dialect.render_json(&entries, Scope::Project);
            for list in event_lists(&mut file, config) {
                reshape_list(list, damage, config);
            }
            Syntax::Json.write(&reshape_top(file, damage, dialect))
        }
    }
}

pub(super) fn truncated(text: &str) -> String {
    text[..text.floor_char_boundary(text.len() / 2)].to_owned()
}

fn events<'a>(file: &'a mut Value, config: &Config) -> Option<&'a mut Map<String, Value>> {
    match &config.root {
        Some(root) => file[root].as_object_mut(),
        None => file.as_object_mut(),
    }
}

fn event_lists<'a>(file: &'a mut Value, config: &Config) -> Vec<&'a mut Vec<Value>> {
    let lists = events(file, config).into_iter().flat_map(Map::values_mut);
    lists.filter_map(Value::as_array_mut).collect()
}

/// What is added goes first, where an engine that gives up on it has not yet seen the hooks.
fn reshape_top(mut file: Value, damage: Damage, dialect: &Dialect) -> Value {
    let config = &dialect.spec.config;
    let mut top = match damage {
        Damage::UnknownKey => json!({UNKNOWN_KEY: {"team": "platform"}}),
        Damage::OtherSettings => config.other_settings.clone().unwrap_or_default().into(),
        _ => json!({}),
    };
    if let Some(events) = events(&mut file, config).filter(|_| damage == Damage::EmptyLists) {
        let unused = dialect.spec.events.keys().find(|name| !events.contains_key(*name));
        if let Some(name) = unused {
            events.shift_insert(0, name.clone(), json!([]));
        }
    }
    template::merge(&mut top, file);
    top
}

/// Changes what is listed under one event.
fn reshape_list(list: &mut Vec<Value>, damage: Damage, config: &Config) {
    let grouped = config.layout == Layout::Grouped;
    match damage {
        Damage::UnknownEntryKey if grouped => {
            list.iter_mut().for_each(|group| group["hooks"][0][UNKNOWN_KEY] = "platform".into());
        }
        Damage::UnknownEntryKey | Damage::UnknownGroupKey => {
            list.iter_mut().for_each(|listed| listed[UNKNOWN_KEY] = "platform".into());
        }
        Damage::UnknownType => put_first(list, json!({"type": "no-such-type"}), grouped),
        Damage::IncompleteEntry => {
            let bare = template::fill(&config.entry.clone().into(), &Values::new());
            put_first(list, bare.unwrap_or_default(), grouped);
        }
        Damage::EmptyLists if grouped => list.insert(0, json!({"hooks": []})),
        Damage::OneGroup => {
            let entries: Value = list.iter().map(|group| group["hooks"][0].clone()).collect();
            list.truncate(1);
            list[0]["hooks"] = entries;
        }
        _ => {}
    }
}

fn put_first(list: &mut Vec<Value>, entry: Value, grouped: bool) {
    list.insert(0, if grouped { json!({"hooks": [entry]}) } else { entry });
}
