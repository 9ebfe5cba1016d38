use salar_data::{Prerequisite, Result, Str, bail, map};
use salar_engine::{Module, function, state};
use salar_host::Host;

use crate::file::UserPath;
use crate::support::arguments::{Line, Operand, forbid, given};
use crate::support::{Program, Steps, functions, states};

pub const MODULE: Module =
    Module::new("webutil", "The users in a password file of Apache's, through `htpasswd`.")
        .needs_program("htpasswd")
        .functions(&[
            function::<Useradd>("useradd"),
            function::<Userdel>("userdel"),
            function::<Verify>("verify").reads(),
        ])
        .states(&[
            state::<UserAbsent>("user_absent").strict(),
            state::<UserExists>("user_exists").strict(),
        ])
        .examples(include_str!("examples.sls"));

fn has_user(host: &Host, file: &UserPath, user: &str) -> Result<bool> {
    forbid(user, ":")?;
    let text = host.read_lossy(file.absolute()?)?.unwrap_or_default();
    Ok(text.lines().any(|line| line.split(':').next() == Some(user)))
}

/// Returns `htpasswd` with these letters as its options. It reads the password from its input.
fn htpasswd(
    letters: &str,
    file: &UserPath,
    user: &str,
    password: &str,
    runas: &Option<Str>,
) -> Program {
    Program::new(["htpasswd", &format!("-{letters}"), file.text(), user])
        .stdin(password)
        .runas(given(runas))
}

fn setting(
    host: &Host,
    file: &UserPath,
    user: &str,
    password: &str,
    options: &str,
    runas: &Option<Str>,
) -> Result<Program> {
    if let Some(odd) = options.chars().find(|it| !"mBdsp25".contains(*it)) {
        bail!("`{odd}` is not an option that chooses a hash, such as `B`, `m` or `5`");
    }
    Ok(htpasswd(
        &format!("i{options}{}", if host.exists(file) { "" } else { "c" }),
        file,
        user,
        password,
        runas,
    ))
}

states! {
    /// Add a user to a password file, which is made if it is missing.
    UserExists(cx) {
        /// The user.
        name: Operand,
        /// The password.
        password: Line,
        /// The absolute path of the file.
        htpasswd_file: UserPath,
        /// The letter of the option that chooses the hash, such as `B` for bcrypt.
        #[arg(default)]
        options: Str,
        /// Set the password on every run.
        #[arg(default)]
        force: bool,
        /// The user to run `htpasswd` as.
        runas: Option<Str>,
        /// Set the password if it differs.
        #[arg(default)]
        update: bool,
    } => {
        let differs = || htpasswd("iv", htpasswd_file, name, password, runas).query(cx.host).map(|it| !it.success());
        let is_needed = *force || !has_user(cx.host, htpasswd_file, name)? || *update && differs()?;
        let steps = Steps::new(format!("The user {name}"), "set").foreseen(map! { &**name => true });
        let plan = steps.run(setting(cx.host, htpasswd_file, name, password, options, runas)?).when(is_needed);
        plan.creates(Prerequisite::path(htpasswd_file))
    };

    /// Remove a user from a password file.
    UserAbsent(cx) {
        /// The user.
        name: Operand,
        /// The absolute path of the file.
        htpasswd_file: UserPath,
        /// The user to run `htpasswd` as.
        runas: Option<Str>,
    } => Steps::new(format!("The user {name}"), "removed")
        .run(htpasswd("D", htpasswd_file, name, "", runas))
        .foreseen(map! { &**name => true })
        .when(has_user(cx.host, htpasswd_file, name)?);
}

functions! {
    /// Set a user's password, and return how `htpasswd` ended.
    Useradd(cx) {
        /// The file.
        pwfile: UserPath,
        /// The user.
        user: Operand,
        /// The password.
        password: Line,
        /// The letter of the option that chooses the hash.
        #[arg(default)]
        opts: Str,
        /// The user to run `htpasswd` as.
        runas: Option<Str>,
    } => Program::report(&setting(cx.host, pwfile.absolute()?, &user, &password, &opts, &runas)?.attempt(&cx.host_mut()?)?);

    /// Remove a user, and return the lines that `htpasswd` printed.
    Userdel(cx) {
        /// The file.
        pwfile: UserPath,
        /// The user.
        user: Operand,
        /// The user to run `htpasswd` as.
        runas: Option<Str>,
    } => {
        let program = htpasswd("D", pwfile.absolute()?, &user, "", &runas).with(|it| it.merge_stderr());
        program.output(&cx.host_mut()?)?.lines().collect::<salar_data::Value>()
    };

    /// Tell whether a user has this password.
    #[arg(inert(opts = "the file says which hash it is"))]
    Verify(cx) {
        /// The file.
        pwfile: UserPath,
        /// The user.
        user: Operand,
        /// The password.
        password: Line,
        /// The user to run `htpasswd` as.
        runas: Option<Str>,
    } => htpasswd("iv", pwfile.absolute()?, &user, &password, &runas).query(cx.host)?.success();
}
