"""The daemon's latency, idle cost and memory."""

import statistics
import time

import psutil

from benchmarks.rig import CSV, Figure, eventually, table, task, workshop


def measure():
    with workshop() as shop:
        rows = [task(n) for n in range(2, 10)]
        shop.project(rows)
        waiting = {row["req_id"]: {**row, "dependencies": "NOT-YET"} for row in rows}
        shop.write(CSV, table(waiting.values()).encode())
        daemon = shop.spawn("daemon")
        process, latencies = psutil.Process(daemon.pid), []

        def idle(words):
            return (
                "waiting for" in (last := "".join(daemon.err.read_text().splitlines()[-1:]))
                and words in last
            )

        for row in rows[:-1]:
            eventually(lambda row=row: idle(f"since {row['req_id']} waits"))
            marker = shop.root / ".rtmx/claims" / f"{row['req_id']}.json"
            saved = shop.read(CSV).replace("NOT-YET", "", 1)
            start = time.perf_counter()
            shop.write(CSV, saved.encode())
            while not marker.exists():
                time.sleep(0.002)
            latencies.append(time.perf_counter() - start)
        eventually(lambda: idle("since W-9 waits"))
        detail = (
            "median of 6, with trunk's test results cached; a new commit adds one run of the suite"
        )
        yield Figure(
            "daemon: from a save to the claim", statistics.median(latencies[1:]), "s", 0.5, detail
        )

        calls, before = len(shop.calls()), sum(process.cpu_times()[:4])
        time.sleep(65)
        share = 100 * (sum(process.cpu_times()[:4]) - before) / 65
        yield Figure(
            "daemon: idle",
            share,
            "% of a core",
            0.1,
            f"over 65 s, with {len(shop.calls()) - calls} agent calls",
        )

        sizes, text = [], shop.read(CSV)
        for n in range(1100):
            shop.write(CSV, text.replace("NOT-YET", f"NOT-{n}").encode())
            eventually(lambda n=n: idle(f"NOT-{n} "))
            sizes.append(process.memory_info().rss / 2**20)
        detail = f"{sizes[99]:.1f} MB to {sizes[-1]:.1f} MB; each is a save that enters the run and finds nothing ready"
        yield Figure(
            "daemon: memory gained over 1,000 iterations", sizes[-1] - sizes[99], "MB", None, detail
        )
