//! Trees of any size, each with one thing in it that could make salar's cost grow too fast.

use Moment::{Again, First};

use crate::Result;
use crate::tree::Folder;

/// The run that is timed.
#[derive(Clone, Copy)]
pub enum Moment {
    First,
    /// A later run, with nothing to change.
    Again,
}

/// A function that writes a tree of some size.
type Write = fn(&Folder, usize) -> Result<()>;

/// Each tree's description, the smaller of its two sizes, the run to time, and its writer.
pub const TREES: &[(&str, usize, Moment, Write)] = &[
    ("includes with a wildcard", 300, Again, |to, n| includes(to, n, "m#.*")),
    ("includes that start with a wildcard", 300, Again, |to, n| includes(to, n, "*m#.x")),
    ("a chain of includes", 300, Again, chain),
    ("a chain of includes in pillar", 300, Again, pillar_chain),
    ("requisites with a wildcard", 1000, Again, |to, n| pairs(to, n, "require: [test: 'c#-*']")),
    ("requisites that start with a wildcard", 1000, Again, |to, n| {
        pairs(to, n, "require_in: ['*c#-*']")
    }),
    ("`use` by name", 1000, Again, |to, n| pairs(to, n, "use: [test: name#]")),
    ("`extend` by name", 1000, Again, extensions),
    ("states that require an SLS of as many", 1000, Again, |to, n| {
        pairs(to, n, "require: [sls: other]")
    }),
    ("states that watch such an SLS", 1000, Again, |to, n| pairs(to, n, "watch: [sls: other]")),
    ("states that such an SLS requires", 1000, Again, |to, n| {
        pairs(to, n, "require_in: [sls: other]")
    }),
    ("`host.present`", 300, Again, hosts),
    ("`host.present`, first apply", 100, First, hosts),
    ("`grains.present`", 300, Again, grains),
    ("`grains.present`, first apply", 100, First, grains),
    ("`ini.options_present`", 300, Again, options),
    ("`ini.options_present`, first apply", 100, First, options),
    ("`cron.present`", 100, Again, jobs),
    ("`cron.present`, first apply", 30, First, jobs),
    ("`ssh_auth.present`", 300, Again, keys),
    ("`ssh_auth.present`, first apply", 100, First, keys),
    ("templates of 100 KiB in `file.recurse`", 100, Again, templates),
    ("templates of 100 KiB in `file.recurse`, first apply", 100, First, templates),
    ("lines in a file that six editors change, first apply", 20_000, First, edits),
];

/// Returns `count` lines, in each of which `#` stands for its number.
fn lines(count: usize, line: &str) -> impl Iterator<Item = String> {
    (0..count).map(move |number| line.replace('#', &number.to_string()))
}

fn text(count: usize, line: &str) -> String {
    lines(count, line).map(|line| line + "\n").collect()
}

fn includes(to: &Folder, count: usize, pattern: &str) -> Result<()> {
    (0..count)
        .try_for_each(|n| to.put(&format!("states/m{n}/x.sls"), &format!("s{n}: test.nop")))?;
    to.put("states/main.sls", &format!("include:\n{}", text(count, &format!("  - '{pattern}'"))))
}

fn chain(to: &Folder, count: usize) -> Result<()> {
    for n in 0..count {
        let next = if n + 1 < count { format!("c{}", n + 1) } else { String::new() };
        to.put(&format!("states/c{n}.sls"), &format!("include: [{next}]\ns{n}: test.nop"))?;
    }
    to.main(["include: [c0]\nlast: {test.nop: [require: [sls: c0]]}".into()])
}

fn pillar_chain(to: &Folder, count: usize) -> Result<()> {
    for n in 0..count {
        let next = if n + 1 < count { format!("c{}", n + 1) } else { String::new() };
        to.put(&format!("pillar/c{n}.sls"), &format!("include: [{next}]\nkey{n}: {n}"))?;
    }
    to.put("pillar/top.sls", "base: {'*': [c0]}")?;
    to.main([format!("s: {{test.check_pillar: [present: key{}]}}", count - 1)])
}

fn others(to: &Folder, count: usize) -> Result<()> {
    to.put("states/other.sls", &text(count, "c#-x: {test.nop: [name: name#]}"))
}

fn pairs(to: &Folder, count: usize, argument: &str) -> Result<()> {
    others(to, count)?;
    to.main(
        lines(count, &format!("s#: {{test.nop: [{argument}]}}")).chain(["include: [other]".into()]),
    )
}

fn extensions(to: &Folder, count: usize) -> Result<()> {
    others(to, count)?;
    let extensions = text(count, "  name#: {test: [order: 1#]}");
    to.put("states/main.sls", &format!("include: [other]\nextend:\n{extensions}"))
}

fn hosts(to: &Folder, count: usize) -> Result<()> {
    to.main(lines(count, "host#: {host.present: [ip: 'fd00::#']}"))
}

fn grains(to: &Folder, count: usize) -> Result<()> {
    to.main(lines(count, "grain#: {grains.present: [value: #]}"))
}

fn options(to: &Folder, count: usize) -> Result<()> {
    to.main(lines(
        count,
        "s#: {ini.options_present: [name: '@ROOT@/a.ini', sections: {main: {key#: #}}]}",
    ))
}

fn jobs(to: &Folder, count: usize) -> Result<()> {
    // The two sizes take turns, so each has a table of its own.
    let user = if count.ilog10().is_multiple_of(2) { "root" } else { "daemon" };
    to.main(lines(
        count,
        &format!("/bin/true -#: {{cron.present: [user: {user}, hour: 3, minute: 0]}}"),
    ))
}

fn keys(to: &Folder, count: usize) -> Result<()> {
    let key = |n| format!("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{n:043} key{n}");
    to.main(
        (0..count).map(|n| {
            format!("{}: {{ssh_auth.present: [user: root, config: '@ROOT@/keys']}}", key(n))
        }),
    )
}

fn templates(to: &Folder, count: usize) -> Result<()> {
    let body = format!(
        "{{{{ grains.id }}}}\n{}",
        "0123456789 123456789 123456789 123456789 1234567\n".repeat(2048)
    );
    (0..count).try_for_each(|n| to.put(&format!("states/files/{n}"), &body))?;
    to.main(["'@ROOT@/files': {file.recurse: [source: 'salt://files', template: jinja]}".into()])
}

fn edits(to: &Folder, count: usize) -> Result<()> {
    to.put("root/large", &text(count, "key#=value"))?;
    let editors = [
        "replace: [name: &file '@ROOT@/large', pattern: '00=value', repl: '00=other']",
        "line: [name: *file, mode: ensure, content: new=1, after: '^key77=']",
        "comment: [name: *file, regex: '^key.*55=']",
        "append: [name: *file, text: last=1]",
        "keyvalue: [name: *file, key: key78, value: other]",
        "blockreplace: [name: *file, content: block, append_if_not_found: true]",
    ];
    to.main(editors.iter().enumerate().map(|(n, editor)| format!("s{n}: {{file.{editor}}}")))
}
