"""Small models made from a few settings, in each of TensorFlow's formats, and ways to run them.

A model has one setting for each feature that it uses. Each feature adds a term to the output `y`.
"""

import tensorflow as tf
from tensorflow.python.framework.function import Defun

v1 = tf.compat.v1
FEED = {"x": 1.5, "word": "b"}
OPS = [tf.add, tf.subtract, tf.multiply, tf.maximum]
SIGNATURE = "serving_default"

PURE = ["op", "attribute", "constant", "function", "gradient", "default"]
RESTORED = ["weight", "restored_from", "mutable_table"]
FEATURES = {
    "graph": PURE,
    "meta": [*PURE, *RESTORED, "local_variable"],
    "session": [
        *PURE,
        *RESTORED,
        *("table", "asset", "main_op", "legacy_init_op", "inserted_by_init", "local_variable"),
    ],
    "module": [*PURE, *RESTORED, "table", "vocabulary", "asset", "anonymous_table"],
}


def pure_terms(x, settings):
    if (value := settings.get("op")) is not None:
        yield OPS[value](x, 7.0)
    if (value := settings.get("attribute")) is not None:
        yield tf.nn.leaky_relu(-x, alpha=(value + 1) / 8)
    if (value := settings.get("constant")) is not None:
        yield x * float(value)


def static_table(value):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["b"], [value + 0.0]), 0.0)


def mutable_table(name, **options):
    return tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, 0.0, name, **options)


def text_file(folder, name, text):
    """Always in the same place, since a version 1 graph holds the path."""
    path = folder.parent / name
    path.write_text(text)
    return str(path)


def save_module(folder, settings):
    model = tf.Module()
    model.weights = [tf.Variable(float(settings[key])) for key in settings.keys() & {"weight"}]
    if "restored_from" in settings:
        model.pair = [tf.Variable(2.0), tf.Variable(5.0)]
    model.tables = [static_table(settings[key]) for key in settings.keys() & {"table"}]
    if (value := settings.get("vocabulary")) is not None:
        path = text_file(folder, "words", "".join(f"{i}\n" for i in range(value)) + "b\n")
        words = tf.lookup.TextFileInitializer(path, tf.string, -2, tf.int64, -1)
        model.tables.append(tf.lookup.StaticHashTable(words, -1))
    for key in sorted(settings.keys() & {"mutable_table", "anonymous_table"}):
        model.tables.append(mutable_table(key, experimental_is_anonymous=key != "mutable_table"))
        model.tables[-1].insert(["b"], [float(settings[key])])
    if "asset" in settings:
        model.asset = tf.saved_model.Asset(text_file(folder, "number", str(settings["asset"])))
    captured = tf.constant([3.0] * 200), tf.constant([4.0] * 200)

    @tf.custom_gradient
    def steep(x):
        return tf.identity(x), lambda dy: dy * settings["gradient"]

    def serve(x, word, scale=tf.constant(settings.get("default", 1) + 0.0)):  # noqa: B008
        terms = [x * scale, captured[0][0] - captured[1][0], *pure_terms(x, settings)]
        terms += [x * weight for weight in model.weights]
        terms += [tf.cast(table.lookup(word), tf.float32) for table in model.tables]
        if "restored_from" in settings:
            first, second = model.pair[:: 1 if settings["restored_from"] % 2 else -1]
            terms.append(first - second)
        if "asset" in settings:
            terms.append(tf.strings.to_number(tf.io.read_file(model.asset)))
        if "function" in settings:
            terms.append(tf.cond(x > 0, lambda: x * settings["function"], lambda: x))
        if "gradient" in settings:
            terms += tf.gradients(steep(x), x)
        return {"y": tf.add_n(terms)}

    specs = tf.TensorSpec([]), tf.TensorSpec([], tf.string), tf.TensorSpec([])
    model.serve = tf.function(serve, input_signature=specs, autograph=False)
    tf.saved_model.save(model, str(folder), model.serve)
    return folder


