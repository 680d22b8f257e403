"""Times Triton configurations on cold data. It shares no code with gridtune or Triton's tuner."""

import statistics
from collections.abc import Callable, Mapping
from typing import Any

import torch

ROUNDS = 9
# A graph's launches of the fastest configuration take about this long together.
GRAPH_MICROSECONDS = 150
# Only those within this factor of the best after two rounds get the other rounds.
FINALISTS = 1.25


def judge(launches: Mapping[str, Callable[[], Any]]) -> dict[str, float]:
    """Microseconds for each launch: a graph of flushes and launches, less one of the flushes."""
    flushed = torch.empty(
        3 * torch.cuda.get_device_properties().L2_cache_size, dtype=torch.int8, device="cuda"
    )
    stream = torch.cuda.Stream()

    def graph_of(launch: Callable[[], Any], count: int) -> Any:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(stream):
            graph.capture_begin()
            for _ in range(count):
                flushed.zero_()
                launch()
            graph.capture_end()
        graph.replay()
        return graph

    def microseconds(graph: Any) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        flushed.zero_()  # This keeps the GPU busy while the host enqueues the rest.
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1000

    def nothing() -> None:
        pass

    torch.cuda.synchronize()
    rough = min(microseconds(graph_of(each, 1)) for each in launches.values()) - microseconds(
        graph_of(nothing, 1)
    )
    count = max(2, min(16, round(GRAPH_MICROSECONDS / max(rough, 1))))
    flushes = graph_of(nothing, count)
    graphs = {name: graph_of(launch, count) for name, launch in launches.items()}
    samples: dict[str, list[float]] = {name: [] for name in launches}
    empty = []
    for number in range(ROUNDS):
        empty.append(microseconds(flushes))
        for name, graph in graphs.items():
            samples[name].append(microseconds(graph))
        if number == 1:
            limit = FINALISTS * (min(map(min, samples.values())) - min(empty)) + min(empty)
            graphs = {name: graph for name, graph in graphs.items() if min(samples[name]) <= limit}
    return {
        name: (statistics.median(each) - statistics.median(empty)) / count
        for name, each in samples.items()
    }
