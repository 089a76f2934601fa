"""The minimum-cost path from the top row of a band to its bottom row, by dynamic programming."""

import numpy as np

INFINITE_COST = np.float32(1e9)
# Lower than the geometric length of a horizontal step, because straight cuts are more visible.
HORIZONTAL_STEP_WEIGHT = 0.3


def compute_path_costs(costs: np.ndarray) -> np.ndarray:
    """Return the minimum path cost of each band in [rows,columns,bands] `costs`."""
    return _accumulate_costs(costs, np.zeros_like(costs[0]))[-1].min(0)


def find_min_cost_path(costs: np.ndarray, is_closed: bool) -> np.ndarray:
    """Return the column index for each row of `costs`. A closed path wraps to its first column."""
    row_count, column_count = costs.shape
    open_path = _trace_path(costs, np.zeros(column_count, np.float32))
    if not is_closed:
        return open_path
    # The endpoints barely affect the open path's middle row, so pin the closed path there.
    middle_row = row_count // 2
    start_costs = np.where(
        np.arange(column_count) == open_path[middle_row], np.float32(0), INFINITE_COST
    )
    rolled_costs = np.roll(costs, -middle_row - 1, 0)
    return np.roll(
        _trace_path(rolled_costs, start_costs, int(open_path[middle_row])), middle_row + 1
    )


def _accumulate_costs(costs: np.ndarray, start_costs: np.ndarray) -> list[np.ndarray]:
    """Return each row's cumulative costs. A horizontal move adds the cost of the cells crossed."""
    totals = [start_costs]
    for row in costs:
        horizontal_costs = _compute_horizontal_costs(row)
        from_left = np.minimum.accumulate(totals[-1] - horizontal_costs) + horizontal_costs
        from_right = (
            np.minimum.accumulate((totals[-1] + horizontal_costs)[::-1])[::-1] - horizontal_costs
        )
        totals.append(np.minimum(from_left, from_right) + row)
    return totals


def _trace_path(
    costs: np.ndarray, start_costs: np.ndarray, end_column: int | None = None
) -> np.ndarray:
    totals = _accumulate_costs(costs, start_costs)
    path = [int(totals[-1].argmin()) if end_column is None else end_column]
    for row, previous_totals in zip(costs[:0:-1], totals[-2:0:-1], strict=True):
        horizontal_costs = _compute_horizontal_costs(row)
        path.append(
            int((previous_totals + abs(horizontal_costs - horizontal_costs[path[-1]])).argmin())
        )
    return np.array(path[::-1])


def _compute_horizontal_costs(row: np.ndarray) -> np.ndarray:
    return HORIZONTAL_STEP_WEIGHT * (row.cumsum(0) - row / 2)
