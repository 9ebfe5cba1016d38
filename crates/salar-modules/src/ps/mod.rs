mod machine;
mod process;
mod search;

pub use process::processes;
use salar_engine::{Module, function};

pub const MODULE: Module =
    Module::new("ps", "Processes, and the use of the processors, memory, disks and network.")
        .functions(&[
            function::<machine::BootTime>("boot_time").reads(),
            function::<machine::CpuPercent>("cpu_percent").reads(),
            function::<machine::CpuTimes>("cpu_times").reads(),
            function::<machine::DiskIoCounters>("disk_io_counters").reads(),
            function::<machine::Partitions<true>>("disk_partition_usage").reads(),
            function::<machine::Partitions<false>>("disk_partitions").reads(),
            function::<machine::DiskUsage>("disk_usage").reads(),
            function::<search::GetPidList>("get_pid_list").reads(),
            function::<search::KillPid>("kill_pid"),
            function::<machine::NetworkIoCounters>("network_io_counters").reads(),
            function::<machine::NumCpus>("num_cpus").reads(),
            function::<search::Pgrep>("pgrep").reads(),
            function::<search::Pkill>("pkill"),
            function::<search::ProcInfo>("proc_info").reads(),
            function::<search::Psaux>("psaux").reads(),
            function::<search::Status>("status").reads(),
            function::<machine::SwapMemory>("swap_memory").reads(),
            function::<search::Top>("top").reads(),
            function::<machine::TotalPhysicalMemory>("total_physical_memory").reads(),
            function::<machine::VirtualMemory>("virtual_memory").reads(),
        ]);
