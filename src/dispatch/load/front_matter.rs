//! Reads YAML, such as that at the head of a skill's or an agent's Markdown file.

use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::Value;

use super::tree::{Kind, Member, Node, SyntaxError};

/// Hooks stand five levels down.
const DEEPEST: usize = 64;

/// One top-level key of the front matter, as a table with that key alone.
///
/// Each key is parsed by itself, because agents put up with a `description` that is not YAML.
pub(super) fn key(text: &str, name: &str) -> Option<Result<Node, SyntaxError>> {
    Some(yaml_in(text, block_of(text, name)?))
}

impl Node {
    pub fn from_yaml(text: &str) -> Result<Self, SyntaxError> {
        yaml_in(text, 0..text.len())
    }
}

fn yaml_in(text: &str, block: Range<usize>) -> Result<Node, SyntaxError> {
    let yaml = &text[block.clone()];
    let offsets = yaml.char_indices().map(|(offset, _)| block.start + offset);
    let mut builder = Builder {
        events: Parser::new_from_str(yaml),
        offsets: offsets.chain([block.end]).collect(),
    };
    builder.node(0).and_then(|node| node.ok_or((block, "this is not YAML".into())))
}

/// The bytes from the key's line up to the next line that starts at the margin.
pub(super) fn block_of(text: &str, name: &str) -> Option<Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let first = lines.next().filter(|line| line.trim() == "---")?;
    let (mut offset, mut block) = (first.len(), None::<Range<usize>>);
    for line in lines {
        let is_inside = line.starts_with([' ', '\t', '\r', '\n', '#', '-']);
        match &mut block {
            _ if line.trim_end() == "---" => return block,
            None if line.strip_prefix(name).is_some_and(|rest| rest.starts_with(':')) => {
                block = Some(offset..offset + line.len());
            }
            Some(block) if is_inside && block.end == offset => block.end += line.len(),
            _ => {}
        }
        offset += line.len();
    }
    None
}

struct Builder<'a> {
    /// After an error it gives that error for ever, so it is never read to its end.
    events: Parser<'a, StrInput<'a>>,
    /// The parser counts characters. This is each one's place in the file.
    offsets: Vec<usize>,
}

impl Builder<'_> {
    fn offset(&self, character: usize) -> usize {
        self.offsets[character.min(self.offsets.len() - 1)]
    }

    /// The next value, or nothing at the end of a list or a table.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, SyntaxError> {
        let Some(next) = self.events.next() else { return Ok(None) };
        let (event, place) = next.map_err(|error| {
            let at = self.offset(error.marker().index());
            (at..at, error.info().to_owned())
        })?;
        let span = self.offset(place.start.index())..self.offset(place.end.index());
        let kind = match event {
            _ if depth > DEEPEST => return Err((span, "this is nested too deeply".into())),
            Event::StreamStart | Event::DocumentStart(..) => return self.node(depth),
            Event::Alias(_) => return Err((span, "hookproof does not follow YAML aliases".into())),
            Event::Scalar(text, style, ..) => Kind::Scalar(scalar(&text, style)),
            Event::SequenceStart(..) => Kind::List(self.items(depth)?),
            Event::MappingStart(..) => Kind::Object(self.members(depth)?),
            _ => return Ok(None),
        };
        Ok(Some(Node { span, kind }))
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Node>, SyntaxError> {
        std::iter::from_fn(|| self.node(depth + 1).transpose()).collect()
    }

    fn members(&mut self, depth: usize) -> Result<Vec<Member>, SyntaxError> {
        let mut members = Vec::new();
        let mut items = self.items(depth)?.into_iter();
        while let Some((key, value)) = items.next().zip(items.next()) {
            let name = key.text().map_or_else(|| key.value().to_string(), str::to_owned);
            members.push(Member { key: name, key_span: key.span, value, replaced: false });
        }
        Ok(members)
    }
}

/// Without quotes, a number, `true`, `false` and `null` are what they are in JSON.
fn scalar(text: &str, style: ScalarStyle) -> Value {
    match style {
        ScalarStyle::Plain if ["", "~"].contains(&text) => Value::Null,
        ScalarStyle::Plain => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        _ => text.into(),
    }
}
