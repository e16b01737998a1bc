"""How soon the next submission appears, while six markers work through a class's reports.

    python -m benchmarks.marking FOLDER [--students 1000] [--reading 2]

FOLDER is made and graded if it is new. One marker is Chromium, timed from the key to the drawn first page.
Five send the same requests with no browser, since six browsers would take the server's processors.
"""

import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from pathlib import Path
from urllib.parse import urlencode

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.classroom import make_class, ours

NEXT = "/item/report.content/next"
MARKERS, MARKS_EACH = 6, 40
# Timed in the page, so that the browser's remote control does not count.
STOPWATCH = """
window.waited = new Promise((done) => addEventListener("keydown", () => {
  const pressed = performance.now();
  document.addEventListener("screen", async () => {
    await document.querySelector(".focus img, img.page").decode();
    requestAnimationFrame(() => done(performance.now() - pressed));
  }, { once: true });
}, { once: true, capture: true }));
null
"""


class Client:
    def __init__(self, link: str) -> None:
        self.address = link.partition("/enter")[0]
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        self.open(link.removeprefix(self.address))

    def open(self, path: str) -> None:
        with self._opener.open(self.address + path) as response:
            self.path, self.page = response.url.removeprefix(self.address), response.read().decode()
        for source in re.findall(r'<img src="([^"]+)"', self.page)[:2]:
            self._opener.open(self.address + unescape(source)).read()

    def send(self, **fields: str) -> str | None:
        """Return the page to go to."""
        form = urlencode(fields | {"version": self._value('"version" value')}).encode()
        request = urllib.request.Request(self.address + self.path, form, {"X-Form": self._value("data-form")})
        page: str | None = json.load(self._opener.open(request)).get("go")
        return page

    def _value(self, attribute: str) -> str:
        return self.page.partition(f'{attribute}="')[2].partition('"')[0]


def without_a_browser(link: str, reading: float) -> list[float]:
    client, waits = Client(link), []
    client.open(NEXT)
    for _ in range(MARKS_EACH):
        time.sleep(random.uniform(0.5, 1.5) * reading)
        start = time.perf_counter()
        client.open(client.send(criteria="rubric 1") or "")
        waits.append(time.perf_counter() - start)
    return waits


def in_chromium(link: str, reading: float) -> list[float]:
    waits = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(link)
        page.goto(link.partition("/enter")[0] + NEXT)
        for _ in range(MARKS_EACH):
            page.keyboard.press("2")
            time.sleep(random.uniform(0.5, 1.5) * reading)
            page.evaluate(STOPWATCH)
            page.keyboard.press("Enter")
            waits.append(page.evaluate("waited") / 1000)
    return waits


def links_for_markers(instructor: Client) -> list[str]:
    instructor.open("/markers")
    for number in range(MARKERS):
        instructor.send(name=f"Marker {number}")
    instructor.open("/markers")
    return re.findall(r'readonly value="([^"]+)"', instructor.page)


def measure(link: str, reading: float) -> None:
    start = time.perf_counter()
    instructor = Client(link)
    print(f"The instructor's first screen: {time.perf_counter() - start:.2f} s")
    first, *others = links_for_markers(instructor)
    with ThreadPoolExecutor(MARKERS) as pool:
        running = [pool.submit(without_a_browser, link, reading) for link in others]
        waits = {"Chromium": in_chromium(first, reading)}
        waits["no browser"] = [wait for marker in running for wait in marker.result()]
    for name, seconds in waits.items():
        median, high = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
        print(f"{name}: median {median * 1000:.0f} ms, 95th percentile {high * 1000:.0f} ms")
    for path in "/", "/class", "/groups", "/markers", "/similar":
        start = time.perf_counter()
        instructor.open(path)
        print(f"{path}: {time.perf_counter() - start:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--students", type=int, default=1000)
    parser.add_argument("--reading", type=float, default=2, help="mean seconds spent on a report")
    options = parser.parse_args()
    if options.students < MARKERS * (MARKS_EACH + 1):
        parser.error(f"The markers need at least {MARKERS * (MARKS_EACH + 1)} reports.")
    out = options.folder.resolve() / "out"
    if not out.exists():
        ours(make_class(out.parent / "download", options.students, realistic=True), out)
    # A copy, so that every run starts with nothing marked or drawn.
    out = shutil.copytree(out, Path(tempfile.mkdtemp(dir=out.parent)), dirs_exist_ok=True)
    command = [sys.executable, "-m", "grader", "mark", str(out), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(line.split()[1] for line in server.stdout or () if "/enter/" in line)
            measure(link, options.reading)
            print(f"The server's memory: {psutil.Process(server.pid).memory_info().rss >> 20} MB")
        finally:
            server.terminate()
    shutil.rmtree(out)


if __name__ == "__main__":
    main()
