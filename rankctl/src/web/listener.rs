//! Accepting HTTP connections, within limits, until the process is told to stop.

use crate::cli::{self, print};
use anyhow::{Context, Result};
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tower_http::timeout::RequestBodyDeadline;

/// The most bytes in a request's line and headers.
const MAX_HEAD: usize = 16 * 1024;
/// What a connection may queue for a client that reads slowly, apart from the piece that it is sending.
const MAX_BUFFER: usize = 32 * 1024;
/// Files that the process needs beside its clients' connections.
const OTHER_FILES: u64 = 512;
const BACKLOG: u32 = 4096;
/// How long answers in progress have to finish at a stop. Event streams never do, and are then cut.
const GRACE: Duration = Duration::from_secs(1);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// A refusal holds a file too, so in a flood the rest are closed without one.
const MAX_REFUSALS: usize = 128;
const REFUSAL_TIME: Duration = Duration::from_millis(250);
const REFUSAL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n\
    cache-control: no-store\r\ncontent-type: application/json\r\ncontent-length: 32\r\n\r\n\
    {\"error\":\"too many connections\"}";

/// What clients may take of a service.
#[derive(Clone, Copy, clap::Args)]
pub struct Limits {
    /// The most connections at once; any more get 503
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
    pub max_connections: u32,
    /// Close a connection that takes this long to send a request, or reads nothing of an answer for this long
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = super::duration)]
    client_timeout: Duration,
}

/// Runs a service on a thread for each core.
pub fn block_on(service: impl Future<Output = Result<()>>) -> cli::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(service);
    runtime.shutdown_background();
    Ok(result.map_err(|error| format!("{error:#}"))?)
}

/// A bound port that is not yet served.
pub struct Listener {
    socket: TcpListener,
    /// With the port that the system chose, if it was asked for port 0.
    pub address: SocketAddr,
}

impl Listener {
    pub fn bind(address: SocketAddr) -> Result<Self> {
        let bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(BACKLOG)
        };
        let socket = bind().with_context(|| format!("cannot listen on {address}"))?;
        Ok(Self { address: socket.local_addr()?, socket })
    }

    /// Prints `Listening on http://ADDRESS` to standard output, and serves until SIGINT or SIGTERM.
    pub async fn serve(self, router: Router, limits: Limits) -> Result<()> {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let most = connections_allowed(limits.max_connections.into())?;
        let service = TowerToHyperService::new(RequestBodyDeadline::new(router.with_state(()), limits.client_timeout));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(limits.client_timeout);
        http.max_header_size(MAX_HEAD).max_buf_size(MAX_BUFFER);
        let (connections, refusals) = (GracefulShutdown::new(), Arc::new(Semaphore::new(MAX_REFUSALS)));
        // A service goes on with its standard output closed.
        let _ = writeln!(std::io::stdout(), "Listening on http://{}", self.address);
        loop {
            let accepted = tokio::select! {
                accepted = self.socket.accept() => accepted,
                _ = interrupt.recv() => break,
                _ = terminate.recv() => break,
            };
            let Ok((stream, _)) = accepted else {
                // Out of files or memory, which only time can mend.
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            if connections.count() as u64 >= most {
                if let Ok(permit) = refusals.clone().try_acquire_owned() {
                    tokio::spawn(async move { (timeout(REFUSAL_TIME, refuse(stream)).await, permit) });
                }
                continue;
            }
            stream.set_nodelay(true).ok();
            let mut stream = TimeoutWriter::new(stream);
            stream.set_timeout(Some(limits.client_timeout));
            tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(Box::pin(stream)), service.clone())));
        }
        drop(self.socket);
        timeout(GRACE, connections.shutdown()).await.ok();
        Ok(())
    }
}

/// Raises the limit on open files, which is often 1,024 unless a process asks for more.
fn connections_allowed(wanted: u64) -> Result<u64> {
    let files = rlimit::increase_nofile_limit(wanted + OTHER_FILES)?;
    let allowed = wanted.min(files.saturating_sub(OTHER_FILES).max(files / 2));
    if allowed < wanted {
        print::note(format!("rankctl: only {files} files may be open (ulimit -n), so {allowed} connections may"));
    }
    Ok(allowed)
}

async fn refuse(mut stream: TcpStream) -> std::io::Result<u64> {
    stream.write_all(REFUSAL).await?;
    stream.shutdown().await?;
    // To close with the request unread would reset the connection, and the client might never see the answer.
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
}
