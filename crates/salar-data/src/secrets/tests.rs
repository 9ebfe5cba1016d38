use super::*;
use crate::map;

fn secrets(values: &[&str]) -> Secrets {
    Secrets::of(values.iter().map(|value| Str::from(*value)))
}

#[test]
fn the_log_hides_a_secret_only_while_its_job_is_alive() {
    let (short, long) = (secrets(&["lived-for"]), secrets(&["lived-for-a-job"]));
    assert_eq!(fit_to_log("a lived-for-a-job b".into()), format!("a {MASK} b"));
    drop((short, long));
    let is_kept = |set: &Secrets| set.list().iter().any(|value| value.starts_with("lived"));
    assert!(!alive().iter().any(is_kept));
}

#[test]
fn a_value_is_found_with_its_characters_escaped() {
    let secrets = secrets(&["p&ssword", "pässword"]);
    for text in [r"p\u0026ssword", r"p\u00e4ssword", r"p\xE4ssword"] {
        assert_eq!(secrets.redact(text), MASK);
    }
}

#[test]
fn a_value_is_found_however_it_is_written() {
    let secrets = secrets(&["it's \"x\"", "first line\n  second line\n", "abcd", "cdef", "42"]);
    for (text, shown) in [
        (r#"{"a": "it's \"x\""}"#, r##"{"a": "#"}"##),
        (r#"echo 'it'"'"'s "x"'"#, "echo '#'"),
        (r#"a: 'it''s "x"'"#, "a: '#'"),
        ("+first line\n+    second line\n", "+#\n+    #\n"),
        ("-pabcd! abcdef", "-p#! abcdef"),
        ("pin=42 in 1942", "pin=# in 1942"),
        ("--- \n+++ \n@@ -1 +1 @@\n-key=old\n+key=abcd\n", "--- \n+++ \n@@ -1 +1 @@\n-#\n+key=#\n"),
    ] {
        assert_eq!(secrets.redact(text).replace(MASK, "#"), shown);
    }
}

#[test]
fn a_receiver_is_told_only_of_what_it_gets() {
    let secrets = secrets(&["for: this one\nfor: another", "unused"]);
    assert_eq!(secrets.within(&map! { "a" => "for: this one" }.into()), ["for: this one"]);
}

#[test]
fn no_result_is_lost_and_its_structure_stays() {
    let result = |result: bool| map! { "result" => result };
    let report =
        map! { "cmd_|-a_|-one1_|-run" => result(false), "cmd_|-a_|-two2_|-run" => result(true) };
    let shown = secrets(&["one1", "two2", "result", "run"]).redact_value(&report.into());
    assert_eq!(
        shown.to_string().replace(MASK, "#"),
        "{'cmd_|-a_|-#_|-run': {'result': False}, 'cmd_|-a_|-#*_|-run': {'result': True}}"
    );
}

#[test]
fn a_value_is_found_after_a_filter_has_encoded_it() {
    let secrets = secrets(&["p@ss/word&<1> x", "0123", "1.50"]);
    let long = crate::base64::encode_lines(b"some text before p@ss/word&<1> x and after it");
    for text in [
        "cEBzcy93b3JkJjwxPiB4",
        &crate::base64::encode(b"admin:p@ss/word&<1> x"),
        &crate::base64::encode(b"root:p@ss/word&<1> x"),
        &crate::base64::encode(b"app:p@ss/word&<1> x"),
        long.trim(),
        "p%40ss/word%26%3C1%3E%20x",
        "p%40ss%2Fword%26%3C1%3E+x",
        "p@ss/word&amp;&lt;1&gt; x",
        "P@SS/WORD&<1> X",
        "83",
        "1.5",
    ] {
        assert_eq!(secrets.redact(text), MASK, "{text}");
    }
    let result = map! { "pin" => 83, "pid" => 83, "other" => 830 };
    let shown = secrets.redact_map(&result);
    assert_eq!(
        Value::from(shown),
        Value::from(map! { "pin" => MASK, "pid" => 83, "other" => 830 })
    );
}

#[test]
fn a_longer_word_stays() {
    let secrets = secrets(&["postgres", "test", "127"]);
    for text in ["postgresql", "postgres-primary", "my_postgres", "latest", "127.0.0.1", "51270"] {
        assert_eq!(secrets.redact(text), text);
    }
    for text in ["mysql -ptest", "a\\ntest", "-test", "test.", "x%3Dtest"] {
        assert_eq!(secrets.redact(text), text.replace("test", MASK));
    }
}

#[test]
fn a_name_says_whether_it_holds_a_secret() {
    let secret = "password db_pass DBPassword rootpw api_key apiKey secret_key_base tokens pw \
                  ssh.private_key password_hash AWS_SECRET_ACCESS_KEY token_1 credentials";
    for name in secret.split_whitespace() {
        assert!(is_secret_name(name), "{name}");
    }
    let plain = "password_file PasswordAuthentication token_ttl secretName proxy_pass key bypass \
                 public_key PASS_MAX_DAYS secretary keyboard PWD /etc/passwd contents_pillar";
    for name in plain.split_whitespace() {
        assert!(!is_secret_name(name), "{name}");
    }
}

#[test]
fn data_gives_its_secrets_away_by_names_and_addresses() {
    let data = crate::yaml::load_str(
        "{db: {user: app, password: 4711, url: 'pg://app:s3cret-pw@db/x'}, private_key: /k/e.key, \
          secrets: {db: one, name: two}, token: true, pw: x, git: 'ssh://git@host/x'}",
    );
    let data = data.unwrap();
    let found: Vec<_> = found_in(&data).into_iter().collect();
    assert_eq!(found, ["4711", "app:s3cret-pw", "s3cret-pw", "one"]);
    assert_eq!(
        Secrets::default().redact_data(&data).to_string().replace(MASK, "#"),
        "{'db': {'user': 'app', 'password': '#', 'url': 'pg://#@db/x'}, 'private_key': '/k/e.key', \
         'secrets': {'db': '#', 'name': 'two'}, 'token': True, 'pw': '#', 'git': 'ssh://git@host/x'}"
    );
}

#[test]
fn a_value_is_found_when_it_is_folded_or_quoted_twice() {
    let secrets = secrets(&["correct horse battery staple", "Zq7'x$Kv\"9w&Lm"]);
    for (text, shown) in [
        ("+x: correct horse\n+    battery staple\n", "+x: #\n"),
        (r#"-d '{"x": "Zq7'"'"'x$Kv\"9w&Lm"}'"#, r##"-d '{"x": "#"}'"##),
        (r#"Zq7\\u0027X$Kv\\\"9W&amp;Lm"#, "#"),
        ("a correct horse is a battery staple", "a correct horse is a battery staple"),
    ] {
        assert_eq!(secrets.redact(text).replace(MASK, "#"), shown);
    }
}

#[test]
fn the_value_that_a_secret_replaces_is_hidden_too() {
    let secrets = secrets(&["new-secret-1"]);
    let pair = map! { "before" => "old-secret-0", "after" => "new-secret-1" };
    for changes in [
        "- pw=old-secret-0\n+ pw=new-secret-1\n".into(),
        "pw: old-secret-0 -> new-secret-1".into(),
        pair.into(),
    ] {
        assert!(!secrets.redact_value(&changes).to_string().contains("secret-"));
    }
}

#[test]
fn secrets_are_found_in_maps_of_them_and_in_text() {
    let data = crate::yaml::load_str(
        "{passwords: {user: one, host: two}, credentials: {user: ann, password: three}, max_tokens: 4096, \
          ServerTokens: Prod, a: 'host=db password=libpq-99', b: 'passwd: files', key: '-----BEGIN PRIVATE KEY-----', \
          c: 'pg://app:sl/ash-99@db/x', d: 'https://host:8080/ann@x'}",
    );
    let found: Vec<_> = found_in(&data.unwrap()).into_iter().collect();
    assert_eq!(
        found,
        [
            "one",
            "two",
            "three",
            "libpq-99",
            "-----BEGIN PRIVATE KEY-----",
            "app:sl/ash-99",
            "sl/ash-99"
        ]
    );
}

#[test]
fn a_listing_keeps_the_plain_values_that_equal_a_decrypted_one() {
    let pillar = map! { "password" => "postgres", "user" => "postgres", "home" => "/a/postgres", "pin" => "4711" };
    let shown = secrets(&["postgres", "4711"]).redact_pillar(&pillar.into());
    assert_eq!(
        shown.to_string().replace(MASK, "#"),
        "{'password': '#', 'user': 'postgres', 'home': '/a/postgres', 'pin': '#'}"
    );
}
