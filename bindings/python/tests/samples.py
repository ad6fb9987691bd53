"""Seeded inputs, and options under which even an unoptimised build codes them quickly."""

import random

QUICK = {"level": 1, "prior": "none"}
QUICK_FLAGS = ("-1", "--prior", "none")


def lines(size, seed=0):
    chance = random.Random(seed)
    words = ["the", "a", "of", "lane", "wave", "block", "table", "learns", "codes", "naïve", "索引"]
    text = bytearray()
    while len(text) < size:
        line = " ".join(chance.choices(words, k=chance.randrange(12)))
        text += f"{line} {chance.randrange(1000)}\n".encode()
    return bytes(text)
