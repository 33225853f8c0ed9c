//! Keeps text that hooks, engines and users wrote from acting on whatever shows it.

use std::fmt::Write;

/// Whether a terminal obeys `c`, XML forbids it, or it changes the reading order.
pub(super) fn is_invisible(c: char) -> bool {
    let layout = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    (c.is_control() && c != '\n' && c != '\t') || layout || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// Spells out control characters. Line feeds and tabs stay.
pub(crate) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        // Writing to a string cannot fail.
        let _ = match c {
            _ if !is_invisible(c) => shown.write_char(c),
            '\r' => shown.write_str("\\r"),
            _ if c.is_ascii_control() => write!(shown, "\\x{:02x}", c as u32),
            _ => write!(shown, "\\u{{{:x}}}", c as u32),
        };
    }
    shown
}

/// `visible`, on one line.
pub(crate) fn line(text: &str) -> String {
    visible(text.trim_end_matches('\n')).replace('\n', "\\n").replace('\t', "\\t")
}

/// `visible`, and inert in a CI log. GitHub's runner obeys a line that starts with `::` or
/// holds `##[`, and Azure's one that holds `##vso[`.
pub(crate) fn for_log(text: &str) -> String {
    defuse(&visible(text))
}

/// The second half of `for_log`, for text that already holds hookproof's own colours.
pub(crate) fn defuse(text: &str) -> String {
    let lines = text.split_inclusive('\n').map(|line| match line.trim_start().starts_with("::") {
        true => line.replacen("::", "\\::", 1),
        false => line.to_owned(),
    });
    lines.collect::<String>().replace("##[", "##\\[").replace("##vso[", "##vso\\[")
}

/// Inline Markdown that reads as `text`, in a table cell too.
pub(crate) fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    let text = line(text);
    for (at, c) in text.char_indices() {
        // GitHub makes links of `://`, `www.` and `@`, and emoji of `:name:`.
        let joins = c == ':' && !text[at + 1..].starts_with(' ');
        let links = c == '.' && text[..at].ends_with("www");
        if joins || links || "\\`*_[]<>|&~#!$@".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// `markdown` for a sentence whose `code spans` are kept.
pub(crate) fn markdown_prose(text: &str) -> String {
    if text.matches('`').count() % 2 == 1 || text.contains("``") {
        return markdown(text);
    }
    let parts = text.split('`').enumerate().map(|(index, part)| match index % 2 {
        1 => markdown_code(part),
        _ => markdown(part),
    });
    parts.collect()
}

/// A Markdown code span where one can hold `text`, and escaped text where not.
pub(crate) fn markdown_code(text: &str) -> String {
    let shown = defuse(&line(text));
    match shown.is_empty() || shown.contains(['`', '|', '<']) {
        true => markdown(text),
        false => format!("`{shown}`"),
    }
}

/// "1 case", "2 cases".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// At most `width` characters of a text, most of them from its end.
pub(crate) fn without_middle(text: &str, width: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= width {
        return text.to_owned();
    }
    let (start, end) = (width / 4, letters.len() + 1 - width * 3 / 4);
    letters[..start].iter().chain(&['…']).chain(&letters[end..]).collect()
}
