use salar_data::{Args, Arguments, Result, Str, Value};
use salar_engine::{Call, Function};

/// Return where changed files are backed up.
#[derive(Arguments)]
pub struct BackupMode {
    /// Returned instead of the `backup_mode` setting, unless it is empty.
    #[arg(default)]
    backup: Value,
}

impl Function for BackupMode {
    fn call(self, cx: &Call) -> Result<Value> {
        if self.backup.is_truthy() {
            Ok(self.backup)
        } else {
            cx.call("config.option", Args::new().arg("backup_mode"))
        }
    }
}

/// Return a file mode as text of at least four digits.
#[derive(Arguments)]
pub struct ManageMode {
    /// A mode, such as `644`.
    mode: Option<Str>,
}

impl Function for ManageMode {
    fn call(self, _: &Call) -> Result<Value> {
        let normal = |mode: Str| {
            let mode = mode.replace("0o", "0");
            format!("{:0>4}", mode.trim_matches(['"', '\'']).trim_start_matches('0'))
        };
        Ok(self.mode.map(normal).into())
    }
}

/// Tell whether a URI has a scheme that Salt knows as a source of files.
#[derive(Arguments)]
pub struct ValidFileproto {
    /// The URI.
    uri: Str,
}

impl Function for ValidFileproto {
    fn call(self, _: &Call) -> Result<Value> {
        let scheme = self.uri.split_once(':').unwrap_or_default().0.to_ascii_lowercase();
        Ok(["salt", "file", "http", "https", "ftp", "swift", "s3"]
            .contains(&scheme.as_str())
            .into())
    }
}
