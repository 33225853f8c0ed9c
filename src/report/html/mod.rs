//! One self-contained page: a card for each agent, a table of clauses, and the evidence behind each
//! cell.

mod cards;
mod columns;
mod guide;
mod table;

use std::collections::BTreeSet;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use self::columns::Column;
use self::guide::Guide;
use super::gate::{Decision, Gate, Stale};
use super::matrix::Matrix;
use super::notice::NoticeKind;
use super::text;

/// The ending of each name turns on HTML escaping.
const TEMPLATES: [(&str, &str); 6] = [
    ("macros.html", include_str!("templates/macros.html")),
    ("page.html", include_str!("templates/page.html")),
    ("cards.html", include_str!("templates/cards.html")),
    ("table.html", include_str!("templates/table.html")),
    ("evidence.html", include_str!("templates/evidence.html")),
    ("key.html", include_str!("templates/key.html")),
];
const STYLE: &str = include_str!("page.css");
/// They share one scope, and the last starts the others.
const SCRIPTS: [&str; 6] = [
    include_str!("scripts/dom.js"),
    include_str!("scripts/search.js"),
    include_str!("scripts/filter.js"),
    include_str!("scripts/keys.js"),
    include_str!("scripts/evidence.js"),
    include_str!("scripts/page.js"),
];

/// What each part of the page is made from.
struct Page<'a> {
    gate: &'a Gate<'a>,
    matrix: Matrix<'a>,
    columns: Vec<Column<'a>>,
    guide: Guide,
}

pub(crate) fn write(gate: &Gate) -> Result<String, minijinja::Error> {
    let page = Page {
        gate,
        matrix: Matrix::new(&gate.results.runs),
        columns: columns::columns(gate.results),
        guide: Guide::load(),
    };
    let mut content = content(&page);
    spell_out(&mut content);
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    for (name, template) in TEMPLATES {
        environment.add_template(name, template)?;
    }
    let body = environment.get_template("page.html")?.render(Serde(&content))?;
    // The page may be printed into a CI log, which obeys `::` and `##[`.
    let body = body.replace("::", ":&#58;").replace('[', "&#91;");
    let styled = body.replacen("<style>", &format!("<style>\n{STYLE}"), 1);
    Ok(styled.replacen("<script>", &format!("<script>\n{}", SCRIPTS.concat()), 1) + "\n")
}

fn content(page: &Page) -> Value {
    let Page { gate, matrix, columns, .. } = page;
    let notices = gate.notices();
    let troubled = notices.iter().any(|one| one.kind.fails() || one.kind == NoticeKind::Missing);
    let agents = columns.chunk_by(|a, b| a.engine == b.engine);
    let made = matrix.runs.iter().filter_map(|run| gate.results.provenance_of(run));
    json!({
        "tool": env!("CARGO_PKG_VERSION"),
        "noun": matrix.noun(),
        "count": text::count(matrix.rows.len(), matrix.noun()),
        // With no baseline the failures are the page's content, and need no banner.
        "banner": (gate.baseline.is_some() || troubled).then(|| gate.conclusion()),
        "notices": Vec::from_iter(notices.iter().map(|n| [n.kind.label(), n.text])),
        "passed": gate.decision() == Decision::Passed,
        "stale": Vec::from_iter(gate.stale.iter().map(|s| format!("{}: {}", s.name, Stale::ADVICE))),
        "dates": BTreeSet::from_iter(made.map(|made| &made.date)),
        "surfaces": BTreeSet::from_iter(matrix.runs.iter().map(|run| run.surface)),
        "runs": columns,
        "agents": Vec::from_iter(agents.map(|runs| json!({ "name": runs[0].engine, "runs": runs }))),
        "cards": if matrix.has_clauses() { cards::cards(page) } else { Vec::new() },
        "totals": table::totals(page),
        "areas": table::areas(page),
        "hooks": table::hooks(page),
    })
}

/// The template escapes markup. This shows the control characters that a browser would hide.
fn spell_out(value: &mut Value) {
    match value {
        Value::String(string) => *string = text::visible(string),
        Value::Array(items) => items.iter_mut().for_each(spell_out),
        Value::Object(fields) => fields.values_mut().for_each(spell_out),
        _ => {}
    }
}
