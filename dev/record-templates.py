#!/usr/bin/env python3
"""Record what Jinja or Salt renders for each template in a table of tests.

    SALTS_PYTHON dev/record-templates.py crates/salar-{jinja,render}/src/tests/*.table

A line of a table is `template ⇒ outcome`; write the template alone, and this adds the outcome: the
output as a JSON string, or `error`. In a template, ⏎ is a line feed and ␍ a carriage return, and
⟦name⟧ starts another file that it can import. Tables of salar-jinja go to Jinja's sandbox, and the
others to Salt, as the SLS `app.web`. Lines that start with `## ` are headings.
"""

import json
import logging
import re
import sys
import tempfile
from pathlib import Path

import jinja2.sandbox
import salt.config
import salt.utils.templates


def with_jinja(text, files):
    environment = jinja2.sandbox.SandboxedEnvironment(
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        loader=jinja2.DictLoader(files),
    )
    return environment.from_string(text).render(given="G")


def with_salt(text, files):
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in files.items():
            path = Path(scratch, "roots", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode())
        opts = dict(salt.config.DEFAULT_MINION_OPTS)
        opts.update(file_client="local", cachedir=scratch, file_roots={"base": [f"{scratch}/roots"]})
        opts.update(extension_modules=scratch, fileserver_backend=["roots"])
        result = salt.utils.templates.JINJA(
            text,
            from_str=True,
            to_str=True,
            opts=opts,
            saltenv="base",
            sls="app.web",
            tmplpath="/srv/salt/app/web.sls",
            salt={"test.echo": lambda text: text},
            grains={"os": "Debian"},
            pillar={"port": 80},
        )
    if not result["result"]:
        raise ValueError(result["data"])
    return result["data"]


def record(line, render):
    if not line or line.startswith("## "):
        return line
    template = line.split(" ⇒ ")[0]
    text, *parts = re.split("⟦(.*?)⟧", template.replace("⏎", "\n").replace("␍", "\r"))
    try:
        outcome = json.dumps(render(text, dict(zip(parts[::2], parts[1::2]))), ensure_ascii=False)
    except Exception:  # noqa: BLE001 (a template can raise anything, and each is an outcome)
        outcome = "error"
    return f"{template} ⇒ {outcome}"


if len(sys.argv) < 2:
    sys.exit(__doc__)
logging.disable()
for table in map(Path, sys.argv[1:]):
    renderer = with_jinja if "salar-jinja" in table.resolve().parts else with_salt
    table.write_text("\n".join(record(line, renderer) for line in table.read_text().split("\n")))
