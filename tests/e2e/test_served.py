"""Inner names, columns and diffs, on the example model and on models that are written by hand."""

from harness import ROOT

V1, V2 = (ROOT / "examples" / "shop" / version for version in ("v1", "v2"))


def test_every_question_takes_a_layer(phasor):
    node = phasor("node", V1, "tower")["nodes"]["tower"]
    assert (node["name"], node["op"]) == ("shop/tower/Relu", "Relu")
    assert node["attr"]["_output_shapes"]["list"]["shape"][0]["dim"][1] == {"size": "16"}
    assert phasor("neighbors", V1, "tower")["neighbors"]["tower"] == {
        "fanin": ["shop/tower/BiasAdd"],
        "fanout": ["shop/click/MatMul"],
    }
    sources = phasor("sources", V1, "rating", "--data-only")["sources"]
    assert sources == {"rating": ["serving_default_item:0"]}
    assert phasor("wait", V1, "shop/click/Sigmoid")["ready"] == {"shop/click/Sigmoid": True}
    order = phasor("order", V1, "--kind", "post", "--backward", "--from", "embed")["nodes"]
    assert order[-1] == "shop/embed/GatherV2"
    old, new = (phasor("fingerprint", v, "rating", "click")["fingerprints"] for v in (V1, V2))
    assert [layer for layer in old if old[layer] != new[layer]] == ["click"]
    assert phasor("node", V1, "shop", status=2)["nodes"]["shop"]["error"] == "usage"
    typo = phasor("node", V1, "towr", status=2)["nodes"]["towr"]
    assert typo["message"].endswith("did you mean 'tower'?")


def test_inner_names_follow_a_reload(phasor):
    for model, op in (V1, "Relu"), (V2, "Tanh"), (V1, "Relu"):
        phasor("load", "g", model)
        assert phasor("node", "g", "tower")["nodes"]["tower"]["op"] == op
    phasor("verify", "g")


def test_signatures_that_compute_the_same_get_the_same_verdict(phasor):
    signatures = phasor("diff", V1, V2)["signatures"]
    assert signatures["serve"] == signatures["serving_default"]
    assert signatures["serve"]["kept_outputs"] == ["@rating"]


def test_an_initializer_is_served_only_if_its_table_is(phasor):
    def table(name):
        return f"""node {{ name: "{name}" op: "HashTableV2" }}
          node {{ name: "fill_{name}" op: "LookupTableImportV2" input: ["{name}", "k", "k"] }}"""

    (phasor.folder / "model.pbtxt").write_text(f"""
      graph_def {{
        node {{ name: "k" op: "Const" }} {table("read")} {table("spare")}
        node {{ name: "y" op: "LookupTableSizeV2" input: "read" }} }}
      signature_def {{ key: "s" value {{ outputs {{ key: "y" value {{ name: "y:0" }} }} }} }}""")
    status = phasor("status", "model.pbtxt")
    assert (status["table_initializers"], status["served_ops"]["LookupTableImportV2"]) == (2, 1)


def test_a_control_edge_counts_inside_a_cond_and_not_after_it(phasor):
    for name, limit in ("a", 1), ("b", 2):
        (phasor.folder / f"{name}.pbtxt").write_text(f"""
          node {{ name: "x" op: "Placeholder" }}
          node {{ name: "check" op: "Less" input: "x" attr {{ key: "n" value {{ i: {limit} }} }} }}
          node {{ name: "fork" op: "Switch" input: ["check", "check"] }}
          node {{ name: "no" op: "Identity" input: "fork:0" }}
          node {{ name: "yes" op: "Identity" input: "fork:1" }}
          node {{ name: "join" op: "Merge" input: ["no", "yes"] }}
          node {{ name: "inside" op: "Neg" input: ["x", "^yes"] }}
          node {{ name: "after" op: "Neg" input: ["x", "^join"] }}""")
    assert phasor("diff", "a.pbtxt", "b.pbtxt")["kept_outputs"] == ["@after"]


def transform_fn():
    """The columns `age`, which is dense, and `tags`, which is sparse. Only `age` is read."""
    names = ["inputs", "inputs_1", "inputs_2", "inputs_3"]

    def each(text):
        return " ".join(text.replace("NAME", name) for name in names)

    return f"""meta_graphs {{
      graph_def {{
        {each('node { name: "fed_NAME" op: "Placeholder" }')}
        node {{ name: "call" op: "pruned" {each('input: "fed_NAME"')} }}
        library {{ function {{
          signature {{ name: "pruned" {each('input_arg { name: "NAME" type: DT_FLOAT }')}
                       output_arg {{ name: "r" type: DT_FLOAT }} }}
          ret {{ key: "r" value: "inputs" }} }} }} }}
      signature_def {{ key: "serving_default" value {{
        {each('inputs { key: "NAME" value { name: "fed_NAME:0" } }')}
        outputs {{ key: "y" value {{ name: "call:0" }} }} }} }}
      object_graph_def {{
        nodes {{ children {{ node_id: 1 local_name: "transform_fn" }} }}
        nodes {{ bare_concrete_function {{ concrete_function_name: "pruned" }} }}
        concrete_functions {{ key: "pruned" value {{ canonicalized_input_signature {{
          tuple_value {{ values {{ tuple_value {{ values {{ dict_value {{
            fields {{ key: "tags"
                      value {{ type_spec_value {{ type_spec_class: SPARSE_TENSOR_SPEC }} }} }}
            fields {{ key: "age" value {{ tensor_spec_value {{}} }} }}
          }} }} }} }} }} }} }} }} }} }}"""


def test_the_inputs_of_a_transform_fn_go_by_column(phasor):
    (phasor.folder / "model.pbtxt").write_text(transform_fn())
    tags = ["inputs_1", "inputs_2", "inputs_3"]
    answer = phasor("inputs", "model.pbtxt", "@y", "@tags", "--precise")
    assert answer["inputs"] == {"@y": ["inputs"], "@tags": tags}
    assert answer["columns"] == {"age": ["inputs"], "tags": tags}
    unused = phasor.run("inputs", "model.pbtxt", "--unused", "--precise").stdout
    assert unused == "tags (inputs_1, inputs_2, inputs_3)\n"
