use salar_engine::RunLock;

use crate::support::functions;

functions! {
    /// Return a line for a state run that is under way on this machine, or an empty list.
    Running(cx) {
        /// Return an empty list in any case.
        #[arg(default)]
        concurrent: bool,
    } => {
        let holder = RunLock::holder(cx).filter(|_| !concurrent);
        holder.map(|pid| format!("A state run is running as PID {pid}")).into_iter().collect::<Vec<_>>()
    };
}
