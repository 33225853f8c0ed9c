//! Splits a command line into its commands and words, and keeps how each variable was quoted.
//! It knows lists, pipes, quotes and expansions, and none of the shell's keywords.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::ops::Range;
use std::str::CharIndices;

/// How deep commands inside `$(...)` are followed.
const SUBSTITUTION_DEPTH: usize = 8;

/// A program with its arguments.
#[derive(Debug, Default)]
pub(crate) struct Command {
    pub words: Vec<Word>,
    /// Where each word stands in the line, with its quotes.
    pub spans: Vec<Range<usize>>,
    /// The operator that follows, such as `&&`, or nothing at the end.
    pub then: String,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Word(pub Vec<Piece>);

#[derive(Debug, Clone)]
pub(crate) enum Piece {
    Text(String),
    /// `name` is what stands inside `${...}` or `$(...)`, or after `$`.
    Expansion {
        name: String,
        quoted: bool,
        braced: bool,
        /// It is a command's output, and not a variable.
        runs: bool,
        /// Where it stands in the line.
        span: Range<usize>,
    },
}

impl Command {
    fn push(&mut self, word: Word, span: Range<usize>) {
        if !word.0.is_empty() {
            self.words.push(word);
            self.spans.push(span);
        }
    }

    /// The program and its arguments, without the assignments ahead of them.
    pub fn invocation(&self) -> &[Word] {
        let assignments = self.words.iter().take_while(|word| word.assigns().is_some()).count();
        &self.words[assignments..]
    }
}

impl Word {
    /// The word without its quotes, and with each expansion left in place.
    pub fn text(&self) -> String {
        let pieces = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Expansion { name, runs: true, .. } => format!("$({name})"),
            Piece::Expansion { name, braced: true, .. } => format!("${{{name}}}"),
            Piece::Expansion { name, .. } => format!("${name}"),
        });
        pieces.collect()
    }

    /// The word's value, if all that it expands is among these.
    pub fn expand(&self, values: &BTreeMap<String, String>) -> Option<String> {
        let pieces = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => Some(text.as_str()),
            Piece::Expansion { name, .. } => values.get(name).map(String::as_str),
        });
        pieces.collect()
    }

    /// The text, if nothing in it is expanded.
    pub fn literal(&self) -> Option<&str> {
        match self.0.as_slice() {
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// The text that it ends with.
    pub fn tail(&self) -> &str {
        match self.0.last() {
            Some(Piece::Text(text)) => text,
            _ => "",
        }
    }

    /// The variable's name, if this is `NAME=...`.
    pub fn assigns(&self) -> Option<&str> {
        let Piece::Text(text) = self.0.first()? else { return None };
        text.split_once('=').map(|(name, _)| name).filter(|name| name.chars().all(is_name))
    }

    fn push(&mut self, c: char) {
        match self.0.last_mut() {
            Some(Piece::Text(text)) => text.push(c),
            _ => self.0.push(Piece::Text(c.into())),
        }
    }
}

fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// A redirection stays among the words, starting with its `>` or `<`.
pub(crate) fn split(line: &str) -> Vec<Command> {
    let (mut commands, mut command, mut word) = (Vec::new(), Command::default(), Word::default());
    let mut chars = Reader(line.char_indices().peekable());
    let (mut quoted, mut start) = (false, 0);
    while let Some((at, c)) = chars.0.next() {
        match c {
            '"' => quoted = !quoted,
            '\\' => match chars.next_if(|next| !quoted || "\"$`\\\n".contains(next)) {
                Some('\n') => {}
                escaped => word.push(escaped.unwrap_or(c)),
            },
            '$' | '`' => match expansion(line, at, quoted, &mut chars) {
                Some(piece) => word.0.push(piece),
                None => word.push(c),
            },
            _ if quoted => word.push(c),
            '\'' => chars.by_ref().take_while(|c| *c != '\'').for_each(|c| word.push(c)),
            '#' if word.0.is_empty() => while chars.next_if(|c| c != '\n').is_some() {},
            '&' if word.tail().ends_with(['>', '<']) => word.push(c),
            ' ' | '\t' | '>' | '<' | ';' | '&' | '|' | '\n' | '(' | ')' => {
                command.push(std::mem::take(&mut word), start..at);
                start = at + 1;
                if "><".contains(c) {
                    word.push(c);
                    start = at;
                } else if !" \t".contains(c) {
                    command.then =
                        std::iter::once(c).chain(chars.next_if(|next| next == c)).collect();
                    start = at + command.then.len();
                    commands.push(std::mem::take(&mut command));
                }
            }
            _ => word.push(c),
        }
    }
    command.push(word, start..line.len());
    commands.push(command);
    commands.retain(|command| !command.words.is_empty());
    commands
}

/// The characters of a line, of which each knows its place.
struct Reader<'a>(Peekable<CharIndices<'a>>);

impl Reader<'_> {
    fn next_if(&mut self, wanted: impl FnOnce(char) -> bool) -> Option<char> {
        self.0.next_if(|(_, c)| wanted(*c)).map(|(_, c)| c)
    }
}

impl Iterator for Reader<'_> {
    type Item = char;

    fn next(&mut self) -> Option<char> {
        self.next_if(|_| true)
    }
}

/// The commands of a line, and those that run inside its substitutions.
pub(crate) fn all_commands(line: &str) -> Vec<Command> {
    let (mut all, mut level) = (Vec::new(), split(line));
    for _ in 0..SUBSTITUTION_DEPTH {
        let pieces = level.iter().flat_map(|command| &command.words).flat_map(|word| &word.0);
        let inner = pieces.flat_map(|piece| match piece {
            Piece::Expansion { name, runs: true, .. } => split(name),
            _ => Vec::new(),
        });
        let inner = inner.collect();
        all.extend(std::mem::replace(&mut level, inner));
    }
    all
}

/// Reads what follows the `$` or the backtick at `start`.
fn expansion(line: &str, start: usize, quoted: bool, chars: &mut Reader) -> Option<Piece> {
    let (name, braced, runs): (String, _, _) = if line[start..].starts_with('`') {
        (chars.take_while(|c| *c != '`').collect(), true, true)
    } else if let Some(open) = chars.next_if(|c| "{(".contains(c)) {
        let (close, mut depth) = (if open == '{' { '}' } else { ')' }, 1);
        let inside = chars.take_while(|c| {
            depth += i32::from(*c == open) - i32::from(*c == close);
            depth > 0
        });
        (inside.collect(), true, open == '(')
    } else {
        (std::iter::from_fn(|| chars.next_if(is_name)).collect(), false, false)
    };
    let span = start..chars.0.peek().map_or(line.len(), |(end, _)| *end);
    (braced || !name.is_empty()).then_some(Piece::Expansion { name, quoted, braced, runs, span })
}
