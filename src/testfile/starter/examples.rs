//! Makes up texts that a matcher or a permission rule selects.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

/// How many examples are kept of a pattern with many alternatives.
const MOST: usize = 8;
/// What stands where a pattern takes any text.
const ANY: &str = "notes";

/// Texts that a regular expression finds, one for each of its first alternatives.
pub(super) fn of_pattern(pattern: &str) -> Vec<String> {
    let tree = ParserBuilder::new().unicode(false).utf8(false).build().parse(pattern);
    let examples = tree.iter().flat_map(texts).filter_map(|bytes| String::from_utf8(bytes).ok());
    examples.filter(|text| !text.trim().is_empty()).collect()
}

fn texts(tree: &Hir) -> Vec<Vec<u8>> {
    match tree.kind() {
        HirKind::Empty | HirKind::Look(_) => vec![Vec::new()],
        HirKind::Literal(text) => vec![text.0.to_vec()],
        HirKind::Class(class) => Vec::from_iter(member(class).map(|byte| vec![byte])),
        HirKind::Capture(group) => texts(&group.sub),
        HirKind::Repetition(repeat) if repeat.max.is_none() && takes_any_word(&repeat.sub) => {
            vec![format!("{ANY:x<0$}", repeat.min.min(200) as usize).into_bytes()]
        }
        HirKind::Repetition(repeat) => {
            let times = repeat.min.min(200) as usize;
            texts(&repeat.sub).iter().map(|text| text.repeat(times)).collect()
        }
        HirKind::Alternation(all) => all.iter().flat_map(texts).take(MOST).collect(),
        HirKind::Concat(parts) => parts.iter().fold(vec![Vec::new()], |starts, part| {
            let ends = texts(part);
            let joined =
                starts.iter().flat_map(|start| ends.iter().map(|end| [&start[..], end].concat()));
            joined.take(MOST).collect()
        }),
    }
}

/// The plainest character of a class.
fn member(class: &Class) -> Option<u8> {
    (b'a'..=b'z').chain(b' '..=b'~').find(|byte| holds(class, *byte))
}

fn takes_any_word(tree: &Hir) -> bool {
    matches!(tree.kind(), HirKind::Class(class) if (b'a'..=b'z').all(|byte| holds(class, byte)))
}

fn holds(class: &Class, byte: u8) -> bool {
    match class {
        Class::Bytes(all) => all.iter().any(|range| (range.start()..=range.end()).contains(&byte)),
        Class::Unicode(all) => {
            all.iter().any(|range| (range.start()..=range.end()).contains(&char::from(byte)))
        }
    }
}

/// A command or a path that the pattern of a permission rule, such as `git push:*`, fits.
pub(super) fn of_glob(glob: &str) -> String {
    let start = glob.strip_suffix(":*").or(glob.strip_suffix(" *")).unwrap_or(glob);
    let mut text = start.replace("**/", "").replace("**", ANY).replace('*', ANY);
    while let Some((before, rest)) = text.split_once('{')
        && let Some((choices, after)) = rest.split_once('}')
    {
        text = format!("{before}{}{after}", choices.split(',').next().unwrap_or(""));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_example_is_found_by_its_pattern() {
        for pattern in [
            r"git\s+reset\s+--hard|rm\s+-rf",
            "^mcp__(github|jira)__.*$",
            r"\bnpm (i|install)\b",
            r"[A-Z]\w{7,}\d{2}",
            "Notebook.*|Web(Fetch|Search)",
        ] {
            let (regex, examples) = (regex_lite::Regex::new(pattern).unwrap(), of_pattern(pattern));
            assert!(!examples.is_empty(), "{pattern}");
            assert!(examples.iter().all(|text| regex.is_match(text)), "{pattern}: {examples:?}");
        }
    }

    #[test]
    fn a_glob_gets_a_plain_example() {
        assert_eq!(of_glob("git commit:*"), "git commit");
        assert_eq!(of_glob("src/**/*.{ts,tsx}"), "src/notes.ts");
    }
}
