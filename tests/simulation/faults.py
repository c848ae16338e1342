"""What can go wrong. Each fault is a function that lasts as long as the fault does."""

# Around the limits of the product's rules, and well past them.
_SECONDS = (1, 2, 4, 15, 40, 100, 140, 290, 330, 700)
_STEPS = (-3600, -60, -5, 5, 60, 3600)


def _a_while(sim, random, longest=_SECONDS[-1]):
    sim.loop.sleep(random.choice([each for each in _SECONDS if each <= longest]) * random.uniform(0.8, 1.2))


def kill_a_worker(sim, random):
    if sim.app.workers:
        random.choice(sim.app.workers).kill()


def kill_all_workers(sim, random):
    sim.supervisor.kill()
    sim.loop.sleep(random.choice((30, 280, 310, 400, 1000, 4000)) * random.uniform(0.9, 1.1))
    sim.supervisor.start()


def stop_all_workers(sim, random):
    sim.supervisor.stop()
    _a_while(sim, random)
    sim.supervisor.start()


def pause_a_queue(sim, random):
    sim.store.set_paused("default", paused=True)
    _a_while(sim, random)
    sim.store.set_paused("default", paused=False)


def restart_the_store(sim, random):
    sim.server.stop()
    _a_while(sim, random)
    sim.app.start_store()


def freeze_the_store(sim, random):
    sim.server.frozen_until = sim.loop.now + random.choice((0.5, 1, 2, 4, 15, 150)) * random.uniform(0.8, 1.2)
    sim.loop.sleep(sim.server.frozen_until - sim.loop.now)


def flush_the_store(sim, _random):
    if sim.server.available:
        sim.app.flush()


def cut_the_link(sim, random):
    sim.server.link = random.choice(("refused", "silent"))
    _a_while(sim, random)
    sim.server.link = "up"


def stop_the_exporter(sim, random):
    sim.exporter.stop()
    _a_while(sim, random)
    sim.exporter.start()


def kill_the_exporter(sim, random):
    sim.exporter.kill()
    _a_while(sim, random)
    sim.exporter.start()


def kill_the_exporter_at_a_breach(sim, random):
    sim.exporter.dies_at_line = "Lease breached"
    give_up_at = sim.loop.now + 300
    while sim.exporter.process.alive and sim.loop.now < give_up_at:
        sim.loop.sleep(1)
    sim.exporter.dies_at_line = None
    if not sim.exporter.process.alive:
        _a_while(sim, random, 40)
        sim.exporter.start()


def suspend_the_exporter(sim, random):
    seconds = random.choice(_SECONDS) * random.uniform(0.8, 1.2)
    sim.exporter.suspend(seconds)
    sim.loop.sleep(seconds)


def reload_the_exporter(sim, random):
    sim.exporter.reload(interval=random.choice((4, 5)))


def fail_the_receiver(sim, random):
    sim.exporter.receiver_error = "HTTP 503"
    _a_while(sim, random)
    sim.exporter.receiver_error = None


def step_a_clock(sim, random):
    """NTP puts it right again later."""
    name, machines = random.choice(
        (
            ("the store's", [sim.server]),
            ("the exporter's", [sim.exporter]),
            ("every", [sim.server, sim.exporter, sim.app]),
        )
    )
    seconds = random.choice(_STEPS)
    for step in (seconds, -seconds):
        # If every clock steps while the exporter is stopped, nothing is left that could show it.
        while len(machines) > 1 and not sim.exporter.process.alive:
            sim.loop.sleep(30)
        sim.loop.note(f"{name} clock steps by {step}s")
        sim.checks.timers_changed_at = sim.loop.now
        for machine in machines:
            machine.clock_offset += step
        sim.loop.sleep(random.uniform(60, 600))


# Faults of one part wait for each other. Those of different parts overlap.
FAULTS = {
    "one worker": (kill_a_worker,),
    "workers": (kill_all_workers, kill_all_workers, stop_all_workers, pause_a_queue),
    "store": (restart_the_store, restart_the_store, freeze_the_store, flush_the_store),
    "link": (cut_the_link,),
    "exporter": (
        stop_the_exporter,
        kill_the_exporter,
        kill_the_exporter_at_a_breach,
        suspend_the_exporter,
        reload_the_exporter,
    ),
    "receiver": (fail_the_receiver,),
    "clock": (step_a_clock,),
}
