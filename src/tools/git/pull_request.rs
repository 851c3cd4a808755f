//! A pull or merge request's description and diff. The work tree and the branches stay as they are.

use super::repository::Repository;
use crate::protocol::refuse;
use crate::text::clip;
use crate::text::lenient::{self, shapes};
use crate::tools::Context;
use anyhow::Result;

const PROTOCOLS: &str = "file:git:http:https:ssh";
const LONGEST_DESCRIPTION: usize = 8000;

pub struct PullRequest {
    pub description: String,
    /// Each file's name and diff, with the new line numbers in front.
    pub files: Vec<(String, String)>,
    /// How many files are left out as secret or denied.
    pub withheld: usize,
}

struct Fetched {
    description: String,
    diff: String,
}

shapes! {
    /// As `gh` gives it.
    struct About {
        title: String,
        body: String,
    }
}

/// A line of `git ls-remote`.
#[derive(Clone, Copy)]
struct RemoteRef<'a> {
    hash: &'a str,
    name: &'a str,
}

impl PullRequest {
    /// `consent` is asked if the repository's own config would have a fetch run a program.
    pub async fn fetch(
        cx: &Context<'_>,
        number: u64,
        consent: impl AsyncFnOnce(&[String]) -> bool,
    ) -> Result<Self> {
        let git = Repository::open(cx).await?;
        let Fetched { description, diff } = match through_gh(&git, &number.to_string()).await {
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

async fn through_gh(git: &Repository<'_>, number: &str) -> Result<Fetched> {
    let about = git.run("gh", &["pr", "view", number, "--json", "title,body"], "").await?;
    let About { title, body } = lenient::read(&serde_json::from_str(&about)?);
    let diff = git.run("gh", &["pr", "diff", number, "--color", "never"], "").await?;
    Ok(Fetched { description: format!("{title}\n\n{body}"), diff })
}

async fn through_git(git: &Repository<'_>, number: u64) -> Result<Fetched> {
    let listed = git.ask(&["remote"]).await?;
    let mut remotes: Vec<&str> = listed.lines().filter(|name| !name.starts_with('-')).collect();
    remotes.sort_by_key(|name| (*name != "upstream", *name != "origin"));
    let Some(remote) = remotes.first() else {
        refuse!("This repository has no remote to fetch from. Add one with `git remote add origin URL`.")
    };
    let refs_for = |end: &str| ["pull", "merge-requests"].map(|kind| format!("refs/{kind}/{number}/{end}"));
    let heads = refs_for("head");
    let merges = refs_for("merge");
    let usual = ["HEAD", "refs/heads/main", "refs/heads/master"].map(String::from);
    let mut arguments = vec!["ls-remote", remote];
    arguments.extend(heads.iter().chain(&merges).chain(&usual).map(String::as_str));
    let refs = git.run("git", &arguments, PROTOCOLS).await?;
    let Some(RemoteRef { hash: head, name: head_ref }) = first_listed(&heads, &refs) else {
        refuse!("The remote {remote} has no pull or merge request {number}. Check the number.")
    };
    let (base, base_ref) = if let Some(merge) = first_listed(&merges, &refs) {
        // A trial merge's first parent is the request's real target.
        (format!("{}^1", merge.hash), merge.name)
    } else if let Some(branch) = first_listed(&usual, &refs) {
        (branch.hash.to_owned(), branch.name)
    } else {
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
    let diff = git.ask(&[&plainly[..], &[&format!("{base}...{head}"), "--"]].concat()).await?;
    Ok(Fetched { description: commits, diff })
}

fn first_listed<'a>(names: &[String], listing: &'a str) -> Option<RemoteRef<'a>> {
    let lines = listing.lines().filter_map(|line| line.split_once('\t'));
    let refs: Vec<RemoteRef> = lines.map(|(hash, name)| RemoteRef { hash, name }).collect();
    names.iter().find_map(|name| refs.iter().copied().find(|listed| listed.name == name))
}

/// `None` if the file is kept from the model.
fn file(git: &Repository, cx: &Context, section: &str) -> Option<(String, String)> {
    let (head, hunks) = section.split_at(section.find("\n@@").map_or(section.len(), |at| at + 1));
    let first_line = head.lines().next()?;
    let marks = ["--- a/", "rename from ", "copy from ", "rename to ", "+++ b/"];
    let marked = head.lines().filter_map(|line| marks.iter().find_map(|mark| line.strip_prefix(mark)));
    let mut names: Vec<&str> = marked.map(str::trim_end).collect();
    if names.is_empty() {
        names.push(first_line.rsplit_once("b/").map_or(first_line, |(_, name)| name.trim_end_matches('"')));
    }
    // A name that git has escaped cannot be held against the rules.
    let is_unreadable = first_line.contains('"') && !cx.policy.deny.is_empty();
    if is_unreadable || !names.iter().all(|name| git.sweeps(&git.path(name))) {
        return None;
    }
    let name = cx.workspace.name(&git.path(names.last()?));
    let says_more = |line: &&str| !["index ", "--- ", "+++ "].iter().any(|mark| line.starts_with(mark));
    let details: String = head.split_inclusive('\n').skip(1).filter(says_more).collect();
    let text = format!("{name}\n{details}{}", numbered(hunks));
    Some((name, text))
}

/// With its number in front of each line that the new file has.
fn numbered(hunks: &str) -> String {
    let mut text = String::new();
    let mut number: usize = 0;
    for line in hunks.lines().map(|line| clip::start(line, 1000)) {
        if let Some((_, new)) = line.strip_prefix("@@").and_then(|range| range.split_once('+')) {
            number = new.split([',', ' ']).next().and_then(|start| start.parse().ok()).unwrap_or(0);
        }
        if !line.starts_with(['@', '-', '\\']) {
            text += &number.to_string();
            number += 1;
        }
        text.extend(["\t", &line, "\n"]);
    }
    text
}
