//! Secrets that are known by what stands before them: a name, or the user in an address.

use super::run_length;
use super::values::{
    is_ordinary, is_public_name, is_secret_name, is_secret_variable, looks_random, mixes_letters_and_digits,
};
use std::collections::HashSet;
use std::ops::Range;

const LONGEST_VALUE: usize = 4096;

/// The passwords in `scheme://user:password@host`.
pub(super) fn url_passwords(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for (at, separator) in text.match_indices("://") {
        let start = at + separator.len();
        let length = run_length(&text[start..], |c| !c.is_whitespace() && !"/\"'`".contains(c));
        let Some((credentials, _host)) = text[start..start + length].rsplit_once('@') else { continue };
        let Some((_user, password)) = credentials.split_once(':') else { continue };
        if !is_ordinary(password) && !password.contains(['{', '}']) {
            let end = start + credentials.len();
            spans.push(end - password.len()..end);
        }
    }
    spans
}

/// The values in `SECRET_NAME=value`, as `env` prints it, for variables that this process does not have.
pub(super) fn printed_variables(text: &str) -> Vec<Range<usize>> {
    let in_name = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    let mut spans = Vec::new();
    let mut read_to = 0;
    for (at, _) in text.match_indices('=') {
        let before = &text[..at];
        let name = &before[before.trim_end_matches(in_name).len()..];
        if at < read_to || name.is_empty() || !is_secret_name(name) {
            continue;
        }
        let rest = text[at + 1..].trim_start_matches(['"', '\'']);
        let value = &rest[..run_length(rest, |c| !c.is_whitespace() && !"\"'`".contains(c))];
        let start = text.len() - rest.len();
        read_to = start + value.len();
        let is_code = value.contains(['(', '[', '{']);
        if !is_code && mixes_letters_and_digits(value) && is_secret_variable(name, value) {
            spans.push(start..read_to);
        }
    }
    spans
}

/// The secret values of a file that exists to hold some, in any of the usual formats.
pub fn values_in_secret_file(text: &str) -> Vec<String> {
    let mut secret: Vec<&str> = url_passwords(text).into_iter().map(|span| &text[span]).collect();
    let mut public = HashSet::new();
    for line in text.lines().map(str::trim) {
        for (name, value) in pairs(line) {
            if is_public_name(name) {
                public.insert(value);
            }
            if is_secret_value(name, value) {
                secret.push(value);
            }
        }
    }
    // A password that is also the database's name is all over the project.
    secret.retain(|value| !public.contains(value) || looks_random(value));
    secret.into_iter().map(String::from).collect()
}

fn is_secret_value(name: &str, value: &str) -> bool {
    if value.len() > LONGEST_VALUE || is_ordinary(value) {
        return false;
    }
    if value.contains("://") {
        return looks_random(value) && !value.contains('@');
    }
    if is_public_name(name) {
        return false;
    }
    let is_one_word = !value.contains([' ', '.', '/']);
    is_secret_name(name)
        || (looks_random(value) && !value.contains(' '))
        || (is_one_word && value.len() >= 8 && mixes_letters_and_digits(value))
}

/// Each value on a line, with the name before it.
fn pairs(line: &str) -> Vec<(&str, &str)> {
    let line = line.trim_start_matches(['#', '-', ' ']);
    let line = line.strip_prefix("export ").unwrap_or(line);
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    let unpadded = line.trim_end_matches('=');
    if !unpadded.contains(|c: char| c.is_whitespace() || "=:\"',{}[]<>".contains(c)) {
        // A file with nothing but a password, or a line of a key. `NAME=` is neither.
        let is_unset = unpadded != line && !looks_random(line);
        return if is_unset { Vec::new() } else { vec![("secret", line)] };
    }
    let assigned = line.split_once('=').filter(|(name, _)| is_name(name.trim()));
    let assigned = assigned.or(line.split_once(": ").filter(|(name, _)| is_name(name.trim())));
    if let Some((name, value)) = assigned
        && !value.trim_start().starts_with(['"', '\'', '[', '{'])
    {
        return vec![(name.trim(), value.split(" #").next().unwrap_or_default().trim())];
    }
    let items = items(line);
    let mut pairs: Vec<(&str, &str)> = items.windows(2).map(|pair| (pair[0], pair[1])).collect();
    // The last of several fields, as in .pgpass and .htpasswd.
    if let Some((_, last)) = line.rsplit_once(':').filter(|_| !line.contains([' ', '"', '@'])) {
        pairs.push(("password", last));
    }
    pairs
}

/// The quoted strings and bare words of a line.
fn items(mut rest: &str) -> Vec<&str> {
    let separates = |c: char| c.is_whitespace() || "=:,;(){}[]<>".contains(c);
    let mut items = Vec::new();
    loop {
        rest = rest.trim_start_matches(separates);
        let item;
        (item, rest) = match rest.chars().next() {
            None => return items,
            Some(quote @ ('"' | '\'')) => rest[1..].split_once(quote).unwrap_or((&rest[1..], "")),
            Some(_) => rest.split_at(run_length(rest, |c| !separates(c))),
        };
        items.push(item);
    }
}
