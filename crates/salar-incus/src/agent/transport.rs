use std::io::Read;
use std::sync::Arc;

use salar_data::Result;
use salar_host::Attributes;
use salar_remote::{Process, Transport};

use crate::Instance;

/// The agent's transport into a running instance. It uses one exec for a run, and the file API for
/// the binary.
pub struct Inside {
    id: String,
    instance: Instance,
    architecture: String,
}

impl Inside {
    pub(super) fn new(instance: Instance, architecture: String) -> Self {
        Self { id: instance.name.to_string(), instance, architecture }
    }

    /// Gives the agent an id that is not the instance's name.
    pub fn known_as(self, id: &str) -> Self {
        Self { id: id.into(), ..self }
    }
}

impl Transport for Inside {
    fn name(&self) -> &str {
        &self.id
    }

    fn server(&self) -> String {
        self.instance.client.server()
    }

    fn architecture(&self) -> &str {
        &self.architecture
    }

    fn start(&self, argv: &[&str]) -> Result<Process> {
        let crate::Process { stdin, stdout, stderr, handle } = self.instance.exec(argv, &[])?;
        Ok(Process {
            stdin: Box::new(stdin),
            stdout: Box::new(stdout),
            stderr: Box::new(stderr),
            abort: Arc::new(move || handle.abort()),
        })
    }

    fn upload(&self, folder: &str, name: &str, content: &mut dyn Read) -> Result<()> {
        let private = Attributes::mode(0o700);
        // salar's own two folders are private. Those above them are not.
        let home = folder.rsplit_once('/').map_or("/", |(home, _)| home);
        self.instance
            .mkdirs(home.rsplit_once('/').map_or("/", |(above, _)| above), Attributes::default())?;
        [home, folder].into_iter().try_for_each(|folder| self.instance.mkdir(folder, private))?;
        self.instance.push(&format!("{folder}/{name}"), content, private)
    }
}
