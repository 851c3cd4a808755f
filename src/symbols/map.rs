//! A map of the project: the definitions that the most files use.

use super::outline::hash;
use super::{Found, Kind, Outline, Symbol};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

/// Words in a path that mark code which is not the project's core.
const ASIDE: [&str; 8] = ["test", "spec", "vendor", "third_party", "example", "generated", "mock", "bench"];

/// How widely a name is known.
#[derive(Default)]
struct Spread {
    definitions: f32,
    mentioning_files: f32,
}

/// The symbols below `folder`, the most used first. `focus` are lower-case words to favour.
pub fn ranked<'a>(
    outlines: &'a [Arc<Outline>],
    root: &Path,
    folder: &Path,
    focus: &[&str],
    limit: usize,
) -> Vec<Found<'a>> {
    let spreads = spreads(outlines);
    let favour = |text: &str| 30f32.powi(focus.iter().filter(|word| text.contains(**word)).count() as i32);
    let mut scored: Vec<(f32, Found)> = Vec::new();
    for outline in outlines.iter().filter(|outline| outline.path.starts_with(folder)) {
        let name = outline.path.strip_prefix(root).unwrap_or(&outline.path).to_string_lossy().to_lowercase();
        let is_aside = ASIDE.iter().any(|word| name.contains(word));
        let place = favour(&name) * if is_aside { 0.05 } else { 1.0 };
        for symbol in &outline.symbols {
            let spread = &spreads[&hash(symbol.own_name())];
            let usage = spread.mentioning_files.max(1.0).sqrt() / spread.definitions;
            let named = if focus.is_empty() { 1.0 } else { favour(&symbol.name.to_lowercase()) };
            scored.push((usage * weight(symbol) * place * named, (outline, symbol)));
        }
    }
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    scored.into_iter().take(limit).map(|(_, found)| found).collect()
}

/// By the hash of each defined name.
fn spreads(outlines: &[Arc<Outline>]) -> HashMap<u32, Spread> {
    let mut spreads: HashMap<u32, Spread> = HashMap::new();
    for symbol in outlines.iter().flat_map(|outline| &outline.symbols) {
        spreads.entry(hash(symbol.own_name())).or_default().definitions += 1.0;
    }
    for word in outlines.iter().flat_map(|outline| &outline.words) {
        if let Some(spread) = spreads.get_mut(word) {
            spread.mentioning_files += 1.0;
        }
    }
    spreads
}

fn weight(symbol: &Symbol) -> f32 {
    let own = symbol.own_name();
    let is_compound = own.trim_matches('_').chars().skip(1).any(|c| c == '_' || c.is_uppercase());
    let is_type_name = symbol.kind == Kind::Type && own.starts_with(char::is_uppercase);
    // A plain word in another file is seldom this symbol.
    let distinctness = if is_compound || is_type_name { 1.0 } else { 0.1 };
    let is_minor = symbol.kind == Kind::Constant || own.starts_with('_');
    if is_minor { distinctness * 0.3 } else { distinctness }
}
