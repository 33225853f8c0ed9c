//! Runs the user's npm with their registry settings, but with no install script and a HOME of
//! its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use tokio::process::Command;

use crate::agent::program::Search;
use crate::sandbox::process::{self, Kills, Limits};
use crate::sandbox::{OWNER_VARIABLE, Sandbox, SandboxError, Tail, failed_to};

/// Starts the name of a variable that holds one of npm's settings, in either case.
const SETTING: &str = "npm_config_";

/// Why npm did not install a package.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NpmError {
    #[error("could not start `npm`: it is not on PATH; it comes with Node")]
    NotOnPath,
    #[error("could not start `{}`", path.display())]
    Start { path: PathBuf, source: io::Error },
    #[error("`npm install {package}` failed:\n{output}")]
    Failed { package: String, output: String },
    #[error(transparent)]
    File(#[from] SandboxError),
}

/// Installs `package` into the new folder `prefix`. npm's HOME is made below `temp`, and it keeps
/// its downloads in `downloads` unless the user has chosen a place. Dropping the future ends npm
/// and all that it started.
pub(super) async fn install(
    package: &str,
    prefix: &Path,
    temp: &Path,
    downloads: &Path,
) -> Result<(), NpmError> {
    fs::create_dir(prefix)
        .and_then(|()| fs::write(prefix.join("package.json"), "{\"private\": true}\n"))
        .map_err(failed_to("make", prefix))?;
    let search = Search::from_env();
    // A version manager's shims look for their programs below HOME, so npm gets the real ones.
    let node = search.node(None).ok();
    let node_folder = node.as_deref().and_then(Path::parent);
    let path = search.npm(node_folder).ok_or(NpmError::NotOnPath)?;
    let sandbox = Sandbox::create(temp, false)?;

    let mut npm = Command::new(&path);
    npm.args(["install", "--ignore-scripts", "--include=optional"]);
    npm.args(["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]);
    npm.arg("--prefix").arg(prefix).arg("--").arg(package).current_dir(prefix);
    // The rest of the environment stays, for proxies, certificates and the tokens in `.npmrc`.
    npm.env("HOME", sandbox.home()).env(OWNER_VARIABLE, sandbox.root()).process_group(0);
    if let (Some(folder), Some(user_path)) = (node_folder, env::var_os("PATH")) {
        let folders = [folder.to_owned()].into_iter().chain(env::split_paths(&user_path));
        npm.envs(env::join_paths(folders).ok().map(|path| ("PATH", path)));
    }
    pass_settings(&mut npm, downloads)?;

    tracing::debug!("`{}` installs {package} in `{}`", path.display(), prefix.display());
    // npm has time limits of its own, and a slow download is no failure.
    let limits = Limits { kills: Kills::Tree, ..Limits::within(Duration::MAX) };
    let output = process::run(&mut npm, b"", limits).await;
    let output = output.map_err(|source| NpmError::Start { path, source })?;
    tracing::trace!("npm's stdout: {}", String::from_utf8_lossy(&output.stdout));
    tracing::trace!("npm's stderr: {}", String::from_utf8_lossy(&output.stderr));
    if output.status.is_some_and(|status| status.success()) {
        return Ok(());
    }
    let tail = Tail::default();
    tail.push(&output.stderr);
    Err(NpmError::Failed { package: package.to_owned(), output: tail.text() })
}

/// Points npm at the user's settings, which it would look for in the wrong HOME.
fn pass_settings(npm: &mut Command, downloads: &Path) -> Result<(), SandboxError> {
    let home = env::home_dir().map(|home| home.display().to_string());
    let home = home.as_deref();
    let mut changed = BTreeMap::new();
    let in_env = settings_in_env();
    let file = in_env.get("userconfig").map_or("~/.npmrc", String::as_str);
    // npm runs in another folder, where a relative path would name another file.
    let file = PathBuf::from(with_home(file, home).as_deref().unwrap_or(file));
    let file = std::path::absolute(&file).map_err(failed_to("resolve", &file))?;
    let mut settings = read_npmrc(&file)?;
    settings.extend(in_env);

    // npm reads the file itself, so no token is copied. Only the paths below HOME need help.
    for (key, value) in &settings {
        changed.extend(with_home(value, home).map(|value| (key.as_str(), value)));
    }
    changed.insert("userconfig", file.display().to_string());
    if !settings.contains_key("cache") {
        changed.insert("cache", downloads.display().to_string());
    }
    // The flag alone would not reach the second npm that prepares a dependency from git.
    changed.insert("ignore-scripts", "true".into());

    for (variable, _) in env::vars_os() {
        // Of two spellings of one setting, npm would take either.
        let key = variable.to_str().and_then(setting_name);
        if key.is_some_and(|key| changed.contains_key(key.as_str())) {
            npm.env_remove(variable);
        }
    }
    npm.envs(changed.into_iter().map(|(key, value)| (variable_name(key), value)));
    Ok(())
}

fn settings_in_env() -> BTreeMap<String, String> {
    let set = env::vars_os().filter(|(_, value)| !value.is_empty());
    set.filter_map(|(name, value)| Some((setting_name(name.to_str()?)?, value.into_string().ok()?)))
        .collect()
}

/// The setting that a variable holds: `strict-ssl` for `NPM_CONFIG_STRICT_SSL`.
fn setting_name(variable: &str) -> Option<String> {
    let (start, key) = variable.split_at_checked(SETTING.len())?;
    if !start.eq_ignore_ascii_case(SETTING) {
        return None;
    }
    // npm takes a registry's own settings as they are, and keeps the first `_` of `_auth`.
    if key.starts_with("//") {
        return Some(key.to_owned());
    }
    let (first, rest) = key.split_at_checked(1)?;
    Some(format!("{first}{}", rest.replace('_', "-")).to_lowercase())
}

/// The reverse of [`setting_name`].
fn variable_name(key: &str) -> String {
    match key.starts_with("//") {
        true => format!("{SETTING}{key}"),
        false => format!("{SETTING}{}", key.replace('-', "_")),
    }
}

/// The `key = value` lines of an `.npmrc`, which need not exist.
fn read_npmrc(file: &Path) -> Result<BTreeMap<String, String>, SandboxError> {
    let text = match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
        text => text.map_err(failed_to("read", file))?,
    };
    Ok(String::from_utf8_lossy(&text).lines().filter_map(npmrc_setting).collect())
}

fn npmrc_setting(line: &str) -> Option<(String, String)> {
    const COMMENT: [char; 2] = [';', '#'];
    let (key, value) = line.split_once('=').filter(|(key, _)| !key.contains(COMMENT))?;
    let value = match value.trim().strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.trim_end_matches(['"', '\'']),
        None => value.split(COMMENT).next()?.trim(),
    };
    Some((key.trim().to_owned(), value.to_owned()))
}

/// A setting's value with the user's HOME filled in, if it names HOME at all.
fn with_home(value: &str, home: Option<&str>) -> Option<String> {
    let home = home?;
    let filled = match value.strip_prefix("~/") {
        Some(rest) => format!("{home}/{rest}"),
        None => value.replace("${HOME}", home).replace("${HOME?}", home),
    };
    (filled != value).then_some(filled)
}
