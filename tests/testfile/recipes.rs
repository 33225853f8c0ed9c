//! Each recipe of the manual passes as it is written, and not with a hook that does nothing.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::project::*;

/// The text between `start` and the next `end`.
fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

fn project_of(recipe: &str, script: &str) -> Project {
    let project = Project::new(script, between(recipe, "```toml\n", "```").unwrap());
    fs::set_permissions(project.path("guard.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    let event = between(recipe, "Event `", "`").unwrap();
    let matcher = between(recipe, ", matcher `", "`").unwrap_or("");
    project.configure(hooks(event, matcher, "sh \"$CLAUDE_PROJECT_DIR\"/guard.sh"));
    project
}

#[test]
#[ignore = "the recipes need jq"]
fn each_recipe_passes_with_its_hook_and_fails_without() {
    let recipes: Vec<&str> = include_str!("../../docs/recipes.md").split("\n## ").skip(1).collect();
    assert!(recipes.len() > 1);
    for recipe in recipes {
        let script = between(recipe, "```sh\n", "```").unwrap();
        let holds_under_stress = recipe.contains("also holds under");
        let arguments = ["test", "--strict", "--stress"];
        let output =
            project_of(recipe, script).run(&arguments[..2 + usize::from(holds_under_stress)]);
        assert!(output.status.success(), "{recipe}\n{}", said(&output));
        let idle = project_of(recipe, "cat >/dev/null").test(&[]);
        assert_eq!(idle[0]["verdict"], "fail", "{recipe}");
    }
}
