"""The search for a provider's limit, on a simulated clock."""

import heapq
import math
import random
from collections import deque
from itertools import count

import pytest

from twintrack.generation.limit import Limit

SECONDS, ROUND_TRIP = 120, 0.004


def at_once(most):
    return lambda now, busy: busy < most


def in_any_second(most):
    taken = deque([-1] * most, most)
    return lambda now, busy: taken[0] <= now - 1 and not taken.append(now)


def by_chance(share):
    dice = random.Random(0)
    return lambda now, busy: dice.random() > share


def simulate(takes, seconds_a_reply, retry_after=None, most_at_once=math.inf):
    """The counts of answers and refusals, with requests always waiting."""
    limit, events, order = Limit(most_at_once, math.inf), [], count()
    now = in_flight = busy = answers = refusals = 0
    while now < SECONDS:
        wait = limit.seconds_to_wait(now, in_flight)
        if wait == 0:
            turn, is_taken = limit.take(now, in_flight), takes(now, busy)
            in_flight, busy = in_flight + 1, busy + is_taken
            heapq.heappush(events, (now + (seconds_a_reply if is_taken else ROUND_TRIP), next(order), turn, is_taken))
        elif wait is not None and (not events or now + wait < events[0][0]):
            now += max(wait, 1e-6)
        else:
            now, _, turn, is_taken = heapq.heappop(events)
            limit.accepted(turn, now) if is_taken else limit.refused(turn, now, in_flight, retry_after)
            in_flight, busy = in_flight - 1, busy - is_taken
            answers, refusals = answers + is_taken, refusals + (not is_taken)
    return answers, refusals


@pytest.mark.parametrize("retry_after", [None, 1])
@pytest.mark.parametrize(
    ("kind", "most", "seconds_a_reply", "per_second"),
    [(at_once, 20, 0.2, 100), (at_once, 100, 1, 100), (in_any_second, 60, 0.01, 60), (in_any_second, 60, 0.2, 60)],
)
def test_most_of_a_limit_is_used_with_few_refusals(kind, most, seconds_a_reply, per_second, retry_after):
    answers, refusals = simulate(kind(most), seconds_a_reply, retry_after)
    assert answers > 0.85 * per_second * SECONDS and refusals < 0.03 * answers


def test_refusals_by_chance_do_not_bring_the_work_to_a_halt():
    answers, _ = simulate(by_chance(0.05), 1, most_at_once=50)
    assert answers > 0.2 * 50 * SECONDS
