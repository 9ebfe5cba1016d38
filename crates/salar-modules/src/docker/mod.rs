mod api;
mod container;
mod functions;
mod image;
mod network;
mod removal;
mod settings;
mod values;
mod volume;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new("docker", "What the local Docker daemon has.")
    .needs_program("docker")
    .functions(&[
        function::<functions::Exists>("exists").reads(),
        function::<functions::Inspect<true>>("inspect_container").reads(),
        function::<functions::Inspect<false>>("inspect_image").reads(),
        function::<functions::ListContainers>("list_containers").reads(),
        function::<functions::ListTags>("list_tags").reads(),
        function::<functions::Restart>("restart"),
        function::<functions::Signal>("signal"),
        function::<functions::ContainerState>("state").reads(),
    ]);

pub const CONTAINER: Module = Module::new("docker_container", "Docker's containers.")
    .states(&[
        state::<removal::Absent>("absent").strict(),
        state::<container::Running>("running"),
        state::<removal::Stopped>("stopped"),
    ])
    .examples(include_str!("examples.sls"));

pub const IMAGE: Module = Module::new("docker_image", "Docker's images.")
    .states(&[state::<image::Absent>("absent").strict(), state::<image::Present>("present")])
    .examples(include_str!("examples.sls"));

pub const NETWORK: Module = Module::new("docker_network", "Docker's networks.")
    .states(&[state::<network::Absent>("absent").strict(), state::<network::Present>("present")])
    .examples(include_str!("examples.sls"));

pub const VOLUME: Module = Module::new("docker_volume", "Docker's volumes.")
    .states(&[
        state::<volume::Absent>("absent").strict(),
        state::<volume::Present>("present").strict(),
    ])
    .examples(include_str!("examples.sls"));
