//! Kustomizations and Helm charts, with the real programs.

use std::sync::LazyLock;

use serde_json::Value;

use super::{DEFINITION, DEPLOYMENT, Trial, WIDGET, gives, lab_file, mentions};
use crate::scratch::Ran;

static PROGRAMS: LazyLock<String> = LazyLock::new(|| crate::lab::provided("helm"));

impl Trial {
    fn with_programs(&self, mut command: std::process::Command) -> Ran {
        command
            .env("KUBECONFIG", lab_file("admin.kubeconfig"))
            .env("PATH", format!("{}:/usr/bin:/bin", *PROGRAMS));
        self.abbreviate(self.scratch.finish(command))
    }

    fn packaged(&self, state: &str, arguments: &str, flags: &str) -> Value {
        self.write(
            "states/main.sls",
            &format!("it: {{kubernetes.{state}: [namespace: @NS@, {arguments}]}}"),
        );
        self.with_programs(
            self.command(&format!("call -c conf --out json state.apply main {flags}")),
        )
        .state("it")
    }
}

#[test]
fn a_kustomization_is_built_with_its_bases() {
    let Some(trial) = Trial::new() else { return };
    trial.write("states/app/base/web.yaml", DEPLOYMENT);
    trial.write("states/app/base/kustomization.yaml", "resources: [web.yaml]");
    trial.write("states/app/prod/app.env", "A=1\n");
    let overlay = "resources: [../base]\nreplicas: [{name: '@N@', count: {{ 3 + 4 }}}]\nconfigMapGenerator: [{name: env, envs: [app.env], options: {disableNameSuffixHash: true}}]";
    trial.write("states/app/prod/kustomization.yaml", overlay);
    let arguments = "source: 'salt://app/prod', template: jinja";
    gives(&trial.packaged("manifest_present", arguments, ""), true, &["@N@", "env"]);
    assert_eq!(trial.object("deployment @N@")["spec"]["replicas"], 7);
    gives(&trial.packaged("manifest_present", arguments, ""), true, &[]);
    mentions(
        &trial.packaged("manifest_present", "source: 'salt://app'", ""),
        "is a kustomization, and no manifest",
    );
    trial.write("states/app/base/kustomization.yaml", "resources: [gone.yaml]");
    mentions(gives(&trial.packaged("manifest_present", arguments, ""), false, &[]), "gone.yaml");
}

#[test]
fn a_release_is_planned_installed_upgraded_and_uninstalled() {
    let Some(trial) = Trial::bare() else { return };
    let object = |kind, name, data| {
        format!("apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n{data}\n")
    };
    trial.write("states/chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0");
    trial.write("states/chart/values.yaml", "colour: red");
    trial.write("states/chart/crds/widgets.yaml", DEFINITION);
    trial.write("states/chart/templates/widget.yaml", WIDGET);
    trial.write(
        "states/chart/templates/c.yaml",
        &object("ConfigMap", "c", "data:\n  colour: {{ .Values.colour }}"),
    );
    trial.write(
        "states/chart/templates/s.yaml",
        &object("Secret", "s", "stringData:\n  made: hunter2{{ randAlpha 9 }}"),
    );
    let present = |more: &str, flags| {
        trial.packaged(
            "helm_release_present",
            &format!("name: shop, create_namespace: True, chart: 'salt://chart', {more}"),
            flags,
        )
    };
    let all = ["c", "one", "release", "s"];
    let first = ["c", "one", "release", "s", "widgets.@N@.test"];
    assert!(!gives(&present("", "test=True"), (), &first).to_string().contains("hunter2"));
    assert!(trial.object("namespace @NS@").is_null());
    gives(&present("", ""), true, &first);
    gives(&present("", ""), true, &[]);

    gives(&present("values: {colour: blue}", "test=True"), (), &["c", "release", "s"]);
    trial
        .with_programs(trial.command("plan -c conf main"))
        .says("~ v1/ConfigMap/@NS@/c\n        data.colour: red -> blue\n")
        .never_says("hunter2");
    gives(&present("values: {colour: blue}", ""), true, &["c", "release", "s"]);
    trial.kubectl("delete configmap c").exits(0);
    gives(&present("values: {colour: blue}", ""), true, &["c", "release", "s"]);
    present("", "");
    assert_eq!(trial.object("configmap c")["data"]["colour"], "red");
    trial.write("states/chart/templates/c.yaml", "{{ fail \"no good\" }}");
    mentions(gives(&present("", ""), false, &[]), "no good");

    gives(&trial.packaged("helm_release_absent", "name: shop", "test=True"), (), &all);
    gives(&trial.packaged("helm_release_absent", "name: shop", ""), true, &all);
    assert!(trial.object("configmap c").is_null());
    gives(&trial.packaged("helm_release_absent", "name: shop", ""), true, &[]);
}

#[test]
fn a_failed_upgrade_reports_what_it_did_and_shows_no_secret() {
    let Some(trial) = Trial::new() else { return };
    trial.write("states/chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0");
    let secret = "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: {{ .Values.a }} }}";
    trial.write("states/chart/templates/s.yaml", secret);
    let extra = "{{ if .Values.extra }}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}\n{{ end }}";
    trial.write("states/chart/templates/c.yaml", extra);
    let present = |more: &str, flags| {
        let state = trial.packaged(
            "helm_release_present",
            &format!("name: shop, chart: 'salt://chart', {more}"),
            flags,
        );
        assert!(
            !["hunter", "aHVudGVy", "654321"].iter().any(|it| state.to_string().contains(it)),
            "{state}"
        );
        state
    };
    gives(&present("values: {a: hunter2, extra: True}", ""), true, &["extra", "release", "s"]);
    gives(&present("values: {a: 654321}", ""), false, &[]);
    for (flags, result) in [("test=True", Value::Null), ("", true.into())] {
        gives(&present("values: {a: hunter3}", flags), result, &["extra", "release", "s"]);
    }
}

#[test]
fn a_chart_comes_from_a_repository_and_a_release_made_by_hand_is_left_alone() {
    let Some(trial) = Trial::new() else { return };
    trial.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.10.0");
    trial.write(
        "chart/templates/c.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\ndata:\n  a: '{{ .Values.a }}'\n",
    );
    trial.write("states/values.yaml", "a: one");
    for line in
        ["package chart -d root", "repo index root", "install -n @NS@ shop chart --set a=one"]
    {
        trial.with_programs(trial.scratch.command("helm", &trial.expand(line))).exits(0);
    }
    let port = crate::fleet::rig::free_port();
    let server =
        trial.scratch.command("python3", &format!("-m http.server -b 127.0.0.1 -d root {port}"));
    let _server = crate::fleet::rig::Daemon::start(server, trial.scratch.path("log"));
    crate::lab::eventually("it listens", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    let arguments = format!(
        "name: shop, chart: shop, version: 1.10.0, repo: 'http://127.0.0.1:{port}', values_files: 'salt://values.yaml'"
    );
    gives(&trial.packaged("helm_release_present", &arguments, ""), true, &[]);
    trial.write("states/values.yaml", "a: two");
    gives(&trial.packaged("helm_release_present", &arguments, ""), true, &["c", "release"]);
    gives(&trial.packaged("helm_release_present", &arguments, ""), true, &[]);
}
