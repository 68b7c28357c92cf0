//! `host serve`: each client is a connection with a JWT, and cancels by hanging up.

use std::path::PathBuf;

use anyhow::Result;
use rowgate_bench::http::Connection;
use rowgate_bench::message::{Answer, tool_call};
use rowgate_bench::process::Process;
use rowgate_bench::rowgate::Service;
use rustix::process::Signal;

use crate::calls::Call;
use crate::subject::{Client, Subject};
use crate::world::{User, World};

pub struct OverHttp(Service);

impl OverHttp {
    pub fn start(world: &World) -> Result<Self> {
        world.rowgate.serve("serve", &world.config()).map(Self)
    }
}

impl Subject for OverHttp {
    const HEARS_EVERY_REQUEST: bool = false;
    const RELOADED: &str = "reloaded the configuration";
    const NOT_RELOADED: &str = "the reload failed";

    fn process(&self) -> &Process {
        &self.0.process
    }

    fn connect(&self, wanted: User) -> Result<(impl Client, User)> {
        Ok((self.0.connect(&wanted.id())?, wanted))
    }

    fn prompt_reload(&self) -> Result<()> {
        self.0.process.signal(Signal::HUP)
    }

    fn stop(&mut self) -> Result<PathBuf> {
        self.0.process.stop().map(|()| self.0.audit.clone())
    }
}

impl Client for Connection {
    fn send(&mut self, call: &Call) -> Result<()> {
        Connection::send(self, &tool_call(1, call.tool, &call.arguments))
    }

    fn receive(&mut self) -> Result<Answer> {
        Connection::receive(self)?.answer()
    }

    fn cancel(self) -> Result<()> {
        Ok(())
    }
}
