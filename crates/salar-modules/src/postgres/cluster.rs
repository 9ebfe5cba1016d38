//! The folders that hold a server's data.

use salar_data::{Args, Map, Result, Str, Value, bail, error, map};
use salar_host::Host;

use crate::file::UserPath;
use crate::support::arguments::{Line, Word, given};
use crate::support::{Program, Steps, functions, states};

fn clusters(host: &Host) -> Result<Map> {
    let listed = Program::new(["pg_lsclusters", "--no-header"]).read(host)?;
    let one = |line: &str| {
        let [version, name, port, status, user, datadir, ref log @ ..] =
            line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let facts = map! { "port" => port.parse::<u32>().ok(), "status" => status, "user" => user, "datadir" => datadir, "log" => log.join(" ") };
        Some((format!("{version}/{name}"), facts))
    };
    Ok(listed.lines().filter_map(one).collect())
}

states! {
    /// Create a cluster with Debian's `pg_createcluster`. One that exists is left as it is.
    Present(cx) {
        /// PostgreSQL's major version.
        version: Word,
        /// The cluster.
        name: Word,
        /// Its port.
        port: Option<u16>,
        /// Its encoding.
        encoding: Option<Word>,
        /// Its locale.
        locale: Option<Word>,
        /// The folder of its data.
        datadir: Option<UserPath>,
        /// Let the server's group read the data.
        #[arg(default)]
        allow_group_access: bool,
        /// Keep a checksum of each page.
        #[arg(default)]
        data_checksums: bool,
        /// The size of a file of the write-ahead log, in megabytes.
        wal_segsize: Option<u32>,
    } => {
        let id = format!("{version}/{name}");
        let found = clusters(cx.host)?.get(&id);
        for (key, wanted) in [("port", Value::from(port.map(u32::from))), ("datadir", datadir.as_ref().map(|it| it.trimmed()).into())] {
            if let Some(actual) = found.as_ref().and_then(|it| it.get(key)).filter(|it| !wanted.is_none() && *it != wanted) {
                cx.warn(cx.blame(key, error!("the cluster {id} has the {key} {actual}, which this state does not change")));
            }
        }
        let program = Program::localized(["pg_createcluster"])
            .option("--port", *port)
            .option("--locale", locale.as_ref())
            .option("--encoding", encoding.as_ref())
            .option("--datadir", datadir.as_ref())
            .args([&**version, name, "--"])
            .flag("--allow-group-access", *allow_group_access)
            .flag("--data-checksums", *data_checksums)
            .option("--wal-segsize", *wal_segsize);
        Steps::new(format!("The cluster {id}"), "created").run(program).changes(map! { id => "Present" }).when(found.is_none()).unpredictable()
    };

    /// Stop a cluster, and remove it with all its data.
    Absent(cx) {
        /// PostgreSQL's major version.
        version: Word,
        /// The cluster.
        name: Word,
    } => Steps::new(format!("The cluster {version}/{name}"), "removed")
        .run(Program::new(["pg_dropcluster", "--stop", version, name]))
        .changes(map! { &**name => "Absent" })
        .when(clusters(cx.host)?.contains(&format!("{version}/{name}")));

    /// Fill a folder with a new server's data, with `initdb`.
    Initdb(cx) {
        /// The absolute path of the folder.
        name: UserPath,
        /// The name of the superuser.
        user: Option<Word>,
        /// Their password.
        password: Option<Line>,
        /// How local users log in.
        #[arg(default = "password")]
        auth: Word,
        /// The default encoding.
        #[arg(default = "UTF8")]
        encoding: Word,
        /// The default locale.
        locale: Option<Word>,
        /// The user to run it as.
        #[arg(default = "postgres")]
        runas: Str,
        /// The folder of the write-ahead log.
        waldir: Option<UserPath>,
        /// Keep a checksum of each page.
        #[arg(default)]
        checksums: bool,
    } => {
        let steps = Steps::new(name.to_string(), "initialised").changes(map! { name.text() => "Present" });
        if cx.host.is_file(name.absolute()?.join("PG_VERSION")) {
            return Ok(steps.plan());
        } else if given(password).is_none() && ["password", "md5", "scram-sha-256"].contains(&&**auth) {
            bail!("`auth: {auth}` needs a `password`");
        }
        let own = cx.query("config.option", Args::new().arg("postgres.bins_dir"))?;
        let newest = || cx.host.glob("/usr/lib/postgresql/[1-8][0-9]/bin/initdb").into_iter().max();
        let path = cx.host.which(&format!("{own}/initdb")).or_else(|| cx.host.which("initdb")).or_else(newest);
        let program = Program::localized([path.unwrap_or("initdb".into())])
            .args(["--pgdata", name.text(), "--auth", auth, "--encoding", encoding])
            .option("--username", user.as_ref())
            .option("--locale", locale.as_ref())
            .option("--waldir", waldir.as_ref())
            .flag("--data-checksums", *checksums)
            .runas(Some(runas));
        let (password, runas) = (password.clone(), runas.clone());
        let steps = steps.then(move |host| {
            let file = given(&password).map(|it| host.scratch_file_for(Some(&runas), it.as_bytes())).transpose()?;
            program.option("--pwfile", file.as_ref().map(|it| it.path().display())).run(host)
        });
        steps.plan().fills(name.to_path_buf())
    };
}

functions! {
    /// Return Debian's clusters, each as `VERSION/NAME`.
    List(cx) {
        /// Return a map, with each one's `port`, `status`, `user`, `datadir` and `log`.
        #[arg(default)]
        verbose: bool,
    } => clusters(cx.host).map(|all| if verbose { Value::from(all) } else { all.keys().into() })?;

    /// Tell whether one of Debian's clusters exists.
    Exists(cx) {
        /// PostgreSQL's major version.
        version: Str,
        /// The cluster.
        #[arg(default = "main")]
        name: Str,
    } => clusters(cx.host)?.contains(&format!("{version}/{name}"));
}
