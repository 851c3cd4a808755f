//! Where a bug report points: its stack frames first, then the names that it uses.

use super::outline::{hash, words};
use super::{Kind, Outline, Symbol};
use crate::protocol::Location;
use regex::Regex;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, LazyLock};

/// Python's `File "a.py", line 3`; `a.rs:3` of Rust, Go, JavaScript, Java, Ruby, Lua and C; and `a.ts(3,1)`.
static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"File "([^"\n]+)", line ([0-9]+)|([^ \t\n:()'"`\[\]]+\.[a-z]+)[:(]([0-9]+)"#)
        .expect("a valid pattern")
});
const FOREIGN: [&str; 6] =
    ["site-packages", "node_modules", "/rustc/", "/.cargo/", "/usr/lib/", "/usr/local/go/"];
const MOST_FRAMES: usize = 200;

struct Candidate {
    score: f32,
    place: Location,
}

/// The likeliest places first, each with the reason as its text.
pub fn candidates(report: &str, outlines: &[Arc<Outline>], root: &Path) -> Vec<Location> {
    let mut candidates = traced(report, outlines, root);
    candidates.extend(named(report, outlines, &candidates));
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut listed = HashSet::new();
    let mut places = Vec::new();
    for Candidate { place, .. } in candidates {
        let is_new = listed.insert((place.file.clone(), place.line));
        if is_new {
            places.push(place);
        }
    }
    places
}

fn traced(report: &str, outlines: &[Arc<Outline>], root: &Path) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    let frames: Vec<_> = FRAME.captures_iter(report).take(MOST_FRAMES).collect();
    for (at, frame) in frames.iter().enumerate() {
        let (_, [name, line]) = frame.extract();
        let Some(outline) = file_meant(name, outlines, root) else { continue };
        let Ok(line) = line.parse::<usize>() else { continue };
        // Python prints the innermost frame last.
        let depth = if frame.get(1).is_some() { frames.len() - 1 - at } else { at };
        let text = match outline.symbols.iter().rfind(|symbol| has_line(symbol, line)) {
            Some(symbol) => format!("in the trace, inside {}", symbol.name),
            None => "in the trace".to_owned(),
        };
        let place = Location { file: outline.path.clone(), line, text };
        candidates.push(Candidate { score: 10.0 + 10.0 / (depth + 1) as f32, place });
    }
    candidates
}

/// The symbols that the report names, but for those that its trace leads into.
fn named(report: &str, outlines: &[Arc<Outline>], traced: &[Candidate]) -> Vec<Candidate> {
    let mentioned = words(report.lines());
    let all = outlines.iter().flat_map(|outline| outline.symbols.iter().map(move |symbol| (outline, symbol)));
    let named: Vec<_> =
        all.filter(|(_, symbol)| mentioned.binary_search(&hash(symbol.own_name())).is_ok()).collect();
    let mut namesakes: HashMap<&str, f32> = HashMap::new();
    for (_, symbol) in &named {
        *namesakes.entry(symbol.own_name()).or_default() += 1.0;
    }
    let mut candidates = Vec::new();
    for (outline, symbol) in named {
        if traced.iter().any(|frame| frame.place.file == outline.path && has_line(symbol, frame.place.line)) {
            continue;
        }
        let own = symbol.own_name();
        let is_code =
            own.contains('_') || own.contains(char::is_uppercase) || report.contains(&format!("{own}("));
        let by_name = if is_code { 5.0 } else { 1.0 };
        let by_kind = if symbol.kind == Kind::Function { 1.0 } else { 0.8 };
        let text = format!("the report names {}", symbol.name);
        let place = Location { file: outline.path.clone(), line: symbol.rows().start + 1, text };
        candidates.push(Candidate { score: by_name * by_kind / namesakes[own], place });
    }
    candidates
}

fn has_line(symbol: &Symbol, line: usize) -> bool {
    symbol.rows().contains(&line.saturating_sub(1))
}

/// The trace may come from another machine, so the file whose path shares the longest end with it.
fn file_meant<'a>(name: &str, outlines: &'a [Arc<Outline>], root: &Path) -> Option<&'a Outline> {
    let name = name.replace('\\', "/");
    let path = Path::new(&name);
    let is_foreign = FOREIGN.iter().any(|part| name.contains(part));
    let shared = |outline: &Outline| {
        outline.path.iter().rev().zip(path.iter().rev()).take_while(|(own, theirs)| own == theirs).count()
    };
    let same_name = outlines.iter().filter(|outline| {
        outline.path.file_name() == path.file_name() && (!is_foreign || outline.path == root.join(path))
    });
    same_name
        .min_by_key(|outline| (std::cmp::Reverse(shared(outline)), outline.path.as_os_str().len()))
        .map(|outline| &**outline)
}

#[test]
fn traces_of_the_common_languages_lead_to_their_innermost_own_frame() {
    let files = [
        "a/util.py",
        "b/util.py",
        "main.py",
        "src/lib.rs",
        "web/app.js",
        "pkg/x.go",
        "src/p/Cart.java",
        "lib/cart.rb",
        "lua/p.lua",
        "x.c",
    ];
    let outlines: Vec<_> = files
        .map(|name| Arc::new(Outline::of(&Path::new("/p").join(name), "def total_price(): pass")))
        .into();
    for (report, expected) in [
        (
            "File \"/ci/main.py\", line 9, in <module>\n File \"C:\\ci\\b\\util.py\", line 4, in f\n File \"/x/site-packages/util.py\", line 1",
            "b/util.py:4",
        ),
        ("panicked at /rustc/abc/src/lib.rs:1:1\n at ./src/lib.rs:12:5", "src/lib.rs:12"),
        ("TypeError\n at f (file:///srv/web/app.js:7:3)\n at node:internal/main.js:1:1", "web/app.js:7"),
        ("main.f()\n\t/home/u/pkg/x.go:21 +0x1d", "pkg/x.go:21"),
        ("at p.Cart.add(Cart.java:33)", "src/p/Cart.java:33"),
        ("lib/cart.rb:5:in `add'", "lib/cart.rb:5"),
        ("E5108: ...plugins/lua/p.lua:8: attempt to index", "lua/p.lua:8"),
        ("#0 0x4005 in f x.c:14", "x.c:14"),
        ("total_price is wrong", "a/util.py:1"),
    ] {
        let first = candidates(report, &outlines, Path::new("/p")).remove(0);
        assert_eq!(format!("{}:{}", first.file.display(), first.line), format!("/p/{expected}"));
    }
}
