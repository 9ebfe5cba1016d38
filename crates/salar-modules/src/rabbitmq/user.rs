use salar_data::{FromValue, Map, Str, Value, bail, map};

use super::control::Control;
use crate::pkg::change;
use crate::support::arguments::Line;
use crate::support::{Program, Steps, states};

/// The statuses with which `authenticate_user` says that the password is wrong.
const REFUSED: [i32; 2] = [65, 77];

states! {
    /// Create a user, or set their password, tags and permissions.
    Present(cx) {
        /// The user.
        name: Line,
        /// Their password. A new user who is given none cannot log in with one.
        password: Option<Line>,
        /// Set the password on every run, or remove it if none is given.
        #[arg(default)]
        force: bool,
        /// Their tags, such as `monitoring`.
        tags: Option<Value>,
        /// For each virtual host, the three patterns of what they may configure, write and read.
        perms: Vec<Map>,
        #[arg(flatten)]
        control: Control,
    } => {
        let (found, changes, mut programs) = (control.users(cx.host)?.get(name), Map::new(), Vec::new());
        let of_user = |verb: &str| control.program(&[verb, "--", name]);
        let with = |verb: &str, word: &str| of_user(verb).stdin(format!("{word}\n"));
        let is_wrong = |word: &str| match with("authenticate_user", word).query(cx.host)? {
            output if output.success() || REFUSED.contains(&output.status) => Ok(!output.success()),
            output => Err(Program::failure("rabbitmqctl", &output)),
        };
        match (&found, password) {
            (None, _) => {
                let unknown = salar_data::hash::hex(&salar_data::chance::entropy(16)?);
                programs.push(with("add_user", password.as_deref().unwrap_or(&unknown)));
                programs.extend(password.is_none().then(|| of_user("clear_password")));
                changes.insert("user", change("", &**name));
            }
            (_, Some(word)) if *force || is_wrong(word)? => {
                programs.push(with("change_password", word));
                changes.insert("password", change("", "Set password."));
            }
            (_, None) if *force => {
                programs.push(of_user("clear_password"));
                changes.insert("password", change("Removed password.", ""));
            }
            _ => {}
        }
        if let Some(tags) = tags {
            let new: Vec<Str> = tags.as_str().map_or_else(|| Vec::from_value(tags.clone()), |it| Ok(it.split_whitespace().map(Str::from).collect()))?;
            let old = found.as_ref().map(Value::one_or_many).unwrap_or_default();
            if old.len() != new.len() || !new.iter().all(|tag| old.contains(&tag.into())) {
                programs.push(of_user("set_user_tags").args(new.iter().map(Str::as_str)));
                changes.insert("tags", change(old, new));
            }
        }
        let held = if found.is_some() && !perms.is_empty() { control.permissions(cx.host, name)? } else { Map::new() };
        let (before, after) = (Map::new(), Map::new());
        for (vhost, patterns) in perms.iter().flat_map(Map::entries) {
            let [configure, write, read] = &Vec::<Str>::from_value(patterns)?[..] else {
                bail!("the permissions in {vhost} must be three patterns");
            };
            let (old, new) = (held.lookup(&vhost), map! { "configure" => configure, "write" => write, "read" => read });
            if old != Some(new.clone().into()) {
                programs.push(control.program(&["set_permissions", &format!("--vhost={vhost}"), "--", name, configure, write, read]));
                old.iter().filter_map(Value::as_map).for_each(|it| before.update(it));
                after.insert(vhost, new);
                changes.insert("perms", if before.is_empty() { map! { "new" => after.clone() } } else { change(before.clone(), after.clone()) });
            }
        }
        Steps::new(format!("The user {name}"), if found.is_some() { "changed" } else { "created" }).run_all(programs).foreseen(changes).plan()
    };

    /// Delete a user.
    Absent(cx) {
        /// The user.
        name: Line,
        #[arg(flatten)]
        control: Control,
    } => Steps::new(format!("The user {name}"), "deleted")
        .run(control.program(&["delete_user", "--", name]))
        .foreseen(map! { "name" => change(&**name, "") })
        .when(control.users(cx.host)?.contains(name));
}
