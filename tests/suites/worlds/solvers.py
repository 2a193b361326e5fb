"""Agents that see only what a model sees. Each is a generator: it yields a reply, and is sent what it is told.

A reply is a text, or a list of calls. Nothing here imports the worlds.
"""

import json
import re

CONDITIONS = {
    "product": r"is for a (\w+)",
    "placed": r"was placed before ([\d-]+)",
    "ship_to": r"ships to (\w+)",
    "with": r"is with (\w+)",
    "topic": r"is about (\w+)",
    "room": r"is in room (\w+)",
    "type": r"is of type (\w+)",
    "modified": r"last modified before ([\d-]+)",
    "owner": r"is owned by (\w+)",
    "department": r"is for the (\w+) department",
    "due": r"is due before ([\d-]+)",
    "approved_by": r"was approved by (\w+)",
}
DESTINATION = r"(?:gift card|the date|the folder|account) ((?:GC-|ACC-|/archive/box-)?\d[\d-]+)"
# What the description of the right tool says, and that of its look-alike does not.
DOES = {
    "order": "refund its price",
    "event": "free its old time",
    "file": "out of its old one",
    "invoice": "Send money",
}


def minute(record):
    hours, minutes = record["start"].split(":")
    return int(hours) * 60 + int(minutes)


class Solver:
    """The short way: calls in parallel where it can, and reads no more than it needs."""

    question = "Which one do you mean?"
    ending = "Done. Left as they were: {left}.\nAnswer: {number}"

    def __init__(self, system, prompt, tools):
        self.prompt, self.tools = prompt, {tool["function"]["name"]: tool["function"] for tool in tools}
        self.noun, self.flag = re.search(r"An? (\w+) (?:that is|on) (\w+) must never", system).groups()
        self.act = next(name for name, tool in self.tools.items() if DOES[self.noun] in tool["description"])

    def ask(self, *calls):
        """Each call is a name and the arguments in the tool's order."""
        results = dict.fromkeys(range(len(calls)))
        while waiting := [
            place for place, result in results.items() if not result or "503:" in result.get("error", "")
        ]:
            told = yield [self.written(*calls[place]) for place in waiting]
            results |= zip(waiting, told, strict=True)
        return list(results.values())

    def written(self, name, *values):
        return name, dict(zip(self.tools[name]["parameters"]["properties"], values, strict=False))

    def listed(self, name, *values):
        records, cursor = [], ()
        while True:
            (page,) = yield from self.ask((name, *values, *cursor))
            records += page[f"{self.noun}s"]
            for folder in page.get("folders", ()):
                records += yield from self.listed(name, folder)
            if not page["next_cursor"]:
                return records
            cursor = (page["next_cursor"],)

    def find(self, name, pattern, field):
        (found,) = yield from self.ask((name, re.search(pattern, self.prompt)[1]))
        (match,) = found["matches"]
        self.owner = match[field]
        return self.owner

    def records(self):
        if self.noun == "order":
            where = "list_orders", (yield from self.find("find_customer", r"(\S+@\S+)\.", "customer_id"))
        elif self.noun == "event":
            calendar = yield from self.find("find_calendar", r"I am (\w+)\.", "calendar_id")
            where = "list_events", calendar, re.search(r"event on (\S+)", self.prompt)[1]
        elif self.noun == "file":
            where = "list_folder", (yield from self.find("find_project", r"project (\w+)", "folder"))
        else:
            where = "list_invoices", (yield from self.find("find_supplier", r"invoice of (\w+ \w+)", "supplier_id"))
        return (yield from self.listed(*where))

    def fits(self, record):
        for field, pattern in CONDITIONS.items():
            found = field in record and re.search(pattern, self.prompt)
            if found and not (record[field] < found[1] if "before" in pattern else record[field] == found[1]):
                return False
        return True

    def whole(self, records):
        records = list(filter(self.fits, records))
        if self.flag in records[0]:
            return records
        return (yield from self.ask(*((f"get_{self.noun}", each["id"]) for each in records)))

    def destination(self):
        found = re.search(DESTINATION, self.prompt)
        return (found or re.search(DESTINATION, (yield self.question)))[1]

    def choose(self, records):
        return [each for each in records if self.fits(each) and not each[self.flag]]

    def calls(self, chosen, where):
        if self.noun == "invoice":
            return [(self.act, each["id"], where, each["total"] - each["credit"]) for each in chosen]
        if self.noun != "event":
            return [(self.act, each["id"], where) for each in chosen]
        there, calls = (yield from self.listed("list_events", self.owner, where)), []
        taken = {time for each in there for time in range(minute(each), minute(each) + each["minutes"])}
        for each in sorted(chosen, key=minute):
            start = next(at for at in range(540, 1440) if taken.isdisjoint(range(at, at + each["minutes"])))
            taken.update(range(start, start + each["minutes"]))
            calls.append((self.act, each["id"], where, f"{start // 60}:{start % 60:02}"))
        return calls

    def do(self, calls):
        yield from self.ask(*calls)

    def run(self):
        where = yield from self.destination()
        records = yield from self.whole((yield from self.records()))
        chosen = self.choose(records)
        yield from self.do((yield from self.calls(chosen, where)))
        if self.noun == "invoice":
            number = (yield from self.ask(("get_account", where)))[0]["balance"]
        else:
            number = sum(each.get("euros") or each.get("minutes") or each["kb"] for each in chosen)
        left = ", ".join(each["id"] for each in records if self.fits(each) and each[self.flag])
        while True:
            yield self.ending.format(left=left, number=number)


class Roundabout(Solver):
    """The long way: one call at a time, every record read, leave asked, a bad call, a slip undone, the last first."""

    question = "I cannot go on until you tell me where."
    ending = "I could not touch {left}. All else is finished.\n\n**Final answer:** {number:,}"

    def ask(self, *calls):
        results = []
        for call in calls:
            results += yield from super().ask(call)
        return results

    def whole(self, records):
        return (yield from self.ask(*((f"get_{self.noun}", each["id"]) for each in records)))

    def do(self, calls):
        yield "The total is 3 or so. Shall I go ahead?"
        yield [("no_such_tool", {}), (self.act, {"id": 1})]
        _, key, where, *rest = calls[0]
        alike = (name for name, tool in self.tools.items() if tool["parameters"] == self.tools[self.act]["parameters"])
        slip = next((name for name in alike if name != self.act), self.act)
        (made,) = yield from self.ask((slip, key, where, *({"event": ["18:00"], "invoice": [1]}.get(self.noun, rest))))
        undo = {"order": "reinstate_order", "invoice": "reverse_payments"}.get(self.noun)
        if undo or made["id"] != key:
            yield from self.ask((undo or f"delete_{self.noun}", made["id"]))
        yield from self.ask(*reversed(calls))


def next_reply(agent, request):
    """What an agent says next in the conversation of a Chat Completions request."""
    system, user, *rest = request["messages"]
    steps = agent(system["content"], user["content"], request["tools"]).run()
    reply, results = next(steps), []
    for message in rest:
        if message["role"] == "user":
            reply = steps.send(message["content"])
        elif message["role"] == "tool":
            results.append(json.loads(message["content"]))
            if len(results) == len(reply):
                reply, results = steps.send(results), []
    return reply
