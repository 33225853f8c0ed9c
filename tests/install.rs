//! `engines install` and the GitHub Action's use of it, with stand-ins for npm and uv.
#![cfg(feature = "cli")]

mod machine;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Stdio;

use machine::{HOOKPROOF, Machine, Outcome};
use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, mkfifo};
use pretty_assertions::assert_eq;
use serde_json::Value;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const CACHE: &str = "home/.cache/hookproof";

/// Lays out Claude Code's package as npm does without scripts: a placeholder, and two native
/// builds that run `$plain` and `$musl`.
const WITH_PLACEHOLDER: &str = r#"
platform=$(uname -sm | tr 'A-Z ' a-z- | sed 's/x86_64/x64/; s/aarch64/arm64/')
name=${package%@*}
cat >"$folder/package.json" <<END
{"name": "$name", "version": "$version", "scripts": {"postinstall": "node install.cjs"},
 "optionalDependencies": {"$name-$platform-musl": "1", "$name-$platform": "1"}}
END
echo 'echo the install script did not run >&2; exit 126' >"$folder/claude.exe"
chmod 755 "$folder/claude.exe"
ln -s "../../$folder/claude.exe" node_modules/.bin/claude
mkdir -p "$folder-$platform" "$folder-$platform-musl/bin"
printf '#!/bin/sh\n%s\n' "$plain" >"$folder-$platform/claude"
printf '#!/bin/sh\n%s\n' "$musl" >"$folder-$platform-musl/bin/claude"
"#;

impl Machine {
    /// An npm that installs any package with the program `qwen`, taking `latest` for 9.9.9,
    /// and then runs `last`.
    fn npm(&self, last: &str) {
        let npm = r#"#!/bin/sh
PATH=/usr/bin:/bin
for package; do :; done
version=$(echo "${package##*@}" | sed s/latest/9.9.9/)
folder=node_modules/${package%@*}
mkdir -p "$folder" node_modules/.bin
printf '{"name": "%s", "version": "%s"}' "${package%@*}" "$version" >"$folder/package.json"
cp /usr/bin/true "$folder/qwen"
ln -s "../../$folder/qwen" node_modules/.bin/qwen
"#;
        self.script("first/npm", &format!("{npm}{last}"));
    }

    fn npm_with_placeholder(&self, plain: &str, musl: &str) {
        self.npm(&format!("plain='{plain}' musl='{musl}'{WITH_PLACEHOLDER}"));
    }

