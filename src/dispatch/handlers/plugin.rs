//! The variables through which a plugin's hook finds its own files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::dispatch::hook::Registered;

type Variables = BTreeMap<String, String>;

/// Each value is `{root}`, `{data}`, `{project}` or a fixed text.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct PluginVariables {
    /// Those in the hook's environment.
    pub set: Variables,
    /// Those whose `${NAME}` is replaced in the command's text, before any shell sees it.
    pub pasted: Variables,
    /// Further ones that are replaced only in the hooks that the manifest itself holds.
    pub pasted_in_manifest: Variables,
    /// `$NAME` is replaced too.
    pub pastes_without_braces: bool,
    /// The folder for the plugin's own data, from HOME, with its name as `{plugin}`.
    pub data: Option<String>,
    /// The engine makes that folder.
    pub makes_data: bool,
}

impl PluginVariables {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.set.keys().chain(self.pasted.keys())
    }

    /// Those that are replaced in this hook's text.
    pub(super) fn pasted_for(&self, hook: &Registered) -> Variables {
        let further = self.pasted_in_manifest.iter().filter(|_| hook.is_in_manifest);
        self.pasted.iter().chain(further).map(|(name, v)| (name.clone(), v.clone())).collect()
    }

    pub(super) fn data_folder(&self, hook: &Registered, home: &Path) -> Option<PathBuf> {
        let is_kept = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let name = hook.plugin_name.as_ref()?.replace(|c| !is_kept(c), "-");
        Some(home.join(self.data.as_ref()?.replace("{plugin}", &name)))
    }
}

/// The values of these variables for one hook. With no data folder, those that name it are left out.
pub(super) fn filled(
    variables: &Variables,
    hook: &Registered,
    project: &Path,
    data: Option<&Path>,
) -> Variables {
    let Some(root) = &hook.plugin else { return Variables::new() };
    let values = variables.iter().filter_map(|(name, template)| {
        let value = match template.as_str() {
            "{root}" => root.display().to_string(),
            "{project}" => project.display().to_string(),
            "{data}" => data?.display().to_string(),
            text => text.to_owned(),
        };
        Some((name.clone(), value))
    });
    values.collect()
}
