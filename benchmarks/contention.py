"""64 processes make 10,000 claims on 100 rows, through the functions that the verbs call."""

import multiprocessing
import time
from collections import Counter

from benchmarks.rig import CSV, Figure, table, task, workshop
from looptk.commands import claims
from looptk.commands.opening import open_project

PROCESSES = 64
CLAIMS = 10_000


def claimant(root, spare, number):
    """Claim and release in turn. A folder for each claim shows whether another holds it too."""
    project = open_project(root, print)
    owner = f"owner-{number}"
    faults = Counter()
    for _ in range(number, CLAIMS, PROCESSES):
        name = claims.claim(project, None, owner, worktree=False)["id"]
        try:
            (spare / name).mkdir()
        except FileExistsError:
            faults["doubled"] += 1
        else:
            if f"by {owner} at" not in (root / CSV).read_text():
                faults["lost"] += 1
            (spare / name).rmdir()
        claims.release(project, name, owner)
    return faults


def measure():
    with workshop() as shop:
        before = table([task(n) for n in range(100)]).encode()
        shop.write(CSV, before)
        shop.commit()
        jobs = [(shop.root, shop.spare, number) for number in range(PROCESSES)]
        start = time.perf_counter()
        with multiprocessing.Pool(PROCESSES) as pool:
            faults = sum(pool.starmap(claimant, jobs, chunksize=1), Counter())
        rate = f"{CLAIMS / (time.perf_counter() - start):.0f} claims and releases a second"
        if (shop.root / CSV).read_bytes() != before:
            faults["lost"] += 1
        yield Figure("64 processes, 10,000 claims: doubled", faults["doubled"], "", 0, rate)
        detail = "the file ends byte for byte as it began"
        yield Figure("64 processes, 10,000 claims: lost writes", faults["lost"], "", 0, detail)
