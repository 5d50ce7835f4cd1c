"""Reading runs' event streams."""

QUESTION = "How many days of paid vacation do I get?"


def until(events, event_type):
    """The events up to the first of a type. The rest stay in the stream."""
    taken = []
    for event in events:
        taken.append(event)
        if event.type == event_type:
            return taken
    raise AssertionError(f"no {event_type} among {[event.type for event in taken]}")


def shown_text(events):
    """What a client has on its screen after these events."""
    text = ""
    for event in events:
        if event.type == "answer_reset":
            text = ""
        elif event.type == "answer_delta":
            assert event.answer_delta.offset == len(text)
            text += event.answer_delta.text
    return text
