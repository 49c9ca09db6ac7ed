"""64 processes make 10,000 claims on 100 rows, through the functions that the verbs call."""

import multiprocessing
import os
import time

from benchmarks.rig import CSV, Figure, table, task, workshop
from looptk.commands import claims as answers
from looptk.commands.opening import open_project

PROCESSES, CLAIMS = 64, 10_000


def claimant(root, spare, number):
    project, owner, doubles, lost = open_project(root, print), f"owner-{number}", 0, 0
    for _ in range(number, CLAIMS, PROCESSES):
        name = answers.claim(project, None, owner, worktree=False)["id"]
        try:
            os.mkdir(spare / name)
        except FileExistsError:
            doubles += 1
        else:
            lost += f"by {owner} at" not in (root / CSV).read_text()
            os.rmdir(spare / name)
        answers.release(project, name, owner)
    return doubles, lost


def measure():
    with workshop() as shop:
        shop.write(CSV, before := table([task(n) for n in range(100)]).encode())
        shop.commit()
        start = time.perf_counter()
        with multiprocessing.Pool(PROCESSES) as pool:
            results = pool.starmap(
                claimant, [(shop.root, shop.spare, n) for n in range(PROCESSES)], chunksize=1
            )
        detail = f"{CLAIMS / (time.perf_counter() - start):.0f} claims and releases a second"
        doubles, lost = map(sum, zip(*results, strict=True))
        yield Figure("64 processes, 10,000 claims: doubled", doubles, "", 0, detail)
        lost += (shop.root / CSV).read_bytes() != before
        yield Figure(
            "64 processes, 10,000 claims: lost writes",
            lost,
            "",
            0,
            "the file ends byte for byte as it began",
        )
