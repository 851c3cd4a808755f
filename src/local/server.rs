//! `llama-server` as a child of the host: on loopback, behind a key of its own, and gone when the host is.

use crate::exec::{Daemon, Environment};
use crate::model::{Endpoint, Quirk};
use crate::text::clip;
use crate::text::lenient::{self, shapes};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

const PROGRAM: &str = "llama-server";
const POLL: Duration = Duration::from_millis(100);

/// One at a time: two models rarely fit in memory.
static RUNNING: tokio::sync::Mutex<Option<Server>> = tokio::sync::Mutex::const_new(None);

struct Server {
    daemon: Daemon,
    load: Load,
    port: u16,
    key: String,
}

/// What a server was started for.
#[derive(PartialEq)]
struct Load {
    weights: PathBuf,
    context: u64,
}

shapes! {
    struct Properties {
        chat_template_caps: TemplateAbilities,
        default_generation_settings: GenerationSettings,
    }

    struct TemplateAbilities {
        supports_tools: Option<bool>,
    }

    struct GenerationSettings {
        n_ctx: Option<u64>,
    }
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
    let load = Load { weights: weights.to_owned(), context: endpoint.facts.context.unwrap_or_default() };
    let log = state.join("llama-server.log");
    let mut running = RUNNING.lock().await;
    if let Some(server) = &mut *running
        && (server.load != load || !server.daemon.is_alive())
    {
        *running = None;
    }
    let server = match &mut *running {
        Some(server) => server,
        None => {
            crate::platform::private_folder(state)?;
            running.insert(Server::start(program, load, &log, environment)?)
        }
    };
    endpoint.base_url = format!("http://127.0.0.1:{}", server.port).parse()?;
    endpoint.key = Some(server.key.clone());
    let properties = server.await_properties(endpoint, &log).await?;
    // A template that knows no tools drops them without a word.
    if properties.chat_template_caps.supports_tools == Some(false) {
        endpoint.quirks.push(Quirk::ToolsAsText);
    }
    endpoint.facts.context = properties.default_generation_settings.n_ctx.or(endpoint.facts.context);
    Ok(())
}

impl Server {
    fn start(program: &Path, load: Load, log: &Path, environment: &Environment) -> Result<Self> {
        let port = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let key = crate::exec::secret()?;
        let argv = [
            &*program.to_string_lossy(),
            "-m",
            &load.weights.to_string_lossy(),
            "--host",
            "127.0.0.1",
            "--port",
            &port.to_string(),
            "-c",
            &load.context.to_string(),
            "--jinja",
        ];
        let output = std::fs::File::create(log)?;
        let streams = [Stdio::null(), output.try_clone()?.into(), output.into()];
        let daemon = Daemon::start(&argv, &[("LLAMA_API_KEY", &key)], environment, streams)?;
        Ok(Self { daemon, load, port, key })
    }

    /// It answers once the weights are loaded.
    async fn await_properties(&mut self, endpoint: &Endpoint, log: &Path) -> Result<Properties> {
        loop {
            match endpoint.get(endpoint.base_url.join("props")?).await {
                Ok(properties) => return Ok(lenient::read(&properties)),
                Err(_) if self.daemon.is_alive() => tokio::time::sleep(POLL).await,
                Err(_) => break,
            }
        }
        let said = String::from_utf8_lossy(&std::fs::read(log)?).into_owned();
        let first_error = said.lines().find(|line| line.contains("error"));
        let cause = first_error.or(said.lines().last()).unwrap_or_default();
        bail!("{PROGRAM} stopped: {}\nIts log is {}.", clip::start(cause, 400), log.display())
    }
}
