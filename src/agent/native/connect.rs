//! Getting an endpoint ready for a request: its key, and for a local model its weights and server.
//! Nothing is downloaded or installed unasked.

use crate::chat::Run;
use crate::config::Config;
use crate::exec::Program;
use crate::local::{Weights, download, server};
use crate::model::providers::LOCAL;
use crate::model::{Endpoint, Wire};
use crate::protocol::{Event, Question, Remedy, refuse};
use crate::text::{clip, fenced};
use anyhow::{Context, Result, ensure};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

const INSTALL_TIMEOUT: Duration = Duration::from_secs(3600);

pub async fn connect(run: &Run, config: &Config, mut endpoint: Endpoint) -> Result<Endpoint> {
    endpoint.key = config.fetch_key(&run.signals().stop).await?.or(endpoint.key);
    if endpoint.provider == LOCAL {
        let weights = weights(run, &endpoint.model).await?;
        let program = program(run).await?;
        let loading = format!("Loading {}", endpoint.model);
        let serving =
            server::serve(&mut endpoint, &program, &weights, &config.sources.state, run.environment());
        run.showing(&loading, serving).await?;
    }
    Ok(endpoint)
}

/// Offers to pull a model that Ollama does not have.
pub async fn ensure_pulled(run: &Run, endpoint: &Endpoint) -> Result<()> {
    let model = &endpoint.model;
    if endpoint.wire != Wire::Ollama {
        return Ok(());
    }
    let wanted = model.trim_end_matches(":latest");
    let pulled = endpoint.fetch_models().await?;
    if pulled.iter().any(|own| own.model.trim_end_matches(":latest") == wanted) {
        return Ok(());
    }
    consent(run, format!("Have Ollama pull {model}?"), String::new()).await?;
    let bar = Bar::new(run, format!("Pulling {model}"));
    run.showing(&bar.label, download::pull(endpoint, |done, total| bar.show(done, total)))
        .await
        .with_context(|| format!("Cannot pull {model}"))
}

async fn weights(run: &Run, model: &str) -> Result<std::path::PathBuf> {
    let Weights { file, source } =
        Weights::of(model, &run.config().sources.state, |path| run.workspace().place(path).real);
    if file.is_file() {
        return Ok(file);
    }
    let Some(source) = source else {
        refuse!("There is no model file {}. /models lists those that can be downloaded.", file.display())
    };
    let failed = || format!("Cannot download {source} from Hugging Face");
    let remote = run.showing("Looking it up", download::Remote::find(&source)).await.with_context(failed)?;
    let body =
        format!("{} from Hugging Face (`{source}`), to `{}`", size(remote.size), run.workspace().name(&file));
    consent(run, format!("Download {model}?"), body).await?;
    let bar = Bar::new(run, format!("Downloading {model}"));
    run.showing(&bar.label, remote.save(&file, |done| bar.show(done, remote.size)))
        .await
        .with_context(failed)?;
    Ok(file)
}

async fn program(run: &Run) -> Result<std::path::PathBuf> {
    let state = &run.config().sources.state;
    if let Some(program) = server::program(state) {
        return Ok(program);
    }
    let Some(argv) = server::installer(state) else {
        refuse!(
            "A local model needs `llama-server` on PATH. Install llama.cpp, or a package manager that has it: Homebrew, conda or Nix."
        );
    };
    consent(run, "A local model needs llama.cpp. Install it?".to_owned(), fenced("sh", &argv.join(" ")))
        .await?;
    let install = Program::new(argv, INSTALL_TIMEOUT);
    let finished = run
        .showing("Installing llama.cpp", install.run(run.environment(), &run.signals().stop, |_| {}))
        .await?;
    ensure!(
        finished.ending.is_success(),
        "Installing llama.cpp failed ({}):\n{}",
        finished.ending,
        clip::middle(&clip::as_displayed(&finished.output.text()), 1500)
    );
    server::program(state).context("llama.cpp was installed, but `llama-server` is not on PATH.")
}

/// Only the flag stands for a yes here: no setting or chat mode should start a download of gigabytes.
async fn consent(run: &Run, title: String, body: String) -> Result<()> {
    if run.config().sources.flags.mode == Some(crate::protocol::Mode::BypassPermissions) {
        return Ok(());
    }
    let question = Question { title, body, remedy: Remedy::Bypass, ..Question::default() };
    ensure!(run.confirm(question).await, "The model is not ready without that. /models lists others.");
    Ok(())
}

struct Bar<'a> {
    run: &'a Run,
    label: String,
    /// Thousandths.
    drawn: AtomicU64,
}

impl<'a> Bar<'a> {
    const CELLS: usize = 20;

    fn new(run: &'a Run, label: String) -> Self {
        Self { run, label, drawn: AtomicU64::new(u64::MAX) }
    }

    fn show(&self, done: u64, total: u64) {
        let share = (done.saturating_mul(1000) / total.max(1)).min(1000);
        if self.drawn.swap(share, Ordering::Relaxed) != share {
            let full = share as usize * Self::CELLS / 1000;
            let text = format!(
                "{} {}{} {}% of {}",
                self.label,
                "█".repeat(full),
                "░".repeat(Self::CELLS - full),
                share / 10,
                size(total)
            );
            self.run.link().emit(Event::Progress { text });
        }
    }
}

fn size(bytes: u64) -> String {
    if bytes < 1_000_000_000 {
        format!("{} MB", bytes.div_ceil(1_000_000))
    } else {
        format!("{:.1} GB", bytes as f64 / 1e9)
    }
}
