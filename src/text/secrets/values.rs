//! Telling a secret value from an ordinary one, by its name and its looks.

/// A name with one of these words is a secret's.
const SECRET_WORDS: &str = "apikey auth authorization authtoken cookie credential credentials creds dsn key pass \
    passphrase passwd password pat pw pwd salt secret secrets token webhook";
/// Words that are as telling at the end of a longer one, as in PGPASSWORD.
const SECRET_ENDINGS: [&str; 5] = ["apikey", "passwd", "password", "secret", "token"];
/// A name that ends in one of these says where, who or which, even if it speaks of a secret.
const PUBLIC_ENDINGS: &str = "account address algorithm ami arn backend branch bucket cluster command context \
    database db dir domain email endpoint env environment file format header host hostname id image issuer label \
    lang level locale location login machine method mode model name namespace path port prefix profile project \
    provider region registry repo role scheme scope server sock socket source stage table tag timeout timezone ttl \
    type tz uri url user username version zone";
/// A value made only of these stands for a secret, or is a default that is all over a project's own text.
const ORDINARY_WORDS: &str = "a access admin an any anything api app auth bar change changeit changeme client \
    database db default demo dev development disabled dummy empty enabled enter example fake false foo goes guest \
    here insert key llama lm lmstudio local localhost me minioadmin mongo mongodb my mypassword mysecret mysql \
    needed no none not null ollama optional pass passwd password placeholder please postgres postgresql production \
    put redacted redis replace required root sample secret set sk staging string studio test testing the this \
    todo token true undefined unset unused used user username value vllm with your yourpassword";

/// The lower-case words of `DB_PASSWORD`, `clientSecret` or `--api-key`.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower_case = false;
    for c in name.chars() {
        if !c.is_alphanumeric() || (c.is_uppercase() && after_lower_case) {
            words.push(String::new());
        }
        if c.is_alphanumeric()
            && let Some(word) = words.last_mut()
        {
            word.extend(c.to_lowercase());
        }
        after_lower_case = c.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub(super) fn is_public_name(name: &str) -> bool {
    words(name).last().is_some_and(|last| is_among(last, PUBLIC_ENDINGS))
}

pub(super) fn is_secret_name(name: &str) -> bool {
    let is_telling = |word: &String| {
        is_among(word, SECRET_WORDS) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    words(name).iter().any(is_telling) && !is_public_name(name)
}

pub fn is_secret_variable(name: &str, value: &str) -> bool {
    // Every shell sets it, to a folder.
    name != "PWD" && is_secret_name(name) && !is_ordinary(value)
}

pub(super) fn mixes_letters_and_digits(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic)
}

/// Whether it has a stretch that no person would have typed as a word.
pub(super) fn looks_random(value: &str) -> bool {
    let is_random = |run: &str| run.len() >= 12 && mixes_letters_and_digits(run);
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
}

/// Whether starring it would hide nothing of worth, and spoil the text that it is part of.
pub fn is_ordinary(value: &str) -> bool {
    let shortest = if mixes_letters_and_digits(value) { 6 } else { 8 };
    if value.len() < shortest || value.starts_with("-----") {
        return true;
    }
    let is_reference = ["${", "$(", "{{", "%(", "<"].iter().any(|opening| value.starts_with(opening))
        || value.strip_prefix('$').is_some_and(|name| name.chars().all(|c| c.is_uppercase() || c == '_'));
    let is_place =
        ["/", "./", "../", "~/", "http://", "https://"].iter().any(|start| value.starts_with(start));
    let is_number = value.len() < 16 && value.chars().all(|c| c.is_ascii_digit() || ".:".contains(c));
    let is_filler = |word: &String| {
        is_among(word, ORDINARY_WORDS) || word.chars().all(|c| c == 'x') || "1234567890".starts_with(word)
    };
    is_reference || is_number || (is_place && !looks_random(value)) || words(value).iter().all(is_filler)
}
