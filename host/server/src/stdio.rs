//! MCP over standard input and output, and its orderly end.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use rmcp::{RoleServer, ServiceExt};
use rowgate_gateway::{Caller, Gateway};
use tokio::io::Empty;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::handler::Handler;
use crate::lines::{Line, Lines};

/// How long calls in flight may go on once the input has ended.
const GRACE: Duration = Duration::from_secs(1);
/// How long their last replies may take after that, should the client have stopped reading.
const LAST_WORDS: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
#[error("the MCP session could not begin: {0}")]
pub struct ServeError(Box<ServerInitializeError>);

/// Serves until the input ends or `stop` is cancelled. Calls in flight then get a second to
/// answer, and are cancelled after it. While `watching`, plugins that change on disk are reloaded.
pub async fn serve_stdio(
    gateway: Arc<Gateway>,
    caller: Arc<Caller>,
    watching: bool,
    stop: CancellationToken,
) -> Result<(), ServeError> {
    let (input, output) = stdio_pipes();
    let (output, refusals) = (AsyncRwTransport::new(tokio::io::empty(), output), TaskTracker::new());
    let transport = Stdio { input: Lines::new(input), output, refusals, stop: stop.clone() };
    let shutdown = CancellationToken::new();
    let handler = Handler {
        gateway: Arc::clone(&gateway),
        caller: Arc::clone(&caller),
        stop: stop.clone(),
        shutdown: shutdown.clone(),
        replaced: CancellationToken::new(),
        meter: None,
        streams: None,
    };

    let serving = async {
        match handler.serve(transport).await {
            Ok(session) => drop(session.waiting().await),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(ServeError(Box::new(error))),
        }
        Ok(())
    };
    let deadline = async {
        stop.cancelled().await;
        tokio::time::sleep(GRACE).await;
        shutdown.cancel();
        tokio::time::sleep(LAST_WORDS).await;
    };
    tokio::select! {
        served = serving => served,
        () = deadline => Ok(()),
        never = gateway.watch(&caller), if watching => match never {},
    }
}

struct Stdio {
    input: Lines<StdioReader>,
    output: AsyncRwTransport<RoleServer, Empty, StdioWriter>,
    /// The answers to bad lines that are still being written.
    refusals: TaskTracker,
    stop: CancellationToken,
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.refusals.close();
        loop {
            self.refusals.wait().await;
            match self.stop.run_until_cancelled(self.input.next()).await? {
                Ok(Some(Line::Message(message))) => return Some(*message),
                // In a task, since this future may be dropped at any point.
                Ok(Some(Line::Refused(id @ Some(_), error))) => {
                    drop(self.refusals.spawn(self.output.send(ServerJsonRpcMessage::error(error, id))))
                }
                Ok(Some(Line::Refused(None, error))) => tracing::warn!("skipping a line of input: {:?}", error.message),
                Ok(None) => self.stop.cancel(),
                Err(error) => {
                    tracing::error!("cannot read standard input: {error}");
                    self.stop.cancel();
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}
