//! Fuzzy matching, on nucleo.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use rayon::prelude::*;
use std::cell::RefCell;
use std::cmp::Reverse;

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
    thread_local!(static MATCHER: RefCell<(Matcher, Vec<char>)> = RefCell::new((Matcher::new(Config::DEFAULT.match_paths()), Vec::new())));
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
    let mut scored: Vec<_> =
        candidates.filter_map(|candidate| Some((score(candidate.0.as_ref())?, candidate))).collect();
    scored.sort_by_key(|(score, _)| Reverse(*score));
    scored.into_iter().map(|(_, candidate)| candidate).collect()
}

/// The best few of very many. A name that ends in the query as a word of its own comes first, and a short name wins a tie.
pub fn best<'a, T: Send>(
    query: &str,
    candidates: impl ParallelIterator<Item = (&'a str, T)>,
    limit: usize,
) -> Vec<T> {
    let score = scorer(query);
    let is_exact = |name: &str| {
        name.strip_suffix(query).is_some_and(|start| start.is_empty() || start.ends_with(['.', ':', '/']))
    };
    let keep = |mut kept: Vec<(_, T)>, next: (_, T)| {
        if kept.len() < limit || kept.last().is_some_and(|last| next.0 < last.0) {
            kept.insert(kept.partition_point(|other| other.0 <= next.0), next);
            kept.truncate(limit);
        }
        kept
    };
    let scored = candidates.filter_map(|(name, item)| {
        score(name).map(|score| ((Reverse((is_exact(name), score)), name.len()), item))
    });
    let best =
        scored.fold(Vec::new, keep).reduce(Vec::new, |first, second| second.into_iter().fold(first, keep));
    best.into_iter().map(|(_, item)| item).collect()
}
