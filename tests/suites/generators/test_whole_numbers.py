"""Arithmetic, scheduling and paths, against solvers that see only the prompt and work by other methods."""

import functools
import itertools
import math
import re
from collections import Counter
from fractions import Fraction

import pytest

from suites.generators.arithmetic import Arithmetic
from suites.generators.base import LEVELS
from suites.generators.paths import Paths
from suites.generators.scheduling import Scheduling

PARTS = {"Half": 2, "A third": 3, "A quarter": 4, "A fifth": 5}


def numbers(text):
    return [int(each) for each in re.findall(r"\d+", text)]


def number(pattern, text, default=None):
    found = re.search(pattern, text)
    return int(found[1]) if found else default


def bullets(text):
    return re.findall(r"^- (.*)", text, re.MULTILINE)


def times(text):
    return [60 * int(hours) + int(minutes) for hours, minutes in re.findall(r"(\d\d):(\d\d)", text)]


def root(function, value):
    """The only x at which a linear function has the value."""
    slope = function(Fraction(1)) - function(Fraction(0))
    assert slope
    return (value - function(Fraction(0))) / slope


def stock(text):
    def after(count):
        for line in bullets(text):
            if " of the " in line:
                count -= count / PARTS[line.split(" of the ")[0]]
            elif "A delivery" in line:
                count *= 2 if "doubles" in line else 3
            else:
                count += math.prod(numbers(line)) * (-1 if re.search(" buys? |thrown", line) else 1)
        return count

    start = number(r"stock of (\d+)", text)
    return after(Fraction(start)) if start else root(after, number(r"After that, (\d+)", text))


def bill(text):
    total = 0
    for line in bullets(text):
        if "packs" in line:
            size, needed, price = numbers(line)
            total += price * len(range(0, needed, size))
            continue
        count, price, *offer = numbers(line)
        for item in range(1, count + 1):
            if "free" in line:
                total += price if item % offer[0] else 0
            else:
                total += offer[1] if offer and item > offer[0] else price
    total = math.floor(total * (1 - Fraction(number(r"(\d+)%", text, 0), 100)))
    purse = number(r"came with (\d+)", text)
    return purse - total if purse else total


def amounts(text):
    facts = dict(re.findall(r"(\w+) has ([^.]*)\.", text))

    def held(person, unknown):
        if person not in facts:
            return unknown
        fact = facts[person].replace("twice", "2 times")
        others = sum(held(other, unknown) for other in re.findall(r"[A-Z]\w+", fact))
        if "together" in fact:
            return others
        (amount,) = numbers(fact)
        return others * amount if " times " in fact else others - amount if "fewer" in fact else others + amount

    if "in all" in text:
        return sum(held(person, None) for person in facts)
    assert len(set(re.findall(r"[A-Z]\w+", " ".join(facts.values()))) - facts.keys()) == 1
    first, second, total = re.search(r"Together, (\w+) and (\w+) have (\d+)", text).groups()
    unknown = root(lambda x: held(first, x) + held(second, x), int(total))
    return held(re.search(r"does (\w+) have", text)[1], unknown)


def machines(text):
    finished = Counter()
    for line in re.findall(r"Machine .*", text):
        late, period, batch = [0, *numbers(line)][-3:]
        finished.update(dict.fromkeys(range(late + period, 9100, period), batch))
    made = list(itertools.accumulate(finished.get(minute, 0) for minute in range(9100)))
    if order := number(r"order needs (\d+)", text):
        return next(minute for minute, count in enumerate(made) if count >= order)
    return made[number(r"are finished (\d+)", text)]


def project(text):
    tasks = {line.split()[0].lower(): line for line in bullets(text)}

    @functools.cache
    def end(task):
        needs = [word for word in re.findall(r"\w+", tasks[task])[1:] if word in tasks]
        return sum(numbers(tasks[task])) + max(map(end, needs), default=0)

    return max(map(end, tasks))


def queue(text):
    staff = number(r"has (\d) ", text, 1)
    waiting = sorted((times(line)[0], numbers(line)[-1], line.split()[0]) for line in bullets(text))
    assert len({arrival for arrival, _, _ in waiting}) == len(waiting)
    ends, waits = [], {}
    for minute in range(24 * 60):
        while waiting and waiting[0][0] <= minute and sum(end > minute for end in ends) < staff:
            arrival, length, person = waiting.pop(0)
            ends.append(minute + length)
            waits[person] = minute - arrival
    asked = re.search(r"does (\w+) wait", text)
    return waits[asked[1]] if asked else sum(waits.values())


