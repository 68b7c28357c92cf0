//! One connection: opening it, and stopping whatever it is running.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rowgate_policy::{Failure, Result};
use tokio::net::{TcpStream, UnixStream};
use tokio::time::timeout;
use tokio_postgres::{Client, NoTls};
use tokio_util::either::Either;
use tokio_util::task::AbortOnDropHandle;

use super::errors;
use super::meter::{Meter, Metered};
use super::target::{Address, Target};
use crate::failures;

/// The socket closes when this is dropped.
pub(crate) struct Connection {
    pub client: Client,
    pub(super) meter: Arc<Meter>,
    address: Address,
    _io: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

impl Connection {
    /// Connects to the first address that lets the login in.
    pub async fn open(target: &Target) -> Result<Self> {
        let mut failure = None;
        for address in &target.addresses {
            let limit = target.connect_timeout();
            match timeout(limit, Self::open_at(target, address)).await {
                Ok(Ok(connection)) => return Ok(connection),
                Ok(Err(refused)) => failure = Some(refused),
                Err(_) => failure = Some(errors::cannot_connect(address, &format!("no answer within {limit:?}"))),
            }
        }
        Err(failure.unwrap_or_else(|| failures::unavailable("The database URL names no host.".to_owned())))
    }

    async fn open_at(target: &Target, address: &Address) -> Result<Self, Failure> {
        let socket = dial(address).await.map_err(|error| errors::cannot_connect(address, &error))?;
        let meter = Meter::unlimited();
        let login = target.config.connect_raw(Metered { socket, meter: Arc::clone(&meter) }, NoTls).await;
        let (client, io) = login.map_err(|error| errors::cannot_log_in(address, &error))?;
        Ok(Self { client, meter, address: address.clone(), _io: AbortOnDropHandle::new(tokio::spawn(io)) })
    }

    /// Cancels until the server has nothing left to do. One request is not enough: the server
    /// ignores a cancellation that falls between two statements of a pipeline.
    pub(super) async fn interrupt(&self) {
        const ATTEMPTS: u32 = 20;
        const PATIENCE: Duration = Duration::from_millis(250);
        let cancel = async {
            for _ in 0..ATTEMPTS {
                let request = async {
                    self.client.cancel_token().cancel_query_raw(dial(&self.address).await.ok()?, NoTls).await.ok()
                };
                let _ = timeout(PATIENCE * 4, request).await;
                tokio::time::sleep(PATIENCE).await;
            }
        };
        tokio::select! {
            () = cancel => {}
            _idle_or_closed = self.client.check_connection() => {}
        }
    }
}

async fn dial(address: &Address) -> io::Result<Either<TcpStream, UnixStream>> {
    match address {
        Address::Tcp(host, port) => {
            let socket = TcpStream::connect((host.as_str(), *port)).await?;
            socket.set_nodelay(true)?;
            Ok(Either::Left(socket))
        }
        Address::Unix(path) => Ok(Either::Right(UnixStream::connect(path).await?)),
    }
}
