"""The demo's sample project. Its discount has a bug, on purpose."""


def total(prices: list[int], discount_percent: int) -> int:
    """The price of a cart in cents, after the discount."""
    return sum(prices) * discount_percent // 100
