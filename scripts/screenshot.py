"""Draw the pictures of the docs: `uv run --group browser python scripts/screenshot.py`."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
from playwright.sync_api import Browser, sync_playwright

from merlin_schema import ColumnSchema, DriftLimits, RunInfo, Schema, drift, profile
from merlin_schema.history import measurements, series, storage
from merlin_schema.render.history_page import history_page

_PICTURES = Path(__file__).parents[1] / "docs" / "images"
_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)


@contextmanager
def chromium() -> Iterator[Browser]:
    """Start the browser that MERLIN_SCHEMA_CHROMIUM names, or else the one on the PATH."""
    setting = os.environ.get("MERLIN_SCHEMA_CHROMIUM")
    names = [setting] if setting else ["chromium", "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        raise FileNotFoundError("install Chromium, or set MERLIN_SCHEMA_CHROMIUM to its path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


def orders(rows: int, seed: int, prices: float, android: float) -> pa.Table:
    """Return made-up orders, with prices scaled by a factor and this share from Android."""
    random = np.random.default_rng(seed)
    devices = {"android": android, "ios": 0.78 - android, "desktop": 0.18, "tablet": 0.04}
    countries = {"US": 0.41, "DE": 0.22, "GB": 0.17, "FR": 0.12, "JP": 0.08}
    return pa.table(
        {
            "price": (prices * random.lognormal(3, 0.6, rows)).round(2),
            "device": random.choice(list(devices), rows, p=list(devices.values())),
            "quantity": 1 + random.binomial(9, 0.3, rows),
            "rating": pa.array(1 + random.binomial(4, 0.7, rows), mask=random.random(rows) < 0.3),
            "country": random.choice(list(countries), rows, p=list(countries.values())),
        }
    )


def drift_page() -> str:
    """Return the drift between two weeks of orders."""
    limits = DriftLimits(jensen_shannon=0.03, histogram="shared")
    schema = Schema([ColumnSchema("price", drift=limits)])
    return drift(orders(200_000, 1, 1, 0.36), orders(212_000, 2, 1.5, 0.19), schema).to_html()


def nights_page() -> str:
    """Return seven weeks of orders, with one short night, and dearer ones on the last."""
    with tempfile.TemporaryDirectory() as folder:
        for day in range(50):
            rows = 20_000 * (0.6 if day % 7 > 4 or day == 31 else 1) + 100 * day
            table = orders(int(rows), day, 1.5 if day == 49 else 1, 0.36).select(["price"])
            run = RunInfo(datetime(2026, 1, 5, 2, tzinfo=UTC) + timedelta(day), ("today/",))
            storage.add_run(folder, "profile", run, measurements.of_profile(profile(table)), None)
        runs, faults = storage.read_runs(folder, 50, None, None)
    return history_page(series.judge_runs("s3://shop/history/orders", runs, faults, 50, ()))


def main() -> None:
    """Draw each page."""
    with chromium() as browser:
        for name, html in {"drift": drift_page(), "history": nights_page()}.items():
            page = browser.new_page(viewport={"width": 1160, "height": 1040}, color_scheme="light")
            page.set_content(html)
            # Cards are drawn only once they come into view, which the picture would not wait for.
            page.eval_on_selector_all(
                "*", "all => all.map(e => e.style.contentVisibility = 'visible')"
            )
            page.screenshot(path=_PICTURES / f"{name}.png", full_page=True)


if __name__ == "__main__":
    main()
