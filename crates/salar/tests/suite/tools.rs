//! git, pip, iptables and PostgreSQL: hostile names, secrets, and what Salt gets wrong.

use serde_json::json;

use crate::scratch::Scratch;
use crate::twin::Twin;

const CASE: &str = r#"
-- prepare.sh --
apt-get -qq update; apt-get -qq -y install git postgresql virtualenv
pg_ctlcluster 15 main start; pg_isready -t 30
git init -qb main /origin; git -C /origin -c user.name=a -c user.email=a@localhost commit --allow-empty -qm one
git clone -q --bare /origin /www/repo.git; git -C /www/repo.git update-server-info
openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout /tls.key -out /tls.crt
git config --system http.sslCAInfo /tls.crt
ssh-keygen -qt ed25519 -N '' -f states/key; install -Dm600 states/key.pub /root/.ssh/authorized_keys; chmod 644 states/key
ssh-keygen -A; systemctl start ssh
systemd-run python3 /case/serve.py; until test -e /listening; do sleep 0.1; done
# A trigger runs while psql is connected, and so sees its command line.
su postgres -c 'psql -q' <<'SQL'
CREATE FUNCTION spy() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN COPY (SELECT) TO PROGRAM 'cat; ps -eww -o args >>/tmp/postgres.ps'; END $$;
CREATE EVENT TRIGGER spy ON ddl_command_end EXECUTE FUNCTION spy();
SQL
-- serve.py --
import base64, http.server, os, ssl
class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        os.system("ps -eww -o args >>/tmp/web.ps")
        if self.headers["Authorization"] == "Basic " + base64.b64encode(b"me:hunter2").decode():
            print(self.path, file=open("/tmp/admitted", "a"))
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="x"')
        self.end_headers()
