"""The geometry of a thread's growth chart, in percent of the plot's width and height."""

from typing import NamedTuple

from threadkeeper.core.threads import Thread


class Marker(NamedTuple):
    kind: str
    """`compaction`, `failure` or `rotation`."""
    position: float
    timestamp: float


class GrowthChart(NamedTuple):
    points: list[tuple[float, float]]
    """The size over time, as x and y with y growing downwards."""
    markers: list[Marker]
    start_time: float
    end_time: float


def build_growth_chart(thread: Thread, rotated_at: float | None) -> GrowthChart:
    events = [("failure" if item.is_failed else "compaction", item.timestamp) for item in thread.compactions]
    events = [(kind, timestamp) for kind, timestamp in (*events, ("rotation", rotated_at)) if timestamp]
    samples = list(thread.profile.growth)
    times = [timestamp for timestamp, _ in samples] + [timestamp for _, timestamp in events]
    # A copy or a checkout changes a file's time, so the records' own times take precedence.
    end_time = max(times) if samples else max([*times, thread.updated_at])
    start_time = min([*times, thread.started_at or end_time])
    samples = [(start_time, 0), *samples, (end_time, thread.size_bytes)]

    def compute_position(timestamp: float) -> float:
        return round(100 * (timestamp - start_time) / (end_time - start_time), 2) if end_time > start_time else 100

    points = [
        (compute_position(timestamp), round(100 - 100 * min(size_bytes / max(thread.size_bytes, 1), 1), 2))
        for timestamp, size_bytes in samples
    ]
    markers = [Marker(kind, compute_position(timestamp), timestamp) for kind, timestamp in events]
    return GrowthChart([(0, 100), *points], markers, start_time, end_time)
