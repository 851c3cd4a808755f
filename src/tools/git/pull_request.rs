//! A pull or merge request's description and diff. The work tree and the branches stay as they are.

use super::repository::Repository;
use crate::protocol::refuse;
use crate::text::clip;
use crate::tools::Context;
use anyhow::Result;
use serde_json::Value;
use std::fmt::Write;

const PROTOCOLS: &str = "file:git:http:https:ssh";
const LONGEST_DESCRIPTION: usize = 8000;

pub struct PullRequest {
    pub description: String,
    /// Each file's name and diff, with the new line numbers in front.
    pub files: Vec<(String, String)>,
    /// How many files are left out as secret or denied.
    pub withheld: usize,
}

impl PullRequest {
    /// `consent` is asked if the repository's own config would have a fetch run a program.
    pub async fn fetch(
        cx: &Context<'_>,
        number: u64,
        consent: impl AsyncFnOnce(&[String]) -> bool,
    ) -> Result<Self> {
        let git = Repository::open(cx).await?;
        let (description, diff) = match through_gh(&git, &number.to_string()).await {
            Ok(found) => found,
            Err(error) => {
                tracing::info!("gh did not get the pull request: {error:#}");
                if !git.fetch_helpers.is_empty() && !consent(&git.fetch_helpers).await {
                    refuse!("Nothing was fetched.");
                }
                through_git(&git, number).await?
            }
        };
        let diff = format!("\n{diff}");
        let sections: Vec<&str> = diff.split("\ndiff --git ").skip(1).collect();
        let files: Vec<(String, String)> =
            sections.iter().filter_map(|section| file(&git, cx, section)).collect();
        Ok(Self {
            description: clip::start(&description, LONGEST_DESCRIPTION).into_owned(),
            withheld: sections.len() - files.len(),
            files,
        })
    }
}

async fn through_gh(git: &Repository<'_>, number: &str) -> Result<(String, String)> {
    let about: Value =
        serde_json::from_str(&git.run("gh", &["pr", "view", number, "--json", "title,body"], "").await?)?;
    let text = |field: &str| about[field].as_str().unwrap_or_default();
    Ok((
        format!("{}\n\n{}", text("title"), text("body")),
        git.run("gh", &["pr", "diff", number, "--color", "never"], "").await?,
    ))
}

async fn through_git(git: &Repository<'_>, number: u64) -> Result<(String, String)> {
    let listed = git.ask(&["remote"]).await?;
    let mut remotes: Vec<&str> = listed.lines().filter(|name| !name.starts_with('-')).collect();
    remotes.sort_by_key(|name| (*name != "upstream", *name != "origin"));
    let Some(remote) = remotes.first() else {
        refuse!("This repository has no remote to fetch from. Add one with `git remote add origin URL`.")
    };
    let [heads, merges] = ["head", "merge"]
        .map(|end| ["pull", "merge-requests"].map(|kind| format!("refs/{kind}/{number}/{end}")));
    let usual = ["HEAD", "refs/heads/main", "refs/heads/master"].map(String::from);
    let wanted = heads.iter().chain(&merges).chain(&usual).map(String::as_str);
    let refs = git
        .run("git", &["ls-remote", remote].into_iter().chain(wanted).collect::<Vec<_>>(), PROTOCOLS)
        .await?;
    let first = |names: &[String]| {
        names.iter().find_map(|name| {
            refs.lines().filter_map(|line| line.split_once('\t')).find(|(_, own)| own == name)
        })
    };
    let Some((head, head_ref)) = first(&heads) else {
        refuse!("The remote {remote} has no pull or merge request {number}. Check the number.")
    };
    // A trial merge's first parent is the request's real target.
    let target = first(&merges)
        .map(|(hash, name)| (format!("{hash}^1"), name))
        .or(first(&usual).map(|(hash, name)| (hash.to_owned(), name)));
    let Some((base, base_ref)) = target else {
        refuse!("The remote {remote} has no default branch to compare with.")
    };
    let quietly = [
        "fetch",
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--no-recurse-submodules",
        "--no-auto-gc",
        "--refmap=",
    ];
    git.run("git", &[&quietly[..], &[remote, head_ref, base_ref]].concat(), PROTOCOLS).await?;
    let commits =
        git.ask(&["log", "--no-color", "--format=%s%n%b", &format!("{base}..{head}"), "--"]).await?;
    let plainly = [
        "diff",
        "--no-ext-diff",
        "--no-textconv",
        "--no-color",
        "--no-relative",
        "--src-prefix=a/",
        "--dst-prefix=b/",
    ];
    Ok((commits, git.ask(&[&plainly[..], &[&format!("{base}...{head}"), "--"]].concat()).await?))
}

/// `None` if the file is kept from the model.
fn file(git: &Repository, cx: &Context, section: &str) -> Option<(String, String)> {
    let (head, hunks) = section.split_at(section.find("\n@@").map_or(section.len(), |at| at + 1));
    let marks = ["--- a/", "rename from ", "copy from ", "rename to ", "+++ b/"];
    let mut names: Vec<&str> = head
        .lines()
        .filter_map(|line| marks.iter().find_map(|mark| line.strip_prefix(mark)))
        .map(str::trim_end)
        .collect();
    let first_line = head.lines().next()?;
    names.extend(
        names
            .is_empty()
            .then(|| first_line.rsplit_once("b/").map_or(first_line, |(_, name)| name.trim_end_matches('"'))),
    );
    // A name that git has escaped cannot be held against the rules.
    let is_unreadable = first_line.contains('"') && !cx.policy.deny.is_empty();
    if is_unreadable || !names.iter().all(|name| git.sweeps(&git.path(name))) {
        return None;
    }
    let (name, mut number) = (cx.workspace.name(&git.path(names.last()?)), 0);
    let mut text = format!("{name}\n");
    text.extend(
        head.split_inclusive('\n')
            .skip(1)
            .filter(|line| !["index ", "--- ", "+++ "].iter().any(|mark| line.starts_with(mark))),
    );
    for line in hunks.lines().map(|line| clip::start(line, 1000)) {
        if let Some((_, new)) = line.strip_prefix("@@").and_then(|range| range.split_once('+')) {
            number = new.split([',', ' ']).next().and_then(|start| start.parse().ok()).unwrap_or(0usize);
        }
        let is_there = !line.starts_with(['@', '-', '\\']);
        writeln!(text, "{}\t{line}", if is_there { number.to_string() } else { String::new() }).ok()?;
        number += usize::from(is_there);
    }
    Some((name, text))
}