def bookings(text):
    gap = number(r"At least (\d+)", text, 0)
    requests = [(*times(line), numbers(line)[0]) for line in bullets(text)]

    @functools.cache
    def earned(free_from):
        return max((offer + earned(end + gap) for start, end, offer in requests if start >= free_from), default=0)

    return earned(0)


def free_time(text):
    free = set(range(24 * 60))
    for line in bullets(text):
        clock = times(line)
        offset = clock.pop(0) * (-1 if "UTC-" in line else 1) if "UTC" in line else 0
        assert max(clock) < 24 * 60
        work, *busy = (set(range(a - offset, b - offset)) for a, b in zip(clock[::2], clock[1::2], strict=True))
        free &= work.difference(*busy)
    if "in total" in text:
        return len(free)
    return max(next(n for n in itertools.count() if start + n not in free) for start in free if start - 1 not in free)


def cheapest(links, start, goal):
    costs, changed = {start: 0}, True
    while changed:
        changed = False
        for near, far, cost in links:
            if near in costs and costs[near] + cost < costs.get(far, math.inf):
                costs[far], changed = costs[near] + cost, True
    return costs.get(goal)


def two_way(text):
    for line in bullets(text):
        near, far = re.findall(r" ([A-Z]\w+)", line)
        yield near, far, numbers(line)[0]
        if "one-way" not in line:
            yield far, near, numbers(line)[0]


def ends_of(text):
    return re.search(r"from (\w+) to (\w+)(?: and pass through \w+)?\?", text).groups()


def network(text):
    start, goal = ends_of(text)
    stops = [start, *re.findall(r"call at (\w+)", text), goal]
    return sum(cheapest(list(two_way(text)), *leg) for leg in itertools.pairwise(stops))


def terrain(text):
    rows = text.split("\n\n")[1].split("\n")
    cells = {complex(x, y): cell for y, row in enumerate(rows) for x, cell in enumerate(row.split()) if cell != "#"}
    steps = [(at, at + step) for at in cells for step in (1, -1, 1j, -1j) if at + step in cells]
    places = {cell: at for at, cell in cells.items()}
    return cheapest([(at, to, sum(numbers(cells[to]))) for at, to in steps], places["S"], places["G"])


def route_count(text):
    onward = {line.split()[0]: re.findall(r" ([A-Z]\w+)", line) for line in bullets(text)}

    @functools.cache
    def routes(start, goal):
        return 1 if start == goal else sum(routes(following, goal) for following in onward.get(start, ()))

    start, goal = ends_of(text)
    stops = [start, *re.findall(r"pass through (\w+)", text), goal]
    return math.prod(routes(*leg) for leg in itertools.pairwise(stops))


def trips(text):
    links = list(two_way(text))
    for load in sorted({limit for _, _, limit in links}, reverse=True):
        if cheapest([link for link in links if link[2] >= load], *ends_of(text)):
            return len(range(0, number(r"moves (\d+)", text), load))
    return None


SOLVERS = {
    Arithmetic: {"a stock of": stock, "at a market": bill, r"^\w+ has |^Together": amounts, "^Machine": machines},
    Scheduling: {"a project": project, "one queue": queue, "is let to": bookings, "diaries": free_time},
    Paths: {"some towns": network, "this grid": terrain, "different routes": route_count, "islands": trips},
}
every_level = pytest.mark.parametrize(("generator", "level"), list(itertools.product(SOLVERS, LEVELS)))


@functools.cache
def drawn(generator, level):
    return [generator(seed=seed).case(LEVELS.index(level) + 1) for seed in range(200)]


@every_level
def test_an_independent_solver_agrees(generator, level):
    used = set()
    for case in drawn(generator, level):
        (solver,) = (solver for mark, solver in SOLVERS[generator].items() if re.search(mark, case.prompt))
        assert solver(case.prompt) == case.expected, case.prompt
        used.add(solver)
    assert len(used) == (2 if (generator, level) == (Paths, "easy") else 4)


@every_level
def test_no_constant_or_copied_number_does_well(generator, level):
    cases, right = drawn(generator, level), Counter()
    for case in cases:
        seen = numbers(case.prompt) or [0]
        guesses = {
            "first": seen[0],
            "last": seen[-1],
            "least": min(seen),
            "largest": max(seen),
            "commonest": Counter(seen).most_common(1)[0][0],
            case.expected: case.expected,
        }
        right.update(way for way, guess in guesses.items() if guess == case.expected)
    # The smallest questions have some twenty likely answers.
    assert max(right.values()) <= len(cases) * 0.08, right.most_common(3)
