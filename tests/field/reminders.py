# Sends library reminders through a pool; slow because it waits for each result right after submit.
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

RELAY_DELAY = 0.010


def overdue_loans(member: int) -> list[tuple[str, int]]:
    return [(f"Volume {(member * 131 + n * 17) % 9000}", 1 + (member + n) % 40) for n in range(120)]


def compose(member: int) -> str:
    lines = [f"Dear branch {member},"]
    for title, days in overdue_loans(member):
        sentence = f"{title} is {days} days overdue, and the fine is now {days * 0.15:.2f}."
        lines.extend(textwrap.wrap(sentence, 40))
    return "\n".join(lines)


def deliver(letter: str) -> int:
    time.sleep(RELAY_DELAY)  # CAUSE
    return len(letter.encode())


def send_all(members: range) -> list[int]:
    sizes: list[int] = []
    with ThreadPoolExecutor(max_workers=3) as pool:
        for member in members:
            receipt = pool.submit(deliver, compose(member))
            sizes.append(receipt.result())  # CAUSE
    return sizes


def main() -> None:
    sizes = send_all(range(45))
    print(len(sizes), "reminders,", sum(sizes), "bytes")


if __name__ == "__main__":
    main()
