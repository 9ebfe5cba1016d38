mod control;
mod functions;
mod rules;
mod server;
mod user;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new("rabbitmq", "The local RabbitMQ server.")
    .needs_program("rabbitmqctl")
    .functions(&[
        function::<functions::ListUserPermissions>("list_user_permissions").reads(),
        function::<functions::ListUsers>("list_users").reads(),
        function::<functions::ListVhosts>("list_vhosts").reads(),
        function::<functions::PluginIsEnabled>("plugin_is_enabled").reads(),
        function::<functions::Exists<true>>("user_exists").reads(),
        function::<functions::Exists<false>>("vhost_exists").reads(),
    ]);

pub const CLUSTER: Module =
    Module::new("rabbitmq_cluster", "The cluster that a RabbitMQ server is a part of.")
        .states(&[
            state::<server::Joined>("join").strict(),
            state::<server::Joined>("joined").strict(),
        ])
        .examples(include_str!("examples.sls"));

pub const PLUGIN: Module = Module::new("rabbitmq_plugin", "RabbitMQ's plugins.")
    .states(&[
        state::<server::Plugin<false>>("disabled").strict(),
        state::<server::Plugin<true>>("enabled").strict(),
    ])
    .examples(include_str!("examples.sls"));

pub const POLICY: Module = Module::new("rabbitmq_policy", "RabbitMQ's policies.")
    .states(&[
        state::<rules::NoPolicy>("absent").strict(),
        state::<rules::Policy>("present").strict(),
    ])
    .examples(include_str!("examples.sls"));

pub const UPSTREAM: Module =
    Module::new("rabbitmq_upstream", "The servers that RabbitMQ federates from.")
        .states(&[
            state::<rules::NoUpstream>("absent").strict(),
            state::<rules::Upstream>("present").strict(),
        ])
        .examples(include_str!("examples.sls"));

pub const USER: Module = Module::new("rabbitmq_user", "RabbitMQ's users.")
    .states(&[state::<user::Absent>("absent").strict(), state::<user::Present>("present").strict()])
    .examples(include_str!("examples.sls"));

pub const VHOST: Module = Module::new("rabbitmq_vhost", "RabbitMQ's virtual hosts.")
    .states(&[
        state::<server::Vhost<false>>("absent").strict(),
        state::<server::Vhost<true>>("present").strict(),
    ])
    .examples(include_str!("examples.sls"));
