use salar_data::{Arguments, Result, Value};
use salar_engine::{Call, Function};

use crate::runners::{Family, NestedCall};

/// Call a runner, or a wheel function. It works on the master: in pillar, an orchestration or a reaction.
#[derive(Arguments)]
pub struct OnMaster<const WHEEL: bool> {
    #[arg(flatten)]
    nested_call: NestedCall,
}

impl<const WHEEL: bool> Function for OnMaster<WHEEL> {
    fn call(self, cx: &Call) -> Result<Value> {
        let family = if WHEEL { Family::Wheel } else { Family::Runner };
        let answer = self.nested_call.run(cx, &cx.host_mut()?, family)?;
        cx.set_retcode(answer.retcode);
        Ok(answer.value)
    }
}
