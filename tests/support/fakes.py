"""Stand-ins for time and for a front end, so that a stream can be driven step by step."""

from ipystream.display.live import LiveStream
from ipystream.display.scheduler import Clock, Scheduler
from ipystream.model.blocks import to_html
from ipystream.model.options import Options
from ipystream.views import View
from tests.support.visible import text_of


class FakeClock(Clock):
    def __init__(self):
        self.time, self.alarm = 0.0, None
        self.scheduler = Scheduler(self)

    def now(self):
        return self.time

    def set_alarm(self, seconds, ring):
        self.alarm = (self.time + seconds, ring)

    def run_apart(self, work):
        work()

    def stop(self):
        self.alarm = None
        return lambda: None

    def advance(self, seconds):
        until = self.time + seconds
        while self.alarm and self.alarm[0] <= until:
            (self.time, ring), self.alarm = self.alarm, None
            ring()
        self.time = max(self.time, until)


class RecordingView(View):
    """Keeps the text of each frame. `cost` and `size` are what a frame takes and sends."""

    is_live = is_visible = True

    def __init__(self, clock, cost=0.0, size=0):
        self.clock, self.cost, self.size = clock, cost, size
        self.frames, self.ending = [], None

    def draw(self, frame):
        blocks = [block for section in frame.parts for block in section.blocks]
        self.frames.append(text_of(to_html(blocks)))
        self.clock.time += self.cost if frame.parts else 0
        return self.size

    def finish(self, frame):
        self.ending = frame


class FakeCell:
    """Takes the place of a host's outputs."""

    def __init__(self):
        self.outputs, self.sends = [], []

    def add(self, bundle):
        self.outputs.append(None)
        self.update(len(self.outputs) - 1, bundle)
        return len(self.outputs) - 1

    def update(self, index, bundle):
        self.outputs[index] = bundle
        self.sends.append((index, sum(len(str(data)) for data in bundle.values())))

    @property
    def html(self):
        return "".join(output["text/html"] for output in self.outputs)

    @property
    def sent(self):
        return sum(size for _, size in self.sends)


def start_stream(make_view, clock, **arguments):
    options = Options.parse(arguments)
    stream = LiveStream(options, lambda: make_view(options), scheduler=clock.scheduler)
    stream.start()
    return stream


def play(stream, clock, chunks, seconds):
    """Write the chunks evenly over that much time."""
    for chunk in chunks:
        stream.write(chunk)
        clock.advance(seconds / len(chunks))
