//! A promise that must hold across axes. Each value of an axis is a case.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::source::with_suggestion;
use super::{Case, Level, Point, Promise};

/// The name of the case in which every axis has its first value.
pub(crate) const PLAIN: &str = "plain";

/// The table `[across]` of a clause.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Across {
    pub revision: Option<u32>,
    pub promise: Promise,
    /// The values of each axis. The first is the plain one.
    pub axes: BTreeMap<String, Vec<String>>,
}

/// One value of one axis.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Condition {
    pub axis: String,
    pub value: String,
}

impl Condition {
    pub fn case_name(&self) -> String {
        format!("{}-{}", self.axis, self.value)
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.axis, self.value)
    }
}

impl Across {
    /// The conditions of each axis, the plain one first.
    pub fn conditions(&self) -> impl Iterator<Item = Vec<Condition>> {
        self.axes.iter().map(|(axis, values)| {
            values
                .iter()
                .map(|value| Condition { axis: axis.clone(), value: value.clone() })
                .collect()
        })
    }

    /// The point with these conditions, and the plain value on every other axis.
    pub fn point<'a>(
        &'a self,
        conditions: impl IntoIterator<Item = &'a Condition>,
    ) -> Result<Point, String> {
        let plain = self.axes.iter().filter_map(|(axis, values)| Some((axis, values.first()?)));
        let chosen = conditions.into_iter().map(|condition| (&condition.axis, &condition.value));
        let table = plain.chain(chosen).map(|(axis, value)| (axis.clone(), value.as_str().into()));
        serde_json::from_value(serde_json::Value::Object(table.collect()))
            .map_err(|error| with_suggestion(&error.to_string()))
    }

    /// `plain`, and one case for each other value. A name depends on its own value alone, so none
    /// shifts when an axis grows.
    pub fn cases(self, level: Level) -> Result<Vec<Case>, String> {
        if level == Level::Varies {
            return Err("a promise holds or breaks, so its clause cannot be `varies`".into());
        }
        if self.axes.len() < 2 {
            return Err("give it at least two `axes`".into());
        }
        self.point([])?.check(self.promise)?;
        let mut names = vec![PLAIN.to_owned()];
        for (axis, conditions) in self.axes.keys().zip(self.conditions()) {
            if conditions.is_empty() || BTreeSet::from_iter(&conditions).len() < conditions.len() {
                return Err(format!("the axis `{axis}` needs values, and each only once"));
            }
            for condition in &conditions[1..] {
                let checked = self.point([condition]).and_then(|point| point.check(self.promise));
                checked.map_err(|cause| format!("`{condition}`: {cause}"))?;
                names.push(condition.case_name());
            }
        }
        let plain =
            Case { revision: self.revision, across: Some(Arc::new(self)), ..Case::default() };
        Ok(names.into_iter().map(|name| Case { name, ..plain.clone() }).collect())
    }
}
