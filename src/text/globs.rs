//! Globs that are compiled only once a text might match. Most of a long list of rules never is.

use globset::{Glob, GlobBuilder, GlobMatcher};
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// Beyond these, compiling one could fail.
const LONGEST: usize = 4096;
const MOST_BRACES: usize = 32;

#[derive(Debug, Clone)]
pub struct Globs(Arc<[Lazy]>);

#[derive(Debug)]
struct Lazy {
    glob: Glob,
    /// Lower-case text that every match contains.
    needed: String,
    matcher: OnceLock<GlobMatcher>,
}

impl Globs {
    /// For `paths`, a `*` stops at `/`.
    pub fn new(
        patterns: impl IntoIterator<Item = String>,
        paths: bool,
        any_case: bool,
    ) -> Result<Self, String> {
        let lazy = |pattern: String| Lazy::new(&pattern, paths, any_case);
        patterns.into_iter().map(lazy).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_match(&self, text: impl AsRef<Path>) -> bool {
        let lower = std::cell::LazyCell::new(|| text.as_ref().to_string_lossy().to_ascii_lowercase());
        let may_match = |lazy: &&Lazy| lazy.matcher.get().is_some() || lower.contains(&lazy.needed);
        self.0.iter().filter(may_match).any(|lazy| lazy.compiled().is_match(&text))
    }
}

impl Lazy {
    fn new(pattern: &str, paths: bool, any_case: bool) -> Result<Self, String> {
        let braces = pattern.matches('{').count() - pattern.matches("\\{").count();
        if pattern.len() > LONGEST || braces > MOST_BRACES {
            return Err(format!("a pattern may have {LONGEST} bytes and {MOST_BRACES} braces"));
        }
        let built = GlobBuilder::new(pattern).literal_separator(paths).case_insensitive(any_case).build();
        let glob = built.map_err(|error| error.kind().to_string())?;
        Ok(Self { glob, needed: longest_literal(pattern).to_ascii_lowercase(), matcher: OnceLock::new() })
    }

    fn compiled(&self) -> &GlobMatcher {
        self.matcher.get_or_init(|| self.glob.compile_matcher())
    }
}

fn longest_literal(pattern: &str) -> &str {
    let before_choices = pattern.split(['[', '{']).next().unwrap_or_default();
    let runs = before_choices.split(|c: char| "*?\\".contains(c) || !c.is_ascii());
    runs.map(|run| run.trim_matches('/')).max_by_key(|run| run.len()).unwrap_or_default()
}

#[test]
fn the_shortcut_never_changes_an_answer() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text =
        |pieces: &[&str]| (0..random.usize(..6)).map(|_| *random.choice(pieces).unwrap()).collect::<String>();
    for round in 0..500 {
        let pattern = text(&["a", "B", "/", "*", "**", "?", "[ab]", "{a,B}", "\\*", "é"]);
        let paths = round % 2 == 0;
        let any_case = round % 3 == 0;
        let Ok(globs) = Globs::new([pattern.clone()], paths, any_case) else { continue };
        let plain = globs.0[0].glob.compile_matcher();
        for candidate in (0..20).map(|_| text(&["a", "b", "B", "/", "*", "é"])) {
            let globs = Globs::new([pattern.clone()], paths, any_case).unwrap();
            assert_eq!(globs.is_match(&candidate), plain.is_match(&candidate), "{pattern} on {candidate}");
        }
    }
}
