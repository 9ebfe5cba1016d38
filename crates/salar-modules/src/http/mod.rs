mod query;
mod request;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new("http", "Requests over HTTP and HTTPS.")
    .functions(&[
        function::<request::QueryFunction<false>>("query").may_answer(),
        function::<request::QueryFunction<true>>("wait_for_successful_query").may_answer(),
    ])
    .states(&[
        state::<query::Query<false>>("query"),
        state::<query::Query<true>>("wait_for_successful_query"),
    ])
    .examples(include_str!("examples.sls"));
