mod active;
mod device;
mod drift;
mod fstab;
mod fstab_states;
mod functions;
mod keeper;
mod mounted;
mod options;
mod programs;
mod record;
mod swap;
mod unmounted;

use salar_data::Result;
use salar_engine::{Module, Outcome, function, state};

pub const MODULE: Module =
    Module::new("mount", "Mounted file systems, swap space and `/etc/fstab`.")
        .functions(&[
            function::<functions::Active>("active").reads(),
            function::<functions::ListFstab>("fstab").reads(),
            function::<functions::Holding<true>>("get_device_from_path").reads(),
            function::<functions::Holding<false>>("get_mount_from_path").reads(),
            function::<functions::IsMounted>("is_mounted").reads(),
            function::<functions::Mount<false>>("mount"),
            function::<functions::Mount<true>>("remount"),
            function::<functions::RmFstab>("rm_fstab"),
            function::<functions::SetFstab>("set_fstab"),
            function::<swap::Swapoff>("swapoff"),
            function::<swap::Swapon>("swapon"),
            function::<swap::Swaps>("swaps").reads(),
            function::<functions::Umount>("umount"),
        ])
        .states(&[
            state::<fstab_states::Absent>("fstab_absent").strict(),
            state::<fstab_states::Present>("fstab_present").strict(),
            state::<mounted::Mounted>("mounted"),
            state::<swap::Swap>("swap").strict(),
            state::<unmounted::Unmounted>("unmounted"),
        ])
        .keepers(&[&keeper::Mounts])
        .examples(include_str!("examples.sls"));

/// Returns the outcome of work that may have made changes before it failed.
fn report(done: Result<()>, comment: String) -> Outcome {
    done.map_or_else(|error| Outcome::failure(error.to_string()), |()| Outcome::success(comment))
}