class SessionModel:
    """Builds in the default graph."""

    def __init__(self, folder, settings):
        self.x = v1.placeholder(tf.float32, [], "x")
        self.word = v1.placeholder(tf.string, [], "word")
        self.terms = [self.x, *pure_terms(self.x, settings)]
        self.before_saving, self.at_load, self.saved, self.assets = [], [], {}, []
        for feature, value in settings.items():
            if add := getattr(self, f"add_{feature}", None):
                add(value) if feature != "asset" else add(text_file(folder, "number", str(value)))
        self.y = tf.add_n(self.terms, name="total")

    def variable(self, name, value, collection=v1.GraphKeys.GLOBAL_VARIABLES, **options):
        return v1.Variable(value, name=name, trainable=False, collections=[collection], **options)

    def add_function(self, value):
        self.terms.append(Defun(tf.float32, func_name="Scale")(lambda x: x * value)(self.x))

    def add_gradient(self, value):
        gradient = Defun(tf.float32, tf.float32, func_name="Slope")(lambda x, dy: x * dy * value)
        steep = Defun(tf.float32, func_name="Steep", grad_func=gradient)(lambda x: x + 1)
        self.terms += tf.gradients(steep(self.x), self.x)

    def add_default(self, value):
        self.scale = v1.placeholder_with_default(float(value), [], "scale")
        self.terms.append(self.x * self.scale)

    def add_weight(self, value):
        self.saved["w"] = weight = self.variable("w", 0.0)
        self.before_saving.append(lambda session: weight.load(value, session))
        self.terms.append(self.x * weight)

    def add_restored_from(self, value):
        """The checkpoint is the same, whichever variable has which entry."""
        pair = [self.variable(name, 0.0) for name in "ab"]
        self.terms.append(pair[0] - pair[1])
        first, second = pair[:: 1 if value % 2 else -1]
        self.saved |= {"a": first, "b": second}
        self.before_saving += [lambda s: first.load(2, s), lambda s: second.load(5, s)]

    def add_mutable_table(self, value):
        self.saved["saved"] = table = mutable_table("saved")
        pair = v1.placeholder(tf.float32, [1], "pair")
        insert = table.insert(["b"], pair)
        self.before_saving.append(lambda session: session.run(insert, {pair: [value]}))
        self.terms.append(table.lookup(self.word))

    def add_table(self, value):
        table = static_table(value)
        self.at_load.append(v1.tables_initializer())
        self.terms.append(table.lookup(self.word))

    def add_local_variable(self, value):
        local = self.variable("local", float(value), v1.GraphKeys.LOCAL_VARIABLES)
        self.at_load.append(local.initializer)
        self.terms.append(local * 3)

    def add_main_op(self, value):
        shift = self.variable("shift", 1.0, "own", use_resource=False)
        with tf.control_dependencies([shift.initializer]):
            self.at_load.append(v1.assign_add(shift, float(value)))
        self.terms.append(shift * 1)

    def add_legacy_init_op(self, value):
        bias = self.variable("bias", 0.0, "own")
        self.at_load.append(tf.function(lambda: bias.assign(value + 0.0), autograph=False)())
        self.terms.append(bias * 5)

    def add_inserted_by_init(self, value):
        table = mutable_table("filled", checkpoint=False)
        self.at_load.append(table.insert(["b"], [float(value)]))
        self.terms.append(table.lookup(self.word))

    def add_asset(self, path):
        self.assets.append(tf.constant(path))
        number = self.variable("number", tf.strings.to_number(tf.io.read_file(*self.assets)), "own")
        self.at_load.append(number.initializer)
        self.terms.append(number * 1)


def save_session(form, folder, settings):
    with v1.Session(graph=tf.Graph()) as session:
        model = SessionModel(folder, settings)
        if form == "graph":
            return tf.io.write_graph(session.graph, str(folder), "frozen.pb", as_text=False)
        for step in model.before_saving:
            step(session)
        saver = v1.train.Saver(model.saved or None, allow_empty=True)
        if form == "meta":
            saver.save(session, str(folder / "model"), write_meta_graph=False)
            saver.export_meta_graph(str(folder / "model.meta"))
            return folder / "model.meta"
        inputs = {"x": model.x, "word": model.word}
        if "default" in settings:
            inputs["scale"] = model.scale
        key = "legacy_init_op" if "legacy_init_op" in settings else "main_op"
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {SIGNATURE: v1.saved_model.predict_signature_def(inputs, {"y": model.y})},
            assets_collection=model.assets,
            saver=saver,
            **{key: tf.group(model.at_load)},
        )
        builder.save()
        return folder


def save(form, folder, settings):
    """Gives the path to load. The two forms that restore a checkpoint always have one."""
    folder.mkdir()
    if form == "module":
        return save_module(folder, settings)
    always = {} if form == "graph" else {"weight": 1}
    return folder / save_session(form, folder, always | settings)


def run_in_session(form, path):
    with v1.Session(graph=tf.Graph()) as session:
        if form in ("module", "session"):
            signature = v1.saved_model.load(session, ["serve"], str(path)).signature_def[SIGNATURE]
            feed = {signature.inputs[name].name: value for name, value in FEED.items()}
            return session.run(signature.outputs["y"].name, feed)
        if form == "graph":
            tf.import_graph_def(v1.GraphDef.FromString(path.read_bytes()), name="")
        else:
            v1.train.import_meta_graph(str(path)).restore(session, str(path.with_suffix("")))
            session.run(v1.local_variables_initializer())
        return session.run("total:0", {f"{name}:0": value for name, value in FEED.items()})


def run(form, path):
    """The value of `y` in each loader that reads the form in its own way."""
    numbers = [float(run_in_session(form, path))]
    if form == "module":
        model = tf.saved_model.load(str(path))
        feed = {name: tf.constant(value) for name, value in FEED.items()}
        numbers.append(float(model.signatures[SIGNATURE](**feed, scale=tf.constant(1.0))["y"]))
    return numbers
