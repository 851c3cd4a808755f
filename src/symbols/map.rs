//! A map of the project: the definitions that the most files use.

use super::outline::hash;
use super::{Found, Kind, Outline};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

/// Words in a path that mark code which is not the project's core.
const ASIDE: [&str; 8] = ["test", "spec", "vendor", "third_party", "example", "generated", "mock", "bench"];

/// The symbols below `folder`, the most used first. `focus` are lower-case words to favour.
pub fn ranked<'a>(
    outlines: &'a [Arc<Outline>],
    root: &Path,
    folder: &Path,
    focus: &[&str],
    limit: usize,
) -> Vec<Found<'a>> {
    // How many definitions have a name, and how many files mention it.
    let mut counts: HashMap<u32, (f32, f32)> = HashMap::new();
    for symbol in outlines.iter().flat_map(|outline| &outline.symbols) {
        counts.entry(hash(symbol.own_name())).or_default().0 += 1.0;
    }
    for word in outlines.iter().flat_map(|outline| &outline.words) {
        counts.entry(*word).and_modify(|count| count.1 += 1.0);
    }
    let favour = |text: &str| 30f32.powi(focus.iter().filter(|word| text.contains(**word)).count() as i32);
    let mut scored: Vec<(f32, Found)> = Vec::new();
    for outline in outlines.iter().filter(|outline| outline.path.starts_with(folder)) {
        let name = outline.path.strip_prefix(root).unwrap_or(&outline.path).to_string_lossy().to_lowercase();
        let place = favour(&name) * if ASIDE.iter().any(|word| name.contains(word)) { 0.05 } else { 1.0 };
        for symbol in &outline.symbols {
            let own = symbol.own_name();
            let (definitions, mentions) = counts[&hash(own)];
            // A plain word in another file is seldom this symbol.
            let is_distinct = own.trim_matches('_').chars().skip(1).any(|c| c == '_' || c.is_uppercase())
                || symbol.kind == Kind::Type && own.starts_with(char::is_uppercase);
            let weight = if is_distinct { 1.0 } else { 0.1 }
                * if symbol.kind == Kind::Constant || own.starts_with('_') { 0.3 } else { 1.0 };
            let named = if focus.is_empty() { 1.0 } else { favour(&symbol.name.to_lowercase()) };
            scored.push((mentions.max(1.0).sqrt() / definitions * weight * place * named, (outline, symbol)));
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(limit).map(|(_, found)| found).collect()
}
