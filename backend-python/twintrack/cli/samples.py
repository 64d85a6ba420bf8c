"""The spaces and messages of `demo` and `check`. The right spaces are model-labelled."""

from typing import Any

from pydantic import BaseModel


def _space(label: str, description: str, **agents: str) -> dict[str, Any]:
    listed = [{"name": name.replace("_", " "), "description": about} for name, about in agents.items()]
    return {"label": label, "description": description, "agents": listed}


SPACES = [
    _space("Coding", "Programming, databases and servers", Debugger="Errors and crashes", SQL_Tuner="Slow queries"),
    _space("Cooking", "Recipes, baking and meals", Baker="Bread, dough and cakes", Chef="Meat, fish and vegetables"),
    _space("Travel", "Trips, flights and visas", Planner="Routes and sights", Visa_Helper="Passports and visas"),
    _space("Money", "Saving, investing and tax", Tax_Advisor="Tax returns", Investor="Funds, shares and bonds"),
]

# Each with its space, and with words of which a title about it holds at least one.
MESSAGES = [
    (
        "My Postgres query takes 30 seconds once the table has a million rows.",
        "Coding",
        "postgres quer sql database table",
    ),
    ("What should I see on a four-day trip to Lisbon?", "Travel", "lisbon lisboa portug"),
    ("红烧肉怎么做才能肥而不腻？", "Cooking", "红烧 肉 肥"),
    ("每个月结余三千元，买指数基金还是存定期？", "Money", "基金 定期 理财 投资 结余 存 储蓄"),
]


class Order(BaseModel):
    item: str
    quantity: int


ORDERS = ["Please send me 3 blue notebooks.", "我要订 12 个保温杯。"]
