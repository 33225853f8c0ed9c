//! Finds the mistakes in a manifest that its types let through.

use std::path::{Component, Path};

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::spec::{Driver, Each, Layer, PLACEHOLDERS, Program, Spec, SurfaceSpec};
use crate::contract::source::{Source, SourceError};
use crate::contract::{Feature, Scope, Surface, Tool, suggestion, template};
use crate::dialect::Dialect;

const ONE_VERSION: &str = "`version` must be one version, not a range";

/// Something wrong in a manifest.
pub(super) struct Mistake {
    /// The dotted path of the key.
    key: String,
    cause: String,
}

impl Mistake {
    fn new(key: &str, cause: impl ToString) -> Self {
        Self { key: key.to_owned(), cause: cause.to_string() }
    }

    /// An error at the deepest part of the key's path that the file has.
    pub fn placed_in(self, source: &Source) -> SourceError {
        let root = DeTable::parse(&source.text).map(|table| DeValue::Table(table.into_inner()));
        let (mut value, mut offset) = (root.as_ref().ok(), None);
        for part in self.key.split('.') {
            let inner = value.and_then(|value| match part.parse::<usize>() {
                Ok(index) => value.get(index),
                Err(_) => value.get(part),
            });
            offset = inner.map(|inner| inner.span().start).or(offset);
            value = inner.map(toml::Spanned::get_ref);
        }
        source.error(offset, self.cause)
    }
}

fn ensure(holds: bool, key: &str, cause: impl ToString) -> Result<(), Mistake> {
    if holds { Ok(()) } else { Err(Mistake::new(key, cause)) }
}

/// Checks a manifest, and returns its dialect.
pub(super) fn check(spec: &Spec) -> Result<Dialect, Mistake> {
    let dialect = read_dialect(&spec.dialect)?;
    check_top_level(spec)?;
    check_program(&spec.program, "program")?;
    let is_library = spec.surfaces.contains_key(&Surface::Dispatcher);
    ensure(!is_library, "surfaces.dispatcher", "only a hook library in Rust has this surface")?;
    let cause = format!("the default surface needs a table `surfaces.{}`", spec.default_surface);
    ensure(spec.surfaces.contains_key(&spec.default_surface), "surfaces", cause)?;
    for (name, surface) in &spec.surfaces {
        check_surface(spec, surface, &format!("surfaces.{name}"))?;
    }
    for surface in spec.surfaces.values().filter(|surface| surface.driver.is_some()) {
        check_features(spec, surface, &dialect)?;
    }
    for (index, layer) in spec.launch.iter().enumerate() {
        check_layer(layer, &format!("launch.{index}"))?;
    }
    Ok(dialect)
}

fn read_dialect(value: &Value) -> Result<Dialect, Mistake> {
    const KEY: &str = "dialect";
    match value {
        Value::String(name) => Dialect::builtin(name).map_err(|cause| Mistake::new(KEY, cause)),
        Value::Object(_) => {
            Dialect::from_table(value.clone()).map_err(|cause| Mistake::new(KEY, cause))
        }
        _ => Err(Mistake::new(KEY, "`dialect` must be a name or a table")),
    }
}

/// Whether text is safe as a folder's name and as a version for a package manager.
pub(crate) fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._+".contains(c))
}

fn check_top_level(spec: &Spec) -> Result<(), Mistake> {
    ensure(is_word(&spec.name), "name", "`name` may hold only letters, digits, `-`, `.` and `_`")?;
    ensure(spec.allowance > 0, "allowance", "`allowance` must be at least 1 second")?;
    for name in &spec.other_dialects {
        Dialect::builtin(name).map_err(|error| Mistake::new("other-dialects", error))?;
    }
    Ok(())
}

fn check_program(program: &Program, key: &str) -> Result<(), Mistake> {
    let is_named = !program.names.is_empty() || program.host.is_some();
    ensure(is_named, &format!("{key}.names"), "`names` must name the program")?;
    let has_file = program.npm.as_ref().is_some_and(|npm| npm.file.is_some());
    ensure(program.host.is_none() || has_file, &format!("{key}.host"), "`host` needs `npm.file`")?;
    if let Some(pypi) = &program.pypi {
        let key = format!("{key}.pypi");
        ensure(program.npm.is_none(), &key, "give either `npm` or `pypi`")?;
        ensure(is_word(&pypi.version), &format!("{key}.version"), ONE_VERSION)?;
        let are_names = pypi.from_source.iter().chain([&pypi.package]).all(|name| is_word(name));
        ensure(are_names, &key, "a package goes by its name alone")?;
        let are_names = pypi.extras.iter().all(|name| is_word(name));
        ensure(are_names, &format!("{key}.extras"), "an extra goes by its name alone")?;
        let is_range = pypi.python.starts_with(['<', '>', '=', '~', '!']);
        ensure(is_range, &format!("{key}.python"), "`python` must be a range such as `>=3.12`")?;
    }
    let exact = program.npm.as_ref().is_none_or(|npm| is_word(&npm.version));
    ensure(exact, &format!("{key}.npm.version"), ONE_VERSION)
}

