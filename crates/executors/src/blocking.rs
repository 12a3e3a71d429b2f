use writgate_core::{Fault, FaultKind};

/// Runs `work` where it cannot hold up other calls. Without tokio, that is the caller's thread.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let Ok(runtime) = tokio::runtime::Handle::try_current() else { return work() };
    let stopped = |_| Fault::new(FaultKind::Failed, "the driver stopped before it had finished");
    runtime.spawn_blocking(work).await.map_err(stopped)?
}
