//! One client, on this process's standard streams.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};

use crate::Error;
use crate::mcp::Shared;
use crate::mcp::lines::Lines;
use crate::mcp::message::MAX_BYTES;
use crate::mcp::peer::{Outgoing, Outlet, Peer};
use crate::mcp::session::Session;

type Input = Box<dyn AsyncRead + Send + Unpin>;
type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// How long the client has to take what is left once all is answered.
const TIME_TO_READ: Duration = Duration::from_secs(30);

pub(in crate::mcp) async fn serve(
    shared: &Arc<Shared>,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let ((outlet, outgoing), (finish, finished)) = (mpsc::channel(256), oneshot::channel());
    let session = Session::new(shared, Peer::new(outlet.clone(), false), false);
    session.start().await?;
    let (input, output) = streams();
    let mut writing = tokio::spawn(write(output, outgoing, finished));
    let reading = tokio::spawn(read(input, session.clone(), outlet));
    let reader = reading.abort_handle();
    let time_to_read = tokio::select! {
        _ = reading => TIME_TO_READ,
        _ = &mut writing => Duration::ZERO,
        () = stop => Duration::from_millis(200),
    };
    reader.abort();
    session.close().await;
    drop(finish);
    if !time_to_read.is_zero() {
        drop(tokio::time::timeout(time_to_read, writing).await);
    }
    Ok(())
}

async fn read(input: Input, session: Arc<Session>, outlet: Outlet) {
    let mut lines = Lines::new(input, MAX_BYTES);
    while let Some(line) = lines.next().await {
        match line.message() {
            Ok(request) if request.is_request() => {
                drop(session.request(request, outlet.clone(), Vec::new()).1.await);
            }
            Ok(other) => session.relay(other).await,
            Err(bad) => drop(outlet.send(session.shared.refuse(bad).await.into()).await),
        }
    }
    session.drain().await;
}

async fn write(
    mut output: Output,
    mut outgoing: mpsc::Receiver<Outgoing>,
    mut finished: oneshot::Receiver<()>,
) -> Option<()> {
    loop {
        let next = tokio::select! {
            biased;
            next = outgoing.recv() => next?,
            _ = &mut finished => return None,
        };
        output.write_all(&next.message.line()).await.ok()?;
        output.flush().await.ok()?;
    }
}

/// Tokio's own standard streams take a trip through another thread for each read and write, so
/// pipes, and the sockets that Node gives a child, are polled directly.
fn streams() -> (Input, Output) {
    use std::os::fd::{AsFd, BorrowedFd};

    use tokio::net::UnixStream;
    use tokio::net::unix::pipe;

    let socket = |stream: BorrowedFd<'_>| {
        let socket = std::os::unix::net::UnixStream::from(stream.try_clone_to_owned().ok()?);
        socket.local_addr().and_then(|_| socket.set_nonblocking(true)).ok()?;
        UnixStream::from_std(socket).ok()
    };
    let (stdin, stdout) = (std::io::stdin(), std::io::stdout());
    let input: Input =
        match stdin.as_fd().try_clone_to_owned().and_then(pipe::Receiver::from_owned_fd) {
            Ok(pipe) => Box::new(pipe),
            Err(_) => match socket(stdin.as_fd()) {
                Some(socket) => Box::new(socket),
                None => Box::new(tokio::io::stdin()),
            },
        };
    let output: Output =
        match stdout.as_fd().try_clone_to_owned().and_then(pipe::Sender::from_owned_fd) {
            Ok(pipe) => Box::new(pipe),
            Err(_) => match socket(stdout.as_fd()) {
                Some(socket) => Box::new(socket),
                None => Box::new(tokio::io::stdout()),
            },
        };
    (input, output)
}
