"""All that a loader acts on tells two models apart, and nothing else does."""

import random
import shutil

import pytest
from harness import FIXTURES

MODEL = (FIXTURES / "initialized" / "saved_model.pbtxt").read_text()
END_OF_GRAPH = "  }\n  saver_def"
MAIN_OP = 'collection_def { key: "saved_model_main_op" value { node_list { value: "main" } } }'
INIT_OP = """signature_def { key: "__saved_model_init_op" value {
  outputs { key: "__saved_model_init_op" value { name: "main" } } } }"""
OBJECTS = """object_graph_def {
  nodes { children { node_id: 1 local_name: "predict" } }
  nodes { function { concrete_functions: "f_1" } }
}"""


def function(name, op):
    return f"""function {{
      signature {{ name: "{name}" input_arg {{ name: "a" }} output_arg {{ name: "r" }} }}
      node_def {{ name: "n" op: "{op}" input: "a" }} ret {{ key: "r" value: "n:y:0" }} }}"""


def with_more(graph="", meta_graph="", text=MODEL):
    return text.replace(END_OF_GRAPH, f"{graph} }} {meta_graph} saver_def")


@pytest.fixture
def save(tmp_path):
    def write(name, text):
        folder = shutil.copytree(FIXTURES / "initialized", tmp_path / name, dirs_exist_ok=True)
        (folder / "saved_model.pbtxt").write_text(text)
        # A checkpoint of version 1 is one file, and is compared as a whole.
        (folder / "variables" / "variables.data").rename(folder / "variables" / "variables")
        return folder

    return write


def changed_outputs(phasor, before, after):
    return [entry["target"] for entry in phasor("diff", before, after)["changed_outputs"]]


@pytest.mark.parametrize(
    ("old", "new", "targets"),
    [
        ("float_val: 2", "float_val: 3", ["@scaled"]),
        ('op: "Assign" input: "scale"', 'op: "AssignAdd" input: "scale"', ["@scaled"]),
        ('input: "^set_scale"', "", ["@scaled"]),
        (MAIN_OP, "", ["@scaled"]),
        ("float_val: 1", "float_val: 3", ["@shifted"]),
        ('string_val: "weight"', 'string_val: "weight/average"', ["@weighted"]),
        ('inputs { key: "x"', 'defaults { key: "x" value {} } inputs { key: "x"', None),
        ("saved_model_main_op", "legacy_init_op", []),
        (MAIN_OP, INIT_OP, []),
    ],
)
def test_what_the_loader_does_counts_where_it_acts(phasor, save, old, new, targets):
    assert old in MODEL
    before, after = save("a", MODEL), save("b", MODEL.replace(old, new))
    targets = ["@scaled", "@shifted", "@weighted"] if targets is None else targets
    assert changed_outputs(phasor, before, after) == targets
    assert "no difference" not in phasor.run("diff", before, after).stdout


def test_an_effect_of_the_init_op_on_nothing_in_particular_counts_for_all_state(phasor, save):
    writes = with_more('node { name: "write" op: "WriteFile" input: "keys" input: "keys" }')
    runs = writes.replace('input: "^set_scale"', 'input: "^set_scale" input: "^write"')
    before, after = (
        phasor("fingerprint", model, "--outputs")["fingerprints"]
        for model in (save("a", writes), save("b", runs))
    )
    assert [target for target in before if before[target] != after[target]] == [
        "@scaled",
        "@weighted",
    ]


def test_a_write_through_another_handle_counts(phasor, save):
    handle = 'op: "VariableV2" attr { key: "shared_name" value { s: "scale" } }'
    text = with_more(f'node {{ name: "alias" {handle} }}')
    text = text.replace('"Assign" input: "scale"', '"Assign" input: "alias"')
    other = text.replace("float_val: 2", "float_val: 3")
    assert changed_outputs(phasor, save("a", text), save("b", other)) == ["@scaled"]


def test_fingerprints_follow_random_edits_of_what_the_loader_runs(phasor, save):
    phasor("load", "g", save("a", MODEL))
    rng = random.Random(1)
    states = ["scale", "weight", "shift"]
    seen = set()
    for step in range(20):
        value = {"value": {"tensor": {"floatVal": [rng.randrange(3)], "stringVal": ["eA=="]}}}
        writer = rng.choice(["set_scale", "restore"])
        inputs = [rng.choice(states[:2]), rng.choice(["one", "two", "read", *states])]
        controls = [f"^{name}" for name in rng.sample(["set_scale", "restore"], rng.randint(1, 2))]
        node = rng.choice(
            [
                {"name": rng.choice(["one", "two", "keys"]), "op": "Const", "attr": value},
                {"name": writer, "op": rng.choice(["Assign", "AssignAdd", "Add"]), "input": inputs},
                {"name": "main", "op": "NoOp", "input": controls},
            ]
        )
        if step % 7 == 6:
            phasor("daemon", "stop")
        phasor.edit("g", {"put": node})
        phasor("backup", "g", "g.backup")
        phasor("restore", f"fresh{step}", "g.backup")
        kept, fresh = (phasor("fingerprint", g, "--outputs") for g in ("g", f"fresh{step}"))
        assert kept == fresh, (step, node)
        seen.add(str(kept["fingerprints"]))
    assert len(seen) > 4
    phasor("verify", "g")


