"""Summaries of an accuracy matrix, whose entry [i][j] is the accuracy on task j after training on task i."""

from statistics import fmean

Matrix = list[list[float | None]]


def _mean_gain(pairs: list[tuple[float | None, float | None]]) -> float | None:
    gains = [after - before for after, before in pairs if after is not None and before is not None]
    return fmean(gains) if gains and len(gains) == len(pairs) else None


def summarise(matrix: Matrix, untrained: list[float | None]) -> dict[str, float | None]:
    """A figure is None if an entry that it needs is, or if there is only one task."""
    final, earlier = matrix[-1], range(len(matrix) - 1)

    def best(task: int) -> float | None:
        column = [row[task] for row in matrix[task:]]
        return None if None in column else max(value or 0.0 for value in column)

    return {
        "accuracy": _mean_gain([(value, 0.0) for value in final]),
        "backward_transfer": _mean_gain([(final[j], matrix[j][j]) for j in earlier]),
        "forward_transfer": _mean_gain([(matrix[j][j + 1], untrained[j + 1]) for j in earlier]),
        "forgetting": _mean_gain([(best(j), final[j]) for j in earlier]),
    }
