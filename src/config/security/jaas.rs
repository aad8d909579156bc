//! The value of `sasl.jaas.config`: a login module, a control flag, and options.
//!
//! Errors never quote the text, since any part of a mistyped entry may be a password.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::Chars;

const SHAPE: &str = "sasl.jaas.config should read: LoginModule required name=\"value\" ...;";

/// One login module.
#[derive(Default)]
pub(super) struct Entry {
    pub(super) class: String,
    pub(super) options: BTreeMap<String, String>,
}

pub(super) fn parse(entry: &str) -> Result<Entry, String> {
    if entry.starts_with(['"', '\'']) {
        return Err(format!("{SHAPE} Remove the quotes around the whole value"));
    }
    let tokens = tokenize(entry)?;
    let [Token::Text(class), Token::Text(flag), rest @ ..] = tokens.as_slice() else {
        return Err(SHAPE.into());
    };
    if !["required", "requisite", "sufficient", "optional"]
        .iter()
        .any(|known| flag.eq_ignore_ascii_case(known))
    {
        return Err(SHAPE.into());
    }
    let mut options = BTreeMap::new();
    let mut rest = rest;
    loop {
        match rest {
            [] | [Token::End] => return Ok(Entry { class: class.clone(), options }),
            [Token::End, ..] => {
                return Err("sasl.jaas.config must hold one login module, and end at its `;`".into());
            }
            [Token::Text(name), Token::Equals, Token::Text(value), after @ ..] => {
                options.insert(name.clone(), value.clone());
                rest = after;
            }
            _ => {
                return Err(format!(
                    "{SHAPE} In a properties file, a quote inside a value is written \\\\\""
                ));
            }
        }
    }
}

enum Token {
    Text(String),
    Equals,
    End,
}

fn tokenize(entry: &str) -> Result<Vec<Token>, String> {
    let mut tokens = Vec::new();
    let mut chars = entry.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '=' => tokens.push(Token::Equals),
            ';' => tokens.push(Token::End),
            '"' | '\'' => tokens
                .push(Token::Text(quoted(&mut chars, c).ok_or("sasl.jaas.config has an unclosed quote")?)),
            '“' | '”' | '‘' | '’' => {
                return Err("sasl.jaas.config has curly quotes; use straight ones".into());
            }
            '/' if chars.next_if_eq(&'/').is_some() => while chars.next().is_some_and(|c| c != '\n') {},
            '/' if chars.next_if_eq(&'*').is_some() => {
                while chars.next().is_some_and(|c| c != '*' || chars.next_if_eq(&'/').is_none()) {}
            }
            _ if c.is_whitespace() => {}
            _ => {
                let rest =
                    std::iter::from_fn(|| chars.next_if(|&c| !c.is_whitespace() && !"=;\"'".contains(c)));
                tokens.push(Token::Text(std::iter::once(c).chain(rest).collect()));
            }
        }
    }
    Ok(tokens)
}

/// Reads up to the closing `quote`, with the escapes of `java.io.StreamTokenizer`.
fn quoted(chars: &mut Peekable<Chars<'_>>, quote: char) -> Option<String> {
    let mut text = String::new();
    loop {
        text.push(match chars.next()? {
            c if c == quote => return Some(text),
            '\\' => match chars.next()? {
                first @ '0'..='7' => {
                    let more = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(8)))
                        .take(if first <= '3' { 2 } else { 1 });
                    let digits: String = std::iter::once(first).chain(more).collect();
                    u8::from_str_radix(&digits, 8).ok()?.into()
                }
                'a' => '\x07',
                'b' => '\x08',
                'f' => '\x0c',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'v' => '\x0b',
                other => other,
            },
            c => c,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(entry: &str) -> Result<BTreeMap<String, String>, String> {
        parse(entry).map(|entry| entry.options)
    }

    #[test]
    fn quotes_escapes_comments_and_bare_words_are_read() {
        let entry =
            r#"a.b.Module Required /* old=1 **/ a="x\"; y" b = 'it"s' c=007 d="\101\\n" e="//$"; // note"#;
        let expected = [("a", "x\"; y"), ("b", "it\"s"), ("c", "007"), ("d", "A\\n"), ("e", "//$")];
        assert_eq!(options(entry).unwrap(), expected.map(|(k, v)| (k.to_owned(), v.to_owned())).into());
    }

    #[test]
    fn a_mistyped_entry_is_explained_without_being_quoted() {
        for (entry, cause) in [
            ("M password=\"hunter2\";", "LoginModule required"),
            ("M required password=\"hunter2;", "unclosed quote"),
            ("M required password=\"a\"hunter2\"\";", "a quote inside a value"),
            ("\"M required password=\"hunter2\";\"", "quotes around the whole value"),
            ("M required password=“hunter2”;", "curly quotes"),
            ("M required; N required password=\"hunter2\";", "one login module"),
        ] {
            let message = options(entry).unwrap_err();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn any_password_survives_quoting_and_no_text_causes_a_panic() {
        let alphabet: Vec<char> = "\\\"'=;/* $+0379né\n".chars().collect();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..10_000 {
            let value: String =
                (0..random.usize(..16)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            drop(options(&format!("M required {value}")));
            let escaped = value.replace('\\', "\\\\").replace('"', "\\\"");
            assert_eq!(options(&format!("M required password=\"{escaped}\";")).unwrap()["password"], value);
        }
    }
}
