//! Rewrites one of kafka_exporter's filters as a pattern of ours.
//!
//! Its filters match anywhere in a name, and are in Go's dialect. That takes some text literally which the
//! `regex` crate refuses or reads as an operator, and keeps `\d`, `\w`, `\s` and `\b` to ASCII.

use regex::Regex;

use crate::config::describe_regex_error;

pub(super) fn for_whole_names(filter: &str) -> Result<String, String> {
    let expression = from_go(filter);
    // Checked before wrapping: otherwise the invalid `a)|(b` would pair up with the parentheses below.
    Regex::new(&expression).map_err(|error| describe_regex_error(&error))?;
    Ok(format!(".*(?-s:{expression}).*"))
}

fn from_go(mut rest: &str) -> String {
    let mut expression = String::new();
    while !rest.is_empty() {
        if let Some(quoted) = rest.strip_prefix(r"\Q") {
            let literal;
            (literal, rest) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            expression += &regex::escape(literal);
            continue;
        }
        match next_token(&mut rest) {
            "[" => character_class(&mut rest, &mut expression),
            "{" if !is_repetition(rest) => expression += r"\{",
            token => expression += ascii_class(token).unwrap_or_else(|| translate_escape(token)),
        }
    }
    expression
}

/// Copies what follows a `[`, up to its `]`.
fn character_class(rest: &mut &str, expression: &mut String) {
    expression.push('[');
    if let Some(after) = rest.strip_prefix('^') {
        expression.push('^');
        *rest = after;
    }
    let mut is_first = true;
    while !rest.is_empty() {
        let named = rest.strip_prefix("[:").and_then(|name| name.find(":]"));
        if let Some(length) = named {
            expression.push_str(take(rest, length + "[::]".len()));
        } else {
            let token = next_token(rest);
            if token == "]" && !is_first {
                return expression.push(']');
            }
            expression.push_str(&class_member(token));
            let is_set = ascii_class(token).is_some() || token.starts_with(r"\p") || token.starts_with(r"\P");
            if !is_set && rest.starts_with('-') && !rest.starts_with("-]") {
                expression.push_str(take(rest, 1));
                expression.push_str(&class_member(next_token(rest)));
            }
        }
        is_first = false;
    }
}

fn class_member(token: &str) -> String {
    match ascii_class(token) {
        Some(set) => set.to_owned(),
        None if token.starts_with('\\') => translate_escape(token).to_owned(),
        None => regex::escape(token),
    }
}

/// One character, or one escape.
fn next_token<'a>(rest: &mut &'a str) -> &'a str {
    let characters = |count: usize| rest.char_indices().nth(count).map_or(rest.len(), |(end, _)| end);
    let length = match rest.as_bytes() {
        [b'\\', b'p' | b'P' | b'x', b'{', ..] => rest.find('}').map_or(rest.len(), |end| end + 1),
        [b'\\', b'p' | b'P', ..] => characters(3),
        [b'\\', b'x', ..] => characters(4),
        [b'\\', ..] => characters(2),
        _ => characters(1),
    };
    take(rest, length)
}

fn take<'a>(rest: &mut &'a str, length: usize) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(length);
    taken
}

/// Whether what follows a `{` makes it a repetition, as in `{2}`, `{2,}` or `{2,5}`.
fn is_repetition(rest: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let after_min = rest.trim_start_matches(is_digit);
    let after_max = after_min.strip_prefix(',').map_or(after_min, |max| max.trim_start_matches(is_digit));
    after_min.len() < rest.len() && after_max.starts_with('}')
}

fn ascii_class(token: &str) -> Option<&'static str> {
    Some(match token {
        r"\d" => "[0-9]",
        r"\D" => "[^0-9]",
        r"\w" => "[0-9A-Za-z_]",
        r"\W" => "[^0-9A-Za-z_]",
        r"\s" => r"[\t\n\f\r ]",
        r"\S" => r"[^\t\n\f\r ]",
        _ => return None,
    })
}

fn translate_escape(token: &str) -> &str {
    match token {
        r"\b" => r"(?-u:\b)",
        r"\B" => r"(?-u:\B)",
        r"\<" => "<",
        r"\>" => ">",
        _ => token,
    }
}
