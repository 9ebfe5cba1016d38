use salar_data::{Args, Arguments, Map, Result, Value};
use salar_engine::{Call, Function};

/// Return the name of each built-in module, under that of the module which Salt would use for it.
#[derive(Arguments)]
pub struct Providers {}

impl Function for Providers {
    fn call(self, cx: &Call) -> Result<Value> {
        let all = Map::new();
        for module in cx.modules().built_in().modules().iter().filter(|it| !it.functions.is_empty())
        {
            all.insert(
                cx.call_built_in("test.provider", Args::new().arg(module.name))?,
                module.name,
            );
        }
        Ok(all.into())
    }
}
