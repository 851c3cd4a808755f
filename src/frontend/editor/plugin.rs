//! The copy of the plugin that this binary was built with.

use crate::platform::private_folder;
use crate::text::digest;
use anyhow::{Context, Result};
use include_dir::{Dir, File, include_dir};
use std::path::{Path, PathBuf};

static PLUGIN: [(&str, Dir); 3] = [
    ("plugin", include_dir!("$CARGO_MANIFEST_DIR/plugin")),
    ("autoload", include_dir!("$CARGO_MANIFEST_DIR/autoload")),
    ("lua", include_dir!("$CARGO_MANIFEST_DIR/lua")),
];
const HELP: &str = include_str!("../../../doc/misar.txt");

fn embedded() -> impl Iterator<Item = (PathBuf, &'static [u8])> {
    fn files(folder: &'static Dir) -> Vec<&'static File<'static>> {
        folder.files().chain(folder.dirs().flat_map(files)).collect()
    }
    PLUGIN.iter().flat_map(|(name, folder)| {
        files(folder).into_iter().map(move |file| (Path::new(name).join(file.path()), file.contents()))
    })
}

/// Whether the plugin in this folder has changed since the binary was built: its shim or, if it was built there, its source.
pub fn is_newer(folder: &Path) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let own = std::env::current_exe().ok().filter(|own| own.starts_with(folder.join("target/release")));
    // Cargo lists the files that went into the binary beside it.
    let inputs = own
        .as_ref()
        .and_then(|own| std::fs::read_to_string(own.with_extension("d")).ok())
        .unwrap_or_default();
    let built = own.and_then(|own| modified(&own));
    let inputs = shlex::split(&inputs).unwrap_or_default();
    let shim_differs =
        embedded().any(|(name, bytes)| std::fs::read(folder.join(name)).ok().as_deref() != Some(bytes));
    shim_differs || inputs.iter().map(Path::new).any(|input| input.is_file() && modified(input) > built)
}

/// Writes the plugin to a folder named by its content, unless that is there already.
pub fn unpack(state: &Path) -> Result<PathBuf> {
    let all: Vec<(PathBuf, &[u8])> = embedded().chain([("doc/misar.txt".into(), HELP.as_bytes())]).collect();
    let shelf = state.join("plugin");
    let folder = shelf.join(digest(all.iter().map(|(_, bytes)| *bytes).collect::<Vec<_>>().concat()));
    if !folder.exists() {
        private_folder(&shelf)?;
        let draft = tempfile::tempdir_in(&shelf)?;
        for (name, bytes) in all {
            let path = draft.path().join(name);
            private_folder(path.parent().context("a file has a folder")?)?;
            std::fs::write(path, bytes)?;
        }
        // Another launch may have got there first.
        if let Err(error) = std::fs::rename(draft.path(), &folder)
            && !folder.exists()
        {
            return Err(error.into());
        }
    }
    Ok(folder)
}
