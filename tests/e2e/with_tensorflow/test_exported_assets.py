"""An exported SavedModel has the files that its tables read, and no other model's."""

import shutil

import pytest
import tensorflow as tf
from loaders import in_python, in_session

v1 = tf.compat.v1
FEED = {"word": "b"}


def look_up(word, path):
    lines = tf.lookup.TextFileInitializer(str(path), tf.string, -2, tf.int64, -1)
    return tf.lookup.StaticHashTable(lines, -1).lookup(word)


@pytest.fixture
def trained(tmp_path):
    """A .meta file and a GraphDef that read two vocabularies of one name: b is 1 and 2 in them."""
    with v1.Session(graph=tf.Graph()) as session:
        word, ids = v1.placeholder(tf.string, [], "word"), []
        for name, words in ("first", "a\nb\n"), ("second", "a\nc\nb\n"):
            (tmp_path / name).mkdir()
            (tmp_path / name / "words.txt").write_text(words)
            ids.append(look_up(word, tmp_path / name / "words.txt"))
        tf.add(ids[0] * 10, ids[1], name="id")
        (tmp_path / "bare.pb").write_bytes(session.graph_def.SerializeToString())
        session.run(v1.Variable(1.0).initializer)
        v1.train.Saver().save(session, str(tmp_path / "model"))
    # Only the file `checkpoint` now says where its weights are.
    (tmp_path / "model.meta").rename(tmp_path / "renamed.meta")
    (tmp_path / "out").mkdir()
    return tmp_path


@pytest.mark.parametrize("source", ["renamed.meta", "bare.pb"])
def test_vocabularies_go_along(phasor, trained, source):
    copied = phasor("export", source, "-o", "out/saved_model.pb")["copied"]
    assert sorted(copied.values()) == ["out/assets/words.txt", "out/assets/words.txt_1"]
    for name in "first", "second":
        shutil.rmtree(trained / name)
    moved = (trained / "out").rename(trained / "moved")
    for serve in in_python, in_session:
        assert serve(moved, FEED)["serving_default"]["id"] == 12

    (trained / "out").mkdir()
    kind, message = phasor.refusal("export", source, "-o", "out/saved_model.pb")
    assert (kind, "words.txt" in message) == ("bad-file", True)
    assert not list((trained / "out").iterdir())
    left = phasor("export", "./moved", "-o", "again.meta")["left_behind"]
    assert "./moved/assets" in left


def test_a_named_graph_is_exported_only_beside_its_own_assets(phasor, trained):
    phasor("export", "bare.pb", "-o", "out/saved_model.pb")
    phasor("load", "g", "./out")
    phasor("export", "g", "-o", "out/saved_model.pb")
    words = trained / "out" / "assets" / "words.txt"
    words.write_text("b\na\n")
    assert "'words.txt' differs" in phasor.refusal("export", "g", "-o", "out/saved_model.pb")[1]
    words.unlink()
    assert "'words.txt' is missing" in phasor.refusal("export", "g", "-o", "out/saved_model.pb")[1]
