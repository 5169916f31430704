"""A generated table of events, and random filters on it in SQL that every engine here reads."""

import datetime as dt
import random

import pyarrow as pa

START = dt.datetime(2025, 1, 1)
DAYS = 360
TENANTS = 12
COUNTRIES = ["AT", "BE", "CH", "DE", "ES", "FR", "IT", "NL", "PL", "SE"]


def events(rows: int, seed: int = 1) -> pa.Table:
    """In the order of `ts`. `shipped` follows `ts` within five days, and `score` has NULLs."""
    rng = random.Random(seed)
    times = [START + dt.timedelta(seconds=s) for s in sorted(rng.sample(range(DAYS * 86_400), rows))]
    return pa.table(
        {
            "ts": pa.array(times, pa.timestamp("us")),
            "shipped": [time.date() + dt.timedelta(days=rng.randrange(5)) for time in times],
            "tenant": [rng.randrange(TENANTS) for _ in times],
            "customer": rng.sample(range(10 * rows), rows),
            "price": [rng.uniform(0, 1000) for _ in times],
            "score": [None if rng.random() < 0.1 else rng.randrange(1000) for _ in times],
            "country": [rng.choice(COUNTRIES) for _ in times],
            "sku": [f"k{rng.randrange(100_000):05}" for _ in times],
        }
    )


class Filters:
    """Each method gives one random condition on the column that it is named for."""

    def __init__(self, rows: int, seed: int) -> None:
        self.rng, self.customers = random.Random(seed), 10 * rows

    def day(self) -> dt.date:
        return START.date() + dt.timedelta(days=self.rng.randrange(DAYS))

    def ts(self) -> str:
        first = self.day()
        return f"ts >= '{first}T00:00:00' AND ts < '{first + dt.timedelta(days=self.rng.choice([1, 7, 45]))}T00:00:00'"

    def shipped(self) -> str:
        return f"shipped {self.rng.choice(['=', '=', '<', '>='])} '{self.day()}'"

    def tenant(self) -> str:
        a, b = self.rng.sample(range(TENANTS), 2)
        return self.rng.choice([f"tenant = {a}", f"tenant = {a}", f"tenant IN ({a}, {b})", f"tenant != {a}"])

    def customer(self) -> str:
        low, other = self.rng.sample(range(self.customers), 2)
        between = f"customer >= {low} AND customer <= {low + self.customers // self.rng.choice([5, 100])}"
        return self.rng.choice([between, between, f"customer = {low}", f"(customer = {low} OR customer = {other})"])

    def price(self) -> str:
        low = self.rng.randrange(0, 1000, 50)
        return self.rng.choice([f"price >= {low}.0 AND price < {low + 100}.0", f"price > {low}.5"])

    def score(self) -> str:
        return self.rng.choice(
            ["score IS NULL", "score IS NOT NULL", *(f"score {op} {self.rng.randrange(1000)}" for op in "<>=")]
        )

    def country(self) -> str:
        return f"country = '{self.rng.choice(COUNTRIES)}'"

    def sku(self) -> str:
        return f"sku LIKE 'k{self.rng.randrange(100):02}%'"

    def mixed(self, likely: list[str]) -> str:
        """Conditions on one to three columns, mostly the `likely` ones, and now and then an OR across them."""
        columns = ["ts", "shipped", "tenant", "customer", "price", "score", "country", "sku", *likely * 6]
        parts = [getattr(self, column)() for column in dict.fromkeys(self.rng.sample(columns, self.rng.randint(1, 3)))]
        return " OR ".join(f"({part})" for part in parts) if self.rng.random() < 0.12 else " AND ".join(parts)
