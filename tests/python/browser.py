"""Drives headless Chromium, over the few WebDriver calls that tests need."""

import json
import shutil
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from servers import Server, free_port, wait_until

_ARGUMENTS = ["--headless=new", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-proxy-server"]

open_url = build_opener(ProxyHandler({})).open


class Browser(Server):
    def __init__(self, width=1360, height=900):
        port = free_port()
        super().__init__(["chromedriver", f"--port={port}"], port)
        self._base = f"http://127.0.0.1:{port}/session"
        self._arguments = [*_ARGUMENTS, f"--window-size={width},{height}"]

    def start(self):
        super().start()
        options = {"binary": shutil.which("chromium"), "args": self._arguments}
        wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "WARNING"}}
        self._base += "/" + self.call("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def stop(self):
        open_url(Request(self._base, method="DELETE")).close()
        super().stop()

    def call(self, path, **body):
        try:
            with open_url(self._base + path, json.dumps(body).encode()) as response:
                return json.load(response)["value"]
        except HTTPError as refusal:
            with refusal:
                raise AssertionError(json.load(refusal)["value"]["message"]) from None

    def open(self, url):
        self.call("/url", url=url)

    def evaluate(self, expression, *arguments):
        return self.call("/execute/sync", script=f"return {expression}", args=arguments)

    def texts(self, selector):
        return self.evaluate("[...document.querySelectorAll(arguments[0])].map(each => each.textContent)", selector)

    def await_texts(self, selector):
        return wait_until(lambda: self.texts(selector), selector)

    def click(self, selector):
        (element,) = self.call("/element", using="css selector", value=selector).values()
        self.call(f"/element/{element}/click")

    def complaints(self):
        """What the console has had since the last call: exceptions, failed requests and breaches of policy."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")]
