//! A file's owner, group and extended attributes.

use crate::platform::attributes as system;
use crate::protocol::Attributes;
use crate::text::document::strays;
use std::collections::BTreeMap;
use std::io;
use std::path::Path;

/// These vouch for the old bytes, so the system drops or renews them with each write.
const OF_THE_BYTES: [&str; 3] = ["security.capability", "security.ima", "security.evm"];

pub fn of(path: &Path) -> io::Result<Attributes> {
    let metadata = path.symlink_metadata()?;
    Ok(Attributes {
        owner: system::owner(&metadata),
        group: system::group(&metadata),
        extended: extended(path)?,
    })
}

fn extended(path: &Path) -> io::Result<BTreeMap<String, String>> {
    let mut found = BTreeMap::new();
    let names = system::extended_names(path)?.into_iter();
    for name in names.filter(|name| OF_THE_BYTES.iter().all(|skipped| name != skipped)) {
        if let Some(value) = system::extended(path, &name)? {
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
        outcomes.push(system::set_group(path, wanted.group));
    }
    if present.owner != wanted.owner {
        outcomes.push(system::set_owner(path, wanted.owner));
    }
    // A new file inherits its folder's default access list.
    for name in present.extended.keys().filter(|name| !wanted.extended.contains_key(*name)) {
        outcomes.push(system::remove_extended(path, strays::path_of(name).as_os_str()));
    }
    for (name, value) in &wanted.extended {
        if present.extended.get(name) != Some(value) {
            let bytes = hex::decode(value).map_err(io::Error::other)?;
            outcomes.push(system::set_extended(path, strays::path_of(name).as_os_str(), &bytes));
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
