"""Exports two versions of a small Keras model, as v1/ and v2/ beside this file."""

from pathlib import Path

import keras


def build(activation: str) -> keras.Model:
    """`click` reads the user and the item, and `rating` only the item."""
    keras.utils.set_random_seed(1)
    user = keras.Input((8,), name="user")
    item = keras.Input((), dtype="int32", name="item")
    vector = keras.layers.Embedding(100, 8, name="embed")(item)
    both = keras.layers.Concatenate(name="both")([user, vector])
    tower = keras.layers.Dense(16, activation, name="tower")(both)
    click = keras.layers.Dense(1, "sigmoid", name="click")(tower)
    rating = keras.layers.Dense(5, "softmax", name="rating")(vector)
    inputs = {"user": user, "item": item}
    return keras.Model(inputs, {"click": click, "rating": rating}, name="shop")


def main() -> None:
    here = Path(__file__).parent
    build("relu").export(here / "v1", verbose=False)
    # The second version has another activation in `tower`, and a tuned bias in `click`.
    model = build("tanh")
    model.get_layer("click").bias.assign([0.5])
    model.export(here / "v2", verbose=False)


if __name__ == "__main__":
    main()
