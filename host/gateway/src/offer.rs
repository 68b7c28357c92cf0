//! Which tools a caller is offered, and what to say of one that is not among them.

use std::sync::Arc;

use rowgate_policy::name::{excerpt, nearest};
use rowgate_policy::{Grant, Result};

use crate::toolbox::{Extent, Toolbox};
use crate::{Caller, Gateway, Tool, UnknownTool};

impl Gateway {
    /// The tools that this caller can call, in a fixed order.
    pub async fn tools(&self, caller: &Arc<Caller>) -> Vec<Tool> {
        let mut tools = Vec::<Tool>::new();
        for toolbox in self.toolboxes().iter() {
            match self.offered(toolbox, caller, Extent::Granted).await {
                Ok(mut more) => {
                    // A name that came to clash after the start stays with the first plugin.
                    more.retain(|tool| tools.iter().all(|earlier| earlier.name != tool.name));
                    tools.append(&mut more);
                }
                Err(failure) => {
                    tracing::warn!("leaving out the tools of {}: {:?}", toolbox.plugin.name(), failure.reason)
                }
            }
        }
        tools
    }

    /// A plugin that cannot list its tools may be the one that has this one, so its failure is
    /// the answer where no other has it.
    pub(crate) async fn find(&self, caller: &Arc<Caller>, name: &str) -> Result<Option<(Arc<Toolbox>, Tool)>> {
        let (mut outcome, toolboxes) = (Ok(None), self.toolboxes());
        let at_extent = |extent| toolboxes.iter().map(move |toolbox| (toolbox, extent));
        for (toolbox, extent) in at_extent(Extent::Granted).chain(at_extent(Extent::Opened)).collect::<Vec<_>>() {
            let grants = self.database.narrow(toolbox.spec.grants, caller.role());
            match toolbox.tools(&self.database, caller, extent).await {
                Ok(tools) => {
                    if let Some(tool) = tools.iter().find(|tool| tool.name == name && grants.covers(tool.needs)) {
                        return Ok(Some((Arc::clone(toolbox), tool.clone())));
                    }
                }
                Err(failure) => outcome = Err(failure),
            }
        }
        outcome
    }

    pub(crate) async fn offered(&self, toolbox: &Toolbox, caller: &Arc<Caller>, extent: Extent) -> Result<Vec<Tool>> {
        let grants = self.database.narrow(toolbox.spec.grants, caller.role());
        let tools = toolbox.tools(&self.database, caller, extent).await?;
        Ok(tools.iter().filter(|tool| grants.covers(tool.needs)).cloned().collect())
    }

    pub(crate) async fn unknown(&self, caller: &Arc<Caller>, name: &str) -> UnknownTool {
        let advice = match self.lacking(caller, name).await {
            Some(grant) => {
                format!("It needs the grant `{grant}`, which its plugin or the role {} lacks.", caller.role())
            }
            None => self.alternatives(caller, name).await,
        };
        UnknownTool { name: excerpt(name, 80), advice }
    }

    /// A grant for want of which a plugin's tool of that name is not offered.
    async fn lacking(&self, caller: &Arc<Caller>, name: &str) -> Option<Grant> {
        for toolbox in self.toolboxes().iter() {
            let grants = self.database.narrow(toolbox.spec.grants, caller.role());
            let tools = toolbox.tools(&self.database, caller, Extent::Granted).await.unwrap_or_default();
            if let Some(tool) = tools.iter().find(|tool| tool.name == name) {
                return tool.needs.iter().find(|grant| !grants.contains(*grant));
            }
        }
        None
    }

    async fn alternatives(&self, caller: &Arc<Caller>, name: &str) -> String {
        let tools = self.tools(caller).await;
        let names = || tools.iter().map(|tool| tool.name.as_str());
        match nearest(name, names()) {
            Some(near) => format!("Did you mean {near}?"),
            None if tools.is_empty() => "No plugin has a tool whose needs its grants meet.".to_owned(),
            None => {
                let mut list = format!("The tools are: {}.", excerpt(&names().collect::<Vec<_>>().join(", "), 1_000));
                if tools.iter().all(Tool::is_read_only) {
                    list += " None of them writes, which takes `access = \"read-write\"` on a table in host.toml.";
                }
                list
            }
        }
    }
}
