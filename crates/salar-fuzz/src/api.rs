//! Lines: the headers `Content-Type`, `Accept` and `Cookie`, and then the body.

use salar_api::fuzzing;
use salar_data::yaml;

pub fn run(input: &[u8]) {
    let mut parts = input.splitn(4, |byte| *byte == b'\n');
    let headers =
        ["content-type", "accept", "cookie"].map(|name| (name, parts.next().unwrap_or_default()));
    let rules = "[test.*, {'web*': [{cmd.run: {args: [ls.*], kwargs: {cwd: /tmp}}}]}, '@jobs']";
    let rules = yaml::load_str(rules).expect("rules").one_or_many();
    fuzzing::read_request(&headers, parts.next().unwrap_or_default(), rules, &crate::data());
}
