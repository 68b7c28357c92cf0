from typing import Annotated

import rowgate


@rowgate.tool("read")
def count_rows(table: Annotated[str, "The table, such as tickets."]) -> dict[str, object]:
    """Counts the rows of a table that the current user may see."""
    return {"table": table, "count": rowgate.count(table)}
