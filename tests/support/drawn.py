"""Our dashboards in Chromium, drawn by tests/dashboards/page/ from a Prometheus's answers."""
import contextlib
import dataclasses
import http.server
import json
import threading
from urllib.parse import urlencode, urlsplit

from support import browser, grafana, paths, process

WIDTH = 1600
PAGE = """<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
<link rel="stylesheet" href="/page.css">
<body data-scrape-seconds="{seconds}"><main></main>
<script>grafanaBootData = {{settings: {{}}, user: {{}}, navTree: []}}</script>
<script src="/page.js"></script>"""

READ_PANELS = """[...document.querySelectorAll('.panel')].map((panel) => {
  const all = (selector, root = panel) => [...root.querySelectorAll(selector)];
  const overflows = (cell) => [cell, ...all('*', cell)].some((part) => part.clientWidth > 0
    && part.scrollWidth > part.clientWidth + 1);
  const content = panel.querySelector('[data-testid$="panel content"]');
  const grid = panel.querySelector('[role=grid]');
  return {
    title: panel.dataset.title, type: panel.dataset.type, text: content.textContent,
    sentence: all('.sentence').map((one) => one.innerText).join(),
    rows: all('[role=row]').map((row) => [...row.children].map((cell) => cell.textContent)),
    legend: all('[data-testid*="VizLegend series"]').map((item) => item.innerText.trim()),
    clipped: [...all('[role=gridcell], [role=columnheader], h2').filter(overflows)
      .map((cell) => cell.textContent),
              ...(grid && grid.scrollWidth > grid.clientWidth + 1 ? ['the last columns'] : [])],
  };
})"""


@dataclasses.dataclass
class Panel:
    title: str
    type: str
    text: str
    sentence: str
    rows: list
    legend: list
    clipped: list

    def records(self):
        """A table's rows, each a dict by heading."""
        return [dict(zip(self.rows[0], row)) for row in self.rows[1:]]


def make_handler(prometheus, scrape_seconds):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path, status = urlsplit(self.path).path, 200
            if path.startswith("/api/"):
                reply = process.fetch(prometheus.port, self.path)
                status, body = reply.status, reply.text
            elif path.endswith(".json"):
                body = json.dumps(grafana.DASHBOARDS[path.removeprefix("/d/").removesuffix(".json")])
            elif path in ("/page.js", "/page.css"):
                body = (paths.built("grafana/page.js").parent / path[1:]).read_text()
            else:
                body = PAGE.format(seconds=scrape_seconds) if path.startswith("/d/") else ""
            self.send_response(status)
            self.send_header("Cache-Control", "max-age=600")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    return Handler


class Viewer:
    def __init__(self, page, port, start, end):
        self.page, self.port = page, port
        page.driver.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
        self.range = {"from": round(1000 * start), "to": round(1000 * end)}

    def open(self, name, **variables):
        """Returns the dashboard's panels."""
        chosen = {f"var-{variable}": value for variable, value in variables.items()}
        self.page.resize(WIDTH, 900)
        self.page.open(f"http://127.0.0.1:{self.port}/d/pmu-{name}?{urlencode(self.range | chosen)}")
        return self.read()

    def click(self, link):
        """Follows a link to another dashboard, and returns its panels."""
        before = self.page.driver.current_url
        link.click()
        process.wait_until(lambda: self.page.driver.current_url != before, "another dashboard")
        return self.read()

    def read(self):
        self.page.evaluate("window.drawn")
        process.wait_until(lambda: self.page.find_all("#grid"), lambda: f"the panels: {self.page.errors()}")
        self.page.resize(WIDTH, self.page.evaluate("document.getElementById('grid').offsetHeight"))
        process.wait_until(lambda: self.page.evaluate(
            "[...document.querySelectorAll('[data-type=timeseries], [data-type=table]')]"
            ".every((panel) => panel.querySelector('canvas, [role=gridcell], .sentence'))"),
                           "every panel's body")
        assert self.page.errors() == []
        return [Panel(**panel) for panel in self.page.evaluate(READ_PANELS)]

    def marks(self):
        """The kinds of annotation that have something to mark."""
        return set(self.page.find("#grid").get_attribute("data-marks").split(",")) - {""}


@contextlib.contextmanager
def viewer(prometheus, scrape_seconds, start, end):
    paths.built("grafana/page.js")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0),
                                         make_handler(prometheus, scrape_seconds)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with browser.Browser() as page:
                yield Viewer(page, server.server_port, start, end)
        finally:
            server.shutdown()
