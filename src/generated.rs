//! Keeping files that are made from declarations current. `MISAR_GENERATE=1` rewrites them.

use std::path::Path;
use std::sync::Mutex;

/// Several tests write parts of one file.
static TURN: Mutex<()> = Mutex::new(());

pub fn check(name: &str, update: impl Fn(&str) -> String) {
    let _turn = TURN.lock();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    let old = std::fs::read_to_string(&path).unwrap();
    let new = update(&old);
    if std::env::var_os("MISAR_GENERATE").is_some() {
        std::fs::write(&path, &new).unwrap();
    } else {
        assert!(old == new, "{name} is stale. Run: MISAR_GENERATE=1 cargo test generated");
    }
}

/// Replaces what stands between a tag's paragraph in the help and the next blank line.
pub fn check_list(tag: &str, list: String) {
    check("doc/misar.txt", |old| {
        let (before, rest) = old.split_once(&format!("{tag}\n\n")).unwrap();
        format!("{before}{tag}\n\n{list}{}", &rest[rest.find("\n\n").unwrap() + 1..])
    });
}
