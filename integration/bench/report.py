"""The figures as Markdown tables, and each target with its verdict."""

import statistics
from collections.abc import Iterator, Sequence

from integration.bench.large_gang import SIZES
from integration.cluster.admin import Object

PEERS = ("default", "recipe", "sla", "yunikorn")
_DECLARED = ("line", "line-80", "packed", "packed-80")
OURS = ("reserve", *_DECLARED, "line-undeclared")
Target = tuple[str, str, float, float]
"""What is measured, how it came about, the figure, and the most that it may be."""


def tables(rows: Sequence[Object], single: Object) -> str:
    targets = [
        (what, detail, f"{figure:.4g}", f"{limit:g}", "met" if figure <= limit else "**not met**")
        for what, detail, figure, limit in (
            *_under_contention(rows),
            *_trace(single.get("trace", [])),
            *_depth(single.get("depth", [])),
            *_alone(single),
            *_swap(single),
            *_controller(single),
            *_adoption(single),
            *_scale_up(single.get("scale_up", [])),
        )
    ]
    contention = ["scenario", "contender", "finished, by run", "total", "range", "lower bound"]
    contention += ["executor wait, p95", "longest", "idle CPU"]
    parts = [
        f"{_scale(rows[0])}\n\n{_table(contention, [*map(_cells, rows)])}" if rows else "",
        _trace_table(single["trace"]) if "trace" in single else "",
        _table(["target", "from", "figure", "at most", ""], targets),
    ]
    return "\n\n".join(filter(None, parts))


def _scale(row: Object) -> str:
    period, work = row["period_s"], row["work_s"] / row["period_s"]
    return f"Times are in scheduler periods of {period:g} s. Jobs compute for {work:.0f} or more."


def _cells(row: Object) -> list[str]:
    def periods(seconds: float | None, digits: int = 0) -> str:
        return "-" if seconds is None else f"{seconds / row['period_s']:.{digits}f}"

    totals = [run["total_s"] for run in row["runs"] if _is_whole(run)]
    return [
        row["scenario"],
        row["contender"],
        f"{', '.join(str(run['finished']) for run in row['runs'])} of {row['jobs']}",
        periods(row["total_s"] if _is_whole(row) else None),
        f"{periods(min(totals))}-{periods(max(totals))}" if totals else "-",
        periods(row["lower_bound_s"]),
        periods(row["executor_wait_p95_s"], 1),
        periods(max(run["executor_wait_max_s"] or 0 for run in row["runs"]) or None, 1),
        periods(row["idle_cpu_s"]),
    ]


def _under_contention(rows: Sequence[Object]) -> Iterator[Target]:
    ours = [row for row in rows if row["contender"] == "reserve"]
    if runs := [run for row in rows if row["contender"] in OURS for run in row["runs"]]:
        jobs, finished = (sum(run[key] for run in runs) for key in ("jobs", "finished"))
        yield "jobs left unfinished", f"{finished} of {jobs} finished", jobs - finished, 0
    for row in filter(_is_whole, ours):
        rivals = [r for r in rows if r["scenario"] == row["scenario"] and r["contender"] in PEERS]
        if best := min(filter(_is_whole, rivals), key=lambda r: r["total_s"], default=None):
            ratio = row["total_s"] / best["total_s"]
            yield f"total time, {row['scenario']}", f"against {best['contender']}", ratio, 1.05
    for row in ours:
        if row["executor_wait_p95_s"] is not None:
            wait = row["executor_wait_p95_s"] / row["period_s"]
            yield f"executor wait, {row['scenario']}", "p95, in periods", wait, 0.5


def _trace_table(runs: Sequence[Object]) -> str:
    """Medians over the seeds, in periods."""
    keys = "completion_mean_s", "completion_p95_s", "large_wait_max_s", "total_s"
    rows = []
    for name in dict.fromkeys(run["contender"] for run in runs):
        own = [run for run in runs if run["contender"] == name]
        finished = f"{', '.join(str(run['finished']) for run in own)} of {own[0]['jobs']}"
        times = (statistics.median(run[key] / run["period_s"] for run in own) for key in keys)
        used = statistics.median(run["lower_bound_s"] / run["total_s"] for run in own)
        rows.append([name, finished, *(f"{each:.0f}" for each in times), f"{used:.0%}"])
    head = ["`trace`", "finished", "mean completion", "p95", "longest wait of a large gang"]
    return _table([*head, "total", "utilisation"], rows)


def _trace(runs: Sequence[Object]) -> Iterator[Target]:
    by_name: dict[str, dict[int, Object]] = {}
    for run in runs:
        by_name.setdefault(run["contender"], {})[run["seed"]] = run

    def over(name: str, other: str, key: str) -> tuple[str, float]:
        """Within each seed."""
        seeds = sorted(by_name[name].keys() & by_name[other].keys())
        each = [by_name[name][seed][key] / by_name[other][seed][key] for seed in seeds]
        return f"over {other}: {', '.join(f'{r:.2f}' for r in each)}", statistics.median(each)

    if ours := [run for run in runs if run["contender"] in OURS]:
        left = sum(run["jobs"] - run["finished"] for run in ours)
        yield "`trace`, jobs left unfinished", f"{len(ours)} runs", left, 0
    wait, mean = "large_wait_max_s", "completion_mean_s"
    for name in (each for each in _DECLARED if {each, "recipe"} <= by_name.keys()):
        yield f"`{name}`, longest wait of a large gang", *over(name, "recipe", wait), 0.5
        yield f"`{name}`, mean completion", *over(name, "recipe", mean), 1.15
        yield f"`{name}`, total time", *over(name, "recipe", "total_s"), 1.05
        for peer in by_name.keys() & PEERS:
            if all(map(_is_whole, by_name[peer].values())) and over(peer, "recipe", wait)[1] < 0.5:
                yield f"`{name}`, mean completion", *over(name, peer, mean), 1.0


