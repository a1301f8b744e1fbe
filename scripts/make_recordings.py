"""Write the recordings that ship in the package.

python -m scripts.make_recordings           the scripted ones, the same each time
python -m scripts.make_recordings --real    smollm2, which needs torch and transformers
python -m scripts.make_recordings --live    moons, which needs what `make test-live` installs
"""

import json
import random
import sys
from itertools import zip_longest
from threading import Thread

from ipystream import Citation, Finish, Reasoning, Text, ToolCall, ToolResult, record
from ipystream.model.events import Notice
from ipystream.model.options import Options
from ipystream.recording.file_format import header_line
from ipystream.recording.player import SHIPPED, token_like
from ipystream.recording.recorder import RecordingWriter

REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REAL_PROMPT = (
    "Write a Python function that checks whether a number is even, and explain it briefly."
)
LIVE_PROMPT = "List the four largest planets and how many moons each has, as JSON."

TOUR_THOUGHTS = """\
They want to know what $1,000 becomes at 7% a year. I'll give the formula, \
a few values, and code to check them."""

TOUR = r"""## Compound interest

At 7% a year, $1,000 grows to $1,967 in ten years: it **almost doubles**.

$$A = P\left(1 + \frac{r}{100}\right)^{t}$$

| Rate | 10 years | 20 years | Doubles in |
|:-----|---------:|---------:|-----------:|
| 4% | $1,480 | $2,191 | 17.7 years |
| 7% | $1,967 | $3,870 | 10.2 years |

- **Time matters most**, because $t$ is the exponent.
- The *rule of 72* puts the doubling time near $72/r$ years.

```python
def balance(principal, rate, years):
    return principal * (1 + rate / 100) ** years

print(f"${balance(1000, 7, 10):,.0f}")  # $1,967
```
"""

RECIPE = {
    "title": "Lemon and herb couscous",
    "serves": 4,
    "minutes": 15,
    "vegan": True,
    "ingredients": [
        {"item": "couscous", "amount": 250, "unit": "g"},
        {"item": "hot vegetable stock", "amount": 0.3, "unit": "l"},
        {"item": "olive oil", "amount": 2, "unit": "tbsp"},
        {"item": "lemon", "amount": 1, "unit": None},
        {"item": "chopped parsley", "amount": 30, "unit": "g"},
    ],
    "steps": [
        "Pour the stock over the couscous, cover it, and wait five minutes.",
        "Loosen the grains with a fork.",
        "Stir in the oil, the parsley, and the lemon's zest and juice.",
    ],
}

# Its faults: a bare & and <, an unquoted attribute, an unclosed element, and no end.
CATALOG = """\
<catalog season="spring">
<product id="p1"><name>Salt & pepper mills</name><price currency="EUR">24.50</price>
<note>Grinds to < 1 mm</note></product>
<product id=p2><name>Oak chopping board</name><price currency="EUR">31.00
</product>
<product id="p3"><name>Linen tea towel</name><price currency="EUR">8.90</price>
<note>Washes at 60 °C"""

THINKER = r"""<think>
The tempting answer is 10 cents, but then the bat costs $1.10 and the total is $1.20.

Let the ball cost x. The bat costs x + 1, so 2x + 1 = 1.10 and x = 0.05.

Check: 0.05 + 1.05 = 1.10, and the difference is 1.00.
</think>

The ball costs **5 cents**.

If the ball costs $x$ dollars, the bat costs $x + 1$, and together they cost $1.10:

$$x + (x + 1) = 1.10 \quad\Rightarrow\quad x = 0.05$$

So the bat costs $1.05, which is one dollar more.
"""

AGENT_ANSWER = """\
**Lisbon** is the better choice for Saturday.

| City | High | Chance of rain |
|:-----|-----:|---------------:|
| Lisbon | 23 °C | 5% |
| Edinburgh | 12 °C | 80% |

If you do go to Edinburgh, take a raincoat.
"""


def tour():
    yield from map(Reasoning, token_like(TOUR_THOUGHTS))
    yield from token_like(TOUR)


def agent():
    yield from token_like("I'll look up Saturday's forecast for both cities.")
    cities = {"call_1": "Lisbon", "call_2": "Edinburgh"}
    fragments = []
    for call_id, city in cities.items():
        yield ToolCall(call_id, "get_forecast")
        tokens = token_like(json.dumps({"city": city, "day": "Saturday", "units": "metric"}))
        fragments += [(place, ToolCall(call_id, "", token)) for place, token in enumerate(tokens)]
    yield from (call for _, call in sorted(fragments, key=lambda pair: pair[0]))
    yield Finish("tool_calls")
    yield ToolResult("call_1", {"high": 23, "sky": "clear", "rain": 0.05})
    yield ToolResult("call_2", {"high": 12, "sky": "showers", "rain": 0.8})
    yield from token_like(AGENT_ANSWER)


def speech(speaker, text, kind=Text):
    return [kind(token, speaker) for token in token_like(text)]


def at_once(*speeches):
    return [event for events in zip_longest(*speeches) for event in events if event]