    /// A uv that finds the Python `python/bin/python3`, installs any package with the program `tool`,
    /// taking no version for 9.9.9, and then runs `last`. `snake.toml` names such a package.
    fn uv(&self, last: &str) {
        self.script("python/bin/python3", "#!/bin/sh\n/bin/cat \"${0%/*}/../lib/3/os.py\"");
        let uv = r#"#!/bin/sh
PATH=/usr/bin:/bin
for last; do :; done
case $1 in
python) echo "${0%/*}/../python/bin/python3"; exit ;;
venv) mkdir -p "$last/bin"; : >"$last/pyvenv.cfg"; ln -s "$5" "$last/bin/python"; exit ;;
esac
prefix=$4 version=9.9.9
case $last in *==*) version=${last#*==} ;; esac
mkdir -p "$prefix/lib/python3/site-packages/my_snake-$version.dist-info"
printf '#!/bin/sh\nexec "$(/usr/bin/readlink "${0%%/*}/python")"\n' >"$prefix/bin/tool"
chmod 755 "$prefix/bin/tool"
"#;
        self.script("first/uv", &format!("{uv}{last}"));
        self.script("python/lib/3/os.py", "the standard library");
        let manifest = "format = 1\nname = 'snake'\ndialect = 'claude-code'\nwire = 'chat'\n\
             surfaces.headless.driver = 'per-prompt'\nprogram.names = ['tool']\n[program.pypi]\n\
             package = 'My-Snake'\nversion = '1.0'\npython = '>=3.12'\nfrom-source = ['old']";
        fs::write(self.path("snake.toml"), manifest).unwrap();
    }

    fn install(&self, engine: &str) -> Outcome {
        self.hookproof(&["engines", "install", engine])
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// What the program that `engines` lists prints.
    fn output_of(&self, engine: &str) -> String {
        Outcome::of(&mut self.command(self.listed(engine)["path"].as_str().unwrap())).stdout
    }

    /// Writes `mine.toml`, for an agent whose package is pinned at 1.0.0.
    fn manifest(&self, first_lines: &str) {
        let manifest = format!(
            "{first_lines}\nformat = 1\nname = 'mine'\ndialect = 'claude-code'\nwire = 'chat'\n\
             program = {{ names = ['qwen'], npm = {{ package = 'mine', version = '1.0.0' }} }}\n\
             surfaces.headless.driver = 'per-prompt'"
        );
        fs::write(self.path("mine.toml"), manifest).unwrap();
    }

    /// Runs the Action's last step with these inputs, on one case.
    fn action(&self, inputs: &[(&str, &str)]) -> Outcome {
        self.script("hookproof/bin/hookproof", &format!("#!/bin/sh\nexec '{HOOKPROOF}' \"$@\""));
        let mut step = self.command(&format!("{ROOT}/ci/action/step"));
        step.arg("run").env("PATH", format!("{}:/usr/bin:/bin", self.path("first").display()));
        step.env("RUNNER_TEMP", self.path("")).env("GITHUB_OUTPUT", "outputs");
        step.envs(["VERSION", "BIN", "BASELINE"].map(|name| (format!("INPUT_{name}"), "")));
        step.env("INPUT_ARGS", "deny.blocks-shell/json").env("INPUT_OUTPUT", "out");
        Outcome::of(step.envs(inputs.iter().map(|(name, text)| (format!("INPUT_{name}"), text))))
    }
}

#[track_caller]
fn assert_exits(outcome: &Outcome, code: i32, says: &str) {
    let printed = format!("{}{}", outcome.stdout, outcome.stderr);
    assert!(outcome.code == Some(code) && printed.contains(says), "{:?}: {printed}", outcome.code);
}

#[test]
fn the_version_installed_last_is_used_and_an_earlier_one_stays_by_name() {
    let machine = Machine::new();
    machine.npm("");
    machine.hookproof(&["engines", "install", "qwen"]);
    let pinned = machine.listed("qwen");
    assert_eq!((&pinned["state"], &pinned["version"]), (&"ready".into(), &pinned["pinned"]));

    machine.hookproof(&["engines", "install", "qwen@latest"]);
    assert_eq!(machine.listed("qwen")["version"], "9.9.9");
    let by_name = format!("qwen@{}", pinned["version"].as_str().unwrap());
    assert_eq!(machine.listed(&by_name)["version"], pinned["version"]);

    machine.npm("exit 1");
    assert!(
        machine.hookproof(&["engines", "install", "qwen"]).stdout.contains("already installed")
    );
    assert_eq!(machine.listed("qwen")["version"], pinned["version"]);
}

#[test]
fn an_interrupted_install_is_not_taken_for_a_whole_one_and_the_next_clears_it_away() {
    let machine = Machine::new();
    machine.npm("kill -KILL $PPID");
    assert_eq!(machine.hookproof(&["engines", "install", "qwen@1.0.0"]).code, None);
    assert_eq!(machine.listed("qwen")["state"], "missing");
    assert_eq!(machine.listed("qwen@1.0.0")["state"], "missing");

    machine.npm("");
    assert_eq!(machine.hookproof(&["engines", "install", "qwen@1.0.0"]).code, Some(0));
    let left = fs::read_dir(machine.path("home/.cache/hookproof/engines/qwen")).unwrap();
    let mut left: Vec<_> = left.map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, [".lock", "1.0.0", "current"]);
}

