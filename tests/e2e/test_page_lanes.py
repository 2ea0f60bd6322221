"""The lanes that the page embeds, for a real recording."""

import json
import re

FULL = 31
BUSY = "./aside 0.05 & md5sum zeros; wait"


def embedded(page, name):
    return re.search(rf'<script id="{name}"[^>]*>(.*?)</script>', page, re.DOTALL)[1]


def heights(page, about):
    """For each layer and lane by name, how much of each bucket is drawn."""
    digits = (ord(character) - ord("?") for character in embedded(page, "lanes"))

    def number():
        digit = next(digits)
        return digit % 32 + (32 * number() if digit >= 32 else 0)

    def bucket():
        return sum(number() for _ in range(number().bit_count()))

    return {
        layer["name"]: {
            lane["name"]: [bucket() for _ in range(about["buckets"])] for lane in layer["lanes"]
        }
        for layer in about["layers"]
    }


def test_a_busy_lane_has_no_gaps_and_the_path_has_its_own_lanes(lab):
    (lab.folder / "aside").symlink_to("/bin/sleep")
    with (lab.folder / "zeros").open("wb") as zeros:
        zeros.truncate(200 << 20)
    lab.record("-o", "out.html", "--", "sh", "-c", BUSY).wait()
    page = (lab.folder / "out.html").read_text()
    layers = heights(page, json.loads(embedded(page, "about")))
    drawn = [at for at, height in enumerate(layers["threads"]["md5sum"]) if height]
    assert set(layers["threads"]["md5sum"][drawn[0] + 1 : drawn[-1]]) == {FULL}
    assert min(layers["threads"]["aside"]) == 0
    assert "md5sum" in layers["path"]
    assert sum(layers["path"].get("aside", [])) < sum(layers["threads"]["aside"])
