//! Finds the mistakes in a manifest that its types let through.

use std::path::{Component, Path};

use toml::de::{DeTable, DeValue};

use super::{Each, Layer, Manifest, Spec};
use crate::agent::driver::Driver;
use crate::agent::plan::PLACEHOLDERS;
use crate::contract::source::{Source, SourceError};
use crate::contract::{Feature, Tool, suggestion, template};
use crate::dialect::Dialect;

/// The dotted path of a key, and what is wrong there.
type Mistake = (String, String);

fn ensure(holds: bool, key: &str, cause: impl Into<String>) -> Result<(), Mistake> {
    if holds { Ok(()) } else { Err((key.to_owned(), cause.into())) }
}

pub(super) fn check(manifest: &Manifest, source: &Source) -> Result<(), SourceError> {
    let spec = &manifest.spec;
    let all = || {
        program(spec)?;
        surfaces(spec)?;
        features(manifest)?;
        let mut layers = spec.launch.iter().enumerate();
        layers.try_for_each(|(index, each)| layer(each, &format!("launch.{index}")))
    };
    all().map_err(|(key, cause)| error(source, &key, cause))
}

/// An error at the deepest part of a dotted path that the file has.
pub(super) fn error(source: &Source, key: &str, cause: String) -> SourceError {
    let root = DeTable::parse(&source.text).map(|table| DeValue::Table(table.into_inner()));
    let (mut value, mut offset) = (root.as_ref().ok(), None);
    for part in key.split('.') {
        let inner = value.and_then(|value| match part.parse::<usize>() {
            Ok(index) => value.get(index),
            Err(_) => value.get(part),
        });
        offset = inner.map(|inner| inner.span().start).or(offset);
        value = inner.map(toml::Spanned::get_ref);
    }
    source.error(offset, cause)
}

/// Whether text is safe as a folder's name and as a version for npm.
pub(crate) fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._+".contains(c))
}

fn program(spec: &Spec) -> Result<(), Mistake> {
    ensure(is_word(&spec.name), "name", "`name` may hold only letters, digits, `-`, `.` and `_`")?;
    ensure(spec.allowance > 0, "allowance", "`allowance` must be at least 1 second")?;
    for name in &spec.other_dialects {
        Dialect::builtin(name).map_err(|error| ("other-dialects".into(), error.to_string()))?;
    }
    let program = &spec.program;
    ensure(!program.names.is_empty(), "program.names", "`names` must name the program")?;
    let exact = program.npm.as_ref().is_none_or(|npm| is_word(&npm.version));
    ensure(exact, "program.npm.version", "`version` must be one version, not a range")
}

fn surfaces(spec: &Spec) -> Result<(), Mistake> {
    let default = spec.default_surface;
    let cause = format!("the default surface needs a table `surfaces.{default}`");
    ensure(spec.surfaces.contains_key(&default), "surfaces", cause)?;
    for (name, surface) in &spec.surfaces {
        let key = format!("surfaces.{name}");
        let walled = spec.sign_in.is_some() || surface.sign_in.is_some();
        let cause = "a surface needs either a `driver` or a `sign-in`";
        ensure(walled != surface.driver.is_some(), &key, cause)?;
        ensure(walled || spec.wire.is_some(), &key, "a driver needs the manifest's `wire`")?;
        let offers = |feature| {
            (spec.features.contains(&feature) || surface.features.contains(&feature))
                && !surface.undriven.contains_key(&feature)
        };
        let cause = "the driver `terminal` and the table `ui` go together";
        ensure((surface.driver == Some(Driver::Terminal)) == surface.ui.is_some(), &key, cause)?;
        if let Some(ui) = &surface.ui {
            if let Some(cause) = ui.mistake(offers(Feature::Approvals), offers(Feature::Cancel)) {
                return Err((format!("{key}.ui"), cause.to_owned()));
            }
            for feature in [Feature::EditedApprovals, Feature::Unattended] {
                let cause = format!("the driver `terminal` cannot drive `{feature}`");
                ensure(!offers(feature), &key, cause)?;
            }
        }
        if surface.driver == Some(Driver::PerPrompt) {
            for feature in [Feature::LongSession, Feature::Approvals, Feature::EditedApprovals] {
                let cause = format!("the driver `per-prompt` cannot drive `{feature}`");
                ensure(!offers(feature), &key, cause)?;
            }
        }
    }
    Ok(())
}

/// A feature that nothing backs would turn into a verdict against the agent.
fn features(manifest: &Manifest) -> Result<(), Mistake> {
    use Tool::{Edit, Mcp, OpenShell, Patch, Read, ShellInput, Subagent, Write};
    let (spec, tools) = (&manifest.spec, manifest.tools());
    for surface in manifest.surfaces() {
        let Ok(description) = manifest.describe(Some(surface), None) else { continue };
        let offers = |feature| description.features.contains(&feature);
        for tool in [Read, Write, Edit, Patch, Mcp, Subagent, OpenShell, ShellInput] {
            let Some(feature) = tool.feature().filter(|feature| offers(*feature)) else { continue };
            let cause = format!("the feature `{feature}` needs `tools.{tool}`");
            ensure(tools.contains_key(&tool), "features", cause)?;
        }
        let has_dir = |tool| template::strings(&tools[&tool].input).join(" ").contains("{dir}");
        let cause = "the feature `call-folder` needs `{dir}` in the input of `tools.shell`";
        ensure(!offers(Feature::CallFolder) || has_dir(Tool::Shell), "features", cause)?;
        for (feature, each, name) in [
            (Feature::DenyRules, Each::DenyRule, "deny-rule"),
            (Feature::HookDirs, Each::HookDir, "hook-dir"),
        ] {
            let passed_on = spec.launch.iter().any(|layer| layer.for_each == Some(each));
            let cause =
                format!("the feature `{feature}` needs a layer with `for-each = \"{name}\"`");
            ensure(!offers(feature) || passed_on, "features", cause)?;
        }
    }
    Ok(())
}

fn layer(layer: &Layer, key: &str) -> Result<(), Mistake> {
    for (path, content) in &layer.files {
        let key = format!("{key}.files");
        let inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        let cause = format!("`{path}` must be a path from HOME, without `~` or `..`");
        ensure(inside && !path.is_empty() && !path.starts_with('~'), &key, cause)?;
        let cause = format!("the content of `{path}` must be a table or a string");
        ensure(content.is_object() || content.is_string(), &key, cause)?;
    }
    let known = || PLACEHOLDERS.iter().chain(layer.for_each.map_or(&[][..], Each::placeholders));
    let mut unknown = None;
    for text in layer.texts() {
        template::expand_with(&text, |name| {
            let name = name.strip_suffix(":json").unwrap_or(name);
            if !known().any(|known| *known == name) {
                unknown.get_or_insert(name.to_owned());
            }
            None
        });
    }
    unknown.map_or(Ok(()), |name| {
        let hint = suggestion(&name, known().copied());
        Err((key.to_owned(), format!("unknown placeholder `{{{name}}}`{hint}")))
    })
}