#[test]
fn a_failed_install_shows_what_npm_said() {
    let machine = Machine::new();
    machine.npm("echo no space left >&2; exit 1");
    let outcome = machine.hookproof(&["engines", "install", "qwen"]);
    assert_eq!(outcome.code, Some(1));
    assert!(outcome.stderr.contains("no space left"), "{}", outcome.stderr);
    assert_eq!(machine.listed("qwen")["state"], "missing");
}

#[test]
fn a_package_whose_native_part_did_not_arrive_is_refused() {
    let machine = Machine::new();
    let parts =
        r#""x-linux-x64": "1", "x-linux-arm64": "1", "x-darwin-x64": "1", "x-darwin-arm64": "1""#;
    machine.npm(&format!(
        r#"echo '{{"version": "1.0.0", "optionalDependencies": {{{parts}}}}}' >"$folder/package.json""#
    ));
    let outcome = machine.hookproof(&["engines", "install", "qwen"]);
    assert!(outcome.stderr.contains("without `x-"), "{}", outcome.stderr);
    assert_eq!(machine.listed("qwen")["state"], "missing");
}

#[test]
fn a_misspelt_engine_gets_the_nearest_name_before_anything_is_installed() {
    let machine = Machine::new();
    machine.npm("");
    let outcome = machine.hookproof(&["engines", "install", "qwen", "claude"]);
    assert_eq!(outcome.stderr, "error: unknown engine `claude`; did you mean `claude-code`?\n");
    assert_eq!((outcome.code, &machine.listed("qwen")["state"]), (Some(2), &"missing".into()));
}

#[test]
fn no_install_script_runs_and_npm_writes_nothing_to_the_users_home() {
    let machine = Machine::new();
    let script = format!(": >'{}'", machine.path("script-ran").display());
    machine.npm(&format!(
        r#": >"$HOME/from-npm"; case " $* " in *" --ignore-scripts "*) ;; *) {script} ;; esac"#
    ));
    assert_exits(&machine.install("qwen"), 0, "installed in");
    assert!(!machine.path("script-ran").exists());
    assert!(!machine.path("home/from-npm").exists());
}

#[test]
fn npm_keeps_the_users_settings_although_its_home_is_another() {
    let machine = Machine::new();
    machine.npm(&format!("env >'{}'", machine.path("env").display()));
    let npmrc = "//registry.invalid/:_authToken=secret\ncafile = ~/ca.pem ; ours\n\
                 ; cache=~/old\nlogs-dir=\"${HOME}/logs\"";
    machine.script("home/.npmrc", npmrc);
    let mut command = machine.command(HOOKPROOF);
    command.env("HTTPS_PROXY", "http://proxy.invalid").env("NPM_CONFIG_IGNORE_SCRIPTS", "false");
    assert_exits(&Outcome::of(command.args(["engines", "install", "qwen@1.0.0"])), 0, "installed");

    let (env, home) = (machine.read("env"), machine.path("home").display().to_string());
    for expected in [
        "HTTPS_PROXY=http://proxy.invalid",
        "npm_config_ignore_scripts=true",
        "npm_config_userconfig=~/.npmrc",
        "npm_config_cafile=~/ca.pem",
        "npm_config_logs_dir=~/logs",
        "npm_config_cache=~/.cache/hookproof/npm",
    ] {
        assert!(env.lines().any(|line| line == expected.replace('~', &home)), "{expected}: {env}");
    }
    assert!(!env.contains("secret") && !env.contains("NPM_CONFIG_IGNORE_SCRIPTS"), "{env}");

    machine.script("other.npmrc", "cache=/their/cache");
    let mut command = machine.command(HOOKPROOF);
    command.env("NPM_CONFIG_USERCONFIG", "other.npmrc").args(["engines", "install", "qwen@2.0.0"]);
    assert_exits(&Outcome::of(&mut command), 0, "installed");
    let env = machine.read("env");
    assert!(env.contains(&format!("userconfig={}\n", machine.path("other.npmrc").display())));
    assert!(!env.contains("npm_config_cache"), "{env}");
}

