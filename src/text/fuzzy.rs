//! Fuzzy matching, on nucleo.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str, Utf32String};
use rayon::prelude::*;
use std::cell::RefCell;
use std::cmp::Reverse;

/// Finding a match's best alignment is slow, so only this many get it.
const FINALISTS: usize = 400;

thread_local! {
    static MATCHER: RefCell<(Matcher, Vec<char>)> =
        RefCell::new((Matcher::new(Config::DEFAULT.match_paths()), Vec::new()));
}

/// Which ASCII letters a text has. Comparing these rules most candidates out at once.
#[derive(Clone, Copy)]
pub struct Letters(u32);

impl Letters {
    pub fn of(text: &str) -> Self {
        Self(text.bytes().filter(u8::is_ascii_alphabetic).fold(0, |bits, letter| bits | 1 << (letter & 31)))
    }

    pub fn include(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

fn scorer(query: &str) -> impl Fn(&str) -> Option<u32> + Sync + use<> {
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    move |name| {
        MATCHER.with_borrow_mut(|(matcher, scratch)| pattern.score(Utf32Str::new(name, scratch), matcher))
    }
}

/// The candidates whose names match `query`, the best first; ties, and an empty query, keep their order.
pub fn ranked<Name: AsRef<str>, T>(
    query: &str,
    candidates: impl Iterator<Item = (Name, T)>,
) -> Vec<(Name, T)> {
    let score = scorer(query);
    let mut scored = Vec::new();
    for (name, item) in candidates {
        if let Some(score) = score(name.as_ref()) {
            scored.push((score, (name, item)));
        }
    }
    scored.sort_by_key(|(score, _)| Reverse(*score));
    scored.into_iter().map(|(_, candidate)| candidate).collect()
}

/// The best few of very many. A name that ends in the query as a word of its own comes first, and a short name wins a tie.
pub fn best<'a, T: Send>(
    query: &str,
    candidates: impl ParallelIterator<Item = (&'a str, T)>,
    limit: usize,
) -> Vec<T> {
    let needle = Utf32String::from(query.to_lowercase());
    let score = scorer(query);
    let roughly = |name: &str| {
        MATCHER.with_borrow_mut(|(matcher, scratch)| {
            let whole = matcher.fuzzy_match_greedy(Utf32Str::new(name, scratch), needle.slice(..))?;
            // A greedy match starts at the first fitting letter, but a file's own name is what users type.
            let own = name.trim_end_matches('/').rsplit_once('/').and_then(|(_, own)| {
                matcher.fuzzy_match_greedy(Utf32Str::new(own, scratch), needle.slice(..))
            });
            Some(whole.max(own.unwrap_or(0)))
        })
    };
    let mut found: Vec<_> =
        candidates.filter_map(|(name, item)| Some((Reverse(roughly(name)?), name, item))).collect();
    if found.len() > FINALISTS {
        found.select_nth_unstable_by_key(FINALISTS, |(score, name, _)| (*score, name.len()));
        found.truncate(FINALISTS);
    }
    let is_exact = |name: &str| {
        name.strip_suffix(query).is_some_and(|start| start.is_empty() || start.ends_with(['.', ':', '/']))
    };
    found.sort_by_cached_key(|(_, name, _)| (Reverse((is_exact(name), score(name))), name.len()));
    found.into_iter().take(limit).map(|(.., item)| item).collect()
}
