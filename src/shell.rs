//! Splits a command line as far as the checks need. Unlike `shlex`, it keeps how each variable was
//! quoted.

use std::iter::Peekable;
use std::str::Chars;

/// A program with its arguments.
#[derive(Debug, Default)]
pub(crate) struct Command {
    pub words: Vec<Word>,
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
    },
}

impl Word {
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
    let mut chars = line.chars().peekable();
    let mut quoted = false;
    while let Some(c) = chars.next() {
        match c {
            '"' => quoted = !quoted,
            '\\' => match chars.next_if(|next| !quoted || "\"$`\\\n".contains(*next)) {
                Some('\n') => {}
                escaped => word.push(escaped.unwrap_or(c)),
            },
            '$' | '`' => match expansion(c, &mut chars) {
                Some((name, braced)) => word.0.push(Piece::Expansion { name, quoted, braced }),
                None => word.push(c),
            },
            _ if quoted => word.push(c),
            '\'' => chars.by_ref().take_while(|c| *c != '\'').for_each(|c| word.push(c)),
            '#' if word.0.is_empty() => while chars.next_if(|c| *c != '\n').is_some() {},
            '&' if word.tail().ends_with(['>', '<']) => word.push(c),
            ' ' | '\t' | '>' | '<' | ';' | '&' | '|' | '\n' | '(' | ')' => {
                command
                    .words
                    .extend(Some(std::mem::take(&mut word)).filter(|word| !word.0.is_empty()));
                if "><".contains(c) {
                    word.push(c);
                } else if !" \t".contains(c) {
                    command.then = std::iter::once(c).chain(chars.next_if_eq(&c)).collect();
                    commands.push(std::mem::take(&mut command));
                }
            }
            _ => word.push(c),
        }
    }
    command.words.extend(Some(word).filter(|word| !word.0.is_empty()));
    commands.push(command);
    commands.retain(|command| !command.words.is_empty());
    commands
}

fn expansion(start: char, chars: &mut Peekable<Chars>) -> Option<(String, bool)> {
    if start == '`' {
        return Some((chars.take_while(|c| *c != '`').collect(), true));
    }
    let Some(open) = chars.next_if(|c| "{(".contains(*c)) else {
        let name: String = std::iter::from_fn(|| chars.next_if(|c| is_name(*c))).collect();
        return (!name.is_empty()).then_some((name, false));
    };
    let (close, mut depth) = (if open == '{' { '}' } else { ')' }, 1);
    let inside = chars.take_while(|c| {
        depth += i32::from(*c == open) - i32::from(*c == close);
        depth > 0
    });
    Some((inside.collect(), true))
}