#[test]
fn a_version_managers_shim_that_needs_home_gives_way_to_the_real_npm() {
    let machine = Machine::new();
    machine.npm("");
    machine.script("shims/npm", "#!/bin/sh\nexec \"$HOME/../first/npm\" \"$@\"");
    let node = machine.path("first/node");
    machine.script("shims/node", &format!("#!/bin/sh\necho 24.0.0 '{}'", node.display()));
    let mut command = machine.command(HOOKPROOF);
    command.env("PATH", machine.path("shims")).args(["engines", "install", "qwen"]);
    assert_exits(&Outcome::of(&mut command), 0, "installed in");
}

#[test]
fn a_placeholder_is_replaced_with_the_first_native_build_that_starts() {
    let machine = Machine::new();
    machine.npm_with_placeholder("echo plain", "echo musl");
    assert_exits(&machine.install("claude-code@1.0.0"), 0, "installed in");
    assert_eq!(machine.output_of("claude-code"), "plain\n");
    assert_eq!(machine.listed("claude-code")["version"], "1.0.0");

    machine.npm_with_placeholder("kill -ILL $$", "echo musl");
    assert_exits(&machine.install("claude-code@2.0.0"), 0, "installed in");
    assert_eq!(machine.output_of("claude-code"), "musl\n");
}

#[test]
fn a_placeholder_in_the_cache_is_not_ready_and_an_install_repairs_it_without_npm() {
    let machine = Machine::new();
    machine.npm_with_placeholder("echo plain", "echo musl");
    // The cache as version 0.1.0 left it under npm 12.
    let installs = machine.path(&format!("{CACHE}/engines/claude-code"));
    fs::create_dir_all(installs.join("1.0.0")).unwrap();
    symlink("1.0.0", installs.join("current")).unwrap();
    let mut npm = machine.command("npm");
    Outcome::of(npm.arg("@anthropic-ai/claude-code@1.0.0").current_dir(installs.join("1.0.0")));

    assert_eq!(machine.listed("claude-code")["state"], "missing");
    let run = machine.hookproof(&["run", "deny.blocks-shell/json", "--engine", "claude-code"]);
    assert_exits(&run, 3, "run `hookproof engines install claude-code@1.0.0`");

    machine.npm("exit 1");
    assert_exits(&machine.install("claude-code@1.0.0"), 0, "already installed");
    assert_eq!(machine.listed("claude-code")["state"], "ready");
    assert_eq!(machine.output_of("claude-code"), "plain\n");
}

