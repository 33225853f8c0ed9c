//! Works out where a hook's script lies, and how its config names it.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::bind::Binding;
use super::routes;
use super::scene::Scene;
use super::stage::Folders;
use crate::contract::template::{self, Values};
use crate::contract::{Hook, Scope, Spelling, Tool};
use crate::dialect::{Config, HookEntry};
use crate::model::question;
use crate::sandbox::{command_line, quote};

/// One hook of a case that is being staged.
pub(super) struct StagedHook<'a> {
    pub hook: &'a Hook,
    pub binding: &'a Binding,
    scene: &'a Scene,
    folders: &'a Folders,
    /// Its place among the case's hooks.
    number: usize,
}

impl<'a> StagedHook<'a> {
    pub fn all(scene: &'a Scene, folders: &'a Folders) -> Vec<Self> {
        let hooks = scene.case.hooks.iter().enumerate();
        let staged = hooks.map(|(number, hook)| Self {
            hook,
            binding: &scene.bindings[&hook.label()],
            scene,
            folders,
            number,
        });
        staged.collect()
    }

    fn config(&self) -> &'a Config {
        &self.binding.dialect.spec.config
    }

    /// The config file that lists it.
    pub fn config_file(&self) -> PathBuf {
        let (scope, event) = (self.hook.scope, &self.binding.event);
        let earlier = self.scene.case.hooks[..self.number].iter().filter(|hook| {
            hook.scope == scope && self.scene.bindings[&hook.label()].event == *event
        });
        let file = self.config().file_for(scope, event, earlier.count());
        self.folders.of(scope, self.config()).join(file.expect("binding has checked for a file"))
    }

    /// The folder that its script is named from, unless the name is absolute.
    fn base(&self) -> PathBuf {
        match self.hook.scope {
            scope @ (Scope::HookDir | Scope::Plugin) => self.folders.of(scope, self.config()),
            _ => self.folders.project.clone(),
        }
    }

    fn script_from_base(&self) -> PathBuf {
        let folder = match self.hook.scope {
            Scope::HookDir => "",
            _ => self.hook.folder.as_deref().unwrap_or("hooks"),
        };
        Path::new(folder).join(&self.hook.script)
    }

    pub fn script(&self) -> PathBuf {
        self.base().join(self.script_from_base())
    }

    pub fn command(&self) -> String {
        let relative = quote(&self.script_from_base().to_string_lossy());
        let variable = match self.hook.scope {
            Scope::Plugin => self.config().plugin_variable(),
            _ => self.binding.dialect.spec.variables.project.first(),
        };
        let program = match (self.hook.spelling, variable) {
            (Spelling::Relative, _) => format!("./{relative}"),
            (Spelling::Variable, Some(variable)) => format!("\"${{{variable}}}\"/{relative}"),
            _ => quote(&self.script().to_string_lossy()),
        };
        command_line(&program, &[self.hook.label()])
    }

    pub fn entry(&self) -> HookEntry {
        let (hook, templates) = (self.hook, &self.config().entries);
        let shell = &self.binding.dialect.spec.tools[&Tool::Shell].name;
        let filter = json!({"tool": shell, "program": hook.entry.filter});
        let further = [
            filled(templates.background.as_ref().filter(|_| hook.entry.background), json!({})),
            filled(templates.filter.as_ref().filter(|_| hook.entry.filter.is_some()), filter),
        ];
        HookEntry {
            event: self.binding.event.clone(),
            matcher: self.binding.matcher.clone(),
            command: self.command(),
            timeout: hook.timeout.map(|seconds| seconds.saturating_mul(self.scene.stretch)),
            fail_closed: hook.fail_closed,
            malformed: hook.malformed,
            whole: self.whole_entry(),
            further: further.into_iter().flatten().collect(),
        }
    }

    /// The entry of a hook that is no command line.
    fn whole_entry(&self) -> Option<Value> {
        let (options, templates) = (&self.hook.entry, &self.config().entries);
        if let Some(arguments) = &options.arguments {
            let arguments = [&[self.hook.label()], arguments.as_slice()].concat();
            let values = json!({"program": self.script(), "arguments": arguments});
            return filled(templates.arguments.as_ref(), values);
        }
        if let Some(url) = &options.url {
            let headers = options.header.as_ref().map(|value| json!({"X-Proof": value}));
            let values = json!({"url": url, "headers": headers, "allowed": options.allows});
            return filled(templates.http.as_ref(), values);
        }
        let question = question::text(&self.route_name()?);
        filled(templates.prompt.as_ref().map(|prompt| &prompt.entry), json!({"question": question}))
    }

    fn route_name(&self) -> Option<String> {
        match &self.hook.entry.url {
            Some(url) => url.rsplit('/').next().map(str::to_owned),
            None => self.hook.entry.asks_model.then(|| format!("judge{}", self.number)),
        }
    }

    /// The file and the shell line with which the harness answers for this hook, if it does.
    pub fn route(&self) -> Option<(PathBuf, String)> {
        let file = routes::file(&self.folders.journal, &self.route_name()?);
        let mut line = String::new();
        if let Some(prompt) = &self.config().entries.prompt {
            let reason = Values::from([("text".into(), self.scene.values["reason"].clone())]);
            for (name, form) in [("MODEL_YES", &prompt.yes), ("MODEL_NO", &prompt.no)] {
                let reply = template::fill(form, &reason).unwrap_or_default();
                line += &format!("export {name}={}\n", quote(&template::as_text(&reply)));
            }
        }
        let script = quote(&self.script().to_string_lossy());
        Some((file, format!("{line}exec {}\n", command_line(&script, &[self.hook.label()]))))
    }
}

/// A dialect's template, with each member of `values` that is not `null` as a placeholder.
fn filled(template: Option<&Map<String, Value>>, values: Value) -> Option<Value> {
    let members = values.as_object()?.iter().filter(|(_, value)| !value.is_null());
    let values: Values = members.map(|(name, value)| (name.clone(), value.clone())).collect();
    template::fill(&template?.clone().into(), &values)
}
