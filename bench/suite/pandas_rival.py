"""Scores a Parquet file with pandas and LightGBM: MODEL INPUT OUTPUT THREADS FEATURE..."""

import sys
from typing import Any


def main() -> None:
    modules: dict[str, Any] = sys.modules
    modules["sklearn"] = None  # which LightGBM would import, and does not need here
    import lightgbm
    import pandas as pd

    model, source, target, threads, *features = sys.argv[1:]
    frame = pd.read_parquet(source, columns=["id", *features])
    booster = lightgbm.Booster(model_file=model)
    scores = booster.predict(frame[features].to_numpy(), num_threads=int(threads))
    results = {"id": frame["id"], "label": (scores > 0.5).astype("int64"), "score": scores}
    pd.DataFrame(results).to_parquet(target, index=False)


if __name__ == "__main__":
    main()
