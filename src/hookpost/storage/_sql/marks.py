"""Rewrite `?` as the parameter marks that another driver takes."""

from functools import lru_cache


@lru_cache(maxsize=256)
def with_marks(sql: str, style: str) -> str:
    """`style` is a DB-API `paramstyle`, or SQLAlchemy's `numeric_dollar`."""
    if style == "qmark":
        return sql
    if style == "numeric_dollar":
        first, *rest = sql.split("?")
        return first + "".join(f"${place}{part}" for place, part in enumerate(rest, 1))
    return sql.replace("?", "%s")
