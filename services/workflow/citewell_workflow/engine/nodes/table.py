"""The types of node, by the name of their field in `Node`."""

from typing import Any

from citewell_workflow.engine.nodes.agent import Agent
from citewell_workflow.engine.nodes.answer import Answer
from citewell_workflow.engine.nodes.approval import SignOff
from citewell_workflow.engine.nodes.classify import Classify
from citewell_workflow.engine.nodes.code import Code
from citewell_workflow.engine.nodes.condition import Condition
from citewell_workflow.engine.nodes.end import End
from citewell_workflow.engine.nodes.form import Form
from citewell_workflow.engine.nodes.http import Http
from citewell_workflow.engine.nodes.loop import Loop
from citewell_workflow.engine.nodes.map import Map
from citewell_workflow.engine.nodes.model import Model
from citewell_workflow.engine.nodes.note import Note
from citewell_workflow.engine.nodes.query import Query
from citewell_workflow.engine.nodes.report import Report
from citewell_workflow.engine.nodes.search import Search
from citewell_workflow.engine.nodes.start import Start
from citewell_workflow.engine.nodes.state import State
from citewell_workflow.engine.nodes.tool import Tool
from citewell_workflow.engine.nodes.wait import Wait
from citewell_workflow.engine.nodes.workflow import Child
from citewell_workflow.engine.visits.types import NodeType

NODE_TYPES: dict[str, NodeType[Any]] = {
    "start": Start(),
    "end": End(),
    "note": Note(),
    "state": State(),
    "condition": Condition(),
    "agent": Agent(),
    "model": Model(),
    "classify": Classify(),
    "search": Search(),
    "tool": Tool(),
    "http": Http(),
    "answer": Answer(),
    "approval": SignOff(),
    "form": Form(),
    "wait": Wait(),
    "map": Map(),
    "loop": Loop(),
    "workflow": Child(),
    "code": Code(),
    "query": Query(),
    "report": Report(),
}