os.chdir("/www")
server, tls = http.server.HTTPServer(("127.0.0.1", 443), Handler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("/tls.crt", "/tls.key")
server.socket = tls.wrap_socket(server.socket, server_side=True)
open("/listening", "w")
server.serve_forever()
-- states/editable.sls --
local:
  pip.installed:
    - editable: /local
    - pkgs: ['extra @ file:///extra']
    - bin_env: /v
    - pip_bin: /not/this/one
    - extra_args: [--no-build-isolation]
-- states/system.sls --
refused:
  pip.installed
allowed:
  pip.installed: [env_vars: {PIP_BREAK_SYSTEM_PACKAGES: 1}]
-- states/secrets.sls --
arguments:
  git.latest: [name: 'https://localhost/repo.git', target: /a, https_user: me, https_pass: hunter2]
wrong:
  git.latest: [name: 'https://localhost/repo.git', target: /b, https_user: me, https_pass: hunter23]
key:
  git.latest: [name: 'root@localhost:/origin', target: /c, identity: salt://key]
/v:
  virtualenv.managed
index:
  pip.installed: [bin_env: /v, index_url: 'https://me:hunter2@localhost/simple', cert: /tls.crt]
extra:
  pip.installed:
    - bin_env: /v
    - cert: /tls.crt
    - extra_args: [--index-url: 'https://me:hunter2@localhost/first', '--extra-index-url=https://me:hunter2@localhost/second']
isolated:
  pip.installed: [bin_env: /v, index_url: 'https://me:hunter2@localhost/simple', extra_args: [--isolated]]
app:
  postgres_user.present: [password: hunter2, superuser: True, encrypted: scram-sha-256]
login:
  postgres_schema.present: [dbname: postgres, db_host: 127.0.0.1, db_user: app, db_password: hunter2]
refused:
  postgres_user.present: [password: hunter2é, encrypted: scram-sha-256, connlimit: -5]
-- states/hostile.sls --
{% set odd = "a\"'; \\! touch /tmp/pwned \\ --" | json %}
address:
  git.latest: [name: '--upload-pack=touch /tmp/pwned', target: /d]
rev:
  git.latest: [name: /origin, target: /d, rev: --orphan]
package:
  pip.installed: [pkgs: [--target=/tmp/pwned], bin_env: /v]
rule:
  iptables.append: [chain: INPUT, source: 192.0.2.1 -j ACCEPT]
privilege:
  postgres_privileges.present: [name: app, object_name: postgres, object_type: database, privileges: ['ALL TO app; --']]
comment:
  iptables.append: [chain: INPUT, comment: '-j "DROP $(touch /tmp/pwned)', jump: ACCEPT]
role:
  postgres_user.present: [name: {{ odd }}, password: {{ odd }}]
database:
  postgres_database.present: [name: {{ odd }}, owner: {{ odd }}]
schema:
  postgres_schema.present: [name: {{ odd }}, dbname: {{ odd }}]
tables:
  postgres_privileges.present: [name: {{ odd }}, object_name: ALL, object_type: table, privileges: [ALL]]
-- states/mended.sls --
core.bare:
  git.config_unset: [repo: /a]
postgres:
  postgres_database.present: [owner: app, owner_recurse: True]
"#;

fn pip_does_what_it_is_given(twin: &Twin) {
    twin.run("salar check -c conf system").says("does not let pip change").says("1 warning");
    twin.call("state.single pip.installed unwanted 'pkgs=[]' bin_env=/v").exits(0);
    twin.run("/v/bin/pip -q freeze --all | grep -E '^(wheel|setuptools)'; echo wheel >unwanted")
        .says("wheel");
    twin.run(
        "mkdir /local /extra; for name in local extra; do echo \"import setuptools; setuptools.setup(name='$name')\" >/$name/setup.py; done",
    )
    .exits(0);
    for changes in [json!({ "editable": true, "extra==0.0.0": "Installed" }), json!({})] {
        assert_eq!(twin.call("state.apply editable").state("local")["changes"], changes);
    }
    twin.run(
        "mkdir /nameless; echo 'one = 1' >/nameless/own.py
         echo \"import setuptools; setuptools.setup(name='nameless', py_modules=['own'])\" >/nameless/setup.py",
    )
    .exits(0);
    let installed = json!({ "/nameless==???": "Installed" });
    for (edit, changes) in [("", &installed), ("", &json!({})), ("two = 2\n", &installed)] {
        twin.run(&format!("printf '{edit}' >>/nameless/own.py")).exits(0);
        let call =
            "state.single pip.installed /nameless bin_env=/v extra_args=[--no-build-isolation]";
        assert_eq!(twin.call(call).state("/nameless")["changes"], *changes);
    }
    let removed = |arguments: &str| {
        twin.call(&format!("state.single pip.removed {arguments} bin_env=/v")).exits(0);
        twin.run("/v/bin/pip freeze --all")
    };
    removed("'setuptools < 1' requirements=/case/unwanted").says("setuptools").never_says("wheel");
    removed("'setuptools > 1'").never_says("setuptools");
}

#[test]
fn secrets_stay_hidden_and_names_stay_names() {
    let Some(twin) = Twin::start(CASE) else { return };
    twin.run("sh -e prepare.sh").exits(0);
    twin.call("state.sls_id key secrets").says("Host key verification failed");
    twin.run("ssh-keyscan localhost >/root/.ssh/known_hosts").exits(0);
    let ran = twin.call("state.apply secrets -l debug");
    ran.never_says("hunter2");
    for id in ["arguments", "key", "/v", "app", "login"] {
        assert_eq!(ran.state(id)["result"], true, "{}", ran.state(id));
    }
    for id in ["wrong", "index", "extra", "isolated", "refused"] {
        assert_eq!(ran.state(id)["result"], false, "{id}");
    }
    ran.says("`--isolated` makes pip disregard");
    twin.run("cat /tmp/admitted").says("/first/extra/").says("/second/extra/");
    twin.call("git.clone /e https://me:hunter2@localhost/repo.git").exits(0);
    let seen = twin.run("grep -hv 'salar call' /tmp/*.ps; cat /a/.git/config /e/.git/config");
    seen.says("git-remote-http").says("pip install").says("psql").never_says("hunter2");

    pip_does_what_it_is_given(&twin);

    twin.call("postgres.psql_query 'select 1) to stdout; \\! touch /tmp/pwned'").exits(1);
    twin.run("su postgres -c 'psql -c \"create table t (n serial)\"'").exits(0);
    let (first, second) = (twin.call("state.apply hostile"), twin.call("state.apply hostile"));
    for id in ["address", "rev", "package", "rule", "privilege"] {
        assert_eq!(first.state(id)["result"], false, "{id}");
    }
    for id in ["comment", "role", "database", "schema", "tables"] {
        assert_ne!(first.state(id)["changes"], json!({}), "{}", first.state(id));
        assert_eq!(
            (&second.state(id)["result"], &second.state(id)["changes"]),
            (&json!(true), &json!({}))
        );
    }
    twin.run("test -e /tmp/pwned").exits(1);
    twin.run("iptables -S INPUT").says(r#"--comment "-j \"DROP $(touch /tmp/pwned)" -j ACCEPT"#);

    let mended = twin.call("state.apply mended");
    assert_eq!(mended.exits(0).state("core.bare")["changes"], json!({ "core.bare": ["false"] }));
    let owner = twin
        .call("postgres.psql_query 'select tableowner from pg_tables where tablename ~ $$^t$$'");
    assert_eq!(owner.returned(), json!([{ "tableowner": "app" }]));

    let grants = "drop event trigger spy; create role giver; create role taker; \
                  grant select on t to giver with grant option; set role giver; grant select on t to taker";
    twin.run(&format!("su postgres -c \"psql -c '{grants}'\"")).exits(0);
    twin.call("state.single postgres_privileges.absent taker object_name=t object_type=table 'privileges=[SELECT]'")
        .exits(2)
        .says("another role has granted them");

    twin.run("mkdir /a/inner").exits(0);
    twin.call("state.single git.cloned /e target=/a/inner").exits(0);
    twin.run("test -d /a/inner/.git").exits(0);

    twin.run("for _ in 1 2 3; do iptables -A INPUT -s 192.0.2.9 -j DROP; done").exits(0);
    twin.call("state.single iptables.delete x chain=INPUT source=192.0.2.9 jump=DROP").exits(0);
    twin.run("iptables -S INPUT").never_says("192.0.2.9");

    twin.call("state.single iptables.append x table=nat 'rules=[{name: y, chain: INPUT, jump: ACCEPT}]' test=True")
        .exits(2)
        .says("`table` beside `rules` does not reach the rules");
}

#[test]
fn tidying_by_age_keeps_what_is_young_or_excluded() {
    let scratch = Scratch::with_main(
        "@ROOT@/aged:\n  file.tidied: [age: 7]\n@ROOT@/tree:\n  file.tidied: [rmdirs: True, exclude: [keep]]\n",
    );
    for name in ["aged/young", "tree/a/keep", "tree/b/other"] {
        scratch.write(&format!("root/{name}"), "x");
    }
    scratch.call("state.apply main").exits(0);
    let left = ["aged/young", "tree/a/keep", "tree/b"]
        .map(|name| scratch.path("root").join(name).exists());
    assert_eq!(left, [true, true, false]);
}