def team():
    yield from speech("planner", "Ask about the ferry and the weather at once.", Reasoning)
    yield from speech("planner", "I'll have the crossing and the weather checked.")
    yield Finish("stop", "planner")
    yield ToolCall("call_1", "get_timetable", {"route": "harbour to island"}, "ferries")
    yield ToolCall("call_2", "get_forecast", {"place": "island", "day": "Saturday"}, "weather")
    yield ToolCall("call_3", "get_wave_height", {"buoy": 7}, "weather")
    yield ToolResult("call_2", {"sky": "clear", "wind_knots": 9})
    yield ToolResult("call_1", {"out": ["08:15", "11:40"], "last_back": "18:05"})
    yield ToolResult("call_3", "Buoy 7 is offline", is_error=True)
    yield from at_once(
        [
            *speech(
                "ferries", "Boats leave at **08:15** and 11:40. The last one back is at 18:05."
            ),
            Citation("https://example.org/timetable", "Ferry timetable", speaker="ferries"),
            Finish("stop", "ferries"),
        ],
        [
            *speech("weather", "Saturday is **clear**, with a light wind. I have no wave height."),
            Citation("https://example.org/forecast", "Island forecast", speaker="weather"),
            Finish("stop", "weather"),
        ],
    )
    yield Notice("Handed off to planner", speaker="weather")
    yield from speech("planner", "Take the **08:15**, and be back at the pier by 18:00.")


PLANETS = [
    ("Mercury", "rocky", 4879, 0.39, 88),
    ("Venus", "rocky", 12104, 0.72, 225),
    ("Earth", "rocky", 12756, 1.0, 365),
    ("Mars", "rocky", 6792, 1.52, 687),
    ("Jupiter", "gas giant", 142984, 5.2, 4333),
    ("Saturn", "gas giant", 120536, 9.58, 10759),
    ("Uranus", "ice giant", 51118, 19.2, 30687),
    ("Neptune", "ice giant", 49528, 30.1, 60190),
]


def planets():
    keys = ("name", "kind", "diameter_km", "distance_au", "year_days")
    return token_like(json.dumps([dict(zip(keys, row, strict=True)) for row in PLANETS]))


SCRIPTS = {
    "tour": (tour(), 12),
    "recipe": (token_like(json.dumps(RECIPE)), 6),
    "catalog": (token_like(CATALOG), 5),
    "agent": (agent(), 7),
    "thinker": (token_like(THINKER), 7),
    "team": (team(), 8),
    "planets": (planets(), 6),
}


def write_scripted(name, chunks, seconds):
    """Spread the chunks unevenly over `seconds`, on a clock that is moved by hand."""
    chunks = [*chunks, Finish("length" if name == "catalog" else "stop")]
    rng = random.Random(name)
    gaps = [15 if isinstance(chunk, ToolResult) else rng.uniform(0.5, 1.5) for chunk in chunks]
    path, now = SHIPPED / f"{name}.jsonl", 0.0
    path.write_bytes(header_line("scripted", None))
    writer = RecordingWriter(path, Options(), clock=lambda: now)
    with writer.running():
        for chunk, gap in zip(chunks, gaps, strict=True):
            now += gap * seconds / sum(gaps)
            list(writer.passed(chunk))


def generate(prompt, max_new_tokens):
    """Start the real model, and return its streamer."""
    from transformers import AutoModelForCausalLM, AutoTokenizer, TextIteratorStreamer

    tokenizer = AutoTokenizer.from_pretrained(REAL_MODEL)
    model = AutoModelForCausalLM.from_pretrained(REAL_MODEL)
    inputs = tokenizer.apply_chat_template(
        [{"role": "user", "content": prompt}],
        add_generation_prompt=True,
        return_tensors="pt",
        return_dict=True,
    )
    streamer = TextIteratorStreamer(tokenizer, skip_prompt=True, timeout=300)
    settings = {"streamer": streamer, "max_new_tokens": max_new_tokens, "do_sample": False}
    Thread(target=model.generate, kwargs={**inputs, **settings}).start()
    return streamer


def write_real():
    streamer, path = generate(REAL_PROMPT, 400), SHIPPED / "smollm2.jsonl"
    print("".join(record(streamer, path, overwrite=True, origin="real", model=REAL_MODEL)))


def write_live():
    """Record a table of facts that the model is unsure of, with each token's probability."""
    from openai import OpenAI
    from pydantic import BaseModel, Field

    from tests.support.llama_server import llama_server

    class Planet(BaseModel):
        name: str
        moons: int

    class Planets(BaseModel):
        planets: list[Planet] = Field(min_length=4, max_length=4)

    schema = {"name": "planets", "schema": Planets.model_json_schema()}
    with llama_server() as address:
        stream = OpenAI(base_url=f"{address}/v1", api_key="none").chat.completions.create(
            model=REAL_MODEL,
            messages=[{"role": "user", "content": LIVE_PROMPT}],
            response_format={"type": "json_schema", "json_schema": schema},
            max_tokens=200,
            temperature=0,
            logprobs=True,
            top_logprobs=5,
            stream=True,
        )
        list(
            record(stream, SHIPPED / "moons.jsonl", overwrite=True, origin="real", model=REAL_MODEL)
        )


if __name__ == "__main__":
    if "--real" in sys.argv:
        write_real()
    elif "--live" in sys.argv:
        write_live()
    else:
        for name, (chunks, seconds) in SCRIPTS.items():
            write_scripted(name, chunks, seconds)
