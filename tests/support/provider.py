"""An OpenAI-compatible server on loopback that plays back a script."""

import json
import select
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    """A streamed completion."""

    text: str = ""
    reasoning: str = ""
    finish: str | None = "stop"
    pause: float = 0  # Seconds before each chunk.
    size: int = 5  # Characters a chunk.
    forever: str = ""  # Sent again and again after the text, until the client hangs up.
    hold: threading.Event | None = None  # After the text, the stream waits for this.
    torn: bool = False  # The connection drops before the stream's end.


@dataclass
class Fail:
    status: int
    message: str = "It failed."
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """Any body at all."""

    body: object
    status: int = 200
    kind: str = "application/json"
    headers: dict = field(default_factory=dict)


def sse(*payloads):
    """A stream of these objects. Anthropic's SDK needs each one's type as the event's name."""
    lines = (f"event: {each.get('type', 'message')}\ndata: {json.dumps(each)}\n\n" for each in payloads)
    return Raw("".join(lines), kind="text/event-stream")


def chunk(delta=None, finish=None, **more):
    return {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "m"} | {
        "choices": [{"index": 0, "delta": delta or {}, "finish_reason": finish}],
        **more,
    }


def tool_call(name, arguments):
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": arguments}}
    choice = {"index": 0, "message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
    return Raw(chunk(choices=[choice], object="chat.completion"))


def events(say):
    """The `data:` payloads of a completion's text."""
    for key, text in (("reasoning_content", say.reasoning), ("content", say.text)):
        for start in range(0, len(text), say.size):
            yield json.dumps(chunk({key: text[start : start + say.size]}))


def ending(say):
    yield json.dumps(chunk(finish=say.finish))
    yield json.dumps(chunk(choices=[], usage={"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}))
    yield "[DONE]"


class Provider(ThreadingHTTPServer):
    """Use it as a context manager. `script` takes replies, or functions from a request to one; the last repeats."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, *replies):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.lock = threading.Lock()
        self.script(*replies or [""])
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

    def script(self, *replies):
        self.replies = list(replies)
        self.requests, self.headers = [], []
        self.asked, self.hung_up = threading.Event(), threading.Event()

    def handle_error(self, request, client_address):
        pass


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *details):
        pass

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(body)
            server.headers.append({name.lower(): value for name, value in self.headers.items()})
            reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
            hung_up = server.hung_up
        server.asked.set()
        try:
            self._play(reply(body) if callable(reply) else reply, body)
        except OSError:
            self.close_connection = True
            hung_up.set()

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _play(self, reply, request):
        if isinstance(reply, str):
            reply = Say(reply)
        if isinstance(reply, Fail):
            reply = Raw({"error": {"message": reply.message}}, reply.status, headers=reply.headers)
        if isinstance(reply, Say) and not request.get("stream"):
            choice = {
                "index": 0,
                "message": {"role": "assistant", "content": reply.text},
                "finish_reason": reply.finish,
            }
            reply = Raw(chunk(choices=[choice], object="chat.completion"))
        self._say(reply) if isinstance(reply, Say) else self._raw(reply)

    def _raw(self, raw):
        body = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
        self._start(raw.status, {"Content-Type": raw.kind, "Content-Length": len(body), **raw.headers})
        self.wfile.write(body)

    def _say(self, say):
        self._start(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for data in events(say):
            if say.pause:
                time.sleep(say.pause)
            self._send(data)
        while say.forever:
            time.sleep(0.002)
            self._send(json.dumps(chunk({"content": say.forever})))
        while say.hold and not say.hold.wait(0.01):
            if select.select([self.connection], [], [], 0)[0]:
                raise ConnectionResetError
        if say.torn:
            self.close_connection = True
            return
        for data in ending(say):
            self._send(data)
        self.wfile.write(b"0\r\n\r\n")

    def _send(self, data):
        event = f"data: {data}\n\n".encode()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(event), event))
