use salar_data::{Arguments, Result, Value};
use salar_engine::{Call, Function};

const FILES: [&str; 4] = ["minion.pem", "minion.pub", "minion_master.pub", "syndic_master.pub"];

/// Delete this minion's key pair, and forget the master's key. The minion makes a new pair when it
/// next signs in, which its master denies until the old one is deleted there.
#[derive(Arguments)]
pub struct RegenKeys {}

impl Function for RegenKeys {
    fn call(self, cx: &Call) -> Result<Value> {
        if cx.settings().role == salar_config::Role::Master {
            return Err(salar_data::error!("this runs only on a minion")
                .hint("a master's key is replaced by `manage.key_regen`"));
        }
        cx.before_change()?;
        // This bypasses the history, which must not keep a copy of a private key.
        for name in FILES {
            crate::daemon::remove_own(cx.settings().process.pki_dir.join(name))?;
        }
        Ok(Value::None)
    }
}
