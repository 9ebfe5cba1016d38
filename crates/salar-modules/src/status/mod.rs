mod basics;
mod counters;

use salar_engine::{Module, function};

pub const MODULE: Module = Module::new("status", "How this machine is doing.").functions(&[
    function::<counters::AllStatus>("all_status").reads(),
    function::<counters::Cpuinfo>("cpuinfo").reads(),
    function::<counters::Cpustats>("cpustats").reads(),
    function::<counters::Diskstats>("diskstats").reads(),
    function::<counters::Diskusage>("diskusage").reads(),
    function::<basics::Loadavg>("loadavg").reads(),
    function::<basics::Meminfo>("meminfo").reads(),
    function::<counters::Netdev>("netdev").reads(),
    function::<counters::Netstats>("netstats").reads(),
    function::<basics::Nproc>("nproc").reads(),
    function::<counters::Pid>("pid").reads(),
    function::<counters::Procs>("procs").reads(),
    function::<basics::Time>("time").reads(),
    function::<basics::Uptime>("uptime").reads(),
    function::<basics::Version>("version").reads(),
    function::<counters::Vmstats>("vmstats").reads(),
    function::<counters::Who>("w").reads(),
]);
