//! What a case can say of a hook's entry, beyond its command, matcher and timeout.

use serde::{Deserialize, Serialize};

use super::Capability;

/// How the `url` of a hook starts. It cannot point anywhere but at the case's own site.
const URL_START: &str = "{site}/";

/// The key `entry` of a hook.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct EntryOptions {
    /// The engine does not wait for the hook.
    pub background: bool,
    /// The script is started with no shell, and gets these after its id.
    pub arguments: Option<Vec<String>>,
    /// The hook is only for shell calls that run this program.
    pub filter: Option<String>,
    /// The engine posts the payload here, and the site answers by running the script.
    pub url: Option<String>,
    /// The value of the request's header `X-Proof`.
    pub header: Option<String>,
    /// The variables that the header may name.
    pub allows: Option<Vec<String>>,
    /// The engine asks the model, which answers by running the script.
    pub asks_model: bool,
}

impl EntryOptions {
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    /// What an engine must declare before it is given such an entry.
    pub fn features(&self) -> impl Iterator<Item = Capability> {
        let used = [
            (self.background, "background-hooks"),
            (self.arguments.is_some(), "hook-arguments"),
            (self.filter.is_some(), "hook-filters"),
            (self.url.is_some(), "http-hooks"),
            (self.asks_model, "prompt-hooks"),
        ];
        let names = used.into_iter().filter(|(used, _)| *used);
        names.map(|(_, name)| Capability::named(name).expect("the vocabulary lists it"))
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        let kinds = [self.arguments.is_some(), self.url.is_some(), self.asks_model];
        if kinds.into_iter().filter(|given| *given).count() > 1 {
            return Err("give an `entry` only one of `arguments`, `url` and `asks-model`".into());
        }
        match &self.url {
            Some(url) if !url.strip_prefix(URL_START).is_some_and(is_route_name) => Err(format!(
                "the `url` of a hook must be `{URL_START}` and a word of letters, not `{url}`"
            )),
            None if self.header.is_some() || self.allows.is_some() => {
                Err("`header` and `allows` go with a `url`".into())
            }
            _ => Ok(()),
        }
    }
}

fn is_route_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_can_name_only_a_route_of_the_cases_own_site() {
        let posting = |url: &str| EntryOptions { url: Some(url.into()), ..Default::default() };
        assert_eq!(posting("{site}/guard").validate(), Ok(()));
        for url in ["http://example.com/guard", "{site}/", "{site}/../x", "{site}@host/guard"] {
            assert!(posting(url).validate().unwrap_err().contains(url));
        }
    }
}
