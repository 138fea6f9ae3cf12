"""Make up raw files in the layouts of three MovieLens releases. Nothing is downloaded.

    python examples/movielens/generate.py FOLDER

FOLDER gets `ml-100k`, `ml-1m` and `ml-25m`, which hold the same 300 users, 200 films and 12,000
ratings. A rating is the sum of the user's generosity, the film's quality, the user's taste for the
film's genres and some noise, so there is something for a model to learn.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

GENRES = [
    *("Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary"),
    *("Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi"),
    *("Thriller", "War", "Western"),
]
JOBS = ["artist", "doctor", "educator", "engineer", "student", "writer"]
START, DAY = 946_684_800, 86_400  # The year 2000, in seconds since 1970.


def tables(
    users: int = 300, films: int = 200, ratings: int = 12_000, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the users, the films, and the ratings in half stars. No user rates a film twice."""
    random = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "userId": np.arange(1, users + 1),
            "gender": random.choice(["F", "M"], users),
            "age": random.choice([18, 25, 35, 45, 50, 56], users),
            "occupation": random.integers(len(JOBS), size=users),
            "zipcode": [f"{code:05}" for code in random.integers(20, size=users) * 4999],
        }
    )
    people.loc[0, "zipcode"] = "12345-6789"  # As in the real files, not all are numbers.

    is_of_genre = np.zeros((films, len(GENRES)), bool)
    shares = 1 / random.permutation(np.arange(1, len(GENRES) + 1))
    drawn = random.choice(len(GENRES), (films, 3), p=shares / shares.sum())
    for row, genres, count in zip(is_of_genre, drawn, random.integers(1, 4, films), strict=True):
        row[genres[:count]] = True
    years = random.integers(1950, 2000, films)
    movies = pd.DataFrame(
        {
            "movieId": np.arange(1, films + 1),
            "title": [f"Café {number}, The ({year})" for number, year in enumerate(years, 1)],
            "genres": ["|".join(np.array(GENRES)[row]) for row in is_of_genre],
        }
    )

    chances = np.outer(random.lognormal(0, 0.6, users), random.lognormal(0, 1, films)).ravel()
    pairs = random.choice(users * films, ratings, replace=False, p=chances / chances.sum())
    user, film = np.divmod(np.sort(pairs), films)
    tastes = random.normal(0, 0.6, (users, len(GENRES)))
    liking = (tastes[user] * is_of_genre[film]).sum(1) / np.sqrt(is_of_genre[film].sum(1))
    generosity, quality = random.normal(0, 0.5, users), random.normal(0, 0.6, films)
    stars = 3.4 + generosity[user] + quality[film] + liking + random.normal(0, 0.5, ratings)
    joined = START + random.integers(240 * DAY, size=users)
    rated = pd.DataFrame(
        {
            "userId": user + 1,
            "movieId": film + 1,
            "rating": np.clip(np.round(stars * 2) / 2, 0.5, 5),
            "timestamp": joined[user] + random.integers(120 * DAY, size=ratings),
        }
    )
    return people, movies, rated


def write(folder: str | Path, **sizes: int) -> None:
    """Write a subfolder for each release. The keywords are those of `tables`."""
    people, movies, rated = tables(**sizes)
    small, medium, large = (Path(folder, f"ml-{size}") for size in ("100k", "1m", "25m"))
    for release in (small, medium, large):
        release.mkdir(parents=True, exist_ok=True)

    movies.to_csv(large / "movies.csv", index=False)
    rated.to_csv(large / "ratings.csv", index=False)

    rated = rated.assign(rating=np.ceil(rated["rating"]).astype(int))  # Whole stars.
    for name, table in {"users": people, "movies": movies, "ratings": rated}.items():
        write_lines(table, medium / f"{name}.dat", "::")

    people = people.assign(occupation=np.array(JOBS)[people["occupation"]])
    write_lines(people[["userId", "age", "gender", "occupation", "zipcode"]], small / "u.user", "|")
    items = movies[["movieId", "title"]].assign(
        released="01-Jan-" + movies["title"].str[-5:-1],
        on_video="",
        link="http://example.com/" + movies["movieId"].astype(str),
    )
    flags = movies["genres"].str.get_dummies().reindex(columns=["unknown", *GENRES], fill_value=0)
    write_lines(items.join(flags), small / "u.item", "|")
    by_user = rated.sort_values("timestamp", kind="stable").groupby("userId")
    is_held_out = (by_user.cumcount(ascending=False) < 10) & (by_user.cumcount() >= 5)
    write_lines(rated, small / "u.data", "\t")
    write_lines(rated.loc[~is_held_out], small / "ua.base", "\t")
    write_lines(rated.loc[is_held_out], small / "ua.test", "\t")


def write_lines(table: pd.DataFrame, path: Path, separator: str) -> None:
    """Write a table as the older releases do: in Latin-1, with no header and no quotes."""
    lines = (separator.join(map(str, row)) + "\n" for row in table.itertuples(index=False))
    path.write_text("".join(lines), encoding="latin-1")


if __name__ == "__main__":
    write(sys.argv[1])
