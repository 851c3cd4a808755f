#[tokio::main(worker_threads = 2)]
async fn main() {
    // Leaving the runtime in the usual way would wait for a read of stdin that never ends.
    std::process::exit(misar::main().await.into());
}
