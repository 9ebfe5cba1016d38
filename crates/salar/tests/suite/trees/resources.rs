//! Resource types that a tree defines in Python.

use crate::scratch::Scratch;

const TYPE: &str = r#"
import salt.utils.resources

def init(opts):
    __context__["lamps"] = salt.utils.resources.pillar_resources_tree(opts)["lamp"]["lamps"]

def discover(opts):
    return list(opts["pillar"]["resources"]["lamp"]["lamps"])

def grains():
    return {"room": __context__["lamps"][__resource__["id"]]}

def ping():
    return __resource__["id"] != "broken"

def path():
    return "@ROOT@/" + __resource__["id"]
"#;

const MODULE: &str = r#"
def switch(to):
    __minion__["file.write"](__resource_funcs__["lamp.path"](), to)
    return "%s in the %s is %s" % (__resource__["id"], __grains__["room"], __salt__["light.read"]())

def read():
    return open(__resource_funcs__["lamp.path"]()).read().strip()

def escape():
    return __salt__["cmd.run"]("touch @ROOT@/escaped")
"#;

#[test]
fn a_tree_s_own_type_is_discovered_targeted_and_called() {
    let scratch = Scratch::with_main("lit: {module.run: [light.switch: [bright]]}");
    scratch
        .write("states/_resources/lamp/__init__.py", TYPE)
        .write("states/_resources/lamp/modules/light.py", MODULE);
    scratch
        .write("pillar/top.sls", "base: {web01: [it]}")
        .write("pillar/it.sls", "resources: {lamp: {lamps: {desk: office, broken: hall}}}");
    let call = |line: &str| scratch.call(&format!("-r --out txt {line}"));
    call("--tgt T@lamp --tgt-type compound test.ping").says("'desk': True").says("'broken': False");
    call("--tgt room:office --tgt-type grain light.switch dim")
        .exits(0)
        .says("desk in the office is dim");
    call("--tgt desk state.apply main").exits(0);
    assert_eq!(scratch.read("root/desk"), "bright\n");
    call("--tgt desk cmd.run 'touch @ROOT@/escaped'")
        .exits(1)
        .says("is not supported for resource type 'lamp'");
    call("--tgt desk light.escape").exits(1);
    assert!(!scratch.path("root/escaped").exists());
    scratch.call("light.read").exits(255);
    scratch.write("states/_resources/lamp/__init__.py", "def discover(opts):\n    return 1 / 0");
    call("--tgt desk test.ping").exits(1).says("ZeroDivisionError").says("__init__.py");
}
