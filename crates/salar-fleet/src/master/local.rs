//! The orders of a local client. Only the master's own user can reach its socket.

use salar_data::{Context, Result, Value, bail};

use super::Master;
use super::bus::Watcher;
use crate::control::{self, Connection};
use crate::daemon::{catch_panic, spawn};
use crate::fields::Fields;
use crate::job::check_jid;
use crate::note::note;

pub(super) fn serve_client(master: &Master, mut connection: Connection) -> Result<()> {
    let watcher =
        master.bus.join(connection.stream().try_clone().context(|| "cannot keep the connection")?);
    let writer = watcher.clone();
    spawn("events", move || writer.deliver())?;
    let mut serve = || {
        while let Ok(order) = connection.receive() {
            // Its sender has given up on a stalled master, and has said that the job failed.
            if order.raw("cmd") == "publish" && connection.is_abandoned() {
                note!(
                    Warn,
                    "a job whose sender has gone was not published",
                    function = order.raw("fun")
                );
                break;
            }
            let outcome = catch_panic(|| execute(master, &order, &watcher));
            watcher.send(control::frame(&control::reply(outcome))?.into());
        }
        Ok(())
    };
    let ending = serve();
    watcher.close();
    ending
}

fn execute(master: &Master, order: &Value, watcher: &Watcher) -> Result<Value> {
    match order.field::<String>("cmd")?.as_str() {
        "publish" => return master.publish(order, watcher, true),
        "preview" => return master.publish(order, watcher, false),
        "follow" => {
            let jid: String = order.field("jid")?;
            check_jid(&jid)?;
            watcher.watch(format!("salt/job/{jid}/ret/*"));
            return master.data.store()?.returns(&jid).map(Value::from);
        }
        "watch" => watcher.watch(order.field("pattern")?),
        "fire" => master.bus.fire(&order.field::<String>("tag")?, order.map("data")),
        "rotate" => master.rotate()?,
        other => bail!("the master does not know the order `{other}`; is it an older salar?"),
    }
    Ok(Value::None)
}
