import os
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.register_assert_rewrite("support")

from guest import Guest  # noqa: E402


@pytest.fixture(scope="session")
def bookings(request, build):
    """Boots the guests that the selected tests need, a few at a time."""
    guests, names = {}, {}
    for item in request.session.items:
        if "bookings" not in item.fixturenames:
            continue
        parameters = dict(item.callspec.params)
        kernel, script = parameters.pop("run")
        variables = [f"{key}={shlex.quote(str(value))}\n" for key, value in parameters.items()]
        guest = guests.setdefault(kernel, Guest(kernel, build))
        names[item] = guest, guest.add(item.originalname, "".join(variables) + script)

    # A guest sleeps through much of each scenario.
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1)
    boots = {guest: pool.submit(guest.boot) for guest in guests.values()}
    yield {item: (guest, name, boots[guest]) for item, (guest, name) in names.items()}
    pool.shutdown(wait=False, cancel_futures=True)
    for guest in guests.values():
        guest.halt()


@pytest.fixture
def run(request, bookings):
    guest, name, boot = bookings[request.node]
    boot.result()
    # A fault can show long after its cause, so it fails every test of that guest.
    if fault := guest.find_fault():
        pytest.fail(f"{fault}\nSee {guest.folder}", pytrace=False)
    run = guest.outcome(name)
    # pytest shows this when the test fails.
    print(run.folder, *map(run.text, ("script.log", "offcpu.log")), sep="\n")
    assert run.text("status") == "0\n", "the scenario's script failed"
    return run
