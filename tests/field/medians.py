"""Sorts all the readings again for each running median."""


def readings(count):
    return [i * 7919 % 10007 for i in range(count)]


def median(seen):  # CAUSE, as far as an interpreter without symbols tells
    return sorted(seen)[len(seen) // 2]  # CAUSE


def main():
    seen, total = [], 0
    for value in readings(3000):
        seen.append(value)
        total += median(seen)
    print(total)


main()
