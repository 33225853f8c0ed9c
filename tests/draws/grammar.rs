//! The material of the draws, from `grammar.toml`, and the choices that both kinds of draw make.

use std::sync::LazyLock;

use fastrand::Rng;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::agents::{Agent, Spelling};
use crate::input::{Intent, On};

/// How many changes a draw has at most.
pub const MOST_CHANGES: usize = 3;

pub static GRAMMAR: LazyLock<Grammar> =
    LazyLock::new(|| toml::from_str(include_str!("grammar.toml")).expect("the grammar is sound"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Grammar {
    pub forms: Vec<Form>,
    pub answer_fields: Vec<Key>,
    pub matchers: Vec<Json>,
    pub other_matchers: Vec<Json>,
    pub entry_keys: Vec<Key>,
    pub group_keys: Vec<Key>,
    pub settings: Vec<Key>,
    pub switches: Vec<Key>,
    pub neighbours: Vec<Json>,
}

/// A way to give an answer.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Form {
    pub on: Vec<On>,
    pub intent: Intent,
    /// The agents whose documents give it. The others get it now and then, as from a ported hook.
    pub of: String,
    /// The others never get it.
    #[serde(default)]
    pub only: bool,
    pub json: Option<Json>,
    #[serde(default)]
    pub stdout: String,
    #[serde(default)]
    pub stderr: String,
    #[serde(default)]
    pub exit: u8,
}

/// A key, by its dotted path, with the values that authors give it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Key {
    pub path: String,
    pub values: Vec<Json>,
    /// As for a form.
    #[serde(default)]
    pub of: String,
    #[serde(default)]
    pub only: bool,
}

/// JSON in a TOML string, since TOML has no `null`.
pub struct Json(pub Value);

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input)?.parse().map(Self).map_err(serde::de::Error::custom)
    }
}

pub fn is_of(owners: &str, agent: &Agent) -> bool {
    owners.is_empty() || owners.split(' ').any(|owner| owner == agent.name)
}

pub fn pick<'a, T>(rng: &mut Rng, items: &'a [T]) -> &'a T {
    &items[rng.usize(..items.len())]
}

pub fn weighted<T>(rng: &mut Rng, items: impl IntoIterator<Item = (usize, T)>) -> T {
    let items: Vec<_> = items.into_iter().collect();
    let mut left = rng.usize(..items.iter().map(|(weight, _)| weight).sum::<usize>());
    for (weight, item) in items {
        match left.checked_sub(weight) {
            Some(rest) => left = rest,
            None => return item,
        }
    }
    unreachable!("the number is below the sum of the weights")
}

/// A key with one of its values. The agent's own keys are the likelier.
pub fn key(rng: &mut Rng, keys: &[Key], agent: &Agent) -> (String, Value) {
    let keys = keys.iter().filter(|key| !key.only || is_of(&key.of, agent));
    let key = weighted(rng, keys.map(|key| (if is_of(&key.of, agent) { 4 } else { 1 }, key)));
    (key.path.clone(), pick(rng, &key.values).0.clone())
}

/// One of the agent's events, with its name and the spelling that this belongs to.
pub fn event(
    rng: &mut Rng,
    agent: &Agent,
    weight: fn(On) -> usize,
) -> (On, &'static str, &'static Spelling) {
    let spelling = pick(rng, agent.spellings);
    weighted(rng, spelling.events.iter().map(|(on, name)| (weight(*on), (*on, *name, spelling))))
}

/// Sets the value at a dotted path, unless something on the way is no object.
pub fn set(mut object: &mut Value, path: &str, value: Value) {
    for key in path.split('.') {
        if !object.is_object() && !object.is_null() {
            return;
        }
        object = &mut object[key];
    }
    *object = value;
}

/// Takes out the value at a dotted path.
pub fn take(object: &mut Value, path: &str) -> Option<Value> {
    match path.split_once('.') {
        Some((key, rest)) => take(object.get_mut(key)?, rest),
        None => object.as_object_mut()?.shift_remove(path),
    }
}