fn check_surface(spec: &Spec, surface: &SurfaceSpec, key: &str) -> Result<(), Mistake> {
    if let Some(program) = &surface.program {
        check_program(program, &format!("{key}.program"))?;
    }
    if let Some(name) = &surface.dialect {
        Dialect::builtin(name).map_err(|error| Mistake::new(&format!("{key}.dialect"), error))?;
    }
    let needs_sign_in = spec.sign_in.is_some() || surface.sign_in.is_some();
    let cause = "a surface needs either a `driver` or a `sign-in`";
    ensure(needs_sign_in != surface.driver.is_some(), key, cause)?;
    ensure(needs_sign_in || spec.wire.is_some(), key, "a driver needs the manifest's `wire`")?;
    let mut offered = &spec.features | &surface.features;
    offered.retain(|feature| !surface.undriven.contains_key(feature));
    let cause = "the driver `terminal` and the table `ui` go together";
    ensure((surface.driver == Some(Driver::Terminal)) == surface.ui.is_some(), key, cause)?;
    if let Some(ui) = &surface.ui {
        if let Some(cause) = ui.mistake(
            offered.contains(&Feature::Approvals.into()),
            offered.contains(&Feature::Cancel.into()),
        ) {
            return Err(Mistake::new(&format!("{key}.ui"), cause));
        }
        for feature in [Feature::EditedApprovals, Feature::Unattended] {
            let cause = format!("the driver `terminal` cannot drive `{feature}`");
            ensure(!offered.contains(&feature.into()), key, cause)?;
        }
    }
    check_requests(surface, &format!("{key}.requests"))?;
    if surface.driver == Some(Driver::PerPrompt) {
        for feature in [Feature::LongSession, Feature::Approvals, Feature::EditedApprovals] {
            let cause = format!("the driver `per-prompt` cannot drive `{feature}`");
            ensure(!offered.contains(&feature.into()), key, cause)?;
        }
    }
    Ok(())
}

/// A driver that cannot send a request would pass its prompt on to the model.
fn check_requests(surface: &SurfaceSpec, key: &str) -> Result<(), Mistake> {
    use Driver::{Acp, AppServer, PiRpc, StreamJsonrpc};
    for request in surface.requests.values() {
        let sends = matches!(surface.driver, Some(Acp | AppServer | PiRpc | StreamJsonrpc));
        ensure(
            sends,
            key,
            "`requests` needs the driver `acp`, `app-server`, `pi-rpc` or `stream-jsonrpc`",
        )?;
        let follows = matches!(surface.driver, Some(AppServer | StreamJsonrpc));
        let cause = "`starts-turn` needs the driver `app-server` or `stream-jsonrpc`";
        ensure(follows || !request.starts_turn, key, cause)?;
        let params = request.params.clone().into();
        check_placeholders(&template::strings(&params), &["session"], key)?;
    }
    Ok(())
}

/// A feature that nothing backs would turn into a verdict against the agent.
fn check_features(spec: &Spec, surface: &SurfaceSpec, dialect: &Dialect) -> Result<(), Mistake> {
    let tools = spec.model_tools(dialect);
    let (offered, _) = spec.features_on(surface);
    for tool in Tool::all() {
        let Some(feature) = tool.feature().filter(|feature| offered.contains(feature)) else {
            continue;
        };
        let cause = format!("the feature `{feature}` needs `tools.{tool}`");
        ensure(tools.contains_key(&tool), "features", cause)?;
    }
    if offered.contains(&Feature::CallFolder.into()) {
        let mut input =
            tools.get(&Tool::Shell).into_iter().flat_map(|shell| template::strings(&shell.input));
        let cause = "the feature `call-folder` needs `{dir}` in the input of `tools.shell`";
        ensure(input.any(|text| text.contains("{dir}")), "features", cause)?;
    }
    if Scope::Plugin.feature().is_some_and(|plugins| offered.contains(&plugins)) {
        let found = dialect.spec.config.in_plugin.iter().any(|p| p.installed_in.is_some());
        let passed_on = spec.launch.iter().any(|layer| layer.for_each == Some(Each::Plugin));
        let cause = "the feature `plugins` needs a layer with `for-each = \"plugin\"`, or the \
                     dialect's `config.in-plugin.installed-in`";
        ensure(found || passed_on, "features", cause)?;
    }
    for (feature, each, name) in [
        (Feature::DenyRules, Each::DenyRule, "deny-rule"),
        (Feature::HookDirs, Each::HookDir, "hook-dir"),
    ] {
        let passed_on = spec.launch.iter().any(|layer| layer.for_each == Some(each));
        let cause = format!("the feature `{feature}` needs a layer with `for-each = \"{name}\"`");
        ensure(!offered.contains(&feature.into()) || passed_on, "features", cause)?;
    }
    Ok(())
}

fn check_layer(layer: &Layer, key: &str) -> Result<(), Mistake> {
    for (path, content) in &layer.files {
        let key = format!("{key}.files");
        let inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        let cause = format!("`{path}` must be a path from HOME, without `~` or `..`");
        ensure(inside && !path.is_empty() && !path.starts_with('~'), &key, cause)?;
        let cause = format!("the content of `{path}` must be a table or a string");
        ensure(content.is_object() || content.is_string(), &key, cause)?;
    }
    let known = [PLACEHOLDERS, layer.for_each.map_or(&[][..], Each::placeholders)].concat();
    check_placeholders(&layer.texts(), &known, key)
}

fn check_placeholders(texts: &[impl AsRef<str>], known: &[&str], key: &str) -> Result<(), Mistake> {
    let mut unknown = None;
    for text in texts {
        template::expand_with(text.as_ref(), |name| {
            let name = name.strip_suffix(":json").unwrap_or(name);
            if !known.contains(&name) {
                unknown.get_or_insert(name.to_owned());
            }
            None
        });
    }
    unknown.map_or(Ok(()), |name| {
        let hint = suggestion(&name, known.iter().copied());
        Err(Mistake::new(key, format!("unknown placeholder `{{{name}}}`{hint}")))
    })
}