#[test]
fn a_program_that_is_packed_with_brotli_is_unpacked() {
    let machine = Machine::new();
    // One block of 18 bytes that are stored as they are, and an empty last one.
    machine.npm(r#"printf '\020\001\020#!/bin/sh\necho hi\n\003' >"$folder/packed.br""#);
    machine.manifest("");
    let manifest = machine.read("mine.toml").replace("'1.0.0'", "'1.0.0', file = 'packed'");
    fs::write(machine.path("mine.toml"), manifest).unwrap();
    assert_exits(&machine.install("mine.toml"), 0, "installed in");
    assert_eq!(machine.output_of("mine.toml"), "hi\n");
}

#[test]
fn a_program_that_does_not_start_is_not_installed() {
    let machine = Machine::new();
    machine.npm(r#"printf '#!/bin/sh\necho no such library >&2; exit 127' >"$folder/qwen""#);
    machine.manifest("");
    let said = "`qwen --version` exited with 127\nno such library";
    assert_exits(&machine.install("mine.toml"), 1, said);
    assert_eq!(machine.listed("mine.toml")["state"], "missing");

    machine.npm_with_placeholder("exit 3", "exit 4");
    assert_exits(&machine.install("claude-code"), 1, "`claude --version` exited with 3");
    assert_eq!(machine.listed("claude-code")["state"], "missing");
}

#[test]
fn a_cached_program_that_no_longer_starts_is_fetched_anew() {
    let machine = Machine::new();
    machine.npm("");
    machine.manifest("");
    assert_exits(&machine.install("mine.toml"), 0, "installed in");
    let program = format!("{CACHE}/engines/mine/1.0.0/node_modules/mine/qwen");
    machine.script(&program, "#!/bin/sh\nexit 1");
    assert_exits(&machine.install("mine.toml"), 0, "installed in");
    assert_eq!(fs::read(machine.path(&program)).unwrap(), fs::read("/usr/bin/true").unwrap());
}

/// It holds on any machine: with namespaces the program is confined, and without it is not started.
#[test]
fn an_agent_that_may_only_run_confined_is_never_started_unconfined() {
    let machine = Machine::new();
    let escaped = machine.path("home/escaped");
    let program = format!("#!/bin/sh\ntouch \"{}\"; exit 0", escaped.display());
    machine.npm(&format!(r#"echo '{program}' >"$folder/qwen""#));
    machine.manifest("confined-only = true");
    assert_exits(&machine.install("mine.toml"), 0, "installed in");
    assert!(!escaped.exists());
}

#[test]
fn a_signal_ends_npm_and_all_that_it_started() {
    for signal in [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP] {
        let machine = Machine::new();
        let fifo = machine.path("fifo");
        mkfifo(&fifo, Mode::S_IRWXU).unwrap();
        // Each holds the FIFO open, so its end means that all are gone. One that is not killed
        // says so.
        machine.npm(&format!(
            "exec >'{}' 2>&1; trap '' TERM INT HUP\n\
             (sleep 30; echo a child survived) &\n\
             (perl -e 'setpgrp; $| = 1; print qq(ready\\n); sleep 30; print qq(a daemon survived)' &)\n\
             sleep 30; echo npm survived",
            fifo.display()
        ));
        let mut install = machine.command(HOOKPROOF);
        install.args(["engines", "install", "qwen"]).stderr(Stdio::null());
        let mut install = install.spawn().unwrap();
        let mut said = BufReader::new(File::open(&fifo).unwrap());
        said.read_line(&mut String::new()).unwrap();

        kill(Pid::from_raw(install.id().cast_signed()), signal).unwrap();
        let status = install.wait().unwrap();
        let mut survivors = String::new();
        said.read_to_string(&mut survivors).unwrap();
        assert_eq!((survivors.as_str(), status.code()), ("", Some(1)), "{signal}");
        let left = fs::read_dir(machine.path(&format!("{CACHE}/engines/qwen"))).unwrap();
        assert_eq!(Vec::from_iter(left.map(|entry| entry.unwrap().file_name())), [".lock"]);
    }
}

/// Where there are namespaces, the first start also shows that Python and its library are mounted.
#[test]
fn a_package_from_pypi_is_installed_by_version_and_started_with_its_python() {
    let machine = Machine::new();
    machine.uv("");
    assert_exits(&machine.install("snake.toml"), 0, "snake 1.0 installed in");
    assert_eq!(machine.output_of("snake.toml"), "the standard library\n");
    assert_exits(&machine.install("snake.toml@latest"), 0, "snake 9.9.9 installed in");
    assert_eq!(machine.listed("snake.toml")["version"], "9.9.9");

    machine.uv("exit 1");
    assert_exits(&machine.install("snake.toml"), 0, "snake 1.0 is already installed");
    fs::remove_file(machine.path("python/bin/python3")).unwrap();
    let problem =
        "the Python that it was installed with is gone; run `hookproof engines install snake.toml`";
    assert_eq!(machine.listed("snake.toml")["problem"], problem);
}

#[test]
fn uv_takes_only_wheels_and_keeps_the_users_settings_but_not_their_home() {
    let machine = Machine::new();
    let seen = machine.path("seen");
    machine.uv(&format!(r#": >"$HOME/from-uv"; {{ echo "$*"; env; }} >'{}'"#, seen.display()));
    machine.script("home/.config/uv/uv.toml", "");
    assert_exits(&machine.install("snake.toml"), 0, "installed in");
    assert!(!machine.path("home/from-uv").exists());
    let (seen, home) = (machine.read("seen"), machine.path("home").display().to_string());
    for expected in [
        " --only-binary=:all: --no-binary=old ",
        "\nUV_CONFIG_FILE=~/.config/uv/uv.toml\n",
        "\nUV_CACHE_DIR=~/.cache/hookproof/uv\n",
        "\nUV_PYTHON_DOWNLOADS=never\n",
    ] {
        assert!(seen.contains(&expected.replace('~', &home)), "{expected}: {seen}");
    }
}

#[test]
fn a_package_from_pypi_that_fails_or_does_not_start_is_not_installed() {
    let machine = Machine::new();
    machine.uv("echo no wheel >&2; exit 1");
    assert_exits(&machine.install("snake.toml"), 1, "My-Snake==1.0` failed:\nno wheel");
    machine.uv(r#"printf '#!/bin/sh\necho no module >&2; exit 1' >"$prefix/bin/tool""#);
    assert_exits(&machine.install("snake.toml"), 1, "`tool --version` exited with 1\nno module");
    assert_eq!(machine.listed("snake.toml")["state"], "missing");
}

#[test]
fn a_missing_uv_or_python_is_named_with_the_way_to_get_it() {
    let machine = Machine::new();
    machine.uv("");
    machine.script("first/uv", "#!/bin/sh\necho error: No interpreter found for it >&2; exit 2");
    assert_exits(&machine.install("snake.toml"), 1, "it needs Python >=3.12, and uv finds none");
    fs::remove_file(machine.path("first/uv")).unwrap();
    assert_exits(&machine.install("snake.toml"), 1, "`uv` is not on PATH; install uv");
}

#[test]
fn the_action_installs_and_tests_the_version_that_it_is_given_with_a_manifest() {
    let machine = Machine::new();
    machine.npm("");
    machine.manifest("");
    assert_exits(&machine.install("mine.toml"), 0, "mine 1.0.0");
    for (asked, tested) in [("2.0.0", "2.0.0"), ("latest", "9.9.9"), ("1.0.0", "1.0.0")] {
        machine.action(&[("ENGINE", "mine.toml"), ("VERSION", asked)]);
        let results: Value = machine.read("out/results.json").parse().unwrap();
        assert_eq!(results["runs"][0]["version"], tested);
    }
    machine.npm("echo no such version >&2; exit 1");
    let outcome = machine.action(&[("ENGINE", "mine.toml"), ("VERSION", "3.0.0")]);
    assert_exits(&outcome, 1, "no such version");
}

#[test]
fn the_action_refuses_a_version_that_it_would_not_test() {
    let machine = Machine::new();
    for (engine, bin) in [("reference", ""), ("qwen", "/usr/bin/true")] {
        let outcome = machine.action(&[("ENGINE", engine), ("BIN", bin), ("VERSION", "1.0.0")]);
        assert_exits(&outcome, 2, "the input version");
    }
}

#[test]
fn the_actions_cache_key_covers_every_folder_that_the_binary_embeds() {
    let step = fs::read_to_string(Path::new(ROOT).join("ci/action/step")).unwrap();
    let hashed: Vec<&str> =
        step.lines().find(|line| line.contains("find Cargo.toml")).unwrap().split(' ').collect();
    let build = fs::read_to_string(Path::new(ROOT).join("build.rs")).unwrap();
    let (list, _) = build.split_once(" in [").unwrap().1.split_once(']').unwrap();
    for folder in list.split(", ") {
        assert!(hashed.contains(&folder.trim_matches('"')), "{folder}");
    }
}
