//! `git_push`. The destination is worked out by git's rules and then spelt out, so that no setting forces the
//! push or adds other branches to it.

use super::repository::Repository;
use super::writing::{command, git, running};
use crate::policy::Access;
use crate::tools::{Action, Context, Spec, Tool};
use anyhow::{Context as _, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const HEADS: &str = "refs/heads/";

/// Push a branch (the current one unless given) where git would, never by force. Only when the user asks.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Push {
    #[serde(default)]
    branch: String,
    #[serde(default)]
    remote: String,
    /// The branch's name on the remote, where that is another. Hooks see it.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    destination: Option<String>,
    #[serde(skip)]
    has_upstream: bool,
}

/// git's settings, the weakest first.
struct Settings(Vec<(String, String)>);

impl Settings {
    async fn of(repository: &Repository<'_>) -> Result<Self> {
        let listed = repository.ask(&["config", "--list", "-z"]).await?;
        let pairs = listed.split('\0').filter_map(|setting| setting.split_once('\n'));
        Ok(Self(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()))
    }

    fn all(&self, key: &str) -> Vec<&str> {
        self.0.iter().filter(|(own, _)| own == key).map(|(_, value)| value.as_str()).collect()
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.all(key).pop()
    }

    fn of_branch(&self, branch: &str, key: &str) -> Option<&str> {
        self.get(&format!("branch.{branch}.{key}"))
    }
}

impl Push {
    fn usual_remote<'a>(&self, settings: &'a Settings, remotes: &[&'a str]) -> Result<&'a str> {
        let configured = settings
            .of_branch(&self.branch, "pushremote")
            .or(settings.get("remote.pushdefault"))
            .or(settings.of_branch(&self.branch, "remote"));
        match (configured, remotes) {
            (Some("."), _) => bail!("`{}` follows a local branch. Name a `remote` to push to", self.branch),
            (Some(remote), _) | (None, &[remote]) => Ok(remote),
            (None, []) => bail!("the repository has no remote"),
            (None, _) if remotes.contains(&"origin") => Ok("origin"),
            (None, _) => {
                bail!("git has no remote to push to by default. Name one of: {}", remotes.join(", "))
            }
        }
    }

    /// The remote's ref. With `is_remote_named`, as for `git push REMOTE BRANCH`; else as for `git push`.
    fn remote_ref(&self, settings: &Settings, is_remote_named: bool) -> Result<String> {
        let own = format!("{HEADS}{}", self.branch);
        let refspecs = settings.all(&format!("remote.{}.push", self.remote));
        if let Some(mapped) = refspecs.iter().find_map(|refspec| mapped(refspec, &own)) {
            return Ok(mapped);
        }
        let follows_this_remote = settings.of_branch(&self.branch, "remote") == Some(&self.remote);
        let upstream = settings.of_branch(&self.branch, "merge").filter(|_| follows_this_remote);
        let obstacle = match (settings.get("push.default").unwrap_or("simple"), upstream) {
            _ if !refspecs.is_empty() => format!("remote.{}.push does not cover it", self.remote),
            ("upstream" | "tracking", Some(upstream)) => return Ok(upstream.to_owned()),
            ("upstream" | "tracking", None) if self.has_upstream => {
                "its upstream is on another remote".to_owned()
            }
            ("simple", Some(upstream)) if upstream != own => {
                format!("its upstream has another name, `{}`", short(upstream))
            }
            ("nothing", _) => "push.default is `nothing`".to_owned(),
            _ => return Ok(own),
        };
        ensure!(
            is_remote_named,
            "git would not push `{}`: {obstacle}. To push it under its own name, give `remote`: {}",
            self.branch,
            self.remote
        );
        Ok(own)
    }

    fn refspec(&self) -> String {
        match &self.destination {
            Some(destination) => format!("{}:{destination}", self.branch),
            None => self.branch.clone(),
        }
    }
}

fn short(name: &str) -> &str {
    name.strip_prefix(HEADS).unwrap_or(name)
}

fn full(name: &str) -> String {
    if name.starts_with("refs/") { name.to_owned() } else { format!("{HEADS}{name}") }
}

/// Where a configured refspec sends a branch, if it covers it.
fn mapped(refspec: &str, own: &str) -> Option<String> {
    let refspec = refspec.trim_start_matches('+');
    if [":", "HEAD"].contains(&refspec) {
        return Some(own.to_owned());
    }
    let (source, destination) = refspec.split_once(':').unwrap_or((refspec, refspec));
    match source.split_once('*') {
        Some((start, end)) => Some(destination.replacen('*', own.strip_prefix(start)?.strip_suffix(end)?, 1)),
        None => (source == "HEAD" || full(source) == own).then(|| full(destination)),
    }
}

fn without_credentials(address: &str) -> String {
    match reqwest::Url::parse(address) {
        Ok(mut url) if url.scheme().starts_with("http") => {
            let _ = url.set_username("");
            let _ = url.set_password(None);
            url.into()
        }
        _ => address.to_owned(),
    }
}

impl Tool for Push {
    const SPEC: Spec = Spec::changes("git_push", "Push");

