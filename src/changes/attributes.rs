//! A file's owner, group and extended attributes.

use crate::protocol::Attributes;
use crate::text::document::strays;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;

/// These vouch for the old bytes, so the system drops or renews them with each write.
const OF_THE_BYTES: [&str; 3] = ["security.capability", "security.ima", "security.evm"];

pub fn of(path: &Path) -> io::Result<Attributes> {
    let metadata = path.symlink_metadata()?;
    Ok(Attributes { owner: metadata.uid(), group: metadata.gid(), extended: extended(path)? })
}

fn extended(path: &Path) -> io::Result<BTreeMap<String, String>> {
    let mut found = BTreeMap::new();
    let names = match xattr::list(path) {
        Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(found),
        names => names?,
    };
    for name in names.filter(|name| OF_THE_BYTES.iter().all(|skipped| name != skipped)) {
        if let Some(value) = xattr::get(path, &name)? {
            found.insert(strays::name_of(name.as_ref()).into_owned(), hex::encode(value));
        }
    }
    Ok(found)
}

/// Makes a file's attributes exactly these. One that cannot be set does not stop the others.
pub fn set(path: &Path, wanted: &Attributes) -> io::Result<()> {
    let present = of(path)?;
    let mut outcomes = Vec::new();
    if present.group != wanted.group {
        outcomes.push(lchown(path, None, Some(wanted.group)));
    }
    if present.owner != wanted.owner {
        outcomes.push(lchown(path, Some(wanted.owner), None));
    }
    // A new file inherits its folder's default access list.
    for name in present.extended.keys().filter(|name| !wanted.extended.contains_key(*name)) {
        outcomes.push(xattr::remove(path, strays::path_of(name)));
    }
    for (name, value) in &wanted.extended {
        if present.extended.get(name) != Some(value) {
            let bytes = hex::decode(value).map_err(io::Error::other)?;
            outcomes.push(xattr::set(path, strays::path_of(name), &bytes));
        }
    }
    outcomes.into_iter().collect()
}

/// The same, where the bytes matter more: a file that was another user's cannot be given back to them.
pub fn put_back(path: &Path, wanted: &Attributes) {
    if let Err(error) = set(path, wanted) {
        tracing::warn!("not all attributes of {} are back: {error}", path.display());
    }
}
