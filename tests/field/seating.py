# Improves a dinner's seating plan; slow because the whole plan is deep-copied for each trial swap.
import copy
import random

Plan = list[list[int]]
GROUPS = 16
SEATS = 8


def make_liking(rng: random.Random) -> list[list[int]]:
    guests = GROUPS * SEATS
    return [[rng.randint(-5, 9) for _ in range(guests)] for _ in range(guests)]


def mood(group: list[int], liking: list[list[int]]) -> int:
    return sum(liking[a][b] for a in group for b in group if a != b)


def swapped(plan: Plan, first: int, second: int, seat: int) -> Plan:
    trial = copy.deepcopy(plan)  # CAUSE
    trial[first][seat], trial[second][seat] = trial[second][seat], trial[first][seat]
    return trial


def improve(plan: Plan, liking: list[list[int]], rng: random.Random) -> int:
    moods = [mood(group, liking) for group in plan]
    for _ in range(9000):
        first, second = rng.sample(range(GROUPS), 2)
        trial = swapped(plan, first, second, rng.randrange(SEATS))
        one, other = mood(trial[first], liking), mood(trial[second], liking)
        if one + other > moods[first] + moods[second]:
            plan, moods[first], moods[second] = trial, one, other
    return sum(moods)


def main() -> None:
    rng = random.Random(8)
    plan = [list(range(g * SEATS, (g + 1) * SEATS)) for g in range(GROUPS)]
    print("total mood", improve(plan, make_liking(rng), rng))


if __name__ == "__main__":
    main()
