"""Scheduling arithmetic, with no device."""

import itertools

import pytest

from deltaview.core.graph.schedule import Schedule, Scheduler
from deltaview.errors import Error


def iterate(scheduler, *arguments):
    progress = scheduler.plan(*arguments)
    scheduler.commit()
    return progress


def test_previews_follow_a_running_threshold():
    for target, step, interval in itertools.product((1, 7, 24), (1, 3, 8), (1, 4, 5)):
        scheduler, schedule = Scheduler(), Schedule("offline", target, step, interval)
        threshold = interval
        for samples in range(step, target + step, step):
            progress = iterate(scheduler, schedule, "scene")
            assert (progress.samples, progress.needs_more_work) == (samples, samples < target)
            assert progress.published == (samples == step or samples >= min(target, threshold))
            while threshold <= samples:
                threshold += interval


@pytest.mark.parametrize(
    ("mode", "endless", "starts_again"),
    [
        ("realtime", False, False),
        ("on_demand", False, True),
        ("progressive", True, False),
        ("offline", False, True),
    ],
)
def test_modes(mode, endless, starts_again):
    scheduler, schedule = Scheduler(), Schedule(mode)
    first = iterate(scheduler, schedule, "scene", 1)
    assert (first.reset, first.resets, first.needs_more_work) == (True, 1, endless)
    assert iterate(scheduler, schedule, "scene", 2).reset == starts_again
    assert iterate(scheduler, schedule, "moved", 2).resets == 2 + starts_again
    assert iterate(scheduler, Schedule(mode, 5), "moved", 2).reset
    scheduler.reset()
    assert iterate(scheduler, Schedule(mode, 5), "moved", 2).reset


def test_an_iteration_that_is_not_committed_does_not_count():
    scheduler, schedule = Scheduler(), Schedule("progressive")
    iterate(scheduler, schedule, "scene")
    assert scheduler.plan(schedule, "broken").reset
    progress = iterate(scheduler, schedule, "scene")
    assert (progress.iteration, progress.resets) == (2, 1)


def test_a_reset_while_an_iteration_is_in_flight_is_not_lost():
    scheduler = Scheduler()
    scheduler.plan(Schedule(), "scene")
    scheduler.reset()
    scheduler.commit()
    assert scheduler.plan(Schedule(), "scene").reset


@pytest.mark.parametrize(
    "bad", [{"mode": "ofline"}, {"target_samples": -1}, {"preview_every": 0}, {"target_samples": 1.5}]
)
def test_bad_settings_are_named(bad):
    with pytest.raises(Error, match=next(iter(bad))):
        Schedule(**bad)
