"""The heap and the plan, with no device."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import deltaview as dv
from deltaview.core.update.heap import Heap
from deltaview.core.update.options import Options
from deltaview.core.update.scene_sync import SceneSync
from deltaview.core.update.tables import Table


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 50)), max_size=80))
def test_the_heap_never_overlaps_and_merges_all_that_is_freed(steps):
    heap, held = Heap(), []
    for frees, size in steps:
        if frees and held:
            heap.free(*held.pop(size % len(held)))
            heap.reclaim(heap.take_freed())
        else:
            held.append((heap.allocate(size), size))
        words = [word for start, size in held for word in range(start, start + size)]
        assert len(set(words)) == len(words) == heap.live
        assert all(0 < word < heap.top for word in words)
    heap.reclaim(held)
    heap.merge()
    assert heap.top == Heap().top


def test_freed_memory_is_not_reused_before_its_fence():
    heap = Heap()
    first = heap.allocate(8)
    heap.free(first, 8)
    assert heap.allocate(8) != first
    heap.reclaim(heap.take_freed())
    assert heap.allocate(8) == first


def test_no_dispatch_reads_what_its_own_level_or_a_later_one_writes():
    """The validation layer cannot see through device addresses, so the hazards are checked here."""
    scene, bumpy = dv.Scene(), dv.shaders.PBR(bump_map=np.zeros((2, 2)))
    for geometry in (dv.geometry.nurbs_torus(), dv.geometry.box(), dv.Subdivision(dv.geometry.box())):
        scene.add(geometry, bumpy, dv.shaders.ControlPoints()).geometry.edit([0], position=(1, 1, 1))
    sync = SceneSync(scene, Options())
    plan = sync.update(sync.resolve())
    uploaded = {word for start, words, _ in plan.writes for word in range(start, start + words)}
    jobs = [(each.node, [job[2], *job[3::2]]) for each in plan.dispatches for job in each.jobs.tolist()]
    levels = {words[0]: node.level for node, words in jobs}
    assert len(levels) == len(jobs) and uploaded.isdisjoint(levels)
    assert [each.node.level for each in plan.dispatches] == sorted(
        each.node.level for each in plan.dispatches
    )
    assert max(levels.values()) >= 3
    for node, (_, *needs) in jobs:
        assert all(word in uploaded or levels[word] < node.level for word in needs if word)
    sync.close()


def test_a_row_finds_its_last_user_after_the_sum_of_its_users_overflowed():
    table, users = Table(), np.arange(100_000, dtype=np.int32)
    rows = table.take(1).repeat(len(users))
    table.add_users(rows[1:], users[1:])
    table.add_users(rows[:1], users[:1])
    table.remove_users(rows[:1], users[-1:])
    table.remove_users(rows[2:], users[:-2])
    assert table.only_user(rows[0]) == 99_998
