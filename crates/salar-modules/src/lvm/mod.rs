mod groups;
mod logical;
mod report;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("lvm", "Physical volumes, volume groups and logical volumes.")
        .needs_program("lvm")
        .functions(&[
            function::<report::Display<2>>("lvdisplay").reads(),
            function::<report::Display<0>>("pvdisplay").reads(),
            function::<report::Display<1>>("vgdisplay").reads(),
        ])
        .states(&[
            state::<logical::Absent>("lv_absent").strict(),
            state::<logical::Present>("lv_present"),
            state::<groups::PvAbsent>("pv_absent").strict(),
            state::<groups::PvPresent>("pv_present"),
            state::<groups::VgAbsent>("vg_absent").strict(),
            state::<groups::VgPresent>("vg_present"),
        ])
        .examples(include_str!("examples.sls"));
