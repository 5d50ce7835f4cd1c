# A chat agent that answers questions from the handbook, and turns reports of faults into tickets.
#   citewell ask "My screen flickers" --agent helpdesk
kind: Agent
name: helpdesk
workflow: helpdesk
---
kind: Workflow
name: helpdesk
nodes:
  - {id: start, start: {inputs: [{name: question}, {name: history}]}}
  - id: sort
    classify:
      model: main
      text: "{{ state.question }}"
      categories:
        - {name: question, description: They want to know something.}
        - {name: fault, description: Something is broken or missing.}
  - id: find
    search: {collections: [handbook], query: "{{ state.question }}", history: state.history, save_as: sources}
  - id: reply
    model:
      name: main
      instructions: Answer only from the sources. End each statement with its source's number, as in [1].
      history: state.history
      prompt: |
        {% for source in state.sources %}[{{ source.number }}] {{ source.text }}
        {% endfor %}
        Question: {{ state.question }}
      stream: true
  - id: urgency
    form: {prompt: "Can you go on working?", fields: [{name: can_work, choices: ["yes", "no"]}], save_as: reply}
  - id: file
    http:
      url: https://tickets.example.com/tickets
      json: "{'title': state.question, 'urgent': state.reply.can_work == 'no'}"
      save_as: filed
  - {id: answered, end: {}}
  - {id: reported, end: {output: "That is ticket {{ state.filed.ticket }}."}}
  - {id: failed, end: {output: The ticket system can't be reached. Please call the help desk.}}
edges:
  - {source: start, target: sort}
  - {source: sort, exit: question, target: find}
  - {source: find, target: reply}
  - {source: reply, target: answered}
  - {source: sort, exit: fault, target: urgency}
  - {source: urgency, target: file}
  - {source: file, target: reported}
  - {source: file, exit: error, target: failed}
