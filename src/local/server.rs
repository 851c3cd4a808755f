//! `llama-server` as a child of the host: on loopback, behind a key of its own, and gone when the host is.

use crate::exec::{Daemon, Environment};
use crate::model::{Endpoint, Quirk};
use crate::text::clip;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};
use std::time::Duration;

const PROGRAM: &str = "llama-server";
const POLL: Duration = Duration::from_millis(100);

/// One at a time: two models rarely fit in memory.
static RUNNING: tokio::sync::Mutex<Option<Server>> = tokio::sync::Mutex::const_new(None);

struct Server {
    daemon: Daemon,
    /// The weights and the context size.
    started_for: (PathBuf, u64),
    port: u16,
    key: String,
}

fn own_prefix(state: &Path) -> PathBuf {
    state.join("llama.cpp")
}

pub fn program(state: &Path) -> Option<PathBuf> {
    which::which(PROGRAM).or_else(|_| which::which(own_prefix(state).join("bin").join(PROGRAM))).ok()
}

/// The command that would install it, with a package manager that is present.
pub fn installer(state: &Path) -> Option<Vec<String>> {
    let prefix = own_prefix(state).to_string_lossy().into_owned();
    let conda = ["create", "-y", "-p", &prefix, "--override-channels", "-c", "conda-forge", "llama.cpp"];
    let managers: [(&str, &[&str]); 5] = [
        ("brew", &["install", "llama.cpp"]),
        ("micromamba", &conda),
        ("mamba", &conda),
        ("conda", &conda),
        ("nix", &["profile", "install", "nixpkgs#llama-cpp"]),
    ];
    let (manager, arguments) = managers.into_iter().find(|(manager, _)| which::which(manager).is_ok())?;
    Some([manager].iter().chain(arguments).map(|word| word.to_string()).collect())
}

/// Points `endpoint` at a server that has these weights loaded, starting it if need be.
pub async fn serve(
    endpoint: &mut Endpoint,
    program: &Path,
    weights: &Path,
    state: &Path,
    environment: &Environment,
) -> Result<()> {
    let wanted = (weights.to_owned(), endpoint.facts.context.unwrap_or_default());
    let log = state.join("llama-server.log");
    let mut running = RUNNING.lock().await;
    running.take_if(|server| server.started_for != wanted || !server.daemon.is_alive());
    let server = match &mut *running {
        Some(server) => server,
        None => {
            let port = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
            let (key, paths) = (crate::exec::secret()?, [program, weights].map(Path::to_string_lossy));
            crate::log::private_folder(state)?;
            let output = std::fs::File::create(&log)?;
            let argv = [
                &paths[0],
                "-m",
                &paths[1],
                "--host",
                "127.0.0.1",
                "--port",
                &port.to_string(),
                "-c",
                &wanted.1.to_string(),
                "--jinja",
            ];
            let daemon = Daemon::start(
                &argv,
                &[("LLAMA_API_KEY", &key)],
                environment,
                [std::process::Stdio::null(), output.try_clone()?.into(), output.into()],
            )?;
            running.insert(Server { daemon, started_for: wanted, port, key })
        }
    };
    endpoint.base_url = format!("http://127.0.0.1:{}", server.port).parse()?;
    endpoint.key = Some(server.key.clone());
    let properties = loop {
        match endpoint.get(endpoint.base_url.join("props")?).await {
            Ok(properties) => break properties,
            Err(_) if server.daemon.is_alive() => tokio::time::sleep(POLL).await,
            Err(_) => {
                let said = String::from_utf8_lossy(&std::fs::read(&log)?).into_owned();
                let cause = said
                    .lines()
                    .find(|line| line.contains("error"))
                    .or(said.lines().last())
                    .unwrap_or_default();
                bail!("{PROGRAM} stopped: {}\nIts log is {}.", clip::start(cause, 400), log.display());
            }
        }
    };
    // A template that knows no tools drops them without a word.
    if properties["chat_template_caps"]["supports_tools"] == false {
        endpoint.quirks.push(Quirk::ToolsAsText);
    }
    endpoint.facts.context =
        properties["default_generation_settings"]["n_ctx"].as_u64().or(endpoint.facts.context);
    Ok(())
}
