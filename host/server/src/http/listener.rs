//! Takes connections, gives up on slow ones, and drains.

use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use super::Service;
use super::door::LocalAddress;

/// How long the calls in flight may go on once the service drains.
const GRACE: Duration = Duration::from_secs(25);
/// How long their last replies may take after they were cancelled.
const LAST_WORDS: Duration = Duration::from_secs(1);

impl Service {
    /// Serves until it has drained.
    pub async fn serve(self: &Arc<Self>, listener: TcpListener) {
        let (router, connections) = (self.router(), TaskTracker::new());
        while let Some(accepted) = self.draining.run_until_cancelled(listener.accept()).await {
            match accepted {
                Ok((socket, _)) => drop(connections.spawn(Arc::clone(self).converse(socket, router.clone()))),
                // Most likely there is no file descriptor left, until some connection ends.
                Err(error) => {
                    tracing::warn!("cannot take a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
        drop(listener);
        connections.close();
        let _ = timeout(GRACE, connections.wait()).await;
        self.shutdown.cancel();
        let _ = timeout(LAST_WORDS, connections.wait()).await;
    }

    async fn converse(self: Arc<Self>, socket: TcpStream, router: Router) -> std::io::Result<()> {
        let patience = self.site().settings.limits.client_timeout();
        socket.set_nodelay(true)?;
        // This ends a connection whose client has stopped reading.
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(patience))?;
        let local = LocalAddress(socket.local_addr()?);
        let routes = TowerToHyperService::new(Router::new().fallback_service(router).layer(Extension(local)));
        let mut protocol = http1::Builder::new();
        protocol.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(64 << 10);
        let mut connection = std::pin::pin!(protocol.serve_connection(TokioIo::new(socket), routes));
        if self.draining.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
        Ok(())
    }
}
