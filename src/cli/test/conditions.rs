//! The value of `--stress`.

use crate::contract::{Stress, StressGroup, suggestion};

const GROUPS: [StressGroup; 3] =
    [StressGroup::Surroundings, StressGroup::Spellings, StressGroup::Tools];

/// The conditions that the user has chosen, in their fixed order.
#[derive(Debug, Clone)]
pub(super) struct Conditions(pub Vec<Stress>);

impl Conditions {
    /// Reads names of conditions and groups, with commas between. `-NAME` takes one out again.
    pub fn parse(list: &str) -> Result<Self, String> {
        let mut chosen = if list.starts_with('-') { Stress::ALL.to_vec() } else { Vec::new() };
        for word in list.split(',').map(str::trim) {
            match word.strip_prefix('-') {
                Some(name) => {
                    let unwanted = named(name)?;
                    chosen.retain(|stress| !unwanted.contains(stress));
                }
                None => chosen.extend(named(word)?),
            }
        }
        if chosen.is_empty() {
            return Err("it leaves no condition".into());
        }
        Ok(Self(Stress::ALL.into_iter().filter(|stress| chosen.contains(stress)).collect()))
    }
}

fn named(name: &str) -> Result<Vec<Stress>, String> {
    let is_meant = |stress: &Stress| {
        name == "all" || name == stress.to_string() || name == stress.group().to_string()
    };
    let meant: Vec<Stress> = Stress::ALL.into_iter().filter(is_meant).collect();
    if !meant.is_empty() {
        return Ok(meant);
    }
    let groups = GROUPS.iter().map(ToString::to_string);
    let names: Vec<String> = groups.chain(Stress::ALL.iter().map(ToString::to_string)).collect();
    let hint = suggestion(name, names.iter().map(String::as_str));
    Err(format!("unknown condition `{name}`{hint}\nThe names are: {}", names.join(", ")))
}