    fn subject(&self) -> String {
        self.branch.clone()
    }

    /// Leaves plain names, so that no spelling gets past a hook or forces the push.
    async fn fill_defaults(&mut self, cx: &Context<'_>) -> Result<()> {
        let repository = Repository::open(cx).await?;
        self.branch = match self.branch.trim() {
            "" | "HEAD" | "@" => {
                repository.branch().await?.context("HEAD is detached. Create a branch, or name one")?
            }
            branch => short(branch).to_owned(),
        };
        let branches = repository.ask(&["for-each-ref", "--format=%(refname:lstrip=2)", HEADS]).await?;
        ensure!(
            branches.lines().any(|name| name == self.branch),
            "there is no local branch `{}`",
            self.branch
        );

        let settings = Settings::of(&repository).await?;
        let remotes = repository.ask(&["remote"]).await?;
        let remotes: Vec<&str> = remotes.lines().collect();
        let is_remote_named = !self.remote.is_empty();
        if is_remote_named {
            let is_known = remotes.contains(&self.remote.as_str());
            ensure!(is_known, "there is no remote `{}`; there are: {}", self.remote, remotes.join(", "));
        } else {
            self.remote = self.usual_remote(&settings, &remotes)?.to_owned();
        }
        self.has_upstream = settings.of_branch(&self.branch, "merge").is_some();
        let remote_ref = self.remote_ref(&settings, is_remote_named)?;
        self.destination = Some(short(&remote_ref).to_owned()).filter(|name| *name != self.branch);
        Ok(())
    }

    fn accesses(&self, _: &Context) -> Result<Vec<Access>> {
        // A rule about pushing to `main` holds whichever branch would go there.
        let names = [Some(self.refspec()), self.destination.clone()];
        Ok(names.iter().flatten().map(|name| running(&["push", &self.remote, name])).collect())
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let destination = self.destination.as_ref().unwrap_or(&self.branch);
        let refspec = format!("{HEADS}{}:{}", self.branch, full(destination));
        let tracking = if self.has_upstream { "--no-set-upstream" } else { "--set-upstream" };
        let program = git(&["push", tracking, "--", &self.remote, &refspec]);

        let repository = Repository::open(cx).await?;
        let addresses = repository.ask(&["remote", "get-url", "--push", "--all", "--", &self.remote]).await;
        let mut shown = command(&["push", &self.remote, &self.refspec()]).source;
        // A branch's settings may give an address in place of a remote's name.
        for address in addresses.as_ref().unwrap_or(&self.remote).lines() {
            shown.push_str(&format!("\n# to {destination} at {}", without_credentials(address)));
        }
        if !self.has_upstream {
            shown.push_str("\n# which becomes its upstream");
        }
        Ok(Action::Run { programs: vec![program], shown })
    }
}
