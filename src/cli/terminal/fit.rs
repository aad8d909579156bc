//! Makes text fit a number of columns, in which some characters take two.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Leaves out the middle, because names that are alike tend to differ at either end.
pub(super) fn shorten(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.into();
    }
    let start = prefix(text, columns.saturating_sub(1) / 2);
    let end = fitting(text.chars().rev(), columns.saturating_sub(start.width() + 1));
    format!("{start}…{}", &text[text.len() - end..])
}

/// Leaves out the end.
pub(super) fn clip(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        text.into()
    } else {
        format!("{}…", prefix(text, columns.saturating_sub(1)))
    }
}

/// Breaks lines at spaces, or inside a word that is longer than a line.
pub(super) fn wrap(mut text: &str, columns: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    loop {
        // Any character fits two columns, so each line takes at least one.
        let most = prefix(text, columns.max(2));
        if most.len() == text.len() {
            lines.push(text);
            return lines;
        }
        let line = most.rsplit_once(' ').map(|(words, _)| words).filter(|words| !words.is_empty());
        let line = line.unwrap_or(most);
        lines.push(line);
        text = text[line.len()..].trim_start_matches(' ');
    }
}

fn prefix(text: &str, columns: usize) -> &str {
    &text[..fitting(text.chars(), columns)]
}

/// The bytes in as many of these characters as fit.
fn fitting(chars: impl Iterator<Item = char>, mut columns: usize) -> usize {
    let fits =
        |c: &char| columns.checked_sub(c.width().unwrap_or(0).min(2)).map(|left| columns = left).is_some();
    chars.take_while(fits).map(char::len_utf8).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_wider_than_its_room_or_lost_in_wrapping() {
        assert_eq!(shorten("payments-service-eu-1", 11), "payme…-eu-1");
        assert_eq!(wrap("one two three", 8), ["one two", "three"]);
        for text in ["注文注文 注文注文注文", " a  b ", "ééééééééé é", ""] {
            for columns in 2..25 {
                let lines = wrap(text, columns);
                assert_eq!(lines.concat().replace(' ', ""), text.replace(' ', ""));
                let cut = [shorten(text, columns), clip(text, columns)];
                assert!(cut.iter().map(String::as_str).chain(lines).all(|line| line.width() <= columns));
            }
        }
    }
}
