"""The daemon's latency, idle cost and memory."""

import statistics
import time

import psutil

from benchmarks.rig import CSV, Figure, eventually, table, task, workshop

IDLE_SECONDS = 65
WARM_UP = 100
ITERATIONS = 1000


def until_idle(daemon, words):
    """Wait until the daemon's last line says that it waits, and has these words."""

    def is_idle():
        last_line = daemon.err.read_text().rstrip().rpartition("\n")[2]
        return "waiting for" in last_line and words in last_line

    eventually(is_idle)


def latency(shop, daemon, rows):
    """Unblock one row after another, and time each from the save to its claim."""
    seconds = []
    for row in rows:
        until_idle(daemon, f"since {row['req_id']} waits")
        marker = shop.root / ".rtmx/claims" / f"{row['req_id']}.json"
        unblocked = shop.read(CSV).replace("NOT-YET", "", 1)
        start = time.perf_counter()
        shop.write(CSV, unblocked.encode())
        while not marker.exists():
            time.sleep(0.002)
        seconds.append(time.perf_counter() - start)
    cached = seconds[1:]
    detail = f"median of {len(cached)}, with trunk's test results cached"
    detail += "; a new commit adds one run of the suite"
    return Figure("daemon: from a save to the claim", statistics.median(cached), "s", 0.5, detail)


def idle_cost(shop, process):
    def processor_seconds():
        times = process.cpu_times()
        return times.user + times.system + times.children_user + times.children_system

    calls_before = len(shop.calls())
    seconds_before = processor_seconds()
    time.sleep(IDLE_SECONDS)
    share = 100 * (processor_seconds() - seconds_before) / IDLE_SECONDS
    detail = f"over {IDLE_SECONDS} s, with {len(shop.calls()) - calls_before} agent calls"
    return Figure("daemon: idle", share, "% of a core", 0.1, detail)


def memory_growth(shop, daemon, process):
    rows = shop.read(CSV)
    megabytes = []
    for n in range(WARM_UP + ITERATIONS):
        shop.write(CSV, rows.replace("NOT-YET", f"NOT-{n}").encode())
        until_idle(daemon, f"NOT-{n} ")
        megabytes.append(process.memory_info().rss / 2**20)
    before = megabytes[WARM_UP - 1]
    after = megabytes[-1]
    detail = f"{before:.1f} MB to {after:.1f} MB"
    detail += "; each is a save that enters the run and finds nothing ready"
    what = f"daemon: memory gained over {ITERATIONS:,} iterations"
    return Figure(what, after - before, "MB", detail=detail)


def measure():
    with workshop() as shop:
        rows = [task(n) for n in range(2, 10)]
        shop.project(rows)
        shop.write(CSV, table([{**row, "dependencies": "NOT-YET"} for row in rows]).encode())
        daemon = shop.spawn("daemon")
        process = psutil.Process(daemon.pid)
        yield latency(shop, daemon, rows[:-1])
        until_idle(daemon, "since W-9 waits")
        yield idle_cost(shop, process)
        yield memory_growth(shop, daemon, process)
