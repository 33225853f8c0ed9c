use pretty_assertions::assert_eq;

use super::*;
use crate::contract::Feature;

const SMALL: &str = r#"format = 1
name = "small"
dialect = "claude-code"
wire = "chat"
features = ["read", "cancel"]
[program]
names = ["small"]
[surfaces.headless]
driver = "per-prompt"
[[launch]]
args = ["{prompt}"]
"#;

fn parse(text: &str) -> Result<Manifest, SourceError> {
    Text {
        file: "small.toml".into(),
        text: text.into(),
        folder: None,
        version: None,
        surface: None,
    }
    .try_into()
}

#[test]
fn every_built_in_manifest_loads_under_its_own_name() {
    for name in Manifest::names() {
        let manifest = Manifest::load(name).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(manifest.describe(None, None).unwrap().name, name);
    }
}

#[test]
fn a_surface_with_a_program_of_its_own_has_its_own_install_version_and_dialect() {
    let on = |surface| Manifest::load("claude-code").unwrap().on(Some(surface)).unwrap();
    let (sdk, terminal) = (on(Surface::Sdk), on(Surface::Terminal));
    assert_eq!([sdk.install_name(), terminal.install_name()], ["claude-code.sdk", "claude-code"]);
    let install = "hookproof engines install claude-code@1.2.3";
    assert_eq!(terminal.install_command(Some("1.2.3")), install);
    assert_eq!(sdk.install_command(Some("1.2.3")), format!("{install} --surface sdk"));
    assert_ne!(sdk.wanted_version(), terminal.wanted_version());
    assert!(sdk.host().is_some_and(|script| script.contains("sdk.query(")));
    for (asked, used) in [(None, "claude-code-sdk"), (Some("claude-code"), "claude-code")] {
        assert_eq!(sdk.describe(None, asked).unwrap().dialect.name(), used);
    }
    assert!(terminal.describe(None, Some("claude-code-sdk")).is_err());
}

#[test]
fn a_mistake_is_reported_with_its_place_and_cause() {
    for (old, new, message) in [
        ("args", "arg", "11:1: unknown key `arg`; did you mean `args`?"),
        ("{prompt}", "{promt}", "10:1: unknown placeholder `{promt}`; did you mean `prompt`?"),
        ("{prompt}", "{rule}", "10:1: unknown placeholder `{rule}`"),
        ("claude-code", "claude", "3:11: unknown dialect `claude`; did you mean `claude-code`?"),
        ("\"small\"\n", "\"../x\"\n", "2:8: `name` may hold only letters"),
        ("wire = \"chat\"", "", "8:1: a driver needs the manifest's `wire`"),
        ("\"cancel\"", "\"cancle\"", "5:21: unknown variant `cancle`; did you mean `cancel`?"),
        (
            "[program]",
            "[tools.shel]\n[program]",
            "6:8: unknown variant `shel`; did you mean `shell`?",
        ),
        ("\"read\"", "\"patch\"", "5:12: the feature `patch` needs `tools.patch`"),
        ("\"read\"", "\"deny-rules\"", "5:12: the feature `deny-rules` needs a layer"),
        ("\"read\"", "\"approvals\"", "8:1: the driver `per-prompt` cannot drive `approvals`"),
        ("args = [\"{prompt}\"]", "files.'../x' = ''", "11:1: `../x` must be a path from HOME"),
        ("[[launch]]", "requests.x.method = 'y'\n[[launch]]", "10:1: `requests` needs the driver"),
        ("[[launch]]", "notices.ignore = ['(']\n[[launch]]", "10:18: "),
    ] {
        let error = parse(&SMALL.replacen(old, new, 1)).unwrap_err().to_string();
        assert!(error.starts_with(&format!("small.toml:{message}")), "{new}: {error}");
    }
}

#[test]
fn a_surface_takes_away_what_it_cannot_drive_and_keeps_the_reason() {
    let text = SMALL.replace("[[launch]]", "undriven.cancel = 'no signal'\n[[launch]]");
    let description = parse(&text).unwrap().describe(None, None).unwrap();
    assert_eq!(description.features, [Feature::Read.into()].into());
    assert_eq!(description.undriven, [(Feature::Cancel.into(), "no signal".into())].into());
}

#[test]
fn a_surface_or_dialect_that_the_agent_lacks_is_answered_with_those_it_has() {
    let manifest = parse(SMALL).unwrap();
    let error = |surface, dialect| manifest.describe(surface, dialect).unwrap_err().to_string();
    assert_eq!(error(Some(Surface::Acp), None), "small has no surface `acp`; it has `headless`");
    assert_eq!(error(None, Some("cursor")), "small has no dialect `cursor`; it has `claude-code`");
}

#[test]
fn a_version_cannot_name_a_path_or_another_package() {
    for version in ["", "..", "npm:other", "-g", "^1"] {
        let loaded = Manifest::load(&format!("qwen@{version}"));
        assert!(matches!(loaded, Err(ManifestError::Version(_))), "{version}");
    }
}

/// `SNAPSHOTS=overwrite` writes the file anew.
#[test]
fn the_published_schema_is_the_one_that_the_types_give() {
    let schema = format!("{:#}\n", schemars::schema_for!(Spec).as_value());
    let published = snapbox::file!["../../../schemas/manifest.json": Text].raw();
    snapbox::assert_data_eq!(schema, published);
}
