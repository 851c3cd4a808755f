use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

/// The candidates whose names match `query`, the best first; ties, and an empty query, keep their order.
pub fn ranked<Name: AsRef<str>, T>(
    query: &str,
    candidates: impl Iterator<Item = (Name, T)>,
) -> Vec<(Name, T)> {
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let (mut matcher, mut scratch) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let score = |candidate: (Name, T)| {
        Some((pattern.score(Utf32Str::new(candidate.0.as_ref(), &mut scratch), &mut matcher)?, candidate))
    };
    let mut scored: Vec<_> = candidates.filter_map(score).collect();
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().map(|(_, candidate)| candidate).collect()
}
