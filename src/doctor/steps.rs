//! A command line as the programs that it runs, each with where its input and output go.

use crate::shell::{self, Command, Piece, Word};

pub(super) const SHELLS: [&str; 4] = ["bash", "dash", "sh", "zsh"];
/// Words that only give a line its shape.
const KEYWORDS: [&str; 12] =
    ["!", "do", "done", "elif", "else", "esac", "fi", "if", "then", "while", "{", "}"];
/// What decides by its arguments, and prints nothing.
const TESTS: [&str; 4] = ["[", "[[", "case", "test"];
/// Programs that make text of their input.
const FILTERS: [&str; 10] =
    ["cat", "cut", "egrep", "grep", "head", "jq", "sed", "tail", "tr", "wc"];
/// How deep lines inside `$(...)` and `sh -c` are followed.
const DEPTH: usize = 8;

/// One program, test or assignment.
pub(super) struct Step {
    pub words: Vec<Word>,
    /// It reads a pipe or a here-string, and not the hook's input.
    pub is_fed: bool,
    /// Its output goes into a pipe or a substitution, and not to the engine.
    pub is_captured: bool,
    /// It is `NAME=(...)`, whose further words are items.
    is_array: bool,
}

impl Step {
    /// The program and its arguments, up to the first redirection.
    pub fn invocation(&self) -> &[Word] {
        if self.is_array {
            return &[];
        }
        let start = self.words.iter().take_while(|word| word.assigns().is_some()).count();
        let words = &self.words[start..];
        &words[..words.iter().position(is_redirection).unwrap_or(words.len())]
    }

    pub fn arguments(&self) -> &[Word] {
        self.invocation().get(1..).unwrap_or(&[])
    }

    pub fn runs(&self, programs: &[&str]) -> bool {
        let program = self.invocation().first().and_then(Word::literal);
        program.is_some_and(|name| programs.contains(&name))
    }

    pub fn is_test(&self) -> bool {
        self.runs(&TESTS)
    }

    pub fn is_filter(&self) -> bool {
        self.runs(&FILTERS)
    }

    pub fn exits_with(&self, code: &str) -> bool {
        self.runs(&["exit"]) && self.arguments().first().and_then(Word::literal) == Some(code)
    }

    /// Where each `>` leads, such as `&2` or `/dev/null`.
    pub fn output_targets(&self) -> Vec<String> {
        let texts: Vec<String> = self.words.iter().map(Word::text).collect();
        let mut targets = Vec::new();
        for (index, text) in texts.iter().enumerate() {
            match (text.strip_prefix('>'), texts.get(index + 1)) {
                (Some(""), Some(next)) if !next.starts_with('>') => targets.push(next.clone()),
                (Some(""), _) | (None, _) => {}
                (Some(target), _) => targets.push(target.to_owned()),
            }
        }
        targets
    }

    /// Whether what it prints is the hook's own output.
    pub fn is_heard(&self) -> bool {
        !self.is_captured && self.output_targets().is_empty()
    }

    /// The line that it hands to another shell.
    fn inner_line(&self) -> Option<&str> {
        match self.arguments() {
            [flag, line, ..] if self.runs(&SHELLS) && flag.literal() == Some("-c") => {
                line.literal()
            }
            _ => None,
        }
    }
}

/// The steps of these commands, and of the lines inside them.
pub(super) fn steps(commands: &[Command]) -> Vec<Step> {
    let (mut all, mut level) = (Vec::new(), own_steps(commands, false));
    for _ in 0..DEPTH {
        let mut inner = Vec::new();
        for step in level {
            for piece in step.words.iter().flat_map(|word| &word.0) {
                if let Piece::Expansion { name, runs: true, .. } = piece {
                    inner.extend(own_steps(&shell::split(name), true));
                }
            }
            match step.inner_line() {
                Some(line) => inner.extend(own_steps(&shell::split(line), !step.is_heard())),
                None => all.push(step),
            }
        }
        level = inner;
    }
    all
}

fn own_steps(commands: &[Command], is_captured: bool) -> Vec<Step> {
    let mut steps = Vec::<Step>::new();
    let (mut after_pipe, mut goes_on, mut in_case) = (false, false, false);
    for command in commands {
        let is_piped = command.then == "|";
        let is_fed = std::mem::replace(&mut after_pipe, is_piped);
        let words = command.words.iter().skip_while(|word| is_one_of(word, &KEYWORDS));
        let words: Vec<Word> = words.cloned().collect();
        // The splitter also breaks a line inside `[[ ]]`, an array and a `case`'s patterns.
        let is_pattern = in_case && words.len() == 1 && is_pattern(&words[0], &command.then);
        match steps.last_mut() {
            Some(last) if goes_on => last.words.extend(words),
            _ if is_pattern || words.is_empty() => {}
            _ => {
                let arrows = words.iter().filter(|word| word.text().starts_with('<')).count();
                let is_fed = is_fed || arrows == "<<<".len();
                let is_array = command.then == "(" && words[0].tail().ends_with('=');
                steps.push(Step { words, is_fed, is_captured: is_captured || is_piped, is_array });
            }
        }
        let Some(last) = steps.last() else { continue };
        let closes_test = command.words.iter().any(|word| is_one_of(word, &["]]"]));
        let opens_array = command.then == "(" && last.is_array;
        goes_on = opens_array || (last.runs(&["[["]) && !closes_test);
        in_case |= last.runs(&["case"]);
    }
    steps
}

fn is_pattern(word: &Word, then: &str) -> bool {
    then == ")" || (then == "|" && word.text().contains('*'))
}

pub(super) fn is_one_of(word: &Word, texts: &[&str]) -> bool {
    word.literal().is_some_and(|text| texts.contains(&text))
}

fn is_redirection(word: &Word) -> bool {
    matches!(word.0.first(), Some(Piece::Text(text)) if text.starts_with(['>', '<']))
}

/// Whether the splitter sees every quote of a line as a shell does. It knows neither here-documents
/// nor `$'...'`, and finds the end of an expansion by counting brackets, also quoted ones.
pub(super) fn is_read_exactly(line: &str) -> bool {
    let commands = shell::split(line);
    let mut pieces = commands.iter().flat_map(|command| &command.words).flat_map(|word| &word.0);
    let is_cut_short = |piece: &Piece| match piece {
        Piece::Expansion { name, .. } => {
            ['"', '\''].iter().any(|quote| name.matches(*quote).count() % 2 == 1)
                || name.ends_with('\\')
                || name.split_whitespace().any(|word| word == "case")
        }
        Piece::Text(_) => false,
    };
    !line.replace("<<<", "").contains("<<") && !line.contains("$'") && !pieces.any(is_cut_short)
}