def test_a_gradient_counts_only_where_it_is_taken(phasor, tmp_path):
    for name, op in ("a.pbtxt", "Neg"), ("b.pbtxt", "Abs"):
        (tmp_path / name).write_text(f"""
          node {{ name: "x" op: "Placeholder" }}
          node {{ name: "y" op: "outer" input: "x" }}
          node {{ name: "dx" op: "SymbolicGradient" input: "x"
                  attr {{ key: "f" value {{ func {{ name: "outer" }} }} }} }}
          library {{ {function("outer", "inner")} {function("inner", "Exp")} {function("slope", op)}
                     gradient {{ function_name: "inner" gradient_func: "slope" }} }}""")
    assert changed_outputs(phasor, "a.pbtxt", "b.pbtxt") == ["@dx"]


@pytest.mark.parametrize(
    "files", [["m.index", "m.data-00000-of-00001"], ["m"], ["m-00000-of-00002"], ["m-9.index"]]
)
def test_the_checkpoint_beside_a_meta_graph_counts(phasor, tmp_path, files):
    meta_graph = MODEL[MODEL.index("meta_info_def") : MODEL.rindex("}")]
    for folder, contents in ("a", "old"), ("b", "old"), ("c", "new"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "m.meta").write_text(meta_graph)
        (tmp_path / folder / "m-5.index").write_text(folder)
        (tmp_path / folder / "checkpoint").write_text('model_checkpoint_path: "/moved/m-9"\n')
        for file in files:
            (tmp_path / folder / file).write_text(contents if file == files[-1] else "same")
    assert changed_outputs(phasor, "a/m.meta", "b/m.meta") == []
    # These indexes are not real ones, so only a checkpoint of version 1 is read whole.
    is_read = not files[0].endswith(".index")
    assert ("no difference" in phasor.run("diff", "a/m.meta", "b/m.meta").stdout) == is_read
    assert "@weighted" in changed_outputs(phasor, "a/m.meta", "c/m.meta")


WHOLE = with_more(f"library {{ {function('f_1', 'Neg')} {function('g', 'Exp')} }}", OBJECTS)
ADMIN = 'signature_def { key: "admin" value { outputs { key: "w" value { name: "weight:0" } } } }'


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ('op: "Neg"', 'op: "Abs"', ["object 'predict' changed"]),
        ('"predict"', '"infer"', ["object 'infer' added", "object 'predict' removed"]),
        ('op: "Exp"', 'op: "Log"', ["uncalled function 'g' changed"]),
        ("saver_def", f"{ADMIN} saver_def", ["signature 'admin' added"]),
        ('tags: "serve"', 'tags: "train"', ["the meta graph's tags or aliases changed"]),
        (
            'key: "scaled"',
            'key: "larger"',
            ["output 'larger' added", "signature 'serving_default' changed"],
        ),
        ("f_1", "f_2", []),
        ('tags: "serve"', 'tags: "serve" tensorflow_version: "9"', []),
        ("saver_def {", "saver_def { max_to_keep: 3", []),
        ("graph_def {\n    node", "graph_def { versions { producer: 9 } node", []),
    ],
)
def test_a_diff_compares_the_whole_file(phasor, save, old, new, changes):
    assert old in WHOLE
    before, after = save("a", WHOLE), save("b", WHOLE.replace(old, new))
    assert phasor("diff", before, after)["other_changes"] == changes
    shown = phasor.run("diff", before, after).stdout
    assert all(change in shown for change in changes)
    assert ("no difference" in shown) == (not changes)


def field(number, payload):
    return bytes([number << 3 | 2, len(payload)]) + payload


@pytest.mark.parametrize("place", ["node", "function", "library", "graph"])
def test_unknown_fields_count(phasor, tmp_path, place):
    for name in "ab":
        more = {place: field(15, name.encode())}
        node = field(1, b"y") + field(2, b"f") + more.get("node", b"")
        library = field(1, field(1, field(1, b"f")) + more.get("function", b""))
        graph = field(1, node) + field(2, library + more.get("library", b""))
        (tmp_path / f"{name}.pb").write_bytes(graph + more.get("graph", b""))
    assert changed_outputs(phasor, "a.pb", "b.pb") == ["@y"]


def test_the_saver_is_no_part_of_the_interface(phasor, save):
    table = """node { name: "table" op: "MutableHashTableV2" }
      node { name: "refill" op: "LookupTableImportV2" input: "table" input: "read" input: "read" }
      node { name: "all" op: "NoOp" input: "^refill" input: "^restore" }"""
    text = with_more(table).replace('restore_op_name: "restore"', 'restore_op_name: "all"')
    bare = text[: text.index("signature_def")] + "}"
    for model in save("served", text), save("bare", bare):
        signature = phasor("signature", model)["signature"]
        assert "path" not in signature["inputs"]
        assert "all" not in signature["outputs"]
        assert signature["replacements"] == signature["table_initializers"] == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"two"', '"renamed"'),
        ('name: "two"', 'name: "two" device: "/gpu:0"'),
        ("float_val: 2", "float_val: 3"),
        ("weights", "retrained"),
    ],
)
def test_a_load_counts_nodes_as_a_diff_does(phasor, save, old, new):
    before, after = save("a", MODEL), save("b", MODEL.replace(old, new))
    if old == "weights":
        (after / "variables" / "variables.data").write_text(new)
    phasor("load", "g", before)
    diff, load = phasor("diff", "g", after), phasor("load", "g", after)
    keys = ["added", "changed", "removed", "renamed"]
    assert [load[key] for key in keys] == [len(diff[key]) for key in keys]
    assert load["revision"] == 2
