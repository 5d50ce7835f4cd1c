# Answers a customer's questionnaire from the handbook, five questions at a time and with citations.
#   citewell run questionnaire --inputs '{"questions": ["May staff work abroad?", "Who is told of a lost laptop?"]}'
kind: Agent
name: respondent
model: main
collections: [handbook]
instructions: Answer for the company, in at most three sentences.
---
kind: Workflow
name: questionnaire
max_steps: 500
nodes:
  - {id: start, start: {inputs: [{name: questions, type: list}]}}
  - id: each
    map:
      items: state.questions
      item_as: question
      concurrency: 5
      nodes:
        - id: ask
          agent: {name: respondent, question: "{{ state.question }}", save_as: answer}
      result: "{'question': state.question, 'answer': state.answer}"
      save_as: rows
  - id: end
    end:
      value: state.rows
      output: |-
        {% for row in state.rows -%}
        {{ forloop.index }}. {{ row.question }}
           {{ row.answer }}
        {% endfor %}
edges:
  - {source: start, target: each}
  - {source: each, target: end}
