from citewell.v1.runs_pb2 import Usage


def add_usage(total: Usage, more: Usage) -> None:
    total.input_tokens += more.input_tokens
    total.output_tokens += more.output_tokens
    total.total_tokens += more.total_tokens
    if more.HasField("cost"):
        total.cost = round(total.cost + more.cost, 10)
