"""Writes the files that docs/guide.md uses into the current folder. All but the photos are made up.

It needs scikit-learn, skl2onnx, pandas, pyarrow and Pillow.
"""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from skl2onnx import to_onnx
from sklearn.datasets import load_sample_image
from sklearn.ensemble import RandomForestClassifier

POST_COUNT = 2_000
CUSTOMER_COUNT = 10_000
FEATURES = ["age", "income", "visits"]


def write_posts() -> None:
    things = ["water wheel", "weir", "footbridge", "sluice", "millpond"]
    events = ["was mended", "froze over", "was flooded", "opened to visitors"]
    texts = (
        f"The {thing} below the old mill {event} in {year}, according to the parish records."
        for year, thing, event in itertools.product(range(1800, 2000), things, events)
    )
    posts = pd.DataFrame({"id": range(POST_COUNT), "text": itertools.islice(texts, POST_COUNT)})
    posts.to_json("posts.jsonl", orient="records", lines=True)


def write_reviews() -> None:
    """As Excel on Windows saves them."""
    reviews = {
        "r1": "A lovely café, with the best bread in town.",
        "r2": "We waited an hour, and the soup was cold.",
        "r3": "Anna showed us round the mill in Totnes. Well worth £5!",
    }
    table = pd.DataFrame(reviews.items(), columns=["id", "review"])
    table.to_csv("reviews.csv", index=False, encoding="cp1252", lineterminator="\r\n")


def write_photos() -> None:
    """These two come with scikit-learn, which credits their photographers."""
    Path("photos").mkdir(exist_ok=True)
    for name in "china.jpg", "flower.jpg":
        Image.fromarray(load_sample_image(name)).save(Path("photos", name))


def write_customers_and_model() -> None:
    random = np.random.default_rng(0)
    customers = pd.DataFrame(
        {
            "id": range(CUSTOMER_COUNT),
            "visits": random.poisson(4, CUSTOMER_COUNT),
            "town": random.choice(["Totnes", "Tavistock"], CUSTOMER_COUNT),
            "age": random.integers(18, 90, CUSTOMER_COUNT),
            "income": random.integers(12_000, 90_000, CUSTOMER_COUNT),
        }
    )
    customers.to_parquet("customers.parquet")

    features = customers[FEATURES].to_numpy(np.float32)
    has_left = random.random(CUSTOMER_COUNT) < 1 / (1 + customers["visits"])
    forest = RandomForestClassifier(20, max_depth=4, random_state=0)
    forest.fit(features, has_left.astype(int))
    Path("churn.onnx").write_bytes(to_onnx(forest, features[:1]).SerializeToString())


if __name__ == "__main__":
    write_posts()
    write_reviews()
    write_photos()
    write_customers_and_model()
