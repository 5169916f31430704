"""View or table, in both directions, on a real dbt project."""

# requirements: dbt

from pathlib import Path

from dbt_project import Shop, artifacts_load
from support import expect, report, scratch

ORDERS = 2_000_000


def advice_on(shop: Shop) -> dict:
    return next(found for found in shop.review()["materializations"] if found["name"] == "order_facts")


def export_marts(shop: Shop, side: str) -> list[str]:
    marts = sorted(path.stem for path in (shop.folder / "models/marts").iterdir())
    for mart in marts:
        shop.execute(f"COPY {mart} TO '{shop.folder / mart}.{side}'")
    return marts


def check_six_consumers(folder: Path) -> None:
    shop = Shop(folder, ORDERS)
    as_view = shop.run()
    advice = advice_on(shop)
    expect(advice["advice"] == "table" and advice["readers"] == 6, f"with six consumers: {advice['reason']}")
    export_marts(shop, "csv")
    model = folder / advice["file"]
    model.write_text("{{ config(materialized='table') }}\n" + model.read_text())
    as_table = shop.run()
    for mart in export_marts(shop, "parquet"):
        found = report(folder, "verify", "results", f"{mart}.csv", f"{mart}.parquet")
        expect(found["verdict"] == "same", f"{mart} has the same {found['after']['rows']} rows")
    view, table = advice["options"][0]["total"][0], advice["options"][1]["total"]
    predicted = f"{view - table[1]:.1f} to {view - table[0]:.1f} s less"
    expect(as_table < as_view, f"the models took {as_view:.1f} s, then {as_table:.1f} s; predicted: {predicted}")


def check_one_rare_consumer(folder: Path) -> None:
    shop = Shop(folder, ORDERS)
    for mart in (folder / "models/marts").iterdir():
        if mart.stem != "by_day":
            mart.unlink()
    shop.run()
    for _ in range(3):
        shop.run("--exclude", "by_day")
    advice = advice_on(shop)
    facts = advice["advice"], advice["reads"], advice["builds"]
    expect(facts == ("keep", 1, 4), f"with one rare consumer the view stays: {advice['reason']}")


with scratch() as folder:
    artifacts_load(folder)
    check_six_consumers(folder / "six")
    check_one_rare_consumer(folder / "rare")