def _depth(runs: Sequence[Object]) -> Iterator[Target]:
    if runs[1:]:
        what = f"{runs[-1]['depth']:,} waiting gangs"
        few, many = (statistics.median(run["turns_s"]) for run in (runs[0], runs[-1]))
        yield f"{what}, pods", "stored", runs[-1]["pods"], 1300
        yield f"{what}, room freed to gang bound", "in periods", many / runs[-1]["period_s"], 3
        yield f"{what}, the same", f"over {few:.2f} s at depth {runs[0]['depth']}", many / few, 1.5


def _alone(single: Object) -> Iterator[Target]:
    def ratio(what: str, ours: float, theirs: float, unit: str, limit: float) -> Target:
        return what, f"{ours:.4g} against {theirs:.4g} {unit}", ours / theirs, limit

    def median(part: str, key: str, **match: object) -> float | None:
        found = [run[key] for run in single.get(part, []) if match.items() <= run.items()]
        return statistics.median(found) if found else None

    plain, ours = (
        [run["seconds"] for run in single.get("real_job", []) if run["contender"] == name]
        for name in ("plain", "reserve")
    )
    # Within each pair, since a shared machine's speed drifts by more than the target allows.
    if pairs := [mine / theirs for mine, theirs in zip(ours, plain, strict=False)]:
        spread = f"median of {len(pairs)} pairs, {min(pairs):.2f} to {max(pairs):.2f}"
        yield "one real job", spread, statistics.median(pairs), 1.05
        jvm, own = (median("real_job", "mb", contender=c) for c in ("plain", "reserve"))
        yield ratio("memory, running", own, jvm, "MB", 0.3)
        if "at_rest" in single:
            yield ratio("memory, waiting", single["at_rest"]["waiting"]["mb"], jvm, "MB", 0.3)
    if times := single.get("planning"):
        yield ratio("`plan`", times["plan_s"], times["version_s"], "s", 0.1)
    small, large = SIZES
    if peak := median("large_gang", "peak_mb", executors=large):
        for key, unit in (("seconds", "s"), ("requests", "requests")):
            many, few = (median("large_gang", key, executors=n) for n in (large, small))
            yield ratio(f"{large:,} executors against {small}, {key}", many, few, unit, 12)
        yield f"{large:,} executors, memory", "peak, in MB", peak, 150
    for state, figures in single.get("at_rest", {}).items():
        yield f"requests, {state}", "in one minute", figures["requests_a_minute"], 4


def _swap(single: Object) -> Iterator[Target]:
    if runs := single.get("swap"):
        wanted, placed, nodes, rejected = (
            sum(run[key] for run in runs)
            for key in ("executors", "placed", "overbooked_nodes", "rejected")
        )
        yield "executors that lost their room", f"{placed} of {wanted} placed", wanted - placed, 0
        yield "overbooked nodes", f"{rejected} pods rejected in {len(runs)} runs", nodes, 0
    if runs := single.get("handover"):
        pairs = [run["handover_s"] / run["create_and_bind_s"] for run in runs]
        spread = f"median of {len(pairs)} pairs, {min(pairs):.2f} to {max(pairs):.2f}"
        what = f"handover of {runs[0]['executors']:,} over creating and binding"
        yield what, spread, statistics.median(pairs), 1.3


def _controller(single: Object) -> Iterator[Target]:
    if runs := single.get("controller"):
        few, many = runs[0], runs[-1]
        what = f"controller, {many['jobs']:,} jobs"
        yield f"{what}, memory", "peak, in MB", many["peak_mb"], 300
        yield f"{what}, writes", "while nothing changes", many["writes_at_rest"], 0
        yield f"{what}, next step", "p95, in seconds", many["next_step_p95_s"], 0.2
        if few is not many:
            detail = f"{many['cpu_s']:.3g} s against {few['cpu_s']:.3g} s for {few['jobs']}"
            limit = 1.2 * many["jobs"] / few["jobs"]
            yield f"{what}, CPU time", detail, many["cpu_s"] / few["cpu_s"], limit


def _adoption(single: Object) -> Iterator[Target]:
    for kind in ("alone", "burst"):
        if p95 := [run["p95_periods"] for run in single.get("adoption", []) if run["kind"] == kind]:
            spread = f"p95 in periods, median of {len(p95)}, {min(p95):.2f} to {max(p95):.2f}"
            yield f"adopted gang bound, {kind}", spread, statistics.median(p95), 2
    if runs := single.get("spark_operator"):
        ours, theirs = (
            [run["finished"] for run in runs if run["contender"] == name]
            for name in ("adoption", "batchScheduler")
        )
        detail = f"{ours} of {runs[0]['jobs']} finished; with batchScheduler, {theirs}"
        yield (
            "SparkApplications left unfinished",
            detail,
            len(ours) * runs[0]["jobs"] - sum(ours),
            0,
        )


def _scale_up(runs: Sequence[Object]) -> Iterator[Target]:
    times = [run["seconds"] for run in runs]
    if pairs := [line / shown for shown, line in zip(times[::2], times[1::2], strict=False)]:
        spread = f"median of {len(pairs)} pairs, {min(pairs):.2f} to {max(pairs):.2f}"
        yield "a burst on an empty cluster, over all shown", spread, statistics.median(pairs), 1.3


def _is_whole(figures: Object) -> bool:
    return figures["finished"] == figures["jobs"]


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))
