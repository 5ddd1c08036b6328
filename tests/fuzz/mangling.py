"""Small random damage to a text."""

ODD = [
    *"0123456789.,-+/:;'\"()%€$ eE\t\n|#",
    "\u2212",
    "\u00a0",
    "٣",
    "²",
    "\uff11",
    "\ufeff",
    "e999",
    "9" * 30,
    "NA",
    "inf",
]


def mangled(rng, text, chance=0.3):
    while rng.random() < chance:
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(["", *ODD]) + text[at + rng.choice([0, 1, 1, 3]) :]
    return text
