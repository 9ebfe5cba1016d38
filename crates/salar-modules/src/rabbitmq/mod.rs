use salar_data::{Arguments, Result, Value};
use salar_engine::{Call, Function, Module, function};
use salar_host::Command;

use crate::support::Program;

pub const MODULE: Module = Module::new("rabbitmq", "The local RabbitMQ server.")
    .needs_program("rabbitmqctl")
    .functions(&[function::<ListVhosts>("list_vhosts").reads()]);

/// Return the names of the virtual hosts.
#[derive(Arguments)]
struct ListVhosts {
    /// The user to run `rabbitmqctl` as.
    runas: Option<String>,
}

impl Function for ListVhosts {
    fn call(self, cx: &Call) -> Result<Value> {
        let command = Command::program(["rabbitmqctl", "list_vhosts", "-q"]).in_home();
        let output = cx.host.query(&self.runas.into_iter().fold(command, Command::runas))?;
        // Newer versions print the column's title, `name`, first. Salt returns that too.
        Ok(Program::stdout("rabbitmqctl", output)?
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with("WARNING:"))
            .collect())
    }
}
