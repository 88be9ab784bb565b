"""Waits politely between pages, and spends little on parsing them."""
import json
import time


def fetch(number):
    time.sleep(0.06)  # CAUSE
    return json.dumps({"links": list(range(number, number + 200))})


def parse(page):
    return len(json.loads(page)["links"])


print(sum(parse(fetch(number)) for number in range(10)))
